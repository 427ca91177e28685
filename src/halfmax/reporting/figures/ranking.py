"""The constants of a batch's series, each in order of size."""

from collections.abc import Mapping

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from halfmax.reporting.batch_text import Ranked
from halfmax.reporting.figures.style import BLUE, ORANGE, grid, key_above, logarithmic_if_wide, styled
from halfmax.reporting.phrases import shortened, with_unit
from halfmax.reporting.symbols import plain_symbol

MOST_NAMED = 40
_MOST_PANELS, _LONGEST_NAME = 9, 18


@styled
def ranking_figure(constants: Mapping[tuple[str, str], Ranked]) -> Figure:
    """A panel for each constant and unit, with a row for each series: its median and its 95% interval."""
    shown = list(constants.items())[:_MOST_PANELS]
    most = max(len(each.names) for _, each in shown)
    is_named, is_dense = most <= MOST_NAMED, most > 150
    longest = max(len(shortened(name, _LONGEST_NAME)) for _, each in shown for name in each.names[:MOST_NAMED])
    height, left = (0.3 + 0.17 * most, 0.25 + 0.068 * longest) if is_named else (2.6, 0.75)
    columns = min(len(shown), 2 if left > 1 or len(shown) == 4 else 3)
    has_flags = any(any(each.flagged) for _, each in shown)
    margins = (left, 0.2, 0.55, 0.35 if has_flags else 0.1)
    figure, panels = grid(len(shown), columns, height, margins=margins, gap=0.65, across=left + 0.1)
    figure.is_dense = is_dense
    for ((name, unit), ranked), axes in zip(shown, panels, strict=True):
        values, flagged, rank = (
            np.array(ranked.values)[ranked.order],
            np.array(ranked.flagged)[ranked.order],
            np.arange(1, len(ranked.names) + 1),
        )
        for rows, colour, marker in ((~flagged, BLUE, "o"), (flagged, ORANGE, "D")):
            axes.hlines(
                rank[rows],
                *values[rows, 1:].T,
                color=colour,
                linewidth=0.5 if is_dense else 1.1,
                alpha=0.35 if is_dense else 1,
            )
            axes.plot(
                values[rows, 0],
                rank[rows],
                marker,
                color=colour,
                markersize=1.3 if is_dense else 4 if is_named else 2.5,
                markeredgewidth=0,
            )
        axes.set(ylim=(len(rank) + 0.7, 0.3), xlabel=with_unit(plain_symbol(name), unit))
        axes.locator_params(axis="x", nbins=4)
        logarithmic_if_wide(axes, values)
        if is_named:
            axes.set_yticks(rank, [shortened(ranked.names[index], _LONGEST_NAME) for index in ranked.order], size=8)
            axes.grid(axis="y", color="0.93")
            axes.set_axisbelow(True)
        else:
            axes.set_ylabel("rank")
    if has_flags:
        key_above(figure, {"flagged": Line2D([], [], color=ORANGE, marker="D", markersize=4)})
    return figure
