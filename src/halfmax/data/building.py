"""The cells of a tidy table as the numbers and labels of a `Dataset`."""

import math
import re
from collections.abc import Iterable
from itertools import chain

import numpy as np

from halfmax.arrays import Floats, Integers, Labels
from halfmax.data import cells
from halfmax.data.bench.well_roles import SAMPLE, roles_by_row
from halfmax.data.dataset import CONCENTRATIONS, Column, Dataset, Status, number_levels
from halfmax.data.headers import column_unit
from halfmax.data.tables import Table, columns_of
from halfmax.data.units import is_unit
from halfmax.errors import InputError, listing, plural, quote

CENSORED = {">": Status.ABOVE, "<": Status.BELOW}
_WITH_UNIT = re.compile(r"(\d[\d.,]*(?:[eE][+-]?\d+)?) ?([^\W\d_][^\d\s]{0,9})")
_SUMMARIES = ("total", "grand total", "sum", "average", "avg", "mean", "median", "sd", "stdev", "sem")
_PLAIN_NUMBER = re.compile(r"-?\d{1,30}(?:\.\d+)?", re.ASCII)


def dataset_of(
    table: Table, names: list[str], response: str, has_curves: bool, marks: set[str] | None = None
) -> Dataset:
    """Columns with no name are left out. `marks` are the decimal marks in use, if this is part of a larger table."""
    numeric = {response, *CONCENTRATIONS} | ({"time"} if has_curves else set())
    texts = {}
    for name, header, column in zip(names, table.headers, table.columns, strict=True):
        if name in texts:
            raise InputError(
                f"{table.source} has two columns for {quote(name)}; the second is {quote(header)}. "
                "Rename or remove one."
            )
        if name and (name == response or any(column)):
            texts[name] = column
    marks = marks_in(texts[name] for name in numeric & set(texts)) if marks is None else marks
    columns, status = {}, np.zeros(len(table.lines), dtype=np.int64)
    for name, header in zip(names, table.headers, strict=True):
        if name in texts and name in numeric - {response} and (own := _with_units(table, header, name, texts[name])):
            columns[name] = own
        elif name in texts and name in numeric:
            values, states = numbers_in(table, header, texts[name], marks, is_reading=name == response)
            columns[name], status = Column(values, column_unit(header, name)), status + states
        elif name in texts:
            columns[name] = Column(_labels(texts[name], marks), column_unit(header, name))
    lines = np.array(table.lines)
    dataset = Dataset(columns, response, has_curves, status, lines, table.source, table.row_word, notes=table.notes)
    return _without_blank_rows(dataset, [name for name in columns if name in numeric - {response}]).checked()


def _with_units(table: Table, header: str, name: str, column: tuple[str, ...]) -> Column | None:
    """A column whose every cell has a unit, as in `500 nM`, in the header's unit or else in the first."""
    if not _WITH_UNIT.fullmatch(column[0]):
        return None
    found = [_WITH_UNIT.fullmatch(cell) for cell in column]
    parts = [(each[1], each[2]) for each in found if each]
    units = {text: column_unit(f"{name} ({text})", name) for _, text in parts}
    wanted = column_unit(header, name) or units[parts[0][1]]
    factors = {text: unit.factor_to(wanted) for text, unit in units.items() if unit and wanted and is_unit(text)}
    if len(parts) < len(column) or not all(map(factors.get, units)):
        return None
    numbers = tuple(number for number, _ in parts)
    values = numbers_in(table, header, numbers, marks_in([numbers]))[0] * np.array([factors[text] for _, text in parts])
    return Column(np.array([float(f"{value:.12g}") for value in values]), wanted)


def label_header(header: str, column: tuple[str, ...]) -> str:
    """A column headed `enzyme` may hold names and not amounts."""
    if header.lower() not in CONCENTRATIONS:
        return header
    filled = [cell for cell in column if cell.lower() not in cells.MISSING]
    return f"{header} name" if filled and all(cell[0].isalpha() for cell in filled) else header


def refuse_summary_rows(table: Table) -> None:
    """A row that sums up the others would otherwise be fitted as one more reading."""
    for row in range(max(1, len(table.lines) - 4), len(table.lines)):
        for index, cell in enumerate(table.row(row)):
            if cell.lower().rstrip(":") in _SUMMARIES and table.columns[index].count(cell) == 1:
                raise InputError(
                    f"{table.place(row)} is marked {quote(cell)}, so it is no measurement. Remove that row."
                )


