"""A fit as two SVG paths, small enough for a page to hold thousands."""

import numpy as np

from halfmax.analysis.result import Result
from halfmax.arrays import Floats
from halfmax.reporting.figures.bands import is_logarithmic, x_column

WIDTH, HEIGHT = 160, 90
_MOST_LINES, _MOST_POINTS = 12, 96


def sketch(result: Result) -> dict[str, str]:
    """The `readings` as dots, and the best model's `line` through each curve or set of conditions."""
    fit = result.best
    data, name = fit.data, x_column(fit)
    rows = np.flatnonzero(data.fitted & data.of_signal(next(iter(data.signals))))
    x = data.numbers(name)[rows]
    if is_logarithmic(data, name):
        x = np.log(np.maximum(x, x[x > 0].min() / 3))
    readings, expected = _scaled(np.array([data.readings[rows], result.expected[fit.name][rows]]), HEIGHT)
    others = [data.numbers(each)[rows].tolist() for each in fit.columns if each != name]
    keys = fit.problem.tracks.well_of_row[rows].tolist() if data.has_curves else list(zip(*others, strict=True))
    lines: dict[object, list[int]] = {}
    for index in np.argsort(x).tolist():
        lines.setdefault(keys[index] if keys else None, []).append(index)
    chosen = list(lines.values())[:: -(-len(lines) // _MOST_LINES)]
    chosen = [[*each[: -1 : -(-len(each) * len(chosen) // _MOST_POINTS)], each[-1]] for each in chosen]
    across = _scaled(x, WIDTH)
    return {
        "readings": "".join(f"M{across[index]} {HEIGHT - readings[index]}h0" for each in chosen for index in each),
        "line": "".join(
            "M" + " ".join(dict.fromkeys(f"{across[index]} {HEIGHT - expected[index]}" for index in each))
            for each in chosen
        ),
    }


def _scaled(values: Floats, size: int) -> list:
    values = np.nan_to_num(values)
    return ((values - values.min()) / (np.ptp(values) or 1) * size).round().astype(int).tolist()
