"""halfmax's `plate` errors in PyMC, for a table of curves on one clock, without the mixture for failed wells.

By default the wells' effects are linearised and integrated out, which samples fastest. With --exact they are
parameters, and the curve is exact in them.
"""

import json
import sys

import arviz as az
import numpy as np
import nutpie
import pandas as pd
import pymc as pm
import pytensor.tensor as pt
from closed_form import substrate_left

table, exact = pd.read_csv(sys.argv[1]), "--exact" in sys.argv
wells = table["curve"].nunique()
label, time, product = (table.iloc[:, column].to_numpy().reshape(wells, -1) for column in (1, 2, 3))
label, time = label[:, :1], time[0]
run, span, reach = np.ptp(time), np.ptp(product), np.ptp(product, axis=1)[:, None, None]
steepest = (np.diff(product[:, ::5]) / np.diff(time[::5])).max()
lasting = min(run, span / steepest)


def term(name, median, width):
    return pm.LogNormal(name, np.log(median), width)


with pm.Model() as model:
    vmax, km = term("vmax", steepest, 2), term("km", np.sqrt(label.min() * label.max()), 2.4)
    dead_time = pm.Normal("dead_time", 0, 0.25 * lasting)
    spreads = [term("enzyme", 0.03, 0.8), term("substrate", 0.03, 0.8), term("gain", 0.01, 0.8)]
    spreads = pt.stack([*spreads, term("dead_time_spread", 0.01 * lasting, 1)])
    own = spreads[:, None, None] * (pm.Normal("wells", shape=(4, wells, 1)) if exact else np.zeros((4, 1, 1)))
    start, clock = label * pt.exp(own[1]), time + dead_time + own[3]
    left = substrate_left(start, vmax * pt.exp(own[0]) * clock, km)
    mean = pt.exp(own[2]) * (start - left)

    memory = term("drift_time", 0.3 * run, 1)
    change = term("drift", 0.002 * span, 1.5) ** 2 + (term("drift_cv", 0.003, 1.2) * reach) ** 2
    covariance = change / (-2 * pt.expm1(-run / memory)) * pt.exp(-np.abs(time[:, None] - time) / memory)
    white = term("sigma", 0.003 * span, 1.5) ** 2 + (term("cv", 0.003, 1.2) * product) ** 2
    covariance += white[:, :, None] * np.eye(len(time)) + np.abs(product).max() ** 2
    covariance += term("trend", 0.002 * span, 1.5) ** 2 * np.outer(time, time) / run**2
    if not exact:
        rate = vmax * left / (km + left)
        by_substrate = start - left * (km + start) / (km + left)
        slopes = pt.stack([rate * clock, by_substrate, mean, rate], axis=-1) * spreads
        covariance += slopes @ slopes.mT
    pm.MvNormal("product", mean, covariance, observed=product)

draws = {"draws": 1000, "chains": 4, "seed": 1, "progress_bar": False}
trace = nutpie.sample(nutpie.compile_pymc_model(model), adaptation="low_rank" if exact else "diag", **draws)
ends = {name: np.quantile(trace["posterior"][name], [0.025, 0.5, 0.975]).tolist() for name in ("vmax", "km")}
ess = az.summary(trace, var_names=["vmax", "km", "sigma"], round_to="none")["ess_bulk"].min()
print(json.dumps({"ess": ess, "divergences": int(trace["sample_stats"]["diverging"].sum()), **ends}))
