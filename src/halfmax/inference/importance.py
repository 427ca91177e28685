"""Importance sampling from a heavy-tailed fit to the posterior."""

from collections.abc import Sequence

import numpy as np

from halfmax.arrays import Floats
from halfmax.inference.diagnostics import Diagnostics, effective_size, normalised, weighted_tail_size
from halfmax.inference.evidence import from_weights
from halfmax.inference.modes import Mode
from halfmax.inference.pareto import pareto_k
from halfmax.inference.proposal import Proposal, Target
from halfmax.inference.sample import CHAINS, Progress, Sample, resample

MAX_DIMENSIONS = 100
_ROUNDS = 8
_FINAL_TRIES = 3
# Under this share of effective draws NUTS is cheaper.
_HOPELESS = 0.04
# Fewer effective draws than this can't show a heavy tail, however few the user asks for.
_LEAST_EFFECTIVE = 2000
# Aiming above the wanted size leaves fewer repeats among the equally weighted draws.
_MARGIN = 1.15
# NUTS costs about this many evaluations for each wanted draw. Small problems may take more, up to about the work that
# can be done while nutpie is imported.
_LEAST_BUDGET, _CHEAP_WORK = 12, 3e7


def importance_sample(
    target: Target,
    proposal: Proposal,
    draws: int,
    rng: np.random.Generator,
    progress: Progress,
    *,
    rough: bool,
    others: Sequence[Mode] = (),
) -> Sample | None:
    """A weighted sample of at least `CHAINS * draws` effective draws, or None if no good proposal was found.

    It counts only if its proposal reaches the `others`, which are further modes.
    """
    proposal, share = _adapted(target, [proposal, *map(Proposal.at_mode, others)], rng, progress, rough=rough)
    wanted, best = max(CHAINS * draws, 0 if rough else _LEAST_EFFECTIVE), None
    budget = float(np.clip(_CHEAP_WORK / target.work, _LEAST_BUDGET * wanted, _FINAL_TRIES * wanted / _HOPELESS))
    for _ in range(_FINAL_TRIES if share > _HOPELESS else 0):
        # These draws are new, so that the choice of a lucky pilot can't flatter them.
        points, log_weights = _draw_until(target, proposal, wanted, min(budget, wanted / _HOPELESS), rng, progress)
        weights = normalised(log_weights)
        size, budget = effective_size(weights), budget - len(weights)
        if size >= wanted and all(_reaches(proposal, mode, log_weights) for mode in others):
            tail_size = weighted_tail_size(points, weights)
            diagnostics = Diagnostics("importance", size, tail_size, pareto_k=pareto_k(weights), modes=1 + len(others))
            best = Sample(points, weights, resample(weights, draws, rng), diagnostics, from_weights(log_weights))
            if diagnostics.roughly_right if rough else diagnostics.passed and tail_size > wanted / 4:
                break
        if budget < wanted / max(share, size / len(weights)):
            break
        # A large sample can reach a tail that the pilots missed.
        proposal = Proposal.fitted(target.dependence, points, _flattened(log_weights, len(weights) * share / 2))
    return best


def _reaches(proposal: Proposal, mode: Mode, log_weights: Floats) -> bool:
    """Whether a draw at that mode would weigh no more than some that were drawn."""
    weight = mode.log_density - proposal.log_density(mode.point[None])[0]
    return bool(weight < np.quantile(log_weights, 0.999, method="lower"))


def _weighed(target: Target, proposal: Proposal, count: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """Points and their log weights, whose exponentials average to the evidence."""
    points, density = proposal.sample(count, rng)
    return points, target.log_density(points) - density


def _adapted(
    target: Target, starts: list[Proposal], rng: np.random.Generator, progress: Progress, *, rough: bool
) -> tuple[Proposal, float]:
    """A proposal fitted to a series of pilots, each from the last fit, and their best share of effective draws."""
    pilot, enough = max(1500, 50 * target.size), max(1300, 40 * target.size)
    points, weights, total, best = np.empty((0, target.size)), np.empty(0), 0.0, 0.0
    proposal, *others = starts
    for other in others:
        new_points, log_weights = _weighed(target, other, pilot, rng)
        if np.isfinite(log_weights).any():
            points, weights = (
                np.vstack((points, new_points)),
                np.append(weights, pilot / 10 * _flattened(log_weights, pilot / 5)),
            )
    for number in range(_ROUNDS):
        progress("fitting a proposal", number / _ROUNDS)
        new_points, log_weights = _weighed(target, proposal, pilot, rng)
        if np.isfinite(log_weights).sum() < pilot / 10:
            return proposal, 0.0
        size = effective_size(normalised(log_weights))
        total, best = total + size, max(best, size / pilot)
        if number >= 3 and best < _HOPELESS / 2:
            break
        # Each pilot counts by its effective size, so the early and poor ones soon fade.
        points = np.vstack((points, new_points))
        weights = np.concatenate((weights / 1.5, size * _flattened(log_weights, pilot / 5)))
        proposal = Proposal.fitted(target.dependence, points, weights / weights.sum())
        if total > enough / 3 if rough else total > enough and number > 0:
            break
    return proposal, best


def _draw_until(
    target: Target, proposal: Proposal, wanted: int, budget: float, rng: np.random.Generator, progress: Progress
) -> tuple[Floats, Floats]:
    """Draw until `wanted` draws are effective, or until that looks like taking more than `budget` draws."""
    batches, size, count = [], 0.0, 0
    while size < wanted and wanted * count <= size * budget:
        progress("importance sampling", size / wanted)
        # One large weight can halve the share, so no batch is trusted to more than double the sample.
        more = min((_MARGIN * wanted - size) * count / size, count) if count else _MARGIN * wanted
        batches.append(_weighed(target, proposal, int(more), rng))
        log_weights = np.concatenate([batch[1] for batch in batches])
        size, count = effective_size(normalised(log_weights)), len(log_weights)
    return np.vstack([batch[0] for batch in batches]), log_weights


def _flattened(log_weights: Floats, least_size: float) -> Floats:
    """Weights raised to a power low enough that a few of them don't decide the next proposal alone."""
    for power in 0.8 ** np.arange(30):
        weights = normalised(power * log_weights)
        if effective_size(weights) >= least_size:
            break
    return weights
