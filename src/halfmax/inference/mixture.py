"""A mixture of Student-t distributions, fitted to weighted draws: the proposal of the importance sampler."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from halfmax.arrays import Floats

# One wide component with a small share keeps the weights bounded where the others are too narrow.
_GUARD_SHARE, _GUARD_WIDTH, _GUARD_DEGREES = 0.08, 1.6, 3.0
_EM_STEPS = 12


@dataclass(frozen=True)
class Component:
    share: float
    centre: Floats
    root: Floats  # lower triangular; times its transpose it is the scale matrix
    degrees: float

    def log_density(self, points: Floats) -> Floats:
        size, degrees = len(self.centre), self.degrees
        white = (points - self.centre) @ np.linalg.inv(self.root).T
        constant = special.gammaln((degrees + size) / 2) - special.gammaln(degrees / 2)
        constant += np.log(self.share) - size / 2 * np.log(degrees * np.pi) - np.log(np.diagonal(self.root)).sum()
        return np.asarray(constant - (degrees + size) / 2 * np.log1p(np.einsum("ij,ij->i", white, white) / degrees))


@dataclass(frozen=True)
class Mixture:
    components: tuple[Component, ...]

    @staticmethod
    def standard(size: int) -> "Mixture":
        whole = Component(1.0, np.zeros(size), np.eye(size), _degrees(size))
        return _guarded([whole], whole)

    @staticmethod
    def fitted(points: Floats, weights: Floats, count: int) -> "Mixture":
        """Weighted expectation-maximisation, from slices across the draws' longest axis."""
        whole = _component(points, weights)
        along = points @ np.linalg.eigh(whole.root @ whole.root.T)[1][:, -1]
        order = np.argsort(along)
        rank = np.empty(len(points))
        rank[order] = np.cumsum(weights[order])
        member = np.minimum(rank * count, count - 1).astype(int) == np.arange(count)[:, None]
        components = [whole]
        for _ in range(_EM_STEPS if count > 1 else 0):
            parts = [part for part in member * weights if _effective(part) > 2 * points.shape[1] + 5]
            components = [_component(points, part) for part in parts] or [whole]
            densities = np.array([component.log_density(points) for component in components])
            member = special.softmax(densities, axis=0)
        return _guarded(components, whole)

    def sample(self, count: int, rng: np.random.Generator) -> Floats:
        shares = np.array([component.share for component in self.components])
        batches = []
        for component, size in zip(self.components, rng.multinomial(count, shares / shares.sum()), strict=True):
            stretch = np.sqrt(component.degrees / rng.chisquare(component.degrees, (size, 1)))
            batches.append(
                component.centre + stretch * rng.standard_normal((size, len(component.centre))) @ component.root.T
            )
        return np.vstack(batches)

    def log_density(self, points: Floats) -> Floats:
        return np.asarray(np.logaddexp.reduce([component.log_density(points) for component in self.components]))


def _degrees(size: int) -> float:
    """Heavy tails waste more draws the more dimensions there are."""
    return 6.0 + size


def _effective(weights: Floats) -> float:
    return float(weights.sum() ** 2 / (weights @ weights + 1e-300))


def _component(points: Floats, weights: Floats) -> Component:
    share, size = float(weights.sum()), points.shape[1]
    centre = weights @ points / share
    offsets = points - centre
    covariance = (offsets.T * weights) @ offsets / share
    # With few effective draws, lean towards the diagonal so that no direction collapses.
    lean = min(1.0, 1 / _effective(weights))
    covariance += np.diag(lean * np.diagonal(covariance) + 1e-9)
    return Component(share, centre, np.linalg.cholesky(covariance), _degrees(size))


def _guarded(components: list[Component], whole: Component) -> Mixture:
    scale = (1 - _GUARD_SHARE) / sum(component.share for component in components)
    kept = [Component(each.share * scale, each.centre, each.root, each.degrees) for each in components]
    return Mixture((*kept, Component(_GUARD_SHARE, whole.centre, whole.root * _GUARD_WIDTH, _GUARD_DEGREES)))
