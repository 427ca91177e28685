"""The rows of a table grouped into tracks: runs of readings that one solution of the model predicts."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from halfmax.arrays import Floats, Integers, Labels
from halfmax.data.dataset import CONCENTRATIONS, REPEATS, SIGNAL, UNIT, Dataset, Status, number_levels
from halfmax.data.units import unit_text
from halfmax.errors import InputError, quote

MAX_CURVES = 5_000
# Conditions worked out from a curve's first kept reading. Formulas name them like columns.
START_TIME = "_start_time"
FIRST_READING = "_first_reading"


@dataclass(frozen=True, eq=False)
class Tracks:
    """Track `i` is the rows `order[bounds[i]:bounds[i + 1]]`, in time order.

    A track is one rate, or one signal of one curve. A well is one rate or one whole curve.
    """

    dataset: Dataset
    order: Integers
    bounds: Integers
    wells: list[str]
    well_of_row: Integers

    @staticmethod
    def of(dataset: Dataset) -> "Tracks":
        if not dataset.has_curves:
            rows = np.arange(len(dataset))
            return Tracks(dataset, rows, np.arange(len(dataset) + 1), [str(line) for line in dataset.lines], rows)
        wells, well = number_levels(_curve_names(dataset))
        if len(wells) > MAX_CURVES:
            raise InputError(
                f"{dataset.source} has {len(wells):,} curves; one fit takes up to {MAX_CURVES:,}. Split it with --by."
            )
        signal = number_levels(dataset.labels(SIGNAL))[1] if dataset.names_signals else np.zeros_like(well)
        order = np.lexsort((dataset.numbers("time"), signal, well))
        changes = np.flatnonzero((np.diff(well[order]) != 0) | (np.diff(signal[order]) != 0)) + 1
        tracks = Tracks(dataset, order, np.concatenate(([0], changes, [len(order)])), wells, well)
        for name in CONCENTRATIONS:
            if name in dataset.columns:
                tracks.numbers(name)
        tracks._check_times()
        return tracks

    def __len__(self) -> int:
        return len(self.bounds) - 1

    def rows(self, track: int) -> Integers:
        return self.order[self.bounds[track] : self.bounds[track + 1]]

    def well_name(self, well: int) -> str:
        """A curve's name, or a rate's place in its table."""
        return self.wells[well] if self.dataset.has_curves else f"{self.dataset.row_word} {self.wells[well]}"

    def observed_rows(self) -> list[Integers]:
        """For each track, the rows that hold a plain reading, in time order."""
        observed = self.dataset.observed
        return [rows[observed[rows]] for rows in map(self.rows, range(len(self)))]

    @cached_property
    def first_rows(self) -> Integers:
        return self.order[self.bounds[:-1]]

    @cached_property
    def track_of_row(self) -> Integers:
        track = np.empty_like(self.order)
        track[self.order] = np.repeat(np.arange(len(self)), np.diff(self.bounds))
        return track

    @property
    def well_of_track(self) -> Integers:
        return self.well_of_row[self.first_rows]

    @cached_property
    def first_tracks(self) -> Integers:
        """Of each well."""
        return np.searchsorted(self.well_of_track, np.arange(len(self.wells)))

    def numbers(self, name: str) -> Floats:
        """A condition's value in each track."""
        if name in (START_TIME, FIRST_READING) and name not in self.dataset.columns:
            values = self.dataset.numbers("time") if name == START_TIME else np.nan_to_num(self.dataset.readings)
            return values[self.first_kept_rows]
        values = self.dataset.numbers(name)
        self._check_constant(name, values)
        return values[self.first_rows]

    def labels(self, name: str) -> Labels:
        """The group that each track belongs to, by a column or by `curve`."""
        if name == "curve":
            return np.array(self.wells, dtype=object)[self.well_of_track]
        labels = self.dataset.labels(name)
        self._check_constant(name, labels)
        return labels[self.first_rows]

    def reach(self, signal: Floats) -> Floats:
        """How far a signal moves within each track, along the last axis."""
        ordered = signal[..., self.order]
        highest, lowest = (end.reduceat(ordered, self.bounds[:-1], axis=-1) for end in (np.fmax, np.fmin))
        return np.nan_to_num(highest - lowest)

    def completed(self, design: Dataset) -> Dataset:
        """Other rows, with what they leave unsaid taken from these tracks.

        That is any condition that never varied, and for a curve that was measured, its conditions and its start.
        """
        dataset = self.dataset
        track_of = dict(zip(self.labels("curve"), range(len(self)), strict=True)) if dataset.has_curves else {}
        named = [track_of.get(name, -1) for name in design.labels("curve")] if "curve" in design.columns else [-1]
        for name in dataset.names if min(named) >= 0 else ():
            if name not in (*design.columns, "time", *([SIGNAL, UNIT] if dataset.names_signals else [])):
                design = design.with_column(
                    name, dataset.columns[name].values[self.first_rows[named]], dataset.unit(name)
                )
        design = design.with_constants_of(dataset)
        if dataset.names_signals and SIGNAL not in design.columns:
            raise InputError(f"Say which signal is meant, as in {{'signal': {next(iter(dataset.signals))!r}}}.")
        if dataset.has_curves:
            other = Tracks.of(design)
            well = self.matching_wells(other)[other.well_of_row]
            track = self.first_tracks[well]
            # A curve that nobody has read yet starts at time zero, from no product.
            unread = ~np.isin(other.well_of_row, other.well_of_row[design.observed])
            for name in (START_TIME, FIRST_READING):
                own = np.where(unread, 0, other.numbers(name)[other.track_of_row])
                design = design.with_column(name, np.where(well >= 0, self.numbers(name)[track], own))
        return design

    def matching_wells(self, other: "Tracks") -> Integers:
        """For each curve of `other`, the curve here with its name and concentrations, or -1."""
        shared = [name for name in CONCENTRATIONS if name in self.dataset.columns and name in other.dataset.columns]

        def identities(tracks: Tracks) -> dict[tuple[str, ...], int]:
            keys = zip(*(tracks.labels(name) for name in ("curve", *shared)), strict=True)
            return dict(zip(keys, tracks.well_of_track.tolist(), strict=True))

        known = identities(self)
        return np.array([known.get(key, -1) for key in identities(other)])

    @cached_property
    def first_kept_rows(self) -> Integers:
        kept = (self.dataset.fitted | (self.dataset.status == Status.EXACT))[self.order]
        first = np.minimum.reduceat(np.where(kept, np.arange(len(kept)), len(kept)), self.bounds[:-1])
        return self.order[np.where(first < len(kept), first, self.bounds[:-1])]

    def _check_constant(self, name: str, values: Floats | Labels) -> None:
        first = self.first_rows[self.track_of_row]
        for row in np.flatnonzero(values != values[first])[:1]:
            raise InputError(
                f"{self.dataset.place(row)}: curve {quote(self.wells[self.well_of_row[row]])} has {name} "
                f"{values[row]} here but {values[first[row]]} at {self.dataset.row_word} "
                f"{self.dataset.lines[first[row]]}. A curve has one starting {name}: give each well its own name in "
                "the 'curve' column."
            )

    def _check_times(self) -> None:
        measured = self.order[self.dataset.fitted[self.order]]
        time, track = self.dataset.numbers("time")[measured], self.track_of_row[measured]
        for index in np.flatnonzero((np.diff(time) == 0) & (np.diff(track) == 0))[:1]:
            row = measured[index + 1]
            raise InputError(
                f"{self.dataset.place(row)}: curve {quote(self.wells[self.well_of_row[row]])} already has a reading at "
                f"time {time[index]:g}, at {self.dataset.row_word} {self.dataset.lines[measured[index]]}. Give each "
                "well its own name in a 'curve' column, or fit groups apart with --by."
            )


def _curve_names(dataset: Dataset) -> Labels:
    """The `curve` column, or else a name for each set of concentrations. Plates and groups may reuse names."""
    if "curve" in dataset.columns:
        names = dataset.labels("curve")
        for row in np.flatnonzero(names == "")[:1]:
            raise InputError(f"{dataset.place(row)} names no curve. Repeat the curve's name on each of its rows.")
    else:
        parts = [
            dataset.labels(name) + f" {unit_text(dataset.unit(name)) or ''}".rstrip()
            for name in CONCENTRATIONS
            if name in dataset.columns
        ]
        names = np.array([", ".join(row) for row in zip(*parts, strict=True)] or ["1"] * len(dataset), dtype=object)
    for column in (name for name in (*dataset.groups, *REPEATS) if name in dataset.columns):
        longer = names + f", {column} " + dataset.labels(column)
        if len(set(longer)) > len(set(names)):
            names = longer
    return names
