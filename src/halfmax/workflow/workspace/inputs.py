"""Data on their way into a draft, and a draft on its way out as files that the command line takes too."""

import filecmp
import shutil
from pathlib import Path
from typing import Any

from halfmax.data.tables import MAX_BYTES, read_bytes
from halfmax.errors import InputError, quote
from halfmax.workflow.opening import STUDY_FILE
from halfmax.workflow.study import load_study, parse_study
from halfmax.workflow.workspace.columns import columns_named, with_headers
from halfmax.workflow.workspace.containment import last_part, safe_file_name
from halfmax.workflow.workspace.drafts import Draft, FieldError, draft_of
from halfmax.workflow.workspace.painting import LAYOUT_FILE, layout_csv, painting_of
from halfmax.workflow.workspace.studies import DATA, SOURCE, StudyFolder, Workspace
from halfmax.workflow.writing import reporting_errors

PASTED = "pasted cells.txt"


def check_upload(name: str, field: str) -> None:
    if safe_file_name(name).lower().endswith(".toml"):
        raise FieldError(
            f"{quote(last_part(name))} is a study, which needs the files that it names. Move its whole folder into "
            "the folder of studies, and it will be listed on the first page.",
            field,
        )


def take_file(study: StudyFolder, draft: Draft, name: str, content: bytes) -> None:
    check_upload(name, "file")
    study.keep_upload(DATA, name, content)
    draft.forget("cells", "role", "unit", "sheet", "channel")
    draft.notice = ""


def take_cells(study: StudyFolder, draft: Draft) -> None:
    """The cells that were pasted become the data, if they are new."""
    text, old = draft.fields.get("cells", ""), study.upload(DATA)
    if text.strip() and not (old and old.name == PASTED and old.read_bytes() == text.encode()):
        if old and old.name != PASTED:
            draft.forget("role", "unit", "sheet", "channel")
        draft.fields["cells"], draft.notice = with_headers(text)
        study.keep_upload(DATA, PASTED, draft.fields["cells"].encode())


def copy_of(workspace: Workspace, path: Path) -> StudyFolder:
    """A new draft with the data and the choices of a study file."""
    given = load_study(path).with_model_files(path.parent)[0]
    if not isinstance(given.data, str):
        raise InputError("The app changes only studies of one data file. Fit this one from the command line.")
    check_upload(given.data, "")
    copied, content = draft_of(given), read_bytes(path.parent / given.data, MAX_BYTES)
    if given.layout:
        copied.fields["layout"] = painting_of(path.parent / given.layout)
    copied.fields.setdefault("title", path.parent.name)
    study = workspace.new(copied.fields["title"])
    with study.editing() as draft:
        draft.fields, draft.models = copied.fields, copied.models
        study.keep_upload(DATA, given.data, content)
    return study


def data_file(study: StudyFolder) -> Path:
    if (path := study.upload(DATA)) is None:
        raise FieldError("This study has no data yet. Paste cells or choose a file.", "file")
    check_upload(path.name, "file")
    return path


def with_columns(options: dict[str, Any], draft: Draft, path: Path) -> dict[str, Any]:
    typed = parse_study({"columns": options.get("columns")}).columns
    return {**options, "columns": {**typed, **columns_named(draft, path)}}


def _source_texts(study: StudyFolder) -> dict[str, bytes]:
    draft, path = study.draft(), data_file(study)
    layout = layout_csv(draft.typed("layout"), "layout")
    files = {"data": f"{DATA}/{path.name}", "layout": LAYOUT_FILE if layout else None}
    toml = parse_study({**with_columns(draft.study_options(), draft, path), **files}).to_toml()
    return {STUDY_FILE: toml.encode(errors="replace"), **({LAYOUT_FILE: layout} if layout else {})}


def write_source(study: StudyFolder, folder: Path) -> Path:
    """The draft as it is now, so that it may change while this is fitted. Gives the study file."""
    texts = _source_texts(study)
    with reporting_errors(folder):
        shutil.rmtree(folder, ignore_errors=True)
        (folder / DATA).mkdir(parents=True)
        shutil.copy(data_file(study), folder / DATA)
        for name, content in texts.items():
            (folder / name).write_bytes(content)
    return folder / STUDY_FILE


def has_changed_since_fit(study: StudyFolder) -> bool:
    try:
        path, source = data_file(study), study.path / SOURCE
        same = all((source / name).read_bytes() == content for name, content in _source_texts(study).items())
        return not (same and filecmp.cmp(path, source / DATA / path.name, shallow=False))
    except (InputError, OSError):
        return True
