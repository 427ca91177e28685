"""What each name of a scheme means beside a table: a state, a definition, a column, or else a parameter."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import takewhile

from halfmax.data.dataset import Dataset
from halfmax.data.headers import column_name, find_column
from halfmax.errors import InputError, listing, quote, suggestion
from halfmax.models.expressions import Call, Expression, Name, Number, names_in, substitute
from halfmax.models.schemes.scheme import AT_START, CONTROL, USUAL_SPECIES, Formula, Reaction, Scheme, Step

MAX_STATES, MAX_PARAMETERS, MAX_NODES, MAX_DEPTH = 60, 40, 20_000, 100
# Users' names never start with an underscore, so a state may share its name with a column.
STATE, TWIN = "_state_", "_control_"
# What stands for the time, and before a signal's name for its readings, when units and sizes are worked out.
CLOCK, READ = "_clock", "_read_"


@dataclass(frozen=True)
class Dynamics:
    """A scheme with its definitions written out. `derived` are those of parameters alone, and `lines` its full text."""

    reactions: list[Reaction]
    changes: dict[str, Formula]
    initial: dict[str, Formula]
    signals: dict[str, Formula]
    steps: list[Step]
    derived: dict[str, Formula]
    numbers: dict[str, float]
    lines: list[str]

    @property
    def acting(self) -> list[Expression]:
        """All formulas that the readings depend on."""
        formulas = [*(each.rate for each in self.reactions), *self.changes.values(), *self.initial.values()]
        return [each.value for each in (*formulas, *(step.amount for step in self.steps), *self.signals.values())]

    def mapped(self, change: Callable[[Formula], Formula]) -> "Dynamics":
        groups = ("changes", "initial", "signals", "derived")
        return replace(
            self,
            reactions=[replace(each, rate=change(each.rate)) for each in self.reactions],
            steps=[replace(each, amount=change(each.amount)) for each in self.steps],
            **{group: {name: change(each) for name, each in getattr(self, group).items()} for group in groups},  # type: ignore[arg-type]
        )

    def parameters(self, table: Dataset) -> list[str]:
        return [name for name in names_in(*self.acting) if not name.startswith("_") and name not in table.columns]


def resolved(scheme: Scheme, table: Dataset) -> Dynamics:
    scheme = _with_usual_starts(scheme, table)
    _check_names(scheme, table)
    names = _Names(scheme, table)

    def of_states(counts: dict[str, float]) -> dict[str, float]:
        return {STATE + name: count for name, count in counts.items()}

    dynamics = Dynamics(
        [
            Reaction(of_states(each.reactants), of_states(each.products), names.of(each.rate), each.is_reversible)
            for each in scheme.reactions
        ],
        {STATE + name: names.of(formula) for name, formula in scheme.changes.items()},
        {STATE + name: names.start_of(name) for name in scheme.states},
        {name: names.of(formula) for name, formula in scheme.observed.items()},
        [
            Step(step.kind, names.of(step.amount), tuple(STATE + name for name in step.states or scheme.states))
            for step in scheme.steps
        ],
        {},
        names.numbers,
        scheme.lines,
    )
    dynamics = _with_control(dynamics, {name: names.of(each) for name, each in scheme.control.items()}, table)
    _check_dynamics(dynamics, scheme, table)
    return replace(dynamics, derived=dict(_derived(scheme, names, dynamics.parameters(table), table)))


def _with_usual_starts(scheme: Scheme, table: Dataset) -> Scheme:
    """A species that the text says nothing of starts from the column of its name, if nothing else uses that."""
    mentioned = set(names_in(*(each.value for each in scheme.formulas))) - set(scheme.states)
    taken = {table.response, "time", "curve", *map(column_name, mentioned)}
    before_reading = takewhile(lambda step: step.kind != "read", scheme.steps)
    filled = {name for step in before_reading if step.kind in ("add", "set") for name in step.states}
    initial, lines = dict(scheme.initial), list(scheme.lines)
    for name in (name for name in scheme.species if name not in (*initial, *filled)):
        column = next((each for each in (column_name(name), USUAL_SPECIES.get(name)) if each in table.columns), None)
        if column and column not in taken:
            initial[name] = Formula(Name(column), f"{scheme.place}, where {name} starts from {column},")
            lines.append(f"{name}(0) = {column}")
    return replace(scheme, initial=initial, lines=lines)


def _check_names(scheme: Scheme, table: Dataset) -> None:
    states = scheme.states
    if len(states) > MAX_STATES:
        raise InputError(f"{scheme.place} has {len(states)} species or states; the limit is {MAX_STATES}. Simplify it.")
    if set(scheme.observed) != set(table.signals) and not table.names_signals:
        raise InputError(
            f"{scheme.place} observes {listing(scheme.observed)}, but the readings of {table.source} are its "
            f"{table.response}. Models that are fitted together must observe the same columns."
        )
    used = [(name, each.place) for name, each in scheme.initial.items()]
    for name, place in [*used, *((name, step.amount.place) for step in scheme.steps for name in step.states)]:
        if name not in states:
            raise InputError(
                f"{place} names {quote(name)}, which is in no reaction or equation.{suggestion(name, states)} "
                f"There are: {listing(states)}."
            )
    for name, formula in scheme.changes.items():
        if name in scheme.species:
            raise InputError(f"{formula.place} gives the change of {name}, which its reactions set. Keep one of them.")
    for name, formula in scheme.definitions.items():
        if name in states:
            raise InputError(f"{formula.place} defines {name}, which changes in time. For its start write {name}(0).")
        if name in table.columns:
            raise InputError(
                f"{formula.place} defines {quote(name)}, which is a column of {table.source}. Remove the line to use "
                f"the column, or if it holds the readings, start the line with 'observe'."
            )


class _Names:
    def __init__(self, scheme: Scheme, table: Dataset) -> None:
        self._scheme, self._table, self._states = scheme, table, set(scheme.states)
        self._meant: dict[str, Expression] = {}
        self._open: list[str] = []
        self.numbers: dict[str, float] = {}

    def of(self, formula: Formula) -> Formula:
        meanings = {name: self._meaning(name, formula.place) for name in names_in(formula.value)}
        return Formula(_limited(substitute(formula.value, meanings), formula.place), formula.place)

    def start_of(self, state: str) -> Formula:
        formula = self._scheme.initial.get(state, Formula(Number(0.0), ""))
        return Formula(self._meaning(state + AT_START, formula.place), formula.place)

    def _meaning(self, name: str, place: str) -> Expression:
        if name in self._open or len(self._open) > MAX_DEPTH // 2:
            circle = listing(each.replace(AT_START, "(0)") for each in self._open)
            raise InputError(f"{place} closes a circle, or too long a chain, of definitions: {circle}. Break it.")
        if name not in self._meant:
            self._open.append(name)
            self._meant[name] = self._looked_up(name, place)
            self._open.pop()
        return self._meant[name]

    def _looked_up(self, name: str, place: str) -> Expression:
        scheme, table = self._scheme, self._table
        if name.startswith("_"):
            return Name(name)
        if name in self._states:
            return Name(STATE + name)
        if name.endswith(AT_START):
            return self._start(name.removesuffix(AT_START), place)
        if formula := scheme.definitions.get(name):
            if isinstance(formula.value, Number):
                self.numbers[f"_number_{name}"] = formula.value.value
                return Name(f"_number_{name}")
            return self.of(formula).value
        if name in (table.response, *table.signals):
            raise InputError(f"{place} uses {quote(name)}, which is what was read. Use a state, or another name.")
        # No other usual name counts here, since T and S0 are as likely to be parameters.
        if (column := "time" if name == "t" else column_name(name)) in set(table.names) - {table.response, "curve"}:
            return Name(column)
        if column in ("time", *USUAL_SPECIES.values()):
            raise InputError(
                f"{place} needs the column {column!r}, but {table.source} has only {listing(table.names)}. "
                + ("Add it, or give --enzyme." if column == "enzyme" else f"Add it, or --column {column}=HEADER.")
            )
        if len(name) > 5 and (slip := suggestion(name, [*table.names, *self._states], closeness=0.85)):
            raise InputError(f"{place} uses {quote(name)}, which is no column or state.{slip} If not, rename it.")
        return Name(name)

    def _start(self, state: str, place: str) -> Expression:
        """There, another state stands for its own start, and the state's own name for a column."""
        if state not in self._states:
            raise InputError(f"{place} uses {state}(0), but {quote(state)} is in no reaction or equation. Correct it.")
        formula = self._scheme.initial.get(state, Formula(Number(0.0), place))
        value = self.of(formula).value
        starts: dict[str, Expression] = {}
        for other in (name.removeprefix(STATE) for name in names_in(value) if name.startswith(STATE)):
            column = other == state and find_column(state, self._table.names)
            starts[STATE + other] = Name(column) if column else self._meaning(other + AT_START, formula.place)
        return _limited(substitute(value, starts), formula.place)


