"""The readings with the fit: all together, each curve alone, and what is left over."""

import re

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from halfmax.analysis.goodness import mean_prediction, r_squared
from halfmax.arrays import Floats
from halfmax.inference.fit import Fit
from halfmax.reporting.digits import r_squared_text
from halfmax.reporting.figures import marks
from halfmax.reporting.figures.bands import Series, excluded_points, is_logarithmic, prior_curves, series_of, x_column
from halfmax.reporting.figures.style import (
    BLUE,
    GREY,
    INK,
    WIDTH,
    grid,
    key_above,
    logarithmic_x,
    new_figure,
    plain_ticks,
)
from halfmax.reporting.phrases import axis_label, shortened, unit_after, with_unit

# Beyond this many panels there is no room for each to have its own scale.
MOST_OWN_SCALES = 24

type Window = tuple[tuple[float, float], tuple[float, float]]


@marks.of_one_model
def fit_figure(fit: Fit, *, signal: str | None = None) -> Figure:
    """The readings with the fitted curves and their 95% bands, above the residuals."""
    data, signal, name = fit.data, marks.signal_meant(fit, signal), x_column(fit)
    every, x = series_of(fit, signal), data.numbers(name)
    figure = new_figure(WIDTH, 4.9)
    top, bottom = figure.subplots(2, 1, sharex=True, height_ratios=(3.2, 1), gridspec_kw={"hspace": 0.08})
    figure.subplots_adjust(left=0.1, right=0.77, top=0.96, bottom=0.105)
    count = sum(len(series.rows) for series in every)
    figure.is_dense = crowded = count > marks.MOST_VECTOR_POINTS
    style = {"markersize": marks.point_size(count), "rasterized": crowded}
    drift = fit.drift() if fit.model.effects and len(every) <= MOST_OWN_SCALES else None
    # Where the noise grows with the reading by its very kind, the residuals are scaled by it.
    in_sds = not fit.model.errors.is_additive
    residuals = marks.residuals_of(fit, mean_prediction(fit), in_sds=in_sds)
    colours, key = marks.series_colours(every)
    excluded = excluded_points(fit, signal)
    for series, colour in zip(every, colours, strict=True):
        marks.draw_bands(top, series, colour, fade=min(1, 6 / len(every)) ** 0.5, rasterized=crowded)
        marks.draw_points(top, data, series.rows, x, data.readings, color=colour, **style)
        if series.label in excluded:
            marks.draw_hollow(top, excluded.pop(series.label), color=colour, **style)
        rows = series.rows[data.fitted[series.rows]]
        rows = rows[np.argsort(x[rows])]
        marks.draw_points(bottom, data, rows, x, residuals, color=colour, **style)
        if drift is not None:
            bottom.plot(x[rows], drift[rows], color=colour, linewidth=0.8)
    for points in excluded.values():
        marks.draw_hollow(top, points, color=GREY, **style)
    bottom.axhline(0, color=GREY, linewidth=0.8, zorder=0)
    top.set_ylabel(axis_label(data, signal))
    if fit.model.errors.name == "log-normal":
        _logarithmic_y(top, data.readings[data.fitted & data.of_signal(signal)])
    unit = "sds" if in_sds else unit_after(data.signals[signal]).strip()
    bottom.set(xlabel=axis_label(data, name), ylabel=f"residual\n({unit})" if unit else "residual")
    if is_logarithmic(data, name):
        logarithmic_x(bottom, x)
    marks.key_beside(top, marks.band_key(fit) | key)
    return figure


