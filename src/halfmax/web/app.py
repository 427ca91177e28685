"""The app's routes put together behind its guard. Whatever goes wrong becomes a page."""

import mimetypes
from collections.abc import Awaitable, Callable
from pathlib import Path

from fastapi import FastAPI, Request, Response
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp

from halfmax.errors import InputError
from halfmax.web import actions, downloads, pages
from halfmax.web.guard import Guard
from halfmax.web.messages import reworded
from halfmax.web.rendering import render
from halfmax.workflow.workspace.jobs import Jobs
from halfmax.workflow.workspace.studies import NoSuchStudyError, Workspace
from halfmax.workflow.workspace.workers import unexpected


def create_app(workspace: Workspace, jobs: Jobs, token: str, port: int) -> ASGIApp:
    app = FastAPI(
        openapi_url=None,
        redirect_slashes=False,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    app.state.workspace, app.state.jobs = workspace, jobs
    for module in (pages, actions, downloads):
        app.include_router(module.router)
    # Windows' registry may call these plain text, and the browser would then refuse them.
    for ending, kind in {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}.items():
        mimetypes.add_type(kind, ending)
    app.mount("/static", StaticFiles(directory=Path(__file__).parent / "static"))

    @app.exception_handler(HTTPException)
    def refused(_request: Request, error: HTTPException) -> Response:
        return _problem("There is no such page." if error.status_code == 404 else error.detail, error.status_code)

    @app.middleware("http")
    async def without_tracebacks(request: Request, answer: Callable[[Request], Awaitable[Response]]) -> Response:
        try:
            return await answer(request)
        except InputError as error:
            return _problem(reworded(str(error)), 404 if isinstance(error, NoSuchStudyError) else 400)
        except Exception as error:
            return _problem(unexpected(error), 500)

    return Guard(app, token, port)


def _problem(message: str, status: int) -> Response:
    return render("problem.html", status, message=message)
