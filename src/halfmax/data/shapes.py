"""Where in a sheet a wide table lies, and its header as one row."""

import re
from dataclasses import replace

from halfmax.data.cells import MISSING, is_number, is_reading
from halfmax.data.derived import logarithm_in
from halfmax.data.headers import assign_roles, column_name
from halfmax.data.headings import CONC, heading
from halfmax.data.roles import Roles
from halfmax.data.sheets import Sheet
from halfmax.data.tables import Table
from halfmax.data.tidy import Start
from halfmax.data.units import is_time_unit, is_unit
from halfmax.data.wells import well_name
from halfmax.errors import InputError, quote


def find_wide(sheet: Sheet, roles: Roles) -> Start | None:
    """The first row that names a time, a concentration, the wells or rates, with those listed below."""
    top, doubtful = sheet.top(), None
    if start := _interferenzy(sheet, top):
        return start
    for position, (index, cells) in enumerate(top):
        renamed, below = roles.renamed(cells), [row for _, row in top[position + 1 : position + 4]]
        for column, header in enumerate(renamed if sum(map(bool, renamed)) > 1 else ()):
            if header and not is_number(cells[column]) and (_is_axis(header) or heading(header).quantity == "rate"):
                under = [cell for row in below for cell in row[column : column + 1]]
                first = next((each for each in under if each.lower() not in MISSING and not _is_unit(each)), "")
                if is_number(first) or (column_name(header) == "well" and any(map(well_name, under[:1]))):
                    return Start(index, cells)
                # With a fault in its first row, or with no rows, it is still the table to name in the message.
                if len(top) == 1 or (any(map(is_number, below[0] if below else ())) and _starts_with_digit(under)):
                    doubtful = Start(index, cells)
    return doubtful


def _starts_with_digit(cells: list[str]) -> bool:
    return any(cell[:1].isdigit() for cell in cells)


def _is_unit(cell: str) -> bool:
    return is_unit(cell.strip("()[]"))


def _is_axis(header: str) -> bool:
    about = heading(header)
    is_named = about.condition or (about.quantity == CONC and not about.rest) or column_name(header) == "well"
    return bool(is_named or _corner(header) or logarithm_in(header))


def _corner(header: str) -> tuple[str, str] | None:
    """The corner of a grid names what runs down and what runs across: `S (uM) \\ I (nM)`."""
    parts = [part.strip() for part in re.split(r"\\|/(?![^(]*\))", header[:200])]
    named = len(parts) == 2 and all(heading(part).condition not in ("", "time") for part in parts)
    return (parts[0], parts[1]) if named else None


def _interferenzy(sheet: Sheet, top: list[tuple[int, list[str]]]) -> Start | None:
    """Five lines give the substrates, the enzyme, the units of time and of concentration, and a name."""
    lines = [[cell for cell in cells if cell] for _, cells in top[:6]]
    if len(lines) < 6 or len(lines[2] + lines[3]) != 2 or not all(map(is_number, lines[0] + lines[1] + lines[5])):
        return None
    substrates, enzymes, (clock,), (unit,) = lines[:4]
    if not (is_time_unit(clock) and is_unit(unit) and len(lines[5]) == 2 * len(substrates)):
        return None
    if len(set(enzymes)) > 1:
        raise InputError(
            f"{sheet.place(top[1][0])} gives several levels of enzyme. Write a long table with an 'enzyme' column."
        )
    headers = [(f"time ({clock})", f"product ({unit}) at {amount} {unit}") for amount in substrates]
    # Without a name, the fifth line is data already.
    last = 3 if len(lines[4]) > 1 and all(map(is_number, lines[4])) else 4
    note = f"Took the first {last + 1} lines as interferENZY's header, and left out its level of enzyme."
    return Start(top[last][0], [header for pair in headers for header in pair], note=note)


def holds_readings(column: tuple[str, ...]) -> bool:
    """Most cells decide, so that a slip of the finger is an error and doesn't turn a column into labels."""
    filled = [cell for cell in column[:1000] if cell.lower() not in MISSING]
    return 2 * sum(map(is_reading, filled)) >= len(filled) and any(cell.lower() not in MISSING for cell in column)


