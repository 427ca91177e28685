"""Keeping to one folder, whatever a file is called or says."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from halfmax.errors import InputError, quote
from halfmax.workflow.campaign_files import STEP_FILE
from halfmax.workflow.folders import RESULT_FILE
from halfmax.workflow.model_texts import model_file
from halfmax.workflow.opening import STUDY_FILE
from halfmax.workflow.study import load_study

_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d) *(\..*)?", re.IGNORECASE)


def last_part(name: str) -> str:
    return re.split(r"[/\\]", name)[-1]


def safe_file_name(name: str) -> str:
    """As much of an upload's name as every system can store, with the ending that says how to read it."""
    stem, dot, ending = re.sub(r"[^\w .()+,-]", "_", last_part(name)).strip(" .").rpartition(".")
    safe = f"{stem[:50]}.{ending[:8]}" if dot else ending[:50] or "data"
    return f"_{safe}" if _DEVICE.fullmatch(safe) else safe


def is_link(path: Path) -> bool:
    return path.is_symlink() or path.is_junction()


def check_contained(folder: Path) -> None:
    """Refuse a study that holds a link, or whose files name others outside their own folder."""
    found = []
    for parent, folders, files in folder.walk():
        for path in (parent / name for name in (*folders, *files)):
            if is_link(path):
                raise InputError(
                    f"{quote(path.relative_to(folder).as_posix())} is a link, which the app doesn't follow. Put a "
                    "copy in its place."
                )
            found.append(path)
        # Scratch folders come and go while a result is written, and nothing opens one that it didn't make.
        folders[:] = [name for name in folders if not name.startswith(".halfmax-")]
    for path in found:
        for name in _named_in(path):
            if not _is_plain(name):
                raise InputError(
                    f"{path.name} names {quote(name)}, which the app won't open. Put the file beside it, and give "
                    "only its name."
                )


def _is_plain(name: str) -> bool:
    """Judged by its text alone, since even to look a path up may reach a network share."""
    return ":" not in name and all(
        part and not part.startswith(".") for part in re.split(r"[/\\]", name.removeprefix("./"))
    )


def _named_in(path: Path) -> Iterator[str]:
    """A file that can't be read names nothing, and gives its error to whatever opens it."""
    with suppress(OSError, ValueError, KeyError, TypeError, AttributeError):
        if path.name.lower() == STUDY_FILE:
            study = load_study(path)
            yield from [study.data] if isinstance(study.data, str) else (each.file for each in study.data or ())
            yield from [study.layout] if study.layout else []
            # A campaign's steps hold their models' texts. A name there would be looked for in the current folder.
            start = "../" if path.with_name(STEP_FILE).exists() else ""
            yield from (start + each.law.strip() for each in study.models if model_file(each.law, Path()))
        elif path.name.lower() == RESULT_FILE:
            groups = json.loads(path.read_bytes()).get("groups", ())
            yield from (str(each["folder"]) for each in groups if each["folder"] is not None)
