"""Numbers as people type them, with a point or a comma, and text that is safe in a spreadsheet."""

import re
from collections.abc import Iterable

MISSING = frozenset(("", "na", "n/a", "#n/a", "nan", "null", "none", "-", "–", "—"))
# Squares and products of such numbers still fit in a float.
LARGEST_NUMBER = 1e50

_SIGNS_AND_SPACES = str.maketrans({"−": "-", "–": "-", "\xa0": " ", "\u202f": " ", "\u2009": " ", "’": " ", "'": " "})
_AMBIGUOUS = re.compile(r"[+-]?[1-9]\d{0,2}([.,])\d{3}")
_WRITTEN_WITH = {
    decimal: re.compile(
        rf"[+-]?(?:(?:\d+|[1-9]\d{{0,2}}(?:(?:[{other}]\d{{3}})+|(?: \d{{3}})+))"
        rf"(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eE][+-]?\d+)?",
        re.ASCII,
    )
    for decimal, other in (".,", ",.")
}
_FORMULA_START = re.compile(r"'*[=+\-@\t\r]")
_NUMBER_LIKE = re.compile(r"[<>]? ?[+-]?[.,]?\d[\d.,: ]*(?:[eE][+-]?\d+)?")
_OVERFLOW = re.compile(r"[#*]?(?:ovrflw|ovfl|ovf|over|over ?(?:flow|range|load)|range\?|sat|saturated)[!*]?", re.I)
_MASKED = re.compile(r"\*[^*]+\*|[+\-−]?[\d.,]+(?:e[+-]?\d+)?\*|#?mask(?:ed)?", re.I)


class AmbiguousNumberError(ValueError):
    """A number such as 1,234 in a table that doesn't show what its comma means."""


class Exact(str):
    """A number that a workbook holds as one. Its point is decimal, whatever the cells of text around it use."""


def is_number(text: str) -> bool:
    """Whether a cell looks like a number, a limit or a time on a clock. Reading it may still fail."""
    return _NUMBER_LIKE.fullmatch(_plain(text)) is not None


def is_reading(text: str) -> bool:
    return is_number(text) or is_overflow(text) or is_masked(text)


def is_overflow(text: str) -> bool:
    """Whether a reader wrote this for a signal above its range."""
    return _OVERFLOW.fullmatch(text) is not None


def is_masked(text: str) -> bool:
    """Whether the user struck this reading out, as in Gen5's *1.23* and Prism's 1.23*."""
    return _MASKED.fullmatch(text) is not None and not is_overflow(text)


def decimal_marks(cells: Iterable[str]) -> set[str]:
    """The decimal marks that these cells prove to be in use: 0,5 proves a comma, and 1,234 nothing."""
    marks = set()
    for cell in cells:
        plain = _plain(cell.lstrip("<>"))
        for mark, pattern in _WRITTEN_WITH.items():
            if mark not in marks and mark in plain and pattern.fullmatch(plain) and not _AMBIGUOUS.fullmatch(plain):
                marks.add(mark)
    return marks


def with_decimal_point(cell: str, column_marks: set[str], table_marks: set[str]) -> str | None:
    """The cell as Python writes numbers, or None if it isn't one."""
    plain = _plain(cell)
    if ambiguous := _AMBIGUOUS.fullmatch(plain):
        # Other columns may confirm that a mark is decimal. Only its own column can make it a thousands mark.
        marks = column_marks or table_marks or {"."}
        if len(marks) > 1 or not (column_marks or ambiguous[1] in marks):
            raise AmbiguousNumberError(cell)
        return plain.replace(",", ".") if ambiguous[1] in marks else plain.replace(ambiguous[1], "")
    for decimal, pattern in _WRITTEN_WITH.items():
        if pattern.fullmatch(plain):
            return re.sub("[, ]" if decimal == "." else "[. ]", "", plain).replace(",", ".")
    return None


def _plain(cell: str) -> str:
    return cell.translate(_SIGNS_AND_SPACES).strip()


def guard_text(text: str) -> str:
    """Mark text that a spreadsheet would run as a formula, as spreadsheets do: with an apostrophe."""
    is_number = _WRITTEN_WITH["."].fullmatch(text)
    return f"'{text}" if _FORMULA_START.match(text) and not is_number else text


def unguard_text(text: str) -> str:
    return text[1:] if text.startswith("'") and _FORMULA_START.match(text) else text
