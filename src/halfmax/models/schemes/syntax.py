"""The text of a scheme, line by line. docs/schemes.md describes the language."""

import keyword
import math
import re
from collections.abc import Callable
from functools import reduce
from operator import mul

from halfmax.data.headers import column_name
from halfmax.data.units import NUMBER, PERCENT, Quantity, Unit, parse_unit
from halfmax.errors import InputError, quote
from halfmax.models.expressions import Expression, Name, Number, names_in
from halfmax.models.formulas import MAX_LENGTH, parse_syntax, to_expression
from halfmax.models.schemes.scheme import AT_START, CONTROL, Formula, Reaction, Scheme, Step

MAX_TEXT, MAX_LINES, MAX_STEPS = 50_000, 300, 500
_NAME = r"[^\W\d_]\w*"
_ARROW = re.compile(r"(<[-=]{1,3}>|[⇌⇄↔⟷]| = (?=[\w +]*:))|[-=]{1,3}>|[→⟶]")
_DERIVATIVE = rf"d\s*\(\s*({_NAME})\s*\)\s*/\s*dt|d({_NAME})\s*/\s*dt|d\s*/\s*dt\s*\(\s*({_NAME})\s*\)|({_NAME})['’′]"
_TYPOGRAPHY = str.maketrans({"−": "-", "–": "-", "\xa0": " ", "\ufeff": ""})
_FORMS = (
    "A line is a reaction, 'E + S <-> ES : kon, koff', an equation, 'dA/dt = -k*A', a start, 'A(0) = dose', a "
    "definition, 'km = 5 uM', a reading, 'observe conc = A/volume', or a step: wait, dilute, add, set, read or repeat."
)


def is_scheme(text: str) -> bool:
    return len(text) > MAX_TEXT or bool(_ARROW.search(text) or re.search(r"/\s*dt\s*[=(]|\w['’′]\s*=", text))


def parse_scheme(text: str, name: str | None = None) -> Scheme:
    """Lines end at a line break or a semicolon, and a comment starts at #."""
    scheme = Scheme(name or ("scheme" if _ARROW.search(text) else "ode"))
    if len(text) > MAX_TEXT:
        raise InputError(f"{scheme.place} has {len(text):,} characters; the limit is {MAX_TEXT:,}. Shorten it.")
    plain = text.translate(_TYPOGRAPHY)
    for number, written in enumerate(plain.splitlines() if "\n" in plain else plain.partition("#")[0].split(";"), 1):
        for line in filter(None, (" ".join(part.split()) for part in written.partition("#")[0].split(";"))):
            scheme.lines.append(line)
            if len(scheme.lines) > MAX_LINES or len(line) > MAX_LENGTH:
                raise InputError(
                    f"{scheme.place} passes the limit of {MAX_LINES} lines of {MAX_LENGTH:,} characters at line "
                    f"{number}. Shorten it."
                )
            _Line(scheme, f"Line {number} of {quote(scheme.name)}, {quote(line)},").read(line)
    if not scheme.states:
        raise InputError(f"{scheme.place} has no reaction or equation. {_FORMS}")
    if not scheme.observed:
        if "P" not in scheme.species:
            raise InputError(
                f"{scheme.place} observes nothing. Add a line like 'observe COLUMN = {scheme.states[-1]}'."
            )
        scheme.lines.append("observe product = P")
        scheme.observed["product"] = Formula(Name("P"), f"{scheme.place}, which is taken to observe P as the product,")
    return scheme


