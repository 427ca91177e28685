"""The wells where they sat on the plate, so that an edge or a bad channel of a pipette shows."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import EllipseCollection
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from halfmax.analysis.goodness import mean_prediction
from halfmax.arrays import Floats
from halfmax.data.bench.well_roles import BLANK, EXCLUDED, HIGH, LOW, STANDARD
from halfmax.data.dataset import REPEATS, rows_by_label
from halfmax.data.wells import row_letters, well_column, well_name
from halfmax.errors import InputError
from halfmax.inference.fit import Fit
from halfmax.reporting.figures.marks import of_one_model, residuals_of
from halfmax.reporting.figures.style import GREY, INK, PALE, WIDTH, key_above, new_figure
from halfmax.reporting.figures.wells import PLACES, plate_size
from halfmax.reporting.phrases import shortened

MOST_PLATES = 4
_MARKS = {EXCLUDED: "x", BLANK: "_", STANDARD: "+", HIGH: "2", LOW: "1"}


@of_one_model
def plate_figure(fit: Fit) -> Figure:
    """How far each well lies from the fit, with the blanks, the standards and the wells that were left out."""
    data = fit.data
    if (column := well_column(data)) is None:
        raise InputError("A plate map needs wells named like A1, in a 'well' or 'curve' column.")
    departures, label, least = _departures(fit)
    level = "+".join(name for name in (*REPEATS, *data.groups) if name in data.columns and data.varies(name))
    wells = data.labels(column)
    is_one = not level or len(set(wells)) == len(set(wells + ", " + data.labels(level)))
    plates = (
        {"": np.arange(len(data))} if is_one else dict(list(rows_by_label(data.labels(level)).items())[:MOST_PLATES])
    )
    scale = ScalarMappable(Normalize(-(most := max(least, np.abs(departures[data.fitted]).max())), most), "RdBu_r")
    roles = dict(fit.unfitted_wells) if is_one else {}
    across, down = min(len(plates), 2), -(-len(plates) // 2)
    figure = new_figure(WIDTH, 4.6 if len(plates) == 1 else 0.4 + 2.6 * down)
    top = 1 - 0.65 / figure.get_figheight()
    figure.subplots_adjust(left=0.06, right=0.84, top=top, bottom=0.03, wspace=0.14, hspace=0.3)
    for index, (name, rows) in enumerate(plates.items()):
        axes, rows = figure.add_subplot(down, across, index + 1), rows[data.fitted[rows]]
        by_well = {
            str(well_name(well)): departures[rows[own]].mean() for well, own in rows_by_label(wells[rows]).items()
        }
        _draw_plate(axes, by_well, roles, scale)
        axes.set_title(shortened(f"{level.replace('+', ', ')} {name}" if name else "", 40), pad=18)
    figure.colorbar(scale, figure.add_axes((0.87, 0.15 * top, 0.018, 0.7 * top)), label=label).outline.set_visible(
        False
    )
    if key := {
        role: Line2D([], [], marker=mark, linestyle="", color=INK)
        for role, mark in _MARKS.items()
        if role in roles.values()
    }:
        key_above(figure, key)
    return figure


def _departures(fit: Fit) -> tuple[Floats, str, float]:
    """For each row; their name; and the least that the colours span, so that a quiet plate looks quiet."""
    if not fit.model.effects:
        return residuals_of(fit, mean_prediction(fit), in_sds=True), "mean residual (sds of the noise)", 3
    # A well's own factors have taken up its residual.
    own = fit.wells(draws=100)
    factor = (own["well_gain"] * own.get("well_enzyme", 1)).mean(axis=0)
    return 100 * (factor - 1)[fit.problem.tracks.well_of_row], "activity, against a typical well (%)", 10


def _place(well: str) -> tuple[int, int]:
    """As x and y."""
    return PLACES[well][::-1]


def _draw_plate(axes: Axes, values: Mapping[str, float], roles: Mapping[str, str], scale: ScalarMappable) -> None:
    rows, columns = plate_size([*values, *roles])
    wells = [f"{row_letters(row)}{column + 1}" for row in range(rows) for column in range(columns)]
    faces = scale.to_rgba(np.array([values.get(well, np.nan) for well in wells]))
    edges = [GREY if well in values or well in roles else PALE for well in wells]
    discs = EllipseCollection(
        0.82, 0.82, 0, units="xy", offsets=list(map(_place, wells)), offset_transform=axes.transData
    )
    discs.set(facecolor=faces, edgecolor=edges, linewidth=0.6)
    axes.add_collection(discs)
    for role, mark in _MARKS.items():
        if places := [_place(well) for well, own in roles.items() if own == role and well not in values]:
            axes.plot(*np.transpose(places), mark, color=INK, markersize=96 / columns)
    step = 1 + (columns > 24)
    axes.set_xticks(range(0, columns, step), [str(each + 1) for each in range(0, columns, step)])
    axes.set_yticks(range(0, rows, step), [row_letters(each) for each in range(0, rows, step)])
    axes.set(xlim=(-0.6, columns - 0.4), ylim=(rows - 0.4, -0.6), aspect="equal", frame_on=False)
    axes.tick_params(length=0, labeltop=True, labelbottom=False, labelsize=8.5 if columns == 12 else 6.5)
