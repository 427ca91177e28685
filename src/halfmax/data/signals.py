"""Tables for a model that says what it observes. Several signals become rows, with a column that names each."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from halfmax.data.dataset import CONCENTRATIONS, READING, SIGNAL, UNIT, Column, Dataset, Status, concatenated
from halfmax.data.headers import column_name
from halfmax.data.roles import Roles
from halfmax.data.units import unit_text
from halfmax.errors import InputError, listing, quote

_INDIVIDUALS = ("subject", "patient", "individual", "animal", "id")


def stacked(parts: Sequence[Dataset]) -> Dataset:
    """One table from the same rows with different readings. Signals need not be read at the same times."""
    first, conditions = parts[0], [name for name in parts[0].names if name != parts[0].response]
    for name in {SIGNAL, READING, UNIT} & set(conditions):
        raise InputError(f"{first.source} has several signals, so halfmax needs the header {name!r} itself. Rename it.")
    parts = [part.take(part.status != Status.MISSING) if part.fitted.any() else part for part in parts]

    def repeated(labels: list[str]) -> Column:
        return Column(np.repeat(np.array(labels, dtype=object), [len(part) for part in parts]))

    whole = concatenated(parts, conditions)
    columns = dict(whole.columns)
    columns[SIGNAL] = repeated([part.response for part in parts])
    columns[READING] = Column(np.concatenate([part.readings for part in parts]))
    if any(units := [unit_text(part.unit(part.response)) or "" for part in parts]):
        columns[UNIT] = repeated(units)
    return replace(whole, columns=columns, response=READING)


def as_observed(table: Dataset, roles: Roles) -> Dataset:
    """With its signals named as the models name them, and a curve for each individual or set of conditions."""
    if table.names_signals:
        plain = {label: column_name(label) for label in set(table.labels(SIGNAL))}
        table = table.with_column(SIGNAL, np.array([plain[label] for label in table.labels(SIGNAL)], dtype=object))
        _check_signals(table, roles.observed)
    used = [name for name in table.names if name in roles.names and name not in ("time", table.response)]
    varied = [name for name in used if len(set(table.labels(name))) > 1]
    naming = [name for name in _INDIVIDUALS if name in table.columns][:1] or varied
    if table.has_curves and "curve" not in table.columns and not set(naming) <= set(CONCENTRATIONS):
        table = table.with_column("curve", table.labels("+".join(naming)))
    return _without_running_day(table) if table.has_curves and "day" in table.columns else table


def _without_running_day(table: Dataset) -> Dataset:
    """A day that goes on within a curve, as in an outbreak or a course of doses, marks no repeat."""
    naming = [name for name in ("curve", SIGNAL, *CONCENTRATIONS, "plate") if name in table.columns]

    def count(*more: str) -> int:
        return len(set(table.labels("+".join([*naming, *more])))) if naming or more else 1

    if count("day") == count() or count("time") < count("time", "day"):
        return table
    columns = {"day_number" if name == "day" else name: column for name, column in table.columns.items()}
    return replace(table, columns=columns)


def _check_signals(table: Dataset, observed: Sequence[str]) -> None:
    signals = table.labels(SIGNAL)
    for row in np.flatnonzero(~np.isin(signals, observed))[:1]:
        raise InputError(
            f"{table.place(row)} reads the signal {quote(signals[row])}, but the model observes only "
            f"{listing(observed)}. Observe it too, or remove its rows."
        )
    for name in table.signals if UNIT in table.columns else ():
        if len(units := set(table.labels(UNIT)[signals == name])) > 1:
            raise InputError(f"{table.source} has {name} in {listing(map(quote, sorted(units)))}. Use one unit.")