def _limited(formula: Expression, place: str) -> Expression:
    """Definitions that use each other twice over would otherwise double in size with every line."""
    level, count = [formula], 0
    for _ in range(MAX_DEPTH):
        level = [part for node in level if isinstance(node, Call) for part in node.arguments]
        if not level:
            return formula
        if (count := count + len(level)) > MAX_NODES // 10:
            break
    raise InputError(
        f"{place} has over {MAX_NODES // 10:,} terms or {MAX_DEPTH} levels with its definitions put in. Simplify it."
    )


def _with_control(dynamics: Dynamics, given: dict[str, Formula], table: Dataset) -> Dynamics:
    """The control is a twin of the system, which goes through the same protocol under the control's conditions."""
    settings = {find_column(name, table.names) or name: formula for name, formula in given.items()}
    for name, formula in settings.items():
        if name not in table.columns or name not in names_in(*dynamics.acting):
            raise InputError(f"{formula.place} sets {quote(name)}, which is no column that the model uses. Name one.")
    changed = {name: each.value for name, each in settings.items()} or {"inhibitor": Number(0.0)}
    twins = {name: name.replace(STATE, TWIN, 1) for name in dynamics.initial}
    changes = {**changed, **{name: Name(twin) for name, twin in twins.items()}}

    def with_twins(node: Expression, place: str) -> Expression:
        if not isinstance(node, Call):
            return node
        parts = tuple(with_twins(part, place) for part in node.arguments)
        if node.function == CONTROL and not set(changed) <= set(names_in(*dynamics.acting)):
            raise InputError(f"{place} needs to know what the control is. Add a line like 'control dose = 0'.")
        return substitute(parts[0], changes) if node.function == CONTROL else Call(node.function, parts)

    def refused(formula: Formula) -> Formula:
        if with_twins(formula.value, formula.place) != formula.value:
            raise InputError(f"{formula.place} uses control(...), which belongs in an 'observe' line. Move it there.")
        return formula

    signals = {name: Formula(with_twins(each.value, each.place), each.place) for name, each in dynamics.signals.items()}
    if signals == dynamics.signals:
        dynamics.mapped(refused)
        for formula in given.values():
            raise InputError(f"{formula.place} has no effect. Use it in an 'observe' line, as in 100*P/control(P).")
        return dynamics
    twin = replace(dynamics, signals={}).mapped(refused)
    twin = twin.mapped(lambda formula: Formula(substitute(formula.value, changes), formula.place))

    def renamed[T](group: dict[str, T]) -> dict[str, T]:
        return {twins[name]: each for name, each in group.items()}

    steps = []
    for step, other in zip(dynamics.steps, twin.steps, strict=True):
        if step.kind == "wait" and step != other:
            raise InputError(f"{step.amount.place} would differ in the control, which must share the protocol's times.")
        twin_step = replace(other, states=tuple(twins[name] for name in other.states))
        steps += [step] if step.kind in ("wait", "read") else [step, twin_step]
    reactions = [
        replace(each, reactants=renamed(each.reactants), products=renamed(each.products)) for each in twin.reactions
    ]
    return replace(
        dynamics,
        reactions=dynamics.reactions + reactions,
        changes=dynamics.changes | renamed(twin.changes),
        initial=dynamics.initial | renamed(twin.initial),
        signals=signals,
        steps=steps,
    )


