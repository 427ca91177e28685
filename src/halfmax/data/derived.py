"""Concentrations that a table gives only indirectly: as logarithms, or as the first reading of the substrate."""

import math
import re

import numpy as np

from halfmax.data.building import marks_in, numbers_in
from halfmax.data.cells import Exact
from halfmax.data.dataset import SUBSTRATE_LEFT, Dataset, rows_by_label
from halfmax.data.headers import assign_roles
from halfmax.data.tables import Table
from halfmax.data.tracks import Tracks
from halfmax.data.units import is_unit
from halfmax.errors import InputError, quote

_LOGARITHM = re.compile(r"(log_?10|log_?2|log|ln)(?![^\W_])(.+)", re.IGNORECASE | re.DOTALL)
_BASES = {"log2": 2.0, "ln": math.e}
_LARGEST_POWER = 50


def logarithm_in(header: str) -> tuple[str, str, float] | None:
    """For a header like `log[I] (M)`: the concentration's name, its unit and the base."""
    if not (found := _LOGARITHM.fullmatch(re.sub("^log(?=[A-Z])", "log ", header[:200]))):
        return None
    words = [word for word in re.split(r"[][()\s,_]+|(?<=\])/", found[2]) if word]
    unit = words.pop() if len(words) > 1 and is_unit(words[-1]) else ""
    name = assign_roles([" ".join(words)])[0]
    base = _BASES.get(found[1].lower().replace("_", ""), 10.0)
    return (name, unit, base) if name in ("substrate", "inhibitor", "dose") else None


def without_logarithms(table: Table) -> Table:
    """The logarithm stays beside its concentration, since a formula may use it."""
    for index, header in enumerate(table.headers):
        if (found := logarithm_in(header)) and found[0] not in assign_roles(table.headers):
            (name, unit, base), column = found, table.columns[index]
            powers, _ = numbers_in(table, header, column, marks_in([column]))
            for row in np.flatnonzero(np.abs(powers) > _LARGEST_POWER)[:1]:
                raise InputError(
                    f"{table.place(row)}: {quote(column[row])} in column {quote(header)} is too large for a logarithm. "
                    f"If these are concentrations, say --column {name}={quote(header)}."
                )
            amounts = ["" if np.isnan(power) else f"{base**power:.12g}" for power in powers]
            table = table.with_column(
                len(table.headers), f"{name} ({unit})" if unit else name, list(map(Exact, amounts))
            )
            table = table.noted(f"Took {quote(header)} as the logarithm, to base {base:.4g}, of the {name}.")
    return table


def falls(curves: Dataset) -> bool:
    """Whether the curves, taken together, end lower than they start."""
    read = curves.take(np.flatnonzero(curves.fitted)[np.argsort(curves.numbers("time")[curves.fitted], kind="stable")])
    naming = next((name for name in ("curve", "substrate") if name in read.columns), None)
    groups = rows_by_label(read.labels(naming)).values() if naming and len(read) else [np.arange(len(read))]
    return bool(sum(read.readings[rows[-1]] - read.readings[rows[0]] for rows in groups if len(rows)) < 0)


def with_starting_substrate(curves: Dataset) -> Dataset:
    if curves.response != SUBSTRATE_LEFT or "substrate" in curves.columns:
        return curves
    tracks = Tracks.of(curves)
    starts = curves.readings[tracks.first_kept_rows][tracks.track_of_row]
    for row in np.flatnonzero(np.isnan(starts))[:1]:
        raise InputError(f"{curves.place(row)} starts a curve with no reading. Add a column 'S0' with its substrate.")
    started = curves.with_column("substrate", np.maximum(starts, 0), curves.unit(SUBSTRATE_LEFT))
    return started.noted(
        "Took each curve's first reading as its starting substrate; a column 'S0' would say otherwise."
    )
