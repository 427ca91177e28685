"""Every block of wells in a sheet."""

from dataclasses import replace
from itertools import groupby

from halfmax.data.exports.across import find_across
from halfmax.data.exports.blocks import Block, check_size, joined
from halfmax.data.exports.down import find_down
from halfmax.data.exports.grids import Grids
from halfmax.data.exports.lists import find_long, find_named_runs
from halfmax.data.exports.preamble import Preamble
from halfmax.data.exports.softmax import find_softmax_grids
from halfmax.data.exports.words import at, next_filled
from halfmax.data.roles import Roles
from halfmax.data.sheets import Sheet

# So that a long ordinary table is soon passed on.
_FIRST_BLOCK_WITHIN = 500


def blocks_in(sheet: Sheet, roles: Roles) -> list[Block]:
    preamble, grids, blocks = Preamble(sheet, roles), Grids(), list[Block]()
    finders = (
        find_named_runs,
        find_long,
        find_softmax_grids,
        grids.find_lettered,
        grids.find_unlettered,
        find_across,
        find_down,
    )
    # SoftMax Pro may put any number of result tables first.
    is_announced = any(str(at(row, 0)).startswith("##BLOCKS") for row in sheet.rows[:1])
    index = 0
    while (index := next_filled(sheet.rows, index)) < len(sheet.rows):
        if found := next(filter(None, (find(preamble, index) for find in finders)), None):
            blocks += found.blocks
            check_size(sheet, blocks=len(blocks) + len(grids.series))
            preamble.after_block()
            index = found.end
        elif is_announced or preamble.follows_block or len(preamble.recent) < _FIRST_BLOCK_WITHIN:
            preamble.see(index)
            index += 1
        else:
            break
    return joined(_with_wavelengths(blocks + grids.blocks()))


def _with_wavelengths(blocks: list[Block]) -> list[Block]:
    """SoftMax Pro lists its wavelengths once, in the order of their blocks."""
    named = []
    for plate, group in groupby(blocks, key=lambda block: block.plate):
        alike = list(group)
        if len(plate.wavelengths) == len(alike):
            pairs = zip(alike, plate.wavelengths, strict=True)
            alike = [replace(block, label=f"{block.label} {wavelength} nm".strip()) for block, wavelength in pairs]
        named += alike
    return named
