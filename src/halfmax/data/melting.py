"""A wide table as a tidy one: each column of readings is read with its conditions, and the parts are stacked."""

import re
from collections import Counter
from dataclasses import replace

from halfmax.data.building import dataset_of, label_header, marks_in, with_overflow_limit
from halfmax.data.dataset import RAW, SUBSTRATE_LEFT, Dataset
from halfmax.data.dates import with_plain_times
from halfmax.data.derived import falls, without_logarithms
from halfmax.data.headers import column_name, column_unit, renaming_notes, split_header
from halfmax.data.headings import CONC, Heading, heading
from halfmax.data.roles import Roles
from halfmax.data.series import (
    AMOUNTS,
    READINGS,
    Series,
    are_replicates,
    conditions_in,
    reading_columns,
    series_of,
    which_values,
)
from halfmax.data.shapes import counts_up, flattened, holds_readings
from halfmax.data.stacking import check_scales, labelled, stacked_series
from halfmax.data.tables import Table
from halfmax.errors import InputError, listing, quote


def melted(table: Table, roles: Roles, *, is_xy: bool = False) -> Dataset | None:
    """None if it has no readings. In a table that `is_xy`, all columns after the first hold readings."""
    (of_headers, of_values), roles = roles.of_wide_table(table.headers)
    roles.check(table.headers, table.source)
    written, renamed = table.headers, roles.renamed(table.headers)
    table = flattened(replace(table, headers=list(map(label_header, renamed, table.columns))))
    table = without_logarithms(table)
    conditions = {
        index: name for index, name in conditions_in(table).items() if not is_xy or not 0 < index < len(written)
    }
    indices = [index for index in range(1, len(written)) if any(table.columns[index])] if is_xy else None
    picked = _picked(written, renamed)
    indices = picked or indices or reading_columns(table, conditions)
    conditions = {index: name for index, name in conditions.items() if index not in indices}
    if not (of_values or is_xy) and (left := _substrate_readings(table, conditions, indices)) is not None:
        indices, of_values = [left], SUBSTRATE_LEFT
        del conditions[left]
    headings = {index: heading(table.headers[index]) for index in indices}
    response = _response(table, conditions, list(headings.values()), of_values, roles) if indices else None
    if response is None:
        return None
    has_curves = "time" in conditions.values() and response not in ("rate", "response")
    axis = "time" if has_curves else next((name for name in conditions.values() if name in AMOUNTS), "")
    axes = [index for index, name in conditions.items() if name == axis]
    own_axis = {index: [each for each in axes if each < index][-1:] or axes[:1] for index in indices}
    if len(axes) > 1:
        _check_pairs(table, axes, own_axis)
        headings = {index: _with_amount(about, table.headers[own_axis[index][0]]) for index, about in headings.items()}
    found = series_of(table, headings, of_headers)
    must_agree = _check_kinship(table, found, response, has_curves, axes, roles)

    others = [index for index in range(len(table.headers)) if index not in conditions and index not in indices]
    unused = [index for index in others if table.headers[index] and holds_readings(table.columns[index])]
    dropped = unused if picked or is_xy or has_curves else _repeated(table, unused)
    carried = [i for i, header in enumerate(table.headers) if header and i not in (*indices, *axes, *dropped)]
    marks = marks_in(table.columns[index] for index in (*indices, *axes))
    names = {index: conditions.get(index) or column_name(table.headers[index]) for index in (*carried, *axes)}
    names = {index: "curve" if has_curves and name == "well" else name for index, name in names.items()}
    parts = []
    for each in found:
        own = {index: names[index] for index in (*carried, *own_axis[each.index])}
        parts.append(_part(table, own, each, response, has_curves, marks, roles))
    if must_agree:
        check_scales(table, found, parts)
    parts, notes = labelled(table, found, parts, of_headers, roles.values)
    dataset = with_overflow_limit(stacked_series(parts))
    dataset = _with_stated_unit(_of_known_kind(dataset, table, indices, of_values), of_values)
    shown = listing(map(quote, dict.fromkeys(table.headers[index] for index in indices)), 4)
    whose = "the" if len(found) == 1 else "a wide table's"
    paired = f", each beside its own {axis}" if len(axes) > 1 else ""
    notes = [
        *renaming_notes({written[index]: name for index, name in names.items() if index < len(written)}),
        f"Took {shown} as {whose} readings of {dataset.response.replace('_', ' ')}{paired}.",
        *notes,
    ]
    if dropped:
        notes.append(f"Left out {listing(map(quote, dict.fromkeys(table.headers[index] for index in dropped)))}.")
    return dataset.noted(*notes)


def _picked(written: list[str], renamed: list[str]) -> list[int]:
    """The column that the user named as the readings, with those under the same merged header."""
    picked: list[int] = []
    for index, (old, new) in enumerate(zip(written, renamed, strict=True)):
        if (old != new and column_name(new) in READINGS) or (not new and index - 1 in picked):
            picked.append(index)
    return picked


def _repeated(table: Table, indices: list[int]) -> list[int]:
    counts = Counter(column_name(table.headers[index]) for index in indices)
    return [index for index in indices if counts[column_name(table.headers[index])] > 1]


def _substrate_readings(table: Table, conditions: dict[int, str], others: list[int]) -> int | None:
    """The column of substrate that changes along the curves, where a starting concentration would repeat."""
    levels = {index: len(set(table.columns[index])) for index, name in conditions.items() if name == "substrate"}
    if "time" not in conditions.values() or not levels or any(heading(table.headers[i]).quantity for i in others):
        return None
    index = max(levels, key=levels.__getitem__)
    return index if levels[index] > (len(table.lines) / 2 if others else 1) else None


