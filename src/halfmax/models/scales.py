"""The orders of magnitude in a table, from which default priors come. All of them change with the units."""

import math
from dataclasses import dataclass

import numpy as np

from halfmax.arrays import Floats
from halfmax.data.dataset import Dataset
from halfmax.data.tracks import Tracks
from halfmax.data.units import Unit
from halfmax.errors import InputError
from halfmax.models.dimensions import Powers
from halfmax.models.priors import Z95, Prior

# The sd of the logarithm of a default prior: 95% of it lies within a factor of 50 either way.
_WIDTH = 2.0
# A constant may lie this many times beyond the tested range of its column.
_BEYOND_RANGE = 20.0
_EXPONENT_WIDTH = 0.7


@dataclass(frozen=True)
class Scale:
    """A column's typical size, and half of the range it spans, both as logarithms."""

    centre: float
    reach: float = 0.0

    def times(self, factor: float) -> "Scale":
        return Scale(self.centre + math.log(factor), self.reach)


def signal_size(dataset: Dataset) -> float:
    return float(np.abs(dataset.readings[dataset.fitted]).max(initial=0))


def signal_span(dataset: Dataset) -> float:
    """The range of the readings, which unlike their size doesn't grow with a baseline."""
    readings = dataset.readings[dataset.fitted]
    if np.ptp(readings) == 0:
        raise InputError(
            f"Every {dataset.response} in {dataset.source} is {readings[0]:g}, so there is nothing to fit. "
            "Check that the right column was copied."
        )
    return float(np.ptp(readings))


def rate_unit(dataset: Dataset) -> Unit | None:
    if not dataset.has_curves:
        return dataset.unit(dataset.response)
    product, time = dataset.unit(dataset.response), dataset.unit("time")
    return product / time if product and time else None


def column_scale(tracks: Tracks, name: str) -> Scale:
    dataset = tracks.dataset
    if name == dataset.response or (name == "rate" and not dataset.has_curves):
        return Scale(math.log(signal_size(dataset)))
    if name == "rate":
        return Scale(math.log(_steepest_slope(tracks)))
    return scale_of(dataset.numbers(name)[dataset.fitted])


def scale_of(values: Floats) -> Scale:
    sizes = np.abs(values)
    if not sizes.any():
        return Scale(0.0)
    low, high = np.log(sizes[sizes > 0].min()), np.log(sizes.max())
    return Scale((low + high) / 2, (high - low) / 2)


def _steepest_slope(tracks: Tracks) -> float:
    """The fastest mean rate from a curve's start to where it has made half of its change."""
    dataset, slopes = tracks.dataset, []
    time = dataset.numbers("time")
    for rows in tracks.observed_rows():
        if len(rows) > 1 and (change := np.abs(dataset.readings[rows] - dataset.readings[rows[0]])).any():
            half = np.argmax(change >= change.max() / 2)
            slopes.append(change[half] / (time[rows[half]] - time[rows[0]]))
    return max(slopes, default=signal_span(dataset) / (time.max() or 1))


def log_size(powers: Powers, scales: dict[str, Scale]) -> float:
    return sum(power * scales[column].centre for column, power in powers.items())


def default_prior(powers: Powers, scales: dict[str, Scale], factor: float = 1.0) -> Prior:
    """Log-normal about the size that the columns give, and wider where they span a wide range."""
    reach = sum(abs(power) * scales[column].reach for column, power in powers.items())
    width = max(_WIDTH, (reach + math.log(_BEYOND_RANGE)) / Z95)
    return Prior.of("LogNormal", mu=log_size(powers, scales) + math.log(factor), sigma=width)


def exponent_prior() -> Prior:
    """For a Hill coefficient or a reaction order: 95% between 1/4 and 4."""
    return Prior.of("LogNormal", mu=0, sigma=_EXPONENT_WIDTH)
