"""Running a batch, and taking an interrupted one up again."""

import json
import shutil
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from halfmax.errors import InputError
from halfmax.inference.sample import Progress, silent
from halfmax.workflow.batches.fitting import Outcome, Wanted
from halfmax.workflow.batches.folders import FILES, GROUPS, group_folder, write_groups
from halfmax.workflow.batches.groups import MOST_IN_FULL, Groups
from halfmax.workflow.batches.pools import outcomes
from halfmax.workflow.batches.records import Records
from halfmax.workflow.batches.series import Batch
from halfmax.workflow.batches.where import Where
from halfmax.workflow.folders import read_fits
from halfmax.workflow.writing import check_writable, reporting_errors, write_folder

# The folder in a result that holds the work so far. Its name ends in the batch's fingerprint.
UNFINISHED, _RECORDS_FILE, _LOCK = "unfinished-", "series.jsonl", ".lock"

type Told = Callable[[Groups, str], None]
"""Gets the result so far and the name of each series, in order, once it is done."""


class BusyError(InputError):
    """Another run is fitting the same batch into the same folder."""


def is_unfinished(folder: Path, batch: Batch) -> bool:
    return (folder / f"{UNFINISHED}{batch.fingerprint}").is_dir()


def run_batch(
    batch: Batch,
    where: Where,
    progress: Progress = silent,
    *,
    out: Path | None = None,
    wanted: Wanted,
    told: Told | None = None,
) -> Groups:
    """With `out`, each outcome is on disk as soon as it is known, and the result folder is written at the end."""
    if out is None:
        groups = Groups(batch, Records(), {})
        _fill(groups, where, wanted, progress, told, None)
        return groups
    check_writable(out, FILES, batch.inputs)
    wanted = Wanted(wanted.fits, sketch=True, files=len(batch.series) <= MOST_IN_FULL)
    with _unfinished(out, batch) as (work, records):
        done = {each["group"]: work / each["folder"] for each in records if each["folder"]}
        groups = Groups(batch, records, {name: read_fits(place) for name, place in done.items()})
        _fill(groups, where, wanted, progress, told, work)
        progress("writing the summary and the report", 0.5)

        def fill(scratch: Path) -> None:
            write_groups(groups, scratch)
            if (work / GROUPS).exists():
                shutil.copytree(work / GROUPS, scratch / GROUPS)

        write_folder(out, fill, batch.inputs, scratch_in=work)
        groups.records = records.copy()
    return groups


@contextmanager
def _unfinished(out: Path, batch: Batch) -> Iterator[tuple[Path, Records]]:
    """It stays if the run is interrupted, unless it holds no fit."""
    work = out / f"{UNFINISHED}{batch.fingerprint}"
    for path in out.glob(f"{UNFINISHED}*/{_RECORDS_FILE}"):
        if (other := path.parent) != work:
            raise InputError(
                f"{other} holds an unfinished batch of other data or options. Run that again to finish it, remove that "
                "folder, or choose another with --out."
            )
    with reporting_errors(out):
        work.mkdir(parents=True, exist_ok=True)
        try:
            lock = FileLock(work / _LOCK, timeout=0).acquire()
        except Timeout:
            raise BusyError(f"This batch is being fitted into {out} already. Wait for that run, or stop it.") from None
        is_spent = False
        try:
            with lock, closing(Records(work / _RECORDS_FILE)) as records:
                try:
                    yield work, records
                    is_spent = True
                finally:
                    is_spent |= len(records.errors) == len(records.places)
        finally:
            if is_spent:
                shutil.rmtree(work, ignore_errors=True)
                with suppress(OSError):
                    out.rmdir()


def _fill(
    groups: Groups, where: Where, wanted: Wanted, progress: Progress, told: Told | None, work: Path | None
) -> None:
    series, records = groups.batch.series, groups.records
    untold, left = list(records.places), [each for name, each in series.items() if name not in records.places]

    def of_all(stage: str = "", _share: float = 0) -> None:
        count = f"{len(records.places):,} of {len(series):,} series"
        progress(
            f"{count}, {stage}" if stage and len(series) <= MOST_IN_FULL else count, len(records.places) / len(series)
        )

    def tell() -> None:
        # Errors wait for a first fit, since they may all be one fault in the options.
        if told and groups:
            for name in untold:
                told(groups, name)
            untold.clear()

    of_all()
    tell()
    with closing(outcomes(left, wanted, where, of_all)) as found:
        for outcome in found:
            _keep(groups, outcome, work)
            untold.append(outcome.series)
            of_all()
            tell()
    if not groups:
        # The fault is then in the options, and once is enough to say so.
        raise InputError(next(iter(groups.errors.values())))


def _keep(groups: Groups, outcome: Outcome, work: Path | None) -> None:
    """Its files come before its record, so that a recorded series is whole."""
    name, folder = outcome.series, None
    if work and outcome.files:
        folder = group_folder(len(groups), name)
        (work / folder).mkdir(parents=True, exist_ok=True)
        for file, content in outcome.files.items():
            (work / folder / file).write_bytes(content)
    if outcome.fits is not None:
        groups.kept[name] = outcome.fits
    own = {"labels": groups.batch.series[name].labels, "sketch": outcome.sketch, "folder": folder}
    groups.records.add(json.loads(outcome.entry) | own)
