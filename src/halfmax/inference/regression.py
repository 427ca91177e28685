"""A proposal for Gaussian noise of one size, which needs no pilot draws.

Were the law linear in its parameters and the priors flat, the variance would be a scaled inverse chi-square, and the
rest normal with a width in proportion to the noise. This is that posterior with heavier tails.
"""

import math
from dataclasses import dataclass

import numpy as np

from halfmax.arrays import Floats
from halfmax.engine.problem import Problem
from halfmax.inference.mixture import Draws
from halfmax.inference.modes import Mode
from halfmax.inference.proposal import Target

_MOST_DIMENSIONS = 6
# The share of its degrees of freedom that the noise is given, and those of the other parameters' Student-t.
_TEMPERED, _DEGREES = 0.65, 7.0
# With fewer degrees of freedom, or a wider parameter, the law bends within the posterior and may hide a far tail.
_LEAST_FREE, _WIDEST = 5, 0.35


@dataclass(frozen=True)
class Regression:
    """`root` whitens all but the `noise`, which has the precision of `count` readings. They `follow` its logarithm."""

    centre: Floats
    noise: int
    count: float
    follow: Floats
    root: Floats
    log_volume: float

    @staticmethod
    def at_mode(problem: Problem, mode: Mode) -> "Regression | None":
        """None where it doesn't apply."""
        block = problem.layout.blocks.get("sigma")
        if problem.model.errors.terms != ("sigma",) or block is None or block.levels or problem.layout.per_curve:
            return None
        if np.abs(mode.whitening.shared).max() > _WIDEST:
            return None
        noise, covariance = int(block.positions[0]), mode.whitening.shared @ mode.whitening.shared.T
        prior, others = problem.layout.priors[noise], np.arange(problem.size) != noise
        count, follow = 1 / (2 * covariance[noise, noise]), covariance[noise] / covariance[noise, noise]
        is_small = 1 < problem.size <= _MOST_DIMENSIONS and np.diagonal(covariance).max() < _WIDEST**2
        if not is_small or count - others.sum() < _LEAST_FREE or (prior.lower, prior.upper) != (0, np.inf):
            return None
        variances, axes = np.linalg.eigh((covariance - np.outer(follow, covariance[noise]))[others][:, others])
        if variances.min() <= 0:
            return None
        root = np.zeros((problem.size, problem.size - 1))
        root[others] = axes * np.sqrt(variances)
        return Regression(mode.point, noise, count, follow, root, float(np.log(variances).sum() / 2))

    def weighed(self, target: Target, count: int, rng: np.random.Generator) -> Draws:
        size = self.root.shape[1]
        half = _TEMPERED * (self.count - size) / 2
        gammas, scores = rng.standard_gamma(half, count), rng.standard_normal((size, count))
        scores *= np.sqrt(_DEGREES / rng.chisquare(_DEGREES, count))
        log_gammas = np.log(gammas)
        shifts = (math.log(_TEMPERED * self.count / 2) - log_gammas) / 2
        points = (self.centre[:, None] + self.follow[:, None] * shifts + self.root @ (scores * np.exp(shifts))).T
        constant = math.log(2) - math.lgamma(half) - self.log_volume - size / 2 * math.log(_DEGREES * math.pi)
        constant += math.lgamma((_DEGREES + size) / 2) - math.lgamma(_DEGREES / 2)
        density = constant + half * log_gammas - gammas - size * shifts
        density -= (_DEGREES + size) / 2 * np.log1p(np.einsum("ij,ij->j", scores, scores) / _DEGREES)
        return Draws(points, target.log_density(points) - density, np.ones((1, count)))
