"""Findings about one fit: its sampler, its constants and priors, and what its model leaves out."""

from collections.abc import Iterator, Sequence

import numpy as np

from halfmax.analysis.finding import Finding
from halfmax.analysis.goodness import r_squared
from halfmax.analysis.sensitivity import SENSITIVE, prior_sensitivity
from halfmax.analysis.shape import MISFIT, bending_evidence
from halfmax.arrays import Floats
from halfmax.data.dataset import CONCENTRATIONS
from halfmax.data.units import unit_text
from halfmax.errors import listing
from halfmax.inference.diagnostics import MIN_ESS
from halfmax.inference.fit import Fit
from halfmax.inference.sample import CHAINS
from halfmax.models.dilution import SPREAD as DILUTION
from halfmax.models.enzyme import MOST_ENZYME
from halfmax.models.expressions import names_in
from halfmax.models.model import Derived


def failed_diagnostics(fit: Fit) -> Iterator[Finding]:
    if fit.diagnostics.passed:
        return
    if CHAINS * fit.settings.draws < 5 * MIN_ESS:
        remedy = "Ask for more --draws; the default is 1,000."
    elif fit.diagnostics.modes > 1:
        remedy = "Separate sets of values fit the data alike. Give priors that tell them apart, or simplify the model."
    else:
        remedy = "The data may not fix every parameter. Fix or narrow one with --prior, or ask for more --draws."
    faults = "; ".join(fit.diagnostics.faults)
    yield Finding("failed-diagnostics", f"Don't use the numbers for {fit.name}: {faults}. {remedy}", fit.name)


def solver_failures(fit: Fit) -> Iterator[Finding]:
    """A few are usual, far out in the priors. Many may cut a part off the posterior."""
    if (count := fit.diagnostics.solver_failures) > 0.1 * CHAINS * fit.settings.draws:
        message = (
            f"For {fit.name}, the equations could not be solved at {count:,} of the points tried, which were "
            "rejected. Look for a state that grows without limit, or a division by one that reaches zero."
        )
        yield Finding("solver-failures", message, fit.name)


def undetermined(fit: Fit, *, explained: bool, has_waves: bool) -> Iterator[Finding]:
    if loose := [name for name, estimate in fit.parameters.items() if not estimate.determined]:
        cause = "wider priors, or the waves in the residuals," if has_waves else "wider priors"
        message = f"For {fit.name}, the data don't fix {listing(loose)}: {cause} move the interval over twofold."
        combined = [each.name for each in fit.model.derived if _combines(each, fit)]
        if ratios := [name for name, each in fit.parameters.items() if name in combined and each.determined]:
            message += f" They do fix {listing(ratios)}."
        amounts = names_in(*(state.initial for state in fit.model.states if fit.model.is_scheme))
        at_zero = [name for name in loose if fit.parameters[name].bound == "upper" and name not in amounts]
        if at_zero and not fit.model.law and " : " not in fit.model.equation:
            message += f" If {at_zero[0]} may be below zero, give it a prior such as {at_zero[0]}=-10..10."
        yield Finding(
            "undetermined", message + ("" if explained else " Measure over a wider range of conditions."), fit.name
        )


def _combines(derived: Derived, fit: Fit) -> bool:
    return "_over_" in derived.name or (fit.model.is_scheme and derived.name not in fit.model.constants)


def prior_conflict(fit: Fit) -> Iterator[Finding]:
    """A constant that lies far in its prior's tail, or is pressed against a bound of it."""
    layout, conflicts = fit.problem.layout, []
    for name, block in layout.blocks.items():
        if (block.parameter.role == "constant" or name == "dead_time") and not block.levels:
            prior, estimate = layout.priors[block.positions[0]], fit.parameters[name]
            low, inner_low, inner_high, high = prior.quantile([5e-4, 0.1, 0.9, 1 - 5e-4])
            width = estimate.upper - estimate.lower
            gaps = [abs(estimate.median - bound) for bound in (prior.lower, prior.upper) if bound != 0]
            # One that the data leave open spreads right up to its bound, and stays spread under a wider prior.
            freed = (fit.wider or fit).parameters[name]
            is_held = estimate.determined or freed.upper < 10 * freed.lower
            near = is_held and min(gaps, default=np.inf) < 0.3 * width
            pressed = near and not inner_low < estimate.median < inner_high
            # Errors can swell to let a constant obey its prior. Under a wider one it then moves right out.
            escapes = freed.upper < prior.quantile(0.025) or freed.lower > prior.quantile(0.975)
            if pressed or not low < estimate.median < high or (escapes and fit.wider and is_held):
                conflicts.append(
                    f"{name} (at {(freed if escapes else estimate).median:.3g}, under {block.parameter.prior.text(3)})"
                )
    if conflicts:
        message = f"For {fit.name}, the data disagree with the prior on {' and '.join(conflicts)}."
        yield Finding("prior-conflict", f"{message} Check the units, or widen it.", fit.name)


