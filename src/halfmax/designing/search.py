"""The best wells for a goal, by whichever way of measuring information suits the readings."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np

from halfmax.arrays import Floats
from halfmax.designing import quadrature
from halfmax.designing.goal import Gain, Goal
from halfmax.designing.linearised import Linearised, Truths
from halfmax.designing.responses import Response, Schedule
from halfmax.designing.selection import chosen
from halfmax.inference.hypothesis import Hypothesis, OwnHypothesis
from halfmax.inference.sample import Progress

type Method = Literal["quadrature", "importance", "linearised"]

# Beyond this many wells they are chosen in sets of replicates.
_MOST_SLOTS = 24
# A model this much less likely than the runner-up changes no gain.
_NEGLIGIBLE = 1e-3
# Wells are chosen as if the question were at least this open. Otherwise rounding error would choose them.
_LEAST_DOUBT = 0.01
# The draws of each model, and the most that the tables of all models and candidates may hold.
_DRAWS, _TABLED = 4000, 1_500_000
# Simulated experiments for choosing wells.
_FOR_PARAMETER = 100


@dataclass(frozen=True)
class Choice:
    """`picks` holds each well's candidate, and `profile` each candidate's gain as a single well.

    Unless `reliable`, too few draws stood behind `gain`, and it is too high.
    """

    picks: list[int]
    gain: Gain
    profile: list[Gain]
    method: Method
    reliable: bool = True


def best_wells(
    hypotheses: Sequence[Hypothesis],
    probabilities: Floats,
    parameter: str | None,
    conditions: Mapping[str, Floats],
    times: Floats | None,
    wells: int,
    rng: np.random.Generator,
    progress: Progress,
    simulations: int = 400,
) -> Choice:
    """For the `parameter`, or else for the mechanism. With `times`, each well is a curve that is read at those."""
    least = _NEGLIGIBLE * np.sort(probabilities)[-1 if parameter else -2]
    kept = np.flatnonzero(probabilities >= least).tolist()
    search = _Search(
        [hypotheses[index] for index in kept], probabilities[kept] / probabilities[kept].sum(), parameter,
        conditions, times, simulations, rng, progress,
    )  # fmt: skip
    profile = search.profile()
    if wells == 1:
        best = int(
            np.argmax([each.value for each in (search.profile(doubting=True) if search.is_settled else profile)])
        )
        return Choice([best], profile[best], profile, "quadrature" if search.has_one_reading else "linearised")
    picks = search.picks(wells)
    gain, method, reliable = search.gain(picks)
    return Choice(sorted(picks), gain, profile, method, reliable)


@dataclass(frozen=True)
class _Search:
    hypotheses: Sequence[Hypothesis]
    probabilities: Floats
    parameter: str | None
    conditions: Mapping[str, Floats]
    times: Floats | None
    simulations: int
    rng: np.random.Generator
    progress: Progress

    @property
    def count(self) -> int:
        return len(next(iter(self.conditions.values())))

    @property
    def draws(self) -> int:
        return int(np.clip(_TABLED / self.count / len(self.hypotheses), 600, _DRAWS))

    @property
    def affordable(self) -> float:
        """How many experiments to simulate for every candidate."""
        return float(np.clip(50 * self.simulations / self.count, 100, self.simulations))

    @cached_property
    def goal(self) -> Goal:
        if self.parameter is None:
            return Goal(self.probabilities)
        draws = [each.quantities(self.draws)[self.parameter] for each in self.hypotheses]
        return Goal.of_parameter(self.probabilities, self.parameter, draws)

    @property
    def is_settled(self) -> bool:
        return self.parameter is None and bool(self.probabilities.max() > 1 - _LEAST_DOUBT)

    @cached_property
    def doubting(self) -> Goal:
        if not self.is_settled:
            return self.goal
        rivals = np.where(
            np.arange(len(self.probabilities)) == self.probabilities.argmax(), 0, self.probabilities + 1e-300
        )
        return replace(
            self.goal, probabilities=np.where(rivals, _LEAST_DOUBT * rivals / rivals.sum(), 1 - _LEAST_DOUBT)
        )

    @cached_property
    def tables(self) -> list[Floats]:
        return quadrature.tables([each.forecast(self.conditions, self.draws) for each in self.hypotheses])

    @cached_property
    def responses(self) -> list[Response]:
        """Empty unless every model can be linearised."""
        own = [each for each in self.hypotheses if isinstance(each, OwnHypothesis)]
        schedule = Schedule.of(self.times, self.signals)
        return [
            Response(each, self.conditions, schedule, self.draws) for each in own if len(own) == len(self.hypotheses)
        ]

    @property
    def signals(self) -> list[str]:
        first = self.hypotheses[0]
        return list(first.fit.data.signals) if isinstance(first, OwnHypothesis) else [""]

    @property
    def has_one_reading(self) -> bool:
        return self.times is None and len(self.signals) == 1

    def can_weigh(self, wells: int) -> bool:
        return self.has_one_reading and (wells <= _MOST_SLOTS or not self.can_linearise)

    @property
    def can_linearise(self) -> bool:
        return all(isinstance(each, OwnHypothesis) for each in self.hypotheses)

    def _truths(self, goal: Goal, count: float) -> Truths:
        return Truths(goal, self.responses, int(count), self.rng)

    def profile(self, *, doubting: bool = False) -> list[Gain]:
        goal = self.doubting if doubting else self.goal
        if self.has_one_reading:
            return quadrature.one_well(goal, self.tables)
        # The same truths and noise for every candidate keep the profile smooth.
        truths, gains = self._truths(goal, self.affordable / 2), []
        noise = truths.noise(1)
        for candidate in range(self.count):
            self.progress("trying each candidate", candidate / self.count)
            gains.append(truths.gain(np.array([candidate]), np.ones(1), noise))
        return gains

    def picks(self, wells: int) -> list[int]:
        self.progress("choosing wells", 0.5)
        # A parameter's spread differs little between experiments, while doubt about the mechanism hangs on rare ones.
        count = min(self.affordable, _FOR_PARAMETER) if self.parameter else self.affordable
        if self.can_weigh(wells):
            least = quadrature.LEAST_TO_CHOOSE if self.can_linearise else 0
            experiments = quadrature.Weighed(self.doubting, self.tables, int(count), 1000, self.rng, least)
            if picks := chosen(experiments, wells):
                return picks
        copies = [len(part) for part in np.array_split(range(wells), min(wells, _MOST_SLOTS))]
        picks = chosen(Linearised(self._truths(self.doubting, count), self.count, copies), len(copies))
        return np.repeat(picks or [], copies).tolist()

    def gain(self, picks: list[int]) -> tuple[Gain, Method, bool]:
        """From new experiments, so that the luck that helped to choose the wells doesn't flatter them."""
        self.progress("measuring the gain", 0.9)
        if self.can_weigh(len(picks)):
            experiments = quadrature.Weighed(self.goal, self.tables, 3 * self.simulations, _DRAWS, self.rng)
            for slot, candidate in enumerate(picks):
                experiments.fill(slot, candidate, for_good=True)
            gain, effective = experiments.gain()
            if effective >= quadrature.LEAST_TO_REPORT or not self.can_linearise:
                return gain, "importance", effective >= quadrature.LEAST_TO_REPORT
        candidates, copies = np.unique(picks, return_counts=True)
        truths = self._truths(self.goal, np.clip(30 / len(candidates), 1, 4) * self.simulations)
        return truths.gain(candidates, copies.astype(float), truths.noise(len(candidates))), "linearised", True
