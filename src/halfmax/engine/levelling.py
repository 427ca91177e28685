"""Sampling a constant as the first day or round has it, and the other repeats' effects as steps from the first's.

The data fix those closely, and say nothing more. A typical repeat's constant also rests on the spread between repeats,
and would lie along a bent funnel.
"""

import math
from dataclasses import dataclass

import numpy as np

from halfmax.arrays import Floats, Integers
from halfmax.engine.layout import Layout
from halfmax.engine.native import Pointer, Struct, helper, integers


@dataclass(frozen=True)
class Levelling:
    """By position, or else -1: for a first repeat's effect its constant, and for a later one's the first's."""

    constant_of: Integers
    first_of: Integers

    @staticmethod
    def of(layout: Layout) -> "Levelling":
        constant_of, first_of = np.full((2, layout.size), -1)
        for block in layout.blocks.values():
            constant = layout.blocks.get(block.parameter.effect_on or "")
            if constant and not constant.levels and block.parameter.spread in layout.blocks:
                prior, [first, *later] = layout.priors[constant.positions[0]], block.positions
                if (prior.lower, prior.upper) == (0, np.inf):
                    constant_of[first], first_of[later] = constant.positions[0], first
        return Levelling(constant_of, first_of)

    def applied(self, values: Floats, spreads: Integers) -> Floats:
        """A copy, in the terms that are sampled."""
        values, later = values.copy(), np.flatnonzero(self.first_of >= 0)
        for first in np.flatnonzero(self.constant_of >= 0):
            values[..., self.constant_of[first]] *= np.exp(values[..., spreads[first]] * values[..., first])
        values[..., later] -= values[..., self.first_of[later]]
        return values


@helper
def unlevel(record: Struct, values: Pointer) -> float:
    """The inverse of `Levelling.applied`, in place. Gives the log Jacobian."""
    constant_of, first_of, total = integers(record.constant_of), integers(record.first_of), 0.0
    for position in range(record.size):
        if first_of[position] >= 0:
            values[position] += values[first_of[position]]
        elif constant_of[position] >= 0:
            shift = values[integers(record.spreads)[position]] * values[position]
            values[constant_of[position]] *= math.exp(-shift)
            total -= shift
    return total


@helper
def relevel(record: Struct, values: Pointer, by_value: Pointer) -> None:
    """Undoes `unlevel`, and carries the slopes of the log density and of that Jacobian back through it."""
    constant_of, first_of = integers(record.constant_of), integers(record.first_of)
    for position in range(record.size):
        if first_of[position] >= 0:
            values[position] -= values[first_of[position]]
            by_value[first_of[position]] += by_value[position]
        elif constant_of[position] >= 0:
            constant, spread = constant_of[position], integers(record.spreads)[position]
            pull, factor = by_value[constant] * values[constant] + 1, math.exp(values[spread] * values[position])
            by_value[position] -= pull * values[spread]
            by_value[spread] -= pull * values[position]
            values[constant] *= factor
            by_value[constant] /= factor
