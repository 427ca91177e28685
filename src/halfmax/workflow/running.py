"""Running a study on one table."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from halfmax.analysis.comparison import Assessment, assessed
from halfmax.analysis.determination import with_determination
from halfmax.analysis.finding import Finding
from halfmax.analysis.potency import with_bounded_potency
from halfmax.analysis.result import Result
from halfmax.data.dataset import Dataset
from halfmax.inference.fit import Fit, fit_problem
from halfmax.inference.hypothesis import OwnHypothesis
from halfmax.inference.sample import Progress, silent
from halfmax.reporting.contents import Origin
from halfmax.workflow.opening import Job
from halfmax.workflow.preparation import excluded_rows, prepare_settled
from halfmax.workflow.revising import revision_findings
from halfmax.workflow.settling import settled
from halfmax.workflow.study import Study


class Fits(Result):
    """The fits of a study by model name, with its `findings`. Print it for a table, or use `to_dict()`."""

    def __init__(
        self,
        study: Study,
        table: Dataset,
        fits: Sequence[Fit],
        findings: Sequence[Finding] | None = None,
        assessments: Mapping[str, Assessment] | None = None,
        origin: Origin | None = None,
        excluded: Dataset | None = None,
    ) -> None:
        left_out: dict[str, Any] = {
            "excluded": excluded or excluded_rows(study, table),
            "unfitted_wells": study.unfitted_wells,
        }
        fits = [replace(fit, **left_out) for fit in fits]
        super().__init__(study.title or table.source, fits, findings, assessments, study.odds)
        self.study, self.table, self.notes, self.origin = study, table, study.notes, origin or Origin()

    def _repr_html_(self) -> str:
        from halfmax.reporting.html import notebook_fragment

        return notebook_fragment(result=self)

    def __repr__(self) -> str:
        from halfmax.reporting.terminal import as_text

        return as_text(self)


def run(job: Job, progress: Progress = silent, *, predictive: bool = True) -> Fits:
    """Unless `predictive`, the models are ranked by their evidence alone, and no revisions are tried."""
    study, table = settled(job.study, job.table)
    problems, study = prepare_settled(study, table, job.optional_priors)
    fits = []
    for problem in problems:
        named = _named(progress, problem.model.name)
        fits.append(with_determination(with_bounded_potency(fit_problem(problem, study.settings, named)), named))
    return compared(replace(job, study=study, table=table), fits, progress, predictive=predictive)


def compared(job: Job, fits: Sequence[Fit], progress: Progress, *, predictive: bool = True) -> Fits:
    """The fits of a job whose defaults are filled in, with their ranking and findings."""
    assessments = assessed([OwnHypothesis(fit) for fit in fits], progress, predictive=predictive)
    result = Fits(job.study, job.table, fits, None, assessments, job.origin, job.excluded)
    if predictive:
        result.findings += revision_findings(result, job.study, job.table, progress)
    return result


def _named(progress: Progress, name: str) -> Progress:
    return lambda stage, share: progress(f"{name}: {stage}", share)
