"""The probability of the data under a model, by importance or bridge sampling."""

from dataclasses import dataclass

import numpy as np

from halfmax.arrays import Floats
from halfmax.inference.diagnostics import effective_size, normalised
from halfmax.inference.proposal import Proposal, Target

_MOST_DRAWS = 4000


@dataclass(frozen=True)
class Evidence:
    """Its natural logarithm, and the Monte Carlo standard error of that."""

    log: float
    error: float


def log_mean(logs: Floats, axis: int = -1) -> Floats:
    """SciPy's logsumexp takes four times as long."""
    largest = np.nan_to_num(logs.max(axis=axis, keepdims=True), nan=0, posinf=0, neginf=0)
    with np.errstate(divide="ignore", over="ignore"):
        return np.asarray(np.log(np.exp(logs - largest).mean(axis=axis)) + largest.squeeze(axis))


def from_weights(log_weights: Floats) -> Evidence:
    variance = 1 / effective_size(normalised(log_weights)) - 1 / len(log_weights)
    return Evidence(float(log_mean(log_weights)), float(np.sqrt(max(variance, 0))))


def bridged(target: Target, chains: Floats, ess: float, rng: np.random.Generator) -> Evidence:
    """Meng and Wong's optimal bridge. The first half of each chain fits the proposal, and the second is weighed."""
    halves = [half.reshape(-1, target.size) for half in np.array_split(chains, 2, axis=1)]
    first, second = (half[:: -(-len(half) // _MOST_DRAWS)] for half in halves)
    proposal = Proposal.fitted(target.dependence, first)
    points, density = proposal.sample(len(second), rng)
    proposed, posterior = (
        target.log_density(points) - density,
        target.log_density(second) - proposal.log_density(second),
    )
    log = float(np.median(posterior))
    for _ in range(200):
        above, below = -np.logaddexp(0, log - proposed), -np.logaddexp(0, posterior - log)
        step = float(log_mean(above) - log_mean(below))
        log += step
        if not abs(step) > 1e-6:
            break
    variances = [len(logs) / effective_size(normalised(logs)) - 1 for logs in (above, below)]
    return Evidence(log, float(np.sqrt(max(variances[0] / len(above) + variances[1] / min(len(below), ess / 2), 0))))
