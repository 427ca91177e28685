"""What comparison and design ask of a fitted model, whether it is one of halfmax's own or a PyMC one."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike

from halfmax.arrays import Floats
from halfmax.data.headers import find_column
from halfmax.inference.diagnostics import Diagnostics, normalised
from halfmax.inference.estimates import INTERVAL, variables
from halfmax.inference.evidence import Evidence, log_mean
from halfmax.inference.fit import NEW_REPEAT, Fit
from halfmax.inference.leaving_out import refit_without, unit_scores
from halfmax.inference.pareto import MAX_K, pareto_k
from halfmax.inference.widening import WIDER, refit_wider, widened_problem
from halfmax.models.expressions import evaluate
from halfmax.models.readings import log_density


@dataclass(frozen=True)
class Forecast:
    """One reading in each of some new wells: `simulated` by draw and well, and the log density of any, likewise."""

    simulated: Floats
    log_density: Callable[[Floats], Floats]
    # Beyond these, all readings look alike.
    limits: tuple[float, float] = (-np.inf, np.inf)


class Hypothesis(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def diagnostics(self) -> Diagnostics: ...

    @property
    def evidence(self) -> Evidence | None: ...

    @property
    def readings(self) -> Floats:
        """All that was fitted, to make sure that rivals saw the same."""

    @property
    def unit_names(self) -> list[str]: ...

    @property
    def law(self) -> str | None: ...

    @property
    def reduces_to(self) -> list[str]:
        """Each simpler `law` that this one has become, if its extra parameter is negligible."""

    @property
    def prior_texts(self) -> list[str]:
        """The priors and fixed values of a `law`'s constants."""

    @property
    def constants(self) -> list[str]:
        """The `quantities` that can be a goal."""

    def unit_scores(self) -> Floats:
        """The log likelihood by draw and unit."""

    def elpd_without(self, unit: int) -> float | None:
        """The unit's log predictive density, by a refit to the others."""

    def evidence_at_width(self, times: float) -> float | None:
        """The log evidence under priors that many times as wide."""

    def quantities(self, draws: int | None) -> Mapping[str, Floats]:
        """Draws of each single number. They go with those of a forecast."""

    def forecast(self, conditions: Mapping[str, Floats], draws: int) -> Forecast: ...


def reweighted(evidence: Evidence, log_ratios: Floats) -> float | None:
    """The log evidence under another prior, from its ratio to this one at the draws, if those suffice."""
    if not np.isfinite(log_ratios).any() or (np.ptp(log_ratios) > 3 and not pareto_k(normalised(log_ratios)) < MAX_K):
        return None
    return evidence.log + float(log_mean(log_ratios))


@dataclass(frozen=True)
class OwnHypothesis:
    fit: Fit

    @property
    def name(self) -> str:
        return self.fit.name

    @property
    def diagnostics(self) -> Diagnostics:
        return self.fit.diagnostics

    @property
    def evidence(self) -> Evidence | None:
        return self.fit.evidence

    @property
    def readings(self) -> Floats:
        return self.fit.data.readings[self.fit.data.fitted]

    @property
    def unit_names(self) -> list[str]:
        return [self.fit.problem.tracks.well_name(well) for well in self.fit.units]

    @property
    def law(self) -> str | None:
        model = self.fit.model
        return model.law if model.law and not model.group else None

    @property
    def reduces_to(self) -> list[str]:
        if not self.law:
            return []
        known = {**self.fit.model.constants, **self.fit.draws}
        ends = [
            (each, np.quantile(evaluate(each.formula, known.__getitem__), INTERVAL))
            for each in self.fit.model.reductions
        ]
        return [each.law for each, (lower, upper) in ends if each.low <= lower and upper <= each.high]

    @property
    def prior_texts(self) -> list[str]:
        model = self.fit.model
        fixed = [repr(model.constants[each.name]) for each in model.derived if each.name in model.constants]
        return [*fixed, *(each.prior.text() for each in model.parameters if each.role == "constant")]

    @property
    def constants(self) -> list[str]:
        named = [each.name for each in variables(self.fit.problem) if each.role == "constant" and not each.per]
        return [name for name in named if self.fit.parameters[name].sd != 0]

    def unit_scores(self) -> Floats:
        return unit_scores(self.fit)

    def elpd_without(self, unit: int) -> float | None:
        refit = refit_without(self.fit, unit)
        return refit.elpd if refit else None

    def evidence_at_width(self, times: float) -> float | None:
        fit = self.fit
        if fit.evidence is None:
            return None
        if times != WIDER or fit.wider is None:
            ratios = widened_problem(fit, times).log_prior(fit.values) - fit.problem.log_prior(fit.values)
            if (found := reweighted(fit.evidence, ratios)) is not None or times != WIDER:
                return found
            fit = replace(fit, wider=refit_wider(fit))
        return fit.wider.evidence.log if fit.wider and fit.wider.evidence else None

    def quantities(self, draws: int | None) -> dict[str, Floats]:
        known = [name for name in self.fit.parameters if name in self.fit.draws and self.fit.parameters[name].sd != 0]
        return {name: self.fit.draws[name].ravel()[self.fit.thinning(draws)] for name in known}

    def in_new_repeat(self, conditions: Mapping[str, ArrayLike]) -> dict[str, ArrayLike]:
        columns = {name for level in self.fit.model.repeats for name in level.split("+")}
        named = {find_column(name, self.fit.data.names) or name: values for name, values in conditions.items()}
        if self.fit.data.has_curves and "curve" not in named:
            named["curve"] = [f"candidate {index}" for index in range(np.size(named["time"]))]
        return {**named, **dict.fromkeys(columns, NEW_REPEAT)}

    def forecast(self, conditions: Mapping[str, Floats], draws: int) -> Forecast:
        problem, values = self.fit.carried_to(self.in_new_repeat(conditions), draws, wells_vary=True)
        expected = problem.expected(values)
        scale = problem.noise_scale(values, expected)
        return Forecast(
            problem.simulate(values, self.fit.settings.random("forecast"), expected),
            lambda readings: log_density(self.fit.model.errors, readings, expected, scale),
            self.fit.data.limits,
        )
