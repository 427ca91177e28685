"""A campaign's steps as one study: the rounds that count, joined, under the priors that it started with."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import fields, replace
from itertools import pairwise

import numpy as np

from halfmax.analysis.finding import Finding
from halfmax.data.bench.options import Bench
from halfmax.data.dataset import CONCENTRATIONS, Dataset
from halfmax.data.joining import ABSENT_IS_ZERO, joined
from halfmax.data.selection import selected
from halfmax.errors import InputError, listing, plural, quote
from halfmax.workflow.aims import Aim
from halfmax.workflow.campaign_files import Step
from halfmax.workflow.opening import Job
from halfmax.workflow.planning import is_planned, problems_of
from halfmax.workflow.preparation import ANY_DATA
from halfmax.workflow.study import Study

# Fewer rows than this, or a smaller share of them, could agree with an earlier round's by chance.
_LEAST_TO_RECOGNISE, _SHARE_TO_RECOGNISE = 3, 0.7
# Options that resolving a study uses up, but that the next round's table needs again.
_OF_THE_TABLES = (
    "where",
    "exclude",
    "enzyme",
    "skip",
    "until",
    "signal_gain",
    "notes",
    *(each.name for each in fields(Bench)),
)


def counted_rounds(steps: Sequence[Step]) -> dict[int, Step]:
    """By number, without those that were dropped."""
    dropped = {each.dropped_round for each in steps}
    numbered = enumerate((each for each in steps if each.is_round), 1)
    return {number: each for number, each in numbered if number not in dropped}


def chosen_rows(step: Step) -> Dataset:
    """A step's `where` and `exclude` apply to its own table alone."""
    assert step.table is not None
    return selected(step.table, step.study.where, step.study.exclude)


def job_of(steps: Sequence[Step], rounds: int | None = None) -> Job:
    """The last study, on all rounds or on the first few, or before any on the plan. Units stay those of the start."""
    study, first = steps[-1].study, chosen_rows(steps[0])
    tables = {number: chosen_rows(each).in_units_of(first) for number, each in counted_rounds(steps).items()}
    parts = [
        table.with_column("round", np.array([str(number)], dtype=object))
        for number, table in list(tables.items())[:rounds] or [(1, first)]
    ]
    changes: dict[str, object] = {"where": [], "exclude": []}
    if study.enzyme is not None and any("enzyme" in each.columns for each in parts):
        parts = [each if "enzyme" in each.columns else study.enzyme_details.added_to(each) for each in parts]
        changes["enzyme"] = None
    table = replace(joined([first.take(np.zeros(0, dtype=np.int64)), *parts]), row_word="row")
    table = replace(table, source=parts[0].source if len(parts) == 1 else "the campaign's data")
    return Job(study.model_copy(update=changes), table)


def lasting_study(steps: Sequence[Step], optional: frozenset[str] = frozenset()) -> Study:
    """The last study with its defaults resolved for good, and checked against all the data.

    They come from the first table, also for a model that joins later, so that no model's priors have seen more.
    """
    last = steps[-1]
    for rounds in (0 if is_planned(chosen_rows(steps[0])) else 1, None):
        try:
            job = replace(job_of([*steps[:-1], last], rounds), optional_priors=optional)
            resolved = problems_of(job, last.aim.signal)[1]
        except InputError:
            if rounds is None:
                raise
            continue
        models = [each.model_copy(update={"defaults_for": ANY_DATA}) for each in resolved.models]
        own = {name: getattr(last.study, name) for name in _OF_THE_TABLES}
        last = replace(last, study=resolved.model_copy(update={"models": models, **own}))
    return last.study


def aim_now(steps: Sequence[Step]) -> Aim:
    """With what is left of the budget. Each round after the start is paid for, unless it was dropped."""
    aim, counted = steps[-1].aim, [id(each) for each in counted_rounds(steps).values()]
    if aim.budget is None:
        return aim
    spent = sum(before.aim.cost or 0 for before, each in pairwise(steps) if id(each) in counted)
    return aim.model_copy(update={"budget": aim.budget - spent})


def check_new(step: Step, earlier: Sequence[Step]) -> None:
    """Refuse readings that the campaign has, in whatever order, units or file they come, or with a few changed."""
    table = chosen_rows(step)
    for number, each in counted_rounds(earlier).items():
        other = chosen_rows(each)
        new, old = _readings(table.in_units_of(other), other), _readings(other, table)
        shared = (new & old).total()
        if new == old or shared >= max(_LEAST_TO_RECOGNISE, _SHARE_TO_RECOGNISE * min(new.total(), old.total())):
            raise InputError(
                f"{table.source} holds readings of round {number}, which came from {quote(other.source)}. Nothing "
                f"was added. Give only new wells, or to correct that round first drop it, with 'drop --round {number}'."
            )


def _readings(table: Dataset, other: Dataset) -> Counter[tuple[str, ...]]:
    """Without those of zero, which every blank may share."""
    wanted = (*CONCENTRATIONS, *(["time"] if table.has_curves else []), table.response)
    names = [name for name in wanted if name in table.columns and name in other.columns]
    rows = np.array([table.numbers(name)[table.fitted & (table.readings != 0)] for name in names]).T
    return Counter(tuple(f"{value:.6g}" for value in row) for row in rows)


def assumptions(steps: Sequence[Step], whole: Dataset) -> Iterator[Finding]:
    """What was taken for granted, or left out, in joining the rounds."""
    for number, step in counted_rounds(steps).items():
        table, said = chosen_rows(step), []
        if bare := [name for name in table.names if not table.unit(name) and whole.unit(name)]:
            said.append(f"gives no unit, and is taken as {listing(map(whole.header, bare))}")
        if absent := [name for name in ABSENT_IS_ZERO if name in whole.columns and name not in table.columns]:
            said.append(f"has no {listing(absent)} column, and is taken to have had none")
        if table.unselected:
            said.append(f"has {plural(table.unselected, 'row')} left out by choice")
        if said:
            yield Finding("round-assumed", f"Round {number} {'; it '.join(said)}.")
