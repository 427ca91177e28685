"""What the data taught about each parameter, and whether the sampler can be believed."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import LogLocator, MaxNLocator, PercentFormatter

from halfmax.analysis.budget import error_budget
from halfmax.arrays import Floats
from halfmax.errors import InputError
from halfmax.inference.estimates import INTERVAL, Variable, named_draws, variables
from halfmax.inference.fit import Fit
from halfmax.reporting.digits import rounded
from halfmax.reporting.figures.marks import of_one_model
from halfmax.reporting.figures.style import BLUE, GREY, MODEL_COLOURS, PALE, curve_colours, grid, key_above, plain_ticks
from halfmax.reporting.phrases import shortened, with_unit
from halfmax.reporting.potency_text import POTENCIES, is_taken_as_flat
from halfmax.reporting.symbols import plain_symbol

MOST_PANELS, MOST_PAIRS = 24, 6
_PRIOR_DRAWS, _JOINT_DRAWS, _BINS = 4000, 600, 36
_SOURCES = {"noise": "reading noise", "drift": "drift", "wells": "pipetting of wells", "repeats": "repeats"}


def shown_variables(fit: Fit) -> list[Variable]:
    """The constants with their ratios, and the noise where that has few terms."""
    noise = fit.model.errors.terms if not fit.model.effects else ()
    hidden = POTENCIES if is_taken_as_flat(fit) else ()
    return [
        each
        for each in variables(fit.problem)
        if (each.role == "constant" or each.name in noise)
        and each.name not in hidden
        and each.per in (None, fit.model.group)
        and np.ptp(fit.draws[each.name]) > 0
    ][:MOST_PANELS]


def _label(name: str, unit: str | None) -> str:
    return with_unit(shortened(plain_symbol(name), 22), unit)


def _columns(count: int) -> int:
    return 3 if count in (1, 2, 3, 5, 6, 9) else 4


def _scale(axes: Axes, which: str, low: float, high: float) -> bool:
    """Whether the axis became logarithmic."""
    axis, is_log = getattr(axes, f"{which}axis"), bool(low > 0 and high > 30 * low)
    axes.set(**{f"{which}scale": "log" if is_log else "linear", f"{which}lim": (low, high)})
    axis.set_major_locator(LogLocator(numticks=4) if is_log else MaxNLocator(3))
    if is_log:
        plain_ticks(axis)
    return is_log


@of_one_model
def posterior_figure(fit: Fit) -> Figure:
    """Each constant and ratio after the data, over its prior on the same scale."""
    shown, rng = shown_variables(fit), fit.settings.random("prior")
    if not shown:
        raise InputError(f"{fit.name} has no fitted constant to draw.")
    before = named_draws(fit.problem, fit.problem.sample_prior(_PRIOR_DRAWS, rng), rng)
    figure, panels = grid(len(shown), _columns(len(shown)), 1.0, margins=(0.25, 0.25, 0.55, 0.55), gap=0.75)
    key = {"before the data (prior)": Patch(color=PALE), "after (posterior)": Patch(color=BLUE, alpha=0.6, linewidth=0)}
    for variable, axes in zip(shown, panels, strict=True):
        after = fit.draws[variable.name].reshape(len(fit.values), -1)
        low, high = np.quantile(after, [0.002, 0.998])
        is_wide = low > 0 and high > 3 * low
        low, high = (low / 3, high * 3) if is_wide else (low - 0.3 * (high - low), high + 0.3 * (high - low))
        is_log = _scale(axes, "x", low, high)
        along = np.log if is_log else np.asarray
        edges = (np.geomspace if is_log else np.linspace)(low, high, _BINS + 1)
        prior = _smooth_density(
            along(np.maximum(before[variable.name], 1e-300) if is_log else before[variable.name]).ravel(), along(edges)
        )
        axes.fill_between(edges, prior, color=PALE, linewidth=0)
        axes.plot(edges, prior, color=GREY, linewidth=0.9, zorder=3)
        for level, draws, colour in zip(variable.levels or [""], after.T, curve_colours(after.shape[1]), strict=True):
            if np.ptp(draws):
                heights = np.histogram(draws, edges)[0] / len(draws) / np.diff(along(edges))
                axes.stairs(heights, edges, fill=True, color=colour, alpha=0.6)
            if level and len(variable.levels) <= 4:
                key.pop("after (posterior)", None)
                key[shortened(level, 14)] = Patch(color=colour, alpha=0.6, linewidth=0)
        axes.set(xlabel=_label(variable.name, variable.unit), yticks=[], ylim=(0, None))
        ends = (rounded(end, abs(end)) for end in np.nanquantile(before[variable.name], INTERVAL))
        axes.set_title(f"prior: {' to '.join(ends)}", color=GREY, size=8, loc="center", pad=4)
        axes.spines["left"].set_visible(False)
    key_above(figure, key)
    return figure


def _smooth_density(draws: Floats, at: Floats) -> Floats:
    """From the spacing of quantiles, since few draws of a wide prior fall in the posterior's narrow range."""
    ends = np.quantile(draws[np.isfinite(draws)], np.linspace(0.001, 0.999, 21))
    heights = 0.05 / np.maximum(np.diff(ends), 1e-300)
    middles = np.concatenate((ends[:1], (ends[1:] + ends[:-1]) / 2, ends[-1:]))
    return np.interp(at, middles, np.concatenate(([0], heights, [0])))


