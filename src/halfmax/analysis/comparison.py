"""Which model the data support: by the evidence, with leave-one-out prediction as the cross-check."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import numpy as np
from scipy import special

from halfmax.analysis.held_out import HeldOut, held_out
from halfmax.arrays import Floats
from halfmax.errors import InputError, quote
from halfmax.inference.evidence import Evidence
from halfmax.inference.hypothesis import Hypothesis
from halfmax.inference.sample import Progress, silent
from halfmax.inference.widening import WIDER

type Strength = Literal["indistinguishable", "moderate", "strong"]

NARROWER = 0.5
EXCLUDED, MODERATE, STRONG = 0.01, 0.95, 0.999
# With fewer units the standard error of a difference is itself too unsure for a verdict.
LEAST_UNITS = 10


@dataclass(frozen=True)
class Assessment:
    """All that is measured about one model. `narrower` and `wider` are its log evidence under such priors."""

    evidence: Evidence | None
    narrower: float | None
    wider: float | None
    held_out: HeldOut | None
    counts_with: str | None


@dataclass(frozen=True)
class Verdict:
    """`probability` is that of `best` together with the richer models that are `counted_with` it."""

    best: str
    strength: Strength
    excluded: list[str]
    probability: float
    counted_with: list[str]
    misfits: bool


@dataclass(frozen=True)
class Prediction:
    """A model's score on held-out units. `difference` is from the best, and `weight` is its share in stacking."""

    elpd: float
    error: float
    difference: float
    difference_error: float
    weight: float


@dataclass(frozen=True)
class PredictiveVerdict:
    best: str
    second: str
    strength: Strength
    difference: float
    error: float


@dataclass(frozen=True)
class Ranking:
    """`assessments` holds the models that passed their diagnostics; the `unranked` ones failed."""

    assessments: Mapping[str, Assessment]
    units: Sequence[str]
    unranked: Sequence[str] = ()
    odds: Mapping[str, float] = field(default_factory=dict)
    misfitting: Collection[str] = ()

    @cached_property
    def probabilities(self) -> dict[str, float] | None:
        """None if a model has no evidence, as one with an improper prior."""
        return self._weighed([each.evidence.log if each.evidence else None for each in self.assessments.values()])

    @cached_property
    def with_narrower_priors(self) -> dict[str, float] | None:
        return self._weighed([each.narrower for each in self.assessments.values()])

    @cached_property
    def with_wider_priors(self) -> dict[str, float] | None:
        return self._weighed([each.wider for each in self.assessments.values()])

    def _weighed(self, logs: list[float | None]) -> dict[str, float] | None:
        if len(logs) < 2 or None in logs:
            return None
        odds = np.log([self.odds.get(name, 1.0) for name in self.assessments])
        return dict(zip(self.assessments, special.softmax(np.array(logs) + odds).tolist(), strict=True))

    def _counted(self, probabilities: Mapping[str, float]) -> dict[str, float]:
        """With each richer model's share added to that of the simplest that it has become."""
        totals = dict.fromkeys(probabilities, 0.0)
        for name, probability in probabilities.items():
            totals[self._simplest(name)] += probability
        return totals

    def _simplest(self, name: str) -> str:
        simpler = self.assessments[name].counts_with
        return self._simplest(simpler) if simpler else name

    @cached_property
    def verdict(self) -> Verdict | None:
        if not self.probabilities:
            return None
        totals = self._counted(self.probabilities)
        best = max(totals, key=totals.__getitem__)
        misfits = all(name in self.misfitting for name in totals if self._simplest(name) == best)
        wide = self.with_wider_priors
        survives = wide is not None and self._counted(wide)[best] > STRONG
        strength: Strength = "indistinguishable" if totals[best] < MODERATE else "moderate"
        if totals[best] > STRONG and survives and not misfits and not self.unranked:
            strength = "strong"
        excluded = [name for name, own in self.probabilities.items() if max(own, totals[name]) < EXCLUDED]
        along = [name for name in totals if name not in (best, *excluded) and self._simplest(name) == best]
        return Verdict(best, strength, excluded, min(totals[best], 1.0), along, misfits)

    def pointwise(self, criterion: str = "loo") -> dict[str, Floats]:
        """Each model's elpd by unit; empty where there is only one."""
        found = {name: each.held_out for name, each in self.assessments.items() if each.held_out}
        return {name: each.elpd if criterion == "loo" else each.waic for name, each in found.items()}

    def predictions(self, criterion: str = "loo") -> dict[str, Prediction]:
        """By `loo` or `waic`, the best first."""
        if criterion not in ("loo", "waic"):
            raise InputError(f"There is no criterion {quote(criterion)}. Choose loo or waic.")
        return self._by_loo if criterion == "loo" else _predictions(self.pointwise(criterion))

    @cached_property
    def _by_loo(self) -> dict[str, Prediction]:
        return _predictions(self.pointwise())

    def predictive_verdict(self, criterion: str = "loo") -> PredictiveVerdict | None:
        ranked = self.predictions(criterion)
        if len(ranked) < 2 or len(self.units) < LEAST_UNITS:
            return None
        best, second = list(ranked)[:2]
        gap, error = -ranked[second].difference, ranked[second].difference_error
        # Two fits of one model differ by Monte Carlo error alone, which is steady and so has a tiny standard error.
        strength: Strength = (
            "indistinguishable" if gap < max(2 * error, 1) else "moderate" if gap < 5 * error else "strong"
        )
        return PredictiveVerdict(best, second, strength, gap, error)


