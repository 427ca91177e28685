"""Values that follow from the usual constants: their ratios, and with a known enzyme kcat."""

from dataclasses import replace

from halfmax.data.enzyme import Turnover
from halfmax.data.units import Unit
from halfmax.models.expressions import Expression, Name, Number
from halfmax.models.model import Derived, Model


def with_derived(model: Model, turnover: Turnover | None, rate_unit: Unit | None) -> Model:
    """Names match in any case, so that a formula's Vmax and Km count too."""
    known = {
        each.name.lower(): Derived(each.name, Name(each.name), each.unit) for each in model.parameters if not each.per
    }
    known |= {each.name.lower(): each for each in model.derived if not each.per}
    added = []
    if "vmax" in known and "kcat" not in known and turnover and known["vmax"].unit == rate_unit:
        formula = known["vmax"].formula * Number(turnover.factor)
        known["kcat"] = Derived("kcat", formula, turnover.unit, turnover.spread)
        added.append(known["kcat"])
    for top, bottom in (("vmax", "km"), ("kcat", "km"), ("kinact", "ki")):
        if top in known and bottom in known and f"{top}_over_{bottom}" not in known:
            added.append(_ratio(f"{top}_over_{bottom}", known[top], known[bottom]))
    return replace(model, derived=(*model.derived, *sorted(added, key=lambda each: each.name.startswith("kcat"))))


def _ratio(name: str, top: Derived, bottom: Derived) -> Derived:
    formula: Expression = top.formula / bottom.formula
    if top.unit is None or bottom.unit is None:
        return Derived(name, formula, None, top.spread)
    unit, factor = (top.unit / bottom.unit).simplified()
    return Derived(name, formula * Number(factor), unit, top.spread)
