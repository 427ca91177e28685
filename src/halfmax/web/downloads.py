"""Pictures, reports and files to take away. Each is looked up by what it is, and none by a path."""

from urllib.parse import quote

from fastapi import APIRouter, HTTPException, Response

from halfmax.reporting.html import stylesheet
from halfmax.web.requests import TheJobs, TheStudy
from halfmax.workflow.workspace import tasks
from halfmax.workflow.workspace.archives import archive
from halfmax.workflow.workspace.painting import layout_csv
from halfmax.workflow.workspace.previews import picture, preview, raw_table
from halfmax.workflow.workspace.rounds import NextWells, next_wells
from halfmax.workflow.workspace.studies import StudyFolder

router = APIRouter()

_WORKBOOK = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
# Anyone may have written a report that lies in the folder, so it runs no script and sends no form.
_INERT = {
    "Content-Security-Policy": (
        "sandbox allow-same-origin allow-downloads allow-modals; default-src 'none'; img-src data:; "
        "style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'; frame-ancestors 'self'"
    )
}


def _attachment(study: StudyFolder, ending: str, content: bytes, kind: str) -> Response:
    name = quote(study.name + ending, safe="")
    return Response(content, headers={"Content-Disposition": f"attachment; filename*=UTF-8''{name}"}, media_type=kind)


def _wells(study: StudyFolder) -> NextWells:
    if (wells := next_wells(study)) is None or not wells.rows:
        raise HTTPException(404)
    return wells


@router.get("/base.css")
def base_style() -> Response:
    return Response(stylesheet(), media_type="text/css")


@router.get("/studies/{name}/data.svg")
def data_picture(study: TheStudy) -> Response:
    if (table := preview(study).table) is None:
        raise HTTPException(404)
    return Response(picture(table), headers=_INERT, media_type="image/svg+xml")


@router.get("/studies/{name}/plate.svg")
def plate_picture(study: TheStudy) -> Response:
    return Response(picture(raw_table(study)), headers=_INERT, media_type="image/svg+xml")


@router.get("/studies/{name}/gain.png")
def gain_picture(study: TheStudy) -> Response:
    if (path := _wells(study).gain_picture) is None:
        raise HTTPException(404)
    return Response(path.read_bytes(), media_type="image/png")


@router.get("/studies/{name}/report/{page:path}")
def report(study: TheStudy, page: str) -> Response:
    return Response(study.report(page).read_bytes(), headers=_INERT, media_type="text/html")


@router.get("/studies/{name}/layout.csv")
def layout(study: TheStudy) -> Response:
    content = layout_csv(study.draft().typed("layout"), "layout") or b"well,role,substrate (uM)\n"
    return _attachment(study, "-layout.csv", content, "text/csv")


@router.get("/studies/{name}/wells.csv")
def wells_text(study: TheStudy) -> Response:
    return _attachment(study, "-next-wells.csv", _wells(study).sheet.read_bytes(), "text/csv")


@router.get("/studies/{name}/wells.xlsx")
def wells_workbook(study: TheStudy) -> Response:
    return _attachment(study, "-next-wells.xlsx", _wells(study).workbook(), _WORKBOOK)


@router.get("/studies/{name}/results.xlsx")
def results_workbook(study: TheStudy, jobs: TheJobs) -> Response:
    return _attachment(study, "-results.xlsx", jobs.workers.call(tasks.workbook, study.path), _WORKBOOK)


@router.get("/studies/{name}/study.zip")
def everything(study: TheStudy) -> Response:
    if not study.is_fitted:
        raise HTTPException(404)
    return _attachment(study, ".zip", archive(study), "application/zip")
