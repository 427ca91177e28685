"""Units as the user wrote them. Pint is slow to load, so it converts only those that are not everyday ones."""

import math
import re
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any

from halfmax.errors import InputError, quote

SECONDS_IN = {"ms": 1e-3, "s": 1.0, "min": 60.0, "h": 3600.0, "d": 86400.0}
TIME_SYMBOLS = tuple(SECONDS_IN)
PREFIX_EXPONENTS = {"": 0.0, "m": -3.0, "u": -6.0, "n": -9.0, "p": -12.0, "f": -15.0, "k": 3.0}
NUMBER = r"[+-]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][+-]?\d+)?"

_SPELLINGS = {
    **dict.fromkeys(("sec", "secs", "second", "seconds"), "s"),
    **dict.fromkeys(("min", "mins", "minute", "minutes"), "min"),
    **dict.fromkeys(("h", "hr", "hrs", "hour", "hours"), "h"),
    **dict.fromkeys(("day", "days"), "d"),
    **{f"{prefix}mol": f"{prefix}mol" for prefix in ("f", "p", "n", "u", "m", "")},
    **{f"{prefix}l": f"{prefix}L" for prefix in ("n", "u", "m", "")},
    "um": "uM",
    "kda": "kDa",
    "da": "Da",
}
_CAPITALS = {"MM": "mM", "NM": "nM", "PM": "pM", "S": "s", "MG": "mg", "UG": "ug", "NG": "ng"}
_FACTOR = re.compile(r"([^\W\d_]+\d{3}|[^\W\d_]+|%)(?:\^?([+-]?\d(?:\.\d+)?))?")
_PREFIXED = re.compile(r"[fpnumk]?(M|mol|g|L)")
_USUAL = frozenset((
    "s", "M", "mol", "g", "kg", "L", "%", "J", "kJ", "cal", "kcal", "K", "m", "cm", "mm", "nm", "Pa", "kPa", "bar",
    "atm", "U", "mU", "IU", "AU", "OD", "RFU", "CFU", "cells",
))  # fmt: skip
_LONGEST_UNIT = 80
# Thousandths of labels, which pint doesn't know.
_MILLI = {"mOD": "OD", "mAU": "AU", "mAbs": "Abs"}
_IN_BASES = {"M": (("mol", 1), ("L", -1)), "mol": (("mol", 1),), "g": (("g", 1),), "L": (("L", 1),)}
# Each symbol's size, and its powers of seconds, moles, grams and litres.
_EVERYDAY = {symbol: (size, (("s", 1),)) for symbol, size in SECONDS_IN.items()} | {
    prefix + symbol: (10**exponent, bases)
    for symbol, bases in _IN_BASES.items()
    for prefix, exponent in PREFIX_EXPONENTS.items()
}


