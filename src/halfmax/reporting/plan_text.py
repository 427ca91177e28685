"""The next wells, and the decision, in words."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from halfmax.analysis.result import Result
from halfmax.data.dataset import Dataset
from halfmax.designing.goal import Goal
from halfmax.designing.proposal import Plan
from halfmax.designing.stopping import NO_PRECISION, Decision
from halfmax.reporting.digits import mean_and_sd
from halfmax.reporting.phrases import axis_label, unit_after
from halfmax.reporting.symbols import plain_symbol
from halfmax.reporting.terminal import table_text, wrapped


def decision_sentence(decision: Decision) -> str:
    return f"{'Stop' if decision.stop else 'Go on'}: {decision.reason}."


def wells_table(wells: Sequence[Mapping[str, float]], data: Dataset) -> tuple[list[str], list[list[str]]]:
    counts = Counter(tuple(well.values()) for well in wells)
    rows = [[str(count), *(f"{value:g}" for value in values)] for values, count in counts.items()]
    return ["wells", *(axis_label(data, name) for name in wells[0])], rows


def gain_sentence(plan: Plan) -> str:
    gain, question = plan.choice.gain, plan.question
    amount = f"{mean_and_sd(gain.value, gain.error) if gain.value > 1e-4 and gain.error > 0 else 'under 0.0001'} nats"
    if question.parameter:
        narrower = 1 - np.exp(-gain.value)
        return (
            f"Expected gain: {amount}, which would make the interval of {question.goal} about {narrower:.0%} narrower."
        )
    doubt = Goal(question.probabilities).before
    share = f", which is {gain.value / doubt:.0%} of the doubt that is left" if gain.value > 1e-4 else ""
    return f"Expected gain: {amount}{share}."


def invitation(plan: Plan, result: Result, *, in_campaign: bool) -> str:
    """What leads to the wells in a report. Outside a campaign nobody has said how much precision is enough."""
    question, lead = plan.question, ""
    if question.parameter and not in_campaign:
        known = question.decision.reason.removesuffix(f", {NO_PRECISION}")
        if result.best.name in result.ranking.misfitting:
            lead = "Deal with the findings first, since more wells won't mend a misfit. "
        elif len(result) > 1:
            lead = "No more wells are needed to choose among these models. "
        lead += f"So far {known}. "
    return as_in_a_paper(lead + _introduction(plan, result.data), plan)


def as_in_a_paper(text: str, plan: Plan) -> str:
    """With the goal's symbol for its name, which a terminal keeps so that it can be typed."""
    goal = plan.question.goal
    return re.sub(rf"(?<!\w){re.escape(goal)}(?!\w)", lambda _: plain_symbol(goal), text)


def _introduction(plan: Plan, data: Dataset) -> str:
    question, times = plan.question, plan.candidates.times
    about = "the mechanism" if question.parameter is None else question.goal
    these = "this well tells" if len(plan.wells) == 1 else f"these {len(plan.wells)} wells tell"
    opening = f"If you measure anyway, {these}" if question.decision.stop else these.capitalize()
    read = ""
    if times is not None:
        read = f", read {len(times)} times from {times[0]:.3g} to {times[-1]:.3g}{unit_after(data.unit('time'))}"
    return f"{opening} most about {about}{read}:"


def plan_text(plan: Plan, data: Dataset, lead: str) -> str:
    lines = [wrapped(lead)] if lead else []
    lines += [wrapped(decision_sentence(plan.question.decision)), "", wrapped(_introduction(plan, data))]
    lines += [table_text(*wells_table(plan.wells, data)), "", *map(wrapped, [gain_sentence(plan), *plan.notes])]
    return "\n".join(lines)
