"""Setting aside the groups of a table that have a cell which can't be read, so that the others can be fitted."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace

from halfmax.data.dataset import Dataset, Rejected, label_meant
from halfmax.data.headers import find_column
from halfmax.data.roles import Roles
from halfmax.data.tables import Table
from halfmax.errors import InputError


def without_faulty_groups(table: Table, roles: Roles, read: Callable[[Table], Dataset | None]) -> Dataset | None:
    """A fault that no group is free of, or that isn't in any one, is the whole table's."""
    try:
        return read(table)
    except InputError:
        names = roles.names_of(roles.renamed(table.headers))
        columns = [column for word in roles.apart_by if (column := find_column(word, names))]
        if not columns:
            raise
        members: dict[tuple[str, ...], list[int]] = {}
        for row, labels in enumerate(zip(*(table.columns[names.index(each)] for each in columns), strict=True)):
            members.setdefault(labels, []).append(row)
        faults = {labels: fault for labels, rows in members.items() if (fault := _fault(table.take(rows), read))}
        if not 0 < len(faults) < len(members):
            raise
    sound = read(table.take(sorted(row for labels, rows in members.items() if labels not in faults for row in rows)))
    rejected = (Rejected(dict(zip(columns, labels, strict=True)), fault) for labels, fault in faults.items())
    return None if sound is None else replace(sound, rejected=tuple(rejected))


def among_chosen(table: Dataset, tests: Sequence[str], *, keep: bool) -> tuple[Dataset, list[str]]:
    """Tests like `variant=wt` choose among the groups set aside too. Also gives those left for the rows."""
    left = []
    for test in tests:
        found = re.fullmatch(r"(.+?)(!=|==?)(.+)", test) if table.rejected and " and " not in test else None
        if found and (column := find_column(found[1].strip(), list(table.rejected[0].labels))):
            labels = [*table.labels(column), *(each.labels[column] for each in table.rejected)]
            label, only = label_meant(found[3].strip(), labels), keep == (found[2] != "!=")
            named = [each for each in table.rejected if each.labels[column] == label]
            chosen = tuple(each for each in table.rejected if (each.labels[column] == label) == only)
            table = replace(table, rejected=chosen)
            if named and label not in table.labels(column):
                if only:
                    raise InputError(named[0].reason)
                continue
        left.append(test)
    return table, left


def _fault(table: Table, read: Callable[[Table], Dataset | None]) -> str:
    try:
        read(table)
    except InputError as error:
        return str(error)
    return ""
