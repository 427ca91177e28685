"""How many further wells each way of choosing them needs to tell Michaelis-Menten from Hill.

Prints the table in docs/design.md. All share a first round, the fits and the rule for stopping. A campaign that hasn't
stopped by the last well counts as wrong.
"""

import argparse
import tempfile

import numpy as np
import pandas as pd
from runner import add_options, results
from scipy.stats import qmc

import halfmax as hm

MODELS = ("michaelis-menten", "hill")
LOW, HIGH, NOISE = 0.1, 100.0, 3.0
CANDIDATES = np.geomspace(LOW, HIGH, 50)
FIRST, PER_ROUND, MOST = 8, 4, 80
STRATEGIES = ("halfmax", "log-spaced", "random", "largest difference", "oracle")


class Enzyme:
    """Even seeds are Michaelis-Menten. Odd ones have an h from 1.3 to 1.8, or its reciprocal."""

    def __init__(self, seed):
        self.rng, self.model = np.random.default_rng(seed), MODELS[seed % 2]
        self.k, h = np.exp(self.rng.uniform(np.log([3, 1.3]), np.log([20, 1.8])))
        self.h = h ** (self.rng.choice([-1, 1]) * (seed % 2))

    def measured(self, substrate, activity=1):
        rate = activity * 100 / (1 + (self.k / substrate) ** self.h) + self.rng.normal(0, NOISE, len(substrate))
        return pd.DataFrame({"substrate": substrate, "rate": rate})

    def slopes(self, substrate):
        """Of the rate, by the logs of vmax, k and h."""
        share = 1 / (1 + (self.k / substrate) ** self.h)
        bend = self.h * share * (1 - share)
        return np.array([share, -bend, bend * np.log(substrate / self.k)]).T


def oracle(enzyme, done):
    """The wells that most narrow h at the true constants, by exchanging one at a time."""
    slopes, picks = enzyme.slopes(CANDIDATES), [0] * PER_ROUND
    for slot in [*range(PER_ROUND)] * 3:
        rows = np.vstack((enzyme.slopes(done), slopes[np.delete(picks, slot)]))
        picks[slot] = np.linalg.inv(rows.T @ rows + slopes[:, :, None] * slopes[:, None])[:, 2, 2].argmin()
    return CANDIDATES[picks]


def next_wells(strategy, proposal, enzyme, done):
    if strategy == "halfmax":
        return np.array([well["substrate"] for well in proposal.wells])
    if strategy == "oracle":
        return oracle(enzyme, done)
    if strategy == "largest difference":
        first, second = (fit.predict({"substrate": CANDIDATES}).mean(axis=0) for fit in proposal.fits.values())
        return np.full(PER_ROUND, CANDIDATES[np.abs(first - second).argmax()])
    # Each round halves the gaps of the rounds before, so that the series stays evenly spaced whenever it ends.
    even = qmc.Halton(1, scramble=False).random(len(done) - FIRST + PER_ROUND)[-PER_ROUND:, 0]
    return LOW * (HIGH / LOW) ** (1 - even if strategy == "log-spaced" else enzyme.rng.random(PER_ROUND))


def one_campaign(seed, strategy):
    """The further wells, whether it stopped, and whether it then named the true model."""
    enzyme = Enzyme(seed)
    table = enzyme.measured(np.geomspace(LOW, HIGH, FIRST))
    wanted = {"wells": PER_ROUND} if strategy == "halfmax" else {"candidates": {"substrate": [1]}}
    while True:
        proposal = hm.design(table, MODELS, errors="constant", draws=500, **wanted)
        if proposal.stop or len(table) - FIRST >= MOST:
            return len(table) - FIRST, proposal.stop, proposal.stop and proposal.fits.best.name == enzyme.model
        wells = next_wells(strategy, proposal, enzyme, table["substrate"].to_numpy())
        table = pd.concat([table, enzyme.measured(wells)], ignore_index=True)


def one_default_campaign(seed):
    """The same through `Campaign.run` with every default, where the activity differs by 10% from round to round."""
    enzyme = Enzyme(seed)
    with tempfile.TemporaryDirectory() as folder:
        campaign = hm.Campaign.start(folder, enzyme.measured(np.geomspace(LOW, HIGH, FIRST)), draws=500)
        status = campaign.run(
            lambda wells: enzyme.measured(wells["substrate"].to_numpy(), enzyme.rng.lognormal(0, 0.1)), rounds=MOST // 8
        )
    right = status.stop and status.latest["verdict"]["best"] == enzyme.model
    return status.latest["measured_wells"] - FIRST, status.stop, right


def row(name, outcomes, baseline=None):
    wells, stopped, right = np.array(outcomes, dtype=float).T
    cells = [name, f"{len(wells)}", f"{wells.mean():.1f}", f"{wells.mean() / baseline:.0%}" if baseline else ""]
    needed = np.sort(np.where(right, wells, np.inf))[int(np.ceil(0.9 * len(wells))) - 1]
    cells.append(f"{needed:.0f}" if needed < np.inf else f"over {MOST}")
    cells += [f"{stopped[half::2].mean():.1%}, {right[half::2].mean():.1%}" for half in (0, 1)]
    print(f"| {' | '.join(cells)} | {right.sum() / stopped.sum():.1%} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=400, help="campaigns for each strategy, half from each model")
    parser.add_argument("--default", type=int, default=200, help="campaigns with every default")
    add_options(parser)
    options = parser.parse_args()
    outcomes = {strategy: results(one_campaign, options.count, (strategy,), options) for strategy in STRATEGIES}
    print("| Wells chosen by | Campaigns | Mean further wells | Of log-spaced | Wells for 90% right ", end="")
    print(f"| Michaelis-Menten: stopped, right | Hill: stopped, right | Stops that are right |\n{'|---' * 8}|")
    for strategy, own in outcomes.items():
        row(strategy, own, np.mean([each[0] for each in outcomes["log-spaced"]]))
    if options.default:
        row("`Campaign.run`, defaults", results(one_default_campaign, options.default, (), options))


if __name__ == "__main__":
    main()
