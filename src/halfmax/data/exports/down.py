"""Wells down the rows, and one read to a column: a table of wells across, turned on its side."""

import re
from itertools import zip_longest

from halfmax.data.exports.across import Table, read_across
from halfmax.data.exports.blocks import Found, check_size
from halfmax.data.exports.clock import DURATION
from halfmax.data.exports.grids import heads_grid
from halfmax.data.exports.preamble import Preamble
from halfmax.data.exports.values import is_number
from halfmax.data.exports.words import WELL_NAMES, Row, filled, kind_of, next_filled, past_remarks, text_of, well_in

_MOST_HEADER_ROWS = 4
_MOST_ROWS = 4 * len(WELL_NAMES)
_LABEL_AND_TIME = re.compile(rf"(.+?) ?\d+ - ({DURATION})")


def find_down(preamble: Preamble, start: int) -> Found | None:
    rows = preamble.sheet.rows
    first = well_in(rows[start])
    if not first or not preamble.recent or well_in(rows[preamble.recent[-1]]):
        return None
    column = first[0]
    above: list[int] = []
    for index in reversed(preamble.recent[-_MOST_HEADER_ROWS:]):
        if len(filled(rows[index][column + 1 :])) < max(2, len(filled(rows[start][column + 1 :])) / 2):
            break
        above.insert(0, index)
    if not above:
        return None
    headers = [(index, row) for index in above for row in _unfolded(rows[index][column:])]
    body = _body(rows, start)
    named = [
        [found[1], *rows[index][found[0] + 1 :]] if (found := well_in(rows[index])) else rows[index][column:]
        for index in body
    ]
    check_size(preamble.sheet, readings=len(body) * max(len(rows[index]) for index in (*above, *body)))
    turned = [list(cells) for cells in zip_longest(*(row for _, row in headers), *named, fillvalue="")]
    table = Table(turned, preamble, preamble.is_bare(len(above)), [*(index for index, _ in headers), *body])
    turned_found = read_across(table, 0)
    return Found(turned_found.blocks, body[-1] + 1) if turned_found else None


def _body(rows: list[Row], start: int) -> list[int]:
    """The rows of wells, with any between them: a remark or a mistyped name must not hide those below it."""
    body, index, last, remarks = list[int](), start, start, 0
    seen: set[str] = set()
    while index < len(rows) and remarks < 2 and len(body) < _MOST_ROWS:
        row = rows[index]
        body.append(index)
        if well := well_in(row):
            seen.add(well[1])
            last, remarks = index, 0
        elif len(filled(row)) == 1 and (after := well_in(past_remarks(rows, index))) and after[1] not in seen:
            pass
        elif kind_of(filled(row)[0]) != "other" or heads_grid(rows, index) or not any(map(is_number, row[1:])):
            remarks += 1
        elif index == last + 1:
            last = index
        index = next_filled(rows, index + 1)
    return [index for index in body if index <= last]


def _unfolded(header: Row) -> list[Row]:
    """BMG may put channel and time in one header, as in `Raw Data (340) 2 - 0 min 30 s`."""
    found = [_LABEL_AND_TIME.fullmatch(text_of(cell)) for cell in header]
    if not any(found):
        return [header]
    labels: Row = [each[1] if each else cell for each, cell in zip(found, header, strict=True)]
    return [labels, [each[2] if each else "" for each in found]]
