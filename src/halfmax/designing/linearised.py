"""The information in whole curves or in many wells, where too few draws would survive being weighed by the readings.

Each simulated experiment is fitted by each model with Gauss-Newton steps, and the parameters are integrated out about
that fit. The wells' own effects are part of the readings' covariance.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from halfmax.arrays import Floats, Integers
from halfmax.designing.goal import Gain, Goal
from halfmax.designing.responses import Response, Wells

_MOST_STEPS = 40
# Draws of the error terms to average over, beside the true ones.
_SIZES = 31
_NUDGE = 2e-3
# Over a change of this share in every constant, a model is as good as linear.
_STRAIGHT = 0.05
# In sds of the parameters.
_LONGEST_STEP = 2.0


@dataclass(frozen=True)
class Linear:
    """One model about its fit to each experiment: whitened `readings` = `slopes` @ standard parameters + noise.

    The goal's score is `intercept` + `line` @ those parameters, but for a variance that is `unexplained`.
    """

    readings: Floats
    slopes: Floats
    intercept: Floats
    line: Floats
    unexplained: float


class Truths:
    """Simulated experiments: the model and the values behind each, and where each model starts its fit."""

    def __init__(self, goal: Goal, responses: Sequence[Response], count: int, rng: np.random.Generator) -> None:
        self.goal, self.responses, self.rng = goal, responses, rng
        self.models = goal.truths(count)
        picks = [rng.integers(len(each.draws), size=len(self.models)) for each in responses]
        own = [each.draws[pick] for each, pick in zip(responses, picks, strict=True)]
        self.values = [self._borrowed(each, own) for each in responses]
        self.starts = [each.scores(values) for each, values in zip(responses, self.values, strict=True)]
        self.scorers = [
            each.scorer(goal.parameter, goal.scores[index]) for index, each in enumerate(responses) if goal.parameter
        ]
        # Another model's truth may lie far out among this one's draws.
        self._firsts = [np.clip(own[:, each.free], -3, 3) for each, own in zip(responses, self.starts, strict=True)]
        every = np.arange(len(self.models))
        with np.errstate(all="ignore"):
            self._about_firsts = [self._values_about(model, first, every) for model, first in enumerate(self._firsts)]

    def _values_about(self, model: int, points: Floats, experiments: Integers) -> Floats:
        """The values at each point, and with each of its scores nudged in turn."""
        response, size = self.responses[model], points.shape[1]
        scores = np.repeat(self.starts[model][experiments, None], 1 + size, axis=1)
        scores[..., response.free] = points[:, None] + _NUDGE * np.eye(1 + size, size, -1)
        return response.values(scores)

    def _borrowed(self, response: Response, own: list[Floats]) -> Floats:
        """The true values where this model has the same parameter, or one with the same prior, and else its median."""
        values = np.tile(np.median(response.draws, axis=0), (len(self.models), 1))
        for model, true in enumerate(self.responses):
            by_name = {each.name: position for position, each in enumerate(true.parameters)}
            by_prior = {each.prior.text(): by_name[each.name] for each in true.parameters if each.role == "constant"}
            for position, each in enumerate(response.parameters):
                source = by_name.get(each.name, by_prior.get(each.prior.text()))
                if source is not None and (true.draws[:, source].min() > 0 or response.draws[:, position].min() <= 0):
                    values[self.models == model, position] = own[model][self.models == model, source]
        return values

    def linearised(self, candidates: Integers, copies: Floats, noise: Floats | float) -> list[Linear]:
        """Each model fitted to the mean of that many `copies` of each candidate, with this standard noise."""
        wells = [response.at(candidates) for response in self.responses]
        mine = [(each, self.values[model][self.models == model]) for model, each in enumerate(wells)]
        truth = np.concatenate([each.expected(values) for each, values in mine])
        covariance = np.concatenate([each.covariance(values) for each, values in mine])
        # A reading beyond the detector's limit is taken to say nothing.
        low, high = self.responses[0].limits
        covariance *= 1 + 1e12 * ((truth <= low) | (truth >= high))[..., None] * np.eye(truth.shape[-1])
        whitening = np.linalg.inv(np.linalg.cholesky(covariance))
        whitening *= np.sqrt(copies)[:, None, None]
        readings = _times(whitening, np.nan_to_num(truth)) + noise
        return [self._fitted(model, each, whitening, readings) for model, each in enumerate(wells)]

    def _fitted(self, model: int, wells: Wells, whitening: Floats, readings: Floats) -> Linear:
        response, point = self.responses[model], self._firsts[model].copy()
        count, size = point.shape
        residuals, slopes = np.zeros(readings.shape), np.zeros((*readings.shape, size))
        lowest, pace, step = np.full(count, np.inf), np.ones(count), np.zeros(point.shape)
        active = np.arange(count)
        for turn in range(_MOST_STEPS):
            trial = point[active] + pace[active, None] * step[active]
            with np.errstate(all="ignore"):
                values = self._values_about(model, trial, active) if turn else self._about_firsts[model]
                expected = wells.expected(values)
                white = whitening[active] @ np.moveaxis(expected, 1, -1)
                misses = readings[active] - white[..., 0]
                cost = np.sum(misses**2, axis=(1, 2)) + np.sum(trial**2, axis=1)
                better = (cost < lowest[active]) & np.isfinite(white).all(axis=(1, 2, 3))
            moved = active[better]
            point[moved], lowest[moved], residuals[moved] = trial[better], cost[better], misses[better]
            slopes[moved] = (white[better][..., 1:] - white[better][..., :1]) / _NUDGE
            pace[active] = np.where(better, np.minimum(1, 2 * pace[active]), pace[active] / 4)
            flat = slopes[active].reshape(len(active), readings[0].size, size)
            pull = _times(flat.mT, residuals[active].reshape(len(active), -1)) - point[active]
            full = np.linalg.solve(flat.mT @ flat + np.eye(size), pull[..., None])[..., 0]
            step[active] = full / np.maximum(1, np.linalg.norm(full, axis=1, keepdims=True) / _LONGEST_STEP)
            # The linear model takes the last step by itself.
            active = active[
                (np.sum(full * pull, axis=1) > 0.3) & (response.log_change(full) > _STRAIGHT) & (pace[active] > 1e-3)
            ]
            if not len(active):
                break
        # Where a model has no finite prediction at all, the readings exclude it.
        residuals[np.isinf(lowest)] = 1e3
        scores, unexplained = np.zeros((count, 1 + size)), 0.0
        if self.scorers:
            score, unexplained = self.scorers[model]
            scores = score(self._values_about(model, point, np.arange(count)))
        line = (scores[:, 1:] - scores[:, :1]) / _NUDGE
        intercept = scores[:, 0] - np.sum(line * point, axis=1)
        return Linear(residuals + _times(slopes, point[:, None]), slopes, intercept, line, unexplained)

    def left(self, fits: Sequence[Linear], products: Sequence[Floats]) -> Floats:
        """Each experiment's weighted entropy, from each model's inner products of its slopes and readings."""
        return self._weighted(*np.stack(list(map(_integrated, fits, products)), axis=1))

    def _weighted(self, densities: Floats, means: Floats, squares: Floats) -> Floats:
        chances = self.goal.updated(densities)
        return self.goal.after(chances, means, squares) * self.goal.weights(self.models, chances)

    def gain(self, candidates: Integers, copies: Floats, noise: Floats) -> Gain:
        """Whole curves show the size of their noise. A few rates don't, so for them it is integrated out."""
        fits = self.linearised(candidates, copies, noise)
        products = [_products(each.slopes, each.readings).sum(axis=1) for each in fits]
        if len(self.responses[0].schedule.counts) > 1:
            return self.goal.gain(self.left(fits, products), self.models)
        ratios, spare = self._other_variances(candidates), copies.sum() - len(copies)
        scatter = self.rng.chisquare(spare, len(self.models)) if spare else 0
        parts = np.array(
            [_integrated(fit, own / ratios[..., None, None]) for fit, own in zip(fits, products, strict=True)]
        )
        logs = parts[:, 0] - (copies.sum() * np.log(ratios) + scatter / ratios) / 2
        means, squares = (np.sum(special.softmax(logs, axis=1) * parts[:, power], axis=1) for power in (1, 2))
        return self.goal.gain(self._weighted(special.logsumexp(logs, axis=1), means, squares), self.models)

    def _other_variances(self, candidates: Integers) -> Floats:
        """For each experiment, the variance that other draws of the error terms give, over its true one."""
        ratios = []
        for model, response in enumerate(self.responses):
            wells, own = response.at(candidates), self.values[model][self.models == model]
            others = np.where(
                response.free, own, response.draws[self.rng.integers(len(response.draws), size=(_SIZES, len(own)))]
            )
            variances = wells.covariance(np.concatenate((own[None], others)))[..., 0, 0]
            ratios.append(np.exp(np.log(variances / variances[0]).mean(axis=-1)))
        return np.concatenate(ratios, axis=1)

    def noise(self, *wells: int) -> Floats:
        return self.rng.standard_normal((len(self.models), *wells, len(self.responses[0].schedule.counts)))


