"""A model's expected readings in new wells, as a function of parameters that are made standard normal."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from halfmax.arrays import Floats, Integers
from halfmax.data.dataset import SIGNAL
from halfmax.engine.problem import Problem
from halfmax.inference.hypothesis import OwnHypothesis
from halfmax.inference.proposal import Proposal
from halfmax.inference.splines import interpolated
from halfmax.models.expressions import Name, evaluate
from halfmax.models.model import Parameter
from halfmax.models.noise import drift_scale, white_scale
from halfmax.models.readings import location_variance

# A curve stands as the means of this many blocks of its readings, which hold nearly all that they say of its shape.
_BLOCKS = 10
_TOLERANCE = 1e-7
_LEVELS = [0.005, 0.03, 0.12, 0.3, 0.5, 0.7, 0.88, 0.97, 0.995]


@dataclass(frozen=True)
class Schedule:
    """The middle time of each block, and how many readings it holds. Rates have one block and no time.

    Each signal has its blocks, one after another.
    """

    times: Floats | None
    counts: Floats
    signals: list[str]

    @staticmethod
    def of(times: Floats | None, signals: list[str]) -> "Schedule":
        if times is None:
            return Schedule(None, np.ones(len(signals)), signals)
        # Short blocks first, where a curve bends most.
        edges = np.unique(np.ceil(len(times) * np.linspace(0, 1, _BLOCKS + 1) ** 1.5).astype(int))
        blocks = np.split(times, edges[1:-1])
        middles, counts = [block.mean() for block in blocks], np.diff(edges).astype(float)
        return Schedule(np.tile(middles, len(signals)), np.tile(counts, len(signals)), signals)


class Response:
    """The parameters that all wells share are mapped to scores, by a map that is fitted to their draws.

    The sizes of the errors are not `free`: each simulated experiment has its own, and knows them.
    """

    def __init__(self, own: OwnHypothesis, conditions: Mapping[str, Floats], schedule: Schedule, draws: int) -> None:
        self.schedule, self._model, blocks = schedule, own.fit.model, len(schedule.counts)
        self.limits = own.fit.data.limits
        rows: dict[str, np.ndarray] = {name: np.repeat(values, blocks) for name, values in conditions.items()}
        count = len(next(iter(conditions.values())))
        if own.fit.data.names_signals:
            rows[SIGNAL] = np.tile(np.repeat(schedule.signals, blocks // len(schedule.signals)), count)
        if schedule.times is not None:
            rows["time"] = np.tile(schedule.times, count)
        if own.fit.data.has_curves:
            rows["curve"] = np.repeat([f"candidate {index}" for index in range(count)], blocks)
        self._whole, values = own.fit.carried_to(own.in_new_repeat(rows), draws, wells_vary=True)
        layout = self._whole.layout
        self.draws = values[:, : layout.shared]
        self._own = {name: (np.median(each), each.std()) for name, each in layout.split(values).items()}
        self.parameters: list[Parameter] = [
            block.parameter
            for block in layout.blocks.values()
            for position in block.positions
            if position < layout.shared
        ]
        sizes = {*self._model.errors.terms, *(each.spread for each in self.parameters)}
        self.free = np.array([each.name not in sizes for each in self.parameters])
        self._positive = np.array([prior.lower >= 0 for prior in layout.priors[: layout.shared]])
        self._map = Proposal.fitted(self._dependence, self._straightened(self.draws))

    def _dependence(self, sds: Floats) -> list[tuple[int, Integers]]:
        """The errors' sizes come first. A new day's effects, or a new dilution's, depend on nothing."""
        order = np.lexsort((-sds, self.free))
        tied = np.array([self.parameters[position].spread is None for position in order])
        return [(int(position), order[:index][tied[:index] & tied[index]]) for index, position in enumerate(order)]

    def scores(self, values: Floats) -> Floats:
        return self._map.to_scores(self._straightened(values))[0]

    def values(self, scores: Floats) -> Floats:
        values = self._map.from_scores(scores.reshape(-1, len(self.free)))[0].reshape(scores.shape)
        values[..., self._positive] = np.exp(np.clip(values[..., self._positive], -200, 200))
        return self._scaled(values, -1)

    def scorer(self, name: str, scores: Floats) -> tuple[Callable[[Floats], Floats], float]:
        """A function from values to the goal's score, given that at the draws, and the variance that it leaves.

        That is nil unless the goal holds an error from outside the data, as kcat may.
        """
        formula = next((each.formula for each in self._model.derived if each.name == name), Name(name))
        is_positive = evaluate(formula, self._known(self.draws).__getitem__).min() > 0

        def plain(values: Floats) -> Floats:
            found = evaluate(formula, self._known(values).__getitem__)
            return np.log(np.maximum(found, 1e-300)) if is_positive else found

        own = plain(self.draws)
        ranked = np.sort(scores)[np.argsort(np.argsort(own))]
        knots = np.quantile(own, _LEVELS)
        images = scores.mean() + np.corrcoef(ranked, scores)[0, 1] * (np.quantile(scores, _LEVELS) - scores.mean())
        return lambda values: interpolated(plain(values), knots, images)[0], float(
            np.var(scores - interpolated(own, knots, images)[0])
        )

    def _known(self, values: Floats) -> dict[str, Any]:
        return {
            **self._model.constants,
            **{each.name: values[..., index] for index, each in enumerate(self.parameters)},
        }

    def log_change(self, steps: Floats) -> Floats:
        """About the most that these steps of the free scores change the log of a positive constant."""
        return np.linalg.norm(steps, axis=-1) * self._map.sd[self._positive & self.free].max(initial=0)

    def _straightened(self, values: Floats) -> Floats:
        values = self._scaled(values.copy(), 1)
        values[..., self._positive] = np.log(values[..., self._positive])
        return values

    def _scaled(self, values: Floats, power: int) -> Floats:
        if amplitude := self._model.amplitude:
            factor = np.maximum(evaluate(amplitude.factor, self._known(values).__getitem__), 1e-100)
            values[..., [each.name for each in self.parameters].index(amplitude.name)] *= factor**power
        return values

    def at(self, candidates: Integers) -> "Wells":
        blocks = len(self.schedule.counts)
        rows = (candidates[:, None] * blocks + np.arange(blocks)).ravel()
        return Wells(
            Problem(self._whole.model, self._whole.dataset.take(rows), tolerance=_TOLERANCE), self.schedule, self._own
        )


