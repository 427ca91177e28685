"""Templates, in which all text is escaped, and the addresses of a study's pages."""

from functools import cache
from urllib.parse import quote

import jinja2
from fastapi.responses import HTMLResponse, RedirectResponse

from halfmax.data.tables import MAX_BYTES
from halfmax.reporting.html import templates_of
from halfmax.reporting.phrases import pretty_unit
from halfmax.web.fields import SECTIONS
from halfmax.web.guard import TOO_LARGE
from halfmax.web.messages import reworded


def address(name: str, page: str = "") -> str:
    return f"/studies/{quote(name, safe='')}/{page}"


def go_to(name: str, page: str) -> RedirectResponse:
    return RedirectResponse(address(name, page), 303)


def render(template: str, status: int = 200, /, **context: object) -> HTMLResponse:
    return HTMLResponse(_environment().get_template(template).render(context).encode(errors="replace"), status)


@cache
def _environment() -> jinja2.Environment:
    environment = templates_of("halfmax.web")
    environment.globals.update(address=address, sections=SECTIONS, most_bytes=MAX_BYTES, too_large=TOO_LARGE)
    environment.filters.update(
        reworded=reworded, unit=pretty_unit, model_title=_model_title, typed=lambda name, draft: draft.typed(name)
    )
    environment.tests["prior"] = lambda name: name.startswith("prior")
    return environment


def _model_title(name: str) -> str:
    words = name.replace("-", " ").replace("+", " with ").capitalize()
    return words.replace("Michaelis menten", "Michaelis-Menten").replace("Ph ", "pH ").replace("qssa", "QSSA")
