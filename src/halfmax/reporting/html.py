"""Results as HTML: whole pages that need no other file, and parts for the app and for notebooks."""

import base64
from functools import cache
from importlib import import_module
from importlib.metadata import version
from typing import TYPE_CHECKING

import jinja2

from halfmax.analysis import predictive, verdicts
from halfmax.analysis.comparison import Ranking
from halfmax.analysis.result import Result
from halfmax.data.wells import well_column
from halfmax.inference.fit import Fit
from halfmax.reporting import campaign_text, check_text, digits, methods, phrases, plan_text, ranking_text
from halfmax.reporting.contents import Contents
from halfmax.reporting.least_squares_text import beside_least_squares
from halfmax.reporting.potency_text import is_taken_as_flat
from halfmax.reporting.strenda import strenda_fields
from halfmax.reporting.symbols import powers, symbol, typeset

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_PAGE_FONT = b"<style>text { font-family: system-ui, 'Segoe UI', sans-serif !important }</style></svg>"


def report_page(contents: Contents) -> str:
    return _render("report.html", **vars(contents), draw=_figures())


def brief_page(result: Result, fault: str) -> str:
    """The answer alone, for when the whole report can't be made."""
    return _render("brief.html", result=result, fault=fault)


def answer_fragment(result: Result) -> str:
    """The verdict, the constants and the findings, as a part of a page that uses the `stylesheet`."""
    return _render("answer.html", result=result)


def notebook_fragment(*, result: Result | None = None, fit: Fit | None = None, ranking: Ranking | None = None) -> str:
    """A result, a single fit, or a ranking with the result that it comes from. Its styles reach nothing outside it."""
    return _render("notebook.html", result=result, fit=fit, ranking=ranking, draw=_figures())


def stylesheet() -> str:
    return _render("style.css")


def _render(template: str, **context: object) -> str:
    return environment().get_template(template).render(context)


def _figures() -> dict[str, object]:
    """Imported only for pages that draw, since matplotlib takes longer to load than a small fit does."""
    names = ("bands", "classic", "design", "fits", "graph", "parameters", "plate", "times")
    return {name: import_module(f"halfmax.reporting.figures.{name}") for name in names}


def templates_of(package: str) -> jinja2.Environment:
    """All text is escaped, and a name that a template lacks is an error."""
    return jinja2.Environment(
        loader=jinja2.PackageLoader(package),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )


@cache
def environment() -> jinja2.Environment:
    environment = templates_of("halfmax.reporting")
    environment.globals.update(
        beside_least_squares=beside_least_squares,
        campaign_text=campaign_text,
        checks=check_text,
        digits=digits,
        is_taken_as_flat=is_taken_as_flat,
        methods=methods,
        phrases=phrases,
        plan_text=plan_text,
        predictive=predictive,
        ranking_text=ranking_text,
        strenda_fields=strenda_fields,
        verdicts=verdicts,
        well_column=well_column,
        version=version("halfmax"),
    )
    environment.filters.update(image=_image, powers=powers, symbol=symbol, typeset=typeset)
    return environment


def _image(figure: "Figure") -> str:
    from halfmax.reporting.figures.style import as_image, as_small_png

    if getattr(figure, "is_dense", False):
        return "data:image/png;base64," + base64.b64encode(as_small_png(figure)).decode()
    return "data:image/svg+xml;base64," + base64.b64encode(as_image(figure).replace(b"</svg>", _PAGE_FONT)).decode()
