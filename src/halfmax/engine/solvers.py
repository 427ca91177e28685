"""Kernels that predict one track. A new solver is a kernel of this signature and an entry in `SOLVERS`.

A solver fills `out` with `width` numbers for each reading: the signal, and if `width` is over 1 its slope by each
parameter. It returns 1, or 0 if it failed, and then `out` must not be used.
"""

import math

import numpy as np
from numba import float64, int64

from halfmax.engine.equations import CHANGE, INITIAL, OBSERVE
from halfmax.engine.native import (
    FLOATS,
    Pointer,
    Struct,
    after,
    call,
    floats,
    helper,
    integers,
    kernel,
    record_reader,
    record_type,
)

COURSE = record_type(
    "equations solver states dynamic parameters conditions tracks longest work "
    "bounds signal start time slot_values condition_values",
    "tolerance",
)
course_at = record_reader(COURSE)
solver = kernel(COURSE, int64, FLOATS, FLOATS, int64, float64, FLOATS)

MAX_STEPS = 20_000
# A state this far below the largest so far is held to an absolute tolerance.
_NEGLIGIBLE = 1e-3

# Dormand and Prince's 5(4) pair, with Shampine's interpolant of order four.
_NODES = np.array([0, 1 / 5, 3 / 10, 4 / 5, 8 / 9, 1, 1])
_STAGES = np.array(
    [
        [0, 0, 0, 0, 0, 0],
        [1 / 5, 0, 0, 0, 0, 0],
        [3 / 40, 9 / 40, 0, 0, 0, 0],
        [44 / 45, -56 / 15, 32 / 9, 0, 0, 0],
        [19372 / 6561, -25360 / 2187, 64448 / 6561, -212 / 729, 0, 0],
        [9017 / 3168, -355 / 33, 46732 / 5247, 49 / 176, -5103 / 18656, 0],
        [35 / 384, 0, 500 / 1113, 125 / 192, -2187 / 6784, 11 / 84],
    ]
).ravel()
_ERROR = np.array([71 / 57600, 0, -71 / 16695, 71 / 1920, -17253 / 339200, 22 / 525, -1 / 40])
_BEND = np.array(
    [
        -12715105075 / 11282082432,
        0,
        87487479700 / 32700410799,
        -10690763975 / 1880347072,
        701980252875 / 199316789632,
        -1453857185 / 822651844,
        69997945 / 29380423,
    ]
)


def work_size(states: int, dynamic: int) -> int:
    return 13 * states * (1 + dynamic)


@solver
def algebraic(
    course: Struct, track: int, inputs: Pointer, out: Pointer, width: int, tolerance: float, work: Pointer
) -> float:
    bounds, time = integers(course.bounds), floats(course.time)
    task, first = OBSERVE + integers(course.signal)[track], bounds[track]
    for reading in range(first, bounds[track + 1]):
        call(course.equations, (task, width - 1, time[reading], work, inputs, after(out, (reading - first) * width)))
    return 1.0


@helper
def _weighted(weights: Pointer, first: int, count: int, slopes: Pointer, size: int, item: int) -> float:
    total = 0.0
    for stage in range(count):
        total += weights[first + stage] * slopes[stage * size + item]
    return total


@solver
def dormand_prince(
    course: Struct, track: int, inputs: Pointer, out: Pointer, width: int, tolerance: float, work: Pointer
) -> float:
    """Adaptive Runge-Kutta. Only the states steer the step, so the values don't depend on asking for slopes."""
    equations, with_slopes, states = course.equations, width - 1, course.states
    size = states * (1 + course.dynamic) if with_slopes else states
    y, trial, between = work, after(work, size), after(work, 2 * size)
    cubic, slopes = after(work, 3 * size), after(work, 6 * size)
    bounds, time = integers(course.bounds), floats(course.time)
    task, first, last = OBSERVE + integers(course.signal)[track], bounds[track], bounds[track + 1]
    t, end, reading = floats(course.start)[track], time[last - 1], first

    call(equations, (INITIAL, with_slopes, t, y, inputs, y))
    call(equations, (CHANGE, with_slopes, t, y, inputs, slopes))
    while reading < last and time[reading] <= t:
        call(equations, (task, with_slopes, t, y, inputs, after(out, (reading - first) * width)))
        reading += 1
    step, peak = (end - t) / 50, 0.0
    for _ in range(MAX_STEPS):
        if reading == last:
            return 1.0
        reached = t + step if t + step < end else end
        step = reached - t
        if not step > 0:
            return 0.0
        for stage in range(1, 7):
            for item in range(size):
                trial[item] = y[item] + step * _weighted(_STAGES, 6 * stage, stage, slopes, size, item)
            call(equations, (CHANGE, with_slopes, t + _NODES[stage] * step, trial, inputs, after(slopes, stage * size)))
        largest, error = peak, 0.0
        for item in range(states):
            largest = abs(trial[item]) if abs(trial[item]) > largest else largest
        for item in range(states):
            allowed = tolerance * (abs(trial[item]) + _NEGLIGIBLE * largest) + 1e-300
            error += (step * _weighted(_ERROR, 0, 7, slopes, size, item) / allowed) ** 2
        if not error <= 1:
            step *= 0.9 * error**-0.1 if error < 1e7 else 0.18
            continue

        for item in range(size if time[reading] <= reached else 0):
            rise = trial[item] - y[item]
            cubic[3 * item] = step * slopes[item] - rise
            cubic[3 * item + 1] = rise - step * slopes[6 * size + item] - cubic[3 * item]
            cubic[3 * item + 2] = step * _weighted(_BEND, 0, 7, slopes, size, item)
        while reading < last and time[reading] <= reached:
            done = (time[reading] - t) / step
            for item in range(size):
                bow = cubic[3 * item] + done * (cubic[3 * item + 1] + (1 - done) * cubic[3 * item + 2])
                between[item] = y[item] + done * (trial[item] - y[item] + (1 - done) * bow)
            call(equations, (task, with_slopes, time[reading], between, inputs, after(out, (reading - first) * width)))
            reading += 1
        for item in range(size):
            y[item], slopes[item] = trial[item], slopes[6 * size + item]
        t, peak = reached, largest
        step *= 0.9 * math.pow(error, -0.1) if error > 1e-8 else 5.7
    return 0.0


SOLVERS = {"dormand-prince": dormand_prince}
