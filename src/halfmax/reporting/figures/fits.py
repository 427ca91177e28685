"""The fit."""

from itertools import takewhile
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullFormatter

from halfmax.arrays import Floats, Integers
from halfmax.data.dataset import Dataset, Status, number_levels
from halfmax.inference.estimates import variables
from halfmax.inference.fit import Fit
from halfmax.models.noise import white_scale
from halfmax.reporting.figures.bands import is_logarithmic, series_of, x_column
from halfmax.reporting.figures.style import GREY, MODEL_COLOURS, curve_colours, logarithmic_x, styled
from halfmax.reporting.figures.style import RED as _RED
from halfmax.reporting.phrases import axis_label, pretty_unit, shortened

_MOST_IN_LEGEND = 12
_MOST_VECTOR_POINTS = 1500
_MARKERS = {
    Status.OBSERVED: "o",
    Status.ABOVE: "^",
    Status.BELOW: "v",
    Status.SKIPPED: "o",
    Status.EXACT: "o",
    Status.SPIKE: "o",
}


@styled
def fit_figure(fit: Fit, expected: Floats, signal: str) -> Figure:
    """A signal's readings with the fitted curve and its bands, above the residuals."""
    data, x, every_series = fit.data, x_column(fit), series_of(fit, signal)
    figure = Figure((8.4, 5.2))
    top, bottom = figure.subplots(2, 1, sharex=True, height_ratios=(3, 1), gridspec_kw={"hspace": 0.08})
    figure.subplots_adjust(left=0.1, right=0.76, top=0.96, bottom=0.1)
    count = len(every_series)
    # With few series each has its own colour and name. With many, replicates share theirs.
    names, shade = number_levels(
        np.array([each.label if count <= _MOST_IN_LEGEND else each.conditions for each in every_series])
    )
    palette = curve_colours(len(names))
    colours = [palette[index] for index in shade]
    crowded = sum(len(series.rows) for series in every_series) > _MOST_VECTOR_POINTS
    size = 4.5 if len(data) < 150 else 2.2 if not crowded else 1.2
    drift = fit.drift() if fit.model.effects and count <= 2 * _MOST_IN_LEGEND else None
    residuals, residual_name = _residuals(fit, expected)
    for series, colour in zip(every_series, colours, strict=True):
        for band, alpha in ((series.predictive, 0.13), (series.credible, 0.3)):
            top.fill_between(
                series.grid,
                *band,
                color=colour,
                alpha=alpha * min(1, 6 / count) ** 0.5,
                linewidth=0,
                rasterized=crowded,
            )
        top.plot(
            series.grid,
            series.line,
            color=colour,
            linewidth=1.2 if count <= _MOST_IN_LEGEND else 0.6,
            rasterized=crowded,
        )
        style = {"color": colour, "markersize": size, "rasterized": crowded}
        _points(top, data, series.rows, x, data.readings, style)
        rows = series.rows[data.fitted[series.rows]]
        rows = rows[np.argsort(data.numbers(x)[rows])]
        _points(bottom, data, rows, x, residuals, style)
        if drift is not None:
            bottom.plot(data.numbers(x)[rows], drift[rows], color=colour, linewidth=0.8)
    bottom.axhline(0, color=GREY, linewidth=0.8, zorder=0)
    top.set_ylabel(axis_label(data, signal))
    if fit.model.errors.name == "log-normal":
        _logarithmic_y(top, data.readings[data.fitted & data.of_signal(signal)])
    bottom.set(xlabel=axis_label(data, x), ylabel=residual_name)
    if is_logarithmic(data, x):
        logarithmic_x(bottom, data.numbers(x))

    key: list[Any] = [Patch(color=GREY, alpha=0.43, linewidth=0), Patch(color=GREY, alpha=0.13, linewidth=0)]
    labels = ["95% for the curve", "95% for a reading"]
    if np.isin(data.status, (Status.SKIPPED, Status.EXACT, Status.SPIKE)).any():
        key.append(Line2D([], [], marker="o", linestyle="", color=GREY, markerfacecolor="none", markersize=4.5))
        labels.append("not fitted")
    # What all the names start with is said once.
    lead = _shared_words(names) if max(map(len, names)) > 20 else ""
    if lead:
        key.append(Patch(alpha=0))
        labels.append(shortened(lead, 22))
    for position in np.unique(np.linspace(0, len(names) - 1, _MOST_IN_LEGEND).round().astype(int))[::-1]:
        if (label := str(names[position]).removeprefix(lead).strip()) and count > 1:
            key.append(Line2D([], [], color=palette[position], marker="o", markersize=4))
            labels.append(shortened(label, 22))
    top.legend(key, labels, loc="upper left", bbox_to_anchor=(1.01, 1))
    return _marked_if_failed(figure, fit)


