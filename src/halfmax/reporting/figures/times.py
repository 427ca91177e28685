"""How an error in the product becomes an error in the time."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from halfmax.analysis.reading_times import ReadingTimes
from halfmax.reporting.figures.style import GREY, curve_colours, styled
from halfmax.reporting.phrases import axis_label, shortened, unit_after

_MOST_MODELS, _MOST_IN_KEY = 4, 12


@styled
def time_figure(analyses: Sequence[ReadingTimes]) -> Figure:
    """A row for each model: its curves with the cut, predicted against recorded time, and the time's error."""
    shown = analyses[:_MOST_MODELS]
    figure = Figure((10.5, 0.4 + 3.1 * len(shown)), layout="constrained")
    for times, row in zip(shown, figure.subplots(len(shown), 3, squeeze=False), strict=True):
        _row(times, *row)
    key = [Line2D([], [], marker="o", linestyle="", color=GREY, markerfacecolor=face) for face in (GREY, "none")]
    key.append(Line2D([], [], color=GREY))
    labels = ["kept", "cut off as plateau", "time error that one sd of noise makes"]
    names = shown[0].fit.problem.tracks.wells
    if len(names) <= _MOST_IN_KEY:
        key += [Line2D([], [], color=colour, marker="o") for colour in curve_colours(len(names))]
        labels += map(shortened, names)
    figure.legend(key, labels, loc="outside lower center", ncols=min(len(key), 8))
    return figure


def _row(times: ReadingTimes, curves: Axes, against: Axes, errors: Axes) -> None:
    fit, data = times.fit, times.fit.data
    recorded, clock = data.numbers("time"), unit_after(data.unit("time")).strip()
    problem, values = fit.carried_to(None, 100)
    noise, expected = problem.noise_scale(values).mean(axis=0), problem.predict(values).mean(axis=0)
    every, end = fit.problem.tracks.observed_rows(), data.largest("time")
    for rows, colour in zip(every, curve_colours(len(every)), strict=True):
        for part, face in ((rows[times.kept[rows]], colour), (rows[~times.kept[rows]], "none")):
            style = {"color": colour, "markerfacecolor": face, "markersize": 3, "markeredgewidth": 0.5}
            curves.plot(recorded[part], times.product[part], "o", **style)
            against.plot(recorded[part], times.predicted[part], "o", **style)
            errors.plot(recorded[part], np.abs(times.predicted - recorded)[part], "o", **style)
        if len(rows) > 1:
            slope = np.maximum(np.gradient(expected[rows], recorded[rows]), 1e-3 * noise[rows] / end)
            errors.plot(recorded[rows], noise[rows] / slope, color=colour, linewidth=1)
    against.axline((0, 0), slope=1, color=GREY, linewidth=0.8, zorder=0)
    curves.set(xlabel=axis_label(data, "time"), ylabel=axis_label(data, data.response))
    curves.set_title(shortened(fit.name), loc="left", weight="bold")
    in_unit = f" ({clock})" if clock else ""
    against.set(xlabel=f"recorded time{in_unit}", ylabel=f"predicted time{in_unit}")
    errors.set(xlabel=f"recorded time{in_unit}", ylabel=f"error in the time{in_unit}", yscale="log")
    errors.set_ylim(1e-4 * end, 3 * end)
    errors.yaxis.set_major_formatter("{x:g}")