@marks.of_one_model
def curves_figure(fit: Fit, *, signal: str | None = None, zoom: bool = False) -> Figure:
    """A panel for each curve, with its R². With `zoom`, the end of each, magnified on one common scale."""
    data, signal, name = fit.data, marks.signal_meant(fit, signal), x_column(fit)
    every, x, excluded = series_of(fit, signal), data.numbers(name), excluded_points(fit, signal)
    is_many = len(every) > MOST_OWN_SCALES
    # A curve's R² covers all its signals, and a panel shows one.
    shares = r_squared(fit, mean_prediction(fit)).by_curve if len(data.signals) == 1 else {}
    columns = (
        12 if len(every) > 48 else 8 if is_many else 4 if len(every) > 9 or len(every) == 4 else min(3, len(every))
    )
    figure, panels = grid(
        len(every),
        columns,
        min(1.5, 6 / columns),
        margins=(0.45 if is_many and not zoom else 0.8, 0.15, 0.6, 0.5),
        gap=0.16 if is_many else 0.5,
    )
    figure.is_dense = sum(len(series.rows) for series in every) > marks.MOST_VECTOR_POINTS
    window = _end_window(every) if zoom else None
    style = {"markersize": 1.1 if is_many else 2.2 if data.has_curves else 3.5}
    for index, (series, axes, colour) in enumerate(zip(every, panels, marks.series_colours(every)[0], strict=True)):
        end = series.line[-1] if zoom else 0.0
        marks.draw_bands(axes, series.lowered(end), colour)
        marks.draw_points(axes, data, series.rows, x, data.readings - end, color=colour, **style)
        if series.label in excluded:
            marks.draw_hollow(axes, excluded[series.label] - [[0], [end]], color=colour, **style)
        _title(axes, series, columns, None if window or is_many else shares.get(series.label))
        axes.xaxis.set_major_locator(MaxNLocator(2 if is_many else 4))
        axes.yaxis.set_major_locator(MaxNLocator(3 if is_many else 4))
        if window:
            axes.set(xlim=window[0], ylim=window[1])
            axes.yaxis.set_visible(index % columns == 0)
        elif is_many:
            axes.yaxis.set_visible(False)
            _in_free_corner(axes, series, f"{series.line.max():.3g}", 6)
        if is_many:
            axes.xaxis.set_visible(index >= len(every) - columns)
            axes.tick_params(labelsize=7)
        if is_logarithmic(data, name) and not zoom:
            logarithmic_x(axes, x)
    figure.supxlabel(axis_label(data, name), size=9.5, y=0.08 / figure.get_figheight())
    scale = ", less the fit's last value" if zoom else ", up to the number in each panel" if is_many else ""
    figure.supylabel(axis_label(data, signal) + scale, size=9.5, x=0.01)
    key_above(figure, marks.band_key(fit))
    return figure


def _end_window(every: list[Series]) -> Window:
    """A few widths of the bands high, or a typical curve's last quarter; and as long as that curve is in view."""
    ends = [each.lowered(each.line[-1]) for each in every]
    width = np.nanmax([np.ptp(each.predictive[:, -1]) for each in ends])
    lasts = [each.line[each.grid >= each.grid[-1] - np.ptp(each.grid) / 4] for each in ends]
    reach = max(4 * width, float(np.median([np.ptp(each) for each in lasts])))
    # A curve that rises and falls is in view at its start too, which is not its end.
    seen = [each.grid[np.logical_and.accumulate(~(np.abs(each.line[::-1]) > reach))[::-1]] for each in ends]
    first = min(
        float(np.median([each.min() for each in seen])), max(each.grid[-1] - np.ptp(each.grid) / 4 for each in ends)
    )
    heights = np.clip(np.concatenate([each.line[each.grid >= first] for each in ends]), -reach, reach)
    return _padded(np.array([first, max(each.grid[-1] for each in ends)])), _padded(np.append(heights, [-width, width]))


def _padded(values: Floats) -> tuple[float, float]:
    low, high = values[np.isfinite(values)].min(), values[np.isfinite(values)].max()
    return low - 0.04 * (high - low), high + 0.04 * (high - low) + 1e-300


def _title(axes: Axes, series: Series, columns: int, share: float | None) -> None:
    room, amounts = 108 // columns, ", ".join(re.findall(r"(?<= )[\d.][^,]*", series.conditions))
    # A curve that is named after its concentration needs no more.
    tells_more = series.conditions != series.label and amounts and not series.label.startswith(amounts.split()[0])
    longer = [f"{series.label}: {each}" for each in (series.conditions, amounts) if tells_more and columns < 12]
    title = next((each for each in longer if len(each) <= room), series.label)
    axes.set_title(shortened(title, room + 2), size=6.5 if columns > 4 else 8.5, pad=2 if columns > 4 else 5)
    if share is not None:
        _in_free_corner(axes, series, f"R² {r_squared_text(share)}", 8)


