"""A tidy table: one reading to a row, beside the conditions it was made under."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from halfmax.arrays import Flags, Floats, Integers, Labels
from halfmax.data.units import Unit, parse_unit, unit_text
from halfmax.errors import InputError, listing, plural, quote, suggestion

if TYPE_CHECKING:
    import pandas as pd

# A value typed in one unit must still match its row after conversion to another.
ROUNDING = 1e-9
CONCENTRATIONS = ("substrate", "substrate_b", "inhibitor", "enzyme", "added_product")
# Columns that mark repeats of an experiment, the coarsest first.
REPEATS = ("round", "day", "plate")
# Curves that are no product yet: a reader's own numbers, and readings of the substrate.
RAW, SUBSTRATE_LEFT = "signal", "substrate_left"
# The columns of a table of several signals, which has one reading to a row like any other.
SIGNAL, READING, UNIT = "signal", "reading", "unit"


class Status(IntEnum):
    """What a row's reading means. The first three enter the likelihood."""

    OBSERVED = 0
    ABOVE = 1  # censored: the true reading is above the stored value
    BELOW = 2
    MISSING = 3
    SKIPPED = 4  # outside the time window that the user chose
    EXACT = 5  # true by construction, so it says nothing about the noise
    SPIKE = 6  # far off the curve through its neighbours


@dataclass(frozen=True)
class Column:
    """Numbers or text. Columns that halfmax has no role for stay text until a formula uses them."""

    values: NDArray[Any]
    unit: Unit | None = None


