"""The pages. Looking at one changes nothing."""

from typing import Any

from fastapi import APIRouter, Response

from halfmax.designing.proposal import EDGE
from halfmax.errors import InputError
from halfmax.models.catalogue import ARTEFACTS, CATALOGUE, MM
from halfmax.web.fields import pages_of
from halfmax.web.messages import located, reworded
from halfmax.web.rendering import go_to, render
from halfmax.web.requests import TheJobs, TheStudy, TheWorkspace
from halfmax.workflow.workspace import rounds, tasks
from halfmax.workflow.workspace.columns import CONDITIONS, READINGS, UNUSED, first_cells
from halfmax.workflow.workspace.drafts import Fault
from halfmax.workflow.workspace.examples import EXAMPLES
from halfmax.workflow.workspace.inputs import PASTED, data_file, has_changed_since_fit
from halfmax.workflow.workspace.jobs import Jobs
from halfmax.workflow.workspace.previews import is_plate, preview, sketches
from halfmax.workflow.workspace.studies import ROUND, StudyFolder, Workspace

router = APIRouter()

STEPS = {"data": "Data", "layout": "Plate layout", "models": "Models", "result": "Result", "next": "Next wells"}
_MODELS = {
    **{name: law.summary for name, law in CATALOGUE.items()},
    **{f"{MM}+{name}": artefact.summary for name, artefact in ARTEFACTS.items()},
}


def home_page(workspace: Workspace, jobs: Jobs, error: str = "", cells: str = "") -> Response:
    context = {"examples": EXAMPLES, "jobs": jobs, "error": error, "cells": cells}
    return render("home.html", 400 if error else 200, root=workspace.root, studies=workspace.listings(), **context)


@router.get("/")
def home(workspace: TheWorkspace, jobs: TheJobs) -> Response:
    return home_page(workspace, jobs)


def _steps(study: StudyFolder) -> dict[str, str]:
    if not study.is_editable:
        return {page: STEPS[page] for page in ("result", "next")}
    return {page: label for page, label in STEPS.items() if page != "layout" or is_plate(study)}


def _places(fault: Fault | None, steps: dict[str, str]) -> list[str]:
    return [each for each in pages_of(fault.field) if each in steps] if fault else []


def _page(page: str, study: StudyFolder, jobs: Jobs, found: Fault | None = None, **context: Any) -> Response:
    """`found` is a fault that shows before anything is tried."""
    draft, steps = study.draft(), _steps(study)
    fault = located(known, draft) if (known := draft.fault or found) else None
    places = _places(fault, steps)
    step = {"page": page, "steps": steps, "running": jobs.running(study)}
    errors = {"errors": {fault.field: fault.message} if fault and page in places else {}}
    elsewhere = {"fault_elsewhere": fault if page not in places else None, "fault_page": places[0] if places else None}
    return render(f"{page}.html", study=study, draft=draft, **step, **errors, **elsewhere, **context)


@router.get("/studies/{name}/")
def furthest_step(study: TheStudy, jobs: TheJobs) -> Response:
    is_draft = study.is_editable and not study.is_fitted
    return go_to(study.name, "working" if jobs.running(study) else "data" if is_draft else "result")


@router.get("/studies/{name}/data")
def data(study: TheStudy, jobs: TheJobs) -> Response:
    if not study.is_editable:
        return go_to(study.name, "result")
    shown, path = preview(study), data_file(study)
    cells = first_cells(path, study.draft().typed("sheet"))
    roles = {"readings": READINGS, "conditions": CONDITIONS, "unused": UNUSED}
    return _page(
        "data",
        study,
        jobs,
        shown.fault,
        shown=shown,
        cells=cells,
        file=None if path.name == PASTED else path.name,
        **roles,
    )


@router.get("/studies/{name}/layout")
def layout(study: TheStudy, jobs: TheJobs) -> Response:
    if not study.is_editable:
        return go_to(study.name, "result")
    shown = preview(study)
    return _page("layout", study, jobs, shown.fault, shown=shown, sketches=sketches(study))


@router.get("/studies/{name}/models")
def models(study: TheStudy, jobs: TheJobs) -> Response:
    if not study.is_editable:
        return go_to(study.name, "result")
    shown, draft = preview(study), study.draft()
    formulas = list(draft.family("formula"))
    ticked = draft.models or (() if formulas else shown.usual_models)
    free = next(str(key) for key in range(len(formulas) + 1) if str(key) not in formulas)
    lists = {"usual": shown.usual_models, "ticked": ticked, "summaries": _MODELS, "formulas": [*formulas, free]}
    return _page("models", study, jobs, shown.fault, defaults={}, **lists)


@router.get("/studies/{name}/priors")
def priors(study: TheStudy, jobs: TheJobs) -> Response:
    """A part of the page of models, which comes later since it takes a worker."""
    draft, defaults, problem = study.draft(), {}, ""
    fault = located(draft.fault, draft) if draft.fault else None
    try:
        defaults = jobs.workers.call(tasks.default_priors, study.path)
    except InputError as error:
        problem = reworded(str(error))
    errors = {fault.field: fault.message} if fault else {}
    return render("priors.html", draft=draft, defaults=defaults, problem=problem, errors=errors)


@router.get("/studies/{name}/working")
def working(study: TheStudy, jobs: TheJobs, then: str = "result") -> Response:
    if jobs.running(study):
        return _page("working", study, jobs)
    return go_to(study.name, page_of_fault(study, then if then in STEPS else "result"))


def page_of_fault(study: StudyFolder, otherwise: str) -> str:
    draft, steps = study.draft(), _steps(study)
    places = _places(draft.fault and located(draft.fault, draft), steps)
    return places[0] if places and otherwise not in places else otherwise


@router.get("/studies/{name}/version")
def version(study: TheStudy) -> str:
    """By this a page tells that another tab has changed its study."""
    return study.draft().digest


@router.get("/studies/{name}/progress")
def progress(study: TheStudy, jobs: TheJobs) -> dict[str, Any]:
    if (running := jobs.running(study)) is None:
        return {"done": True}
    return {"done": False, "stage": running.task.stage, "share": running.task.share, "answer": running.task.answer}


@router.get("/studies/{name}/result")
def result(study: TheStudy, jobs: TheJobs) -> Response:
    if (running := jobs.running(study)) and running.kind != "wells":
        return go_to(study.name, "working")
    return _page("result", study, jobs, is_stale=_is_stale(study), has_wells=rounds.next_wells(study) is not None)


def _is_stale(study: StudyFolder) -> bool:
    return study.is_editable and study.is_fitted and has_changed_since_fit(study)


@router.get("/studies/{name}/next")
def next_wells(study: TheStudy, jobs: TheJobs) -> Response:
    if jobs.running(study):
        return go_to(study.name, "working?then=next")
    names = rounds.goals(study)
    usual = "the mechanism" if "mechanism" in names else "the least known constant"
    goals = {"": "as in the last round" if study.campaign else usual}
    goals |= {name: name for name in names if name != "mechanism" or study.campaign}
    upload = study.upload(ROUND)
    return _page(
        "next",
        study,
        jobs,
        wells=rounds.next_wells(study),
        goals=goals,
        rounds=rounds.sources_by_round(study),
        edge=EDGE,
        is_stale=_is_stale(study),
        file=upload and upload.name,
    )
