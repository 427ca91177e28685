"""What a route may ask for: the folder of studies, the study in its address, the jobs, and the form that was sent."""

from dataclasses import dataclass, field
from typing import Annotated

from fastapi import Depends, HTTPException, Request
from starlette.datastructures import FormData
from starlette.formparsers import MultiPartException, MultiPartParser

from halfmax.web.guard import MAX_REQUEST
from halfmax.workflow.workspace.jobs import Jobs
from halfmax.workflow.workspace.studies import StudyFolder, Workspace

_MOST_FIELDS = 5_000


@dataclass
class Sent:
    """A form's texts, each file's name and content, and its ticked models."""

    texts: dict[str, str] = field(default_factory=dict)
    files: dict[str, tuple[str, bytes]] = field(default_factory=dict)
    models: list[str] = field(default_factory=list)


class _InMemory(MultiPartParser):
    """Larger uploads would otherwise be written to the system's folder for temporary files."""

    spool_max_size = MAX_REQUEST


async def _form(request: Request) -> FormData:
    if not request.headers.get("content-type", "").startswith("multipart/form-data"):
        return await request.form(max_fields=_MOST_FIELDS, max_part_size=MAX_REQUEST)
    try:
        return await _InMemory(
            request.headers, request.stream(), max_fields=_MOST_FIELDS, max_part_size=MAX_REQUEST
        ).parse()
    except (MultiPartException, ValueError):
        raise HTTPException(400, "The form could not be read. Go back and send it again.") from None


async def _sent(request: Request) -> Sent:
    sent, form = Sent(), await _form(request)
    for name, value in form.multi_items():
        if not isinstance(value, str):
            sent.files |= {name: (value.filename, await value.read())} if value.filename else {}
        elif name == "model":
            sent.models.append(value)
        else:
            sent.texts[name] = value.replace("\r\n", "\n")
    await form.close()
    return sent


def _workspace(request: Request) -> Workspace:
    return request.app.state.workspace


def _jobs(request: Request) -> Jobs:
    return request.app.state.jobs


def _study(request: Request, name: str) -> StudyFolder:
    return _workspace(request).open(name)


TheWorkspace = Annotated[Workspace, Depends(_workspace)]
TheJobs = Annotated[Jobs, Depends(_jobs)]
TheStudy = Annotated[StudyFolder, Depends(_study)]
TheForm = Annotated[Sent, Depends(_sent)]
