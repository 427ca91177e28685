"""Dimensional analysis: each parameter of a formula as a product of powers of the table's columns.

Every column counts as a dimension of its own, so ki takes the inhibitor's unit and km the substrate's. Where a
formula adds one column to another, a conversion factor goes in.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import numpy as np

from halfmax.data.units import Unit
from halfmax.errors import InputError, quote
from halfmax.models.expressions import Call, Expression, Name, Number, names_in, to_text

type Powers = dict[str, float]
type Equations = Sequence[tuple[Expression, Powers | None]]
"""Formulas, each with the powers that it must have, if those are known."""

SUMS = ("+", "-", "min", "max")
# The last argument of any other function is a pure number.
KEEP_UNITS = ("*", "/", "negative", "abs", "sqrt")
_ZERO = 1e-9


@dataclass(frozen=True)
class Dimension:
    """Powers of columns. `varying` adds powers per unit of a fitted exponent, as for k in k*substrate^n."""

    powers: Powers
    varying: Mapping[Expression, Powers] = field(default_factory=dict)


@dataclass(frozen=True)
class Analysis:
    """The `formulas` with their conversions put in, and the `powers` of the columns that each then has."""

    formulas: list[Expression]
    powers: list[Powers]
    factors: dict[str, float]
    dimensions: dict[str, Dimension]
    exponents: set[str]


def analyse(equations: Equations, units: Mapping[str, Unit | None], places: Sequence[str]) -> Analysis:
    """Solve for the names that are not in `units`. `places` name the equations, for messages."""
    frozen = tuple((formula, wanted if wanted is None else tuple(wanted.items())) for formula, wanted in equations)
    return _remembered_analysis(frozen, tuple(units.items()), tuple(places))


@lru_cache(256)
def _remembered_analysis(equations: tuple[Any, ...], units: tuple[Any, ...], places: tuple[str, ...]) -> Analysis:
    """Every series of a batch has the same."""
    return _analysis(
        [(each, wanted if wanted is None else dict(wanted)) for each, wanted in equations], dict(units), places
    )


def _analysis(equations: Equations, units: Mapping[str, Unit | None], places: Sequence[str]) -> Analysis:
    formulas = [formula for formula, _ in equations]
    names = dict.fromkeys([*names_in(*formulas), *(name for _, wanted in equations for name in wanted or ())])
    # Users' names come first, and so take whatever unit is left over.
    parameters = sorted(
        (name for name in names if name not in units),
        key=lambda name: (name.startswith("_"), name.startswith("_number")),
    )
    # Stand-ins for fitted exponents: any values do that no simple fraction relates.
    fitted = dict.fromkeys(part for formula in formulas for part in _fitted_exponents(formula))
    exponents = {part: 1 + np.sqrt(index + 2.3) / 7 for index, part in enumerate(fitted)}
    solver = _Solver(equations, parameters, list(units), exponents)
    others = {
        each: _Solver(equations, parameters, list(units), {**exponents, each: exponents[each] + 1}) for each in fitted
    }
    dimensions = {}
    for name in parameters:
        powers, varying = dict(solver.solution[name]), {}
        for exponent, value in exponents.items():
            if slope := combine(others[exponent].solution[name], solver.solution[name], -1):
                varying[exponent], powers = slope, combine(powers, slope, -value)
        dimensions[name] = Dimension({column: round(power, 6) for column, power in powers.items()}, varying)

    factors: dict[str, float] = {}
    wholes: list[Expression] = []

    def matched(term: Expression, wanted: Powers, beside: Expression) -> Expression:
        excess = solver.in_columns(combine(solver.powers(term), wanted, -1))
        if not excess or isinstance(term, Number):
            return converted(term)
        unit = unit_of(excess, units)
        factor = 1.0 if unit is None else unit.factor_to(Unit())
        if factor is None and not _has_bare_factor(term) and not _has_bare_factor(beside):
            shown = (quote(_as_written(each)) for each in (beside, term))
            raise InputError(
                f"{places[len(wholes)]} joins {' and '.join(shown)}, whose units differ by {unit}. "
                "Correct the formula, or the units in the table's headers."
            )
        inner = converted(term)
        name = f"_factor{len(factors)}"
        factors[name] = factor or 1.0
        return Name(name) * inner

    def converted(node: Expression) -> Expression:
        if not isinstance(node, Call):
            return node
        if node.function in SUMS:
            lead = _leading_term(node)
            wanted = solver.powers(lead)
            bare = next((part for part in node.arguments if isinstance(part, Number)), None)
            if bare and _is_ratio(solver.in_columns(wanted), units):
                wanted, lead = {}, bare
            return Call(node.function, tuple(matched(part, wanted, lead) for part in node.arguments))
        *others, last = node.arguments
        pure = node.function not in KEEP_UNITS and _is_ratio(solver.in_columns(solver.powers(last)), units)
        return Call(node.function, (*map(converted, others), matched(last, {}, node) if pure else converted(last)))

    for formula, wanted in equations:
        wholes.append(converted(formula) if wanted is None else matched(formula, wanted, Name(_described(wanted))))
    found = [
        {column: round(power, 6) for column, power in solver.in_columns(solver.powers(each)).items()}
        for each in formulas
    ]
    return Analysis(wholes, found, factors, dimensions, {part.name for part in exponents if isinstance(part, Name)})


def unit_of(powers: Powers, units: Mapping[str, Unit | None]) -> Unit | None:
    """None where a column that matters has no unit."""
    product = Unit()
    for column, power in powers.items():
        if (unit := units[column]) is None:
            return None
        product *= unit**power
    return product


def simplified_unit(powers: Powers, units: Mapping[str, Unit | None]) -> tuple[Unit | None, float]:
    """With the factor from the unit of these powers to it."""
    natural = unit_of(powers, units)
    return natural.simplified() if natural else (None, 1.0)


def _as_written(formula: Expression) -> str:
    """Without the marks of the names that halfmax makes."""
    return re.sub(r"\b_[a-z]+_(\d+\b)?", lambda found: "number" if found[1] else "", to_text(formula))


def _described(powers: Powers) -> str:
    return next(iter(powers), "1").replace("_clock", "time") + (" per time" if len(powers) > 1 else "")


def _is_ratio(powers: Powers, units: Mapping[str, Unit | None]) -> bool:
    unit = unit_of(powers, units)
    return len(powers) > 1 and unit is not None and unit.factor_to(Unit()) is not None


class _Solver:
    """Gaussian elimination that takes equations in order of trust and passes over any that contradict earlier ones."""

    def __init__(
        self,
        equations: Equations,
        unknowns: list[str],
        columns: list[str],
        exponents: dict[Expression, float],
    ) -> None:
        self._exponents = exponents
        self._columns = columns
        self.solution: dict[str, Powers] = {name: {name: 1.0} for name in unknowns}
        for formula, wanted in equations:
            sums: list[Powers] = []
            pure_numbers: list[Powers] = []
            self._collect(formula, sums, pure_numbers)
            whole = [] if wanted is None else [combine(self.powers(formula), wanted, -1)]
            for equation in (*sums, *pure_numbers, *whole):
                self._impose(self.in_columns(equation))
        # What is still free after all that, such as the split of a*b, is given to the first name.
        for name in reversed(unknowns):
            self._impose(self.in_columns({name: 1.0}))

    def powers(self, node: Expression) -> Powers:
        if not isinstance(node, Call):
            return {node.name: 1.0} if isinstance(node, Name) else {}
        first, last = node.arguments[0], node.arguments[-1]
        if node.function in SUMS:
            return self.powers(_leading_term(node))
        if node.function in ("*", "/"):
            return combine(self.powers(first), self.powers(last), 1 if node.function == "*" else -1)
        if node.function == "^":
            power = last.value if isinstance(last, Number) else self._exponents.get(last, 0)
            return combine({}, self.powers(first), power)
        return combine({}, self.powers(first), {"negative": 1, "abs": 1, "sqrt": 0.5}.get(node.function, 0))

    def in_columns(self, powers: Powers) -> Powers:
        total: Powers = {}
        for name, power in powers.items():
            total = combine(total, self.solution.get(name, {name: 1.0}), power)
        return total

    def _collect(self, node: Expression, sums: list[Powers], pure_numbers: list[Powers]) -> None:
        if not isinstance(node, Call):
            return
        for part in node.arguments:
            self._collect(part, sums, pure_numbers)
        first, last = node.arguments[0], node.arguments[-1]
        if node.function in SUMS:
            bare = isinstance(first, Number) or isinstance(last, Number)
            (pure_numbers if bare else sums).append(combine(self.powers(first), self.powers(last), -1))
        elif node.function not in KEEP_UNITS:
            pure_numbers.append(self.powers(last))

    def _impose(self, equation: Powers) -> None:
        pivot = next((name for name in equation if name not in self._columns), None)
        if pivot is not None:
            for name, powers in self.solution.items():
                self.solution[name] = combine(powers, equation, -powers.get(pivot, 0) / equation[pivot])


def combine(left: Powers, right: Powers, weight: float) -> Powers:
    total = {name: left.get(name, 0) + weight * right.get(name, 0) for name in {**left, **right}}
    return {name: power for name, power in total.items() if abs(power) > _ZERO}


def _leading_term(node: Call) -> Expression:
    return next(part for part in node.arguments if not isinstance(part, Number))


def _has_bare_factor(node: Expression) -> bool:
    """A number in a product may stand for a constant with a unit, which is then the data's."""
    if isinstance(node, Call) and node.function != "^":
        return any(_has_bare_factor(part) for part in node.arguments)
    return isinstance(node, Number)


def _fitted_exponents(node: Expression) -> list[Expression]:
    if not isinstance(node, Call):
        return []
    found = [exponent for part in node.arguments for exponent in _fitted_exponents(part)]
    if node.function == "^" and not any(isinstance(part, Number) for part in node.arguments):
        found.append(node.arguments[1])
    return list(dict.fromkeys(found))
