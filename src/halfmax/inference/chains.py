"""How NUTS is used: on the whole posterior where its chains can cross it, and otherwise mode by mode."""

from dataclasses import replace
from itertools import islice

import numpy as np

from halfmax.engine.problem import Problem
from halfmax.inference.evidence import bridged
from halfmax.inference.modes import MOST_MODES, Mode, nearest
from halfmax.inference.nuts import nuts_samples
from halfmax.inference.sample import CHAINS, Progress, Sample
from halfmax.inference.weighing import weighed_modes


def by_nuts(
    problem: Problem, modes: list[Mode], draws: int, rng: np.random.Generator, progress: Progress, *, rough: bool
) -> Sample:
    """The first sample that is good enough, or else the last."""
    if 1 < len(modes) <= MOST_MODES and (weighed := weighed_modes(problem, modes, draws, rng, progress, rough=rough)):
        return weighed
    for sample in islice(nuts_samples(problem, modes, draws, rng, progress), 3 if rough else None):
        if sample.diagnostics.good_enough(rough=rough):
            break
    # R-hat can't see a mode from which no chain started, unless some came there.
    visited = np.unique(nearest(modes, sample.points))
    if len(modes) > MOST_MODES or not np.isin(np.arange(CHAINS, len(modes)), visited).all():
        sample = replace(sample, diagnostics=replace(sample.diagnostics, unweighed=True))
    if not sample.diagnostics.roughly_right:
        return sample
    return replace(sample, evidence=bridged(problem, sample.points[sample.kept], sample.diagnostics.ess_bulk, rng))
