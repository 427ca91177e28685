"""Headers over columns of cells, each row with its place in the source, and the limits on what is read."""

import sys
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from operator import itemgetter
from pathlib import Path

import charset_normalizer

from halfmax.errors import InputError

MAX_BYTES = 50_000_000
MAX_ROWS = 1_000_000
MAX_COLUMNS = 2_000
MAX_CELLS = 10_000_000
HEADER_WITHIN = 100
STDIN = Path("-")
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]


@dataclass(frozen=True)
class Table:
    """`above` is the row just over the header, which may be a part of it."""

    headers: list[str]
    columns: list[tuple[str, ...]]
    lines: list[int]
    source: str
    row_word: str = "line"
    above: Sequence[str] = ()
    notes: tuple[str, ...] = ()

    def row(self, index: int) -> list[str]:
        return [column[index] for column in self.columns]

    def place(self, row: int) -> str:
        return f"{self.source}, {self.row_word} {self.lines[row]}"

    def noted(self, *notes: str) -> "Table":
        return replace(self, notes=(*self.notes, *notes))

    def with_column(self, index: int, header: str, cells: Sequence[str]) -> "Table":
        """In place of the column at `index`, or after the last."""
        headers = [*self.headers[:index], header, *self.headers[index + 1 :]]
        return replace(self, headers=headers, columns=[*self.columns[:index], tuple(cells), *self.columns[index + 1 :]])

    def only(self, indices: Sequence[int]) -> "Table":
        headers, columns = [self.headers[index] for index in indices], [self.columns[index] for index in indices]
        return replace(self, headers=headers, columns=columns)

    def take(self, rows: Sequence[int]) -> "Table":
        columns = [tuple(column[row] for row in rows) for column in self.columns]
        return replace(self, columns=columns, lines=[self.lines[row] for row in rows])

    def with_first_row_in(self, headers: list[str]) -> "Table":
        """For a header of two rows."""
        return replace(self, headers=headers, columns=[column[1:] for column in self.columns], lines=self.lines[1:])


def columns_of[T](rows: Sequence[Sequence[T]], width: int) -> list[tuple[T, ...]]:
    """On a long table this is far quicker than zip(*rows), which makes an iterator for each row."""
    return [tuple(map(itemgetter(index), rows)) for index in range(width)]


def source_name(path: Path) -> str:
    return "stdin" if path == STDIN else path.name


def read_bytes(path: Path, max_bytes: int) -> bytes:
    try:
        with nullcontext(sys.stdin.buffer) if path == STDIN else path.open("rb") as file:
            raw = file.read(max_bytes + 1)
    except OSError as error:
        raise InputError(f"Can't read {path}: {error.strerror}. Check the path.") from None
    if len(raw) > max_bytes:
        raise InputError(
            f"{source_name(path)} is larger than the limit of {max_bytes / 1e6:g} MB. Split it into several files."
        )
    return raw


def read_text(path: Path, max_bytes: int) -> str:
    readings = charset_normalizer.from_bytes(read_bytes(path, max_bytes), cp_isolation=_ENCODINGS, threshold=1.0)
    # A short table has too little text to rank by. Valid UTF-8 is hardly ever anything else.
    decoded = min(readings, key=lambda reading: (reading.encoding != "utf_8", reading), default=None)
    if decoded is None or "\0" in str(decoded):
        raise InputError(f"{source_name(path)} is not a text file. Save it as plain text or CSV, in UTF-8.")
    return str(decoded)


def check_size(source: str, rows: int = 0, columns: int = 0, cells: int = 0) -> None:
    """Lines above a header don't count as rows."""
    sizes = {"rows": (rows - HEADER_WITHIN, MAX_ROWS), "columns": (columns, MAX_COLUMNS), "cells": (cells, MAX_CELLS)}
    for what, (count, limit) in sizes.items():
        if count > limit:
            raise InputError(
                f"{source} has more than the limit of {limit:,} {what}. Remove those you don't need, or split it."
            )
