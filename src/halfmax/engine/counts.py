"""The scorer for counts: Poisson's with no term, and negative-binomial with the term phi."""

import math

from halfmax.data.dataset import Status
from halfmax.engine.native import Pointer, Struct, after, floats, helper, integers
from halfmax.engine.scoring import readings_of, scorer
from halfmax.models.model import LEAST_MEAN

_OBSERVED = int(Status.OBSERVED)


@helper
def _rising(count: float, phi: float) -> tuple[float, float]:
    """The log of gamma(phi + count) over gamma(phi) and phi^count, and its slope by phi, without cancellation."""
    total, slope, taken = 0.0, 0.0, 0.0
    while taken < count and phi + taken < 20:
        total += math.log1p(taken / phi)
        slope -= taken / (phi * (phi + taken))
        taken += 1
    if taken < count:
        # Stirling's series for the rest.
        low, high, rest = phi + taken, phi + count, count - taken
        total += (low - 0.5) * math.log1p(rest / low) + rest * (math.log1p(count / phi) - 1)
        total += (1 / high - 1 / low) / 12 - (1 / high**3 - 1 / low**3) / 360
        slope += math.log1p(rest / low) - rest / phi + rest / (2 * low * high)
        slope += (1 / low**2 - 1 / high**2) / 12 - (1 / low**4 - 1 / high**4) / 120
    return total, slope


@scorer
def counts(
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
    (first, length), total, by_phi = readings_of(course, track), 0.0, 0.0
    readings, status = after(floats(likelihood.readings), first), after(integers(likelihood.status), first)
    for index in range(length):
        pulls[index] = 0.0
        if status[index] != _OBSERVED:
            continue
        count, is_tiny = readings[index], expected[index * width] < LEAST_MEAN
        mean = LEAST_MEAN if is_tiny else expected[index * width]
        total += count * math.log(mean) - math.lgamma(count + 1)
        if likelihood.terms:
            phi = terms[0]
            rising, slope = _rising(count, phi)
            total += rising - (phi + count) * math.log1p(mean / phi)
            by_phi += slope - math.log1p(mean / phi) + (phi + count) / (phi + mean) * mean / phi
            pull = count / mean - (phi + count) / (phi + mean)
        else:
            total, pull = total - mean, count / mean - 1
        pulls[index] = 0.0 if is_tiny else pull
    term_slopes[0] = by_phi
    return total
