"""Where in a sheet a tidy table lies, and why there is none."""

import re
from dataclasses import dataclass

from halfmax.data.cells import MISSING, is_number, is_reading
from halfmax.data.dataset import CONCENTRATIONS
from halfmax.data.headers import assign_roles, split_header
from halfmax.data.roles import Roles
from halfmax.data.sheets import Sheet
from halfmax.data.tables import Table, columns_of
from halfmax.data.units import is_unit
from halfmax.errors import InputError, listing, plural, quote

MAX_TIDY_COLUMNS = 200
EXPECTED = (
    "Rates need headers like 'substrate (uM),rate (nmol/min)', "
    "and progress curves like 'curve,substrate (uM),time (h),product (uM)'. Name others with --column, as in "
    "--column rate=slope, or by position, as in --column rate=2."
)


@dataclass(frozen=True)
class Start:
    """A table's `headers`, which are in the sheet's row `index` if it has any. Its data lie below that row."""

    index: int
    headers: list[str]
    numbers_follow: bool = True
    note: str = ""


def find_tidy(sheet: Sheet, roles: Roles) -> Start | None:
    """The first row that names the readings and something else, if possible one with numbers below it."""
    if sheet.is_frame:
        headers = list(map(str, sheet.rows[0]))
        return Start(0, headers) if roles.readings_in(roles.names_of(roles.renamed(headers))) else None
    top, found = sheet.top(), None
    if roles.by_position:
        return _find_numbers(top, roles)
    for position, (index, cells) in enumerate(top):
        # Most rows are numbers, which need no closer look.
        words = ["0" if cell[-1:].isdigit() and is_number(cell) else cell for cell in cells[:MAX_TIDY_COLUMNS]]
        names = roles.names_of(roles.renamed(cells) if roles.columns else words)
        if roles.readings_in(names) and sum(map(bool, names)) > 1:
            if any(cell[-1:].isdigit() for _, row in top[position + 1 :][:1] for cell in row):
                return Start(index, cells)
            found = found or Start(index, cells, numbers_follow=False)
    return found


def rank(sheet: Sheet, roles: Roles) -> tuple[int, ...] | None:
    """How well a separator shows a tidy table. Split at its spaces, any title might pass for a header."""
    start = find_tidy(sheet, roles) if roles.by_position or sheet.separator != " " else None
    if start is None or not start.numbers_follow:
        return None
    if not roles.by_position:
        return start.index, -len(start.headers)
    is_prose = sheet.separator == " " and not all(is_reading(str(cell)) for cell in sheet.rows[start.index + 1])
    return is_prose, start.index


def _find_numbers(top: list[tuple[int, list[str]]], roles: Roles) -> Start | None:
    """For columns that are named by position: the table starts at the first row with a number where a reading goes.

    A line of prose may have one there too, so the conditions must be numbers as well, in that row or in the next.
    """
    last = max(map(int, roles.columns.values()))
    above: list[str] = []
    for position, (index, cells) in enumerate(top):
        headers = above if len(above) == len(cells) else [""] * len(cells)
        names = roles.names_of(roles.renamed(headers[:MAX_TIDY_COLUMNS]))
        readings = [names.index(name) for name in roles.readings_in(names)]
        if len(cells) >= last and any(is_reading(cells[each]) for each in readings):
            conditions = [each for each, name in enumerate(names) if name in (*CONCENTRATIONS, "time")]
            rows = [row for _, row in top[position : position + 2] if len(row) >= last]
            is_table = any(all(_may_be_amount(row[each:][:1]) for each in conditions) for row in rows)
            if is_table or _is_even(top[position:], len(cells), readings):
                return Start(index - 1, headers)
        # A row of data whose reading is missing is no header.
        above = above if any(map(is_number, cells)) else cells
    return None


def _may_be_amount(cells: list[str]) -> bool:
    return all(cell.lower() in MISSING or re.match(r"[-−+.,]?\d", cell) for cell in cells)


def _is_even(records: list[tuple[int, list[str]]], width: int, readings: list[int]) -> bool:
    """Whether the rows go on alike, as they do where a column of substrates or enzymes holds their names."""
    return all(len(row) == width and any(is_reading(row[each]) for each in readings) for _, row in records[:3])


