"""Tables as CSV and as a workbook, in which no text becomes a formula or a link."""

import csv
import io
import math
import zipfile
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import IO, Any

from halfmax.data.cells import guard_text
from halfmax.errors import printable

type Row = dict[str, Any]
type Sheet = tuple[list[str], Iterable[Row]]
type Cell = str | float | bool | None

_LEAST_WIDTH, _MOST_WIDTH = 11, 56


def as_csv(rows: list[Row]) -> bytes:
    write_csv(buffer := io.BytesIO(), _headers(rows), rows)
    return buffer.getvalue()


def write_csv(file: IO[bytes], headers: list[str], rows: Iterable[Row]) -> None:
    text = io.TextIOWrapper(file, "utf-8", errors="replace", newline="")
    # In quotes, text stays whole where a spreadsheet also splits at semicolons.
    csv.writer(text, lineterminator="\n", quoting=csv.QUOTE_STRINGS).writerows(
        [guard_text(cell.strip()) if isinstance(cell, str) else cell for cell in row] for row in _grid(headers, rows)
    )
    text.detach()


def as_workbook(sheets: Mapping[str, list[Row]], comment: str) -> bytes:
    write_workbook(buffer := io.BytesIO(), {name: (_headers(rows), rows) for name, rows in sheets.items()})
    with zipfile.ZipFile(buffer, "a") as archive:
        archive.comment = comment.encode()
    return buffer.getvalue()


def write_workbook(file: Path | IO[bytes], sheets: Mapping[str, Sheet]) -> None:
    """To a path it writes a row at a time."""
    import xlsxwriter

    options = {"constant_memory": True, "tmpdir": file.parent} if isinstance(file, Path) else {"in_memory": True}
    with xlsxwriter.Workbook(file, options) as book:
        bold = book.add_format({"bold": True})
        for name, (headers, rows) in sheets.items():
            sheet, widths = book.add_worksheet(name), [_LEAST_WIDTH] * len(headers)
            sheet.set_row(0, None, bold)
            sheet.freeze_panes(1, 0)
            for row, cells in enumerate(_grid(headers, rows)):
                for column, cell in enumerate(cells):
                    if isinstance(cell, str):
                        # xlsxwriter would take text in these tags for its own XML.
                        sheet.write_string(row, column, f"'{cell}" if cell.startswith("<r>") else cell)
                        widths[column] = max(widths[column], len(cell) + 1)
                    elif cell is not None:
                        sheet.write(row, column, cell)
            for column, width in enumerate(widths):
                sheet.set_column(column, column, min(width, _MOST_WIDTH))


def _headers(rows: list[Row]) -> list[str]:
    return list(dict.fromkeys(key for row in rows for key in row))


def _grid(headers: list[str], rows: Iterable[Row]) -> Iterator[list[Cell]]:
    yield list(map(_cell, headers))
    yield from ([_cell(row.get(key)) for key in headers] for row in rows)


def _cell(value: Cell) -> Cell:
    if isinstance(value, str):
        return printable(value)
    return None if value is None or not math.isfinite(value) else value
