"""Running the command that writes a result for other programs."""

import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from halfmax.errors import BAD_INPUT, FAILED_DIAGNOSTICS
from halfmax.reporting.terminal import plain, progress_bar
from halfmax.workflow.exporting.enzymeml import omissions
from halfmax.workflow.exporting.files import check_target, export
from halfmax.workflow.exporting.tables import by_group
from halfmax.workflow.folders import RESULT_FILE, load
from halfmax.workflow.opening import open_job
from halfmax.workflow.running import Fits, Groups, run_whole


def export_input(source: Path, options: Mapping[str, Any], path: Path) -> int:
    result = _result(source, options, path)
    export(result, path)
    errors = list(result.errors.values()) if isinstance(result, Groups) else []
    for message in (
        *_findings(result),
        *(f"Error: {error}" for error in errors),
        *(omissions(result) if path.suffix.lower() == ".json" else ()),
        f"Written: {path}",
    ):
        print(plain(message), file=sys.stderr)
    return BAD_INPUT if errors else 0 if result.passed else FAILED_DIAGNOSTICS


def _findings(result: Fits | Groups) -> Iterator[str]:
    for group, fits in by_group(result).items():
        whose = "" if group is None else f"{result.study.by} {group}: "
        yield from (whose + each.message for each in fits.findings)


def _result(source: Path, options: Mapping[str, Any], path: Path) -> Fits | Groups:
    """Unlike the commands that ask about one group, this takes them all."""
    if (source / RESULT_FILE).exists() and all(value is None for value in options.values()):
        return load(source)
    job = open_job(source, options)
    check_target(path, job.inputs)
    with progress_bar() as progress:
        return run_whole(job, progress)
