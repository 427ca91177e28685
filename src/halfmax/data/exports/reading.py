"""A plate reader's export as a table of wells by time."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from halfmax.data.dataset import RAW, Column, Dataset, Status
from halfmax.data.exports.blocks import Block
from halfmax.data.exports.choosing import are_beside_a_table, choose
from halfmax.data.exports.clock import SECOND, interval_in_seconds
from halfmax.data.exports.decimals import with_decimals
from halfmax.data.exports.notes import notes_on
from halfmax.data.exports.scanning import blocks_in
from halfmax.data.exports.values import EMPTY
from halfmax.data.exports.words import WELL_NAMES
from halfmax.data.roles import Roles
from halfmax.data.sheets import Sheet
from halfmax.data.wells import well_name
from halfmax.errors import InputError, listing, quote


def read_export(sheets: Sequence[Sheet], roles: Roles) -> Dataset | None:
    """None if no sheet holds readings by well."""
    # To a model that observes A1 and A2, those are no wells.
    if any(map(well_name, roles.observed)):
        return None
    blocks = [block for sheet in sheets for block in blocks_in(sheet, roles)]
    block = None if are_beside_a_table(blocks, sheets) else choose(blocks, roles.channel)
    if block is None:
        return None
    if block.fault:
        raise InputError(block.fault)
    has_curves = block.is_kinetic
    if has_curves:
        block = _with_times(block, roles.interval)
    block = _with_limit(with_decimals(_without_unread_wells(block), roles.lost_decimals))
    response = RAW if has_curves else "response"
    columns = {"curve": Column(np.array(WELL_NAMES, dtype=object)[block.wells])}
    if has_curves:
        columns["time"] = Column(block.times, SECOND)
    columns[response] = Column(block.values)
    sheet = block.sheet
    dataset = Dataset(columns, response, has_curves, block.status, block.rows + 1, sheet.source, sheet.row_word)
    return dataset.checked().noted(*notes_on(block))


def _with_times(block: Block, interval: str | float | None) -> Block:
    if block.clock and np.isinf(block.times).any():
        raise InputError(
            f"{block.place(int(np.isinf(block.times).argmax()))}: the times under {quote(block.clock)} have no unit. "
            f"Give it as in --column 'time (min)={block.clock}', or with mm:ss or hh:mm for times like 1:30."
        )
    for entry in np.flatnonzero((np.diff(block.times) <= 0) & (np.diff(block.wells) == 0))[:1]:
        before, after = (f"{time:g} s" if block.clock else f"read {time:g}" for time in block.times[entry : entry + 2])
        raise InputError(
            f"{block.place(entry + 1)}: {after} follows {before}, but time must go forward. "
            "Correct it, or put each run in a file of its own."
        )
    if block.clock:
        return block if interval is None else block.noted("--interval wasn't used, as the file has its own times.")
    if interval is None:
        raise InputError(
            f"{block.sheet.place(int(block.rows.min()))}: the readings are numbered but have no times. "
            "Give the time from one to the next, as in --interval 30s."
        )
    timed = replace(block, times=(block.times - block.times.min()) * interval_in_seconds(interval))
    return timed.noted("The file has no clock: times come from --interval, and the first reading is at 0.")


def _without_unread_wells(block: Block) -> Block:
    if not np.any(block.status == Status.OBSERVED):
        raise InputError(f"{block.place(0)}: neither this nor any other reading is a number. Check the export.")
    is_read = np.bincount(block.wells, (block.status == Status.OBSERVED) | (block.status == Status.ABOVE)) > 0
    kept = is_read[block.wells]
    if kept.all():
        return block
    unread = listing(WELL_NAMES[well] for well in np.unique(block.wells[~kept]))
    return block.take(kept).noted(f"Wells without any reading were left out: {unread}.")


def _with_limit(block: Block) -> Block:
    """All that is known of an overflow is that it lies above the largest reading."""
    values = np.where(block.status == Status.ABOVE, np.nanmax(block.values), block.values)
    return replace(block, values=values, status=np.where(block.status == EMPTY, Status.MISSING, block.status))
