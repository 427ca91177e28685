"""Each curve's initial rate: the slope at the start of the reaction, of an exponential through its early readings."""

from dataclasses import replace

import numpy as np

from halfmax.arrays import Floats
from halfmax.data.dataset import Column, Dataset, Status
from halfmax.data.tracks import Tracks
from halfmax.data.units import Unit
from halfmax.errors import InputError, listing

# Over this share of a Michaelis-Menten reaction, the exponential's first slope is within about 1% of the true one.
USUAL_CONVERSION, _METHOD_ERROR = 0.3, 0.01
_LEAST_READINGS = 6
# How much the curve may bend over its window, as rate constant times duration.
_BENDS = np.linspace(-0.6, 3, 361) + 1e-9
SIGNAL_UNIT = Unit((("signal", 1),))


def initial_rates(table: Dataset, reach: Floats, dead_time: float) -> Dataset:
    """Of rising curves, each followed until it has risen by its `reach`. The reaction began `dead_time` before zero."""
    tracks, time = Tracks.of(table), table.numbers("time") + dead_time
    found = [
        _rate(time[rows], table.readings[rows], most) for rows, most in zip(tracks.observed_rows(), reach, strict=True)
    ]
    rates, errors, counts = np.array(found).T
    if np.isnan(rates).all():
        raise InputError(
            f"No curve of {table.source} has three readings, so there are no initial rates. Read for longer."
        )
    wells, clock = table.take(tracks.first_rows), table.unit("time")
    unit = (table.unit(table.response) or SIGNAL_UNIT) / clock if clock else None
    columns = {"curve": Column(np.array(tracks.wells, dtype=object))}
    columns |= {name: each for name, each in wells.columns.items() if name not in ("curve", "time", table.response)}
    columns |= {
        "rate": Column(rates, unit),
        "rate_sd": Column(
            np.array([f"{each:.3g}" if each >= 0 else "" for each in errors.tolist()], dtype=object), unit
        ),
    }
    status = np.where(np.isnan(rates), Status.MISSING, Status.OBSERVED)
    used = " to ".join(dict.fromkeys(f"{count:.0f}" for count in (np.nanmin(counts), np.nanmax(counts))))
    delay = f" and a dead time of {dead_time:g} {clock or ''}".rstrip() if dead_time else ""
    notes = [f"Each well's initial rate comes from its first {used} readings, corrected for their bend{delay}."]
    if short := [name for name, rate in zip(tracks.wells, rates, strict=True) if np.isnan(rate)]:
        notes.append(f"These have under three plain readings, and so no rate: {listing(short)}.")
    rates_table = replace(
        wells, columns=columns, response="rate", has_curves=False, status=status, window=(0.0, np.inf)
    )
    return rates_table.noted(*notes)


def _rate(time: Floats, readings: Floats, reach: float) -> tuple[float, float, float]:
    """With its standard error, and the number of readings used."""
    if len(time) < 3:
        return np.nan, np.nan, np.nan
    # Counting the readings that lie below is steadier than finding the first one above.
    count = max(int(np.sum(readings - readings[: 1 + len(time) // 50].mean() <= reach)), _LEAST_READINGS)
    time, readings = time[:count], readings[:count]
    span = np.ptp(time)
    bends = _BENDS / span if len(time) > 3 else np.array([1e-9 / span])
    shapes = -np.expm1(-bends[:, None] * (time - time[0])) / bends[:, None]
    shapes -= shapes.mean(axis=1, keepdims=True)
    centred, sizes = readings - readings.mean(), np.sum(shapes**2, axis=1)
    slopes = shapes @ centred / sizes
    squares = np.maximum(centred @ centred - slopes**2 * sizes, 1e-300)
    # Every bend counts by how well it fits, so that the error includes not knowing it.
    best, free = squares.argmin(), max(len(time) - 3, 1)
    residuals = centred - slopes[best] * shapes[best]
    kept = float(np.clip(residuals[1:] @ residuals[:-1] / (residuals @ residuals + 1e-300), 0, 0.9))
    variance = max(squares[best] / free * (1 + kept) / (1 - kept), (1e-6 * np.ptp(readings)) ** 2, 1e-300)
    weights = np.exp(-(squares - squares[best]) / variance / 2)
    weights /= weights.sum()
    # A bend that noise could have made must not be followed far back.
    back = np.exp(np.clip(bends * time[0], -1, 1.5))
    rate = float(weights @ (slopes * back))
    spread = weights @ ((slopes * back - rate) ** 2 + variance / sizes * back**2)
    return rate, float(np.sqrt(spread + (_METHOD_ERROR * rate) ** 2)), len(time)
