"""A draft's data as they are understood, before anything is fitted."""

import tempfile
import threading
from contextlib import suppress
from dataclasses import dataclass, field, fields
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from halfmax.data.bench.options import Bench
from halfmax.data.dataset import Dataset, rows_by_label
from halfmax.data.reading import read_as
from halfmax.data.selection import selected, within_times
from halfmax.data.wells import well_column, well_name
from halfmax.errors import InputError, plural
from halfmax.models.suggesting import usual_models
from halfmax.reporting.figures.data import data_figure, is_bare_plate, varying_labels
from halfmax.reporting.figures.style import as_image
from halfmax.workflow.opening import open_job, understood
from halfmax.workflow.settling import settled
from halfmax.workflow.study import READING_OPTIONS, Study, parse_study
from halfmax.workflow.workspace.drafts import Draft, Fault
from halfmax.workflow.workspace.inputs import data_file, with_columns
from halfmax.workflow.workspace.painting import LAYOUT_FILE, layout_csv
from halfmax.workflow.workspace.studies import StudyFolder

_OF_THE_TABLE = ("where", "exclude", "by", "skip", "until", "signal_gain", *(each.name for each in fields(Bench)))
_SKETCHED, _MOST_REJECTED = 12, 5
# matplotlib's settings are shared by all threads.
_drawing = threading.Lock()


@dataclass
class Preview:
    """`table` is the data as far as they could be followed from the file to what is fitted."""

    table: Dataset | None = None
    notes: list[str] = field(default_factory=list)
    usual_models: tuple[str, ...] = ()
    pooled_labels: list[str] = field(default_factory=list)
    needs_layout: bool = False
    fault: Fault | None = None


def raw_table(study: StudyFolder) -> Dataset:
    """As it was read, with no layout."""
    draft, path = study.draft(), data_file(study)
    options = with_columns(
        {**draft.options((*READING_OPTIONS, "by", "share", "reference")), "models": _models(draft)}, draft, path
    )
    return _read(path, path.stat().st_mtime_ns, parse_study(options).model_dump_json(exclude_defaults=True))


@lru_cache(maxsize=4)
def _read(path: Path, _changed: int, study_json: str) -> Dataset:
    return read_as(path, Study.model_validate_json(study_json).roles)


def _models(draft: Draft) -> list[dict[str, Any]]:
    """A scheme says which columns are readings. One with a slip in it must not hide the data."""
    try:
        return draft.model_choices()
    except InputError:
        return []


def is_plate(study: StudyFolder) -> bool:
    """Whether the data name their wells, and leave it to a layout to say what those hold."""
    with suppress(InputError):
        return bool(layout_csv(study.draft().typed("layout"), "layout")) or is_bare_plate(raw_table(study))
    return bool(study.draft().typed("layout"))


def preview(study: StudyFolder) -> Preview:
    shown, draft, cause = Preview(), study.draft(), "file"
    try:
        shown.table = raw = raw_table(study)
        shown.notes = understood(raw)
        options = {**draft.options(_OF_THE_TABLE), "models": _models(draft)}
        if layout := layout_csv(draft.typed("layout"), "layout"):
            cause = "layout"
            with tempfile.TemporaryDirectory(dir=study.path, prefix=".halfmax-") as scratch:
                (path := Path(scratch) / LAYOUT_FILE).write_bytes(layout)
                job = open_job(raw, {**options, "layout": path})
        elif is_plate(study):
            shown.needs_layout = True
            return shown
        else:
            job = open_job(raw, options)
        chosen, table = settled(job.study, job.table)
        rows = selected(table.with_readings(), chosen.where, chosen.exclude)
        shown.table = within_times(rows, chosen.skip, chosen.until)
        shown.notes = [*understood(rows), *chosen.notes]
        shown.notes += [f"One group won't be fitted. {each.reason}" for each in job.table.rejected[:_MOST_REJECTED]]
        if skipped := int(rows.fitted.sum() - shown.table.fitted.sum()):
            shown.notes.append(f"Left out as too early or too late, and drawn hollow: {plural(skipped, 'reading')}.")
        shown.pooled_labels = [] if chosen.by else varying_labels(shown.table)
        shown.usual_models = usual_models(shown.table)
    except InputError as error:
        shown.fault = Fault.of(error, cause)
    return shown


def sketches(study: StudyFolder) -> dict[str, list[int]]:
    """A few readings of each well in the order of time, from 0 to 100, to paint the plate over."""
    try:
        table = raw_table(study)
        wells = rows_by_label(table.labels(well_column(table) or "well"))
    except InputError:
        return {}
    readings = np.nan_to_num(table.readings, nan=np.min(table.readings, initial=0, where=np.isfinite(table.readings)))
    heights = (100 * (readings - readings.min()) / (np.ptp(readings) or 1)).round().astype(int)
    order = table.numbers("time") if table.has_curves else table.lines
    return {
        name: heights[rows[np.argsort(order[rows])][np.linspace(0, len(rows) - 1, _SKETCHED).astype(int)]].tolist()
        for label, rows in wells.items()
        if (name := well_name(label))
    }


def picture(table: Dataset) -> bytes:
    with _drawing:
        return as_image(data_figure(table))
