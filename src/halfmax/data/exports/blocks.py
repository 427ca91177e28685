"""One channel of one plate, in the same form however the file laid it out."""

import re
from collections import defaultdict
from dataclasses import dataclass, replace
from itertools import chain, pairwise
from typing import Any, NamedTuple

import numpy as np

from halfmax.arrays import Flags, Floats, Integers
from halfmax.data.exports.clock import read_times
from halfmax.data.exports.filler import is_filler
from halfmax.data.exports.preamble import Plate, Preamble
from halfmax.data.exports.values import AMBIGUOUS, EMPTY, UNREADABLE, is_number, marks_in, may_be_thousands, read_cells
from halfmax.data.exports.words import WELL_NAMES, Row, at, text_of
from halfmax.data.sheets import Cell, Sheet
from halfmax.errors import InputError, quote

_ARRAYS = ("wells", "times", "values", "status", "rows")
MAX_READINGS, MAX_BLOCKS = 5_000_000, 2_000


@dataclass(frozen=True, eq=False)
class Block:
    """The arrays have one entry to a cell, well by well. Without a `clock`, which is a header, `times` count reads.

    A `fault` is kept as a message, because it only matters if this block is the one wanted.
    """

    sheet: Sheet
    plate: Plate
    label: str
    clock: str | None
    wells: Integers
    times: Floats
    values: Floats
    status: Integers
    rows: Integers
    temperatures: Floats
    fault: str | None = None
    is_cut_short: bool = False
    notes: tuple[str, ...] = ()

    @property
    def is_kinetic(self) -> bool:
        return bool(np.any(self.wells[1:] == self.wells[:-1]))

    def place(self, entry: int) -> str:
        return f"{self.sheet.place(self.rows[entry])}, well {WELL_NAMES[self.wells[entry]]}"

    def take(self, entries: Flags | Integers) -> "Block":
        return replace(self, **{name: getattr(self, name)[entries] for name in _ARRAYS})

    def noted(self, *notes: str) -> "Block":
        return replace(self, notes=(*self.notes, *notes))


class Found(NamedTuple):
    """Blocks, and the row after them."""

    blocks: list[Block]
    end: int


class Read(NamedTuple):
    """One pass over the wells. `rows` is where its cells are: all in one row, or each in its own."""

    label: str
    time: Cell
    temperature: Cell
    cells: Row
    rows: int | list[int]


def check_size(sheet: Sheet, *, readings: int = 0, blocks: int = 0) -> None:
    for count, limit, things in (
        (readings, MAX_READINGS, "readings"),
        (blocks, MAX_BLOCKS, "separate blocks of wells"),
    ):
        if count > limit:
            raise InputError(
                f"{sheet.source} has more than the limit of {limit:,} {things}. Split it into several files."
            )


def blocks_of(reads: list[Read], wells: list[int], clock: str | None, preamble: Preamble) -> list[Block]:
    """A block for each label, and a new one where the same times start again."""
    by_label: dict[str, list[Read]] = defaultdict(list)
    for read in reads:
        by_label[read.label].append(read)
    blocks: list[Block] = []
    for label, alike in by_label.items():
        times = [read.time for read in alike]
        starts = [each for each, pair in enumerate(pairwise(times)) if pair == tuple(times[:2]) and pair[0] != pair[1]]
        check_size(preamble.sheet, blocks=len(by_label) + len(blocks) + len(starts))
        for start, stop in pairwise([*(starts or [0]), len(alike)]):
            run = alike[start:stop]
            block = block_of(
                preamble,
                label,
                clock,
                wells=np.tile(wells, len(run)),
                times=times[start:stop],
                cells=list(chain.from_iterable(read.cells for read in run)),
                rows=np.broadcast_to(np.reshape([read.rows for read in run], (len(run), -1)), (len(run), len(wells))),
                temperatures=[read.temperature for read in run if any(cell != "" for cell in read.cells)],
            )
            blocks += [block] if block else []
    return blocks


