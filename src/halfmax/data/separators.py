"""Text as rows of cells."""

import csv
import io
import re
from collections.abc import Iterator

import numpy as np

from halfmax.data.cells import is_number
from halfmax.data.tables import check_size
from halfmax.errors import InputError

# A comma may be decimal and a space may be anything, so they come last.
SEPARATORS = "\t;|, "
# Between spaces, a unit stays with what it follows: `time (s)`, `rate [uM/s]` and `5 uM` are one cell each.
_WORD = re.compile(r'"[^"]*"|\S+(?: \([^()]{0,40}\)| \[(?![SIEP]\])[^][]{0,40}\]|(?<=\d) [fpnuµμm]?M(?!\S))?')


def split(text: str, separator: str, source: str) -> Iterator[list[str]]:
    """A row for each line. A quoted cell that runs over several lines leaves the later ones empty."""
    lines = io.StringIO(text, newline="")
    if separator == " ":
        yield from ([word.strip('"') for word in _WORD.findall(line)] for line in lines)
        return
    reader, done = csv.reader(lines, delimiter=separator, skipinitialspace=True), 0
    try:
        for record in reader:
            yield list(map(str.strip, record))
            while (done := done + 1) < reader.line_num:
                yield []
    except csv.Error:
        raise InputError(
            f"{source}, line {done + 1}: a cell is far too long. Look for a quote that isn't closed."
        ) from None


def split_within_limits(text: str, separator: str, source: str) -> list[list[str]]:
    if separator == " ":
        count = int(np.count_nonzero(np.diff(np.frombuffer(text.encode(), np.uint8) > ord(" ")))) // 2
    else:
        count = text.count(separator) + text.count("\n")
    check_size(source, cells=count)
    rows = []
    for row in split(text, separator, source):
        if len(row) > 1_000:
            check_size(source, columns=len(row))
        rows.append(row)
    return rows


def likeliest(splits: dict[str, list[list[str]]]) -> str:
    """The separator that the shape of the rows speaks for, given the top of a file as each would split it."""
    widths = {mark: [len(row) for row in splits[mark] if row not in ([], [""])] for mark in SEPARATORS.strip(" ")}
    counts = {mark: sum(width > 1 for width in each) for mark, each in widths.items()}
    most = max(counts.values())
    spaced = sum(len(row) > 1 and all(is_number(cell) and cell[-1] != "," for cell in row) for row in splits[" "])
    if spaced > counts["\t"] and 2 * spaced > most:
        return " "
    even = [mark for mark, each in widths.items() if counts[mark] and len(set(each)) == 1]
    return next(iter(even or [mark for mark, count in counts.items() if 2 * count > most]), ",")
