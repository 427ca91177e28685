"""The ordinary least-squares fit of the same equation, as Prism would give it, and why it may differ from ours."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from halfmax.analysis.finding import Finding
from halfmax.analysis.findings import codes_for, misfits
from halfmax.arrays import Floats, Integers
from halfmax.engine.problem import Problem
from halfmax.errors import listing
from halfmax.inference.estimates import INTERVAL, named_draws, variables
from halfmax.inference.fit import Fit
from halfmax.models.calibration import CALIBRATION
from halfmax.models.dilution import SPREAD as DILUTION
from halfmax.models.enzyme import ENZYME_FACTOR

_MOST_EVALUATIONS = 100
_LARGEST_DENSE = 3_000_000
# A positive constant whose standard error is this many times itself has run off along a ridge.
_UNSTABLE = 10
# Estimates differ if they lie this share of our interval apart, or if one interval is this many times the other.
_APART, _WIDER = 0.15, 1.5
# An error under this share of its value is only rounding.
_ROUNDING = 1e-7
# A search that was cut off has found each value whose next step is under this share of its error.
_ARRIVED = 0.01


@dataclass(frozen=True)
class LeastSquares:
    """A best-fit `value`, its asymptotic standard `error`, and the symmetric 95% confidence interval."""

    value: float
    error: float
    lower: float
    upper: float
    unit: str | None

    @property
    def is_exact(self) -> bool:
        return self.error < _ROUNDING * abs(self.value)


def least_squares(fit: Fit) -> dict[str, LeastSquares | None]:
    """Each constant with no priors, no weights and no errors of pipetting; None where it has no stable value.

    Curves keep the baselines and the start that the fit has. Readings that are only limits are left out.
    """
    problem, draws = fit.carried_to(None, 200)
    values, free = _typical(problem, np.median(draws, axis=0)), _free_positions(problem)
    constants = [each for each in variables(problem) if each.role == "constant" and each.per != "curve"]
    labels = [label for each in constants for label in each.labels]
    degrees = int(fit.data.observed.sum()) - len(free)
    if degrees < 1 or not len(free) or not np.isfinite(problem.predict(values)[fit.data.observed]).all():
        return dict.fromkeys(labels)
    values, steps, covariance = _solved(problem, values, free, degrees)
    nudged = np.tile(values, (len(steps) + 1, 1))
    nudged[np.arange(1, len(nudged)), free[: len(steps)]] += steps
    named, reach = named_draws(problem, nudged, None), special.stdtrit(degrees, INTERVAL[1])
    found: dict[str, LeastSquares | None] = {}
    for variable in constants:
        columns = np.broadcast_to(named[variable.name].T, (len(variable.labels), len(nudged)))
        for label, column in zip(variable.labels, columns, strict=True):
            value, slopes = float(column[0]), (column[1:] - column[0]) / steps
            # A constant that the readings ignore has an infinite variance, which must not spoil the others'.
            used = np.flatnonzero(slopes)
            with np.errstate(all="ignore"):
                error = float(np.sqrt(np.abs(slopes[used] @ covariance[np.ix_(used, used)] @ slopes[used])))
            is_stable = error < _UNSTABLE * abs(value) or (fit.parameters[label].lower < 0 and np.isfinite(error))
            ends = value - reach * error, value + reach * error
            found[label] = LeastSquares(value, error, *ends, variable.unit) if is_stable else None
    return found


def _typical(problem: Problem, values: Floats) -> Floats:
    """With every well, day and dilution step as its label says."""
    factors = {effect.name: effect.is_factor for effect in problem.model.effects if effect.name != "offset"}
    factors |= {ENZYME_FACTOR: True, CALIBRATION: True}
    for name, block in problem.layout.blocks.items():
        if block.parameter.spread or name in factors:
            values[block.positions] = factors.get(name, False)
    return values


def _free_positions(problem: Problem) -> Integers:
    held = {effect.name for effect in problem.model.effects} - {"offset"} | {ENZYME_FACTOR, CALIBRATION}
    blocks = [
        block.positions
        for name, block in problem.layout.blocks.items()
        if not (block.parameter.spread or name in held) and (block.parameter.role != "noise" or name == "dead_time")
    ]
    priors = problem.layout.priors
    return np.array(sorted(each for block in blocks for each in block if priors[each].lower < priors[each].upper), int)


def _solved(problem: Problem, start: Floats, free: Integers, degrees: int) -> tuple[Floats, Floats, Floats]:
    """The best values; and for the free ones that curves share, small steps and their covariance."""
    from scipy import optimize, sparse
    from scipy.sparse.linalg import splu

    layout, data, rows = problem.layout, problem.dataset, np.flatnonzero(problem.dataset.observed)
    is_log = np.array([each < layout.shared and layout.priors[each].lower >= 0 < start[each] for each in free])
    size = np.abs(data.readings[rows]).max() or 1

    def values_at(point: Floats) -> Floats:
        values = start.copy()
        values[free] = np.where(is_log, start[free] * np.exp(np.clip(point, -40, 40)), start[free] + point)
        return values

    def slopes_at(point: Floats) -> sparse.csc_array:
        values = values_at(point)
        by_name = problem.sensitivities(values)
        places = [layout.positions_by_track(name)[problem.tracks.track_of_row[rows]] for name in by_name]
        slopes = np.nan_to_num([each[rows] for each in by_name.values()]).ravel() / size
        cells = np.tile(np.arange(len(rows)), len(places)), np.concatenate(places)
        whole = sparse.csc_array((slopes, cells), (len(rows), problem.size))
        return sparse.csc_array(whole[:, free] * np.where(is_log, values[free], 1))

    best = optimize.least_squares(
        lambda point: (problem.predict(values_at(point)) - data.readings)[rows] / size,
        np.zeros(len(free)),
        slopes_at if len(rows) * len(free) > _LARGEST_DENSE else lambda point: slopes_at(point).toarray(),
        x_scale="jac",
        ftol=1e-11,
        gtol=None,
        max_nfev=_MOST_EVALUATIONS,
    )
    values, slopes, shared = values_at(best.x), slopes_at(best.x), int(np.sum(free < layout.shared))
    norms = np.sqrt(slopes.power(2).sum(axis=0)) + 1e-150
    information = (slopes / norms).T @ (slopes / norms) + 1e-14 * sparse.eye_array(len(free))
    inverse = splu(sparse.csc_array(information)).solve(np.eye(len(free), shared))
    scale = (np.where(is_log, values[free], 1) / norms)[:shared]
    with np.errstate(all="ignore"):
        variance = 2 * best.cost / degrees
        covariance = variance * inverse[:shared] * np.outer(scale, scale)
        # One group may run off for ever while the others have arrived. A value still under way is no estimate.
        next_step = inverse.T @ ((slopes / norms).T @ best.fun)
        has_arrived = best.success | (np.abs(next_step) < _ARRIVED * np.sqrt(variance * np.diag(inverse)))
    covariance[~has_arrived] = np.nan
    return values, 1e-6 * np.abs(values[free[:shared]]) + 1e-300, covariance


def differences(
    fit: Fit, theirs: dict[str, LeastSquares | None], findings: Sequence[Finding], shown: Callable[[str], str] = str
) -> list[str]:
    """Sentences on which constants differ, and on what in these data makes them. There are none if the two agree."""
    unstable = [label for label, each in theirs.items() if each is None and fit.parameters[label].sd]
    moved, narrower, wider = [], [], []
    for label, each in theirs.items():
        if each and (ours := fit.parameters[label]).determined and (width := ours.upper - ours.lower) > 0:
            if abs(each.value - ours.median) > _APART * width:
                moved.append(label)
            if _WIDER * (each.upper - each.lower) < width:
                narrower.append(label)
            elif each.upper - each.lower > _WIDER * width:
                wider.append(label)
        elif each and not fit.parameters[label].determined and 0 < each.upper - each.lower < abs(each.value):
            narrower.append(label)
    # A ratio differs because its parts do.
    moved, narrower, wider = (
        [each for each in labels if "_over_" not in each] or labels for labels in (moved, narrower, wider)
    )
    kinds = {"another value": moved, "a narrower interval": narrower, "a wider interval": wider}
    parts = [f"{kind} for {listing(map(shown, labels), 6)}" for kind, labels in kinds.items() if labels]
    sentences = []
    if parts:
        is_exact = all(each.is_exact for each in theirs.values() if each)
        causes = [_EXACT] if is_exact else list(_causes(fit, findings, narrower))
        otherwise = _TAILS if fit.model.errors.name == "combined" else _LOPSIDED
        sentences += [f"Least squares gives {'; and '.join(parts)}.", *(causes or [otherwise])]
    if unstable:
        sentences.append(
            f"Least squares finds no stable value for {listing(map(shown, unstable), 6)}: without priors, very "
            "different values fit about as well."
        )
    return sentences


_EXACT = "The readings lie exactly on the curve, so it finds no error at all, while halfmax's priors expect some noise."
_TAILS = "It takes the noise as Gaussian and of one size, and halfmax allows for outliers and for noise that grows."
_LOPSIDED = (
    "With few readings the uncertainty is lopsided. Least squares gives its peak and a symmetric interval, and halfmax "
    "its middle, with some weight on the priors."
)


def _causes(fit: Fit, findings: Sequence[Finding], narrower: list[str]) -> Iterator[str]:
    """Those that can move a value furthest come first."""
    data, errors = fit.data, fit.model.errors
    codes = codes_for(fit, findings)
    if codes & {"prior-sensitive", "prior-conflict"}:
        yield "It has no priors, and here they carry weight, as the findings say."
    if misfits(fit, findings):
        yield "It weighs the readings otherwise, which matters most when, as here, the fit leaves a pattern."
    if varying := varying_by_curve(fit):
        yield f"It pools all curves, and halfmax lets each have its own {listing(varying)}."
    if fit.model.effects:
        yield (
            "It counts every reading as independent, but the readings of a well share its pipetting errors and drift, "
            "so they hold much less information than their number suggests."
        )
    if "outlier" in codes and errors.name in ("combined", "plate"):
        yield "It gives full weight to the outliers named in the findings, and halfmax little."
    if errors.name == "combined" or not errors.is_additive:
        problem, values = fit.carried_to(None, 50)
        scatter = np.median(problem.noise_scale(values), axis=0)[data.observed]
        if (fold := scatter.max() / scatter.min()) > 2:
            yield (
                f"It weighs all readings alike, and halfmax allows the largest about {fold:.0f} times the noise of "
                "the smallest."
            )
    if fit.model.repeats:
        yield f"It pools all {fit.model.repeats[0]}s, and halfmax lets each have its own constants."
    if narrower and DILUTION in fit.problem.layout.blocks:
        yield "It takes the concentrations as exact, and halfmax allows for the errors of a dilution series."
    outside = [each.spread for each in fit.model.derived]
    outside += [float(fit.draws[name].std()) for name in (CALIBRATION, ENZYME_FACTOR) if name in fit.draws]
    if any(
        max(outside, default=0) * abs(fit.parameters[each].median) > fit.parameters[each].sd / 2 for each in narrower
    ):
        yield "It leaves out the error of the calibration or of the enzyme's concentration."
    if (data.fitted & ~data.observed).any():
        yield "It drops the readings that were beyond the reader's range, and halfmax uses them as limits."


def varying_by_curve(fit: Fit) -> list[str]:
    """The constants that a scheme spreads over its curves."""
    spreads = {each.spread for each in fit.model.parameters if each.per == "curve"}
    return [each.name for each in fit.model.parameters if each.role == "constant" and f"{each.name}_spread" in spreads]