def _shared_words(names: list[str]) -> str:
    columns = zip(*(name.split()[:-1] for name in names), strict=False)
    return " ".join(words[0] for words in takewhile(lambda words: len(set(words)) == 1, columns))


def _residuals(fit: Fit, expected: Floats) -> tuple[Floats, str]:
    """Where the noise grows with the reading by its very kind, they are scaled by it."""
    errors, readings = fit.model.errors, fit.data.readings
    # A limit that the fit lies beyond is met, however far beyond.
    readings = np.where(fit.data.status == Status.ABOVE, np.maximum(readings, expected), readings)
    readings = np.where(fit.data.status == Status.BELOW, np.minimum(readings, expected), readings)
    if errors.is_additive:
        return readings - expected, "residual"
    scale = white_scale(errors, expected, fit.problem.terms(np.median(fit.values, axis=0)))
    return (readings - expected) / scale, "residual (sds)"


def _logarithmic_y(axes: Axes, readings: Floats) -> None:
    if readings.max() > 30 * readings.min():
        axes.set(yscale="log", ylim=(readings.min() / 3, readings.max() * 2))
        axes.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
        axes.yaxis.set_minor_formatter(NullFormatter())


def _points(axes: Axes, data: Dataset, rows: Integers, x: str, y: Floats, style: dict[str, Any]) -> None:
    for status, marker in _MARKERS.items():
        if len(chosen := rows[data.status[rows] == status]):
            hollow = (
                {"markerfacecolor": "none", "markeredgewidth": 0.6} if status > Status.BELOW else {"markeredgewidth": 0}
            )
            axes.plot(data.numbers(x)[chosen], y[chosen], marker, **style, **hollow)


@styled
def posterior_figure(fit: Fit) -> Figure:
    """Each shared parameter's posterior. With NUTS each chain has its own outline, and they should agree."""
    shown = [
        each
        for each in variables(fit.problem)
        if each.name in fit.problem.layout.blocks and each.per in (None, fit.model.group)
    ]
    shown = [each for each in shown if each.role == "constant" or not fit.model.effects]
    columns = min(max(len(shown), 3), 5 if len(shown) == 5 else 4)
    rows = -(-len(shown) // columns) or 1
    figure = Figure((8.4, 1.75 * rows))
    figure.subplots_adjust(left=0.03, right=0.97, top=1 - 0.12 / rows, bottom=0.3 / rows, hspace=0.6)
    for position, variable in enumerate(shown):
        axes, draws = figure.add_subplot(rows, columns, position + 1), fit.draws[variable.name]
        low, high = np.quantile(draws, [0.002, 0.998])
        logarithmic = low > 0 and high > 30 * low
        edges = (np.geomspace if logarithmic else np.linspace)(low, high if high > low else low + 1, 31)
        groups = np.moveaxis(np.atleast_3d(draws), -1, 0)
        for own, colour in zip(groups, curve_colours(len(groups)), strict=True):
            axes.stairs(np.histogram(own, edges)[0] / len(draws), edges, fill=True, color=colour, alpha=0.3)
        has_chains = fit.diagnostics.method == "nuts" and not variable.levels
        for chain, colour in zip(draws, MODEL_COLOURS if has_chains else (), strict=False):
            axes.stairs(np.histogram(chain, edges)[0], edges, color=colour, linewidth=0.7)
        axes.xaxis.set_major_locator(MaxNLocator(3))
        if logarithmic:
            logarithmic_x(axes, edges)
            axes.locator_params(axis="x", numticks=4)
        axes.set(xlabel=variable.name + (f" ({pretty_unit(variable.unit)})" if variable.unit else ""), yticks=[])
        axes.spines["left"].set_visible(False)
    return _marked_if_failed(figure, fit)


def _marked_if_failed(figure: Figure, fit: Fit) -> Figure:
    if not fit.diagnostics.passed:
        figure.text(0.99, 0.995, "FAILED diagnostics", color=_RED, weight="bold", ha="right", va="top")
    return figure