def _check_dynamics(dynamics: Dynamics, scheme: Scheme, table: Dataset) -> None:
    parameters = dynamics.parameters(table)
    if len(parameters) > MAX_PARAMETERS:
        raise InputError(f"{scheme.place} has {len(parameters)} parameters; the limit is {MAX_PARAMETERS}. Fix some.")
    if len(dynamics.initial) > MAX_STATES:
        raise InputError(f"{scheme.place} has over {MAX_STATES} states with those of its control. Simplify it.")
    if sum(map(_nodes, set(dynamics.acting))) > MAX_NODES:
        raise InputError(f"{scheme.place} has over {MAX_NODES:,} terms with its definitions put in. Simplify it.")
    for signal in dynamics.signals.values():
        if not set(names := names_in(signal.value)) & set(dynamics.initial):
            slip = suggestion(names[0], scheme.states) if names else ""
            raise InputError(f"{signal.place} uses no species or state.{slip} There are: {listing(scheme.states)}.")
    for place, name in _never_present(dynamics):
        raise InputError(
            f"{place} needs {quote(name)}, which starts at zero and is never made or added."
            f"{suggestion(name, set(scheme.states) - {name})} Give it a start, as in '{name}(0) = 1'"
            + (", or give --enzyme." if name == "E" else ".")
        )
    for name, place in (*scheme.per_curve.items(), *scheme.spread.items()):
        if name not in parameters or (name in scheme.per_curve and name in scheme.spread):
            raise InputError(
                f"{place} names {quote(name)}, which must be a parameter, and named once."
                f"{suggestion(name, parameters)} There are: {listing(parameters)}."
            )
        if not table.has_curves:
            raise InputError(f"{place} is about curves, but {table.source} holds end points. Use --by and --share.")


