"""A paragraph for a paper's methods."""

import platform
from importlib.metadata import version

from halfmax.analysis.result import Result
from halfmax.errors import plural
from halfmax.inference.fit import Fit
from halfmax.inference.sample import CHAINS
from halfmax.models.dilution import SPREAD as DILUTION
from halfmax.reporting.phrases import extent_sentence, prior_rows
from halfmax.reporting.symbols import plain_symbol

_ERRORS = {
    "constant": "Errors were taken as independent and Gaussian, with one standard deviation",
    "combined": "Errors had a constant and a proportional part, with Student-t tails (4 degrees of freedom)",
    "plate": "Each well had its own amounts of reagents, gain and drift (an Ornstein-Uhlenbeck process), under "
    "constant and proportional Gaussian noise",
    "log-normal": "Errors were taken as independent and log-normal",
    "poisson": "Counts were taken as Poisson",
    "negative-binomial": "Counts were taken as negative binomial",
}


def versions(result: Result) -> dict[str, str]:
    uses_nuts = any(fit.diagnostics.method == "nuts" for fit in result.values())
    found = {name: version(name) for name in ("halfmax", "numpy", "scipy", "numba", *["nutpie"] * uses_nuts)}
    return found | {"Python": platform.python_version()}


def methods_paragraph(result: Result) -> str:
    fit, ranking = result.best, result.ranking
    how = "The rate law was integrated numerically. " * (
        fit.data.has_curves and bool(fit.model.states) and not fit.model.is_scheme
    )
    errors = _ERRORS[fit.model.errors.name]
    errors += ", and errors could build up along each dilution series" * (DILUTION in fit.problem.layout.blocks)
    repeats = (
        f" Constants could vary among {plural(fit.repeats, 'independent repeat')}, and typical values are reported."
        if fit.repeats > 1
        else " Intervals describe one experiment, and leave out variation between days."
    )
    constants = {each.name for each in fit.model.parameters if each.role == "constant"}
    priors = [
        f"{plain_symbol(label)} ~ {text}"
        for label, text, _ in prior_rows(fit.model)
        if label.partition("[")[0] in constants
    ]
    sentences = [
        f"The data ({extent_sentence(result)}) were analysed by Bayesian inference with halfmax {version('halfmax')}.",
        f"The model was {_named(fit)}. {how}{errors}.{repeats}",
        f"The priors, in the units of the data, were {'; '.join(priors)}." * bool(priors),
        _sampling(fit),
        "Constants are given as posterior medians with central 95% intervals.",
    ]
    if len(result) > 1:
        odds = "the prior odds " + ", ".join(f"{name} {each:g}" for name, each in ranking.odds.items())
        rivals = ", ".join(_named(each) for each in result.values() if each is not fit)
        unit = "curve" if fit.data.has_curves else "rate"
        check = f", and checked by leaving out one {unit} at a time (PSIS-LOO; Vehtari, Gelman and Gabry, 2017)"
        sentences.append(
            f"The model was compared with {rivals} by marginal likelihood, under "
            f"{odds if ranking.odds else 'equal prior odds'}{check * bool(ranking.predictions())}."
        )
    return " ".join(filter(None, sentences))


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
    failed = " The fit FAILED its diagnostics, and its numbers must not be published." * (not found.passed)
    return f"The posterior was sampled by {method}, with seed {fit.settings.seed}.{failed}"
