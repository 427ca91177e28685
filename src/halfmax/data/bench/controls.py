"""Percent inhibition between a plate's high and low controls, and Z′."""

from collections.abc import Sequence

import numpy as np

from halfmax.arrays import Flags, Floats, Integers
from halfmax.data.bench.curves import with_readings
from halfmax.data.bench.serving import PLATES, conditions, kinds, plates_of, served
from halfmax.data.bench.well_roles import AMOUNTS, HIGH, LOW, ROLE, SAMPLE
from halfmax.data.dataset import Dataset, rows_by_label
from halfmax.data.units import PERCENT
from halfmax.errors import InputError

# Below this, controls overlap too much for a screen (Zhang and others, 1999).
_GOOD = 0.5


def as_inhibition(table: Dataset, dose: str, grouping: Sequence[str], *, has_blanks: bool) -> Dataset:
    """The samples' rates or end points, and the high controls as their zero dose: once in each group that is fitted.

    Without low controls, the blanks that were subtracted stand for no activity.
    """
    is_sample, is_high, is_low = (table.labels(ROLE) == role for role in (SAMPLE, HIGH, LOW))
    if not is_sample.any():
        raise InputError(f"{table.source} has controls but no sample wells. Give some a dose in the layout.")
    apart = [name for name in conditions(table) if name in (*grouping, "compound", *AMOUNTS, *PLATES) and name != dose]
    group, pieces, notes = kinds(table, apart), [], []
    # A control holds no compound, whatever row it is in.
    ignored = [dose, "compound"]
    for own, highs in served(table, is_sample, is_high & table.observed, ignoring=ignored, may_borrow=False):
        for samples, lows in served(table, own, is_low & table.observed, ignoring=ignored, may_borrow=True):
            _check_amounts(table, samples, highs, dose)
            top, window, note = _scale(table, samples, highs, lows, has_blanks=has_blanks)
            notes.append(note)
            rows = np.flatnonzero(samples)
            pieces += [(row, row, top, window) for row in rows]
            for alike in rows_by_label(group[rows]).values():
                pieces += [(high, rows[alike[0]], top, window) for high in np.flatnonzero(highs)]
    once = {(is_high[piece[0]], piece[0], group[piece[1]]): piece for piece in pieces}
    rows, like, tops, windows = map(np.array, zip(*(once[key] for key in sorted(once)), strict=True))
    joined = with_readings(_placed(table, rows, like, apart, dose), "response", -np.sign(windows[0]), PERCENT)
    inhibition = 100 * (tops - table.readings[rows]) / windows
    joined = joined.without("rate_sd").with_column("response", inhibition, PERCENT)
    _check_not_swapped(joined, dose)
    return joined.noted(*dict.fromkeys(notes))


def _scale(table: Dataset, samples: Flags, highs: Flags, lows: Flags, *, has_blanks: bool) -> tuple[float, float, str]:
    """The high controls' mean, its distance from the low ones', and what to say of them."""
    first, high, low = int(samples.argmax()), table.readings[highs], table.readings[lows]
    plate = plates_of(table)[first]
    where = f"{table.source}, plate {plate}," if plate else table.source
    if not len(high) or not (len(low) or has_blanks or table.response == "rate"):
        well = f"well {table.labels('curve')[first]}" if "curve" in table.columns else table.place(first)
        raise InputError(
            f"{where} needs high controls, and low ones or blanks, for the percent inhibition of {well}. Mark them. "
            "Controls with a label or amount serve only the samples that share it."
        )
    window = high.mean() - (low.mean() if len(low) else 0)
    if not abs(window) > _sd(high) + _sd(low):
        raise InputError(f"The high and low controls of {where} don't differ. Check their wells in the layout.")
    readings = f"Readings of plate {plate}" if plate else "Readings"
    note = f"{readings} are percent inhibition between the controls"
    if min(len(high), len(low)) > 1:
        z_prime = 1 - 3 * (_sd(high) + _sd(low)) / abs(window)
        note += f"; Z′ is {z_prime:.2f}"
        if z_prime < _GOOD:
            note += f", and a good assay has {_GOOD}"
    return float(high.mean()), float(window), note + "."


def _check_amounts(table: Dataset, samples: Flags, highs: Flags, dose: str) -> None:
    for name in (name for name in AMOUNTS if name in table.columns and name != dose):
        if highs.any() and len(set(table.labels(name)[samples]) - {"nan"}) > 1:
            raise InputError(
                f"The samples of {table.source} differ in {name}, so one set of high controls can't serve them all. "
                f"Give each level its own, with their {name}."
            )


def _placed(table: Dataset, rows: Integers, like: Integers, apart: Sequence[str], dose: str) -> Dataset:
    """These rows, each control under the conditions of the sample that it is `like`."""
    joined, is_control = table.take(rows), rows != like
    for name in (name for name in table.names if name not in (ROLE, dose, table.response)):
        values = table.columns[name].values
        if name in apart or (len(set(table.labels(name)[like])) == 1 and name not in ("curve", "well")):
            joined = joined.with_column(name, values[like], table.unit(name))
        elif values.dtype == object:
            labels = np.where(is_control & (values[rows] == ""), "control", values[rows])
            joined = joined.with_column(name, labels, table.unit(name))
    return joined.with_column(dose, np.where(is_control, 0, table.numbers(dose)[rows]), table.unit(dose))


def _check_not_swapped(table: Dataset, dose: str) -> None:
    doses = np.nan_to_num(table.numbers(dose))
    if len(levels := np.unique(doses[table.observed & (doses > 0)])) > 2:
        least, most = (np.median(table.readings[table.observed & (doses == level)]) for level in levels[[0, -1]])
        if least > 60 and most < least - 30:
            raise InputError(
                f"In {table.source}, inhibition falls from {least:.0f}% at the lowest dose to {most:.0f}% at the "
                "highest. Swap the controls, or check the doses: the high control is the one with full activity."
            )


def _sd(readings: Floats) -> float:
    return float(readings.std(ddof=1)) if len(readings) > 1 else 0.0
