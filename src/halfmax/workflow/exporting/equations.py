"""A fitted model as EnzymeML has one: reactions and equations over species, for a typical well."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

from halfmax.data.enzymeml.equations import unused_name
from halfmax.data.units import Unit
from halfmax.inference.fit import Fit
from halfmax.models.enzyme import MOST_ENZYME
from halfmax.models.expressions import Expression, Name, Number, names_in, substitute, to_text
from halfmax.models.laws import Law
from halfmax.models.naming import formulas_for
from halfmax.models.schemes.resolving import STATE, Dynamics, resolved
from halfmax.models.schemes.scheme import Formula, Reaction, Scheme

type Convert = Callable[[float, Unit | None], float]

_ZERO = Number(0.0)


@dataclass(frozen=True)
class System:
    """`states` gives the name of each species that changes, by its id. Those that are `empty` start from zero."""

    reactions: list[dict[str, Any]] = field(default_factory=list)
    equations: list[dict[str, Any]] = field(default_factory=list)
    states: dict[str, str] = field(default_factory=dict)
    empty: list[str] = field(default_factory=list)


def system_of(fit: Fit, declared: Law | Scheme, convert: Convert) -> System | None:
    """None for what EnzymeML can't say. `convert` takes a number to the units of the document."""
    if isinstance(declared, Law):
        dynamics, numbers = _of_law(declared, fit), {}
    else:
        dynamics = resolved(declared, fit.data)
        has_control = any(not name.startswith(STATE) for name in dynamics.initial)
        if declared.steps or declared.per_curve or has_control or not fit.data.has_curves:
            return None
        numbers = dynamics.numbers | {
            name: convert(each.value, each.unit) for name, each in declared.quantities.items()
        }
    changes: dict[str, Expression] = {name: Number(value) for name, value in numbers.items()}
    if MOST_ENZYME in fit.model.constants and fit.data.has_curves and fit.data.varies("enzyme"):
        most = Number(convert(fit.model.constants[MOST_ENZYME], fit.data.unit("enzyme")))
        changes |= {name: Name(name) * Name("enzyme") / most for name in fit.parameters if name.lower() == "vmax"}
    return _written(dynamics.mapped(lambda each: replace(each, value=substitute(each.value, changes))), fit)


def _of_law(law: Law, fit: Fit) -> Dynamics:
    formulas = formulas_for(law, fit.data)
    if formulas.result == "product":
        return Dynamics([], {}, {}, {"product": Formula(formulas.main, "")}, [], {}, {}, [])
    spent = ["substrate", *({"substrate_b"} & set(names_in(formulas.main)))]
    own = {name: Name(STATE + name) for name in ("product", *(each.name for each in formulas.states))}

    def of_states(value: Expression) -> Formula:
        return Formula(substitute(value, own | {name: Name(STATE + name) for name in spent}), "")

    starts: dict[str, Expression] = {**{name: Name(name) for name in spent}, "product": _ZERO}
    starts |= {each.name: substitute(each.initial, {"product": _ZERO}) for each in formulas.states}
    reactants = {STATE + name: 1.0 for name in spent}
    return Dynamics(
        [Reaction(reactants, {STATE + "product": 1.0}, of_states(formulas.main), law.name.startswith("reversible"))],
        {STATE + each.name: of_states(each.change) for each in formulas.states},
        {STATE + name: Formula(value, "") for name, value in starts.items()},
        # In a signal, the substrate is what the well began with.
        {"product": Formula(substitute(formulas.signal or Name("product"), own), "")},
        steps=[],
        derived={},
        numbers={},
        lines=[],
    )


def _ids(dynamics: Dynamics, fit: Fit) -> dict[str, str]:
    """A state is the species of the column that it starts from, or else the product that is read, or its own."""
    counts = {count for each in dynamics.reactions for count in (*each.reactants.values(), *each.products.values())}
    taken = {*fit.data.names, *map(str.lower, fit.parameters), "product", "t"}
    ids: dict[str, str] = {}
    for state, start in ((state, formula.value) for state, formula in dynamics.initial.items()):
        if isinstance(start, Name) and start.name in fit.data.names and start.name not in ids.values():
            ids[state] = start.name
        elif start == _ZERO and dynamics.signals["product"].value == Name(state) and counts <= {1}:
            ids[state] = "product"
        else:
            ids[state] = unused_name(state.removeprefix(STATE), {*taken, *map(str.lower, ids.values())})
    return ids


def _written(dynamics: Dynamics, fit: Fit) -> System:
    ids = _ids(dynamics, fit)
    changing = [*(each.rate for each in dynamics.reactions), *dynamics.changes.values(), *dynamics.signals.values()]
    # A column whose species changes still stands for its starting value.
    kept = [name for name in names_in(*(each.value for each in changing)) if name in ids.values()]
    starts = {name: unused_name(f"{name}_0", {*fit.data.names, *fit.parameters, *ids.values()}) for name in kept}
    names: dict[str, Expression] = {old: Name(new) for old, new in {**ids, **starts, "time": "t"}.items()}

    def equation(target: str, value: Expression, kind: str) -> dict[str, Any]:
        return {"species_id": target, "equation": to_text(value).replace("^", "**"), "equation_type": kind}

    def side(counts: dict[str, float]) -> list[dict[str, Any]]:
        return [{"species_id": ids[name], "stoichiometry": float(count)} for name, count in counts.items()]

    reactions = [
        {
            "id": f"reaction{number}",
            "name": f"reaction {number}",
            "reversible": each.is_reversible,
            "kinetic_law": equation(f"reaction{number}", substitute(each.rate.value, names), "rateLaw"),
            "reactants": side(each.reactants),
            "products": side(each.products),
        }
        for number, each in enumerate(dynamics.reactions, 1)
    ]
    equations = [equation(start, Name(name), "initialAssignment") for name, start in starts.items()]
    equations += [
        equation(ids[state], each.value, "initialAssignment")
        for state, each in dynamics.initial.items()
        if each.value not in (_ZERO, Name(ids[state]))
    ]
    equations += [equation(ids[name], substitute(each.value, names), "ode") for name, each in dynamics.changes.items()]
    if "product" not in ids.values():
        equations.append(equation("product", substitute(dynamics.signals["product"].value, names), "assignment"))
    empty = [ids[state] for state, each in dynamics.initial.items() if each.value == _ZERO]
    return System(reactions, equations, {new: old.removeprefix(STATE) for old, new in ids.items()}, empty)
