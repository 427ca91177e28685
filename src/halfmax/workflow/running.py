"""Running a study: on a whole table, or on each of its groups."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from halfmax.analysis.comparison import Assessment, assessed
from halfmax.analysis.determination import with_determination
from halfmax.analysis.finding import Finding
from halfmax.analysis.potency import with_bounded_potency
from halfmax.analysis.result import Result
from halfmax.data.dataset import Dataset
from halfmax.data.selection import selected, split_by
from halfmax.errors import InputError
from halfmax.inference.fit import Fit, fit_problem
from halfmax.inference.hypothesis import OwnHypothesis
from halfmax.inference.sample import Progress, silent
from halfmax.reporting.contents import Origin
from halfmax.workflow.opening import Job
from halfmax.workflow.preparation import prepare, selected_rows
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
    ) -> None:
        left_out: dict[str, Any] = {"excluded": _excluded_rows(study, table), "unfitted_wells": study.unfitted_wells}
        fits = [replace(fit, **left_out) for fit in fits]
        super().__init__(study.title or table.source, fits, findings, assessments, study.odds)
        self.study, self.table, self.notes, self.origin = study, table, study.notes, origin or Origin()

    def _repr_html_(self) -> str:
        from halfmax.reporting.html import notebook_fragment

        return notebook_fragment(result=self)

    def __repr__(self) -> str:
        from halfmax.reporting.terminal import as_text

        return as_text(self)


class Groups(dict[str, Fits]):
    """The `Fits` of each group. `errors` holds the reason for each group that could not be fitted."""

    def __init__(self, study: Study, table: Dataset) -> None:
        super().__init__()
        self.study, self.table = study, table
        self.errors: dict[str, str] = {}

    def __repr__(self) -> str:
        return "\n\n".join([*map(repr, self.values()), *(f"Not fitted: {error}" for error in self.errors.values())])

    @property
    def title(self) -> str:
        return f"{self.study.title or self.table.source}, by {self.study.by}"

    @property
    def passed(self) -> bool:
        return all(fits.passed for fits in self.values())


def run(job: Job, progress: Progress = silent, *, predictive: bool = True) -> Fits:
    """Unless `predictive`, the models are ranked by their evidence alone, and no revisions are tried."""
    study, table = settled(job.study, job.table)
    problems, study = prepare(study, table, job.optional_priors)
    fits = []
    for problem in problems:
        named = _named(progress, problem.model.name)
        fits.append(with_determination(with_bounded_potency(fit_problem(problem, study.settings, named)), named))
    assessments = assessed([OwnHypothesis(fit) for fit in fits], progress, predictive=predictive)
    result = Fits(study, table, fits, None, assessments, job.origin)
    if predictive:
        result.findings += revision_findings(result, study, table, progress)
    return result


def run_whole(job: Job, progress: Progress) -> Fits | Groups:
    if job.study.by is None or job.study.is_joint:
        return run(job, progress)
    groups = Groups(job.study, job.table)
    list(run_groups(job, groups, progress))
    return groups


def run_groups(job: Job, groups: Groups, progress: Progress = silent) -> Iterator[str]:
    """Fill `groups`, and give each group's name once it is done. One that can't be fitted doesn't stop the rest."""
    # All groups get one direction, gain and unit.
    whole, rows = settled(job.study, job.table)
    tables = split_by(selected_rows(whole, rows), job.study.by or "")
    waiting: list[str] = []
    for index, (name, table) in enumerate(tables.items()):
        title = f"{job.study.title or job.table.source}, {job.study.by} {name}"
        study = whole.model_copy(update={"by": None, "where": [], "exclude": [], "title": title})

        def of_all(stage: str, _share: float, done: int = index) -> None:
            progress(f"group {done + 1} of {len(tables)}, {stage}", done / len(tables))

        try:
            groups[name] = run(replace(job, study=study, table=table), of_all)
            groups.study = job.study.model_copy(update={"priors": groups[name].study.priors})
        except InputError as error:
            groups.errors[name] = str(error)
        waiting.append(name)
        if groups:
            yield from waiting
            waiting.clear()
    # When nothing can be fitted the fault is in the options, and once is enough to say so.
    if not groups:
        raise InputError(next(iter(groups.errors.values())))


def _excluded_rows(study: Study, table: Dataset) -> Dataset | None:
    if not study.exclude:
        return None
    numbered = table.with_column("_row", np.arange(len(table)))
    chosen, kept = (selected(numbered, study.where, tests).numbers("_row") for tests in ([], study.exclude))
    return study.enzyme_details.added_to(table).take(np.setdiff1d(chosen, kept).astype(int))


def _named(progress: Progress, name: str) -> Progress:
    return lambda stage, share: progress(f"{name}: {stage}", share)
