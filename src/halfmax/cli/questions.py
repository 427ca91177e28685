"""Running the commands that ask a question of a study."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Protocol

from halfmax.analysis.result import Result
from halfmax.cli.options import AIM_OPTIONS
from halfmax.cli.printing import say, show
from halfmax.cli.showing import new_folder
from halfmax.errors import FAILED_DIAGNOSTICS
from halfmax.reporting.phrases import main_findings
from halfmax.reporting.terminal import progress_bar
from halfmax.workflow import proposals
from halfmax.workflow.aims import parse_aim
from halfmax.workflow.checks import check
from halfmax.workflow.folders import to_json
from halfmax.workflow.opening import Job
from halfmax.workflow.sources import fits_or_job, fitted
from halfmax.workflow.time_checks import time_check
from halfmax.workflow.times import time_to
from halfmax.workflow.writing import check_writable


class Answer(Protocol):
    def to_dict(self) -> dict[str, Any]: ...


def show_times(
    source: Path,
    options: Mapping[str, Any],
    target: str,
    wells: Mapping[str, Any],
    *,
    as_json: bool,
) -> int:
    with progress_bar() as progress:
        fits = fitted(fits_or_job(source, options), progress)
    times = time_to(fits, target, **wells)
    _tell_findings(fits)
    return answered(times, passed=times.fit.diagnostics.passed, as_json=as_json)


def show_next(source: Path, options: Mapping[str, Any], out: Path | None, *, as_json: bool) -> int:
    aim = parse_aim({name: options[name] for name in AIM_OPTIONS})
    opened = fits_or_job(source, {name: value for name, value in options.items() if name not in AIM_OPTIONS})
    inputs = opened.inputs if isinstance(opened, Job) else ()
    if out := out or (None if as_json else new_folder(source, "next")):
        check_writable(out, proposals.FILES, inputs)
    with progress_bar() as progress:
        proposal = proposals.proposed(opened, aim, progress)
    _tell_findings(proposal.fits)
    status = answered(proposal, passed=proposal.fits.passed, as_json=as_json)
    if out:
        proposal.save(out, inputs)
        say("", f"To fill in: {out / proposals.WELLS_FILE}; plot: {out / proposals.GAIN_FILE}")
    return status


def show_checks(source: Path, options: Mapping[str, Any], signal: str | None, *, as_json: bool) -> int:
    checks = check(source, signal=signal, **options)
    return answered(checks, passed=checks.passed, as_json=as_json)


def show_time_check(
    source: Path, options: Mapping[str, Any], threshold: str, run: int, plot: Path | None, *, as_json: bool
) -> int:
    checked = time_check(source, threshold=threshold, run=run, **options)
    status = answered(checked, passed=checked.passed, as_json=as_json)
    if plot:
        say(f"Figure: {checked.plot(plot)}")
    return status


def _tell_findings(fits: Result) -> None:
    say(*fits.notes, *(each.message for each in main_findings(fits)))


def answered(answer: Answer, *, passed: bool, as_json: bool) -> int:
    show(to_json(answer.to_dict()) if as_json else repr(answer))
    return 0 if passed else FAILED_DIAGNOSTICS
