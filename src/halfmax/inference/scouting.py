"""Rough climbs from many starts at once, for schemes whose exact curvature is dear.

Gauss-Newton's curvature comes from one solution with its sensitivities, where differences need dozens.
"""

import numpy as np

from halfmax.arrays import Floats
from halfmax.engine.predictor import Predictor
from halfmax.engine.problem import Problem
from halfmax.inference.modes import FAR_BELOW
from halfmax.inference.opening import Opening
from halfmax.inference.starts import usual_starts, wide_starts
from halfmax.models.noise import noise_scale

# Wide starts for each constant, and at most.
_STARTS_EACH, _MOST_STARTS = 4, 24
# A climb ends when, at the pace of its last few steps, it would gain little or stay far under the best.
_ITERATIONS, _PACE_OVER, _LEAST_GAIN = 150, 8, 0.1
_LONGEST_STEP, _TOLERANCE = 2.0, 1e-5
# Climbs that end this close in height are taken to be on one peak, unless they are that far apart.
_SAME_HEIGHT, _SAME_PLACE = 1.0, 1.0


def scouted_starts(problem: Problem, rng: np.random.Generator) -> Floats:
    """Points near the highest peaks, the best first."""
    usual, constants = usual_starts(problem, rng), problem.layout.positions_of("constant")
    count = min(_STARTS_EACH * int(np.sum(constants < problem.layout.shared)), _MOST_STARTS)
    points, heights = _climbed(problem, np.vstack((usual, wide_starts(problem, usual[0], count, rng))))
    chosen: list[int] = []
    for index in np.argsort(-heights)[: np.sum(heights > heights.max() - FAR_BELOW)]:
        near = np.abs(points[chosen] - points[index])[:, constants].max(axis=1, initial=0) < _SAME_PLACE
        if not np.any(near & (heights[chosen] < heights[index] + _SAME_HEIGHT)):
            chosen.append(index)
    return points[chosen]


def _climbed(problem: Problem, points: Floats) -> tuple[Floats, Floats]:
    """Levenberg and Marquardt's method."""
    opening, size = Opening.of(problem), problem.size
    predictor = Predictor(problem.model, problem.dataset, tracks=problem.tracks, tolerance=_TOLERANCE)
    heights, gradients = problem.log_density_and_gradient(points)
    curvatures, dampings = _curvatures(problem, predictor, points, gradients), np.ones(len(points))
    active, history = np.arange(len(points)), [heights.copy()]
    for left in range(_ITERATIONS, 0, -1):
        damped = curvatures[active] + dampings[active, None, None] * np.eye(size)
        moves = np.linalg.solve(damped, gradients[active, :, None])[..., 0]
        moves /= np.maximum(1, np.abs(moves).max(axis=1, keepdims=True) / _LONGEST_STEP)
        trials = opening.moved(points[active], moves)
        trial_heights, trial_gradients = problem.log_density_and_gradient(trials)
        better = trial_heights > heights[active]
        moved = active[better]
        points[moved], heights[moved], gradients[moved] = trials[better], trial_heights[better], trial_gradients[better]
        curvatures[moved] = _curvatures(problem, predictor, points[moved], gradients[moved])
        dampings[active] = np.maximum(dampings[active] * np.where(better, 1 / 3, 6), 1e-2)
        history.append(heights.copy())
        if len(history) > _PACE_OVER:
            gains = (heights - history[-_PACE_OVER - 1])[active]
            hopeful = heights[active] + gains * left / _PACE_OVER > heights.max() - FAR_BELOW
            active = active[hopeful & (gains > _LEAST_GAIN)]
        if not len(active):
            break
    return points, heights


def _curvatures(problem: Problem, predictor: Predictor, points: Floats, gradients: Floats) -> Floats:
    """The readings' information, with a rough stand-in for that of the priors and on the noise."""
    layout, tracks, observed, size = problem.layout, problem.tracks, problem.dataset.observed, problem.size
    values, rows = problem.to_values(points), np.arange(len(observed))
    slopes = np.zeros((len(points), len(rows), size))
    for name, own in predictor.sensitivities(values).items():
        slopes[:, rows, layout.positions_by_track(name)[tracks.track_of_row]] = own
    readings = np.tile(np.nan_to_num(problem.dataset.readings), (len(points), 1))
    scales = noise_scale(problem.model.errors, tracks, readings, problem.terms(values))
    stretches = (problem.to_values(points[:, None] + 1e-6 * np.eye(size)) - values[:, None]) / 1e-6
    with np.errstate(all="ignore"):
        whitened = (slopes / scales[..., None])[:, observed] @ stretches.mT
        information = np.nan_to_num(whitened.mT @ whitened, posinf=0, neginf=0)
    added, noise = 1e-12 * np.diagonal(information, axis1=1, axis2=2), layout.positions_of("noise")
    added[:, problem.spread_positions >= 0] += 1
    added[:, noise] += 2 * (observed.sum() + np.maximum(gradients[:, noise], 0))
    return np.asarray(information + added[..., None] * np.eye(size))
