"""What the headers and titles of exports mean, whichever instrument wrote them."""

import re
from typing import Literal

from halfmax.data.sheets import Cell
from halfmax.data.wells import row_letters, well_name

type Row = list[Cell]
type Kind = Literal["time", "temperature", "count", "well", "label", "content", "other"]

PLATE_ROWS = {row_letters(index): index for index in range(32)}
PLATE_WIDTH = 48
WELL_NAMES = [f"{letters}{column + 1}" for letters in PLATE_ROWS for column in range(PLATE_WIDTH)]
_POSITIONS = {name: position for position, name in enumerate(WELL_NAMES)}
LONGEST_TEXT = 200
_MOST_REMARKS = 20

_KINDS: dict[Kind, re.Pattern[str]] = {
    "time": re.compile(
        r"(?:(?:avg\.?|average|mean|meas\.?|measurement|elapsed|kinetic|relative) ?)?(?:times?|t|zeit)"
        r"(?: ?[(\[].*[)\]]|[ _/]+(?:in )?(?:ms|s|sec|seconds|min|minutes|h|hours))?:?"
    ),
    "temperature": re.compile(r"(?:avg\.? )?temp(?:\b|erat).*|t ?[°º¡\ufffd].*|t[^\x00-\x7f] .*"),
    "count": re.compile(r"(?:kinetic )?(?:cycle|read|reading|iteration)(?: ?(?:nr|no|number|#))?[.:]?"),
    "well": re.compile(r"wells?(?:\s(?:row|col|column|positions?|name))?"),
    "label": re.compile(r"(?:wavelength|channel|filter|label|plate)\b.*|"),
    "content": re.compile(r"content|group|sample|type|well id|name|layout"),
}
COMPUTED = re.compile(
    r"layout|plate map|well id|slope|\bv ?max|(?:max|mean) v\b|r-squared|lag ?time|onset|integral|\bconc|dilution"
    r"|volume|temperature|reduced|\brate\b|std ?dev|\bcv\b|curve fit",
    re.IGNORECASE,
)
CORRECTED = re.compile(r"\bblank|corrected|subtract|based on|\bratio\b|normali[sz]|average|\bdelta\b", re.IGNORECASE)


def kind_of(header: Cell) -> Kind:
    text = text_of(header).lower()
    return next((kind for kind, pattern in _KINDS.items() if pattern.fullmatch(text)), "other")


def text_of(cell: Cell) -> str:
    return " ".join(cell[:LONGEST_TEXT].split()) if isinstance(cell, str) else f"{cell:.12g}"


def well_of(cell: Cell) -> int | None:
    """The position in `WELL_NAMES` of `A01` or `Sample 3 (A01)`. Instruments write capitals, unlike people's `v1`."""
    if not isinstance(cell, str) or cell[-1:] not in "0123456789)":
        return None
    name = cell[:-1].rpartition("(")[2] if cell.endswith(")") else cell
    return _POSITIONS.get(well_name(name) or "") if name.isupper() else None


def whole_number(cell: Cell) -> int | None:
    text = text_of(cell)
    return int(text) if text.isdecimal() and len(text) < 10 else None


def at(row: Row, column: int | None) -> Cell:
    return row[column] if column is not None and 0 <= column < len(row) else ""


def between(row: Row, start: int, stop: int) -> Row:
    cells = row[start:stop]
    return cells + [""] * (stop - start - len(cells))


def is_blank(row: Row) -> bool:
    return all(cell == "" for cell in row)


def filled(row: Row) -> Row:
    return [cell for cell in row if cell != ""]


def next_filled(rows: list[Row], index: int) -> int:
    """The first row from `index` on that isn't blank, or the end."""
    return next((each for each in range(index, len(rows)) if not is_blank(rows[each])), len(rows))


def past_remarks(rows: list[Row], index: int) -> Row:
    """The first row from `index` on that is more than one cell of text, if one comes soon."""
    return next((row for row in rows[index : index + _MOST_REMARKS] if len(filled(row)) > 1), [])


def well_in(row: Row) -> tuple[int, str] | None:
    """The column and name of the well that a row starts with. `A`, `1` in two cells end in the second."""
    for column, cell in enumerate(row[:3]):
        if (well := well_of(cell)) is not None:
            return column, WELL_NAMES[well]
        if cell in PLATE_ROWS and (name := well_name(f"{cell}{whole_number(at(row, column + 1))}")):
            return column + 1, name
    return None
