"""A campaign's folder: numbered steps, each written whole or not at all, and never changed.

A step holds what was added. Its decision follows in a folder of its own, so that measurements are safe before any
fit begins, and a step that was interrupted is decided by whoever comes next.
"""

import json
import os
import re
import shutil
import tempfile
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import tomli_w
from filelock import FileLock

from halfmax.analysis.result import FORMAT
from halfmax.data.bench.options import Bench
from halfmax.data.dataset import Dataset
from halfmax.data.reading import read_as, to_csv
from halfmax.errors import InputError
from halfmax.workflow.aims import Aim, parse_aim
from halfmax.workflow.folders import to_json
from halfmax.workflow.opening import STUDY_FILE
from halfmax.workflow.study import DATA_FILE, Study, load_study
from halfmax.workflow.writing import reporting_errors

STEP_FILE, AIM_FILE = "step.json", "aim.toml"
DECIDED, DECISION_FILE, WELLS_FILE = "decided", "decision.json", "wells.csv"
_LOCK, _SCRATCH = ".halfmax.lock", ".halfmax-step-"


@dataclass(frozen=True)
class Start:
    """The options that the first table used up, as typed, for later ones. And whether nothing calibrated it."""

    bench: Bench = field(default_factory=Bench)
    where: list[str] = field(default_factory=list)
    skip: str | float | None = None
    until: str | float | None = None
    in_signal_units: bool = False


@dataclass(frozen=True)
class Step:
    """`action` is start, add, add-model or drop, and `source` names what it concerns."""

    action: str
    source: str
    study: Study
    aim: Aim
    table: Dataset | None = None
    dropped_round: int | None = None
    decision: dict[str, Any] | None = None
    start: Start | None = None

    @property
    def is_round(self) -> bool:
        return self.table is not None and bool(self.table.fitted.any())


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """A second writer waits. The system frees the lock if its holder is killed."""
    with reporting_errors(folder), FileLock(folder / _LOCK):
        for scratch in folder.glob(f"{_SCRATCH}*"):
            shutil.rmtree(scratch, ignore_errors=True)
        yield


def step_folder(folder: Path, number: int) -> Path:
    return folder / f"step-{number:03}"


def step_folders(folder: Path) -> list[Path]:
    found = {int(path.name[5:]): path for path in folder.glob("step-*") if re.fullmatch(r"step-\d+", path.name)}
    for number in range(1, max(found, default=0)):
        if number not in found:
            raise InputError(f"The campaign in {folder} has lost step-{number:03}. Put it back from a copy.")
    return [found[number] for number in sorted(found)]


def read_steps(folder: Path) -> list[Step]:
    if not (folders := step_folders(folder)):
        raise InputError(f"{folder} holds no campaign. Start one with: halfmax campaign start FOLDER DATA")
    return [_read_step(each) for each in folders]


def _read_step(folder: Path) -> Step:
    try:
        about = json.loads((folder / STEP_FILE).read_bytes())
        if about["format"] > FORMAT:
            raise InputError(f"{folder} has format {about['format']}, from a later halfmax. Upgrade to open it.")
        study = load_study(folder / STUDY_FILE)
        table = (
            replace(read_as(folder / DATA_FILE, study.roles), source=about["source"]) if about["has_table"] else None
        )
        aim = parse_aim(tomllib.loads((folder / AIM_FILE).read_text("utf-8")))
        decided = folder / DECIDED
        decision = json.loads((decided / DECISION_FILE).read_bytes()) if decided.exists() else None
        start = about.get("start")
        return Step(
            about["action"],
            about["source"],
            study,
            aim,
            table,
            about["dropped_round"],
            decision,
            Start(**{**start, "bench": Bench(**start["bench"])}) if start else None,
        )
    except InputError:
        raise
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(f"The files in {folder} are damaged ({error!r}). Put them back from a copy.") from None


def write_step(folder: Path, step: Step) -> None:
    about = {"format": FORMAT, "action": step.action, "source": step.source, "dropped_round": step.dropped_round}
    start = {"start": asdict(step.start)} if step.start else {}
    texts = {
        STEP_FILE: to_json({**about, **start, "has_table": step.table is not None}, 1),
        STUDY_FILE: step.study.model_copy(update={"data": None}).to_toml(),
        AIM_FILE: tomli_w.dumps(step.aim.model_dump(exclude_none=True)),
        **({} if step.table is None else {DATA_FILE: to_csv(step.table)}),
    }
    _write_whole(folder, step_folder(folder, len(step_folders(folder)) + 1), texts)


def write_decision(folder: Path, decision: dict[str, Any], wells: Dataset | None) -> None:
    """For the last step."""
    texts = {DECISION_FILE: to_json(decision, 1), **({} if wells is None else {WELLS_FILE: to_csv(wells)})}
    _write_whole(folder, step_folders(folder)[-1] / DECIDED, texts)


def _write_whole(campaign: Path, target: Path, texts: Mapping[str, str]) -> None:
    with tempfile.TemporaryDirectory(dir=campaign, prefix=_SCRATCH) as scratch:
        # A folder inside the scratch one has the user's usual permissions.
        (whole := Path(scratch) / "whole").mkdir()
        for name, text in texts.items():
            with (whole / name).open("wb") as file:
                file.write(text.encode(errors="replace"))
                file.flush()
                os.fsync(file.fileno())
        whole.rename(target)
