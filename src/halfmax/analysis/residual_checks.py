"""Findings from what a fit leaves unexplained."""

from collections.abc import Iterator

import numpy as np
from scipy import special

from halfmax.analysis.finding import FALSE_ALARMS, Finding
from halfmax.analysis.goodness import mean_prediction
from halfmax.analysis.waves import has_waves
from halfmax.arrays import Floats
from halfmax.data.dataset import CONCENTRATIONS, REPEATS, SIGNAL, UNIT, number_levels
from halfmax.engine.wells import PlateProblem
from halfmax.errors import listing
from halfmax.inference.fit import Fit
from halfmax.models.noise import white_scale
from halfmax.models.readings import chance_below

_MOST_FOLD = 3


def residual_findings(fit: Fit) -> Iterator[Finding]:
    expected = mean_prediction(fit, as_diluted=True)
    terms = fit.problem.terms(np.median(fit.values, axis=0))
    scale = white_scale(fit.model.errors, expected, terms)
    residuals = (fit.data.readings - expected) / scale
    if not fit.model.errors.is_additive:
        # Skewed noise is judged by how unusual a reading is.
        chances = chance_below(fit.model.errors, fit.data.readings, expected, scale)
        residuals = special.ndtri(np.clip(chances, 1e-15, 1 - 1e-15))
    yield from _unused_columns(fit, expected, residuals, scale)
    yield from _unequal_repeats(fit)
    if not fit.data.has_curves:
        yield from _outlying_rates(fit, expected, residuals, terms)
    elif isinstance(fit.problem, PlateProblem):
        yield from _failed_wells(fit, fit.problem)
    else:
        yield from _correlated(fit, residuals)


def _outlying_rates(fit: Fit, expected: Floats, residuals: Floats, terms: dict[str, Floats]) -> Iterator[Finding]:
    data, rows = fit.data, np.flatnonzero(fit.data.observed)
    if fit.model.errors.name == "combined":
        # On the scale that evens out the noise, a rate of a tenth of what is expected is as wild as one of ten times.
        cv = np.hypot(terms["cv"], fit.model.errors.least_cv)
        ratio = cv / np.hypot(terms["sigma"], fit.model.errors.floor)
        evened = (np.arcsinh(ratio * data.readings) - np.arcsinh(ratio * expected)) / cv
        wild = np.abs(evened[rows]) > 5 + np.log10(len(rows))
        effect = "It has little weight in the fit"
    else:
        # Against the scatter of the others, since a wild rate inflates sigma itself.
        free, squares = len(rows) - fit.problem.size, residuals[rows] ** 2
        limit = -special.stdtrit(max(free, 1), FALSE_ALARMS / 2 / len(rows))
        wild = (free > 1) & (squares * free > limit**2 * (squares.sum() - squares))
        effect = f"Under {fit.model.errors.name} errors it pulls the fit, so use the default errors"
    for row in rows[wild][:5]:
        message = (
            f"The {data.response} {data.readings[row]:.4g} at {data.row_word} {data.lines[row]} is far from the "
            f"{expected[row]:.4g} that {fit.name} expects. {effect}; check that well."
        )
        yield Finding("outlier", message, fit.name)


def _unequal_repeats(fit: Fit) -> Iterator[Finding]:
    known = {**fit.model.constants, **fit.draws}
    for name, block in fit.problem.layout.blocks.items():
        if block.parameter.spread and block.parameter.per in fit.model.repeats:
            logs = np.median(np.asarray(known[block.parameter.spread])[..., None] * fit.draws[name], axis=(0, 1))
            if np.ptp(logs) > np.log(_MOST_FOLD):
                constant, unit = block.parameter.effect_on, block.parameter.per.split("+")[-1]
                message = (
                    f"For {fit.name}, {constant} is {np.exp(np.ptp(logs)):.2g} times as high in {unit} "
                    f"{block.levels[logs.argmax()]} as in {unit} {block.levels[logs.argmin()]}, which is more than "
                    "repeats differ. Check their units and their enzyme, and leave out one that is wrong."
                )
                yield Finding("unequal-repeats", message, fit.name)


