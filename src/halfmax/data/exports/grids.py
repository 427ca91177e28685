"""One plate-shaped grid for each read."""

import re
from copy import copy
from dataclasses import dataclass, field
from itertools import chain, pairwise

import numpy as np

from halfmax.data.exports.blocks import Block, Found, Read, blocks_of, check_size
from halfmax.data.exports.preamble import Preamble, Stamp
from halfmax.data.exports.values import is_reading
from halfmax.data.exports.words import (
    COMPUTED,
    PLATE_ROWS,
    PLATE_WIDTH,
    Row,
    at,
    between,
    filled,
    is_blank,
    next_filled,
    text_of,
    whole_number,
)
from halfmax.errors import InputError, plural, quote

type Rows = list[Row] | dict[int, Row]

_READ_NUMBER = re.compile(r" ?Read#(\d{1,6})$")


def numbered_columns(row: Row) -> list[dict[int, int]]:
    """Each run of columns headed 1, 2, 3 and so on, as the plate's column by the sheet's. Other numbers rule it out."""
    runs: list[dict[int, int]] = []
    for column, cell in enumerate(row):
        number = whole_number(cell)
        if number is None or not 0 < number <= PLATE_WIDTH:
            if is_reading(cell):
                return []
        elif runs and runs[-1].get(column - 1) == number - 2:
            runs[-1][column] = number - 1
        else:
            runs.append({column: number - 1})
    if not all(len(run) > 1 for run in runs):
        return []
    # Part of a plate may skip columns, as in 3, 4, 7, 8.
    grids = runs[:1]
    for run in runs[1:]:
        if grids[-1].get(min(run) - 1, PLATE_WIDTH) < run[min(run)]:
            grids[-1] |= run
        else:
            grids.append(run)
    return grids


def heads_grid(rows: list[Row], index: int) -> bool:
    runs, below = numbered_columns(rows[index]), next_filled(rows, index + 1)
    return bool(runs) and below < len(rows) and at(rows[below], min(runs[0]) - 1) in PLATE_ROWS


def grid_read(label: str, stamp: Stamp, rows: Rows, places: dict[int, int], columns: dict[int, int]) -> Read:
    """`places` gives the plate's row for each of the sheet's."""
    cells = chain.from_iterable(between(rows[index], min(columns), max(columns) + 1) for index in places)
    time = stamp.time if stamp.time is not None else float(stamp.count or 0)
    return Read(label, time, stamp.temperature, list(cells), [index for index in places for _ in columns])


def grid_wells(plate_rows: list[int], columns: dict[int, int]) -> list[int]:
    return [row * PLATE_WIDTH + column for row in plate_rows for column in columns.values()]


@dataclass
class _Series:
    preamble: Preamble
    wells: dict[int, None]
    clock: str | None
    is_stamped: bool
    reads: list[tuple[list[int], Read]] = field(default_factory=list)
    notes: tuple[str, ...] = ()

    def blocks(self) -> list[Block]:
        wells = list(self.wells)
        check_size(self.preamble.sheet, readings=len(wells) * len(self.reads))
        reads = [read if own == wells else _spread(read, own, wells) for own, read in self.reads]
        return [block.noted(*self.notes) for block in blocks_of(reads, wells, self.clock, self.preamble)]


def _spread(read: Read, own: list[int], wells: list[int]) -> Read:
    """A read whose grid lacks some rows or columns, with empty cells for them."""
    cells, rows = dict(zip(own, read.cells, strict=True)), dict(zip(own, np.ravel(read.rows).tolist(), strict=True))
    return read._replace(
        cells=[cells.get(well, "") for well in wells], rows=[rows.get(well, rows[own[0]]) for well in wells]
    )


