"""The error models: their parameters, default priors and random draws. The engine has their densities."""

import math
from collections.abc import Mapping

import numpy as np
from scipy import special

from halfmax.arrays import Floats
from halfmax.data.dataset import Dataset
from halfmax.data.units import Unit
from halfmax.models.expressions import Number
from halfmax.models.model import ErrorModel, Parameter
from halfmax.models.priors import Prior
from halfmax.models.scales import signal_span

# Heavy enough to shrug off a wild rate. The closed forms here and in the engine hold for this value alone.
_FOUR_DEGREES = 4
DESCRIPTIONS = {
    "constant": "Gaussian noise of one size, sigma",
    "combined": "constant noise (sigma) plus proportional noise (cv), with Student-t tails",
}


def default_errors(dataset: Dataset) -> str:
    return "constant" if dataset.has_curves else "combined"


def error_model(name: str, dataset: Dataset) -> tuple[ErrorModel, list[Parameter]]:
    span, unit = signal_span(dataset), dataset.unit(dataset.response)

    def term(term_name: str, median: float, width: float, term_unit: Unit | None) -> Parameter:
        prior = Prior.of("LogNormal", mu=math.log(median), sigma=width)
        # The search starts from much noise, which smooths its path.
        return Parameter(term_name, prior, term_unit, role="noise", guess=Number(3 * median))

    if name == "constant":
        terms = [term("sigma", 0.03 * span, 2.0, unit)]
    else:
        terms = [term("sigma", 0.01 * span, 1.5, unit), term("cv", 0.03, 1.5, Unit())]
    return ErrorModel(name, tuple(each.name for each in terms), span), terms


def noise_scale(errors: ErrorModel, expected: Floats, terms: Mapping[str, Floats]) -> Floats:
    proportional = terms["cv"] * expected if "cv" in terms else 0 * expected
    return np.sqrt(errors.floor**2 + terms["sigma"] ** 2 + proportional**2)


def add_noise(errors: ErrorModel, expected: Floats, terms: Mapping[str, Floats], rng: np.random.Generator) -> Floats:
    heavy = errors.name == "combined"
    standard = rng.standard_t(_FOUR_DEGREES, expected.shape) if heavy else rng.standard_normal(expected.shape)
    return expected + noise_scale(errors, expected, terms) * standard


def predictive_interval(errors: ErrorModel, expected: Floats, scale: Floats) -> Floats:
    """The central 95% of readings over draws of the prediction and the noise, by bisection, so that it is smooth."""
    ends = np.array([[0.025], [0.975]])
    low = np.tile((expected - 4 * scale).min(axis=0), (2, 1))
    high = np.tile((expected + 4 * scale).max(axis=0), (2, 1))
    for _ in range(14):
        middle = (low + high) / 2
        z = (middle[:, None] - expected) / scale
        if errors.name == "combined":
            bent = z / np.sqrt(_FOUR_DEGREES + z * z)
            below = (1 + bent) ** 2 * (2 - bent) / 4
        else:
            below = special.ndtr(z)
        too_low = below.mean(axis=1) < ends
        low, high = np.where(too_low, middle, low), np.where(too_low, high, middle)
    return np.asarray((low + high) / 2)
