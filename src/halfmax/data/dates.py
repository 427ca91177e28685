"""Dates in a time column, as days since a date that the user gives."""

import re
from dataclasses import replace
from datetime import datetime, timedelta

from halfmax.data.tables import Table
from halfmax.errors import InputError, quote

_DATE = re.compile(r"\d{1,4}[-/.]\d\d?[-/.]\d{2,4}\b")


def with_days(table: Table, column: int, time_zero: str | None) -> Table:
    first = table.rows[0][column]
    if time_zero is None:
        if _DATE.match(first):
            raise InputError(
                f"{table.place(0)} has the date {quote(first)} for a time. Say when the model starts, as in "
                "--time-zero 2024-01-31, and dates become days since then."
            )
        return table
    zero, rows = _moment(time_zero, "--time-zero"), [list(row) for row in table.rows]
    for index, row in enumerate(rows):
        if row[column]:
            row[column] = repr((_moment(row[column], f"{table.place(index)}:") - zero) / timedelta(days=1))
    return replace(table, rows=rows, headers=[*table.headers[:column], "time (d)", *table.headers[column + 1 :]])


def _moment(text: str, place: str) -> datetime:
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise InputError(f"{place} {quote(text)} is no date. Write it like 2024-01-31 or 2024-01-31 14:30.") from None
    return moment.replace(tzinfo=None) - (moment.utcoffset() or timedelta())
