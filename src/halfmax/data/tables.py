"""A text file or DataFrame as a header and rows of cells, with each row's place in the source."""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

import charset_normalizer

from halfmax.data.headers import assign_roles
from halfmax.data.roles import Roles
from halfmax.errors import InputError, listing, quote

if TYPE_CHECKING:
    import pandas as pd

MAX_BYTES = 50_000_000
MAX_ROWS = 1_000_000
MAX_COLUMNS = 200
_HEADER_WITHIN = 100
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_SEPARATORS = ",\t;|"
_NUMBER = re.compile(r"[<>]? ?[+\-−]?[\d.,]+([eE][+-]?\d+)?")
_WORKBOOKS = (".xlsx", ".xls", ".xlsm", ".ods")
EXPECTED = (
    "Rates need headers like 'substrate (uM),rate (nmol/min)', "
    "and progress curves like 'curve,substrate (uM),time (h),product (uM)'. Name others with --column, as in "
    "--column rate=slope."
)


@dataclass(frozen=True)
class Table:
    headers: list[str]
    rows: list[list[str]]
    lines: list[int]
    source: str
    row_word: str = "line"

    def place(self, row: int) -> str:
        return f"{self.source}, {self.row_word} {self.lines[row]}"


def read_text(path: Path, max_bytes: int) -> str:
    try:
        with path.open("rb") as file:
            raw = file.read(max_bytes + 1)
    except OSError as error:
        raise InputError(f"Can't read {path}: {error.strerror}. Check the path.") from None
    if len(raw) > max_bytes:
        raise InputError(
            f"{path.name} is larger than the limit of {max_bytes / 1e6:g} MB. Split it into several files."
        )
    readings = charset_normalizer.from_bytes(raw, cp_isolation=_ENCODINGS, threshold=1.0)
    # A short table has too little text to rank by. Valid UTF-8 is hardly ever anything else.
    decoded = min(readings, key=lambda reading: (reading.encoding != "utf_8", reading), default=None)
    if decoded is None or "\0" in str(decoded):
        raise InputError(f"{path.name} is not a text file. Save it as plain text or CSV, in UTF-8.")
    return str(decoded)


def table_from_file(path: Path, roles: Roles) -> Table:
    if path.suffix.lower() in _WORKBOOKS:
        raise InputError(f"{path.name} is a workbook. Save the sheet as CSV and give that file.")
    text = read_text(path, MAX_BYTES)
    if not text.strip(_SEPARATORS + " \r\n"):
        raise InputError(f"{path.name} is empty. {EXPECTED}")
    _check_rows(max(text.count("\n"), text.count("\r")) - _HEADER_WITHIN, path.name)
    separator, header_line, headers = (_find_numbers if roles.by_position else _find_header)(text, path.name, roles)
    rows, lines = [], []
    for line, cells in _records(text, separator, path.name):
        if line <= header_line or cells == headers:
            continue
        if any("\n" in cell and cell.count(separator) >= len(headers) - 1 for cell in cells):
            raise InputError(
                f"{path.name}, line {line} opens a quote that takes in the rows below. Close or remove it."
            )
        if any(cells[len(headers) :]):
            raise InputError(
                f"{path.name}, line {line} has {len(cells)} cells, {quote(separator.join(cells))}, but the header has "
                f"{len(headers)}. Remove the extra cells, or if a number holds a comma, write it with a point."
            )
        rows.append(cells[: len(headers)] + [""] * (len(headers) - len(cells)))
        lines.append(line)
    return Table(headers, rows, lines, path.name)


def table_from_frame(frame: "pd.DataFrame", roles: Roles) -> Table:
    source = "the DataFrame"
    _check_rows(len(frame), source)
    if any(name is not None and name not in frame.columns for name in frame.index.names):
        frame = frame.reset_index()
    headers = [str(header) for header in frame.columns]
    _check_columns(len(headers), source)
    if not roles.readings_in(roles.names_of(roles.renamed(headers))):
        raise _no_response(source, headers, roles)
    cells = frame.astype(object).where(frame.notna(), "").to_numpy()
    rows = {index: [str(cell).strip() for cell in row] for index, row in enumerate(cells)}
    lines = [index for index, row in rows.items() if any(row)]
    return Table(headers, [rows[index] for index in lines], lines, source, "row")


