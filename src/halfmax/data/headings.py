"""What the header of a wide table's column says: `rep2 5 uM`, `rate 3 (uM/min)`, `Time_hr_3.125`."""

import re
import unicodedata
from dataclasses import dataclass
from functools import lru_cache

from halfmax.data.dataset import RAW, SUBSTRATE_LEFT
from halfmax.data.headers import SIGNAL_NAME
from halfmax.data.units import is_time_unit, is_unit, joined_prefixes

CONC = "conc"
_QUANTITIES = {
    **dict.fromkeys(("rate", "rates", "v", "v0", "velocity"), "rate"),
    **dict.fromkeys(("response", "activity", "inhibition", "viability"), "response"),
    **dict.fromkeys(("product", "p"), "product"),
    **dict.fromkeys(("conc", "concentration"), CONC),
    **dict.fromkeys(("time", "t"), "time"),
    "substrateleft": SUBSTRATE_LEFT,
}
_ROLES = {
    **dict.fromkeys(("substrate", "sub", "s", "s0"), "substrate"),
    **dict.fromkeys(("inhibitor", "inh", "i"), "inhibitor"),
    "enzyme": "enzyme",
    "dose": "dose",
}
_FILLERS = ("initial", "starting", "elapsed", "in", "at", "of", "-")
_OF_A_CLOCK = ("", "point", "points", "reaction", "measurement", "meas.", "avg.", "kinetic")
_DIGITS = r"(?:\d+(?:[.,]\d+)*|\.\d+)(?:[eE][+-]?\d+)?"
# A lower-case nm is a wavelength, and the 3 of 10^-3 or 1/3 is no amount.
_AMOUNT = re.compile(
    rf"(?<![\w.,/^])(?<![\d^]-)((?:(?<![^ (])\d{{1,3}} (?=\d{{3}}(?!\d)))?{_DIGITS}) ?"
    r"([fpnum]?M|(?i:[fpum]m)|NM|(?i:[num]?(?:g|mol)/[mu]?l))(?![\w/])"
)
_REPLICATE = re.compile(r"(?<![a-z])(?:rep(?:licate|eat)?\.? ?#?|trial ?|r|#)(\d{1,3})(?![\d.,]|\s?[fpnum]?m\b)", re.I)
_WAVELENGTH = re.compile(r"(?<![\d.,])\d{3} ?nm\b")
_BRACKETED = re.compile(r"\(((?:[^()]|\([^()]*\))*)\)|\[([^][]*)\]")
_NUMBERED = re.compile(r"(v|rate|velocity|product|response|activity|signal|abs|od|rfu|time)([1-9]\d?)", re.I)


@dataclass(frozen=True)
class Heading:
    """`word` is what stood for the `quantity`, `role` is whose concentration it gives, and `rest` is all else.

    A `number` has no unit of its own, so only the other headers show whether it is an amount or counts replicates.
    """

    text: str
    quantity: str
    word: str
    unit: str
    role: str
    amounts: tuple[tuple[str, str], ...]
    number: str
    replicate: str
    rest: str

    @property
    def condition(self) -> str:
        """The name of the condition that this column lists, if it lists one."""
        if self.quantity == "time":
            return "time" if self.amounts or self.rest.lower() in _OF_A_CLOCK else ""
        is_bare = not (self.amounts or self.number or self.replicate or self.rest)
        return self.role if is_bare and self.quantity in ("", CONC) else ""


@lru_cache(maxsize=4096)
def heading(header: str) -> Heading:
    text = unicodedata.normalize("NFKC", header[:200]).translate({0x3BC: "u", 0x39C: "u", 0x2212: "-", ord("_"): " "})
    text = re.sub(r"(?i)\[([sip]0?|substrate|inhibitor|enzyme|product)\](?!$)|^\[(\w+)\]$", r" \1\2 ", text).strip()
    text = re.sub(r"(?i)^(time|t|s|i|substrate|inhibitor|dose|product|conc\w*) *[/.]+(?!\d)", r"\1 ", text)
    # pandas numbers repeated headers with a point.
    text = re.sub(r"(?<=[a-zA-Z)\]])\.(\d\d?)$", r" \1", re.sub(r"(?i)substrate left", "substrateleft", text))
    text = joined_prefixes(text)
    replicates, text = _REPLICATE.findall(text), _REPLICATE.sub(" ", text)
    wavelengths, text = _WAVELENGTH.findall(text), _WAVELENGTH.sub(" ", text)
    amounts, text = _AMOUNT.findall(text), _AMOUNT.sub(" ", text)
    unit = ""
    for found in list(_BRACKETED.finditer(text)):
        if not unit and is_unit(inside := (found[1] or found[2] or "").strip()):
            unit, text = inside, text.replace(found[0], " ")
    quantity = word = role = number = ""
    units, rest = [], []
    for token in re.findall(r"(?:[^][()\s=:;,]|(?<=\d),(?=\d))+", text):
        if numbered := _NUMBERED.fullmatch(token):
            token, number = numbered[1], numbered[2]
        plain, takes_letter = token.lower(), quantity in ("time", CONC) or role
        if (quantity or role) and not unit and (is_unit(token) or plain == "per") and (len(token) > 1 or takes_letter):
            units.append(token)
        elif quantity in ("", CONC) and (plain in _QUANTITIES or SIGNAL_NAME.fullmatch(plain)):
            quantity, word = _QUANTITIES.get(plain, RAW), plain
        elif not role and plain in _ROLES:
            role = _ROLES[plain]
        elif not number and re.fullmatch(_DIGITS, token):
            number = token
        elif plain not in _FILLERS and _QUANTITIES.get(plain) != CONC:
            rest.append(token)
    # In rate_uM_min nothing says which unit divides.
    if len(units) == 1 or re.search("/|-1|per", "".join(units)):
        unit, units = " ".join(units), []
    if not (quantity or role or number or amounts) and len(rest) == 1 and len(rest[0]) > 2 and is_time_unit(rest[0]):
        quantity, unit = "time", rest.pop()
    quantity, word = quantity or (RAW if wavelengths else ""), " ".join([word, *wavelengths])
    return Heading(
        header, quantity, word, unit, role, tuple(amounts), number, "".join(replicates), " ".join(rest + units)
    )
