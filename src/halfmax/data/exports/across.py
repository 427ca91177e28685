"""Wells across the columns, and one read to a row."""

import re
from dataclasses import dataclass, field
from itertools import chain

import numpy as np

from halfmax.data.exports.blocks import Block, Found, Read, block_of, blocks_of, check_size, with_strays
from halfmax.data.exports.clock import is_duration, is_later, is_time
from halfmax.data.exports.grids import heads_grid
from halfmax.data.exports.preamble import Preamble
from halfmax.data.exports.values import is_number, is_reading
from halfmax.data.exports.words import (
    COMPUTED,
    PLATE_WIDTH,
    WELL_NAMES,
    Kind,
    Row,
    at,
    between,
    is_blank,
    kind_of,
    next_filled,
    past_remarks,
    text_of,
    well_of,
)
from halfmax.errors import InputError, listing, plural, quote

# Rows such as `Content` and `Group` may stand between the wells' names and the first read.
_MOST_HEADER_ROWS = 6


@dataclass(frozen=True)
class Table:
    """A sheet's rows, or some of them turned on their side. Then `origins` gives the row that each column was."""

    rows: list[Row]
    preamble: Preamble
    is_bare: bool
    origins: list[int] | None = None

    def row_of(self, row: int, column: int) -> int:
        return self.origins[column] if self.origins else row

    def place(self, row: int, column: int) -> str:
        return self.preamble.sheet.place(self.row_of(row, column))


@dataclass
class _Part:
    """Wells by their column, and the columns beside them. A second wavelength may be a second part to the right."""

    wells: dict[int, int] = field(default_factory=dict)
    beside: dict[Kind, int] = field(default_factory=dict)
    clock: str | None = None

    @property
    def key(self) -> int | None:
        return self.beside.get("time", self.beside.get("count"))

    def cells(self, row: Row) -> Row:
        first, last = next(iter(self.wells)), next(reversed(self.wells))
        if last - first < len(self.wells):
            return between(row, first, last + 1)
        return [at(row, column) for column in self.wells]


def find_across(preamble: Preamble, start: int) -> Found | None:
    return read_across(Table(preamble.sheet.rows, preamble, preamble.is_bare()), start)


def read_across(table: Table, start: int) -> Found | None:
    header = table.rows[start]
    wells = {column: well for column, cell in enumerate(header) if (well := well_of(cell)) is not None}
    if not wells:
        return None
    sides = _sides(table.rows, start, wells)
    kinds = {kind for kind, _ in sides.values()}
    others = [quote(text) for kind, text in sides.values() if kind == "other"]
    is_timed = bool(kinds & {"time", "count"})
    is_instruments = table.preamble.follows_block or table.preamble.plate.is_softmax or kinds & {"temperature", "count"}
    if not _are_wells(list(wells.values()), bool(is_instruments)) or (others and table.is_bare and not is_instruments):
        return None
    if not is_timed and (table.origins or not is_blank([header[column] for column in sides if column < len(header)])):
        return None
    labels = [
        column for column, (kind, _) in sides.items() if kind in ("well", "label", "content") and column < min(wells)
    ]
    blocks, end = list[Block](), start + 1
    parts = _parts(table, start, wells, sides)
    check_size(table.preamble.sheet, blocks=len(parts))
    for part in parts:
        found = _read_part(table, start, part, labels)
        blocks, end = blocks + found.blocks, max(end, found.end)
    # One row of numbers without a time is a result for each well.
    blocks = [block for block in blocks if is_timed or block.is_kinetic]
    # With no unit of time it is an ordinary table, which needs none.
    if not blocks or (table.is_bare and not is_instruments and np.isinf(blocks[0].times).any()):
        return None
    last = table.rows[end - 1]
    others += [
        f"{'row' if table.origins else 'column'} {table.origins[column] + 1 if table.origins else column + 1}"
        for column, (_, text) in sides.items()
        if not text and min(wells) < column < max(wells) and is_number(at(last, column))
    ]
    notes = [f"Left out, as they name no well: {listing(others)}."] if others else []
    return Found([block.noted(*notes) for block in blocks], end)


def _are_wells(wells: list[int], is_instruments: bool) -> bool:
    """P1, P2 or V1, V2 could be wells of a large plate, but are more often replicates."""
    top, bottom = min(wells) // PLATE_WIDTH, max(wells) // PLATE_WIDTH
    return len(wells) >= 24 or (bottom < 16 and (top < 8 or is_instruments))


def _sides(rows: list[Row], start: int, wells: dict[int, int]) -> dict[int, tuple[Kind, str]]:
    """The kind and header of each column that is no well. Either may only show in the rows below."""
    sides: dict[int, tuple[Kind, str]] = {}
    below = rows[start + 1 : start + 1 + _MOST_HEADER_ROWS]
    for column, cell in enumerate(rows[start]):
        if column in wells:
            continue
        kind, text = kind_of(cell), text_of(cell)
        cells = [at(row, column) for row in below]
        if kind not in ("time", "temperature", "count") and column < min(wells):
            if named := next((each for each in cells if kind_of(each) == "time"), None):
                kind, text = "time", text_of(named)
            elif sum(map(is_duration, cells)) > 1:
                kind, text = "time", "Time"
            elif any(str(each).endswith("°C") for each in cells):
                kind = "temperature"
        sides[column] = kind, text
    return sides


