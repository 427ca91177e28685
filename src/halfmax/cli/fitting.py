"""Running the commands that fit: what is printed, what is written, and the exit status."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from halfmax.cli.printing import say
from halfmax.cli.showing import new_folder, show_fits
from halfmax.errors import FAILED_DIAGNOSTICS
from halfmax.reporting.terminal import progress_bar
from halfmax.workflow.batches.series import Batch, open_input
from halfmax.workflow.batches.where import Where
from halfmax.workflow.demos import demo_studies
from halfmax.workflow.folders import FILES, REPORT_FILE, write_fits
from halfmax.workflow.groups import entries_by_group
from halfmax.workflow.opening import Job, open_job
from halfmax.workflow.running import run
from halfmax.workflow.writing import check_writable, write_folder


def fit_input(
    sources: Sequence[Path], options: Mapping[str, Any], out: Path | None, where: Where, *, as_json: bool
) -> int:
    opened = open_input(sources, options)
    named = sources[0] if len(sources) == 1 else Path("batch")
    if isinstance(opened, Batch):
        from halfmax.cli.batches import fit_batch

        return fit_batch(opened, named, out, where, as_json=as_json)
    return _fit(opened, out or (None if as_json else new_folder(named, "result")), as_json=as_json)


def fit_demo(name: str | None, options: Mapping[str, Any], out: Path | None, *, as_json: bool) -> int:
    if out is None and not as_json:
        out = Path("halfmax-demo")
    statuses = []
    for study in demo_studies(name):
        job = open_job(study, options)
        # Its study file lies in the package, so the report points to the copy in the result folder.
        job = replace(job, origin=replace(job.origin, command=None))
        statuses.append(_fit(job, out / study.stem if out else None, as_json=as_json, label={"study": study.stem}))
    return max(statuses)


def _fit(job: Job, out: Path | None, *, as_json: bool, label: Mapping[str, str] | None = None) -> int:
    if out:
        check_writable(out, FILES, job.inputs)
    with progress_bar() as progress:
        fits = run(job, progress)
    for content in entries_by_group(fits) if as_json else [None]:
        show_fits(fits, content and {**content, **(label or {})})
    if out:
        with progress_bar() as progress:
            progress("writing the report", 0.5)
            write_folder(out, lambda scratch: write_fits(fits, scratch), job.inputs)
        say(f"Report: {out / REPORT_FILE}", "")
    return 0 if fits.passed else FAILED_DIAGNOSTICS
