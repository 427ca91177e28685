"""What the user is told about the block that was read."""

from collections.abc import Iterator

import numpy as np

from halfmax.arrays import Flags
from halfmax.data.dataset import Status
from halfmax.data.exports.blocks import Block
from halfmax.data.exports.words import WELL_NAMES
from halfmax.errors import listing, plural, quote

_STEADY_DEGREES = 1.0
# Readers keep to their interval only roughly.
_INTERVAL_TOLERANCE = 0.1
_LATE_START = 3600.0


def notes_on(block: Block) -> Iterator[str]:
    counts = np.bincount(block.wells)
    counts = counts[counts > 0]
    most, fewest = int(counts.max()), int(counts.min())
    parts = [f"{word} {quote(name)}" for word, name in (("sheet", block.sheet.name), ("channel", block.label)) if name]
    opening = f"Read {', '.join(parts) or 'a plate export'}: {plural(len(counts), 'well')}"
    if block.is_kinetic:
        interval = float(np.median(np.diff(block.times)[np.diff(block.wells) == 0]))
        readings = plural(most, "reading") if most == fewest else f"{fewest:,} to {most:,} readings"
        yield f"{opening}, {readings} each, about {interval:.4g} s apart."
        yield from _on_times(block, most, interval)
    else:
        yield f"{opening}, read once."
    if len(block.temperatures):
        low, mean, high = block.temperatures.min(), block.temperatures.mean(), block.temperatures.max()
        yield f"The temperature was {mean:.1f} °C" + (f" ({low:.1f} to {high:.1f})." if high > low else ".")
        if round(high - low, 3) > _STEADY_DEGREES:
            yield f"Warning: the temperature moved by {high - low:.1f} °C during the run, which changes rates."
    if (above := block.status == Status.ABOVE).any():
        limit = f"{block.values[above][0]:g}"
        yield f"Over the detector's range, and taken as above {limit}: {_readings_in(block, above)}."
    if (missing := block.status == Status.MISSING).any():
        yield f"Empty or masked: {_readings_in(block, missing)}."
    yield from block.notes


def _on_times(block: Block, reads: int, interval: float) -> Iterator[str]:
    claimed_reads, claimed = block.plate.reads, block.plate.interval
    is_other_interval = claimed is not None and abs(claimed - interval) > _INTERVAL_TOLERANCE * interval
    first, last = block.times.min(), block.times.max()
    if block.is_cut_short:
        planned = f" of the {claimed_reads:,} planned" if claimed_reads and claimed_reads > reads else ""
        yield f"The run was cut short, after {plural(reads, 'reading')}{planned}; the empty rest was left out."
    if is_other_interval or (claimed_reads not in (None, reads) and not block.is_cut_short):
        claims = [plural(claimed_reads, "reading")] if claimed_reads else []
        claims += [f"an interval of {claimed:g} s"] if claimed else []
        used = "the table's own times were" if block.clock else "--interval was"
        yield f"Warning: the header claims {' and '.join(claims) or 'no readings'}, but {used} used."
    if first > max(_LATE_START, last - first):
        yield f"Warning: the first reading is at {first:g} s. If that is a time of day, count from the start instead."


def _readings_in(block: Block, entries: Flags) -> str:
    wells = [WELL_NAMES[well] for well in np.unique(block.wells[entries])]
    return f"{plural(int(entries.sum()), 'reading')} in {listing(wells)}"
