"""What each well of a plate holds, from plate-shaped grids or from a table with a row for each well."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import takewhile
from pathlib import Path

import numpy as np

from halfmax.data import cells
from halfmax.data.bench.well_roles import EXCLUDED, ROLE, SAMPLE, STANDARD, role_of, unknown_role
from halfmax.data.dataset import CONCENTRATIONS, SUBSTRATE_LEFT, Column, Dataset
from halfmax.data.headers import ALIASES, column_name, column_unit, split_header
from halfmax.data.sheets import Cell, Sheet, open_sheets
from halfmax.data.units import Unit, parse_unit
from halfmax.data.wells import row_letters, well_name
from halfmax.errors import InputError, listing, plural, quote

AMOUNTS = (*CONCENTRATIONS, "dose", "ligand", STANDARD)
_PLATES = ((8, 12), (16, 24), (32, 48))
_EXPECTED = (
    "Give grids with the columns' numbers on top, the rows' letters on the left and a title like 'substrate (uM)', or "
    "a table with a 'well' column. 'halfmax convert EXPORT --template' writes one."
)


@dataclass(frozen=True)
class Entry:
    header: str
    well: str
    text: str
    place: str


@dataclass
class Layout:
    """Each column's value by well, and its unit."""

    source: str
    values: dict[str, dict[str, float | str]] = field(default_factory=dict)
    units: dict[str, Unit | None] = field(default_factory=dict)

    def enter(self, name: str, entry: Entry, value: float | str) -> None:
        if (known := self.values.setdefault(name, {}).setdefault(entry.well, value)) != value:
            raise InputError(
                f"{entry.place} gives well {entry.well} the {name} {quote(value)}, but it has {quote(known)} already. "
                "Keep one layout for one plate in the file."
            )


def read_layout(path: Path) -> Layout:
    entries = [entry for sheet in open_sheets(path) for entry in (*_grids(sheet), *_long_table(sheet))]
    if not entries:
        raise InputError(f"{path.name} holds no layout, or one that isn't filled in. {_EXPECTED}")
    layout, marks = Layout(path.name), cells.decimal_marks({entry.text for entry in entries})
    names = {header: _name(header, entries) for header in dict.fromkeys(entry.header for entry in entries)}
    for entry in entries:
        name, role = names[entry.header], role_of(entry.text)
        if name == ROLE and role is None:
            raise InputError(f"{entry.place}: well {entry.well} has {unknown_role(entry.text)}")
        if name == ROLE or (name in AMOUNTS and role):
            layout.enter(ROLE, entry, role or SAMPLE)
        elif name in AMOUNTS:
            layout.enter(name, entry, _amount(entry, name, layout, marks))
        else:
            layout.units[name] = column_unit(entry.header, name)
            is_decimal = marks == {","} and re.fullmatch(r"-?\d+,\d+", entry.text)
            layout.enter(name, entry, entry.text.replace(",", ".") if is_decimal else cells.unguard_text(entry.text))
    for well in layout.values.get(STANDARD, ()):
        if layout.values.setdefault(ROLE, {}).get(well, SAMPLE) == SAMPLE and well not in layout.values.get(
            "substrate", {}
        ):
            layout.values[ROLE][well] = STANDARD
    return layout


def _name(header: str, entries: Sequence[Entry]) -> str:
    """Product in a layout is a standard's. A column headed `enzyme` may hold names and not amounts."""
    name = re.sub(r"_(concentrations?|conc)$", "", column_name(header))
    usual = {alias: role for role in ("substrate", "inhibitor") for alias in ALIASES[role]}
    name = {**usual, "product": STANDARD, "standards": STANDARD, "type": ROLE, "roles": ROLE}.get(name, name)
    own = [entry.text for entry in entries if entry.header == header and not role_of(entry.text)]
    if name == ROLE and column_name(header) == "type" and own:
        return "type"
    return f"{name}_name" if name in AMOUNTS and own and all(text[0].isalpha() for text in own) else name


def _amount(entry: Entry, name: str, layout: Layout, marks: set[str]) -> float:
    found = re.fullmatch(r"([\d.,]+(?:[eE][+-]?\d+)?) ?(\D.*)?", entry.text)
    try:
        number = found and cells.with_decimal_point(found[1], marks, marks)
    except cells.AmbiguousNumberError:
        raise InputError(
            f"{entry.place}: {quote(entry.text)} for well {entry.well} may have a decimal or a thousands mark. Write "
            "numbers with a decimal point and no thousands mark."
        ) from None
    if not found or not number or not np.isfinite(float(number)):
        raise InputError(
            f"{entry.place}: well {entry.well} has {quote(entry.text)} for its {name}. Give an amount from zero up, or "
            "a role such as blank."
        )
    unit = parse_unit(found[2] or split_header(entry.header)[1], concentration=True)
    if float(number) == 0:
        return 0.0
    wanted = layout.units.setdefault(name, unit)
    if (factor := unit.factor_to(wanted) if unit and wanted else None if unit or wanted else 1.0) is None:
        raise InputError(
            f"{entry.place}: well {entry.well} has its {name} in {unit or 'no unit'}, and others in "
            f"{wanted or 'none'}. Give one unit in the title, as in '{name} (uM)'."
        )
    return float(number) * factor


def _text(cell: Cell) -> str:
    return cell if isinstance(cell, str) else repr(cell).removesuffix(".0")


def _entries(sheet: Sheet, row: int, pairs: Iterator[tuple[str, str, Cell]]) -> Iterator[Entry]:
    for header, well, cell in pairs:
        if _text(cell).lower() not in cells.MISSING:
            yield Entry(header, well, _text(cell), sheet.place(row))