def table_at(sheet: Sheet, start: Start, roles: Roles) -> Table:
    headers, width, separator = start.headers, len(start.headers), sheet.separator
    rows, lines, passed = [], [], []
    for index, cells in sheet.records():
        if index <= start.index or cells == headers:
            if cells != headers:
                passed.append((index, cells))
            continue
        spans_lines = separator and "\n" in "".join(cells)
        if spans_lines and any("\n" in cell and cell.count(separator) >= width - 1 for cell in cells):
            raise InputError(f"{sheet.place(index)} opens a quote that takes in the rows below. Close or remove it.")
        if len(cells) > width and any(cells[width:]):
            raise InputError(
                f"{sheet.place(index)} has {len(cells)} cells, {quote(separator.join(cells))}, but the header has "
                f"{width}. Remove the extra cells, or if a number holds a comma, write it with a point."
            )
        if separator == " " and len(cells) < width and not roles.by_position:
            raise InputError(
                f"{sheet.place(index)} has {plural(len(cells), 'cell')} between its spaces, but the header has "
                f"{width}. Write NA in empty cells, or name the columns by position, as in --column rate=2."
            )
        rows.append(cells if len(cells) == width else cells[:width] + [""] * (width - len(cells)))
        lines.append(sheet.line(index))
    above = passed[-1][1] if passed and passed[-1][0] == start.index - 1 else []
    table = _with_row_of_units(Table(headers, columns_of(rows, width), lines, sheet.source, sheet.row_word, above))
    if not table.lines:
        raise InputError(f"{table.source} has a header but no rows of data. Add the measurements below it.")
    if passed:
        passed_over = f"The data start at {table.row_word} {table.lines[0]}; what is above is no measurement."
        table = table.noted(start.note or passed_over)
    return table


def _with_row_of_units(table: Table) -> Table:
    first = table.row(0) if table.lines else []
    units = [cell[1:-1] if cell[:1] + cell[-1:] in ("()", "[]") else cell for cell in first]
    units = ["" if unit == "-" else unit for unit in units]
    pairs = list(zip(table.headers, units, strict=False))
    if not any(units) or not all(
        header and is_unit(unit) and split_header(header)[1] in ("", unit) for header, unit in pairs if unit
    ):
        return table
    headers = [f"{split_header(header)[0]} ({unit})" if unit else header for header, unit in pairs]
    return table.with_first_row_in(headers).noted(f"Took the units from {table.row_word} {table.lines[0]}.")


def no_table(sheet: Sheet, roles: Roles, start: Start | None = None) -> InputError:
    source, top = sheet.source, [cells for _, cells in sheet.top()]
    if not top:
        return InputError(f"{source} is empty. {EXPECTED}")
    if roles.by_position and not sheet.is_frame:
        wanted = f"the readings of {listing(roles.observed)}" if roles.observed else "'rate', or 'time' and 'product'"
        return InputError(
            f"{source} has no row of {max(map(int, roles.columns.values()))} or more cells with {wanted} in the "
            f"columns that were named by position ({listing(roles.columns)}). Check their names and their numbers."
        )
    headers = start.headers if start else max(top[:10], key=lambda cells: sum(map(bool, cells)))
    roles.check(headers, source)
    shown, renamed = listing(map(quote, filter(None, headers))), roles.renamed(headers[:MAX_TIDY_COLUMNS])
    if roles.observed:
        lacking = next((name for name in roles.observed if name not in roles.names_of(renamed)), "time")
        return InputError(
            f"{source} has no {lacking!r} column for the model to observe; it has {shown}. "
            f"Change the model's 'observe' line, or say which it is, as in --column {lacking}=HEADER "
            f"(or {lacking}=values, for all columns of a wide table)."
        )
    partners = {"time": "product", "product": "time", "rate": "substrate"}
    lacking = next((partner for name, partner in partners.items() if name in assign_roles(renamed)), "rate")
    return InputError(f"{source} has no {lacking!r} column; it has {shown}. {EXPECTED}")
