"""Source code for a system of formulas and their forward sensitivities, by SymPy."""

import math
import re
from collections.abc import Callable
from functools import reduce
from typing import Any

import sympy

from halfmax.engine.equations import CHANGE, INITIAL, JACOBIAN, JUMP, OBSERVE, System
from halfmax.models.expressions import Expression, Name, Number

# A partial derivative: of which formula, by which input, and the name that holds it.
type Entry = tuple[int, str, str]

_MOST_WRITTEN_OUT = 100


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


class Base(sympy.Function):
    """A state under a power, and zero where a negative state would have no such power."""

    def fdiff(self, argindex: int = 1) -> Any:
        return Step(self**2) if argindex == 1 else sympy.S.Zero


def _raised(base: Any, exponent: Any) -> Any:
    """An amount that has decayed away may lie a hair below zero, and that mustn't make its Hill term nan."""
    states = [symbol for symbol in base.free_symbols if symbol.name[0] == "y"]
    whole = exponent.is_Number and float(exponent).is_integer()
    if len(states) == 1 and not whole and base.as_independent(*states, as_Add=False)[1] in (states[0], 1 / states[0]):
        base = base.xreplace({states[0]: Base(states[0], exponent)})
    return base**exponent


_BUILDERS: dict[str, Callable[..., Any]] = {
    "+": lambda a, b: a + b,
    "-": lambda a, b: a - b,
    "*": lambda a, b: a * b,
    "/": lambda a, b: a * b**-1,
    "^": _raised,
    "negative": lambda a: -a,
    "exp": sympy.exp,
    "expm1": Expm1,
    "log": sympy.log,
    "log1p": Log1p,
    "log10": lambda a: sympy.log(a) / math.log(10),
    "sqrt": lambda a: _raised(a, sympy.Float(0.5)),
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
    Base: "base({}, {})",
    Expm1: "math.expm1({})",
    Log1p: "math.log1p({})",
    **{
        function: f"math.{function.__name__}({{}})"
        for function in (sympy.exp, sympy.log, sympy.tanh, sympy.sin, sympy.cos)
    },
}
_HEADER = """import math

from halfmax.engine.native import inlined


@inlined
def larger(a, b):
    return b if b > a else a


@inlined
def base(state, exponent):
    return 0.0 if state < 0.0 and exponent % 1.0 else state


@inlined
def product(x):
    return x if x == x else 0.0


@inlined
def add(total, term):
    value = total[0] + term
    part = value - total[0]
    return value, total[1] + ((total[0] - (value - part)) + (term - part))


@inlined
def rounded(total):
    return total[0] + total[1]


def equations(task, with_slopes, t, y, v, out):"""


def generate_source(system: System) -> str:
    tasks = (
        [(CHANGE, system.change, system.dynamic), (INITIAL, system.initial, system.dynamic)] if system.change else []
    )
    tasks += [(OBSERVE + index, (signal,), system.slots) for index, signal in enumerate(system.signals)]
    tasks += [(JUMP - index, values, system.dynamic) for index, values in enumerate(system.jumps)]
    lines = [_HEADER]
    for number, (task, formulas, slots) in enumerate(tasks):
        lines.append(f"    if task == {task}{f' or task == {JACOBIAN}' if task == CHANGE else ''}:")
        block = "\n".join(_indented(_indented(_block(system, task, [_to_sympy(each) for each in formulas], slots))))
        # numba is slow to compile a name that is assigned in several places.
        lines.append(re.sub(r"\b([a-z]\d+|slot)\b", rf"\1_{number}", block))
    return "\n".join([*lines, "    return 0.0", ""])


def _to_sympy(node: Expression) -> Any:
    if isinstance(node, Name):
        return sympy.Symbol(node.name)
    # Floats, since exact integer powers can grow without limit.
    if isinstance(node, Number):
        return sympy.Float(node.value, 17)
    return _BUILDERS[node.function](*map(_to_sympy, node.arguments))


def _indented(lines: list[str]) -> list[str]:
    return [f"    {line}" for line in lines]


