"""What either sampler hands back, and how it reports progress."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from halfmax.arrays import Floats, Integers
from halfmax.inference.diagnostics import Diagnostics
from halfmax.inference.evidence import Evidence

CHAINS = 4
# Among the statistics of a sample with several modes: the one that each draw belongs to.
MODE = "mode"

type Progress = Callable[[str, float], None]
"""Told what is being done, and the share of it that is finished."""


def silent(_stage: str, _share: float) -> None:
    pass


@dataclass(frozen=True)
class Sample:
    """Weighted points. `kept` indexes those, by chain and draw, that stand for all of them with equal weights."""

    points: Floats
    weights: Floats
    kept: Integers
    diagnostics: Diagnostics
    evidence: Evidence | None = None
    statistics: Mapping[str, NDArray[Any]] = field(default_factory=dict)


def resample(weights: Floats, draws: int, rng: np.random.Generator) -> Integers:
    """Systematic resampling, which repeats a point as seldom as its weight allows, shuffled into chains."""
    marks = (rng.random() + np.arange(CHAINS * draws)) / (CHAINS * draws)
    chosen = np.minimum(np.searchsorted(np.cumsum(weights), marks), len(weights) - 1)
    return rng.permutation(chosen).reshape(CHAINS, draws)


def evenly(count: int, draws: int | None) -> Integers:
    """The places of at most that many `draws`, spread over all."""
    kept = min(draws or count, count)
    return np.arange(kept) * (count - 1) // max(kept - 1, 1)
