"""The discovery loop, kept in a folder: measure, fit, compare, choose the next wells, and stop."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from itertools import pairwise
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from halfmax.analysis.result import FORMAT
from halfmax.data.dataset import Dataset, Status
from halfmax.data.reading import Source, read
from halfmax.errors import FailedFitError, InputError, plural, quote
from halfmax.inference.sample import Progress
from halfmax.reporting.campaign_text import status_text
from halfmax.reporting.terminal import progress_bar
from halfmax.workflow import campaign_files as files
from halfmax.workflow.aims import Aim, parse_aim
from halfmax.workflow.planning import is_planned
from halfmax.workflow.proposals import Proposal, check_aim, prior_fits, proposal_for
from halfmax.workflow.rounds import all_rounds, check_new, with_lasting_priors
from halfmax.workflow.running import Fits, Job, open_job, run
from halfmax.workflow.study import parse_study
from halfmax.workflow.writing import reporting_errors, write_report

if TYPE_CHECKING:
    import pandas as pd

USUAL_WELLS = 8


@dataclass(frozen=True, repr=False)
class CampaignStatus:
    """Every step's probabilities and decision. Print it, or use `stop`, `wells` and `to_dict()`."""

    steps: list[files.Step]

    def __repr__(self) -> str:
        return status_text(self.to_dict(), self.table)

    @property
    def latest(self) -> dict[str, Any]:
        return self.steps[-1].decision or {}

    @property
    def stop(self) -> bool:
        return bool(self.latest["stop"])

    @property
    def wells(self) -> list[dict[str, float]]:
        """Those to measure next."""
        return list(self.latest["wells"])

    @property
    def table(self) -> Dataset:
        return all_rounds(_tables(self.steps))

    def to_dict(self) -> dict[str, Any]:
        wells = self.steps[-1].folder / files.DECIDED / files.WELLS_FILE
        history = [{"action": each.action, "source": each.source, **(each.decision or {})} for each in self.steps]
        brief = ("action", "source", "round", "measured_wells", "probabilities", "verdict", "stop", "reason")
        return {
            **self.latest,
            "wells_file": str(wells) if self.wells else None,
            "steps": [{key: each[key] for key in brief} for each in history],
        }


class Campaign:
    """An existing campaign; `Campaign.start` makes one. Each change gives the new status."""

    def __init__(self, folder: str | PathLike[str], *, progress: bool = True) -> None:
        self.folder, self._progress = Path(folder), progress
        files.read_steps(self.folder)

    def __repr__(self) -> str:
        return repr(self.status())

    @staticmethod
    def start(
        folder: str | PathLike[str], data: Source, models: Any = None, *, progress: bool = True, **options: Any
    ) -> "Campaign":
        """From a first round, or from a table whose readings are still empty.

        It takes the options of `fit` and of `design`. `wells` is 8 unless given, and `budget` is for all later rounds.
        """
        aim = parse_aim({"wells": USUAL_WELLS, **_given({name: options.pop(name, None) for name in Aim.model_fields})})
        job, folder = open_job(data, {"models": models, **options}), Path(folder)
        if job.study.by:
            raise InputError("A campaign follows one enzyme. Choose its rows with --where in place of --by.")
        study = with_lasting_priors(job.study, aim, [job.table], job.optional_priors)
        check_aim(Job(study, all_rounds([job.table])), aim)
        with reporting_errors(folder):
            folder.mkdir(parents=True, exist_ok=True)
        with files.locked(folder):
            if files.step_folders(folder):
                raise InputError(f"{folder} already holds a campaign. Add to it, or choose another folder.")
            files.write_step(folder, "start", job.table.source, study, aim, job.table)
        campaign = Campaign(folder, progress=progress)
        campaign.status()
        return campaign

    def add(self, data: Source, **aim: Any) -> CampaignStatus:
        """A new round. Options of `design`, such as `wells` or `budget`, change from here on."""
        return self._add(read(data).with_readings(), aim, may_repeat=False)

    def _add(self, table: Dataset, changes: Mapping[str, Any], *, may_repeat: bool) -> CampaignStatus:
        with files.locked(self.folder):
            steps = self._decided()
            earlier, study, aim = _tables(steps), steps[-1].study, _changed(steps[-1].aim, changes)
            if not may_repeat:
                check_new(table, earlier)
            study = with_lasting_priors(study, aim, [*earlier, table])
            check_aim(Job(study, all_rounds([*earlier, table])), aim)
            files.write_step(self.folder, "add", table.source, study, aim, table)
            return CampaignStatus(self._decided())

    def add_model(
        self, model: str, *, name: str | None = None, priors: Any = None, odds: float | None = None, **aim: Any
    ) -> CampaignStatus:
        """A further law or formula, which is fitted to all rounds so far. `priors` are its own."""
        [choice] = parse_study({"models": [_given({"law": model, "name": name, "priors": priors})]}).models
        with files.locked(self.folder):
            steps = self._decided()
            study, changed = steps[-1].study.with_model(choice, odds), _changed(steps[-1].aim, aim)
            study = with_lasting_priors(study, changed, _tables(steps))
            check_aim(Job(study, all_rounds(_tables(steps))), changed)
            files.write_step(self.folder, "add-model", name or model, study, changed, None)
            return CampaignStatus(self._decided())

    def status(self) -> CampaignStatus:
        """This waits for a writer only if a step is still undecided, and finishes one that was interrupted."""
        if (steps := files.read_steps(self.folder))[-1].decision is not None:
            return CampaignStatus(steps)
        with files.locked(self.folder):
            return CampaignStatus(self._decided())

    def fits(self) -> Fits:
        """The fits to all rounds, as `fit` gives them."""
        steps = self.status().steps
        with progress_bar(wanted=self._progress) as progress:
            return run(_job(steps), progress)

    def report(self, path: str | PathLike[str] | None = None) -> Path:
        """Write the fits, the campaign's course and the next wells as one page, by default in its folder."""
        from halfmax.reporting.html import campaign_page

        status = self.status()
        with progress_bar(wanted=self._progress) as progress:
            fits = run(_job(status.steps), progress)
            plan = _proposal(status.steps, fits, progress).plan if status.wells and not status.stop else None
        return write_report(Path(path or self.folder / "report.html"), campaign_page(fits, status.to_dict(), plan))

    def run(self, measure: Callable[["pd.DataFrame"], Any], *, rounds: int = 20) -> CampaignStatus:
        """Measure and add until the decision is to stop, or for that many `rounds`.

        `measure` gets the next wells as a table with empty readings. It returns the table filled in, or its readings.
        """
        status = self.status()
        for _ in range(rounds):
            if status.stop:
                break
            if not status.wells:
                raise FailedFitError(f"The campaign can't go on: {status.latest['reason']}.")
            blank = self._blank(status)
            table = _filled(blank, measure(blank.to_frame()))
            status = self._add(replace(table, source=f"measurement {status.latest['round'] + 1}"), {}, may_repeat=True)
        return status

    def _blank(self, status: CampaignStatus) -> Dataset:
        table = read(status.steps[-1].folder / files.DECIDED / files.WELLS_FILE)
        unread = table.with_column(table.response, np.nan, table.unit(table.response))
        return unread.with_status(np.ones(len(table), dtype=bool), Status.MISSING)

    def _decided(self) -> list[files.Step]:
        """All steps, the last with its decision. The lock must be held."""
        steps = files.read_steps(self.folder)
        if steps[-1].decision is not None:
            return steps
        with progress_bar(wanted=self._progress) as progress:
            files.write_decision(steps[-1], *_decision(steps, progress))
        return files.read_steps(self.folder)


