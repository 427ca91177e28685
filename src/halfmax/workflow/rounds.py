"""A campaign's rounds as one study: their tables joined, under the priors that it started with."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from halfmax.data.dataset import CONCENTRATIONS, Dataset
from halfmax.data.joining import joined
from halfmax.errors import InputError, quote
from halfmax.workflow.aims import Aim
from halfmax.workflow.planning import is_planned, problems_of
from halfmax.workflow.preparation import ANY_DATA
from halfmax.workflow.running import Job
from halfmax.workflow.study import Study

# Fewer rows than this could agree with an earlier round's by chance.
_LEAST_TO_RECOGNISE = 3


def all_rounds(tables: Sequence[Dataset]) -> Dataset:
    """The measured tables with a `round` column, or before any the plan."""
    measured = [table for table in tables if not is_planned(table)] or tables[:1]
    numbered = [
        table.with_column("round", np.array([str(index + 1)], dtype=object)) for index, table in enumerate(measured)
    ]
    return replace(
        joined(numbered), source=measured[0].source if len(measured) == 1 else "the campaign's data", row_word="row"
    )


def with_lasting_priors(
    study: Study, aim: Aim, tables: Sequence[Dataset], optional: frozenset[str] = frozenset()
) -> Study:
    """The study with its defaults resolved for good, and checked against all the data.

    They come from the first table, also for a model that joins later, so that no model's priors have seen more.
    """
    for count in dict.fromkeys((1, len(tables))):
        try:
            study = _resolved(Job(study, all_rounds(tables[:count]), optional_priors=optional), aim)
        except InputError:
            if count == len(tables):
                raise
    return study


def _resolved(job: Job, aim: Aim) -> Study:
    _, study = problems_of(job, aim.signal)
    return study.model_copy(
        update={"models": [each.model_copy(update={"defaults_for": ANY_DATA}) for each in study.models]}
    )


def check_new(table: Dataset, earlier: Sequence[Dataset]) -> None:
    """Refuse readings that the campaign has, in whatever order, units or file they come."""
    for number, other in enumerate((each for each in earlier if not is_planned(each)), 1):
        new, old = _readings(table.in_units_of(other), other), _readings(other, table)
        shared = (new & old).total()
        if new == old or (shared >= _LEAST_TO_RECOGNISE and shared > 0.8 * min(new.total(), old.total())):
            raise InputError(
                f"{table.source} holds the readings of round {number}, which came from {quote(other.source)}. "
                "Nothing was added. Give a table with only the new wells."
            )


def _readings(table: Dataset, other: Dataset) -> Counter[tuple[str, ...]]:
    """Without those of zero, which every blank may share."""
    names = [name for name in (*CONCENTRATIONS, table.response) if name in table.columns and name in other.columns]
    rows = np.array([table.numbers(name)[table.fitted & (table.readings != 0)] for name in names]).T
    return Counter(tuple(f"{value:.6g}" for value in row) for row in rows)
