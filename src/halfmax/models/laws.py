"""What a rate law or an artefact declares. A user's formula becomes the same kind of declaration."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

from halfmax.errors import InputError
from halfmax.models.defaults import Default

type Readings = Literal["rates", "curves", "rates and curves"]

NEGLIGIBLE = 0.05


@dataclass(frozen=True)
class Reduction:
    """A law is the simpler `law` for all practical purposes while `formula` lies from `low` to `high`.

    A column in the formula stands for its largest value, or `at_least` for its smallest.
    """

    law: str
    formula: str
    low: float
    high: float
    at_least: bool = False


@dataclass(frozen=True)
class Law:
    """An equation for the rate, which serves initial rates as it is and progress curves once integrated.

    `parameters` says what each parameter of a built-in law means; every other name must be a column, one of `where`,
    or one of `states`. Those have a start, which is 1 for a share of the enzyme, and a change per time. `signal` is
    what a curve then shows.

    Units, and the priors that have no entry in `defaults`, follow from the formulas. If a column is absent, one of its
    `stand_ins` serves.
    """

    name: str
    equation: str
    summary: str = ""
    parameters: Mapping[str, str] = field(default_factory=dict)
    reductions: tuple[Reduction, ...] = ()
    readings: Readings = "rates and curves"
    where: Mapping[str, str] = field(default_factory=dict)
    states: Mapping[str, tuple[str, str]] = field(default_factory=dict)
    signal: str = "product"
    derived: Mapping[str, str] = field(default_factory=dict)
    defaults: Mapping[str, Default] = field(default_factory=dict)
    stand_ins: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    built_in: bool = True

    @property
    def lines(self) -> list[str]:
        return [
            self.equation,
            *(f"{name} = {formula}" for name, formula in self.where.items()),
            *(f"d({name})/dt = {change}, from {initial}" for name, (initial, change) in self.states.items()),
            *([f"signal = {self.signal}"] if self.signal != "product" else []),
        ]


@dataclass(frozen=True)
class Artefact:
    """Something that distorts any law, with one `parameter`, and is `negligible` while that formula is under 0.05.

    `rate` and `signal` give the new ones from the old, which go by those names. `state` is a variable that it adds.
    """

    name: str
    summary: str
    parameter: str
    meaning: str
    negligible: str
    default: Default | None = None
    readings: Readings = "curves"
    rate: str = "rate"
    signal: str = "signal"
    state: tuple[str, str, str] | None = None

    def on(self, law: Law) -> Law:
        left, _, rate = (part.strip() for part in law.equation.partition("="))
        if left.lower() == "product" or (law.readings == "rates" and self.readings == "curves"):
            raise InputError(f"+{self.name} applies to a rate law that is followed as curves, and {law.name} is none.")
        states = {self.state[0]: (self.state[1], _put(self.state[2], "signal", law.signal))} if self.state else {}
        kept = tuple(replace(each, law=f"{each.law}+{self.name}") for each in law.reductions)
        return replace(
            law,
            name=f"{law.name}{'' if law.built_in or ';' in law.name else '; '}+{self.name}",
            equation=f"{left} = {_put(self.rate, 'rate', rate)}",
            summary=f"{law.summary} {self.summary}".strip(),
            parameters={**law.parameters, self.parameter: self.meaning},
            reductions=(Reduction(law.name, self.negligible, 0, NEGLIGIBLE), *kept),
            readings=law.readings if self.readings == "rates and curves" else self.readings,
            states={**law.states, **states},
            signal=_put(self.signal, "signal", law.signal),
            defaults={**law.defaults, **({self.parameter: self.default} if self.default else {})},
        )


def _put(template: str, name: str, formula: str) -> str:
    if template == name:
        return formula
    return re.sub(rf"\b{name}\b", lambda _: formula if formula.isidentifier() else f"({formula})", template)
