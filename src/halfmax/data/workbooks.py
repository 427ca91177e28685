"""The cells of a workbook. Its size is checked first, since a small file can unpack into more than memory holds."""

import io
import re
import zipfile
from collections.abc import Iterator
from datetime import date, time, timedelta

from python_calamine import CalamineWorkbook, CellError, SheetTypeEnum

from halfmax.data.tables import check_size
from halfmax.errors import InputError

MAX_UNPACKED = 100_000_000
_DECLARED = re.compile(rb"""dimension ref=["'](?:\w+:)?([A-Z]{1,7})(\d{1,10})""")
_FILLED = re.compile(rb""" r=["']([A-Z]{1,7})(\d{1,10})["'][^<>/]*>""")
_ODS_TAG = re.compile(rb"<table:(table|table-row|table-cell|covered-table-cell)(?=[\s/>])([^<>]*)")
_ODS_REPEATS = re.compile(rb"""-repeated=["'](\d{1,18})""")


def grids(raw: bytes, source: str, *, fill_merged: bool = False) -> dict[str, list[list[str | float]]]:
    """A merged range has its value in the first cell alone, unless it is to be filled."""
    try:
        if raw.startswith(b"PK"):
            _check_archive(raw, source)
            fill_merged = fill_merged and not _is_ods_without_merges(raw, source)
        book = CalamineWorkbook.from_filelike(io.BytesIO(raw))
        found: dict[str, list[list[str | float]]] = {}
        cells = 0
        for about in book.sheets_metadata:
            found[about.name] = []
            if about.typ != SheetTypeEnum.WorkSheet:
                continue
            if (sheet := book.get_sheet_by_name(about.name, load_merged_cells=fill_merged)).end:
                rows, columns = sheet.end[0] + 1, sheet.end[1] + 1
                check_size(source, rows, columns, cells := cells + rows * columns)
                grid = sheet.to_python(skip_empty_area=False, preserve_errors=True)
                found[about.name] = [list(map(_cell, row)) for row in grid]
                for (top, left), (bottom, right) in sheet.merged_cell_ranges if fill_merged else ():
                    held, width = found[about.name][top : bottom + 1], min(right + 1, columns) - left
                    check_size(source, cells=(cells := cells + len(held) * max(width, 0)))
                    for row in held if width > 0 else ():
                        row[left : left + width] = [held[0][left]] * width
    except (InputError, KeyboardInterrupt, SystemExit):
        raise
    # A damaged file fails in many ways, and a panic of the Rust reader is no Exception.
    except BaseException:
        raise InputError(
            f"{source} can't be opened as a workbook: it is damaged, has a password, or is text under a workbook's "
            "name. Save it again as .xlsx or .csv."
        ) from None
    return found


def _is_ods_without_merges(raw: bytes, source: str) -> bool:
    """The reader can't tell where an ODS file's merged cells are, so one that has any is refused."""
    with zipfile.ZipFile(io.BytesIO(raw)) as archive:
        is_ods = "content.xml" in archive.namelist()
        if is_ods and b"<table:covered-table-cell" in archive.read("content.xml"):
            raise InputError(f"{source} has merged cells, which can't be read from .ods. Save it as .xlsx.")
    return is_ods


def _check_archive(raw: bytes, source: str) -> None:
    with zipfile.ZipFile(io.BytesIO(raw)) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED:
            raise InputError(
                f"{source} unpacks to more than the limit of {MAX_UNPACKED / 1e6:g} MB. Save only the sheet of data."
            )
        for member in archive.infolist():
            with archive.open(member) as file:
                content = file.read(member.file_size)
            is_ods, rows, columns = member.filename == "content.xml", 0, 0
            if declared := _DECLARED.search(content, 0, 5_000):
                check_size(source, cells=int(declared[2]) * _column_number(declared[1]))
            for row, column in _ods_places(content) if is_ods else _xlsx_places(content, member.filename):
                if row > rows or column > columns:
                    rows, columns = max(row, rows), max(column, columns)
                    check_size(source, rows, columns, rows * columns)


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**power for power, letter in enumerate(reversed(letters)))


def _xlsx_places(content: bytes, name: str) -> Iterator[tuple[int, int]]:
    """The last row and column that hold anything, which need not be those that the sheet declares."""
    if "sheets/" in name and (places := _FILLED.findall(content)):
        letters, numbers = ({place[part] for place in places} for part in (0, 1))
        yield max(map(int, numbers)), max(map(_column_number, letters))


def _ods_places(content: bytes) -> Iterator[tuple[int, int]]:
    """Where each filled cell ends. One tag may stand for a million rows."""
    row = column = 0
    for tag in _ODS_TAG.finditer(content):
        repeats = int(found[1]) if (found := _ODS_REPEATS.search(tag[2])) else 1
        if tag[1] == b"table":
            row = 0
        elif tag[1] == b"table-row":
            row, column = row + repeats, 0
        else:
            column += repeats
            if b"value" in tag[2]:
                yield row, column


def _cell(value: object) -> str | float:
    if isinstance(value, float):
        return value
    if isinstance(value, timedelta):
        minutes, seconds = divmod(value.total_seconds(), 60)
        return f"{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:06.3f}"
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, CellError):
        return value.value
    return float(value) if isinstance(value, int) and not isinstance(value, bool) else str(value).strip()
