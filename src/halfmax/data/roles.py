"""What a study says about a table: what its columns are to be called, and which of them hold the readings."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

from halfmax.data.dataset import RAW, READING, SIGNAL, SUBSTRATE_LEFT, Dataset
from halfmax.data.headers import adopt, assign_roles, column_name, response_of, split_header
from halfmax.errors import InputError, listing, quote, suggestion


@dataclass(frozen=True)
class Roles:
    """`columns` gives a new header to the column with that header or number. Dates count from `time_zero`.

    Without `observed`, the usual headers say what was read. With it, a header is only taken for an enzyme assay's if
    the models have that among their `names`, and not if it is `kept` because a formula uses it as it is. A `time`
    column then makes curves if it `is_clock`.
    """

    columns: Mapping[str, str | int] = field(default_factory=dict)
    time_zero: str | None = None
    observed: tuple[str, ...] = ()
    names: frozenset[str] = frozenset()
    kept: frozenset[str] = frozenset()
    is_clock: bool = True
    # The columns whose groups are fitted apart, so that a faulty one need not stop the others.
    apart_by: tuple[str, ...] = ()
    # What a file may leave open. docs/data.md describes each.
    sheet: str | None = None
    channel: str | None = None
    interval: str | float | None = None
    lost_decimals: int | None = None
    values: Literal["replicates", "series"] | None = None

    @staticmethod
    def like(table: Dataset) -> "Roles":
        """For more of the same data."""
        if table.response in ("rate", "response", "product") and table.has_curves == (table.response == "product"):
            return Roles()
        return Roles(
            observed=tuple(table.signals),
            names=frozenset(table.names),
            kept=frozenset(table.names),
            is_clock=table.has_curves,
        )

    @property
    def by_position(self) -> bool:
        return bool(self.columns) and all(isinstance(each, int) for each in self.columns.values())

    def of_wide_table(self, headers: list[str]) -> tuple[tuple[str | None, str | None], "Roles"]:
        """The names given to a wide table's `headers` and to its `values`, and these roles without the two."""
        words = {
            str(old): name
            for name, old in self.columns.items()
            if old in ("headers", "values") and _index_of(old, headers) is None
        }
        columns = {name: old for name, old in self.columns.items() if name not in words.values()}
        return (words.get("headers"), words.get("values")), replace(self, columns=columns)

    def renamed(self, headers: list[str]) -> list[str]:
        """A column keeps its unit unless it is given one. Another that had the new name makes way."""
        if not self.columns:
            return headers
        new: dict[int, str] = {}
        for name, old in self.columns.items():
            if (index := _index_of(old, headers)) is not None:
                unit = split_header(name)[1] or split_header(str(old))[1] or split_header(headers[index])[1]
                new[index] = split_header(name)[0] + (f" ({unit})" if unit else "")
        taken = set(map(column_name, new.values()))
        return [
            new.get(index, f"other {header}" if column_name(header) in taken else header)
            for index, header in enumerate(headers)
        ]

    def check(self, headers: list[str], source: str) -> None:
        named: dict[int, str] = {}
        for name, old in self.columns.items():
            if (index := _index_of(old, headers)) is None:
                raise InputError(
                    f"{source} has no column {quote(old)} to take as {name}.{suggestion(str(old), headers)} Give a "
                    f"number from 1 to {len(headers)}, or a header: {listing(filter(None, headers)) or 'it has none'}."
                )
            if named.setdefault(index, name) != name:
                raise InputError(f"Column {quote(old)} of {source} is taken as {named[index]} and as {name}. Keep one.")

    def names_of(self, headers: list[str]) -> list[str]:
        if not self.observed:
            return assign_roles(headers)
        names = [column_name(header) for header in headers]
        for role in (*self.observed, "time", "curve", *({"substrate", "inhibitor"} & self.names)):
            adopt(names, role, keep=(*self.observed, *self.kept))
        if self.time_zero:
            adopt(names, "time", ("date",))
        return names

    def readings_in(self, names: list[str]) -> list[str]:
        """The columns that hold readings; none if any is lacking."""
        if not self.observed:
            return [response] if (response := response_of(names)) else []
        if set(self.observed) <= set(names):
            return list(self.observed)
        return [READING] if {SIGNAL, READING} <= set(names) else []

    def has_curves(self, names: list[str]) -> bool:
        if self.observed:
            return self.is_clock and "time" in names
        return response_of(names) in ("product", RAW, SUBSTRATE_LEFT)


def _index_of(old: str | int, headers: list[str]) -> int | None:
    if isinstance(old, int):
        return old - 1 if 0 < old <= len(headers) else None
    if old in headers:
        return headers.index(old)
    alike = [index for index, header in enumerate(headers) if column_name(header) == column_name(old)]
    return alike[0] if len(alike) == 1 else None
