"""A model's predictions and their sensitivities at any conditions, apart from the error model."""

import math
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
from numba import int64

from halfmax.arrays import Floats, Integers
from halfmax.data.dataset import Dataset
from halfmax.data.tracks import Tracks
from halfmax.engine.equations import compile_equations
from halfmax.engine.layout import Layout
from halfmax.engine.native import (
    FLOATS,
    Pointer,
    Record,
    Struct,
    after,
    allocate,
    call,
    floats,
    helper,
    integers,
    kernel,
    release,
)
from halfmax.engine.solvers import STEPPERS, algebraic, differential, work_size
from halfmax.engine.stepping import COURSE, HIDDEN_DEPTH, READ_DEPTH
from halfmax.engine.sweeps import sweep
from halfmax.errors import InputError, listing, quote
from halfmax.models.expressions import evaluate
from halfmax.models.model import Model

_TOLERANCE = 1e-9
# Steps are counted at a fit's usual tolerance, and a track that fails there is taken to need this many.
_PILOT_TOLERANCE, _STEPS_IF_FAILED = 1e-6, 300
_SCHEME_TOLERANCE = 1e-7
_WORK_IN_A_SECOND = 100_000_000


@helper
def gather_inputs(course: Struct, track: int, values: Pointer, work: Pointer) -> None:
    slots = after(integers(course.slot_values), track * course.parameters)
    conditions = after(floats(course.condition_values), track * course.conditions)
    for slot in range(course.parameters):
        work[slot] = values[slots[slot]]
    for index in range(course.conditions):
        work[course.parameters + index] = conditions[index]


@helper
def solve_track(
    course: Struct, track: int, values: Pointer, out: Pointer, width: int, tolerance: float, work: Pointer
) -> float:
    gather_inputs(course, track, values, work)
    rest = after(work, course.parameters + course.conditions)
    return call(course.solver, (course, track, work, out, width, tolerance, rest))


@kernel(COURSE, int64, FLOATS, FLOATS)
def _predict(course: Struct, width: int, values: Pointer, out: Pointer) -> float:
    """Returns the steps taken."""
    work, bounds, total = allocate(course.work, 8), integers(course.bounds), 0.0
    for track in range(course.tracks):
        steps = solve_track(course, track, values, after(out, bounds[track] * width), width, course.tolerance, work)
        total += steps if steps else _STEPS_IF_FAILED
        if not steps:
            for item in range(bounds[track] * width, bounds[track + 1] * width):
                out[item] = math.nan
    release(work)
    return total


