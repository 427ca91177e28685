"""What each well of a plate holds, from plate-shaped grids or from a table with a row for each well."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from halfmax.data import cells
from halfmax.data.bench.layout_cells import Entry, check_same_unit, entries_of, usual_name
from halfmax.data.bench.well_roles import (
    AMOUNTS,
    EXCLUDED,
    HIGH,
    LOW,
    ROLE,
    SAMPLE,
    STANDARD,
    is_signed_control,
    plain_role,
    role_of,
    unknown_role,
)
from halfmax.data.dataset import SUBSTRATE_LEFT, Column, Dataset
from halfmax.data.headers import column_name, column_unit, split_header
from halfmax.data.sheets import open_sheets
from halfmax.data.units import Unit, factor_between, is_concentration, parse_unit, unit_text
from halfmax.data.wells import row_letters, well_name
from halfmax.errors import InputError, listing, plural, quote

# What an assay may vary.
VARIED = ("substrate", "inhibitor", "dose", "ligand", "ph")
_KINDS_OF_WELL = ("content", "contents", "type", "well_type", "sample_type")
# These leave no doubt about which grid is the substrate's.
_BESIDE = (STANDARD, "enzyme")
_AMOUNT = re.compile(r"((?:\d{1,3}(?:[\s'’]\d{3})+(?!\d)[\d.,]*|[\d.,]+)(?:[eE][+-]?\d+)?)\s?([^\d\s.,'’].*)?")
_PLATES = ((8, 12), (16, 24), (32, 48))
_EXPECTED = (
    "Give grids with the columns' numbers on top, the rows' letters on the left and a title like 'substrate (uM)', or "
    "a table with a 'well' column. 'halfmax convert EXPORT --template' writes one."
)


@dataclass
class Layout:
    """Each column's value by well, and its unit.

    If its only concentrations go by a compound's name, `with_substrate` has those as the substrate.
    """

    source: str
    values: dict[str, dict[str, float | str]] = field(default_factory=dict)
    units: dict[str, Unit | None] = field(default_factory=dict)
    with_substrate: "Layout | None" = None
    notes: tuple[str, ...] = ()

    def enter(self, name: str, entry: Entry, value: float | str) -> None:
        if (known := self.values.setdefault(name, {}).setdefault(entry.well, value)) != value:
            raise InputError(
                f"{entry.place} gives well {entry.well} the {name} {quote(value)}, but it has {quote(known)} already. "
                "Keep one layout for one plate in the file."
            )


def read_layout(path: Path) -> Layout:
    entries = [entry for sheet in open_sheets(path, fill_merged=True) for entry in entries_of(sheet)]
    if not entries:
        raise InputError(f"{path.name} holds no layout, or one that isn't filled in. {_EXPECTED}")
    names = {header: _name(header, entries) for header in dict.fromkeys(entry.header for entry in entries)}
    layout = _entered(path.name, entries, names)
    amounts = [header for header, name in names.items() if name in (*AMOUNTS, *VARIED) and name not in _BESIDE]
    compounds = [header for header, name in names.items() if name not in AMOUNTS and _is_compound(header, entries)]
    if len({names[header] for header in compounds}) == 1 and not amounts:
        guess = _entered(path.name, entries, names | dict.fromkeys(compounds, "substrate"))
        guess.notes = (
            f"Took {quote(compounds[0])} in {path.name} as the substrate. If it inhibits, title it 'inhibitor'.",
        )
        # Beside controls, it would sooner be the inhibitor.
        layout.with_substrate = None if {HIGH, LOW} & set(guess.values.get(ROLE, {}).values()) else guess
    return layout


def _is_compound(header: str, entries: Sequence[Entry]) -> bool:
    """Whether a title of the user's own stands over concentrations."""
    own = [entry for entry in entries if entry.header == header and not role_of(entry.text)]
    found = [match for entry in own if (match := _AMOUNT.fullmatch(entry.text))]
    return bool(found) and all(is_concentration(match[2] or split_header(header)[1]) for match in found)


def _entered(source: str, entries: Sequence[Entry], names: Mapping[str, str]) -> Layout:
    layout, marks = Layout(source), cells.decimal_marks({entry.text for entry in entries})
    for_amounts: list[tuple[Entry, str]] = []
    implied: list[tuple[Entry, str]] = []
    for entry in entries:
        name, role = names[entry.header], role_of(entry.text)
        if (name == ROLE and role is None) or (name in (*AMOUNTS, *_KINDS_OF_WELL) and is_signed_control(entry.text)):
            raise InputError(f"{entry.place}: well {entry.well} has {unknown_role(entry.text)}")
        if name == ROLE:
            layout.enter(ROLE, entry, role or SAMPLE)
        elif name in AMOUNTS and role:
            for_amounts.append((entry, role))
        elif name in AMOUNTS:
            layout.enter(name, entry, _amount(entry, name, layout, marks))
        elif meant := _role_in_label(name, entry.text):
            implied.append((entry, meant))
        else:
            layout.units[name] = column_unit(entry.header, name)
            is_decimal = marks == {","} and re.fullmatch(r"-?\d+,\d+", entry.text)
            layout.enter(name, entry, entry.text.replace(",", ".") if is_decimal else cells.unguard_text(entry.text))
    # The template marks every well as a sample, so that word yields, here and to the roles that are only implied.
    roles = layout.values.get(ROLE, {})
    for well in {entry.well for entry, _ in for_amounts if roles.get(entry.well) == SAMPLE}:
        del roles[well]
    for entry, role in for_amounts:
        layout.enter(ROLE, entry, role)
    implied += [(entry, STANDARD) for entry in entries if names[entry.header] == STANDARD and not role_of(entry.text)]
    for entry, meant in implied:
        if layout.values.get(ROLE, {}).get(entry.well, SAMPLE) == SAMPLE and not _is_reaction(entry, layout):
            layout.values.setdefault(ROLE, {})[entry.well] = meant
    return layout


