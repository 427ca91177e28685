"""A document's names and equations as text that is safe in one line of a scheme. Nothing is parsed or run here."""

import keyword
import re
from collections.abc import Callable, Collection

from halfmax.data.dataset import CONCENTRATIONS, RAW, READING, REPEATS, SUBSTRATE_LEFT, UNIT
from halfmax.data.enzymeml.document import Equation
from halfmax.data.headers import ALIASES
from halfmax.errors import quote

# Headers that mean something to halfmax, which a species must not take by chance.
TABLE_WORDS = frozenset(
    (
        *(*CONCENTRATIONS, *REPEATS, *ALIASES, *(alias for each in ALIASES.values() for alias in each)),
        *(RAW, SUBSTRATE_LEFT, READING, UNIT, "group", "ph", "temperature", "dose", "ligand", "control"),
    )
)
_LONGEST = 1_000
_NAME = r"[^\W\d]\w*"
_TOKEN = re.compile(
    rf"(?P<number>(?a:(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?))|(?P<name>{_NAME})(?: ?\( ?t ?\)|(?P<call> ?\())?|."
)


class UnusableModelError(Exception):
    """Why a document's model can't be written as a scheme."""


def names_in_text(equation: Equation | None) -> list[str]:
    return [each["name"] for each in _TOKEN.finditer(equation.text[:_LONGEST]) if each["name"]] if equation else []


def unused_name(text: str, taken: Collection[str]) -> str:
    """Letters, digits and single underscores. `taken` is in lower case."""
    plain = re.sub(r"[^A-Za-z0-9]+", "_", text)[:40].strip("_")
    name = plain = plain if plain[:1].isalpha() else f"x{plain}"
    count = 1
    while name.lower() in taken or keyword.iskeyword(name):
        name = f"{plain}_{(count := count + 1)}"
    return name


def rewritten(equation: Equation, meaning: Callable[[str], str], declared: Collection[str]) -> str:
    """With each name as its `meaning`. Only arithmetic gets through, so nothing can end the line or start another."""

    def refused(fault: str) -> UnusableModelError:
        return UnusableModelError(f"the equation {quote(equation.text)} {fault}")

    def token(found: re.Match[str]) -> str:
        name = found["name"]
        if name and name not in declared and name not in ("t", "time") and "(" in found[0]:
            if not re.fullmatch("[A-Za-z][A-Za-z0-9]*", name) or name == "control":
                raise refused(f"calls {quote(name)}")
            return f"{name}(" if found["call"] else f"{name}({meaning('t')})"
        if found["call"]:
            raise refused(f"calls {quote(name)}")
        if not (name or found["number"] or found[0] in "+-*/^(), "):
            raise refused(f"holds {quote(found[0])}, which is not arithmetic")
        return meaning(name) if name else found[0]

    if not 0 < len(equation.text) <= _LONGEST:
        raise refused(f"is empty, or has over {_LONGEST:,} characters")
    text = _TOKEN.sub(token, equation.text)
    # A scheme would read 1/s or 2/K as a number with a unit.
    return f"({text})" if re.match(r"[+-]?[\d.]", text) and not text.replace(".", "").isdigit() else text
