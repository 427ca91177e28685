"""Data with a known truth, made without halfmax's engine."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.integrate import solve_ivp

import halfmax as hm
from halfmax.workflow.opening import open_job
from halfmax.workflow.preparation import prepare

STUDIES = Path(hm.__file__).parent / "workflow" / "studies"
MM = "michaelis-menten"
# The cooperativity study by quadrature.
EXACT = json.loads((Path(__file__).parent / "cooperativity-exact.json").read_text())
RATES = "substrate (uM),rate (uM/min)\n0.5,4.9\n1,8.8\n2,17.1\n4,28\n8,45.2\n16,60.9\n32,77\n64,86.1\n"


def hill(substrate, vmax=100.0, k=10.0, h=1.0):
    substrate = np.maximum(substrate, 0)
    return vmax * substrate**h / (k**h + substrate**h)


def product_made(rate, substrate, times, start=0.0):
    solution = solve_ivp(
        lambda _, made: rate(substrate - made),
        (times[0], times[-1]),
        [start],
        t_eval=times,
        method="LSODA",
        rtol=1e-11,
        atol=1e-13 * (substrate or 1),
    )
    return np.minimum(solution.y[0], substrate)


def rates(seed=0, noise=1.5, repeats=2):
    substrate = np.repeat(80 / 2.0 ** np.arange(8), repeats)
    rate = hill(substrate) + noise * np.random.default_rng(seed).normal(size=len(substrate))
    return pd.DataFrame({"substrate (uM)": substrate, "rate (uM/min)": rate})


def curves(seed=0, noise=0.1, levels=(2.5, 5, 10, 20, 40), readings=25):
    rng, time = np.random.default_rng(seed), np.linspace(0, 1, readings)
    return pd.concat(
        pd.DataFrame(
            {
                "curve": f"well {index}",
                "substrate (uM)": substrate,
                "time (min)": time,
                "product (uM)": product_made(hill, substrate, time) + noise * rng.normal(size=readings),
            }
        )
        for index, substrate in enumerate(levels)
    ).reset_index(drop=True)


def plate(seed=0, levels=(2.5, 5, 10, 20, 40) * 2, readings=30):
    """Wells with 3% errors in enzyme and substrate, a dead time, a baseline and a random walk."""
    rng, time, wells = np.random.default_rng(seed), np.linspace(0, 0.8, readings), []
    for index, label in enumerate(levels):
        vmax, substrate = np.array([100, label]) * np.exp(rng.normal(0, 0.03, 2))
        made = product_made(lambda left, v=vmax: hill(left, v), substrate, np.append(0, time + 0.01))[1:]
        signal = made + rng.normal(1, 0.3) + np.cumsum(rng.normal(0, 0.02, readings)) + rng.normal(0, 0.08, readings)
        wells.append(
            pd.DataFrame({"curve": f"w{index}", "substrate (uM)": label, "time (min)": time, "product (uM)": signal})
        )
    return pd.concat(wells, ignore_index=True)


def problem_for(data, model, **options):
    job = open_job(data, {"models": model, **options})
    return prepare(job.study, job.table)[0][0]


def central_differences(function, point, step=1e-5):
    nudges = step * np.eye(len(point))
    return (function(point + nudges) - function(point - nudges)) / (2 * step)


def holds(estimate, value):
    return estimate.lower < value < estimate.upper


def slac(shared):
    """The laccase curves as product made, from their EnzymeML document."""
    [path] = (shared / "data/slac").glob("*.json")
    curves = []
    for well in json.loads(path.read_text("utf-8"))["measurements"]:
        species = {each["species_id"]: each for each in well["species_data"]}
        left = species["abts"]
        columns = {"curve": well["id"], "substrate (uM)": left["initial"], "time (s)": left["time"]}
        curves.append(pd.DataFrame({**columns, "product (uM)": left["initial"] - np.array(left["data"])}))
    return pd.concat(curves, ignore_index=True)
