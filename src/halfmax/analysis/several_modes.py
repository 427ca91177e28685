"""Telling the user when separate sets of constants each fit the data."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from halfmax.analysis.finding import Finding
from halfmax.arrays import Flags, Floats
from halfmax.errors import listing
from halfmax.inference.estimates import INTERVAL, variables
from halfmax.inference.fit import Fit
from halfmax.inference.sample import MODE

# A lighter mode lies outside the intervals.
_LEAST_SHARE = INTERVAL[0]
# Between two modes' intervals, as a share of the narrower. One broad peak that is cut in two leaves a far smaller gap.
_LEAST_GAP = 0.25
_MOST_NAMED = 6


def fitted_constants(fit: Fit) -> dict[str, Floats]:
    return {
        label: draws
        for each in variables(fit.problem)
        if each.role == "constant" and each.name in fit.problem.layout.blocks
        for label, draws in zip(each.labels, fit.draws[each.name].reshape(len(fit.values), -1).T, strict=True)
    }


def separate_modes(fit: Fit, least_share: float) -> list[Flags]:
    """The draws of each, if there are several. Modes that differ in no constant are one to the user."""
    if MODE not in fit.sampler_statistics:
        return []
    labels, constants = fit.sampler_statistics[MODE].ravel(), fitted_constants(fit)
    members = [labels == label for label in np.unique(labels) if np.mean(labels == label) > least_share]
    groups: list[Flags] = []
    for member in members:
        alike = (group for group in groups if not any(_apart(each[group], each[member]) for each in constants.values()))
        if (group := next(alike, None)) is None:
            groups.append(member)
        else:
            group |= member
    return groups if len(groups) > 1 else []


def several_modes(fit: Fit) -> Iterator[Finding]:
    if not fit.diagnostics.passed or not (groups := separate_modes(fit, _LEAST_SHARE)):
        return
    constants = fitted_constants(fit)
    differing = [
        label
        for label, draws in constants.items()
        if any(_apart(draws[one], draws[other]) for one, other in combinations(groups, 2))
    ][:_MOST_NAMED]
    if not differing:
        return
    described = "; ".join(
        f"{group.mean():.0%} with {listing(_typical(fit, label, constants[label][group]) for label in differing)}"
        for group in sorted(groups, key=lambda group: -group.mean())
    )
    message = (
        f"For {fit.name}, {len(groups)} separate sets of constants fit the data: {described}. The intervals span them, "
        f"and a mean or median may lie between. If you know which is right, choose it with a prior on {differing[0]}."
    )
    yield Finding("several-modes", message, fit.name)


def _apart(one: Floats, other: Floats) -> bool:
    ends = np.array([np.quantile(each, INTERVAL) for each in (one, other)])
    ends = np.log(ends) if (ends > 0).all() else ends
    return bool(ends[:, 0].max() - ends[:, 1].min() > _LEAST_GAP * np.ptp(ends, axis=1).min())


def _typical(fit: Fit, label: str, draws: Floats) -> str:
    return f"{label} about {np.median(draws):.3g} {fit.parameters[label].unit or ''}".strip()
