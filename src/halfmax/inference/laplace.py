"""The evidence by Laplace's approximation, for screening models without sampling them."""

import math

import numpy as np

from halfmax.arrays import Floats
from halfmax.engine.problem import Problem
from halfmax.engine.wells import PlateProblem
from halfmax.inference.centring import centred
from halfmax.inference.linearising import linearised
from halfmax.inference.modes import find_modes


def laplace_evidence(problem: Problem, rng: np.random.Generator, values: Floats | None = None) -> float:
    """Its logarithm, about the mode nearest to these `values`, or else the heaviest that is found."""
    problem = problem.gripped(np.zeros(problem.size))
    starts = None if values is None else problem.to_points(values)[None]
    if isinstance(problem, PlateProblem) and problem.linearisation is None:
        problem, starts = linearised(problem, rng)
    problem, modes = centred(problem, find_modes(problem, rng, starts), rng)
    return modes[0].log_mass + problem.size / 2 * math.log(2 * math.pi)
