"""The listed prior distributions, under PyMC's names and arguments, without importing PyMC."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from halfmax.arrays import Floats


class Shape(IntEnum):
    """The form of a density in z = (x - location) / scale, or for the two LOG shapes in (log x - location) / scale."""

    NORMAL = 0
    LOG_NORMAL = 1
    FLAT = 2
    GAMMA = 3
    INVERSE_GAMMA = 4
    BETA = 5
    STUDENT = 6
    LAPLACE = 7
    WEIBULL = 8
    POINT = 9
    LOG_FLAT = 10


_STANDARD_QUANTILES: dict[Shape, Callable[[Floats, float, float], Floats]] = {
    Shape.NORMAL: lambda p, a, b: special.ndtri(p),
    Shape.LOG_NORMAL: lambda p, a, b: special.ndtri(p),
    Shape.FLAT: lambda p, a, b: p,
    Shape.LOG_FLAT: lambda p, a, b: p,
    Shape.GAMMA: lambda p, a, b: special.gammaincinv(a, p),
    Shape.INVERSE_GAMMA: lambda p, a, b: 1 / special.gammainccinv(a, p),
    Shape.BETA: lambda p, a, b: special.betaincinv(a, b, p),
    Shape.STUDENT: lambda p, a, b: special.stdtrit(a, p),
    Shape.LAPLACE: lambda p, a, b: -np.sign(p - 0.5) * np.log1p(-np.abs(2 * p - 1)),
    Shape.WEIBULL: lambda p, a, b: (-np.log1p(-p)) ** (1 / a),
    Shape.POINT: lambda p, a, b: 0 * p,
}


@dataclass(frozen=True)
class Distribution:
    """A shape with its numbers, cut to `lower` and `upper`. `a` and `b` are the shape's own parameters."""

    shape: Shape
    location: float = 0.0
    scale: float = 1.0
    a: float = 1.0
    b: float = 1.0
    lower: float = -math.inf
    upper: float = math.inf

    @cached_property
    def _kept(self) -> tuple[float, float]:
        """The uncut distribution's share below `lower`, and between the bounds."""
        if self.shape == Shape.NORMAL:
            low, high = special.ndtr((np.array([self.lower, self.upper]) - self.location) / self.scale)
            return float(low), float(high - low)
        return (0.5, 0.5) if self.shape == Shape.STUDENT and self.lower == self.location else (0.0, 1.0)

    @property
    def is_valid(self) -> bool:
        finite = all(map(math.isfinite, (self.location, self.scale, self.a, self.b)))
        if self.shape == Shape.POINT or not finite:
            return finite
        return min(self.scale, self.a, self.b) > 0 and self.lower < self.upper and self._kept[1] > 1e-9

    @property
    def log_constant(self) -> float:
        """What normalises the density that the engine computes."""
        a, b = self.a, self.b
        match self.shape:
            case Shape.NORMAL | Shape.LOG_NORMAL:
                constant = -0.5 * math.log(2 * math.pi)
            case Shape.GAMMA | Shape.INVERSE_GAMMA:
                constant = -math.lgamma(a)
            case Shape.BETA:
                constant = -special.betaln(a, b)
            case Shape.STUDENT:
                constant = -special.betaln(a / 2, 0.5) - 0.5 * math.log(a)
            case Shape.LAPLACE:
                constant = -math.log(2)
            case Shape.WEIBULL:
                constant = math.log(a)
            case _:
                constant = 0.0
        return constant - math.log(self.scale) - math.log(self._kept[1])

    def quantile(self, probability: ArrayLike) -> Floats:
        p = self._kept[0] + self._kept[1] * np.asarray(probability, dtype=float)
        with np.errstate(all="ignore"):
            values = self.location + self.scale * _STANDARD_QUANTILES[self.shape](p, self.a, self.b)
            return np.exp(values) if self.shape in (Shape.LOG_NORMAL, Shape.LOG_FLAT) else values


def point(value: float) -> Distribution:
    return Distribution(Shape.POINT, value, lower=value, upper=value)


