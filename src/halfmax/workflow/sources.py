"""What a question about a study starts from: fits that exist, or a job that has still to be run."""

from collections.abc import Mapping, Sequence
from typing import Any

from halfmax.analysis.result import Result
from halfmax.data.reading import Source
from halfmax.errors import InputError, listing
from halfmax.inference.fit import Fit
from halfmax.inference.sample import Progress
from halfmax.workflow.batches.groups import Groups
from halfmax.workflow.opening import Job, open_job
from halfmax.workflow.results import is_stored, load
from halfmax.workflow.running import run
from halfmax.workflow.validation import given_in

type Fitted = Fit | Mapping[str, Fit] | Sequence[Fit]

_ONE_GROUP = (
    "This answers for one group at a time. Choose it with --where in place of --by, or in Python give that "
    "group's own fits."
)


def fits_or_job(source: Fitted | Source, options: Mapping[str, Any]) -> Result | Job:
    if is_stored(source, options):
        source = load(source)
    if isinstance(source, Fit | Mapping | list | tuple):
        if given := given_in(options):
            raise InputError(f"These are already fitted, so {listing(given)} can't apply. Give that to halfmax.fit.")
        return as_result(source)
    job = open_job(source, options)
    if job.study.is_joint:
        raise InputError(
            "This answers for one group at a time. Give the data file again, with --where in place of --by, --share "
            "and --reference."
        )
    if job.study.by:
        raise InputError(_ONE_GROUP)
    return job


def as_result(source: Fitted) -> Result:
    """Single fits are known by their keys, or else by their names, numbered if they repeat."""
    if isinstance(source, Groups):
        raise InputError(_ONE_GROUP)
    if isinstance(source, Result):
        return source
    fits = [source] if isinstance(source, Fit) else list(source.values() if isinstance(source, Mapping) else source)
    if not fits or not all(isinstance(fit, Fit) for fit in fits):
        raise InputError("Give what halfmax.fit gave, or a list or dictionary of its single fits, like fits['hill'].")
    own = [fit.name for fit in fits]
    names = [
        f"{name} {own[: index + 1].count(name)}" if own.count(name) > 1 else name for index, name in enumerate(own)
    ]
    named = zip(map(str, source) if isinstance(source, Mapping) else names, fits, strict=True)
    return Result(fits[0].data.source, [fit.renamed(name) for name, fit in named])


def fitted(opened: Result | Job, progress: Progress) -> Result:
    return opened if isinstance(opened, Result) else run(opened, progress, predictive=False)
