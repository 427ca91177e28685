"""Charting the ridge through a mode: which coordinates are sloppy, and anchors wherever they can go."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce

import numpy as np

from halfmax.arrays import Floats, Integers
from halfmax.engine.problem import Problem
from halfmax.inference.anchors import Anchor, Crest
from halfmax.inference.chart import Chart
from halfmax.inference.modes import Mode
from halfmax.inference.opening import Opening

_MOST_SLOPPY = 4
# Sds on a log scale. A coordinate may bend the others slightly, or enough to need anchors, or nearly always does.
_TIGHT, LOOSE, _SLOPPY = 1e-3, 0.2, 1.0
# A ridge is followed until its log mass is this far under the highest. Within the second, its shape matters.
_DEPTH, _LIVE = 13.0, 8.0
_MOST_STEPS, _MOST_FAILURES = 40, 3
# Each round tests the chart at this many places for each sloppy coordinate, and adds at most that many anchors.
_ROUNDS, _TESTS, _ADDED = 8, 24, 4
# In squared sds from the crest, or in log density along it.
_TOLERATED = 0.5
# In sds, for scores of one.
_LEAST_BOW, _MOST_BENDING, _MOST_PAIRS = 0.04, 4, 14


def is_sloppy(problem: Problem, mode: Mode) -> bool:
    return bool(np.any(np.diagonal(_covariance(mode))[_candidates(problem)] > _SLOPPY**2))


def charted(problem: Problem, mode: Mode, rng: np.random.Generator) -> Chart | None:
    """None if nothing is loose there, or if the ridge can't be followed."""
    covariance, candidates = _covariance(mode), _candidates(problem)
    sloppy = _widest(covariance, candidates, LOOSE)[:_MOST_SLOPPY]
    while sloppy:
        crest = _crest(problem, mode, sloppy)
        if (first := _at_mode(crest, mode)) is None:
            break
        crest = replace(crest, pairs=_bending_pairs(crest, first))
        anchors = _along_axes(crest, replace(first, bows=crest.bows(first.centre, first.root, crest.pairs)), covariance)
        if len(anchors) <= 2 * len(sloppy):
            break
        # Past a bend, a constant that was stiff at the mode may come loose.
        if len(sloppy) == _MOST_SLOPPY or not (more := _come_loose(crest, anchors, candidates)):
            return _refined(crest, anchors, rng)
        sloppy += more
    return None


def _covariance(mode: Mode) -> Floats:
    whitening = mode.whitening.times(np.eye(len(mode.point)))
    return whitening.T @ whitening


def _candidates(problem: Problem) -> Integers:
    """The shared constants that are sampled on a log scale, and the spreads of the curves' own effects."""
    layout = problem.layout
    wanted = np.union1d(layout.positions_of("constant"), problem.spread_positions[layout.shared :])
    logged = np.setdiff1d(_positive(problem), Opening.of(problem).narrow)
    return np.intersect1d(wanted[wanted < layout.shared], logged)


def _positive(problem: Problem) -> Integers:
    return np.flatnonzero([0 <= prior.lower < prior.upper for prior in problem.layout.priors])


def _crest(problem: Problem, mode: Mode, sloppy: list[int]) -> Crest:
    """The noise comes first, and then what is positive, the widest first: the rest bend least as functions of those."""
    opening, covariance = Opening.of(problem), _covariance(mode)
    to_logs = 1 / opening.slopes(opening.opened(mode.point))
    to_logs[opening.narrow] *= opening.spans
    usual = [position for position, _ in problem.dependence(np.sqrt(np.diagonal(covariance)))]
    noise = [position for position in usual if position in problem.layout.positions_of("noise")]
    widest = _widest(covariance * np.outer(to_logs, to_logs), _positive(problem), _TIGHT, given=[*sloppy, *noise])
    order = np.array(list(dict.fromkeys([*sloppy, *noise, *widest, *usual])))
    return Crest(problem, opening, order[: len(sloppy)], order[len(sloppy) :])


def _widest(covariance: Floats, candidates: Integers, least_sd: float, given: Sequence[int] = ()) -> list[int]:
    """Each is the widest given those before it, as in a pivoted Cholesky factor."""

    def conditioned(covariance: Floats, position: int) -> Floats:
        return covariance - np.outer(covariance[position], covariance[position]) / covariance[position, position]

    covariance, chosen = reduce(conditioned, dict.fromkeys(given), covariance), []
    while len(candidates) and (variances := np.diagonal(covariance)[candidates]).max() > least_sd**2:
        chosen.append(position := int(candidates[variances.argmax()]))
        covariance = conditioned(covariance, position)
    return chosen


