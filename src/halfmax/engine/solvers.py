"""Kernels that predict one track.

A solver fills `out` with `width` numbers for each reading: the signal, and if `width` is over 1 its slope by each
parameter. It returns one more than the steps that it took, or 0 if it failed, and then `out` must not be used. Only the
states steer the steps, so the values don't depend on asking for slopes.
"""

import math

from numba import float64, int64

from halfmax.engine.equations import INITIAL, OBSERVE
from halfmax.engine.explicit import dormand_prince, explicit_work
from halfmax.engine.implicit import backward_differences, implicit_work
from halfmax.engine.native import (
    FLOATS,
    OnDemand,
    Pointer,
    Struct,
    after,
    call,
    count_one,
    demanded,
    floats,
    helper,
    integers,
    kernel,
)
from halfmax.engine.stepping import ARRIVED, COURSE, RUN_SIZE, STIFF, note_sizes, parts, run_at

solver = kernel(COURSE, int64, FLOATS, FLOATS, int64, float64, FLOATS)
# Most rate laws never turn stiff, and shouldn't wait for that kernel to compile.
STEPPERS = {"stepper": dormand_prince, "stiff_stepper": OnDemand(backward_differences)}

# At a fit's loosest tolerance. Tighter ones get more, so that what could be fitted can be predicted.
MAX_STEPS, _STEPS_PER_JUMP, _AT_TOLERANCE = 20_000, 1_000, 1e-6
# A state that starts at zero has no size to measure its error by. So it borrows a floor, far below the smallest of the
# others. If its own peak then turns out not to be well above that floor, the track is solved again with a lower one.
_BORROWED, _WELL_ABOVE, _ATTEMPTS = 1e-9, 1e3, 5
_SIZE_IF_ALL_ZERO, _UNDERFLOW = 1e-6, 1e-250


def work_size(states: int, dynamic: int) -> int:
    size = states * (1 + dynamic)
    return RUN_SIZE + 3 * states + size + max(explicit_work(size), implicit_work(states, size)) if states else 0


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
def _advance(course: Struct, run: Struct, inputs: Pointer, out: Pointer, work: Pointer) -> bool:
    """Integrate from one jump to the next."""
    peaks, _, first_floors, y, _ = parts(course, work)
    smallest = math.inf
    for state in range(course.states):
        size = abs(y[state]) if abs(y[state]) > peaks[state] else peaks[state]
        smallest = size if 0 < size < smallest else smallest
    for state in range(course.states):
        if peaks[state] == 0 and y[state] == 0 and first_floors[state] == 0:
            first_floors[state] = _BORROWED * (smallest if smallest < math.inf else _SIZE_IF_ALL_ZERO)
    note_sizes(course, work)
    outcome = call(course.stepper, (course, run, inputs, out, work))
    address = demanded(course.stiff_stepper) if outcome == STIFF else 0
    if address:
        outcome = call(address, (course, run, inputs, out, work))
    return outcome == ARRIVED


@helper
def _follow(course: Struct, run: Struct, track: int, inputs: Pointer, out: Pointer, work: Pointer) -> bool:
    """Take a track from its start, through its jumps, to its last reading."""
    _, _, _, y, jumped = parts(course, work)
    time, last, with_slopes = floats(course.time), integers(course.bounds)[track + 1], run.width - 1
    t, reading = floats(course.start)[track], run.first
    call(course.equations, (INITIAL, with_slopes, t, y, inputs, y))
    for jump in range(course.jumps + 1):
        until = floats(course.jump_times)[track * course.jumps + jump] if jump < course.jumps else math.inf
        stop = reading
        while stop < last and (time[stop] < until or 0 < time[stop] == until):
            stop += 1
        while reading < stop and time[reading] <= t:
            call(course.equations, (run.task, with_slopes, t, y, inputs, after(out, (reading - run.first) * run.width)))
            reading += 1
        # Time counts from the jump, so that the fastest transient after it can still be resolved.
        run.origin, run.end = t, (until if stop < last else time[last - 1]) - t
        run.reading, run.stop = reading, stop
        if run.end > 0 and not _advance(course, run, inputs, out, work):
            return False
        if stop == last:
            break
        t, reading = until, stop
        call(course.equations, (integers(course.jump_tasks)[jump], with_slopes, t, y, inputs, jumped))
        for item in range(run.size):
            y[item] = jumped[item]
    return True


@solver
def differential(
    course: Struct, track: int, inputs: Pointer, out: Pointer, width: int, tolerance: float, work: Pointer
) -> float:
    run, rest = run_at(work), after(work, RUN_SIZE)
    run.task, run.first = OBSERVE + integers(course.signal)[track], integers(course.bounds)[track]
    run.width, run.size = width, course.states * (1 + course.dynamic) if width > 1 else course.states
    run.tolerance, run.steps = tolerance, 0
    more = math.pow(_AT_TOLERANCE / tolerance, 0.2) if tolerance < _AT_TOLERANCE else 1.0
    allowed = (MAX_STEPS + _STEPS_PER_JUMP * course.jumps) * more
    peaks, _, first_floors, _, _ = parts(course, rest)
    for state in range(course.states):
        peaks[state] = first_floors[state] = 0.0
    for _attempt in range(_ATTEMPTS):
        run.most_steps = run.steps + int(allowed)
        if not _follow(course, run, track, inputs, out, rest):
            break
        sound = True
        for state in range(course.states):
            if _UNDERFLOW < peaks[state] < _WELL_ABOVE * first_floors[state]:
                first_floors[state], sound = _BORROWED * peaks[state], False
            peaks[state] = 0.0
        if sound:
            return 1.0 + run.steps
    count_one(course.failures)
    return 0.0
