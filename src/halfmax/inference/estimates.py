"""Parameters and derived values by name, and their summaries."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from scipy.linalg.blas import dnrm2

from halfmax.arrays import Floats
from halfmax.data.units import unit_text
from halfmax.engine.problem import Problem
from halfmax.inference.diagnostics import quantiles
from halfmax.models.expressions import evaluate
from halfmax.models.model import Role

INTERVAL = (0.025, 0.975)
_ORDER: tuple[Role, ...] = ("constant", "noise", "well")


@dataclass(frozen=True)
class Estimate:
    """A posterior summary in the data's units. `lower` and `upper` end the central 95% interval.

    If it is not `determined`, the interval mostly repeats the prior, and `bound` names the end, if any, that holds.
    For a potency that lies beyond all that was tested, `beyond_doses` is its value at the highest dose. That is
    its bound too, and its other numbers are nan.
    """

    mean: float
    sd: float
    median: float
    lower: float
    upper: float
    unit: str | None
    determined: bool = True
    bound: Literal["lower", "upper"] | None = None
    beyond_doses: float | None = None

    def to_dict(self) -> dict[str, Any]:
        return {name: None if value != value else value for name, value in vars(self).items()}

    @staticmethod
    def of(entry: Mapping[str, Any]) -> "Estimate":
        numbers = ("mean", "sd", "median", "lower", "upper")
        return Estimate(**{**entry, **{name: np.nan for name in numbers if entry[name] is None}})


@dataclass(frozen=True)
class Variable:
    """Something that a fit reports. One with `levels` has a value for each curve or group."""

    name: str
    unit: str | None
    role: Role
    per: str | None = None
    levels: tuple[str, ...] = ()

    @property
    def labels(self) -> list[str]:
        return [f"{self.name}[{level}]" for level in self.levels] or [self.name]


def variables(problem: Problem) -> list[Variable]:
    """The constants first, then the noise, then what belongs to single wells."""
    found = [
        Variable(name, unit_text(block.parameter.unit), block.parameter.role, block.parameter.per, tuple(block.levels))
        for name, block in problem.layout.blocks.items()
    ]
    levels = {each.per: each.levels for each in found}
    found += [
        Variable(each.name, unit_text(each.unit), each.role, each.per, levels.get(each.per, ()))
        for each in problem.model.derived
    ]
    return [variable for role in _ORDER for variable in found if variable.role == role]


def named_draws(problem: Problem, values: Floats, rng: np.random.Generator | None) -> dict[str, Floats]:
    """Parameters and derived values. All that depend on the enzyme share one draw of its error, given an `rng`."""
    named = problem.layout.split(values)
    outside_error = rng.standard_normal((*values.shape[:-1], 1)) if rng else np.zeros((*values.shape[:-1], 1))
    levels = {block.parameter.per: block.levels for block in problem.layout.blocks.values()}

    def with_levels(name: str) -> Floats | float:
        return named[name].reshape(*values.shape[:-1], -1) if name in named else problem.model.constants[name]

    for derived in problem.model.derived:
        found = evaluate(derived.formula, with_levels) * np.exp(derived.spread * outside_error)
        if derived.against is not None:
            found = found / found[..., [levels[derived.per].index(derived.against)]]
        named[derived.name] = found if derived.per else found[..., 0]
    return named


def summarise(problem: Problem, named: dict[str, Floats], weights: Floats) -> dict[str, Estimate]:
    signals = problem.dataset.signals if problem.model.errors.is_additive else {}
    estimates, own_units = {}, {f"sigma[{name}]": unit_text(unit) for name, unit in signals.items()}
    for variable in variables(problem):
        columns = named[variable.name].reshape(len(weights), -1).T
        for label, column in zip(variable.labels, columns, strict=True):
            estimates[label] = estimate_of(column, weights, own_units.get(label, variable.unit))
    return estimates


def estimate_of(draws: Floats, weights: Floats, unit: str | None) -> Estimate:
    # About the first draw, so that a fixed value comes out exactly.
    mean = float(draws[0] + weights @ (draws - draws[0]))
    lower, median, upper = quantiles(draws, weights, [INTERVAL[0], 0.5, INTERVAL[1]]).tolist()
    # Under a very wide prior a draw's square can overflow, which BLAS's norm avoids.
    return Estimate(mean, float(dnrm2(np.sqrt(weights) * (draws - mean))), median, lower, upper, unit)
