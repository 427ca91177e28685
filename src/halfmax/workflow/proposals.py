"""The next wells, from what the user typed."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from halfmax.analysis.comparison import Assessment
from halfmax.analysis.result import FORMAT, Result
from halfmax.analysis.verdicts import verdict_sentence
from halfmax.data.dataset import Dataset
from halfmax.data.headers import find_column
from halfmax.data.joining import blank_rows, joined
from halfmax.data.reading import Source, to_csv
from halfmax.data.selection import selected
from halfmax.designing.candidates import Candidates, candidates_for
from halfmax.designing.controls import control_levels
from halfmax.designing.proposal import Plan, Question, plan_for, question_for, with_controls
from halfmax.errors import InputError
from halfmax.inference.fit import prior_fit
from halfmax.inference.sample import Progress
from halfmax.reporting.plan_text import plan_text
from halfmax.reporting.terminal import progress_bar
from halfmax.workflow.aims import Aim, parse_aim
from halfmax.workflow.folders import to_json
from halfmax.workflow.opening import Job
from halfmax.workflow.planning import is_planned, problems_of
from halfmax.workflow.running import Fits
from halfmax.workflow.sources import Fitted, fits_or_job, fitted
from halfmax.workflow.writing import write_figure, write_folder

if TYPE_CHECKING:
    import pandas as pd

WELLS_FILE, ALL_FILE, GAIN_FILE, NEXT_FILE = "wells.csv", "data-and-wells.csv", "gain.png", "next.json"
FILES = (WELLS_FILE, ALL_FILE, GAIN_FILE, NEXT_FILE)


@dataclass(frozen=True, repr=False)
class Proposal:
    """The `wells` to measure next, their `gain` in nats, and whether to `stop`. Print it, or use `to_dict()`.

    `table()` has a row for each reading to fill in.
    """

    plan: Plan
    fits: Result

    def __repr__(self) -> str:
        ranks = len(self.fits) > 1 and not self.planned
        lead = verdict_sentence(self.fits.ranking) if ranks else "From the priors alone." if self.planned else ""
        return plan_text(self.plan, self.fits.data, lead)

    @property
    def planned(self) -> bool:
        """Whether it comes from the priors alone."""
        return is_planned(self._measured)

    @property
    def wells(self) -> list[dict[str, float]]:
        return self.plan.wells

    @property
    def gain(self) -> float:
        return self.plan.choice.gain.value

    @property
    def stop(self) -> bool:
        return self.plan.question.decision.stop

    @property
    def evpi(self) -> float | None:
        return self.plan.question.decision.evpi

    @property
    def profile(self) -> list[dict[str, float]]:
        """Each candidate's conditions, and the `gain` of a single well there with its `error`."""
        conditions = self.plan.candidates.conditions
        return [
            {
                **{name: float(values[index]) for name, values in conditions.items()},
                "gain": each.value,
                "error": each.error,
            }
            for index, each in enumerate(self.plan.choice.profile)
        ]

    @property
    def blank(self) -> Dataset:
        return blank_rows(self._measured, self.wells, self.plan.candidates.times)

    @property
    def _measured(self) -> Dataset:
        """The chosen rows as they were read. The enzyme of `--enzyme` is a column only if new wells vary it."""
        if not isinstance(self.fits, Fits):
            return self.fits.data
        study = self.fits.study
        table = selected(self.fits.table, study.where, study.exclude)
        if "added_product" in self.wells[0] and "added_product" not in table.columns:
            table = table.with_column("added_product", 0.0, self.fits.data.unit("added_product"))
        return study.enzyme_details.added_to(table) if "enzyme" in self.wells[0] else table

    def table(self) -> "pd.DataFrame":
        return self.blank.to_frame()

    def to_dict(self) -> dict[str, Any]:
        question, choice = self.plan.question, self.plan.choice
        return {
            "format": FORMAT,
            "goal": question.goal,
            "wells": self.wells,
            "gain": self.gain,
            "gain_error": choice.gain.error,
            "method": choice.method,
            "profile": self.profile,
            "evpi": self.evpi,
            "stop": self.stop,
            "reason": question.decision.reason,
            "probabilities": self.fits.ranking.probabilities,
            "notes": self.plan.notes,
        }

    def plot(self, path: str | PathLike[str]) -> Path:
        """Write the gain profile as SVG, PNG or PDF, by the path's ending."""
        from halfmax.reporting.figures.design import gain_figure

        return write_figure(Path(path), gain_figure(self.plan, self.fits.data))

    def save(self, folder: str | PathLike[str], inputs: Collection[Path] = ()) -> Path:
        """Write the wells to fill in, alone and below the data, with the plot and the JSON."""

        def fill(scratch: Path) -> None:
            texts = {WELLS_FILE: to_csv(self.blank), NEXT_FILE: to_json(self.to_dict(), 1)}
            if not self.planned:
                texts[ALL_FILE] = to_csv(joined([self._measured, self.blank]))
            for name, text in texts.items():
                (scratch / name).write_bytes(text.encode(errors="replace"))
            self.plot(scratch / GAIN_FILE)

        write_folder(Path(folder), fill, inputs)
        return Path(folder)


