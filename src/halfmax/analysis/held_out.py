"""Leave-one-out cross-validation by rate or by whole curve, and WAIC."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from halfmax.arrays import Floats
from halfmax.inference.evidence import log_mean
from halfmax.inference.pareto import MAX_K, smoothed

MOST_REFITS = 10
_FAR_BEHIND = 20
_UNITS_AT_ONCE = 200


@dataclass(frozen=True)
class HeldOut:
    """For each unit: its log predictive density given the others, the same by WAIC, and its Pareto k.

    A unit's `elpd` is `unreliable` if its k is high and it was not `refitted`.
    """

    elpd: Floats
    waic: Floats
    pareto_k: Floats
    refitted: np.ndarray

    @property
    def unreliable(self) -> np.ndarray:
        return ~(self.pareto_k <= MAX_K) & ~self.refitted.astype(bool)


def held_out(scores: Floats, refit: Callable[[int], float | None], to_beat: float = -np.inf) -> HeldOut:
    """From the log likelihood by draw and unit. `refit` gives a unit's exact value, if it can.

    Uneven weights flatter a model. So one that is far behind the elpd `to_beat` as it is needs no refits.
    """
    parts = []
    for batch in np.array_split(scores.T, -(-scores.shape[1] // _UNITS_AT_ONCE)):
        weights, shapes = unit_weights(batch)
        with np.errstate(divide="ignore"):
            elpd = log_mean(batch + np.log(weights * batch.shape[1]))
        parts.append([elpd, log_mean(batch) - batch.var(axis=1, ddof=1), shapes])
    elpd, waic, shapes = np.concatenate(parts, axis=1)
    refitted = np.zeros(len(elpd), dtype=bool)
    for unit in worst_units(shapes) if elpd.sum() > to_beat - _FAR_BEHIND else ():
        if (value := refit(unit)) is not None:
            elpd[unit], refitted[unit] = value, True
    return HeldOut(elpd, waic, shapes, refitted)


def unit_weights(scores_by_unit: Floats) -> tuple[Floats, Floats]:
    """The weights that turn the draws into those given all but each unit, and their Pareto k."""
    return smoothed(-np.ascontiguousarray(scores_by_unit))


def worst_units(shapes: Floats) -> list[int]:
    return [int(unit) for unit in np.argsort(-shapes, kind="stable")[:MOST_REFITS] if not shapes[unit] <= MAX_K]
