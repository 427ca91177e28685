"""From a file or DataFrame to a checked `Dataset`, and back to CSV."""

import csv
import io
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from halfmax.arrays import Floats, Integers, Labels
from halfmax.data import cells
from halfmax.data.dataset import CONCENTRATIONS, Column, Dataset, Status
from halfmax.data.dates import since_time_zero
from halfmax.data.headers import column_name, column_unit
from halfmax.data.roles import Roles
from halfmax.data.signals import as_observed, stacked
from halfmax.data.tables import Table, table_from_file, table_from_frame
from halfmax.errors import InputError, listing, quote

if TYPE_CHECKING:
    import pandas as pd

type Source = str | PathLike[str] | pd.DataFrame | Dataset

_SUMMARIES = ("total", "grand total", "sum", "average", "avg", "mean", "median", "sd", "stdev", "sem")
_CENSORED = {">": Status.ABOVE, "<": Status.BELOW}
# Squares and products of such numbers still fit in a float.
_LARGEST_NUMBER = 1e50


def read(
    source: Source,
    *,
    columns: Mapping[str, str | int] | None = None,
    observed: str | Sequence[str] = (),
    time_zero: str | None = None,
) -> Dataset:
    """Read a tidy table of rates or progress curves from a CSV or TSV file, or a DataFrame.

    `columns` names columns by their header or their number, as in `{"time (s)": 2}`. `observed` names the readings if
    they are no rate or product, and `time_zero` is the date from which dates count.
    """
    names = tuple(map(column_name, [observed] if isinstance(observed, str) else observed))
    return read_as(source, Roles(columns or {}, time_zero, names))


def read_as(source: Source, roles: Roles) -> Dataset:
    if isinstance(source, Dataset):
        if roles.columns or roles.time_zero:
            raise InputError("This table is read already. Give its columns and time_zero to halfmax.read.")
        return source
    if isinstance(source, str | PathLike):
        table = table_from_file(Path(source), roles)
    elif hasattr(source, "iloc") and hasattr(source, "columns"):
        table = table_from_frame(source, roles)
    else:
        raise InputError(f"Data must be a path, a DataFrame or halfmax.read(...), not a {type(source).__name__}.")
    if not table.rows:
        raise InputError(f"{table.source} has a header but no rows of data. Add the measurements below it.")
    roles.check(table.headers, table.source)
    _refuse_summary_rows(table)
    columns = list(zip(*table.rows, strict=True))
    headers = [_header(*each) for each in zip(roles.renamed(table.headers), columns, strict=True)]
    table, names = replace(table, headers=headers), roles.names_of(headers)
    if "time" in names and (roles.time_zero or roles.has_curves(names)):
        table = since_time_zero(table, names.index("time"), roles.time_zero)
    elif roles.time_zero:
        raise InputError(f"--time-zero is for dates, but {table.source} has no time column. Add --column time=HEADER.")
    readings = roles.readings_in(names) or ["rate"]
    parts = [_dataset(table, names, name, readings, roles) for name in readings]
    dataset = stacked(parts) if len(parts) > 1 else parts[0]
    return as_observed(dataset, roles) if roles.observed else dataset


def _dataset(table: Table, names: list[str], response: str, readings: list[str], roles: Roles) -> Dataset:
    """The table with one of its columns of `readings`."""
    has_curves = roles.has_curves(names)
    numeric = {response, *CONCENTRATIONS} | ({"time"} if has_curves else set())
    texts = {}
    for name, header, column in zip(names, table.headers, zip(*table.rows, strict=True), strict=True):
        if name in readings and name != response:
            continue
        if name in texts or (_is_replicate(name, response) and name not in roles.kept and any(column)):
            raise InputError(
                f"{table.source} has two columns for {quote(name if name in texts else response)}; the second is "
                f"{quote(header)}. Rename or remove one. Replicates go in rows of their own."
            )
        if name and (name == response or any(column)):
            texts[name] = column
        elif not name and not roles.by_position and _continues_numbers(texts, numeric, column):
            raise InputError(
                f"{table.source} has numbers in a column with no header, after the {list(texts)[-1]!r} column. "
                "Name it or remove it. Replicates go in rows of their own."
            )
    has_commas = any("," in "".join(texts[name]) for name in numeric & set(texts))
    marks = (
        set().union(*(cells.decimal_marks(set(texts[name])) for name in numeric & set(texts))) if has_commas else set()
    )
    columns, status = {}, np.zeros(len(table.rows), dtype=np.int64)
    for name, header in zip(names, table.headers, strict=True):
        if name in texts and name in numeric:
            values, states = _numbers(table, header, texts[name], marks, is_reading=name == response)
            columns[name], status = Column(values, column_unit(header, name)), status + states
        elif name in texts:
            columns[name] = Column(_labels(texts[name], marks), column_unit(header, name))
    dataset = Dataset(columns, response, has_curves, status, np.array(table.lines), table.source, table.row_word)
    return _without_blank_rows(dataset, [name for name in columns if name in numeric - {response}]).checked()


