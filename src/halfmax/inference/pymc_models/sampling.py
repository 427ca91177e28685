"""Sampling a PyMC model, with the log likelihood and the posterior predictive in its trace."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pymc as pm
import xarray as xr

from halfmax.inference.diagnostics import MIN_ESS, Diagnostics
from halfmax.inference.mixing import diagnose
from halfmax.inference.pymc_models.graphs import Graph

# After a failure: the least target acceptance, and how many times as long the chains then run.
_RETRIES = ((0.95, 3), (0.99, 8))


def sampled(graph: Graph, seed: int, options: Mapping[str, Any]) -> xr.DataTree:
    """`options` are those of `pymc.sample`. While the diagnostics fail, it runs with smaller steps, and thins."""
    sampler = "nutpie" if graph.is_continuous else "pymc"
    usual = {"chains": 4, "quiet": True, "compute_convergence_checks": False, "nuts_sampler": sampler}
    options = {**usual, "model": graph.model, "random_seed": seed, **options}
    trace = pm.sample(**options)
    for least, longer in _RETRIES:
        checks = diagnostics_of(graph, trace)
        if checks.passed or options["draws"] * options["chains"] < MIN_ESS or (checks.rhat or 0) > 1.5:
            break
        changes = {"draws": longer * options["draws"], "tune": 2 * options.get("tune", 1000)}
        changes["target_accept"] = max(least, options.get("target_accept", 0))
        trace = _thinned(pm.sample(**{**options, **changes}), longer)
    return _with_readings(graph, trace, seed)


def _thinned(trace: xr.DataTree, step: int) -> xr.DataTree:
    """A draw that is kept answers for the divergences of those that are not."""
    thinned = trace.isel(draw=slice(None, None, step)).copy()
    if "diverging" in trace["sample_stats"]:
        diverged = np.asarray(trace["sample_stats"]["diverging"])
        any_of = diverged.reshape(len(diverged), -1, step).any(axis=-1)
        thinned["sample_stats/diverging"] = xr.DataArray(any_of, dims=("chain", "draw"))
    return thinned


def diagnostics_of(graph: Graph, trace: xr.DataTree) -> Diagnostics:
    arrays = [np.asarray(trace["posterior"][name]) for name in graph.names]
    series = np.concatenate([each.reshape(*each.shape[:2], -1) for each in arrays], axis=-1).astype(float)
    statistics, moves = trace["sample_stats"], np.ptp(series, axis=(0, 1)) > 0
    divergences = int(statistics["diverging"].sum()) if "diverging" in statistics else 0
    return diagnose(series[..., moves] if moves.any() else series, divergences, 1)


def _with_readings(graph: Graph, trace: xr.DataTree, seed: int) -> xr.DataTree:
    posterior = trace["posterior"]
    shape = posterior.sizes["chain"], posterior.sizes["draw"]
    values = [np.asarray(posterior[name]).reshape(-1, *posterior[name].shape[2:]) for name in graph.names]

    def labelled(arrays: Mapping[str, np.ndarray]) -> xr.Dataset:
        observed, variables = trace["observed_data"].to_dataset(), {}
        for name, array in arrays.items():
            dimensions = observed[name].dims[: array.ndim - 1]
            variables[name] = (("chain", "draw", *dimensions), np.array(array).reshape(*shape, *array.shape[1:]))
        used = {
            name: observed[name]
            for dimensions, _ in variables.values()
            for name in dimensions
            if name in observed.coords
        }
        return xr.Dataset(variables, {"chain": posterior["chain"], "draw": posterior["draw"], **used})

    trace["log_likelihood"] = labelled(graph.log_likelihood(values))
    trace["posterior_predictive"] = labelled(graph.simulate(values, seed))
    return trace