def _parts(table: Table, start: int, wells: dict[int, int], sides: dict[int, tuple[Kind, str]]) -> list[_Part]:
    parts = [_Part()]
    has_one_clock = sum(kind == "time" for kind, _ in sides.values()) <= 1
    seen: set[int] = set()
    for column in sorted([*wells, *sides]):
        part = parts[-1]
        if column in wells:
            if wells[column] in seen:
                if wells[column] != next(iter(part.wells.values())):
                    raise _repeated(table, start, column, wells[column])
                parts.append(part := _Part({}, dict(part.beside), part.clock))
                seen.clear()
            part.wells[column] = wells[column]
            seen.add(wells[column])
            continue
        kind, text = sides[column]
        if kind == "time" and part.wells and not has_one_clock:
            parts.append(part := _Part())
            seen.clear()
        # Of two clocks, one with a unit is the time elapsed, and the other the time of day.
        if kind not in part.beside or (kind == "time" and text.endswith((")", "]"))):
            part.beside[kind] = column
            part.clock = text if kind == "time" else part.clock
    if len({part.clock is None for part in parts}) > 1:
        raise InputError(
            f"{table.place(start, min(wells))}: there are several columns of times, and it isn't clear whose each is. "
            "Put each before the wells that it belongs to."
        )
    return [part for part in parts if part.wells]


def _repeated(table: Table, start: int, column: int, well: int) -> InputError:
    return InputError(f"{table.place(start, column)}: well {WELL_NAMES[well]} is named twice. Correct or remove one.")


def _read_part(table: Table, start: int, part: _Part, labels: list[int]) -> Found:
    indices, untimed, end = _body(table, start, part, labels)
    rows = [table.rows[index] for index in indices]
    names = [" ".join(text_of(at(row, column)) for column in labels).strip() for row in rows]
    if len(set(names)) > max(len(names) / 2, 1):
        names = [""] * len(names)
    origins = [table.origins[column] for column in part.wells] if table.origins else None
    reads = [
        Read(
            name or table.preamble.label,
            float(number) if part.key is None else at(row, part.key),
            at(row, part.beside.get("temperature")),
            part.cells(row),
            origins or index,
        )
        for number, (index, row, name) in enumerate(zip(indices, rows, names, strict=True))
    ]
    if reads and not part.clock and _heads_times(table.rows, end, part):
        return _with_own_times(table, end, part, reads)
    blocks = blocks_of(reads, list(part.wells.values()), part.clock, table.preamble)
    if not table.origins:
        blocks = with_strays(blocks, start, indices)
    if untimed:
        where = (
            plural(len(untimed), "column") if table.origins else f"{table.preamble.sheet.row_word} {listing(untimed)}"
        )
        blocks = [block.noted(f"Left out, with numbers but no time: {where}.") for block in blocks]
    return Found(blocks, end)


def _body(table: Table, start: int, part: _Part, labels: list[int]) -> tuple[list[int], list[int], int]:
    """The rows that are reads, the lines that have numbers but no time, and where the table ends."""
    rows, reads, untimed, end, remarks = table.rows, list[int](), list[int](), start + 1, 0
    index = start
    while (index := next_filled(rows, index + 1)) < len(rows):
        row, cells = rows[index], part.cells(rows[index])
        time = at(row, part.key)
        has_readings = any(map(is_reading, cells))
        if reads and not has_readings and _heads_times(rows, index, part):
            return reads, untimed, index
        if not has_readings and any(well_of(cell) is not None for cell in cells):
            break
        if part.key is None and not (has_readings and is_blank(row[: min(part.wells)])):
            break
        if part.key is None or (is_time(time) and (has_readings or not is_blank(cells) or index == end)):
            if reads and untimed and untimed[-1] > reads[-1] and has_readings:
                raise _no_time(table, untimed[-1] - 1, part)
            reads.append(index)
            end, remarks = index + 1, 0
            check_size(table.preamble.sheet, readings=len(reads) * len(cells))
        elif reads and heads_grid(rows, index):
            break
        elif has_readings:
            if re.match(r"[-+]?\d", text_of(time)):
                raise _no_time(table, index, part)
            if not any(COMPUTED.search(text_of(at(row, column))) for column in labels):
                untimed.append(index + 1)
        elif reads and is_later(at(past_remarks(rows, index), part.key), at(rows[reads[-1]], part.key)):
            # However much is said about a pause, the run goes on after it.
            continue
        elif (remarks := remarks + 1) > (1 if reads else _MOST_HEADER_ROWS):
            break
    return reads, untimed, end


def _no_time(table: Table, index: int, part: _Part) -> InputError:
    time = quote(text_of(at(table.rows[index], part.key)))
    return InputError(f"{table.place(index, part.key or 0)}: {time} is not a time. Correct it or remove that read.")


def _heads_times(rows: list[Row], index: int, part: _Part) -> bool:
    return index < len(rows) and all(kind_of(cell) == "time" for cell in part.cells(rows[index]))


def _with_own_times(table: Table, start: int, part: _Part, reads: list[Read]) -> Found:
    """Thermo's readers follow the readings with a table of the same shape that gives the time of each."""
    rows = [row for row in table.rows[start + 1 : start + 1 + len(reads)] if is_number(at(row, part.key))]
    if [at(row, part.key) for row in rows] != [read.time for read in reads]:
        raise InputError(
            f"{table.place(start, 0)}: these times aren't numbered like the readings above them. "
            "Export the plate again, or remove the times and give --interval."
        )
    wells = list(part.wells.values())
    block = block_of(
        table.preamble,
        reads[0].label,
        text_of(part.cells(table.rows[start])[0]),
        wells=np.tile(wells, len(reads)),
        times=list(chain.from_iterable(map(part.cells, rows))),
        cells=list(chain.from_iterable(read.cells for read in reads)),
        rows=np.concatenate([np.broadcast_to(read.rows, len(wells)) for read in reads]),
        temperatures=[read.temperature for read in reads],
    )
    return Found([block] if block else [], start + 1 + len(reads))