def _nodes(node: Expression) -> int:
    return 1 + sum(map(_nodes, node.arguments)) if isinstance(node, Call) else 1


def _never_present(dynamics: Dynamics) -> Iterator[tuple[str, str]]:
    """A reactant that nothing supplies is nearly always a misspelt name."""
    present = {name for name, start in dynamics.initial.items() if start.value != Number(0.0)}
    present |= {name for step in dynamics.steps if step.kind in ("add", "set") for name in step.states}
    waiting = [each for each in dynamics.reactions if all(name.startswith(STATE) for name in each.species)]
    while running := [
        each
        for each in waiting
        if set(each.reactants) <= present or (each.is_reversible and set(each.products) <= present)
    ]:
        present.update(name for each in running for name in each.species)
        waiting = [each for each in waiting if each not in running]
    for each in waiting:
        yield each.rate.place, next(name for name in each.reactants if name not in present).removeprefix(STATE)


def _derived(scheme: Scheme, names: _Names, parameters: list[str], table: Dataset) -> Iterator[tuple[str, Formula]]:
    for name, definition in scheme.definitions.items():
        formula = names.of(definition)
        used = [each for each in names_in(formula.value) if not each.startswith(("_number", "_quantity"))]
        for other in (each for each in used if each not in (*parameters, *table.columns) and each[0] != "_"):
            raise InputError(
                f"{formula.place} uses {quote(other)}, which the readings don't depend on."
                f"{suggestion(other, parameters)} The parameters are: {listing(parameters)}."
            )
        if used and set(used) <= set(parameters):
            yield name, formula
