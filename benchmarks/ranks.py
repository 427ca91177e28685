"""Simulation-based calibration: with truths drawn from the priors, their ranks among the draws must be uniform.

Prints the second table in docs/calibration.md.
"""

import argparse
from functools import cache

import numpy as np
from plates import Plate, Rates
from runner import add_options, results
from scipy import stats

import halfmax as hm

MM, BINS = "michaelis-menten", 10
CURVES = Plate(levels=6, repeats=1, readings=20)
CASES = {
    "`constant`, rates": (Rates(repeats=2), "constant", {"sigma": "0.5..5"}),
    "`combined`, rates": (Rates(repeats=2), "combined", {"sigma": "0.2..2", "cv": "0.01..0.08"}),
    "`combined`, rates on 3 days": (Rates(days=3), "combined", {"sigma": "0.2..2", "cv": "0.01..0.08"}),
    "`constant`, curves": (CURVES, "constant", {"sigma": "0.05..0.3", "p0": "Normal(0, 0.2)", "offset": "-1..1"}),
    "`plate`, curves": (CURVES, "plate", {"sigma": "0.03..0.2", "drift": "0.02..0.2", "dead_time": "0.003..0.03"}),
}


@cache
def template(case):
    """A fit whose priors are stored as numbers, so that they don't follow the simulated readings."""
    design, errors, priors = CASES[case]
    table, priors = design.simulate(0), {"vmax": "60..160", "km": "5..20", **priors}
    return table, hm.fit(table, MM, errors=errors, priors=priors, draws=500, progress=False)[MM]


def one_rank(seed, case):
    """The share of the draws below the truth, for each parameter that all wells share; None if the fit failed."""
    (table, fit), rng = template(case), np.random.default_rng(seed)
    problem = fit.problem.explicit
    truth = problem.sample_prior(1, rng)
    refit = fit.refit(table.assign(**{table.columns[-1]: problem.simulate(truth, rng)[0]}))
    known = problem.layout.split(truth[0])
    names = [each.name for each in fit.model.parameters if each.role in ("constant", "noise")]
    return {name: np.mean(refit.draws[name] < known[name]) for name in names} if refit.diagnostics.passed else None


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=500)
    add_options(parser)
    options = parser.parse_args()
    print(f"| Errors and data | Count | Failed | p for vmax | p for km | Least p of the error terms |\n{'|---' * 6}|")
    for case in CASES:
        ranks = [each for each in results(one_rank, options.count, (case,), options) if each]
        counts = {name: np.histogram([each[name] for each in ranks], BINS, (0, 1))[0] for name in ranks[0]}
        chances = {name: stats.chisquare(count).pvalue for name, count in counts.items()}
        vmax, km, worst = chances.pop("vmax"), chances.pop("km"), min(chances, key=chances.get)
        terms = f"{chances[worst]:.2g} (`{worst}`, of {len(chances)})"
        print(
            f"| {case} | {options.count} | {options.count - len(ranks)} | {vmax:.2f} | {km:.2f} | {terms} |", flush=True
        )


if __name__ == "__main__":
    main()
