"""The discovery loop for any PyMC models, alone or beside halfmax's own."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict
from functools import partial
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from halfmax.analysis.comparison import Ranking, assessed
from halfmax.analysis.predictive import prior_check, prior_summary
from halfmax.arrays import Floats
from halfmax.designing.proposal import question_for
from halfmax.designing.search import best_wells
from halfmax.errors import FailedFitError, InputError, listing, quote
from halfmax.inference.hypothesis import Hypothesis, OwnHypothesis
from halfmax.inference.sample import silent
from halfmax.reporting.pipeline_text import pipeline_text
from halfmax.workflow import pipeline_data
from halfmax.workflow.aims import parse_aim
from halfmax.workflow.comparing import Comparison
from halfmax.workflow.opening import Job, open_job
from halfmax.workflow.preparation import prepare
from halfmax.workflow.running import Fits, run

if TYPE_CHECKING:
    import pandas as pd

type Builder = Callable[..., Any] | str | Mapping[str, Any]


class BayesianDiscoveryPipeline:
    """Fit rival models, compare them, and choose the next measurement.

    Each builder returns a PyMC model from `builder(**data)`. In its place may stand one of halfmax's own: a law's name,
    a formula, or `{"law": "hill", "errors": "constant"}` with any options of `fit`.
    """

    def __init__(
        self,
        model_builders: Sequence[Builder],
        model_names: Sequence[str] | None = None,
        data: Mapping[str, Any] | None = None,
    ) -> None:
        names = (
            [getattr(each, "__name__", str(each)) for each in model_builders] if model_names is None else model_names
        )
        if not model_builders or len(names) != len(model_builders):
            raise InputError(
                f"There are {len(model_builders)} builders and {len(names)} names. Give one name for each."
            )
        self.data: dict[str, Any] = pipeline_data.as_entries(data)
        self.model_builders: list[Builder] = []
        self.model_names: list[str] = []
        self.models: dict[str, Any] = {}
        self.traces: dict[str, Any] = {}
        self.comparison: pd.DataFrame | None = None
        self.history: list[dict[str, Any]] = []
        self._fits: dict[str, Hypothesis] = {}
        self._own_fits: dict[str, Fits] = {}
        self._accepted: set[str] = set()
        self._ranked: Ranking | None = None
        self._criterion = "loo"
        self._sampling: dict[str, Any] = {"draws": 1000}
        self._seed, self._observed = 1, ""
        for builder, name in zip(model_builders, names, strict=True):
            self.add_model(builder, name)

    def add_model(self, builder: Builder, name: str | None = None) -> Self:
        """It is fitted when it is next needed, with the last settings."""
        name = name or getattr(builder, "__name__", str(builder))
        if name in self.model_names or not (callable(builder) or isinstance(builder, str | Mapping)):
            raise InputError(f"The model {quote(name)} needs a name of its own, and a function that builds it.")
        self.model_builders.append(builder)
        self.model_names.append(name)
        self._ranked = self.comparison = None
        return self

    def add_data(self, rows: Mapping[str, Any] | None = None, **more: Any) -> Self:
        """Append values to the data's columns, as in `add_data(x=[2.2], y=[14.1])`. All fits are then out of date."""
        self.data = pipeline_data.with_rows(self.data, {**dict({} if rows is None else rows), **more})
        self.models, self.traces, self._fits = {}, {}, {}
        self._ranked = self.comparison = None
        return self

    def fit_all(
        self, draws: int = 1000, tune: int = 1000, target_accept: float = 0.9, *, random_seed: int = 1, **options: Any
    ) -> Self:
        """Fill `models` and `traces` by name. Other options go to `pymc.sample`."""
        self._sampling = {"draws": draws, "tune": tune, "target_accept": target_accept, **options}
        self._seed, self._fits = random_seed, {}
        self._ranked = self.comparison = None
        self._hypotheses()
        return self

    def accept(self, *names: str) -> Self:
        """Rank these models even if they fail their diagnostics, as you may after looking into a stray divergence."""
        for name in names:
            if name not in self.model_names:
                raise InputError(f"There is no model {quote(name)}. There are: {listing(self.model_names)}.")
        self._accepted.update(names)
        self._ranked = self.comparison = None
        return self

    def compare(self, ic: str = "loo") -> "pd.DataFrame":
        """By `loo` or `waic`, the best first, with each model's probability and evidence. It stays in `comparison`."""
        ranking = self._ranking()
        if not ranking.predictions(ic):
            if ranking.unranked:
                raise FailedFitError(self._failures())
            raise InputError("Comparing takes two or more models, and two or more observations. Add some.")
        if ranking.unranked:
            warnings.warn(self._failures(), stacklevel=2)
        self.comparison, self._criterion = Comparison(ranking).table(ic), ic
        return self.comparison

    def design_next(
        self,
        candidate_points: Any,
        n_simulations: int = 200,
        *,
        observed: str | None = None,
        varied: str | None = None,
        fixed: Mapping[str, Any] | None = None,
        **aim: Any,
    ) -> dict[str, Any]:
        """The expected information gain of one more observation at each candidate, in nats, and the best of them.

        `observed` and `varied` name entries of the data where that isn't plain, and `fixed` holds the value of any
        other column. Candidates may be a dictionary of arrays. The options `goal`, `wells`, `cost`, `value`, `budget`
        and `precision` are those of `design`. One point's gain is a quadrature; `n_simulations` serves several.
        """
        for name in ("candidates", "signal"):
            if name in aim:
                raise InputError(f"design_next takes no {name}. Give the candidates as candidate_points.")
        wanted, hypotheses = parse_aim(aim), self._hypotheses()
        if not isinstance(n_simulations, int | np.integer) or n_simulations < 1:
            raise InputError(f"n_simulations is {quote(n_simulations)}. Give a whole number from 1 up, such as 200.")
        self._observed = pipeline_data.observed_entry(self.data, self._readings(), observed)
        conditions, names = pipeline_data.conditions_of(
            self.data, self._observed, candidate_points, varied, fixed or {}
        )
        if len(self._ranking().assessments) < min(2, len(hypotheses)):
            raise FailedFitError(self._failures())
        question = question_for(hypotheses, self._ranking(), wanted.goal, wanted.rules)
        rng = np.random.default_rng([self._seed, 3])
        choice = best_wells(
            question.hypotheses, question.probabilities, question.parameter, conditions, None, wanted.wells, rng,
            silent, max(int(n_simulations), 100),
        )  # fmt: skip

        def point(index: Any) -> Any:
            chosen = {name: conditions[name][index] for name in names}
            return chosen if hasattr(candidate_points, "keys") else chosen[names[0]]

        gains = np.array([(each.value, each.error) for each in choice.profile])
        unreliable = [] if choice.reliable else ["Too few draws fit the simulated readings, so the gain is too high."]
        return {
            "best_point": point(choice.picks[0] if wanted.wells == 1 else int(gains[:, 0].argmax())),
            "eig_profile": gains[:, 0],
            "candidate_points": point(slice(None)),
            "eig_error": gains[:, 1],
            "points": {name: values[choice.picks] for name, values in conditions.items()},
            "varied": names,
            "gain": choice.gain.value,
            "gain_error": choice.gain.error,
            **asdict(question.decision),
            "notes": [*question.notes, *unreliable],
        }

    def run(self, measure: Callable[[Any], Any], candidate_points: Any, *, rounds: int = 20, **options: Any) -> Self:
        """Design, measure, add and refit until the decision is to stop, or for that many `rounds`.

        `measure` gets an array of the chosen points, or a dictionary of arrays if the candidates are one, and returns
        their observations. The options are those of `design_next`. Each decision is added to `history`.
        """
        for number in range(rounds + 1):
            proposal = self.design_next(candidate_points, **options)
            self.history.append({"probabilities": self._ranking().probabilities, **proposal})
            if proposal["stop"] or number == rounds:
                break
            points = {name: proposal["points"][name] for name in proposal["varied"]}
            readings = measure(points if hasattr(candidate_points, "keys") else points[proposal["varied"][0]])
            self.add_data({**proposal["points"], self._observed: readings})
            if options.get("budget") is not None:
                options["budget"] = max(options["budget"] - options["cost"], 0)
        return self

    def prior_check(self, draws: int = 1000) -> "pd.DataFrame":
        """For each model: the central 95% of what its priors predict, the share below zero, and of the data covered."""
        import pandas as pd

        rows = {}
        for name, builder in zip(self.model_names, self.model_builders, strict=True):
            if callable(builder):
                from halfmax.inference.pymc_models.graphs import Graph

                graph = Graph(self._built(name, builder, self.data))
                rows[name] = asdict(prior_summary(*graph.prior_readings(draws, self._seed)))
            else:
                job = self._job(name, builder)
                rows[name] = asdict(prior_check(prepare(job.study, job.table)[0][0], job.study.settings))
        return pd.DataFrame.from_dict(rows, orient="index")

    def report(self) -> str:
        """The verdict by prediction and by evidence, each model's parameters and diagnostics, and any doubts."""
        ranking = self._ranking()
        if self.comparison is None and ranking.predictions():
            self.compare()
        findings = dict.fromkeys(each for fits in self._own_fits.values() for each in fits.findings)
        return pipeline_text(self._hypotheses(), ranking, self._criterion, list(findings))

    def _hypotheses(self) -> list[Hypothesis]:
        for name, builder in zip(self.model_names, self.model_builders, strict=True):
            if name not in self._fits:
                self._fits[name] = self._from_pymc(name, builder) if callable(builder) else self._own(name, builder)
        return [self._fits[name] for name in self.model_names]

    def _ranking(self) -> Ranking:
        if self._ranked is None:
            hypotheses = self._hypotheses()
            assessments = assessed(hypotheses, accepted=self._accepted)
            failed = [name for name in self.model_names if name not in assessments]
            misfitting = [name for fits in self._own_fits.values() for name in fits.ranking.misfitting]
            self._ranked = Ranking(assessments, hypotheses[0].unit_names, failed, misfitting=misfitting)
        return self._ranked

    def _failures(self) -> str:
        faults = [
            f"{each.name}: {listing(each.diagnostics.faults)}" for each in self._hypotheses() if each.diagnostics.faults
        ]
        return (
            f"A fit that fails its diagnostics isn't ranked. {'. '.join(faults)}. For a low ESS raise draws, and for "
            "divergences make hierarchical effects non-centred. To rank it anyway, call accept with its name."
        )

    def _built(self, name: str, builder: Callable[..., Any], data: Mapping[str, Any]) -> Any:
        model = builder(**data)
        if not getattr(model, "observed_RVs", None) or not model.free_RVs:
            raise InputError(f"The builder of {quote(name)} must return a PyMC model with free and observed variables.")
        return model

    def _from_pymc(self, name: str, builder: Callable[..., Any]) -> Hypothesis:
        self.models[name] = model = self._built(name, builder, self.data)
        from halfmax.inference.pymc_models.fit import PyMCFit
        from halfmax.inference.pymc_models.graphs import Graph
        from halfmax.inference.pymc_models.sampling import sampled

        graph = Graph(model)
        self.traces[name] = sampled(graph, self._seed, self._sampling)
        return PyMCFit(name, graph, self.traces[name], self._seed, partial(self._extended, name, builder))

    def _extended(self, name: str, builder: Callable[..., Any], conditions: Mapping[str, Floats]) -> Any:
        return self._built(name, builder, pipeline_data.with_placeholders(self.data, self._observed, conditions))

    def _job(self, name: str, builder: str | Mapping[str, Any]) -> Job:
        import pandas as pd

        options = {"law": builder} if isinstance(builder, str) else dict(builder)
        columns = pipeline_data.columns_of(self.data)
        rows = max((len(self.data[each]) for each in columns), default=0)
        table = pd.DataFrame({each: np.asarray(self.data[each]) for each in pipeline_data.columns_of(self.data, rows)})
        usual = {"draws": self._sampling["draws"], "seed": self._seed}
        job = open_job(table, {**usual, "models": [{"law": options.pop("law", None), "name": name}], **options})
        if job.table.has_curves:
            raise InputError("In a pipeline halfmax's own models take rates. For curves use halfmax.fit or a Campaign.")
        return job

    def _own(self, name: str, builder: str | Mapping[str, Any]) -> Hypothesis:
        self._own_fits[name] = run(self._job(name, builder))
        fit = self._own_fits[name][name]
        self.models[name], self.traces[name] = fit.model, fit.trace
        return OwnHypothesis(fit)

    def _readings(self) -> list[np.ndarray]:
        """Those of each observed variable of the first model."""
        first = self._hypotheses()[0]
        return [first.readings] if isinstance(first, OwnHypothesis) else list(first.graph.observed.values())  # type: ignore[attr-defined]
