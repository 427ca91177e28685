"""Figures for the discovery loop: where models differ, what each well would tell, and a campaign's course."""

import textwrap
from collections import Counter
from collections.abc import Mapping
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from halfmax.analysis.result import Result
from halfmax.data.dataset import Dataset
from halfmax.designing.proposal import Plan
from halfmax.designing.stopping import SURE
from halfmax.errors import InputError
from halfmax.inference.sample import evenly
from halfmax.reporting.figures.style import (
    GREY,
    MODEL_COLOURS,
    ORANGE,
    WIDTH,
    curve_colours,
    logarithmic_if_wide,
    new_figure,
    styled,
)
from halfmax.reporting.phrases import axis_label, shortened, unit_after
from halfmax.reporting.ranking_text import unit_conditions
from halfmax.reporting.symbols import plain_symbol

_MOST_LINES = 5


@styled
def pointwise_figure(result: Result) -> Figure:
    """How much better each rival predicts each left-out unit than the best model does."""
    best, *rivals = result.ranking.predictions()
    pointwise, conditions = result.ranking.pointwise(), unit_conditions(result)
    figure = new_figure(WIDTH, 2.9, layout="constrained")
    axes, kind = figure.subplots(), "curve" if result.data.has_curves else "rate"
    x = conditions[1] if conditions else np.arange(1.0, len(pointwise[best]) + 1)
    colours = dict(zip(result, cycle(MODEL_COLOURS)))
    for name in rivals:
        axes.plot(x, pointwise[name] - pointwise[best], "o", color=colours[name], markersize=4.5 if len(x) < 150 else 2,
                  label=textwrap.fill(name[:200], 100), rasterized=len(x) > 1500)  # fmt: skip
    axes.axhline(0, color=GREY, linewidth=0.8, zorder=0)
    axes.set(
        xlabel=axis_label(result.data, conditions[0]) if conditions else kind,
        ylabel=f"score of each {kind} (elpd),\nless the best predictor's",
    )
    logarithmic_if_wide(axes, x)
    figure.legend(loc="outside upper right", ncols=max(1, 90 // (8 + max(map(len, rivals)))))
    return figure


@styled
def gain_figure(plan: Plan, data: Dataset) -> Figure:
    """The gain of one well along the condition with the most levels, with a line for each level of the next."""
    levels = plan.candidates.levels
    x, *others = sorted(
        levels, key=lambda name: -len(levels[name].values) - 2 * (name == "substrate" and len(levels[name].values) > 2)
    )
    conditions, profile = plan.candidates.conditions, plan.choice.profile
    gains, errors = np.array([(each.value, each.error) for each in profile]).T
    second = others[0] if others and len(levels[others[0]].values) > 1 else None
    lines = levels[second].values if second else np.zeros(1)
    lines = lines[evenly(len(lines), _MOST_LINES)]
    lines = np.union1d(lines, conditions[second][list(plan.choice.picks)][:8]) if second else lines
    figure = new_figure(6.4, 2.9, layout="constrained")
    axes = figure.subplots()
    for value, colour in zip(lines, curve_colours(len(lines)), strict=True):
        on_line = conditions[second] == value if second else np.ones(len(gains), dtype=bool)
        # With three conditions or more, the best over the rest.
        shown = [
            max(np.flatnonzero(on_line & (conditions[x] == level)), key=gains.__getitem__) for level in levels[x].values
        ]
        label = f"{second.replace('_', ' ')} {value:.3g}{unit_after(data.unit(second))}" if second else "one well"
        axes.plot(levels[x].values, gains[shown], color=colour, label=label, marker="." if len(shown) < 15 else None)
        band = np.maximum(gains[shown] - 2 * errors[shown], 0), gains[shown] + 2 * errors[shown]
        axes.fill_between(levels[x].values, *band, color=colour, alpha=0.15, linewidth=0)
    counts = Counter(plan.choice.picks)
    axes.plot(
        conditions[x][list(counts)],
        gains[list(counts)],
        "o",
        color=ORANGE,
        label="chosen wells",
        clip_on=False,
        zorder=3,
    )
    for pick, count in counts.items():
        if count > 1:
            axes.annotate(
                f"×{count}",
                (conditions[x][pick], gains[pick]),
                (0, 6),
                textcoords="offset points",
                ha="center",
                color=ORANGE,
            )
    about = "the mechanism" if plan.question.parameter is None else plain_symbol(plan.question.goal)
    axes.set(
        xlabel=axis_label(data, x),
        ylabel=f"information about\n{about} (nats)",
        ylim=(0, 1.15 * (gains + 2 * errors).max() or 1),
    )
    logarithmic_if_wide(axes, levels[x].values)
    figure.legend(loc="outside right upper" if second else "outside upper right", ncols=1 if second else 2)
    return figure


@styled
def course_figure(status: Mapping[str, Any]) -> Figure:
    """Each model's probability after each round of a campaign."""
    if not (steps := [each for each in status["steps"] if each["probabilities"]]):
        raise InputError("This campaign has compared no models yet. Add a round, or a second model.")
    probabilities, rounds = ([each[key] for each in steps] for key in ("probabilities", "round"))
    figure = new_figure(WIDTH, 2.9, layout="constrained")
    axes = figure.subplots()
    for name, colour in zip(dict.fromkeys(name for each in probabilities for name in each), cycle(MODEL_COLOURS)):
        chances = [each.get(name, np.nan) for each in probabilities]
        axes.plot(rounds, chances, "o-", color=colour, label=shortened(name), clip_on=False)
    axes.axhline(SURE, color=GREY, linewidth=0.8, linestyle=":")
    axes.set(xlabel="round", ylabel="probability", ylim=(0, 1))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    figure.legend(loc="outside right upper")
    return figure
