"""A paragraph for a paper's methods."""

import platform
from collections.abc import Iterator
from importlib.metadata import version

from halfmax.analysis.least_squares import varying_by_curve
from halfmax.analysis.result import Result
from halfmax.errors import listing, plural
from halfmax.inference.fit import Fit
from halfmax.inference.sample import CHAINS
from halfmax.models.dilution import SPREAD as DILUTION
from halfmax.models.doses import DOSE_RESPONSE
from halfmax.reporting.phrases import extent_sentence, pretty_unit, prior_rows, repeats_sentence
from halfmax.reporting.potency_text import is_taken_as_flat
from halfmax.reporting.symbols import plain_symbol

_ERRORS = {
    "constant": "Errors were taken as independent and Gaussian, with a constant standard deviation",
    "combined": "Errors had a constant and a proportional part, with Student-t tails (4 degrees of freedom)",
    "plate": "Each well had its own amounts of reagents, gain and drift (an Ornstein-Uhlenbeck process), under "
    "constant and proportional Gaussian noise",
    "log-normal": "Errors were taken as independent and log-normal",
    "poisson": "Counts were taken as Poisson",
    "negative-binomial": "Counts were taken as negative binomial",
}
_STARTS = {"offset": "a baseline for each curve", "p0": "a starting product for each curve", "dead_time": "a dead time"}


def versions(result: Result) -> dict[str, str]:
    uses_nuts = any(fit.diagnostics.method == "nuts" for fit in result.values())
    found = {name: version(name) for name in ("halfmax", "numpy", "scipy", "numba")}
    if uses_nuts:
        found["nutpie"] = version("nutpie")
    return found | {"Python": platform.python_version()}


def methods_paragraph(result: Result) -> str:
    fit = result.best
    sentences = [
        f"The data ({extent_sentence(result)}) were analysed by Bayesian inference with halfmax {version('halfmax')}.",
        *_model(fit),
        *_choices(fit),
        _priors(fit),
        _sampling(fit),
        "Constants are given as posterior medians with central 95% intervals.",
        _comparison(result) if len(result) > 1 else "",
    ]
    return " ".join(filter(None, sentences))


def _model(fit: Fit) -> Iterator[str]:
    yield f"The model was {_named(fit)}."
    if fit.data.has_curves and fit.model.states and not fit.model.is_scheme:
        yield "The rate law was integrated numerically."
    dilution = ", and errors could build up along each dilution series" if DILUTION in fit.problem.layout.blocks else ""
    yield f"{_ERRORS[fit.model.errors.name]}{dilution}."
    if fit.repeats > 1:
        repeats = plural(fit.repeats, "independent repeat")
        yield f"Constants could vary among {repeats}, and typical values are reported."
    elif repeats_sentence(fit):
        yield "Intervals describe one experiment, and leave out variation between days."


def _priors(fit: Fit) -> str:
    constants = {each.name for each in fit.model.parameters if each.role == "constant"}
    if is_taken_as_flat(fit):
        constants.discard("ic50")
    priors = [
        f"{plain_symbol(label)} ~ {text}"
        for label, text, _ in prior_rows(fit.model)
        if label.partition("[")[0] in constants
    ]
    return f"The priors, in the units of the data, were {'; '.join(priors)}." if priors else ""


def _comparison(result: Result) -> str:
    fit, ranking = result.best, result.ranking
    rivals = ", ".join(
        each.name if each.model.equation == fit.model.equation else _named(each)
        for each in result.values()
        if each is not fit
    )
    odds = ", ".join(f"{name} {each:g}" for name, each in ranking.odds.items())
    text = f"The model was compared with {rivals} by marginal likelihood, under "
    text += f"the prior odds {odds}" if odds else "equal prior odds"
    if ranking.predictions():
        unit = "curve" if fit.data.has_curves else "rate"
        text += f", and checked by leaving out one {unit} at a time (PSIS-LOO; Vehtari, Gelman and Gabry, 2017)"
    return f"{text}."


def _choices(fit: Fit) -> Iterator[str]:
    """What else a reader must know to get the same numbers."""
    model, data = fit.model, fit.data
    if fixed := [each.name for each in model.derived if each.name in model.constants and each.role == "constant"]:
        values = (
            f"{plain_symbol(name)} was fixed at {model.constants[name]:.6g} {pretty_unit(fit.parameters[name].unit)}"
            for name in fixed
        )
        yield f"{', and '.join(map(str.strip, values))}."
    if is_taken_as_flat(fit):
        yield "The response showed no trend with the dose, so it was fitted as flat, and no IC50 was estimated."
    if model.group:
        own = [
            plain_symbol(each.name) for each in model.parameters if (each.role, each.per) == ("constant", model.group)
        ]
        apart = f", each with its own {listing(own, 50)}" if own else ""
        yield f"The data of every {model.group} were fitted together{apart}."
    if varying := varying_by_curve(fit):
        yield f"Each curve had its own {listing(map(plain_symbol, varying), 50)}, and typical values are reported."
    terms = {each.name for each in model.parameters} | {each.name for each in model.effects}
    if starts := [text for name, text in _STARTS.items() if name in terms]:
        yield f"The fit included {' and '.join(starts)}."
    if limits := int((data.fitted & ~data.observed).sum()):
        yield f"The likelihood took {plural(limits, 'reading')} beyond the range of the assay as censored."
    if model.law == DOSE_RESPONSE and "ki" in fit.draws:
        yield "Ki was calculated from the IC50 by the Cheng-Prusoff equation."


def _named(fit: Fit) -> str:
    return fit.name if fit.model.equation == fit.name else f"{fit.name} ({fit.model.equation})"


def _sampling(fit: Fit) -> str:
    found = fit.diagnostics
    size = f"effective sample size {found.ess_bulk:,.0f}"
    if found.method == "nuts":
        method = f"the No-U-Turn sampler of nutpie ({CHAINS} chains of {fit.settings.draws:,} draws; {size}, R-hat "
        method += f"{found.rhat:.3f}, {plural(found.divergences or 0, 'divergence')})"
    else:
        method = f"adaptive importance sampling ({size}, Pareto k {found.pareto_k:.2f})"
    failed = "" if found.passed else " The fit FAILED its diagnostics, and its numbers must not be published."
    return f"The posterior was sampled by {method}, with seed {fit.settings.seed}.{failed}"
