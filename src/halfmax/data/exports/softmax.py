"""SoftMax Pro's plate format."""

from itertools import pairwise
from statistics import median_low

import numpy as np

from halfmax.data.exports.blocks import Found, blocks_of
from halfmax.data.exports.clock import is_duration, is_time
from halfmax.data.exports.grids import grid_read, grid_wells, numbered_columns
from halfmax.data.exports.preamble import Preamble, Stamp
from halfmax.data.exports.words import at, is_blank, kind_of, next_filled, text_of
from halfmax.errors import InputError

_HEIGHTS = {3: 2, 4: 3, 6: 4, 8: 6, 12: 8, 24: 16, 48: 32}


def find_softmax_grids(preamble: Preamble, start: int) -> Found | None:
    """One header serves all reads. Time and temperature stand beside row A, and rows have no letters."""
    rows = preamble.sheet.rows
    if kind_of(at(rows[start], 1)) != "temperature" or not (runs := numbered_columns(rows[start])):
        return None
    height, clock = _HEIGHTS.get(len(runs[0])), text_of(rows[start][0])
    # Newer versions leave the times without a header.
    if not clock and start + 1 < len(rows) and is_duration(at(rows[start + 1], 0)):
        clock = "Time"
    if not height or min(runs[0].values()) or not (kind_of(clock) == "time" if clock else preamble.plate.is_softmax):
        return None
    end = start + 1
    while end < len(rows) and rows[end][:1] != ["~End"] and at(rows[end], 0) != "Plate:":
        if not is_time(at(rows[end], 0)) and numbered_columns(rows[end]) and is_blank(rows[end - 1]):
            break
        end += 1
    tops = [index for index in range(start + 1, end) if at(rows[index], 0) != ""] if clock else [start + 1]
    usual = max(height, median_low(np.diff(tops)) if len(tops) > 1 else 0)
    for top, following in pairwise([start + 1 - height, *tops, end] if tops else []):
        is_first, is_last = top <= start, following == end
        is_regular = is_first or is_last or following - top >= usual
        if not is_regular or next_filled(rows, top + height) < following or top + height > len(rows):
            raise InputError(
                f"{preamble.sheet.place(max(top, start))}: the read that starts here doesn't "
                f"have the {height} rows of a plate, so its wells can't be named. Export the plate again."
            )
    blocks = []
    for columns in runs:
        reads = [
            grid_read(
                preamble.label,
                Stamp(0, text_of(rows[top][0]) if clock else None, clock, text_of(at(rows[top], 1))),
                rows,
                {top + row: row for row in range(height)},
                columns,
            )
            for top in tops
        ]
        blocks += blocks_of(reads, grid_wells(list(range(height)), columns), clock or None, preamble)
    return Found(blocks, end)
