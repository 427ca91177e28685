"""Running `fit` on a batch."""

import sys
from pathlib import Path

from halfmax.cli.printing import say, show
from halfmax.cli.showing import new_folder, show_fits, show_json
from halfmax.errors import BAD_INPUT, FAILED_DIAGNOSTICS, InputError
from halfmax.reporting.batch_text import batch_text
from halfmax.reporting.terminal import progress_bar
from halfmax.workflow.batches.fitting import Wanted
from halfmax.workflow.batches.folders import SUMMARY_CSV
from halfmax.workflow.batches.groups import MOST_IN_FULL, Groups
from halfmax.workflow.batches.records import printed
from halfmax.workflow.batches.running import BusyError, is_unfinished, run_batch
from halfmax.workflow.batches.series import Batch
from halfmax.workflow.batches.where import Where
from halfmax.workflow.folders import REPORT_FILE


def fit_batch(batch: Batch, source: Path, out: Path | None, where: Where, *, as_json: bool) -> int:
    in_full = len(batch.series) <= MOST_IN_FULL and not as_json
    if out is None and not as_json:
        out = new_folder(source, "result", lambda folder: is_unfinished(folder, batch))
    if out and is_unfinished(out, batch):
        say(f"Going on from what was fitted in {out}.")
    said: set[str] = set()

    def tell(groups: Groups, name: str) -> None:
        if name in groups.errors:
            say(f"Error: {groups.errors[name]}")
        if as_json:
            record = printed(groups.records[name])
            show_json(record, with_notes=not said.issuperset(record.get("notes", ())))
            said.update(record.get("notes", ()))
        elif in_full and name in groups:
            show_fits(groups[name], None)

    # Output to the same terminal would tear the bar, so there it waits for the end.
    waits = sys.stdout.isatty() and sys.stderr.isatty()
    try:
        with progress_bar() as progress:
            groups = run_batch(
                batch, where, progress, out=out, wanted=Wanted(fits=in_full), told=None if waits else tell
            )
    except (KeyboardInterrupt, InputError) as error:
        if out and is_unfinished(out, batch) and not isinstance(error, BusyError):
            say(f"Stopped. The same command goes on from what is in {out}.")
        raise
    for name in groups.records.places if waits else ():
        tell(groups, name)
    if not as_json:
        show(batch_text(groups.title, groups.records) + "\n")
    if out:
        say(f"Report: {out / REPORT_FILE}; table: {out / SUMMARY_CSV}", "")
    return BAD_INPUT if groups.errors else 0 if groups.passed else FAILED_DIAGNOSTICS
