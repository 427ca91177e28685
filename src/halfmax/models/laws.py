"""The catalogue of rate laws. A user's formula becomes the same kind of declaration."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from halfmax.errors import InputError, quote, suggestion
from halfmax.models.formulas import parse_equation


@dataclass(frozen=True)
class Reduction:
    """A law is the simpler `law` for all practical purposes while `parameter` lies from `low` to `high`."""

    law: str
    parameter: str
    low: float
    high: float


@dataclass(frozen=True)
class Law:
    """An equation for the rate, which serves initial rates as it is and progress curves once integrated.

    `parameters` says what each parameter of a built-in law means; every other name must be a column.
    """

    name: str
    equation: str
    summary: str = ""
    parameters: Mapping[str, str] = field(default_factory=dict)
    reduction: Reduction | None = None

    @property
    def built_in(self) -> bool:
        return bool(self.parameters)


_VMAX = "the rate at saturating substrate"

CATALOGUE = {
    law.name: law
    for law in (
        Law(
            "michaelis-menten",
            "rate = vmax*substrate/(km + substrate)",
            "One substrate at independent sites, with much less enzyme than substrate.",
            {"vmax": _VMAX, "km": "the substrate that gives half of vmax"},
        ),
        Law(
            "hill",
            "rate = vmax/(1 + (k_half/substrate)^h)",
            "Cooperative sites; Prism's allosteric sigmoidal. It is Michaelis-Menten at h = 1.",
            {
                "vmax": _VMAX,
                "k_half": "the substrate that gives half of vmax",
                "h": "the Hill coefficient: above 1 for positive cooperativity, below 1 for negative",
            },
            Reduction("michaelis-menten", "h", 0.8, 1.25),
        ),
    )
}


def find_law(text: str) -> Law:
    """A law by its name in the catalogue, or from a formula."""
    if "=" in text:
        parse_equation(text)
        equation = " ".join(text.split())
        return Law(equation, equation)
    name = re.sub(r"[\s_–]+", "-", text.strip().lower())
    if name not in CATALOGUE:
        raise InputError(
            f"There is no model {quote(text)}.{suggestion(name, CATALOGUE)} Choose from {', '.join(CATALOGUE)}, "
            "or give a formula like 'rate = vmax*substrate/(km + substrate)'."
        )
    return CATALOGUE[name]


def is_built_in(equation: str) -> bool:
    return any(law.equation == equation for law in CATALOGUE.values())


def negligible_reduction(equation: str, intervals: Mapping[str, tuple[float, float]]) -> str | None:
    """The equation of the simpler law that this one has become, given its parameters' 95% intervals."""
    for law in CATALOGUE.values():
        if law.equation == equation and (reduction := law.reduction):
            lower, upper = intervals[reduction.parameter]
            if reduction.low <= lower and upper <= reduction.high:
                return CATALOGUE[reduction.law].equation
    return None
