"""Checking options, from flags, keywords or a file, with errors in our own words."""

from collections.abc import Iterable, Mapping
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError

from halfmax.errors import InputError, quote, suggestion

STRICT = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)
# By the start of pydantic's name for a fault.
_REMEDIES = {
    "greater_than_equal": "Give {ge:,.0f} or more.",
    "greater_than": "Give a number above {gt:,.0f}.",
    "less_than_equal": "Give at most {le:,.0f}.",
    "less_than": "Give a number below {lt:,}.",
    "int_": "Give a whole number.",
    "float_": "Give a number.",
    "finite_number": "Give a finite number.",
    "bool_": "Give true or false.",
    "string_type": "Give text, in quotes.",
    "literal_error": "Give {expected}.",
    "too_long": "Give at most {max_length:,}.",
}


def given_in(options: Mapping[str, Any]) -> dict[str, Any]:
    """An option that is None was not given."""
    return {name: value for name, value in options.items() if value is not None}


def texts_of(given: Any) -> list[str] | None:
    """Of an option that can be repeated, unless it has some other form."""
    return [given] if isinstance(given, str) else list(map(str, given)) if isinstance(given, list | tuple) else None


def by_name[T](pairs: Iterable[tuple[str, T]], what: str) -> dict[str, T]:
    """`dict`, except that a later value doesn't quietly replace another. `what` goes before the name in the error."""
    found: dict[str, T] = {}
    for name, value in pairs:
        if found.setdefault(name, value) != value:
            raise InputError(f"There are two {what} {name}. Keep one.")
    return found


def name_and_value(text: object) -> tuple[str, str]:
    """Of `NAME=VALUE`."""
    name, _, value = str(text).partition("=")
    return name.strip(), value.strip()


def validated[T: BaseModel](
    kind: type[T], given: Mapping[str, Any], source: str | None, parts: Mapping[str, tuple[Any, str]] = {}
) -> T:
    """`parts` has, for an option that holds tables of options, their kind and an example of the line they need."""
    try:
        return kind.model_validate(given)
    except ValidationError as error:
        fault = error.errors()[0]
    is_unknown = fault["type"] == "extra_forbidden"
    path = [*_names(fault["loc"][:-1]), str(fault["loc"][-1])] if is_unknown else _names(fault["loc"])
    place = f"{source}: {'.'.join(path)}" if source else "--" + path[0].replace("_", "-")
    if is_unknown:
        known = (kind if len(path) == 1 else parts[path[0]][0]).model_fields
        raise InputError(f"{place} is not an option.{suggestion(path[-1], known)} The options are: {', '.join(known)}.")
    if fault["type"] == "value_error":
        raise InputError(str(fault["ctx"]["error"]))
    if fault["type"] == "missing":
        raise InputError(f"{place} is missing. Add it, as in {parts[path[0]][1]}.")
    remedies = (
        text.format_map(fault.get("ctx", {})) for start, text in _REMEDIES.items() if fault["type"].startswith(start)
    )
    raise InputError(f"{place} is {quote(fault['input'])}. {next(remedies, fault['msg'].replace('Input', 'It') + '.')}")


def _names(place: Iterable[str | int]) -> list[str]:
    """Among the options' names pydantic puts positions in lists, and the types of a union that it tried."""
    return [part for part in place if isinstance(part, str) and part not in ("str", "float", "int") and "[" not in part]