def _block(system: System, task: int, formulas: list[Any], slots: int) -> list[str]:
    """Statements for the values, then, if they are wanted, for the slopes. Shared terms are computed once."""
    # A flow that leaves one state must be the very number that enters another, or amounts wouldn't be conserved.
    sums = [[term.as_coeff_Mul() for term in sympy.Add.make_args(formula)] for formula in formulas]
    terms = list(dict.fromkeys(term for each in sums for _, term in each))
    names = {term: sympy.Symbol(f"r{index}") for index, term in enumerate(terms)}
    inputs = sorted({each.name for term in terms for each in term.free_symbols} - {"t"})
    varied = {name for name in inputs if name[0] == "y" or int(name[1:]) < slots}
    partials = {
        (row, symbol.name): sympy.Add(*(factor * term.diff(symbol) for factor, term in sums[row] if term.has(symbol)))
        for row, formula in enumerate(formulas)
        for symbol in sorted(formula.free_symbols, key=str)
        if symbol.name in varied
    }
    shared, reduced = sympy.cse([*terms, *partials.values()], sympy.numbered_symbols("x"), order="none")
    for_values = set().union(*(term.free_symbols for term in reduced[: len(terms)]))
    for symbol, formula in reversed(shared):
        if symbol in for_values:
            for_values |= formula.free_symbols
    first = [*(pair for pair in shared if pair[0] in for_values), *zip(names.values(), reduced, strict=False)]
    second = [pair for pair in shared if pair[0] not in for_values]
    second += [(f"d{index}", formula) for index, formula in enumerate(reduced[len(terms) :])]
    totals = [[_code(factor * names[term], in_slope=False) for factor, term in each] for each in sums]
    entries = [(row, name, f"d{index}") for index, (row, name) in enumerate(partials)]
    return [
        *(f"{name} = {name[0]}[{name[1:]}]" for name in inputs),
        *(f"{target} = {_code(formula, in_slope=False)}" for target, formula in first),
        *(f"out[{row}] = {_sum(parts, exact=task == CHANGE)}" for row, parts in enumerate(totals)),
        f"if not with_slopes and task != {JACOBIAN}:",
        "    return 0.0",
        *(f"{target} = {_code(formula, in_slope=True)}" for target, formula in second),
        *(_jacobian(system, entries) if task == CHANGE else []),
        *_chain_rule(system, entries, len(formulas), slots),
        "return 0.0",
    ]


def _sum(parts: list[str], *, exact: bool) -> str:
    """Fast flows all but cancel, and the rounding of a plain sum would drown the slow ones."""
    if not exact or len(parts) < 3:
        return " + ".join(parts)
    return f"rounded({reduce(lambda total, part: f'add({total}, {part})', parts[1:], f'({parts[0]}, 0.0)')})"


def _jacobian(system: System, entries: list[Entry]) -> list[str]:
    states = len(system.change)
    places = {"y": (states, states), "v": (states + states**2, system.dynamic)}
    by_state, by_parameter = (
        [f"out[{first + row * width + int(name[1:])}] = {value}" for row, name, value in entries if name[0] == kind]
        for kind, (first, width) in places.items()
    )
    with_slopes = ["if with_slopes:", *_indented(by_parameter)] if by_parameter else []
    return [f"if task == {JACOBIAN}:", *_indented([*by_state, *with_slopes, "return 0.0"])]


def _chain_rule(system: System, entries: list[Entry], rows: int, slots: int) -> list[str]:
    """Written out for each parameter if that is short, since it runs faster, and otherwise as a loop over them."""
    states, dynamic = len(system.change), system.dynamic
    direct = {(row, int(name[1:])): value for row, name, value in entries if name[0] == "v"}
    through = [
        [(int(name[1:]), value) for at, name, value in entries if at == row and name[0] == "y"] for row in range(rows)
    ]

    def terms(row: int, slot: int | str) -> list[str]:
        return [f"product({value} * y[{states + state * dynamic} + {slot}])" for state, value in through[row]]

    lines, looped = [], dynamic if len(entries) * dynamic > _MOST_WRITTEN_OUT else 0
    if looped:
        loop = [f"out[{rows + row * slots} + slot] = {' + '.join(terms(row, 'slot')) or 0.0}" for row in range(rows)]
        lines += [f"for slot in range({looped}):", *_indented(loop)]
    for row in range(rows):
        for slot in range(slots):
            target, own = f"out[{rows + row * slots + slot}]", [direct[row, slot]] if (row, slot) in direct else []
            if slot >= looped:
                lines.append(f"{target} = {' + '.join(own + (terms(row, slot) if slot < dynamic else [])) or 0.0}")
            elif own:
                lines.append(f"{target} += {own[0]}")
    return lines


def _code(node: Any, *, in_slope: bool) -> str:
    """In a slope, zero times infinity is zero. That is the limit of x^h*log(x) and its kin as x goes to zero."""
    if node.is_Symbol:
        return str(node.name)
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