class Predictor:
    """Predicts each row of a table, measured or not. A failed solution, or a time before the start, gives nan."""

    def __init__(
        self,
        model: Model,
        dataset: Dataset,
        *,
        tracks: Tracks | None = None,
        given: Mapping[str, Floats] | None = None,
        tolerance: float | None = None,
    ) -> None:
        """`given` holds further conditions, with a value for each track. `tolerance` is relative, for predictions."""
        self.model, self.dataset, self._given = model, dataset, given or {}
        self.tracks = tracks = tracks or Tracks.of(dataset)
        self.layout = Layout.of(model, tracks)
        self.equations = equations = compile_equations(model, has_clock=dataset.has_curves)
        slots = [self.layout.positions_by_track(name) for name in equations.parameters]
        conditions = [self._condition(name) for name in equations.conditions]
        start = np.broadcast_to(evaluate(model.start, self._condition), len(tracks))
        time = dataset.numbers("time") if dataset.has_curves else np.zeros(len(dataset))
        self._too_early = time < start[tracks.track_of_row]
        for row in np.flatnonzero(self._too_early & dataset.fitted)[:1]:
            raise InputError(
                f"{dataset.place(row)} has a reading at time {time[row]:g}, before its curve's fitted start. "
                "Leave it out, or name the curve anew."
            )
        states, dynamic, read = len(model.states), equations.dynamic, equations.read
        read_slopes = [states + state * dynamic + slot for state in read for slot in range(dynamic)]
        self.record = Record(
            COURSE,
            equations=equations.kernel,
            solver=differential if states else algebraic,
            **(STEPPERS if states else dict.fromkeys(STEPPERS, 0)),
            failures=np.zeros(1, dtype=np.int64),
            states=states,
            dynamic=dynamic,
            parameters=len(slots),
            conditions=len(conditions),
            tracks=len(tracks),
            longest=np.diff(tracks.bounds).max(),
            work=len(slots) + len(conditions) + work_size(states, dynamic) + 1,
            tolerance=tolerance or (_SCHEME_TOLERANCE if model.is_scheme else _TOLERANCE),
            bounds=tracks.bounds,
            signal=self._signals(),
            start=start * 1.0,
            time=time[tracks.order],
            slot_values=np.array(slots, dtype=np.int64).T,
            condition_values=np.array(conditions, dtype=float).T,
            jumps=len(model.jumps),
            jump_times=self._jump_times(start),
            jump_tasks=np.array(equations.jump_tasks, dtype=np.int64),
            depths=np.where(np.isin(np.arange(states), read), READ_DEPTH, HIDDEN_DEPTH),
            reads=len(read),
            read_items=np.array(read + read_slopes, dtype=np.int64),
        )

    def __reduce__(self) -> tuple[Any, ...]:
        # Records hold addresses, which mean nothing in a copy or in another process.
        return type(self), (self.model, self.dataset)

    @property
    def failures(self) -> int:
        """How many solutions of a track have failed so far."""
        return int(self.record["failures"][0])

    @cached_property
    def solving_work(self) -> int:
        """The cost of integrating every track with its slopes, in readings, from the steps at the priors' medians.

        It is zero for a plain rate law, whose few steps cost about what its readings do.
        """
        states, dynamic = len(self.model.states), self.equations.dynamic
        if states < 2 and not self.model.jumps:
            return 0
        medians = [prior.quantile(np.array([0.5]))[0] for prior in self.layout.priors]
        pilot = self.record.changed(tolerance=_PILOT_TOLERANCE)
        steps, _ = sweep(_predict, pilot, 1, medians, width=len(medians), detail_width=len(self.dataset), readings=0)
        # Fitted to timings of 3 to 60 states.
        return int(steps * (4 + states * (3 + dynamic) / 2))

    def affordable(self, draws: int) -> int:
        """That many, or as many as take about a second to solve. A hundred still give a band or a share."""
        return min(draws, max(100, _WORK_IN_A_SECOND // (self.solving_work + 1)))

    def predict(self, draws: Floats) -> Floats:
        """The expected reading of each row, along a last axis that replaces the draws' own."""
        return self._solve(self.record, draws, 1)[..., 0]

    def sensitivities(self, draws: Floats) -> dict[str, Floats]:
        """The slope of each row's prediction by each parameter; for one with levels, by the row's own."""
        solved = self._solve(self.record, draws, 1 + len(self.equations.parameters))
        return {name: solved[..., 1 + slot] for slot, name in enumerate(self.equations.parameters)}

    def _solve(self, record: Record, draws: Floats, width: int) -> Floats:
        rows = len(self.dataset)
        work = rows + (self.solving_work if np.size(draws) > self.layout.size else 0)
        _, flat = sweep(
            _predict, record, width, draws, width=self.layout.size, detail_width=rows * width, readings=work
        )
        solved = flat.reshape(*flat.shape[:-1], rows, width)[..., np.argsort(self.tracks.order), :]
        solved[..., self._too_early, :] = np.nan
        return solved

    def _condition(self, name: str) -> Floats:
        if name in self._given:
            return self._given[name]
        if name in self.model.conditions:
            return np.broadcast_to(evaluate(self.model.conditions[name], self.tracks.numbers), len(self.tracks))
        constants = self.model.constants
        return np.full(len(self.tracks), constants[name]) if name in constants else self.tracks.numbers(name)

    def _jump_times(self, start: Floats) -> Floats:
        times = [np.broadcast_to(evaluate(jump.time, self._condition), len(start)) for jump in self.model.jumps]
        schedule = np.column_stack([start, *times]).astype(float)
        for track in np.flatnonzero(~(schedule[:, 1:] >= schedule[:, :-1]).all(axis=1))[:1]:
            raise InputError(
                f"For {self.dataset.place(self.tracks.first_rows[track])}, the steps of the protocol are not in order "
                "of time. Check the columns that give their times."
            )
        return schedule[:, 1:]

    def _signals(self) -> Integers:
        names = list(self.model.signals)
        if len(names) == 1:
            return np.zeros(len(self.tracks), dtype=np.int64)
        labels = self.tracks.labels("signal")
        for track in np.flatnonzero(~np.isin(labels, names))[:1]:
            raise InputError(
                f"{self.dataset.place(self.tracks.first_rows[track])} reads the signal {quote(labels[track])}, but "
                f"the model has only {listing(names)}. Use one of those."
            )
        return np.array([names.index(label) for label in labels])
