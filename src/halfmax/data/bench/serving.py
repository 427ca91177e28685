"""Which blanks or controls belong to a well: those of its plate that share its labels, or else those with none."""

from collections.abc import Collection, Iterator

import numpy as np

from halfmax.arrays import Flags, Labels
from halfmax.data.bench.well_roles import AMOUNTS, ROLE
from halfmax.data.dataset import Dataset, rows_by_label

PLATES = ("day", "plate")
_OF_ONE_WELL = ("curve", "well", "time", "replicate", "rate_sd", ROLE)


def conditions(table: Dataset) -> list[str]:
    """The labels and amounts that several wells may share."""
    return [
        name
        for name in table.names
        if name not in (*_OF_ONE_WELL, table.response)
        and (name in (*AMOUNTS, *PLATES) or table.columns[name].values.dtype == object)
    ]


def kinds(table: Dataset, names: Collection[str]) -> Labels:
    return table.labels("+".join(names)) if names else np.full(len(table), "", dtype=object)


def plates_of(table: Dataset) -> Labels:
    return kinds(table, [name for name in PLATES if name in table.columns])


def served(
    table: Dataset, wells: Flags, serving: Flags, *, ignoring: Collection[str], may_borrow: bool
) -> Iterator[tuple[Flags, Flags]]:
    """Sets of `wells`, each with the rows that serve it. If `may_borrow`, another group's do where it has none."""
    labels, is_own = {}, {}
    for name in (name for name in conditions(table) if name not in ignoring):
        text = table.labels(name)
        shared = set(text[wells]) - {"", "nan"}
        own = np.array([each in shared for each in text[serving]], dtype=bool)
        if (name in PLATES or own.any()) and not _changes_within_a_curve(table, name):
            labels[name], is_own[name] = text, own
    servers, targets = np.flatnonzero(serving), np.flatnonzero(wells)
    for rows in rows_by_label(kinds(table, labels)[targets]).values():
        chosen = np.ones(len(servers), dtype=bool)
        for name in sorted(labels, key=lambda name: name not in PLATES):
            same = chosen & (labels[name][servers] == labels[name][targets[rows[0]]])
            general = chosen & ~is_own[name]
            if same.any() or name in PLATES:
                chosen = same
            elif general.any() or not may_borrow:
                chosen = general
        flags = np.zeros((2, len(table)), dtype=bool)
        flags[0, targets[rows]] = flags[1, servers[chosen]] = True
        yield flags[0], flags[1]


def _changes_within_a_curve(table: Dataset, name: str) -> bool:
    """As a logged temperature does, which is then no condition of the well."""
    if name in PLATES or not table.has_curves or "curve" not in table.columns:
        return False
    wells = [each for each in (*PLATES, "curve") if each in table.columns]
    return len(set(kinds(table, [*wells, name]))) > len(set(kinds(table, wells)))
