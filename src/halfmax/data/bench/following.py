"""What a curve follows, and so what is fitted: product, product of a fitted gain, or initial rates."""

import math
from dataclasses import replace

import numpy as np

from halfmax.arrays import Floats
from halfmax.data.bench.curves import Outline, as_product, with_readings
from halfmax.data.bench.options import Bench, Calibration, positive, share
from halfmax.data.bench.rates import USUAL_CONVERSION, initial_rates
from halfmax.data.dataset import RAW, SUBSTRATE_LEFT, Dataset
from halfmax.data.tracks import Tracks
from halfmax.data.units import Quantity, Unit, factor_or_one, unit_text
from halfmax.errors import InputError

# The sd of the log of a fitted gain about the one that the plateaus suggest.
_GAIN_WIDTH = 0.5
# Plateaus scale with the substrate if most are within this factor of that, over at least this range of it.
_ALIKE, _LEAST_RANGE = 1.35, 1.9


def as_fitted(table: Dataset, bench: Bench) -> tuple[Dataset, Calibration]:
    calibration = Calibration(share(bench.calibration_error, "--calibration-error") or 0.0)
    if not table.has_curves:
        if bench != Bench(calibration_error=bench.calibration_error):
            raise InputError(
                "--initial-rates, --max-conversion, --cofactor and --dead-time apply to curves, but "
                f"{table.source} holds none. Leave them out."
            )
        return table, calibration
    if table.response == SUBSTRATE_LEFT:
        table = _made(table)
    elif table.response == RAW:
        if not {"substrate", "inhibitor", "dose", "ligand", "ph"} & set(table.columns):
            raise InputError(
                f"{table.source} doesn't say what its wells hold. Give --layout FILE; "
                f"'halfmax convert {table.source} --template' writes one to fill in."
            )
        table, found = _by_plateaus(table, bench)
        calibration = replace(found, error=math.hypot(found.error, calibration.error))
        if not table.has_curves:
            return table, calibration
    if bench.initial_rates or bench.cofactor is not None:
        conversion = share(bench.max_conversion, "--max-conversion") or USUAL_CONVERSION
        return initial_rates(table, conversion * _most_product(table, bench), _dead_time(table, bench)), calibration
    if bench.dead_time is not None:
        raise InputError("--dead-time is for --initial-rates. Whole curves have theirs fitted; see --prior dead_time.")
    return _until_conversion(table, bench), calibration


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
        return as_product(table, gain, cofactor.unit, from_start=True).noted(note), Calibration(error)
    used = ended & (substrate > 0)
    if used.any() and substrate[used].max() > _LEAST_RANGE * substrate[used].min():
        gain = float(np.median(rises[used] / substrate[used]))
        ratios = rises / (gain * np.where(substrate > 0, substrate, np.inf))
        if np.mean(np.abs(np.log(ratios[used])) < math.log(_ALIKE)) > 0.75 and not np.nanmedian(ratios) > _ALIKE:
            unit, signal = table.unit("substrate"), table.unit(RAW) or Unit((("signal", 1),))
            note = "The signal is not calibrated, but its plateaus scale with the substrate, so its gain is fitted."
            # Rates alone no longer show the plateaus.
            scatter = math.hypot(0.03, float(np.log(ratios[used]).std()))
            calibration = Calibration(scatter if bench.initial_rates else _GAIN_WIDTH, gain, unit and signal / unit)
            return as_product(table, gain, unit, from_start=True).noted(note), calibration
    note = "The signal is not calibrated, so rates are in its units. Standards or --extinction convert them."
    return in_signal_units(table.noted(note, *cofactor_notes(table)), bench), Calibration()


def cofactor_notes(table: Dataset) -> list[str]:
    tracks = Tracks.of(table)
    if "substrate" not in table.columns or not _may_follow_cofactor(Outline.of(tracks), tracks.numbers("substrate")):
        return []
    return [
        "The signal doesn't scale with the substrate, so it may follow a cofactor such as NADH that runs out "
        "first. Give its amount with --cofactor, or limit how much of each curve counts with --max-conversion."
    ]


def _may_follow_cofactor(outline: Outline, substrate: Floats) -> bool:
    """Curves end alike, or a falling signal starts alike, whatever the substrate."""
    signs = [(outline.has_ended, np.abs(outline.rise))]
    signs += [(outline.start > 0, outline.start)] if outline.direction < 0 else []
    for wells, sizes in signs:
        wells = wells & (substrate > 0)
        if wells.any() and substrate[wells].max() > _LEAST_RANGE * substrate[wells].min():
            high = wells & (substrate >= np.median(np.unique(substrate[wells])[:-1]))
            if np.polyfit(np.log(substrate[high]), np.log(sizes[high]), 1)[0] < 0.4:
                return True
    return False


def in_signal_units(table: Dataset, bench: Bench) -> Dataset:
    """Initial rates where nothing says how much could be made. A curve that ends shows it, or else the largest."""
    outline = Outline.of(Tracks.of(table))
    rises, ended = outline.direction * outline.rise, outline.has_ended
    most = np.where(ended, rises, np.nanmax(np.append(rises, 0)) * (1 if ended.any() else 2))
    # A curve that has slowed has used a good part of what it has, however little it rose.
    slowed = (rises > 10 * outline.noise) & (3 * outline.direction * outline.late_rise < 0.6 * rises)
    most = np.where(slowed, np.minimum(most, 1.3 * rises), most)
    rising = with_readings(table, table.response, outline.direction, table.unit(table.response))
    rising = rising.noted(*["The signal falls, so rates are how fast it falls."] * (outline.direction < 0))
    conversion = share(bench.max_conversion, "--max-conversion") or USUAL_CONVERSION
    return initial_rates(rising, conversion * most, _dead_time(table, bench))


def _most_product(table: Dataset, bench: Bench) -> Floats:
    """For each curve, by whichever runs out first. A blank can be followed to its end."""
    tracks, unit = Tracks.of(table), table.unit(table.response)
    most = np.full(len(tracks), np.inf)
    for name in (name for name in ("substrate", "substrate_b") if name in table.columns):
        amounts = tracks.numbers(name) * factor_or_one(table.unit(name), unit)
        most = np.minimum(most, np.where(amounts > 0, amounts, np.inf))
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


def _until_conversion(table: Dataset, bench: Bench) -> Dataset:
    if (conversion := share(bench.max_conversion, "--max-conversion")) is None:
        return table
    tracks, late = Tracks.of(table), np.zeros(len(table), dtype=bool)
    starts, time = Outline.of(tracks).start, table.numbers("time")
    for track, (rows, most) in enumerate(zip(tracks.observed_rows(), _most_product(table, bench), strict=True)):
        if (count := max(int(np.sum(table.readings[rows] - starts[track] <= conversion * most)), 3)) < len(rows):
            late[tracks.rows(track)] = time[tracks.rows(track)] >= time[rows[count]]
    return table.take(~late).noted(f"{late.sum():,} readings past {conversion:.0%} conversion are left out.")
