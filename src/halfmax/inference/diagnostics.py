"""Whether a sample can be trusted, and the weighted statistics that judging one needs."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from halfmax.arrays import Floats

MAX_RHAT = 1.01
MIN_ESS = 400
MAX_PARETO_K = 0.5


@dataclass(frozen=True)
class Diagnostics:
    """The worst value over all parameters. What doesn't apply to the method is None.

    The `modes` are `unweighed` if the sample can't be trusted to give each its share. `solver_failures` counts
    the points, in the search and in sampling, that were rejected because a curve could not be solved.
    """

    method: Literal["importance", "nuts"]
    ess_bulk: float
    ess_tail: float
    rhat: float | None = None
    divergences: int | None = None
    pareto_k: float | None = None
    modes: int = 1
    seconds: float = 0.0
    unweighed: bool = False
    solver_failures: int = 0

    @property
    def faults(self) -> list[str]:
        """Each check that failed, in words. The comparisons are written so that nan fails."""
        faults = []
        if self.rhat is not None and not self.rhat < MAX_RHAT:
            faults.append(f"R-hat is {self.rhat:.3f} (needs under {MAX_RHAT})")
        if not min(self.ess_bulk, self.ess_tail) > MIN_ESS:
            faults.append(
                f"the effective sample size is {min(self.ess_bulk, self.ess_tail):.0f} (needs over {MIN_ESS})"
            )
        if self.divergences:
            faults.append(f"{self.divergences:,} of the sampler's paths diverged (needs none)")
        if self.pareto_k is not None and not self.pareto_k < MAX_PARETO_K:
            faults.append(f"Pareto k is {self.pareto_k:.2f} (needs under {MAX_PARETO_K})")
        if self.unweighed:
            faults.append(f"its {self.modes} modes could not be weighed")
        return faults

    @property
    def passed(self) -> bool:
        return not self.faults

    @property
    def roughly_right(self) -> bool:
        """Good enough for an evidence, or for judging an interval to within a factor."""
        enough = min(self.ess_bulk, self.ess_tail) > 100 and not self.unweighed
        return enough and (self.pareto_k or 0) < 0.7 and (self.rhat or 1) < 1.1

    def good_enough(self, *, rough: bool) -> bool:
        return self.roughly_right if rough else self.passed


def normalised(log_weights: Floats) -> Floats:
    weights = np.exp(log_weights - log_weights.max())
    return np.asarray(weights / weights.sum())


def effective_size(weights: Floats) -> float:
    """Kish's effective sample size, of weights that sum to one."""
    return float(1 / (weights @ weights))


def quantiles(values: Floats, weights: Floats, levels: list[float]) -> Floats:
    order = np.argsort(values)
    return np.asarray(np.interp(levels, np.cumsum(weights[order]) - weights[order] / 2, values[order]))


def weighted_tail_size(points: Floats, weights: Floats) -> float:
    """How many independent draws would place the 5% and 95% points as well, for the worst coordinate."""
    sizes = []
    for column in points.T:
        for level, end in zip((0.05, 0.95), quantiles(column, weights, [0.05, 0.95]), strict=True):
            sizes.append(level * (1 - level) / np.sum((weights * ((column <= end) - level)) ** 2))
    return float(min(sizes))
