"""Setting aside the readings that would mislead an error model: spikes, and those true by construction.

Any parameters fit a rate entered as 0 at zero substrate perfectly, so it drives the constant part of the noise to zero.
"""

from collections.abc import Sequence

import numpy as np

from halfmax.arrays import Flags
from halfmax.data.dataset import Dataset, Status
from halfmax.data.spikes import without_spikes
from halfmax.data.tracks import FIRST_READING
from halfmax.engine.problem import Problem
from halfmax.errors import InputError
from halfmax.models.expressions import Name
from halfmax.models.model import Model


def screened(dataset: Dataset, models: Sequence[Model]) -> Dataset:
    """Mark them once for all models, so that every model sees the same data."""
    if models[0].errors.name == "plate":
        dataset = without_spikes(dataset)
    exact = np.zeros(len(dataset), dtype=bool)
    for model in models:
        if model.errors.name == "plate":
            exact |= _entered_as_zero(dataset)
        elif model.errors.name in ("combined", "log-normal"):
            exact |= _entered_as_zero(dataset) | _always_predicted(model, dataset)
        # Least squares keeps such rows, and `constant` is its twin. Only a reading that starts a curve goes.
        elif any(state.initial == Name(FIRST_READING) for state in model.states):
            exact |= _always_predicted(model, dataset)
    dataset = dataset.with_status(exact & dataset.observed, Status.EXACT)
    for row in np.flatnonzero(dataset.fitted & (dataset.readings <= 0) & (models[0].errors.name == "log-normal"))[:1]:
        raise InputError(
            f"{dataset.place(row)} reads {dataset.readings[row]:g}, but log-normal errors take readings above zero. "
            "Give the limit of detection in its place, as in <0.1, or use --errors combined."
        )
    return dataset


def _entered_as_zero(dataset: Dataset) -> Flags:
    nothing_made = np.zeros(len(dataset), dtype=bool)
    for name in ("substrate", "enzyme", *(["time"] if dataset.has_curves else [])):
        if name in dataset.columns:
            nothing_made |= dataset.numbers(name) == 0
    return nothing_made & (dataset.readings == 0)


def _always_predicted(model: Model, dataset: Dataset) -> Flags:
    problem = Problem(model, dataset)
    predicted = problem.predict(problem.sample_prior(8, np.random.default_rng(0)))
    return np.asarray(np.isclose(predicted, dataset.readings, rtol=1e-13, atol=0).all(axis=0))
