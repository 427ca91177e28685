"""A protocol's steps as the times at which the states jump, on the clock of the readings."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from halfmax.arrays import Floats
from halfmax.data.tracks import Tracks
from halfmax.errors import InputError, listing, quote
from halfmax.models.expressions import Expression, Name, Number, evaluate, names_in, total
from halfmax.models.model import Jump, Model, State
from halfmax.models.schemes.resolving import STATE
from halfmax.models.schemes.scheme import Step

# A dose that is due at the time of a reading comes after it, however its time was rounded.
_JUST_AFTER = 1 + 1e-12
_PACE = "_pace"


@dataclass(frozen=True)
class Protocol:
    """When it starts, its jumps, and how many of those come before the clock starts."""

    start: Expression
    jumps: tuple[Jump, ...]
    before_clock: int


def protocol_of(steps: Sequence[Step], tracks: Tracks, constants: dict[str, float], place: str) -> Protocol:
    table, kinds = tracks.dataset, [step.kind for step in steps]
    for step in dict.fromkeys(step for step in steps if step.kind in ("wait", "dilute")):
        _check_amount(step, tracks, constants)
    if not table.has_curves and "wait" not in kinds:
        if "date" in table.columns:
            raise InputError(f"{table.source} has dates. Say when the model starts, as in --time-zero 2024-01-31.")
        raise InputError(
            f"{place} follows time, but {table.source} has no time column. Name one with --column time=HEADER, or for "
            "end points say how long the reaction runs, as in 'wait 30 min'."
        )
    if table.has_curves and "wait" in kinds and "read" not in kinds:
        raise InputError(
            f"{place} waits, but doesn't say when the table's time is zero. Put the line 'read' at that step."
        )
    if not table.has_curves and "read" in kinds[:-1]:
        raise InputError(f"{place} goes on after 'read', but {table.source} holds end points. Put 'read' last.")
    zero = kinds.index("read") if "read" in kinds else len(steps)
    jumps = [
        Jump(
            _duration(steps[zero:index]) * Number(_JUST_AFTER) if index > zero else _before(steps[index:zero]),
            {name: _changed(Name(name), step) for name in step.states},
        )
        for index, step in enumerate(steps)
        if step.kind not in ("wait", "read")
    ]
    return Protocol(_before(steps[:zero]), tuple(jumps), zero - kinds[:zero].count("wait"))


def durations(steps: Sequence[Step], tracks: Tracks, constants: dict[str, float]) -> Floats:
    """Of each wait, and of them all, in each track."""
    waits = [step.amount.value for step in steps if step.kind == "wait"]
    return np.concatenate([_by_track(each, tracks, constants) for each in (*set(waits), _duration(steps))])


def _by_track(formula: Expression, tracks: Tracks, constants: dict[str, float]) -> Floats:
    values = evaluate(formula, lambda name: constants[name] if name in constants else tracks.numbers(name))
    return np.broadcast_to(values, len(tracks))


def _duration(steps: Sequence[Step]) -> Expression:
    counts = Counter(step.amount.value for step in steps if step.kind == "wait")
    return total([duration * Number(float(count)) for duration, count in counts.items()])


def _before(steps: Sequence[Step]) -> Expression:
    return Number(0.0) - _duration(steps)


def _changed(state: Name, step: Step) -> Expression:
    amount = step.amount.value
    return {"dilute": state / amount, "add": state + amount, "set": amount}[step.kind]


def _check_amount(step: Step, tracks: Tracks, constants: dict[str, float]) -> None:
    table, formula = tracks.dataset, step.amount
    if others := [name for name in names_in(formula.value) if name not in (*constants, *table.columns)]:
        if step.kind == "wait":
            raise InputError(
                f"{formula.place} uses {quote(others[0].removeprefix(STATE))}, but a duration can't be fitted. Give a "
                f"number or a column: {listing(table.names)}."
            )
        return
    values, least = _by_track(formula.value, tracks, constants), float(step.kind == "dilute")
    for track in np.flatnonzero(~((values >= least) & np.isfinite(values)))[:1]:
        remedy = "Give how many fold: to keep 0.8 of it, 'dilute 1/0.8'." if least else "Give a time from zero up."
        raise InputError(
            f"{formula.place} comes to {values[track]:g} at {table.place(tracks.first_rows[track])}. {remedy}"
        )


def with_delay(model: Model, before_clock: int, delay: Expression, length: float) -> Model:
    """The reaction runs for a fitted time before the clock starts.

    The solver's times must be fixed. So it spends `length` on that, at a pace which makes up the difference.
    """
    earlier = [replace(jump, time=jump.time - Number(length)) for jump in model.jumps[:before_clock]]
    paces = [Jump(Number(-length), {_PACE: delay / Number(length)}), Jump(Number(0.0), {_PACE: Number(1.0)})]
    states = [replace(each, change=Name(_PACE) * each.change) for each in model.states]
    return replace(
        model,
        states=(*states, State(_PACE, Number(1.0), Number(0.0))),
        start=model.start - Number(length),
        jumps=(*earlier, *paces, *model.jumps[before_clock:]),
    )
