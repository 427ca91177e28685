"""What a curve follows, and so what is fitted: product, product of a fitted gain, or initial rates."""

import math
from dataclasses import replace

import numpy as np

from halfmax.arrays import Floats
from halfmax.data.bench.cofactors import (
    APPARENT_COFACTOR,
    LEAST_RANGE,
    SAFE_SHARE,
    may_follow_cofactor,
    substrate_to_use,
    with_apparent_cofactor,
)
from halfmax.data.bench.curves import Outline, as_product, with_readings
from halfmax.data.bench.layouts import VARIED
from halfmax.data.bench.options import Bench, Calibration, positive, share
from halfmax.data.bench.rates import SIGNAL_UNIT, USUAL_CONVERSION, initial_rates
from halfmax.data.dataset import RAW, SUBSTRATE_LEFT, Dataset
from halfmax.data.tracks import Tracks
from halfmax.data.units import Quantity, factor_or_one, unit_text
from halfmax.errors import InputError

# The sd of the log of a fitted gain about the one that the plateaus suggest.
_GAIN_WIDTH = 0.5
# Plateaus scale with the substrate if most are within this factor of that.
_ALIKE = 1.35


def as_fitted(table: Dataset, bench: Bench, *, may_stop_early: bool) -> tuple[Dataset, Calibration]:
    """If a model `may_stop_early`, with substrate left, it is given the curves whole."""
    calibration = Calibration(share(bench.calibration_error, "--calibration-error") or 0.0)
    if not table.has_curves:
        if bench.changes_readings:
            raise InputError(
                "--initial-rates, --max-conversion, --cofactor and --dead-time apply to curves, but "
                f"{table.source} holds none. Leave them out."
            )
        return table, calibration
    if table.response == SUBSTRATE_LEFT:
        table = _made(table)
    elif table.response == RAW:
        if not set(VARIED) & set(table.columns):
            raise InputError(
                f"{table.source} doesn't say what its wells hold. Give --layout FILE; "
                f"'halfmax convert {table.source} --template' writes one to fill in."
            )
        table, found = _by_plateaus(table, bench)
        calibration = replace(found, error=math.hypot(found.error, calibration.error))
        if not table.has_curves:
            return table, calibration
    most, conversion = _most_product(table, bench), share(bench.max_conversion, "--max-conversion")
    table, cofactor = _without_apparent_cofactor(table)
    if bench.initial_rates or bench.cofactor is not None:
        reach = (conversion or USUAL_CONVERSION) * np.minimum(most, cofactor)
        return initial_rates(table, reach, _dead_time(table, bench)), calibration
    if bench.dead_time is not None:
        raise InputError("--dead-time is for --initial-rates. Whole curves have theirs fitted; see --prior dead_time.")
    if conversion is not None:
        return _until(table, conversion * np.minimum(most, cofactor), f"{conversion:.0%} conversion"), calibration
    if np.isinf(cofactor).all():
        return table, calibration
    amount = f"{np.median(cofactor):.3g} {unit_text(table.unit(table.response)) or ''}".strip()
    note = f"The signal seems to follow about {amount} of a cofactor such as NADH, which may run out first."
    if may_stop_early:
        return table.noted(f"{note} Curves are fitted whole, since a model that was given can stop early."), calibration
    table = table.noted(f"{note} If it is the enzyme that stops, give -m michaelis-menten+inactivation.")
    return _until(table, SAFE_SHARE * cofactor, f"{SAFE_SHARE:.0%} of the cofactor"), calibration


def _without_apparent_cofactor(table: Dataset) -> tuple[Dataset, Floats]:
    """And its amount in each curve, which is infinite where there is none."""
    tracks = Tracks.of(table)
    if APPARENT_COFACTOR not in table.columns:
        return table, np.full(len(tracks), np.inf)
    factor = factor_or_one(table.unit(APPARENT_COFACTOR), table.unit(table.response))
    return table.without(APPARENT_COFACTOR), factor * tracks.numbers(APPARENT_COFACTOR)


def _made(table: Dataset) -> Dataset:
    unit = table.unit(SUBSTRATE_LEFT)
    total = table.numbers("substrate") * factor_or_one(table.unit("substrate"), unit)
    made = with_readings(table, "product", -1.0, unit or table.unit("substrate"), total)
    return made.noted("The readings are of the substrate, so product is what it has fallen from its start.")


def starts_at_its_label(table: Dataset) -> bool:
    """Whether each curve's substrate is its own reading at time zero, so that it has neither baseline nor dead time."""
    if table.response != SUBSTRATE_LEFT or table.unit(SUBSTRATE_LEFT) != table.unit("substrate"):
        return False
    first = Tracks.of(table).first_rows
    return not table.numbers("time")[first].any() and np.array_equal(
        table.readings[first], table.numbers("substrate")[first]
    )


