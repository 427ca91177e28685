"""A fit as an xarray DataTree with the groups that ArviZ expects."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np
import xarray as xr

from halfmax.arrays import Floats
from halfmax.engine.wells import PlateProblem
from halfmax.inference.estimates import named_draws, variables
from halfmax.inference.sample import CHAINS

if TYPE_CHECKING:
    from halfmax.inference.fit import Fit

# Predictive draws are thinned so that a group stays under 80 MB.
_MOST_PREDICTIVE_VALUES = 10_000_000
_PRIOR_DRAWS = 1000


def stored_groups(fit: "Fit") -> dict[str, xr.Dataset]:
    """The groups that can't be computed again from the others, and the data."""
    data, rows = fit.data, np.flatnonzero(fit.data.fitted)
    used = [name for name in data.names if name in ("curve", "time", *fit.columns) and name != "row"]
    posterior = _parameters(fit, fit.draws)
    posterior.attrs.update(
        model=fit.name, method=fit.diagnostics.method, passed_diagnostics=int(fit.diagnostics.passed)
    )
    groups = {
        "posterior": posterior,
        "observed_data": xr.Dataset({data.response: ("row", data.readings[rows])}, {"row": data.lines[rows]}),
        "constant_data": xr.Dataset(
            {name: ("row", data.columns[name].values[rows]) for name in used}, {"row": data.lines[rows]}
        ),
    }
    if isinstance(fit.problem, PlateProblem):
        about = {"values": ("position", fit.problem.centre), "effects": (("curve", "effect"), fit.problem.effects)}
        names = {"curve": np.array(fit.problem.tracks.wells), "effect": [effect.name for effect in fit.model.effects]}
        groups["linearisation"] = xr.Dataset(about, names)
    if fit.sampler_statistics:
        groups["sample_stats"] = _by_draw({name: ((), values) for name, values in fit.sampler_statistics.items()}, {})
    return groups


def full_trace(fit: "Fit") -> xr.DataTree:
    problem, data, rng = fit.problem, fit.data, fit.settings.random("prior")
    rows, draws = np.flatnonzero(data.fitted), fit.settings.draws
    most = max(1, _MOST_PREDICTIVE_VALUES // len(data) // CHAINS)
    values = fit.values.reshape(CHAINS, draws, -1)
    explicit, with_wells = fit.carried_to(None, CHAINS * min(most, draws))
    prior = explicit.sample_prior(min(_PRIOR_DRAWS, CHAINS * most), rng)[None]

    def readings(simulated: Floats) -> xr.Dataset:
        return _by_draw({data.response: (("row",), simulated[..., rows])}, {"row": data.lines[rows]})

    wells = fit.units
    unit, names = ("curve", np.array(problem.tracks.wells)[wells]) if data.has_curves else ("row", data.lines[rows])
    computed = {
        "log_likelihood": _by_draw(
            {data.response: ((unit,), problem.log_likelihood(values)[..., wells])}, {unit: names}
        ),
        "prior": _parameters(fit, named_draws(problem, prior[..., : problem.size], rng)),
        "prior_predictive": readings(explicit.simulate(prior, rng)),
        "posterior_predictive": readings(
            explicit.simulate(
                with_wells.reshape(CHAINS, -1, explicit.size), fit.settings.random("posterior predictive")
            )
        ),
    }
    return xr.DataTree.from_dict({**stored_groups(fit), **computed})


def _parameters(fit: "Fit", named: Mapping[str, Floats]) -> xr.Dataset:
    blocks = fit.problem.layout.blocks
    levels = {block.parameter.per: np.array(block.levels) for block in blocks.values() if block.parameter.per}
    per = {each.name: each.per for each in fit.model.parameters if each.per}
    per |= {each.name: each.per for each in fit.model.derived if each.per}
    dataset = _by_draw(
        {name: ((per[name],) if name in per else (), values) for name, values in named.items()},
        levels,
    )
    for variable in variables(fit.problem):
        if variable.unit:
            dataset[variable.name].attrs["unit"] = variable.unit
    return dataset


def _by_draw(
    arrays: Mapping[str, tuple[tuple[str, ...], np.ndarray]], coordinates: Mapping[str, np.ndarray]
) -> xr.Dataset:
    chains, draws = next(iter(arrays.values()))[1].shape[:2]
    labelled = {name: (("chain", "draw", *dimensions), values) for name, (dimensions, values) in arrays.items()}
    return xr.Dataset(labelled, {"chain": np.arange(chains), "draw": np.arange(draws), **coordinates})