def _come_loose(crest: Crest, anchors: list[Anchor], candidates: Integers) -> list[int]:
    highest = max(each.log_mass for each in anchors)
    inverses = [np.linalg.inv(each.root) for each in anchors if each.log_mass > highest - _LIVE / 2]
    sds = np.linalg.norm(inverses, axis=2).max(axis=0) * np.isin(crest.stiff, candidates)
    return [int(crest.stiff[sds.argmax()])] if sds.max() > _SLOPPY else []


def _at_mode(crest: Crest, mode: Mode) -> Anchor | None:
    centre, precision = crest.opening.opened(mode.point), np.linalg.inv(_covariance(mode))
    scales = np.sqrt(np.diagonal(precision)) * crest.opening.slopes(centre)
    return crest.anchor(centre, np.diag(scales[crest.stiff]))


def _bending_pairs(crest: Crest, anchor: Anchor) -> Integers:
    """Noise terms are left out: they make funnels, which the proposal follows better."""
    others = np.flatnonzero(~np.isin(crest.stiff, crest.problem.layout.positions_of("noise")))

    def bending(pairs: Integers, most: int) -> Integers:
        sizes = np.linalg.norm(crest.bows(anchor.centre, anchor.root, pairs), axis=0)
        return pairs[:, np.argsort(-sizes)[: min(most, np.sum(sizes > _LEAST_BOW))]]

    alone = bending(np.array([others, others]), _MOST_BENDING)[0]
    pairs = sorted({(min(one, other), max(one, other)) for one in alone for other in others})
    return bending(np.array(pairs, dtype=np.int64).reshape(-1, 2).T, _MOST_PAIRS)


def _along_axes(crest: Crest, first: Anchor, covariance: Floats) -> list[Anchor]:
    """Both ways along each sloppy coordinate."""
    anchors, sds = [first], np.sqrt(np.diagonal(covariance))
    for axis, position in enumerate(crest.sloppy):
        low, high = np.log(crest.problem.layout.priors[position].quantile(np.array([0.025, 0.975])))
        for side in (-1, 1):
            anchors += _followed(crest, first, axis, side * min(sds[position], 1), (high - low) / 6)
    return anchors


def _followed(crest: Crest, last: Anchor, axis: int, step: float, longest: float) -> list[Anchor]:
    """Steps lengthen while the tangent predicts the crest well, and shorten at a bend."""
    anchors, highest, failures = [], last.log_mass, 0
    for _ in range(_MOST_STEPS):
        if last.log_mass < highest - _DEPTH or failures == _MOST_FAILURES:
            break
        centre = last.centre.copy()
        centre[crest.sloppy[axis]] += step
        centre[crest.stiff] += step * last.tangents[:, axis]
        found = crest.anchor(centre, last.root)
        if found is None:
            step, failures = step / 4, failures + 1
            continue
        gentle = abs(found.log_mass - last.log_mass) < 3
        step *= min(2 if found.effort == 1 and gentle else 1 if found.effort < 4 else 0.5, longest / abs(step))
        anchors.append(last := found)
        highest = max(highest, last.log_mass)
    return anchors


def _refined(crest: Crest, anchors: list[Anchor], rng: np.random.Generator) -> Chart:
    """Test the chart at random places, and add anchors at the heaviest of those where it is wrong."""
    size = len(crest.sloppy)
    for _ in range(_ROUNDS):
        chart = Chart.through(crest, anchors, rng)
        scores = 1.6 * rng.standard_normal((_TESTS * size, size))
        places = chart.places(scores)
        (centres, roots), (expected, log_mass) = chart.guess(places), chart.heights(places).T
        density, pulls = crest.pulls(centres)
        off_crest = np.sum(np.linalg.solve(roots.mT, pulls[..., None]) ** 2, axis=(1, 2))
        errors = np.where(np.isfinite(density), np.maximum(off_crest, np.abs(density - expected)), 0)
        log_mass += np.maximum(density - expected, 0) - max(each.log_mass for each in anchors)
        # Where there is little mass, a larger error does no harm.
        harm = np.minimum(errors, 100) * np.exp(np.minimum(log_mass + 2, 0) / 3) * (log_mass > -_DEPTH)
        chosen: list[int] = []
        for index in np.argsort(-harm)[: np.sum(harm > _TOLERATED)]:
            if len(chosen) < _ADDED * size and all(
                np.linalg.norm(scores[index] - scores[each]) > 0.5 for each in chosen
            ):
                chosen.append(index)
        if not chosen:
            return chart
        anchors = anchors + [found for each in chosen if (found := crest.anchor(centres[each], roots[each]))]
    return Chart.through(crest, anchors, rng)
