"""The points from which to climb to a posterior's peaks."""

from collections.abc import Iterator
from itertools import combinations, islice

import numpy as np

from halfmax.arrays import Flags, Floats, Integers
from halfmax.engine.problem import Problem
from halfmax.errors import InputError, quote

_CANDIDATES = 128
_STARTS = 6
# Up to this many pairs of constants change places at once, as those of two sites that each have three.
_MOST_PAIRS = 3
_MOST_SWAPS = 400


def usual_starts(problem: Problem, rng: np.random.Generator) -> Floats:
    """The guess from the data, the best of many points about it and from the prior, and some at random."""
    layout = problem.layout
    values = np.array([prior.quantile(0.5) for prior in layout.priors])
    for block in layout.blocks.values():
        if block.parameter.guess is not None:
            for position, guess in zip(block.positions, layout.by_level(block, block.parameter.guess), strict=True):
                if layout.priors[position].lower < guess < layout.priors[position].upper:
                    values[position] = guess
    centre = problem.to_points(values)
    around = centre + 1.5 * rng.standard_normal((_CANDIDATES, problem.size))
    from_prior = problem.to_points(problem.sample_prior(_CANDIDATES // 2, rng))
    candidates = np.vstack((centre, np.where(_scattered(problem), np.vstack((around, from_prior)), centre)))
    if not len(starts := _chosen(problem, candidates, _STARTS)):
        raise InputError(_never_finite(problem, values))
    return starts


def wide_starts(problem: Problem, peak: Floats, count: int, rng: np.random.Generator) -> Floats:
    """Points with constants from the prior or far about the peak: half are the best of many, and half at random."""
    around = peak + 3 * rng.standard_normal((8 * count, problem.size))
    from_prior = problem.to_points(problem.sample_prior(8 * count, rng))
    candidates = rng.permutation(np.where(_scattered(problem), np.vstack((around, from_prior)), peak))
    # Much noise smooths the path.
    if sigma := problem.layout.blocks.get("sigma"):
        candidates[:, sigma.positions] += 2
    return _chosen(problem, candidates, count)


def other_errors(problem: Problem, peak: Floats) -> Iterator[tuple[Floats, int]]:
    """The peak with its misfit blamed on one kind of error, and the position that says so.

    A wrong law can have a peak for each kind: constant noise, proportional noise, and a tenfold spread of an effect.
    """
    changes = [(problem.shear.cv, ratio) for ratio in (-3.0, 3.0) if problem.shear.cv >= 0]
    changes += [(int(each), peak[each] + 2.3) for each in np.unique(problem.spread_positions) if each >= 0]
    for position, changed in changes:
        yield np.where(np.arange(problem.size) == position, changed, peak), position


def swapped(problem: Problem, peak: Floats) -> Floats:
    """The peak with constants of the same unit in each other's places, where their priors allow it."""
    if not (orders := list(islice(_swaps(problem), _MOST_SWAPS))):
        return np.empty((0, problem.size))
    with np.errstate(all="ignore"):
        points = problem.to_points(problem.to_values(peak)[np.array(orders)])
    return points[np.isfinite(points).all(axis=1)]


def _swaps(problem: Problem) -> Iterator[Integers]:
    """Orders of the positions, the simplest first."""
    constants = [block for block in problem.layout.blocks.values() if block.parameter.role == "constant"]
    pairs = [
        np.array([one.positions, other.positions])
        for one, other in combinations(constants, 2)
        if (one.parameter.unit, one.parameter.per) == (other.parameter.unit, other.parameter.per)
    ]
    for count in range(1, _MOST_PAIRS + 1):
        for chosen in combinations(pairs, count):
            places = np.hstack(chosen)
            if len(np.unique(places)) == places.size:
                order = np.arange(problem.size)
                order[places] = places[::-1]
                yield order
                # Where groups or curves have their own constants, each may swap alone.
                for level in range(levels if (levels := min(len(pair.T) for pair in chosen)) > 1 else 0):
                    alone = [pair[:, level] for pair in chosen]
                    yield np.where(np.isin(order, alone), order, np.arange(problem.size))


def _scattered(problem: Problem) -> Flags:
    scattered = np.zeros(problem.size, dtype=bool)
    for block in problem.layout.blocks.values():
        own = block.parameter.per == "curve" or block.parameter.spread
        scattered[block.positions] = block.parameter.role != "noise" and not own
    return scattered


def _chosen(problem: Problem, candidates: Floats, count: int) -> Floats:
    """The best few, and then the first that are finite."""
    scores = problem.log_density_and_gradient(candidates)[0]
    usable = np.flatnonzero(np.isfinite(scores))
    ranked = usable[np.argsort(-scores[usable])]
    return candidates[list(dict.fromkeys([*ranked[: count // 2], *usable[:count]]))[:count]]


def _never_finite(problem: Problem, values: Floats) -> str:
    dataset = problem.dataset
    rows = np.flatnonzero(~np.isfinite(problem.predict(values)) & dataset.fitted)
    where = f"at {dataset.place(rows[0])}" if len(rows) else f"for {dataset.source}"
    return (
        f"The model {quote(problem.model.name)} has no finite value {where} for any parameters tried. Look for a "
        "division by zero, the log or root of a number that isn't positive, or a prior far from the data."
    )
