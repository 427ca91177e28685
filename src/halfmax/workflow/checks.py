"""Predictive checks, of fits or of the priors alone."""

from dataclasses import asdict, dataclass
from typing import Any

from halfmax.analysis import predictive
from halfmax.analysis.result import FORMAT, Result
from halfmax.data.dataset import Dataset
from halfmax.data.reading import Source
from halfmax.inference.sample import Progress
from halfmax.reporting.check_text import checks_text
from halfmax.reporting.terminal import progress_bar
from halfmax.workflow.planning import is_planned, planned_problems
from halfmax.workflow.sources import Fitted, fits_or_job, fitted


@dataclass(frozen=True, repr=False)
class Checks:
    """Each model's `prior`, `posterior` and `held_out` check by name. Print it for a summary, or use `to_dict()`.

    Before any data there is only the first. A fit that failed its diagnostics has only the first too.
    """

    data: Dataset
    prior: dict[str, predictive.PriorCheck]
    posterior: dict[str, predictive.PosteriorCheck]
    held_out: dict[str, predictive.HeldOutCheck]
    passed: bool = True

    def __repr__(self) -> str:
        return checks_text(self.data, self.prior, self.posterior, self.held_out)

    def to_dict(self) -> dict[str, Any]:
        kinds: dict[str, Any] = {"prior": self.prior, "posterior": self.posterior, "held_out": self.held_out}
        models = [
            {"name": name, **{kind: asdict(each[name]) if name in each else None for kind, each in kinds.items()}}
            for name in self.prior
        ]
        return {"format": FORMAT, "models": models}


def check(source: Fitted | Source, models: Any = None, *, signal: str | float | None = None, **options: Any) -> Checks:
    """Check the priors, the fit, and how well each rate or curve is predicted from the others.

    `source` is what `fit` gave, or what it takes, with its options. For a table whose readings are still empty only
    the priors are checked, and `signal` is the largest reading expected.
    """
    opened = fits_or_job(source, {"models": models, **options})
    if not isinstance(opened, Result) and is_planned(opened.table):
        problems, study = planned_problems(opened, signal)
        priors = {each.model.name: predictive.prior_check(each, study.settings, planned=True) for each in problems}
        return Checks(opened.table, priors, {}, {})
    with progress_bar() as progress:
        return _checked(fitted(opened, progress), progress)


def _checked(fits: Result, progress: Progress) -> Checks:
    checks = Checks(fits.data, {}, {}, {}, fits.passed)
    for index, (name, fit) in enumerate(fits.items()):
        progress(f"{name}: predicting each from the others", index / len(fits))
        checks.prior[name] = predictive.prior_check(fit.problem, fit.settings)
        if fit.diagnostics.passed:
            checks.posterior[name] = predictive.posterior_check(fit)
            if held_out := predictive.held_out_check(fit):
                checks.held_out[name] = held_out
    return checks
