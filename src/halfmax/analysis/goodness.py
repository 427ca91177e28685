"""How closely a fit follows the readings."""

from dataclasses import dataclass

import numpy as np

from halfmax.arrays import Floats
from halfmax.inference.fit import Fit

# The mean of this many draws is within a few percent of the curve's own uncertainty.
_DRAWS = 1000
_VALUES_AT_ONCE = 2_000_000


@dataclass(frozen=True)
class RSquared:
    """The share of the readings' variance that the posterior mean curve explains. None if they don't vary."""

    overall: float | None
    by_curve: dict[str, float | None]


def mean_prediction(fit: Fit) -> Floats:
    values = fit.values[:: max(1, len(fit.values) // _DRAWS)]
    batches = np.array_split(values, min(len(values), 1 + len(values) * len(fit.data) // _VALUES_AT_ONCE))
    return np.asarray(sum(fit.problem.predict(batch).sum(axis=0) for batch in batches) / len(values))


def r_squared(fit: Fit, expected: Floats) -> RSquared:
    data, tracks = fit.data, fit.problem.tracks
    readings, errors = data.readings[data.observed], (data.readings - expected)[data.observed]

    def by_group(group: np.ndarray, count: int) -> list[float | None]:
        means = np.bincount(group, readings, count) / np.maximum(np.bincount(group, minlength=count), 1)
        total, left = np.bincount(group, (readings - means[group]) ** 2, count), np.bincount(group, errors**2, count)
        floor = (1e-12 * means) ** 2
        return [float(1 - a / b) if b > c else None for a, b, c in zip(left, total, floor, strict=True)]

    wells = tracks.well_of_row[data.observed]
    by_curve = dict(zip(tracks.wells, by_group(wells, len(tracks.wells)), strict=True)) if data.has_curves else {}
    return RSquared(by_group(np.zeros_like(wells), 1)[0], by_curve)
