"""Whether the readings depart from a model's shape in a way that its errors can't explain.

The rate is bent by a smooth factor in each condition, and for curves in time and in the product. If the bent model has
far more evidence, by Laplace's approximation, the shape is wrong.
"""

import math
from dataclasses import replace
from functools import lru_cache

import numpy as np

from halfmax.engine.problem import Problem
from halfmax.engine.wells import Linearisation, PlateProblem
from halfmax.inference.fit import Fit
from halfmax.inference.laplace import laplace_evidence
from halfmax.inference.linearising import linearised
from halfmax.models.expressions import Call, Expression, Name, Number
from halfmax.models.model import Model, Parameter
from halfmax.models.priors import Prior

# The evidence ratio from which a misfit is reported. Its reciprocal bounds the share of false alarms.
MISFIT = 20.0
_BEND = 0.4
_DRAWS = 101


def bending_evidence(fit: Fit) -> float:
    """The log of the evidence for a bent model over the fitted one; 0 where there is nothing to test."""
    problem, rng = fit.problem, fit.settings.random("shape")
    # Waves in a curve would pass for a misfit under independent errors, and have a finding of their own.
    if (fit.data.has_curves and not isinstance(problem, PlateProblem)) or len(fit.model.signals) > 1:
        return 0.0
    model = _bent(fit)
    if not (added := len(model.parameters) - len(fit.model.parameters)):
        return 0.0
    values = problem.to_values(np.median(problem.to_points(fit.thinned(_DRAWS)), axis=0))
    start, own = np.append(values, np.zeros(added)), laplace_evidence(problem, rng, values)
    if isinstance(problem, PlateProblem):
        unsettled = PlateProblem(model, fit.data, Linearisation(start, problem.effects))
        bent, starts = linearised(unsettled, rng, again=True)
        start = bent.to_values(starts[0])
        return laplace_evidence(bent, rng, start) - own
    return laplace_evidence(Problem(model, fit.data, tracks=problem.tracks), rng, start) - own


def _bent(fit: Fit) -> Model:
    model, data, constants, shapes = fit.model, fit.data, dict(fit.model.constants), []
    for name in fit.columns if model.states or not data.has_curves else ():
        values = data.numbers(name)[data.fitted]
        spent = f"_product_per_{name}" in constants
        if values.min() < 0 or not values.any() or not (spent or data.count(name) > 2):
            continue
        low, high = np.log(values[values > 0].min()) - spent, np.log(values.max())
        constants[f"_middle_{name}"] = math.exp((low + high) / 2)
        constants[f"_power_{name}"] = min(1.0, 3 / (high - low))
        shapes += _shapes_along(name, is_spent=spent)
    if data.has_curves:
        constants |= {"_end": data.largest("time"), "_span": model.errors.span}
        age = (
            Call("max", (Name("time"), Number(0.0))) / Name("_end") if model.is_scheme else Name("time") / Name("_end")
        )
        shapes += [age, age * age, *([Name("product") / Name("_span")] if model.states and not model.is_scheme else [])]
    bends, factor = _bending(tuple(shapes))
    if model.is_scheme and data.has_curves:
        model = replace(model, states=tuple(replace(each, change=factor * each.change) for each in model.states))
    elif model.states and data.has_curves:
        model = model.with_rate_times(factor)
    elif data.has_curves:
        model = model.substituted({"time": Name("time") * factor})
    else:
        model = replace(model, signals={name: signal * factor for name, signal in model.signals.items()})
    return replace(model, parameters=(*model.parameters, *bends), constants=constants)


@lru_cache(64)
def _shapes_along(name: str, *, is_spent: bool) -> list[Expression]:
    amount: Expression = Name(name)
    if is_spent:
        amount = Call("max", (amount - Name("product") / Name(f"_product_per_{name}"), Number(0.0)))
    # From -1 to 1, and about straight in the logarithm over the tested range.
    x = Number(1.0) - Number(2.0) / (Number(1.0) + (amount / Name(f"_middle_{name}")) ** Name(f"_power_{name}"))
    return [x, Number(2.0) * x * x - Number(1.0), x * (Number(4.0) * x * x - Number(3.0))]


@lru_cache(64)
def _bending(shapes: tuple[Expression, ...]) -> tuple[list[Parameter], Expression]:
    """A parameter for each shape, and the factor that they make."""
    prior = Prior.of("Normal", mu=0, sigma=_BEND)
    bends = [Parameter(f"_bend_{index}", prior, role="internal", size=_BEND) for index in range(len(shapes))]
    terms = (Name(bend.name) * shape for bend, shape in zip(bends, shapes, strict=True))
    return bends, Call("exp", (sum(terms, start=Number(0.0)),))
