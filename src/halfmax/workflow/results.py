"""Running, saving and opening a result, whether it is of one table or of a batch."""

import json
from collections.abc import Collection, Mapping
from os import PathLike
from pathlib import Path
from typing import Any, TypeGuard

from halfmax.analysis.result import FORMAT
from halfmax.errors import InputError
from halfmax.inference.sample import Progress
from halfmax.system import command_line, holds
from halfmax.workflow.batches.fitting import Wanted
from halfmax.workflow.batches.folders import read_groups, write_with_fits
from halfmax.workflow.batches.groups import Groups
from halfmax.workflow.batches.running import UNFINISHED, run_batch
from halfmax.workflow.batches.series import Batch
from halfmax.workflow.batches.where import Where
from halfmax.workflow.folders import FILES, RESULT_FILE, read_fits, write_fits
from halfmax.workflow.opening import Job
from halfmax.workflow.running import Fits, run
from halfmax.workflow.validation import given_in
from halfmax.workflow.writing import check_writable, is_finished, write_folder

# The draws of a batch of up to this many series stay in memory.
_MOST_KEPT = 200


def run_whole(
    opened: Job | Batch, progress: Progress, where: Where | None = None, out: Path | None = None
) -> Fits | Groups:
    if isinstance(opened, Batch):
        wanted = Wanted(fits=len(opened.series) <= _MOST_KEPT, sketch=True)
        return run_batch(opened, where or Where(), progress, out=out, wanted=wanted)
    if out:
        check_writable(out, FILES, opened.inputs)
    fits = run(opened, progress)
    if out:
        save_result(fits, out, opened.inputs)
    return fits


def save_result(result: Fits | Groups, folder: Path, inputs: Collection[Path] = ()) -> None:
    def fill(scratch: Path) -> None:
        return write_with_fits(result, scratch) if isinstance(result, Groups) else write_fits(result, scratch)

    write_folder(folder, fill, inputs)


def is_stored(source: object, options: Mapping[str, Any]) -> TypeGuard[str | PathLike[str]]:
    """A result folder opens without sampling, unless an option changes its study."""
    return isinstance(source, str | PathLike) and holds(Path(source), RESULT_FILE) and not given_in(options)


def load(folder: str | PathLike[str]) -> Fits | Groups:
    """Open a result folder again, with its draws, without sampling."""
    folder = Path(folder)
    refit = f"Fit it again with: {command_line('halfmax', 'fit', folder)}"
    if not holds(folder, RESULT_FILE):
        if any(folder.glob(f"{UNFINISHED}*")):
            raise InputError(f"{folder} holds a batch that was interrupted. Run the same fit again, and it will go on.")
        raise InputError(f"{folder} holds no {RESULT_FILE}. Give a folder that halfmax fit or halfmax.save wrote.")
    if not is_finished(folder):
        raise InputError(f"{folder} was still being written when halfmax stopped. Run the fit again.")
    try:
        content = json.loads((folder / RESULT_FILE).read_bytes())
        if content["format"] > FORMAT:
            raise InputError(f"{folder} has format {content['format']}, from a later halfmax. Upgrade to open it.")
        return read_groups(folder, content) if "groups" in content else read_fits(folder)
    except InputError:
        raise
    except (OSError, ValueError, KeyError, TypeError, IndexError) as error:
        raise InputError(f"The files in {folder} are damaged or don't belong together ({error!r}). {refit}") from None
