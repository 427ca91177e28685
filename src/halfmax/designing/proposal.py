"""From fitted hypotheses to the next wells, and the decision whether to measure them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from halfmax.analysis.comparison import EXCLUDED, Assessment, Ranking, Verdict
from halfmax.arrays import Floats
from halfmax.designing import stopping
from halfmax.designing.candidates import Candidates
from halfmax.designing.goal import MECHANISM
from halfmax.designing.search import Choice, best_wells
from halfmax.errors import InputError, listing, quote, suggestion
from halfmax.inference.evidence import Evidence
from halfmax.inference.hypothesis import Hypothesis
from halfmax.inference.sample import Progress

MAX_WELLS = 1536
_WORTH_A_CONTROL = 3
EDGE = "The best wells lie at the edge of the range"


@dataclass(frozen=True)
class Question:
    """The `goal`, the hypotheses that bear on it with their `probabilities`, and whether to stop."""

    goal: str
    hypotheses: list[Hypothesis]
    probabilities: Floats
    decision: stopping.Decision
    notes: list[str] = field(default_factory=list)

    @property
    def parameter(self) -> str | None:
        return None if self.goal == MECHANISM else self.goal


def question_for(
    hypotheses: Sequence[Hypothesis], ranking: Ranking, goal: str | None, rules: stopping.Rules
) -> Question:
    """Without a goal it is the mechanism, or for a single model its least well known constant."""
    usable, notes = [each for each in hypotheses if each.name in ranking.assessments], []
    if not usable or (goal in (None, MECHANISM) and len(usable) < min(2, len(hypotheses))):
        return _despite_failures(hypotheses, ranking, goal, rules)
    weights = ranking.probabilities or {name: each.weight for name, each in ranking.predictions().items()}
    if len(usable) > 1 and not ranking.probabilities:
        if not weights:
            raise InputError("A model has no evidence, and one reading is too few to weigh it by. Give proper priors.")
        notes.append("A model has no evidence, as with an improper prior, so stacking weights stand for probabilities.")
    if goal is None:
        goal = MECHANISM if len(usable) > 1 else _least_known(usable[0])
    if goal.lower() == MECHANISM:
        if len(usable) < 2:
            raise InputError("To learn the mechanism, give two or more models. Or name a parameter, as in --goal km.")
        best = ranking.verdict.best if ranking.verdict else max(weights, key=weights.__getitem__)
        chance = ranking.verdict.probability if ranking.verdict else weights[best]
        if ranking.verdict and ranking.verdict.counted_with:
            best += f", counting {listing(ranking.verdict.counted_with)},"
        decision = stopping.on_mechanism(rules.checked(for_parameter=False), best, chance, _objection(ranking))
        if decision.stop and ranking.verdict and ranking.verdict.misfits:
            doubt = "More of the same won't help, but no model fits well: add one before you trust the constants"
            decision = replace(decision, reason=f"{decision.reason}. {doubt}")
        return Question(MECHANISM, usable, np.array([weights[each.name] for each in usable]), decision, notes)
    return _about_parameter(usable, weights, goal, rules.checked(for_parameter=True), notes, ranking.verdict)


def _despite_failures(
    hypotheses: Sequence[Hypothesis], ranking: Ranking, goal: str | None, rules: stopping.Rules
) -> Question:
    """More data are the usual cure for a failed fit, so wells are still chosen. Its draws can't decide to stop."""
    even = {each.name: Assessment(Evidence(0.0, 0.0), 0.0, 0.0, None, None) for each in hypotheses}
    question = question_for(hypotheses, Ranking(even, ranking.units), goal, rules)
    decision = stopping.within_budget(rules, stopping.Decision(False, str(_objection(ranking))))
    note = "These wells rest on a fit that failed its diagnostics, with all models taken as equally likely."
    return replace(question, decision=decision, notes=[note])


def _objection(ranking: Ranking) -> str | None:
    if ranking.unranked:
        return f"{listing(ranking.unranked)} failed the diagnostics, and so has not been weighed"
    by_loo = ranking.predictive_verdict()
    if not ranking.verdict and (by_loo is None or by_loo.strength == "indistinguishable"):
        return "a stacking weight is no probability, and predicting left-out data doesn't tell the models apart"
    return None


