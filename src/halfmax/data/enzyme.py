"""The amount of enzyme in an assay, as the factor that turns vmax into kcat."""

from dataclasses import dataclass

import numpy as np

from halfmax.data.bench.options import positive
from halfmax.data.dataset import Dataset
from halfmax.data.units import PERCENT, TIME_SYMBOLS, Quantity, Unit, kind_of
from halfmax.errors import InputError

_GRAMS_PER_MOLE = Unit((("g", 1), ("mol", -1)))
_LITRE, _DALTON = Unit((("L", 1),)), Unit((("Da", 1),))
_MOLAR = (Unit((("nM", 1),)), Unit((("nmol", 1),)))


@dataclass(frozen=True)
class Turnover:
    """kcat = vmax * factor, in `unit`. The factor is log-normal, with `spread` as the sd of its logarithm."""

    factor: float
    unit: Unit
    spread: float


@dataclass(frozen=True)
class Enzyme:
    """What the user said of the enzyme, as typed. Without an `amount`, the table's column gives it."""

    amount: str | float | None = None
    error: str | float | None = None
    molar_mass: str | float | None = None
    sites: float | None = None
    volume: str | float | None = None

    def added_to(self, dataset: Dataset) -> Dataset:
        """The table with the amount as its `enzyme` column, where formulas can use it."""
        if self.amount is not None:
            if "enzyme" in dataset.columns:
                raise InputError(
                    f"{dataset.source} has an 'enzyme' column already. Leave out --enzyme, or that column."
                )
            example = "2nM or 0.5ug/mL, and give its uncertainty as --enzyme-error 10%"
            amount = positive(self.amount, "--enzyme", example, concentration=True)
            dataset = dataset.with_column("enzyme", amount.value, amount.unit)
        if "enzyme" not in dataset.columns:
            if self.molar_mass is not None:
                # Its own fault comes first.
                self._grams_per_mole()
            is_enough = self.error is None and self.per_mass(dataset.unit(dataset.response)) is not None
            if self != Enzyme() and not is_enough:
                raise InputError("kcat needs the amount of enzyme. Add --enzyme, as in --enzyme 2nM.")
            return dataset
        if not dataset.numbers("enzyme")[dataset.fitted | ~dataset.fitted.any()].any():
            raise InputError(f"The enzyme is 0 in every row of {dataset.source}. Correct the column or remove it.")
        return dataset

    def in_moles(self, unit: Unit | None) -> tuple[Unit | None, float]:
        """The molar unit for an amount by mass, and the factor to it. Any other unit stays."""
        if unit and self.molar_mass is not None:
            for molar in _MOLAR:
                if factor := (unit / _GRAMS_PER_MOLE).factor_to(molar):
                    return molar, factor / self._grams_per_mole()
        return unit, 1.0

    def per_mass(self, rate_unit: Unit | None) -> Turnover | None:
        """For a specific activity, such as umol/min/mg, which needs only the molar mass."""
        if rate_unit is None or self.molar_mass is None:
            return None
        if (factor := (rate_unit * _GRAMS_PER_MOLE).factor_to(_per_time(rate_unit))) is None:
            return None
        return Turnover(factor * self._grams_per_mole() / (self.sites or 1), _per_time(rate_unit), 0.0)

    def turnover(self, dataset: Dataset, rate_unit: Unit | None) -> Turnover:
        """For the table's highest amount of enzyme, which is the one that vmax refers to."""
        unit, to_moles = self.in_moles(dataset.unit("enzyme"))
        if unit is None or rate_unit is None:
            lacking = "the enzyme, as in 2nM" if unit is None else "the data, as in 'rate (uM/min)' or 'product (uM)'"
            raise InputError(f"kcat needs a unit for {lacking}.")
        per_time = _per_time(rate_unit)
        if _is_molar(unit / _GRAMS_PER_MOLE):
            raise InputError(f"The enzyme is given by mass, in {unit}. For kcat, add --molar-mass, as in 32kDa.")
        for by_volume in (0, 1, -1) if _is_molar(unit) else ():
            if factor := (rate_unit / unit * _LITRE**by_volume).factor_to(per_time):
                factor *= self._litres(unit, rate_unit) ** by_volume if by_volume else 1
                sites = dataset.largest("enzyme") * to_moles * (self.sites or 1)
                return Turnover(factor / sites, per_time, self.spread(dataset))
        raise InputError(
            f"kcat can't be had from rates in {rate_unit} and enzyme in {unit}. Rates must be a molar amount or "
            "concentration per time, and the enzyme molar (2nM) or by mass (0.5ug/mL). For rates per mg, give "
            "--molar-mass alone. For a reader's signal, give standards or --extinction, or leave out the enzyme."
        )

    def _grams_per_mole(self) -> float:
        mass = positive(self.molar_mass or 0, "--molar-mass", "32kDa or 32000g/mol")
        if mass.unit is None:
            raise InputError(f"{mass.origin} needs a unit. Write it like 32kDa or 32000g/mol.")
        # To pint a dalton is a weight, so it would take 32000g for that of one molecule.
        has_grams = any(kind_of(name) in ("g", "kg") for name, _ in mass.unit.powers)
        if not has_grams and (daltons := mass.unit.factor_to(_DALTON)):
            return mass.value * daltons
        return mass.in_unit(_GRAMS_PER_MOLE, "a molar mass")

    def _litres(self, unit: Unit, rate_unit: Unit) -> float:
        if self.volume is None:
            raise InputError(
                f"Rates are in {rate_unit} and the enzyme in {unit}, so kcat needs the assay's volume. "
                "Add --volume, as in --volume 100uL."
            )
        volume = positive(self.volume, "--volume", "100uL")
        if volume.unit is None:
            raise InputError(f"{volume.origin} needs a unit. Write it like 100uL.")
        return volume.in_unit(_LITRE, "a volume")

    def spread(self, dataset: Dataset) -> float:
        """The sd of the logarithm of the amount."""
        if self.error is None:
            return 0.0
        amount, unit = dataset.largest("enzyme"), dataset.unit("enzyme")
        error = Quantity.parse(self.error, "--enzyme-error", "10% or 0.2nM", concentration=True)
        if error.unit is None or error.value < 0:
            raise InputError(f"{error.origin} must be a percentage or have a unit, and not be negative: 10% or 0.2nM.")
        relative = error.value / 100 if error.unit == PERCENT else error.in_unit(unit, "the enzyme") / amount
        if relative > 1:
            raise InputError(f"{error.origin} is larger than the amount itself. Give its standard deviation.")
        return float(np.sqrt(np.log1p(relative**2)))


def _per_time(rate_unit: Unit) -> Unit:
    return Unit(((next((name for name, _ in rate_unit.powers if name in TIME_SYMBOLS), "min"), -1),))


def _is_molar(unit: Unit) -> bool:
    return any(unit.factor_to(molar) for molar in _MOLAR)
