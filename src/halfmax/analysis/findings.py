"""All findings for a set of fits, the gravest first, and those about the parameters and the sampler."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from halfmax.analysis.data_checks import late_clock, rows_left_out, signal_findings, slow_start
from halfmax.analysis.finding import Finding
from halfmax.analysis.goodness import r_squared
from halfmax.analysis.potency import inactive
from halfmax.analysis.residual_checks import residual_findings
from halfmax.analysis.sensitivity import SENSITIVE, prior_sensitivity
from halfmax.analysis.several_modes import several_modes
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

# These say how the data were taken, and cast no doubt on a fit.
OF_NO_CONCERN = ("exact-rows", "missing-readings", "censored-readings", "enzyme-varies", "no-kcat", "unreliable-elpd")
_MISFITS = (
    "misfit",
    "slow-start",
    "correlated-residuals",
    "unused-column",
    "ignored-condition",
    "falling-signal",
    "no-activity",
    "more-product-than-substrate",
)


def findings_for(fits: Sequence[Fit], expected: Mapping[str, Floats]) -> list[Finding]:
    spends_substrate = [
        fit for fit in fits if fit.model.amplitude or (fit.model.law and "top" not in fit.model.settable)
    ]
    found = (
        [*signal_findings(fits[0].problem.tracks)]
        if any("substrate" in fit.columns for fit in spends_substrate)
        else []
    )
    data_are_unfit = bool(found)
    if (
        fits[0].data.has_curves
        and not data_are_unfit
        and all(fit.model.law and "+lag" not in fit.model.law for fit in fits)
    ):
        found += slow_start(fits[0].problem.tracks)
    found += late_clock(fits[0].data) if "dead_time" in fits[0].problem.layout.blocks else ()
    for fit in fits:
        own = [*_prior_conflict(fit), *_misfit(fit, expected[fit.name])] if not data_are_unfit else []
        # These explain any constant that is left open, and the advice to measure more would mislead.
        explained = data_are_unfit or bool(own)
        if beyond := list(inactive(fit)):
            found += [*beyond, *_failed(fit)]
            if not fit.model.group:
                continue
        of_residuals = list(residual_findings(fit)) if fit.diagnostics.passed and not data_are_unfit else []
        has_waves = fit.model.is_scheme and any(each.code == "correlated-residuals" for each in of_residuals)
        found += [
            *own,
            *(() if beyond else _failed(fit)),
            *several_modes(fit),
            *_undetermined(fit, explained=explained, has_waves=has_waves),
            *_ignored_condition(fit, fits),
            *_no_kcat(fit),
            *_solver_failures(fit),
        ]
        if fit.diagnostics.passed and not data_are_unfit:
            found += [*of_residuals, *_prior_sensitive(fit), *_large_dilution(fit)]
            # A cause that is already named would show in the shape too.
            if not {"misfit", "unused-column", "slow-start"} & {
                each.code for each in found if each.model in (None, fit.name)
            }:
                found += _wrong_shape(fit)
    return [*found, *_enzyme_varies(fits), *rows_left_out(fits[0].data)]


def misfits(fit: Fit, findings: Sequence[Finding]) -> bool:
    """Whether a finding says that the model, or its errors, can't describe the data."""
    return any(each.code in _MISFITS and each.model in (None, fit.name) for each in findings)


def _failed(fit: Fit) -> Iterator[Finding]:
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


def _solver_failures(fit: Fit) -> Iterator[Finding]:
    """A few are usual, far out in the priors. Many may cut a part off the posterior."""
    if (count := fit.diagnostics.solver_failures) > 0.1 * CHAINS * fit.settings.draws:
        message = (
            f"For {fit.name}, the equations could not be solved at {count:,} of the points tried, which were "
            "rejected. Look for a state that grows without limit, or a division by one that reaches zero."
        )
        yield Finding("solver-failures", message, fit.name)


def _undetermined(fit: Fit, *, explained: bool, has_waves: bool) -> Iterator[Finding]:
    if loose := [name for name, estimate in fit.parameters.items() if not estimate.determined]:
        cause = "wider priors" + ", or the waves in the residuals," * has_waves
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


def _prior_conflict(fit: Fit) -> Iterator[Finding]:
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


def _misfit(fit: Fit, expected: Floats) -> Iterator[Finding]:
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


def _wrong_shape(fit: Fit) -> Iterator[Finding]:
    if bending_evidence(fit) > np.log(MISFIT):
        what, causes = f"{fit.data.response}s depart", "cooperativity and inhibition by the substrate"
        if fit.data.has_curves:
            what, causes = "curves all depart", "a slow start, an enzyme that dies and inhibition by product"
        usual = f" Common causes are {causes}." if fit.data.has_curves or fit.name == "michaelis-menten" else ""
        usual *= not fit.model.is_scheme
        message = (
            f"The {what} from the shape of {fit.name} by more than their errors explain, so its constants are only "
            "apparent ones. Look at the residuals, and "
            f"try {'sharing less, or ' * bool(fit.model.group)}another law.{usual}"
        )
        yield Finding("misfit", message, fit.name)


def _large_dilution(fit: Fit) -> Iterator[Finding]:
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


def _prior_sensitive(fit: Fit) -> Iterator[Finding]:
    moves = prior_sensitivity(fit)
    if names := [name for name, move in moves.items() if move > SENSITIVE and fit.parameters[name].determined]:
        message = (
            f"For {fit.name}, the priors and not only the data decide {listing(names)}: counting them double moves "
            "the interval. Make sure that you can defend them, or measure more."
        )
        yield Finding("prior-sensitive", message, fit.name)


def _ignored_condition(fit: Fit, rivals: Sequence[Fit]) -> Iterator[Finding]:
    """Beside a rival that uses a column, leaving it out is the hypothesis that it has no effect."""
    for name in CONCENTRATIONS:
        if name in fit.data.columns and fit.data.varies(name) and not any(name in each.columns for each in rivals):
            message = (
                f"The {name} column varies, but {fit.name} doesn't use it, so all its values are pooled. "
                f"Give a formula that uses {name}, or fit each value apart with --by {name}."
            )
            yield Finding("ignored-condition", message, fit.name)


def _no_kcat(fit: Fit) -> Iterator[Finding]:
    own_use = "enzyme" in fit.columns and MOST_ENZYME not in fit.model.constants
    if "enzyme" in fit.data.columns and "kcat" not in fit.parameters and not (own_use or fit.model.is_scheme):
        message = (
            f"There is no kcat for {fit.name}. It takes a parameter named vmax, rates in molar units, and enzyme in "
            "molar units or with --molar-mass."
        )
        yield Finding("no-kcat", message, fit.name)


def _enzyme_varies(fits: Sequence[Fit]) -> Iterator[Finding]:
    data = fits[0].data
    if any(MOST_ENZYME in fit.model.constants for fit in fits) and data.varies("enzyme"):
        most = f"{data.largest('enzyme'):g} {unit_text(data.unit('enzyme')) or ''}".strip()
        yield Finding("enzyme-varies", f"Rates are taken as proportional to the enzyme; vmax is for the most, {most}.")