def _header(header: str, column: tuple[str, ...]) -> str:
    """A column headed `enzyme` may hold names and not amounts."""
    filled = [cell for cell in column if cell.lower() not in cells.MISSING]
    names_only = filled and all(cell[0].isalpha() for cell in filled)
    return f"{header} name" if header.lower() in CONCENTRATIONS and names_only else header


def _is_replicate(name: str, response: str) -> bool:
    return re.fullmatch(rf"{response}_?(rep(licate)?_?)?\d+", name) is not None


def _refuse_summary_rows(table: Table) -> None:
    """A row that sums up the others would otherwise be fitted as one more reading."""
    for row in range(max(1, len(table.rows) - 4), len(table.rows)):
        for index, cell in enumerate(table.rows[row]):
            if cell.lower().rstrip(":") in _SUMMARIES and sum(each[index] == cell for each in table.rows) == 1:
                raise InputError(
                    f"{table.place(row)} is marked {quote(cell)}, so it is no measurement. Remove that row."
                )


def _continues_numbers(texts: dict[str, tuple[str, ...]], numeric: set[str], column: tuple[str, ...]) -> bool:
    """Whether an unnamed column looks like replicates under a merged header, which must not be dropped."""
    return bool(texts) and list(texts)[-1] in numeric and any(cell[-1:].isdigit() for cell in column)


def _numbers(
    table: Table, header: str, column: tuple[str, ...], table_marks: set[str], *, is_reading: bool
) -> tuple[Floats, Integers]:
    marks = cells.decimal_marks(set(column)) if table_marks else set()
    parsed: dict[str, tuple[float, int]] = {}
    for row, cell in enumerate(column):
        if cell in parsed:
            continue
        if cell.lower() in cells.MISSING:
            parsed[cell] = math.nan, Status.MISSING if is_reading else 0
            continue
        status = _CENSORED.get(cell[0], Status.OBSERVED) if is_reading else Status.OBSERVED
        try:
            text = cells.with_decimal_point(cell[1:] if status else cell, marks, table_marks)
        except cells.AmbiguousNumberError:
            raise InputError(
                f"{table.place(row)}: {quote(cell)} in column {quote(header)} could mean {cell.replace(',', '.')} or "
                f"{cell.replace(',', '').replace('.', '')}. Write numbers with a decimal point and no thousands mark."
            ) from None
        if text is None or abs(float(text)) > _LARGEST_NUMBER:
            remedy = "leave the cell empty if there is no reading" if is_reading else "remove the row"
            fault = "not a number" if text is None else "out of range"
            raise InputError(
                f"{table.place(row)}: {quote(cell)} in column {quote(header)} is {fault}. Correct it, or {remedy}."
            )
        parsed[cell] = float(text), status
    values, states = zip(*(parsed[cell] for cell in column), strict=True)
    return np.array(values), np.array(states, dtype=np.int64)


def _labels(column: tuple[str, ...], table_marks: set[str]) -> Labels:
    """Text as written, except that a column of numbers gets decimal points, for a formula that uses it."""
    distinct = set(column)
    if "," in table_marks or any("," in cell for cell in distinct):
        marks = cells.decimal_marks(distinct)
        try:
            numbers = {cell: cell and cells.with_decimal_point(cell, marks, table_marks) for cell in distinct}
            if None not in numbers.values():
                return np.array([numbers[cell] for cell in column], dtype=object)
        except cells.AmbiguousNumberError:
            pass
    return np.array([cells.unguard_text(cell) for cell in column], dtype=object)


def _without_blank_rows(dataset: Dataset, conditions: list[str]) -> Dataset:
    """A row that lacks a condition is dropped if it lacks the reading too, and is otherwise an error."""
    keep = np.ones(len(dataset), dtype=bool)
    for name in conditions:
        empty = np.isnan(dataset.numbers(name))
        for row in np.flatnonzero(empty & dataset.fitted)[:1]:
            raise InputError(
                f"{dataset.place(row)} has a reading but no {dataset.header(name)}. Fill it in or remove the row."
            )
        keep &= ~empty
    if not keep.any():
        raise InputError(f"{dataset.source} has no row with its {listing(conditions)} filled in. Add them.")
    return dataset.take(keep)


def to_csv(dataset: Dataset) -> str:
    """The table as CSV that `read` gives back exactly."""
    columns = []
    for name in dataset.names:
        values = dataset.columns[name].values
        texts = [cells.guard_text(text) for text in values] if values.dtype == object else _exact_texts(values)
        if name == dataset.response:
            signs = {int(status): sign for sign, status in _CENSORED.items()}
            texts = [signs.get(status, "") + text for status, text in zip(dataset.status.tolist(), texts, strict=True)]
        columns.append([dataset.header(name), *texts])
    buffer = io.StringIO()
    csv.writer(buffer, lineterminator="\n").writerows(zip(*columns, strict=True))
    return buffer.getvalue()


def _exact_texts(values: Floats) -> list[str]:
    return ["" if math.isnan(value) else repr(value).removesuffix(".0") for value in values.tolist()]
