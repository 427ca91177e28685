"""A change of variables that lays a curved ridge straight, interpolated between anchors on its crest.

A sloppy coordinate becomes the normal score of its marginal. A stiff one becomes its offset from the crest, in sds
given those before it. The map is triangular, so its Jacobian is exact however rough the interpolation is.
"""

from dataclasses import dataclass

import numpy as np
from scipy import special

from halfmax.arrays import Floats
from halfmax.inference.anchors import Anchor, Crest
from halfmax.inference.diagnostics import normalised, quantiles
from halfmax.inference.splines import Spline, interpolated

_SCORES = np.linspace(-4, 4, 41)
# The marginals are fitted in rounds, to draws that are this much wider than the last fit.
_ROUNDS, _DRAWS, _WIDER = 3, 3000, 1.7
# This share of each marginal is flattened by this power, in case Laplace's approximation slights a far region.
_GUARD_SHARE, _GUARD_POWER = 0.02, 0.4
# Log masses are cut off this far under the highest, or a cliff would drag down the interpolation about it.
_FLOOR = 25
_FARTHEST_BOWED = 6


@dataclass(frozen=True)
class Chart:
    """`roots` holds, for each stiff coordinate, its slopes on the earlier ones and on the diagonal its log precision.

    `heights` holds the log density and the log mass. `marginals` are the quantiles at `_SCORES`.
    """

    crest: Crest
    centres: Spline
    roots: Spline
    bows: Spline
    heights: Spline
    marginals: Floats

    @staticmethod
    def through(crest: Crest, anchors: list[Anchor], rng: np.random.Generator) -> "Chart":
        centres, roots = np.array([each.centre for each in anchors]), np.array([each.root for each in anchors])
        knots, own = centres[:, crest.sloppy], np.arange(len(crest.stiff))
        diagonals = roots[:, own, own]
        roots /= diagonals[..., None]
        roots[:, own, own] = np.log(diagonals)
        logs = np.array([(each.log_density, each.log_mass) for each in anchors])
        heights = Spline.through(knots, np.maximum(logs, logs.max(axis=0) - _FLOOR), cubic=False)
        return Chart(
            crest,
            Spline.through(knots, centres[:, crest.stiff], cubic=True),
            Spline.through(knots, roots.reshape(len(anchors), -1), cubic=False),
            Spline.through(knots, np.array([each.bows.ravel() for each in anchors]), cubic=False),
            heights,
            _marginals(heights, rng),
        )

    def places(self, scores: Floats) -> Floats:
        """The sloppy coordinates that have these scores."""
        return _warped(scores, self.marginals)[0]

    def guess(self, places: Floats) -> tuple[Floats, Floats]:
        """What the `centre` and `root` of an anchor at each of these places would be."""
        count, centres = len(self.crest.stiff), np.empty((len(places), self.crest.problem.size))
        centres[:, self.crest.sloppy], centres[:, self.crest.stiff] = places, self.centres(places)
        roots = self.roots(places).reshape(-1, count, count)
        diagonals = np.exp(np.diagonal(roots, axis1=1, axis2=2))
        return centres, (np.tril(roots, -1) + np.eye(count)) * diagonals[..., None]

    def to_points(self, straight: Floats) -> tuple[Floats, Floats]:
        """With the log Jacobian."""
        crest, opened = self.crest, np.empty_like(straight)
        places, log_stretch = _warped(straight[:, crest.sloppy], self.marginals)
        basis, offsets = self.roots.basis(places), np.empty((len(straight), len(crest.stiff)))
        for index, position in enumerate(crest.stiff):
            explained, log_precision = self._given(basis, offsets, straight, index)
            offsets[:, index] = straight[:, position] * np.exp(-log_precision) + explained
            log_stretch -= log_precision
        opened[:, crest.sloppy], opened[:, crest.stiff] = places, self.centres(places) + offsets
        return crest.opening.closed(opened), log_stretch + np.log(crest.opening.slopes(opened)).sum(axis=1)

    def straightened(self, points: Floats) -> tuple[Floats, Floats]:
        """The inverse of `to_points`, with the same log Jacobian."""
        crest, straight = self.crest, np.zeros_like(points)
        opened = crest.opening.opened(points)
        places, log_stretch = opened[:, crest.sloppy], np.log(crest.opening.slopes(opened)).sum(axis=1)
        for position, marginal in zip(crest.sloppy, self.marginals, strict=True):
            straight[:, position], slope = interpolated(opened[:, position], marginal, _SCORES)
            log_stretch -= np.log(slope)
        basis, offsets = self.roots.basis(places), opened[:, crest.stiff] - self.centres(places)
        for index, position in enumerate(crest.stiff):
            explained, log_precision = self._given(basis, offsets, straight, index)
            straight[:, position] = (offsets[:, index] - explained) * np.exp(log_precision)
            log_stretch -= log_precision
        return straight, log_stretch

    def _given(self, basis: Floats, offsets: Floats, straight: Floats, index: int) -> tuple[Floats, Floats]:
        """The part of one offset that the earlier ones explain, and the log precision of the rest."""
        stiff, pairs, earlier = self.crest.stiff, self.crest.pairs, np.flatnonzero(self.crest.pairs.max(axis=0) < index)
        row = basis @ self.roots.coefficients[:, index * len(stiff) + np.arange(index + 1)]
        # Noise terms trade off along bends, which the proposal follows best in the terms themselves.
        if stiff[index] in self.crest.problem.layout.positions_of("noise"):
            return np.zeros(len(row)), row[:, -1]
        bows = basis @ self.bows.coefficients[:, index * pairs.shape[1] + earlier]
        products = np.clip(straight[:, stiff[pairs[:, earlier]]], -_FARTHEST_BOWED, _FARTHEST_BOWED).prod(axis=1)
        pushed = np.einsum("ij,ij->i", bows, products) * np.exp(-row[:, -1])
        return pushed - np.einsum("ij,ij->i", row[:, :-1], offsets[:, :index]), row[:, -1]


def _warped(scores: Floats, marginals: Floats) -> tuple[Floats, Floats]:
    places, slopes = np.stack(
        [interpolated(own, _SCORES, each) for own, each in zip(scores.T, marginals, strict=True)], -1
    )
    return places, np.log(slopes).sum(axis=1)


def _marginals(heights: Spline, rng: np.random.Generator) -> Floats:
    """By importance sampling of the interpolated mass, which is taken to fall away beyond the anchors."""
    low, high = heights.knots.min(axis=0), heights.knots.max(axis=0)
    # Anchors crowd where the ridge is narrow, so they are a fair first guess.
    marginals = np.quantile(np.vstack((low - 1, heights.knots, high + 1)), np.linspace(0, 1, len(_SCORES)), axis=0).T
    least_gaps = 1e-4 * _SCORES
    for _ in range(_ROUNDS):
        scores = rng.standard_normal((_DRAWS, len(low)))
        places, log_stretch = _warped(_WIDER * scores, marginals + least_gaps)
        log_mass = heights(places)[:, 1] - 2 * np.abs(places - np.clip(places, low, high)).sum(axis=1)
        log_volume = log_stretch + np.sum(scores**2, axis=1) / 2
        weights = (1 - _GUARD_SHARE) * normalised(log_mass + log_volume)
        weights += _GUARD_SHARE * normalised(_GUARD_POWER * log_mass + log_volume)
        marginals = np.array([quantiles(own, weights, special.ndtr(_SCORES).tolist()) for own in places.T])
    return marginals + least_gaps
