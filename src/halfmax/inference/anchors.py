"""Points on the crest of a ridge: the best that the stiff coordinates can do, given the sloppy ones."""

from dataclasses import dataclass, field

import numpy as np

from halfmax.arrays import Floats, Integers
from halfmax.engine.problem import Problem
from halfmax.inference.opening import Opening
from halfmax.inference.whitening import curvature

_MOST_CURVATURES, _STEPS_PER_CURVATURE = 6, 3
# Squared distances from the crest, in sds: near enough to take the curvature as the crest's, and to stop stepping.
_NEAR, _THERE = 0.3, 0.01
_SHORTENINGS = (1.0, 0.4, 0.1, 0.02)
_LEAST_CURVATURE = 1e-2
# In sds, for third derivatives.
_NUDGE = 0.1


@dataclass(frozen=True)
class Anchor:
    """`centre` is an opened point. The lower triangle `root` turns the stiff offsets from it into normal scores.

    `tangents` are the slopes of the stiff coordinates by the sloppy, and `effort` counts the curvatures that it took.
    `bows` are by stiff coordinate and pair of the crest: how far its score is pushed by the product of theirs.
    """

    centre: Floats
    log_density: float
    log_mass: float
    root: Floats
    tangents: Floats
    bows: Floats
    effort: int


@dataclass(frozen=True)
class Crest:
    """`stiff` lists the positions that aren't `sloppy`, each after those that it depends on.

    Stiff coordinates can bend each other too. `pairs` holds those that do, as two rows of places in that list.
    """

    problem: Problem
    opening: Opening
    sloppy: Integers
    stiff: Integers
    pairs: Integers = field(default_factory=lambda: np.empty((2, 0), dtype=np.int64))

    def pulls(self, centres: Floats) -> tuple[Floats, Floats]:
        """The log density at opened points, and its slopes by the stiff coordinates."""
        density, gradient = self.problem.log_density_and_gradient(self.opening.closed(centres))
        slopes = np.where(np.isfinite(density)[..., None], gradient * self.opening.slopes(centres), 0)
        return density, slopes[..., self.stiff]

    def anchor(self, centre: Floats, root: Floats) -> Anchor | None:
        """By Newton's method, from guesses at both. A curvature costs many gradients, so each serves several steps."""
        density, pull = self.pulls(centre)
        if not np.isfinite(density):
            return None
        for effort in range(1, _MOST_CURVATURES + 1):
            centre, density, pull = self._stepped(centre, density, pull, root)
            precision, coupling = self._curvature(centre, pull, root)
            root = np.linalg.cholesky(precision[::-1, ::-1]).T[::-1, ::-1]
            if np.sum(np.linalg.solve(root.T, pull) ** 2) < _NEAR:
                centre, density, pull = self._stepped(centre, density, pull, root)
                log_width = np.log(self.opening.slopes(centre)[self.stiff] / np.diagonal(root)).sum()
                tangents = -np.linalg.solve(precision, coupling)
                bows = self.bows(centre, root, self.pairs)
                return Anchor(centre, float(density), float(density + log_width), root, tangents, bows, effort)
        return None

    def bows(self, centre: Floats, root: Floats, pairs: Integers) -> Floats:
        """From second differences of the gradient. Only a coordinate that comes after both of a pair is pushed."""
        if not pairs.size:
            return np.empty((len(root), 0))
        axes, (singles, places) = np.linalg.inv(root).T, np.unique(pairs, return_inverse=True)
        nudges = np.zeros((1 + len(singles) + pairs.shape[1], len(centre)))
        nudges[1:, self.stiff] = _NUDGE * np.vstack((axes[singles], axes[pairs].sum(axis=0)))
        density, pulls = self.pulls(centres := centre + np.stack((-nudges, nudges)))
        # The logit's Jacobian keeps an anchor off the bounds, but it is no part of an opened point's density.
        pulls = np.where(np.isfinite(density)[..., None], pulls + self.opening.bends(centres)[..., self.stiff], np.nan)
        changes = (pulls[:, 1:] - pulls[:, :1]).mean(axis=0) @ axes.T
        third = np.nan_to_num(changes[len(singles) :] - changes[places].sum(axis=0)).T / _NUDGE**2
        return np.asarray(third * (np.arange(len(root))[:, None] > pairs.max(axis=0)) / (1 + (pairs[0] == pairs[1])))

    def _stepped(self, centre: Floats, density: Floats, pull: Floats, root: Floats) -> tuple[Floats, Floats, Floats]:
        for _ in range(_STEPS_PER_CURVATURE):
            scores, move = np.linalg.solve(root.T, pull), np.zeros(len(centre))
            if scores @ scores < _THERE:
                break
            move[self.stiff] = np.linalg.solve(root, scores)
            for share in _SHORTENINGS:
                trial = centre + share * move / max(1, np.abs(move).max() / 2)
                trial_density, trial_pull = self.pulls(trial)
                if trial_density > density:
                    centre, density, pull = trial, trial_density, trial_pull
                    break
            if centre is not trial or share < 1:
                break
        return centre, density, pull

    def _curvature(self, centre: Floats, pull: Floats, root: Floats) -> tuple[Floats, Floats]:
        """Among the stiff coordinates, made positive, and between them and the sloppy."""
        stiff, slopes, steps = self.stiff, self.opening.slopes(centre), np.full(len(centre), 1e-3)
        steps[stiff] = np.clip(0.1 * slopes[stiff] / np.linalg.norm(root, axis=0), 1e-10, 1e-2)
        hessian = curvature(self.problem, self.opening.closed(centre), steps).symmetric() * np.outer(slopes, slopes)
        own = hessian[np.ix_(stiff, stiff)] - np.diag(pull * self.opening.bends(centre)[stiff])
        values, vectors = np.linalg.eigh(own)
        values = np.abs(values) + _LEAST_CURVATURE + 1e-14 * np.abs(values).max()
        return (vectors * values) @ vectors.T, hessian[np.ix_(stiff, self.sloppy)]
