"""Names and equations as a paper would print them."""

import re

from markupsafe import Markup, escape

from halfmax.errors import InputError
from halfmax.models.expressions import FUNCTIONS, Call, Expression, Name, Number
from halfmax.models.formulas import parse_syntax, to_expression
from halfmax.models.sharing import FOLD

# The letter and its subscript.
_SYMBOLS = {
    "vmax": ("V", "max"),
    "km": ("K", "m"),
    "ki": ("K", "i"),
    "KI": ("K", "I"),
    "kd": ("K", "d"),
    "k_half": ("K", "half"),
    "kcat": ("k", "cat"),
    "kinact": ("k", "inact"),
    "kon": ("k", "on"),
    "koff": ("k", "off"),
    "ic50": ("IC", "50"),
    "pic50": ("pIC", "50"),
    "ec50": ("EC", "50"),
    "alpha": ("α", ""),
    "h": ("h", ""),
}
_IN_EQUATIONS = {"substrate": "[S]", "substrate_b": "[B]", "inhibitor": "[I]", "enzyme": "[E]", "product": "[P]"}
_BINDING = {"+": 1, "-": 1, "*": 2, "/": 3, "negative": 1, "^": 4}
_LONGEST_TYPESET = 160


def _parts(label: str) -> tuple[list[str], str]:
    name, bracket, level = label.partition("[")
    # Every fold change names its group, and a constant of the user's own that ends alike need not.
    is_fold = bool(bracket) and name.endswith(FOLD)
    name = name.removesuffix(FOLD) if is_fold else name
    parts = name.split("_over_")
    after = (" fold" if is_fold else "") + f" {bracket}{level}".rstrip()
    return (parts if all(part in _SYMBOLS for part in parts) else [name]), after


def plain_symbol(label: str) -> str:
    """`Vmax/Km` for `vmax_over_km`. A name of the user's own stays as it is."""
    parts, level = _parts(label)
    return "/".join("".join(_SYMBOLS.get(part, (part,))) for part in parts) + level


def symbol(label: str) -> Markup:
    parts, level = _parts(label)
    marked = (
        Markup("<var>{}</var><sub>{}</sub>").format(*_SYMBOLS[part]) if part in _SYMBOLS else part for part in parts
    )
    return Markup("/").join(marked) + level


def powers(text: str) -> Markup:
    """With `8.1e7` as a power of ten."""
    return Markup(
        re.sub(r"(?<=\d)e\+?(-?)0*(\d+)", lambda found: f"×10<sup>{'−' * len(found[1])}{found[2]}</sup>", escape(text))
    )


def typeset(line: str) -> Markup:
    """A line like `rate = a/b` as MathML, which browsers draw with no script. Any other line stays as typed."""
    left, _, right = line.partition(" = ")
    try:
        if len(line) > _LONGEST_TYPESET or not re.fullmatch(r"\w+", left):
            return Markup("<code>{}</code>").format(line)
        formula = to_expression(parse_syntax(right, line), line)
    except InputError:
        return Markup("<code>{}</code>").format(line)
    return Markup('<math displaystyle="true">{}<mo>=</mo>{}</math>').format(_math(Name(left)), _math(formula))


def _math(node: Expression, binding: int = 0) -> Markup:
    if isinstance(node, Number):
        number = _tag("mn", f"{node.value:.12g}".replace("-", "−"))
        return _bracketed(number) if node.value < 0 and binding > _BINDING["negative"] else number
    if isinstance(node, Name):
        letter, index = _SYMBOLS.get(node.name, (_IN_EQUATIONS.get(node.name, node.name), ""))
        return _tag("msub", _tag("mi", letter), _tag("mtext", index)) if index else _tag("mi", letter)
    inner = _operation(node)
    return _bracketed(inner) if _BINDING.get(node.function, 5) < binding else _tag("mrow", inner)


def _operation(node: Call) -> Markup:
    first, last = node.arguments[0], node.arguments[-1]
    match node.function:
        case "/":
            return _tag("mfrac", _math(first), _math(last))
        case "^":
            return _tag("msup", _math(first, 5), _math(last))
        case "negative":
            return _tag("mo", "−") + _math(first, 2)
        case name if name in FUNCTIONS:
            return _tag("mi", name) + _bracketed(_tag("mo", ",").join(map(_math, node.arguments)))
    sign, level = {"+": "+", "-": "−", "*": "·"}[node.function], _BINDING[node.function]
    return _math(first, level) + _tag("mo", sign) + _math(last, level + (node.function == "-"))


def _bracketed(inner: Markup) -> Markup:
    return _tag("mrow", _tag("mo", "("), inner, _tag("mo", ")"))


def _tag(name: str, *content: str) -> Markup:
    return Markup(f"<{name}>{''.join(map(escape, content))}</{name}>")
