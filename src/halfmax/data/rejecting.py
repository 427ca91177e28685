"""Setting aside the groups of a table that have a cell which can't be read, so that the others can be fitted."""

from collections.abc import Callable
from dataclasses import replace

from halfmax.data.dataset import Dataset, Rejected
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
        faults = {labels: fault for labels, rows in members.items() if (fault := _fault(_part(table, rows), read))}
        if not 0 < len(faults) < len(members):
            raise
    sound = read(_part(table, sorted(row for labels, rows in members.items() if labels not in faults for row in rows)))
    rejected = (Rejected(dict(zip(columns, labels, strict=True)), fault) for labels, fault in faults.items())
    return None if sound is None else replace(sound, rejected=tuple(rejected))


def _part(table: Table, rows: list[int]) -> Table:
    return replace(table, rows=[table.rows[row] for row in rows], lines=[table.lines[row] for row in rows])


def _fault(table: Table, read: Callable[[Table], Dataset | None]) -> str:
    try:
        read(table)
    except InputError as error:
        return str(error)
    return ""