def _role_in_label(name: str, text: str) -> str | None:
    """Readers number their blanks and standards. A standard buffer, say, is no standard."""
    numbered = re.fullmatch(r"(blank|blk|standard|std)_?[a-z]?\d*", column_name(text))
    role = plain_role(numbered[1] if numbered else text)
    return None if role == STANDARD and name not in (*_KINDS_OF_WELL, "sample") else role


def _is_reaction(entry: Entry, layout: Layout) -> bool:
    """Under the title `product`, an amount beside a substrate may as well have been added to inhibit."""
    if not column_name(entry.header).startswith("product") or usual_name(entry.header) != STANDARD:
        return False
    if not layout.values.get("substrate", {}).get(entry.well):
        return False
    if layout.values.get(STANDARD, {}).get(entry.well):
        raise InputError(
            f"{entry.place}: well {entry.well} has the product {quote(entry.text)} and a substrate too. Title it "
            "'standard' if it calibrates the signal, or 'added product' if it is in the reaction."
        )
    return True


def _name(header: str, entries: Sequence[Entry]) -> str:
    """Product in a layout is a standard's. A column headed `enzyme` may hold names and not amounts."""
    name = usual_name(header)
    own = [entry.text for entry in entries if entry.header == header and not role_of(entry.text)]
    if name == ROLE and column_name(header) == "type" and own:
        return "type"
    is_names = all(text[0].isalpha() for text in own) and not all(map(is_signed_control, own))
    return f"{name}_name" if name in AMOUNTS and is_names else name


def _amount(entry: Entry, name: str, layout: Layout, marks: set[str]) -> float:
    found = _AMOUNT.fullmatch(entry.text)
    try:
        number = found and cells.with_decimal_point(re.sub(r"[\s'’]", "", found[1]), marks, marks)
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
    own = entry.text if found[2] else entry.header
    check_same_unit(own, found[2] or split_header(entry.header)[1], entry.unit, entry.place)
    unit = parse_unit(found[2] or entry.unit or split_header(entry.header)[1], concentration=True)
    if float(number) == 0:
        return 0.0
    wanted = layout.units.setdefault(name, unit)
    if (factor := factor_between(unit, wanted)) is None:
        raise InputError(
            f"{entry.place}: well {entry.well} has its {name} in {unit or 'no unit'}, and others in "
            f"{wanted or 'none'}. Give one unit in the title, as in '{name} (uM)'."
        )
    return float(number) * factor


def with_layout(table: Dataset, layout: Layout) -> Dataset:
    """Wells that the layout says nothing of are left out."""
    if layout.with_substrate and (table.response == SUBSTRATE_LEFT or not set(VARIED) & set(table.columns)):
        layout = layout.with_substrate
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
    return replace(table, columns=columns, layout=layout.source).noted(note, *layout.notes)


def check_concentrations_have_parts(table: Dataset, used: Collection[str], *, needs_substrate: bool) -> None:
    """Those under a compound's name are only labels, and would be pooled unless a model or the groups `used` them."""
    own = [name for name in table.names if name not in (*AMOUNTS, "curve", "well", "time", "plate", table.response)]
    compounds = [name for name in own if is_concentration(unit_text(table.unit(name)) or "")]
    if needs_substrate and not set(VARIED) & set(table.columns):
        given = f" It gives {listing(quote(table.header(name)) for name in compounds or own)}." if own else ""
        raise InputError(
            f"The layout {table.layout} doesn't say which concentration is the substrate's.{given} Title that one "
            "like 'substrate (uM)', and an inhibitor's like 'inhibitor (nM)'."
        )
    for name in (name for name in compounds if name not in used and len(set(table.labels(name))) > 1):
        raise InputError(
            f"The layout {table.layout} doesn't say what part {quote(table.header(name))} has, and it varies. Title it "
            f"like 'substrate (uM)' or 'inhibitor (nM)', or fit each level apart with --by {name}."
        )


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
            [row_letters(index), *(SAMPLE if title == ROLE and well in wells else "" for well in row)]
            for index, row in enumerate(grid)
        ]
        blocks.append("".join(",".join(line) + "\n" for line in lines))
    return "\n".join(blocks)
