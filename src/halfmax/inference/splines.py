"""Interpolating between scattered points in a few dimensions."""

from dataclasses import dataclass

import numpy as np

from halfmax.arrays import Floats

# Most effects add up over the coordinates, so what is learnt along one axis is trusted far from it.
_JOINT_SHARE = 0.1
# Values are not exact, and two knots close together must not make a steep slope of their errors.
_NUGGET = 1e-3


@dataclass(frozen=True)
class Spline:
    """A polyharmonic spline. A `cubic` one is smooth and goes straight on beyond its knots.

    The other kind is linear between knots and level beyond them, so it never overshoots.
    """

    knots: Floats
    coefficients: Floats
    cubic: bool

    @staticmethod
    def through(knots: Floats, values: Floats, *, cubic: bool) -> "Spline":
        rows, count = _basis(knots, knots, cubic), len(knots)
        system = np.vstack((rows, np.pad(rows[:, count:].T, ((0, 0), (0, rows.shape[1] - count)))))
        system[np.diag_indices(len(system))] += np.where(np.arange(len(system)) < count, _NUGGET, -1e-9)
        wanted = np.concatenate((values, np.zeros((len(system) - count, *values.shape[1:]))))
        return Spline(knots, np.linalg.solve(system, wanted), cubic)

    def basis(self, places: Floats) -> Floats:
        return _basis(places, self.knots, self.cubic)

    def __call__(self, places: Floats) -> Floats:
        return self.basis(places) @ self.coefficients


def _basis(places: Floats, knots: Floats, cubic: bool) -> Floats:
    apart, squares = np.zeros((2, len(places), len(knots)))
    for own, theirs in zip(places.T, knots.T, strict=True):
        gaps = np.abs(own[:, None] - theirs)
        apart += gaps * gaps * gaps if cubic else gaps
        squares += gaps * gaps
    ones = np.ones((len(places), 1))
    if cubic:
        return np.hstack((apart + _JOINT_SHARE * squares * np.sqrt(squares), ones, places))
    return np.hstack((-apart - _JOINT_SHARE * np.sqrt(squares), ones))


def interpolated(values: Floats, knots: Floats, images: Floats) -> tuple[Floats, Floats]:
    """A piecewise linear map that goes straight on beyond its knots, and its slope."""
    piece = np.searchsorted(knots[1:-1], values)
    slope = (np.diff(images) / np.diff(knots))[piece]
    return images[piece] + slope * (values - knots[piece]), slope
