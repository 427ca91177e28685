"""Fit many simulated series of rates as one batch, and print how often their 95% intervals hold the truth."""

import argparse
import time

import numpy as np
import pandas as pd

import halfmax as hm

LEVELS = 80 / 2.0 ** np.arange(8)


def simulated(count, repeats=3, seed=0):
    """A table, and its truths. vmax spans a thousandfold, km from 2 to 40 uM, and the noise from 1% to 8% of vmax."""
    rng, substrate = np.random.default_rng(seed), np.repeat(LEVELS, repeats)
    vmax, km, noise = np.exp(rng.uniform(*np.log([[1, 2, 0.01], [1000, 40, 0.08]]), (count, 3))).T[..., None]
    rates = vmax * (substrate / (km + substrate) + noise * rng.standard_normal((count, len(substrate))))
    names = [f"v{index + 1}" for index in range(count)]
    columns = {"variant": np.repeat(names, len(substrate)), "substrate (uM)": np.tile(substrate, count)}
    table = pd.DataFrame({**columns, "rate (uM/min)": [float(f"{each:.5g}") for each in rates.ravel()]})
    return table, pd.DataFrame({"vmax": vmax[:, 0], "km": km[:, 0], "vmax_over_km": (vmax / km)[:, 0]}, names)


def coverage(count, repeats, errors):
    (table, truths), began = simulated(count, repeats), time.perf_counter()
    rows = hm.fit(table, "michaelis-menten", by="variant", errors=errors, draws=250).summary().set_index("group")
    rows = rows.loc[truths.index]
    held = [
        (rows["passed"] & truths[name].between(rows[f"{name} lower"], rows[f"{name} upper"])).mean() for name in truths
    ]
    others = [(rows["findings"] != "").mean(), (rows["sampler"] == "nuts").mean(), 1 - rows["passed"].mean()]
    shares = " | ".join(f"{each:.1%}" for each in (*held, *others))
    print(f"| {8 * repeats} | {errors} | {count:,} | {shares} | {time.perf_counter() - began:.0f} s |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=10_000)
    count = parser.parse_args().count
    holds = "Holds vmax | Holds km | Holds their ratio"
    print(f"| Rates in a series | Errors | Series | {holds} | Flagged | By NUTS | Failed | Time |")
    print("|---" * 10 + "|")
    coverage(count, 3, "constant")
    coverage(count // 5, 1, "constant")
    coverage(count // 5, 3, "combined")
