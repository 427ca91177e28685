"""Choosing the scale on which each shared effect is sampled.

An effect that the data hold fast is best sampled in its own units, and a loose one in units of its spread. Either
choice alone leaves a funnel for the other kind.
"""

import numpy as np

from halfmax.engine.problem import Problem
from halfmax.inference.modes import Mode, find_modes
from halfmax.inference.whitening import curvature


def centred(problem: Problem, modes: list[Mode], rng: np.random.Generator) -> tuple[Problem, list[Mode]]:
    """The same posterior on the better scale, with its modes there."""
    spreads, point = problem.spread_positions, modes[0].point
    if (spreads < 0).all():
        return problem, modes
    values = problem.to_values(np.array([mode.point for mode in modes]))
    steps = np.clip(1e-3 * np.abs(modes[0].whitening.diagonal()), 1e-10, 1e-4)
    from_data = np.maximum(curvature(problem, point, steps).diagonal() - 1, 0)
    problem = problem.gripped(np.sqrt(from_data) / np.where(spreads >= 0, values[0, spreads], np.inf))
    return problem, find_modes(problem, rng, problem.to_points(values))
