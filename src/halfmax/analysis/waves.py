"""Residuals that run in waves along their curves, where the error model takes them as independent."""

import math

import numpy as np
from scipy import special

from halfmax.analysis.finding import FALSE_ALARMS
from halfmax.arrays import Floats
from halfmax.data.tracks import Tracks


def has_waves(tracks: Tracks, residuals: Floats) -> bool:
    rows = tracks.order[tracks.dataset.observed[tracks.order]]
    pairs = np.diff(tracks.track_of_row[rows]) == 0
    # By signs, so that a few large residuals or one noisy curve can't decide it.
    agreement = np.sum(np.sign(residuals[rows[1:]] * residuals[rows[:-1]])[pairs])
    return bool(agreement > -special.ndtri(FALSE_ALARMS) * np.sqrt(pairs.sum()))


def readings_per_independent(tracks: Tracks, residuals: Floats) -> float:
    """How many readings are worth one, by batch means: n readings go into about the cube root of n batches."""
    curves = [residuals[rows] for rows in tracks.observed_rows() if len(rows)]
    batches = [each for curve in curves for each in np.array_split(curve, math.ceil(len(curve) ** (1 / 3)))]
    return max(1.0, float(sum(each.sum() ** 2 for each in batches) / sum(curve @ curve for curve in curves)))
