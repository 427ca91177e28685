"""A result as one HTML page that needs no other file."""

import base64
from collections.abc import Mapping
from functools import cache
from importlib.metadata import version

import jinja2
from matplotlib.figure import Figure

from halfmax.analysis import predictive
from halfmax.analysis.result import Result
from halfmax.reporting import check_text, phrases
from halfmax.reporting.bands import MOST_SERIES
from halfmax.reporting.figures import as_image, fit_figure, posterior_figure


def report_page(result: Result) -> str:
    return _render("report.html", result=result, most_series=MOST_SERIES)


def index_page(title: str, groups: Mapping[str, Result], links: Mapping[str, str], errors: Mapping[str, str]) -> str:
    return _render("groups.html", title=title, groups=groups, links=links, errors=errors)


def _render(template: str, **context: object) -> str:
    return _environment().get_template(template).render(context)


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("halfmax.reporting"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(
        checks=check_text,
        predictive=predictive,
        phrases=phrases,
        fit_figure=fit_figure,
        posterior_figure=posterior_figure,
        version=version("halfmax"),
    )
    environment.filters["image"] = _image
    return environment


def _image(figure: Figure) -> str:
    return "data:image/svg+xml;base64," + base64.b64encode(as_image(figure)).decode()
