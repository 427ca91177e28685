"""Which constants the data fix, and which only repeat their prior.

A positive constant is undetermined when priors three times as wide move an end of its interval more than twofold.
"""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from halfmax.analysis.goodness import mean_prediction
from halfmax.analysis.several_modes import fitted_constants, separate_modes
from halfmax.analysis.waves import has_waves, readings_per_independent
from halfmax.arrays import Floats
from halfmax.inference.diagnostics import normalised
from halfmax.inference.estimates import INTERVAL, Estimate, summarise, variables
from halfmax.inference.fit import Fit
from halfmax.inference.modes import find_modes, settled
from halfmax.inference.ridges import LOOSE
from halfmax.inference.sample import Progress
from halfmax.inference.widening import WIDER, optional_terms, refit_wider, widened_names, widened_problem
from halfmax.models.priors import Z95

_FOLD = 2.0
# This many of the fit's draws are matched to the refit's modes, which must keep this many of theirs.
_MATCHED, _LEAST_KEPT = 200, 50
_NARROWER = 0.5
_STAGES = 3


def with_determination(fit: Fit, progress: Progress) -> Fit:
    fit = _under_wider_priors(fit, progress)
    is_tested = fit.model.is_scheme and fit.data.has_curves and not fit.model.effects and fit.diagnostics.passed
    return _despite_waves(fit) if is_tested else fit


def _despite_waves(fit: Fit) -> Fit:
    """A scheme's many constants can follow a wave in the residuals, and would then seem to be fixed by it.

    So one is open if twice as far out the fit is worse by no more than chance, counting only independent readings.
    """
    problem, values, rng = fit.problem, np.median(fit.values, axis=0), fit.settings.random("waves")
    expected = mean_prediction(fit)
    residuals = (fit.data.readings - expected) / problem.noise_scale(values, expected)
    if not has_waves(problem.tracks, residuals):
        return fit
    points, parameters = problem.to_points(fit.values), dict(fit.parameters)
    [peak, *_] = find_modes(problem, rng, points[:1])
    least = peak.log_density - Z95**2 / 2 * readings_per_independent(problem.tracks, residuals)

    def is_open(position: int, value: float) -> bool:
        start = np.abs(np.log(fit.values[:, position] / value)).argmin()
        point, moved = points[start], fit.values[start].copy()
        moved[position] = value
        if not np.isfinite(target := problem.to_points(moved)[position]):
            return False
        # In stages, so that the rest can follow a curved ridge.
        for stage in np.linspace(point[position], target, _STAGES + 1)[1:]:
            point = settled(problem, np.where(np.arange(len(point)) == position, stage, point), position)
        return bool(problem.log_density(point) > least)

    for name in widened_names(fit.model):
        block = problem.layout.blocks[name]
        if block.parameter.role == "constant" and not block.levels and (own := parameters[name]).determined:
            ends = own.lower / _FOLD, own.upper * _FOLD
            # Its other end is too narrow as well, and so is no bound.
            parameters[name] = replace(own, determined=not any(is_open(int(block.positions[0]), end) for end in ends))
    return replace(fit, parameters=parameters)


def _under_wider_priors(fit: Fit, progress: Progress) -> Fit:
    names, optional = widened_names(fit.model), optional_terms(fit.model)
    # A compound whose IC50 lies outside its doses has nothing more to judge.
    inactive = not fit.model.group and not all(each.determined for each in fit.parameters.values())
    if not names or inactive or not fit.diagnostics.passed or _plainly_fixed(fit, names):
        return fit
    refit = refit_wider(fit, progress)
    wide = _in_own_modes(fit, refit) if refit and refit.diagnostics.roughly_right else _extrapolated(fit)
    tested = [
        label
        for each in variables(fit.problem)
        if each.role != "well" and each.name not in optional
        for label in each.labels
    ]
    judged = {label: _judged(fit.parameters[label], wide[label]) for label in tested}
    return replace(fit, parameters={**fit.parameters, **judged}, wider=refit)


