"""Taking parameters with narrow bounds on a log scale, or on their own if they may be negative.

The data fix products and sums of such values. The samplers' logit scale would bend each of those into a ridge.
"""

from dataclasses import dataclass

import numpy as np
from scipy import special

from halfmax.arrays import Floats, Integers
from halfmax.engine.problem import Problem

# Bounds further apart than this ratio leave the logit close to a logarithm already.
_NARROW = 30
# This near a bound, as a share of the range, the logit goes straight on, so that every number stands for a point.
_EDGE = 1e-6
# A log of this ratio of the bounds stands for a linear scale.
_LINEAR = 1e-6


@dataclass(frozen=True)
class Opening:
    """In an opened point each `narrow` position runs from 0 at its lower bound to 1 at its upper.

    `spans` are the logs of those bounds' ratios.
    """

    narrow: Integers
    spans: Floats

    @staticmethod
    def of(problem: Problem) -> "Opening":
        lower, upper = np.array([(prior.lower, prior.upper) for prior in problem.layout.priors]).T
        bounded = np.isfinite(upper - lower) & (lower < upper)
        narrow = np.flatnonzero(bounded & ((lower < 0) | (upper <= _NARROW * lower)))
        return Opening(narrow, np.array([np.log(upper[i] / lower[i]) if lower[i] > 0 else _LINEAR for i in narrow]))

    def opened(self, points: Floats) -> Floats:
        own, opened = points[..., self.narrow], points.copy()
        inside = np.clip(own, special.logit(_EDGE), special.logit(1 - _EDGE))
        opened[..., self.narrow] = self._place(special.expit(inside))
        opened[..., self.narrow] += (own - inside) / self.slopes(opened)[..., self.narrow]
        return opened

    def closed(self, opened: Floats) -> Floats:
        points, (inside, share, _) = opened.copy(), self._within(opened)
        beyond = (opened[..., self.narrow] - inside) * self.slopes(opened)[..., self.narrow]
        points[..., self.narrow] = special.logit(share) + beyond
        return points

    def moved(self, points: Floats, moves: Floats) -> Floats:
        """Steps that begin as these do and go straight on among opened points, but stop short of the bounds."""
        opened = self.opened(points)
        own, moved = opened[..., self.narrow], opened + moves / self.slopes(opened)
        moved[..., self.narrow] = np.clip(moved[..., self.narrow], own / 5, 1 - (1 - own) / 5)
        return self.closed(moved)

    def slopes(self, opened: Floats) -> Floats:
        """Of `closed`."""
        slopes, (_, share, rise) = np.ones_like(opened), self._within(opened)
        slopes[..., self.narrow] = rise / (share * (1 - share))
        return slopes

    def bends(self, opened: Floats) -> Floats:
        """The slopes of the logs of those slopes."""
        bends, (_, share, rise) = np.zeros_like(opened), self._within(opened)
        bends[..., self.narrow] = self.spans + rise * (2 * share - 1) / (share * (1 - share))
        return bends

    def _place(self, share: Floats | float) -> Floats:
        return np.log1p(share * np.expm1(self.spans)) / self.spans

    def _within(self, opened: Floats) -> tuple[Floats, Floats, Floats]:
        """The narrow positions kept off their bounds, the values' shares of their ranges, and the slopes of those."""
        inside = np.clip(opened[..., self.narrow], self._place(_EDGE), self._place(1 - _EDGE))
        grown, whole = np.expm1(self.spans * inside), np.expm1(self.spans)
        return inside, grown / whole, self.spans * (1 + grown) / whole