def design(
    source: Fitted | Source,
    models: Any = None,
    *,
    goal: str | None = None,
    wells: int = 1,
    candidates: Mapping[str, Any] | Sequence[str] | str | None = None,
    cost: float | None = None,
    value: float | None = None,
    budget: float | None = None,
    precision: str | float | None = None,
    signal: str | float | None = None,
    **options: Any,
) -> Proposal:
    """Choose the `wells` that tell most about the `goal`: "mechanism", or a parameter or derived value.

    `source` is what `fit` gave, or what it takes, with its options. `candidates` maps a column to a list or to a range
    like "0.1..100 uM"; without it, wells stay within what was measured. `cost` is that of a round, `value` that of
    knowing the mechanism, `budget` what is left, and `precision` a wanted half-width like "10%".

    A table whose readings are still empty is planned from the priors, with `signal` as the largest reading expected.
    """
    rules = {"cost": cost, "value": value, "budget": budget, "precision": precision}
    aim = parse_aim({"goal": goal, "wells": wells, "candidates": candidates, "signal": signal, **rules})
    opened = fits_or_job(source, {"models": models, **options})
    with progress_bar() as progress:
        return proposed(opened, aim, progress)


def proposed(opened: Result | Job, aim: Aim, progress: Progress) -> Proposal:
    if isinstance(opened, Job):
        check_aim(opened, aim)
        if is_planned(opened.table):
            return proposal_for(prior_fits(opened, aim), aim, progress)
    return proposal_for(fitted(opened, progress), aim, progress)


def proposal_for(fits: Result, aim: Aim, progress: Progress) -> Proposal:
    question, candidates = _asked(fits, aim)
    rng = fits.best.settings.random("design")
    plan = plan_for(question, candidates, aim.wells, rng, progress)
    controls = control_levels(list(fits.values()), [find_column(name, _columns(fits)) for name in aim.candidates])
    if controls and question.parameter is None and not question.decision.stop:
        wider = candidates_for(fits.data, _columns(fits), {**aim.candidates, **controls})
        plan = with_controls(plan, plan_for(question, wider, aim.wells, rng, progress), controls)
    return Proposal(plan, fits)


def _columns(fits: Result) -> list[str]:
    return list(dict.fromkeys(name for fit in fits.values() for name in fit.columns))


def check_aim(job: Job, aim: Aim) -> None:
    """Refuse now, and not after the fits, a goal, a range or a rule that can't be used."""
    _asked(prior_fits(job, aim, draws=4), aim)


def _asked(fits: Result, aim: Aim) -> tuple[Question, Candidates]:
    if group := fits.best.model.group:
        raise InputError(f"Wells are chosen for one {group} at a time. Choose it with --where, without --share.")
    question = question_for(fits.hypotheses, fits.ranking, aim.goal, aim.rules)
    return question, candidates_for(fits.data, _columns(fits), aim.candidates)


def prior_fits(job: Job, aim: Aim, draws: int = 1000) -> Fits:
    problems, study = problems_of(job, aim.signal)
    fits = [prior_fit(problem, replace(study.settings, draws=draws)) for problem in problems]
    return Fits(study, job.table, fits, [], {fit.name: Assessment(fit.evidence, 0.0, 0.0, None, None) for fit in fits})
