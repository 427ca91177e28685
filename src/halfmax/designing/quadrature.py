"""The information in wells of one reading each, for any likelihood.

Each candidate's reading is put on a grid, with a table of the chance of each node under each draw. One well's gain is
then a plain sum. For several, readings are simulated, and the draws weighed by them.
"""

from collections.abc import Sequence

import numpy as np
from scipy import special

from halfmax.arrays import Floats
from halfmax.designing.goal import Gain, Goal
from halfmax.inference.hypothesis import Forecast

# As normal scores of the readings that all models together predict.
_LEVELS = special.ndtr(np.linspace(-3.4, 3.4, 36))
_BATCHES = 8
# The effective number of draws that a typical simulated experiment must leave, for choosing and for the final figure.
LEAST_TO_CHOOSE, LEAST_TO_REPORT = 12, 40


def tables(forecasts: Sequence[Forecast]) -> list[Floats]:
    """For each model, the chance of each node by draw, candidate and node."""
    pooled = np.concatenate([forecast.simulated for forecast in forecasts])
    ordered, counts = np.sort(np.where(np.isfinite(pooled), pooled, np.nan), axis=0), np.isfinite(pooled).sum(axis=0)
    nodes = np.nan_to_num(np.take_along_axis(ordered, (_LEVELS[:, None] * counts).astype(int), axis=0))
    widths = np.zeros(nodes.shape)
    for candidate, column in enumerate(nodes.T):
        # Counts repeat, and each distinct one stands once.
        distinct, first = np.unique(column, return_index=True)
        widths[first, candidate] = np.gradient(distinct) if len(distinct) > 1 else 1
    found, (low, high) = [], (max(each.limits[0] for each in forecasts), min(each.limits[1] for each in forecasts))
    for forecast in forecasts:
        logs = np.empty((len(nodes), *forecast.simulated.shape), dtype=np.float32)
        with np.errstate(all="ignore"):
            for index, (readings, width) in enumerate(zip(nodes, widths, strict=True)):
                logs[index] = forecast.log_density(readings) + np.log(width)
        np.fmax(logs, -1e30, out=logs)
        logs -= logs.max(axis=0)
        # Subnormal numbers would slow the products many times over.
        chances = np.exp(np.maximum(logs, -30, out=logs), out=logs)
        chances /= chances.sum(axis=0)
        for beyond, end in ((nodes <= low, 0), (nodes >= high, -1)):
            if beyond.any():
                pooled = np.einsum("ndc,nc->dc", chances, beyond)
                chances = np.where(beyond[:, None], np.float32(1e-13), chances)
                chances[end] += pooled
        found.append(np.ascontiguousarray(chances.transpose(1, 2, 0)))
    return found


def one_well(goal: Goal, table: Sequence[Floats]) -> list[Gain]:
    """Each candidate's gain. The error is the jackknife's, over batches of the draws."""
    weights = []
    for own in table:
        batch = np.arange(len(own)) * _BATCHES // len(own)
        kept = np.arange(-1, _BATCHES)[:, None] != batch
        weights.append(kept / kept.sum(axis=1, keepdims=True))
    left = _left_after(goal, table, weights, np.repeat(goal.probabilities[:, None], 1 + _BATCHES, axis=1), exact=True)
    errors = left[1:].std(axis=0) * np.sqrt(_BATCHES - 1)
    return [Gain(max(goal.before - float(own), 0.0), float(error)) for own, error in zip(left[0], errors, strict=True)]


def _left_after(
    goal: Goal, table: Sequence[Floats], weights: Sequence[Floats], chances: Floats, *, exact: bool
) -> Floats:
    """The expected entropy after one more reading, by experiment and candidate.

    `weights` are those of each model's draws in each experiment, and `chances` those of the models.
    """
    kind = np.float64 if exact else np.float32
    sums = np.empty((3 if goal.scores else 1, len(table), chances.shape[1], *table[0].shape[1:]), dtype=kind)
    for model, own in enumerate(table):
        for power in range(len(sums)):
            weighted = weights[model] * goal.scores[model][: len(own)] ** power if goal.scores else weights[model]
            sums[power, model] = (weighted.astype(np.float32) @ own.reshape(len(own), -1)).reshape(sums.shape[2:])
    joint = sums[0] * chances.astype(kind)[..., None, None]
    reading = joint.sum(axis=0)
    means, squares = sums[1:] / sums[0] if goal.scores else (joint, joint)
    return np.sum(reading * goal.after(joint / reading, means, squares), axis=-1, dtype=float)


class Weighed:
    """Experiments whose truths are the last draws of each model, and whose readings weigh the `inner` first ones."""

    def __init__(
        self, goal: Goal, table: Sequence[Floats], count: int, inner: int, rng: np.random.Generator, least: float = 0
    ) -> None:
        """With fewer than `least` effective draws it can't choose."""
        self._goal, self._rng, self._whole, self._least = goal, rng, table, least
        self.models = goal.truths(count)
        self._table = [own[: min(inner, len(own) * 3 // 4)] for own in table]
        self._logs = [np.zeros((len(self.models), len(own)), dtype=np.float32) for own in self._table]
        self._filled: dict[int, list[Floats]] = {}

    def fill(self, slot: int, candidate: int | None, *, for_good: bool = False) -> None:
        for logs, own in zip(self._logs, self._filled.pop(slot, []), strict=False):
            logs -= own
        if candidate is None:
            return
        truths = [
            whole[len(inner) + np.arange(count) % (len(whole) - len(inner)), candidate]
            for whole, inner, count in zip(self._whole, self._table, np.bincount(self.models), strict=True)
        ]
        below = np.concatenate(truths).cumsum(axis=1)
        nodes = np.sum(below[:, :-1] < self._rng.random((len(below), 1)), axis=1)
        self._filled[slot] = [np.log(own[:, candidate].T)[nodes] for own in self._table]
        for logs, own in zip(self._logs, self._filled[slot], strict=True):
            logs += own
        if for_good:
            del self._filled[slot]

    def left_with(self, slot: int) -> Floats | None:
        weights, chances, effective = self._posterior()
        if effective < self._least:
            return None
        return self._goal.weights(self.models, chances) @ _left_after(
            self._goal, self._table, weights, chances, exact=False
        )

    def gain(self) -> tuple[Gain, float]:
        """That of the filled slots, and the effective number of draws behind it."""
        weights, chances, effective = self._posterior()
        scores = self._goal.scores or [np.zeros(own.shape[1]) for own in weights]
        means, squares = (
            np.array([own @ score[: own.shape[1]] ** power for own, score in zip(weights, scores, strict=True)])
            for power in (1, 2)
        )
        left = self._goal.after(chances, means, squares) * self._goal.weights(self.models, chances)
        return self._goal.gain(left, self.models), effective

    def _posterior(self) -> tuple[list[Floats], Floats, float]:
        weights, densities, sizes = [], [], np.empty(len(self.models))
        for model, logs in enumerate(self._logs):
            top = logs.max(axis=1, keepdims=True)
            raw = np.exp(np.maximum(logs - top, -30))
            total = raw.sum(axis=1, keepdims=True)
            weights.append(raw / total)
            densities.append((top + np.log(total / logs.shape[1]))[:, 0].astype(float))
            own = weights[-1][self.models == model]
            sizes[self.models == model] = 1 / np.einsum("ij,ij->i", own, own)
        return weights, self._goal.updated(np.array(densities)), float(np.median(sizes))
