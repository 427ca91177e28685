"""A header over rows of cells, each row with its place in the source, and the limits on what is read."""

import sys
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import cached_property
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
    rows: Sequence[Sequence[str]]
    lines: list[int]
    source: str
    row_word: str = "line"
    above: Sequence[str] = ()
    notes: tuple[str, ...] = ()

    @cached_property
    def columns(self) -> list[tuple[str, ...]]:
        return list(zip(*self.rows, strict=True))

    def place(self, row: int) -> str:
        return f"{self.source}, {self.row_word} {self.lines[row]}"

    def noted(self, *notes: str) -> "Table":
        return replace(self, notes=(*self.notes, *notes))

    def with_column(self, index: int, header: str, cells: Sequence[str]) -> "Table":
        """In place of the column at `index`, or after the last."""
        rows = [(*row[:index], cell, *row[index + 1 :]) for row, cell in zip(self.rows, cells, strict=True)]
        return replace(self, headers=[*self.headers[:index], header, *self.headers[index + 1 :]], rows=rows)

    def only(self, indices: Sequence[int]) -> "Table":
        rows = list(zip(*(self.columns[index] for index in indices), strict=True))
        return replace(self, headers=[self.headers[index] for index in indices], rows=rows)

    def with_first_row_in(self, headers: list[str]) -> "Table":
        """For a header of two rows."""
        return replace(self, headers=headers, rows=self.rows[1:], lines=self.lines[1:])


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
