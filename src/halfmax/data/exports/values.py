"""Cells as numbers, with what each of the others means."""

import re
from collections.abc import Iterable
from contextlib import suppress

import numpy as np

from halfmax.arrays import Floats, Integers
from halfmax.data.cells import MISSING, AmbiguousNumberError, decimal_marks, is_masked, is_overflow, with_decimal_point
from halfmax.data.dataset import Status
from halfmax.data.exports.words import LONGEST_TEXT, Row
from halfmax.data.sheets import Cell

# Beside the members of Status. None of these reaches a Dataset.
EMPTY, UNREADABLE, AMBIGUOUS = -1, -2, -3

_LIKE_NUMBER = re.compile(r"[+\-−]?[.,]?\d[\d.,]*(?:[eE][+-]?\d+)?")
_SAMPLE = 300


def is_number(cell: Cell) -> bool:
    return not isinstance(cell, str) or bool(_LIKE_NUMBER.fullmatch(cell))


def is_reading(cell: Cell) -> bool:
    return is_number(cell) or is_overflow(str(cell))


def marks_in(*lists: Row) -> set[str]:
    """The decimal marks that a sample of each list proves to be in use."""
    return decimal_marks(_texts(cell for cells in lists for cell in cells[:: len(cells) // _SAMPLE + 1]))


def read_cells(cells: Row, nearby_marks: set[str]) -> tuple[Floats, Integers]:
    """Each cell's number, or NaN, and its status."""
    if "," not in nearby_marks:
        with suppress(ValueError):
            values = np.fromiter(map(float, cells), float, len(cells))
            if np.isfinite(values).all():
                return values, np.full(len(cells), Status.OBSERVED, dtype=np.int64)
    distinct = list(dict.fromkeys(cells))
    marks = _own_marks(distinct, nearby_marks)
    meanings = np.array([_meaning(cell, marks, nearby_marks) for cell in distinct]).reshape(-1, 2)
    positions = dict(zip(distinct, range(len(distinct)), strict=True))
    index = np.fromiter(map(positions.__getitem__, cells), np.int64, len(cells))
    return meanings[index, 0], meanings[:, 1].astype(np.int64)[index]


def may_be_thousands(cells: Row, values: Floats) -> list[int]:
    """Where 1.200 stands beside counts like 987, with nothing to show that its point is decimal."""
    is_whole = values == np.round(values)
    if not np.any(is_whole & (values >= 100) & (values < 1000)):
        return []
    parted = np.flatnonzero(np.isfinite(values) & ~is_whole).tolist()
    texts = _texts(cells[index] for index in parted)
    return parted if len(texts) == len(parted) and not decimal_marks(texts) else []


def _texts(cells: Iterable[Cell]) -> list[str]:
    return [cell for cell in cells if isinstance(cell, str) and len(cell) <= LONGEST_TEXT]


def _own_marks(cells: Row, nearby_marks: set[str]) -> set[str]:
    texts = _texts(cells)
    if "," not in nearby_marks and "," not in "".join(texts):
        return {"."}
    # One proof of each mark is enough, and nearly always comes at once.
    return {mark for mark in ".," if any(mark in decimal_marks([text]) for text in texts if mark in text)}


def _meaning(cell: Cell, marks: set[str], nearby_marks: set[str]) -> tuple[float, int]:
    if isinstance(cell, str):
        try:
            number = _number(cell, marks, nearby_marks)
        except AmbiguousNumberError:
            return np.nan, AMBIGUOUS
        if number is None:
            if is_overflow(cell):
                return np.nan, Status.ABOVE
            is_missing = cell.lower() in MISSING or is_masked(cell)
            return np.nan, EMPTY if not cell else Status.MISSING if is_missing else UNREADABLE
        cell = number
    return (cell, 0) if abs(cell) < np.inf else (np.nan, UNREADABLE)


def _number(text: str, marks: set[str], nearby_marks: set[str]) -> float | None:
    if len(marks) == 1 and text.replace(min(marks), "", 1).isdecimal():
        return float(text.replace(",", "."))
    written = with_decimal_point(text, marks, nearby_marks) if len(text) <= LONGEST_TEXT else None
    return None if written is None else float(written)
