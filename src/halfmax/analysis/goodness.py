"""How closely a fit follows the readings."""

from dataclasses import dataclass

import numpy as np

from halfmax.arrays import Floats
from halfmax.inference.fit import Fit, remembered
from halfmax.models.dilution import SPREAD as DILUTION

# The mean of 400 draws is within 5% of the curve's own uncertainty. Large tables have narrow curves and take fewer.
_MOST_DRAWS, _LEAST_DRAWS, _VALUES = 400, 10, 2_000_000


@dataclass(frozen=True)
class RSquared:
    """The share of the readings' variance that the posterior mean curve explains. None if they don't vary.

    Several signals count alike, whatever their units. `sum_of_squares` is that of the plain residuals.
    """

    overall: float | None
    by_curve: dict[str, float | None]
    by_signal: dict[str, float | None]
    sum_of_squares: float


@remembered
def mean_prediction(fit: Fit, *, as_diluted: bool = False) -> Floats:
    """For the labelled concentrations, or for those that the fit takes the dilution series to have had."""
    draws = fit.problem.affordable(int(np.clip(_VALUES // len(fit.data), _LEAST_DRAWS, _MOST_DRAWS)))
    if as_diluted and DILUTION not in fit.problem.layout.blocks:
        return mean_prediction(fit)
    problem, values = (fit.carried_to if as_diluted else fit.as_labelled)(None, draws)
    return problem.expected(values).mean(axis=0)


def r_squared(fit: Fit, expected: Floats) -> RSquared:
    data, tracks = fit.data, fit.problem.tracks
    readings, errors = data.readings[data.observed], (data.readings - expected)[data.observed]

    signal = np.argmax([data.of_signal(name)[data.observed] for name in data.signals], axis=0)

    def by_group(group: np.ndarray, count: int) -> list[list[float | None]]:
        """For each group, that of each signal."""
        cell, cells = group * len(data.signals) + signal, count * len(data.signals)
        means = np.bincount(cell, readings, cells) / np.maximum(np.bincount(cell, minlength=cells), 1)
        total, left = np.bincount(cell, (readings - means[cell]) ** 2, cells), np.bincount(cell, errors**2, cells)
        floor = (1e-12 * means) ** 2
        shares = [float(1 - a / b) if b > c else None for a, b, c in zip(left, total, floor, strict=True)]
        return [shares[first : first + len(data.signals)] for first in range(0, cells, len(data.signals))]

    wells = tracks.well_of_row[data.observed]
    by_curve = zip(tracks.wells, map(_mean, by_group(wells, len(tracks.wells))), strict=True) if data.has_curves else ()
    [whole] = by_group(np.zeros_like(wells), 1)
    return RSquared(_mean(whole), dict(by_curve), dict(zip(data.signals, whole, strict=True)), float(errors @ errors))


def _mean(shares: list[float | None]) -> float | None:
    known = [share for share in shares if share is not None]
    return sum(known) / len(known) if known else None
