"""The data as they were understood, before any fit."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from halfmax.arrays import Floats, Integers
from halfmax.data.dataset import CONCENTRATIONS, REPEATS, SIGNAL, UNIT, Dataset, Status, number_levels, rows_by_label
from halfmax.data.joining import with_curve_names
from halfmax.data.wells import row_letters, well_column, well_name
from halfmax.errors import InputError, printable
from halfmax.inference.sample import evenly
from halfmax.reporting.figures.style import (
    BLUE,
    GREY,
    PALE,
    WIDTH,
    StyledFigure,
    curve_colours,
    grid,
    logarithmic_if_wide,
    new_figure,
    styled,
)
from halfmax.reporting.figures.wells import PLACES, plate_size
from halfmax.reporting.phrases import axis_label, shortened

_CONDITIONS = (*CONCENTRATIONS, "dose", "ligand", "ph")
_MOST_KEYS, _MOST_PANELS, _MOST_VECTOR_MARKS = 12, 6, 5_000


def is_bare_plate(table: Dataset) -> bool:
    """Whether its readings are by well, with nothing on what the wells hold."""
    return not set(_CONDITIONS) & set(table.columns) and well_column(table) is not None


def varying_labels(table: Dataset) -> list[str]:
    """The columns of names, such as a variant, that tell its rows apart."""
    names = [name for name in table.names if name not in (*REPEATS, "curve", "well", SIGNAL, UNIT)]
    return [name for name in names if not _is_numeric(table, name) and 1 < table.count(name) < table.fitted.sum()]


@styled
def data_figure(table: Dataset) -> Figure:
    """Rates against their concentration, curves against time, or a plate with no layout well by well."""
    table = table.take(np.isfinite(table.readings))
    if not len(table):
        raise InputError(f"{table.source} has no readings to draw.")
    if is_bare_plate(table):
        return _plate(table)
    signals = list(table.signals)[:_MOST_PANELS]
    key = _key_column(table)
    margins = (0.9, 1.5 if key else 0.25, 0.55, 0.15)
    figure, panels = grid(
        len(signals), min(len(signals), 2), 3.3 if len(signals) == 1 else 2.2, margins=margins, gap=0.8
    )
    levels, index = _levels(table, key)
    colours = np.array(curve_colours(len(levels)))
    for axes, signal in zip(panels, signals, strict=True):
        rows = table.of_signal(signal)
        (_curves if table.has_curves else _points)(axes, table.take(rows), colours[index[rows]])
        axes.set_ylabel(printable(axis_label(table, signal)))
    if key:
        shown = evenly(len(levels), _MOST_KEYS)[::-1]
        figure.legend(
            [Line2D([], [], color=colours[each], marker="o", linestyle="") for each in shown],
            [shortened(levels[each], 16) for each in shown],
            title=shortened(axis_label(table, key), 20),
            loc="upper right",
            alignment="left",
        )
    return figure


def _across(table: Dataset) -> str | None:
    """The column of numbers that has the most levels, among the concentrations if any varies."""
    if table.has_curves:
        return "time"
    numeric = [name for name in table.names if name != table.response and _is_numeric(table, name)]
    known = [name for name in numeric if name in _CONDITIONS and table.varies(name)]
    return max(known or numeric, key=table.count, default=None)


def _is_numeric(table: Dataset, name: str) -> bool:
    try:
        return bool(np.isfinite(table.numbers(name)).any())
    except InputError:
        return False


def _key_column(table: Dataset) -> str | None:
    """What the colours tell apart."""
    across, last = _across(table), [*REPEATS, "curve"] if table.has_curves else REPEATS
    labels = [name for name in varying_labels(table) if table.count(name) <= _MOST_KEYS]
    names = (name for name in (*_CONDITIONS, *labels, *last) if name in table.columns and name != across)
    return next((name for name in names if len(set(table.labels(name))) > 1), None)


def _levels(table: Dataset, key: str | None) -> tuple[list[str], Integers]:
    if key is None:
        return [""], np.zeros(len(table), dtype=np.int64)
    if table.columns[key].values.dtype == object:
        return number_levels(table.labels(key))
    values, index = np.unique(table.numbers(key), return_inverse=True)
    return [f"{value:.4g}" if np.isfinite(value) else "none" for value in values], index


def _points(axes: Axes, table: Dataset, colours: np.ndarray) -> None:
    across = _across(table)
    x = table.numbers(across) if across else table.lines.astype(float)
    _marks(axes, table, x, colours, 34 if len(table) < 200 else 14)
    logarithmic_if_wide(axes, x[np.isfinite(x)])
    # On a log scale a hyperbola looks sigmoidal.
    scale = "" if axes.get_xscale() == "linear" else ", on a log scale"
    axes.set_xlabel((printable(axis_label(table, across)) if across else table.row_word) + scale)


def _marks(axes: Axes, table: Dataset, x: Floats, colours: np.ndarray, size: float) -> None:
    """Readings that are left out are hollow, and those beyond the reader's range point that way."""
    style: dict[str, Any] = {"s": size, "rasterized": len(table) > _MOST_VECTOR_MARKS}
    for status, marker in ((Status.OBSERVED, "o"), (Status.ABOVE, "^"), (Status.BELOW, "v")):
        if (rows := table.status == status).any():
            axes.scatter(x[rows], table.readings[rows], color=colours[rows], marker=marker, linewidths=0, **style)
    if (rows := ~table.fitted).any():
        axes.scatter(x[rows], table.readings[rows], facecolors="none", edgecolors=GREY, linewidths=0.6, **style)


