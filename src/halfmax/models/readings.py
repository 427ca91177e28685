"""How one reading is distributed under each error model, given what is `expected` and the `scale` of its noise.

For log-normal readings the scale over the expected value is the sd of the logarithm, and for counts it is their sd.
"""

import math

import numpy as np
from scipy import special

from halfmax.arrays import Floats
from halfmax.models.model import COUNTS, LEAST_MEAN, ErrorModel

# Heavy enough to shrug off a wild rate. The closed forms here and in the engine hold for this value alone.
_FOUR_DEGREES = 4
# With a larger phi, negative-binomial counts are Poisson's.
_MOST_PHI = 1e9
# More than this many counts are as good as normal, and a generator refuses them.
_MOST_COUNTS = 1e15


def standard_noise(errors: ErrorModel, shape: tuple[int, ...], rng: np.random.Generator) -> Floats:
    return rng.standard_t(_FOUR_DEGREES, shape) if errors.name == "combined" else rng.standard_normal(shape)


def location_variance(errors: ErrorModel) -> float:
    """The variance of Gaussian noise that says as much about the mean as standard noise does."""
    return (_FOUR_DEGREES + 3) / (_FOUR_DEGREES + 1) if errors.name == "combined" else 1.0


def drawn(errors: ErrorModel, expected: Floats, scale: Floats, rng: np.random.Generator) -> Floats:
    if errors.name in COUNTS:
        mean, phi = _mean_and_phi(np.nan_to_num(expected), np.nan_to_num(scale))
        rates = rng.gamma(phi, mean / phi)
        counts = np.where(rates < _MOST_COUNTS, rng.poisson(np.minimum(rates, _MOST_COUNTS)), rates)
        return np.where(np.isfinite(expected), counts, np.nan)
    noise = scale * standard_noise(errors, expected.shape, rng)
    if errors.name == "log-normal":
        return _positive(expected) * np.exp(np.clip(noise / _positive(expected), -100, 100))
    return expected + noise


def log_density(errors: ErrorModel, readings: Floats, expected: Floats, scale: Floats) -> Floats:
    if errors.name in COUNTS:
        mean, phi = _mean_and_phi(expected, scale)
        ways = -special.betaln(readings + 1, phi) - np.log(readings + phi)
        return ways - phi * np.log1p(mean / phi) - readings * np.log1p(phi / mean)
    z = _score(errors, readings, expected, scale)
    if errors.name == "combined":
        return math.log(0.375) - 2.5 * np.log1p(z * z / _FOUR_DEGREES) - np.log(scale)
    stretch = scale * _positive(readings) / _positive(expected) if errors.name == "log-normal" else scale
    return -0.5 * (z * z + math.log(2 * math.pi)) - np.log(stretch)


def chance_below(errors: ErrorModel, limits: Floats, expected: Floats, scale: Floats) -> Floats:
    """For counts it is smooth, and passes through the chance of each count or fewer half a count above it."""
    if errors.name in COUNTS:
        mean, phi = _mean_and_phi(expected, scale)
        return special.betaincc(np.maximum(limits + 0.5, 1e-12), phi, mean / (phi + mean))
    z = _score(errors, limits, expected, scale)
    if errors.name != "combined":
        return special.ndtr(z)
    bent = z / np.sqrt(_FOUR_DEGREES + z * z)
    return (1 + bent) ** 2 * (2 - bent) / 4


def predictive_interval(errors: ErrorModel, expected: Floats, scale: Floats) -> Floats:
    """The central 95% of readings over draws of the prediction and the noise, by bisection, so that it is smooth."""
    ends = np.array([[0.025], [0.975]])
    low = np.tile((expected - 4 * scale).min(axis=0), (2, 1))
    high = np.tile((expected + 4 * scale).max(axis=0), (2, 1))
    low = low if errors.is_additive else np.maximum(low, 0)
    for _ in range(14):
        middle = (low + high) / 2
        too_low = chance_below(errors, middle[:, None], expected, scale).mean(axis=1) < ends
        low, high = np.where(too_low, middle, low), np.where(too_low, high, middle)
    return np.asarray((low + high) / 2)


def _positive(values: Floats) -> Floats:
    return np.clip(values, 1e-150, 1e150)


def _score(errors: ErrorModel, readings: Floats, expected: Floats, scale: Floats) -> Floats:
    if errors.name == "log-normal":
        return np.log(_positive(readings) / _positive(expected)) * _positive(expected) / scale
    return (readings - expected) / scale


def _mean_and_phi(expected: Floats, scale: Floats) -> tuple[Floats, Floats]:
    mean = np.clip(expected, LEAST_MEAN, 1e100)
    return mean, 1 / np.maximum((np.minimum(scale, 1e100) ** 2 - mean) / mean**2, 1 / _MOST_PHI)
