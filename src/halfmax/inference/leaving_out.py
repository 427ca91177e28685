"""How well the rest of the data predict each unit: a rate, or a whole curve."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from halfmax.arrays import Floats
from halfmax.engine.problem import Problem
from halfmax.inference.evidence import log_mean
from halfmax.inference.fit import Fit, fit_problem
from halfmax.inference.sampling import TooCostlyError
from halfmax.inference.whitening import from_draws

_INNER_DRAWS = 8
_INNER_DEGREES = 6
# Draws are thinned to keep to about this many predicted readings, but never below the least that can show a tail.
_WORK, _LEAST_DRAWS = 1e7, 800


@dataclass(frozen=True)
class Refit:
    """The unit's log predictive density, and the fit without it."""

    elpd: float
    fit: Fit


def unit_scores(fit: Fit, most: float = np.inf) -> Floats:
    """The log likelihood of each unit by draw, with a curve's own parameters integrated out."""
    problem = fit.problem
    affordable = _WORK / problem.work / (_INNER_DRAWS if problem.layout.per_curve else 1)
    values = fit.thinned(max(_LEAST_DRAWS, int(min(affordable, most))))
    if problem.layout.per_curve:
        return _integrated(problem, values, fit.settings.random("own parameters"))[:, fit.units]
    return problem.log_likelihood(values)[:, fit.units]


def _integrated(problem: Problem, values: Floats, rng: np.random.Generator) -> Floats:
    """Importance sampling of all curves' own parameters at once, from their regression on the shared ones.

    Each draw's own values are among its inner draws, which makes the reciprocal of the result unbiased. That is what
    leaving out needs.
    """
    shared, own, mean = problem.layout.shared, problem.layout.per_curve, values.mean(axis=0)
    sds = values.std(axis=0)
    # A value that its prior pins, as p0 without substrate, has nothing to integrate.
    free = (sds[shared:] > 1e-12 * np.abs(mean[shared:])).reshape(-1, own)
    sds[shared:][~free.ravel()] = 1
    standard = (values - mean) / sds
    standard[:, shared:] += np.where(free.ravel(), 0, rng.standard_normal(standard[:, shared:].shape))
    blocks = from_draws(problem.layout, standard)
    centres = np.einsum("cij,jn->nci", blocks.coupling, np.linalg.solve(blocks.shared, standard[:, :shared].T))
    offsets = standard[:, shared:].reshape(centres.shape) - centres
    inverse, counts = np.linalg.inv(blocks.own), free.sum(axis=1)
    constant = np.linalg.slogdet(blocks.own)[1] + np.log(sds[shared:]).reshape(-1, own).sum(axis=1)
    constant += _student_constant(counts)
    scores, trial = [], values.copy()
    for number in range(_INNER_DRAWS):
        if number:
            stretch = np.sqrt(_INNER_DEGREES / rng.chisquare(_INNER_DEGREES, (*centres.shape[:2], 1)))
            offsets = np.einsum("cij,ncj->nci", blocks.own, stretch * rng.standard_normal(centres.shape))
            moved = mean[shared:] + sds[shared:] * (centres + offsets).reshape(len(values), -1)
            trial[:, shared:] = np.where(free.ravel(), moved, values[:, shared:])
        squares = np.sum(free * np.einsum("cij,ncj->nci", inverse, offsets) ** 2, axis=-1)
        priors = np.sum(np.where(free, problem.log_priors(trial)[:, shared:].reshape(centres.shape), 0), axis=-1)
        proposal = -(_INNER_DEGREES + counts) / 2 * np.log1p(squares / _INNER_DEGREES) - constant
        scores.append(problem.log_likelihood(trial) + priors - proposal)
    return log_mean(np.array(scores), axis=0)


def _student_constant(sizes: np.ndarray) -> Floats:
    return (
        special.gammaln(_INNER_DEGREES / 2)
        - special.gammaln((_INNER_DEGREES + sizes) / 2)
        + sizes / 2 * np.log(_INNER_DEGREES * np.pi)
    )


def refit_without(fit: Fit, unit: int) -> Refit | None:
    """The predictive density is the ratio of two evidences, which holds however far the unit moves the posterior."""
    well = fit.units[unit]
    rest = fit.problem.without(well)
    # Both evidences must count every mode, so those are searched for afresh.
    near = None if rest.layout.per_curve or fit.diagnostics.modes > 1 else fit.values
    try:
        refit = fit_problem(rest, replace(fit.settings, sampler="auto", draws=150), rough=True, near=near)
    except TooCostlyError:
        return None
    if not refit.diagnostics.roughly_right or fit.evidence is None or refit.evidence is None:
        return None
    # An empty well still scores the prior chance of its kind.
    empty = float(rest.log_likelihood(refit.values[:1])[0, well])
    return Refit(fit.evidence.log - refit.evidence.log + empty, refit)
