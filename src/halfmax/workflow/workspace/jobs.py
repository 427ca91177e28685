"""What each study is busy with. A study does one thing at a time, and different studies work side by side."""

import shutil
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any, Literal

from halfmax.errors import InputError
from halfmax.workflow.aims import parse_aim
from halfmax.workflow.workspace import tasks
from halfmax.workflow.workspace.drafts import FieldError
from halfmax.workflow.workspace.inputs import write_source
from halfmax.workflow.workspace.previews import preview
from halfmax.workflow.workspace.rounds import aim_of, aim_options, forget_round, keep_typed_readings, write_round
from halfmax.workflow.workspace.studies import StudyFolder
from halfmax.workflow.workspace.workers import Task, Workers

type Kind = Literal["fit", "wells", "round"]


@dataclass(frozen=True)
class Running:
    kind: Kind
    task: Task


class Jobs:
    def __init__(self, workers: Workers) -> None:
        self.workers = workers
        self._latest: dict[StudyFolder, Running] = {}
        self._starting = threading.Lock()

    def running(self, study: StudyFolder) -> Running | None:
        found = self._latest.get(study)
        return found if found and not found.task.done.is_set() else None

    def is_running(self, name: str) -> bool:
        return any(study.name == name and self.running(study) for study in list(self._latest))

    def cancel(self, study: StudyFolder) -> None:
        if running := self.running(study):
            self.workers.cancel(running.task)

    def fit(self, study: StudyFolder) -> None:
        """A campaign is fitted as it stands."""
        if study.campaign:
            with self._idle(study):
                self._start(study, "fit", "", tasks.report_campaign)
            return
        shown = preview(study)
        if shown.fault:
            raise FieldError(shown.fault.message, shown.fault.field)
        if shown.needs_layout:
            raise FieldError("The plate has no layout yet. Say what its wells hold.", "layout")
        with self._idle(study):
            write_source(study, study.path / tasks.PENDING)
            self._start(study, "fit", "models", tasks.fit)

    def choose_wells(self, study: StudyFolder) -> None:
        if not study.is_fitted:
            raise InputError("Wells are chosen from a fit. Fit this study first.")
        with self._idle(study):
            self._start(study, "wells", "goal", tasks.choose_wells, aim_of(study))

    def add_round(self, study: StudyFolder) -> None:
        if not (study.is_fitted or study.campaign):
            raise InputError("A round is added to a fit. Fit this study first.")
        with self._idle(study):
            parse_aim(aim := aim_options(study))
            data, reading, cause = write_round(study, study.path / tasks.PENDING)
            self._start(study, "round", cause, tasks.add_round, data, reading, aim)

    def drop_round(self, study: StudyFolder, number: int) -> None:
        with self._idle(study):
            self._start(study, "fit", "", tasks.drop_round, number)

    @contextmanager
    def _idle(self, study: StudyFolder) -> Iterator[None]:
        with self._starting:
            if self.running(study):
                raise InputError("This study is still being worked on. Wait for that, or cancel it.")
            yield

    def _start(self, study: StudyFolder, kind: Kind, cause: str, work: Callable[..., None], *arguments: Any) -> None:
        before = study.result
        if kind != "round":
            keep_typed_readings(study)

        def ended(task: Task) -> None:
            # A folder that can't be written any more says so on the next page.
            with suppress(InputError, OSError):
                # A round is stored before it is fitted, so it may be there even if the task was cancelled.
                _record(study, task, has_new_round=kind == "round" and study.result != before)
            shutil.rmtree(study.path / tasks.PENDING, ignore_errors=True)

        self._latest[study] = Running(kind, self.workers.start(work, study.path, *arguments, cause=cause, then=ended))


def _record(study: StudyFolder, task: Task, *, has_new_round: bool) -> None:
    if task.fault or has_new_round:
        with study.editing() as draft:
            draft.fault = task.fault
            if has_new_round:
                tasks.keep_round_files(study)
                forget_round(study, draft)
