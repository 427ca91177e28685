"""The kernel for the log posterior density, on the unbounded scale that the samplers move in."""

import math

import numpy as np
from numba import int64

from halfmax.arrays import Floats, Integers
from halfmax.engine.layout import Layout
from halfmax.engine.levelling import relevel, unlevel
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
from halfmax.engine.predictor import gather_inputs
from halfmax.engine.scoring import BY_WELL, GRADIENT, SUMMARIES
from halfmax.engine.shear import unsheared
from halfmax.engine.stepping import course_at
from halfmax.models.distributions import Shape

POSTERIOR = record_type(
    "density log_likelihood likelihood course size wells priors anchors spreads amplitude factor_task sigma cv "
    "constant_of first_of",
    "log_reading",
)

# Beside VALUE and GRADIENT, which take a point, and BY_WELL and SUMMARIES, which take values:
TO_VALUES, LOG_PRIOR = 4, 5
# A row of the table of priors.
_SHAPE, _LOCATION, _SCALE, _A, _B, _LOWER, _UPPER, _CONSTANT, _SIZE, _GRIP, _ROW = range(11)
_NORMAL, _LOG_NORMAL, _FLAT, _GAMMA, _INVERSE_GAMMA, _BETA, _STUDENT, _LAPLACE, _WEIBULL, _POINT, _LOG_FLAT = map(
    float, Shape
)


def prior_table(layout: Layout, grips: Floats) -> tuple[Floats, Integers, Integers]:
    """A row of numbers for each position, and the positions of each one's anchor and spread, or -1.

    A shared effect's grip is one over the sd that the data alone leave it. It is sampled in units of its sd given both.
    """
    table = np.array(
        [(p.shape, p.location, p.scale, p.a, p.b, p.lower, p.upper, p.log_constant, 1.0, 0.0) for p in layout.priors]
    )
    table[:, _GRIP] = grips
    anchors, spreads = np.full((2, layout.size), -1)
    for block in layout.blocks.values():
        table[block.positions, _SIZE] = block.parameter.size
        if anchor := layout.blocks.get(block.parameter.anchor or ""):
            unbounded = np.isinf(table[block.positions][:, [_LOWER, _UPPER]]).all(axis=1)
            anchors[block.positions] = np.where(unbounded, anchor.positions, -1)
        if spread := layout.blocks.get(block.parameter.spread or ""):
            spreads[block.positions] = spread.positions
    return table, anchors, spreads


def to_points(table: Floats, anchors: Integers, spreads: Integers, values: Floats) -> Floats:
    """The inverse of the kernel's transform. A value outside its prior's bounds gives nan."""
    lower, upper = table[:, _LOWER], table[:, _UPPER]
    with np.errstate(all="ignore"):
        above, below = np.log(values - lower), np.log(upper - values)
        free = (values + np.where(anchors >= 0, values[..., anchors], 0)) / table[:, _SIZE]
        free *= np.where(spreads >= 0, np.hypot(1, values[..., spreads] * table[:, _GRIP]), 1)
        bounded = np.where(np.isfinite(lower), above, 0) - np.where(np.isfinite(upper), below, 0)
        return np.where(lower == upper, 0, np.where(np.isinf(lower) & np.isinf(upper), free, bounded))


@helper
def _transform(prior: Pointer, point: float) -> tuple[float, float, float, float]:
    """A value, its slope by the point, the log of that slope, and the log's own slope."""
    lower, upper = prior[_LOWER], prior[_UPPER]
    if lower == upper:
        # A fixed value among fitted ones keeps an idle standard normal coordinate, so that all curves look alike.
        return lower, 0.0, -0.5 * point * point - 0.5 * math.log(2 * math.pi), -point
    if lower > -math.inf and upper < math.inf:
        share, rest = 1 / (1 + math.exp(-point)), 1 / (1 + math.exp(point))
        slope = (upper - lower) * share * rest
        return lower + (upper - lower) * share, slope, math.log(slope), rest - share
    if lower > -math.inf:
        return lower + math.exp(point), math.exp(point), point, 1.0
    if upper < math.inf:
        return upper - math.exp(-point), math.exp(-point), -point, -1.0
    return prior[_SIZE] * point, prior[_SIZE], math.log(prior[_SIZE]), 0.0


