"""Finding the peaks of a posterior, from several starts that come from the data."""

from dataclasses import dataclass

import numpy as np

from halfmax.arrays import Floats
from halfmax.engine.problem import Problem
from halfmax.errors import InputError, quote
from halfmax.inference.whitening import Blocks, curvature, from_curvature

_CANDIDATES = 128
_STARTS = 6
_MAX_ITERATIONS = 400
# No direction is taken to be wider than ten units of the log scale.
_LEAST_DAMPING = 1e-2
# A peak with less than this share of the best one's mass can't move a 95% interval.
_NEGLIGIBLE_MASS = 2e-3


@dataclass(frozen=True)
class Mode:
    point: Floats
    log_density: float
    whitening: Blocks

    @property
    def log_mass(self) -> float:
        """Laplace's approximation, up to a constant."""
        return self.log_density + self.whitening.log_determinant()

    def holds(self, point: Floats, within: float = 1.0) -> bool:
        return float(np.sum(self.whitening.solve(point - self.point) ** 2)) < within**2


def find_modes(problem: Problem, rng: np.random.Generator, starts: Floats | None = None) -> list[Mode]:
    """The distinct peaks that matter, heaviest first."""
    found: list[Mode] = []
    for start in _starts(problem, rng) if starts is None else starts:
        if mode := _climb(problem, start, found):
            found.append(mode)
    # A climb that stalled on a slope has a meaningless curvature, so it must also be high enough to count.
    highest = max(mode.log_density for mode in found)
    found = sorted((mode for mode in found if mode.log_density > highest - 25), key=lambda mode: -mode.log_mass)
    distinct: list[Mode] = []
    for mode in found:
        heavy = mode.log_mass > found[0].log_mass + np.log(_NEGLIGIBLE_MASS)
        if heavy and not any(_joined(problem, mode, other) for other in distinct):
            distinct.append(mode)
    return distinct


def _joined(problem: Problem, lighter: Mode, heavier: Mode) -> bool:
    """Whether the straight way between two peaks has no valley that a sampler would notice."""
    way = problem.log_density(np.linspace(lighter.point, heavier.point, 12))
    return bool(way.min() > min(lighter.log_density, heavier.log_density) - 1)


def _starts(problem: Problem, rng: np.random.Generator) -> Floats:
    """The guess from the data, the best of many points about it and from the prior, and some at random."""
    layout = problem.layout
    values = np.array([prior.quantile(0.5) for prior in layout.priors])
    scattered = np.zeros(problem.size, dtype=bool)
    for block in layout.blocks.values():
        own = block.parameter.per == "curve" or block.parameter.spread
        scattered[block.positions] = block.parameter.role != "noise" and not own
        if block.parameter.guess is not None:
            for position, guess in zip(block.positions, layout.by_level(block, block.parameter.guess), strict=True):
                if layout.priors[position].lower < guess < layout.priors[position].upper:
                    values[position] = guess
    centre = problem.to_points(values)
    around = centre + 1.5 * rng.standard_normal((_CANDIDATES, problem.size))
    from_prior = problem.to_points(problem.sample_prior(_CANDIDATES // 2, rng))
    candidates = np.vstack((centre, np.where(scattered, np.vstack((around, from_prior)), centre)))
    scores = problem.log_density_and_gradient(candidates)[0]
    usable = np.flatnonzero(np.isfinite(scores))
    if not len(usable):
        raise InputError(_never_finite(problem, values))
    ranked = usable[np.argsort(-scores[usable])]
    chosen = [*ranked[: _STARTS // 2], *usable[:_STARTS]]
    return candidates[list(dict.fromkeys(chosen))[:_STARTS]]


def _never_finite(problem: Problem, values: Floats) -> str:
    dataset = problem.dataset
    rows = np.flatnonzero(~np.isfinite(problem.predict(values)) & dataset.fitted)
    where = f"at {dataset.place(rows[0])}" if len(rows) else f"for {dataset.source}"
    return (
        f"The model {quote(problem.model.name)} has no finite value {where} for any parameters tried. Look for a "
        "division by zero, the log or root of a number that isn't positive, or a prior far from the data."
    )


def _climb(problem: Problem, point: Floats, known: list[Mode]) -> Mode | None:
    """Damped Newton steps. Gives nothing if they lead to a known mode."""
    density, gradient = problem.log_density_and_gradient(point)
    steps, damping = np.full(problem.size, 1e-4), 1.0
    for _ in range(_MAX_ITERATIONS):
        hessian = curvature(problem, point, steps)
        steps = np.clip(0.03 / np.sqrt(np.abs(hessian.diagonal()) + 1e-30), 1e-10, 1e-3)
        while damping < 1e18:
            whitening = from_curvature(hessian, damping)
            pull = whitening.transposed_times(gradient)
            move = whitening.times(pull)
            if np.abs(move).max() < 2:
                trial_density, trial_gradient = problem.log_density_and_gradient(point + move)
                if trial_density > density or pull @ pull < 1e-6:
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
    return Mode(point, float(density), from_curvature(hessian, _LEAST_DAMPING))
