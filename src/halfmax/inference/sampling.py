"""Choosing the sampler: importance sampling where it can be certified, and otherwise NUTS."""

import time
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from halfmax.arrays import Floats
from halfmax.engine.problem import Problem
from halfmax.inference.centring import centred
from halfmax.inference.exploring import explored, is_costly_scheme
from halfmax.inference.importance import MAX_DIMENSIONS, direct_sample, importance_sample
from halfmax.inference.modes import MOST_MODES, Mode, find_modes, nearest
from halfmax.inference.proposal import Proposal
from halfmax.inference.regression import Regression
from halfmax.inference.ridges import charted, is_sloppy
from halfmax.inference.sample import MODE, Progress, Sample, silent
from halfmax.inference.scouting import scouted_starts

type Sampler = Literal["auto", "nuts"]

DEFAULT_DRAWS = 1000
DEFAULT_SEED = 1
# Importance sampling starts again when it comes upon another mode, up to this many times in all.
_SEARCHES = 3


class TooCostlyError(Exception):
    """A rough sample of a sloppy scheme could only be had by NUTS, which would take far longer than it is worth."""


@dataclass(frozen=True)
class Settings:
    sampler: Sampler = "auto"
    draws: int = DEFAULT_DRAWS
    seed: int = DEFAULT_SEED

    def random(self, purpose: str) -> np.random.Generator:
        """A stream of its own for each purpose, so that asking for one thing never changes another."""
        return np.random.default_rng([self.seed, *purpose.encode()])


def sample_posterior(
    problem: Problem,
    settings: Settings,
    progress: Progress = silent,
    starts: Floats | None = None,
    *,
    rough: bool = False,
    near: Floats | None = None,
) -> tuple[Problem, Sample]:
    """The problem on the scale that it was sampled on, and the sample.

    A `rough` sample need not pass every check. `near` are values drawn from a posterior much like this one.
    """
    rng, searching = settings.random("posterior"), settings.random("modes")
    progress("finding the mode", 0)
    problem.compile()
    began, failed_before = time.perf_counter(), problem.failures
    if near is not None:
        starts = np.median(problem.to_points(near), axis=0)[None]
    elif starts is None and is_costly_scheme(problem):
        starts = scouted_starts(problem, rng)
    modes = explored(problem, find_modes(problem, rng, starts), searching, thorough=near is None)
    problem, modes = centred(problem, modes, rng)
    sample = None
    is_plain = settings.sampler == "auto" and len(modes) == 1 and not problem.model.is_scheme
    if is_plain and (regression := Regression.at_mode(problem, modes[0])):
        sample = direct_sample(problem, regression, settings.draws, rng)
    if sample is None and settings.sampler == "auto" and problem.size <= MAX_DIMENSIONS:
        # A rate law's ridges are straightened by its changes of variable.
        for along_ridges in (True, False) if problem.model.is_scheme else (False,):
            modes, sample = _by_importance(
                problem, modes, settings.draws, rng, progress, rough=rough, near=near, along_ridges=along_ridges
            )
            if sample and sample.diagnostics.good_enough(rough=rough):
                break
        else:
            if rough and is_costly_scheme(problem) and any(is_sloppy(problem, mode) for mode in modes):
                raise TooCostlyError
    seconds = time.perf_counter() - began
    if sample is None or not sample.diagnostics.good_enough(rough=rough):
        progress("starting NUTS", 0)
        # Imported only here, since nutpie takes longer to load than most fits do.
        from halfmax.inference import chains, nuts

        nuts.compile_callbacks()
        began = time.perf_counter()
        sample = chains.by_nuts(problem, modes, settings.draws, rng, progress, rough=rough)
        seconds += time.perf_counter() - began
    if len(modes) > 1:
        sample = replace(sample, statistics={**sample.statistics, MODE: nearest(modes, sample.points[sample.kept])})
    diagnostics = replace(sample.diagnostics, seconds=seconds, solver_failures=problem.failures - failed_before)
    return problem, replace(sample, diagnostics=diagnostics)


def _by_importance(
    problem: Problem,
    modes: list[Mode],
    draws: int,
    rng: np.random.Generator,
    progress: Progress,
    *,
    rough: bool,
    near: Floats | None,
    along_ridges: bool,
) -> tuple[list[Mode], Sample | None]:
    """The modes, with any that heavy draws led to, and a sample of them if there is one."""
    found, sample = modes, None

    def leads_elsewhere(points: Floats) -> bool:
        nonlocal found
        more = find_modes(problem, rng, points, modes)
        if any(mode.is_new(modes) for mode in more):
            found = more
        return found is not modes

    for _ in range(_SEARCHES):
        if len(modes) > MOST_MODES:
            break
        starts = [Proposal.at_mode(mode) for mode in modes]
        like = problem.to_points(near) if near is not None and len(modes) == 1 else None
        if along_ridges:
            progress("following the ridges", 0)
            charts = [charted(problem, mode, rng) for mode in modes]
            if not any(charts):
                return modes, None
            starts = [
                Proposal.along(chart, like, rng) if chart else plain
                for chart, plain in zip(charts, starts, strict=True)
            ]
        elif like is not None:
            starts = [Proposal.fitted(problem.dependence, like)]
        sample = importance_sample(
            problem, starts, draws, rng, progress, rough=rough, others=modes[1:], leads_elsewhere=leads_elsewhere
        )
        if found is modes:
            break
        modes, near = found, None
    return modes, sample