def assessed(
    hypotheses: Sequence[Hypothesis],
    progress: Progress = silent,
    *,
    predictive: bool = True,
    accepted: Collection[str] = (),
) -> dict[str, Assessment]:
    """Each model that passed its diagnostics or is `accepted`. Unless `predictive`, only the evidence counts."""
    _check_same_data(hypotheses)
    passed = [each for each in hypotheses if each.diagnostics.passed or each.name in accepted]
    laws = {each.law: each for each in reversed(passed) if each.law}
    assessments, to_beat = {}, -np.inf
    by_evidence = sorted(passed, key=lambda each: -each.evidence.log if each.evidence else 0)
    for index, each in enumerate(by_evidence):
        progress(f"{each.name}: predicting each from the others", index / len(passed))
        can_leave_out = predictive and len(passed) > 1 and len(each.unit_names) > 1
        scores = held_out(each.unit_scores(), each.elpd_without, to_beat) if can_leave_out else None
        to_beat = max(to_beat, scores.elpd.sum()) if scores and not scores.unreliable.any() else to_beat
        assessments[each.name] = Assessment(
            each.evidence,
            each.evidence_at_width(NARROWER) if len(passed) > 1 else None,
            each.evidence_at_width(WIDER) if len(passed) > 1 else None,
            scores,
            next(filter(None, (_counted_with(each, laws.get(law)) for law in each.reduces_to)), None),
        )
    return {each.name: assessments[each.name] for each in passed}


def _counted_with(richer: Hypothesis, simpler: Hypothesis | None) -> str | None:
    """Under other priors the simpler model may be far from what the richer one has become, and is then a rival."""
    if simpler is None or not (richer.evidence and simpler.evidence):
        return None
    in_play = simpler.evidence.log - richer.evidence.log > np.log(EXCLUDED)
    return simpler.name if in_play or Counter(simpler.prior_texts) <= Counter(richer.prior_texts) else None


def _check_same_data(hypotheses: Sequence[Hypothesis]) -> None:
    first = hypotheses[0]
    for other in hypotheses[1:]:
        same = first.readings.shape == other.readings.shape and np.allclose(first.readings, other.readings, 1e-6, 0)
        if not same or len(first.unit_names) != len(other.unit_names):
            raise InputError(
                f"{quote(first.name)} and {quote(other.name)} were not fitted to the same readings, in the same units "
                "and order, so their scores can't be compared. Fit them together, to untransformed readings."
            )


def _predictions(pointwise: Mapping[str, Floats]) -> dict[str, Prediction]:
    if not pointwise:
        return {}
    names = sorted(pointwise, key=lambda name: -pointwise[name].sum())
    scores = np.array([pointwise[name] for name in names])
    gaps, root = scores - scores[0], np.sqrt(scores.shape[1])
    columns = scores.sum(axis=1), root * scores.std(axis=1), gaps.sum(axis=1), root * gaps.std(axis=1), _stacked(scores)
    return {name: Prediction(*row) for name, row in zip(names, np.array(columns).T.tolist(), strict=True)}


def _stacked(scores: Floats) -> Floats:
    """The mixture that predicts the held-out units best, by expectation-maximisation."""
    densities, weights = np.exp(scores - scores.max(axis=0)), np.full(len(scores), 1 / len(scores))
    for _ in range(5000):
        gains = densities @ (1 / (weights @ densities)) / scores.shape[1]
        weights = weights * gains
        if gains.max() < 1 + 1e-7:
            break
    return weights
