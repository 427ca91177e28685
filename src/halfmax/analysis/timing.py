"""When a well will hold a given amount of product, from the whole posterior."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

import numpy as np

from halfmax.arrays import Floats
from halfmax.data.dataset import SIGNAL, Column, Dataset, Status
from halfmax.data.tracks import Tracks
from halfmax.data.units import TIME_SYMBOLS, Unit, factor_or_one, unit_text
from halfmax.engine.problem import Problem
from halfmax.errors import InputError, listing, quote, suggestion
from halfmax.inference.estimates import INTERVAL
from halfmax.inference.fit import Fit
from halfmax.models.calibration import CALIBRATION
from halfmax.models.curves import integrated
from halfmax.models.expressions import Name, Number, evaluate
from halfmax.models.model import Model
from halfmax.models.readings import standard_noise

type Window = Literal["usable", "stabilising", "plateau"]

_DRAWS = 2000
# Times as multiples of the reaction's own, 4% apart. Between them a straight line is right to 1 part in 5,000.
_GRID = np.concatenate(([0], np.geomspace(1e-4, 1e2, 350)))
# A scheme may rise and fall many times, so its run is also covered evenly.
_FINE_GRID = np.unique(np.concatenate((_GRID[_GRID <= 20], np.linspace(0, 2, 1000))))
# What a reader adds to the product, and the value that takes each away.
_READER = {"offset": 0.0, "well_gain": 1.0, "well_trend": 0.0, CALIBRATION: 1.0}


@dataclass(frozen=True)
class Time:
    """An end that is never reached is None. `never` is the chance that the target is not reached at all."""

    substrate: float | None
    curve: str | None
    median: float | None
    lower: float | None
    upper: float | None
    unit: str | None
    never: float
    window: Window


@dataclass(frozen=True)
class Target:
    """An `amount` of a signal, which is reached on the way up unless it is `falling`."""

    amount: float
    signal: str
    falling: bool = False


def product_and_time_units(data: Dataset, signal: str | None = None) -> tuple[Unit | None, Unit | None]:
    if data.has_curves:
        return data.signals.get(signal or data.response), data.unit("time")
    rate = data.unit(data.response)
    if rate is None:
        return data.unit("substrate") if "substrate" in data.columns else None, None
    time = Unit(tuple((name, 1) for name, power in rate.powers if name in TIME_SYMBOLS and power == -1))
    substrate = data.unit("substrate") if "substrate" in data.columns else None
    if not time.powers or (substrate and (rate * time).factor_to(substrate) is None):
        raise InputError(
            f"Rates in {rate} don't say how fast the substrate is spent. Give them as concentration per time."
        )
    return rate * time, time


def time_in_new_well(fit: Fit, target: Target, substrate: float | None, others: Mapping[str, float]) -> Time:
    """From the start of the reaction, with no product, in a well that is pipetted like the others."""
    times, read = _crossings(
        fit, target, {**others, **({} if substrate is None else {"substrate": substrate})}, from_zero=True
    )
    return _summary(fit, times, read, substrate, None)


def time_in_curve(fit: Fit, target: Target, curve: str) -> Time:
    """On the curve's own clock."""
    tracks = fit.problem.tracks
    if not fit.data.has_curves or curve not in tracks.wells:
        known = tracks.wells if fit.data.has_curves else []
        raise InputError(
            f"There is no curve {quote(curve)}.{suggestion(curve, known)} Curves: {listing(known) or 'none'}."
        )
    track = tracks.first_tracks[tracks.wells.index(curve)]
    conditions: dict[str, object] = {name: tracks.numbers(name)[track] for name in fit.columns}
    times, read = _crossings(fit, target, {**conditions, "curve": curve}, from_zero=False)
    substrate = float(tracks.numbers("substrate")[track]) if "substrate" in fit.columns else None
    return _summary(fit, times, read, substrate, curve)


def least_usable_substrate(fit: Fit, target: Target, others: Mapping[str, float]) -> float | None:
    """The lowest round concentration, up to the highest measured, at which the time to the target is usable."""
    if "substrate" not in fit.columns or target.signal != "product" or target.falling:
        return None
    product, substrate = product_and_time_units(fit.data)[0], fit.data.unit("substrate")
    needed = target.amount * factor_or_one(product, substrate)
    steps = np.outer(10 ** (np.floor(np.log10(needed)) + np.arange(2)), [1, 1.2, 1.5, 2, 2.5, 3, 4, 5, 6, 8]).ravel()
    candidates = [float(f"{step:.3g}") for step in steps if needed < step <= fit.data.largest("substrate")]
    return next((each for each in candidates if time_in_new_well(fit, target, each, others).window == "usable"), None)


