"""All findings for a set of fits, the gravest first. One that another explains is left out."""

from collections.abc import Mapping, Sequence

from halfmax.analysis import fit_checks
from halfmax.analysis.data_checks import late_clock, rows_left_out, signal_findings, slow_start
from halfmax.analysis.finding import Finding
from halfmax.analysis.potency import inactive
from halfmax.analysis.residual_checks import residual_findings
from halfmax.analysis.several_modes import several_modes
from halfmax.arrays import Floats
from halfmax.inference.fit import Fit

# These say how the data were taken, and cast no doubt on a fit.
OF_NO_CONCERN = ("exact-rows", "missing-readings", "censored-readings", "enzyme-varies", "no-kcat", "unreliable-elpd")
_SHOW_IN_SHAPE = ("misfit", "unused-column", "slow-start")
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
    data, tracks = fits[0].data, fits[0].problem.tracks
    found = list(signal_findings(tracks)) if any(map(_spends_substrate, fits)) else []
    data_are_unfit = bool(found)
    if data.has_curves and not data_are_unfit and all(fit.model.law and "+lag" not in fit.model.law for fit in fits):
        found += slow_start(tracks)
    if "dead_time" in fits[0].problem.layout.blocks:
        found += late_clock(data)
    for fit in fits:
        beyond_doses = list(inactive(fit))
        if beyond_doses:
            found += [*beyond_doses, *fit_checks.failed_diagnostics(fit)]
            if not fit.model.group:
                continue
        is_judged = fit.diagnostics.passed and not data_are_unfit
        grave = []
        if not data_are_unfit:
            grave = [*fit_checks.prior_conflict(fit), *fit_checks.gross_misfit(fit, expected[fit.name])]
        of_residuals = list(residual_findings(fit)) if is_judged else []
        has_waves = fit.model.is_scheme and any(each.code == "correlated-residuals" for each in of_residuals)
        found += [
            *grave,
            *(() if beyond_doses else fit_checks.failed_diagnostics(fit)),
            *several_modes(fit),
            # A grave fault explains any constant that is left open, and the advice to measure more would mislead.
            *fit_checks.undetermined(fit, explained=data_are_unfit or bool(grave), has_waves=has_waves),
            *fit_checks.ignored_condition(fit, fits),
            *fit_checks.no_kcat(fit),
            *fit_checks.solver_failures(fit),
        ]
        if is_judged:
            found += [*of_residuals, *fit_checks.prior_sensitive(fit), *fit_checks.large_dilution(fit)]
            if codes_for(fit, found).isdisjoint(_SHOW_IN_SHAPE):
                found += fit_checks.wrong_shape(fit)
    return [*found, *fit_checks.enzyme_varies(fits), *rows_left_out(data)]


def _spends_substrate(fit: Fit) -> bool:
    is_rate_law = fit.model.amplitude or (fit.model.law and "top" not in fit.model.settable)
    return bool(is_rate_law) and "substrate" in fit.columns


def misfits(fit: Fit, findings: Sequence[Finding]) -> bool:
    """Whether a finding says that the model, or its errors, can't describe the data."""
    return not codes_for(fit, findings).isdisjoint(_MISFITS)


def codes_for(fit: Fit, findings: Sequence[Finding]) -> set[str]:
    """Those of the findings about this fit, or about the data."""
    return {each.code for each in findings if each.model in (None, fit.name)}