def _records(text: str, separator: str, source: str) -> Iterator[tuple[int, list[str]]]:
    """The rows that hold anything but a comment or a code fence, with their line numbers."""
    if separator == " ":
        text = text.replace("\t", " ")
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    line = 1
    try:
        for record in reader:
            cells = [cell.strip() for cell in record]
            if any(cells) and not (cells[0].startswith(("# ", "```")) and not any(cells[1:])):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error:
        raise InputError(
            f"{source}, line {line}: a cell is far too long. Look for a quote that isn't closed."
        ) from None


def _find_header(text: str, source: str, roles: Roles) -> tuple[str, int, list[str]]:
    """The first row that names the readings and something else, under whichever separator shows one."""
    top = {separator: _top_rows(text, separator, source) for separator in _SEPARATORS}
    candidates = []
    for separator, records in top.items():
        for position, (line, cells) in enumerate(records):
            names = roles.names_of(roles.renamed(cells[: MAX_COLUMNS + 1]))
            if roles.readings_in(names) and sum(map(bool, names)) > 1:
                numbers_follow = any(cell[-1:].isdigit() for _, row in records[position + 1 :][:1] for cell in row)
                candidates.append((not numbers_follow, line, -len(cells), separator, cells))
    if not candidates:
        widest = max((cells for records in top.values() for _, cells in records[:10]), key=len, default=[])
        raise _no_response(source, widest, roles)
    _, line, _, separator, headers = min(candidates)
    _check_columns(len(headers), source)
    return separator, line, headers


def _find_numbers(text: str, source: str, roles: Roles) -> tuple[str, int, list[str]]:
    """For columns that are named by position: the table starts at the first row with a number where a reading goes."""
    last = max(map(int, roles.columns.values()))
    _check_columns(last, source)
    found = []
    for separator in "\t;|, ":
        above: list[str] = []
        for line, cells in _top_rows(text, separator, source):
            headers = above if len(above) == len(cells) else [""] * len(cells)
            names = roles.names_of(roles.renamed(headers[:MAX_COLUMNS]))
            readings = [cells[names.index(name)] for name in roles.readings_in(names)]
            if len(cells) >= last and any(map(_NUMBER.fullmatch, readings)):
                _check_columns(len(headers), source)
                found.append((separator, line - 1, headers))
                break
            # A row of data whose reading is missing is no header.
            above = above if any(map(_NUMBER.fullmatch, cells)) else cells
    if found:
        return min(found, key=lambda each: each[1])
    wanted = f"the readings of {listing(roles.observed)}" if roles.observed else "'rate', or 'time' and 'product'"
    raise InputError(
        f"{source} has no row of {last} or more cells with {wanted} in the columns that were named by position "
        f"({listing(roles.columns)}). Check their names and their numbers."
    )


def _top_rows(text: str, separator: str, source: str) -> list[tuple[int, list[str]]]:
    return list(islice(_records(text[:1_000_000], separator, source), _HEADER_WITHIN))


def _no_response(source: str, headers: list[str], roles: Roles) -> InputError:
    roles.check(headers, source)
    if roles.observed:
        names = roles.names_of(roles.renamed(headers[:MAX_COLUMNS]))
        lacking = next((name for name in roles.observed if name not in names), "time")
        return InputError(
            f"{source} has no {lacking!r} column for the model to observe; it has {listing(map(quote, headers))}. "
            f"Change the model's 'observe' line, or say which it is, as in --column {lacking}=HEADER."
        )
    names = assign_roles(headers[:MAX_COLUMNS])
    partners = {"time": "product", "product": "time", "rate": "substrate"}
    lacking = next((partner for name, partner in partners.items() if name in names), "rate")
    return InputError(f"{source} has no {lacking!r} column; it has {listing(map(quote, headers))}. {EXPECTED}")


def _check_rows(count: int, source: str) -> None:
    if count > MAX_ROWS:
        raise InputError(f"{source} has more than the limit of {MAX_ROWS:,} rows. Split it into several tables.")


def _check_columns(count: int, source: str) -> None:
    if count > MAX_COLUMNS:
        raise InputError(f"{source} has {count:,} columns; the limit is {MAX_COLUMNS}. Remove those you don't need.")