def _response(
    table: Table, conditions: dict[int, str], headings: list[Heading], of_values: str | None, roles: Roles
) -> str | None:
    """What the readings are, or None if nothing makes these columns readings."""
    kinds = {
        about.quantity for about in headings if about.quantity in READINGS and (len(headings) > 1 or not about.rest)
    }
    stated = column_name(of_values) if of_values else kinds.pop() if len(kinds) == 1 else RAW
    names = set(conditions.values())
    if roles.observed:
        is_plain = all(about.amounts or about.replicate or about.number for about in headings) and len(headings) > 1
        fits = stated == roles.observed[0] or (stated, roles.observed[0]) == (CONC, "product")
        is_meant = is_plain or of_values or roles.values
        return roles.observed[0] if len(roles.observed) == 1 and fits and is_meant else None
    if of_values and stated not in READINGS:
        raise InputError(f"--column {of_values}=values must name one of {listing(READINGS[:-1])}.")
    if stated in ("rate", "response"):
        return stated
    if any(name == "time" and len(set(table.columns[index])) > 1 for index, name in conditions.items()):
        return "product" if stated == CONC else stated
    if "well" in names and (len(headings) == 1 or not names & set(AMOUNTS)):
        # A clock under any other name makes these curves, and no end points.
        has_clock = any(re.search("time|cycle", header.lower()) for header in table.headers)
        return "response" if stated == RAW and not has_clock else None
    if stated != RAW or not names & set(AMOUNTS) or (len(headings) == 1 and not roles.values):
        return None
    is_raw = any(about.quantity == RAW for about in headings)
    is_grid = any(about.amounts or about.role == "substrate" for about in headings)
    return "rate" if ("substrate" in names or is_grid) and not is_raw else "response"


def _check_pairs(table: Table, axes: list[int], own_axis: dict[int, list[int]]) -> None:
    for axis in axes:
        if ([axis] not in own_axis.values() and any(table.columns[axis])) or min(own_axis) < axes[0]:
            raise InputError(
                f"{table.source} has several columns like {quote(table.headers[axis])}, but not each is followed by "
                "its own readings. Put them in pairs, or remove those you don't need."
            )


def _with_amount(about: Heading, axis_header: str) -> Heading:
    """Either header of a pair may give its concentration."""
    amounts = heading(axis_header).amounts
    return replace(about, amounts=amounts) if amounts and not about.amounts else about


def _check_kinship(
    table: Table, found: list[Series], response: str, has_curves: bool, axes: list[int], roles: Roles
) -> bool:
    """Ask unless the headers say how the columns are related. True if they would be pooled on their word alone."""
    if roles.values or len(found) == 1:
        return False
    groups: dict[tuple[str, float | None], list[Series]] = {}
    for each in found:
        groups.setdefault((each.name, each.amount), []).append(each)
    names = {each.name for each in found if not each.is_blank}
    are_counted_curves = has_curves and counts_up([each.about.text for each in found])
    is_plain = are_counted_curves or all(map(are_replicates, groups.values()))
    # Where the times start again, the curves lie one below the other, and further columns may be anything.
    times = list(filter(None, table.columns[axes[0]])) if has_curves else []
    is_a_curve_each = has_curves and len(set(times)) == len(times)
    if not is_plain or (not is_a_curve_each and len(groups) > 1 and (len(names) > 1 or found[0].amount is None)):
        raise which_values(table, found, response, "and doesn't say how they are related")
    return len(groups) == 1 and found[0].amount is None and not are_counted_curves


def _part(
    table: Table, names: dict[int, str], series: Series, response: str, has_curves: bool, marks: set[str], roles: Roles
) -> Dataset:
    part = table.only([*names, series.index])
    units = [
        heading(header).unit or ("" if heading(header).amounts else split_header(header)[1]) for header in part.headers
    ]
    headers = [
        f"{name} ({unit})" if unit and name in (*AMOUNTS, "time") else name if name == "time" else header
        for name, header, unit in zip(names.values(), part.headers, units, strict=False)
    ]
    part, ordered = replace(part, headers=[*headers, part.headers[-1]]), [*names.values(), response]
    dataset = dataset_of(
        with_plain_times(part, ordered, has_curves, roles.time_zero), ordered, response, has_curves, marks
    )
    is_unit_of_amount = series.amount is not None and not series.about.amounts and not series.about.quantity
    unit = None if is_unit_of_amount else column_unit(f"{response} ({series.about.unit})", response)
    return dataset.with_column(response, dataset.readings, unit)


def _of_known_kind(dataset: Dataset, table: Table, indices: list[int], of_values: str | None) -> Dataset:
    """Readings headed only `conc` are product if they rise. Those headed `substrate` must fall."""
    about = heading(table.headers[indices[0]])
    if of_values == SUBSTRATE_LEFT and (about.condition or about.quantity == CONC) and not falls(dataset):
        raise InputError(
            f"{table.source}: {quote(about.text)} changes with time but doesn't fall, so it is no substrate. Say what "
            f"it is, as in --column product={quote(about.text)}."
        )
    if of_values or about.quantity != CONC or dataset.response != "product" or not falls(dataset):
        return dataset
    columns = {SUBSTRATE_LEFT if name == "product" else name: column for name, column in dataset.columns.items()}
    return replace(dataset, columns=columns, response=SUBSTRATE_LEFT)


def _with_stated_unit(dataset: Dataset, of_values: str | None) -> Dataset:
    unit = column_unit(of_values or "", dataset.response)
    return dataset.with_column(dataset.response, dataset.readings, unit) if unit else dataset
