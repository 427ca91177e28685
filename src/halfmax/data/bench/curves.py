"""What a raw curve shows without any model: where it starts, how far it moves, and whether it ends flat."""

from dataclasses import dataclass, replace

import numpy as np

from halfmax.arrays import Floats
from halfmax.data.dataset import Column, Dataset, Status
from halfmax.data.tracks import Tracks
from halfmax.data.units import Unit

# A curve has ended when its last third climbs at under this share of its mean pace.
_FLAT = 0.12
_CLEAR = 10
_SD_PER_SECOND_DIFFERENCE = 1.4826 / np.sqrt(6)


@dataclass(frozen=True)
class Outline:
    """For each curve; nan for one with under three readings."""

    start: Floats
    rise: Floats
    noise: Floats
    late_rise: Floats

    @staticmethod
    def of(tracks: Tracks) -> "Outline":
        table = tracks.dataset
        found = [_outline(table.numbers("time")[rows], table.readings[rows]) for rows in tracks.observed_rows()]
        return Outline(*np.array(found).T)

    @property
    def direction(self) -> int:
        """One sign for the whole assay, so that noise in an idle well doesn't turn into activity."""
        return -1 if np.nansum(self.rise) < 0 else 1

    @property
    def has_ended(self) -> np.ndarray:
        rise, late = self.direction * self.rise, self.direction * self.late_rise
        return (rise > _CLEAR * self.noise) & (3 * late < _FLAT * rise)


def _outline(time: Floats, readings: Floats) -> tuple[float, ...]:
    if len(time) < 3:
        return (np.nan,) * 4
    early, late = 1 + len(time) // 50, max(2, len(time) // 3)
    start, line = readings[:early].mean(), np.polynomial.Polynomial.fit(time[-late:], readings[-late:], 1)
    noise = _SD_PER_SECOND_DIFFERENCE * np.median(np.abs(np.diff(readings, 2)))
    return start, line(time[-1]) - start, noise, (line(time[-1]) - line(time[0])) / 3


def with_readings(table: Dataset, name: str, factor: float, unit: Unit | None, zero: Floats | float = 0.0) -> Dataset:
    """The readings less `zero`, times a factor, under a new name. A factor below zero turns limits round."""
    columns = dict(table.without(table.response).columns)
    status = table.status.copy()
    if factor < 0:
        status[table.status == Status.ABOVE], status[table.status == Status.BELOW] = Status.BELOW, Status.ABOVE
    columns[name] = Column((table.readings - zero) * factor, unit)
    return replace(table, columns=columns, response=name, status=status)


def as_product(table: Dataset, gain: float, unit: Unit | None, *, from_start: bool) -> Dataset:
    """A baseline is fitted anyway. Taking off about the first reading only makes curves start near zero."""
    tracks = Tracks.of(table)
    outline = Outline.of(tracks)
    start = np.nan_to_num(outline.start - 0.5 * outline.direction * outline.noise - 1e-9 * outline.rise)
    zero = start[tracks.track_of_row] if from_start or outline.direction < 0 else 0.0
    product = with_readings(table, "product", outline.direction / gain, unit, zero)
    return product.noted("The signal falls, so product is how far it has fallen.") if outline.direction < 0 else product