def _fitted_draws(fit: Fit) -> Iterator[tuple[str, Floats]]:
    """Each fitted constant's label, and its draws."""
    for variable in shown_variables(fit):
        if variable.role == "constant" and variable.name in fit.problem.layout.blocks:
            columns = fit.draws[variable.name].reshape(len(fit.values), -1).T
            yield from (
                (_label(label, variable.unit), each) for label, each in zip(variable.labels, columns, strict=True)
            )


def has_pairs(fit: Fit) -> bool:
    return len(list(_fitted_draws(fit))) > 1


@of_one_model
def joint_figure(fit: Fit) -> Figure:
    """Pairs of constants, those that trade off most first. A tilted cloud means that one can make up for the other."""
    draws = {label: each[fit.thinning(_JOINT_DRAWS)] for label, each in _fitted_draws(fit)}
    if len(draws) < 2:
        raise InputError(f"A joint plot needs two fitted constants, and {fit.name} has fewer.")
    labels, ranked = list(draws), np.asarray(np.corrcoef([each.argsort().argsort() for each in draws.values()]))
    pairs = sorted(combinations(range(len(labels)), 2), key=lambda pair: -abs(ranked[pair]))[:MOST_PAIRS]
    columns = min(len(pairs), 3)
    spare = 1.2 * (3 - columns)
    figure, panels = grid(len(pairs), columns, 1.85, margins=(0.8 + spare, 0.2 + spare, 0.55, 0.3), gap=0.9)
    figure.is_dense = len(pairs) > 1
    for (first, second), axes in zip(pairs, panels, strict=True):
        x, y = draws[labels[first]], draws[labels[second]]
        axes.plot(x, y, "o", color=BLUE, alpha=0.3, markersize=2.4, markeredgewidth=0)
        for which, values in (("x", x), ("y", y)):
            _scale(axes, which, values.min(), values.max())
        axes.set(xlabel=labels[first], ylabel=labels[second], title=f"correlation {ranked[first, second]:+.2f}")
    return figure


@of_one_model
def budget_figure(fit: Fit) -> Figure:
    """Where each constant's uncertainty comes from, under `plate` errors."""
    if not (budget := error_budget(fit)):
        raise InputError(
            "An error budget needs a fit with plate errors that passed its diagnostics and fixes a constant."
        )
    figure, [axes] = grid(1, 1, 0.36 * len(budget) + 0.1, margins=(1.2, 0.3, 0.55, 0.35))
    shares = {label: np.array([getattr(each, name) for each in budget.values()]) for name, label in _SOURCES.items()}
    shares = {label: each for label, each in shares.items() if each.any()}
    whole, left, key = np.maximum(sum(shares.values()), 1), np.zeros(len(budget)), {}
    shares["prior"] = whole - sum(shares.values())
    for (label, share), colour in zip(shares.items(), [*MODEL_COLOURS[: len(shares) - 1], PALE], strict=True):
        key[label] = axes.barh(range(len(budget)), share / whole, 0.7, left, color=colour, edgecolor="white")
        left = left + share / whole
    axes.set_yticks(range(len(budget)), [shortened(plain_symbol(name), 14) for name in budget])
    axes.set(xlim=(0, 1), xlabel="share of the variance", ylim=(len(budget) - 0.4, -0.6))
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    key_above(figure, key)
    return figure


@of_one_model
def ranks_figure(fit: Fit) -> Figure:
    """For each chain of NUTS, where its draws rank among those of all. Chains that agree are flat."""
    if fit.diagnostics.method != "nuts":
        raise InputError(f"{fit.name} was fitted by importance sampling, which has no chains. Fit with sampler='nuts'.")
    shown = [each for each in shown_variables(fit) if each.name in fit.problem.layout.blocks]
    shown = shown or variables(fit.problem)[:1]
    figure, panels = grid(len(shown), _columns(len(shown)), 1.1, margins=(0.45, 0.25, 0.5, 0.55))
    edges = np.linspace(0, 1, 21)
    for variable, axes in zip(shown, panels, strict=True):
        draws = np.atleast_3d(fit.draws[variable.name])[..., 0]
        ranks = (draws.ravel().argsort().argsort().reshape(draws.shape) + 0.5) / draws.size
        for chain, (own, colour) in enumerate(zip(ranks, MODEL_COLOURS, strict=False), 1):
            heights = np.minimum(0.55 * np.histogram(own, edges, density=True)[0], 0.98)
            axes.stairs(chain + heights, edges, baseline=chain, fill=True, color=colour, alpha=0.75)
        axes.hlines(np.arange(1.55, len(ranks) + 1), 0, 1, color=GREY, linewidth=0.6, linestyle=":")
        axes.set(
            xlim=(0, 1), ylim=(1, len(ranks) + 1), xlabel="rank", title=shortened(plain_symbol(variable.labels[0]))
        )
        axes.set_xticks((0, 1), ("low", "high"))
        axes.set_yticks([])
        axes.xaxis.labelpad = -8
    figure.supylabel("chains", size=9.5, x=0.01)
    key_above(figure, {"if all chains agree": Line2D([], [], color=GREY, linestyle=":")})
    return figure
