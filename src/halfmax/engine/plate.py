"""The kernel that scores one curve under `plate` errors, in time proportional to its readings.

The residuals are a linear function of the well's effects, plus Ornstein-Uhlenbeck drift, plus white noise. One Kalman
filter whitens the residuals and each effect's slopes together. The effects then integrate out in a small dense
problem, once for each way that a well may be: sound, wrongly filled, or erratic too.
"""

import math

import numpy as np

from halfmax.data.dataset import Status
from halfmax.engine.native import (
    Pointer,
    Struct,
    after,
    allocate,
    floats,
    helper,
    integers,
    record_reader,
    record_type,
    release,
)
from halfmax.engine.scoring import GRADIENT, MAX_EFFECTS, WELL_SUMMARY, scorer

# Frozen at the mode. For each reading: `slopes` by the effects and the signal's `size`. For each track: the `effects`,
# the signal's `reach`, and the `censored` reading that counts, or -1, with the `limits` of its true value.
PLATE = record_type("slopes size effects is_factor reach censored limits", "run")
_plate_at = record_reader(PLATE)

_K = MAX_EFFECTS
_COLUMNS = _K + 1
_OBSERVED = int(Status.OBSERVED)
_SIGMA, _CV, _DRIFT, _DRIFT_CV, _DRIFT_TIME, _SPREADS = range(6)
# How many times the sd of a sound well's noise and drift an erratic one has.
ERRATIC = 10.0
# For each kind of well: its prior probability, the variance added to the log of each factor, and how many times the
# variance of its noise and drift.
_KINDS = np.array([0.98, 0.0, 1.0, 0.015, 2.0, 1.0, 0.005, 2.0, ERRATIC**2])
MOST_FOR_SOUND = 0.6
_NODES = 32
_STEP = _COLUMNS + 4
_SMALL_WORK = 6 * _COLUMNS * _COLUMNS


@helper
def _joined(total: float, score: float) -> tuple[float, float]:
    """The log of the sum of two densities, and the second one's share of it."""
    ratio = math.exp(-abs(total - score))
    return (score if score > total else total) + math.log1p(ratio), (1 if score > total else ratio) / (1 + ratio)


@helper
def _integrate_effects(
    likelihood: Struct,
    track: int,
    terms: Pointer,
    products: Pointer,
    count: int,
    wants_details: bool,
    out: Pointer,
    work: Pointer,
) -> float:
    """The log likelihood, less the filter's log determinant, from the `products` of the whitened columns.

    `out` gets twice the slope by each effect's variance, then the summary of the well, then minus twice the slope
    by `products`.
    """
    plate, effects = _plate_at(likelihood.extra), likelihood.terms - _SPREADS
    centre, is_factor = after(floats(plate.effects), track * _K), integers(plate.is_factor)
    root, inverse, mean, variance = work, after(work, _K * _K), after(work, 2 * _K * _K), after(work, 2 * _K * _K + _K)
    summary, weights = after(out, _K), after(out, _K + WELL_SUMMARY)
    total = -math.inf
    for item in range(_K + WELL_SUMMARY + _COLUMNS * _COLUMNS):
        out[item] = 0.0
    # Far from 1 a factor is not linear, and a step back from there would make a dead well look sound.
    first_kind = 0
    for i in range(_K):
        first_kind = 1 if is_factor[i] and abs(centre[i]) > MOST_FOR_SOUND else first_kind
    for kind in range(first_kind, 3):
        shrink = 1 / _KINDS[3 * kind + 2]
        squares, largest, determinant = products[0] * shrink, products[0], 1.0
        for i in range(_K):
            variance[i] = terms[_SPREADS + i] ** 2 + is_factor[i] * _KINDS[3 * kind + 1] if i < effects else 1.0
            for j in range(i + 1):
                entry = products[(i + 1) * _COLUMNS + j + 1] * shrink + (1 / variance[i] if i == j else 0.0)
                for m in range(j):
                    entry -= root[i * _K + m] * root[j * _K + m]
                # Rounding can't be allowed to leave less precision than the prior alone gives.
                least = 1 / variance[i]
                root[i * _K + j] = (
                    1 / math.sqrt(entry if entry > least else least) if i == j else entry * root[j * _K + j]
                )
            pull = products[(i + 1) * _COLUMNS] * shrink - centre[i] / variance[i]
            for m in range(i):
                pull -= root[i * _K + m] * mean[m]
            mean[i] = pull * root[i * _K + i]
            squares += centre[i] ** 2 / variance[i] - mean[i] ** 2
            largest += centre[i] ** 2 / variance[i]
            determinant *= variance[i] / root[i * _K + i] ** 2
        # Far from the data, or under a tiny spread, the sum cancels to rounding error. That must not pass for a fit.
        squares = squares if squares > 1e-12 * largest else 1e-12 * largest
        score = math.log(_KINDS[3 * kind]) - 0.5 * (squares + math.log(determinant) - count * math.log(shrink))
        if score < total - 30:
            continue
        total, share = _joined(total, score)
        if not wants_details:
            continue

        for i in range(_K):
            for j in range(i, -1, -1):
                entry = 1.0 if i == j else 0.0
                for m in range(j + 1, i + 1):
                    entry -= inverse[i * _K + m] * root[m * _K + j]
                inverse[i * _K + j] = entry * root[j * _K + j]
        for i in range(_K):
            entry = 0.0
            for m in range(i, _K):
                entry += inverse[m * _K + i] * mean[m]
            mean[i] = entry
        for item in range(_K + WELL_SUMMARY + _COLUMNS * _COLUMNS):
            out[item] *= 1 - share
        weights[0] += share * shrink
        summary[0] += share * (kind > 0)
        for i in range(_K):
            summary[1 + i] += share * mean[i]
            weights[i + 1] -= share * shrink * mean[i]
            weights[(i + 1) * _COLUMNS] = weights[i + 1]
            for j in range(_K):
                moment = mean[i] * mean[j]
                for m in range(i if i > j else j, _K):
                    moment += inverse[m * _K + i] * inverse[m * _K + j]
                summary[1 + _K + i * _K + j] += share * moment
                weights[(i + 1) * _COLUMNS + j + 1] += share * shrink * moment
                if i == j:
                    out[i] += share * ((moment + centre[i] * (2 * mean[i] + centre[i])) / variance[i] - 1) / variance[i]
    return total