@dataclass(frozen=True)
class Unit:
    """A product of powers of symbols. A symbol that pint doesn't know, such as RFU, is kept as a label."""

    powers: tuple[tuple[str, float], ...] = ()

    @staticmethod
    def of(powers: Iterable[tuple[str, float]]) -> "Unit":
        total: dict[str, float] = {}
        for symbol, power in powers:
            total[symbol] = round(total.get(symbol, 0) + power, 9)
        return Unit(tuple((symbol, power) for symbol, power in total.items() if power))

    def __mul__(self, other: "Unit") -> "Unit":
        return Unit.of(self.powers + other.powers)

    def __truediv__(self, other: "Unit") -> "Unit":
        return self * other**-1

    def __pow__(self, exponent: float) -> "Unit":
        return Unit.of((symbol, power * exponent) for symbol, power in self.powers)

    def __str__(self) -> str:
        def side(sign: int) -> list[str]:
            kept = [(symbol, power * sign) for symbol, power in self.powers if power * sign > 0]
            return [symbol if power == 1 else f"{symbol}^{power:g}" for symbol, power in kept]

        above, below = "*".join(side(1)), side(-1)
        if not below:
            return above
        return f"{above or 1}/{below[0]}" if len(below) == 1 else f"{above or 1}/({'*'.join(below)})"

    @lru_cache(1024)  # noqa: B019
    def factor_to(self, other: "Unit") -> float | None:
        """What a number in this unit is multiplied by to be in `other`, or None if they differ in kind."""
        ratio = self / other
        milli = 10.0 ** max(-300, min(300, -3 * sum(power for name, power in ratio.powers if name in _MILLI)))
        ratio = Unit.of((_MILLI.get(name, name), power) for name, power in ratio.powers)
        if not ratio.powers:
            return milli
        is_everyday = all(name in _EVERYDAY for name, _ in ratio.powers)
        try:
            size = _everyday_size(ratio) if is_everyday else _size_by_pint(ratio)
        except OverflowError:
            return None
        return None if size is None else float(f"{size * milli:.15g}")

    @lru_cache(1024)  # noqa: B019
    def simplified(self) -> tuple["Unit", float]:
        """Cancel symbols of one kind, as in mM/(min*uM). Gives the new unit and the factor to it."""
        return self.in_symbols({kind_of(name): name for name, _ in reversed(self.powers)})

    def in_symbols(self, by_kind: Mapping[str, str]) -> tuple["Unit", float]:
        """The same with these symbols for their kinds, and the factor to that."""
        merged = Unit.of((by_kind.get(kind_of(name), name), power) for name, power in self.powers)
        return merged, self.factor_to(merged) or 1.0

    @property
    def is_known(self) -> bool:
        """Whether all its symbols are usual ones."""
        return all(kind_of(name) in _USUAL for name, _ in self.powers)


PERCENT = Unit((("%", 1),))


def kind_of(symbol: str) -> str:
    """A kilogram is a body's weight, as in mg/kg, and doesn't cancel a drug's."""
    prefixed = symbol != "kg" and _PREFIXED.fullmatch(symbol)
    return "s" if symbol in TIME_SYMBOLS else prefixed[1] if prefixed else symbol


def _everyday_size(ratio: Unit) -> float | None:
    """The pure number that it is, if its units cancel."""
    bases = Unit.of((base, own * power) for name, power in ratio.powers for base, own in _EVERYDAY[name][1])
    return None if bases.powers else math.prod(_EVERYDAY[name][0] ** power for name, power in ratio.powers)


def _size_by_pint(ratio: Unit) -> float | None:
    import pint

    try:
        parts = (_registry().Quantity(1.0, _registry().get_name(name)) ** power for name, power in ratio.powers)
        product: Any = math.prod(parts)
        return product.to("dimensionless").magnitude
    except pint.PintError:
        return None


@cache
def _registry() -> Any:
    import pint

    return pint.UnitRegistry()


def parse_unit(text: str, *, concentration: bool = False) -> Unit | None:
    """Read `uM/min`, `µmol min-1` or `1/(M*s)`. Other text becomes one label, and no text no unit.

    Where a `concentration` is expected, `nm` and `MM` can only be mistyped molar units.
    """
    plain = unicodedata.normalize("NFKC", text).translate({0x3BC: "u", 0x39C: "u", 0x2212: "-"}).strip()
    if not plain:
        return None
    plain = joined_prefixes(plain)
    if concentration and (molar := re.fullmatch("([fpnum]?) ?m", plain.lower())):
        return Unit(((molar[1] + "M", 1),))
    label = Unit(((" ".join(text.split()), 1),))
    if len(plain) > _LONGEST_UNIT or re.search(r"[a-z]{2} [a-z]{2,}(?![-^\w])", plain.replace(" per ", "/")):
        return label
    spaced = re.sub(r"(?<=[a-zA-Z]{2})\.(?=[a-zA-Z])|(?<=\d)\.(?=[a-zA-Z])", " ", plain.replace("**", "^"))
    # As lab shorthand has it, a slash divides by all up to the closing bracket, but never undoes a minus sign.
    powers, outer, sign = [], [1], 1
    for word in re.findall(r"[()/]|[^\s*·⋅()/]+", spaced.replace(" per ", "/")):
        if word == "(":
            outer.append(sign)
        elif word == ")" and len(outer) > 1:
            sign = outer.pop()
        elif word == "/":
            sign = -outer[-1]
        elif factor := _FACTOR.fullmatch(word):
            symbol, power = _SPELLINGS.get(factor[1].lower(), factor[1]), float(factor[2] or 1)
            powers.append((_CAPITALS.get(symbol, symbol), power * (sign if power > 0 else outer[-1])))
        elif word != "1":
            return label
    return Unit.of(powers)