def _in_free_corner(axes: Axes, series: Series, text: str, size: float) -> None:
    """At the right: below a curve that ends high, and above one that ends low."""
    ends_low = series.line[-1] < series.line.min() + np.ptp(series.line) / 2
    y, side = (0.97, "top") if ends_low else (0.04, "bottom")
    axes.text(0.97, y, text, size=size, color=GREY, ha="right", va=side, transform=axes.transAxes)


@marks.of_one_model
def residuals_figure(fit: Fit, *, signal: str | None = None) -> Figure:
    """Readings minus the fit: as they are, and scaled by each curve's substrate, or else by the noise."""
    data, signal, name = fit.data, marks.signal_meant(fit, signal), x_column(fit)
    every, x, expected = series_of(fit, signal), data.numbers(name), mean_prediction(fit)
    raw, unit = marks.residuals_of(fit, expected), data.signals[signal]
    scaled, scale_name = marks.residuals_of(fit, expected, in_sds=True), "sds of the noise"
    if data.has_curves and "substrate" in fit.columns and signal == "product":
        own = data.unit("substrate")
        if factor := own.factor_to(unit) if own and unit else 1.0:
            substrate = factor * data.numbers("substrate")
            scaled, scale_name = 100 * raw / np.where(substrate > 0, substrate, np.nan), "% of the substrate"
    colours, key = marks.series_colours(every)
    figure, panels = grid(2, 2, 2.4, margins=(0.8, 1.85 if key else 0.2, 0.55, 0.2), gap=0.8)
    count = sum(len(series.rows) for series in every)
    figure.is_dense = count > marks.MOST_VECTOR_POINTS
    for axes, y, shown in zip(panels, (raw, scaled), (unit_after(unit), scale_name), strict=True):
        for series, colour in zip(every, colours, strict=True):
            rows = series.rows[data.fitted[series.rows]]
            marks.draw_points(axes, data, rows, x, y, color=colour, markersize=marks.point_size(count))
        axes.axhline(0, color=GREY, linewidth=0.8, zorder=0)
        axes.set(xlabel=axis_label(data, name), ylabel=with_unit("residual", shown))
        if is_logarithmic(data, name):
            logarithmic_x(axes, x)
    marks.key_beside(panels[1], key)
    return figure


@marks.of_one_model
def prior_figure(fit: Fit, *, signal: str | None = None) -> Figure:
    """Curves that the priors allow before any data, for the series that rises highest, with its readings."""
    data, signal, name = fit.data, marks.signal_meant(fit, signal), x_column(fit)
    series = max(series_of(fit, signal), key=lambda each: np.ptp(each.line))
    curves, readings = prior_curves(fit, series), data.readings[series.rows[data.fitted[series.rows]]]
    figure, [axes] = grid(1, 1, 2.3, margins=(0.84, 1.93, 0.55, 0.3))
    axes.plot(series.grid, curves.T, color=BLUE, alpha=0.25, linewidth=0.8)
    size = marks.point_size(len(series.rows))
    marks.draw_points(axes, data, series.rows, data.numbers(name), data.readings, color=INK, markersize=size)
    reach = np.ptp(np.append(readings, 0)) or 1
    low, high = min(0, readings.min()), max(0, readings.max())
    axes.set(xlabel=axis_label(data, name), ylabel=axis_label(data, signal))
    axes.set_ylim(max(low - reach, min(low, np.nanmin(curves, initial=low)) - 0.05 * reach), high + 1.5 * reach)
    axes.set_title(shortened(series.conditions or series.label, 70))
    if is_logarithmic(data, name):
        logarithmic_x(axes, data.numbers(name))
    key = {"drawn from the priors": Line2D([], [], color=BLUE, alpha=0.5)}
    marks.key_beside(axes, key | {"readings": Line2D([], [], color=INK, marker="o", linestyle="", markersize=4)})
    return figure


def _logarithmic_y(axes: Axes, readings: Floats) -> None:
    if readings.max() > 30 * readings.min():
        axes.set(yscale="log", ylim=(readings.min() / 3, readings.max() * 2))
        plain_ticks(axes.yaxis)