def _crossings(fit: Fit, target: Target, well: dict[str, object], *, from_zero: bool) -> tuple[Floats, Floats]:
    """For each draw, when the product reaches the target, and when a reading with its noise says so."""
    signal = {SIGNAL: target.signal} if fit.data.names_signals else {}
    problem, values = _followed(fit, {**well, **signal}, from_zero=from_zero)
    blocks = problem.layout.blocks
    # A scheme's own offset is part of what it observes.
    for name in (name for name in _READER if name in blocks and blocks[name].parameter.guess is not None):
        values[:, blocks[name].positions] = _READER[name]
    if from_zero and "well_dead_time" in blocks:
        dead_time = {**fit.model.constants, **problem.layout.split(values)}["dead_time"]
        values[:, blocks["well_dead_time"].positions[0]] = -50 if fit.model.is_scheme else -np.asarray(dead_time)
    time, made = problem.dataset.numbers("time"), problem.predict(values)
    usable = np.isfinite(made).all(axis=1)
    if usable.mean() < 0.95:
        raise InputError(f"{fit.name} can't be followed for that long. Check that its rate stays finite.")
    made, noise = made[usable], np.zeros(usable.sum())
    if fit.data.has_curves:
        nearest = np.abs(made - target.amount).argmin(axis=1)
        noise = problem.noise_scale(values[usable], made)[np.arange(len(made)), nearest]
    rng = fit.settings.random("time to target")
    reading = target.amount + noise * rng.standard_normal(len(made))
    # Rates scatter in proportion because their wells do, and a new well's clock runs as much faster or slower.
    cv = 0 if fit.data.has_curves else problem.terms(values[usable]).get("cv", 0)
    pace = np.exp(np.ravel(cv) * standard_noise(fit.model.errors, (len(made),), rng))
    reached = _first_reached if not fit.model.is_scheme else partial(_first_crossed, falling=target.falling)
    return pace * reached(time, made, np.full(len(made), target.amount)), pace * reached(time, made, reading)


def _followed(fit: Fit, well: dict[str, object], *, from_zero: bool) -> tuple[Problem, Floats]:
    """The well at times that reach far beyond the reaction."""
    data = fit.data
    if data.has_curves:
        tracks, start = fit.problem.tracks, 0.0
        if not from_zero and not fit.model.is_scheme:
            starts = np.broadcast_to(evaluate(fit.model.start, tracks.numbers), len(tracks))
            start = starts[tracks.wells.index(str(well["curve"]))]
        name = well.get("curve", "new well " + "".join(tracks.wells[:1]))
        design = {
            **well,
            "curve": name,
            "time": start + data.largest("time") * (_FINE_GRID if fit.model.is_scheme else _GRID),
        }
        problem, values = fit.carried_to(design, _DRAWS, wells_vary=True)  # type: ignore[arg-type]
        # An artefact may stand between the product and its signal.
        return problem.with_model(_of_product(problem.model)) if "+" in fit.model.law else problem, values
    at_start, values = fit.carried_to(well, _DRAWS, wells_vary=True)  # type: ignore[arg-type]
    product, clock = product_and_time_units(data)
    substrate, rate = at_start.dataset.numbers("substrate")[0], np.median(at_start.predict(values))
    lasting = substrate * factor_or_one(data.unit("substrate"), product) / rate if rate > 0 else 1.0
    rows = at_start.dataset.take(np.zeros(len(_GRID), dtype=np.int64))
    columns = {**rows.columns, "time": Column(lasting * _GRID, clock), "product": Column(np.ones(len(_GRID)), product)}
    curve = replace(
        rows, columns=columns, response="product", has_curves=True, status=np.full(len(_GRID), Status.OBSERVED)
    )
    if "+inner-filter" in fit.model.law:
        raise InputError("These rates are dimmed by the inner filter, so they don't give the product. Fit curves.")
    model = fit.model
    if model.law and "added_product" in fit.columns:
        # At the start of a reaction the only product is what was added. From then on, what is made joins it.
        made = Name("product") * Number(factor_or_one(product, data.unit("added_product")))
        model = model.substituted({"added_product": Name("added_product") + made})
    model = replace(integrated(model, Tracks.of(curve), "zero"), amplitude=None)
    return Problem(model, curve), values


def _of_product(model: Model) -> Model:
    return replace(model, signals={"product": Name("product")})


def _first_reached(time: Floats, made: Floats, targets: Floats) -> Floats:
    """Infinite where the target is never reached. One passed before the start is traced back along the first slope."""
    reached, draws = made > targets[:, None], np.arange(len(made))
    after = np.maximum(reached.argmax(axis=1), 1)
    low, high = made[draws, after - 1], made[draws, after]
    share = (targets - low) / np.where(high > low, high - low, np.inf)
    return np.where(reached.any(axis=1), time[after - 1] + share * (time[after] - time[after - 1]), np.inf)


def _first_crossed(time: Floats, signal: Floats, targets: Floats, *, falling: bool) -> Floats:
    """Infinite where it never passes the target in that direction."""
    beyond = signal <= targets[:, None] if falling else signal >= targets[:, None]
    crossing, draws = beyond[:, 1:] & ~beyond[:, :-1], np.arange(len(signal))
    last = crossing.argmax(axis=1)
    first, second = signal[draws, last], signal[draws, last + 1]
    share = (targets - first) / np.where(first != second, second - first, np.inf)
    return np.where(crossing.any(axis=1), time[last] + share * np.diff(time)[last], np.inf)


def _summary(fit: Fit, times: Floats, read: Floats, substrate: float | None, curve: str | None) -> Time:
    levels = [INTERVAL[0], 0.5, INTERVAL[1]]
    lower, median, upper = np.quantile(times, levels, method="nearest").tolist()
    both = np.isfinite(times) & np.isfinite(read)
    misread = np.where(both, read - np.where(both, times, 0), np.inf)
    earliest, _, latest = np.quantile(misread, levels, method="nearest").tolist()
    window: Window = "usable"
    if median < max(fit.data.window[0], 1e-300):
        window = "stabilising"
    # A reading may never show the target, or its noise alone shifts the time by more than the time is long.
    elif not latest - earliest < median:
        window = "plateau"
    ends = [None if np.isinf(end) else end for end in (median, lower, upper)]
    unit = unit_text(product_and_time_units(fit.data)[1])
    return Time(substrate, curve, ends[0], ends[1], ends[2], unit, float(np.isinf(times).mean()), window)
