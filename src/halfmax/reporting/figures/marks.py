"""The parts that figures of readings are drawn from."""

from collections.abc import Callable, Sequence
from functools import wraps
from itertools import takewhile
from typing import Any, Concatenate

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from halfmax.analysis.result import Result
from halfmax.arrays import Floats, Integers
from halfmax.data.dataset import Dataset, Status, number_levels
from halfmax.errors import InputError, listing, quote
from halfmax.inference.fit import Fit
from halfmax.inference.sample import evenly
from halfmax.models.noise import white_scale
from halfmax.reporting.figures.bands import Series
from halfmax.reporting.figures.style import GREY, RED, curve_colours, styled
from halfmax.reporting.phrases import shortened

MOST_IN_KEY = 12
MOST_VECTOR_POINTS = 1500
_MARKERS = {"o": (Status.OBSERVED,), "^": (Status.ABOVE,), "v": (Status.BELOW,)}
_NOT_FITTED = (Status.SKIPPED, Status.EXACT, Status.SPIKE)


def of_one_model[**P](draw: Callable[Concatenate[Fit, P], Figure]) -> Callable[Concatenate[Fit | Result, P], Figure]:
    """Of several fits it draws the best, and it marks a failed one, since a figure travels without its report."""

    @wraps(draw)
    @styled
    def drawn(source: Fit | Result, /, *args: P.args, **kwargs: P.kwargs) -> Figure:
        if not isinstance(source, Fit | Result):
            raise InputError(
                f"Give what halfmax.fit gave for one table, or one of its fits, not a {type(source).__name__}."
            )
        fit = source if isinstance(source, Fit) else source.best
        figure = draw(fit, *args, **kwargs)
        if not fit.diagnostics.passed:
            figure.text(0.005, 0.995, "FAILED diagnostics", color=RED, weight="bold", va="top")
        return figure

    return drawn


def signal_meant(fit: Fit, signal: str | None) -> str:
    if signal is not None and signal not in fit.data.signals:
        raise InputError(f"There is no signal {quote(signal)}. Choose from {listing(fit.data.signals)}.")
    return signal or next(iter(fit.data.signals))


def point_size(count: int) -> float:
    return 4.5 if count < 150 else 2.4 if count <= MOST_VECTOR_POINTS else 1.3


def draw_points(axes: Axes, data: Dataset, rows: Integers, x: Floats, y: Floats, **style: Any) -> None:
    """A limit is a triangle, and what was not fitted is hollow."""
    for marker, statuses in _MARKERS.items():
        if len(chosen := rows[np.isin(data.status[rows], statuses)]):
            axes.plot(x[chosen], y[chosen], marker, markeredgewidth=0, **style)
    if len(chosen := rows[np.isin(data.status[rows], _NOT_FITTED)]):
        draw_hollow(axes, np.array([x[chosen], y[chosen]]), **style)


def draw_hollow(axes: Axes, points: Floats, **style: Any) -> None:
    axes.plot(points[0], points[1], "o", markerfacecolor="none", markeredgewidth=0.7, **style)


def draw_bands(axes: Axes, series: Series, colour: Any, *, fade: float = 1.0, rasterized: bool = False) -> None:
    for band, alpha in ((series.predictive, 0.13), (series.credible, 0.3)):
        axes.fill_between(series.grid, *band, color=colour, alpha=alpha * fade, linewidth=0, rasterized=rasterized)
    axes.plot(series.grid, series.line, color=colour, linewidth=max(0.6, 1.2 * fade), rasterized=rasterized)


def band_key(fit: Fit) -> dict[str, Any]:
    key: dict[str, Any] = {
        "95% for the curve": Patch(color=GREY, alpha=0.43, linewidth=0),
        "95% for a reading": Patch(color=GREY, alpha=0.13, linewidth=0),
    }
    if fit.excluded or np.isin(fit.data.status, _NOT_FITTED).any():
        key["not fitted"] = Line2D([], [], marker="o", linestyle="", color=GREY, markerfacecolor="none", markersize=4.5)
    return key


def series_colours(every: Sequence[Series]) -> tuple[list[Any], dict[str, Any]]:
    """A colour for each, and their key. With few series each has its own name. With many, replicates share theirs."""
    is_few = len(every) <= MOST_IN_KEY
    names, shade = number_levels(np.array([each.label if is_few else each.conditions for each in every]))
    palette = curve_colours(len(names))
    # What all the names start with is said once.
    lead = _shared_words(names) if max(map(len, names)) > 20 else ""
    key: dict[str, Any] = {shortened(lead, 22): Patch(alpha=0)} if lead else {}
    for position in evenly(len(names), MOST_IN_KEY)[::-1]:
        if (label := str(names[position]).removeprefix(lead).strip()) and len(every) > 1:
            label = shortened(label, 22)
            # Names that were cut alike still each need their line.
            key[label + " " * sum(each.rstrip() == label for each in key)] = Line2D(
                [], [], color=palette[position], marker="o", markersize=4
            )
    return [palette[index] for index in shade], key


def key_beside(axes: Axes, key: dict[str, Any]) -> None:
    if key:
        axes.legend(list(key.values()), list(key), loc="upper left", bbox_to_anchor=(1.01, 1), borderaxespad=0.3)


def _shared_words(names: list[str]) -> str:
    columns = zip(*(name.split()[:-1] for name in names), strict=False)
    return " ".join(words[0] for words in takewhile(lambda words: len(set(words)) == 1, columns))


def residuals_of(fit: Fit, expected: Floats, *, in_sds: bool = False) -> Floats:
    readings = fit.data.readings
    # A limit that the fit lies beyond is met, however far beyond.
    readings = np.where(fit.data.status == Status.ABOVE, np.maximum(readings, expected), readings)
    readings = np.where(fit.data.status == Status.BELOW, np.minimum(readings, expected), readings)
    if not in_sds:
        return readings - expected
    terms = fit.problem.terms(np.median(fit.values, axis=0))
    return (readings - expected) / white_scale(fit.model.errors, expected, terms)