def joined_prefixes(text: str) -> str:
    """`u M` is a uM that something took for two words."""
    return re.sub(r"(?<![^\W\d])([unmUN]|M(?= M))[ _]M(?![-\w^])", lambda found: found[1].lower() + "M", text)


def is_unit(text: str) -> bool:
    """Whether text that might be anything is a unit: a usual one, something per a usual one, or a clock's format."""
    unit = parse_unit(text)
    if re.fullmatch(r"(?i)ppm|rlu|(hh?|mm?|min)(:(mm|min|ss?|sec)){1,2}", text):
        return True
    if unit is None or not unit.powers:
        return False
    return unit.is_known or any(
        name in _MILLI or (power < 0 and kind_of(name) in _USUAL) for name, power in unit.powers
    )


def is_time_unit(text: str) -> bool:
    return unit_text(parse_unit(text.lower())) in TIME_SYMBOLS


def is_concentration(text: str) -> bool:
    unit = parse_unit(text, concentration=True)
    kinds = {kind_of(symbol): power for symbol, power in unit.powers} if unit else {}
    return kinds in ({"M": 1}, {"mol": 1, "L": -1}, {"g": 1, "L": -1})


def factor_between(source: Unit | None, target: Unit | None) -> float | None:
    """None if they differ in kind, or only one is given."""
    if source and target:
        return source.factor_to(target)
    return None if source or target else 1.0


def factor_or_one(source: Unit | None, target: Unit | None) -> float:
    """The factor between two units, where numbers that can't be converted are taken as they are."""
    return (source.factor_to(target) if source and target else None) or 1.0


def unit_text(unit: Unit | None) -> str | None:
    return (str(unit) or None) if unit else None


@dataclass(frozen=True)
class Quantity:
    """A number that the user typed, with its unit if it had one, and the option it came from."""

    value: float
    unit: Unit | None
    origin: str

    @staticmethod
    def parse(text: str | float, option: str, example: str, *, concentration: bool = False) -> "Quantity":
        found = re.fullmatch(rf"\s*({NUMBER})\s*((?:[^\d\s,.:+±-][^±+]*|1/.*)?)", str(text))
        if not found or not math.isfinite(float(found[1])):
            raise InputError(f"{option} {quote(text)} is not a number with a unit. Write it like {example}.")
        return Quantity(float(found[1]), parse_unit(found[2], concentration=concentration), f"{option} {quote(text)}")

    def in_unit(self, unit: Unit | None, target: str) -> float:
        """The value in the unit of `target`. A bare number is taken to be in that unit already."""
        if self.unit is None:
            return self.value
        if unit is None:
            raise InputError(
                f"{self.origin} has a unit, but the data give none for {target}. "
                "Add units to the table's headers, as in 'time (min)', or give a bare number."
            )
        factor = self.unit.factor_to(unit)
        if factor is None:
            wanted = f"is in {unit}" if unit.powers else "has no unit"
            raise InputError(
                f"{self.origin} is in {self.unit}, but {target} {wanted}. Use a unit of that kind, or a bare number."
            )
        return self.value * factor
