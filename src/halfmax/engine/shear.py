"""Sampling constant and proportional noise as their total at a typical reading, and their ratio there.

Data fix the total well and the ratio badly, which in the logs of sigma and cv makes a ridge shaped like an L. The logs
of the total and the ratio straighten it, and their Jacobian is one.
"""

import math
from dataclasses import dataclass

import numpy as np

from halfmax.arrays import Floats
from halfmax.engine.layout import Layout
from halfmax.engine.native import helper
from halfmax.models.model import Model


@dataclass(frozen=True)
class Shear:
    """The total takes the position of `sigma`, and the ratio that of `cv`. They are -1 if nothing is sheared."""

    sigma: int = -1
    cv: int = -1
    log_reading: float = 0.0

    @staticmethod
    def of(model: Model, layout: Layout) -> "Shear":
        # On plates the drift shares the noise, and a shear gains nothing.
        names = model.errors.terms if model.errors.name == "combined" else ()
        blocks = [layout.blocks[name] for name in names if name in layout.blocks]
        positions = [int(block.positions[0]) for block in blocks if not block.levels]
        if [(layout.priors[each].lower, layout.priors[each].upper) for each in positions] != [(0, np.inf)] * 2:
            return Shear()
        dataset = layout.tracks.dataset
        # Readings about zero say nothing of the size at which the two kinds of noise trade off.
        logs = np.log(np.fmax(np.abs(dataset.readings[dataset.observed]), 0.02 * model.errors.span))
        return Shear(positions[0], positions[1], float(logs.mean()) if len(logs) else math.log(model.errors.span))

    def applied(self, points: Floats) -> Floats:
        """From points that hold the logs of sigma and cv."""
        if self.sigma < 0:
            return points
        constant, proportional, sheared = (
            points[..., self.sigma],
            points[..., self.cv] + self.log_reading,
            points.copy(),
        )
        with np.errstate(invalid="ignore"):
            sheared[..., self.sigma] = np.logaddexp(2 * constant, 2 * proportional) / 2
            sheared[..., self.cv] = constant - proportional
        return sheared


@helper
def unsheared(total: float, ratio: float, log_reading: float) -> tuple[float, float, float]:
    """The logs of sigma and cv, and sigma's share of the variance."""
    log_share = min(2 * ratio, 0.0) - math.log1p(math.exp(-2 * abs(ratio)))
    return total + log_share / 2, total + log_share / 2 - ratio - log_reading, math.exp(log_share)
