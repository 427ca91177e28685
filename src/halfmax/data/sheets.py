"""A text file, a workbook or a DataFrame as grids of cells."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, cast

from halfmax.data.cells import Exact
from halfmax.data.separators import SEPARATORS, likeliest, split, split_within_limits
from halfmax.data.tables import HEADER_WITHIN, MAX_BYTES, check_size, read_bytes, read_text, source_name
from halfmax.errors import InputError, listing, quote, suggestion

if TYPE_CHECKING:
    import pandas as pd

type Cell = str | float
"""Text without its outer spaces, or a number that a workbook holds as one. An empty cell is empty text."""

WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
# Less than the longest cell that csv takes, since a wrong separator makes one cell of a whole line.
_TOP_LINES, _TOP_CHARACTERS = 500, 130_000


@dataclass(frozen=True)
class Sheet:
    """Row `i` is line `i + 1` of the `source`. Rows may be empty, and differ in length. A text file has no `name`.

    A DataFrame has its header in row 0, and counts the rows below from zero.
    """

    source: str
    name: str
    rows: list[list[Cell]]
    separator: str = ""
    is_frame: bool = False

    @property
    def row_word(self) -> str:
        return "row" if self.name or self.is_frame else "line"

    def line(self, row: int) -> int:
        return row - 1 if self.is_frame else row + 1

    def place(self, row: int) -> str:
        return f"{self.source}, {self.row_word} {self.line(row)}"

    def records(self) -> Iterator[tuple[int, list[str]]]:
        """As text, the rows that hold anything but a comment or a code fence, each with its index."""
        for index, row in enumerate(self.rows):
            # Only a workbook holds numbers.
            cells = cast("list[str]", row) if self.separator else list(map(as_text, row))
            if any(cells):
                is_comment = cells[0].startswith(("# ", "```")) and not any(cells[1:])
                if not (is_comment or (self.separator == " " and cells[0] == "#")):
                    yield index, cells

    def top(self) -> list[tuple[int, list[str]]]:
        """The records among which a header is looked for."""
        return list(islice(self.records(), HEADER_WITHIN))


def as_text(cell: Cell) -> str:
    return cell if isinstance(cell, str) else Exact(repr(cell).removesuffix(".0"))


def open_sheets(
    path: Path, rank: Callable[[Sheet], tuple[int, ...] | None] = lambda _: None, *, fill_merged: bool = False
) -> list[Sheet]:
    """The path `-` is stdin. Text is split at the separator whose `rank` is lowest, or else at the likeliest."""
    source = source_name(path)
    if path.suffix.lower() in WORKBOOKS:
        from halfmax.data.workbooks import grids

        found_grids = grids(read_bytes(path, MAX_BYTES), source, fill_merged=fill_merged)
        return [Sheet(source, name, rows) for name, rows in found_grids.items()]
    text = read_text(path, MAX_BYTES)
    check_size(source, rows=max(text.count("\n"), text.count("\r")))
    tops = {mark: list(islice(split(text[:_TOP_CHARACTERS], mark, source), _TOP_LINES)) for mark in SEPARATORS}
    ranks = {mark: found for mark, rows in tops.items() if (found := rank(_of_text(source, rows, mark)))}
    separator = min(ranks, key=ranks.__getitem__) if ranks else likeliest(tops)
    return [_of_text(source, split_within_limits(text, separator, source), separator)]


def _of_text(source: str, rows: list, separator: str) -> Sheet:
    return Sheet(source, "", rows, separator)


def frame_sheet(frame: "pd.DataFrame") -> Sheet:
    source = "the DataFrame"
    check_size(source, len(frame), len(frame.columns), frame.size)
    if any(name is not None and name not in frame.columns for name in frame.index.names):
        frame = frame.reset_index()
    cells = frame.astype(object).where(frame.notna(), "").to_numpy()
    return Sheet(source, "", [[str(cell).strip() for cell in row] for row in (frame.columns, *cells)], is_frame=True)


def sheet_index(names: Sequence[str], choice: str, source: str) -> int:
    """Which sheet the user means by a name, or else by a number from 1."""
    for spellings in (names, [name.strip().lower() for name in names], [str(n + 1) for n in range(len(names))]):
        for wanted in (choice, choice.strip().lower()):
            if wanted in spellings:
                return spellings.index(wanted)
    raise InputError(
        f"{source} has no sheet {quote(choice)}.{suggestion(choice, names)} Give --sheet a number from 1 to "
        f"{len(names)}, or a name: {listing(map(quote, names))}."
    )


def which_sheet(names: Sequence[str], source: str) -> InputError:
    return InputError(
        f"{source} has data in several sheets: {listing(map(quote, names))}. Choose one, as in --sheet "
        f"{quote(names[0])}."
    )
