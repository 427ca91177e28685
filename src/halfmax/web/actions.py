"""Everything that changes a study. What was typed is stored before anything is tried with it."""

from fastapi import APIRouter, HTTPException, Response

from halfmax.errors import InputError
from halfmax.web.fields import pages_of
from halfmax.web.pages import STEPS, home_page, page_of_fault
from halfmax.web.rendering import go_to
from halfmax.web.requests import Sent, TheForm, TheJobs, TheStudy, TheWorkspace
from halfmax.workflow.opening import STUDY_FILE
from halfmax.workflow.workspace.containment import last_part
from halfmax.workflow.workspace.drafts import Draft, Fault
from halfmax.workflow.workspace.examples import open_example
from halfmax.workflow.workspace.inputs import PASTED, check_upload, copy_of, take_cells, take_file
from halfmax.workflow.workspace.painting import painting_of_upload
from halfmax.workflow.workspace.studies import DATA, ROUND, StudyFolder

router = APIRouter()


@router.post("/studies")
def new_study(workspace: TheWorkspace, jobs: TheJobs, sent: TheForm) -> Response:
    cells, (name, content) = sent.texts.get("cells", ""), sent.files.get("file", ("", b""))
    try:
        check_upload(name, "file")
        if not (name or cells.strip()):
            raise InputError("Paste some cells, or choose a file.")
    except InputError as error:
        return home_page(workspace, jobs, str(error), cells)
    title = (last_part(name).rpartition(".")[0] or name)[:200] or "Pasted data"
    study = workspace.new(title)
    with study.editing() as draft:
        draft.fields = {"title": title, "cells": cells}
        if name:
            take_file(study, draft, name, content)
        else:
            take_cells(study, draft)
    return go_to(study.name, "data")


@router.post("/examples/{example}")
def example(workspace: TheWorkspace, example: str) -> Response:
    return go_to(open_example(workspace, example).name, "data")


@router.post("/studies/{name}/copy")
def copy(workspace: TheWorkspace, study: TheStudy) -> Response:
    return go_to(copy_of(workspace, study.result / STUDY_FILE).name, "data")


@router.post("/studies/{name}/cancel")
def cancel(study: TheStudy, jobs: TheJobs) -> Response:
    running = jobs.running(study)
    jobs.cancel(study)
    return go_to(study.name, "next" if running and running.kind != "fit" else "models")


@router.post("/studies/{name}/drop/{number:int}")
def drop_round(study: TheStudy, jobs: TheJobs, number: int) -> Response:
    jobs.drop_round(study, number)
    return go_to(study.name, "working?then=result")


@router.post("/studies/{name}/{page}")
def submit(study: TheStudy, jobs: TheJobs, sent: TheForm, page: str) -> Response:
    """The button that was pressed is `do`: a page to go to, or some work. While someone types it is `save`."""
    if page not in STEPS:
        raise HTTPException(404)
    wish = sent.texts.get("do", page)
    with study.editing() as draft:
        draft.fault = None
        _store(draft, sent)
        try:
            _take_data(study, draft, sent, is_asked=page == "data" and wish != "save")
        except InputError as error:
            draft.fault = Fault.of(error, "")
    if wish == "save":
        return Response(draft.digest, media_type="text/plain")
    if draft.fault:
        return go_to(study.name, page)
    work = {"fit": (jobs.fit, "result"), "wells": (jobs.choose_wells, "next"), "round": (jobs.add_round, "result")}
    if wish not in work:
        return go_to(study.name, wish if wish in STEPS else page)
    start, then = work[wish]
    try:
        start(study)
    except InputError as error:
        with study.editing() as draft:
            draft.fault = Fault.of(error, "")
        return go_to(study.name, page_of_fault(study, page))
    return go_to(study.name, f"working?then={then}")


def _store(draft: Draft, sent: Sent) -> None:
    draft.fields |= {name: text for name, text in sent.texts.items() if pages_of(name)}
    if "usual" in sent.texts:
        # Ticks that nobody changed go on following the data.
        is_usual = sent.models == sent.texts["usual"].split() and not draft.family("formula")
        draft.models = [] if is_usual else sent.models


def _take_data(study: StudyFolder, draft: Draft, sent: Sent, *, is_asked: bool) -> None:
    """Pasted cells replace an uploaded file only when that `is_asked` for."""
    if study.is_editable and (current := study.upload(DATA)):
        if "file" in sent.files:
            take_file(study, draft, *sent.files["file"])
        elif is_asked or current.name == PASTED:
            take_cells(study, draft)
    for field in ("layout", "round_layout"):
        if f"{field}_file" in sent.files:
            draft.fields[field] = painting_of_upload(*sent.files[f"{field}_file"], study.path, field)
    if "round_file" in sent.files:
        check_upload(sent.files["round_file"][0], "round_file")
        study.keep_upload(ROUND, *sent.files["round_file"])
    elif sent.texts.get("do") == "remove file":
        study.drop_upload(ROUND)
