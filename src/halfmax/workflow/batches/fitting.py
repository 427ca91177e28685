"""Fitting some series, in whichever process: all that goes wrong with one is that series' own outcome."""

import tempfile
import threading
import time
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from threadpoolctl import ThreadpoolController

from halfmax.analysis.result import FORMAT
from halfmax.errors import InputError
from halfmax.inference.sample import Progress, silent
from halfmax.reporting.sketches import sketch
from halfmax.workflow.folders import to_json, write_fits
from halfmax.workflow.opening import Job
from halfmax.workflow.running import Fits, run

# A cluster's worker may have several threads, and they would share matplotlib's settings and gain nothing.
_one_at_a_time = threading.RLock()


@dataclass(frozen=True)
class Wanted:
    """What is to come back beside the numbers: the `fits` with their draws, a `sketch`, and the result's `files`."""

    fits: bool = False
    sketch: bool = False
    files: bool = False


@dataclass(frozen=True)
class Outcome:
    """`entry` is what `--json` prints. `sketch` holds the paths of a small plot."""

    series: str
    entry: str
    sketch: dict[str, str] | None = None
    fits: Fits | None = None
    files: dict[str, bytes] = field(default_factory=dict)
    seconds: float = 0.0


def fit_each(jobs: Mapping[str, Job | str], wanted: Wanted, progress: Progress = silent) -> list[Outcome]:
    return [_outcome(name, job, wanted, progress) for name, job in jobs.items()]


def fitted_alone(job: Job, progress: Progress = silent) -> Fits:
    """BLAS rounds differently on several threads, and the numbers must not depend on who computes them."""
    with _one_at_a_time, _libraries().limit(limits=1):
        return run(job, progress)


@cache
def _libraries() -> Any:
    return ThreadpoolController()


def not_fitted(series: str, reason: str) -> Outcome:
    entry = {"format": FORMAT, "group": series, "error": reason, "models": [], "verdict": None, "findings": []}
    return Outcome(series, to_json(entry))


def _outcome(name: str, job: Job | str, wanted: Wanted, progress: Progress) -> Outcome:
    if isinstance(job, str):
        return not_fitted(name, job)
    began = time.perf_counter()
    try:
        fits = fitted_alone(job, progress)
        return Outcome(
            name,
            to_json({"format": FORMAT, "group": name, **fits.to_dict()}),
            _sketch_of(fits) if wanted.sketch else None,
            fits if wanted.fits else None,
            _files_of(fits) if wanted.files else {},
            time.perf_counter() - began,
        )
    except InputError as error:
        return not_fitted(name, str(error))
    except Exception as error:
        return not_fitted(name, f"halfmax failed on {job.table.source}: {type(error).__name__}: {error}")


def _sketch_of(fits: Fits) -> dict[str, str] | None:
    """The numbers are worth keeping without it."""
    try:
        return sketch(fits)
    except Exception as error:
        warnings.warn(f"{fits.title} has no plot, by a fault in halfmax: {error!r}", RuntimeWarning, stacklevel=1)
        return None


def _files_of(fits: Fits) -> dict[str, bytes]:
    """As bytes, since a worker may be on another machine."""
    with _one_at_a_time, tempfile.TemporaryDirectory(prefix="halfmax-") as scratch:
        write_fits(fits, Path(scratch))
        return {path.name: path.read_bytes() for path in Path(scratch).iterdir()}
