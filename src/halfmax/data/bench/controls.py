"""Percent inhibition between a plate's high and low controls, and Z′."""

from dataclasses import replace

import numpy as np

from halfmax.arrays import Floats, Labels
from halfmax.data.bench.curves import with_readings
from halfmax.data.bench.well_roles import HIGH, LOW
from halfmax.data.dataset import Dataset
from halfmax.data.units import PERCENT
from halfmax.errors import InputError

# Below this, controls overlap too much for a screen (Zhang and others, 1999).
_GOOD = 0.5


def as_inhibition(table: Dataset, roles: Labels, *, has_blanks: bool) -> Dataset:
    """Of rates or end points. Without low controls, the blanks that were subtracted stand for no activity."""
    plates = [name for name in ("day", "plate") if name in table.columns]
    plate = table.labels("+".join(plates)) if plates else np.full(len(table), "")
    inhibition, notes = np.empty(len(table)), []
    for name in dict.fromkeys(plate):
        rows, where = plate == name, f"{table.source}{f', plate {name},' * bool(name)}"
        high, low = (table.readings[rows & table.observed & (roles == role)] for role in (HIGH, LOW))
        if not len(high) or not (len(low) or has_blanks or table.response == "rate"):
            raise InputError(f"{where} needs high controls, and low ones or blanks, for percent inhibition. Mark them.")
        window = high.mean() - (low.mean() if len(low) else 0)
        if not abs(window) > _sd(high) + _sd(low):
            raise InputError(f"The high and low controls of {where} don't differ. Check their wells in the layout.")
        inhibition[rows] = 100 * (high.mean() - table.readings[rows]) / window
        note = f"Readings{f' of plate {name}' * bool(name)} are percent inhibition between the controls"
        if min(len(high), len(low)) > 1:
            z_prime = 1 - 3 * (_sd(high) + _sd(low)) / abs(window)
            note += f"; Z′ is {z_prime:.2f}" + f", and a good assay has {_GOOD}" * bool(z_prime < _GOOD)
        notes.append(note + ".")
    turned = with_readings(table, "response", -np.sign(window), PERCENT)
    columns = {name: each for name, each in turned.columns.items() if name != "rate_sd"}
    return replace(turned, columns=columns).with_column("response", inhibition, PERCENT).noted(*notes)


def _sd(readings: Floats) -> float:
    return float(readings.std(ddof=1)) if len(readings) > 1 else 0.0
