"""Scorers for the error models whose readings are independent."""

import math

from halfmax.data.dataset import Status
from halfmax.engine.counts import counts
from halfmax.engine.native import (
    Pointer,
    Struct,
    after,
    floats,
    helper,
    integers,
)
from halfmax.engine.scoring import readings_of, scorer
from halfmax.models.model import COUNTS, LEAST_CV, LEAST_LOG_SD

_OBSERVED, _ABOVE, _BELOW = int(Status.OBSERVED), int(Status.ABOVE), int(Status.BELOW)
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
def normal(
    likelihood: Struct,
    course: Struct,
    track: int,
    task: int,
    expected: Pointer,
    width: int,
    terms: Pointer,
    pulls: Pointer,
    term_slopes: Pointer,
) -> float:
    first, count = readings_of(course, track)
    readings, status = after(floats(likelihood.readings), first), after(integers(likelihood.status), first)
    in_logs = not likelihood.is_additive
    precision = 1 / math.sqrt(terms[0] ** 2 + (LEAST_LOG_SD if in_logs else likelihood.floor) ** 2)
    total, by_log_scale, observed = 0.0, 0.0, 0
    for index in range(count):
        mean, stretch = expected[index * width], 1.0
        z, by_z = (readings[index] - mean) * precision, 0.0
        if in_logs and status[index] <= _BELOW:
            # Nothing at all is still below any limit.
            mean = 1e-300 if status[index] == _BELOW and mean < 1e-300 else mean
            z, stretch = math.log(readings[index] / mean) * precision, 1 / mean
            total -= math.log(readings[index]) if status[index] == _OBSERVED else 0.0
        if status[index] == _OBSERVED:
            total, by_z, observed = total - 0.5 * z * z, -z, observed + 1
        elif status[index] <= _BELOW:
            side = -1.0 if status[index] == _ABOVE else 1.0
            log_tail, slope = _normal_tail(side * z)
            total, by_z = total + log_tail, side * slope
        else:
            z = 0.0
        pulls[index] = -by_z * precision * stretch
        by_log_scale -= by_z * z
    term_slopes[0] = (by_log_scale - observed) * terms[0] * precision**2
    return total + observed * (math.log(precision) - _LOG_ROOT_TWO_PI)


@scorer
def combined(
    likelihood: Struct,
    course: Struct,
    track: int,
    task: int,
    expected: Pointer,
    width: int,
    terms: Pointer,
    pulls: Pointer,
    term_slopes: Pointer,
) -> float:
    first, count = readings_of(course, track)
    readings, status = after(floats(likelihood.readings), first), after(integers(likelihood.status), first)
    total, product, term_slopes[0], term_slopes[1] = 0.0, 1.0, 0.0, 0.0
    share = terms[1] ** 2 + LEAST_CV**2
    for index in range(count):
        pulls[index] = 0.0
        if status[index] > _BELOW:
            continue
        mean = expected[index * width]
        precision = 1 / math.sqrt(terms[0] ** 2 + share * mean**2 + likelihood.floor**2)
        z = (readings[index] - mean) * precision
        if status[index] == _OBSERVED:
            spread = 1 + z * z / 4
            # A logarithm costs more than all the rest, so one serves many readings.
            product *= 0.375 * precision / (spread * spread * math.sqrt(spread))
            if not 1e-60 < product < 1e60:
                total, product = total + math.log(product), 1.0
            by_z = -1.25 * z / spread
            by_variance = (-by_z * z - 1) * precision**2
        else:
            side = -1.0 if status[index] == _ABOVE else 1.0
            log_tail, slope = _student_tail(side * z)
            total, by_z = total + log_tail, side * slope
            by_variance = -by_z * z * precision**2
        pulls[index] = -by_z * precision + by_variance * share * mean
        term_slopes[0] += by_variance * terms[0]
        term_slopes[1] += by_variance * terms[1] * mean * mean
    return total + math.log(product)


SCORERS = {"constant": normal, "log-normal": normal, "combined": combined, **dict.fromkeys(COUNTS, counts)}
