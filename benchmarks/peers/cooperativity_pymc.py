"""The cooperativity study in PyMC with nutpie, with the comparison by LOO.

With --fits it stops after sampling. With --traces it fills the traces as the pipeline does, and with --pipeline
halfmax's pipeline does that.
"""

import json
import sys

import arviz as az
import numpy as np
import pymc as pm
from caspase_data import STUDIES

substrate, rate = np.loadtxt(STUDIES / "cooperativity.csv", delimiter=",", skiprows=1, unpack=True)


def builder(cooperative):
    def build(substrate, rate):
        with pm.Model() as model:
            vmax, k = pm.LogNormal("vmax", np.log(100), 1.5), pm.LogNormal("k", np.log(10), 1.5)
            ratio = (
                (k / substrate) ** pm.TruncatedNormal("h", 1, 0.8, lower=0.1, upper=5) if cooperative else k / substrate
            )
            pm.Normal("rate", vmax / (1 + ratio), pm.HalfNormal("sigma", 20), observed=rate)
        return model

    return build


def sampled(build):
    with build(substrate, rate):
        trace = pm.sample(1000, tune=1000, chains=4, nuts_sampler="nutpie", random_seed=1, progressbar=False)
        if "--fits" not in sys.argv:
            pm.compute_log_likelihood(trace, progressbar=False)
        if "--traces" in sys.argv:
            pm.sample_posterior_predictive(trace, extend_inferencedata=True, progressbar=False)
    return trace


builders = {"michaelis-menten": builder(False), "hill": builder(True)}
if "--pipeline" in sys.argv:
    import halfmax as hm

    pipeline = hm.BayesianDiscoveryPipeline([*builders.values()], [*builders], {"substrate": substrate, "rate": rate})
    traces = pipeline.fit_all(draws=1000, tune=1000, target_accept=0.8).traces
else:
    traces = {name: sampled(build) for name, build in builders.items()}
if len(sys.argv) == 1:
    az.compare(traces)
print(json.dumps({"ess": min(az.summary(trace, round_to="none")["ess_bulk"].min() for trace in traces.values())}))
