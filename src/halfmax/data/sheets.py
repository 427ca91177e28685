"""A text file or a workbook as grids of cells."""

import csv
import io
from dataclasses import dataclass
from datetime import date, time, timedelta
from pathlib import Path

from halfmax.data.tables import MAX_BYTES, read_text

type Cell = str | float
"""Text without its outer spaces, or a number that a workbook holds as one. An empty cell is empty text."""

WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")


@dataclass(frozen=True)
class Sheet:
    """Row `i` is line `i + 1` of the `source`. Rows may be empty, and differ in length. A text file has no `name`."""

    source: str
    name: str
    rows: list[list[Cell]]

    @property
    def row_word(self) -> str:
        return "row" if self.name else "line"

    def place(self, row: int) -> str:
        return f"{self.source}, {self.row_word} {row + 1}"


def open_sheets(path: Path) -> list[Sheet]:
    if path.suffix.lower() in WORKBOOKS:
        from python_calamine import CalamineWorkbook

        book = CalamineWorkbook.from_path(path)
        grids = {name: book.get_sheet_by_name(name).to_python(skip_empty_area=False) for name in book.sheet_names}
        return [Sheet(path.name, name, [list(map(_cell, row)) for row in rows]) for name, rows in grids.items()]
    text = read_text(path, MAX_BYTES)
    separator = next((each for each in "\t;" if text.count(each) >= text.count("\n")), ",")
    rows = csv.reader(io.StringIO(text, newline=""), delimiter=separator)
    return [Sheet(path.name, "", [[cell.strip() for cell in row] for row in rows])]


def _cell(value: object) -> Cell:
    if isinstance(value, timedelta):
        minutes, seconds = divmod(value.total_seconds(), 60)
        return f"{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:06.3f}"
    if isinstance(value, date | time):
        return value.isoformat()
    return float(value) if isinstance(value, int | float) and not isinstance(value, bool) else str(value).strip()
