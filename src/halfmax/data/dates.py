"""A time column counted from a zero that the user gives: dates as days, and numbers, such as years, as they are."""

import re
from dataclasses import replace
from datetime import datetime, timedelta
from decimal import Decimal

from halfmax.data.tables import Table
from halfmax.data.units import NUMBER
from halfmax.errors import InputError, quote

_DATE = re.compile(r"\d{1,4}[-/.]\d\d?[-/.]\d{2,4}\b")


def since_time_zero(table: Table, column: int, time_zero: str | None) -> Table:
    first = table.rows[0][column]
    if time_zero is None:
        if _DATE.match(first):
            raise InputError(
                f"{table.place(0)} has the date {quote(first)} for a time. Say when the model starts, as in "
                "--time-zero 2024-01-31, and dates become days since then."
            )
        return table
    rows = [list(row) for row in table.rows]
    if re.fullmatch(NUMBER, time_zero):
        for row in rows:
            # Whatever is no number is left for the reader to refuse.
            if re.fullmatch(NUMBER, text := row[column].replace(",", ".")):
                row[column] = str(Decimal(text) - Decimal(time_zero))
        return replace(table, rows=rows)
    zero = _moment(time_zero, "--time-zero")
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
