"""Data from a known model, with the imperfections of a real assay."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from numbers import Integral, Real
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from halfmax.arrays import Floats
from halfmax.data.dataset import REPEATS, Column, Dataset, Status, number_levels
from halfmax.data.headers import column_name, column_unit
from halfmax.data.roles import Roles
from halfmax.data.signals import stacked
from halfmax.data.tables import MAX_ROWS
from halfmax.data.units import Unit, parse_unit
from halfmax.engine.problem import Problem
from halfmax.errors import InputError, listing, quote, suggestion
from halfmax.models.model import COUNTS
from halfmax.models.noise import add_noise
from halfmax.models.readings import drawn
from halfmax.models.sizing import RELATIVE
from halfmax.workflow.preparation import prepare
from halfmax.workflow.study import parse_study

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Imperfections:
    """Standard deviations as shares, except for the dead time. docs/simulation.md defines each."""

    noise: float = 0.01
    proportional_noise: float = 0.0
    pipetting: float = 0.0
    dilution: float = 0.0
    gain: float = 0.0
    drift: float = 0.0
    baseline: float = 0.0
    day: float = 0.0
    dead_time: float = 0.0


def simulate(
    model: str,
    values: Mapping[str, str | float],
    design: Mapping[str, ArrayLike],
    *,
    repeats: int = 1,
    unit: str | None = None,
    seed: int = 1,
    errors: str | None = None,
    **imperfections: float,
) -> "pd.DataFrame":
    """A tidy table from a law, formula or scheme with these `values`, at every combination of the `design`'s columns.

    With a `time` column it holds progress curves, and otherwise rates. `unit` is that of the readings. The
    imperfections are `noise` (1% unless given), `proportional_noise`, `pipetting`, `dilution`, `gain`, `drift`,
    `baseline`, `day` and `dead_time`; docs/simulation.md defines them. A scheme's `errors` may be log-normal,
    poisson or negative-binomial.
    """
    return simulated(model, values, design, repeats, unit, seed, errors, imperfections).to_frame()


def simulated(
    law: str,
    values: Mapping[str, str | float],
    design: Mapping[str, ArrayLike],
    repeats: int,
    unit: str | None,
    seed: int,
    errors: str | None,
    imperfections: Mapping[str, float],
) -> Dataset:
    if not (hasattr(values, "keys") and hasattr(design, "keys")):
        raise InputError("Give the values and the design by name, as in {'km': 10} and {'substrate (uM)': [1, 2, 5]}.")
    if "sigma" in values and "sigma" not in law:
        raise InputError("sigma is no constant of the model. Give the noise as a share of the signal, with --noise.")
    options = {"models": law, "priors": dict(values), "seed": seed, "errors": errors}
    study, _ = parse_study(options).with_model_files(Path())
    faults, table, kind = _checked(imperfections), _planned(design, repeats, unit, study.roles), study.errors
    if kind not in (None, "log-normal", *COUNTS) or (kind and not study.roles.observed):
        raise InputError(
            f"--errors {kind} can't be simulated here. It is for a scheme's log-normal readings or counts."
        )
    study = study.model_copy(
        update={
            "errors": None if table.has_curves and not kind else "constant",
            "offset": "none" if kind and table.has_curves else None,
        }
    )
    rng = study.settings.random("simulation")
    actual = _diluted(table, faults.dilution, rng)
    if table.has_curves:
        actual = actual.with_column("time", table.numbers("time") + faults.dead_time, table.unit("time"))
    [problem], _ = prepare(study, actual)
    spreads = {each.spread for each in problem.model.parameters}
    lacking = [
        each.name
        for each in problem.model.parameters
        if (each.role in ("constant", "internal") and not each.spread)
        or (problem.model.is_scheme and (each.name in spreads or (each.role == "well" and each.guess is None)))
    ]
    if lacking:
        raise InputError(f"Give a single value for {listing(name.removesuffix(RELATIVE) for name in lacking)}.")
    if problem.model.effects:
        readings = _curves(problem.explicit, faults, rng)
    else:
        readings = _plain(problem, faults, kind, rng) if problem.model.is_scheme else _rates(problem, faults, rng)
    if not np.isfinite(readings).all():
        row = int(np.isfinite(readings).argmin())
        raise InputError(f"The model has no finite value at {table.place(row)}. Check the formula and its values.")
    return table.with_column(table.response, readings, table.unit(table.response))


def _checked(imperfections: Mapping[str, float]) -> Imperfections:
    known = [field.name for field in fields(Imperfections)]
    for name, size in imperfections.items():
        if name not in known:
            raise InputError(
                f"There is no imperfection {quote(name)}.{suggestion(name, known)} Choose from {listing(known)}."
            )
        if not isinstance(size, Real) or not (0 <= size <= 1 or (name == "dead_time" and 0 <= size < math.inf)):
            raise InputError(f"{name} is {size}. Give a share from 0 to 1, such as 0.03 for 3%.")
    return Imperfections(**imperfections)


def _planned(design: Mapping[str, ArrayLike], repeats: int, unit: str | None, roles: Roles) -> Dataset:
    """Every combination, with readings that only hold the place."""
    headers = sorted(design, key=lambda header: column_name(header) == "time")
    names = [column_name(header) for header in headers]
    if len(set(names)) < len(names) or not isinstance(repeats, Integral) or repeats < 1:
        raise InputError(f"Give each of {listing(names)} once, and a whole number of repeats from 1 up, not {repeats}.")
    try:
        axes = [np.ravel(np.asarray(design[header], dtype=float)) for header in headers]
    except (TypeError, ValueError):
        raise InputError("The design must give numbers for each column, as in {'substrate (uM)': [1, 2, 5]}.") from None
    has_curves, count = "time" in names and roles.is_clock, repeats * math.prod(map(len, axes))
    if not 1 < count <= MAX_ROWS or not all(np.isfinite(axis).all() for axis in axes):
        raise InputError(f"The design has {count:,} rows. Give finite values that make from 2 to {MAX_ROWS:,}.")
    wells = len(axes) - has_curves
    grids = [grid.ravel() for grid in np.meshgrid(*axes[:wells], np.arange(repeats), *axes[wells:], indexing="ij")]
    del grids[wells]
    columns = {
        name: Column(grid, column_unit(header, name)) for name, header, grid in zip(names, headers, grids, strict=True)
    }
    substrate = columns["substrate"].unit if "substrate" in columns else None
    if has_curves:
        curve = np.array([f"well {1 + row // len(axes[-1])}" for row in range(count)], dtype=object)
        columns = {"curve": Column(curve), **columns}
    usual = substrate if has_curves or substrate is None else substrate / Unit((("min", 1),))
    response = "product" if has_curves else "rate"
    status, lines, parts = np.full(count, Status.OBSERVED), np.arange(1, count + 1), []
    for name in roles.observed or [response]:
        readings = Column(np.linspace(1, 2, count), parse_unit(unit) if unit else usual if name == response else None)
        parts.append(Dataset({**columns, name: readings}, name, has_curves, status, lines, "the design", "row"))
    return (stacked(parts) if len(parts) > 1 else parts[0]).checked()


def _diluted(table: Dataset, step: float, rng: np.random.Generator) -> Dataset:
    """What the wells really hold, when each dilution from the top adds its error to those before."""
    if "substrate" not in table.columns:
        return table
    levels, level = np.unique(table.numbers("substrate"), return_inverse=True)
    errors = np.cumsum(np.append(0, rng.normal(0, step, len(levels) - 1)))[::-1]
    return table.with_column("substrate", (levels * np.exp(errors))[level], table.unit("substrate"))


def _by_day(problem: Problem, spread: float, rng: np.random.Generator) -> Floats:
    """Each well's factor on the activity, which it shares with its day or plate."""
    if not spread:
        return np.ones(len(problem.tracks))
    columns = [name for name in REPEATS if name in problem.dataset.columns]
    if not columns:
        raise InputError("Variation by day needs a 'day' or 'plate' column in the design, as in day=1,2,3.")
    levels, level = number_levels(problem.tracks.labels("+".join(columns)))
    return np.exp(rng.normal(0, spread, len(levels)))[level]