class _Line:
    def __init__(self, scheme: Scheme, place: str) -> None:
        self.scheme, self.place = scheme, place

    def read(self, line: str, *, steps_only: bool = False) -> None:
        steps: list[tuple[str, Callable[..., None]]] = [
            (r"(?i:wait|incubate|preincubate)(?: for)? ([^=]+)", self._wait),
            (r"(?i:dilute) (?:([^=]+) by |by )?([^=]+?)(?:[- ]fold)?", self._dilute),
            (rf"(?i:(add|dose|set)) ({_NAME}) ?= ?(.+)", self._change_amount),
        ]
        others: list[tuple[str, Callable[..., None]]] = [
            (r"(?i:read)", self._read),
            (r"(?i:repeat) (\d{1,9})(?: times)? ?: ?(.+)", self._repeat),
            (r"(?i:(per curve|spread over curves|varies by well)) ?: ?(.+)", self._declare),
            (rf"(?i:control):? ({_NAME}) ?= ?(.+)", self._control),
            (r"(?i:observe) ([^=]+?)(?: ?= ?(.+))?", self._observe),
            (r"((?i:product|rate|response)) ?= ?(.+)", self._observe),
            (rf"(?:{_DERIVATIVE}) ?= ?(.+)", self._derivative),
            (rf"({_NAME}) ?\( ?0 ?\) ?= ?(.+)", self._start),
            (rf"({_NAME}) ?= ?(.+)", self._define),
        ]
        if not steps_only and (arrow := _ARROW.search(line)):
            return self._reaction(line[: arrow.start()], line[arrow.end() :], is_reversible=bool(arrow[1]))
        for pattern, handle in steps if steps_only else steps + others:
            if found := re.fullmatch(pattern, line):
                return handle(*found.groups())
        if steps_only:
            raise InputError(f"{self.place} repeats {quote(line)}. Only wait, dilute, add and set can be repeated.")
        advice = "Artefacts go with rate laws; write this one as a reaction." if line[0] == "+" else _FORMS
        raise InputError(f"{self.place} can't be read. {advice}")

    def _reaction(self, left: str, rest: str, *, is_reversible: bool) -> None:
        right, _, law = (part.strip() for part in rest.partition(":"))
        if _ARROW.search(rest):
            raise InputError(f"{self.place} has two arrows. Give each reaction a line of its own.")
        reactants, products = self._side(left), self._side(right)
        if whole_rate := re.fullmatch(r"(?i:rate) ?= ?(.+)", law):
            rate = self._formula(whole_rate[1]).value
        else:
            if "=" in law or re.fullmatch(rf"{_NAME} {_NAME}", law):
                raise InputError(
                    f"{self.place} can't be read. Put a comma between rate constants, and a value in a line of its own."
                )
            constants = [self._formula(text).value for text in _items(law)]
            if len(constants) != 1 + is_reversible:
                wanted = "two rate constants, as in ': kon, koff'" if is_reversible else "one, as in ': kcat'"
                raise InputError(f"{self.place} has {len(constants)} rate constants after a colon, and needs {wanted}.")
            for name in set(names_in(constants[0])) & set(reactants):
                raise InputError(
                    f"{self.place} has {name} in a rate constant, which is multiplied by {name} again. If that is the "
                    f"whole rate, write ': rate = {law[:60]}'."
                )
            self.scheme.rate_constants.update(each.name for each in constants if isinstance(each, Name))
            rate = _mass_action(constants[0], reactants)
            rate = rate - _mass_action(constants[1], products) if is_reversible else rate
        if reactants == products:
            raise InputError(f"{self.place} changes nothing. Correct one of its sides.")
        self.scheme.reactions.append(Reaction(reactants, products, Formula(rate, self.place), is_reversible))

    def _side(self, text: str) -> dict[str, float]:
        counts: dict[str, float] = {}
        for term in text.split("+") if text.strip() not in ("", "0", "∅") else ():
            found = re.fullmatch(rf"(?:(\d{{1,3}}(?:\.\d+)?) ?\*? ?)?({_NAME})", term.strip())
            if not found or float(found[1] or 1) == 0:
                raise InputError(
                    f"{self.place} has {quote(term.strip())} for a species. Use letters, digits and _, as in '2 M' or "
                    "'EI_tight', and put the rate constants after a colon."
                )
            counts[self._name(found[2])] = counts.get(found[2], 0) + float(found[1] or 1)
        return counts

    def _derivative(self, *parts: str | None) -> None:
        name, text = filter(None, parts)
        self._enter(self.scheme.changes, self._name(name), text)

    def _start(self, name: str, text: str) -> None:
        self._enter(self.scheme.initial, name, text)

    def _define(self, name: str, text: str) -> None:
        self._enter(self.scheme.definitions, self._name(name), text)

    def _observe(self, column: str, text: str | None) -> None:
        if not column_name(column):
            raise InputError(f"{self.place} names no column. Write it like 'observe conc = A/volume'.")
        self._enter(self.scheme.observed, column_name(column), text or column)

    def _control(self, column: str, text: str) -> None:
        self._enter(self.scheme.control, column, text)

    def _declare(self, kind: str, names: str) -> None:
        scheme = self.scheme
        group = {"per": scheme.per_curve, "spread": scheme.spread, "varies": scheme.by_well}[kind.lower().split()[0]]
        group.update(dict.fromkeys(_items(names), self.place))

    def _wait(self, text: str) -> None:
        self._step(Step("wait", self._formula(text)))

    def _dilute(self, states: str | None, text: str) -> None:
        self._step(Step("dilute", self._formula(text), tuple(_items(states or ""))))

    def _change_amount(self, verb: str, state: str, text: str) -> None:
        self._step(Step("set" if verb.lower() == "set" else "add", self._formula(text), (state,)))

    def _read(self) -> None:
        if any(step.kind == "read" for step in self.scheme.steps):
            raise InputError(f"{self.place} starts the clock a second time. Keep one 'read'.")
        self._step(Step("read", Formula(Number(0.0), self.place)))

    def _repeat(self, count: str, steps: str) -> None:
        first = len(self.scheme.steps)
        for text in _items(steps):
            self.read(text, steps_only=True)
        once, self.scheme.steps = self.scheme.steps[first:], self.scheme.steps[:first]
        for step in once * min(int(count), MAX_STEPS + 1):
            self._step(step)

    def _step(self, step: Step) -> None:
        if len(self.scheme.steps) == MAX_STEPS:
            raise InputError(f"{self.place} takes the protocol past the limit of {MAX_STEPS} steps. Shorten it.")
        self.scheme.steps.append(step)

    def _enter(self, group: dict[str, Formula], name: str, text: str) -> None:
        if name in group:
            raise InputError(f"{self.place} gives {quote(name)} a second time. Keep one of the two lines.")
        group[name] = self._formula(text)

    def _name(self, name: str) -> str:
        if keyword.iskeyword(name) or name.lower() == "time" or AT_START in name or not name.isascii():
            raise InputError(f"{self.place} uses {quote(name)}, which can't be a name. Choose another, in A to Z.")
        return name

    def _formula(self, text: str) -> Formula:
        if quantity := self._quantity(text):
            self.scheme.quantities[name := f"_quantity_{len(self.scheme.quantities)}"] = quantity
            return Formula(Name(name), self.place)
        text = re.sub(rf"\b({_NAME}) ?\( ?0 ?\)", rf"\1{AT_START}", text)
        return Formula(to_expression(parse_syntax(text, self.place), self.place, also=(CONTROL,)), self.place)

    def _quantity(self, text: str) -> Quantity | None:
        """A number with a unit. `2 k` is a slip, and no quantity."""
        found = re.fullmatch(rf"((?>{NUMBER})) ?((?:[^\W\d_]|[%/]|(?<= )1/).*)", text)
        if not found or not math.isfinite(float(found[1])):
            return None
        unit = parse_unit(found[2])
        if unit and unit.is_known and (letter := re.fullmatch(r"[^ /]+(?:/| / )([a-zA-Z])", text)):
            raise InputError(
                f"{self.place} divides by {letter[1]}, which may be a unit or a name. For the unit write "
                f"'{found[1]} /{letter[1]}', with that space, and for a name '({found[1]})/{letter[1]}'."
            )
        if unit == PERCENT:
            return Quantity(float(found[1]) / 100, Unit(), self.place)
        is_label = re.fullmatch(r"[^\W\d_]{3,}", found[2])
        if unit and (unit.is_known or is_label):
            return Quantity(float(found[1]), unit, self.place)
        if found[2][0].isalpha():
            raise InputError(
                f"{self.place} has {quote(found[2])}, which is no unit that halfmax knows. For a product write *."
            )
        return None


def _mass_action(constant: Expression, species: dict[str, float]) -> Expression:
    factors = (Name(name) if order == 1 else Name(name) ** Number(order) for name, order in species.items())
    return reduce(mul, factors, constant)


def _items(text: str) -> list[str]:
    """What commas part, outside brackets."""
    items, depth = [""], 0
    for character in text:
        depth += (character == "(") - (character == ")")
        if character == "," and not depth:
            items.append("")
        else:
            items[-1] += character
    return [item.strip() for item in items if item.strip()]
