"""Choosing the sampler: importance sampling where it can be certified, and otherwise NUTS."""

import time
from dataclasses import dataclass, replace
from itertools import islice
from typing import Literal

import numpy as np

from halfmax.arrays import Floats
from halfmax.engine.problem import Problem
from halfmax.inference.importance import importance_sample
from halfmax.inference.modes import find_modes
from halfmax.inference.sample import Progress, Sample, silent

type Sampler = Literal["auto", "nuts"]

DEFAULT_DRAWS = 1000
DEFAULT_SEED = 1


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
) -> Sample:
    """A `rough` sample is only for judging intervals to within a factor, so it need not pass every check."""

    def good_enough(sample: Sample) -> bool:
        checks = sample.diagnostics
        if rough:
            return min(checks.ess_bulk, checks.ess_tail) > 100 and (checks.pareto_k or 0) < 0.7
        return checks.passed

    rng = settings.random("posterior")
    progress("finding the mode", 0)
    problem.compile()
    began = time.perf_counter()
    modes = find_modes(problem, rng, starts)
    sample = None
    # On plates the many trading spreads defeat importance sampling more often than not, so trying it costs time.
    if settings.sampler == "auto" and len(modes) == 1 and not problem.model.effects:
        sample = importance_sample(problem, modes[0], settings.draws, rng, progress)
    seconds = time.perf_counter() - began
    if sample is None or not good_enough(sample):
        progress("starting NUTS", 0)
        from halfmax.inference import nuts

        nuts.compile_callbacks()
        began = time.perf_counter()
        for sample in islice(nuts.nuts_samples(problem, modes, settings.draws, rng, progress), 3 if rough else None):
            if good_enough(sample):
                break
        seconds += time.perf_counter() - began
    assert sample is not None
    return replace(sample, diagnostics=replace(sample.diagnostics, seconds=seconds))
