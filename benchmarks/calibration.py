"""How often halfmax's 95% intervals hold the truth on simulated plates, beside a fit with independent errors.

Prints the table in docs/calibration.md. A fit that fails its diagnostics counts as a miss.
"""

import argparse
import os
from concurrent.futures import ProcessPoolExecutor
from functools import partial

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import numpy as np
from plates import KM, VMAX, Plate

import halfmax as hm

MM = "michaelis-menten"
SCENARIOS = {
    "12 wells": (Plate(), MM),
    "10% pipetting": (Plate(pipetting=0.1), MM),
    "1 to 32 km, to completion": (Plate(top=32, run=45), MM),
    "6 wells": (Plate(repeats=1), MM),
    "96 wells": (Plate(repeats=16), MM),
    "a fifth of the run": (Plate(run=1.2), MM),
    "Hill on h = 1": (Plate(), "hill"),
    "Hill on h = 1.3": (Plate(h=1.3), "hill"),
}


def one_plate(seed, plate, model, errors, draws):
    """Whether the intervals hold vmax, km and h = 1, the relative sds of the first two, and whether the fit failed."""
    fit = hm.fit(plate.simulate(seed), model, errors=errors, draws=draws, progress=False)[model]
    vmax, km, h = (fit.parameters.get(name) for name in ("vmax", "km" if model == MM else "k_half", "h"))
    passed = fit.diagnostics.passed
    holds = [passed and each.lower < truth < each.upper for each, truth in ((vmax, VMAX), (km, KM))]
    excludes_one = np.nan if h is None else not h.lower < 1 < h.upper if passed else plate.h == 1
    return *holds, excludes_one, vmax.sd / vmax.mean, km.sd / km.mean, not passed


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "scenarios", nargs="*", metavar="SCENARIO", help=f"any of: {list(SCENARIOS)}".replace("%", "%%")
    )
    parser.add_argument("--plates", type=int, default=500)
    parser.add_argument("--draws", type=int, default=1000)
    parser.add_argument("--errors", nargs="+", default=["plate", "constant"])
    options = parser.parse_args()
    print("| Plates | Errors | Count | Holds vmax | Holds km | Excludes h = 1 | Median sd of vmax, km | Failed |")
    print("|---|---|---|---|---|---|---|---|")
    with ProcessPoolExecutor() as pool:
        for name in options.scenarios or SCENARIOS:
            for errors in options.errors:
                plate, model = SCENARIOS[name]
                work = partial(one_plate, plate=plate, model=model, errors=errors, draws=options.draws)
                results = np.array(list(pool.map(work, range(options.plates))), dtype=float)
                (vmax, km, h), sds = results[:, :3].mean(axis=0), np.median(results[:, 3:5], axis=0)
                shares = f"{vmax:.0%} | {km:.0%} | {'' if np.isnan(h) else f'{h:.0%}'} | {sds[0]:.1%}, {sds[1]:.1%}"
                print(f"| {name} | `{errors}` | {len(results)} | {shares} | {results[:, 5].sum():.0f} |", flush=True)


if __name__ == "__main__":
    main()
