"""Decimal points that a spreadsheet took for thousands marks, so that 1.354 became 1354 while 0.819 stayed."""

from dataclasses import replace

import numpy as np

from halfmax.data.exports.blocks import Block
from halfmax.errors import InputError, plural

_MOST_DECIMALS = 9


def with_decimals(block: Block, lost: int | None) -> Block:
    size = np.abs(block.values)
    is_whole, has_fraction = size == np.round(size), size > np.floor(size)
    if lost is None:
        large = np.flatnonzero(size >= 1000)
        is_absorbance = block.plate.modes == {"absorbance"}
        # No detector gives both fractions and thousands with nothing between them.
        has_gap = not np.any((size >= 10) & (size < 1000))
        if len(large) and is_whole[large].all() and has_gap and (has_fraction.any() or is_absorbance):
            first, digits = large[np.argmin(block.rows[large])], int(np.log10(size[large].min()))
            beside = (
                f"beside readings like {block.values[has_fraction][0]:g}" if has_fraction.any() else "as absorbance"
            )
            raise InputError(
                f"{block.place(first)}: {block.values[first]:.0f} {beside} seems to have lost its decimal point. "
                f"If it means {block.values[first] / 10**digits:g}, give --lost-decimals {digits}; "
                "if the numbers are right, give --lost-decimals 0."
            )
        return block
    if not 0 <= lost <= _MOST_DECIMALS:
        raise InputError(f"--lost-decimals {lost} is not a number of decimals. Give 0 to {_MOST_DECIMALS}, such as 3.")
    damaged = is_whole & (size >= 10**lost) if has_fraction.any() else is_whole
    if not lost or not damaged.any():
        return block
    for entry in np.flatnonzero(has_fraction & (size >= 10**lost))[:1]:
        raise InputError(
            f"{block.place(entry)}: {block.values[entry]:.12g} has its decimal point, so the whole numbers beside it "
            "have lost none. Leave out --lost-decimals."
        )
    restored = replace(block, values=np.where(damaged, block.values / 10**lost, block.values))
    return restored.noted(f"{plural(int(damaged.sum()), 'whole number')} got back {plural(lost, 'lost decimal')}.")