@dataclass
class Grids:
    """Grids that each stand under their own title. They are gathered first, as channels may take turns."""

    series: list[_Series] = field(default_factory=list)
    _latest: dict[tuple[str, str], _Series] = field(default_factory=dict)
    _shapes: dict[tuple[str, str], set[tuple[int, int]]] = field(default_factory=dict)
    _stamp: Stamp = field(default_factory=Stamp)
    _stamped: list[str] = field(default_factory=list)
    _kept: set[tuple[int | None, str | None]] = field(default_factory=set)
    _passed: dict[tuple[int | None, str | None], str] = field(default_factory=dict)

    def blocks(self) -> list[Block]:
        # A remark such as `Injection volume 10` makes the reads below it look like results.
        lost = [title for stamp, title in self._passed.items() if stamp not in self._kept]
        notes = [f"Warning: {plural(len(lost), 'read')} left out as no readings, first {title}." for title in lost[:1]]
        return [block.noted(*notes) for series in self.series for block in series.blocks()]

    def find_lettered(self, preamble: Preamble, start: int) -> Found | None:
        rows, runs = preamble.sheet.rows, numbered_columns(preamble.sheet.rows[start])
        ends = [self._lettered(preamble, start, columns) for columns in runs if start + 1 < len(rows)]
        return Found([], max(ends)) if any(ends) else None

    def _lettered(self, preamble: Preamble, start: int, columns: dict[int, int]) -> int:
        rows, left, right = preamble.sheet.rows, min(columns) - 1, max(columns) + 1
        # Gen5 gives each row of the plate a line for each result, and names the result on the right.
        layers: dict[str, dict[int, int]] = {}
        index, plate_row, end = next_filled(rows, start + 1), -1, 0
        while index < len(rows):
            letter, name = text_of(at(rows[index], left)), text_of(at(rows[index], right))
            name = "" if name in PLATE_ROWS else name
            if PLATE_ROWS.get(letter, -1) > plate_row:
                plate_row = PLATE_ROWS[letter]
            elif letter or not name or index != end:
                following = text_of(at(rows[index + 1], left)) if index + 1 < len(rows) else ""
                has_readings = any(is_reading(at(rows[index], column)) for column in columns)
                if end and (letter in PLATE_ROWS or PLATE_ROWS.get(following, -1) > plate_row) and has_readings:
                    raise InputError(
                        f"{preamble.sheet.place(index)}: {quote(letter)} is not the plate's next row. Correct it."
                    )
                break
            layers.setdefault(name, {})[index] = plate_row
            end, index = index + 1, next_filled(rows, index + 1)
        # A remark beside some rows names no result.
        plate_rows = [row for places in layers.values() for row in places.values()]
        if len(layers) > 1 and len(set(plate_rows)) == len(plate_rows):
            layers = {"": dict(sorted(chain.from_iterable(places.items() for places in layers.values())))}
        for name, places in layers.items():
            self._add(preamble, name, rows, places, columns)
        return end

    def find_unlettered(self, preamble: Preamble, start: int) -> Found | None:
        """Multiskan Spectrum writes bare numbers under `Iteration: 1`."""
        rows = preamble.sheet.rows
        title = rows[preamble.recent[-1]] if preamble.recent else []
        if len(filled(title)) != 1 or not text_of(filled(title)[0]).startswith("Iteration"):
            return None
        top, left = preamble.recent[-1] + 1, title.index(filled(title)[0])
        end = next((index for index in range(start, len(rows)) if _is_title(rows[index])), len(rows))
        used = [index for index in range(start, end) if not is_blank(rows[index])]
        if not used:
            return None
        grid = {index: _without_padding(rows[index][left:]) for index in range(top, min(top + 8, end))}
        shape = {(index - top, column) for index, row in grid.items() for column, cell in enumerate(row) if cell != ""}
        is_plate = used[-1] in grid and all(is_blank(rows[index][:left] + grid[index][12:]) for index in used)
        if not is_plate or not shape <= self._shapes.setdefault((preamble.plate.name, preamble.label), shape):
            raise InputError(
                f"{preamble.sheet.place(top)}: this grid names no wells, and isn't shaped like the first read of a "
                "96-well plate. Put column numbers above each grid and row letters beside it."
            )
        note = "The grids name no wells, so the top left cell of each was taken as A1."
        self._add(preamble, "", grid, {index: index - top for index in grid}, {n: n for n in range(12)}, note)
        return Found([], end)

    def _add(
        self, preamble: Preamble, name: str, rows: Rows, places: dict[int, int], columns: dict[int, int], *notes: str
    ) -> None:
        label = _READ_NUMBER.sub("", name) or preamble.label
        stamp = preamble.stamp
        if stamp.count is None and (number := _READ_NUMBER.search(name)):
            stamp = Stamp(int(number[1]))
        if stamp.is_given:
            self._stamp, self._stamped = stamp, self._stamped if stamp == self._stamp else []
        elif label not in self._stamped:
            # BMG puts the grids of all channels under one line with the cycle's time.
            stamp = self._stamp
        self._stamped.append(label)
        read = grid_read(label, stamp, rows, places, columns)
        cells = filled(read.cells)
        key = preamble.plate.name, label
        # A grid of names is a plate map, unless it is the next of a series of reads.
        is_next = key in self._latest and preamble.stamp.is_given
        is_text = sum(map(is_reading, cells)) * 2 < len(cells) and not is_next
        if is_text or COMPUTED.search(label):
            if stamp.is_given and not is_text:
                where = f"{quote(label)} at {preamble.sheet.row_word} {min(places) + 1}"
                self._passed.setdefault((stamp.count, stamp.time), where)
            return
        self._kept.add((stamp.count, stamp.time))
        is_stamped = stamp.is_given
        clock = None if stamp.time is None else stamp.header
        series = self._latest.get(key)
        if series and not is_stamped and not series.is_stamped and preamble.roles.interval is not None:
            read = read._replace(time=float(len(series.reads)))
        elif not (series and is_stamped and series.is_stamped):
            series = self._latest[key] = _Series(copy(preamble), {}, clock, is_stamped, notes=notes)
            self.series.append(series)
        if (clock is None) != (series.clock is None):
            raise InputError(
                f"{preamble.sheet.place(min(places))}: some grids have a time above them and others have none. "
                "Give each its time, or remove them all and give --interval."
            )
        wells = grid_wells(list(places.values()), columns)
        series.wells.update(dict.fromkeys(wells))
        series.reads.append((wells, read))


def _without_padding(row: Row) -> Row:
    """Multiskan Spectrum lines up numbers of 16 or more characters by putting a second tab after a shorter one."""
    return [cell for before, cell in pairwise(["", *row]) if cell != "" or not 8 <= len(str(before)) < 16]


def _is_title(row: Row) -> bool:
    cells = filled(row)
    return len(cells) == 1 and ":" in str(cells[0])