def marks_in(columns: Iterable[tuple[str, ...]]) -> set[str]:
    """The decimal marks that the typed numbers prove, where a comma makes that matter."""
    filled = list(chain.from_iterable(columns))
    if "," not in "".join(filled):
        return set()
    return cells.decimal_marks({cell for cell in filled if not isinstance(cell, cells.Exact)})


def numbers_in(
    table: Table, header: str, column: tuple[str, ...], table_marks: set[str], *, is_reading: bool = False
) -> tuple[Floats, Integers]:
    """Values and their `Status`. An overflow has no value yet: see `with_overflow_limit`."""
    marks = cells.decimal_marks({cell for cell in column if type(cell) is str}) if table_marks else set()

    def where(cell: str) -> str:
        return f"{table.place(column.index(cell))}: {quote(cell)} in column {quote(header)}"

    def meaning(cell: str) -> tuple[float, int]:
        if not table_marks and _PLAIN_NUMBER.fullmatch(cell):
            return float(cell), Status.OBSERVED
        if cell.lower() in cells.MISSING or (is_reading and cells.is_masked(cell)):
            return math.nan, Status.MISSING if is_reading else Status.OBSERVED
        if is_reading and cells.is_overflow(cell):
            return math.nan, Status.ABOVE
        status = CENSORED.get(cell[0], Status.OBSERVED) if is_reading else Status.OBSERVED
        try:
            is_exact = isinstance(cell, cells.Exact)
            text = cell if is_exact else cells.with_decimal_point(cell[1:] if status else cell, marks, table_marks)
        except cells.AmbiguousNumberError:
            raise two_meanings(where(cell), cell) from None
        if text is None or abs(float(text)) > cells.LARGEST_NUMBER:
            remedy = "leave the cell empty if there is no reading" if is_reading else "remove the row"
            fault = "not a number" if text is None else "out of range"
            raise InputError(f"{where(cell)} is {fault}. Correct it, or {remedy}.")
        return float(text), status

    distinct, index = number_levels(column)
    values, states = columns_of(list(map(meaning, distinct)), 2)
    return np.array(values)[index], np.array(states, dtype=np.int64)[index]


def two_meanings(where: str, number: str) -> InputError:
    return InputError(
        f"{where} could mean {number.replace(',', '.')} or {number.replace(',', '').replace('.', '')}. "
        "Write numbers with a decimal point and no thousands mark."
    )


def with_overflow_limit(dataset: Dataset) -> Dataset:
    """A reading that overflowed is known to lie above the largest that didn't."""
    known = np.isfinite(dataset.readings)
    over = (dataset.status == Status.ABOVE) & ~known
    if not over.any():
        return dataset
    if not known.any():
        raise InputError(f"Every reading of {dataset.source} overflowed. Measure again with less gain or less enzyme.")
    limit, name = dataset.readings[known].max(), dataset.response
    return dataset.with_column(name, np.where(over, limit, dataset.readings), dataset.unit(name)).noted(
        f"Took {plural(int(over.sum()), 'overflowed reading')} as above {limit:g}, the largest that was read."
    )


def _labels(column: tuple[str, ...], table_marks: set[str]) -> Labels:
    """Text as written, except that a column of numbers gets decimal points, for a formula that uses it."""
    distinct = {cell for cell in column if not isinstance(cell, cells.Exact)}
    if "," in table_marks or any("," in cell for cell in distinct):
        marks = cells.decimal_marks(distinct)
        try:
            numbers = {cell: cell and cells.with_decimal_point(cell, marks, table_marks) for cell in distinct}
            if None not in numbers.values():
                return np.array([numbers.get(cell, str(cell)) for cell in column], dtype=object)
        except cells.AmbiguousNumberError:
            pass
    levels, index = number_levels(column)
    return np.array([cells.unguard_text(str(cell)) for cell in levels], dtype=object)[index]


def _without_blank_rows(dataset: Dataset, conditions: list[str]) -> Dataset:
    """A row that lacks a condition is dropped if it lacks the reading too, and is otherwise an error.

    Blanks, standards and controls need no concentrations.
    """
    keep, is_sample = np.ones(len(dataset), dtype=bool), roles_by_row(dataset) == SAMPLE
    for name in conditions:
        empty = np.isnan(dataset.numbers(name)) & (is_sample | (name == "time"))
        for row in np.flatnonzero(empty & dataset.fitted)[:1]:
            raise InputError(
                f"{dataset.place(row)} has a reading but no {dataset.header(name)}. Fill it in or remove the row."
            )
        keep &= ~empty
    if not keep.any():
        raise InputError(f"{dataset.source} has no row with its {listing(conditions)} filled in. Add them.")
    return dataset.take(keep)
