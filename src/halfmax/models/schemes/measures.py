"""The units of a scheme's parameters, with the conversions that its formulas need.

All concentrations go into one unit, and all times into another. So a bare number has one meaning wherever it stands.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

from halfmax.data.dataset import CONCENTRATIONS, Dataset
from halfmax.data.enzyme import Enzyme
from halfmax.data.units import PERCENT, Quantity, Unit, kind_of
from halfmax.errors import InputError
from halfmax.models.dimensions import Analysis, Powers, analyse, simplified_unit
from halfmax.models.expressions import Call, Expression, Name, Number, names_in, substitute, terms_of
from halfmax.models.schemes.resolving import CLOCK, READ, Dynamics
from halfmax.models.schemes.scheme import Formula

# These are counts and shares. Any other number may be a constant whose unit was left out.
_PURE = (0, 0.5, 1, 2, 3, 4)
_CONVERSIONS = (60, 1e3, 3600, 1e6, 1e9)


@dataclass(frozen=True)
class Measured:
    """`units` are those of the parameters and derived values, and `constants` the values of all that is fixed."""

    dynamics: Dynamics
    units: dict[str, Unit | None]
    constants: dict[str, float]
    exponents: set[str]


def measured(dynamics: Dynamics, quantities: dict[str, Quantity], table: Dataset, enzyme: Enzyme) -> Measured:
    constants = {**dynamics.numbers, **{name: each.value for name, each in quantities.items()}}
    given = {name: table.unit(name) for name in names_in(*dynamics.acting) if name in table.columns}
    if "enzyme" in given:
        given["enzyme"] = enzyme.in_moles(given["enzyme"])[0]
    given |= {name: each.unit for name, each in quantities.items()}
    clock = _clock_unit(dynamics, given, table)
    _check_units_known(quantities, given, clock, table)
    symbols = _symbols([clock, given.get("substrate"), *table.signals.values(), *given.values()])
    units: dict[str, Unit | None] = {CLOCK: clock}
    units |= {READ + name: each for name, each in table.signals.items()}
    scaled: dict[str, Expression] = {}
    for name, unit in given.items():
        units[name], factor = unit.in_symbols(symbols) if unit else (None, 1.0)
        if factor != 1:
            constants[f"_to_common_{name}"], scaled[name] = factor, Name(name) * Name(f"_to_common_{name}")
    amounts = [*dynamics.initial.values(), *(step.amount for step in dynamics.steps if step.kind in ("add", "set"))]
    named = {each: Formula(_named(each.value, constants, each in amounts), each.place) for each in _all(dynamics)}
    dynamics = dynamics.mapped(named.__getitem__)
    for name, signal in dynamics.signals.items():
        if table.signals.get(name) == PERCENT:
            units |= {each: PERCENT for each in names_in(signal.value) if _is_literal(each) and constants[each] == 100}
    equations = list(_equations(dynamics, units))
    analysis = analyse(
        [(each.value, wanted) for each, wanted in equations], units, [each.place for each, _ in equations]
    )
    constants |= analysis.factors
    found: dict[str, Unit | None] = {}
    # A number is in the unit that it would have if it were fitted.
    for name in (*dynamics.parameters(table), *(name for name in analysis.dimensions if name in constants)):
        dimension = analysis.dimensions[name]
        found[name], factor = (None, 1.0) if dimension.varying else simplified_unit(dimension.powers, units)
        if factor != 1:
            constants[f"_unit_of_{name}"], scaled[name] = 1 / factor, Name(name) * Name(f"_unit_of_{name}")
    unsure = _beside_numbers(dynamics, analysis)
    found |= {name: None for name in found if name in unsure and f"_unit_of_{name}" not in constants}
    if scaled or set(analysis.factors.values()) - {1}:
        _refuse_conversions(dynamics, constants, found)
    done = dict(zip((each for each, _ in equations), zip(analysis.formulas, analysis.powers, strict=True), strict=True))

    def converted(formula: Formula) -> Formula:
        value = _without_ones(done[formula][0], analysis.factors) if formula in done else formula.value
        return Formula(substitute(value, scaled), formula.place)

    derived = {}
    for name, formula in dynamics.derived.items():
        found[name], factor = simplified_unit(done[formula][1], units)
        derived[name] = Formula(converted(formula).value * Number(factor), formula.place)
    return Measured(replace(dynamics.mapped(converted), derived=derived), found, constants, analysis.exponents)


def _is_literal(name: str) -> bool:
    return name.removeprefix("_number_").isdigit()


def _beside_numbers(dynamics: Dynamics, analysis: Analysis) -> set[str]:
    """The names in an exponent with a bare number, such as the gas constant, whose unit would be theirs too."""
    bare = {name for name, each in analysis.dimensions.items() if name.startswith("_number") and not each.powers}

    def walk(node: Expression) -> Iterator[str]:
        if isinstance(node, Call):
            if node.function == "exp" and not bare.isdisjoint(node.names):
                yield from node.names
            for part in node.arguments:
                yield from walk(part)

    return {name for formula in dynamics.acting for name in walk(formula)}


def _refuse_conversions(dynamics: Dynamics, constants: dict[str, float], units: dict[str, Unit | None]) -> None:
    """A factor that the user put in for the units would come on top of halfmax's own."""
    for formula in _all(dynamics):
        for name in names_in(formula.value) if isinstance(formula.value, Call) else ():
            is_pure = _is_literal(name) and units.get(name) == Unit()
            if is_pure and any(math.isclose(constants[name] ** way, each) for each in _CONVERSIONS for way in (1, -1)):
                raise InputError(
                    f"{formula.place} holds {constants[name]:g}, which looks like a change of units, and halfmax "
                    f"makes those itself. Remove it, or if it is meant, name it: 'scale = {constants[name]:g}'."
                )


