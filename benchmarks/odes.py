"""Time two differential-equation models beside Stan, with the same priors and a relative tolerance of 1e-6.

The data are other people's, and are read from the folder that --data names.
"""

import argparse
import json
import shlex
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from arviz_stats.base import array_stats

import halfmax as hm
from halfmax.engine.sweeps import cores

PEERS = Path(__file__).parent / "peers"
SIR = "dS/dt = -beta*S*I/763; dI/dt = beta*S*I/763 - gamma*I; S(0) = 762; I(0) = 1; observe in_bed = I"
SIR_PRIORS = {"beta": "LogNormal(0, 1)", "gamma": "LogNormal(-1, 1)", "phi": "LogNormal(2, 1.5)"}
HIV = """
2 M <-> E : 0.1, 0.001; E + S <-> ES : 100, ks; ES -> E + P : kcat; E + P <-> EP : 100, kp
E + I <-> EI : 100, ki; EI -> : kde; E(0) = E0; S(0) = S0
observe signal = 0.024*P + offset; per curve: S0, E0, offset
"""
CONSTANTS = ("ks", "kcat", "kp", "ki", "kde")
HIV_PRIORS = {
    **dict.fromkeys(CONSTANTS, "LogUniform(1e-6, 1e6)"),
    "S0": "Uniform(10, 40)",
    "E0": "Uniform(0.002, 0.006)",
    "offset": "Uniform(-0.1, 0.1)",
    "sigma": "LogNormal(-5, 2)",
}


def stan(python, name, **job):
    """The seconds, the gradients, and the draws after warm-up by parameter, chain and draw."""
    with tempfile.NamedTemporaryFile("w", suffix=".json") as file:
        json.dump(job, file, default=np.ndarray.tolist)
        file.flush()
        said = subprocess.check_output([*python, PEERS / "stan_runner.py", PEERS / f"{name}.stan", file.name])
    run = json.loads(said.splitlines()[-1])
    chains = [pd.DataFrame(chain) for chain in run["chains"]]
    length = min(map(len, chains))
    draws = np.array([chain.filter(regex="[^_]$")[:length].to_numpy().T for chain in chains]).swapaxes(0, 1)
    return run["seconds"], sum(chain["n_leapfrog__"].sum() for chain in chains), draws


def least_ess(draws):
    return float(array_stats.ess(draws, method="bulk").min())


def influenza(python, folder):
    [path] = (folder / "influenza-1978").glob("*.csv")
    table = hm.read(path, observed="in_bed", time_zero="1978-01-21")
    data = {"n": len(table), "days": table.numbers("time"), "in_bed": table.readings.astype(int)}
    inits = {"beta": 1.7, "gamma": 0.5, "phi": 10}
    seconds, _, draws = stan(
        python, "influenza", data=data, inits=inits, chains=4, parallel_chains=cores(), iter_warmup=300
    )
    theirs = least_ess(draws[..., 300:]) / seconds
    for sampler in ("auto", "nuts"):
        options = {"errors": "negative-binomial", "priors": SIR_PRIORS, "sampler": sampler}
        runs = [hm.fit(table, SIR, seed=seed, **options).best.diagnostics for seed in range(4)][1:]
        ours = statistics.median(run.ess_bulk / run.seconds for run in runs)
        print(
            f"| influenza, `{sampler}` | {ours:,.0f} ESS/s | {theirs:,.0f} ESS/s | {ours / theirs:.1f}× |", flush=True
        )


def hiv(python, folder, minutes):
    curves = np.array([np.loadtxt(path) for path in sorted((folder / "hiv-protease").glob("*.dat"))])
    table = pd.DataFrame(curves.reshape(-1, 3), columns=["inhibitor", "time", "signal"])
    fit = hm.fit(table.assign(curve=np.repeat(range(len(curves)), curves.shape[1])), HIV, priors=HIV_PRIORS).best
    points = fit.problem.to_points(fit.thinned(1000))
    began = time.process_time()
    fit.problem.log_density_and_gradient(points)
    ours = len(points) / (time.process_time() - began)
    # Stan starts from one of our draws, which spares it the search.
    start = {name: draws[0, 0] for name, draws in fit.draws.items()}
    inits = {"log_k": np.log([start[name] for name in CONSTANTS]), "baseline": start["offset"]}
    inits |= {name: start[name] for name in ("S0", "E0", "sigma")}
    data = {"curves": len(curves), "n": curves.shape[1], "seconds": curves[0, :, 1], "inhibitor": curves[:, 0, 0]}
    job = {"data": {**data, "signal": curves[..., 2]}, "inits": inits, "timeout": 60 * minutes, "iter_warmup": 150}
    seconds, gradients, draws = stan(python, "hiv", chains=cores(), parallel_chains=cores(), **job)
    theirs = gradients / seconds / cores()
    print(f"| HIV protease, gradients a core | {ours:,.0f} a second | {theirs:,.0f} a second | {ours / theirs:.1f}× |")
    # A run that is cut short has few draws, so its warm-up counts too.
    ours, theirs = fit.diagnostics.ess_bulk / fit.diagnostics.seconds, least_ess(draws) / seconds
    reached = f"{draws.shape[-1]} draws a chain in {seconds / 60:.0f} min"
    print(f"| HIV protease, sampling | {ours:.3g} ESS/s | {theirs:.2g} ESS/s; {reached} | |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stan", type=shlex.split, required=True, help="the command for a Python with cmdstanpy")
    parser.add_argument("--data", type=Path, required=True, help="holds influenza-1978/ and hiv-protease/")
    parser.add_argument("--minutes", type=float, default=20, help="the most for Stan on HIV protease; 0 skips it")
    options = parser.parse_args()
    print("| Work | halfmax | Stan | Ratio |\n|---|---|---|---|")
    influenza(options.stan, options.data)
    if options.minutes:
        hiv(options.stan, options.data, options.minutes)


if __name__ == "__main__":
    main()
