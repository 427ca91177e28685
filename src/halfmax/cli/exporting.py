"""Running the command that writes a result for other programs."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from halfmax.cli.printing import say
from halfmax.errors import BAD_INPUT, FAILED_DIAGNOSTICS
from halfmax.reporting.terminal import progress_bar
from halfmax.workflow.batches.groups import Groups
from halfmax.workflow.batches.series import open_input
from halfmax.workflow.exporting.enzymeml import omissions
from halfmax.workflow.exporting.files import check_target, export
from halfmax.workflow.exporting.tables import entries
from halfmax.workflow.results import is_stored, load, run_whole
from halfmax.workflow.running import Fits


def export_input(source: Path, options: Mapping[str, Any], path: Path) -> int:
    result = _result(source, options, path)
    export(result, path)
    errors = list(result.errors.values()) if isinstance(result, Groups) else []
    say(*_findings(result), *(f"Error: {error}" for error in errors))
    say(*(omissions(result) if path.suffix.lower() == ".json" else ()), f"Written: {path}")
    return BAD_INPUT if errors else 0 if result.passed else FAILED_DIAGNOSTICS


def _findings(result: Fits | Groups) -> Iterator[str]:
    for entry in entries(result):
        whose = f"{entry['group']}: " if "group" in entry else ""
        yield from (whose + each["message"] for each in entry["findings"])


def _result(source: Path, options: Mapping[str, Any], path: Path) -> Fits | Groups:
    """Unlike the commands that ask about one group, this takes them all."""
    if is_stored(source, options):
        return load(source)
    job = open_input(source, options)
    check_target(path, job.inputs)
    with progress_bar() as progress:
        return run_whole(job, progress)
