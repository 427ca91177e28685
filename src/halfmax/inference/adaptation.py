"""Fitting a mixture to a posterior from pilot draws (population Monte Carlo)."""

import numpy as np

from halfmax.arrays import Floats
from halfmax.inference.diagnostics import effective_size, normalised
from halfmax.inference.mixture import Draws, Mixture
from halfmax.inference.proposal import Proposal, Target
from halfmax.inference.sample import Progress

# Under this share of effective draws NUTS is cheaper.
HOPELESS = 0.04
_ROUNDS = 8
# This share of the draws is spread evenly over the parts, so that a light one still covers its own tails.
_EVEN_SHARE = 0.4
_MOST_FITTED = 3000
# A missed tail is placed by this many of the heaviest draws, of which those count that lie in the heaviest's direction.
_HEAVIEST, _LEAST_COSINE = 50, 0.4


class Adaptation:
    """The `mixture` so far, and the best `share` of effective draws that any pilot had."""

    def __init__(self, target: Target, starts: list[Proposal]) -> None:
        self.mixture, self.share = Mixture.even(*starts), 0.0
        self._target, self._pilot = target, max(1500, 50 * target.size)
        # The pilots so far, with their weights for each part, and each part's mass.
        self._points, self._weights = np.empty((0, target.size)), np.empty((len(starts), 0))
        self._masses = np.zeros(len(starts))

    def settle(self, rng: np.random.Generator, progress: Progress, *, rough: bool) -> None:
        """A series of pilots, each from the last fit."""
        enough, total = max(1300, 40 * self._target.size) * len(self.mixture.parts), 0.0
        for number in range(_ROUNDS):
            progress("fitting a proposal", number / _ROUNDS)
            total += self.pilot(rng)
            if self.share == 0 or (number >= 3 and self.share < HOPELESS / 2):
                break
            if total > enough / 3 if rough else total > enough and number > 0:
                break

    def pilot(self, rng: np.random.Generator) -> float:
        """Draw from all parts alike, and learn from it. Gives the effective size."""
        parts = self.mixture.parts
        draws = Mixture.even(*parts).weighed(self._target, self._pilot * len(parts), rng)
        if np.isfinite(draws.log_weights).mean() < 0.1:
            self.share = 0.0
            return 0.0
        self.learn(draws)
        size = effective_size(normalised(draws.log_weights))
        self.share = max(self.share, size / len(draws.points))
        return size

    def learn(self, draws: Draws) -> None:
        """Refit each part to the draws that it is responsible for."""
        weights, rows = normalised(draws.log_weights), []
        for own in draws.responsibilities:
            # Each batch counts by its effective size, so the early and poor ones soon fade.
            mass = own * weights + 1e-300
            rows.append(effective_size(mass / mass.sum()) * _flattened(draws.log_weights, own.sum() / 5, own))
        self._points = np.vstack((self._points, draws.points))
        self._weights = np.hstack((self._weights / 1.5, rows))
        self._masses = self._masses / 1.5 + effective_size(weights) * draws.responsibilities @ weights
        self._mix([self._fitted(*each) for each in zip(self.mixture.parts, self._weights, strict=True)])

    def widen(self, draws: Draws) -> None:
        """Add a part about the heaviest of these draws, which lie where the mixture is too thin."""
        heaviest = draws.heaviest(_HEAVIEST)
        nearest = self.mixture.parts[draws.responsibilities[:, heaviest[0]].argmax()]
        scores = nearest.to_scores(draws.points[heaviest])[0]
        directions = scores / np.linalg.norm(scores, axis=1, keepdims=True)
        weights = (directions @ directions[0] > _LEAST_COSINE) * _flattened(draws.log_weights[heaviest], _HEAVIEST / 3)
        centre = np.average(scores, axis=0, weights=weights)
        # In most coordinates those draws differ from the rest only by chance.
        part = nearest.moved(np.where(np.abs(centre) > 1, centre, 0))
        self._weights = np.vstack((self._weights, np.zeros(len(self._points))))
        self._masses = np.append(self._masses, 0)
        self._mix([*self.mixture.parts, part])

    def _fitted(self, part: Proposal, weights: Floats) -> Proposal:
        """Light points would only cost time, so one stands for several."""
        counts = _MOST_FITTED * weights / weights.sum()
        kept = np.diff(np.floor(np.cumsum(np.minimum(counts, 1))), prepend=0) > 0
        return Proposal.fitted(self._target.dependence, self._points[kept], np.maximum(counts[kept], 1), part.chart)

    def _mix(self, parts: list[Proposal]) -> None:
        shares = (1 - _EVEN_SHARE) * self._masses / self._masses.sum() + _EVEN_SHARE / len(parts)
        self.mixture = Mixture(tuple(parts), shares)


def _flattened(log_weights: Floats, least_size: float, factors: Floats | float = 1.0) -> Floats:
    """Weights raised to a power low enough that a few of them don't decide the next proposal alone."""
    log_factors = np.log(factors + 1e-300)
    for power in 0.8 ** np.arange(30):
        weights = normalised(power * log_weights + log_factors)
        if effective_size(weights) >= least_size:
            break
    return weights
