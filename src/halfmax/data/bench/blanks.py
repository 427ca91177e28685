"""Subtracting blanks with their sign, matched by substrate where they have one."""

import numpy as np

from halfmax.arrays import Flags, Floats
from halfmax.data.dataset import Dataset
from halfmax.errors import InputError, plural


def minus_blanks(table: Dataset, is_blank: Flags) -> Dataset:
    """Each plate has its own blanks. A blank's curve is smoothed, since every well would share its noise."""
    readings, notes = table.readings.copy(), []
    plates = [name for name in ("day", "plate") if name in table.columns]
    plate = table.labels("+".join(plates)) if plates else np.full(len(table), "")
    for name in dict.fromkeys(plate):
        rows = plate == name
        if not (is_blank & rows & table.observed).any():
            raise InputError(f"{table.place(int(rows.argmax()))} is on a plate with no readings of a blank. Add some.")
        background, note = _background(table.take(rows), is_blank[rows])
        readings[rows] -= background
        notes.append(note)
    blanks = table.take(is_blank)
    count = blanks.count("curve") if "curve" in table.columns else len(blanks)
    note = f"{plural(count, 'blank')} {'was' if count == 1 else 'were'} subtracted{notes[0]}."
    return table.with_column(table.response, readings, table.unit(table.response)).noted(note)


def _background(table: Dataset, is_blank: Flags) -> tuple[Floats, str]:
    usable = is_blank & table.observed
    substrate = np.nan_to_num(table.numbers("substrate")) if "substrate" in table.columns else np.zeros(len(table))
    levels = np.unique(substrate[usable])
    curves = np.array([_smoothed(table, usable & (substrate == level)) for level in levels])
    if len(levels) == 1:
        return curves[0], ""
    # Breakdown without enzyme goes with the substrate, so it is a straight line between the blanks' levels.
    piece = np.searchsorted(levels[1:-1], substrate)
    along, rows = (substrate - levels[piece]) / np.diff(levels)[piece], np.arange(len(table))
    # Two close levels say little of one far beyond them.
    along = np.where(np.abs(along - 0.5) < 2, along, np.clip(along, 0, 1))
    return (1 - along) * curves[piece, rows] + along * curves[piece + 1, rows], ", matched by substrate"


def _smoothed(table: Dataset, rows: Flags) -> Floats:
    """These blanks' mean at each row's time."""
    if not table.has_curves:
        return np.full(len(table), table.readings[rows].mean())
    time = table.numbers("time")
    degree = min(len(np.unique(time[rows])) - 1, 1 if len(np.unique(time[rows])) < 8 else 3)
    fitted = np.polynomial.Polynomial.fit(time[rows], table.readings[rows], degree, domain=[0, time.max() or 1])
    return np.asarray(fitted(time))