def _grids(sheet: Sheet) -> Iterator[Entry]:
    for top, row in enumerate(sheet.rows[:-1]):
        for left, cell in enumerate(sheet.rows[top + 1]):
            numbers = list(takewhile(str.isdecimal, map(_text, row[left + 1 : left + 50]))) if _is_row(cell) else []
            if not numbers or _is_row(row[left]) or not all(well_name(f"A{number}") for number in numbers):
                continue
            if np.any(np.diff(list(map(int, numbers))) != 1):
                continue
            title = _title(sheet, top, left)
            for index in range(top + 1, len(sheet.rows)):
                letter, *held = sheet.rows[index][left:] or [""]
                if not _is_row(letter):
                    break
                wells = (str(well_name(f"{letter}{number}")) for number in numbers)
                yield from _entries(sheet, index, ((title, *each) for each in zip(wells, held, strict=False)))


def _is_row(cell: Cell) -> bool:
    return isinstance(cell, str) and cell.isalpha() and well_name(cell + "1") is not None


def _title(sheet: Sheet, top: int, left: int) -> str:
    """In the corner, or just above it, or else the sheet's name."""
    above = (cell for row in reversed(sheet.rows[max(top - 2, 0) : top]) for cell in row[left : left + 2])
    titles = [cell for cell in (sheet.rows[top][left], *above) if isinstance(cell, str) and column_name(cell)]
    titles = [each for each in titles if not _is_row(each) and column_name(each) not in ("row", "well")]
    if not titles and (not sheet.name or re.fullmatch(r"\D{0,8} ?\d+", sheet.name)):
        raise InputError(
            f"{sheet.place(top)} starts a grid with no title. Put one in its corner, like 'substrate (uM)'."
        )
    return titles[0] if titles else sheet.name


def _long_table(sheet: Sheet) -> Iterator[Entry]:
    for top, row in enumerate(sheet.rows[:100]):
        headers = [_text(cell) for cell in row]
        column = next(
            (
                index
                for index, each in enumerate(headers)
                if column_name(each) in ("well", "wells", "well_id", "position")
            ),
            None,
        )
        below = [(index, cells) for index, cells in enumerate(sheet.rows) if index > top and any(map(_text, cells))]
        if column is None or not below or not well_name((below[0][1][column:] or [""])[0]):
            continue
        for index, held in below:
            if (well := well_name(named := (held[column:] or [""])[0])) is None:
                raise InputError(f"{sheet.place(index)} has {quote(named)} for a well. Write it like A1 or A01.")
            others = ((header, well, cell) for header, cell in zip(headers, held, strict=False) if column_name(header))
            yield from _entries(sheet, index, (each for each in others if each[0] != headers[column]))
        return


def with_layout(table: Dataset, layout: Layout) -> Dataset:
    """Wells that the layout says nothing of are left out."""
    column = next((name for name in ("curve", "well") if name in table.columns), None)
    labels, index = (
        np.unique(table.labels(column), return_inverse=True) if column else (np.array([""]), np.zeros(1, int))
    )
    wells = [well_name(label) for label in labels]
    for label in (label for label, well in zip(labels, wells, strict=True) if well is None):
        raise InputError(
            f"{table.source} has {quote(label) if column else 'nothing'} for a well, so it can't take a "
            "layout. Name wells like A1."
        )
    listed = {well for values in layout.values.values() for well in values}
    if not listed & set(wells):
        raise InputError(
            f"{layout.source} describes {listing(sorted(listed), 4)}, and {table.source} has none of them. Check both."
        )
    roles: dict[str, float | str] = {str(well): SAMPLE if well in listed else EXCLUDED for well in wells}
    roles |= layout.values.get(ROLE, {})
    columns = dict(table.columns)
    for name, values in {**layout.values, ROLE: roles}.items():
        # Readings of the substrate only suggest what it started at.
        if name in columns and (name, table.response) != ("substrate", SUBSTRATE_LEFT):
            raise InputError(f"Both {layout.source} and {table.source} give {quote(name)}. Remove it from one.")
        by_well = [values.get(well or "", np.nan if name in AMOUNTS else "") for well in wells]
        columns[name] = Column(
            np.array(by_well, dtype=float if name in AMOUNTS else object)[index], layout.units.get(name)
        )
    note = f"{layout.source} gives {listing(layout.values)} for {plural(len(listed & set(wells)), 'well')}."
    if unread := sorted(well for well in listed - set(wells) if roles.get(well) != EXCLUDED):
        note += f" It also lists {listing(unread, 6)}, which have no readings."
    return replace(table, columns=columns).noted(note)


def template(table: Dataset | None) -> str:
    """Grids for the smallest plate that holds the table's wells, which are marked as samples."""
    named = [name for name in ("curve", "well") if table and name in table.columns]
    wells = {well_name(label) for name in named if table for label in set(table.labels(name))} - {None}
    grids = [
        [[f"{row_letters(row)}{column + 1}" for column in range(columns)] for row in range(rows)]
        for rows, columns in _PLATES
    ]
    grid = next((each for each in grids if wells <= {well for row in each for well in row}), grids[-1])
    blocks = []
    for title in (ROLE, "substrate (uM)", "inhibitor (uM)", "standard (uM)", "variant"):
        lines = [[title, *(str(column + 1) for column in range(len(grid[0])))]]
        lines += [
            [row_letters(index), *(SAMPLE * (title == ROLE and well in wells) for well in row)]
            for index, row in enumerate(grid)
        ]
        blocks.append("".join(",".join(line) + "\n" for line in lines))
    return "\n".join(blocks)
