"""The signal for one unit of concentration, from standards or from an extinction coefficient."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import special

from halfmax.arrays import Flags
from halfmax.data.bench.options import Bench, positive
from halfmax.data.bench.well_roles import STANDARD
from halfmax.data.dataset import Dataset, number_levels
from halfmax.data.units import TIME_SYMBOLS, Quantity, Unit, unit_text
from halfmax.errors import InputError, plural

_MICROMOLAR, _CM = Unit((("uM", 1),)), Unit((("cm", 1),))
_PER_MOLAR_CM = Unit((("M", -1), ("cm", -1)))
# What a reading in each unit is in absorbance.
_ABSORBANCE = {"": 1.0, "od": 1.0, "au": 1.0, "a": 1.0, "abs": 1.0, "mod": 1e-3, "mau": 1e-3, "mabs": 1e-3}
# A standard curve whose slope changes by this share from end to end is no line.
_BENT = 0.2


@dataclass(frozen=True)
class Gain:
    """The size of the signal per `unit`, and the sd of its logarithm."""

    size: float
    unit: Unit | None
    error: float
    note: str


def standards_column(table: Dataset, rows: Flags) -> str:
    names = [name for name in (STANDARD, "substrate") if name in table.columns]
    name = next((each for each in names if np.isfinite(table.numbers(each)[rows]).any()), None)
    if name is None or not np.isfinite(table.numbers(name)[rows]).all():
        raise InputError(
            f"{table.source} has standards with no concentration. Give each one, in a column like 'standard (uM)'."
        )
    return name


def from_standards(table: Dataset, is_standard: Flags) -> Gain:
    """A line through the wells' means. Its error allows for scatter that grows with the amount, and for few wells."""
    rows = is_standard & table.observed
    name = standards_column(table, rows)
    amounts = table.numbers(name)[rows]
    well = number_levels(table.labels("curve")[rows])[1] if "curve" in table.columns else np.arange(rows.sum())
    x, y = (np.bincount(well, each) / np.bincount(well) for each in (amounts, table.readings[rows]))
    if len(x) < 3 or len(np.unique(x)) < 2:
        raise InputError(
            f"{table.source} has too few standards for a line and its error. Give 3 wells at 2 levels or more."
        )
    centred = x - x.mean()
    slope, leverage = centred @ y / (centred @ centred), 1 / len(x) + centred**2 / (centred @ centred)
    residuals = y - y.mean() - slope * centred
    plain = math.sqrt(residuals @ residuals / (len(x) - 2) / (centred @ centred))
    robust = np.linalg.norm(centred * residuals / np.maximum(1 - leverage, 0.05)) / (centred @ centred)
    error = max(plain, robust) * special.stdtrit(len(x) - 2, 0.975) / special.ndtri(0.975) / (abs(slope) or 1e-300)
    if not error < 0.5:
        raise InputError(f"The standards of {table.source} show no clear slope. Check their wells in the layout.")
    unit = table.unit(name)
    if unit is None and "substrate" in table.columns and table.unit("substrate"):
        raise InputError(f"The standards of {table.source} have no unit. Give it in their title: 'standard (uM)'.")
    note = f"{plural(len(x), 'standard')} give a signal of {abs(slope):.4g} per {unit_text(unit) or 'unit'}"
    note += f", ±{max(error, 0.001):.1%}."
    if len(np.unique(x)) > 3:
        bend = np.polynomial.Polynomial.fit(x, y, 2)
        left = y - bend(x)
        is_clear = residuals @ residuals - left @ left > 10 * (left @ left) / (len(x) - 3)
        if is_clear and abs(np.diff(bend.deriv()(np.array([x.min(), x.max()])))[0] / slope) > _BENT:
            raise InputError(
                f"The standards of {table.source} bend, as when a detector saturates, so one slope would be wrong. "
                "Mark the highest as excluded, and keep the samples below them with --max-conversion."
            )
    return Gain(float(abs(slope)), unit, float(error), note)


def from_extinction(table: Dataset, bench: Bench) -> Gain:
    if bench.extinction is None or bench.path_length is None:
        raise InputError(
            "Give both --extinction, as in 6220 for /M/cm, and --path-length: the depth of the liquid, as in 0.55cm, "
            "or 1cm if the reader has already corrected for it."
        )
    own = Unit(tuple(each for each in (table.unit(table.response) or Unit()).powers if each[0] not in TIME_SYMBOLS))
    symbol = str(own).lower().rstrip("0123456789")
    if symbol not in _ABSORBANCE:
        raise InputError(f"--extinction is for absorbance, but {table.source} is in {own}. Use standards.")
    coefficient = Quantity.parse(bench.extinction, "--extinction", "6220 or '6.22 /mM/cm'")
    per_molar = abs(coefficient.in_unit(_PER_MOLAR_CM, "an extinction coefficient"))
    if not per_molar or (coefficient.unit is None and per_molar < 100):
        raise InputError(f"{coefficient.origin} is low for /M/cm. Give its unit, as in '{per_molar:g} /mM/cm'.")
    path = positive(bench.path_length, "--path-length", "0.55cm").in_unit(_CM, "a path")
    size = per_molar * path * 1e-6 / _ABSORBANCE[symbol]
    note = f"An extinction of {per_molar:g} /M/cm over {path:g} cm gives a signal of {size:.4g} per uM."
    return Gain(size, _MICROMOLAR, 0.0, note)