@dataclass(frozen=True)
class Rejected:
    """A group whose rows could not be read, by its label in each column."""

    labels: dict[str, str]
    reason: str


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """Rates or progress curves, as `halfmax.read` gives them.

    `response` names the column of readings, which run along the `time` column if it `has_curves`. `lines` holds each
    row's place in `source`. Readings at times outside `window` are skipped, and `unselected` counts the rows that the
    user left out. `groups` names a column whose levels are fitted together. `notes` are sentences on how the file was
    understood, and `own_model` is a scheme that it declares. `layout` names the file that says what its wells hold.
    """

    columns: Mapping[str, Column]
    response: str
    has_curves: bool
    status: Integers
    lines: Integers
    source: str
    row_word: str = "line"
    unselected: int = 0
    window: tuple[float, float] = (0.0, np.inf)
    groups: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    own_model: str | None = None
    rejected: tuple[Rejected, ...] = ()
    layout: str | None = None

    def __len__(self) -> int:
        return len(self.status)

    def __repr__(self) -> str:
        headers = ", ".join(map(self.header, self.names))
        return f"<Dataset of {plural(len(self), 'reading' if self.has_curves else 'rate')}: {headers}>"

    @property
    def names(self) -> list[str]:
        """The user's columns. Those that halfmax works out start with an underscore."""
        return [name for name in self.columns if not name.startswith("_")]

    @cached_property
    def signals(self) -> dict[str, Unit | None]:
        """What was read, with its unit. Where that is several things, a column says which each row holds."""
        if not self.names_signals:
            return {self.response: self.unit(self.response)}
        units = self.labels(UNIT) if UNIT in self.columns else np.full(len(self), "")
        pairs = dict(zip(self.labels(SIGNAL), units, strict=True))
        return {name: parse_unit(unit) or self.unit(READING) for name, unit in pairs.items()}

    @property
    def names_signals(self) -> bool:
        return self.response == READING and SIGNAL in self.columns

    def of_signal(self, name: str) -> Flags:
        return self.labels(SIGNAL) == name if self.names_signals else np.ones(len(self), dtype=bool)

    @property
    def readings(self) -> Floats:
        return self.columns[self.response].values

    @cached_property
    def fitted(self) -> Flags:
        return self.status <= Status.BELOW

    @cached_property
    def observed(self) -> Flags:
        return np.equal(self.status, Status.OBSERVED)

    @property
    def limits(self) -> tuple[float, float]:
        """The range that can be read, as far as censored readings show it."""
        below, above = (self.readings[self.status == status] for status in (Status.BELOW, Status.ABOVE))
        return float(below.min()) if len(below) else -np.inf, float(above.max()) if len(above) else np.inf

    def unit(self, name: str) -> Unit | None:
        return self.column(name).unit

    def header(self, name: str) -> str:
        unit = unit_text(self.unit(name))
        return name.replace("_", " ") + (f" ({unit})" if unit else "")

    def place(self, row: int) -> str:
        return f"{self.source}, {self.row_word} {self.lines[row]}"

    def column(self, name: str) -> Column:
        if name not in self.columns:
            raise InputError(
                f"{self.source} has no column {quote(name)}.{suggestion(name, self.names)} "
                f"Its columns are: {listing(self.names)}."
            )
        return self.columns[name]

    def numbers(self, name: str) -> Floats:
        values = self.column(name).values
        if values.dtype != object:
            return values
        numbers = np.array([_number_or_nan(text) for text in values])
        for row in np.flatnonzero(~np.isfinite(numbers))[:1]:
            raise InputError(
                f"{self.place(row)}: {quote(values[row])} in column {quote(name)} is used as a number, but isn't one. "
                "Correct it or remove the row."
            )
        return numbers

    def labels(self, name: str) -> Labels:
        """A column as text. `day+plate` joins two."""
        if "+" in name and name not in self.columns:
            coarse, fine = name.split("+", 1)
            return np.asarray(self.labels(coarse) + ", " + self.labels(fine))
        values = self.column(name).values
        if values.dtype == object:
            return values
        distinct, index = np.unique(values, return_inverse=True)
        return np.array([f"{value:.12g}" for value in distinct], dtype=object)[index]

    def count(self, name: str) -> int:
        """How many different labels the fitted rows have."""
        return len(set(self.labels(name)[self.fitted]))

    def varies(self, name: str) -> bool:
        values = self.column(name).values[self.fitted]
        return bool(np.any(values != values[:1]))

    def largest(self, name: str) -> float:
        return float(self.numbers(name)[self.fitted].max())

    def within(self, first: float, last: float) -> "Dataset":
        """Readings at those very times stay, also after a conversion of units has rounded them."""
        time = self.numbers("time")
        outside = (time < first * (1 - ROUNDING)) | (time > last * (1 + ROUNDING))
        return replace(self.with_status(outside, Status.SKIPPED), window=(first, last))

    def take(self, rows: Flags | Integers) -> "Dataset":
        columns = {name: Column(column.values[rows], column.unit) for name, column in self.columns.items()}
        return replace(self, columns=columns, status=self.status[rows], lines=self.lines[rows])

    def with_column(self, name: str, values: ArrayLike, unit: Unit | None = None) -> "Dataset":
        filled = np.broadcast_to(values, len(self)).copy()
        return replace(self, columns={**self.columns, name: Column(filled, unit)})

    def without(self, *names: str) -> "Dataset":
        return replace(self, columns={name: column for name, column in self.columns.items() if name not in names})

    def noted(self, *notes: str) -> "Dataset":
        return replace(self, notes=(*self.notes, *notes))

    def with_status(self, rows: Flags, status: Status) -> "Dataset":
        return replace(self, status=np.where(rows, status, self.status))

    def at(self, conditions: Mapping[str, ArrayLike], given_units: Mapping[str, Unit | None]) -> "Dataset":
        """Unmeasured rows at other conditions, in this table's units where no others are given."""
        units = {
            name: None if name in ("curve", *REPEATS) else self.unit(name) for name in (self.response, *conditions)
        }
        units |= {name: unit for name, unit in given_units.items() if unit}
        try:
            arrays = np.broadcast_arrays(*(np.atleast_1d(values) for values in conditions.values()))
        except ValueError:
            raise InputError(f"Give {listing(conditions)} the same length, or single values.") from None
        count = arrays[0].size if arrays else 1
        if count == 0:
            raise InputError(f"There are no values for {listing(conditions)}. Give at least one.")
        columns = {self.response: Column(np.full(count, np.nan), units[self.response])}
        for name, array in zip(conditions, arrays, strict=True):
            text = name == "curve" or array.dtype.kind in "OUS"
            columns[name] = Column(
                array.ravel().astype(str).astype(object) if text else array.ravel() * 1.0, units[name]
            )
        lines = np.arange(1, count + 1)
        status = np.full(count, Status.MISSING)
        return Dataset(columns, self.response, self.has_curves, status, lines, "the design", "row").checked()

    def in_units_of(self, other: "Dataset") -> "Dataset":
        """The same table in the units of `other`, so that a model fitted to that one applies."""
        if self.response != other.response:
            raise InputError(f"{self.source} has a {self.response} column, but the fit is to {other.response}.")
        for name, unit in self.signals.items() if self.names_signals else ():
            if unit and (wanted := other.signals.get(name)) and unit != wanted:
                raise InputError(f"{self.source} has {name} in {unit}, but the fit has {wanted}. Convert it first.")
        converted = self
        for name in self.names:
            unit, wanted = self.unit(name), other.unit(name) if name in other.columns else None
            if unit and wanted and unit != wanted:
                factor = unit.factor_to(wanted)
                if factor is None:
                    raise InputError(f"{self.source} has {name} in {unit}, but the fit has {wanted}. Convert it first.")
                converted = converted.with_column(name, self.numbers(name) * factor, wanted)
        return converted

    def with_constants_of(self, other: "Dataset") -> "Dataset":
        """With each condition that this table lacks, and that never varies in `other`."""
        filled = self
        for name in other.names:
            if name not in (*self.columns, "time", "curve", UNIT) and not other.varies(name):
                filled = filled.with_column(name, other.columns[name].values[other.fitted][:1], other.unit(name))
        return filled

    def with_readings(self) -> "Dataset":
        """This table, unless it is still only a plan."""
        if not self.fitted.any():
            raise InputError(f"{self.source} has no readings: its {self.response!r} column is empty. Fill it in.")
        return self

    def checked(self) -> "Dataset":
        for name in (*CONCENTRATIONS, "time"):
            if name in self.columns and (name != "time" or self.has_curves):
                for row in np.flatnonzero(self.numbers(name) < 0)[:1]:
                    remedy = "count time from the start of the reaction" if name == "time" else "for a blank, enter 0"
                    raise InputError(
                        f"{self.place(row)}: {self.header(name)} is {self.numbers(name)[row]:g}, below zero. "
                        f"Correct it; {remedy}."
                    )
        return self

    def to_frame(self) -> "pd.DataFrame":
        """The table as a DataFrame with units in its headers."""
        import pandas as pd

        return pd.DataFrame({self.header(name): self.columns[name].values for name in self.names})


