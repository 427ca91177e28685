"""The wells that serve others, put to use: blanks, standards and controls. It comes before any split into groups."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from halfmax.arrays import Floats
from halfmax.data.bench.blanks import minus_blanks
from halfmax.data.bench.calibrating import Gain, from_extinction, from_standards
from halfmax.data.bench.cofactors import with_apparent_cofactor
from halfmax.data.bench.controls import as_inhibition
from halfmax.data.bench.curves import as_product, with_readings
from halfmax.data.bench.end_points import as_concentrations
from halfmax.data.bench.following import in_signal_units
from halfmax.data.bench.options import Bench, share
from halfmax.data.bench.well_roles import AMOUNTS, BLANK, EXCLUDED, HIGH, LOW, ROLE, SAMPLE, STANDARD, roles_by_row
from halfmax.data.dataset import RAW, Dataset
from halfmax.data.headers import find_column
from halfmax.data.joining import ABSENT_IS_ZERO
from halfmax.data.units import TIME_SYMBOLS, Unit
from halfmax.errors import InputError, listing


def corrected(table: Dataset, bench: Bench, grouping: Sequence[str]) -> tuple[Dataset, Bench]:
    """The samples alone, and what is left to do: the options for that, with the calibration's error."""
    roles = roles_by_row(table)
    words = set(table.labels(ROLE)) - {""} if ROLE in table.columns else set()
    is_plain = bool(np.all(roles == SAMPLE)) and words != {SAMPLE}
    if is_plain and bench.extinction is None and bench.path_length is None:
        return table, bench
    if not is_plain:
        table = _with_amounts(table)
        if table.response == RAW and "enzyme" in table.columns and np.any(table.numbers("enzyme") > 0):
            roles = np.where((roles == SAMPLE) & (table.numbers("enzyme") == 0), BLANK, roles)
        table = _without(table.with_column(ROLE, roles), EXCLUDED)
    gain, error, has_controls = _gain(table, bench), 0.0, HIGH in roles or LOW in roles
    # Percent inhibition is the same on any scale.
    if is_end_point := STANDARD in roles and table.response == "response" and not has_controls:
        table, error = as_concentrations(table)
    table = _without(table, STANDARD)
    as_read = table.readings[roles_by_row(table) != BLANK]
    if has_blanks := BLANK in roles:
        table = _without(minus_blanks(table, table.labels(ROLE) == BLANK), BLANK)
        if is_end_point and np.nansum(table.readings) < 0:
            table = with_readings(table, table.response, -1.0, table.unit(table.response))
            table = table.noted("The samples hold less than the blanks, so the response is how much was used.")
    bench = replace(bench, extinction=None, path_length=None)
    if has_controls:
        table = _with_controls(table, bench, grouping, has_blanks=has_blanks)
        gain, bench = None, Bench()
    table = _complete(table if is_plain else table.without(ROLE, STANDARD))
    if gain:
        table, error = _calibrated(table, gain, as_read, has_blanks=has_blanks), gain.error
    if error:
        error = math.hypot(error, share(bench.calibration_error, "--calibration-error") or 0)
        bench = replace(bench, calibration_error=error)
    return table, bench


def _with_amounts(table: Dataset) -> Dataset:
    """As numbers, since a well that serves others leaves some of them empty."""
    for name in (name for name in AMOUNTS if name in table.columns and table.columns[name].values.dtype == object):
        amounts, given = np.full(len(table), np.nan), table.labels(name) != ""
        amounts[given] = table.take(given).numbers(name)
        table = table.with_column(name, amounts, table.unit(name))
    return table


def _without(table: Dataset, role: str) -> Dataset:
    if not (rows := roles_by_row(table) == role).any():
        return table
    if rows.all():
        raise InputError(f"{table.source} has no sample wells. Give some a concentration in the layout.")
    wells = listing(dict.fromkeys(table.labels("curve")[rows]), 6) if "curve" in table.columns else f"{rows.sum()} rows"
    kept = table.take(~rows)
    return kept.noted(f"Excluded, or not in the layout: {wells}.") if role == EXCLUDED else kept


