"""End points as concentrations, by the standards of their own plate."""

from dataclasses import replace

import numpy as np

from halfmax.data.bench.calibrating import from_standards, standards_column
from halfmax.data.bench.curves import with_readings
from halfmax.data.bench.serving import plates_of
from halfmax.data.bench.well_roles import SAMPLE, STANDARD, roles_by_row
from halfmax.data.dataset import Dataset, rows_by_label
from halfmax.errors import InputError, plural

# Up to this conversion, product over time is within about 5% of the initial rate.
_LINEAR_UP_TO = 0.1


def as_concentrations(table: Dataset) -> tuple[Dataset, float]:
    """With the largest error of a plate's slope. Colour develops differently on each plate, so none lends its line."""
    readings, status, gains, notes = table.readings.copy(), table.status.copy(), [], []
    for label, rows in rows_by_label(plates_of(table)).items():
        plate = replace(table.take(rows), source=f"{table.source} (plate {label})" if label else table.source)
        roles = roles_by_row(plate)
        known = (roles == STANDARD) & plate.observed
        gain, amounts = from_standards(plate, known), plate.numbers(standards_column(plate, known))[known]
        slope = gain.size * np.sign(np.cov(amounts, plate.readings[known])[0, 1])
        # The lowest standards fix the zero best, since scatter grows with the amount.
        zero = plate.readings[known][amounts == amounts.min()].mean() - slope * amounts.min()
        plate = with_readings(plate, plate.response, 1 / slope, gain.unit, zero)
        readings[rows], status[rows] = plate.readings, plate.status
        gains.append(gain)
        notes.append(f"Plate {label}: {gain.note}" if label else gain.note)
        if beyond := int(np.sum((roles == SAMPLE) & plate.observed & (plate.readings > amounts.max()))):
            notes.append(f"The line is extended past the highest standard for {plural(beyond, 'sample')}.")
    table = replace(table.with_column(table.response, readings, gains[0].unit), status=status)
    return table.noted(*notes, "The end points are now concentrations."), max(each.error for each in gains)


def check_conversion(table: Dataset) -> None:
    """Calibrated end points stand for rates only while little of the substrate is used."""
    if table.response != "response" or "substrate" not in table.columns:
        return
    unit, wanted, substrate = table.unit("response"), table.unit("substrate"), table.numbers("substrate")
    levels = np.unique(substrate[table.observed & (substrate > 0)])
    if len(levels) < 2 or not (factor := unit and wanted and unit.factor_to(wanted)):
        return
    shares = (
        factor * np.array([table.readings[table.observed & (substrate == each)].mean() for each in levels]) / levels
    )
    if shares.max() > _LINEAR_UP_TO:
        last = levels[shares > _LINEAR_UP_TO].max()
        rest = f" Or fit the rest, with --where 'substrate>{last:g}'." if last < levels[-1] else ""
        raise InputError(
            f"At {levels[shares.argmax()]:g} {wanted} of substrate, the end points of {table.source} are "
            f"{shares.max():.0%} of it, so they are no initial rates. Stop the reaction below {_LINEAR_UP_TO:.0%}, "
            f"or read it over time.{rest}"
        )
