"""A time column as plain numbers: h:mm:ss as seconds, dates as days, and years from a zero that the user gives."""

import re
from datetime import datetime, timedelta
from decimal import Decimal

from halfmax.data.cells import MISSING, Exact
from halfmax.data.headers import split_header
from halfmax.data.tables import Table
from halfmax.data.units import parse_unit, unit_text
from halfmax.errors import InputError, quote

_DATE = re.compile(r"\d{1,4}[-/.]\d\d?[-/.]\d{2,4}\b")
_CLOCK = re.compile(r"(?:(\d{1,6}):)?(\d{1,6}):([0-5]\d(?:[.,]\d{1,9})?)", re.ASCII)
_NUMBER = re.compile(r"[+-]?(?:\d{1,30}(?:\.\d{0,30})?|\.\d{1,30})(?:[eE][+-]?\d{1,3})?")
_HOUR = 3600


def with_plain_times(table: Table, names: list[str], has_curves: bool, time_zero: str | None) -> Table:
    if "time" not in names and time_zero:
        raise InputError(f"--time-zero is for dates, but {table.source} has no time column. Add --column time=HEADER.")
    if "time" not in names or not (time_zero or has_curves):
        return table
    index = names.index("time")
    column = table.columns[index]
    if any(":" in cell and _CLOCK.fullmatch(cell) for cell in column[:10]):
        return _from_clock(table, index, time_zero)
    if time_zero is None:
        if _DATE.match(column[0]):
            raise InputError(
                f"{table.place(0)} has the date {quote(column[0])} for a time. Say when the model starts, as in "
                "--time-zero 2024-01-31, and dates become days since then."
            )
        return table
    if _NUMBER.fullmatch(time_zero):
        # Whatever is no number is left for the reader to refuse.
        texts = [cell.replace(",", ".") for cell in column]
        shifted = [str(Decimal(text) - Decimal(time_zero)) if _NUMBER.fullmatch(text) else text for text in texts]
        return table.with_column(index, table.headers[index], shifted)
    zero, day = _moment(time_zero, "--time-zero"), timedelta(days=1)
    days = [cell and Exact((_moment(cell, f"{table.place(row)}:") - zero) / day) for row, cell in enumerate(column)]
    return table.with_column(index, "time (d)", days)


def _moment(text: str, place: str) -> datetime:
    try:
        moment = datetime.fromisoformat(text)
        return moment.replace(tzinfo=None) - (moment.utcoffset() or timedelta())
    except (ValueError, OverflowError):
        raise InputError(f"{place} {quote(text)} is no date. Write it like 2024-01-31 or 2024-01-31 14:30.") from None


def _from_clock(table: Table, index: int, time_zero: str | None) -> Table:
    column = table.columns[index]
    filled = {row: cell for row, cell in enumerate(column) if cell.lower() not in MISSING}
    scale = _short_scale(table, index)
    zero = _seconds(time_zero, scale, "--time-zero") if time_zero else 0.0
    seconds = {row: _seconds(cell, scale, f"{table.place(row)}:") - zero for row, cell in filled.items()}
    first = min(seconds, key=seconds.__getitem__)
    if not time_zero and seconds[first] >= max(_HOUR, max(seconds.values()) - seconds[first]):
        raise InputError(
            f"{table.place(first)}: {quote(column[first])} looks like a time of day. Say when the reaction started, as "
            f"in --time-zero {column[first]}, or --time-zero 0 if these times count from then."
        )
    cells = [Exact(round(seconds[row], 9)) if row in seconds else "" for row in range(len(column))]
    form = "h:mm" if scale > 1 else "h:mm:ss" if any(cell.count(":") > 1 for cell in column) else "m:ss"
    return table.with_column(index, "time (s)", cells).noted(f"Took the times as {form}, and put them in seconds.")


def _short_scale(table: Table, index: int) -> int:
    """The seconds in the last part of a time such as 1:30."""
    unit, column = split_header(table.headers[index])[1].lower(), table.columns[index]
    short = [row for row, cell in enumerate(column) if cell.count(":") == 1]
    long = [row for row, cell in enumerate(column) if cell.count(":") == 2]
    first = "" if unit.count(":") > 1 else unit.partition(":")[0]
    symbol = {"hh": "h", "m": "min", "mm": "min"}.get(first) or unit_text(parse_unit(first))
    if not short and ":" in unit and symbol == "min" and all(re.search(r":00(\.0+)?$", column[row]) for row in long):
        raise InputError(
            f"{table.place(long[-1])} has {quote(column[long[-1]])} under a header that says {quote(unit)}: "
            "a spreadsheet may have taken minutes for hours. Correct the times, or confirm them with "
            "--column 'time (h:mm:ss)=HEADER'."
        )
    if long or not short or symbol in ("min", "s") or any(re.search("[.,]", column[row]) for row in short):
        return 1
    if symbol == "h":
        return 60
    raise InputError(
        f"{table.place(short[-1])}: {quote(column[short[-1]])} could be minutes and seconds, or hours and minutes. Say "
        "which, with --column 'time (m:ss)=HEADER' or --column 'time (h:mm)=HEADER'."
    )


def _seconds(text: str, short_scale: int, place: str) -> float:
    if text == "0":
        return 0.0
    if not (found := _CLOCK.fullmatch(text)):
        raise InputError(f"{place} {quote(text)} is not a time like the others, such as 0:01:30. Correct it.")
    seconds = 60 * int(found[2]) + float(found[3].replace(",", "."))
    return _HOUR * int(found[1]) + seconds if found[1] else seconds * short_scale
