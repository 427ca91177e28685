"""Readings in lists: one to a row beside its well and time, or each well's after its name."""

import re
from dataclasses import replace
from itertools import pairwise

import numpy as np

from halfmax.data.dataset import CONCENTRATIONS, RAW, rows_by_label
from halfmax.data.exports.blocks import Found, Read, block_of, blocks_of, check_size, with_strays
from halfmax.data.exports.clock import DURATION, is_time
from halfmax.data.exports.preamble import Preamble
from halfmax.data.exports.values import is_reading
from halfmax.data.exports.words import (
    WELL_NAMES,
    Kind,
    Row,
    at,
    between,
    filled,
    kind_of,
    next_filled,
    past_remarks,
    text_of,
    well_of,
)
from halfmax.data.headers import assign_roles, column_name, response_of
from halfmax.data.sheets import Cell
from halfmax.errors import InputError, listing, plural, quote

_READINGS = re.compile(r"\b(?:abs|fluor|lumin|raw|value|signal|result|od\d*\b|a\d{3}\b|r[fl]u\b)", re.IGNORECASE)
_CLOCK_LINE = re.compile(rf".* / ({DURATION})(?:/ ?([\d.,]+) ?\W?C)?")
_WIDEST_LIST = 30


def find_long(preamble: Preamble, start: int) -> Found | None:
    rows = preamble.sheet.rows
    headers = [text_of(cell) for cell in rows[start][:_WIDEST_LIST]]
    if not any(header.lower().startswith("well") for header in headers):
        return None
    columns: dict[Kind, list[int]] = {}
    for column, header in enumerate(headers):
        if header:
            columns.setdefault(kind_of(header), []).append(column)
    keys, others = columns.get("time") or columns.get("count"), columns.get("other", [])
    channels = [column for column in others if _READINGS.search(headers[column])] or others
    # `Time` may also head a row of times, with the wells down the rows.
    if not (keys and channels and "well" in columns) or any(is_time(headers[column]) for column in others):
        return None
    # A table that names its response, or has conditions beside it, is an ordinary one.
    is_bare = preamble.is_bare()
    has_conditions = not set(map(column_name, headers)).isdisjoint(CONCENTRATIONS)
    if has_conditions or response_of(assign_roles(headers)) not in (None, RAW):
        return None
    has_labels = len(others) > 1 and not all(_READINGS.search(headers[each]) for each in others)
    if is_bare and ("content" in columns or has_labels):
        return None
    indices, wells = _body(preamble, start, columns["well"][:2], keys[0])
    if len(set(wells)) == len(wells):
        return None
    body = [rows[index] for index in indices]
    names = np.full(len(body), "", dtype=object)
    for column in columns.get("label", []):
        cells = _column(body, column)
        prefix = "plate " if headers[column].lower().startswith("plate") else ""
        texts = {cell: f"{prefix}{text_of(cell)} " for cell in set(cells)}
        names += np.array([texts[cell] for cell in cells], dtype=object)
    blocks, groups, positions = [], rows_by_label(names), np.array([wells, indices])
    check_size(preamble.sheet, blocks=len(groups) * len(channels))
    for name, members in groups.items():
        part = [body[member] for member in members.tolist()]
        for column in channels:
            block = block_of(
                preamble,
                name + headers[column],
                headers[keys[0]] if "time" in columns else None,
                wells=positions[0, members],
                times=_column(part, keys[0]),
                cells=_column(part, column),
                rows=positions[1, members],
                temperatures=_column(part, columns["temperature"][0]) if "temperature" in columns else [],
            )
            if block and is_bare and np.isinf(block.times).any():
                return None
            if block:
                blocks.append(block.take(np.lexsort((block.times, block.wells))))
    unread = [quote(headers[column]) for column in others if column not in channels]
    notes = (f"Columns left out: {listing(unread)}.",) if unread else ()
    return Found(with_strays([replace(block, notes=notes) for block in blocks], start, indices), indices[-1] + 1)


def _column(rows: list[Row], column: int) -> Row:
    return [row[column] if column < len(row) else "" for row in rows]


def _body(preamble: Preamble, start: int, well_columns: list[int], key: int) -> tuple[list[int], list[int]]:
    """The rows of the list and the well of each."""
    rows, indices, wells = preamble.sheet.rows, list[int](), list[int]()
    known: dict[Cell, int | None] = {}
    for index in range(start + 1, len(rows)):
        row = rows[index]
        name = at(row, well_columns[0])
        if len(well_columns) > 1 and well_of(name) is None:
            name = text_of(name) + text_of(at(row, well_columns[1]))
        if (well := known[name] if name in known else known.setdefault(name, well_of(name))) is not None:
            indices.append(index)
            wells.append(well)
        elif wells and is_time(at(row, key)) and len(filled(row)) > 1 and next_filled(rows, indices[-1] + 1) == index:
            raise InputError(f"{preamble.sheet.place(index)}: {quote(name)} is not a well. Correct it, as in A1.")
        elif filled(row):
            is_remark = well_of(at(past_remarks(rows, index + 1), well_columns[0])) is not None
            if not is_remark or kind_of(name) == "well":
                break
    return indices, wells


def find_named_runs(preamble: Preamble, start: int) -> Found | None:
    """Magellan lists the times as lines of text, and then each well's name and readings, several wells to a row."""
    rows, clock, index = preamble.sheet.rows, list[re.Match[str]](), start
    while index < len(rows) and (line := _CLOCK_LINE.fullmatch(text_of(filled(rows[index])[0]))):
        clock.append(line)
        index = next_filled(rows, index + 1)
    if not clock:
        return None
    runs: dict[int, tuple[int, Row]] = {}
    end = index
    for number in range(index, len(rows)):
        row = rows[number]
        if _CLOCK_LINE.fullmatch(text_of(at(row, 0))):
            break
        names = [(column, well) for column, cell in enumerate(row) if (well := well_of(cell)) is not None]
        for (column, well), (stop, _) in pairwise([*names, (len(row) + len(clock), 0)]):
            if not any(map(is_reading, row[column + 1 : stop])):
                continue
            where = f"{preamble.sheet.place(number)}: well {WELL_NAMES[well]}"
            if well in runs:
                raise InputError(f"{where} is named twice. Correct or remove one.")
            last = column + 1 + len(clock)
            if stop < last or any(map(is_reading, row[last:stop])):
                count = plural(len(filled(row[column + 1 : stop])), "cell")
                raise InputError(f"{where} has {count}, for {plural(len(clock), 'time')} above. Make them agree.")
            check_size(preamble.sheet, readings=len(runs) * len(clock))
            runs[well], end = (number, between(row, column + 1, last)), number + 1
    origins = [number for number, _ in runs.values()]
    reads = [
        Read(preamble.label, line[1].strip(), line[2] or "", [cells[read] for _, cells in runs.values()], origins)
        for read, line in enumerate(clock)
    ]
    return Found(blocks_of(reads, list(runs), "Time", preamble) if runs else [], end)
