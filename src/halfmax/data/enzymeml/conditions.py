"""What a measurement says about itself: its name, group, pH and temperature."""

from collections.abc import Iterable

import numpy as np

from halfmax.arrays import Labels
from halfmax.data.dataset import Column
from halfmax.data.enzymeml.document import Measurement
from halfmax.data.enzymeml.units import CELSIUS, KELVIN, read_unit
from halfmax.errors import InputError, quote

_FREEZING = 273.15


def curve_names(wells: list[Measurement]) -> Labels:
    """Two measurements must never become one curve."""
    for key in ("name", "id"):
        names = [each.node.text(key) for each in wells]
        if len(set(names) - {""}) == len(wells):
            return np.array(names, dtype=object)
    return np.array([f"measurement {each.number}" for each in wells], dtype=object)


def labels(values: Iterable[float | None]) -> Labels:
    """As in any table, numbers that halfmax has no role for are text until a formula uses them."""
    return np.array(["" if value is None else f"{value:.15g}" for value in values], dtype=object)


def conditions_of(wells: list[Measurement]) -> dict[str, Column]:
    columns = {
        "group": Column(np.array([each.node.text("group_id") for each in wells], dtype=object)),
        "ph": Column(labels(each.node.number("ph") for each in wells)),
        "temperature": _temperatures(wells),
    }
    return {name: column for name, column in columns.items() if any(column.values)}


def _temperatures(wells: list[Measurement]) -> Column:
    values, units = [], []
    for node in (each.node for each in wells):
        if (value := node.number("temperature")) is not None:
            unit, factor = read_unit(node, "temperature_unit")
            units.append(unit)
            value *= factor
            if unit != units[0] and {unit, units[0]} != {CELSIUS, KELVIN}:
                raise InputError(
                    f"{node.place} has its temperature in {quote(unit or '')}, and an earlier one in "
                    f"{quote(units[0] or '')}. Give all in K or °C."
                )
            if unit != units[0]:
                value = round(value + (_FREEZING if unit == CELSIUS else -_FREEZING), 9)
        values.append(value)
    return Column(labels(values), units[0] if units else None)
