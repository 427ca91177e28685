"""Kernels for the log likelihood. An error model is a kernel that scores one track's readings.

It gets the predictions `width` apart and its `terms`, and returns the log likelihood. It writes the slope of that
by each prediction to `pulls`, and by each term to `term_slopes`.
"""

import math

from numba import int64

from halfmax.data.dataset import Status
from halfmax.engine.native import (
    FLOATS,
    Pointer,
    Struct,
    after,
    allocate,
    call,
    floats,
    helper,
    integers,
    kernel,
    record_type,
    release,
)
from halfmax.engine.predictor import solve_track
from halfmax.engine.solvers import COURSE

LIKELIHOOD = record_type("scorer terms term_positions fixed_terms readings status well_of_track", "floor span")
scorer = kernel(LIKELIHOOD, int64, int64, FLOATS, int64, FLOATS, FLOATS, FLOATS)

# What a kernel writes beside the value that it returns.
VALUE, GRADIENT, BY_WELL = 0, 1, 2
_OBSERVED, _ABOVE, _BELOW = int(Status.OBSERVED), int(Status.ABOVE), int(Status.BELOW)
# The solver's relative tolerance follows the first term, the constant noise, so its error never shows in a fit.
_SHARE_OF_NOISE, _LOOSEST = 5e-4, 1e-6
_LOG_ROOT_TWO_PI = 0.5 * math.log(2 * math.pi)


@helper
def _normal_tail(z: float) -> tuple[float, float]:
    """The log probability below z, and its slope."""
    if z < -30:
        return -0.5 * z * z - math.log(-z - 1 / z) - _LOG_ROOT_TWO_PI, -z - 1 / z
    below = 0.5 * math.erfc(-z / math.sqrt(2.0))
    return math.log(below), math.exp(-0.5 * z * z - _LOG_ROOT_TWO_PI) / below


@helper
def _student_tail(z: float) -> tuple[float, float]:
    """The same for four degrees of freedom, written so that nothing cancels far out."""
    root = math.sqrt(4 + z * z)
    gap = 4 / (root * (root - z)) if z < 0 else 1 + z / root
    below = gap * gap * (3 - gap) / 4
    return math.log(below), 12 / root**5 / below


@scorer
def constant(
    likelihood: Struct,
    first: int,
    count: int,
    expected: Pointer,
    width: int,
    terms: Pointer,
    pulls: Pointer,
    term_slopes: Pointer,
) -> float:
    readings, status = after(floats(likelihood.readings), first), after(integers(likelihood.status), first)
    precision = 1 / math.sqrt(terms[0] ** 2 + likelihood.floor**2)
    total, by_log_scale, observed = 0.0, 0.0, 0
    for index in range(count):
        z, by_z = (readings[index] - expected[index * width]) * precision, 0.0
        if status[index] == _OBSERVED:
            total, by_z, observed = total - 0.5 * z * z, -z, observed + 1
        elif status[index] <= _BELOW:
            side = -1.0 if status[index] == _ABOVE else 1.0
            log_tail, slope = _normal_tail(side * z)
            total, by_z = total + log_tail, side * slope
        else:
            z = 0.0
        pulls[index] = -by_z * precision
        by_log_scale -= by_z * z
    term_slopes[0] = (by_log_scale - observed) * terms[0] * precision**2
    return total + observed * (math.log(precision) - _LOG_ROOT_TWO_PI)


@scorer
def combined(
    likelihood: Struct,
    first: int,
    count: int,
    expected: Pointer,
    width: int,
    terms: Pointer,
    pulls: Pointer,
    term_slopes: Pointer,
) -> float:
    readings, status = after(floats(likelihood.readings), first), after(integers(likelihood.status), first)
    total, term_slopes[0], term_slopes[1] = 0.0, 0.0, 0.0
    for index in range(count):
        pulls[index] = 0.0
        if status[index] > _BELOW:
            continue
        mean = expected[index * width]
        precision = 1 / math.sqrt(terms[0] ** 2 + (terms[1] * mean) ** 2 + likelihood.floor**2)
        z = (readings[index] - mean) * precision
        if status[index] == _OBSERVED:
            spread = 1 + z * z / 4
            total += math.log(0.375 * precision / (spread * spread * math.sqrt(spread)))
            by_z = -1.25 * z / spread
            by_variance = (-by_z * z - 1) * precision**2
        else:
            side = -1.0 if status[index] == _ABOVE else 1.0
            log_tail, slope = _student_tail(side * z)
            total, by_z = total + log_tail, side * slope
            by_variance = -by_z * z * precision**2
        pulls[index] = -by_z * precision + by_variance * terms[1] ** 2 * mean
        term_slopes[0] += by_variance * terms[0]
        term_slopes[1] += by_variance * terms[1] * mean * mean
    return total


SCORERS = {"constant": constant, "combined": combined}


@kernel(LIKELIHOOD, COURSE, int64, FLOATS, FLOATS)
def log_likelihood(likelihood: Struct, course: Struct, task: int, values: Pointer, out: Pointer) -> float:
    """The sum over tracks. With GRADIENT or BY_WELL, that is added to `out`. Any failure gives minus infinity."""
    width, count = 1 + course.parameters if task == GRADIENT else 1, likelihood.terms
    work = allocate(course.work + 2 * count + course.longest * (width + 1), 8)
    terms, term_slopes = after(work, course.work), after(work, course.work + count)
    pulls = after(term_slopes, count)
    expected, bounds, total = after(pulls, course.longest), integers(course.bounds), 0.0
    for track in range(course.tracks):
        first, readings = bounds[track], bounds[track + 1] - bounds[track]
        positions = after(integers(likelihood.term_positions), track * count)
        for term in range(count):
            terms[term] = values[positions[term]] if positions[term] >= 0 else floats(likelihood.fixed_terms)[term]
        tolerance = _SHARE_OF_NOISE * (terms[0] + likelihood.floor) / likelihood.span
        tolerance, score = tolerance if tolerance < _LOOSEST else _LOOSEST, -math.inf
        if solve_track(course, track, values, expected, width, tolerance, work):
            score = call(likelihood.scorer, (likelihood, first, readings, expected, width, terms, pulls, term_slopes))
        score = score if score < math.inf else -math.inf
        total += score
        if task == BY_WELL:
            out[integers(likelihood.well_of_track)[track]] += score
        elif score == -math.inf:
            break
        elif task == GRADIENT:
            slots = after(integers(course.slot_values), track * course.parameters)
            for slot in range(course.parameters):
                slope = 0.0
                for index in range(readings):
                    slope += pulls[index] * expected[index * width + 1 + slot]
                out[slots[slot]] += slope
            for term in range(count):
                if positions[term] >= 0:
                    out[positions[term]] += term_slopes[term]
    release(work)
    return total
