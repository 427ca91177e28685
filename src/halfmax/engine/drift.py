"""Each well's drift, recovered from its residuals."""

import numpy as np

from halfmax.arrays import Floats
from halfmax.engine.wells import PlateProblem
from halfmax.models.noise import drift_scale, white_scale


def fitted_drift(problem: PlateProblem, values: Floats) -> Floats:
    """The mean drift at each row, beyond the well's straight-line trend, given these values of the parameters."""
    from scipy.linalg import solveh_banded

    errors, tracks, data, explicit = problem.model.errors, problem.tracks, problem.dataset, problem.explicit
    wells = problem.with_effects(values, problem.well_posterior(values).mean)
    expected, terms, order = np.nan_to_num(explicit.predict(wells)), explicit.terms(wells), tracks.order
    steady = drift_scale(errors, tracks, expected, terms)[order]
    weights = (data.observed / white_scale(errors, expected, terms) ** 2)[order] * steady**2
    # An Ornstein-Uhlenbeck process has a tridiagonal precision.
    gaps = np.where(np.diff(tracks.track_of_row[order]) == 0, np.diff(data.numbers("time")[order]), np.inf)
    kept = np.exp(-np.maximum(gaps / terms["drift_time"], 1e-9))
    carried = kept**2 / (1 - kept**2)
    diagonal = 1 + np.append(carried, 0) + np.append(0, carried) + weights
    residuals = np.where(data.observed, data.readings - expected, 0)[order]
    drift = np.empty(len(data))
    drift[order] = solveh_banded([np.append(0, -kept / (1 - kept**2)), diagonal], weights * residuals)
    return drift
