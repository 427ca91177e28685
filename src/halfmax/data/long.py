"""A table with one reading to a row, or one of each signal that a model observes."""

import re
from dataclasses import replace

from halfmax.data.building import dataset_of, label_header, with_overflow_limit
from halfmax.data.dataset import CONCENTRATIONS, Dataset
from halfmax.data.dates import with_plain_times
from halfmax.data.derived import without_logarithms
from halfmax.data.headers import column_name, renaming_notes
from halfmax.data.headings import heading
from halfmax.data.roles import Roles
from halfmax.data.series import conditions_in, reading_columns
from halfmax.data.shapes import unnamed_numbers
from halfmax.data.signals import stacked
from halfmax.data.tables import Table
from halfmax.data.tidy import MAX_TIDY_COLUMNS
from halfmax.errors import InputError, listing, quote


def long_dataset(table: Table, roles: Roles) -> Dataset | None:
    """None if it turns out to have more columns of the same readings, and so to be wide."""
    written = table.headers
    table = replace(table, headers=list(map(label_header, roles.renamed(written), table.columns)))
    names = roles.names_of(table.headers)
    readings = roles.readings_in(names) or ["rate"]
    more = [index for index in range(len(names)) if _holds_more(table, names, index, readings, roles)]
    is_picked = any(column_name(name) in readings for name in roles.columns)
    if len(readings) == 1 and _is_wide(table, names, readings[0], more, is_picked):
        return None
    if len(written) > MAX_TIDY_COLUMNS:
        raise InputError(
            f"{table.source} has {len(written):,} columns; the limit is {MAX_TIDY_COLUMNS}. "
            "Remove those you don't need."
        )
    roles.check(written, table.source)
    if more and is_picked:
        table = table.noted(f"Left out {listing(quote(written[index]) for index in more)}.")
    elif more:
        raise InputError(f"{table.source} has a second column of readings, {quote(written[more[0]])}. Remove it.")
    if not roles.observed:
        table = without_logarithms(table)
        names = roles.names_of(table.headers)
    names = ["" if index in more else name for index, name in enumerate(names)]
    has_curves = roles.has_curves(names)
    if not roles.by_position:
        _refuse_unnamed(table, names, more, {*readings, *CONCENTRATIONS, *(["time"] if has_curves else [])})
    table = table.noted(*renaming_notes(dict(zip(written, names, strict=False))))
    table = table.noted(*_lookalikes(table, names, readings))
    table = with_plain_times(table, names, has_curves, roles.time_zero)
    parts = []
    for response in readings:
        own = ["" if name in readings and name != response else name for name in names]
        parts.append(with_overflow_limit(dataset_of(table, own, response, has_curves)))
    notes = tuple(dict.fromkeys(note for part in parts for note in part.notes))
    return replace(stacked(parts), notes=notes) if len(parts) > 1 else parts[0]


def _lookalikes(table: Table, names: list[str], readings: list[str]) -> list[str]:
    """A note on columns such as `v2` or `5 uM`, which a user may expect to be fitted."""
    others = [heading(header) for header, name in zip(table.headers, names, strict=True) if name not in (*readings, "")]
    alike = [quote(each.text) for each in others if each.amounts or (each.quantity in readings and not each.rest)]
    return [f"Kept {listing(alike)} as labels, and not as readings."] if alike else []


def _has_numbers(table: Table, index: int) -> bool:
    return any(cell[-1:].isdigit() for cell in table.columns[index])


def _holds_more(table: Table, names: list[str], index: int, readings: list[str], roles: Roles) -> bool:
    """Whether a column repeats or counts on the readings' header, or lies under the same merged one."""
    name = names[index]
    if not name:
        return index > 0 and names[index - 1] in readings and not roles.by_position and _has_numbers(table, index)
    if name in readings:
        return names.index(name) < index
    is_counted = any(re.fullmatch(rf"{response}_?(rep(licate)?_?)?\d+", name) for response in readings)
    return is_counted and name not in roles.kept and any(table.columns[index])


def _is_wide(table: Table, names: list[str], response: str, more: list[int], is_picked: bool) -> bool:
    if any(not names[index] or not is_picked for index in more):
        return True
    # Beside `Treated`, a column headed `Control` is one series of several, and no percentage of a control.
    if response != "response" or response not in names or table.headers[names.index(response)].lower() != "control":
        return False
    conditions = conditions_in(table)
    axes = set(conditions.values()) & {"time", "substrate", "inhibitor", "dose"}
    return axes in ({"time"}, {"substrate"}) and len(reading_columns(table, conditions)) > 1


def _refuse_unnamed(table: Table, names: list[str], left_out: list[int], numeric: set[str]) -> None:
    """Numbers that go on after a named column of them must not be dropped."""
    last = ""
    for index, name in enumerate(names):
        if not name and index not in left_out and last in numeric and _has_numbers(table, index):
            raise unnamed_numbers(table, last)
        last = name if name and any(table.columns[index]) else last
