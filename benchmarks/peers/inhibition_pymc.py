"""No inhibition and the four mechanisms in PyMC with nutpie, compared by LOO."""

import json
import sys

import arviz as az
import numpy as np
import pymc as pm

substrate, inhibitor, rate = np.loadtxt(sys.argv[1], delimiter=",", skiprows=1, unpack=True)


def sampled(mechanism):
    with pm.Model():
        vmax, km = pm.LogNormal("vmax", np.log(rate.max()), 2), pm.LogNormal("km", np.log(2), 2.6)
        bound = 0 if mechanism == "none" else inhibitor / pm.LogNormal("ki", np.log(2.4), 2.3)
        free = 0 if mechanism == "uncompetitive" else bound
        bound = (
            0 if mechanism == "competitive" else bound / pm.LogNormal("alpha", 0, 2) if mechanism == "mixed" else bound
        )
        mean = vmax * substrate / (km * (1 + free) + substrate * (1 + bound))
        pm.Normal("rate", mean, pm.LogNormal("sigma", np.log(0.03 * np.ptp(rate)), 2), observed=rate)
        trace = pm.sample(1000, chains=4, nuts_sampler="nutpie", random_seed=1, progressbar=False)
        pm.compute_log_likelihood(trace, progressbar=False)
    return trace


traces = {name: sampled(name) for name in ("none", "competitive", "uncompetitive", "noncompetitive", "mixed")}
az.compare(traces)
print(json.dumps({"ess": min(az.summary(trace, round_to="none")["ess_bulk"].min() for trace in traces.values())}))
