"""The discovery loop, kept in a folder: measure, fit, compare, choose the next wells, and stop."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from copy import copy
from dataclasses import dataclass, replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from halfmax.analysis.result import FORMAT
from halfmax.data.dataset import Dataset
from halfmax.data.reading import Source, read_as
from halfmax.data.roles import Roles
from halfmax.errors import FailedFitError, InputError, listing, plural, quote
from halfmax.inference.sample import Progress
from halfmax.reporting.campaign_text import status_text
from halfmax.reporting.contents import Origin
from halfmax.reporting.terminal import progress_bar
from halfmax.system import command_line
from halfmax.workflow import campaign_files as files
from halfmax.workflow.aims import USUAL_WELLS, Aim, parse_aim
from halfmax.workflow.campaign_files import Step
from halfmax.workflow.campaign_tables import carried, first_round, later_round, notes_without
from halfmax.workflow.folders import REPORT_FILE
from halfmax.workflow.opening import Job
from halfmax.workflow.planning import is_planned
from halfmax.workflow.proposals import check_aim, prior_fits, proposal_for
from halfmax.workflow.rounds import aim_now, assumptions, check_new, counted_rounds, job_of, lasting_study
from halfmax.workflow.running import Fits, compared, run
from halfmax.workflow.study import READING_OPTIONS, parse_study
from halfmax.workflow.validation import given_in
from halfmax.workflow.writing import reporting_errors, write_report

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, repr=False)
class CampaignStatus:
    """Every step's probabilities and decision. Print it, or use `stop`, `wells` and `to_dict()`."""

    folder: Path
    steps: list[Step]

    def __repr__(self) -> str:
        return status_text(self.to_dict(), job_of(self.steps).table)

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
    def wells_file(self) -> Path | None:
        """Those wells as a table to fill in."""
        return (
            files.step_folder(self.folder, len(self.steps)) / files.DECIDED / files.WELLS_FILE if self.wells else None
        )

    def to_dict(self) -> dict[str, Any]:
        history = [{"action": each.action, "source": each.source, **(each.decision or {})} for each in self.steps]
        brief = ("action", "source", "round", "measured_wells", "probabilities", "verdict", "stop", "reason")
        return {
            **self.latest,
            "wells_file": self.wells_file and str(self.wells_file),
            "steps": [{key: each[key] for key in brief} for each in history],
        }


@dataclass
class _Fitted:
    """A step's fits: `ranked` by evidence alone for its decision, and `whole` as `fit` gives them."""

    step: tuple[int, int] | None = None
    ranked: Fits | None = None
    whole: Fits | None = None


