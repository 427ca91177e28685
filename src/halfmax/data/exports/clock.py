"""Times as instruments write them: 90 under `Time [s]`, `0:01:30`, `1:30` or `1 min 30 s`."""

import re

import numpy as np

from halfmax.arrays import Floats
from halfmax.data.exports.values import is_number, read_cells
from halfmax.data.exports.words import Row, text_of
from halfmax.data.sheets import Cell
from halfmax.data.units import Quantity, Unit, parse_unit
from halfmax.errors import InputError

SECOND = Unit((("s", 1),))
_SECONDS = {"ms": 1e-3, "s": 1.0, "min": 60.0, "h": 3600.0, "d": 86400.0}
_UNIT = r"(?:ms|s|secs?|seconds?|mins?|minutes?|h|hrs?|hours?|d|days?)"
_AMOUNT = r"\d{1,9}(?:[.,]\d{1,12})?"
_PART = re.compile(rf"({_AMOUNT}) ?({_UNIT})(?![a-z])")
_CLOCK = re.compile(r"(?:(?:(\d{1,3})\.)?(\d{1,4}):)?(\d{1,4}):([0-5]\d(?:[.,]\d{1,12})?)")
DURATION = rf"(?:(?:\d{{1,3}}\.)?\d{{1,4}}(?::\d\d){{1,2}}(?:[.,]\d+)?|(?:{_AMOUNT} ?{_UNIT}(?![a-z]) ?){{1,4}})"
_DURATION = re.compile(DURATION)


def is_duration(cell: Cell) -> bool:
    """Whether it is a time even without a header."""
    return isinstance(cell, str) and bool(_DURATION.fullmatch(text_of(cell)))


def is_time(cell: Cell) -> bool:
    return is_number(cell) or is_duration(cell)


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
    durations = {text: duration(text_of(text), last_field) for text in texts}
    times[others] = [durations[cells[index]] for index in others]
    return times


def duration(text: str, last_field: float = np.inf) -> float:
    """`last_field` is the seconds in the second field of a clock that has only two."""
    if clock := _CLOCK.fullmatch(text):
        days, hours, minutes, seconds = (float((part or "0").replace(",", ".")) for part in clock.groups())
        total = ((days * 24 + hours) * 60 + minutes) * 60 + seconds
        return total * last_field if total and clock[2] is None else total
    parts = _PART.findall(text) if _DURATION.fullmatch(text) else []
    return sum(float(amount.replace(",", ".")) * _seconds_in(unit) for amount, unit in parts) if parts else np.nan


def interval_in_seconds(interval: str | float) -> float:
    quantity = Quantity.parse(interval, "--interval", "30s")
    factor = _SECONDS.get(str(quantity.unit))
    if factor is None or not 0 < quantity.value < 1e9:
        raise InputError(f"{quantity.origin} is not a time above zero with its unit. Write it like 30s or 2min.")
    return quantity.value * factor


def _seconds_in(unit: str) -> float:
    return _SECONDS[str(parse_unit(unit))]
