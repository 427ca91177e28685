"""The filled cells of a layout's sheet, each with its well and title. What looks like a layout is read or refused."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from halfmax.data import cells
from halfmax.data.bench.well_roles import AMOUNTS, ROLE, STANDARD, plain_role
from halfmax.data.headers import ALIASES, column_name, split_header
from halfmax.data.sheets import Sheet, as_text
from halfmax.data.units import is_unit, parse_unit
from halfmax.data.wells import well_name
from halfmax.errors import InputError, listing, quote

_USUAL = {alias: name for name in ("substrate", "inhibitor") for alias in ALIASES[name]}
_USUAL |= {"product": STANDARD, "standards": STANDARD, "type": ROLE, "roles": ROLE}
_TITLES = (*AMOUNTS, ROLE, "variant", "compound", "content", "sample")
_WELL_HEADERS = ("well", "wells", "well_id", "position")
_UNIT = r"([fpnuµμm]?M|[nuµμm]?g/[uµμm]?[lL])"
_AMOUNT_UNIT = re.compile(rf"[(\[]?{_UNIT}[)\]]?")
_NUMBER = re.compile(r"[\d.,]*\d(?:[eE][+-]?\d+)?(?: ?[fpnuµμm]?M)?")
_TITLE_WITHIN = 4

type Rows = list[list[str]]
type Spots = set[tuple[int, int]]


@dataclass(frozen=True)
class Entry:
    """Its `unit` is one that a column of units gives it."""

    header: str
    well: str
    text: str
    place: str
    unit: str = ""


@dataclass(frozen=True)
class _Grid:
    """Where its corner is, the plate's column for each of the sheet's, and the sheet's rows that it has."""

    top: int
    left: int
    numbers: dict[int, int]
    body: list[int]

    @property
    def span(self) -> range:
        return range(self.left, max(self.numbers) + 1)


def usual_name(header: str) -> str:
    name = re.sub(r"^final_|(_(concentrations?|conc|final))+$", "", column_name(header))
    return _USUAL.get(name, name)


def entries_of(sheet: Sheet) -> list[Entry]:
    rows = [[str(as_text(cell)) for cell in row] for row in sheet.rows]
    top, column = _long_header(rows) or (len(rows), None)
    found = [*_grid_entries(sheet, rows[:top]), *(() if column is None else _long_entries(sheet, rows, top, column))]
    return [replace(entry, header=_bracketed(entry.header)) for entry in found if _is_filled(entry.text)]


def _bracketed(header: str) -> str:
    """With the unit of `pNPP uM` or `substrate (mM) final` where any header has it."""
    header = re.sub(rf"(?s)\s*[(\[]{_UNIT}[)\]](.+)", r" \2 (\1)", header)
    return re.sub(rf"(?<=[^\d ])(?:,? in |[ ,_/]+)(?!M$){_UNIT}$", r" (\1)", header)


def _is_filled(text: str) -> bool:
    return text.lower() not in cells.MISSING


def _at(row: list[str], column: int) -> str:
    return row[column] if column < len(row) else ""


def _is_row(text: str) -> bool:
    return text.isalpha() and well_name(text + "1") is not None


def _column_number(text: str) -> int | None:
    """Also in the format that a spreadsheet has for the amounts below it."""
    if not re.fullmatch(r"\d\d?(?:[.,]0+)?|\d(?:[.,]\d+)?[eE]\+?0?[01]", text):
        return None
    number = float(text.replace(",", "."))
    return int(number) if number.is_integer() and well_name(f"A{number:.0f}") else None


def _is_ordered(numbers: list[int]) -> bool:
    return sorted(set(numbers)) in (numbers, numbers[::-1])


def _grid_entries(sheet: Sheet, rows: Rows) -> Iterator[Entry]:
    grids: list[_Grid] = []
    # A cell belongs to one grid, so that a compound named B is no row's letter, and an amount is no title.
    taken: Spots = set()
    for top, row in enumerate(rows):
        for left in range(len(row) - 1):
            if (top, left) not in taken and (grid := _grid_at(rows, top, left)):
                grids.append(grid)
                taken |= {(index, column) for index in (top, *grid.body) for column in grid.span}
    for grid in grids:
        _check_edges(sheet, rows, grid, taken)
    _check_rest(sheet, rows, taken)
    titles = [_title(sheet, rows, grid, taken) for grid in grids]
    is_named = sheet.name and not re.fullmatch(r"\D{0,8} ?\d+", sheet.name) and not any(titles)
    for grid, title in zip(grids, titles, strict=True):
        if not title and not is_named:
            raise InputError(
                f"{sheet.place(grid.top)} starts a grid with no title. Put one in its corner, like 'substrate (uM)'."
            )
        for index in grid.body:
            for column, number in grid.numbers.items():
                well = f"{rows[index][grid.left].upper()}{number}"
                yield Entry(title or sheet.name, well, _at(rows[index], column), sheet.place(index))


