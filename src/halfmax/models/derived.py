"""Values that follow from vmax and km: their ratio, and with a known enzyme kcat and kcat/km."""

from dataclasses import replace

from halfmax.data.enzyme import Turnover
from halfmax.data.units import Unit
from halfmax.models.expressions import Expression, Name, Number
from halfmax.models.model import Derived, Model


def with_derived(model: Model, turnover: Turnover | None, rate_unit: Unit | None) -> Model:
    """Names match in any case, so that a formula's Vmax and Km count too."""
    known = {each.name.lower(): Derived(each.name, Name(each.name), each.unit) for each in model.parameters}
    known |= {each.name.lower(): each for each in model.derived}
    added = []
    if "vmax" in known and "kcat" not in known and turnover and known["vmax"].unit == rate_unit:
        formula = known["vmax"].formula * Number(turnover.factor)
        known["kcat"] = Derived("kcat", formula, turnover.unit, turnover.spread)
        added.append(known["kcat"])
    for top in ("vmax", "kcat"):
        if top in known and "km" in known and f"{top}_over_km" not in known:
            added.append(_ratio(f"{top}_over_km", known[top], known["km"]))
    return replace(model, derived=(*model.derived, *sorted(added, key=lambda each: each.name.startswith("kcat"))))


def _ratio(name: str, top: Derived, bottom: Derived) -> Derived:
    formula: Expression = top.formula / bottom.formula
    if top.unit is None or bottom.unit is None:
        return Derived(name, formula, None, top.spread)
    unit, factor = (top.unit / bottom.unit).simplified()
    return Derived(name, formula * Number(factor), unit, top.spread)
