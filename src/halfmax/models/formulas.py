"""Users' text as expressions, through a walk that admits only arithmetic. Nothing is ever executed."""

import ast
import math
import re
import warnings
from functools import lru_cache

from halfmax.errors import InputError, quote, suggestion
from halfmax.models.expressions import FUNCTIONS, Call, Expression, Name, Number, evaluate, substitute

MAX_LENGTH = 1_000
MAX_DEPTH = 40

_OPERATORS: dict[type, str] = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.Pow: "^"}
_TYPOGRAPHY = str.maketrans({"^": "**", "−": "-", "×": "*", "·": "*", "\n": " ", "\r": " ", "\xa0": " "})
_ALLOWED = f"A formula holds only names, numbers, + - * / ^, brackets and the functions {', '.join(FUNCTIONS)}."


def parse_syntax(text: str, place: str) -> ast.expr:
    if len(text) > MAX_LENGTH:
        raise InputError(f"{place} has {len(text):,} characters; the limit is {MAX_LENGTH:,}. Shorten it.")
    if "#" in text:
        raise InputError(f"{place} holds a '#'. {_ALLOWED}")
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(text.translate(_TYPOGRAPHY).strip(), mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        reserved = re.search(r"\b(lambda|in|is|if|as|or|and|not|del|for)\b", text)
        hint = (
            f"The word {reserved[0]!r} can't be a name."
            if reserved
            else "Check its brackets, and write products with *."
        )
        raise InputError(f"{place} can't be read. {hint} {_ALLOWED}") from None


def to_expression(node: ast.expr, place: str, depth: int = 0, also: tuple[str, ...] = ()) -> Expression:
    """`also` names further functions of one argument, which the caller will replace."""
    if depth > MAX_DEPTH:
        raise InputError(f"{place} is nested more than {MAX_DEPTH} deep. Simplify it.")

    def call(function: str, *parts: ast.expr) -> Expression:
        arguments = tuple(to_expression(part, place, depth + 1, also) for part in parts)
        if function in ("sin", "cos"):
            # Anywhere else it is as likely to be phosphate, or a share.
            arguments = (substitute(arguments[0], {"pi": Number(math.pi)}),)
        if not all(isinstance(argument, Number) for argument in arguments):
            return Call(function, arguments)
        return number(evaluate(Call(function, arguments), float))

    def number(value: float) -> Number:
        if not abs(value) < 1e300 or math.isnan(value):
            raise InputError(f"{place} holds {quote(ast.unparse(node))}, which is not a finite number. Correct it.")
        return Number(float(value))

    match node:
        case ast.Constant(value=int() | float() as value) if not isinstance(value, bool):
            return number(value)
        case ast.Name(id=name) if not name.startswith("_"):
            return Name(name)
        case ast.UnaryOp(op=ast.UAdd(), operand=operand):
            return to_expression(operand, place, depth + 1, also)
        case ast.UnaryOp(op=ast.USub(), operand=operand):
            return call("negative", operand)
        case ast.BinOp(left=ast.Name(id="e"), op=ast.Pow()):
            raise InputError(f"{place} raises 'e' to a power, and e would be fitted. Write exp(...), or rename it.")
        case ast.BinOp(left=left, op=operator, right=right) if type(operator) in _OPERATORS:
            return call(_OPERATORS[type(operator)], left, right)
        case ast.Call(func=ast.Name(id=name), args=[argument], keywords=[]) if name in also:
            return Call(name, (to_expression(argument, place, depth + 1, also),))
        case ast.Call(func=ast.Name(id=name), args=arguments, keywords=[]):
            function = "log" if name.lower() == "ln" else name.lower()
            if function not in FUNCTIONS:
                raise InputError(f"{place} calls {quote(name)}.{suggestion(name, FUNCTIONS)} {_ALLOWED}")
            if len(arguments) != FUNCTIONS[function].nin:
                raise InputError(
                    f"{place} gives {name} {len(arguments)} arguments; it takes {FUNCTIONS[function].nin}."
                )
            return call(function, *arguments)
    raise InputError(f"{place} holds {quote(ast.unparse(node))}, which is not arithmetic. {_ALLOWED}")


def parse_expression(text: str, place: str = "The formula") -> Expression:
    return to_expression(parse_syntax(text, place), place)


@lru_cache(256)
def parse_equation(text: str) -> tuple[str, Expression]:
    """Split `rate = ...` into the name on the left and the formula on the right."""
    left, _, right = text.partition("=")
    place = f"The formula {quote(text)}"
    if not left.strip().isidentifier() or not right.strip():
        raise InputError(f"{place} is no equation. Write it like 'rate = vmax*substrate/(km + substrate)'.")
    return left.strip(), parse_expression(right, place)