@helper
def _score(
    likelihood: Struct, course: Struct, track: int, task: int, expected: Pointer, width: int, terms: Pointer,
    stand_in: float, pulls: Pointer, term_slopes: Pointer, work: Pointer,
) -> float:  # fmt: skip
    """With `stand_in` as the value of the censored reading, if the track has one."""
    plate, first = _plate_at(likelihood.extra), integers(course.bounds)[track]
    length, censored = integers(course.bounds)[track + 1] - first, integers(plate.censored)[track]
    readings, status = after(floats(likelihood.readings), first), after(integers(likelihood.status), first)
    time, size, slopes = (
        after(floats(course.time), first),
        after(floats(plate.size), first),
        after(floats(plate.slopes), first * _K),
    )
    state, products = work, after(work, _COLUMNS)
    small, steps = after(work, _COLUMNS * _COLUMNS + _COLUMNS), after(work, _SMALL_WORK)
    reach, lasting = floats(plate.reach)[track], terms[_DRIFT_TIME]
    # The drift terms give the sd of the change over the whole run, which the data fix whatever drift_time is.
    per_change = -0.5 / math.expm1(-plate.run / lasting)
    steady = (terms[_DRIFT] ** 2 + (terms[_DRIFT_CV] * reach) ** 2) * per_change
    for item in range(_COLUMNS * _COLUMNS + _COLUMNS):
        work[item] = 0.0
    count, variance, previous, gap, kept, log_determinant, determinant = 0, 0.0, -math.inf, math.inf, 0.0, 0.0, 1.0
    for index in range(length):
        if status[index] != _OBSERVED and index != censored:
            continue
        if not abs(time[index] - previous - gap) <= 1e-9 * gap < math.inf:
            gap = time[index] - previous
            kept = math.exp(-gap / lasting)
        step, previous = after(steps, count * _STEP), time[index]
        variance = steady + kept * kept * (variance - steady)
        white = terms[_SIGMA] ** 2 + (terms[_CV] * size[index]) ** 2 + likelihood.floor**2
        precision = 1 / (variance + white)
        step[0] = (stand_in if index == censored else readings[index]) - expected[index * width] - kept * state[0]
        for i in range(_K):
            step[i + 1] = slopes[index * _K + i] - kept * state[i + 1]
        for i in range(_COLUMNS):
            state[i] = kept * state[i] + variance * precision * step[i]
            for j in range(i + 1):
                products[i * _COLUMNS + j] += step[i] * precision * step[j]
        step[_COLUMNS], step[_COLUMNS + 1], step[_COLUMNS + 2], step[_COLUMNS + 3] = variance, white, kept, gap
        variance *= white * precision
        determinant *= precision
        if not 1e-100 < determinant < 1e100:
            log_determinant, determinant = log_determinant + math.log(determinant), 1.0
        count += 1
    details = after(small, 2 * _K * _K + 2 * _K)
    total = _integrate_effects(likelihood, track, terms, products, count, task > 0, details, small)
    total += 0.5 * (log_determinant + math.log(determinant) - count * math.log(2 * math.pi))
    for item in range(WELL_SUMMARY):
        term_slopes[likelihood.terms + item] = details[_K + item]
    if task != GRADIENT:
        return total

    # The filter in reverse. `state` and `by_variance` hold the slopes by what each step handed on.
    weights, by_variance, by_steady, by_lasting = after(details, _K + WELL_SUMMARY), 0.0, 0.0, 0.0
    term_slopes[_SIGMA], term_slopes[_CV] = 0.0, 0.0
    for i in range(_COLUMNS):
        state[i] = 0.0
    for index in range(length - 1, -1, -1):
        pulls[index] = 0.0
        if status[index] != _OBSERVED and index != censored:
            continue
        count -= 1
        step = after(steps, count * _STEP)
        variance, white, kept, gap = step[_COLUMNS], step[_COLUMNS + 1], step[_COLUMNS + 2], step[_COLUMNS + 3]
        precision, squares, by_gain, by_log_kept = 1 / (variance + white), 0.0, 0.0, 0.0
        residual = (stand_in if index == censored else readings[index]) - expected[index * width]
        for i in range(_COLUMNS):
            weighted = 0.0
            for j in range(_COLUMNS):
                weighted += weights[i * _COLUMNS + j] * step[j]
            squares += weighted * step[i]
            by_gain += state[i] * step[i]
            by_step = (variance * state[i] - weighted) * precision
            if i == 0:
                pulls[index] = -by_step
            by_log_kept += (state[i] - by_step) * ((slopes[index * _K + i - 1] if i else residual) - step[i])
            state[i] = kept * (state[i] - by_step)
        by_sum = (0.5 * squares - (by_gain + by_variance * white) * variance) * precision**2 - 0.5 * precision
        by_white = by_sum + by_variance * variance * precision
        by_variance = by_sum + (by_gain + by_variance * white) * precision
        term_slopes[_SIGMA] += 2 * by_white * terms[_SIGMA]
        term_slopes[_CV] += 2 * by_white * terms[_CV] * size[index] ** 2
        by_steady += by_variance * (1 - kept * kept)
        if count:
            by_lasting += (by_log_kept + 2 * by_variance * (variance - steady)) * gap / lasting**2
        by_variance *= kept * kept
    term_slopes[_DRIFT] = 2 * by_steady * per_change * terms[_DRIFT]
    term_slopes[_DRIFT_CV] = 2 * by_steady * per_change * terms[_DRIFT_CV] * reach**2
    term_slopes[_DRIFT_TIME] = by_lasting + by_steady * steady * (2 * per_change - 1) * plate.run / lasting**2
    for i in range(likelihood.terms - _SPREADS):
        term_slopes[_SPREADS + i] = details[i] * terms[_SPREADS + i]
    return total