def _plain(problem: Problem, faults: Imperfections, errors: str | None, rng: np.random.Generator) -> Floats:
    """A scheme's independent readings. Proportional noise is the sd of their log, or the part beyond Poisson's."""
    if replace(faults, noise=0, proportional_noise=0, dilution=0, dead_time=0) != Imperfections(noise=0):
        raise InputError("This scheme takes only noise. For the faults of a plate, add a 'varies by well:' line.")
    if errors in ("log-normal", "negative-binomial") and not faults.proportional_noise:
        raise InputError(f"Say how much {errors} readings scatter, as in --proportional-noise 20%.")
    table, values = problem.dataset, problem.sample_prior(1, rng)[0]
    if (block := problem.layout.blocks.get("offset")) is not None:
        values[block.positions] = 0
    expected = problem.predict(values)
    if errors in COUNTS:
        variance = np.abs(expected) + (errors != "poisson") * (faults.proportional_noise * expected) ** 2
    else:
        largest = sum(rows * np.abs(expected[rows]).max() for rows in map(table.of_signal, table.signals))
        variance = (not errors) * (faults.noise * largest) ** 2 + (faults.proportional_noise * expected) ** 2
    return drawn(replace(problem.model.errors, name=errors or "constant"), expected, np.sqrt(variance), rng)