def _all(dynamics: Dynamics) -> list[Formula]:
    found: dict[Formula, Formula] = {}
    dynamics.mapped(lambda formula: found.setdefault(formula, formula))
    return list(found)


def _clock_unit(dynamics: Dynamics, given: dict[str, Unit | None], table: Dataset) -> Unit | None:
    """That of the time column, or for end points that of the first duration, a column's before a number's."""
    if table.has_curves:
        return table.unit("time")
    waits = names_in(*(step.amount.value for step in dynamics.steps if step.kind == "wait"))
    return next((given[name] for name in sorted(waits, key=lambda name: name[0] == "_") if name in given), None)


def _check_units_known(
    quantities: dict[str, Quantity], given: dict[str, Unit | None], clock: Unit | None, table: Dataset
) -> None:
    amounts = {name: unit for name, unit in {**given, **table.signals}.items() if name in (*CONCENTRATIONS, "product")}
    lacking = {"s": [] if clock else ["time"], "M": [name for name, unit in amounts.items() if unit is None]}
    for quantity in quantities.values():
        for symbol, _ in quantity.unit.powers if quantity.unit else ():
            for name in lacking.get(kind_of(symbol), ()):
                raise InputError(
                    f"{quantity.origin} has a unit, but {table.source} gives none for {name}. Add units to its "
                    "headers, as in 'time (min)', or give a bare number."
                )


def _symbols(units: list[Unit | None]) -> dict[str, str]:
    """The first symbol for a time, and the first for a molar concentration."""
    symbols = [symbol for unit in units if unit for symbol, _ in unit.powers]
    return {kind_of(symbol): symbol for symbol in reversed(symbols) if kind_of(symbol) in ("s", "M")}


def _named(node: Expression, constants: dict[str, float], is_amount: bool, parent: str = "") -> Expression:
    """With a name for each number that may have a unit. In an amount, that is also the 1 of `N - 1`."""
    if isinstance(node, Call):
        if node.function == "^":
            return Call("^", (_named(node.arguments[0], constants, is_amount, "^"), node.arguments[1]))
        return Call(node.function, tuple(_named(part, constants, is_amount, node.function) for part in node.arguments))
    if isinstance(node, Name) or parent == "^" or node.value == 0:
        return node
    if node.value in _PURE and parent and not (is_amount and parent in ("+", "-")):
        return node
    constants[name := f"_number_{len(constants)}"] = node.value
    return Name(name)


def _equations(dynamics: Dynamics, units: dict[str, Unit | None]) -> Iterator[tuple[Formula, Powers | None]]:
    """In order of trust. The species of a reaction are in one unit."""
    for reaction in dynamics.reactions:
        for first, second in pairwise(reaction.species):
            yield Formula(Name(first), reaction.rate.place), {second: 1}
    for name, start in dynamics.initial.items():
        if start.value != Number(0.0):
            yield start, {name: 1}
    for step in dynamics.steps:
        if step.amount.value != Number(0.0):
            yield step.amount, {"wait": {CLOCK: 1.0}, "dilute": {}}.get(step.kind, {step.states[0]: 1})
    for name, signal in dynamics.signals.items():
        yield signal, {READ + name: 1} if READ + name in units else None
    changes = [(each.species[0], each.rate) for each in dynamics.reactions] + list(dynamics.changes.items())
    for name, change in (each for each in changes if each[1].value != Number(0.0)):
        # Term by term, so that a state's own rate constants are per time whatever else flows into it.
        yield from ((Formula(term, change.place), {name: 1.0, CLOCK: -1.0}) for term in terms_of(change.value))
        yield change, {name: 1, CLOCK: -1}
    for formula in dynamics.derived.values():
        yield formula, None


def _without_ones(node: Expression, factors: dict[str, float]) -> Expression:
    if not isinstance(node, Call):
        return node
    first, *rest = (_without_ones(part, factors) for part in node.arguments)
    is_one = isinstance(first, Name) and factors.get(first.name) == 1
    return rest[0] if is_one else Call(node.function, (first, *rest))