def flattened(table: Table) -> Table:
    """With a merged header over each of its columns, and a header of two rows joined."""
    headers = ["" if re.fullmatch(r"Unnamed: \d+", header) else header for header in table.headers]
    names = assign_roles(headers)
    axes = [index for index, header in enumerate(headers) if _is_axis(header) or names[index] == "substrate"]
    if axes and (corner := _corner(headers[axes[0]])):
        across = [f"{corner[1]} {header}" if header else "" for header in headers[axes[0] + 1 :]]
        headers = [*headers[: axes[0]], corner[0], *across]
    first, above = table.row(0), [*table.above, *[""] * len(headers)][: len(headers)]
    if axes and len(table.lines) > 1 and _is_lower_header(headers, first, axes[0]):
        table = table.with_first_row_in(headers)
        headers = _joined(_spread(headers, table), first)
    elif axes and _is_upper_header(above, headers, axes):
        upper = ["" if index in axes else cell for index, cell in enumerate(_spread(above, table))]
        headers = _joined(upper, _spread(headers, table))
    else:
        headers = _spread(headers, table)
    for index, header in enumerate(headers):
        if not header and any(headers[:index]) and holds_readings(table.columns[index]):
            raise unnamed_numbers(table, next(filter(None, reversed(headers[:index]))))
    return replace(table, headers=headers)


def unnamed_numbers(table: Table, after: str) -> InputError:
    return InputError(
        f"{table.source} has numbers in a column with no header, after the {quote(after)} column. Name it or remove it."
    )


def _spread(headers: list[str], table: Table) -> list[str]:
    """A merged cell is saved in its first column only. A stray number beside it is no replicate."""
    spread = list(headers)
    for index in range(1, len(spread)):
        column = table.columns[index]
        is_stray = 0 < 3 * sum(map(bool, column)) < sum(map(bool, table.columns[index - 1]))
        if not spread[index] and (holds_readings(column) or not any(column)) and not is_stray:
            spread[index] = spread[index - 1] if any(column) or any(table.columns[index - 1]) else ""
    return [header if headers[index] or any(table.columns[index]) else "" for index, header in enumerate(spread)]


def _is_lower_header(headers: list[str], row: list[str], axis: int) -> bool:
    if row[axis] and not _is_unit(row[axis]):
        return False
    numbers = [cell for cell in row if is_reading(cell) or (cell and cell.lower() in MISSING)]
    is_merged = any(cell and not header for header, cell in zip(headers, row, strict=True))
    across = any(heading(header).role for header in headers[axis + 1 :])
    return not numbers or (is_merged and (across or counts_up(numbers)))


def _is_upper_header(above: list[str], headers: list[str], axes: list[int]) -> bool:
    """A title or a line of settings is none, so the row below must be incomplete without it."""
    filled = [index for index, cell in enumerate(above) if cell]
    lower = [heading(header) for index, header in enumerate(headers) if header and index not in axes]
    is_bare = not any(each.rest or each.quantity or each.role for each in lower)
    is_placed = bool(filled) and (not above[axes[0]] or (len(axes) > 1 and filled == axes))
    if any(each.amounts for each in lower) and not any(heading(cell).condition for cell in above):
        is_bare = False
    return is_placed and (is_bare or len({each.text for each in lower}) < len(lower))


def _joined(upper: list[str], lower: list[str]) -> list[str]:
    across = any(heading(top).role for top, cell in zip(upper, lower, strict=True) if is_number(cell))
    counted = not across and counts_up([cell for cell in lower if is_number(cell)])
    parts = [f"rep{cell}" if counted and is_number(cell) else cell for cell in lower]
    return [f"{top} {cell}".strip() for top, cell in zip(upper, parts, strict=True)]


def counts_up(numbers: list[str]) -> bool:
    return set(numbers) == {str(count + 1) for count in range(len(set(numbers)))}
