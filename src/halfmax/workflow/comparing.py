"""Comparing fits, from one study or from several."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from halfmax.analysis.comparison import Ranking, Verdict
from halfmax.analysis.finding import Finding
from halfmax.analysis.ranking_json import ranked_entry, verdict_entry
from halfmax.analysis.result import FORMAT, Result
from halfmax.analysis.verdicts import ranking_findings, verdict_sentence
from halfmax.errors import InputError
from halfmax.inference.fit import Fit
from halfmax.reporting.terminal import ranking_as_text
from halfmax.workflow.sources import Fitted, as_result
from halfmax.workflow.study import check_odds

if TYPE_CHECKING:
    import pandas as pd


class Comparison:
    """Which model the data support. Print it, or use `verdict`, `probabilities`, `table()` and `pointwise()`."""

    def __init__(self, ranking: Ranking, result: Result | None = None) -> None:
        self.ranking, self._result = ranking, result

    def __repr__(self) -> str:
        return ranking_as_text(self.ranking, self._result, self.findings)

    def _repr_html_(self) -> str:
        from halfmax.reporting.html import notebook_fragment

        return notebook_fragment(ranking=self.ranking, result=self._result)

    @property
    def verdict(self) -> Verdict | None:
        """`best`, `strength` and `excluded`, by the evidence."""
        return self.ranking.verdict

    @property
    def sentence(self) -> str:
        return verdict_sentence(self.ranking)

    @property
    def probabilities(self) -> dict[str, float] | None:
        return self.ranking.probabilities

    @property
    def findings(self) -> list[Finding]:
        return list(ranking_findings(self.ranking))

    def table(self, ic: str = "loo") -> "pd.DataFrame":
        """By name, the best first, with ArviZ's columns for `loo` or `waic`, and then the evidence."""
        import pandas as pd

        ranking, rows = self.ranking, {}
        for rank, (name, score) in enumerate(ranking.predictions(ic).items()):
            own = ranking.assessments[name]
            rows[name] = {
                "rank": rank,
                "elpd": score.elpd,
                "elpd_diff": score.difference,
                "dse": score.difference_error,
                "weight": score.weight,
                "se": score.error,
                "unreliable": int(own.held_out.unreliable.sum()) if own.held_out else 0,
                "probability": (ranking.probabilities or {}).get(name, float("nan")),
                "log_evidence": own.evidence.log if own.evidence else float("nan"),
                "log_evidence_error": own.evidence.error if own.evidence else float("nan"),
            }
        return pd.DataFrame.from_dict(rows, orient="index")

    def pointwise(self, ic: str = "loo") -> "pd.DataFrame":
        """The elpd of each rate or curve, in a column for each model."""
        import pandas as pd

        ranked, scores = self.ranking.predictions(ic), self.ranking.pointwise(ic)
        return pd.DataFrame({name: scores[name] for name in ranked}, index=list(self.ranking.units))

    def to_dict(self) -> dict[str, Any]:
        models = [{"name": name, **ranked_entry(self.ranking, name)} for name in self.ranking.assessments]
        return {"format": FORMAT, "models": models, "verdict": verdict_entry(self.ranking)}


def compare(fits: Fitted, *, odds: Mapping[str, float] | None = None) -> Comparison:
    """Rank what `fit` gave, or a list or dictionary of single fits to the same data.

    `odds` are the models' prior odds by name, 1 unless given.
    """
    if not isinstance(fits, Fit | Mapping | Sequence) or isinstance(fits, str):
        raise InputError(f"compare takes what halfmax.fit gave, not a {type(fits).__name__}.")
    result = as_result(fits)
    if len(result) < 2:
        raise InputError(
            'There is only one model to compare. Fit several, as in fit(data, ["michaelis-menten", "hill"]).'
        )
    ranking = result.ranking if odds is None else replace(result.ranking, odds=check_odds(odds, list(result)))
    return Comparison(ranking, result)
