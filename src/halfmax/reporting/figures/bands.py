"""What a figure of a fit shows: series of readings, each with the fitted line and its bands."""

from dataclasses import dataclass, replace

import numpy as np

from halfmax.arrays import Floats, Integers
from halfmax.data.dataset import Dataset, rows_by_label
from halfmax.data.tracks import Tracks
from halfmax.errors import InputError
from halfmax.inference.fit import Fit, remembered
from halfmax.inference.sample import evenly
from halfmax.models.readings import predictive_interval
from halfmax.reporting.phrases import unit_after

MOST_SERIES = 96
_DRAWS, _LEAST_DRAWS, _MOST_VALUES = 400, 50, 200_000
_GRID = 100
_PRIOR_CURVES = 50
# Each of these takes a solution of its own.
_END_POINTS = 50


@dataclass(frozen=True)
class Series:
    """`credible` and `predictive` hold the lower and upper ends of the 95% bands along `grid`."""

    label: str
    conditions: str
    rows: Integers
    grid: Floats
    line: Floats
    credible: Floats
    predictive: Floats

    def lowered(self, by: float) -> "Series":
        return replace(self, line=self.line - by, credible=self.credible - by, predictive=self.predictive - by)


def x_column(fit: Fit) -> str:
    """Time, or for rates the condition that takes the most values."""
    if fit.data.has_curves:
        return "time"
    return max(fit.columns, key=lambda name: len(np.unique(fit.data.numbers(name))))


def is_logarithmic(data: Dataset, name: str) -> bool:
    """On a log scale a hyperbola looks cooperative, so the usual eight twofold dilutions of a substrate stay linear."""
    values, fold = data.numbers(name), 300 if name == "substrate" else 100
    return bool(not data.has_curves and values.min() >= 0 and values.max() > fold * values[values > 0].min())


@remembered
def series_of(fit: Fit, signal: str, x: str | None = None) -> list[Series]:
    """A series for each curve, or for each set of the other conditions; evenly picked if there are too many."""
    data, x = fit.data, x or x_column(fit)
    described, tracks = _described(fit, data, x), fit.problem.tracks
    labels = tracks.labels("curve")[tracks.track_of_row] if data.has_curves else described
    of_signal = data.of_signal(signal)
    groups = [(label, rows[of_signal[rows]]) for label, rows in rows_by_label(labels).items()]
    groups = [(label, rows) for label, rows in groups if data.fitted[rows].any()]
    others = [name for name in fit.columns if name != x]
    groups.sort(key=lambda group: [data.numbers(name)[group[1][0]] for name in others])
    groups = [groups[position] for position in evenly(len(groups), MOST_SERIES)]

    count = _GRID
    if fit.model.is_scheme and not data.has_curves:
        count = _END_POINTS
    elif len(fit.model.jumps) > 3 and len(groups) <= 24:
        # Doses during a curve give it teeth.
        count *= 4
    grids = [grid_of(fit, x, rows, count) for _, rows in groups]
    design = design_for(fit, x, dict(groups), grids)
    problem, values = fit.carried_to(design, draws := fit.problem.affordable(_DRAWS))
    expected = problem.expected(values)
    low, line, high = np.quantile(expected, [0.025, 0.5, 0.975], axis=0).reshape(3, -1, count)
    if not data.has_curves and any(each.spread for each in fit.model.parameters):
        problem, values = fit.carried_to(design, draws, wells_vary=True)
        expected = problem.expected(values)
    # It averages over the draws, and so stays smooth with few.
    few = evenly(len(values), max(_LEAST_DRAWS, _MOST_VALUES // expected.shape[1]))
    scale = problem.noise_scale(values[few], expected[few])
    predictive = predictive_interval(fit.model.errors, expected[few], scale).reshape(2, -1, count)
    return [
        Series(label, described[rows[0]], rows, grids[i], line[i], np.array([low[i], high[i]]), predictive[:, i])
        for i, (label, rows) in enumerate(groups)
    ]


def prior_curves(fit: Fit, series: Series) -> Floats:
    """By draw, along the series' grid, with the constants from their priors. Baselines stay as they were fitted."""
    design = design_for(fit, x_column(fit), {series.label: series.rows}, [series.grid])
    problem, values = fit.carried_to(design, _PRIOR_CURVES)
    constants = problem.layout.positions_of("constant")
    values[:, constants] = problem.sample_prior(len(values), fit.settings.random("prior"))[:, constants]
    return problem.expected(values)


def excluded_points(fit: Fit, signal: str) -> dict[str, Floats]:
    """The x and y of the readings that the user left out, by the label of their series."""
    if (data := fit.excluded) is None or not set(fit.columns) <= set(data.columns):
        return {}
    if not len(data := data.take(data.of_signal(signal))):
        return {}
    x = x_column(fit)
    try:
        labels = (
            Tracks.of(data).labels("curve")[Tracks.of(data).track_of_row]
            if data.has_curves
            else _described(fit, data, x)
        )
        points = np.array([data.numbers(x), data.readings])
    except InputError:
        # A row may have been left out for the very fault that keeps it from being drawn.
        return {}
    return {label: points[:, rows] for label, rows in rows_by_label(labels).items()}


def design_for(fit: Fit, x: str, groups: dict[str, Integers], grids: list[Floats]) -> dict[str, np.ndarray]:
    data, count = fit.data, len(grids[0])
    firsts = np.repeat([rows[0] for rows in groups.values()], count)
    conditions = {name: data.columns[name].values[firsts] for name in data.names if name != data.response}
    if data.has_curves:
        conditions["curve"] = np.repeat(list(groups), count)
    return {**conditions, x: np.concatenate(grids)}


def _described(fit: Fit, data: Dataset, x: str) -> np.ndarray:
    """Each row's conditions, other than `x`, in words."""
    parts = [
        f"{name.replace('_', ' ')} "
        + np.array([f"{value:.4g}" for value in data.numbers(name)], dtype=object)
        + unit_after(data.unit(name))
        for name in fit.columns
        if name != x and fit.data.varies(name)
    ]
    parts += [f"{level} " + data.labels(level) for level in (*filter(None, [fit.model.group]), *fit.model.repeats[-1:])]
    return np.array([", ".join(row) for row in zip(*parts, strict=True)] or [""] * len(data), dtype=object)


def grid_of(fit: Fit, x: str, rows: Integers, count: int) -> Floats:
    data = fit.data
    if data.has_curves:
        times = data.numbers(x)[rows[data.fitted[rows]]]
        # Denser at the start, where a curve bends most.
        return np.asarray(times.min() + np.ptp(times) * np.linspace(0, 1, count) ** 1.5)
    values = data.numbers(x)
    if is_logarithmic(data, x):
        return np.geomspace(values[values > 0].min(), values.max(), count)
    return np.asarray(values.min() + np.ptp(values) * np.linspace(0, 1, count) ** 2)
