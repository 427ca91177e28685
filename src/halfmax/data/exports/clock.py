"""Times as instruments write them: 90 under `Time [s]`, `0:01:30`, `1:30` or `1 min 30 s`."""

import re

import numpy as np

from halfmax.arrays import Floats
from halfmax.data.cells import AmbiguousNumberError, decimal_marks, with_decimal_point
from halfmax.data.exports.values import is_number, marks_in, read_cells
from halfmax.data.exports.words import Row, text_of
from halfmax.data.sheets import Cell
from halfmax.data.units import SECONDS_IN, Quantity, Unit, parse_unit
from halfmax.errors import InputError

SECOND = Unit((("s", 1),))
_UNIT = r"(?:ms|s|secs?|seconds?|mins?|minutes?|h|hrs?|hours?|d|days?)"
_AMOUNT = r"\d{1,9}(?:[.,]\d{1,12})?"
_PART = re.compile(rf"({_AMOUNT}) ?({_UNIT})(?![a-z])")
_CLOCK = re.compile(r"(?:(?:(\d{1,3})\.)?(\d{1,4}):)?(\d{1,4}):([0-5]\d(?:[.,]\d{1,12})?)")
DURATION = rf"(?:(?:\d{{1,3}}\.)?\d{{1,4}}(?::\d\d){{1,2}}(?:[.,]\d+)?|(?:{_AMOUNT} ?{_UNIT}(?![a-z]) ?){{1,4}})"
_DURATION = re.compile(DURATION)
# In a workbook, a clock that passes 24 h turns into the first dates of the calendar.
_PAST_A_DAY = re.compile(r"1900-01-(\d\d)(?:T(\d\d:\d\d:\d\d(?:\.\d+)?))?")


def is_duration(cell: Cell) -> bool:
    """Whether it is a time even without a header."""
    return isinstance(cell, str) and bool(_DURATION.fullmatch(text_of(cell)) or _PAST_A_DAY.fullmatch(cell))


def is_time(cell: Cell) -> bool:
    return is_number(cell) or is_duration(cell)


def is_later(cell: Cell, before: Cell) -> bool:
    """Whether both are times of one kind, and in that order."""
    if not is_time(cell) or is_duration(cell) != is_duration(before):
        return False
    first, second = read_times([before, cell], "mm:ss (s)", marks_in([before, cell]))
    return bool(second > first)


def read_times(cells: Row, header: str, marks: set[str]) -> Floats:
    """In seconds, with NaN where a cell is no time and infinity where nothing gives its unit."""
    header = header.lower()
    unit = re.search(rf"[(\[ _/]({_UNIT})[)\]]?:?$", header)
    numbers = read_cells(cells, marks)[0]
    times = numbers * _seconds_in(unit[1]) if unit else np.where(np.isnan(numbers), np.nan, np.inf)
    others = np.flatnonzero(np.isnan(numbers))
    texts = {cells[index] for index in others}
    # 1:30 is minutes and seconds if the header says so, or if the clock goes on to 1:00:00.
    if "m:ss" in header or any(str(text).count(":") == 2 for text in texts):
        last_field = 1.0
    else:
        last_field = 60.0 if "h:mm" in header else np.inf
    own_marks = decimal_marks(amount for text in texts for amount, _ in _PART.findall(text_of(text)))
    durations = {text: duration(_with_points(text_of(text), own_marks, marks), last_field) for text in texts}
    times[others] = [durations[cells[index]] for index in others]
    return times


def _with_points(text: str, marks: set[str], nearby_marks: set[str]) -> str:
    """Empty if it may be read in two ways, as `1,200 s` may."""
    try:
        return _PART.sub(lambda part: f"{with_decimal_point(part[1], marks, nearby_marks)} {part[2]}", text)
    except AmbiguousNumberError:
        return ""


def duration(text: str, last_field: float = np.inf) -> float:
    """`last_field` is the seconds in the second field of a clock that has only two."""
    if date := _PAST_A_DAY.fullmatch(text):
        return int(date[1]) * SECONDS_IN["d"] + duration(date[2] or "0:00:00")
    if clock := _CLOCK.fullmatch(text):
        days, hours, minutes, seconds = (float((part or "0").replace(",", ".")) for part in clock.groups())
        total = ((days * 24 + hours) * 60 + minutes) * 60 + seconds
        return total * last_field if total and clock[2] is None else total
    parts = _PART.findall(text) if _DURATION.fullmatch(text) else []
    return sum(float(amount.replace(",", ".")) * _seconds_in(unit) for amount, unit in parts) if parts else np.nan


def interval_in_seconds(interval: str | float) -> float:
    quantity = Quantity.parse(interval, "--interval", "30s")
    factor = SECONDS_IN.get(str(quantity.unit))
    if factor is None or not 0 < quantity.value < 1e9:
        raise InputError(f"{quantity.origin} is not a time above zero with its unit. Write it like 30s or 2min.")
    return quantity.value * factor


def _seconds_in(unit: str) -> float:
    return SECONDS_IN[str(parse_unit(unit))]
