"""NUTS for a posterior with several modes: in each alone, and then all weighed by their evidences.

Every point belongs to one mode, and a mode's draws and evidence are of its own points only. So no mass counts twice,
even where two peaks turn out to share a basin.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from halfmax.arrays import Flags, Floats, Integers
from halfmax.engine.problem import Problem
from halfmax.inference.diagnostics import Diagnostics, normalised
from halfmax.inference.evidence import Evidence, bridged
from halfmax.inference.mixture import Mixture
from halfmax.inference.modes import Mode, nearest
from halfmax.inference.nuts import nuts_samples
from halfmax.inference.proposal import Proposal
from halfmax.inference.sample import CHAINS, Progress, Sample, resample

# The share of the mass that may lie where a mode's chains went, and those of the mode that owns the place did not.
_MOST_LOST = 0.01
# The log of how much likelier such a place is than all the kept draws suggest.
_UNVISITED = 4.0


@dataclass(frozen=True)
class _Region:
    """The posterior at the points that belong to one of the modes."""

    problem: Problem
    modes: list[Mode]
    index: int

    @property
    def size(self) -> int:
        return self.problem.size

    @property
    def work(self) -> int:
        return self.problem.work

    def holds(self, points: Floats) -> Flags:
        return np.asarray(nearest(self.modes, points) == self.index)

    def log_density(self, points: Floats) -> Floats:
        return np.where(self.holds(points), self.problem.log_density(points), -np.inf)

    def dependence(self, sds: Floats) -> list[tuple[int, Integers]]:
        return self.problem.dependence(sds)


def weighed_modes(
    problem: Problem, modes: list[Mode], draws: int, rng: np.random.Generator, progress: Progress, *, rough: bool
) -> Sample | None:
    """None unless every mode's own chains are good enough, and together they cover the posterior."""
    samples, evidences = [], []
    for index, mode in enumerate(modes):
        region = _Region(problem, modes, index)

        def of_all(_stage: str, share: float, done: int = index) -> None:
            progress(f"NUTS in mode {done + 1} of {len(modes)}", share)

        attempts = nuts_samples(problem, [mode], draws, rng, of_all, region.holds)
        sample = next((each for each in attempts if each.diagnostics.good_enough(rough=rough)), None)
        if sample is None:
            return None
        samples.append(sample)
        evidences.append(bridged(region, sample.points[sample.kept], sample.diagnostics.ess_bulk, rng))
    logs = np.array([each.log for each in evidences])
    shares, log = normalised(logs), float(special.logsumexp(logs))
    if not _lost(problem, samples, shares, log) < _MOST_LOST:
        return None
    errors = np.array([each.error for each in evidences])
    weights = np.concatenate([share * each.weights for share, each in zip(shares, samples, strict=True)])
    kept = resample(weights, draws, rng)
    statistics = {
        name: np.concatenate([each.statistics[name].ravel() for each in samples])[kept]
        for name in samples[0].statistics
    }
    return Sample(
        np.vstack([each.points for each in samples]),
        weights,
        kept,
        _worst([each.diagnostics for each in samples]),
        Evidence(log, float(np.linalg.norm(shares * errors))),
        statistics,
    )


def _lost(problem: Problem, samples: list[Sample], shares: Floats, log_evidence: float) -> float:
    """The share of the mass at draws that strayed into another mode's region, where its own draws never came."""
    strays = [each.points[each.weights == 0] for each in samples]
    if max(map(len, strays)) < CHAINS:
        return 0.0
    parts = tuple(Proposal.fitted(problem.dependence, each.points, each.weights) for each in samples)
    mixture, lost = Mixture(parts, shares), 0.0
    for share, sample, points in zip(shares, samples, strays, strict=True):
        excess = problem.log_density(points) - log_evidence - mixture.log_density(points)
        lost += share * np.sum(excess > _UNVISITED) / sample.kept.size
    return lost


def _worst(each: list[Diagnostics]) -> Diagnostics:
    return replace(
        each[0],
        ess_bulk=min(one.ess_bulk for one in each),
        ess_tail=min(one.ess_tail for one in each),
        rhat=max(one.rhat or 1 for one in each),
        divergences=sum(one.divergences or 0 for one in each),
        modes=len(each),
    )
