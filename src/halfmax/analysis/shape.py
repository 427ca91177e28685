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
from halfmax.models.expressions import Call, Expression, Name, Number, evaluate
from halfmax.models.model import Model, Parameter
from halfmax.models.priors import Prior

# The evidence ratio from which a misfit is reported. Its reciprocal bounds the share of false alarms.
MISFIT = 20.0
_BEND = 0.4
_DRAWS = 101
# Under this log evidence by the linear approximation, no fit of the bent model would come near a misfit.
_PLAINLY_STRAIGHT = -1.0


def bending_evidence(fit: Fit) -> float:
    """The log of the evidence for a bent model over the fitted one; 0 where there is nothing to test."""
    problem = fit.problem
    # Waves in a curve would pass for a misfit under independent errors, and have a finding of their own.
    if (fit.data.has_curves and not isinstance(problem, PlateProblem)) or len(fit.model.signals) > 1:
        return 0.0
    shapes, constants = _shapes(fit)
    if not shapes:
        return 0.0
    if _is_plain_regression(fit) and (linear := _linear_evidence(fit, shapes, constants)) < _PLAINLY_STRAIGHT:
        return linear
    model, rng = _bent(fit, shapes, constants), fit.settings.random("shape")
    values = problem.to_values(np.median(problem.to_points(fit.thinned(_DRAWS)), axis=0))
    start, own = np.append(values, np.zeros(len(shapes))), laplace_evidence(problem, rng, values)
    if isinstance(problem, PlateProblem):
        unsettled = PlateProblem(model, fit.data, Linearisation(start, problem.effects))
        bent, starts = linearised(unsettled, rng, again=True)
        start = bent.to_values(starts[0])
        return laplace_evidence(bent, rng, start) - own
    return laplace_evidence(Problem(model, fit.data, tracks=problem.tracks), rng, start) - own


def _is_plain_regression(fit: Fit) -> bool:
    """Rates that were all measured, under noise of one size, and constants that they fix."""
    model, blocks = fit.model, fit.problem.layout.blocks
    is_plain = model.errors.name == "constant" and "sigma" in blocks and not (model.states or model.group)
    has_one_of_each = len(blocks) == fit.problem.size
    is_fixed = all(each.determined for each in fit.parameters.values())
    return is_plain and has_one_of_each and is_fixed and bool(fit.data.observed.all())


def _linear_evidence(fit: Fit, shapes: list[Expression], constants: dict[str, float]) -> float:
    """The same log evidence in closed form, were the rate linear in its constants and its bends."""
    problem, data, values = fit.problem, fit.data, fit.values.mean(axis=0)
    known = {**{name: data.numbers(name) for name in fit.columns}, **constants}
    expected, slopes = problem.predict(values), problem.sensitivities(values)
    bends = [_BEND * expected * evaluate(shape, known.__getitem__) for shape in shapes]
    # The last rows of the triangle hold what the constants leave of the bends and of the residuals.
    left = np.linalg.qr(np.array([*slopes.values(), *bends, data.readings - expected]).T, "r")[len(slopes) :]
    bent, residuals = left[:, len(slopes) : -1], left[:, -1]
    if (free := len(data) - len(slopes)) <= 2 * len(shapes) or not (squares := residuals @ residuals) > 0:
        return math.inf
    information, pull = np.eye(len(shapes)) + bent.T @ bent * free / squares, bent.T @ residuals
    explained = pull @ np.linalg.solve(information, pull) * free / squares**2
    return float(-free * np.log(max(1 - explained, 1e-12)) - np.linalg.slogdet(information)[1]) / 2


def _shapes(fit: Fit) -> tuple[list[Expression], dict[str, float]]:
    """Each way to bend the rate, and the model's constants with those that the shapes use."""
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
    return shapes, constants


def _bent(fit: Fit, shapes: list[Expression], constants: dict[str, float]) -> Model:
    model, data, (bends, factor) = fit.model, fit.data, _bending(tuple(shapes))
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
