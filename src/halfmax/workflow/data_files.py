"""The files of a study as one table."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from halfmax.data.bench.layouts import Layout, with_layout
from halfmax.data.dataset import CONCENTRATIONS, Dataset
from halfmax.data.headers import column_name, column_unit
from halfmax.data.joining import joined, with_curve_names
from halfmax.data.reading import read_as
from halfmax.data.roles import Roles
from halfmax.data.units import NUMBER, Quantity, parse_unit
from halfmax.errors import InputError, listing, quote
from halfmax.workflow.study import DataFile


def read_files(files: Sequence[DataFile], folder: Path, roles: Roles, layout: Layout | None = None) -> Dataset:
    """Each file's curves stay its own. Where a file doesn't name them, or another uses the name, it lends its own."""
    paths = [folder / each.file for each in files]
    for path, count in Counter(path.resolve() for path in paths).items():
        if count > 1:
            raise InputError(f"The study lists {path.name} twice, which would count its readings double. Remove one.")
    tables = [
        _with_settings(read_as(path, replace(roles, columns=each.columns or roles.columns)), each)
        for path, each in zip(paths, files, strict=True)
    ]
    rejected = tuple(group for table in tables for group in table.rejected)
    tables = [with_layout(table, layout) if layout else table for table in tables]
    if len(tables) == 1:
        return tables[0]
    for table in tables:
        if (table.response, table.has_curves) != (tables[0].response, tables[0].has_curves):
            raise InputError(f"{tables[0].source} and {table.source} hold different kinds of reading. Fit them apart.")
    _check_units(tables)
    stems = [path.stem for path in paths]
    stems = stems if len(set(stems)) == len(stems) else [each.file for each in files]
    if layout and not any("plate" in table.columns for table in tables):
        # Each export is a plate, with its own blanks and controls.
        tables = [
            table.with_column("plate", np.array([stem], dtype=object))
            for table, stem in zip(tables, stems, strict=True)
        ]
    if tables[0].has_curves:
        tables = _with_own_curves(tables, stems)
    source = listing((table.source for table in tables), 3)
    return replace(joined(tables), source=source, row_word="joined line", rejected=rejected)


def _with_settings(table: Dataset, entry: DataFile) -> Dataset:
    """A number may have its unit after it, or in its column's name."""
    for header, value in entry.set.items():
        name = column_name(header)
        if name in table.columns:
            raise InputError(f"The study sets {quote(header)} for {entry.file}, which has that column. Remove one.")
        if _is_amount(header, value):
            amount = Quantity.parse(value, f"{entry.file}: {header}", "25 uM", concentration=name in CONCENTRATIONS)
            unit = column_unit(header, name) or amount.unit
            table = table.with_column(name, amount.in_unit(unit, name), unit)
        else:
            table = table.with_column(name, np.array([str(value)], dtype=object))
    return table.checked()


def _is_amount(header: str, value: str | float) -> bool:
    """Other values are labels, even those like 001 or 5FU. A formula can still use one that is a number."""
    name, found = column_name(header), re.fullmatch(rf"{NUMBER} +(.+)|{NUMBER}(\D.*)", str(value))
    unit = parse_unit(found[1] or found[2]) if found else None
    return name in CONCENTRATIONS or bool(column_unit(header, name) or (unit and unit.is_known and name != "curve"))


def _check_units(tables: Sequence[Dataset]) -> None:
    for name in dict.fromkeys(name for table in tables for name in table.names):
        holders = {table.unit(name) is None: table for table in tables if name in table.columns}
        if len(holders) > 1:
            raise InputError(
                f"{holders[False].source} has {holders[False].header(name)}, but {holders[True].source} gives no unit "
                "for it. Give one for both, or for neither."
            )


def _with_own_curves(tables: Sequence[Dataset], stems: Sequence[str]) -> list[Dataset]:
    labels = [with_curve_names(table).labels("curve") for table in tables]
    uses, named = Counter(label for own in labels for label in set(own)), []
    for table, stem, own in zip(tables, stems, labels, strict=True):
        if "curve" not in table.columns and len(set(own)) == 1:
            own = np.array([stem], dtype=object)
        elif "curve" not in table.columns or any(uses[label] > 1 for label in set(own)):
            own = f"{stem} " + own
        named.append(table.with_column("curve", own))
    return named
