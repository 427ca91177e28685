"""Finding the peaks of a posterior, from several starts that come from the data."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from halfmax.arrays import Floats, Integers
from halfmax.engine.problem import Problem
from halfmax.inference.starts import usual_starts
from halfmax.inference.whitening import Blocks, curvature, from_curvature

# More modes than this are unlikely to be all that there are, so they are not weighed.
MOST_MODES = 8
# In log density, under the highest peak.
FAR_BELOW = 25
_MAX_ITERATIONS, _ITERATIONS_HELD = 400, 12
# No direction is taken to be wider than ten units of the log scale.
_LEAST_DAMPING = 1e-2
# A peak with less than this share of the best one's mass can't move a 95% interval.
_NEGLIGIBLE_MASS = 2e-3
_MOST_ASCENDED, _SMALL_WORK, _SAME_PLACE = 30, 5000, 1e-3


@dataclass(frozen=True)
class Mode:
    point: Floats
    log_density: float
    whitening: Blocks

    @cached_property
    def log_mass(self) -> float:
        """Laplace's approximation, up to a constant."""
        return self.log_density + self.whitening.log_determinant()

    def holds(self, point: Floats, within: float = 1.0) -> bool:
        return float(np.sum(self.whitening.solve(point - self.point) ** 2)) < within**2

    def is_new(self, known: Sequence["Mode"]) -> bool:
        return not any(other is self or other.holds(self.point) for other in known)


def find_modes(
    problem: Problem, rng: np.random.Generator, starts: Floats | None = None, known: Sequence[Mode] = ()
) -> list[Mode]:
    """The distinct peaks that matter, heaviest first. The `known` ones are among those considered."""
    found = list(known)
    for start in _near_peaks(problem, usual_starts(problem, rng) if starts is None else starts, known):
        if mode := _climb(problem, start, found):
            found.append(mode)
    # A climb that stalled on a slope has a meaningless curvature, so it must also be high enough to count.
    highest = max(mode.log_density for mode in found)
    found = sorted((mode for mode in found if mode.log_density > highest - FAR_BELOW), key=lambda mode: -mode.log_mass)
    distinct: list[Mode] = []
    for mode in found:
        heavy = mode.log_mass > found[0].log_mass + np.log(_NEGLIGIBLE_MASS)
        if heavy and not any(_joined(problem, mode, other) for other in distinct):
            distinct.append(mode)
    return distinct


def _is_small(problem: Problem) -> bool:
    return not problem.model.states and problem.size <= _MOST_ASCENDED and problem.work <= _SMALL_WORK


def _near_peaks(problem: Problem, starts: Floats, known: Sequence[Mode]) -> Floats:
    """For a small problem, a start at each new peak that these lead to."""
    if not _is_small(problem) or not len(starts):
        return starts
    points = problem.ascended(starts)[1]
    every = np.vstack([*(mode.point for mode in known), points])
    repeats = np.tril(np.abs(every[:, None] - every).max(axis=-1) < _SAME_PLACE, -1).any(axis=1)
    return points[~repeats[len(known) :]]


def nearest(modes: Sequence[Mode], points: Floats) -> Integers:
    """The mode that each point belongs to: the one about which it is likeliest, under heavy tails."""
    size = points.shape[-1]
    squares = np.array([np.sum(mode.whitening.solve(points - mode.point) ** 2, axis=-1) for mode in modes])
    heights = np.array([mode.log_density for mode in modes])
    return np.asarray(np.argmax(heights - (size + 3) * np.log1p(np.moveaxis(squares, 0, -1) / (2 * size + 6)), axis=-1))


def _joined(problem: Problem, lighter: Mode, heavier: Mode) -> bool:
    """Whether the straight way between two peaks has no valley that a sampler would notice."""
    way = problem.log_density(np.linspace(lighter.point, heavier.point, 12))
    return bool(way.min() > min(lighter.log_density, heavier.log_density) - 1)


def settled(problem: Problem, point: Floats, held: int) -> Floats:
    """The best point nearby at which one shared position is as it was."""
    if _is_small(problem):
        return problem.ascended(point, held)[1]
    mode = _climb(problem, point, [], held)
    return mode.point if mode else point


def _climb(problem: Problem, point: Floats, known: list[Mode], held: int | None = None) -> Mode | None:
    """Damped Newton steps. Gives nothing if they lead to a known mode."""
    density, gradient = problem.log_density_and_gradient(point)
    if (known or held is not None) and not np.isfinite(density):
        return None
    steps, damping = np.full(problem.size, 1e-4), _LEAST_DAMPING if _is_small(problem) else 1.0
    # Most of a plate's parameters are sizes of errors, which makes its curvature dear, and tame enough to take roughly.
    is_rough = problem.model.integrates_effects and not problem.model.is_scheme and bool(np.isfinite(density))
    for _ in range(_MAX_ITERATIONS if held is None else _ITERATIONS_HELD):
        hessian = curvature(problem, point, steps, gradient if is_rough else None)
        steps = np.clip(0.03 / np.sqrt(np.abs(hessian.diagonal()) + 1e-30), 1e-10, 1e-3)
        if held is not None:
            hessian.shared[held, held] += 1e8
        while damping < 1e18:
            whitening, is_least = from_curvature(hessian, damping), damping == _LEAST_DAMPING
            pull = whitening.transposed_times(gradient)
            if pull @ pull < 1e-6:
                break
            move = whitening.times(pull)
            if np.abs(move).max() < 2:
                trial_density, trial_gradient = problem.log_density_and_gradient(point + move)
                if trial_density > density:
                    break
            damping *= 4
        else:
            break
        if pull @ pull < 1e-6 or (pull @ pull < 1e-3 and damping <= _LEAST_DAMPING):
            break
        point, density, gradient = point + move, trial_density, trial_gradient
        damping = max(damping / 6, _LEAST_DAMPING)
        if any(mode.log_density - 2 < density < mode.log_density + 0.5 and mode.holds(point) for mode in known):
            return None
    if is_rough and held is None:
        hessian, is_least = curvature(problem, point, steps), False
    return Mode(point, float(density), whitening if is_least else from_curvature(hessian, _LEAST_DAMPING))
