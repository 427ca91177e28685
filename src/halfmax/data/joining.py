"""Tables that continue one another: rows to fill in, and several tables as one."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import count

import numpy as np

from halfmax.arrays import Floats
from halfmax.data.dataset import CONCENTRATIONS, REPEATS, SIGNAL, UNIT, Column, Dataset, Status
from halfmax.data.tracks import Tracks
from halfmax.data.units import unit_text
from halfmax.errors import InputError

# A table without such a column had none of it.
ABSENT_IS_ZERO = ("inhibitor", "added_product")


def blank_rows(table: Dataset, wells: Sequence[Mapping[str, float]], times: Floats | None) -> Dataset:
    """New wells under the table's headers, with what never varied in it filled in, and their readings empty."""
    schedule = np.zeros(1) if times is None else times
    each, signals = len(schedule) * len(table.signals), table.signals
    size, columns = each * len(wells), {}
    of_signals = {SIGNAL: list(signals), UNIT: [unit_text(unit) or "" for unit in signals.values()]}
    for name in dict.fromkeys([*(["curve"] if table.has_curves else []), *table.names, *wells[0]]):
        values: np.ndarray
        if name in wells[0]:
            values = np.repeat([well[name] for well in wells], each)
        elif name == table.response:
            values = np.full(size, np.nan)
        elif times is not None and name == "time":
            values = np.resize(times, size)
        elif table.names_signals and name in of_signals:
            values = np.resize(np.repeat(np.array(of_signals[name], dtype=object), len(schedule)), size)
        elif name == "curve" and table.has_curves:
            values = np.repeat(_unused("new", with_curve_names(table).labels("curve").tolist(), len(wells)), each)
        elif len(set(table.labels(name))) == 1 and name not in REPEATS:
            values = np.repeat(table.columns[name].values[:1], size)
        else:
            label = _unused("next", table.labels(name).tolist(), 1)[0] if name in REPEATS else ""
            values = np.full(size, np.nan) if name in CONCENTRATIONS else np.full(size, label, dtype=object)
        columns[name] = Column(values, table.unit(name) if name in table.columns else None)
    status, lines = np.full(size, Status.MISSING), np.arange(2, size + 2)
    return Dataset(columns, table.response, table.has_curves, status, lines, "the next wells")


def _unused(stem: str, taken: Sequence[str], wanted: int) -> np.ndarray:
    known = set(taken)
    names = (name for number in count(1) if (name := f"{stem} {number}") not in known)
    return np.array([next(names) for _ in range(wanted)], dtype=object)


def joined(tables: Sequence[Dataset]) -> Dataset:
    """One table in the first one's units. Its rows count on as they would in a file of them all."""
    units = {name: table.unit(name) for table in reversed(tables) for name in table.names if table.unit(name)}
    tables = [with_curve_names(table) for table in tables if len(table)]
    names = list(dict.fromkeys(name for table in tables for name in table.names))
    pattern = tables[0]
    for name in names:
        values = pattern.columns[name].values if name in pattern.columns else np.array([""], dtype=object)
        pattern = pattern.with_column(name, values, units.get(name))
    tables = [table.in_units_of(pattern) for table in tables]
    columns = {}
    for name in names:
        holders = [table for table in tables if name in table.columns]
        is_text = any(table.columns[name].values.dtype == object for table in holders)
        parts = [
            (table.labels(name) if is_text else table.numbers(name))
            if name in table.columns
            else _filler(table, name, holders)
            for table in tables
        ]
        columns[name] = Column(np.concatenate(parts), units.get(name))
    status = np.concatenate([table.status for table in tables])
    lines, unselected = np.arange(2, len(status) + 2), sum(table.unselected for table in tables)
    return replace(tables[0], columns=columns, status=status, lines=lines, unselected=unselected)


def with_curve_names(table: Dataset) -> Dataset:
    if not table.has_curves or "curve" in table.columns:
        return table
    tracks = Tracks.of(table)
    return table.with_column("curve", np.array(tracks.wells, dtype=object)[tracks.well_of_row])


def _filler(table: Dataset, name: str, holders: Sequence[Dataset]) -> np.ndarray:
    known = np.concatenate([holder.labels(name) for holder in holders])
    if name in ABSENT_IS_ZERO:
        return np.zeros(len(table))
    if name not in CONCENTRATIONS:
        label = "not given" if name in REPEATS else known[0] if len(set(known)) == 1 else ""
        return np.full(len(table), label, dtype=object)
    if len(set(known)) > 1:
        raise InputError(f"{table.source} has no {name} column, but {holders[0].source} has, and it varies. Add it.")
    return np.full(len(table), holders[0].numbers(name)[0])
