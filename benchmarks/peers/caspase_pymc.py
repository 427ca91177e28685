"""Caspase model 5 in PyMC at its fastest: the closed-form curve, nutpie and a low-rank mass matrix."""

import json
import time

import arviz as az
import nutpie
import pymc as pm
from caspase_data import HOURS, PRODUCT, SUBSTRATE
from closed_form import substrate_left

with pm.Model() as model:
    p0, offset = pm.Uniform("p0", 0, SUBSTRATE), pm.Normal("offset", 0, 1, shape=len(SUBSTRATE))
    left = substrate_left((SUBSTRATE - p0)[:, None], pm.LogNormal("vmax", 0, 1) * HOURS, pm.LogNormal("km", 0, 1))
    pm.Normal("product", (SUBSTRATE + offset)[:, None] - left, pm.HalfNormal("sigma", 1), observed=PRODUCT)

compiled = nutpie.compile_pymc_model(model)
began = time.perf_counter()
trace = nutpie.sample(compiled, draws=1000, chains=4, seed=1, adaptation="low_rank", progress_bar=False)
seconds = time.perf_counter() - began
ess = az.summary(trace, var_names=["vmax", "km", "sigma"], round_to="none")["ess_bulk"].min()
print(json.dumps({"ess": ess, "sampling": seconds}))
