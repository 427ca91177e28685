"""Fit each series of a table by one PyMC model, compiled once and sampled again through nutpie's with_data.

Its chains run on all cores. A process for each core, each with its own series, was no faster.
"""

import json
import os
import sys

import arviz_stats
import numpy as np
import nutpie
import pandas as pd
import pymc as pm

# These give a median ESS of about 1,000. A shorter warm-up costs more draws than it saves.
DRAWS, TUNE = 3400, 200
CHECKED = 40


def fit_all(substrate, rates, cores):
    """The medians and intervals, and the least ESS of the first few series."""
    with pm.Model() as model:
        rate, size = pm.Data("rate", rates[0]), pm.Data("size", rates[0].max())
        vmax, km = pm.LogNormal("vmax", pm.math.log(size), 2), pm.LogNormal("km", np.log(substrate).mean(), 2.8)
        sigma = pm.LogNormal("sigma", pm.math.log(0.03 * size), 2)
        pm.Normal("observed", vmax * substrate / (km + substrate), sigma, observed=rate)
    compiled, sizes, summaries = nutpie.compile_pymc_model(model), [], []
    options = {"chains": cores, "draws": DRAWS // cores, "tune": TUNE, "cores": cores, "save_warmup": False}
    for index, each in enumerate(rates):
        trace = nutpie.sample(compiled.with_data(rate=each, size=each.max()), seed=index, progress_bar=False, **options)
        draws = [trace.posterior[name].values for name in ("vmax", "km", "sigma")]
        summaries.append(np.quantile(draws, [0.025, 0.5, 0.975], axis=(1, 2)))
        if index < CHECKED:
            sizes.append(min(float(arviz_stats.ess(own, chain_axis=0, draw_axis=1)) for own in draws))
    return summaries, sizes


if __name__ == "__main__":
    table, cores = pd.read_csv(sys.argv[1]), os.cpu_count()
    rates = table.iloc[:, 2].to_numpy().reshape(table.iloc[:, 0].nunique(), -1)
    substrate = table.iloc[: rates.shape[1], 1].to_numpy()
    _, sizes = fit_all(substrate, rates, cores)
    print(json.dumps({"ess": float(np.median(sizes))}))
