"""How often halfmax's 95% intervals hold the truth on simulated data, beside a fit with independent errors.

Prints the first table in docs/calibration.md. A fit that fails its diagnostics counts as a miss.
"""

import argparse
from dataclasses import replace

import numpy as np
from plates import KM, VMAX, Plate, Rates
from runner import add_options, results

import halfmax as hm

MM = "michaelis-menten"
SCENARIOS = {
    "12 wells": (Plate(), MM),
    "10% pipetting": (Plate(pipetting=0.1), MM),
    "1 to 32 km, to completion": (Plate(top=32, run=45), MM),
    "6 wells": (Plate(repeats=1), MM),
    "96 wells": (Plate(repeats=16), MM),
    "8 rates": (Rates(), MM),
    "96 rates": (Rates(repeats=12), MM),
    "96 rates, 12 levels": (Rates(top=32, levels=12, repeats=8), MM),
    "8 rates on each of 3 days": (Rates(days=3), MM),
    "Hill on h = 1": (Plate(), "hill"),
    "Hill on h = 1.3": (Plate(h=1.3), "hill"),
    "Hill on h = 1, 30 readings": (Plate(readings=30), "both"),
    "Hill on h = 1, 300 readings": (Plate(readings=300), "both"),
}
COLUMNS = "Holds vmax | Holds km | Holds a new well's time | Excludes h = 1 | Hill over 0.95 | Any finding | Failed"


def one_table(seed, scenario, errors, draws):
    """An answer for each of `COLUMNS`, or None, and then the relative sds of vmax and km."""
    design, model = SCENARIOS[scenario]
    table, options = design.simulate(seed), {"errors": errors, "draws": draws, "progress": False}
    fits = hm.fit(table, MM if model == MM else "hill", **options)
    [fit] = fits.values()
    vmax, km, h = (fit.parameters.get(name) for name in ("vmax", "km" if model == MM else "k_half", "h"))
    passed, in_time, hill_wins = fit.diagnostics.passed, None, None
    holds = [passed and each.lower < truth < each.upper for each, truth in ((vmax, VMAX), (km, KM))]
    excludes_one = None if h is None else not h.lower < 1 < h.upper if passed else design.h == 1
    if model == MM and getattr(design, "days", 1) == 1:
        label, time = replace(design, top=2).time_to_half(seed)
        [answer] = hm.time_to(fit, label / 2, substrate=label).times
        in_time = passed and answer.lower < time < (answer.upper or np.inf)
    if model == "both":
        simpler = hm.fit(table, MM, **options)[MM]
        passed &= simpler.diagnostics.passed
        hill_wins = not passed or bool(fit.evidence.log - simpler.evidence.log > np.log(0.95 / 0.05))
    return (
        *holds,
        in_time,
        excludes_one,
        hill_wins,
        bool(fits.findings),
        not passed,
        vmax.sd / vmax.mean,
        km.sd / km.mean,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenarios", nargs="*", help=f"any of: {list(SCENARIOS)}".replace("%", "%%"))
    parser.add_argument("--count", type=int, default=500, help="tables for each row")
    parser.add_argument("--independent", type=int, default=100, help="tables for each row with independent errors")
    parser.add_argument("--draws", type=int, default=500)
    add_options(parser)
    options = parser.parse_args()
    print(f"| Data | Errors | Count | {COLUMNS} | Median sd of vmax, km |\n{'|---' * 11}|")
    for name in options.scenarios or SCENARIOS:
        for errors, count in ((None, options.count), ("constant", options.independent)):
            if count:
                rows = np.array(results(one_table, count, (name, errors, options.draws), options), dtype=float)
                shares = ["" if np.isnan(share) else f"{share:.1%}" for share in rows[:, :-2].mean(axis=0)]
                sds = ", ".join(f"{sd:.2%}" for sd in np.median(rows[:, -2:], axis=0))
                print(f"| {name} | {errors or 'default'} | {count} | {' | '.join(shares)} | {sds} |", flush=True)


if __name__ == "__main__":
    main()
