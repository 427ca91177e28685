"""The linear map under which a posterior looks roughly standard normal.

Curves depend on each other only through the shared parameters, so the map is kept in blocks, and both finding
and applying it take time in proportion to the number of curves.
"""

from dataclasses import dataclass, replace

import numpy as np

from halfmax.arrays import Floats
from halfmax.engine.layout import Layout
from halfmax.engine.problem import Problem


@dataclass(frozen=True)
class Blocks:
    """A lower block-triangular matrix, or the lower half of a symmetric one.

    `shared` is (shared, shared), `coupling` is (curves, own, shared) and `own` is (curves, own, own).
    """

    shared: Floats
    coupling: Floats
    own: Floats

    def _split(self, vectors: Floats) -> tuple[Floats, Floats]:
        count = len(self.shared)
        return vectors[..., :count], vectors[..., count:].reshape(*vectors.shape[:-1], *self.own.shape[:2])

    def times(self, vectors: Floats) -> Floats:
        if not self.own.size:
            return vectors @ self.shared.T
        shared, own = self._split(vectors)
        mapped = np.einsum("cij,...j->...ci", self.coupling, shared) + np.einsum("cij,...cj->...ci", self.own, own)
        return np.concatenate((shared @ self.shared.T, mapped.reshape(*shared.shape[:-1], -1)), axis=-1)

    def transposed_times(self, vector: Floats) -> Floats:
        if not self.own.size:
            return vector @ self.shared
        shared, own = self._split(vector)
        first = shared @ self.shared + np.einsum("cij,ci->j", self.coupling, own)
        return np.concatenate((first, np.einsum("cij,ci->cj", self.own, own).ravel()))

    def solve(self, vectors: Floats) -> Floats:
        shared, own = self._split(vectors)
        first = shared @ np.linalg.inv(self.shared).T
        rest = own - np.einsum("cij,...j->...ci", self.coupling, first)
        mapped = np.einsum("cij,...cj->...ci", np.linalg.inv(self.own), rest)
        return np.concatenate((first, mapped.reshape(*shared.shape[:-1], -1)), axis=-1)

    def diagonal(self) -> Floats:
        return np.concatenate((np.diagonal(self.shared), np.diagonal(self.own, axis1=1, axis2=2).ravel()))

    def symmetric(self) -> Floats:
        """The whole matrix of which this is the lower half."""
        coupling = self.coupling.reshape(-1, len(self.shared))
        own = np.einsum("cij,cd->cidj", self.own, np.eye(len(self.own))).reshape(len(coupling), len(coupling))
        return np.block([[self.shared, coupling.T], [coupling, own]])

    def log_determinant(self) -> float:
        return float(np.linalg.slogdet(self.shared)[1] + (np.linalg.slogdet(self.own)[1].sum() if self.own.size else 0))


def curvature(problem: Problem, point: Floats, steps: Floats, gradient: Floats | None = None) -> Blocks:
    """Minus the Hessian of the log density, from differences of gradients. All curves are nudged at once.

    Given the `gradient` at the point, the differences are taken to one side, which is rougher and costs half.
    """
    shared, own = problem.layout.shared, problem.layout.per_curve
    curves = len(problem.tracks.wells) if own else 0
    colours = np.concatenate((np.arange(shared), shared + np.tile(np.arange(own), curves)))
    nudges = np.where(colours == np.arange(shared + own)[:, None], steps, 0)
    sides = (nudges, -nudges) if gradient is None else (nudges,)
    densities, gradients = problem.log_density_and_gradient(point + np.stack(sides))
    with np.errstate(all="ignore"):
        change = (gradients[1] - gradients[0]) / 2 if gradient is None else gradient - gradients[0]
    change = np.where(np.isfinite(densities).all(axis=0)[:, None], change, 0)
    by_shared = change[:shared] / steps[:shared, None]
    coupling = by_shared[:, shared:].T.reshape(curves, own, shared)
    blocks = change[shared:, shared:].T.reshape(curves, own, own) / steps[shared:].reshape(curves, 1, own)
    corner = by_shared[:, :shared]
    return Blocks((corner + corner.T) / 2, coupling, (blocks + blocks.mT) / 2)


def from_curvature(hessian: Blocks, damping: float) -> Blocks:
    """W such that W W' inverts the curvature, with its eigenvalues made positive and raised by `damping`."""
    if not hessian.own.size:
        return replace(hessian, shared=_power(hessian.shared, -0.5, damping))
    own = _power(hessian.own, -0.5, damping)
    pulled = own @ hessian.coupling
    shared = _power(hessian.shared - np.einsum("cij,cik->jk", pulled, pulled), -0.5, damping)
    return Blocks(shared, -own @ pulled @ shared, own)


def from_draws(layout: Layout, points: Floats) -> Blocks:
    """W such that W W' is the covariance of the draws."""
    centred = (points - points.mean(axis=0)) / np.sqrt(len(points))
    first = centred[:, : layout.shared]
    rest = centred[:, layout.shared :].reshape(
        len(points), len(layout.tracks.wells) if layout.per_curve else 0, layout.per_curve
    )
    shared = _power(first.T @ first, 0.5, 1e-24)
    white = np.linalg.solve(shared, first.T).T
    coupling = np.einsum("nci,nj->cij", rest, white)
    return Blocks(shared, coupling, _power(np.einsum("nci,ncj->cij", rest, rest) - coupling @ coupling.mT, 0.5, 1e-24))


def _power(symmetric: Floats, exponent: float, added: float) -> Floats:
    values, vectors = np.linalg.eigh(symmetric)
    return np.asarray((vectors * (np.abs(values[..., None, :]) + added) ** exponent) @ vectors.mT)
