"""A file's first cells as they were written, and the `columns` option that corrections to them amount to."""

from collections import Counter
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from halfmax.data.cells import is_number
from halfmax.data.headers import assign_roles, split_header
from halfmax.data.roles import Roles
from halfmax.data.shapes import find_wide
from halfmax.data.sheets import open_sheets, sheet_index
from halfmax.data.tidy import find_tidy, rank
from halfmax.errors import InputError
from halfmax.workflow.workspace.drafts import Draft, FieldError

READINGS = ("rate", "product", "signal", "substrate left", "response")
CONDITIONS = ("substrate", "inhibitor", "enzyme", "substrate b", "added product", "time", "curve")
UNUSED = "unused"
_ROWS, _COLUMNS = 6, 30
_STRUCTURED = (".pzfx", ".json", ".omex")


@dataclass(frozen=True)
class Cells:
    """A table's headers, which are empty if it has none, and its first rows. `sheets` are all that its file has."""

    headers: list[str]
    rows: list[list[str]]
    sheets: list[str]

    @property
    def roles(self) -> list[str]:
        """What each column is taken for by its header alone, or nothing."""
        names = (name.replace("_", " ") for name in assign_roles(self.headers))
        return [name if name in (*READINGS, *CONDITIONS) else "" for name in names]

    @property
    def units(self) -> list[str]:
        return [split_header(header)[1] for header in self.headers]


def first_cells(path: Path, sheet_name: str) -> Cells:
    """What can't be shown is left empty, since reading the file says why."""
    names: list[str] = []
    try:
        sheets = [] if path.suffix.lower() in _STRUCTURED else open_sheets(path, partial(rank, roles=Roles()))
        sheets = [sheet for sheet in sheets if sheet.top()]
        names = [sheet.name for sheet in sheets if sheet.name]
        if not sheets or (len(sheets) > 1 and not sheet_name):
            return Cells([], [], names)
        sheet = sheets[sheet_index(names, sheet_name, path.name) if len(sheets) > 1 else 0]
        top, start = sheet.top(), find_tidy(sheet, Roles()) or find_wide(sheet, Roles())
    except InputError:
        return Cells([], [], names)
    if start:
        headers, rows = start.headers, [cells for index, cells in top if index > start.index]
    else:
        first = next((place for place, (_, cells) in enumerate(top) if any(map(is_number, cells))), 1)
        rows = [cells for _, cells in top[first:]]
        headers = top[first - 1][1] if first else [""] * len(rows[0])
    width = min(max(map(len, [headers, *rows[:_ROWS]])), _COLUMNS)
    padded = [[*cells, *[""] * width][:width] for cells in (headers, *rows[:_ROWS])]
    return Cells(padded[0], padded[1:], names)


def columns_named(draft: Draft, path: Path) -> dict[str, str | int]:
    """A column is known by its header if that is its own, since a position changes how the table is looked for."""
    roles, units = draft.family("role"), draft.family("unit")
    if not roles and not units:
        return {}
    # A Prism file's cells aren't shown, but its X column can be named.
    headers = first_cells(path, draft.typed("sheet")).headers or [""]
    columns: dict[str, str | int] = {}
    counts, seen = Counter(roles[key] for key in roles if key.isdecimal()), Counter[str]()
    for index, header in enumerate(headers):
        role, unit = roles.get(str(index), ""), units.get(str(index))
        if not (role or (unit and header)):
            continue
        seen[role] += 1
        if counts[role] > 1 and role in CONDITIONS:
            raise FieldError(f"Several columns are taken as the {role}. Choose it for one of them.", "columns")
        # Counted columns are replicates.
        name = f"{role} {seen[role]}" if counts[role] > 1 else role or split_header(header)[0]
        columns[_with_unit(name, unit)] = header if header and headers.count(header) == 1 else index + 1
    for word in ("values", "headers"):
        if word in roles:
            columns[_with_unit(roles[word], units.get(word))] = word
    return columns


def _with_unit(name: str, unit: str | None) -> str:
    return f"{name} ({unit})" if unit else name


def with_headers(text: str) -> tuple[str, str]:
    """Pasted cells with a row of headers if they came without, and a sentence that says so."""
    lines = text.split("\n")
    rows = [[cell.strip() for cell in line.split("\t")] for line in lines]
    start = next((index for index, row in enumerate(rows) if any(row) and not _is_title(row)), 0)
    first = [cell for cell in rows[start] if cell]
    used = sorted({index for row in rows[start:] for index, cell in enumerate(row) if cell})
    # Numbers beside an empty corner are the headers of a wide table.
    if len(used) < 2 or rows[start][used[0]] != first[0] or not all(map(is_number, first)):
        return text, ""
    if len(used) == 2:
        names, remark = dict(zip(used, ("substrate", "rate"), strict=True)), ", so they are taken as substrate and rate"
    else:
        names = {index: f"column {chr(ord('A') + index % 26) * (1 + index // 26)}" for index in used}
        remark = ". Say below what each column holds"
    headers = "\t".join(names.get(index, "") for index in range(used[-1] + 1))
    return "\n".join([*lines[:start], headers, *lines[start:]]), f"The cells had no headers{remark}."


def _is_title(row: list[str]) -> bool:
    """One cell of text, in the first column, that names no quantity."""
    return not any(row[1:]) and not is_number(row[0]) and not any(Cells(row[:1], [], []).roles)
