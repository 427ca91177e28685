"""The one block that is wanted, or the question that settles which."""

import re
from collections.abc import Sequence
from itertools import groupby, islice

import numpy as np

from halfmax.data.exports.blocks import Block
from halfmax.data.exports.grids import numbered_columns
from halfmax.data.exports.values import is_number
from halfmax.data.exports.words import COMPUTED, CORRECTED, whole_number
from halfmax.data.sheets import Sheet
from halfmax.errors import InputError, listing, quote

_SHORTEST_WAVELENGTH = 100
_SMALLEST_TABLE = 3


def are_beside_a_table(blocks: list[Block], sheets: Sequence[Sheet]) -> bool:
    """Whether they are only grids, of no instrument, in a file with other numbers. Those are its plate maps."""
    if not blocks or any(block.is_kinetic or block.plate.modes for block in blocks):
        return False
    used = {(block.sheet.name, row) for block in blocks for row in block.rows.tolist()}
    others = (
        row
        for sheet in sheets
        for index, row in enumerate(sheet.rows)
        if (sheet.name, index) not in used and sum(map(is_number, row)) > 1 and not numbered_columns(row)
    )
    return len(list(islice(others, _SMALLEST_TABLE))) == _SMALLEST_TABLE


def choose(blocks: list[Block], channel: str | None) -> Block | None:
    choices = _distinct(_readings(blocks))
    if not choices:
        return None
    source, wanted = choices[0].sheet.source, choices
    sheets = {name: list(alike) for name, alike in groupby(choices, key=lambda block: block.sheet.name)}
    if channel is not None:
        wanted = [block for alike in sheets.values() for block in _matching(alike, channel)]
        if not wanted:
            offered = max(sheets.values(), key=len)
            raise InputError(f"{source} has no channel {quote(channel)}. Give --channel one of: {_menu(offered)}.")
    names = list(dict.fromkeys(block.sheet.name for block in wanted))
    if len(names) > 1:
        first = sheets[names[0]]
        more = f" Choose a channel too, with --channel: {_menu(first)}." if len(first) > 1 and channel is None else ""
        raise InputError(
            f"{source} has different readings on {len(names)} sheets. "
            f"Choose one with --sheet: {listing(map(quote, names))}.{more}"
        )
    if len(wanted) > 1:
        offered = sheets[names[0]]
        are_alike = not offered[0].is_kinetic and len({block.label for block in offered}) == 1
        more = " If they are reads of one plate in turn, give --interval instead." if are_alike else ""
        raise InputError(
            f"{source} has {len(offered)} channels or plates. "
            f"Choose one with --channel, by number or name: {_menu(offered)}.{more}"
        )
    # An export may hold a single read beside its curves, or a corrected copy of them.
    passed = [_named(each) for each in blocks if each.sheet is wanted[0].sheet and each not in choices]
    return wanted[0].noted(f"Other blocks were left out: {listing(passed)}.") if passed else wanted[0]


def _readings(blocks: list[Block]) -> list[Block]:
    """Curves before single reads, and raw readings before corrected ones."""
    blocks = [block for block in blocks if np.any(block.status >= 0)]
    blocks = [block for block in blocks if block.is_kinetic] or [
        block for block in blocks if not COMPUTED.search(f"{block.label} {block.sheet.name}")
    ]
    raw = [block for block in blocks if not (CORRECTED.search(block.label) or COMPUTED.search(block.label))]
    return raw or blocks


def _distinct(blocks: list[Block]) -> list[Block]:
    """Of blocks with the same readings, the one that says most: a clock, and then a wavelength."""
    kept: list[Block] = []
    for block in sorted(blocks, key=lambda block: (block.clock is None, not re.search(r"\d{3}", block.label))):
        if not any(other.sheet is not block.sheet and _are_same(other, block) for other in kept):
            kept.append(block)
    return [block for block in blocks if block in kept]


def _are_same(timed: Block, other: Block) -> bool:
    return (
        np.array_equal(timed.wells, other.wells)
        and np.array_equal(timed.values, other.values, equal_nan=True)
        and (other.clock is None or np.allclose(timed.times, other.times))
    )


def _matching(blocks: list[Block], channel: str) -> list[Block]:
    number, words = whole_number(channel), _words(channel)
    if number is not None and number < _SHORTEST_WAVELENGTH:
        return blocks[number - 1 : number] if number else []
    wavelengths = {word for word in words if (whole_number(word) or 0) >= _SHORTEST_WAVELENGTH}
    # A wavelength may go by another name, as OD340, but not stand in for another plate or a corrected copy.
    numbers = set() if CORRECTED.search(channel) or not wavelengths else set(filter(str.isdecimal, words))
    return (
        [block for block in blocks if words == _words(block.label)]
        or [block for block in blocks if words and words <= _words(f"{block.plate.name} {block.label}")]
        or [block for block in blocks if numbers and numbers <= _words(f"{block.plate.name} {block.label}")]
    )


def _words(text: str) -> set[str]:
    return set(re.findall(r"\d+|[^\W\d_]+", text.lower()))


def _named(block: Block) -> str:
    return f"{quote(block.label) + ' ' if block.label else ''}from {block.sheet.row_word} {block.rows.min() + 1}"


def _menu(blocks: list[Block]) -> str:
    has_plates = len({block.plate.name for block in blocks}) > 1
    names = [f"{block.plate.name if has_plates else ''} {block.label}".strip() for block in blocks]
    return listing(
        f"{number} {quote(name) if name and names.count(name) == 1 else _named(block)}"
        for number, (block, name) in enumerate(zip(blocks, names, strict=True), 1)
    )
