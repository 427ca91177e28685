"""Choosing the sampler: importance sampling where it can be certified, and otherwise NUTS."""

import time
from dataclasses import dataclass, replace
from itertools import islice
from typing import Literal

import numpy as np

from halfmax.arrays import Floats
from halfmax.engine.problem import Problem
from halfmax.inference.centring import centred
from halfmax.inference.evidence import bridged
from halfmax.inference.importance import MAX_DIMENSIONS, importance_sample
from halfmax.inference.modes import find_modes
from halfmax.inference.proposal import Proposal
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
    near: Floats | None = None,
) -> tuple[Problem, Sample]:
    """The problem on the scale that it was sampled on, and the sample.

    A `rough` sample need not pass every check. `near` are values drawn from a posterior much like this one.
    """

    def good_enough(sample: Sample) -> bool:
        return sample.diagnostics.roughly_right if rough else sample.diagnostics.passed

    rng = settings.random("posterior")
    progress("finding the mode", 0)
    problem.compile()
    began = time.perf_counter()
    if near is not None:
        starts = np.median(problem.to_points(near), axis=0)[None]
    problem, modes = centred(problem, find_modes(problem, rng, starts), rng)
    sample = None
    if settings.sampler == "auto" and problem.size <= MAX_DIMENSIONS:
        if near is None:
            proposal = Proposal.at_mode(modes[0])
        else:
            proposal = Proposal.fitted(problem.dependence, problem.to_points(near))
        sample = importance_sample(problem, proposal, settings.draws, rng, progress, rough=rough, others=modes[1:])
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
        if sample.diagnostics.roughly_right:
            evidence = bridged(problem, sample.points[sample.kept], sample.diagnostics.ess_bulk, rng)
            sample = replace(sample, evidence=evidence)
    return problem, replace(sample, diagnostics=replace(sample.diagnostics, seconds=seconds))
