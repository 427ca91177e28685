"""A sampled PyMC model, with all that comparison and design ask of it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pymc as pm
import xarray as xr

from halfmax.arrays import Floats, Integers
from halfmax.errors import InputError, quote
from halfmax.inference.diagnostics import Diagnostics
from halfmax.inference.evidence import Evidence, bridged
from halfmax.inference.hypothesis import Forecast, reweighted
from halfmax.inference.importance import MAX_DIMENSIONS, importance_sample
from halfmax.inference.proposal import Proposal
from halfmax.inference.pymc_models.graphs import Graph
from halfmax.inference.pymc_models.sampling import diagnostics_of
from halfmax.inference.sample import evenly, silent

# A coordinate of a large model is regressed on only this many others.
_MOST_PARENTS = 40

type Extend = Callable[[Mapping[str, Floats]], pm.Model]
"""From new wells' conditions to the model with those wells after its own."""


@dataclass(frozen=True)
class _Posterior:
    """The posterior as a `Target`, perhaps with a unit `left_out`.

    With a `width`, the priors are stretched that many times about their middles, on the unbounded scale.
    """

    graph: Graph
    shapes: list[tuple[int, ...]]
    work: int
    left_out: int | None = None
    width: float = 1.0

    @property
    def size(self) -> int:
        return len(self._lengths)

    def log_density(self, points: Floats) -> Floats:
        prior, units = self.graph.densities(points, self.shapes)
        if self.width != 1:
            # Arrays are mostly effects whose spread is another variable, so they stretch only if there is no other.
            stretch = np.where((self._lengths == 1) | (self._lengths > 1).all(), self.width, 1)
            middle = np.concatenate([each.ravel() for each in self.graph.start])
            prior = self.graph.densities(middle + (points - middle) / stretch, self.shapes)[0] - np.log(stretch).sum()
        total = prior + (units if self.left_out is None else np.delete(units, self.left_out, axis=1)).sum(axis=1)
        return np.where(np.isfinite(total), total, -np.inf)

    @property
    def _lengths(self) -> Integers:
        """For each position, the size of its variable."""
        lengths = [int(np.prod(shape)) for shape in self.shapes]
        return np.repeat(lengths, lengths)

    def dependence(self, sds: Floats) -> list[tuple[int, Integers]]:
        """Single numbers first, since scales and means are those."""
        order = np.lexsort((-sds, self._lengths > 1))
        return [(int(position), order[: min(index, _MOST_PARENTS)]) for index, position in enumerate(order)]


