"""Which constants the data fix, and which only repeat their prior.

A positive constant is undetermined when priors three times as wide move an end of its interval more than twofold.
"""

from dataclasses import replace

import numpy as np

from halfmax.inference.estimates import INTERVAL, Estimate, variables
from halfmax.inference.fit import Fit
from halfmax.inference.sample import Progress
from halfmax.inference.widening import optional_terms, refit_wider, widened_names
from halfmax.models.priors import Z95

_FOLD = 2.0


def with_determination(fit: Fit, progress: Progress) -> Fit:
    names, optional = widened_names(fit.model), optional_terms(fit.model)
    # A compound whose IC50 lies outside its doses has nothing more to judge.
    inactive = not fit.model.group and not all(each.determined for each in fit.parameters.values())
    if not names or inactive or not fit.diagnostics.passed or _plainly_fixed(fit, names):
        return fit
    refit = refit_wider(fit, progress)
    tested = [
        label
        for each in variables(fit.problem)
        if each.role != "well" and each.name not in optional
        for label in each.labels
    ]
    judged = {label: _judged(fit.parameters[label], refit.parameters[label]) for label in tested}
    return replace(fit, parameters={**fit.parameters, **judged}, wider=refit)


def _plainly_fixed(fit: Fit, names: list[str]) -> bool:
    """Whether the priors matter so little that a refit could not find a twofold move."""
    layout = fit.problem.layout
    positions = np.concatenate([layout.blocks[name].positions for name in names])
    priors, logs = [layout.priors[position] for position in positions], np.log(fit.values[:, positions])
    with np.errstate(divide="ignore"):
        lower, low, high, upper = np.log([[each.lower, *each.quantile(INTERVAL), each.upper] for each in priors]).T
    centre, reach = logs.mean(axis=0), np.ptp(logs, axis=0)
    # How far a Gaussian posterior would move if the priors were taken away.
    shift = np.atleast_2d(np.cov(logs.T)) @ ((centre - (low + high) / 2) / ((high - low) / (2 * Z95)) ** 2)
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
