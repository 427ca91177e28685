"""A ranking as a table, and where each model predicts better."""

import numpy as np

from halfmax.analysis.comparison import Ranking
from halfmax.analysis.result import Result
from halfmax.analysis.verdicts import probability_text
from halfmax.arrays import Floats
from halfmax.errors import listing
from halfmax.reporting.phrases import unit_after

# A difference in elpd that is worth a mention.
_NOTABLE = 0.5


def ranking_table(ranking: Ranking, criterion: str = "loo") -> tuple[list[str], list[list[str]]]:
    """Headers and rows, the most probable first. Columns that don't apply are left out."""
    chances, by_loo = ranking.probabilities, ranking.predictions(criterion)
    names = sorted(
        ranking.assessments, key=lambda name: -chances[name] if chances else -by_loo[name].elpd if by_loo else 0
    )
    columns = {"model": names}
    if chances:
        columns["probability"] = [probability_text(chances[name]) for name in names]
        others = ranking.with_narrower_priors, ranking.with_wider_priors
        columns["with priors ×½, ×3"] = [
            ", ".join(probability_text(each[name]) if each else "?" for each in others) for name in names
        ]
        evidences = [ranking.assessments[name].evidence for name in names]
        columns["log evidence"] = [f"{each.log:.2f} ± {each.error:.2f}" for each in evidences if each]
    if by_loo:
        scores = [by_loo[name] for name in names]
        columns["elpd"] = [f"{each.elpd:.1f}" for each in scores]
        columns["behind"] = [
            f"{-each.difference:.1f} ± {each.difference_error:.1f}" if each.difference else "" for each in scores
        ]
        columns["stacking"] = [f"{each.weight:.2f}" for each in scores]
    return list(columns), [list(row) for row in zip(*columns.values(), strict=True)]


def standing(ranking: Ranking, name: str) -> str:
    """A model's place in the verdict, in a word or two."""
    if (verdict := ranking.verdict) is None or name in ranking.unranked:
        return ""
    if name == verdict.best:
        if verdict.strength == "indistinguishable":
            return "leads"
        return "best" if (ranking.probabilities or {})[name] >= 0.5 else "simplest that will do"
    if name in verdict.excluded:
        return "excluded"
    return "differs too little to matter" if name in verdict.counted_with else "possible"


def by_standing(result: Result) -> list[str]:
    return sorted(result, key=lambda name: -(result.ranking.probabilities or {}).get(name, -1))


def unit_conditions(result: Result) -> tuple[str, Floats] | None:
    """The condition that best explains where the first two models differ, with its value in each unit."""
    fit, pointwise = next(iter(result.values())), result.ranking.pointwise()
    best, second, *_ = result.ranking.predictions()
    tracks, gaps = fit.problem.tracks, pointwise[best] - pointwise[second]
    used = dict.fromkeys(name for each in result.values() for name in each.columns if fit.data.varies(name))
    values = {name: tracks.numbers(name)[tracks.first_tracks[fit.units]] for name in used}

    def explained(name: str) -> float:
        level = np.unique(values[name], return_inverse=True)[1]
        return float(np.sum(np.bincount(level, gaps - gaps.mean()) ** 2 / np.bincount(level)) / (level.max() + 1))

    name = max(values, key=explained, default=None)
    return None if name is None else (name, values[name])


def where_sentence(result: Result) -> str:
    ranked, pointwise = list(result.ranking.predictions()), result.ranking.pointwise()
    if len(ranked) < 2 or (conditions := unit_conditions(result)) is None:
        return ""
    levels, level = np.unique(conditions[1], return_inverse=True)
    gaps, parts = np.bincount(level, pointwise[ranked[0]] - pointwise[ranked[1]]), []
    for name, lead in ((ranked[0], gaps), (ranked[1], -gaps)):
        if len(top := np.sort([place for place in np.argsort(-lead)[:4] if lead[place] > _NOTABLE])):
            where = listing(f"{value:.3g}" for value in levels[top]) + unit_after(result.data.unit(conditions[0]))
            parts.append(f"{name} predicts better mostly at {conditions[0].replace('_', ' ')} {where}")
    return "; ".join(parts) + "." if parts else ""
