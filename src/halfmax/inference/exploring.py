"""Looking for further peaks, once some are known."""

import numpy as np

from halfmax.arrays import Floats
from halfmax.engine.problem import Problem
from halfmax.inference.modes import FAR_BELOW, MOST_MODES, Mode, find_modes, settled
from halfmax.inference.starts import other_errors, swapped, wide_starts

# A climb takes about this many gradients for each shared parameter. A problem is cheap if one stays within this work.
_GRADIENTS, _CHEAP_WORK = 50, 1e6
_WIDE_STARTS = 8


def is_cheap(problem: Problem) -> bool:
    return _GRADIENTS * (problem.layout.shared + problem.layout.per_curve) * problem.work < _CHEAP_WORK


def is_costly_scheme(problem: Problem) -> bool:
    return problem.model.is_scheme and not is_cheap(problem)


def explored(problem: Problem, modes: list[Mode], rng: np.random.Generator, *, thorough: bool) -> list[Mode]:
    """Each new peak is searched from in turn, until none is new or there are too many to weigh."""
    cheap = is_cheap(problem)
    # The laws of the catalogue have no labels to switch, and their guesses from the data are good.
    suspect = thorough and cheap and not problem.model.law
    searched: list[Mode] = []
    while len(modes) <= MOST_MODES and len(searched) <= 2 * MOST_MODES:
        mode = next((each for each in modes if each.is_new(searched)), None)
        if mode is None:
            break
        starts = [_promising_swaps(problem, mode, least=2 * suspect)]
        if thorough and not searched and (cheap or not problem.model.effects):
            starts += [settled(problem, *each)[None] for each in other_errors(problem, mode.point)]
        # The turn of the second peak is the sign that there is more than one.
        if thorough and (len(searched) == 1 or suspect):
            starts.append(wide_starts(problem, mode.point, _WIDE_STARTS if cheap else _WIDE_STARTS // 2, rng))
        searched.append(mode)
        if any(map(len, starts)):
            modes = find_modes(problem, rng, np.vstack(starts), modes)
    return modes


def _promising_swaps(problem: Problem, mode: Mode, least: int) -> Floats:
    """Those that fit about as well as the peak, and at `least` the best few: other constants may have to follow."""
    if not len(points := swapped(problem, mode.point)):
        return points
    densities = problem.log_density(points)
    count = max(int(np.sum(densities > mode.log_density - FAR_BELOW)), min(least, int(np.isfinite(densities).sum())))
    return points[np.argsort(-densities)[: min(count, MOST_MODES)]]
