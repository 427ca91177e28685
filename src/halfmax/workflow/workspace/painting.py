"""A plate as it is painted in the app, to and from an ordinary layout file."""

import csv
import io
import tempfile
from pathlib import Path

from pydantic import BaseModel, ValidationError

from halfmax.data.bench.layouts import read_layout
from halfmax.data.cells import guard_text
from halfmax.data.units import unit_text
from halfmax.errors import InputError
from halfmax.workflow.workspace.containment import safe_file_name
from halfmax.workflow.workspace.drafts import FieldError

LAYOUT_FILE = "layout.csv"


class Painting(BaseModel):
    """What each well holds, by the names of a layout's columns, and the unit of each column that has one."""

    wells: dict[str, dict[str, float | str]] = {}
    units: dict[str, str] = {}


def layout_csv(painted: str, field: str) -> bytes | None:
    """None if no well is painted."""
    try:
        painting = Painting.model_validate_json(painted or "{}")
    except ValidationError:
        raise FieldError("This layout can't be read. Clear the plate and paint it again.", field) from None
    names = list(dict.fromkeys(name for held in painting.wells.values() for name in held))
    if not names:
        return None
    headers = [f"{name} ({painting.units[name]})" if painting.units.get(name) else name for name in names]
    rows: list[list[float | str]] = [["well", *headers]]
    rows += [[well, *(held.get(name, "") for name in names)] for well, held in painting.wells.items() if held]
    buffer = io.StringIO()
    csv.writer(buffer, lineterminator="\n").writerows(
        [guard_text(cell) if isinstance(cell, str) else f"{cell:.15g}" for cell in row] for row in rows
    )
    return buffer.getvalue().encode(errors="replace")


def painting_of(path: Path) -> str:
    layout, painting = read_layout(path), Painting()
    for name, values in layout.values.items():
        title = name.replace("_", " ")
        if unit := unit_text(layout.units.get(name)):
            painting.units[title] = unit
        for well, value in values.items():
            painting.wells.setdefault(well, {})[title] = value
    return painting.model_dump_json()


def painting_of_upload(name: str, content: bytes, folder: Path, field: str) -> str:
    with tempfile.TemporaryDirectory(dir=folder, prefix=".halfmax-") as scratch:
        (path := Path(scratch) / safe_file_name(name)).write_bytes(content)
        try:
            return painting_of(path)
        except InputError as error:
            raise FieldError(str(error), field) from None
