"""A model with every choice made and every prior in numbers: all that the engine needs beside the data."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

from halfmax.data.units import Unit
from halfmax.models.expressions import Expression, Number, substitute
from halfmax.models.priors import Prior

LEAST_CV, LEAST_LOG_SD = 1e-3, 1e-5
# The expected count where a model expects none. A solver may leave a state a hair below zero.
LEAST_MEAN = 1e-9
COUNTS = ("poisson", "negative-binomial")

type Role = Literal["constant", "well", "noise", "internal"]


@dataclass(frozen=True)
class Parameter:
    """A fitted quantity. It is global, or `per` curve, or `per` level of any column, which may have its own prior.

    One with a `spread` is a shared effect: standard normal, and multiplied by that term in the formulas. It is zero
    for a typical experiment, and drawn afresh for a new one. A day's or a round's is an `effect_on` a constant.

    Three fields only help the search and the samplers, and don't change the posterior: `guess` is where
    the data suggest that it lies, `size` is its order of magnitude, and with an `anchor` the sum of the two is
    sampled, for data that fix the sum far better than either part.
    """

    name: str
    prior: Prior
    unit: Unit | None = None
    per: str | None = None
    role: Role = "constant"
    guess: Expression | None = None
    size: float = 1.0
    anchor: str | None = None
    spread: str | None = None
    effect_on: str | None = None
    level_priors: Mapping[str, Prior] = field(default_factory=dict)


@dataclass(frozen=True)
class State:
    """A variable of a differential equation, with its value at the start and its change per time."""

    name: str
    initial: Expression
    change: Expression


@dataclass(frozen=True)
class Jump:
    """At `time`, a formula of the conditions, these states all at once take new values, which may use the old ones.

    Up to time zero a jump comes before a reading at its own time, and from then on after it.
    """

    time: Expression
    values: Mapping[str, Expression]


@dataclass(frozen=True)
class Derived:
    """A value computed from each draw. `spread` is the log-scale sd of a factor from outside the data.

    It may have a value `per` level of a column, and be a ratio `against` its value at one of those.
    """

    name: str
    formula: Expression
    unit: Unit | None = None
    spread: float = 0.0
    role: Role = "constant"
    per: str | None = None
    against: str | None = None


@dataclass(frozen=True)
class Negligible:
    """The model counts as the simpler `law` if the 95% interval of `formula` lies from `low` to `high`."""

    law: str
    formula: Expression
    low: float
    high: float


@dataclass(frozen=True)
class Amplitude:
    """A positive global parameter that is sampled as its product with `factor`, a positive formula of the others."""

    name: str
    factor: Expression


@dataclass(frozen=True)
class Effect:
    """An input of the formulas that differs by well: normal about 0 with sd `spread`, or a factor whose log is."""

    name: str
    spread: str
    is_factor: bool
    unit: Unit | None = None


@dataclass(frozen=True)
class ErrorModel:
    """How readings scatter about the prediction. `terms` name its parameters, in the kernel's order.

    `span` and `run` are the ranges of the readings and of the times that the model was built for.
    """

    name: str
    terms: tuple[str, ...]
    span: float
    run: float = 0.0

    @property
    def is_additive(self) -> bool:
        """Whether noise is added to the prediction, so that a reading may be below zero."""
        return self.name not in ("log-normal", *COUNTS)

    @property
    def floor(self) -> float:
        """A trace of noise that is always there, so that data without any still have a proper posterior."""
        return 1e-6 * self.span

    @property
    def least_cv(self) -> float:
        """No rate is known better. Below it, dilution errors would trade off along a ridge too thin to sample."""
        return LEAST_CV if self.name == "combined" else 0.0


@dataclass(frozen=True)
class Model:
    """Formulas over states, parameters, constants, `time` and any column of the data.

    The states take their initial values at `start`. A model without states is algebraic. With several `signals`,
    the data's `signal` column says which one a row reads. `conditions` are worked out once from the columns.

    `law` is its name in the catalogue, if it has one, and `group` the column whose levels have their own constants.
    Unless it `is_scheme`, it comes from one formula for a rate or a curve.
    """

    name: str
    signals: Mapping[str, Expression]
    parameters: tuple[Parameter, ...]
    errors: ErrorModel
    states: tuple[State, ...] = ()
    start: Expression = field(default_factory=lambda: Number(0.0))
    constants: Mapping[str, float] = field(default_factory=dict)
    conditions: Mapping[str, Expression] = field(default_factory=dict)
    derived: tuple[Derived, ...] = ()
    effects: tuple[Effect, ...] = ()
    amplitude: Amplitude | None = None
    equation: str = ""
    law: str = ""
    reductions: tuple[Negligible, ...] = ()
    group: str | None = None
    is_scheme: bool = False
    jumps: tuple[Jump, ...] = ()

    @property
    def formulas(self) -> list[Expression]:
        """All that the readings depend on."""
        return [
            *(state.initial for state in self.states),
            *(state.change for state in self.states),
            *self.signals.values(),
            self.start,
            *(each for jump in self.jumps for each in (jump.time, *jump.values.values())),
        ]

    @property
    def integrates_effects(self) -> bool:
        """Whether the wells' effects are integrated out, and so are no parameters."""
        return any(all(effect.name != each.name for each in self.parameters) for effect in self.effects)

    @property
    def settable(self) -> list[str]:
        """The names that a prior can be given for: what is fitted, and what a prior has fixed."""
        fixed = [each.name for each in self.derived if each.name in self.constants]
        return [*(each.name for each in self.parameters if not each.spread), *fixed]

    @property
    def repeats(self) -> list[str]:
        """The columns, such as `day`, whose levels each have their own constants."""
        levels = dict.fromkeys(each.per for each in self.parameters if each.spread and each.per)
        return [level for level in levels if level not in (self.group, "curve")]

    def substituted(self, changes: Mapping[str, Expression]) -> "Model":
        states = (
            replace(state, initial=substitute(state.initial, changes), change=substitute(state.change, changes))
            for state in self.states
        )
        signals = {name: substitute(signal, changes) for name, signal in self.signals.items()}
        jumps = (
            replace(jump, values={name: substitute(value, changes) for name, value in jump.values.items()})
            for jump in self.jumps
        )
        return replace(self, states=tuple(states), signals=signals, jumps=tuple(jumps))

    def with_rate_times(self, factor: Expression) -> "Model":
        """For a rate law that is integrated, whose first state is the product."""
        first, *others = self.states
        return replace(self, states=(replace(first, change=factor * first.change), *others))

    def with_priors(self, priors: Mapping[str, Prior]) -> "Model":
        changed = (replace(each, prior=priors.get(each.name, each.prior)) for each in self.parameters)
        return replace(self, parameters=tuple(changed))
