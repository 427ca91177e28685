"""A law's formulas over a table's own columns."""

import re
from dataclasses import dataclass

import numpy as np

from halfmax.data.dataset import Dataset
from halfmax.data.headers import ALIASES, find_column
from halfmax.data.trends import is_near_zero, trend
from halfmax.errors import InputError, listing, quote, suggestion
from halfmax.models.expressions import Expression, Name, Number, names_in, substitute
from halfmax.models.formulas import parse_equation
from halfmax.models.laws import Law
from halfmax.models.model import State

_ROLES = ("substrate", "inhibitor", "enzyme", "product", "time")


@dataclass(frozen=True)
class Formulas:
    """`result` is "rate", or "product" for a formula of the curve itself. `signal` is None for the plain product."""

    equation: str
    result: str
    main: Expression
    states: tuple[State, ...]
    signal: Expression | None
    derived: dict[str, Expression]
    reductions: list[Expression]

    @property
    def fitted(self) -> list[Expression]:
        return [self.main, *(each.change for each in self.states), *([self.signal] if self.signal else [])]


def place_of(law: Law) -> str:
    return f"The {law.name} model" if law.built_in else f"The formula {quote(law.equation)}"


def formulas_for(law: Law, dataset: Dataset) -> Formulas:
    place, kind = place_of(law), "curves" if dataset.has_curves else "rates"
    if kind not in law.readings:
        raise InputError(f"{place} is for {law.readings}, but {dataset.source} holds {kind}. Choose another.")
    left, main = parse_equation(law.equation)
    result = find_column(left, ["rate", dataset.response])
    if result is None:
        starts = "'rate =' or 'product ='" if dataset.has_curves else "'rate ='"
        raise InputError(f"{place} gives {quote(left)}, but for {dataset.source} it must start with {starts}.")
    meant: dict[str, Expression] = {}

    def named(formula: Expression) -> Expression:
        for name in names_in(formula):
            if name not in (*meant, *law.parameters, *law.states):
                meant[name] = _meaning(name, law, dataset, str(result))
        return substitute(formula, meant)

    def parsed(text: str) -> Expression:
        return named(parse_equation(f"rate = {text}")[1])

    for name, text in law.where.items():
        meant[name] = parsed(text)
    main, signal = named(main), None if law.signal == "product" else law.signal
    words = {name: each.name for name in law.stand_ins if isinstance(each := meant[name], Name)}
    if "top" in law.defaults and _runs_backwards(main, dataset):
        main = substitute(main, {"top": Name("bottom"), "bottom": Name("top")})
        words |= {"top": "bottom", "bottom": "top"}
    if signal and not dataset.has_curves:
        meant["product"] = main
        main, signal = parsed(signal), None
    return Formulas(
        re.sub(r"\w+", lambda word: words.get(word[0], word[0]), law.equation),
        result if dataset.has_curves else "rate",
        main,
        tuple(State(name, parsed(initial), parsed(change)) for name, (initial, change) in law.states.items()),
        parsed(signal) if signal else None,
        {name: parsed(text) for name, text in law.derived.items()},
        [parsed(each.formula) if _can_judge(law, each.formula) else Number(np.inf) for each in law.reductions],
    )


def _can_judge(law: Law, reduction: str) -> bool:
    """A background is judged against vmax, which not every law has."""
    return law.built_in and ("vmax" in law.parameters or "vmax" not in reduction)


def _meaning(name: str, law: Law, dataset: Dataset, result: str) -> Expression:
    place = place_of(law)
    column = next(filter(None, (_column_meant(each, dataset) for each in (name, *law.stand_ins.get(name, ())))), None)
    if column == result or name.lower() == "rate":
        raise InputError(f"{place} has {quote(name)} on both sides. Keep it on the left alone.")
    if column:
        return Name(column)
    if law.built_in and name == "product":
        return Number(0.0)
    if law.built_in or name.lower() in _ROLES:
        header = name.lower().replace("_", " ") + {"time": " (min)", "ph": ""}.get(name.lower(), " (uM)")
        raise InputError(
            f"{place} needs the column {name.lower().replace('_', ' ')!r}, but {dataset.source} has only "
            f"{listing(dataset.names)}. Add one or rename a header, as in '{header}'."
            + (" Or give --enzyme." if name.lower() == "enzyme" else "")
        )
    if len(name) > 5 and (slip := suggestion(name, dataset.names, closeness=0.85)):
        raise InputError(f"{place} uses {quote(name)}, which is no column.{slip} If not, choose another name.")
    return Name(name)


def _column_meant(name: str, dataset: Dataset) -> str | None:
    column = find_column(name, dataset.names)
    # In 'rate = V*S/(K + S)', V is a parameter even though v may head the rates.
    is_alias_of_reading = name.lower() in ALIASES.get(dataset.response, ()) and name != "P"
    return None if is_alias_of_reading else column


def _runs_backwards(formula: Expression, dataset: Dataset) -> bool:
    """Whether the readings go the other way with the dose than the formula does from `bottom` to `top`.

    Where they go neither way, those near zero have yet to rise, and others have yet to fall.
    """
    dose = next(name for name in names_in(formula) if name in dataset.columns)
    way = trend(dataset, dose)
    rises = way > 0 if way else is_near_zero(dataset)
    return rises == ("ic50" in names_in(formula))
