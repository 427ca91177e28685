"""Telling the four mechanisms of inhibition apart: on a grid, and with wells chosen round by round.

The data use none of halfmax's code.
"""

import argparse
import itertools

import numpy as np
import pandas as pd
from runner import add_options, results

import halfmax as hm

MECHANISMS = ("competitive", "uncompetitive", "noncompetitive", "mixed")
# In units of a typical km and ki.
SUBSTRATE, INHIBITOR = np.geomspace(0.25, 16, 6), np.array([0, 0.5, 1.5, 4, 12])
GRID = np.array(list(itertools.product(SUBSTRATE, INHIBITOR)))
PER_ROUND, MOST = 4, 120


class Enzyme:
    """A mixed inhibitor's alpha is from 3 to 5, or its reciprocal, and so is none of the pure kinds."""

    def __init__(self, seed):
        self.rng, self.mechanism = np.random.default_rng(seed), MECHANISMS[seed % 4]
        self.km, ki, alpha = np.exp(self.rng.uniform(np.log([0.5, 0.5, 3]), np.log([2, 2, 5])))
        mixed = self.rng.permutation([1, 1 / alpha])
        self.binding = np.array([[1, 0], [0, 1], [1, 1], mixed][seed % 4]) / ki

    def rates(self, wells):
        substrate, inhibitor = wells.T
        free, bound = 1 + self.binding[:, None] * inhibitor
        return 100 * substrate / (self.km * free + substrate * bound)

    def measured(self, wells, noise, share=0.0):
        rates = self.rates(wells)
        rates += np.hypot(noise, share * rates) * self.rng.normal(size=len(wells))
        return pd.DataFrame({"substrate": wells[:, 0], "inhibitor": wells[:, 1], "rate": rates})


def one_grid(seed):
    """With every default: whether the true mechanism is best, and whether a wrong one is strong."""
    enzyme = Enzyme(seed)
    table = enzyme.measured(np.repeat(GRID, 2, axis=0), 0.5, 0.03)
    verdict = hm.design(table, draws=500, candidates={"substrate": [1], "inhibitor": [0]}).fits.ranking.verdict
    right = verdict.best == enzyme.mechanism
    return right, not right and verdict.strength == "strong"


def one_inhibitor_campaign(seed, strategy):
    """The further wells after a first round of 9, whether it stopped, and whether it was right."""
    enzyme, noise = Enzyme(seed), 2.0
    first = np.array(list(itertools.product(SUBSTRATE[[0, 2, 5]], INHIBITOR[[0, 2, 4]])))
    table, order = enzyme.measured(first, noise), np.concatenate([enzyme.rng.permutation(GRID) for _ in range(4)])
    levels = (
        {"substrate": SUBSTRATE, "inhibitor": INHIBITOR} if strategy == "halfmax" else {"substrate": 1, "inhibitor": 0}
    )
    for used in range(0, MOST + 1, PER_ROUND):
        wells = PER_ROUND if strategy == "halfmax" else 1
        proposal = hm.design(table, errors="constant", draws=500, candidates=levels, wells=wells)
        if proposal.stop or used == MOST:
            break
        chosen = np.array([list(well.values()) for well in proposal.wells])
        table = pd.concat(
            [table, enzyme.measured(chosen if strategy == "halfmax" else order[used : used + PER_ROUND], noise)]
        )
    return used, proposal.stop, proposal.stop and proposal.fits.best.name == enzyme.mechanism


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--grids", type=int, default=400)
    parser.add_argument("--campaigns", type=int, default=100)
    add_options(parser)
    options = parser.parse_args()
    if options.grids:
        outcomes = np.array(results(one_grid, options.grids, (), options))
        print("| Truth | Grids | It is best | A wrong one is strong |\n|---|---|---|---|")
        for index, name in enumerate(MECHANISMS):
            own = outcomes[index::4]
            print(f"| {name} | {len(own)} | {own[:, 0].mean():.0%} | {own[:, 1].sum()} |", flush=True)
    print("\n| Wells chosen by | Campaigns | Mean further wells | Stopped | Right |\n|---|---|---|---|---|")
    for strategy in ("halfmax", "grid") if options.campaigns else ():
        wells, stopped, right = np.mean(
            results(one_inhibitor_campaign, options.campaigns, (strategy,), options), axis=0
        )
        print(f"| {strategy} | {options.campaigns} | {wells:.1f} | {stopped:.0%} | {right:.0%} |", flush=True)


if __name__ == "__main__":
    main()
