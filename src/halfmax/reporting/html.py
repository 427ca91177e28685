"""Results as HTML: whole pages that need no other file, and parts for the app and for notebooks."""

import base64
from collections.abc import Iterator
from functools import cache
from importlib import import_module
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

import jinja2

from halfmax.analysis import predictive, verdicts
from halfmax.analysis.comparison import Ranking
from halfmax.analysis.result import Result
from halfmax.data.wells import well_column
from halfmax.inference.fit import Fit
from halfmax.reporting import batch_text, campaign_text, check_text, methods, phrases, plan_text, ranking_text, sketches
from halfmax.reporting.contents import Contents
from halfmax.reporting.least_squares_text import beside_least_squares
from halfmax.reporting.potency_text import is_taken_as_flat
from halfmax.reporting.strenda import strenda_fields
from halfmax.reporting.symbols import powers, symbol, typeset

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_PAGE_FONT = b"<style>text { font-family: system-ui, 'Segoe UI', sans-serif !important }</style></svg>"
_MOST_SERIES = 10_000


class Records(Protocol):
    """A batch's records in their order, and by name."""

    def __iter__(self) -> Iterator[batch_text.Record]: ...

    def __getitem__(self, name: str) -> batch_text.Record: ...


def report_page(contents: Contents) -> str:
    return _render("report.html", **vars(contents), draw=_figures())


def brief_page(result: Result, fault: str) -> str:
    """The answer alone, for when the whole report can't be made."""
    return _render("brief.html", result=result, fault=fault)


def write_overview(path: Path, title: str, records: Records) -> None:
    """A batch's page, a series at a time. The flagged ones come first, the gravest at their head."""
    from halfmax.reporting.figures.ranking import MOST_NAMED, ranking_figure

    whole = batch_text.Overview.of(records)
    flagged = sorted(whole.flagged, key=lambda name: -whole.flagged[name])[:_MOST_SERIES]
    others = [each["group"] for each in records if each["group"] not in whole.flagged][: _MOST_SERIES - len(flagged)]
    ranked: dict[str, dict[tuple[str, str], batch_text.Ranked]] = {name: {} for name, _ in whole.best.most_common()}
    for (model, name, unit), each in whole.ranked.items():
        ranked.setdefault(model, {})[name, unit] = each
    page = (
        _environment()
        .get_template("groups.html")
        .stream(
            title=title,
            records=records,
            whole=whole,
            flagged=flagged,
            others=others,
            ranked={model: constants for model, constants in ranked.items() if constants},
            has_folders=any(records[name]["folder"] for name in (*flagged[-1:], *others[:1])),
            box=f"{sketches.WIDTH + 6} {sketches.HEIGHT + 6}",
            batch_text=batch_text,
            ranking_figure=ranking_figure,
            most_named=MOST_NAMED,
        )
    )
    page.dump(str(path), "utf-8", "replace")


def answer_fragment(result: Result) -> str:
    """The verdict, the constants and the findings, as a part of a page that uses the `stylesheet`."""
    return _render("answer.html", result=result)


def notebook_fragment(*, result: Result | None = None, fit: Fit | None = None, ranking: Ranking | None = None) -> str:
    """A result, a single fit, or a ranking with the result that it comes from. Its styles reach nothing outside it."""
    return _render("notebook.html", result=result, fit=fit, ranking=ranking, draw=_figures())


def stylesheet() -> str:
    return _render("style.css")


def _render(template: str, **context: object) -> str:
    return _environment().get_template(template).render(context)


def _figures() -> dict[str, object]:
    """Imported only for pages that draw, since matplotlib takes longer to load than a small fit does."""
    names = ("bands", "classic", "design", "fits", "graph", "parameters", "plate", "times")
    return {name: import_module(f"halfmax.reporting.figures.{name}") for name in names}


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
        beside_least_squares=beside_least_squares,
        campaign_text=campaign_text,
        checks=check_text,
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