def _in_own_modes(fit: Fit, refit: Fit) -> Mapping[str, Estimate]:
    """A mode that the user's priors ruled out, such as a mirror image, says nothing of how well the rest is fixed."""
    if not (groups := separate_modes(refit, 0)):
        return refit.parameters
    own, theirs = (np.array(list(fitted_constants(each).values())).T for each in (fit, refit))
    both = np.vstack((own[fit.thinning(_MATCHED)], theirs))
    both = np.where((both > 0).all(axis=0), np.log(np.abs(both) + 1e-300), both)
    own, theirs = np.split(both / (both.std(axis=0) + 1e-300), [len(both) - len(theirs)])
    nearest = np.sum((own[:, None] - theirs) ** 2, axis=-1).argmin(axis=1)
    kept = np.any([group for group in groups if group[nearest].mean() > INTERVAL[0]], axis=0)
    # If the data all but leave the fit's own modes, those did rest on the priors.
    if kept.all() or kept.sum() < _LEAST_KEPT:
        return refit.parameters
    return _reweighted(refit, kept / kept.sum())


def _extrapolated(fit: Fit) -> Mapping[str, Estimate]:
    """Without a refit: narrower priors need only new weights, and wider ones move the ends the other way."""
    ratios = widened_problem(fit, _NARROWER).log_prior(fit.values) - fit.problem.log_prior(fit.values)
    usual, narrow = (_reweighted(fit, normalised(each)) for each in (np.zeros(len(ratios)), ratios))

    def moved(label: str, end: str) -> float:
        own, before, after = (getattr(each[label], end) for each in (fit.parameters, usual, narrow))
        return float(own * (before / after) ** ((WIDER - 1) / (1 - _NARROWER)) if min(before, after) > 0 else own)

    return {
        label: replace(each, lower=moved(label, "lower"), upper=moved(label, "upper")) for label, each in usual.items()
    }


def _reweighted(fit: Fit, weights: Floats) -> dict[str, Estimate]:
    named = {name: draws.reshape(len(weights), *draws.shape[2:]) for name, draws in fit.draws.items()}
    used = weights > 0
    return summarise(fit.problem, {name: draws[used] for name, draws in named.items()}, weights[used])


def _plainly_fixed(fit: Fit, names: list[str]) -> bool:
    """Whether the priors matter so little that a refit could not find a twofold move."""
    layout = fit.problem.layout
    positions = np.concatenate([layout.blocks[name].positions for name in names])
    priors, logs = [layout.priors[position] for position in positions], np.log(fit.values.T[positions])
    with np.errstate(divide="ignore"):
        lower, low, high, upper = np.log([[each.lower, *each.quantile(INTERVAL), each.upper] for each in priors]).T
    centre, reach = logs.mean(axis=1), np.ptp(logs, axis=1)
    covariance = (logs - centre[:, None]) @ (logs - centre[:, None]).T / logs.shape[1]
    # How far a Gaussian posterior would move if the priors were taken away.
    shift = covariance @ ((centre - (low + high) / 2) / ((high - low) / (2 * Z95)) ** 2)
    # A scheme's loose constant can have a far plateau, which only wider priors give weight to.
    if fit.model.is_scheme and np.diagonal(covariance).max() > LOOSE**2:
        return False
    clear_of_bounds = np.minimum(centre - lower, upper - centre) > reach
    return bool(np.all((reach < 0.4 * (high - low)) & (np.abs(shift) < 0.1) & clear_of_bounds))


def _judged(estimate: Estimate, wide: Estimate) -> Estimate:
    if not estimate.determined or min(estimate.lower, wide.lower) <= 0:
        return estimate
    lower_move, upper_move = wide.lower / estimate.lower, wide.upper / estimate.upper
    if all(1 / _FOLD <= move <= _FOLD for move in (lower_move, upper_move)):
        return estimate
    # An end is still a bound if wider priors don't push it outwards.
    if lower_move >= 1 / _FOLD and upper_move > 1:
        return replace(estimate, determined=False, bound="lower")
    return replace(estimate, determined=False, bound="upper" if upper_move <= _FOLD else None)
