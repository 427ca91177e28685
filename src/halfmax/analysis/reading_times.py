"""Telling the time from a reading: how well a fit does it on its own curves, and where the plateau spoils it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from halfmax.arrays import Flags, Floats, Integers
from halfmax.data.dataset import Status
from halfmax.engine.problem import Problem
from halfmax.inference.fit import Fit

# Multiples of the run. The plateau is approached so slowly that its last readings map to far beyond the run.
_GRID = np.concatenate((np.linspace(0, 1, 300) ** 1.5, np.geomspace(1, 100, 200)[1:]))


@dataclass(frozen=True)
class ReadingTimes:
    """For each row: the `product` in its reading, when the fit has made that much, and whether the cut keeps it.

    `predicted` is nan for a row that is not fitted, and infinite for more product than the fit ever makes.
    """

    fit: Fit
    product: Floats
    predicted: Floats
    kept: Flags

    @property
    def finite(self) -> Flags:
        return np.isfinite(self.predicted)

    def r_squared(self, rows: Flags) -> float | None:
        """Of predicted against recorded times, about the line of equality."""
        recorded = self.fit.data.numbers("time")[rows]
        if len(recorded) < 2 or not np.ptp(recorded):
            return None
        return float(1 - np.mean((self.predicted[rows] - recorded) ** 2) / recorded.var())


def reading_times(fit: Fit, threshold: float, run: int) -> ReadingTimes:
    """At the posterior means. `threshold` is a share of the product per unit of time."""
    data, tracks = fit.data, fit.problem.tracks
    problem, draws = fit.carried_to(None, 1000 if fit.model.effects else None)
    values, time = draws.mean(axis=0), data.numbers("time")
    own = problem.layout.split(values)
    offset = np.broadcast_to(own.get("offset", fit.model.constants.get("offset", 0.0)), len(tracks.wells))
    trend = own["well_trend"][tracks.well_of_row] * time / fit.model.errors.run if "well_trend" in own else 0
    product = data.readings - offset[tracks.well_of_row] - trend
    for name in {"offset", "well_trend"} & set(own):
        values[problem.layout.blocks[name].positions] = 0
    grids, made = _followed(fit, problem, values)
    predicted = np.full(len(data), np.nan)
    kept = np.zeros(len(data), dtype=bool)
    for rows, grid, curve in zip(tracks.observed_rows(), grids, made, strict=True):
        rising = np.append(True, np.diff(np.fmax.accumulate(curve)) > 0)
        if len(rows) and rising.sum() > 1:
            grid, curve = grid[rising], curve[rising]
            piece = np.searchsorted(curve[1:-1], product[rows])
            reached = grid[piece] + (np.diff(grid) / np.diff(curve))[piece] * (product[rows] - curve[piece])
            predicted[rows] = np.where(product[rows] < curve[-1], reached, np.inf)
        kept[rows[: _before_plateau(time[rows], product[rows], threshold, run)]] = True
    return ReadingTimes(fit, product, predicted, kept)


def _followed(fit: Fit, problem: Problem, values: Floats) -> tuple[Floats, Floats]:
    """Times and products by curve, from each curve's first kept reading."""
    tracks, data = fit.problem.tracks, fit.data
    firsts, time = tracks.first_kept_rows, data.numbers("time")
    grids = time[firsts, None] + np.ptp(time[data.fitted]) * _GRID
    design = data.take(np.repeat(firsts, len(_GRID))).with_column("time", grids.ravel(), data.unit("time"))
    design = tracks.completed(design.with_status(np.ones(len(design), dtype=bool), Status.MISSING))
    return grids, Problem(problem.model, design).predict(values).reshape(grids.shape)


def _before_plateau(time: Floats, product: Floats, threshold: float, run: int) -> int:
    """How many readings come before the first of `run` in a row that have each changed by at most the threshold."""
    flat = np.abs(np.diff(product)) <= threshold * np.abs(product[:-1]) * np.diff(time)
    return next(
        (start + 1 for start in np.flatnonzero(flat).tolist() if flat[start : start + run].sum() == run), len(time)
    )


def matched(analyses: Sequence[ReadingTimes]) -> Flags:
    """The readings that every model keeps and can time."""
    return np.logical_and.reduce([each.kept & each.finite for each in analyses])


def last_rows(analysis: ReadingTimes) -> tuple[Integers, Integers]:
    """Each curve's last reading, and its last kept one."""
    curves = [rows for rows in analysis.fit.problem.tracks.observed_rows() if len(rows)]
    return np.array([rows[-1] for rows in curves]), np.array([rows[analysis.kept[rows]][-1] for rows in curves])