def _failed_wells(fit: Fit, problem: PlateProblem) -> Iterator[Finding]:
    chances = problem.well_posterior(fit.thinned(50)).failure.mean(axis=0)
    failed = [name for name, chance in zip(problem.tracks.wells, chances, strict=True) if chance > 0.9]
    if len(failed) > len(chances) / 2:
        message = (
            f"{fit.name} can't follow most of the curves ({listing(failed, 4)}), so its constants mean little. Check "
            "the units and the clock, leave --p0 and --offset fitted, or choose another model."
        )
        yield Finding("misfit", message, fit.name)
    elif failed:
        message = (
            f"For {fit.name}, {'these curves are' if len(failed) > 1 else 'this curve is'} far from what the others "
            f"predict, and got little weight: {listing(failed)}. Check the pipetting, and look for bubbles."
        )
        yield Finding("outlier", message, fit.name)


def _correlated(fit: Fit, residuals: Floats) -> Iterator[Finding]:
    remedy = "Use --errors plate, the default."
    if fit.model.is_scheme:
        remedy = "The model may lack a step."
        if fit.model.errors.is_additive:
            remedy += " If it is the signal that drifts, use plate errors."
    if has_waves(fit.problem.tracks, residuals):
        message = (
            f"The residuals of {fit.name} run in waves, but {fit.model.errors.name} errors take them as independent, "
            f"so its intervals are too narrow. {remedy}"
        )
        yield Finding("correlated-residuals", message, fit.name)


def _unused_columns(fit: Fit, expected: Floats, residuals: Floats, scale: Floats) -> Iterator[Finding]:
    """Whether the levels of a column differ in activity by more than their wells do among themselves."""
    data, tracks = fit.data, fit.problem.tracks
    known = {*fit.columns, *CONCENTRATIONS, *REPEATS, *(fit.model.group or "").split("+")}
    known |= {"curve", "rate_sd", data.response}
    known |= {SIGNAL, UNIT} if data.names_signals else set()
    known |= {"time"} if data.has_curves else set()
    unused = [name for name in data.names if name not in known and data.varies(name)]
    if not unused:
        return
    wells, observed = tracks.well_of_row[data.observed], data.observed
    lever = (expected / scale)[observed]
    if data.has_curves:
        lever = lever - (np.bincount(wells, lever) / np.maximum(np.bincount(wells), 1))[wells]
    weight: Floats = np.bincount(wells, lever**2, len(tracks.wells)).astype(float)
    excess: Floats = np.bincount(wells, lever * residuals[observed], len(tracks.wells)) / np.maximum(weight, 1e-300)
    if "well_enzyme" in fit.problem.explicit.layout.blocks:
        excess = np.log(fit.wells(draws=20)["well_enzyme"]).mean(axis=0)
    if data.has_curves:
        weight = (weight > 1e-4 * weight.max()).astype(float)
    used = weight > 0
    for name in unused:
        labels = data.labels(name)
        if np.any(labels != labels[tracks.first_rows][tracks.track_of_row]):
            continue
        levels, level = number_levels(labels[tracks.first_rows[tracks.first_tracks]][used])
        free = used.sum() - len(levels) - 1
        if not 1 < len(levels) <= used.sum() / 2 or free < 2:
            continue
        means = np.bincount(level, (weight * excess)[used]) / np.bincount(level, weight[used])
        within = np.sum(weight[used] * (excess[used] - means[level]) ** 2)
        between = np.sum(weight[used] * (means[level] - np.average(excess[used], weights=weight[used])) ** 2)
        if special.fdtrc(len(levels) - 1, free, between / (len(levels) - 1) / (within / free + 1e-300)) < FALSE_ALARMS:
            message = (
                f"The activity differs by {name} ({listing(levels, 4)}), but {fit.name} pools them all. "
                f"Fit them apart with --by {name}, or if they are repeats, rename the column 'day'."
            )
            yield Finding("unused-column", message, fit.name)
