"""How far the constants lean on their priors, by power scaling (Kallioinen and others, 2024)."""

import math

import numpy as np

from halfmax.inference.fit import Fit
from halfmax.models.priors import Z95

# In posterior sds. A prior that gives half of a constant's precision reaches this, as does one that pulls it by half.
SENSITIVE = 0.33


def prior_sensitivity(fit: Fit) -> dict[str, float]:
    """How many sds an end of each constant's interval moves if the constants' priors count double, to first order.

    Positive constants are taken on a log scale, so that the result is the same in any units.
    """
    layout = fit.problem.layout
    constants = {
        name: block.positions[0]
        for name, block in layout.blocks.items()
        if block.parameter.role == "constant" and not block.levels
    }
    if not constants:
        return {}
    positions = list(constants.values())
    values, log_prior = fit.values[:, positions], fit.problem.log_priors(fit.values)[:, positions].sum(axis=1)
    positive = np.array([layout.priors[position].lower >= 0 for position in positions])
    scaled = np.where(positive, np.log(np.where(positive, values, 1)), values)
    log_prior += scaled[:, positive].sum(axis=1)
    scores, pull = (scaled - scaled.mean(axis=0)) / scaled.std(axis=0), log_prior - log_prior.mean()
    moves = (np.abs(pull @ scores) + Z95 * np.abs(pull @ scores**2) / 2) * math.log(2) / len(pull)
    return dict(zip(constants, moves.tolist(), strict=True))
