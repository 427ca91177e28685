"""From a file or DataFrame to a checked `Dataset`, and back to CSV."""

import csv
import io
import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from halfmax.arrays import Floats
from halfmax.data import cells
from halfmax.data.building import CENSORED, refuse_summary_rows
from halfmax.data.dataset import Dataset
from halfmax.data.derived import with_starting_substrate
from halfmax.data.exports.reading import read_export
from halfmax.data.headers import column_name
from halfmax.data.long import long_dataset
from halfmax.data.melting import melted
from halfmax.data.rejecting import without_faulty_groups
from halfmax.data.roles import Roles
from halfmax.data.shapes import find_wide
from halfmax.data.sheets import Sheet, frame_sheet, open_sheets, sheet_index, which_sheet
from halfmax.data.signals import as_observed
from halfmax.data.tables import Table
from halfmax.data.tidy import Start, find_tidy, no_table, rank, table_at
from halfmax.errors import InputError, quote

if TYPE_CHECKING:
    import pandas as pd

type Source = str | PathLike[str] | pd.DataFrame | Dataset


def read(
    source: Source,
    *,
    columns: Mapping[str, str | int] | None = None,
    observed: str | Sequence[str] = (),
    time_zero: str | None = None,
    sheet: str | int | None = None,
    channel: str | None = None,
    interval: str | float | None = None,
    lost_decimals: int | None = None,
    values: Literal["replicates", "series"] | None = None,
) -> Dataset:
    """Read rates or progress curves from text, a workbook, a reader's export, Prism, EnzymeML or a DataFrame.

    `columns` names columns by their header or their number, as in `{"time (s)": 2}`. `observed` names the readings if
    they are no rate or product, and `time_zero` is the date from which dates count. The rest settle what a file may
    leave open: which `sheet` or `channel`, the `interval` between readings, how many `lost_decimals` its numbers had,
    and whether several columns of `values` are replicates or series. The result's `notes` say what was understood.
    """
    if values not in (None, "replicates", "series"):
        raise InputError(f"values must be 'replicates' or 'series', not {quote(values)}.")
    names = tuple(map(column_name, [observed] if isinstance(observed, str) else observed))
    roles = Roles(columns or {}, time_zero, names, sheet=None if sheet is None else str(sheet), values=values)
    return read_as(source, replace(roles, channel=channel, interval=interval, lost_decimals=lost_decimals))


def read_as(source: Source, roles: Roles) -> Dataset:
    """A scheme that observes the product takes raw curves too, since they become product as for any law."""
    try:
        return _read(source, roles)
    except InputError:
        if roles.observed == ("product",) and str(source) != "-":
            raw = _attempt(partial(_read, source, replace(roles, observed=())))
            if isinstance(raw, Dataset) and raw.has_curves:
                return raw
        raise


def _read(source: Source, roles: Roles) -> Dataset:
    if isinstance(source, Dataset):
        if roles.columns or roles.time_zero:
            raise InputError("This table is read already. Give its columns and time_zero to halfmax.read.")
        return source
    if isinstance(source, str | PathLike):
        path = Path(source)
        if path.suffix.lower() in (".json", ".omex"):
            from halfmax.data.enzymeml import read_enzymeml

            return read_enzymeml(path, roles)
        if path.suffix.lower() == ".pzfx":
            from halfmax.data.prism import read_prism

            return _finished(read_prism(path, roles), roles)
        return _from_sheets(open_sheets(path, partial(rank, roles=roles)), roles)
    if hasattr(source, "iloc") and hasattr(source, "columns"):
        return _from_sheets([frame_sheet(source)], roles)
    raise InputError(f"Data must be a path, a DataFrame or halfmax.read(...), not a {type(source).__name__}.")


