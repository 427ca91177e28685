"""Checks of simulated readings against real ones: from the priors, from the fit, and from the fit to the others."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from halfmax.analysis.held_out import unit_weights, worst_units
from halfmax.arrays import Floats, Integers
from halfmax.engine.problem import Problem
from halfmax.inference.estimates import INTERVAL
from halfmax.inference.fit import Fit
from halfmax.inference.leaving_out import refit_without, unit_scores
from halfmax.inference.pareto import MAX_K
from halfmax.inference.sampling import Settings

_MOST_DRAWS, _LEAST_DRAWS, _VALUES = 4000, 200, 1_000_000


@dataclass(frozen=True)
class PriorCheck:
    """The central 95% of all simulated readings, the share below zero, and the share of real readings `covered`.

    A reading is covered if it lies in the central 95% of those simulated at its own conditions.
    """

    lower: float
    upper: float
    negative: float
    covered: float | None


@dataclass(frozen=True)
class PosteriorCheck:
    """`p_value` is the chance that simulated readings lie further from the fit, in sum, than the real ones."""

    covered: float
    p_value: float


@dataclass(frozen=True)
class UnitCheck:
    """`error` is the root mean square of readings minus prediction. Without `reliable`, it flatters the model."""

    name: str
    covered: float
    error: float
    reliable: bool


@dataclass(frozen=True)
class HeldOutCheck:
    covered: float
    units: list[UnitCheck]


def prior_check(problem: Problem, settings: Settings, *, planned: bool = False) -> PriorCheck:
    """The readings of a `planned` table only hold the place."""
    data, rng = problem.dataset, settings.random("prior")
    simulated = problem.explicit.simulate(problem.explicit.sample_prior(_draws(problem), rng), rng)
    return prior_summary(simulated[:, data.observed], None if planned else data.readings[data.observed])


def prior_summary(simulated: Floats, readings: Floats | None) -> PriorCheck:
    finite = simulated[np.isfinite(simulated)]
    lower, upper = np.quantile(finite, INTERVAL).tolist()
    return PriorCheck(
        lower, upper, float(np.mean(finite < 0)), None if readings is None else _covered(simulated, readings)
    )


def posterior_check(fit: Fit) -> PosteriorCheck:
    problem, values = fit.carried_to(None, _draws(fit.problem))
    observed, rng = fit.data.observed, fit.settings.random("posterior predictive")
    expected, readings = problem.expected(values), fit.data.readings[observed]
    simulated, scale = problem.simulate(values, rng, expected), problem.noise_scale(values, expected)
    simulated, expected, scale = (each[:, observed] for each in (simulated, expected, scale))
    replica, real = (np.abs((each - expected) / scale).sum(axis=1) for each in (simulated, readings))
    return PosteriorCheck(_covered(simulated, readings), float(np.mean(replica > real)))


def held_out_check(fit: Fit) -> HeldOutCheck | None:
    """Each rate or curve as a new well, predicted from the others. A curve keeps its own start and baseline."""
    if len(fit.units) < 2:
        return None
    scores, rng = unit_scores(fit, 2 * _VALUES / len(fit.data)), fit.settings.random("held out")
    weights, shapes = unit_weights(scores.T)
    problem, values = fit.carried_to(None, len(scores))
    by_track = fit.problem.tracks.observed_rows()
    readings = [np.concatenate(by_track[first:last]) for first, last in pairwise([*problem.tracks.first_tracks, None])]
    rows = {unit: readings[well] for unit, well in enumerate(fit.units) if len(readings[well])}

    def checked(units: list[int], drawn: Floats) -> dict[int, UnitCheck]:
        taken = np.concatenate([rows[unit] for unit in units])
        replicas = np.split(
            _as_new_wells(problem, drawn, taken, rng), np.cumsum([len(rows[each]) for each in units]), 2
        )
        return {
            unit: _unit_check(fit, rows[unit], own, weights[unit], reliable=bool(shapes[unit] <= MAX_K))
            for unit, own in zip(units, replicas, strict=False)
        }

    checks: dict[int, UnitCheck] = {}
    # A few wells at a time, to bound the memory.
    for batch in np.array_split(list(rows), min(len(rows), 1 + len(values) * len(fit.data) // (4 * _VALUES))):
        checks |= checked(batch.tolist(), values)
    for unit in worst_units(shapes):
        if unit in rows and (refit := refit_without(fit, unit)):
            others, drawn = refit.fit.values[:, : fit.problem.layout.shared], values.copy()
            drawn[:, : others.shape[1]] = others[np.arange(len(drawn)) % len(others)]
            weights[unit], shapes[unit] = 1 / len(drawn), 0
            checks |= checked([unit], drawn)
    overall = np.average([check.covered for check in checks.values()], weights=[len(rows[unit]) for unit in checks])
    return HeldOutCheck(float(overall), list(checks.values()))


def _unit_check(fit: Fit, rows: Integers, replicas: Floats, weights: Floats, *, reliable: bool) -> UnitCheck:
    readings, tracks = fit.data.readings[rows], fit.problem.tracks
    error = np.sqrt(np.mean((readings - weights @ np.nan_to_num(replicas[0])) ** 2))
    name = tracks.well_name(tracks.well_of_row[rows[0]])
    return UnitCheck(name, _inside(weights @ _below(replicas[1], readings)), float(error), reliable)


def _as_new_wells(problem: Problem, values: Floats, rows: Integers, rng: np.random.Generator) -> Floats:
    """Expected and noisy readings at these rows, from wells that are pipetted afresh."""
    part = Problem(problem.model, problem.dataset.take(rows))
    known = problem.layout.split(values)
    for name, block in part.layout.blocks.items():
        if block.levels:
            position = {level: index for index, level in enumerate(problem.layout.blocks[name].levels)}
            known[name] = known[name][:, [position[level] for level in block.levels]]
    own = part.layout.join(known)
    part.draw_effects(own, np.ones(len(part.tracks.wells), dtype=bool), rng)
    for block in part.layout.blocks.values():
        if block.parameter.spread and block.parameter.per == "curve":
            own[:, block.positions] = rng.standard_normal((len(own), len(block.positions)))
    if "well_dead_time" in known:
        own[:, part.layout.blocks["well_dead_time"].positions] = known["well_dead_time"]
    return np.array([expected := part.expected(own), part.simulate(own, rng, expected)])


def _draws(problem: Problem) -> int:
    return problem.affordable(int(np.clip(_VALUES // len(problem.dataset), _LEAST_DRAWS, _MOST_DRAWS)))


def _covered(simulated: Floats, readings: Floats) -> float:
    return _inside(_below(simulated, readings).sum(axis=0) / np.maximum(np.isfinite(simulated).sum(axis=0), 1))


def _below(simulated: Floats, readings: Floats) -> Floats:
    """Counts can tie."""
    return (simulated < readings) + 0.5 * (simulated == readings)


def _inside(below: Floats) -> float:
    return float(np.mean((below > INTERVAL[0]) & (below < INTERVAL[1])))
