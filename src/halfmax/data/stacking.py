"""The columns of a wide table, each read as a `Dataset`, labelled and put one below the other."""

from collections import Counter
from dataclasses import replace

import numpy as np

from halfmax.data.dataset import Column, Dataset, concatenated
from halfmax.data.headers import column_name
from halfmax.data.series import AMOUNTS, Series, which_values
from halfmax.data.tables import Table
from halfmax.data.units import unit_text
from halfmax.errors import InputError, listing, quote

# Replicates that differ by more than this factor more likely have other units, or are other things.
_WIDEST_RATIO = 2.0


def check_scales(table: Table, found: list[Series], parts: list[Dataset]) -> None:
    """Each column is compared with the fullest, in the rows that both have."""
    fullest = max(parts, key=lambda part: int(part.observed.sum()))
    reference, ratios = fullest.take(fullest.observed), []
    for part in (_in_units_of(part.take(part.observed), fullest) for part in parts):
        _, own, other = np.intersect1d(part.lines, reference.lines, return_indices=True)
        if size := np.abs(reference.readings[other]).sum():
            ratios.append(float(np.abs(part.readings[own]).sum()) / float(size))
    if ratios and max(ratios) > _WIDEST_RATIO * min(ratios):
        fold = f" {max(ratios) / min(ratios):,.0f}-fold" if min(ratios) else ""
        raise which_values(table, found, fullest.response, f"whose scales differ{fold}")


def labelled(
    table: Table, found: list[Series], parts: list[Dataset], told: str | None, values: str | None
) -> tuple[list[Dataset], list[str]]:
    """Each part with what its header says as columns, and notes on that."""
    first, notes = parts[0], []
    added: dict[str, list[str] | list[float]] = {}
    names = {each.name for each in found if not each.is_blank}
    has_amounts = any(each.amount is not None for each in found)
    if first.has_curves and (len(found) > 1 or has_amounts):
        added["curve"] = _curve_names(found)
    if len(names) > 1 and values != "replicates" and (values or has_amounts or len(names) < len(found)):
        added["series"] = [each.name or each.about.text for each in found]
    elif values == "series" and not has_amounts:
        added["series"] = [each.about.text for each in found]
    elif len(found) > 1 and not has_amounts and not first.has_curves:
        notes.append(f"Pooled {len(found)} columns as replicates.")
    if len(set(added.get("series", ()))) > 1:
        notes.append(f"The series are {listing(dict.fromkeys(added['series']))}; --by series fits each on its own.")
    unit = None
    if has_amounts:
        role = _role_of_amounts(table, found, first, told)
        added[role] = [np.nan if each.amount is None else each.amount for each in found]
        unit = next((each.unit for each in found if each.unit), None)
        other = "substrate" if role == "inhibitor" else "inhibitor"
        otherwise = "" if told else f"; if they are not, say so, as in --column {other}=headers"
        notes.append(f"Took the concentrations in the headers as the {role}{otherwise}.")
        if any(each.is_blank for each in found):
            added["role"] = ["blank" if each.is_blank else "sample" for each in found]
    for name in set(added) & set(first.columns) - {"curve"}:
        raise InputError(
            f"{table.source} gives the {name} both in a column and in its headers. Rename the column, or say what "
            "the headers give, as in --column inhibitor=headers."
        )
    result = []
    for position, part in enumerate(parts):
        columns = {}
        for name, labels in added.items():
            is_text = isinstance(labels[position], str)
            cells = np.full(len(part), labels[position], dtype=object if is_text else float)
            columns[name] = Column(cells, None if is_text else unit)
        if "curve" in added and (naming := _naming(part)):
            columns["curve"] = Column(part.labels("+".join(naming)) + ", " + columns["curve"].values)
        result.append(replace(part, columns=columns | {k: v for k, v in part.columns.items() if k not in columns}))
    return result, notes


def _naming(part: Dataset) -> list[str]:
    """The columns that tell apart several curves in one column."""
    if "curve" in part.columns:
        return ["curve"]
    return [name for name in AMOUNTS if name in part.columns and len(set(part.labels(name))) > 1]


def _role_of_amounts(table: Table, found: list[Series], part: Dataset, told: str | None) -> str:
    stated = {each.about.role for each in found if each.about.role and each.amount is not None}
    if told:
        return column_name(told)
    if len(stated) > 1:
        raise InputError(
            f"{table.source} has headers for {listing(sorted(stated))}. Write a long table with a column for each."
        )
    return stated.pop() if stated else "inhibitor" if "substrate" in part.columns else "substrate"


def _curve_names(found: list[Series]) -> list[str]:
    names = []
    for each in found:
        amount = "" if each.amount is None else f"{each.amount:.12g} {unit_text(each.unit) or ''}"
        replicate = f"rep{each.about.replicate}" if each.about.replicate else ""
        names.append(" ".join(f"{each.name} {amount} {replicate}".split()) if each.name or amount else each.about.text)
    counts, unique = Counter(names), dict[str, None]()
    for name in names:
        numbered = (f"{name} rep{count}" for count in range(1, len(names) + 2))
        unique[name if counts[name] == 1 else next(n for n in numbered if n not in unique and n not in counts)] = None
    return list(unique)


def _in_units_of(part: Dataset, pattern: Dataset) -> Dataset:
    for name in part.names:
        unit, wanted = part.unit(name), pattern.unit(name) if name in pattern.columns else None
        if unit and wanted and unit.factor_to(wanted) is None:
            raise InputError(
                f"{part.source} has columns of {name} in {quote(wanted)} and in {quote(unit)}. Use one unit, or pick "
                f"one column with --column {name}=HEADER."
            )
    return part.in_units_of(pattern)


def stacked_series(parts: list[Dataset]) -> Dataset:
    """In the first unit that is given. A header with none shares it."""
    pattern = parts[0]
    for name, column in parts[0].columns.items():
        unit = next((part.unit(name) for part in parts if part.unit(name)), None)
        pattern = pattern.with_column(name, column.values, unit)
    return concatenated([_in_units_of(part, pattern) for part in (pattern, *parts[1:])], pattern.columns)
