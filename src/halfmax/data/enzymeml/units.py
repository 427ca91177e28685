"""Units as EnzymeML defines them: products of (multiplier * 10^scale * kind)^exponent."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

from halfmax.data.enzymeml.nodes import Node
from halfmax.data.units import PREFIX_EXPONENTS, SECONDS_IN, Unit, parse_unit, unit_text
from halfmax.errors import InputError, quote


@dataclass(frozen=True)
class Base:
    kind: str
    exponent: float = 1
    multiplier: float = 1.0
    scale: float = 0.0


CELSIUS, KELVIN = Unit((("°C", 1),)), Unit((("K", 1),))
_KINDS = {"mole": "mol", "gram": "g", "litre": "L", "second": "s", "kelvin": "K", "celsius": "°C"}
_SYMBOLS = {
    **{f"{prefix}M": [Base("mole", scale=scale), Base("litre", -1)] for prefix, scale in PREFIX_EXPONENTS.items()},
    **{
        prefix + symbol: [Base(kind, scale=scale)]
        for kind, symbol in _KINDS.items()
        for prefix, scale in PREFIX_EXPONENTS.items()
        if kind in ("mole", "gram", "litre") or prefix + symbol in ("s", "ms", "K", "°C")
    },
    **{symbol: [Base("second", 1, SECONDS_IN[symbol])] for symbol in ("min", "h", "d")},
}
_USUAL = [
    *(Unit(((symbol, 1),)) for symbol in _SYMBOLS),
    *(Unit(((f"{prefix}g", 1), ("mL", -1))) for prefix in PREFIX_EXPONENTS),
]
_CELSIUS_NAMES = ("c", "°c", "deg_c", "degc", "celsius")


def read_unit(owner: Node, key: str) -> tuple[Unit | None, float]:
    """The unit, and the factor that takes the document's numbers to it."""
    node = owner.child(key, text_is="name")
    if node is None:
        return None, 1.0
    name = node.text("name")
    # Its offset can't be said in base units, so programs write it in several ways.
    if name.lower() in _CELSIUS_NAMES:
        return CELSIUS, 1.0
    named = parse_unit(re.sub("lit(re|er)", "l", name.replace("mole", "mol").replace("dimensionless", "")))
    bases = [_base(each) for each in node.children("base_units", "base unit")]
    by_name = _bases_of(named) if named else None
    if all(each.kind == "dimensionless" for each in bases) and not (bases and by_name):
        return _usual(by_name, node) if by_name else (named, 1.0)
    found = _usual(bases, node)
    if by_name is None:
        if any(each.scale == 1 for each in bases):
            raise InputError(f"{node.place} has a scale of 1, which may mean ten or one. Name the unit, or write 0.")
        return found
    # pyenzyme writes a scale of 1 for minutes and hours, and once did for all that has no prefix.
    unscaled = [replace(each, scale=0.0) if each.scale == 1 else each for each in bases]
    meant = _usual(by_name, node)
    if meant not in (found, _usual(unscaled, node)):
        raise InputError(
            f"{node.place} is named {quote(name)}, but its base units make {found[1]:g} {found[0]}. Correct one."
        )
    return meant


def written_unit(unit: Unit | None) -> dict[str, Any] | None:
    """One that base units can't express, such as RFU/s, has only its name."""
    if unit is None:
        return None
    bases = _bases_of(unit) if unit.powers else [Base("dimensionless")]
    if bases is None or any(each.exponent % 1 for each in bases):
        bases = []
    name = unit_text(unit) or "dimensionless"
    return {"id": name, "name": name, "base_units": [{**vars(each), "exponent": int(each.exponent)} for each in bases]}


def is_amount(unit: Unit | None) -> bool:
    """Whether it is moles or grams, or those per volume."""
    powers = _powers(_bases_of(unit) or []) if unit else {}
    return any(powers in ({kind: 1}, {kind: 1, "litre": -1}) for kind in ("mole", "gram"))


def _base(node: Node) -> Base:
    kind, exponent = node.text("kind", needed=True).lower(), node.number("exponent")
    multiplier, scale = node.number("multiplier"), node.number("scale") or 0.0
    if exponent is None or abs(exponent) > 9 or abs(scale) > 30 or (multiplier is not None and multiplier <= 0):
        raise InputError(
            f"{node.place} has the exponent {exponent}, scale {scale:g} and multiplier {multiplier}. Give an exponent "
            "up to 9, a scale up to 30 and a multiplier above zero."
        )
    if kind == "kilogram":
        kind, scale = "gram", scale + 3
    return Base({"liter": "litre"}.get(kind, kind), exponent, multiplier or 1.0, scale)


def _bases_of(unit: Unit) -> list[Base] | None:
    if not all(symbol in _SYMBOLS for symbol, _ in unit.powers):
        return None
    return [replace(each, exponent=each.exponent * power) for symbol, power in unit.powers for each in _SYMBOLS[symbol]]


def _powers(bases: Iterable[Base]) -> dict[str, float]:
    return dict(Unit.of((each.kind, each.exponent) for each in bases if each.kind != "dimensionless").powers)


def _log_size(bases: Iterable[Base]) -> float:
    return sum(each.exponent * (math.log10(each.multiplier) + each.scale) for each in bases)


def _usual(bases: list[Base], node: Node) -> tuple[Unit, float]:
    """The nearest unit that a lab would write, with the factor to it."""
    powers, size = _powers(bases), _log_size(bases)
    sizes = {unit: _log_size(own) for unit in _USUAL if _powers(own := _bases_of(unit) or []) == powers}
    sizes = sizes or {Unit.of((_KINDS.get(kind, kind), power) for kind, power in powers.items()): 0.0}
    unit = min(sizes, key=lambda each: abs(size - sizes[each]))
    if abs(size - sizes[unit]) > 30:
        raise InputError(f"{node.place} makes 1e{size - sizes[unit]:.0f} {unit}, which is out of range. Correct it.")
    return unit, float(f"{10 ** (size - sizes[unit]):.12g}")
