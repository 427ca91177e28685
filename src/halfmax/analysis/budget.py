"""Where each constant's uncertainty comes from, and so whether more readings or more wells would help."""

from dataclasses import dataclass

import numpy as np

from halfmax.arrays import Floats
from halfmax.engine.problem import Problem
from halfmax.inference.fit import Fit, remembered
from halfmax.inference.whitening import curvature

_NUDGE = 0.05


@dataclass(frozen=True)
class Budget:
    """Shares of a constant's variance. What they leave of 1 is the part that rests on its prior."""

    noise: float
    drift: float
    wells: float
    repeats: float


@remembered
def error_budget(fit: Fit) -> dict[str, Budget] | None:
    """For `plate` fits. A source's share is how the constant's variance responds to that source's, in logs."""
    if not fit.model.effects or not fit.diagnostics.passed:
        return None
    problem = fit.problem.gripped(np.zeros(fit.problem.size))
    blocks = {name: block.positions[0] for name, block in problem.layout.blocks.items()}
    terms = [name for name in fit.model.errors.terms if name in blocks]
    repeats = [name for name in blocks if any(each.spread == name for each in fit.model.parameters)]
    free = sorted(set(range(problem.size)) - {blocks[name] for name in (*terms, *repeats)})
    drift = ["drift", "drift_cv", "trend_spread"]
    wells = [name for name in terms if name.endswith("_spread") and name not in drift]
    points = problem.to_points(fit.values)
    centre, shares = problem.to_values(np.median(points, axis=0)), []
    for source in (["sigma", "cv"], drift, wells, repeats):
        nudged = [blocks[name] for name in source if name in blocks]
        # An effect is in units of its spread, and must stay where the data hold it.
        nudge = _NUDGE * (np.isin(np.arange(problem.size), nudged) * 1.0 - np.isin(problem.spread_positions, nudged))
        up, down = (_variances(problem, centre * np.exp(sign * nudge), free, points.std(axis=0)) for sign in (1, -1))
        with np.errstate(all="ignore"):
            shares.append(np.clip(np.log(up / down) / (4 * _NUDGE), 0, 1))
    constants = [
        each.name
        for each in fit.model.parameters
        if each.role == "constant" and not each.per and fit.parameters[each.name].determined
    ]
    found = {name: [float(share[blocks[name]]) for share in shares] for name in constants}
    return {name: Budget(*parts) for name, parts in found.items() if np.isfinite(parts).all()}


def _variances(problem: Problem, values: Floats, free: list[int], sds: Floats) -> Floats:
    """Laplace's approximation for each position's value, with the error terms held still."""
    point, steps = problem.to_points(values), 0.01 * sds
    precision = curvature(problem, point, steps).shared[np.ix_(free, free)]
    nudges = np.diag(steps)[free]
    slopes = (problem.to_values(point + nudges) - problem.to_values(point - nudges)) / (2 * steps[free, None])
    return np.einsum("ip,ij,jp->p", slopes, np.linalg.pinv(precision, hermitian=True), slopes)
