"""A fit as two SVG paths, small enough for a page to hold thousands."""

from itertools import islice

import numpy as np

from halfmax.analysis.result import Result
from halfmax.arrays import Integers
from halfmax.inference.fit import Fit
from halfmax.inference.sample import evenly
from halfmax.reporting.figures.bands import design_for, grid_of, is_logarithmic, x_column

WIDTH, HEIGHT = 200, 90
_MOST_LINES, _MOST_POINTS = 12, 120
_SMOOTH, _DRAWS = 20, 40


def sketch(result: Result) -> dict[str, str]:
    """The `readings` as dots, and the best model's `line` through each curve or set of conditions."""
    fit = result.best
    data, name = fit.data, x_column(fit)
    x, chosen = data.numbers(name), _chosen_rows(fit, name)
    lines = [np.array([x[rows], result.expected[fit.name][rows]]) for rows in chosen]
    if not data.has_curves and not fit.model.is_scheme:
        grids = [grid_of(fit, name, rows, _SMOOTH) for rows in chosen]
        heights = fit.predict(
            design_for(fit, name, dict(zip(map(str, range(len(chosen))), chosen, strict=True)), grids), draws=_DRAWS
        )
        lines = list(map(np.array, zip(grids, heights.mean(axis=0).reshape(len(grids), -1), strict=True)))
    dots = np.array([x, data.readings])[:, np.concatenate(chosen)]
    every = np.nan_to_num(np.hstack([dots, *lines]))
    if is_logarithmic(data, name):
        every[0] = np.log(np.maximum(every[0], x[x > 0].min() / 3))
    shares = (every - every.min(axis=1, keepdims=True)) / (np.ptp(every, axis=1, keepdims=True) + 1e-300)
    places = iter(f"{WIDTH * across:.0f} {HEIGHT * (1 - up):.0f}" for across, up in shares.T.tolist())
    return {
        "readings": "".join(f"M{place}h0" for place in islice(places, dots.shape[1])),
        "line": "".join("M" + " ".join(islice(places, line.shape[1])) for line in lines),
    }


def _chosen_rows(fit: Fit, name: str) -> list[Integers]:
    """For a few curves or sets of conditions, a few readings of the first signal, in order."""
    data = fit.data
    by_line: dict[tuple[float, ...], list[int]] = {}
    others = [data.numbers(each) for each in fit.columns if each != name]
    keys = np.array([fit.problem.tracks.well_of_row] if data.has_curves else [np.zeros(len(data)), *others]).T.tolist()
    shown = data.fitted & data.of_signal(next(iter(data.signals)))
    for row in (order := np.argsort(data.numbers(name)))[shown[order]].tolist():
        by_line.setdefault(tuple(keys[row]), []).append(row)
    lines = [np.array(by_line[key]) for key in sorted(by_line)]
    lines = [lines[index] for index in evenly(len(lines), _MOST_LINES)]
    return [rows[evenly(len(rows), _MOST_POINTS // len(lines))] for rows in lines]
