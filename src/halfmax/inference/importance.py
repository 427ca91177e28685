"""Importance sampling from a heavy-tailed fit to the posterior."""

from collections.abc import Callable, Sequence

import numpy as np

from halfmax.arrays import Floats
from halfmax.inference.adaptation import HOPELESS, Adaptation
from halfmax.inference.diagnostics import Diagnostics, effective_size, normalised, weighted_tail_size
from halfmax.inference.evidence import from_weights
from halfmax.inference.mixture import Draws, Mixture
from halfmax.inference.modes import Mode
from halfmax.inference.pareto import MAX_K, pareto_k
from halfmax.inference.proposal import Proposal, Target
from halfmax.inference.regression import Regression
from halfmax.inference.sample import CHAINS, Progress, Sample, resample

MAX_DIMENSIONS = 100
_FINAL_TRIES = 6
# Fewer effective draws than this can't show a heavy tail, however few the user asks for.
_LEAST_EFFECTIVE = 2000
# The same for a proposal that wasn't fitted to draws; and the usual and the least share that is effective.
_LEAST_DIRECT, _USUAL_SHARE, _LEAST_SHARE = 1000, 0.8, 0.6
# Aiming above the wanted size leaves fewer repeats among the equally weighted draws.
_MARGIN = 1.15
# A sample with this Pareto k is better used to mend the proposal than added to.
_FUTILE_K = 0.55
# NUTS costs about this many evaluations for each wanted draw. Small problems may take more, up to about the work that
# can be done while nutpie is imported.
_LEAST_BUDGET, _CHEAP_WORK = 12, 3e7


def direct_sample(target: Target, proposal: Regression, draws: int, rng: np.random.Generator) -> Sample | None:
    """None unless the weights are so even that the posterior is plainly of the proposal's shape."""
    wanted = max(CHAINS * draws, _LEAST_DIRECT)
    drawn = proposal.weighed(target, int(wanted / _USUAL_SHARE), rng)
    share = effective_size(normalised(drawn.log_weights)) / len(drawn.points)
    if not share > _LEAST_SHARE:
        return None
    if share < _USUAL_SHARE * 1.001:
        drawn = Draws.joined([drawn, proposal.weighed(target, int(1.05 * wanted / share) - len(drawn.points), rng)])
    sample = _as_sample(drawn, draws, 1, rng)
    return sample if sample.diagnostics.ess_bulk >= wanted and _is_certain(sample, wanted) else None


def _as_sample(drawn: Draws, draws: int, modes: int, rng: np.random.Generator) -> Sample:
    points, weights = drawn.points, normalised(drawn.log_weights)
    sizes = effective_size(weights), weighted_tail_size(points, weights)
    diagnostics = Diagnostics("importance", *sizes, pareto_k=pareto_k(weights), modes=modes)
    return Sample(points, weights, resample(weights, draws, rng), diagnostics, from_weights(drawn.log_weights))


def _is_certain(sample: Sample, wanted: int) -> bool:
    return sample.diagnostics.passed and sample.diagnostics.ess_tail > wanted / 4


def importance_sample(
    target: Target,
    starts: list[Proposal],
    draws: int,
    rng: np.random.Generator,
    progress: Progress,
    *,
    rough: bool,
    others: Sequence[Mode] = (),
    leads_elsewhere: Callable[[Floats], bool] = lambda _: False,
) -> Sample | None:
    """A weighted sample of at least `CHAINS * draws` effective draws, or None if no good proposal was found.

    It counts only if its proposal reaches the `others`, which are further modes. It is given up if the heaviest
    draws of a failed try show a mode that wasn't known, as `leads_elsewhere` says.
    """
    adaptation = Adaptation(target, starts)
    adaptation.settle(rng, progress, rough=rough)
    wanted, best = max(CHAINS * draws, 0 if rough else _LEAST_EFFECTIVE), None
    # Along a curved ridge NUTS costs far more than usual.
    affordable = np.inf if any(each.chart for each in starts) else _CHEAP_WORK / target.work
    budget = float(np.clip(affordable, _LEAST_BUDGET * wanted, 3 * wanted / HOPELESS))
    futile_k = MAX_K if rough else _FUTILE_K
    for _ in range(_FINAL_TRIES if adaptation.share > HOPELESS else 0):
        # These draws are new, so that the choice of a lucky pilot can't flatter them.
        mixture = adaptation.mixture
        drawn = _draw_until(target, mixture, wanted, min(budget, wanted / HOPELESS), futile_k, rng, progress)
        points, log_weights, weights = drawn.points, drawn.log_weights, normalised(drawn.log_weights)
        size, budget = effective_size(weights), budget - len(weights)
        if size >= wanted and all(_reaches(mixture, mode, log_weights) for mode in others):
            best = _as_sample(drawn, draws, 1 + len(others), rng)
            if best.diagnostics.roughly_right if rough else _is_certain(best, wanted):
                break
        if leads_elsewhere(points[drawn.heaviest(2)]):
            return None
        if budget < wanted / max(adaptation.share, size / len(weights)):
            break
        # A large sample can reach a tail that the pilots missed.
        adaptation.learn(drawn)
        adaptation.widen(drawn)
        adaptation.pilot(rng)
    return best


def _reaches(mixture: Mixture, mode: Mode, log_weights: Floats) -> bool:
    """Whether a draw at that mode would weigh no more than some that were drawn."""
    weight = mode.log_density - mixture.log_density(mode.point[None])[0]
    return bool(weight < np.quantile(log_weights, 0.999, method="lower"))


def _draw_until(
    target: Target,
    mixture: Mixture,
    wanted: int,
    budget: float,
    futile_k: float,
    rng: np.random.Generator,
    progress: Progress,
) -> Draws:
    """Draw until `wanted` draws are effective, or until that looks futile or like taking over `budget` draws."""
    batches, size, count = [], 0.0, 0
    while size < wanted and wanted * count <= size * budget:
        progress("importance sampling", size / wanted)
        # One large weight can halve the share, so no batch is trusted to more than double the sample.
        more = min((_MARGIN * wanted - size) * count / size, count) if count else _MARGIN * wanted
        batches.append(mixture.weighed(target, int(more), rng))
        weights = normalised(np.concatenate([batch.log_weights for batch in batches]))
        size, count = effective_size(weights), len(weights)
        if size < wanted and pareto_k(weights) > futile_k:
            break
    return Draws.joined(batches)