class Campaign:
    """An existing campaign; `Campaign.start` makes one. Each change gives the new status.

    `progress` says whether to show a bar, or is a function that gets each stage and the share of it that is done.
    """

    def __init__(self, folder: str | PathLike[str], *, progress: bool | Progress = True) -> None:
        self.folder, self._progress, self._latest = Path(folder), progress, _Fitted()
        files.read_steps(self.folder)

    def __repr__(self) -> str:
        return repr(self.status())

    @staticmethod
    def start(
        folder: str | PathLike[str],
        data: Source,
        models: Any = None,
        *,
        progress: bool | Progress = True,
        **options: Any,
    ) -> "Campaign":
        """From a first round, or from a table whose readings are still empty.

        It takes the options of `fit` and of `design`. `wells` is 8 unless given, and `budget` is for all later rounds.
        """
        aim = parse_aim(
            {"wells": USUAL_WELLS, **given_in({name: options.pop(name, None) for name in Aim.model_fields})}
        )
        (job, start), folder = first_round(data, {"models": models, **options}), Path(folder)
        step = _checked([Step("start", job.table.source, job.study, aim, job.table, start=start)], job.optional_priors)
        with reporting_errors(folder):
            folder.mkdir(parents=True, exist_ok=True)
        with files.locked(folder):
            if files.step_folders(folder):
                raise InputError(f"{folder} already holds a campaign. Add to it, or choose another folder.")
            files.write_step(folder, step)
        campaign = Campaign(folder, progress=progress)
        campaign.status()
        return campaign

    def add(self, data: Source, *, where: Any = None, exclude: Any = None, **options: Any) -> CampaignStatus:
        """A new round. Options of `design`, such as `wells` or `budget`, change from here on.

        `where`, `exclude` and the options for reading, such as `layout`, apply to this table. So does the start's
        `where` on a label, if the table has that column. A raw table is treated as the first was.
        """
        reading = {name: options.pop(name, None) for name in (*READING_OPTIONS, "layout", "extinction", "path_length")}
        earlier = files.read_steps(self.folder)
        models = [each.model_dump() for each in earlier[-1].study.models]
        study, table = later_round(data, {"models": models, "where": where, "exclude": exclude, **reading}, earlier[0])

        def added(steps: list[Step]) -> Step:
            step = _following(steps, "add", table.source, options, table, **carried(steps, study))
            check_new(step, steps)
            return step

        return self._change(added)

    def add_model(
        self, model: str, *, name: str | None = None, priors: Any = None, odds: float | None = None, **aim: Any
    ) -> CampaignStatus:
        """A further model, which is fitted to all rounds so far. `priors` are its own."""
        added = parse_study({"models": [given_in({"law": model, "name": name, "priors": priors})]})
        [choice] = added.with_model_files(Path())[0].models
        return self._change(
            lambda steps: _following(
                steps, "add-model", choice.name or model, aim, **steps[-1].study.with_model(choice, odds)
            )
        )

    def drop(self, *, round: int | None = None, model: str | None = None, **aim: Any) -> CampaignStatus:
        """Stop counting a round, by its number, or a model. Its files stay."""
        if (round is None) == (model is None):
            raise InputError("Say what to drop: either --round and its number, or --model and its name.")

        def dropped(steps: list[Step]) -> Step:
            if model is not None:
                return _following(steps, "drop", f"the model {model}", aim, **steps[-1].study.without_model(model))
            if round not in (counted := counted_rounds(steps)):
                raise InputError(f"There is no round {quote(round)} to drop. There are: {listing(counted) or 'none'}.")
            if len(counted) == 1 and steps[0].is_round:
                raise InputError(
                    "That is the only round, and the priors were scaled by the first. Start a new campaign."
                )
            notes = notes_without(steps[-1].study, round)
            return replace(_following(steps, "drop", f"round {round}", aim, notes=notes), dropped_round=round)

        return self._change(dropped)

    def status(self) -> CampaignStatus:
        """This waits for a writer only if a step is still undecided, and finishes one that was interrupted."""
        if (steps := files.read_steps(self.folder))[-1].decision is None:
            with files.locked(self.folder):
                steps = self._decided()
        return CampaignStatus(self.folder, steps)

    def fits(self) -> Fits:
        """The fits to all rounds, as `fit` gives them."""
        return self._fitted(self.status().steps)

    def report(self, path: str | PathLike[str] | None = None) -> Path:
        """Write the fits, the campaign's course and the next wells as one page, by default in its folder."""
        from halfmax.workflow.reports import report_of

        status = self.status()
        fits, goes_on = self._fitted(status.steps), status.wells and not status.stop
        fits.origin = Origin(command_line("halfmax", "campaign", "report", f"./{self.folder.absolute().name}"))
        with self._showing() as progress:
            plan = proposal_for(fits, aim_now(status.steps), progress).plan if goes_on else ""
            page = report_of(fits, progress, plan=plan, campaign=status.to_dict())
        return write_report(Path(path or self.folder / REPORT_FILE), page)

    def run(self, measure: Callable[["pd.DataFrame"], Any], *, rounds: int = 20) -> CampaignStatus:
        """Measure and add until the decision is to stop, or for that many `rounds`.

        `measure` gets the next wells as a table with empty readings. It returns the table filled in, or its readings.
        """
        status = self.status()
        for _ in range(rounds):
            if status.stop:
                break
            if status.wells_file is None:
                raise FailedFitError(f"The campaign can't go on: {status.latest['reason']}.")
            table = replace(
                _measured(read_as(status.wells_file, status.steps[-1].study.roles), measure),
                source=f"measurement {status.latest['round'] + 1}",
            )
            status = self._change(partial(_following, action="add", source=table.source, aim={}, table=table))
        return status

    def _showing(self) -> AbstractContextManager[Progress]:
        return nullcontext(self._progress) if callable(self._progress) else progress_bar(wanted=self._progress)

    def _remembered(self, steps: list[Step]) -> _Fitted:
        """The time tells the last step from its namesake in a campaign that was started afresh in this folder."""
        step = len(steps), (files.step_folder(self.folder, len(steps)) / files.STEP_FILE).stat().st_mtime_ns
        if self._latest.step != step:
            self._latest = _Fitted(step)
        return self._latest

    def _fitted(self, steps: list[Step]) -> Fits:
        known = self._remembered(steps)
        if known.whole is None:
            job = job_of(steps)
            titled = {"title": job.study.title or f"Campaign {self.folder.absolute().name}"}
            with self._showing() as progress:
                if known.ranked is None:
                    fits = run(Job(job.study.model_copy(update=titled), job.table), progress)
                else:
                    resolved = Job(known.ranked.study.model_copy(update=titled), known.ranked.table)
                    fits = compared(resolved, list(known.ranked.values()), progress)
            fits.findings += assumptions(steps, job.table)
            known.whole = fits
        # A report gives its fits an origin of its own.
        return copy(known.whole)

    def _change(self, next_step: Callable[[list[Step]], Step]) -> CampaignStatus:
        with files.locked(self.folder):
            steps = self._decided()
            files.write_step(self.folder, _checked([*steps, next_step(steps)]))
            return CampaignStatus(self.folder, self._decided())

    def _decided(self) -> list[Step]:
        """All steps, the last with its decision. The lock must be held."""
        steps = files.read_steps(self.folder)
        if steps[-1].decision is not None:
            return steps
        with self._showing() as progress:
            files.write_decision(self.folder, *_decision(steps, progress, self._remembered(steps)))
        return files.read_steps(self.folder)