def block_of(
    preamble: Preamble,
    label: str,
    clock: str | None,
    *,
    wells: Integers,
    times: Row,
    cells: Row,
    rows: Integers,
    temperatures: Row,
) -> Block | None:
    """None if every cell is empty. There is a time for each cell, or for each of equal stretches of them."""
    temperatures = [re.sub(r" ?\W?C$", "", cell) if isinstance(cell, str) else cell for cell in temperatures]
    marks = marks_in(times, temperatures, cells)
    values, status = read_cells(cells, marks)
    if not marks:
        status[may_be_thousands(cells, values)] = AMBIGUOUS
    order = np.argsort(wells.astype(np.int16), kind="stable")
    status[order[is_filler(wells[order], values[order], status[order])]] = EMPTY
    clock = clock and preamble.clock(clock)
    each = len(cells) // len(times)
    seconds = np.repeat(read_times(times, clock, marks) if clock else read_cells(times, marks)[0], each)
    degrees = read_cells(temperatures, marks)[0]
    # A reader without a thermometer writes zeros.
    block = Block(
        preamble.sheet, preamble.plate, label, clock, wells, seconds, values, status, rows.ravel(), degrees[degrees > 0]
    )

    last = np.full(len(WELL_NAMES), -1)
    used = np.flatnonzero(status != EMPTY)
    np.maximum.at(last, wells[used], used)
    kept = order[order <= last[wells[order]]]
    if not len(kept):
        return None
    fault = None
    for entry in kept[np.isnan(seconds[kept])][:1]:
        fault = f"{block.place(entry)}: {quote(text_of(times[entry // each]))} is not a time. Correct it."
    for entry in np.flatnonzero(status == UNREADABLE)[:1]:
        fault = f"{block.place(entry)}: {quote(cells[entry])} is not a reading. Correct it, or empty the cell."
    for entry in np.flatnonzero(status == AMBIGUOUS)[:1]:
        fault = (
            f"{block.place(entry)}: the mark in {quote(cells[entry])} may stand for decimals or for thousands. "
            "Export the plate with decimal points and no thousands marks."
        )
    return replace(block.take(kept), fault=fault, is_cut_short=bool(len(kept) < np.sum(last[wells] >= 0)))


def with_strays(blocks: list[Block], header: int, body: list[int]) -> list[Block]:
    """A number just past the headers shows that a row of text has slipped. In a workbook, it is somebody's own sum."""
    if not blocks:
        return blocks
    sheet = blocks[0].sheet
    past = max(column for column, cell in enumerate(sheet.rows[header]) if cell != "") + 1
    stray = next((index for index in body if is_number(at(sheet.rows[index], past))), None)
    if stray is None:
        return blocks
    if sheet.name:
        return [block.noted(f"Left out, with no header: column {past + 1}.") for block in blocks]
    fault = (
        f"{sheet.place(stray)} has more numbers than there are headers, so its readings may be in the wrong columns. "
        "Remove the extra cells or give them a header. Decimal commas need tabs or semicolons between the cells."
    )
    return [replace(block, fault=block.fault or fault) for block in blocks]


def joined(blocks: list[Block]) -> list[Block]:
    """Blocks of one channel with different wells as one: a large plate is often written in parts."""
    groups: dict[tuple[str, str, bool, bool], list[tuple[set[int], list[Block]]]] = defaultdict(list)
    for block in blocks:
        wells = set(np.flatnonzero(np.bincount(block.wells)).tolist())
        alike = groups[block.plate.name, block.label, block.clock is None, block.is_kinetic]
        if not alike or not wells.isdisjoint(alike[-1][0]):
            alike.append((set(), []))
        alike[-1][0].update(wells)
        alike[-1][1].append(block)
    wholes = sorted(
        (parts for alike in groups.values() for _, parts in alike), key=lambda parts: blocks.index(parts[0])
    )
    return [_concatenated(parts) if len(parts) > 1 else parts[0] for parts in wholes]


def _concatenated(parts: list[Block]) -> Block:
    arrays: dict[str, Any] = {name: np.concatenate([getattr(part, name) for part in parts]) for name in _ARRAYS}
    whole = replace(
        parts[0],
        **arrays,
        temperatures=np.concatenate([part.temperatures for part in parts]),
        fault=next((part.fault for part in parts if part.fault), None),
        is_cut_short=any(part.is_cut_short for part in parts),
        notes=tuple(dict.fromkeys(note for part in parts for note in part.notes)),
    )
    return whole.take(np.argsort(whole.wells, kind="stable"))