@dataclass(frozen=True)
class PyMCFit:
    name: str
    graph: Graph
    trace: xr.DataTree
    seed: int
    extend: Extend
    law = None

    @property
    def reduces_to(self) -> list[str]:
        return []

    @property
    def prior_texts(self) -> list[str]:
        return []

    @cached_property
    def values(self) -> list[np.ndarray]:
        return [_joined(self.trace["posterior"][name]) for name in self.graph.names]

    @cached_property
    def diagnostics(self) -> Diagnostics:
        return diagnostics_of(self.graph, self.trace)

    @cached_property
    def _unbounded(self) -> list[np.ndarray]:
        return self.graph.unbounded(self.values)

    @cached_property
    def _points(self) -> Floats:
        return np.concatenate([each.reshape(len(each), -1) for each in self._unbounded], axis=1)

    def _target(self, left_out: int | None = None, width: float = 1.0) -> _Posterior:
        return _Posterior(
            self.graph, [each.shape[1:] for each in self._unbounded], 10 * len(self.readings), left_out, width
        )

    @cached_property
    def _normaliser(self) -> Evidence | None:
        """The integral of the unnormalised posterior. With proper priors, that is the evidence."""
        if not self.graph.is_continuous or not self.diagnostics.roughly_right:
            return None
        chains = self._points.reshape(self.trace["posterior"].sizes["chain"], -1, self._points.shape[1])
        return bridged(self._target(), chains, self.diagnostics.ess_bulk, np.random.default_rng([self.seed, 1]))

    @property
    def evidence(self) -> Evidence | None:
        return self._normaliser if self.graph.is_proper else None

    @property
    def readings(self) -> Floats:
        return self.graph.readings

    @property
    def unit_names(self) -> list[str]:
        scores = self.trace["log_likelihood"]
        return [f"{name}[{unit}]" for name in self.graph.observed for unit in range(_joined(scores[name])[0].size)]

    @property
    def constants(self) -> list[str]:
        return [name for name, draws in self.quantities(None).items() if np.ptp(draws) > 0]

    def unit_scores(self) -> Floats:
        scores = [_joined(self.trace["log_likelihood"][name]) for name in self.graph.observed]
        return np.concatenate([each.reshape(len(each), -1) for each in scores], axis=1)

    def elpd_without(self, unit: int) -> float | None:
        rest = self._integral(self._target(left_out=unit))
        return None if rest is None or self._normaliser is None else self._normaliser.log - rest

    def evidence_at_width(self, times: float) -> float | None:
        if self.evidence is None:
            return None
        points, stretched = self._points[evenly(len(self._points), 4000)], self._target(width=times)
        found = reweighted(self.evidence, stretched.log_density(points) - self._target().log_density(points))
        return self._integral(stretched) if found is None else found

    def _integral(self, target: _Posterior) -> float | None:
        """Of a density near the posterior, by importance sampling that starts from the draws."""
        if self._normaliser is None or target.size > MAX_DIMENSIONS:
            return None
        start = Proposal.fitted(target.dependence, self._points[evenly(len(self._points), 2000)])
        sample = importance_sample(target, [start], 250, np.random.default_rng([self.seed, 2]), silent, rough=True)
        return sample.evidence.log if sample and sample.evidence and sample.diagnostics.roughly_right else None

    def quantities(self, draws: int | None) -> dict[str, Floats]:
        posterior, kept = self.trace["posterior"], evenly(len(self.values[0]), draws)
        return {str(name): _joined(each)[kept] * 1.0 for name, each in posterior.data_vars.items() if each.ndim == 2}

    def forecast(self, conditions: Mapping[str, Floats], draws: int) -> Forecast:
        graph, count = Graph(self.extend(conditions)), len(next(iter(conditions.values())))
        longer = [name for name, each in self.graph.observed.items() if graph.observed[name].shape != each.shape]
        if len(longer) != 1 or graph.observed[longer[0]].shape != (len(self.graph.observed[longer[0]]) + count,):
            raise InputError(
                f"To design for {quote(self.name)}, one of its observed variables must have one value for each row of "
                "the data. Observe the readings as a single one-dimensional array."
            )
        [name], kept = longer, evenly(len(self.values[0]), draws)
        known, values = self.graph.observed[name], self._values_for(graph, kept)
        expected = _joined(self.trace["log_likelihood"][name])[kept]
        if not np.allclose(graph.log_likelihood(values)[name][:, :-count], expected, rtol=1e-6, atol=1e-6):
            raise InputError(
                f"Adding rows to the data changes what {quote(self.name)} predicts for the others, as when its builder "
                "centres or scales by the data. Use fixed numbers for that, so that new points can be predicted."
            )
        return Forecast(
            graph.simulate(values, self.seed)[name][:, -count:] * 1.0,
            lambda readings: graph.log_likelihood(values, {name: np.append(known, readings)})[name][:, -count:],
        )

    def _values_for(self, graph: Graph, kept: Integers) -> list[np.ndarray]:
        """A variable with an entry for each row gets those of the new rows from its prior, given the other draws."""
        known = dict(zip(self.graph.names, (each[kept] for each in self.values), strict=True))
        shapes = graph.model.eval_rv_shapes()
        if grown := [name for name in graph.names if tuple(shapes[name]) != known[name].shape[1:]]:
            drawn = graph.drawn(grown, [known[name] for name in graph.names], self.seed + 1)
            for name in grown:
                known[name] = np.concatenate((known[name], drawn[name][:, known[name].shape[1] :]), axis=1)
        return [known[name] for name in graph.names]


def _joined(array: Any) -> np.ndarray:
    """With the chains end to end."""
    return np.asarray(array).reshape(-1, *array.shape[2:])