def _gain(table: Dataset, bench: Bench) -> Gain | None:
    is_standard, by_extinction = roles_by_row(table) == STANDARD, (bench.extinction, bench.path_length) != (None, None)
    if is_standard.any() and by_extinction:
        raise InputError(f"{table.source} has standards, and --extinction is given too. Use one of them.")
    if is_standard.any() and table.response == "response":
        return None
    if (is_standard.any() and table.response != RAW) or (by_extinction and table.response not in (RAW, "rate")):
        raise InputError(
            f"{table.source} holds {table.response}, not a signal over time, so it can't be calibrated. If it is one, "
            "head its column 'signal'. Otherwise leave out --extinction, or mark the standards as excluded."
        )
    if is_standard.any():
        return from_standards(table, is_standard)
    return from_extinction(table, bench) if by_extinction else None


def _calibrated(table: Dataset, gain: Gain, as_read: Floats, *, has_blanks: bool) -> Dataset:
    table = table.noted(gain.note)
    if table.has_curves:
        product = as_product(table, gain.size, gain.unit, from_start=not has_blanks)
        return with_apparent_cofactor(product, as_read / gain.size)
    per_time = Unit(tuple(each for each in (table.unit("rate") or Unit()).powers if each[0] in TIME_SYMBOLS))
    sign = -1 if np.nansum(table.readings) < 0 else 1
    unit = gain.unit * per_time if gain.unit and per_time.powers else None
    rates = with_readings(table, "rate", sign / gain.size, unit)
    return rates.noted("The signal falls.") if sign < 0 else rates


def _with_controls(table: Dataset, bench: Bench, grouping: Sequence[str], *, has_blanks: bool) -> Dataset:
    """High controls become each group's readings at zero dose."""
    dose = next((name for name in ("inhibitor", "dose") if name in table.columns), None)
    if dose is None:
        raise InputError(
            f"{table.layout or table.source} has controls but no inhibitor. Title the doses like 'inhibitor (nM)', or "
            "mark those wells otherwise."
        )
    # An empty amount is -1 for a while, since nan differs from itself and a curve's amounts must be constant.
    filled, held = table, [name for name in AMOUNTS if name in table.columns]
    for name in held:
        filled = filled.with_column(name, np.nan_to_num(table.columns[name].values, nan=-1), table.unit(name))
    if table.has_curves:
        filled = in_signal_units(filled, bench)
    for name in held:
        filled = filled.with_column(name, np.where((own := filled.numbers(name)) < 0, np.nan, own), filled.unit(name))
    columns = [found for word in grouping if (found := find_column(word, table.names))]
    return as_inhibition(filled, dose, columns, has_blanks=has_blanks)


def _complete(table: Dataset) -> Dataset:
    """A sample with no inhibitor given has none. Any other amount must be given for all samples, or for none."""
    for name in (name for name in table.names if name != table.response):
        values = table.columns[name].values
        empty = values == "" if values.dtype == object else np.isnan(values)
        if empty.all():
            table = table.without(name)
        elif empty.any() and name in (*ABSENT_IS_ZERO, "dose") and values.dtype != object:
            table = table.with_column(name, np.nan_to_num(values), table.unit(name))
            table = table.noted(f"Samples with no {name.replace('_', ' ')} given are taken to have none.")
        elif empty.any() and name in AMOUNTS:
            row = int(empty.argmax())
            well = f"Well {table.labels('curve')[row]}" if "curve" in table.columns else table.place(row)
            raise InputError(f"{well} is a sample with no {name}. Give it one in the layout, or another role.")
    # As a stored table will give them back.
    for name in (name for name in ("dose", "ligand") if name in table.columns):
        table = table.with_column(name, table.labels(name), table.unit(name))
    return table
