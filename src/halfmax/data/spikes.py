"""Single wild readings in a curve, as a bubble or a speck gives. They are found without any model."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from halfmax.arrays import Flags, Floats
from halfmax.data.dataset import Dataset, Status
from halfmax.data.tracks import Tracks

_LEAST_READINGS = 10
_NEIGHBOURHOOD = 15
# In sds of the readings' scatter, itself estimated. Clean data pass this about once in a million readings.
_THRESHOLD = 7.0
_SD_PER_MEDIAN = 1.4826


def without_spikes(dataset: Dataset) -> Dataset:
    tracks, time = Tracks.of(dataset), dataset.numbers("time")
    spikes = np.zeros(len(dataset), dtype=bool)
    for rows in tracks.observed_rows():
        if len(rows) >= _LEAST_READINGS:
            spikes[rows[1:-1]] = _spikes(time[rows], dataset.readings[rows])
    return dataset.with_status(spikes, Status.SPIKE)


def _spikes(time: Floats, readings: Floats) -> Flags:
    """A spike stands off the line through its neighbours, and pulls both of them the other way. A bend doesn't."""
    share = (time[1:-1] - time[:-2]) / (time[2:] - time[:-2])
    off = readings[1:-1] - (1 - share) * readings[:-2] - share * readings[2:]
    size = np.abs(off)
    nearby = np.median(sliding_window_view(np.pad(size, _NEIGHBOURHOOD // 2, "reflect"), _NEIGHBOURHOOD), axis=1)
    # Readings rounded to few digits often lie exactly on a line, and one step of the last digit is no spike.
    steps = np.abs(np.diff(np.unique(readings)))
    scatter = np.maximum(_SD_PER_MEDIAN * np.maximum(nearby, np.median(size)), steps.min() / 2 if len(steps) else 0)
    around = np.pad(off, 1, constant_values=np.nan)
    pulled = ~(around[:-2] * off > -0.1 * off**2) & ~(around[2:] * off > -0.1 * off**2)
    largest = ~(np.abs(around[:-2]) > size) & ~(np.abs(around[2:]) > size)
    return np.asarray((size > _THRESHOLD * scatter) & pulled & largest)