def _about_parameter(
    usable: list[Hypothesis],
    weights: Mapping[str, float],
    goal: str,
    rules: stopping.Rules,
    notes: list[str],
    verdict: Verdict | None,
) -> Question:
    known = list(dict.fromkeys(name for each in usable for name in each.constants))
    name = goal if goal in known else next((each for each in known if each.lower() == goal.lower()), None)
    if name is None:
        raise InputError(
            f"--goal {quote(goal)} is fitted by no model.{suggestion(goal, [MECHANISM, *known])} "
            f"Choose from {listing([MECHANISM, *known], 20)}."
        )
    holders = [each for each in usable if name in each.constants]
    shares = np.array([weights.get(each.name, 1.0) for each in holders]) + 1e-300
    # Richer models that count with the best lend it their probability.
    support = max(shares.sum(), verdict.probability if verdict and verdict.best in (h.name for h in holders) else 0)
    if len(holders) < len(usable):
        chance = f", which the data give a probability of {support:.2g}" if support < 0.5 else ""
        notes.append(f"{name} belongs to {listing(each.name for each in holders)} alone{chance}.")
    objection = f"the data exclude every model that has {name}, so choose another goal" if support < EXCLUDED else None
    shares /= shares.sum()
    draws = [each.quantities(None)[name] for each in holders]
    each_draw = np.concatenate([np.full(len(own), share / len(own)) for own, share in zip(draws, shares, strict=True)])
    decision = stopping.on_parameter(rules, name, np.concatenate(draws), each_draw, objection)
    return Question(name, holders, shares, decision, notes)


def _least_known(hypothesis: Hypothesis) -> str:
    """A level that may be zero is never known to a small share of itself, and a dose response is run for its IC50."""
    if "ic50" in hypothesis.constants:
        return "ic50"
    draws = hypothesis.quantities(None)
    widths = {
        name: (
            np.ptp(np.sign(draws[name])) == 0,
            np.ptp(np.quantile(draws[name], [0.1, 0.9])) / abs(np.median(draws[name])),
        )
        for name in hypothesis.constants
    }
    if not widths:
        raise InputError(f"{quote(hypothesis.name)} has no fitted constant to learn about. Free one, or add a model.")
    return max(widths, key=widths.__getitem__)


@dataclass(frozen=True)
class Plan:
    """`wells` are rounded for pipetting."""

    question: Question
    candidates: Candidates
    choice: Choice
    wells: list[dict[str, float]]
    notes: list[str]


def plan_for(
    question: Question, candidates: Candidates, wells: int, rng: np.random.Generator, progress: Progress
) -> Plan:
    conditions, notes = candidates.conditions, list(question.notes)
    choice = best_wells(
        question.hypotheses,
        question.probabilities,
        question.parameter,
        conditions,
        candidates.times,
        wells,
        rng,
        progress,
    )
    exact = [{name: float(values[pick]) for name, values in conditions.items()} for pick in choice.picks]
    if len(choice.profile) == 1:
        notes.append("Only one set of conditions was measured, so there is no choice. Give a range with --candidates.")
    for name, ends in candidates.edges(exact).items():
        notes.append(
            f"{EDGE}, at {name} {' and '.join(f'{end:.4g}' for end in ends)}. "
            "Beyond it they may tell more: if you can go there, say so with --candidates."
        )
    rounded = [{name: candidates.levels[name].pipetted(value) for name, value in well.items()} for well in exact]
    return Plan(question, candidates, choice, rounded, notes)


def with_controls(usual: Plan, controlled: Plan, controls: Mapping[str, Sequence[float]]) -> Plan:
    """Wells leave the measured conditions only if those can hardly tell the models apart, and a control can."""
    gain, more = usual.choice.gain.value, controlled.choice.gain.value
    if more < max(1.5 * gain, 0.02):
        return usual
    # The measured enzyme is the middle level, and the measured added product the first.
    varied = {
        name: levels
        for name, levels in controls.items()
        if any(well[name] != levels[name == "enzyme"] for well in controlled.wells)
    }
    flags = " ".join(
        f"--candidates '{name}={','.join(f'{each:g}' for each in levels)}'" for name, levels in varied.items()
    )
    names = " and ".join(varied).replace("_", " ")
    if more < _WORTH_A_CONTROL * gain or not varied:
        return replace(
            usual,
            notes=[
                *usual.notes,
                *([f"Varying the {names} would tell {more / gain:.1f} times as much: {flags}."] if varied else []),
            ],
        )
    note = f"Wells like those so far can hardly tell the models apart ({gain:.2g} nats), so these vary the {names}."
    return replace(
        controlled, notes=[note, *(each for each in controlled.notes if EDGE not in each or "substrate" in each)]
    )
