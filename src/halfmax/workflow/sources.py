"""What a question about a study starts from: fits that exist, or a job that has still to be run."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from halfmax.analysis.result import Result
from halfmax.data.reading import Source
from halfmax.errors import InputError, listing
from halfmax.inference.fit import Fit
from halfmax.inference.sample import Progress
from halfmax.workflow.folders import RESULT_FILE, load
from halfmax.workflow.running import Groups, Job, open_job, run

_ONE_GROUP = (
    "This answers for one group at a time. Choose it with --where in place of --by, or give its fits or its folder "
    "under groups/ in a result."
)


def fits_or_job(source: Result | Fit | Source, options: Mapping[str, Any]) -> Result | Job:
    """A result folder opens without sampling, unless an option changes its study."""
    given = [name for name, value in options.items() if value is not None]
    if isinstance(source, str | PathLike) and (Path(source) / RESULT_FILE).exists() and not given:
        source = load(source)
    if isinstance(source, Groups):
        raise InputError(_ONE_GROUP)
    if isinstance(source, Result | Fit):
        if given:
            raise InputError(f"These are already fitted, so {listing(given)} can't apply. Give that to halfmax.fit.")
        return source if isinstance(source, Result) else Result(source.data.source, [source], [])
    job = open_job(source, options)
    if job.study.by:
        raise InputError(_ONE_GROUP)
    return job


def fitted(opened: Result | Job, progress: Progress) -> Result:
    return opened if isinstance(opened, Result) else run(opened, progress)
