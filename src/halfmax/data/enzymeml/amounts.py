"""A species' starting amounts and readings, in one unit."""

import math
from collections.abc import Sequence

import numpy as np

from halfmax.arrays import Floats
from halfmax.data.enzymeml.document import Entry
from halfmax.data.enzymeml.nodes import Node
from halfmax.data.enzymeml.units import is_amount, read_unit
from halfmax.data.units import Unit, factor_between
from halfmax.errors import InputError, quote

_SIGNALS = ("absorbance", "fluorescence", "peakarea")


def factors_of(nodes: Sequence[Node], key: str) -> tuple[Unit | None, Floats]:
    """The first one's unit, and the factor that takes each one's numbers to it."""
    units = [read_unit(node, key) for node in nodes]
    first, factors = units[0][0] if units else None, []
    for node, (unit, factor) in zip(nodes, units, strict=True):
        between = factor_between(unit, first)
        if between is None:
            raise InputError(
                f"{node.place} has {quote(unit or '')} as its {key}, which can't be converted to the "
                f"{quote(first or '')} of {nodes[0].place}. Give both in units of one kind."
            )
        factors.append(factor * between)
    return first, np.array(factors)


def is_signal(entry: Entry) -> bool:
    """Whether its readings are an instrument's own numbers, and no amounts."""
    if entry.kind in (*_SIGNALS, "concentration", "amount"):
        return entry.kind in _SIGNALS
    if not entry.kind and is_amount(read_unit(entry.node, "data_unit")[0]):
        return False
    raise InputError(
        f"{entry.node.place} has the data_type {quote(entry.kind)}. halfmax reads concentration, amount, absorbance, "
        "fluorescence and peakarea: convert the readings to one of those, and name it."
    )


def only_repeats_reading(entry: Entry) -> bool:
    """EnzymeML has `initial` repeat the first reading, which need not be what was put in."""
    if not entry.is_read or entry.prepared is not None:
        return False
    return entry.initial is None or math.isclose(entry.initial, entry.readings[0], rel_tol=1e-3)


def start_of(entry: Entry) -> float | None:
    """The amount at time zero, in the entry's own unit, if the document gives it."""
    if entry.kind in _SIGNALS and entry.is_read:
        if only_repeats_reading(entry) or not is_amount(read_unit(entry.node, "data_unit")[0]):
            return None
        return entry.initial if entry.prepared is None else entry.prepared
    if entry.prepared is not None and (not entry.initial or (entry.is_read and times_of(entry)[0] > 0)):
        return entry.prepared
    return entry.initial


def times_of(entry: Entry) -> Floats:
    times = np.array(entry.node.numbers("time"))
    if len(times) != len(entry.readings) or np.isnan(times).any():
        raise InputError(
            f"{entry.node.place} has {len(entry.readings)} values in 'data' and {np.sum(~np.isnan(times))} in 'time'. "
            "Give each reading its time."
        )
    return times