@dataclass(frozen=True)
class Wells:
    """Typical new wells. Results end in an axis for the well and one for the block.

    `fitted` has each parameter's median and sd, for those that a scheme leaves free in each curve.
    """

    problem: Problem
    schedule: Schedule
    fitted: Mapping[str, tuple[float, float]]

    @cached_property
    def _typical(self) -> Floats:
        """What belongs to single curves: no offset, no error."""
        layout = self.problem.layout
        values = np.zeros(layout.size)
        for block in layout.blocks.values():
            values[block.positions] = any(
                each.name == block.parameter.name and each.is_factor for each in self.problem.model.effects
            )
            if block.parameter.guess is None:
                values[block.positions] = self.fitted[block.parameter.name][0]
        return values[layout.shared :]

    def _whole(self, shared: Floats) -> Floats:
        return np.concatenate(
            (shared, np.broadcast_to(self._typical, (*shared.shape[:-1], len(self._typical)))), axis=-1
        )

    def _by_well(self, rows: Floats) -> Floats:
        return rows.reshape(*rows.shape[:-1], -1, len(self.schedule.counts))

    def expected(self, shared: Floats) -> Floats:
        return self._by_well(self.problem.predict(self._whole(shared)))

    def covariance(self, shared: Floats) -> Floats:
        """Of the blocks of one well: noise, drift, and all that belongs to the well, taken as linear."""
        problem, values, times = self.problem, self._whole(shared), self.schedule.times
        errors, expected, terms = problem.model.errors, np.nan_to_num(problem.predict(values)), problem.terms(values)
        white = (
            self._by_well(location_variance(errors) * white_scale(errors, expected, terms) ** 2) / self.schedule.counts
        )
        covariance = white[..., None] * np.eye(white.shape[-1])
        if not problem.dataset.has_curves:
            return covariance
        if "drift" in terms and times is not None:
            steady = self._by_well(drift_scale(errors, problem.tracks, expected, terms))[..., :1, None]
            lasting = np.reshape(terms["drift_time"], (-1, 1, 1, 1))
            covariance += steady**2 * np.exp(-np.abs(times[:, None] - times) / lasting)
        layout = problem.layout
        known: dict[str, Any] = {**problem.model.constants, **layout.split(values)}
        spreads = {effect.name: np.reshape(known[effect.spread], (-1, 1)) for effect in problem.model.effects}
        free = [each.name for each in problem.model.parameters if each.per == "curve" and each.guess is None]
        spreads |= {name: np.full((1, 1), self.fitted[name][1]) for name in free}
        for name, slopes in problem.sensitivities(values).items():
            if layout.blocks[name].parameter.per == "curve":
                ends = np.array([layout.priors[each].quantile([0.16, 0.84]) for each in layout.blocks[name].positions])
                moved = self._by_well(np.nan_to_num(slopes)) * spreads.get(name, np.diff(ends).T / 2)[..., None]
                covariance += moved[..., None] * moved[..., None, :]
        return covariance * (1 + 1e-12 * np.eye(white.shape[-1]))