def _rates(problem: Problem, faults: Imperfections, rng: np.random.Generator) -> Floats:
    if faults.drift or faults.baseline or faults.dead_time:
        raise InputError("Drift, baseline and dead time apply to progress curves. Add times to the design.")
    table, count = problem.dataset, len(problem.dataset)
    if "substrate" in table.columns:
        pipetted = table.numbers("substrate") * np.exp(rng.normal(0, faults.pipetting, count))
        problem = Problem(problem.model, table.with_column("substrate", pipetted, table.unit("substrate")))
    activity = np.exp(rng.normal(0, np.hypot(faults.pipetting, faults.gain), count)) * _by_day(problem, faults.day, rng)
    rates = problem.predict(np.ones(problem.size)) * activity
    return rates + np.hypot(
        faults.noise * np.abs(rates).max(), faults.proportional_noise * rates
    ) * rng.standard_normal(count)


def _curves(problem: Problem, faults: Imperfections, rng: np.random.Generator) -> Floats:
    wells, run = len(problem.tracks), problem.model.errors.run
    pipetted = [effect.name for effect in problem.model.effects if effect.is_factor and effect.name != "well_gain"]
    spreads = {
        **dict.fromkeys(("well_enzyme", "well_substrate", *pipetted), faults.pipetting),
        "well_gain": faults.gain,
    }
    if set(pipetted) <= {"well_substrate"}:
        spreads["well_gain"] = math.hypot(faults.pipetting, faults.gain)
    known: dict[str, ArrayLike] = dict.fromkeys(problem.layout.blocks, 0.0)
    known |= {name: np.exp(rng.normal(0, spread, wells)) for name, spread in spreads.items()}
    activity = "well_enzyme" if "well_enzyme" in problem.layout.blocks else "well_gain"
    known[activity] = np.multiply(known[activity], _by_day(problem, faults.day, rng))
    expected = problem.predict(problem.layout.join(known))
    size = np.abs(expected).max()
    sizes = {"sigma": faults.noise * size, "cv": faults.proportional_noise, "drift": faults.drift * size, "drift_cv": 0}
    terms = {name: np.array([value]) for name, value in {**sizes, "drift_time": run / 3}.items()}
    baselines = rng.normal(0, faults.baseline * size, wells)[problem.tracks.track_of_row]
    return baselines + add_noise(replace(problem.model.errors, span=0), problem.tracks, expected, terms, rng)
