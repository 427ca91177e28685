"""Findings about the table itself, whichever model is fitted."""

from collections.abc import Iterator

import numpy as np
from scipy import special

from halfmax.analysis.finding import Finding
from halfmax.arrays import Floats
from halfmax.data.dataset import Dataset, Status
from halfmax.data.tracks import Tracks
from halfmax.data.units import factor_or_one, unit_text
from halfmax.errors import listing, plural

# A well may hold more substrate than its label says, but not this many times as much.
_MOST_YIELD = 1.5
_SLOPES = 30


def signal_findings(tracks: Tracks) -> Iterator[Finding]:
    """Whether there is a signal at all, of the sign and size that a rate law for the substrate can explain."""
    data = tracks.dataset
    present = data.numbers("substrate") > 0
    if data.has_curves:
        changes, errors = _rises(tracks)
        made = np.isfinite(changes) & present[tracks.first_rows]
        strength = _rise_in_errors(changes[made], errors[made])
    else:
        rates = data.readings[data.observed & present]
        # The upper half's mean against the scatter of neighbours, which is noise plus a little of the curve.
        ordered = rates[np.argsort(data.numbers("substrate")[data.observed & present], kind="stable")]
        noise = np.median(np.abs(np.diff(ordered))) if len(rates) > 1 else 0.0
        top = ordered[len(ordered) // 2 :]
        all_one_sign = len(rates) > 2 and abs(np.sign(rates).sum()) == len(rates)
        strength = (
            np.sign(rates[0]) * np.inf if all_one_sign else top.sum() / np.sqrt(max(len(top), 1)) / (noise or 1e-300)
        )
    if strength < -5:
        what = "The curves fall" if data.has_curves else "The rates are below zero"
        yield Finding(
            "falling-signal",
            f"{what}, but a rate law makes product. If the assay follows something that is used up, such as NADH, "
            "change the sign of the readings.",
        )
    elif strength < 3:
        yield Finding("no-activity", "No activity stands clear of the noise. Use more enzyme, or read for longer.")
    elif data.has_curves:
        yield from _too_much_product(tracks, changes - 4 * np.nan_to_num(errors))


def _rise_in_errors(changes: Floats, errors: Floats) -> float:
    """All curves' rises together, in standard errors. Curves too short to show their noise are judged by each other."""
    if (known := np.isfinite(errors)).any():
        return float(np.sum(changes[known] / errors[known]) / np.sqrt(known.sum()))
    if len(changes) < 4 or np.mean(changes > 0) > 0.8:
        return np.inf
    return float(2 * changes.mean() / (changes.std(ddof=1) + 1e-300) * np.sqrt(len(changes) - 3))


def _rises(tracks: Tracks) -> tuple[Floats, Floats]:
    """Each curve's change from its first readings to its last third, and the standard error of that."""
    data, found = tracks.dataset, []
    for rows in tracks.observed_rows():
        readings = data.readings[rows]
        if len(readings) < 2:
            found.append((np.nan, np.nan))
            continue
        noise = (
            np.median(np.abs(np.diff(readings, 2))) / (special.ndtri(0.75) * np.sqrt(6))
            if len(readings) > 7
            else np.nan
        )
        early, late = 1 + len(readings) // 20, max(1, len(readings) // 3)
        error = noise * np.sqrt(1 / early + 1 / late)
        found.append((readings[-late:].mean() - readings[:early].mean(), error + 1e-100))
    changes, errors = np.array(found).T
    return changes, errors


def _too_much_product(tracks: Tracks, changes: Floats) -> Iterator[Finding]:
    data = tracks.dataset
    total = tracks.numbers("substrate") * factor_or_one(data.unit("substrate"), data.unit("product"))
    yields = np.nan_to_num(changes / np.where(total > 0, total, np.inf))
    top = int(np.argmax(yields))
    # One overfilled well among several is that well's fault alone.
    if np.sum(yields > _MOST_YIELD) >= min(2, int(np.sum(total > 0))) or yields[np.argmax(total)] > 2 * _MOST_YIELD:
        yield Finding(
            "more-product-than-substrate",
            f"Curve {tracks.wells[top]} makes at least {yields[top]:.2g} times as much product as it has "
            "substrate, so the constants mean nothing. Check the units, and convert raw signal to concentration.",
        )


def slow_start(tracks: Tracks) -> Iterator[Finding]:
    """Whether curves speed up at first, which no law that only spends substrate can follow."""
    data, peaks, rising = tracks.dataset, [], 0
    time = data.numbers("time")
    for rows in tracks.observed_rows():
        # Slopes between every few readings, so that noise doesn't grow with how often they were read.
        rows = rows[:: max(1, len(rows) // _SLOPES)]
        if len(rows) < _SLOPES // 2:
            continue
        slopes = np.diff(data.readings[rows]) / np.diff(time[rows])
        scatter = np.median(np.abs(np.diff(slopes, 2))) / special.ndtri(0.75) / np.sqrt(3)
        peak = int(slopes[: len(slopes) // 2].argmax())
        rising += slopes[peak] > 10 * scatter
        if slopes[peak] - slopes[0] > max(6 * scatter, 0.1 * slopes[peak]):
            peaks.append(time[rows[peak]])
    if len(peaks) > max(rising, 1) / 4:
        skip = f"{np.median(peaks):.2g}{unit_text(data.unit('time')) or ''}"
        yield Finding(
            "slow-start",
            f"{plural(len(peaks), 'curve')} of {len(tracks)} speed up at first, as a plate does while it warms or a "
            f"coupled assay lags. That biases the constants. Leave the start out, with about --skip {skip}.",
        )


def late_clock(data: Dataset) -> Iterator[Finding]:
    time = data.numbers("time")
    if time.min() > np.ptp(time) / 2:
        yield Finding(
            "late-clock",
            f"The first reading is at {data.header('time')} {time.min():g}, and the reaction is taken to start near "
            "zero. If it started later, subtract that time from the column.",
        )


def rows_left_out(data: Dataset) -> Iterator[Finding]:
    reasons = {
        "exact-rows": ((Status.EXACT,), "left out as set and not measured, like a rate of exactly 0 without substrate"),
        "spikes": ((Status.SPIKE,), "left out for lying far off the curve through the neighbouring readings"),
        "missing-readings": ((Status.MISSING,), "left out for want of a reading"),
        "censored-readings": ((Status.ABOVE, Status.BELOW), "taken as a limit, and not as a reading"),
    }
    for code, (statuses, reason) in reasons.items() if not data.observed.all() else ():
        rows = np.isin(data.status, statuses)
        if count := int(rows.sum()):
            lines = np.unique(data.lines[rows])
            places = f"{data.row_word}{'s' if len(lines) > 1 else ''} {listing(lines, 8)}"
            yield Finding(code, f"{plural(count, 'row')} ({places}) {'were' if count > 1 else 'was'} {reason}.")
