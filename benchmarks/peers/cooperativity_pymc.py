"""The cooperativity study in PyMC with nutpie. It leaves out LOO, as `halfmax fit` does."""

import json

import arviz as az
import numpy as np
import pymc as pm
from caspase_data import STUDIES

substrate, rate = np.loadtxt(STUDIES / "cooperativity.csv", delimiter=",", skiprows=1, unpack=True)


def least_ess(cooperative):
    with pm.Model():
        vmax, k = pm.LogNormal("vmax", np.log(100), 1.5), pm.LogNormal("k", np.log(10), 1.5)
        ratio = (k / substrate) ** pm.TruncatedNormal("h", 1, 0.8, lower=0.1, upper=5) if cooperative else k / substrate
        pm.Normal("rate", vmax / (1 + ratio), pm.HalfNormal("sigma", 20), observed=rate)
        trace = pm.sample(1000, chains=4, nuts_sampler="nutpie", random_seed=1, progressbar=False)
    return az.summary(trace, round_to="none")["ess_bulk"].min()


print(json.dumps({"ess": min(least_ess(False), least_ess(True))}))