def _from_sheets(sheets: list[Sheet], roles: Roles) -> Dataset:
    """A tidy table comes first, then a reader's export, and last the shapes, which would take an export in part."""
    if not sheets:
        raise InputError("The workbook has no sheets. Save it again.")
    is_one_of_several = len(sheets) > 1
    if roles.sheet is not None and sheets[0].name:
        sheets = [sheets[sheet_index([sheet.name for sheet in sheets], roles.sheet, sheets[0].source)]]
    roles = replace(roles, sheet=None)
    tidy = {sheet.name: find_tidy(sheet, roles) for sheet in sheets}
    others = [sheet for sheet in sheets if not _is_plainly_tidy(sheet, tidy[sheet.name])]
    if others and (export := _attempt(partial(read_export, others, roles))) is not None:
        if len(others) < len(sheets) or (len(sheets) > 1 and any(_is_own_table(sheet, roles) for sheet in sheets)):
            raise which_sheet([sheet.name for sheet in sheets if sheet.top()], sheets[0].source)
        return _raised(export)
    results = {sheet.name: _attempt(partial(_from_table, sheet, tidy[sheet.name], roles)) for sheet in sheets}
    found = {name: result for name, result in results.items() if result is not None}
    if len(found) > 1:
        raise which_sheet(list(found), sheets[0].source)
    for name, result in found.items():
        dataset = _raised(result)
        notes = [f"Read the sheet {quote(name)}."] if is_one_of_several else []
        return replace(dataset, notes=(*notes, *dataset.notes))
    fullest = max(sheets, key=lambda sheet: len(sheet.top()))
    raise no_table(fullest, roles, find_wide(fullest, roles))


def _attempt(reader: Callable[[], Dataset | None]) -> Dataset | InputError | None:
    """A sheet with a fault in its data still holds data, and must not be passed over for another."""
    try:
        return reader()
    except InputError as error:
        return error


def _raised(result: Dataset | InputError) -> Dataset:
    if isinstance(result, InputError):
        raise result
    return result


def _is_own_table(sheet: Sheet, roles: Roles) -> bool:
    """Whether a sheet beside an export holds a table that someone made, and so has no wells in its header."""
    start = find_wide(sheet, roles)
    if start is None or any(re.search(r"(?i)\bwell|\b[A-H]\d\d?\b", header) for header in start.headers):
        return False
    is_table = isinstance(_attempt(partial(_from_table, sheet, None, roles)), Dataset)
    return is_table and _attempt(partial(read_export, [sheet], roles)) is None


def _is_plainly_tidy(sheet: Sheet, start: Start | None) -> bool:
    """Not so a table of results below an export's readings, or a line of settings that happens to say `rate`."""
    if start is None or not start.numbers_follow:
        return False
    return sum(sum(map(cells.is_number, row)) > 2 for index, row in sheet.top() if index < start.index) < 3


def _from_table(sheet: Sheet, tidy: Start | None, roles: Roles) -> Dataset | None:
    start = tidy if tidy and tidy.numbers_follow else find_wide(sheet, roles) or tidy
    if start is None:
        return None
    table = table_at(sheet, start, roles)
    refuse_summary_rows(table)

    def read_rows(rows: Table) -> Dataset | None:
        dataset = long_dataset(rows, roles) if tidy and tidy.index == start.index else None
        return melted(rows, roles) if dataset is None else dataset

    dataset = without_faulty_groups(table, roles, read_rows)
    return None if dataset is None else replace(_finished(dataset, roles), rejected=dataset.rejected)


def _finished(dataset: Dataset, roles: Roles) -> Dataset:
    return as_observed(dataset, roles) if roles.observed else with_starting_substrate(dataset)


def to_csv(dataset: Dataset) -> str:
    """The table as CSV that `read` gives back exactly."""
    columns = []
    for name in dataset.names:
        values = dataset.columns[name].values
        texts = [cells.guard_text(text) for text in values] if values.dtype == object else _exact_texts(values)
        if name == dataset.response:
            signs = {int(status): sign for sign, status in CENSORED.items()}
            texts = [signs.get(status, "") + text for status, text in zip(dataset.status.tolist(), texts, strict=True)]
        columns.append([dataset.header(name), *texts])
    buffer = io.StringIO()
    csv.writer(buffer, lineterminator="\n").writerows(zip(*columns, strict=True))
    return buffer.getvalue()


def _exact_texts(values: Floats) -> list[str]:
    return ["" if math.isnan(value) else repr(value).removesuffix(".0") for value in values.tolist()]
