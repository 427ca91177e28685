"""Choosing rows: a time window, conditions on columns, and groups."""

import operator
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from halfmax.arrays import Flags
from halfmax.data.dataset import CONCENTRATIONS, REPEATS, ROUNDING, Dataset, label_meant, number_levels, rows_by_label
from halfmax.data.headers import find_column
from halfmax.data.units import Quantity
from halfmax.errors import InputError, listing, quote

_COMPARISONS: dict[str, Callable[[Any, Any], Any]] = {
    "!=": operator.ne,
    "<=": operator.le,
    ">=": operator.ge,
    "==": operator.eq,
    "=": operator.eq,
    "<": operator.lt,
    ">": operator.gt,
}


def within_times(dataset: Dataset, skip: str | float | None, until: str | float | None) -> Dataset:
    """Mark readings before `skip` or after `until` as skipped. Readings at those very times stay."""
    for option, text in (("--skip", skip), ("--until", until)):
        if text is None:
            continue
        if not dataset.has_curves:
            raise InputError(f"{option} applies to progress curves, but {dataset.source} holds rates. Leave it out.")
        limit = Quantity.parse(text, option, "10min").in_unit(dataset.unit("time"), "time")
        if limit < 0:
            raise InputError(f"{option} {quote(text)} is below zero. Give a time from the start of the reaction.")
        time = dataset.numbers("time")
        dataset = dataset.within(limit, np.inf) if option == "--skip" else dataset.within(dataset.window[0], limit)
        if not dataset.fitted.any():
            raise InputError(
                f"{option} {quote(text)} leaves no readings: {dataset.header('time')} runs from {time.min():g} to "
                f"{time.max():g}, and the window from {dataset.window[0]:g} to {dataset.window[1]:g}. Widen it."
            )
    return dataset


def selected(dataset: Dataset, where: Sequence[str], exclude: Sequence[str]) -> Dataset:
    """The rows that meet every test of `where`, and none of `exclude`."""
    keep = np.ones(len(dataset), dtype=bool)
    for option, tests in (("--where", where), ("--exclude", exclude)):
        for test in tests:
            rows = np.logical_and.reduce([_matching(dataset, part, option) for part in test.split(" and ")])
            if not rows.any():
                raise InputError(f"{option} {quote(test)} matches no row, though each of its parts does. Loosen one.")
            keep &= rows if option == "--where" else ~rows
    if not (keep & (dataset.fitted | ~dataset.fitted.any())).any():
        raise InputError(f"--where and --exclude leave no readings of {dataset.source}. Loosen them.")
    return dataset if keep.all() else replace(dataset.take(keep), unselected=int(np.sum(~keep)))


def lasting_tests(dataset: Dataset, tests: Sequence[str]) -> list[str]:
    """The tests on labels that this table has, such as `variant=wt`. They say what is studied, not which rows count."""
    parts = [part for test in tests for part in test.split(" and ")]
    named = {part: columns_tested(dataset, part)[0] for part in parts}
    of_rows = (None, "curve", "time", dataset.response, *CONCENTRATIONS, *REPEATS)
    return [part for part, name in named.items() if name not in of_rows]


def columns_tested(dataset: Dataset, test: str) -> list[str | None]:
    return [find_column(re.split("[!<>=]", part)[0], dataset.names) for part in test.split(" and ")]


def _matching(dataset: Dataset, test: str, option: str) -> Flags:
    """The rows that meet a test such as `state=treated` or `substrate<=50uM`."""
    found = re.fullmatch(f"(.+?)({'|'.join(_COMPARISONS)})(.+)", test.strip())
    if not found:
        raise InputError(f"{option} {quote(test)} is no comparison. Write it like state=treated or 'substrate<50'.")
    name, compare, value = column_meant(dataset, found[1]), _COMPARISONS[found[2]], found[3].strip()
    if dataset.column(name).values.dtype == object and compare in (operator.eq, operator.ne):
        value = label_meant(value, dataset.labels(name))
        # With != a misspelt value would match every row.
        rows = compare(dataset.labels(name), value) & (value in dataset.labels(name))
    else:
        quantity = Quantity.parse(value, option, "50uM", concentration=name in CONCENTRATIONS)
        rows = _compare(dataset.numbers(name), compare, quantity.in_unit(dataset.unit(name), name))
    if not rows.any():
        values = listing(map(quote, number_levels(dataset.labels(name))[0]))
        raise InputError(f"{option} {quote(test)} matches no row. Column {quote(name)} holds {values}.")
    return rows


def split_by(dataset: Dataset, column: str) -> dict[str, Dataset]:
    name = column_meant(dataset, column)
    labels = dataset.labels(name)
    for row in np.flatnonzero(labels == "")[:1]:
        well = f" (well {dataset.labels('curve')[row]})" if "curve" in dataset.columns else ""
        raise InputError(
            f"{dataset.place(row)}{well} has no {name}, so it belongs to no group. Fill it in or remove the row. "
            "A well that serves every group needs a role, such as high control."
        )
    return {
        level: replace(dataset.take(rows), unselected=0, source=f"{dataset.source} ({name} {quote(level)})")
        for level, rows in rows_by_label(labels).items()
    }


def column_meant(dataset: Dataset, word: str) -> str:
    """`compound+day` or `compound,day` means both columns together."""
    if len(parts := re.split("[+,]", word.strip("+, "))) > 1 and not find_column(word, dataset.names):
        return "+".join(dict.fromkeys(column_meant(dataset, part) for part in parts))
    name = find_column(word, dataset.names) or word.strip()
    dataset.column(name)
    return name


def _compare(values: Any, compare: Callable[[Any, Any], Any], limit: float) -> Flags:
    return np.asarray(compare(np.where(np.isclose(values, limit, rtol=ROUNDING, atol=0), limit, values), limit))
