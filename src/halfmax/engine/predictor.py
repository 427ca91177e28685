"""A model's predictions and their sensitivities at any conditions, apart from the error model."""

import math
from collections.abc import Mapping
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
from halfmax.engine.solvers import COURSE, SOLVERS, algebraic, work_size
from halfmax.engine.sweeps import sweep
from halfmax.errors import InputError, listing, quote
from halfmax.models.expressions import evaluate
from halfmax.models.model import Model

_TOLERANCE = 1e-9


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
    work, bounds = allocate(course.work, 8), integers(course.bounds)
    for track in range(course.tracks):
        if not solve_track(course, track, values, after(out, bounds[track] * width), width, course.tolerance, work):
            for item in range(bounds[track] * width, bounds[track + 1] * width):
                out[item] = math.nan
    release(work)
    return 0.0


class Predictor:
    """Predicts each row of a table, measured or not. A failed solution, or a time before the start, gives nan."""

    def __init__(
        self,
        model: Model,
        dataset: Dataset,
        *,
        tracks: Tracks | None = None,
        given: Mapping[str, Floats] | None = None,
        tolerance: float = _TOLERANCE,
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
        self.record = Record(
            COURSE,
            equations=equations.kernel,
            solver=SOLVERS[model.solver] if model.states else algebraic,
            states=len(model.states),
            dynamic=equations.dynamic,
            parameters=len(slots),
            conditions=len(conditions),
            tracks=len(tracks),
            longest=np.diff(tracks.bounds).max(),
            work=len(slots) + len(conditions) + work_size(len(model.states), equations.dynamic) + 1,
            tolerance=tolerance,
            bounds=tracks.bounds,
            signal=self._signals(),
            start=start * 1.0,
            time=time[tracks.order],
            slot_values=np.array(slots, dtype=np.int64).T,
            condition_values=np.array(conditions, dtype=float).T,
        )

    def __reduce__(self) -> tuple[Any, ...]:
        # Records hold addresses, which mean nothing in a copy or in another process.
        return type(self), (self.model, self.dataset)

    def predict(self, draws: Floats) -> Floats:
        """The expected reading of each row, along a last axis that replaces the draws' own."""
        return self._solve(draws, 1)[..., 0]

    def sensitivities(self, draws: Floats) -> dict[str, Floats]:
        """The slope of each row's prediction by each parameter; for one with levels, by the row's own."""
        solved = self._solve(draws, 1 + len(self.equations.parameters))
        return {name: solved[..., 1 + slot] for slot, name in enumerate(self.equations.parameters)}

    def _solve(self, draws: Floats, width: int) -> Floats:
        rows = len(self.dataset)
        _, flat = sweep(
            _predict, self.record, width, draws, width=self.layout.size, detail_width=rows * width, readings=rows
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
