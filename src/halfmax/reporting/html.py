"""A result as one HTML page that needs no other file."""

import base64
from collections.abc import Mapping
from functools import cache
from importlib.metadata import version
from typing import Any

import jinja2
from matplotlib.figure import Figure

from halfmax.analysis import predictive, verdicts
from halfmax.analysis.result import Result
from halfmax.designing.proposal import Plan
from halfmax.reporting import campaign_text, check_text, phrases, plan_text, ranking_text
from halfmax.reporting.figures.bands import MOST_SERIES
from halfmax.reporting.figures.design import course_figure, gain_figure, pointwise_figure
from halfmax.reporting.figures.fits import fit_figure, posterior_figure
from halfmax.reporting.figures.style import as_image
from halfmax.reporting.symbols import symbol


def report_page(result: Result) -> str:
    return _render("report.html", result=result)


def campaign_page(result: Result, status: Mapping[str, Any], plan: Plan | None) -> str:
    return _render("campaign.html", result=result, status=status, plan=plan)


def index_page(title: str, groups: Mapping[str, Result], links: Mapping[str, str], errors: Mapping[str, str]) -> str:
    return _render("groups.html", title=title, groups=groups, links=links, errors=errors)


def answer_fragment(result: Result) -> str:
    """The verdict, the constants and the findings, as a part of a page that uses the `stylesheet`."""
    return _render("answer.html", result=result)


def stylesheet() -> str:
    return _render("style.css")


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
        campaign_text=campaign_text,
        most_series=MOST_SERIES,
        verdicts=verdicts,
        ranking_text=ranking_text,
        plan_text=plan_text,
        pointwise_figure=pointwise_figure,
        gain_figure=gain_figure,
        course_figure=course_figure,
        predictive=predictive,
        phrases=phrases,
        fit_figure=fit_figure,
        posterior_figure=posterior_figure,
        version=version("halfmax"),
    )
    environment.filters.update(image=_image, symbol=symbol)
    return environment


def _image(figure: Figure) -> str:
    return "data:image/svg+xml;base64," + base64.b64encode(as_image(figure)).decode()
