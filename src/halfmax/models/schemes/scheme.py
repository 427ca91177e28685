"""What the text of a reaction scheme or of differential equations declares, before it meets a table."""

from dataclasses import dataclass, field
from typing import Literal

from halfmax.data.headers import column_name
from halfmax.data.roles import Roles
from halfmax.data.units import Quantity
from halfmax.errors import quote
from halfmax.models.expressions import Expression, names_in

# What `control(P)` calls, and what follows a state's name where its starting value is meant.
CONTROL, AT_START = "control", "__0"
# The columns that these species of a reaction scheme start from, unless the text says otherwise.
USUAL_SPECIES = {"E": "enzyme", "S": "substrate", "I": "inhibitor", "P": "added_product"}


@dataclass(frozen=True)
class Formula:
    """`place` names its line, for messages."""

    value: Expression
    place: str


@dataclass(frozen=True)
class Reaction:
    """How many of each species it takes and gives, and its net rate."""

    reactants: dict[str, float]
    products: dict[str, float]
    rate: Formula
    is_reversible: bool

    @property
    def species(self) -> list[str]:
        return list({**self.reactants, **self.products})


@dataclass(frozen=True)
class Step:
    """A step of the protocol, with its duration, fold or amount. To dilute no `states` is to dilute all."""

    kind: Literal["wait", "dilute", "add", "set", "read"]
    amount: Formula
    states: tuple[str, ...] = ()


@dataclass
class Scheme:
    """`per_curve`, `spread` and `by_well` give each name's place, and `quantities` stand for numbers with units."""

    name: str
    lines: list[str] = field(default_factory=list)
    reactions: list[Reaction] = field(default_factory=list)
    changes: dict[str, Formula] = field(default_factory=dict)
    initial: dict[str, Formula] = field(default_factory=dict)
    definitions: dict[str, Formula] = field(default_factory=dict)
    observed: dict[str, Formula] = field(default_factory=dict)
    steps: list[Step] = field(default_factory=list)
    control: dict[str, Formula] = field(default_factory=dict)
    per_curve: dict[str, str] = field(default_factory=dict)
    spread: dict[str, str] = field(default_factory=dict)
    by_well: dict[str, str] = field(default_factory=dict)
    rate_constants: set[str] = field(default_factory=set)
    quantities: dict[str, Quantity] = field(default_factory=dict)

    @property
    def place(self) -> str:
        return f"The model {quote(self.name)}"

    @property
    def species(self) -> list[str]:
        return list(dict.fromkeys(name for reaction in self.reactions for name in reaction.species))

    @property
    def states(self) -> list[str]:
        return list(dict.fromkeys([*self.species, *self.changes]))

    @property
    def formulas(self) -> list[Formula]:
        named = (self.initial, self.changes, self.definitions, self.observed)
        return [
            *(reaction.rate for reaction in self.reactions),
            *(formula for group in named for formula in group.values()),
            *(step.amount for step in self.steps),
        ]

    @property
    def roles(self) -> Roles:
        """How to read its table. A `time` column that a step waits for is a condition, and no clock."""
        others = set(names_in(*(each.value for each in self.formulas))) - {*self.definitions, *self.states, "t"}
        usual = {column for name, column in USUAL_SPECIES.items() if name in self.species}
        waits = names_in(*(step.amount.value for step in self.steps if step.kind == "wait"))
        return Roles(
            observed=tuple(self.observed),
            names=frozenset({*map(column_name, (*others, *self.states)), *usual}),
            kept=frozenset(map(column_name, others)) - {"t"},
            is_clock=not {"time", "t"} & set(map(str.lower, waits)),
        )
