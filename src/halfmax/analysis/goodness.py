"""How closely a fit follows the readings."""

from dataclasses import dataclass

import numpy as np

from halfmax.arrays import Floats
from halfmax.inference.fit import Fit

# The mean of 400 draws is within 5% of the curve's own uncertainty. Large tables have narrow curves and take fewer.
_MOST_DRAWS, _LEAST_DRAWS, _VALUES = 400, 10, 2_000_000


@dataclass(frozen=True)
class RSquared:
    """The share of the readings' variance that the posterior mean curve explains. None if they don't vary."""

    overall: float | None
    by_curve: dict[str, float | None]


def mean_prediction(fit: Fit, *, as_diluted: bool = False) -> Floats:
    """For the labelled concentrations, or for those that the fit takes the dilution series to have had."""
    draws = int(np.clip(_VALUES // len(fit.data), _LEAST_DRAWS, _MOST_DRAWS))
    if as_diluted:
        problem, values = fit.carried_to(None, draws)
        return problem.predict(values).mean(axis=0)
    return fit.predict(draws=draws).mean(axis=0)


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