def _by_plateaus(table: Dataset, bench: Bench) -> tuple[Dataset, Calibration]:
    """A gain is known only where curves use up a known amount."""
    tracks = Tracks.of(table)
    outline = Outline.of(tracks)
    ended, rises = outline.has_ended, outline.direction * outline.rise
    substrate = tracks.numbers("substrate") if "substrate" in table.columns else np.zeros(len(tracks))
    if bench.cofactor is not None:
        cofactor = positive(bench.cofactor, "--cofactor", "200uM", concentration=True)
        if not (full := rises[ended & (rises > 0.7 * np.nanmax(rises))]).size:
            note = "No well uses the cofactor up, so its amount can't calibrate the signal: give --extinction."
            return in_signal_units(table.noted(note), bench), Calibration()
        # Some is gone before the first reading, so the largest falls come nearest.
        gain = float(np.quantile(full, 0.8)) / cofactor.value
        note = f"Wells that use up the cofactor give a signal of {gain:.3g} per {unit_text(cofactor.unit) or 'unit'}."
        error = math.hypot(0.05, float(np.log(full).std()))
        product = as_product(table, gain, cofactor.unit, from_start=True)
        return product.noted(note), Calibration(error, origin="cofactor")
    used = ended & (substrate > 0)
    if used.any() and substrate[used].max() > LEAST_RANGE * substrate[used].min():
        gain = float(np.median(rises[used] / substrate[used]))
        ratios = rises / (gain * np.where(substrate > 0, substrate, np.inf))
        if np.mean(np.abs(np.log(ratios[used])) < math.log(_ALIKE)) > 0.75 and not np.nanmedian(ratios) > _ALIKE:
            unit, signal = table.unit("substrate"), table.unit(RAW) or SIGNAL_UNIT
            note = "The signal is not calibrated, but its plateaus scale with the substrate, so its gain is fitted."
            product = with_apparent_cofactor(as_product(table, gain, unit, from_start=True))
            # Rates alone, or curves that are cut, no longer show the plateaus.
            is_whole = not bench.initial_rates and APPARENT_COFACTOR not in product.columns
            error = _GAIN_WIDTH if is_whole else math.hypot(0.03, float(np.log(ratios[used]).std()))
            return product.noted(note), Calibration(error, gain, unit and signal / unit, "plateaus")
    note = "The signal is not calibrated, so rates are in its units. Standards or --extinction convert them."
    if may_follow_cofactor(table):
        note += " It doesn't scale with the substrate, so it may follow a cofactor such as NADH; see --cofactor."
    return in_signal_units(table.noted(note), bench), Calibration()


def in_signal_units(table: Dataset, bench: Bench) -> Dataset:
    """Initial rates where nothing says how much could be made. A curve that ends shows it, or else the largest."""
    outline = Outline.of(Tracks.of(table))
    rises, ended = outline.direction * outline.rise, outline.has_ended
    most = np.where(ended, rises, np.nanmax(np.append(rises, 0)) * (1 if ended.any() else 2))
    # A curve that has slowed has used a good part of what it has, however little it rose.
    slowed = (rises > 10 * outline.noise) & (3 * outline.direction * outline.late_rise < 0.6 * rises)
    most = np.where(slowed, np.minimum(most, 1.3 * rises), most)
    rising = with_readings(table, table.response, outline.direction, table.unit(table.response))
    if outline.direction < 0:
        rising = rising.noted("The signal falls, so rates are how fast it falls.")
    conversion = share(bench.max_conversion, "--max-conversion") or USUAL_CONVERSION
    return initial_rates(rising, conversion * most, _dead_time(table, bench))


def _most_product(table: Dataset, bench: Bench) -> Floats:
    """For each curve, by whichever runs out first. A blank can be followed to its end."""
    tracks, unit = Tracks.of(table), table.unit(table.response)
    most = substrate_to_use(tracks)
    if bench.cofactor is not None:
        most = np.minimum(
            most, positive(bench.cofactor, "--cofactor", "200uM", concentration=True).in_unit(unit, "product")
        )
    outline = Outline.of(tracks)
    return np.where(outline.has_ended, np.minimum(most, np.abs(outline.rise)), most)


def _dead_time(table: Dataset, bench: Bench) -> float:
    given = Quantity.parse(0 if bench.dead_time is None else bench.dead_time, "--dead-time", "20s")
    if given.value < 0:
        raise InputError(f"{given.origin} is below zero. Give the time from mixing to the table's time zero.")
    return given.in_unit(table.unit("time"), "time")


def _until(table: Dataset, reach: Floats, limit: str) -> Dataset:
    tracks, late = Tracks.of(table), np.zeros(len(table), dtype=bool)
    starts, time = Outline.of(tracks).start, table.numbers("time")
    for track, (rows, most) in enumerate(zip(tracks.observed_rows(), reach, strict=True)):
        if (count := max(int(np.sum(table.readings[rows] - starts[track] <= most)), 3)) < len(rows):
            late[tracks.rows(track)] = time[tracks.rows(track)] >= time[rows[count]]
    return table.take(~late).noted(f"{late.sum():,} readings past {limit} are left out.")
