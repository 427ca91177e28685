"""One model's posterior, and all that can be asked of it."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, wraps
from typing import TYPE_CHECKING, Any, Concatenate

import numpy as np
from numpy.typing import ArrayLike, NDArray

from halfmax.arrays import Floats, Integers
from halfmax.data.dataset import Dataset
from halfmax.data.headers import column_name, column_unit
from halfmax.data.reading import Source, read_as
from halfmax.data.roles import Roles
from halfmax.engine.drift import fitted_drift
from halfmax.engine.problem import Problem
from halfmax.engine.screening import screened
from halfmax.engine.wells import PlateProblem, problem_for
from halfmax.errors import InputError, listing, quote
from halfmax.inference.diagnostics import Diagnostics
from halfmax.inference.estimates import Estimate, named_draws, summarise, variables
from halfmax.inference.evidence import Evidence
from halfmax.inference.linearising import linearised, with_fitted_wells
from halfmax.inference.sample import CHAINS, Progress, evenly, silent
from halfmax.inference.sampling import Settings, sample_posterior
from halfmax.models.expressions import names_in
from halfmax.models.model import Model

if TYPE_CHECKING:
    from xarray import DataTree

NEW_REPEAT = "a new one"

type Conditions = Mapping[str, ArrayLike] | Dataset


@dataclass(frozen=True, eq=False, repr=False)
class Fit:
    """The posterior of one model. Check `diagnostics.passed` before you use its numbers.

    `parameters` holds the summaries by name, and `draws` the draws by name, chain and draw. Methods that give
    arrays put the draws first, with the chains joined, and the rows of the data last.
    """

    problem: Problem
    settings: Settings
    draws: Mapping[str, Floats]
    parameters: Mapping[str, Estimate]
    diagnostics: Diagnostics
    evidence: Evidence | None
    sampler_statistics: Mapping[str, NDArray[Any]] = field(default_factory=dict)
    # The rough refit under wider priors, if one was needed to judge the constants. It is not stored.
    wider: "Fit | None" = None
    # For figures: the rows that the user left out, and the role of each well of the plate that is not in the data.
    excluded: Dataset | None = None
    unfitted_wells: Mapping[str, str] = field(default_factory=dict)
    _remembered: dict[Hashable, Any] = field(default_factory=dict, init=False)

    def __repr__(self) -> str:
        state = "passed its" if self.diagnostics.passed else "FAILED its"
        return f"<Fit of {self.name} to {self.data.source}; {state} diagnostics>"

    def _repr_html_(self) -> str:
        # Jupyter asks the object itself, so this one import runs against the order of the packages.
        from halfmax.reporting.html import notebook_fragment

        return notebook_fragment(fit=self)

    @property
    def model(self) -> Model:
        return self.problem.model

    @property
    def name(self) -> str:
        return self.model.name

    def renamed(self, name: str) -> "Fit":
        if name == self.name:
            return self
        return replace(self, problem=self.problem.with_model(replace(self.model, name=name)))

    @property
    def data(self) -> Dataset:
        return self.problem.dataset

    @cached_property
    def columns(self) -> list[str]:
        """The conditions that the model reads from the data."""
        own = (self.data.response, *(["time"] if self.data.has_curves else []))
        return [name for name in names_in(*self.model.formulas) if name in self.data.names and name not in own]

    @cached_property
    def values(self) -> Floats:
        """The draws as rows of the engine's flat vectors."""
        return self.problem.layout.join(self.draws).reshape(-1, self.problem.size)

    @cached_property
    def units(self) -> Integers:
        """The wells that have readings. Each is a rate or a whole curve."""
        return np.unique(self.problem.tracks.well_of_row[self.data.fitted])

    @property
    def repeats(self) -> int:
        """How many independent experiments the data hold: days, or else plates."""
        return self.data.count(self.model.repeats[0]) if self.model.repeats else 1

    @cached_property
    def trace(self) -> "DataTree":
        """The posterior, the prior, both predictives and the log likelihood, as ArviZ takes them."""
        from halfmax.inference.trace import full_trace

        return full_trace(self)

    def thinning(self, draws: int | None) -> Integers:
        return evenly(len(self.values), draws)

    def thinned(self, draws: int | None) -> Floats:
        return self.values[self.thinning(draws)]

    def wells(self, *, draws: int | None = None) -> dict[str, Floats]:
        """Draws of all that belongs to single curves, such as `well_enzyme` and `offset`, by draw and curve."""
        problem, values = self.carried_to(None, draws)
        own = named_draws(problem, values, self.settings.random("derived"))
        return {each.name: own[each.name] for each in variables(problem) if each.per == "curve"}

    def drift(self) -> Floats:
        """Under `plate` errors, the drift in each row's reading, beyond `well_trend`. Otherwise zeros."""
        if not isinstance(self.problem, PlateProblem):
            return np.zeros(len(self.data))
        return fitted_drift(self.problem, np.median(self.values, axis=0))

    def log_density(self, values: Mapping[str, ArrayLike]) -> Floats:
        """The normalised log prior plus the log likelihood, at values of every fitted parameter."""
        joined = self.problem.layout.join(values)
        return self.problem.log_prior(joined) + self.problem.log_likelihood(joined).sum(axis=-1)

    def predict(self, conditions: Conditions | None = None, *, draws: int | None = None) -> Floats:
        """Expected readings at the data's conditions or at others, such as `{"substrate": [1, 10]}`.

        They are for the labelled concentrations, without the errors of a dilution series.
        """
        problem, values = self.as_labelled(conditions, draws)
        return problem.predict(values)

    def as_labelled(self, conditions: Conditions | None, draws: int | None) -> tuple[Problem, Floats]:
        """As `carried_to`, without the errors of a dilution series."""
        problem, values = self.carried_to(conditions, draws)
        for block in problem.layout.blocks.values():
            if block.parameter.spread and block.parameter.per not in (*self.model.repeats, "curve"):
                values[:, block.positions] = 0
        return problem, values

    def simulate(self, conditions: Conditions | None = None, *, draws: int | None = None) -> Floats:
        """Posterior predictive draws: as `predict`, with noise."""
        problem, values = self.carried_to(conditions, draws, wells_vary=True)
        return problem.simulate(values, self.settings.random("posterior predictive"))

    def prior_predictive(self, conditions: Conditions | None = None, *, draws: int = 1000) -> Floats:
        """Readings simulated from the priors alone."""
        problem, rng = self._problem_at(conditions), self.settings.random("prior")
        return problem.simulate(problem.sample_prior(draws, rng), rng)

    def score(self, data: Source | None = None, *, draws: int | None = None) -> Floats:
        """The log likelihood of each rate or whole curve, of the fitted data or of new data."""
        if data is None:
            return self.problem.log_likelihood(self.thinned(draws))
        new = self._prepared(data)
        problem, values = self.carried_to(new, draws)
        if isinstance(self.problem, PlateProblem):
            plate = PlateProblem(self.model, new)
            shared = values[:, : plate.size]
            centre = np.median(shared, axis=0) if self.model.repeats else self.problem.centre
            return with_fitted_wells(plate, centre).log_likelihood(shared)
        return problem.log_likelihood(values)

    def refit(self, data: Source) -> "Fit":
        """The same model, priors and time window, on other data. vmax stays that of the first data's enzyme."""
        return fit_problem(problem_for(self.model, self._prepared(data)), self.settings)

    def _prepared(self, data: Source) -> Dataset:
        """New data as the fitted data were taken: in their units and time window, and with their enzyme."""
        table = read_as(data, Roles.like(self.data))
        new = self._with_repeats(table.with_readings().in_units_of(self.data).with_constants_of(self.data))
        return screened(new.within(*self.data.window) if new.has_curves else new, [self.model])

    def _problem_at(self, conditions: Conditions | None) -> Problem:
        if conditions is None:
            return self.problem.explicit
        if not isinstance(conditions, Dataset):
            if not hasattr(conditions, "keys"):
                raise InputError('Give conditions by column, as in {"substrate": [1, 10]}.')
            names = {header: column_name(header) for header in conditions}
            units = {name: column_unit(header, name) for header, name in names.items()}
            conditions = self.data.at({name: conditions[header] for header, name in names.items()}, units)
        design = conditions.in_units_of(self.data)
        return Problem(self.problem.explicit.model, self._with_repeats(self.problem.tracks.completed(design)))

    def _with_repeats(self, design: Dataset) -> Dataset:
        """Rows that name no day or plate are from a new one."""
        for name in {name for level in self.model.repeats for name in level.split("+")} - set(design.columns):
            design = design.with_column(name, np.array([NEW_REPEAT], dtype=object))
        return design

    def carried_to(
        self, conditions: Conditions | None, draws: int | None, *, wells_vary: bool = False
    ) -> tuple[Problem, Floats]:
        """The draws, laid out for other rows.

        A new curve that has readings takes its own parameters from their prior, so that averaging over draws
        integrates them out. One that is only planned has no offset, and is a typical well unless `wells_vary`.
        What a scheme leaves free in each curve, it takes from any of the fitted ones.
        The same holds for a new day or dilution series.
        """
        if conditions is None and self.problem.explicit is self.problem:
            return self.problem, self.thinned(draws)
        problem, rng = self._problem_at(conditions), self.settings.random("new curves")
        fitted, same_curve = self.thinned(draws), np.zeros(1, dtype=np.int64)
        if conditions is not None:
            same_curve = self.problem.tracks.matching_wells(problem.tracks)
        if (same_curve >= 0).any():
            fitted = self.problem.with_drawn_wells(fitted, self.settings.random("fitted wells"))
        if conditions is None:
            return problem, fitted
        values = problem.sample_prior(len(fitted), rng)
        unread = np.bincount(problem.tracks.well_of_row, problem.dataset.fitted) == 0
        like = self.settings.random("like").integers(len(self.problem.tracks.wells), size=(len(fitted), unread.sum()))
        for name, block in problem.layout.blocks.items():
            known = self.problem.explicit.layout.blocks[name]
            if block.parameter.per == "curve":
                levels = same_curve
                if block.parameter.guess is None:
                    values[:, block.positions[unread]] = np.take_along_axis(fitted, known.positions[like], axis=1)
                elif not (wells_vary and block.parameter.spread):
                    guess = problem.layout.by_level(block, block.parameter.guess)
                    values[:, block.positions[unread]] = guess[unread]
            elif block.parameter.spread:
                levels = np.array([known.levels.index(each) if each in known.levels else -1 for each in block.levels])
                if not wells_vary and unread.all():
                    values[:, block.positions] = 0
                if block.parameter.per not in self.model.repeats:
                    continue
            elif unknown := [level for level in block.levels if level not in known.levels]:
                raise InputError(f"{name} was not fitted for {quote(unknown[0])}. Use one of {listing(known.levels)}.")
            else:
                levels = np.array([known.levels.index(level) for level in block.levels] or [0])
            values[:, block.positions[levels >= 0]] = fitted[:, known.positions[levels[levels >= 0]]]
        problem.draw_effects(values, (same_curve < 0) & (wells_vary | ~unread), rng)
        return problem, values


