"""Choosing a format by a file's ending, and writing it."""

import hashlib
import re
from collections.abc import Collection
from os import PathLike
from pathlib import Path

from halfmax.errors import InputError
from halfmax.workflow.batches.groups import Groups
from halfmax.workflow.exporting import spreadsheets, tables
from halfmax.workflow.exporting.enzymeml import as_enzymeml
from halfmax.workflow.running import Fits
from halfmax.workflow.writing import reporting_errors, write_file

# Each file holds a hash of the rest of itself in place of these zeros, so one that somebody has edited is kept.
_BLANK_SEAL = "halfmax " + "0" * 12
_SEAL = re.compile(rb"halfmax [0-9a-f]{12}")


def export(fits: Fits | Groups, path: str | PathLike[str]) -> Path:
    """Write the constants as `.csv`, the whole result as `.xlsx`, or an EnzymeML document as `.json`.

    It replaces no file but an earlier export that nobody has changed.
    """
    if not isinstance(fits, Fits | Groups):
        raise InputError(f"export takes what halfmax.fit or halfmax.load gave, not a {type(fits).__name__}.")
    path = Path(path)
    check_target(path)
    if path.suffix.lower() == ".csv":
        content = spreadsheets.as_csv([{**row, "written_by": _BLANK_SEAL} for row in tables.constants(fits)])
    elif path.suffix.lower() == ".xlsx":
        content = spreadsheets.as_workbook(tables.sheets(fits), _BLANK_SEAL)
    else:
        content = as_enzymeml(fits, _BLANK_SEAL)
    write_file(path, _sealed(content), _is_ours)
    return path


def check_target(path: Path, inputs: Collection[Path] = ()) -> None:
    """Refuse now, and not after a long fit, what can't be written."""
    if path.suffix.lower() not in (".csv", ".xlsx", ".json"):
        raise InputError(
            f"Results can't be written as {path.name}. End the name in .csv, .xlsx, or .json for EnzymeML."
        )
    with reporting_errors(path):
        if path.exists() and (any(map(path.samefile, inputs)) or not _is_ours(path.read_bytes())):
            raise InputError(
                f"{path} exists, and is an input or no unchanged export of halfmax's. Choose another name."
            )


def _sealed(content: bytes) -> bytes:
    return content.replace(_BLANK_SEAL.encode(), b"halfmax " + hashlib.sha256(content).hexdigest()[:12].encode())


def _is_ours(content: bytes) -> bool:
    seals = _SEAL.findall(content)
    return bool(seals) and _sealed(content.replace(seals[-1], _BLANK_SEAL.encode())) == content
