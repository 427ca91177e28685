"""A distribution fitted to weighted draws: the proposal of the importance sampler.

Each coordinate is a skewed variable whose centre and width depend on those before it. The noise terms come first, so
it can follow the funnels that they make and the bends along which they trade off.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np
from scipy import special

from halfmax.arrays import Floats, Integers
from halfmax.inference.chart import Chart
from halfmax.inference.diagnostics import effective_size, quantiles
from halfmax.inference.modes import Mode
from halfmax.inference.splines import interpolated

# Wide draws keep the weights bounded where the rest are too narrow. A few are wide in every direction, and more in one
# alone, since a missed tail is mostly that of one term.
_GUARD_SHARE, _GUARD_WIDTH, _GUARD_DEGREES = 0.06, 1.3, 3.0
_ONE_WIDE_SHARE, _ONE_WIDTH = 0.45, 3.0
# The normal scores at which a coordinate's quantiles are matched.
_KNOTS = np.array([-2.2, -1.4, -0.7, 0.0, 0.7, 1.4, 2.2])
# Bends and changes of width are shrunk as if this many draws had shown none.
_DOUBT = 40.0
# Only this many of the first coordinates bend the later ones.
_MOST_BENDING = 14
# A coefficient that lies within about the root of this many standard errors of zero is shrunk nearly to it.
_SPARSENESS = 2.0
# Points whose scores on a chart have a mean or an sd over this are from quite another posterior.
_ALIKE = 4.0


type Dependence = Callable[[Floats], list[tuple[int, Integers]]]


class Target(Protocol):
    """A log density over unbounded points, whose integral is the evidence."""

    @property
    def size(self) -> int: ...

    @property
    def work(self) -> int:
        """The cost of one evaluation, in readings."""

    def log_density(self, points: Floats) -> Floats: ...

    def dependence(self, sds: Floats) -> list[tuple[int, Integers]]:
        """Each position, after the positions that it depends on, which come with it."""


@dataclass(frozen=True)
class Coordinate:
    """Its centre is linear in its `parents`, and bends with the first few of them, as its log width does."""

    position: int
    parents: Integers
    centre: Floats
    log_width: Floats
    quantiles: Floats

    def given(self, features: "_Features") -> tuple[Floats, Floats]:
        return self.centre @ features.for_centre(self.parents), self.log_width @ features.for_width(self.parents)


class _Features:
    """Standardised coordinates in rows, with the functions of them that the regressions use."""

    def __init__(self, size: int, count: int) -> None:
        self.plain, self._bent, self._bounded = np.empty((3, size, count))
        self._ones = np.ones((1, count))

    def fill(self, position: int, values: Floats) -> None:
        root = np.sqrt(1 + values**2 / 4)
        self.plain[position], self._bent[position], self._bounded[position] = values, 4 * root - 4.4, values / root

    def for_centre(self, parents: Integers) -> Floats:
        # Slopes change with the first parent, as those of an effect do with its spread.
        crossed = self._bounded[parents[:1]] * self.plain[parents[1:_MOST_BENDING]] if len(parents) else self._ones[:0]
        return np.concatenate((self._ones, self.plain[parents], self._bent[parents[:_MOST_BENDING]], crossed))

    def for_width(self, parents: Integers) -> Floats:
        bounded = self._bounded[parents[:_MOST_BENDING]]
        return np.concatenate((self._ones, bounded, bounded**2 / 2 - 0.3))


@dataclass(frozen=True)
class Proposal:
    """With a `chart`, all the rest describes the points as that straightens them."""

    mean: Floats
    sd: Floats
    coordinates: tuple[Coordinate, ...]
    chart: Chart | None = None

    @staticmethod
    def at_mode(mode: Mode) -> "Proposal":
        """Laplace's approximation, with heavy tails."""
        return Proposal._normal(mode.point, mode.whitening.times(np.eye(len(mode.point))))

    @staticmethod
    def along(chart: Chart, like: Floats | None, rng: np.random.Generator) -> "Proposal":
        """Laplace's approximation all along a ridge, or the shape across it of points `like` the wanted ones."""
        problem, sloppy = chart.crest.problem, chart.crest.sloppy
        if like is not None:
            straight = chart.straightened(like)[0]
            straight[:, sloppy] = rng.standard_normal((len(like), len(sloppy)))
            if np.abs(straight.mean(axis=0)).max() < _ALIKE and straight.std(axis=0).max() < _ALIKE:
                return Proposal.fitted(problem.dependence, chart.to_points(straight)[0], chart=chart)
        return replace(Proposal._normal(np.zeros(problem.size), np.eye(problem.size)), chart=chart)

    @staticmethod
    def _normal(mean: Floats, whitening: Floats) -> "Proposal":
        sd = np.linalg.norm(whitening, axis=0)
        root = np.linalg.qr(whitening / sd, mode="r").T
        slopes, coordinates = np.eye(len(sd)) - np.diagonal(root)[:, None] * np.linalg.inv(root), []
        for position in range(len(sd)):
            flat = np.zeros(min(position, _MOST_BENDING))
            centre = np.concatenate(([0], slopes[position, :position], flat, flat[1:]))
            log_width = np.concatenate(([np.log(abs(root[position, position]))], flat, flat))
            coordinates.append(Coordinate(position, np.arange(position), centre, log_width, _KNOTS))
        return Proposal(mean, sd, tuple(coordinates))

    @staticmethod
    def fitted(
        dependence: Dependence, points: Floats, weights: Floats | None = None, chart: Chart | None = None
    ) -> "Proposal":
        weights = np.full(len(points), 1 / len(points)) if weights is None else weights
        kept = weights > 1e-4 / len(weights)
        points, weights = points[kept], weights[kept] / weights[kept].sum()
        order = dependence(_moments(points, weights)[1])
        if chart:
            order, points = _led_by(chart.crest.sloppy, order), chart.straightened(points)[0]
        mean, sd = _moments(points, weights)
        features = _Features(len(mean), len(points))
        for position, values in enumerate(((points - mean) / sd).T):
            features.fill(position, values)
        return Proposal(mean, sd, tuple(_fitted(*each, features, weights) for each in order), chart)

    def moved(self, scores: Floats) -> "Proposal":
        """The same about the point that has these scores. Later coordinates follow earlier ones as before."""
        shifts = [interpolated(scores[[each.position]], _KNOTS, each.quantiles)[0] for each in self.coordinates]
        moved = (
            replace(each, quantiles=each.quantiles + shift - each.quantiles[len(_KNOTS) // 2])
            for each, shift in zip(self.coordinates, shifts, strict=True)
        )
        return replace(self, coordinates=tuple(moved))

    def sample(self, count: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """Points, and the log density of each."""
        scores = _base_draws(len(self.mean), count, rng)
        points, log_stretch = self.from_scores(scores.T)
        return points, _base_density(scores) - log_stretch

    def log_density(self, points: Floats) -> Floats:
        scores, log_stretch = self.to_scores(points)
        return _base_density(scores.T) - log_stretch

    def from_scores(self, scores: Floats) -> tuple[Floats, Floats]:
        """Standard normal scores become points like those that were fitted. With them comes the log Jacobian."""
        features, log_stretch = _Features(len(self.mean), len(scores)), np.full(len(scores), np.log(self.sd).sum())
        for each in self.coordinates:
            centre, log_width = each.given(features)
            skewed, slope = interpolated(scores[:, each.position], _KNOTS, each.quantiles)
            features.fill(each.position, centre + np.exp(log_width) * skewed)
            log_stretch += log_width + np.log(slope)
        points = self.mean + self.sd * features.plain.T
        points, charted = self.chart.to_points(points) if self.chart else (points, 0.0)
        return points, log_stretch + charted

    def to_scores(self, points: Floats) -> tuple[Floats, Floats]:
        """The inverse of `from_scores`, with the same log Jacobian."""
        features, log_stretch = _Features(len(self.mean), len(points)), np.full(len(points), np.log(self.sd).sum())
        scores = np.empty(points.T.shape)
        points, charted = self.chart.straightened(points) if self.chart else (points, 0.0)
        for each in self.coordinates:
            values = (points[:, each.position] - self.mean[each.position]) / self.sd[each.position]
            centre, log_width = each.given(features)
            scores[each.position], slope = interpolated((values - centre) / np.exp(log_width), each.quantiles, _KNOTS)
            features.fill(each.position, values)
            log_stretch += log_width - np.log(slope)
        return scores.T, log_stretch + charted


def _moments(points: Floats, weights: Floats) -> tuple[Floats, Floats]:
    mean = weights @ points
    return mean, np.sqrt(weights @ (points - mean) ** 2) + 1e-12


def _led_by(first: Integers, order: list[tuple[int, Integers]]) -> list[tuple[int, Integers]]:
    """The same order with these positions moved to its head, as parents of all the rest."""
    rest = [(each, np.append(first, parents[~np.isin(parents, first)])) for each, parents in order if each not in first]
    return [(int(position), first[:index]) for index, position in enumerate(first)] + rest


def _fitted(position: int, parents: Integers, features: _Features, weights: Floats) -> Coordinate:
    """Weighted regressions of the centre and of the log width, in turn."""
    values, doubt = features.plain[position], _DOUBT / effective_size(weights)
    for_centre, for_width = features.for_centre(parents), features.for_width(parents)
    centre_penalty = np.diag(np.where(np.arange(len(for_centre)) > len(parents), doubt / 4, 1e-13))
    width_penalty = np.diag(np.where(np.arange(len(for_width)) > 0, 4 * doubt, 0))
    information = 2 * (for_width * weights) @ for_width.T
    log_width, precise = np.zeros(len(for_width)), weights
    for turn in range(2):
        weighted = for_centre * precise
        centre = np.linalg.solve(weighted @ for_centre.T + centre_penalty, weighted @ values)
        residuals = values - centre @ for_centre
        if turn == 0:
            log_width[0] = 0.5 * np.log(weights @ residuals**2 + 1e-24)
        for _ in range(3):
            # Scoring steps under Student-t tails, so that one far draw can't set a width.
            squares = residuals**2 * np.exp(-2 * log_width @ for_width)
            pull = for_width @ (weights * (10.8 * squares / (8 + squares) - 1)) - width_penalty @ log_width
            log_width += np.linalg.solve(information + width_penalty, pull)
        widths = np.exp(log_width @ for_width)
        precise = weights / widths**2 / (weights @ widths**-2)
        if turn == 0:
            # Most coordinates have little to do with each other, and chance slopes would waste draws.
            chance = _SPARSENESS / effective_size(weights)
            centre_penalty = np.diag(np.append(0, chance / (weights @ widths**-2) / (centre[1:] ** 2 + 1e-12)))
            width_penalty = np.diag(np.append(0, chance / (log_width[1:] ** 2 + 1e-12)))
    matched = quantiles(residuals / widths, weights, special.ndtr(_KNOTS).tolist())
    # Few draws fix the outer quantiles, so those lean towards a normal's.
    trust = 1 / (1 + 3 * doubt)
    return Coordinate(position, parents, centre, log_width, trust * matched + (1 - trust) * 1.1 * _KNOTS)


def _degrees(size: int) -> float:
    """Heavy tails waste more draws the more dimensions there are."""
    return 6.0 + size


def _base_draws(size: int, count: int, rng: np.random.Generator) -> Floats:
    kind = rng.random(count)
    guard, one_wide = kind < _GUARD_SHARE, np.flatnonzero(kind > 1 - _ONE_WIDE_SHARE)
    degrees = np.where(guard, _GUARD_DEGREES, _degrees(size))
    scores = rng.standard_normal((size, count)) * np.where(guard, _GUARD_WIDTH, 1)
    scores[rng.integers(size, size=len(one_wide)), one_wide] *= _ONE_WIDTH
    return scores * np.sqrt(degrees / rng.chisquare(degrees))


def _base_density(scores: Floats) -> Floats:
    size, total = len(scores), np.einsum("ij,ij->j", scores, scores)

    def student(share: float, squares: Floats, degrees: float) -> Floats:
        constant = special.gammaln((degrees + size) / 2) - special.gammaln(degrees / 2)
        constant += np.log(share) - size / 2 * np.log(degrees * np.pi)
        return np.asarray(constant - (degrees + size) / 2 * np.log1p(squares / degrees))

    parts = np.vstack(
        (
            student(1 - _GUARD_SHARE - _ONE_WIDE_SHARE, total, _degrees(size)),
            student(_GUARD_SHARE / _GUARD_WIDTH**size, total / _GUARD_WIDTH**2, _GUARD_DEGREES),
            student(_ONE_WIDE_SHARE / size / _ONE_WIDTH, total - (1 - _ONE_WIDTH**-2) * scores**2, _degrees(size)),
        )
    )
    largest = parts.max(axis=0)
    return np.asarray(largest + np.log(np.exp(parts - largest).sum(axis=0)))
