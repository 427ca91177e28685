"""Formulas as small immutable trees. They need no SymPy, so a cached model starts quickly."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np


class _Arithmetic:
    def __add__(self: Any, other: "Expression") -> "Call":
        return Call("+", (self, other))

    def __sub__(self: Any, other: "Expression") -> "Call":
        return Call("-", (self, other))

    def __mul__(self: Any, other: "Expression") -> "Call":
        return Call("*", (self, other))

    def __truediv__(self: Any, other: "Expression") -> "Call":
        return Call("/", (self, other))

    def __pow__(self: Any, other: "Expression") -> "Call":
        return Call("^", (self, other))


@dataclass(frozen=True)
class Number(_Arithmetic):
    value: float


@dataclass(frozen=True)
class Name(_Arithmetic):
    name: str


@dataclass(frozen=True)
class Call(_Arithmetic):
    function: str
    arguments: tuple["Expression", ...]

    @cached_property
    def names(self) -> dict[str, None]:
        return dict.fromkeys(names_in(*self.arguments))

    def __hash__(self) -> int:
        return self._hash

    @cached_property
    def _hash(self) -> int:
        return hash((self.function, self.arguments))

    def __getstate__(self) -> dict[str, Any]:
        # Texts hash differently in another process.
        return {"function": self.function, "arguments": self.arguments}


type Expression = Number | Name | Call

OPERATORS: dict[str, np.ufunc] = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "^": np.power,
    "negative": np.negative,
}
FUNCTIONS: dict[str, np.ufunc] = {
    "exp": np.exp,
    "expm1": np.expm1,
    "log": np.log,
    "log1p": np.log1p,
    "log10": np.log10,
    "sqrt": np.sqrt,
    "tanh": np.tanh,
    "sin": np.sin,
    "cos": np.cos,
    "abs": np.abs,
    "min": np.minimum,
    "max": np.maximum,
}
_PRECEDENCE = {"+": 1, "-": 1, "*": 2, "/": 2, "negative": 3, "^": 4}


def total(terms: Sequence[Expression]) -> Expression:
    """Their sum as a balanced tree, since every walk over a formula recurses."""
    if len(terms) < 2:
        return terms[0] if terms else Number(0.0)
    return total(terms[: len(terms) // 2]) + total(terms[len(terms) // 2 :])


def terms_of(formula: Expression) -> list[Expression]:
    """What it adds up or takes away."""
    if isinstance(formula, Call) and formula.function in ("+", "-"):
        return [term for part in formula.arguments for term in terms_of(part)]
    return [formula]


def names_in(*expressions: Expression) -> list[str]:
    """Every name used, once, in order of appearance."""
    found: dict[str, None] = {}
    for expression in expressions:
        if isinstance(expression, Name):
            found[expression.name] = None
        elif isinstance(expression, Call):
            found.update(expression.names)
    return list(found)


def substitute(expression: Expression, replacements: Mapping[str, Expression]) -> Expression:
    if isinstance(expression, Call) and not expression.names.keys().isdisjoint(replacements):
        return Call(expression.function, tuple(substitute(part, replacements) for part in expression.arguments))
    return replacements.get(expression.name, expression) if isinstance(expression, Name) else expression


def evaluate(expression: Expression, value_of: Callable[[str], Any]) -> Any:
    if isinstance(expression, Number):
        return expression.value
    if isinstance(expression, Name):
        return value_of(expression.name)
    function = OPERATORS.get(expression.function) or FUNCTIONS[expression.function]
    with np.errstate(all="ignore"):
        return function(*(evaluate(part, value_of) for part in expression.arguments))


def to_text(expression: Expression, digits: int | None = None, binding: int = 0) -> str:
    """Text that parses back to the same formula; exactly so unless numbers are cut to `digits`."""
    if isinstance(expression, Name):
        return expression.name
    if isinstance(expression, Number):
        text = f"{expression.value:.{digits}g}" if digits else repr(float(expression.value)).removesuffix(".0")
        return f"({text})" if expression.value < 0 and binding else text
    function, parts = expression.function, expression.arguments
    if function in FUNCTIONS:
        return f"{function}({', '.join(to_text(part, digits) for part in parts)})"
    level = _PRECEDENCE[function]
    if function == "negative":
        text = "-" + to_text(parts[0], digits, level + 1)
    else:
        left, right = to_text(parts[0], digits, level + (function == "^")), to_text(parts[1], digits, level + 1)
        text = f"{left} {function} {right}" if level == 1 else f"{left}{function}{right}"
    return f"({text})" if level < binding else text
