"""Running the commands that fit: what is printed, what is written, and the exit status."""

import sys
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from rich.console import Console

from halfmax.cli.printing import show
from halfmax.errors import BAD_INPUT, FAILED_DIAGNOSTICS
from halfmax.reporting.terminal import plain, progress_bar, render
from halfmax.workflow.demos import demo_studies
from halfmax.workflow.folders import FILES, REPORT_FILE, group_entry, save_result, to_json
from halfmax.workflow.groups import entries_by_group
from halfmax.workflow.opening import STUDY_FILE, Job, open_job
from halfmax.workflow.running import Fits, Groups, run, run_groups
from halfmax.workflow.writing import check_writable, unused_name


def fit_input(source: Path, options: Mapping[str, Any], out: Path | None, *, as_json: bool) -> int:
    job = open_job(source, options)
    if out is None and not as_json:
        out = new_folder(source, "result")
    return _fit(job, out, as_json=as_json)


def new_folder(source: Path, kind: str) -> Path:
    named = source.resolve().parent if source.name == STUDY_FILE else source.resolve()
    return unused_name(Path(f"{named.stem.split('-result')[0][:100].strip('-') or 'stdin'}-{kind}"))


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
    result: Fits | Groups
    if job.study.by is None or job.study.is_joint:
        with progress_bar() as progress:
            result = run(job, progress)
        for content in entries_by_group(result) if as_json else [None]:
            _show_fits(result, content and {**content, **(label or {})})
    else:
        result = Groups(job.study, job.table)
        # Output to the same terminal would tear the bar, so there it waits for the end.
        with progress_bar() as progress:
            names = run_groups(job, result, progress)
            waiting = list(names) if sys.stdout.isatty() else []
            for name in names:
                _show_group(result, name, as_json=as_json)
        for name in waiting:
            _show_group(result, name, as_json=as_json)
    if out:
        with progress_bar() as progress:
            progress("writing the report", 0.5)
            save_result(result, out, job.inputs)
        print(f"Report: {plain(str(out / REPORT_FILE))}\n", file=sys.stderr)
    if isinstance(result, Groups) and result.errors:
        return BAD_INPUT
    return 0 if result.passed else FAILED_DIAGNOSTICS


def _show_group(groups: Groups, name: str, *, as_json: bool) -> None:
    if name in groups:
        _show_fits(groups[name], group_entry(groups, name) if as_json else None)
        return
    print(f"Error: {groups.errors[name]}", file=sys.stderr)
    if as_json:
        show(to_json(group_entry(groups, name)))


def _show_fits(fits: Fits, content: dict[str, Any] | None) -> None:
    if content is None:
        console = Console(width=None if sys.stdout.isatty() else 100)
        with console.capture() as shown:
            console.print(render(fits))
        show(shown.get())
        return
    show(to_json(content))
    for note in fits.notes:
        print(plain(note), file=sys.stderr)
    for finding in fits.findings:
        if finding.code == "failed-diagnostics":
            print(plain(finding.message), file=sys.stderr)