def _grid_at(rows: Rows, top: int, left: int) -> _Grid | None:
    """Rows and columns may be left out, or set apart by empty ones."""
    header = rows[top]
    if not _column_number(header[left + 1]) or _is_row(header[left]):
        return None
    first = next((rows[index] for index in range(top + 1, len(rows)) if any(rows[index][left : left + 2])), [])
    if not _is_row(_at(first, left)):
        return None
    numbers: dict[int, int] = {}
    for column in range(left + 1, len(header)):
        if (number := _column_number(header[column])) and _is_ordered([*numbers.values(), number]):
            numbers[column] = number
        elif header[column] or _is_row(_at(first, column)):
            break
    grid, order = _Grid(top, left, numbers, []), []
    for index in range(top + 1, len(rows)):
        if not any(rows[index][left : grid.span.stop]):
            continue
        letters = rows[index][left].upper()
        if not _is_row(letters):
            break
        order.append(int(letters, 36))
        if not _is_ordered(order):
            break
        grid.body.append(index)
    return grid if grid.body else None


def _check_edges(sheet: Sheet, rows: Rows, grid: _Grid, taken: Spots) -> None:
    """A value in or against a grid that has no number above it, or no letter beside it, has no well."""
    beside, below = grid.span.stop, grid.body[-1] + 1
    unnumbered = [column for column in grid.span[1:] if column not in grid.numbers]
    for index in grid.body:
        for column in unnumbered if (index, beside) in taken else (*unnumbered, beside):
            if _is_filled(text := _at(rows[index], column)):
                above = _at(rows[grid.top], column)
                raise InputError(
                    f"{sheet.place(index)} has {quote(text)} under {quote(above) if above else 'no column number'}. "
                    "Number the grid's columns in order, each once, and keep an empty column before any notes."
                )
    for column in grid.numbers if below < len(rows) else ():
        text = _at(rows[below], column)
        if (below, column) not in taken and (_NUMBER.fullmatch(text) or plain_role(text) not in (None, STANDARD)):
            raise _in_no_grid(sheet, below, rows[below][grid.left : beside])


def _check_rest(sheet: Sheet, rows: Rows, taken: Spots) -> None:
    """Numbers on a sheet with no grid may be anything, such as the sums for a dilution."""
    for index, row in enumerate(rows):
        free = [text if (index, column) not in taken and _is_filled(text) else "" for column, text in enumerate(row)]
        filled = [text for text in free if text]
        if len(filled) < 2 or filled[0].startswith("#"):
            continue
        # The header of a grid that has no rows says nothing.
        numbers = [text for text in filled if _NUMBER.fullmatch(text)]
        is_header = list(map(_column_number, numbers)) == list(range(1, len(numbers) + 1))
        if _is_row(filled[0]) or (taken and len(numbers) > 1 and not is_header):
            raise _in_no_grid(sheet, index, filled)


def _in_no_grid(sheet: Sheet, index: int, texts: list[str]) -> InputError:
    return InputError(
        f"{sheet.place(index)} has {quote(', '.join(filter(None, texts[:4])))}, which is in no grid. A grid has a "
        "title like 'substrate (uM)', its columns' numbers on top, and then rows that start with their letters, in "
        "order. Mend it, or remove the row."
    )


