"""Plots that enzymologists read by eye. Nothing is fitted to them."""

import numpy as np
from matplotlib.figure import Figure

from halfmax.errors import InputError
from halfmax.inference.fit import Fit
from halfmax.inference.sample import evenly
from halfmax.reporting.figures import marks
from halfmax.reporting.figures.bands import series_of, x_column
from halfmax.reporting.figures.style import GREY, curve_colours, grid
from halfmax.reporting.phrases import axis_label, unit_after, with_unit

_MOST_SELWYN_PANELS = 6


def suits_lineweaver_burk(fit: Fit) -> bool:
    data = fit.data
    if data.response != "rate" or "substrate" not in fit.columns:
        return False
    return len(set(data.numbers("substrate")[data.observed & (data.readings > 0)]) - {0}) > 2


@marks.of_one_model
def lineweaver_burk_figure(fit: Fit) -> Figure:
    """The reciprocals of the rates and of the substrate, with the fit carried over to them."""
    if not suits_lineweaver_burk(fit):
        raise InputError("A Lineweaver-Burk plot needs initial rates at three or more levels of substrate.")
    data, every = fit.data, series_of(fit, "rate", "substrate")
    substrate = data.numbers("substrate")
    usable = (substrate > 0) & (data.readings > 0)
    x, y = (1 / np.where(usable, values, np.nan) for values in (substrate, data.readings))
    colours, key = marks.series_colours(every)
    figure, [axes] = grid(1, 1, 2.9, margins=(0.84, 1.93, 0.55, 0.2))
    for series, colour in zip(every, colours, strict=True):
        rows, grid_points = series.rows[usable[series.rows]], (series.grid > 0) & (series.line > 0)
        marks.draw_points(axes, data, rows, x, y, color=colour, markersize=marks.point_size(len(data)), clip_on=False)
        axes.plot(1 / series.grid[grid_points], 1 / series.line[grid_points], color=colour, linewidth=1.2)
    axes.set(xlim=(0, 1.05 * np.nanmax(x)), ylim=(0, 1.08 * np.nanmax(y)))
    axes.set(xlabel=f"1 / {axis_label(data, 'substrate')}", ylabel=f"1 / {axis_label(data, 'rate')}")
    marks.key_beside(axes, key)
    return figure


def selwyn_sets(fit: Fit) -> dict[str, list[int]]:
    """Tracks that differ only in their enzyme, by what they share."""
    data, tracks = fit.data, fit.problem.tracks
    if not data.has_curves or data.response != "product" or "enzyme" not in data.columns:
        return {}
    others = [name for name in fit.columns if name != "enzyme"]
    values, enzyme = {name: tracks.numbers(name) for name in others}, tracks.numbers("enzyme")
    groups = tracks.labels(fit.model.group) if fit.model.group else [""] * len(tracks)
    sets: dict[str, list[int]] = {}
    for track in np.flatnonzero(enzyme > 0).tolist():
        parts = [f"{name.replace('_', ' ')} {values[name][track]:.4g}{unit_after(data.unit(name))}" for name in others]
        sets.setdefault(", ".join(filter(None, [groups[track], *parts])), []).append(track)
    return {name: members for name, members in sets.items() if np.ptp(enzyme[members])}


@marks.of_one_model
def selwyn_figure(fit: Fit) -> Figure:
    """Product against enzyme × time. The curves of a stable enzyme coincide; a dying one's fall short at low enzyme."""
    if not (sets := list(selwyn_sets(fit).items())):
        raise InputError("A Selwyn plot needs progress curves that differ only in an 'enzyme' column.")
    sets = [sets[index] for index in evenly(len(sets), _MOST_SELWYN_PANELS)]
    data, tracks, enzyme = fit.data, fit.problem.tracks, fit.data.numbers("enzyme")
    baselines = fit.wells(draws=100).get("offset", np.zeros((1, len(tracks.wells)))).mean(axis=0)
    x, y = enzyme * data.numbers(x_column(fit)), data.readings - baselines[tracks.well_of_row]
    levels = np.unique(enzyme[enzyme > 0])
    colours, key = dict(zip(levels, curve_colours(len(levels)), strict=True)), {}
    figure, panels = grid(
        len(sets), min(len(sets), 2), 2.6 if len(sets) == 1 else 1.8, margins=(0.84, 1.93, 0.55, 0.3), gap=0.8
    )
    figure.is_dense = len(data) > marks.MOST_VECTOR_POINTS
    units = "·".join(unit_after(data.unit(name)).strip() for name in ("enzyme", "time") if data.unit(name))
    for (name, members), axes in zip(sets, panels, strict=True):
        for rows in map(tracks.rows, members):
            marks.draw_points(axes, data, rows, x, y, color=colours[enzyme[rows[0]]], markersize=2.4)
            key[enzyme[rows[0]]] = axes.lines[-1]
        axes.set(xlabel=with_unit("enzyme × time", units), ylabel=axis_label(data, "product"))
        axes.set_title(name[:45], color=GREY)
    named = {f"enzyme {level:.3g}{unit_after(data.unit('enzyme'))}": key[level] for level in sorted(key)[::-1]}
    marks.key_beside(panels[min(len(sets), 2) - 1], dict(list(named.items())[: marks.MOST_IN_KEY]))
    return figure
