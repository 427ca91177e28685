"""The dictionary that a pipeline's builders take: which entries are columns, and adding rows to those."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from halfmax.arrays import Floats
from halfmax.errors import InputError, listing, quote, suggestion


def as_entries(data: Any) -> dict[str, Any]:
    """A DataFrame's columns become arrays, which PyTensor takes more readily than Series."""
    if not hasattr(data, "keys"):
        raise InputError("data must be a dictionary of what the builders take, as in {'x': x, 'y': y}.")
    return {name: np.asarray(data[name]) if hasattr(data, "columns") else data[name] for name in data}


def observed_entry(data: Mapping[str, Any], readings: Sequence[np.ndarray], given: str | None) -> str:
    """The entry that a model observes, which is the one that equals its `readings`."""
    if given is not None:
        return _column(data, given, "observed")
    matches = [name for name in columns_of(data) if any(_equal(data[name], each) for each in readings)]
    if len(matches) != 1:
        choices = matches or columns_of(data)
        raise InputError(
            f"It isn't clear which entry of the data is observed. Name it with observed=, from {listing(choices)}."
            if choices
            else "No entry of the data is a one-dimensional array. Give the readings as one."
        )
    return matches[0]


def columns_of(data: Mapping[str, Any], length: int | None = None) -> list[str]:
    return [name for name, each in data.items() if _length(each) is not None and length in (None, _length(each))]


def conditions_of(
    data: Mapping[str, Any], observed: str, points: Any, varied: str | None, fixed: Mapping[str, Any]
) -> tuple[dict[str, np.ndarray], list[str]]:
    """Every other column's value at each candidate, and the names of those that the `points` vary."""
    others = [name for name in columns_of(data, len(data[observed])) if name != observed]
    for name in fixed:
        _column(data, name, "fixed")
    if hasattr(points, "keys"):
        given = {_column(data, name, "candidate_points"): np.ravel(points[name]) for name in points}
    else:
        free = [name for name in others if name not in fixed]
        changing = [name for name in free if len(np.unique(data[name])) > 1] or free
        if varied is None and len(changing) != 1:
            raise InputError(
                f"It isn't clear which entry the candidates are for. Name it with varied=, from {listing(others)}, "
                "or give the candidates as a dictionary of arrays."
            )
        if np.ndim(points) != 1:
            raise InputError("candidate_points must be one array of values, or a dictionary of arrays by entry.")
        given = {changing[0] if varied is None else _column(data, varied, "varied"): np.asarray(points)}
    count = len(next(iter(given.values()), ()))
    if not count or any(len(each) != count or name not in others for name, each in given.items()):
        raise InputError(f"Give one or more candidates, as arrays of one length, for any of {listing(others)}.")
    conditions = dict(given)
    for name in (name for name in others if name not in given):
        if name not in fixed and len(np.unique(data[name])) > 1:
            raise InputError(
                f"{quote(name)} varies in the data too. Say where new points have it, as in fixed={{{name!r}: ...}}."
            )
        conditions[name] = np.full(count, fixed.get(name, np.asarray(data[name])[0]))
    return conditions, list(given)


def with_rows(data: Mapping[str, Any], rows: Mapping[str, Any]) -> dict[str, Any]:
    """A column that never varied may be left out of the new `rows`."""
    new = {_column(data, name, "add_data"): np.atleast_1d(values) for name, values in rows.items()}
    lengths = {len(data[name]) for name in new}
    if (
        len(lengths) != 1
        or len({each.shape for each in new.values()}) != 1
        or any(each.ndim > 1 for each in new.values())
    ):
        raise InputError(f"Give new values for the data's columns ({listing(columns_of(data))}), all of one length.")
    count, length = len(next(iter(new.values()))), lengths.pop()
    for name, each in data.items():
        if getattr(each, "ndim", 0) > 1 and len(each) == length:
            raise InputError(
                f"{quote(name)} is a matrix with a row for each reading. To add rows, give its columns apart."
            )
    for name in (name for name in columns_of(data, length) if name not in new):
        if len(np.unique(data[name])) > 1:
            raise InputError(f"The new rows have no {quote(name)}. Give a value of it for each.")
        new[name] = np.repeat(np.asarray(data[name])[:1], count)
    return {**data, **{name: _longer(data[name], values) for name, values in new.items()}}


def with_placeholders(data: Mapping[str, Any], observed: str, conditions: Mapping[str, Floats]) -> dict[str, Any]:
    """The data with rows at these conditions. Their readings repeat the first, and are never scored."""
    count = len(next(iter(conditions.values())))
    return with_rows(data, {**conditions, observed: np.repeat(np.asarray(data[observed])[:1], count)})


def _longer(old: Any, new: np.ndarray) -> Any:
    """A pandas Series stays one, since a builder may use its methods."""
    values = np.concatenate((np.asarray(old), new))
    return type(old)(values, name=old.name) if hasattr(old, "iloc") else values


def _column(data: Mapping[str, Any], name: str, option: str) -> str:
    if name not in (known := columns_of(data)):
        raise InputError(
            f"{option} names {quote(name)}, which is no column of the data.{suggestion(str(name), known)} "
            f"There are: {listing(known)}."
        )
    return name


def _length(value: Any) -> int | None:
    return len(value) if isinstance(value, list | tuple) or getattr(value, "ndim", 0) == 1 else None


def _equal(entry: Any, readings: np.ndarray) -> bool:
    values = np.asarray(entry)
    if values.dtype.kind not in "biuf":
        return False
    values = values[np.isfinite(values)]
    return values.shape == readings.shape and np.allclose(values, readings, 1e-6, 0)
