"""Caspase model 6 in Stan with a dense metric and a good start. Compiling is not timed."""

import json
import shutil
import tempfile
import time
from pathlib import Path

from caspase_data import HOURS, PRODUCT, SUBSTRATE
from cmdstanpy import CmdStanModel

curves, times = HOURS.shape
with tempfile.TemporaryDirectory() as folder:
    model = CmdStanModel(stan_file=shutil.copy(Path(__file__).with_name("caspase_hill.stan"), folder))
    began = time.perf_counter()
    fit = model.sample(
        {"n_curves": curves, "n_times": times, "substrate": SUBSTRATE, "hours": HOURS, "product": PRODUCT},
        inits={"vmax": 100, "k_half": 20, "h": 1, "sigma": 0.2, "p0": list(0.4 * SUBSTRATE), "baseline": [0] * curves},
        chains=4,
        iter_warmup=500,
        iter_sampling=1000,
        metric="dense_e",
        seed=1,
        show_progress=False,
    )
    seconds = time.perf_counter() - began
    ess = fit.summary().loc[["vmax", "k_half", "h", "sigma"], "ESS_bulk"].min()
print(json.dumps({"ess": ess, "sampling": seconds}))