def gross_misfit(fit: Fit, expected: Floats) -> Iterator[Finding]:
    share = r_squared(fit, expected).overall
    # A fit that is worse than a flat line by more than a wild reading or two could make it.
    readings, errors = fit.data.readings[fit.data.observed], (fit.data.readings - expected)[fit.data.observed]
    if (
        share is not None
        and share < -0.5
        and np.median(np.abs(errors)) > np.median(np.abs(readings - np.median(readings)))
    ):
        message = (
            f"{fit.name} follows the readings worse than a flat line does, so its constants mean nothing. "
            "Check the units of the data and of any prior, or choose another model."
        )
        yield Finding("misfit", message, fit.name)


def wrong_shape(fit: Fit) -> Iterator[Finding]:
    if bending_evidence(fit) > np.log(MISFIT):
        what, causes = f"{fit.data.response}s depart", "cooperativity and inhibition by the substrate"
        if fit.data.has_curves:
            what, causes = "curves all depart", "a slow start, an enzyme that dies and inhibition by product"
        remedy = "sharing less, or another law" if fit.model.group else "another law"
        message = (
            f"The {what} from the shape of {fit.name} by more than their errors explain, so its constants are only "
            f"apparent ones. Look at the residuals, and try {remedy}."
        )
        if not fit.model.is_scheme and (fit.data.has_curves or fit.name == "michaelis-menten"):
            message += f" Common causes are {causes}."
        yield Finding("misfit", message, fit.name)


def large_dilution(fit: Fit) -> Iterator[Finding]:
    """Dilution errors can stand in for a difference in km, and for some of a wrong law."""
    if block := fit.problem.layout.blocks.get(DILUTION):
        spread = fit.parameters[DILUTION].median
        if spread > fit.problem.layout.priors[block.positions[0]].quantile(0.998):
            cause = "the groups differ in a constant that they share here" if fit.model.group else "the law is wrong"
            message = (
                f"{fit.name} fits only with errors of {spread:.0%} in each dilution step. Unless the series was that "
                f"poor, {cause}, and the constants mean little."
            )
            yield Finding("misfit" if fit.model.group else "large-dilution-errors", message, fit.name)


def prior_sensitive(fit: Fit) -> Iterator[Finding]:
    moves = prior_sensitivity(fit)
    if names := [name for name, move in moves.items() if move > SENSITIVE and fit.parameters[name].determined]:
        message = (
            f"For {fit.name}, the priors and not only the data decide {listing(names)}: counting them double moves "
            "the interval. Make sure that you can defend them, or measure more."
        )
        yield Finding("prior-sensitive", message, fit.name)


def ignored_condition(fit: Fit, rivals: Sequence[Fit]) -> Iterator[Finding]:
    """Beside a rival that uses a column, leaving it out is the hypothesis that it has no effect."""
    for name in CONCENTRATIONS:
        if name in fit.data.columns and fit.data.varies(name) and not any(name in each.columns for each in rivals):
            message = (
                f"The {name} column varies, but {fit.name} doesn't use it, so all its values are pooled. "
                f"Give a formula that uses {name}, or fit each value apart with --by {name}."
            )
            yield Finding("ignored-condition", message, fit.name)


def no_kcat(fit: Fit) -> Iterator[Finding]:
    own_use = "enzyme" in fit.columns and MOST_ENZYME not in fit.model.constants
    if "enzyme" in fit.data.columns and "kcat" not in fit.parameters and not (own_use or fit.model.is_scheme):
        message = (
            f"There is no kcat for {fit.name}. It takes a parameter named vmax, rates in molar units, and enzyme in "
            "molar units or with --molar-mass."
        )
        yield Finding("no-kcat", message, fit.name)


def enzyme_varies(fits: Sequence[Fit]) -> Iterator[Finding]:
    data = fits[0].data
    if any(MOST_ENZYME in fit.model.constants for fit in fits) and data.varies("enzyme"):
        most = f"{data.largest('enzyme'):g} {unit_text(data.unit('enzyme')) or ''}".strip()
        yield Finding("enzyme-varies", f"Rates are taken as proportional to the enzyme; vmax is for the most, {most}.")
