"""Source code for a system of formulas and their forward sensitivities, by SymPy."""

import math
from collections.abc import Callable
from typing import Any

import sympy

from halfmax.engine.equations import CHANGE, INITIAL, OBSERVE, System
from halfmax.models.expressions import Expression, Name, Number


class Step(sympy.Function):
    """1 above zero, else 0."""


class Larger(sympy.Function):
    """Max without SymPy's slow attempts to order the arguments."""

    def fdiff(self, argindex: int = 1) -> Any:
        first_wins = Step(self.args[0] - self.args[1])
        return first_wins if argindex == 1 else 1 - first_wins


class Expm1(sympy.Function):
    def fdiff(self, argindex: int = 1) -> Any:
        return sympy.exp(self.args[0])


class Log1p(sympy.Function):
    def fdiff(self, argindex: int = 1) -> Any:
        return 1 / (1 + self.args[0])


_BUILDERS: dict[str, Callable[..., Any]] = {
    "+": lambda a, b: a + b,
    "-": lambda a, b: a - b,
    "*": lambda a, b: a * b,
    "/": lambda a, b: a * b**-1,
    "^": lambda a, b: a**b,
    "negative": lambda a: -a,
    "exp": sympy.exp,
    "expm1": Expm1,
    "log": sympy.log,
    "log1p": Log1p,
    "log10": lambda a: sympy.log(a) / math.log(10),
    "sqrt": lambda a: a**0.5,
    "tanh": sympy.tanh,
    "sin": sympy.sin,
    "cos": sympy.cos,
    "abs": lambda a: Larger(a, -a),
    "min": lambda a, b: -Larger(-a, -b),
    "max": Larger,
}
_TEMPLATES = {
    Step: "(1.0 if {} > 0.0 else 0.0)",
    Larger: "larger({}, {})",
    Expm1: "math.expm1({})",
    Log1p: "math.log1p({})",
    **{
        function: f"math.{function.__name__}({{}})"
        for function in (sympy.exp, sympy.log, sympy.tanh, sympy.sin, sympy.cos)
    },
}
_HEADER = """import math

from halfmax.engine.native import helper


@helper
def larger(a, b):
    return b if b > a else a


@helper
def product(x):
    return x if x == x else 0.0


def equations(task, with_slopes, t, y, v, out):"""


def generate_source(system: System) -> str:
    count = len(system.change)
    states = [sympy.Symbol(f"y{index}") for index in range(count)]

    def slope(formula: Any, slot: int) -> Any:
        total = formula.diff(sympy.Symbol(f"v{slot}"))
        for index, state in enumerate(states if slot < system.dynamic else ()):
            total += formula.diff(state) * sympy.Symbol(f"y{count + index * system.dynamic + slot}")
        return total

    tasks = [(CHANGE, system.change, system.dynamic), (INITIAL, system.initial, system.dynamic)] if count else []
    tasks += [(OBSERVE + index, (signal,), system.slots) for index, signal in enumerate(system.signals)]
    lines = [_HEADER]
    for task, formulas, slots in tasks:
        values = [_to_sympy(formula) for formula in formulas]
        lines.append(f"    if task == {task}:")
        lines += _block(values, [slope(value, slot) for value in values for slot in range(slots)])
    return "\n".join([*lines, "    return 0.0", ""])


def _to_sympy(node: Expression) -> Any:
    if isinstance(node, Name):
        return sympy.Symbol(node.name)
    # Floats, since exact integer powers can grow without limit.
    if isinstance(node, Number):
        return sympy.Float(node.value, 17)
    return _BUILDERS[node.function](*map(_to_sympy, node.arguments))


def _block(values: list[Any], slopes: list[Any]) -> list[str]:
    """Statements for the values, then, if they are wanted, for the slopes. Shared terms are computed once."""
    shared, reduced = sympy.cse(values + slopes, sympy.numbered_symbols("x"), order="none")
    for_values = set().union(*(value.free_symbols for value in reduced[: len(values)]))
    for symbol, formula in reversed(shared):
        if symbol in for_values:
            for_values |= formula.free_symbols
    outputs = [(f"out[{index}]", formula) for index, formula in enumerate(reduced)]
    first = [pair for pair in shared if pair[0] in for_values] + outputs[: len(values)]
    second = [pair for pair in shared if pair[0] not in for_values] + outputs[len(values) :]
    return [
        *(f"        {target} = {_code(formula, in_slope=False)}" for target, formula in first),
        "        if with_slopes:",
        *(f"            {target} = {_code(formula, in_slope=True)}" for target, formula in second),
        "        return 0.0" if second else "            pass",
    ]


def _code(node: Any, *, in_slope: bool) -> str:
    """In a slope, zero times infinity is zero. That is the limit of x^h*log(x) and its kin as x goes to zero."""
    if node.is_Symbol:
        return f"{node.name[0]}[{node.name[1:]}]" if node.name[0] in "yv" else str(node.name)
    if node.is_number and not node.has(Step, Larger, Expm1, Log1p):
        value = float(node) if node.is_real else math.nan
        return f"({value!r})" if math.isfinite(value) else "math.nan"
    parts = [_code(part, in_slope=in_slope) for part in node.args]
    if node.is_Add:
        return f"({' + '.join(parts)})"
    if node.is_Mul:
        return f"{'product' if in_slope else ''}({' * '.join(parts)})"
    if node.is_Pow:
        return _power(parts[0], parts[1], float(node.exp) if node.exp.is_Number else None)
    return _TEMPLATES[node.func].format(*parts)


def _power(base: str, exponent: str, number: float | None) -> str:
    if number is None or abs(number) not in (0.5, 1, 2, 3):
        return f"math.pow({base}, {exponent})"
    whole = int(abs(number))
    positive = f"math.sqrt({base})" if whole == 0 else base if whole == 1 else f"({base} ** {whole})"
    return positive if number > 0 else f"(1.0 / {positive})"
