"""A fit's problem under wider or narrower priors on its positive constants."""

from dataclasses import replace

from halfmax.engine.problem import Problem
from halfmax.inference.fit import Fit, fit_problem
from halfmax.inference.sample import Progress, silent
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
        and each.name not in (*optional_terms(model), ENZYME_FACTOR)
        and not each.prior.columns
        and each.prior.resolve().lower >= 0
    ]


def widened_problem(fit: Fit, times: float) -> Problem:
    names = widened_names(fit.model)
    priors = {each.name: each.prior.widened(times) for each in fit.model.parameters if each.name in names}
    return fit.problem.with_model(fit.model.with_priors(priors))


def refit_wider(fit: Fit, progress: Progress = silent) -> Fit:
    settings = replace(fit.settings, sampler="auto", draws=500)
    return fit_problem(
        widened_problem(fit, WIDER), settings, lambda _, share: progress("trying wider priors", share), rough=True
    )