def _tracks(table: Dataset, column: str) -> dict[str, Integers]:
    time = table.numbers("time")
    return {label: rows[np.argsort(time[rows])] for label, rows in rows_by_label(table.labels(column)).items()}


def _curves(axes: Axes, table: Dataset, colours: np.ndarray) -> None:
    time, tracks = table.numbers("time"), list(_tracks(with_curve_names(table), "curve").values())
    lines = [np.column_stack([time[rows], table.readings[rows]]) for rows in tracks]
    first_rows = [rows[0] for rows in tracks]
    is_dense = len(table) > _MOST_VECTOR_MARKS
    axes.add_collection(
        LineCollection(lines, colors=colours[first_rows], linewidths=0.7, alpha=0.7, rasterized=is_dense)
    )
    _marks(axes, table, time, colours, 22 if len(table) < 150 else 8 if len(table) < 1000 else 3)
    axes.set_xlabel(printable(axis_label(table, "time")))


def _plate(table: Dataset) -> StyledFigure:
    """All wells share one pair of axes, since 384 of their own would take many seconds to draw."""
    column = well_column(table) or ""
    wells = _tracks(table, column) if table.has_curves else rows_by_label(table.labels(column))
    names = [str(well_name(label)) for label in wells]
    spots, (height, width) = np.array([PLACES[name] for name in names]), plate_size(names)
    figure = new_figure(WIDTH, 4.9)
    axes = figure.add_axes((0.075, 0.075, 0.915 if table.has_curves else 0.8, 0.865))
    reading = printable(axis_label(table, table.response))
    if table.has_curves:
        time, across = table.numbers("time"), _shares(table.numbers("time"))
        up = _shares(table.readings)
        lines = [
            np.column_stack([left + 0.08 + 0.84 * across[rows], top + 0.92 - 0.84 * up[rows]])
            for (top, left), rows in zip(spots, wells.values(), strict=True)
        ]
        axes.add_collection(LineCollection(lines, colors=BLUE, linewidths=14 / width))
        axes.set_xlabel(f"in each well: {printable(axis_label(table, 'time'))} from {_span(time)}")
        axes.set_ylabel(f"{reading} from {_span(table.readings)}")
    else:
        means = np.full((height, width), np.nan)
        means[tuple(spots.T)] = [table.readings[rows].mean() for rows in wells.values()]
        figure.colorbar(axes.pcolormesh(means), figure.add_axes((0.89, 0.075, 0.018, 0.865)), label=reading)
    axes.hlines(range(height + 1), 0, width, PALE, linewidth=0.7, clip_on=False)
    axes.vlines(range(width + 1), 0, height, PALE, linewidth=0.7, clip_on=False)
    axes.set(xlim=(0, width), ylim=(height, 0), frame_on=False)
    axes.set_xticks(np.arange(width) + 0.5, [str(each + 1) for each in range(width)])
    axes.set_yticks(np.arange(height) + 0.5, [row_letters(each) for each in range(height)])
    axes.tick_params(length=0, labeltop=True, labelbottom=False, labelsize=8.5 if width < 48 else 6)
    return figure


def _shares(values: Floats) -> Floats:
    return (values - values.min()) / (np.ptp(values) or 1)


def _span(values: Floats) -> str:
    return f"{values.min():.4g} to {values.max():.4g}"