def _given(options: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def _changed(aim: Aim, changes: Mapping[str, Any]) -> Aim:
    """A new goal leaves behind the old one's rule for stopping."""
    kept, new = aim.model_dump(), _given(changes)
    if new.get("goal", aim.goal) != aim.goal:
        kept |= {"value": None, "precision": None, "cost": aim.cost if aim.budget is not None else None}
    return parse_aim({**kept, **new})


def _tables(steps: list[files.Step]) -> list[Dataset]:
    return [each.table for each in steps if each.table is not None]


def _job(steps: list[files.Step]) -> Job:
    study = steps[-1].study
    title = study.title or f"Campaign {steps[-1].folder.absolute().parent.name}"
    return Job(study.model_copy(update={"title": title}), all_rounds(_tables(steps)))


def _proposal(steps: list[files.Step], fits: Fits, progress: Progress) -> Proposal:
    aim = steps[-1].aim
    if aim.budget is not None:
        spent = sum(before.aim.cost or 0 for before, each in pairwise(steps) if each.is_round)
        aim = aim.model_copy(update={"budget": aim.budget - spent})
    return proposal_for(fits, aim, progress)


def _decision(steps: list[files.Step], progress: Progress) -> tuple[dict[str, Any], Dataset | None]:
    """A fit that can't be made is recorded too, so that more data or another model can still mend it."""
    job = _job(steps)
    entry: dict[str, Any] = {"format": FORMAT, "round": sum(each.is_round for each in steps), "measured_wells": 0}
    entry |= {"probabilities": None, "verdict": None, "models": [], "findings": [], "passed": False}
    try:
        if is_planned(job.table):
            fits = prior_fits(job, steps[-1].aim)
        else:
            fits = run(job, progress, predictive=False)
            content = fits.to_dict()
            entry |= {key: content[key] for key in ("verdict", "models", "findings")}
            entry |= {"measured_wells": len(fits.best.units), "probabilities": fits.ranking.probabilities}
        proposal = _proposal(steps, fits, progress)
    except InputError as error:
        return {**entry, "wells": [], "stop": False, "reason": str(error).rstrip(".")}, None
    return {**entry, **proposal.to_dict(), "passed": fits.passed}, proposal.blank


def _filled(blank: Dataset, measured: Any) -> Dataset:
    if isinstance(measured, Dataset | str | PathLike) or hasattr(measured, "columns"):
        return read(measured).with_readings()
    try:
        readings = np.asarray(measured, dtype=float).reshape(len(blank))
    except (TypeError, ValueError):
        raise InputError(
            f"measure gave {quote(measured)}. It must return the table filled in, or {plural(len(blank), 'reading')}."
        ) from None
    return read(blank.with_column(blank.response, readings, blank.unit(blank.response)).to_frame()).with_readings()