def _normal(mu: float = 0, sigma: float = 1) -> Distribution:
    return Distribution(Shape.NORMAL, mu, sigma)


def _truncated_normal(
    mu: float = 0, sigma: float = 1, lower: float = -math.inf, upper: float = math.inf
) -> Distribution:
    return Distribution(Shape.NORMAL, mu, sigma, lower=lower, upper=upper)


def _half_normal(sigma: float = 1) -> Distribution:
    return Distribution(Shape.NORMAL, 0, sigma, lower=0)


def _log_normal(mu: float = 0, sigma: float = 1) -> Distribution:
    return Distribution(Shape.LOG_NORMAL, mu, sigma, lower=0)


def _uniform(lower: float = 0, upper: float = 1) -> Distribution:
    return Distribution(Shape.FLAT, lower, upper - lower, lower=lower, upper=upper)


def _log_uniform(lower: float, upper: float) -> Distribution:
    return Distribution(Shape.LOG_FLAT, np.log(lower), np.log(upper / lower), lower=lower, upper=upper)


def _exponential(lam: float = 1) -> Distribution:
    return _gamma(1, lam)


def _gamma(alpha: float, beta: float) -> Distribution:
    return Distribution(Shape.GAMMA, 0, 1 / beta, alpha, lower=0)


def _inverse_gamma(alpha: float, beta: float = 1) -> Distribution:
    return Distribution(Shape.INVERSE_GAMMA, 0, beta, alpha, lower=0)


def _beta(alpha: float, beta: float) -> Distribution:
    return Distribution(Shape.BETA, a=alpha, b=beta, lower=0, upper=1)


def _student_t(nu: float, mu: float = 0, sigma: float = 1) -> Distribution:
    return Distribution(Shape.STUDENT, mu, sigma, nu)


def _half_student_t(nu: float, sigma: float = 1) -> Distribution:
    return Distribution(Shape.STUDENT, 0, sigma, nu, lower=0)


def _cauchy(alpha: float, beta: float) -> Distribution:
    return _student_t(1, alpha, beta)


def _half_cauchy(beta: float) -> Distribution:
    return _half_student_t(1, beta)


def _laplace(mu: float, b: float) -> Distribution:
    return Distribution(Shape.LAPLACE, mu, b)


def _weibull(alpha: float, beta: float) -> Distribution:
    return Distribution(Shape.WEIBULL, 0, beta, alpha, lower=0)


# PyMC takes some distributions in more than one way. The first form that fits the arguments is used.
FAMILIES: dict[str, tuple[Callable[..., Distribution], ...]] = {
    "Normal": (_normal, lambda mu=0, *, tau: _normal(mu, tau**-0.5)),
    "TruncatedNormal": (_truncated_normal,),
    "HalfNormal": (_half_normal, lambda *, tau: _half_normal(tau**-0.5)),
    "LogNormal": (_log_normal, lambda mu=0, *, tau: _log_normal(mu, tau**-0.5)),
    "Uniform": (_uniform,),
    "LogUniform": (_log_uniform,),
    "Exponential": (_exponential, lambda *, scale: _exponential(1 / scale)),
    "Gamma": (_gamma, lambda *, mu, sigma: _gamma((mu / sigma) ** 2, mu / sigma**2)),
    "InverseGamma": (
        _inverse_gamma,
        lambda *, mu, sigma: _inverse_gamma(2 + (mu / sigma) ** 2, mu * (1 + (mu / sigma) ** 2)),
    ),
    "Beta": (
        _beta,
        lambda *, mu, sigma: _beta(mu * (mu * (1 - mu) / sigma**2 - 1), (1 - mu) * (mu * (1 - mu) / sigma**2 - 1)),
    ),
    "StudentT": (_student_t,),
    "HalfStudentT": (_half_student_t,),
    "Cauchy": (_cauchy,),
    "HalfCauchy": (_half_cauchy,),
    "Laplace": (_laplace,),
    "Weibull": (_weibull,),
}
