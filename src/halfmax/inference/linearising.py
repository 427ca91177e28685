"""Finding where to linearise a plate: the mode and each well's effects, searched in turn."""

import numpy as np

from halfmax.arrays import Floats
from halfmax.engine.plate import ERRATIC, MOST_FOR_SOUND
from halfmax.engine.wells import Linearisation, PlateProblem
from halfmax.inference.modes import Mode, find_modes

_ROUNDS, _ROUNDS_AGAIN = 15, 3
_STEPS = 30
# In one step no factor changes by more than this, on a log scale.
_LONGEST_STEP = 0.5
# A peak at which more than this share of the wells failed may only have too little noise.
_MOST_FAILED = 0.25
_NOISE_SIZES = ("sigma", "cv", "drift", "drift_cv")


def linearised(problem: PlateProblem, rng: np.random.Generator, *, again: bool = False) -> tuple[PlateProblem, Floats]:
    """The problem about its fitted wells, and the points from which to look for its modes.

    One that has a linearisation keeps it, unless it is to be searched `again` from there.
    """
    starts = None if problem.linearisation is None else problem.to_points(problem.centre)[None]
    if starts is not None and not again:
        return problem, starts
    modes = _modes(problem, rng, starts)
    point = modes[0].point
    for number in range(_ROUNDS_AGAIN if again else _ROUNDS):
        problem = with_fitted_wells(problem, problem.to_values(point))
        mode = _modes(problem, rng, point[None])[0]
        settled, point = mode.holds(point, 0.1), mode.point
        if settled and number > 0:
            break
    return with_fitted_wells(problem, problem.to_values(point)), np.array(
        [point, *(other.point for other in modes[1:])]
    )


def _modes(problem: PlateProblem, rng: np.random.Generator, starts: Floats | None) -> list[Mode]:
    """A climb from too little noise ends on a false peak, where the wells are erratic and the noise is smaller still.

    The true peak is then near the noise of those erratic wells.
    """
    modes = find_modes(problem, rng, starts)
    values = problem.to_values(modes[0].point)
    if problem.well_posterior(values).failure.mean() <= _MOST_FAILED:
        return modes
    for name in problem.layout.blocks.keys() & _NOISE_SIZES:
        for position in problem.layout.blocks[name].positions:
            louder, prior = ERRATIC * values[position], problem.layout.priors[position]
            values[position] = louder if louder < prior.upper else prior.quantile(0.99)
    return find_modes(problem, rng, problem.to_points(values)[None], modes)


def with_fitted_wells(problem: PlateProblem, values: Floats) -> PlateProblem:
    """Gauss-Newton steps for all wells at once, at these values of the parameters."""
    is_factor = problem.is_factor
    # A well that looked failed under earlier, rougher values starts afresh, or it could never be sound again.
    effects = np.where(
        np.abs(problem.effects[:, is_factor]).max(axis=1, keepdims=True) > MOST_FOR_SOUND, 0, problem.effects
    )
    pace, last_step = np.ones((len(effects), 1)), np.zeros_like(effects)
    for _ in range(_STEPS):
        problem = problem.about(Linearisation(values, effects))
        wells = problem.well_posterior(values)
        step = np.nan_to_num(wells.mean - effects)
        in_sds = step / np.sqrt(np.abs(np.nan_to_num(np.diagonal(wells.covariance, axis1=1, axis2=2))) + 1e-300)
        if np.abs(in_sds).max() < 0.05:
            break
        # A well that turns back has overshot.
        pace = np.where((in_sds * last_step).sum(axis=1, keepdims=True) < 0, pace / 2, np.minimum(1, 1.5 * pace))
        longest = np.abs(step[:, is_factor]).max(axis=1, keepdims=True)
        effects, last_step = effects + pace * step / np.maximum(1, longest / _LONGEST_STEP), in_sds
    return problem
