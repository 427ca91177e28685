"""Tables as CSV and as a workbook, in which no text becomes a formula or a link."""

import csv
import io
import math
import zipfile
from collections.abc import Iterator, Mapping

from halfmax.data.cells import guard_text
from halfmax.reporting.phrases import printable
from halfmax.workflow.exporting.tables import Row

type Cell = str | float | bool | None


def as_csv(rows: list[Row]) -> bytes:
    buffer = io.StringIO()
    # In quotes, text stays whole where a spreadsheet also splits at semicolons.
    csv.writer(buffer, lineterminator="\n", quoting=csv.QUOTE_STRINGS).writerows(
        [guard_text(cell.strip()) if isinstance(cell, str) else cell for cell in row] for row in _grid(rows)
    )
    return buffer.getvalue().encode(errors="replace")


def as_workbook(sheets: Mapping[str, list[Row]], comment: str) -> bytes:
    import xlsxwriter

    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer, {"in_memory": True}) as book:
        bold = book.add_format({"bold": True})
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            sheet.set_row(0, None, bold)
            sheet.freeze_panes(1, 0)
            for row, cells in enumerate(_grid(rows)):
                for column, cell in enumerate(cells):
                    if isinstance(cell, str):
                        # xlsxwriter would take text in these tags for its own XML.
                        sheet.write_string(row, column, f"'{cell}" if cell.startswith("<r>") else cell)
                    elif cell is not None:
                        sheet.write(row, column, cell)
            sheet.autofit(400)
    with zipfile.ZipFile(buffer, "a") as archive:
        archive.comment = comment.encode()
    return buffer.getvalue()


def _grid(rows: list[Row]) -> Iterator[list[Cell]]:
    headers = list(dict.fromkeys(key for row in rows for key in row))
    yield list(map(_cell, headers))
    yield from ([_cell(row.get(key)) for key in headers] for row in rows)


def _cell(value: Cell) -> Cell:
    if isinstance(value, str):
        return printable(value)
    return None if value is None or not math.isfinite(value) else value