class Linearised:
    """Experiments for choosing wells. Each model stays linear about its fit to wells spread over all candidates."""

    def __init__(self, truths: Truths, candidates: int, copies: Sequence[int]) -> None:
        self._truths, self._copies, self._share = truths, copies, sum(copies) / candidates
        self._fits = truths.linearised(np.arange(candidates), np.full(candidates, self._share), 0.0)
        self._noise = truths.noise(len(copies))
        self._filled: dict[int, list[Floats]] = {}

    def _products(self, slot: int, candidates: slice) -> list[Floats]:
        scale, noise = np.sqrt(self._copies[slot] / self._share), self._noise[:, slot, None]
        return [
            _products(scale * each.slopes[:, candidates], scale * each.readings[:, candidates] + noise)
            for each in self._fits
        ]

    def fill(self, slot: int, candidate: int | None) -> None:
        self._filled.pop(slot, None)
        if candidate is not None:
            self._filled[slot] = self._products(slot, slice(candidate, candidate + 1))

    def left_with(self, slot: int) -> Floats:
        totals = [sum(parts) for parts in zip(self._products(slot, slice(None)), *self._filled.values(), strict=True)]
        return self._truths.left(self._fits, [np.swapaxes(each, 0, 1) for each in totals]).sum(axis=1)


