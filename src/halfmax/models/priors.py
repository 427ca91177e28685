"""Priors as users write them: a distribution, a 95% range or a fixed value."""

import ast
import inspect
import math
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from halfmax.data.units import Quantity, Unit
from halfmax.errors import InputError, quote, suggestion
from halfmax.models.distributions import FAMILIES, Distribution, Shape, point
from halfmax.models.expressions import Expression, Number, evaluate, names_in, to_text
from halfmax.models.formulas import parse_syntax, to_expression

Z95 = 1.959963984540054
_FIXED = "Fixed"
_FORMS = "Give a distribution, 'vmax=LogNormal(mu=4.6, sigma=1.5)', a 95% range, 'km=1..100 uM', or a value, 'h=2'."


@dataclass(frozen=True)
class Prior:
    """A family with its arguments. Those of a per-curve parameter may use columns: `Uniform(0, substrate)`."""

    family: str
    arguments: Mapping[str, Expression]

    @staticmethod
    def of(family: str, **arguments: float | Expression) -> "Prior":
        return Prior(family, {key: Number(float(value)) if isinstance(value, int | float) else value
                              for key, value in arguments.items()})  # fmt: skip

    @property
    def columns(self) -> list[str]:
        return names_in(*self.arguments.values())

    @property
    def fixed_value(self) -> float | None:
        return self.resolve().location if self.family == _FIXED else None

    def text(self, digits: int | None = None) -> str:
        if self.family == _FIXED:
            return to_text(self.arguments["value"], digits)
        shown = dict(self.arguments)
        if digits and self.family == "LogNormal" and isinstance(centre := shown.get("mu"), Number):
            # The logarithm of 1 may come out as 4e-16.
            shown["mu"] = Number(round(centre.value, 9) + 0.0)
        return f"{self.family}({', '.join(f'{key}={to_text(value, digits)}' for key, value in shown.items())})"

    def resolve(self, conditions: Mapping[str, float] | None = None) -> Distribution:
        return self._resolved(conditions) if conditions else self._in_numbers

    @cached_property
    def _in_numbers(self) -> Distribution:
        return self._resolved(None)

    def _resolved(self, conditions: Mapping[str, float] | None) -> Distribution:
        values = {
            key: np.float64(evaluate(value, (conditions or {}).__getitem__)) for key, value in self.arguments.items()
        }
        if self.family == _FIXED:
            return point(float(values["value"]))
        with np.errstate(all="ignore"):
            distribution = _form_taking(self.family, tuple(values))(**values)
        # A well without substrate leaves no room for starting product.
        if conditions and distribution.scale == 0 and distribution.shape != Shape.LOG_NORMAL:
            return point(distribution.location)
        return distribution

    def widened(self, times: float) -> "Prior":
        """A log-normal prior whose 95% range is `times` as wide as this one's, on a log scale."""
        low, high = np.log(np.clip(self.resolve().quantile([0.025, 0.975]), 1e-100, 1e100))
        return Prior.of("LogNormal", mu=(low + high) / 2, sigma=times * (high - low) / (2 * Z95))


def split_prior(text: str) -> tuple[str, str]:
    found = re.fullmatch(r"\s*(\w+(?:\[.+?\])?)\s*=\s*(\S.*)", text, re.DOTALL)
    if not found:
        raise InputError(f"The prior {quote(text)} is not of the form NAME=SPEC. {_FORMS}")
    return found[1], found[2].strip()


def parse_prior(name: str, spec: str | float, unit: Unit | None, *, positive: bool = False) -> Prior:
    """Read the prior on `name`, in that parameter's unit. For one that must be `positive`, a Normal is cut at zero."""
    place, text = f"The prior {quote(f'{name}={spec}')}", str(spec).strip()
    if re.match(r"[A-Za-z][\w.]*\s*\(", text):
        prior = _distribution(text, place)
    elif ".." in text:
        prior = _range(name, text, unit, place)
    elif re.match(r"[+-]?\.?\d", text):
        prior = Prior.of(_FIXED, value=_quantity(name, text).in_unit(unit, name))
    else:
        raise InputError(f"{place} can't be read. {_FORMS}")
    if prior.columns:
        return prior
    if positive and prior.family in ("Normal", "TruncatedNormal") and prior.resolve().lower < 0:
        cut = prior.resolve()
        bounds = {"upper": cut.upper} if cut.upper < math.inf else {}
        prior = Prior.of("TruncatedNormal", mu=cut.location, sigma=cut.scale, lower=0, **bounds)
    distribution = prior.resolve()
    check_valid(distribution, place)
    if positive and (distribution.lower < 0 or distribution.upper <= 0):
        raise InputError(f"{place} allows values of zero or less, but {name} is positive. Keep it above zero.")
    return prior


def check_valid(distribution: Distribution, place: str) -> None:
    if not distribution.is_valid:
        raise InputError(
            f"{place} is no distribution. Widths and shapes must be above zero, a lower bound must be below the "
            "upper, and the bounds must leave some probability between them."
        )


def _quantity(name: str, text: str) -> Quantity:
    return Quantity.parse(text, f"The prior on {name}:", "2, 5uM or 1..100 uM", concentration=True)


def _range(name: str, text: str, unit: Unit | None, place: str) -> Prior:
    first, last = (_quantity(name, end.strip()) for end in re.split(r"\.{2,}", text, maxsplit=1))
    low = Quantity(first.value, first.unit or last.unit, place).in_unit(unit, name)
    high = Quantity(last.value, last.unit or first.unit, place).in_unit(unit, name)
    if low >= high:
        raise InputError(f"{place} doesn't rise. Put the lower end first, as in '{name}=1..100'.")
    if low > 0:
        return Prior.of(
            "LogNormal", mu=(math.log(low) + math.log(high)) / 2, sigma=(math.log(high) - math.log(low)) / (2 * Z95)
        )
    if low == 0:
        return Prior.of("HalfNormal", sigma=high / Z95)
    return Prior.of("Normal", mu=(low + high) / 2, sigma=(high - low) / (2 * Z95))


def _distribution(text: str, place: str) -> Prior:
    call = parse_syntax(text.removeprefix("pm."), place)
    if not isinstance(call, ast.Call) or not isinstance(call.func, ast.Name):
        raise InputError(f"{place} can't be read. {_FORMS}")
    family = {known.lower(): known for known in FAMILIES}.get(call.func.id.lower())
    if family is None:
        raise InputError(
            f"{place} names no distribution that halfmax has.{suggestion(call.func.id, FAMILIES)} "
            f"Choose from {', '.join(FAMILIES)}."
        )
    positional = tuple(to_expression(argument, place) for argument in call.args)
    named = {str(keyword.arg): to_expression(keyword.value, place) for keyword in call.keywords}
    try:
        return Prior(family, _form(family, positional, named)[1])
    except TypeError:
        forms = " or ".join(f"{family}({', '.join(inspect.signature(form).parameters)})" for form in FAMILIES[family])
        raise InputError(f"{place} has the wrong arguments. Write {forms}.") from None


@cache
def _form_taking(family: str, names: tuple[str, ...]) -> Callable[..., Distribution]:
    return _form(family, (), dict.fromkeys(names))[0]


def _form[T](
    family: str, positional: tuple[T, ...], named: Mapping[str, T]
) -> tuple[Callable[..., Distribution], dict[str, T]]:
    for form in FAMILIES[family]:
        try:
            return form, inspect.signature(form).bind(*positional, **named).arguments
        except TypeError:
            continue
    raise TypeError(family)
