"""Straightening the ridge between a law's amplitude and its shape.

Data that don't reach saturation fix the rate at the tested concentrations, while vmax and km slide along a curve.
Sampling that rate in place of vmax makes the ridge nearly straight, and leaves the posterior as it is.
"""

from dataclasses import replace

import numpy as np

from halfmax.data.dataset import Dataset
from halfmax.data.joining import ABSENT_IS_ZERO
from halfmax.models.expressions import Call, Expression, Name, Number, names_in, substitute
from halfmax.models.model import Amplitude, Model

_KEEP_POSITIVE = ("+", "*", "/", "^", "sqrt", "min", "max")


def with_amplitude(model: Model, law: Expression, dataset: Dataset) -> Model:
    """Find a parameter that multiplies all of `law`, if the rest is sure to be positive."""
    priors = {each.name: each.prior.resolve() for each in model.parameters if each.per is None}
    positive = {name for name, prior in priors.items() if prior.lower >= 0}
    positive |= {name for name, value in model.constants.items() if value > 0}
    typical = {name: _typical(dataset, name) for name in names_in(law) if name in dataset.columns}
    if "product" in typical and "substrate" in typical:
        # Halfway along a curve. The rate at much substrate and much product at once is not in the data.
        typical["substrate"] /= 2
        typical["product"] = typical["substrate"] * model.constants.get("_product_per_substrate", 1)
    positive |= {name for name, value in typical.items() if value > 0 or (model.law and name in ABSENT_IS_ZERO)}
    for name in _factors(law):
        rest = substitute(law, {name: Number(1.0)})
        unbounded = name in priors and (priors[name].lower, priors[name].upper) == (0, np.inf)
        if unbounded and _count(law, name) == 1 and _is_positive(rest, positive):
            reference = substitute(rest, {column: Name(f"_typical_{column}") for column in typical})
            constants = {**model.constants, **{f"_typical_{column}": value for column, value in typical.items()}}
            return replace(model, amplitude=Amplitude(name, reference), constants=constants)
    return model


def _typical(dataset: Dataset, name: str) -> float:
    """A column's geometric mean, weighted to where the signal is large."""
    values = dataset.numbers(name)
    rows = dataset.fitted & (values > 0) & (dataset.readings != 0)
    return float(np.exp(np.average(np.log(values[rows]), weights=np.abs(dataset.readings[rows])))) if rows.any() else 0


def _factors(node: Expression) -> list[str]:
    if isinstance(node, Call) and node.function in ("*", "/"):
        return [name for part in node.arguments[: 2 if node.function == "*" else 1] for name in _factors(part)]
    return [node.name] if isinstance(node, Name) else []


def _count(node: Expression, name: str) -> int:
    return sum(_count(part, name) for part in node.arguments) if isinstance(node, Call) else int(node == Name(name))


def _is_positive(node: Expression, positive: set[str]) -> bool:
    if not isinstance(node, Call):
        return node.name in positive if isinstance(node, Name) else node.value > 0
    return node.function == "exp" or (
        node.function in _KEEP_POSITIVE and all(_is_positive(part, positive) for part in node.arguments)
    )