def _integrated(fit: Linear, products: Floats) -> Floats:
    """The log density of the readings, and the mean and mean square of the goal's score given them."""
    # One Cholesky factor, bordered by the readings and by the goal, holds all three.
    size = fit.line.shape[1]
    bordered = np.zeros((*products.shape[:-2], size + 2, size + 2))
    bordered[..., :-1, :-1], bordered[..., -1, :size] = products, fit.line
    root = np.linalg.cholesky(bordered + np.diag([*np.ones(size), 1e40, 1e40]))
    fitted, along = root[..., -2, :size], root[..., -1, :size]
    log_width = np.log(np.diagonal(root, axis1=-2, axis2=-1)[..., :size]).sum(axis=-1)
    density = 0.5 * (np.sum(fitted**2, axis=-1) - products[..., -1, -1]) - log_width
    mean = fit.intercept + np.sum(fitted * along, axis=-1)
    return np.array([density, mean, mean**2 + np.sum(along**2, axis=-1) + fit.unexplained])


def _times(matrices: Floats, vectors: Floats) -> Floats:
    return (matrices @ vectors[..., None])[..., 0]


def _products(slopes: Floats, readings: Floats) -> Floats:
    columns = np.concatenate((slopes, readings[..., None]), axis=-1)
    return columns.mT @ columns
