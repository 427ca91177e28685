"""What follows from an IC50: its negative logarithm, and by Cheng and Prusoff a ki."""

from dataclasses import dataclass, replace
from typing import Literal

from halfmax.data.dataset import Dataset
from halfmax.data.units import Quantity, Unit
from halfmax.errors import InputError, quote
from halfmax.models.expressions import Call, Name, Number, names_in
from halfmax.models.model import Derived, Model

type Mechanism = Literal["competitive", "uncompetitive", "noncompetitive"]

DOSE_RESPONSE = "dose-response"


@dataclass(frozen=True)
class Assay:
    """What the user knows of the assay in which an IC50 was measured, as typed."""

    mechanism: Mechanism | None = None
    substrate: str | float | None = None
    km: str | float | None = None


def dose_column(model: Model, dataset: Dataset) -> str:
    return next(name for name in names_in(*model.signals.values()) if name in dataset.columns)


def with_potency(model: Model, dataset: Dataset, assay: Assay) -> Model:
    if model.law != DOSE_RESPONSE:
        return model
    dose = dose_column(model, dataset)
    unit, added = dataset.unit(dose), []
    if unit and (molar := unit.factor_to(Unit((("M", 1),)))):
        added.append(Derived("pic50", Call("negative", (Call("log10", (Name("ic50") * Number(molar),)),)), Unit()))
    if assay != Assay():
        added.append(Derived("ki", Name("ic50") / Number(_shift(assay, dataset, dose)), unit))
    return replace(model, derived=(*model.derived, *added))


def _shift(assay: Assay, dataset: Dataset, dose: str) -> float:
    """How many times ki the IC50 is."""
    in_table = "substrate" in dataset.columns and dose != "substrate"
    if in_table and (dataset.varies("substrate") or assay.substrate is not None):
        raise InputError(
            f"An IC50 holds for one substrate level, and {dataset.source} has a column of them. "
            "Fit each with --by substrate, without --assay-substrate."
        )
    if assay.mechanism is None or assay.km is None or (assay.substrate is None and not in_table):
        raise InputError(
            "A ki follows from an IC50 only with all of --mechanism, --km and --assay-substrate. Give the rest."
        )
    substrate = (
        Quantity(dataset.largest("substrate"), dataset.unit("substrate"), "the substrate")
        if assay.substrate is None
        else Quantity.parse(assay.substrate, "--assay-substrate", "10uM", concentration=True)
    )
    km = Quantity.parse(assay.km, "--km", "10uM", concentration=True)
    if min(substrate.value, km.value) <= 0 or (not in_table and (km.unit is None) != (substrate.unit is None)):
        raise InputError(
            f"--km {quote(assay.km)} and the substrate must be above zero, and both have units or neither."
        )
    ratio = substrate.value / km.in_unit(substrate.unit, "the substrate")
    return {"competitive": 1 + ratio, "uncompetitive": 1 + 1 / ratio, "noncompetitive": 1.0}[assay.mechanism]