def _title(sheet: Sheet, rows: Rows, grid: _Grid, taken: Spots) -> str:
    """In the corner, or in the lines above it, where a remark may stand as well."""

    def is_title(text: str) -> bool:
        return any(map(str.isalpha, text)) and not _is_row(text) and column_name(text) not in ("row", "well")

    above: list[str] = []
    for index in reversed(range(max(grid.top - _TITLE_WITHIN, 0), grid.top)):
        line = [text for text in rows[index][grid.left : grid.span.stop] if text]
        if any((index, column) in taken for column in grid.span) or (above and not line):
            break
        above += filter(is_title, line)
    corner = rows[grid.top][grid.left]
    texts = list(dict.fromkeys([corner, *above] if is_title(corner) else above))
    units = [found[1] for text in texts if (found := _AMOUNT_UNIT.fullmatch(text))]
    texts = [text for text in texts if not _AMOUNT_UNIT.fullmatch(text)]
    known = [text for text in texts if usual_name(text) in _TITLES]
    if corner in texts and (corner in known or not any(split_header(text)[1] for text in known)):
        known = [corner]
    if len(titles := known or texts) > 1:
        raise InputError(
            f"{sheet.place(grid.top)} starts a grid whose title may be any of {listing(map(quote, titles), 4)}. Put "
            "the right one in its corner."
        )
    if titles and units and usual_name(titles[0]) != ROLE:
        return _with_unit(titles[0], units[0], sheet.place(grid.top))
    return titles[0] if titles else ""


def _with_unit(header: str, unit: str, place: str) -> str:
    name, own = split_header(header)
    check_same_unit(header, own, unit, place)
    return f"{name} ({unit})"


def check_same_unit(text: str, own: str, unit: str, place: str) -> None:
    if own and unit and parse_unit(own, concentration=True) != parse_unit(unit, concentration=True):
        raise InputError(f"{place} gives the unit {quote(unit)} to {quote(text)}, which has another. Keep one of them.")


def _long_header(rows: Rows) -> tuple[int, int] | None:
    """The row of a table's header, and its column of wells."""
    for top, row in enumerate(rows[:100]):
        for column, text in enumerate(row):
            is_wells = column_name(text) in _WELL_HEADERS and not _column_number(_at(row, column + 1))
            if is_wells and any(well_name(_at(each, column)) for each in rows[top + 1 :]):
                return top, column
    return None


def _long_entries(sheet: Sheet, rows: Rows, top: int, column: int) -> Iterator[Entry]:
    headers = {at: text for at, text in enumerate(rows[top]) if column_name(text) and at != column}
    for text in filter(_column_number, headers.values()):
        raise InputError(
            f"{sheet.place(top)} has {quote(text)} for a header beside its wells. Name that column, or put grids above "
            "the table."
        )
    below = [index for index in range(top + 1, len(rows)) if any(map(_is_filled, rows[index]))]
    units = {at: text.strip("()[]") for at in headers if _is_filled(text := _at(rows[below[0]], at))}
    is_units = all(_AMOUNT_UNIT.fullmatch(text) or is_unit(text) for text in units.values())
    if units and is_units and not well_name(_at(rows[below[0]], column)):
        place = sheet.place(below.pop(0))
        headers |= {at: _with_unit(headers[at], unit, place) for at, unit in units.items()}
    unit_columns = _unit_columns(headers, sheet.place(top))
    for index in below:
        row, place = rows[index], sheet.place(index)
        if (well := well_name(named := _at(row, column))) is None:
            raise InputError(f"{place} has {quote(named)} for a well. Write it like A1 or A01.")
        for at, header in headers.items():
            entry = Entry(header, well, _at(row, at), place)
            if at in unit_columns and _is_filled(unit := _at(row, unit_columns[at])):
                yield replace(entry, unit=unit)
            elif at not in unit_columns.values():
                yield entry


def _unit_columns(headers: dict[int, str], place: str) -> dict[int, int]:
    """The column of units for each amount that has one: by its name, or the only amount, or each after its own."""
    amounts = [at for at, text in headers.items() if usual_name(text) in AMOUNTS]
    stems = {
        at: found[1] for at, text in headers.items() if (found := re.fullmatch(r"(?:(.*)_)?units?", column_name(text)))
    }
    bare = [at for at in amounts if not split_header(headers[at])[1]] or amounts
    columns: dict[int, int] = {}
    for at, stem in stems.items():
        if stem:
            meant = [each for each in amounts if usual_name(headers[each]) == usual_name(stem)]
        else:
            meant = [at - 1] if at - 1 in bare and len(stems) >= len(bare) else bare
        if len(meant) != 1 or meant[0] in columns:
            raise InputError(
                f"{place} has the column {quote(headers[at])}, and it isn't clear which amount it is for. Name it like "
                "'substrate unit', or remove it and give units in the headers, as in 'substrate (uM)'."
            )
        columns[meant[0]] = at
    return columns
