"""Importance sampling from a heavy-tailed fit to the posterior."""

from collections.abc import Callable

import numpy as np

from halfmax.arrays import Floats
from halfmax.engine.problem import Problem
from halfmax.inference.diagnostics import Diagnostics, effective_size, normalised, pareto_k, weighted_tail_size
from halfmax.inference.mixture import Mixture
from halfmax.inference.modes import Mode
from halfmax.inference.sample import CHAINS, Progress, Sample, resample

MAX_DIMENSIONS = 100
_ROUNDS = 8
_FINAL_TRIES = 3
_MOST_COMPONENTS = 8
# Shares of effective draws: at the first the proposal needs no more work, and under the second NUTS is cheaper.
_GOOD, _HOPELESS = 0.5, 0.04
# Fewer effective draws than this can't show a heavy tail, however few the user asks for.
_LEAST_EFFECTIVE = 2000
# Aiming above the wanted size leaves fewer repeats among the equally weighted draws.
_MARGIN = 1.4
# NUTS takes about this many evaluations for each wanted draw. Small problems may take more, up to about the work that
# can be done while nutpie is imported.
_LEAST_BUDGET, _CHEAP_WORK = 12, 3e7


type Weigh = Callable[[Mixture, int], tuple[Floats, Floats]]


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

    proposal, share = _adapted(weigh, problem.size, progress)
    wanted, best = max(CHAINS * draws, _LEAST_EFFECTIVE), None
    budget = float(np.clip(_CHEAP_WORK / problem.work, _LEAST_BUDGET * wanted, _FINAL_TRIES * wanted / _HOPELESS))
    for _ in range(_FINAL_TRIES):
        # These draws are new, so that the choice of a lucky pilot can't flatter them.
        drawn = _draw_until(weigh, proposal, wanted, share, min(budget, wanted / _HOPELESS), progress)
        if drawn is None:
            break
        white, log_weights = drawn
        weights, points = normalised(log_weights), mode.point + white @ whitening
        size, tail_size = effective_size(weights), weighted_tail_size(points, weights)
        diagnostics = Diagnostics("importance", size, tail_size, pareto_k=pareto_k(weights))
        best = Sample(points, weights, resample(weights, draws, rng), diagnostics)
        budget -= len(weights)
        if (diagnostics.passed and tail_size > wanted / 2) or budget < len(weights):
            break
        # A large sample can reach a tail that the pilots missed. Fit that too, with the weights it really has.
        proposal, share = Mixture.fitted(white, weights, _components(weights, problem.size)), size / len(weights)
    return best


def _adapted(weigh: Weigh, size: int, progress: Progress) -> tuple[Mixture, float]:
    """The best of a series of proposals, each fitted to a pilot from the last, and its share of effective draws."""
    proposal = best = Mixture.standard(size)
    best_score, best_share, pilot = 0.0, 0.0, max(2000, 80 * size)
    for number in range(_ROUNDS):
        progress("fitting a proposal", number / _ROUNDS)
        white, log_weights = weigh(proposal, pilot)
        if not np.isfinite(log_weights).any():
            break
        weights = normalised(log_weights)
        share, light_tail = effective_size(weights) / pilot, pareto_k(weights) < 0.4
        if (score := share * (1 if light_tail else 0.5)) > best_score:
            best, best_score, best_share = proposal, score, share
        if (light_tail and share > _GOOD) or (number >= 3 and best_share < _HOPELESS / 2):
            break
        weights = _flattened(log_weights, 12 * size)
        proposal = Mixture.fitted(white, weights, min(2 * number + 2, _components(weights, size)))
    return best, best_share


def _draw_until(
    weigh: Weigh, proposal: Mixture, wanted: int, share: float, budget: float, progress: Progress
) -> tuple[Floats, Floats] | None:
    """Draw until `wanted` draws are effective, unless that looks like taking more than `budget` draws."""
    batches, size, count = [], 0.0, 0
    while wanted <= share * budget:
        progress("importance sampling", size / wanted)
        # One large weight can halve the share, so no batch is trusted to more than double the sample.
        batches.append(weigh(proposal, int(min((_MARGIN * wanted - size) / share, count or budget))))
        log_weights = np.concatenate([batch[1] for batch in batches])
        size, count = effective_size(normalised(log_weights)), len(log_weights)
        if size >= wanted:
            return np.vstack([batch[0] for batch in batches]), log_weights
        share = size / count
    return None


def _components(weights: Floats, size: int) -> int:
    return int(np.clip(effective_size(weights) / (25 * size), 1, _MOST_COMPONENTS))


def _flattened(log_weights: Floats, least_size: float) -> Floats:
    """Weights raised to a power low enough that a few of them don't decide the next proposal alone."""
    for power in 0.8 ** np.arange(30):
        weights = normalised(power * log_weights)
        if effective_size(weights) >= least_size:
            break
    return weights
