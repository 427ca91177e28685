"""The fits of several models to one table, with what was found about them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from functools import cached_property
from typing import Any

from halfmax.analysis.budget import Budget, error_budget
from halfmax.analysis.comparison import Assessment, Ranking, assessed
from halfmax.analysis.finding import Finding
from halfmax.analysis.findings import findings_for, misfits
from halfmax.analysis.goodness import RSquared, mean_prediction, r_squared
from halfmax.analysis.ranking_json import ranked_entry, verdict_entry
from halfmax.analysis.separation import needs_control
from halfmax.analysis.verdicts import ranking_findings
from halfmax.arrays import Floats
from halfmax.data.dataset import Dataset
from halfmax.errors import listing
from halfmax.inference.estimates import variables
from halfmax.inference.fit import Fit
from halfmax.inference.hypothesis import OwnHypothesis

FORMAT = 1


class Result(Mapping[str, Fit]):
    """Findings and assessments are worked out here, unless they were stored. `odds` are the models' prior odds.

    `notes` say how the table was understood.
    """

    def __init__(
        self,
        title: str,
        fits: Sequence[Fit],
        findings: Sequence[Finding] | None = None,
        assessments: Mapping[str, Assessment] | None = None,
        odds: Mapping[str, float] | None = None,
    ) -> None:
        self.title, self._fits = title, {fit.name: fit for fit in fits}
        self.notes: Sequence[str] = []
        self.hypotheses = [OwnHypothesis(fit) for fit in fits]
        self.findings = findings_for(fits, self.expected) if findings is None else list(findings)
        self.ranking = Ranking(
            assessed(self.hypotheses) if assessments is None else assessments,
            self.hypotheses[0].unit_names,
            [fit.name for fit in fits if not fit.diagnostics.passed],
            odds or {},
            [fit.name for fit in fits if misfits(fit, self.findings)],
        )
        if findings is None:
            self.findings += [*ranking_findings(self.ranking), *needs_control(self.ranking, self, self.expected)]

    def __getitem__(self, name: str) -> Fit:
        if name not in self._fits:
            raise KeyError(f"No model {name!r} was fitted. There are: {listing(map(repr, self._fits))}.")
        return self._fits[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._fits)

    def __len__(self) -> int:
        return len(self._fits)

    @property
    def data(self) -> Dataset:
        return next(iter(self.values())).data

    @property
    def best(self) -> Fit:
        """The verdict's model, or else the first that passed its diagnostics."""
        verdict = self.ranking.verdict
        return self[verdict.best if verdict else [*self.ranking.assessments, *self][0]]

    @property
    def passed(self) -> bool:
        return all(fit.diagnostics.passed for fit in self.values())

    @cached_property
    def expected(self) -> dict[str, Floats]:
        """Each model's posterior mean prediction for each row."""
        return {name: mean_prediction(fit) for name, fit in self.items()}

    @cached_property
    def r_squared(self) -> dict[str, RSquared]:
        return {name: r_squared(fit, self.expected[name]) for name, fit in self.items()}

    @cached_property
    def error_budget(self) -> dict[str, dict[str, Budget] | None]:
        """For each model fitted with `plate` errors, the budget of each constant."""
        return {name: error_budget(fit) for name, fit in self.items()}

    def to_dict(self) -> dict[str, Any]:
        """What `halfmax fit --json` prints."""
        return {
            "format": FORMAT,
            "models": [self._model_entry(name, fit) for name, fit in self.items()],
            "repeats": next(iter(self.values())).repeats,
            "verdict": verdict_entry(self.ranking),
            "curves": list(self.ranking.units) if self.data.has_curves else None,
            "notes": list(self.notes),
            "findings": [asdict(finding) for finding in self.findings],
        }

    def _model_entry(self, name: str, fit: Fit) -> dict[str, Any]:
        diagnostics = {**asdict(fit.diagnostics), "passed": fit.diagnostics.passed}
        # The same input and seed must give the same output, and a timing never does.
        del diagnostics["seconds"]
        budget, ranked = self.error_budget[name], ranked_entry(self.ranking, name)
        return {
            "name": name,
            "equation": fit.model.equation,
            "columns": fit.columns,
            "constants": [each.name for each in variables(fit.problem) if each.role == "constant" and not each.per],
            "errors": fit.model.errors.name,
            "probability": ranked["probability"],
            "elpd": ranked["elpd"],
            "log_evidence": fit.evidence and fit.evidence.log,
            "log_evidence_error": fit.evidence and fit.evidence.error,
            "parameters": {label: estimate.to_dict() for label, estimate in fit.parameters.items()},
            "priors": {parameter.name: parameter.prior.text() for parameter in fit.model.parameters},
            "r_squared": asdict(self.r_squared[name]),
            "error_budget": budget and {label: asdict(shares) for label, shares in budget.items()},
            "diagnostics": diagnostics,
            "comparison": ranked["comparison"],
        }
