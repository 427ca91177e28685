"""Dormand and Prince's Runge-Kutta pair, which gives way when it finds the system stiff."""

import math

import numpy as np

from halfmax.engine.equations import CHANGE
from halfmax.engine.native import Pointer, Struct, after, call, floats, inlined, integers
from halfmax.engine.stepping import ARRIVED, FAILED, STIFF, allow_for_rounding, note_sizes, parts, stepper

# A step that spans this many lifetimes of the fastest decay is held back by that decay, and not by the solution.
_HELD_BACK, _SLIGHTLY_HELD_BACK = 0.8, 0.1
# Changing method pays after a few such steps, if many more would follow. A single state gets longer: as a
# rule it is a substrate running out, which soon ends.
_SIGNS, _MANY_STEPS, _TOO_MANY_STEPS = 4, 200, 5000

# Orders five and four, with Shampine's interpolant of order four.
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
_APART = _STAGES[36:] - _STAGES[30:36]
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


def explicit_work(size: int) -> int:
    return 12 * size


@inlined
def _weighted(weights: Pointer, first: int, count: int, slopes: Pointer, size: int, item: int) -> float:
    total = 0.0
    for stage in range(count):
        total += weights[first + stage] * slopes[stage * size + item]
    return total


@stepper
def dormand_prince(course: Struct, run: Struct, inputs: Pointer, out: Pointer, work: Pointer) -> float:
    equations, states, size, width = course.equations, course.states, run.size, run.width
    _, floors, _, y, trial = parts(course, work)
    between, cubic, slopes = after(trial, size), after(trial, 2 * size), after(trial, 5 * size)
    time, read_items = floats(course.time), integers(course.read_items)
    reads, with_slopes = course.reads * (1 + course.dynamic) if width > 1 else course.reads, width - 1
    origin, t, end, reading, stop = run.origin, 0.0, run.end, run.reading, run.stop
    step, signs = end / 50, 0

    call(equations, (CHANGE, with_slopes, origin, y, inputs, slopes))
    for state in range(states):
        if not abs(y[state]) + abs(slopes[state]) < math.inf:
            return FAILED
    while t < end:
        reached = t + step if t + step < end else end
        step = reached - t
        run.steps += 1
        if not step > 0 or run.steps > run.most_steps:
            return FAILED
        for stage in range(1, 7):
            for item in range(size):
                trial[item] = y[item] + step * _weighted(_STAGES, 6 * stage, stage, slopes, size, item)
            now = origin + t + _NODES[stage] * step
            call(equations, (CHANGE, with_slopes, now, trial, inputs, after(slopes, stage * size)))
        # The last two stages share their time, so their difference shows the fastest decay.
        error, gap, decay = 0.0, 0.0, 0.0
        for state in range(states):
            weight = 1 / (run.tolerance * (abs(trial[state]) + floors[state]))
            own = (step * _weighted(_ERROR, 0, 7, slopes, size, state) * weight) ** 2
            error += own
            if own > 1:
                allow_for_rounding(course, run, work, state, weight)
            apart = step * _weighted(_APART, 0, 6, slopes, size, state) * weight
            gap += apart * apart
            decay += apart * step * (slopes[5 * size + state] - slopes[6 * size + state]) * weight
        if not error <= 1:
            step *= 0.9 * math.pow(error, -0.1) if error < 1e7 else 0.18
            continue

        for index in range(reads if reading < stop and time[reading] - origin <= reached else 0):
            item = read_items[index]
            rise = trial[item] - y[item]
            cubic[3 * item] = step * slopes[item] - rise
            cubic[3 * item + 1] = rise - step * slopes[6 * size + item] - cubic[3 * item]
            cubic[3 * item + 2] = step * _weighted(_BEND, 0, 7, slopes, size, item)
        while reading < stop and time[reading] - origin <= reached:
            done = (time[reading] - origin - t) / step
            for index in range(reads):
                item = read_items[index]
                bow = cubic[3 * item] + done * (cubic[3 * item + 1] + (1 - done) * cubic[3 * item + 2])
                between[item] = y[item] + done * (trial[item] - y[item] + (1 - done) * bow)
            row = after(out, (reading - run.first) * width)
            call(equations, (run.task, with_slopes, time[reading], between, inputs, row))
            reading += 1
        for item in range(size):
            y[item], slopes[item] = trial[item], slopes[6 * size + item]
        note_sizes(course, work)
        t = reached
        limit = _SLIGHTLY_HELD_BACK if end - t > _TOO_MANY_STEPS * step and run.steps > _MANY_STEPS else _HELD_BACK
        signs = signs + 1 if decay > limit * gap else signs - (signs > 0)
        if signs >= (_SIGNS if states > 1 else _MANY_STEPS) and end - t > _MANY_STEPS * step:
            run.t, run.step, run.reading = t, step, reading
            return STIFF
        step *= 0.9 * math.pow(error, -0.1) if error > 1e-8 else 5.7
    return ARRIVED
