"""When a well reaches a target, and how an error in the product becomes an error in the time."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from halfmax.analysis.reading_times import ReadingTimes
from halfmax.analysis.timing import Target, Time, product_and_time_units
from halfmax.inference.fit import Fit
from halfmax.reporting.figures.marks import MOST_IN_KEY, MOST_VECTOR_POINTS
from halfmax.reporting.figures.style import BLUE, GREY, WIDTH, curve_colours, grid, key_above, new_figure, styled
from halfmax.reporting.phrases import axis_label, shortened, unit_after, with_unit
from halfmax.reporting.times_text import well_asked

_MOST_MODELS = 4


@styled
def time_figure(analyses: Sequence[ReadingTimes]) -> Figure:
    """A row for each model: its curves with the cut, predicted against recorded time, and the time's error."""
    shown = analyses[:_MOST_MODELS]
    figure = new_figure(WIDTH, 0.6 + 2.5 * len(shown), layout="constrained")
    figure.is_dense = len(shown[0].fit.data) > MOST_VECTOR_POINTS
    for times, row in zip(shown, figure.subplots(len(shown), 3, squeeze=False), strict=True):
        _row(times, *row)
    key = [Line2D([], [], marker="o", linestyle="", color=GREY, markerfacecolor=face) for face in (GREY, "none")]
    key.append(Line2D([], [], color=GREY))
    labels = ["kept", "cut off as plateau", "time error that one sd of noise makes"]
    names = shown[0].fit.problem.tracks.wells
    if len(names) <= MOST_IN_KEY:
        key += [Line2D([], [], color=colour, marker="o") for colour in curve_colours(len(names))]
        labels += map(shortened, names)
    figure.legend(key, labels, loc="outside lower center", ncols=min(len(key), 4 if len(key) < 9 else 5))
    return figure


def _row(times: ReadingTimes, curves: Axes, against: Axes, errors: Axes) -> None:
    fit, data = times.fit, times.fit.data
    recorded, clock = data.numbers("time"), unit_after(data.unit("time"))
    problem, values = fit.carried_to(None, 100)
    noise, expected = problem.noise_scale(values).mean(axis=0), problem.predict(values).mean(axis=0)
    every, end = fit.problem.tracks.observed_rows(), data.largest("time")
    for rows, colour in zip(every, curve_colours(len(every)), strict=True):
        for part, face in ((rows[times.kept[rows]], colour), (rows[~times.kept[rows]], "none")):
            style = {
                "color": colour,
                "markerfacecolor": face,
                "markersize": 2.6 if len(data) <= MOST_VECTOR_POINTS else 1.4,
                "markeredgewidth": 0.5,
            }
            curves.plot(recorded[part], times.product[part], "o", **style)
            against.plot(recorded[part], times.predicted[part], "o", **style)
            errors.plot(recorded[part], np.abs(times.predicted - recorded)[part], "o", **style)
        if len(rows) > 1:
            slope = np.maximum(np.gradient(expected[rows], recorded[rows]), 1e-3 * noise[rows] / end)
            errors.plot(recorded[rows], noise[rows] / slope, color=colour, linewidth=1)
    against.axline((0, 0), slope=1, color=GREY, linewidth=0.8, zorder=0)
    curves.set(xlabel=axis_label(data, "time"), ylabel=axis_label(data, data.response))
    curves.set_title(shortened(fit.name, 80), loc="left", weight="bold")
    against.set(xlabel=with_unit("recorded time", clock), ylabel=with_unit("predicted time", clock))
    errors.set(xlabel=with_unit("recorded time", clock), ylabel=with_unit("error in the time", clock), yscale="log")
    errors.set_ylim(1e-4 * end, 3 * end)
    errors.yaxis.set_major_formatter("{x:g}")


@styled
def target_figure(fit: Fit, target: Target, times: Sequence[Time]) -> Figure:
    """A row for each well. An interval that never ends runs to the edge."""
    figure, [axes] = grid(1, 1, 0.4 + min(0.26, 7 / len(times)) * len(times), margins=(1.9, 0.3, 0.55, 0.4))
    ends = [end for each in times for end in (each.lower, each.median, each.upper) if end is not None]
    edge = 1.1 * max(ends, default=1) or 1
    for row, each in enumerate(times):
        if each.lower is not None:
            axes.plot([each.lower, edge if each.upper is None else each.upper], [row, row], color=BLUE)
        if each.median is None:
            axes.text(edge, row, "never ", ha="right", va="bottom", color=GREY, size=8.5)
        else:
            axes.plot(each.median, row, "o", color=BLUE, markerfacecolor=BLUE if each.window == "usable" else "white")
    product, clock = (unit_after(unit) for unit in product_and_time_units(fit.data, target.signal))
    label = with_unit(f"time to {target.amount:g}{product} of {target.signal}", clock)
    axes.set(xlim=(min([0, *ends]), edge), ylim=(len(times) - 0.4, -0.6), xlabel=label)
    axes.set_yticks(
        range(len(times)), [shortened(well_asked(fit, target, each)) for each in times], size=min(8.5, 400 / len(times))
    )
    key = {"usable": BLUE, "on a plateau, or before the first fitted reading": "white"}
    key_above(
        figure, {name: Line2D([], [], marker="o", color=BLUE, markerfacecolor=face) for name, face in key.items()}
    )
    return figure
