"""A PyMC model's densities and readings as functions of arrays of draws."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.distributions.continuous import FlatRV, HalfFlatRV
from pymc.pytensorf import compile as compile_graph
from pytensor.graph import ancestors, clone_replace, vectorize_graph
from pytensor.scan.op import Scan
from pytensor.tensor.blockwise import Blockwise
from pytensor.tensor.random.op import RandomVariable
from pytensor.tensor.random.type import RandomType

from halfmax.arrays import Floats
from halfmax.errors import InputError

type Batched = Callable[..., list[np.ndarray]]


def batched(inputs: Sequence[Any], outputs: Sequence[Any], batch: int | None = None) -> Batched:
    """A function whose first `batch` inputs, by default all, and whose outputs have a first axis for the draw.

    Plain array arithmetic runs on NumPy at once. Anything else is worth compiling.
    """
    batch = len(inputs) if batch is None else batch
    stacks = [pt.tensor(dtype=each.dtype, shape=(None, *each.type.shape)) for each in inputs[:batch]]
    try:
        stacked = vectorize_graph(list(outputs), dict(zip(inputs, stacks, strict=False)))
        slow = any(isinstance(each.owner.op, Scan | Blockwise) for each in ancestors(stacked) if each.owner)
    except NotImplementedError:
        slow = True
    if slow:
        return looped(inputs, outputs, batch)
    function = compile_graph([*stacks, *inputs[batch:]], stacked, mode="FAST_COMPILE", on_unused_input="ignore")

    def evaluated(*arrays: np.ndarray) -> list[np.ndarray]:
        with np.errstate(all="ignore"):
            results = function(*arrays)
        # An output that depends on no draw has no axis for them.
        return [
            np.broadcast_to(result, (len(arrays[0]), *result.shape[result.ndim - output.ndim :]))
            for result, output in zip(results, outputs, strict=True)
        ]

    return evaluated


def looped(inputs: Sequence[Any], outputs: Sequence[Any], batch: int, seed: int = 0) -> Batched:
    """The same, compiled, and called for each draw."""
    single = compile_graph(list(inputs), list(outputs), on_unused_input="ignore", random_seed=seed)

    def evaluated(*arrays: np.ndarray) -> list[np.ndarray]:
        results = [single(*draw, *arrays[batch:]) for draw in zip(*arrays[:batch], strict=True)]
        return [np.array(column) for column in zip(*results, strict=True)]

    return evaluated


class Graph:
    """`values` are a list of arrays of draws, one for each free variable. `points` are flat, and unbounded."""

    def __init__(self, model: pm.Model) -> None:
        self.model = model
        self.names = [each.name for each in model.free_RVs]

    @property
    def is_continuous(self) -> bool:
        return not self.model.discrete_value_vars

    @property
    def is_proper(self) -> bool:
        """A potential has no known normalisation, any more than a flat prior has."""
        flat = any(isinstance(each.owner.op, FlatRV | HalfFlatRV) for each in self.model.free_RVs)
        return not flat and not self.model.potentials

    @cached_property
    def observed(self) -> dict[str, np.ndarray]:
        values = self.model.rvs_to_values
        return {each.name: np.asarray(values[each].eval(mode="FAST_COMPILE")) for each in self.model.observed_RVs}

    @property
    def readings(self) -> Floats:
        return np.concatenate([each.ravel() for each in self.observed.values()]).astype(float)

    @cached_property
    def start(self) -> list[np.ndarray]:
        """The priors' middles, on the unbounded scale."""
        point = self.model.initial_point(0)
        return [point[each.name] for each in self.model.value_vars]

    def _cut(self, outputs: Sequence[Any]) -> tuple[list[Any], list[Any]]:
        """Inputs that stand in for the free variables, and the outputs as functions of those."""
        inputs = [each.type() for each in self.model.free_RVs]
        return inputs, clone_replace(list(outputs), dict(zip(self.model.free_RVs, inputs, strict=True)))

    def _typed(self, values: Sequence[np.ndarray]) -> list[np.ndarray]:
        return [
            np.asarray(each, dtype=variable.dtype) for each, variable in zip(values, self.model.free_RVs, strict=True)
        ]

    def unbounded(self, values: Sequence[np.ndarray]) -> list[np.ndarray]:
        transforms = self.model.rvs_to_transforms
        forward = [
            transforms[each].forward(each, *each.owner.inputs) if transforms[each] else each + 0
            for each in self.model.free_RVs
        ]
        return batched(*self._cut(forward))(*self._typed(values))

    @cached_property
    def _densities(self) -> Batched:
        model = self.model
        priors = model.logp([*model.free_RVs, *model.potentials], sum=True)
        return batched(model.value_vars, [priors, *model.logp(model.observed_RVs, sum=False)])

    def densities(self, points: Floats, shapes: Sequence[tuple[int, ...]]) -> tuple[Floats, Floats]:
        """The log prior with its Jacobian, and the log likelihood of each reading."""
        parts = np.split(points, np.cumsum([int(np.prod(shape)) for shape in shapes])[:-1], axis=1)
        typed = zip(parts, shapes, self.model.value_vars, strict=True)
        prior, *likelihoods = self._densities(
            *(part.reshape(-1, *shape).astype(each.dtype) for part, shape, each in typed)
        )
        return prior, np.concatenate([each.reshape(len(points), -1) for each in likelihoods], axis=1)

    @cached_property
    def _likelihoods(self) -> Batched:
        readings = [each.type() for each in self.model.observed_RVs]
        inputs, variables = self._cut(self.model.observed_RVs)
        logs = [pm.logp(each, own, warn_rvs=False) for each, own in zip(variables, readings, strict=True)]
        return batched([*inputs, *readings], logs, len(inputs))

    def log_likelihood(
        self, values: Sequence[np.ndarray], readings: dict[str, np.ndarray] | None = None
    ) -> dict[str, Floats]:
        """By observed variable: of its own readings, or of others in their place."""
        given = {**self.observed, **(readings or {})}
        typed = [given[each.name].astype(each.dtype) for each in self.model.observed_RVs]
        return dict(zip(self.observed, self._likelihoods(*self._typed(values), *typed), strict=True))

    def simulate(self, values: Sequence[np.ndarray], seed: int) -> dict[str, np.ndarray]:
        inputs, variables = self._cut(self.model.observed_RVs)
        rng, simulated = np.random.default_rng(seed), {}
        for index, (name, variable) in enumerate(zip(self.observed, variables, strict=True)):
            op, shape = variable.owner.op, (len(values[0]), *self.observed[name].shape)
            parameters = op.dist_params(variable.owner) if isinstance(op, RandomVariable) else []
            is_plain = parameters and not any(op.ndims_params) and not op.ndim_supp
            if is_plain and not any(isinstance(each.type, RandomType) for each in ancestors(parameters)):
                # Drawing by the variable's own NumPy function saves a compilation.
                full = [pt.atleast_Nd(each, n=variable.ndim) for each in parameters]
                simulated[name] = op.rng_fn(rng, *batched(inputs, full)(*self._typed(values)), shape)
            else:
                [simulated[name]] = looped(inputs, [variable], len(inputs), seed + index)(*self._typed(values))
        return simulated

    def drawn(self, names: Sequence[str], values: Sequence[np.ndarray], seed: int) -> dict[str, np.ndarray]:
        """These free variables from their priors, given the values of the others."""
        kept = {
            each: own
            for each, own in zip(self.model.free_RVs, self._typed(values), strict=True)
            if each.name not in names
        }
        wanted = [self.model[name] for name in names]
        if not kept:
            return dict(zip(names, pm.draw(wanted, len(values[0]), random_seed=seed), strict=True))
        inputs = [each.type() for each in kept]
        outputs = clone_replace(wanted, dict(zip(kept, inputs, strict=True)))
        return dict(zip(names, looped(inputs, outputs, len(inputs), seed)(*kept.values()), strict=True))

    def prior_readings(self, draws: int, seed: int) -> tuple[Floats, Floats]:
        """Readings simulated from the priors, by draw, and the real ones."""
        if not self.is_proper:
            raise InputError("A model with a flat prior or a potential can't be simulated. Give it proper priors.")
        simulated = pm.draw(self.model.observed_RVs, draws, random_seed=seed, mode="FAST_COMPILE")
        return np.concatenate([each.reshape(draws, -1) for each in simulated], axis=1) * 1.0, self.readings