def _following(
    steps: Sequence[Step], action: str, source: str, aim: Mapping[str, Any], table: Dataset | None = None, **study: Any
) -> Step:
    """The next step, with these changes to the aim and the study."""
    last = steps[-1]
    changed = last.study.model_copy(update={"where": [], "exclude": [], **study})
    return Step(action, source, changed, last.aim.changed(aim), table)


def _checked(steps: list[Step], optional_priors: frozenset[str] = frozenset()) -> Step:
    """The last step with its priors resolved, if its models and its aim suit all the data."""
    optional = optional_priors | frozenset(steps[-1].study.priors if steps[-1].action == "drop" else ())
    step = replace(steps[-1], study=lasting_study(steps, optional))
    check_aim(job_of([*steps[:-1], step]), step.aim)
    return step


def _decision(steps: list[Step], progress: Progress, known: _Fitted) -> tuple[dict[str, Any], Dataset | None]:
    """A failure is recorded too. Otherwise it would recur at every command, and no later step could mend it."""
    job = job_of(steps)
    entry: dict[str, Any] = {"format": FORMAT, "round": sum(each.is_round for each in steps), "measured_wells": 0}
    entry |= {"probabilities": None, "verdict": None, "models": [], "findings": [], "passed": False}
    try:
        if is_planned(job.table):
            fits = prior_fits(job, steps[-1].aim)
        else:
            fits = known.ranked = run(job, progress, predictive=False)
            fits.findings += assumptions(steps, job.table)
            content = fits.to_dict()
            entry |= {key: content[key] for key in ("verdict", "models", "findings")}
            entry |= {"measured_wells": len(fits.best.units), "probabilities": fits.ranking.probabilities}
        proposal = proposal_for(fits, aim_now(steps), progress)
        return {**entry, **proposal.to_dict(), "passed": fits.passed}, proposal.blank
    except (ValueError, ArithmeticError) as error:
        return {**entry, "wells": [], "notes": [], "stop": False, "reason": str(error).rstrip(".")}, None


def _measured(wells: Dataset, measure: Callable[["pd.DataFrame"], Any]) -> Dataset:
    def holding(readings: Any) -> "pd.DataFrame":
        return wells.with_column(wells.response, readings, wells.unit(wells.response)).to_frame()

    measured = measure(holding(np.nan))
    if not (isinstance(measured, Dataset | str | PathLike) or hasattr(measured, "columns")):
        try:
            measured = holding(np.asarray(measured, dtype=float).reshape(len(wells)))
        except (TypeError, ValueError):
            wanted = plural(len(wells), "reading")
            raise InputError(
                f"measure gave {quote(measured)}. It must return the table filled in, or {wanted}."
            ) from None
    return read_as(measured, Roles.like(wells)).with_readings()