@helper
def _log_prior(prior: Pointer, value: float) -> tuple[float, float]:
    """The normalised log density and its slope."""
    shape, a, b = prior[_SHAPE], prior[_A], prior[_B]
    if not prior[_LOWER] <= value <= prior[_UPPER]:
        return -math.inf, 0.0
    z, density, slope = (value - prior[_LOCATION]) / prior[_SCALE], 0.0, 0.0
    if shape == _LOG_NORMAL:
        z = (math.log(value) - prior[_LOCATION]) / prior[_SCALE]
        density, slope = -0.5 * z * z - math.log(value), -(z + prior[_SCALE]) / value
    elif shape == _LOG_FLAT:
        density, slope = -math.log(value), -prior[_SCALE] / value
    elif shape == _NORMAL:
        density, slope = -0.5 * z * z, -z
    elif shape == _GAMMA:
        density, slope = (a - 1) * math.log(z) - z, (a - 1) / z - 1
    elif shape == _INVERSE_GAMMA:
        density, slope = -(a + 1) * math.log(z) - 1 / z, (1 / z - a - 1) / z
    elif shape == _BETA:
        density, slope = (a - 1) * math.log(z) + (b - 1) * math.log1p(-z), (a - 1) / z - (b - 1) / (1 - z)
    elif shape == _STUDENT:
        density, slope = -0.5 * (a + 1) * math.log1p(z * z / a), -(a + 1) * z / (a + z * z)
    elif shape == _LAPLACE:
        density, slope = -abs(z), -math.copysign(1.0, z)
    elif shape == _WEIBULL:
        density, slope = (a - 1) * math.log(z) - z**a, (a - 1 - a * z**a) / z
    return density + prior[_CONSTANT], slope / prior[_SCALE]


@kernel(POSTERIOR, int64, FLOATS, FLOATS)
def posterior(record: Struct, task: int, given: Pointer, out: Pointer) -> float:
    size, priors, anchors = record.size, floats(record.priors), integers(record.anchors)
    spreads = integers(record.spreads)
    course, amplitude = course_at(record.course), record.amplitude if task != LOG_PRIOR else -1
    if BY_WELL <= task <= SUMMARIES:
        for well in range(record.wells):
            out[well] = 0.0
        return call(record.log_likelihood, (record.likelihood, course, task, given, out))
    work = allocate(3 * size + 1 + course.parameters + course.work, 8)
    values, stretches, by_value = out if task == TO_VALUES else work, after(work, size), after(work, 2 * size)
    factor, inputs = after(work, 3 * size), after(work, 3 * size + 1 + course.parameters)
    total, sigma, cv, sigmas_share = 0.0, record.sigma if task != LOG_PRIOR else -1, record.cv, 0.0
    for position in range(size):
        values[position] = given[position]
    if sigma >= 0:
        values[sigma], values[cv], sigmas_share = unsheared(given[sigma], given[cv], record.log_reading)
    for position in range(size):
        if task != LOG_PRIOR:
            prior = after(priors, position * _ROW)
            values[position], stretches[position], log_stretch, slope = _transform(prior, values[position])
            total += log_stretch
            if anchors[position] >= 0:
                values[position] -= values[anchors[position]]
            if spreads[position] >= 0:
                stretches[position] = 1 / math.sqrt(1 + (values[spreads[position]] * prior[_GRIP]) ** 2)
                values[position] *= stretches[position]
                total += math.log(stretches[position])
            if task == GRADIENT:
                out[position] = slope
    if amplitude >= 0:
        gather_inputs(course, 0, values, inputs)
        call(course.equations, (record.factor_task, int64(task == GRADIENT), 0.0, work, inputs, factor))
        values[amplitude] /= factor[0]
        stretches[amplitude] = values[amplitude]
        total -= math.log(factor[0])
    if task != LOG_PRIOR:
        total += unlevel(record, values)
    for position in range(size if task != TO_VALUES else 0):
        density, by_value[position] = _log_prior(after(priors, position * _ROW), values[position])
        total += density
        if task == LOG_PRIOR:
            out[position] = density
    if task <= GRADIENT and total > -math.inf:
        total += call(record.log_likelihood, (record.likelihood, course, task, values, by_value))

    if task == GRADIENT:
        relevel(record, values, by_value)
        for slot in range(course.parameters if amplitude >= 0 else 0):
            pull = (by_value[amplitude] * values[amplitude] + 1) * factor[1 + slot] / factor[0]
            by_value[integers(course.slot_values)[slot]] -= pull
        for position in range(size - 1, -1, -1):
            if anchors[position] >= 0:
                by_value[anchors[position]] -= by_value[position]
            if spreads[position] >= 0:
                by_log_stretch, spread = by_value[position] * values[position] + 1, spreads[position]
                by_value[spread] -= by_log_stretch * (1 - stretches[position] ** 2) / values[spread]
            out[position] += by_value[position] * stretches[position]
            total = total if abs(out[position]) < math.inf else -math.inf
        if sigma >= 0:
            out[sigma], out[cv] = out[sigma] + out[cv], (1 - sigmas_share) * out[sigma] - sigmas_share * out[cv]
    release(work)
    return total if total < math.inf else -math.inf
