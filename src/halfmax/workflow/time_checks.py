"""Predicted against recorded times, from what the user typed."""

import re
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from halfmax.analysis.reading_times import ReadingTimes, last_rows, matched, reading_times
from halfmax.analysis.result import FORMAT, Result
from halfmax.data.dataset import Dataset
from halfmax.data.reading import Source
from halfmax.data.units import Quantity
from halfmax.errors import InputError, quote
from halfmax.reporting.check_text import time_check_text
from halfmax.reporting.terminal import progress_bar
from halfmax.workflow.sources import Fitted, fits_or_job, fitted
from halfmax.workflow.writing import write_figure


@dataclass(frozen=True, repr=False)
class TimeCheck:
    """How well each model tells the time of its own readings. Print it, or use `to_dict()` or `plot(path)`."""

    models: dict[str, ReadingTimes]
    threshold: float
    run: int

    def __repr__(self) -> str:
        return time_check_text(next(iter(self.models.values())).fit.data, self.to_dict())

    @property
    def passed(self) -> bool:
        return all(each.fit.diagnostics.passed for each in self.models.values())

    def to_dict(self) -> dict[str, Any]:
        shared = matched(list(self.models.values()))
        models = [_entry(each) | {"r_squared_matched": each.r_squared(shared)} for each in self.models.values()]
        rule = {"threshold": self.threshold, "run": self.run}
        return {"format": FORMAT, **rule, "matched": int(shared.sum()), "models": models}

    def plot(self, path: str | PathLike[str]) -> Path:
        """Write the figure as SVG, PNG or PDF, by the path's ending."""
        from halfmax.reporting.figures.times import time_figure

        return write_figure(Path(path), time_figure(list(self.models.values())))


def time_check(
    source: Fitted | Source, models: Any = None, *, threshold: str | float = "10%/h", run: int = 2, **options: Any
) -> TimeCheck:
    """Predict each reading's time from its product, before and after cutting the plateau off each curve.

    A curve is cut at the first of `run` readings in a row whose product changes by at most `threshold` of itself.
    `source` is what `fit` gave, or what it takes, with its options.
    """
    opened = fits_or_job(source, {"models": models, **options})
    data = opened.data if isinstance(opened, Result) else opened.table
    if not data.has_curves:
        raise InputError(f"Times can be checked on progress curves, but {data.source} holds rates. Give curves.")
    if data.names_signals:
        raise InputError(f"Times can be checked on one signal, but {data.source} has several. Observe one alone.")
    if not isinstance(run, int) or run < 1:
        raise InputError(f"--run {quote(run)} must be a whole number of readings from 1 up, such as 2.")
    share = _share_per_time(threshold, data)
    with progress_bar() as progress:
        fits = fitted(opened, progress)
    return TimeCheck({name: reading_times(fit, share, run) for name, fit in fits.items()}, share, run)


def _share_per_time(text: str | float, data: Dataset) -> float:
    found = re.fullmatch(r"\s*(\d+\.?\d*(?:e-?\d+)?|\.\d+)\s*(%?)\s*(?:(?:/|per )\s*(\w+))?\s*", str(text))
    if not found:
        raise InputError(f"--threshold {quote(text)} can't be read. Write a share per time, like 10%/h or 0.02/min.")
    per = Quantity.parse(f"1 {found[3]}", "--threshold", "10%/h").in_unit(data.unit("time"), "time") if found[3] else 1
    return float(found[1]) / (100 if found[2] else 1) / per


def _entry(times: ReadingTimes) -> dict[str, Any]:
    tracks, (last, last_kept) = times.fit.problem.tracks, last_rows(times)
    well, count = tracks.well_of_row, len(tracks.wells)
    readings, kept = (np.bincount(well[rows], minlength=count) for rows in (times.fit.data.observed, times.kept))
    curves = [
        {
            "curve": tracks.wells[well[end]],
            "readings": int(readings[well[end]]),
            "kept": int(kept[well[end]]),
            "final": float(times.product[end]),
            "final_kept": float(times.product[cut]),
            "change": float(times.product[cut] / times.product[end] - 1) if times.product[end] else None,
        }
        for end, cut in zip(last, last_kept, strict=True)
    ]
    return {
        "name": times.fit.name,
        "passed": times.fit.diagnostics.passed,
        "finite": int(times.finite.sum()),
        "r_squared": times.r_squared(times.finite),
        "kept": int(np.sum(times.finite & times.kept)),
        "r_squared_kept": times.r_squared(times.finite & times.kept),
        "curves": curves,
    }
