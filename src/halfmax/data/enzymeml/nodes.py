"""JSON objects that know their place in a file, and whose fields have the type that is asked for."""

import json
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from halfmax.data.cells import LARGEST_NUMBER
from halfmax.data.tables import MAX_BYTES, read_text
from halfmax.errors import InputError, quote


@dataclass(frozen=True)
class Node:
    """A field that is absent or null is empty."""

    fields: dict[str, Any]
    place: str

    def text(self, key: str, *, needed: bool = False) -> str:
        """On one line, and free of control characters."""
        written = self._typed(key, str, "text") or ""
        text = " ".join("".join(each if each.isprintable() else " " for each in written).split())
        if needed and not text:
            raise InputError(f"{self.place} has no {key!r}. Add it.")
        return text

    def flag(self, key: str) -> bool | None:
        return self._typed(key, bool, "true or false")

    def number(self, key: str) -> float | None:
        value = self._number(key, self.fields.get(key))
        return None if math.isnan(value) else value

    def numbers(self, key: str) -> list[float]:
        """With nan for null."""
        return [self._number(key, each) for each in self._typed(key, list, "a list of numbers") or []]

    def child(self, key: str, *, text_is: str | None = None) -> "Node | None":
        value = self.fields.get(key)
        return None if value is None else self._node(value, key, f"{self.place}, {key}", text_is)

    def children(self, key: str, word: str, *, text_is: str | None = None) -> list["Node"]:
        """Plain text may stand for an object with only the field `text_is`."""
        values = self._typed(key, list, "a list") or []
        return [self._node(each, key, f"{self.place}, {word} {count}", text_is) for count, each in enumerate(values, 1)]

    def _node(self, value: object, key: str, place: str, text_is: str | None) -> "Node":
        if text_is and isinstance(value, str):
            value = {text_is: value}
        if not isinstance(value, dict):
            raise self._fault(key, value, "an object in braces")
        return Node(value, place)

    def _number(self, key: str, value: object) -> float:
        if value is None:
            return math.nan
        if isinstance(value, bool) or not isinstance(value, int | float) or abs(value) > LARGEST_NUMBER:
            raise self._fault(key, value, f"a number up to {LARGEST_NUMBER:g}")
        return float(value)

    def _typed[T](self, key: str, kind: type[T], wanted: str) -> T | None:
        value = self.fields.get(key)
        if value is not None and not isinstance(value, kind):
            raise self._fault(key, value, wanted)
        return value

    def _fault(self, key: str, value: object, wanted: str) -> InputError:
        shown = "a list" if isinstance(value, list) else "an object" if isinstance(value, dict) else quote(value)
        return InputError(f"{self.place} has {shown} in {key!r}, where EnzymeML has {wanted}. Correct it.")


def open_json(path: Path) -> Node:
    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        fields: dict[str, Any] = {}
        for key, value in pairs:
            if key in fields:
                raise InputError(f"{path.name} gives {quote(key)} twice in one object. Keep one.")
            fields[key] = value
        return fields

    text = read_text(path, MAX_BYTES).removeprefix("\ufeff")
    try:
        content = json.loads(text, object_pairs_hook=without_repeats, parse_int=float)
    except json.JSONDecodeError as error:
        raise InputError(
            f"{path.name}, line {error.lineno} is not valid JSON ({error.msg}). Correct it, or export it again."
        ) from None
    except RecursionError:
        raise InputError(f"{path.name} is nested far deeper than any EnzymeML document. Check the file.") from None
    return Node(content if isinstance(content, dict) else {}, path.name)