@scorer
def plate(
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
    """A censored reading is integrated over the values beyond its limit, by the midpoint rule."""
    frozen, length = _plate_at(likelihood.extra), integers(course.bounds)[track + 1] - integers(course.bounds)[track]
    outputs = likelihood.terms + WELL_SUMMARY
    work = allocate(length + outputs + _SMALL_WORK + length * _STEP, 8)
    nodes = _NODES if integers(frozen.censored)[track] >= 0 else 1
    low, high = floats(frozen.limits)[2 * track], floats(frozen.limits)[2 * track + 1]
    total = -math.inf
    for node in range(nodes):
        value = low + (high - low) * (node + 0.5) / nodes
        score = _score(
            likelihood,
            course,
            track,
            task,
            expected,
            width,
            terms,
            value,
            work,
            after(work, length),
            after(work, length + outputs),
        )
        total, share = _joined(total, score + (math.log((high - low) / nodes) if nodes > 1 else 0.0))
        for item in range(length if task == GRADIENT else 0):
            pulls[item] = work[item] if node == 0 else pulls[item] + share * (work[item] - pulls[item])
        for item in range(outputs if task > 0 else 0):
            new = work[length + item]
            term_slopes[item] = new if node == 0 else term_slopes[item] + share * (new - term_slopes[item])
    release(work)
    return total