def remembered[**P, R](work: Callable[Concatenate[Fit, P], R]) -> Callable[Concatenate[Fit, P], R]:
    """For what several parts of a report ask of one fit. The answer lives as long as the fit does."""

    @wraps(work)
    def once(fit: Fit, /, *args: P.args, **kwargs: P.kwargs) -> R:
        if (key := (work.__qualname__, *args, *kwargs.items())) not in fit._remembered:
            fit._remembered[key] = work(fit, *args, **kwargs)
        return fit._remembered[key]

    return once


def fit_problem(
    problem: Problem,
    settings: Settings,
    progress: Progress = silent,
    *,
    rough: bool = False,
    near: Floats | None = None,
) -> Fit:
    starts = None
    if isinstance(problem, PlateProblem):
        progress("fitting each well", 0)
        problem, starts = linearised(problem, settings.random("wells"))
    problem, sample = sample_posterior(problem, settings, progress, starts, rough=rough, near=near)
    # Far in a proposal's tails a value can overflow. Such a point has no weight, and must not spoil the sums.
    points = np.where(sample.weights[:, None] > 0, sample.points, sample.points[sample.weights.argmax()])
    named = named_draws(problem, problem.to_values(points), settings.random("derived"))
    draws = {name: values[sample.kept] for name, values in named.items()}
    return Fit(
        problem,
        settings,
        draws,
        summarise(problem, named, sample.weights),
        sample.diagnostics,
        sample.evidence,
        sample.statistics,
    )


def prior_fit(problem: Problem, settings: Settings) -> Fit:
    """The prior in a fit's place, for planning before any data. The problem's readings are never looked at."""
    rng, count = settings.random("prior"), CHAINS * settings.draws
    named = named_draws(problem, problem.sample_prior(count, rng), rng)
    draws = {name: values.reshape(CHAINS, settings.draws, *values.shape[1:]) for name, values in named.items()}
    estimates = summarise(problem, named, np.full(count, 1 / count))
    return Fit(problem, settings, draws, estimates, Diagnostics("importance", np.inf, np.inf), Evidence(0.0, 0.0))