def concatenated(parts: Sequence[Dataset], names: Iterable[str]) -> Dataset:
    """These columns of the parts, one below the other. The units and all else are the first's."""
    columns = {
        name: Column(np.concatenate([part.columns[name].values for part in parts]), parts[0].unit(name))
        for name in names
    }
    status, lines = np.concatenate([part.status for part in parts]), np.concatenate([part.lines for part in parts])
    return replace(parts[0], columns=columns, status=status, lines=lines)


def _number_or_nan(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return np.nan


def number_levels(labels: Iterable[str]) -> tuple[list[str], Integers]:
    """The distinct labels in order of first appearance, and each label's position among them."""
    positions: dict[str, int] = {}
    index = [positions.setdefault(label, len(positions)) for label in labels]
    return list(positions), np.array(index, dtype=np.int64)


def label_meant(word: str, labels: Iterable[str]) -> str:
    """The word itself, unless it is no label and just one is the same number, as 8.0 is for 8."""
    distinct, number = set(labels), _number_or_nan(word)
    alike = [] if word in distinct else [label for label in distinct if _number_or_nan(label) == number]
    return alike[0] if len(alike) == 1 else word


def rows_by_label(labels: Labels) -> dict[str, Integers]:
    levels, index = number_levels(labels)
    members = np.split(np.argsort(index, kind="stable"), np.cumsum(np.bincount(index))[:-1])
    return dict(zip(levels, members, strict=True))
