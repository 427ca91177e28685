"""A ranking in plain sentences, and the findings about it."""

import math
from collections.abc import Iterator

import numpy as np

from halfmax.analysis.comparison import EXCLUDED, LEAST_UNITS, MODERATE, Ranking, Verdict
from halfmax.analysis.finding import Finding
from halfmax.errors import listing

_DEGREE = {"moderate": "moderately", "strong": "strongly"}
# A Monte Carlo error in a log evidence that could move a probability by a tenth.
_ROUGH_EVIDENCE = 0.3


def probability_text(probability: float) -> str:
    """Never rounded to a certainty."""
    if probability > 0.9995:
        return "> 0.999"
    if probability < 0.0005:
        return "< 0.001"
    return f"{probability:.3f}" if abs(probability - 0.5) > 0.44 else f"{probability:.2f}"


def verdict_sentence(ranking: Ranking) -> str:
    verdict = ranking.verdict
    if verdict is None:
        if ranking.unranked:
            return f"There is no verdict, since {listing(ranking.unranked)} failed the diagnostics."
        return "There are no probabilities, since a model has no evidence, as with an improper prior."
    own = (ranking.probabilities or {})[verdict.best]
    chance, along = f"probability {probability_text(own)}", _joined(verdict.counted_with or [""])
    if verdict.counted_with:
        chance += f", or {probability_text(verdict.probability)} with {along}, which differs too little to matter"
    if verdict.strength == "indistinguishable":
        rivals = [name for name in ranking.assessments if name not in (*verdict.excluded, *verdict.counted_with)]
        claim = f"these data can't tell {_joined(rivals)} apart, though {verdict.best} leads ({chance})"
    elif verdict.counted_with and own < 0.5:
        richer = probability_text(verdict.probability - own)
        claim = f"{verdict.best} will do: {along} is more probable ({richer}), but differs from it too little to matter"
    else:
        claim = f"the data {_DEGREE[verdict.strength]} support {verdict.best} ({chance})"
    sentence = f"{claim}{_ruled_out(ranking, verdict)}."
    if verdict.misfits:
        return f"No model fits these data well, not even the best; among them, {sentence}"
    return sentence[0].upper() + sentence[1:] if sentence.startswith("the") else sentence


def _ruled_out(ranking: Ranking, verdict: Verdict) -> str:
    def are(names: list[str]) -> str:
        return f"{_joined(names)} {'is' if len(names) == 1 else 'are'}"

    text = f"; {are(verdict.excluded)} excluded" if verdict.excluded else "; no model is excluded"
    return text + (f", and {are(list(ranking.unranked))} unranked after a failed fit" if ranking.unranked else "")


def _joined(names: list[str]) -> str:
    return names[0] if len(names) == 1 else f"{', '.join(names[:-1])} and {names[-1]}"


def predictive_sentence(ranking: Ranking, criterion: str = "loo") -> str:
    """Empty where there are no held-out scores."""
    ranked, verdict = ranking.predictions(criterion), ranking.predictive_verdict(criterion)
    if len(ranked) < 2:
        return ""
    (best, _), (second, behind) = list(ranked.items())[:2]
    gap = f"{criterion.upper()} elpd difference {-behind.difference:.1f} ± {behind.difference_error:.1f}"
    if verdict is None:
        return f"{best} predicts left-out data best ({gap}), but it takes {LEAST_UNITS} wells to judge by that."
    if verdict.strength == "indistinguishable":
        return f"In predicting left-out data, {best} and {second} are indistinguishable ({gap})."
    return f"Predicting left-out data gives {verdict.strength} support to {best} over {second} ({gap})."


def ranking_findings(ranking: Ranking) -> Iterator[Finding]:
    verdict, by_loo = ranking.verdict, ranking.predictive_verdict()
    if verdict and by_loo and by_loo.best not in (verdict.best, *verdict.counted_with):
        behind = ranking.predictions()[verdict.best]
        if -behind.difference > max(2 * behind.difference_error, 1):
            yield Finding(
                "criteria-disagree",
                f"The evidence prefers {verdict.best}, but {by_loo.best} predicts left-out data better. The evidence "
                "charges a model for the width of its priors, so check that those are what you believe.",
            )
    if verdict and ranking.probabilities and ranking.probabilities[verdict.best] >= MODERATE:
        others = {"half": ranking.with_narrower_priors, "three times": ranking.with_wider_priors}
        for width, probabilities in others.items():
            rest = [name for name in probabilities or () if name not in (verdict.best, *verdict.counted_with)]
            if probabilities and (left := 1 - sum(probabilities[name] for name in rest)) < 0.75:
                yield Finding(
                    "verdict-prior-sensitive",
                    f"With priors {width} as wide, the probability of {verdict.best} falls to "
                    f"{probability_text(left)}. Give priors that you can defend, or measure more.",
                )
    for name, each in ranking.assessments.items():
        in_play = (ranking.probabilities or {}).get(name, 1) >= EXCLUDED
        if each.held_out and in_play and each.held_out.unreliable.any():
            units = [ranking.units[unit] for unit in np.flatnonzero(each.held_out.unreliable).tolist()]
            message = (
                f"For {name}, {listing(units, 6)} weigh too much for their left-out scores to be trusted, and "
                "were not refitted. Its elpd is too high; its probability is not affected."
            )
            yield Finding("unreliable-elpd", message, name)
        if each.evidence and in_play and len(ranking.assessments) > 1 and not each.evidence.error < _ROUGH_EVIDENCE:
            fold = math.exp(min(2 * each.evidence.error, 50))
            message = f"The odds on {name} are computed only to within a factor of {fold:.2g}. Ask for more --draws."
            yield Finding("rough-evidence", message, name)
