"""A fit's problem under wider or narrower priors on its positive constants."""

from dataclasses import replace

from halfmax.engine.problem import Problem
from halfmax.inference.exploring import is_costly_scheme
from halfmax.inference.fit import Fit, fit_problem
from halfmax.inference.sample import Progress, silent
from halfmax.inference.sampling import TooCostlyError
from halfmax.models.calibration import CALIBRATION
from halfmax.models.enzyme import ENZYME_FACTOR
from halfmax.models.model import Model

WIDER = 3.0


def optional_terms(model: Model) -> list[str]:
    """Of several noise terms any may be nil, so they are not constants that the data must fix."""
    return [each.name for each in model.parameters if each.role == "noise" and (each.name,) != model.errors.terms]


def widened_names(model: Model) -> list[str]:
    return [
        each.name
        for each in model.parameters
        if each.role != "well"
        and each.name not in (*optional_terms(model), ENZYME_FACTOR, CALIBRATION)
        and not each.prior.columns
        and each.prior.resolve().lower >= 0
    ]


def widened_problem(fit: Fit, times: float) -> Problem:
    names = widened_names(fit.model)
    priors = {each.name: each.prior.widened(times) for each in fit.model.parameters if each.name in names}
    return fit.problem.with_model(fit.model.with_priors(priors))


def refit_wider(fit: Fit, progress: Progress = silent) -> Fit | None:
    """A costly scheme gets fewer draws, and sets out from the fit's own mode if that is the only one."""
    costly = is_costly_scheme(fit.problem)
    try:
        return fit_problem(
            widened_problem(fit, WIDER),
            replace(fit.settings, sampler="auto", draws=200 if costly else 500),
            lambda _, share: progress("trying wider priors", share),
            rough=True,
            near=fit.values if costly and fit.diagnostics.modes == 1 else None,
        )
    except TooCostlyError:
        return None
