"""Whether another round is worth measuring."""

from dataclasses import dataclass

import numpy as np

from halfmax.arrays import Floats
from halfmax.errors import InputError
from halfmax.inference.diagnostics import quantiles
from halfmax.inference.estimates import INTERVAL

SURE = 0.99
NO_PRECISION = "and no precision was asked for"


@dataclass(frozen=True)
class Rules:
    """`cost` is that of one round, `value` that of naming the right mechanism, and `budget` what is left to spend.

    `precision` is the wanted half-width of a parameter's 95% interval, as a share of its median.
    """

    cost: float | None = None
    value: float | None = None
    budget: float | None = None
    precision: float | None = None

    def checked(self, *, for_parameter: bool) -> "Rules":
        if self.cost is None and (self.value is not None or self.budget is not None):
            given = "--value" if self.value is not None else "--budget"
            raise InputError(f"{given} is weighed against what a round costs. Give --cost too.")
        if self.cost is not None and self.value is None and self.budget is None:
            raise InputError("--cost is weighed against what the answer is worth. Give --value or --budget too.")
        if for_parameter and self.value is not None:
            raise InputError("--value is that of knowing the mechanism. For a parameter, give --precision or --budget.")
        if not for_parameter and self.precision is not None:
            raise InputError("--precision applies to a parameter. Name it, as in --goal km.")
        return self


@dataclass(frozen=True)
class Decision:
    """`evpi` is the most that any further data could be worth."""

    stop: bool
    reason: str
    evpi: float | None = None


def on_mechanism(rules: Rules, best: str, probability: float, objection: str | None) -> Decision:
    """An `objection` is a reason not to trust the probability."""
    evpi = None if rules.value is None else rules.value * (1 - probability)
    if evpi is not None and rules.cost is not None:
        stop = evpi < rules.cost
        reason = f"knowing the mechanism for sure is worth {evpi:.3g} more, and a round costs {rules.cost:g}"
    else:
        stop = probability >= SURE
        # Rounded down, so that it never reads as the mark that it misses.
        shown = "over 0.999" if probability > 0.999 else f"{np.floor(1000 * probability) / 1000:.3f}"
        reason = f"{best} has a probability of {shown}, and {SURE} {'is' if stop else 'would be'} enough"
    if stop and objection:
        stop, reason = False, objection
    return within_budget(rules, Decision(stop, reason, evpi))


def on_parameter(rules: Rules, name: str, draws: Floats, weights: Floats, objection: str | None) -> Decision:
    if objection:
        return within_budget(rules, Decision(False, objection))
    lower, median, upper = quantiles(draws, weights, [INTERVAL[0], 0.5, INTERVAL[1]])
    reached = float((upper - lower) / 2 / (abs(median) + 1e-300))
    known = f"{name} is known to ±{reached:.1%}" if reached < 1 else f"{name} is still open"
    if rules.precision is None:
        return within_budget(rules, Decision(False, f"{known}, {NO_PRECISION}"))
    stop = reached <= rules.precision
    return within_budget(
        rules, Decision(stop, f"{known}, and ±{rules.precision:.1%} {'is' if stop else 'would be'} enough")
    )


def within_budget(rules: Rules, decision: Decision) -> Decision:
    if decision.stop or rules.budget is None or rules.cost is None or rules.budget >= rules.cost * (1 - 1e-9):
        return decision
    return Decision(
        True, f"the budget has {max(rules.budget, 0):g} left, and a round costs {rules.cost:g}", decision.evpi
    )
