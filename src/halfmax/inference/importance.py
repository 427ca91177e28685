"""Importance sampling from a heavy-tailed fit to the posterior."""

import numpy as np

from halfmax.arrays import Floats
from halfmax.engine.problem import Problem
from halfmax.inference.diagnostics import Diagnostics, effective_size, normalised, pareto_k, weighted_tail_size
from halfmax.inference.mixture import Mixture
from halfmax.inference.modes import Mode
from halfmax.inference.sample import CHAINS, Progress, Sample, resample

MAX_DIMENSIONS = 100
_ROUNDS = 8
_MOST_COMPONENTS = 8
# Shares of effective draws: at the first the proposal needs no more work, and under the second NUTS is cheaper.
_GOOD, _HOPELESS = 0.5, 0.04
# Fewer effective draws than this can't show a heavy tail, however few the user asks for.
_LEAST_EFFECTIVE = 2000
# Aiming above the wanted size leaves fewer repeats among the equally weighted draws.
_MARGIN = 1.6


def importance_sample(
    problem: Problem, mode: Mode, draws: int, rng: np.random.Generator, progress: Progress
) -> Sample | None:
    """A weighted sample of at least `CHAINS * draws` effective draws, or None if no good proposal was found."""
    if problem.size > MAX_DIMENSIONS:
        return None
    whitening = mode.whitening.times(np.eye(problem.size))

    def weigh(proposal: Mixture, count: int) -> tuple[Floats, Floats]:
        white = proposal.sample(count, rng)
        return white, problem.log_density(mode.point + white @ whitening) - proposal.log_density(white)

    proposal = best = Mixture.standard(problem.size)
    best_score, best_share, pilot = 0.0, 0.0, max(2000, 80 * problem.size)
    for round_number in range(_ROUNDS):
        progress("fitting a proposal", round_number / _ROUNDS)
        white, log_weights = weigh(proposal, pilot)
        if not np.isfinite(log_weights).any():
            return None
        weights = normalised(log_weights)
        share, light_tail = effective_size(weights) / pilot, pareto_k(weights) < 0.4
        if (score := share * (1 if light_tail else 0.5)) > best_score:
            best, best_score, best_share = proposal, score, share
        if light_tail and share > _GOOD:
            break
        if round_number >= 3 and best_share < _HOPELESS / 2:
            return None
        weights = _flattened(log_weights, 12 * problem.size)
        components = int(
            np.clip(effective_size(weights) / (25 * problem.size), 1, min(2 * round_number + 2, _MOST_COMPONENTS))
        )
        proposal = Mixture.fitted(white, weights, components)

    # The final draws are new, so that the choice of a lucky pilot can't flatter them.
    wanted = max(CHAINS * draws, _LEAST_EFFECTIVE)
    white, log_weights, size, share = np.empty((0, problem.size)), np.empty(0), 0.0, best_share
    while size < wanted:
        if share < _HOPELESS:
            return None
        progress("importance sampling", size / wanted)
        more_white, more_weights = weigh(best, int((_MARGIN * wanted - size) / share))
        white, log_weights = np.vstack((white, more_white)), np.concatenate((log_weights, more_weights))
        weights = normalised(log_weights)
        size = effective_size(weights)
        share = size / len(weights)
    points = mode.point + white @ whitening
    diagnostics = Diagnostics("importance", size, weighted_tail_size(points, weights), pareto_k=pareto_k(weights))
    return Sample(points, weights, resample(weights, draws, rng), diagnostics)


def _flattened(log_weights: Floats, least_size: float) -> Floats:
    """Weights raised to a power low enough that a few of them don't decide the next proposal alone."""
    for power in 0.8 ** np.arange(30):
        weights = normalised(power * log_weights)
        if effective_size(weights) >= least_size:
            break
    return weights
