"""The fits of several models to one table, with what was found about them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from functools import cached_property
from typing import Any

from halfmax.analysis.budget import Budget, error_budget
from halfmax.analysis.finding import Finding
from halfmax.analysis.findings import findings_for
from halfmax.analysis.goodness import RSquared, mean_prediction, r_squared
from halfmax.arrays import Floats
from halfmax.data.dataset import Dataset
from halfmax.errors import listing
from halfmax.inference.fit import Fit

FORMAT = 1


class Result(Mapping[str, Fit]):
    def __init__(self, title: str, fits: Sequence[Fit], findings: Sequence[Finding] | None = None) -> None:
        self.title = title
        self._fits = {fit.name: fit for fit in fits}
        self.findings = findings_for(fits, self.expected) if findings is None else list(findings)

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
            "models": [self._model_entry(fit) for fit in self.values()],
            "repeats": next(iter(self.values())).repeats,
            "verdict": None,
            "findings": [asdict(finding) for finding in self.findings],
        }

    def _model_entry(self, fit: Fit) -> dict[str, Any]:
        diagnostics = {**asdict(fit.diagnostics), "passed": fit.diagnostics.passed}
        # The same input and seed must give the same output, and a timing never does.
        del diagnostics["seconds"]
        budget = self.error_budget[fit.name]
        return {
            "name": fit.name,
            "equation": fit.model.equation,
            "columns": fit.columns,
            "errors": fit.model.errors.name,
            **dict.fromkeys(("probability", "elpd")),
            "log_evidence": fit.evidence and fit.evidence.log,
            "log_evidence_error": fit.evidence and fit.evidence.error,
            "parameters": {name: asdict(estimate) for name, estimate in fit.parameters.items()},
            "priors": {parameter.name: parameter.prior.text() for parameter in fit.model.parameters},
            "r_squared": asdict(self.r_squared[fit.name]),
            "error_budget": budget and {name: asdict(shares) for name, shares in budget.items()},
            "diagnostics": diagnostics,
        }
