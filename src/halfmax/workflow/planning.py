"""Models for a table that has no readings yet. Default priors need the size of the signal in their place."""

from dataclasses import replace

import numpy as np

from halfmax.data.dataset import Dataset, Status
from halfmax.data.units import Quantity
from halfmax.engine.problem import Problem
from halfmax.errors import InputError, quote
from halfmax.models.model import COUNTS
from halfmax.workflow.opening import Job
from halfmax.workflow.preparation import prepare
from halfmax.workflow.study import Study


def is_planned(table: Dataset) -> bool:
    return not table.fitted.any()


def problems_of(job: Job, signal: str | float | None) -> tuple[list[Problem], Study]:
    """What `prepare` gives, whether the table has readings or not."""
    return (
        planned_problems(job, signal) if is_planned(job.table) else prepare(job.study, job.table, job.optional_priors)
    )


def planned_problems(job: Job, signal: str | float | None) -> tuple[list[Problem], Study]:
    """What `prepare` gives for stand-in readings that rise to `signal`, or else to what the user's priors predict."""
    table = job.table
    if signal is None:
        sizes = [_predicted_size(_with_signal(job, trial)[0]) for trial in (1.0, 1e3)]
        if not (sizes[0] > 0 and np.isclose(sizes[0], sizes[1], rtol=1e-3, atol=0)):
            raise InputError(
                f"{table.source} has no readings yet, so the priors need a scale. Give the largest {table.response} "
                "that you expect, as in --signal 100, or a prior on vmax."
            )
        return _with_signal(job, sizes[0])
    size = Quantity.parse(signal, "--signal", "100").in_unit(table.unit(table.response), f"the {table.response}")
    if size <= 0:
        raise InputError(f"--signal {quote(signal)} must be above zero. Give the largest reading that you expect.")
    return _with_signal(job, size)


def _with_signal(job: Job, size: float) -> tuple[list[Problem], Study]:
    table = job.table
    rise = table.numbers("time") if table.has_curves else np.arange(len(table), dtype=float)
    readings = size * (0.001 + 0.999 * rise / (rise.max() or 1))
    readings = np.ceil(readings) if job.study.errors in COUNTS else readings
    filled = table.with_column(table.response, readings, table.unit(table.response))
    return prepare(job.study, replace(filled, status=np.full(len(table), Status.OBSERVED)), job.optional_priors)


def _predicted_size(problems: list[Problem]) -> float:
    problem = problems[0].explicit
    values = np.array([prior.quantile(0.5) for prior in problem.layout.priors])
    for block in problem.layout.blocks.values():
        if block.parameter.per == "curve" and block.parameter.guess is not None:
            values[block.positions] = any(
                each.is_factor and each.name == block.parameter.name for each in problem.model.effects
            )
    return float(np.abs(np.nan_to_num(problem.predict(values))).max())
