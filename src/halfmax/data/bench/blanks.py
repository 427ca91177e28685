"""Subtracting blanks with their sign, matched by substrate where they have one."""

import numpy as np

from halfmax.arrays import Flags, Floats
from halfmax.data.bench.curves import Outline
from halfmax.data.bench.serving import served
from halfmax.data.dataset import CONCENTRATIONS, SUBSTRATE_LEFT, Dataset
from halfmax.data.tracks import Tracks
from halfmax.data.units import factor_or_one
from halfmax.errors import InputError, listing, plural

# A blank's change is clear above this many sds of its noise, and matters above this share of the samples'.
_CLEAR, _MATTERS = 10, 0.3


def minus_blanks(table: Dataset, is_blank: Flags) -> Dataset:
    """A blank's curve is smoothed, since every well would share its noise."""
    readings, notes = table.readings.copy(), [""]
    for rows, blanks in served(table, ~is_blank, is_blank, ignoring=["substrate"], may_borrow=True):
        if not (blanks & table.observed).any():
            raise InputError(f"{table.place(int(rows.argmax()))} is on a plate with no readings of a blank. Add some.")
        part, in_part = table.take(rows | blanks), blanks[rows | blanks]
        if part.has_curves:
            _check_alike(part, in_part)
        background, note = _background(part, in_part)
        readings[rows] -= background[~in_part]
        notes.append(note)
    all_blanks = table.take(is_blank)
    count = all_blanks.count("curve") if "curve" in table.columns else len(all_blanks)
    note = f"{plural(count, 'blank')} {'was' if count == 1 else 'were'} subtracted{max(notes)}."
    return table.with_column(table.response, readings, table.unit(table.response)).noted(note)


def _check_alike(table: Dataset, is_blank: Flags) -> None:
    """One background for all wells is wrong where it is large and may go with the substrate."""
    if "substrate" not in table.columns or "curve" not in table.columns:
        return
    for name in (name for name in CONCENTRATIONS if name in table.columns):
        table = table.with_column(name, np.nan_to_num(table.numbers(name)))
    own, others = (Tracks.of(table.take(rows)) for rows in (is_blank, ~is_blank))
    levels, substrate = np.unique(own.numbers("substrate")), others.numbers("substrate")
    if len(levels) > 1 or len(np.unique(substrate)) < 2:
        return
    blanks, rises = Outline.of(own), np.abs(np.nan_to_num(Outline.of(others).rise))
    if np.isnan(blanks.rise).any():
        return
    least, wells = _CLEAR * blanks.noise.max(), listing(own.wells, 6)
    if np.ptp(blanks.rise) > max(least, _MATTERS * np.quantile(rises, 0.75)):
        raise InputError(
            f"The blanks of {table.source} ({wells}) change by {blanks.rise.min():.3g} to {blanks.rise.max():.3g}, too "
            "unlike to average. Give each its substrate and mark it in a 'role' grid, or exclude the odd ones."
        )
    weakest = rises[substrate == substrate[substrate > 0].min(initial=substrate.max())].mean()
    if levels[0] > 0 and abs(blanks.rise.mean()) > max(least, weakest):
        raise InputError(
            f"The blanks of {table.source} ({wells}) all hold {levels[0]:g} of substrate, and change more than the "
            "weakest samples. Add blanks at another level or, if their change is the same at all, give them none."
        )


def _background(table: Dataset, is_blank: Flags) -> tuple[Floats, str]:
    usable = is_blank & table.observed
    substrate = np.nan_to_num(table.numbers("substrate")) if "substrate" in table.columns else np.zeros(len(table))
    levels = np.unique(substrate[usable])
    curves = np.array([_smoothed(table, usable & (substrate == level)) for level in levels])
    if table.response == SUBSTRATE_LEFT and "substrate" in table.columns:
        # The substrate that a blank still holds is no background.
        curves -= levels[:, None] * factor_or_one(table.unit("substrate"), table.unit(SUBSTRATE_LEFT))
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
