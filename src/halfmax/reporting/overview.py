"""A batch as HTML: a page that is written a series at a time, and its top for a notebook."""

from collections.abc import Iterator
from typing import Any, Protocol

from halfmax.reporting import batch_text, sketches
from halfmax.reporting.batch_text import Overview, Ranked, Record
from halfmax.reporting.figures.ranking import MOST_NAMED, ranking_figure
from halfmax.reporting.html import environment

_MOST_SERIES = 10_000


class Records(Protocol):
    """A batch's records in their order, and by name."""

    def __iter__(self) -> Iterator[Record]: ...

    def __getitem__(self, name: str) -> Record: ...


def overview_page(title: str, records: Records, *, in_folder: bool, has_inputs: bool = False) -> Iterator[str]:
    """Only `in_folder` does it point to the tables and to the series' own reports. `has_inputs` for several files."""
    whole = Overview.of(records)
    flagged = list(whole.flagged)[:_MOST_SERIES]
    others = [name for name in whole.names if name not in whole.flagged][: _MOST_SERIES - len(flagged)]
    return (
        environment()
        .get_template("groups.html")
        .generate(
            _shared(title, whole),
            records=records,
            flagged=flagged,
            others=others,
            in_folder=in_folder,
            has_inputs=has_inputs,
            has_folders=in_folder and any(records[name]["folder"] for name in (*flagged[-1:], *others[:1])),
            box=f"{sketches.WIDTH + 6} {sketches.HEIGHT + 6}",
            batch_text=batch_text,
            most_named=MOST_NAMED,
        )
    )


def overview_fragment(title: str, records: Records) -> str:
    return environment().get_template("groups-notebook.html").render(_shared(title, Overview.of(records)))


def _shared(title: str, whole: Overview) -> dict[str, Any]:
    ranked: dict[str, dict[tuple[str, str], Ranked]] = {name: {} for name, _ in whole.best.most_common()}
    for (model, name, unit), each in whole.ranked.items():
        ranked.setdefault(model, {})[name, unit] = each
    ranked = {model: constants for model, constants in ranked.items() if constants}
    return {"title": title, "whole": whole, "ranked": ranked, "ranking_figure": ranking_figure}
