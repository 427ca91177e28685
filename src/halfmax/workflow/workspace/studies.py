"""The studies in a folder, and where each keeps what.

A study is an ordinary result folder once it is fitted. Beside the result lie its `draft`, the `source` that was
fitted, the `next` wells, and from the second round on a `campaign`. A folder may also be a campaign itself.
"""

import json
import re
import shutil
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import date, datetime
from pathlib import Path

from pydantic import ValidationError

from halfmax.errors import InputError, plural, quote
from halfmax.workflow import campaign_files
from halfmax.workflow.folders import REPORT_FILE, RESULT_FILE
from halfmax.workflow.opening import STUDY_FILE
from halfmax.workflow.study import load_study
from halfmax.workflow.workspace.containment import check_contained, is_link, safe_file_name
from halfmax.workflow.workspace.drafts import Draft
from halfmax.workflow.writing import is_finished, plain_name, reporting_errors, unused_name, write_file

DRAFT, SOURCE, NEXT, CAMPAIGN = "draft", "source", "next", "campaign"
# The places of uploads in a draft.
DATA, ROUND = "data", "round"
_DRAFT_FILE = "draft.json"
# Pages are served by several threads.
_changing = threading.RLock()


class NoSuchStudyError(InputError):
    pass


@dataclass(frozen=True)
class StudyFolder:
    path: Path

    @property
    def name(self) -> str:
        return self.path.name

    @property
    def campaign(self) -> Path | None:
        places = (self.path, self.path / CAMPAIGN)
        return next((each for each in places if campaign_files.step_folder(each, 1).is_dir()), None)

    @property
    def result(self) -> Path:
        """Where the fits to all data so far belong. A campaign has such a folder for each step."""
        campaign = self.campaign
        return campaign / f"result-{len(campaign_files.step_folders(campaign)):03}" if campaign else self.path

    @property
    def is_fitted(self) -> bool:
        return (self.result / RESULT_FILE).is_file() and is_finished(self.result)

    @property
    def reports(self) -> Path:
        """The folder of the report. That of a campaign shows its course too."""
        return self.campaign or self.path

    @property
    def is_editable(self) -> bool:
        """A campaign's later rounds build on the first as it was."""
        return self.upload(DATA) is not None and self.campaign is None

    @property
    def title(self) -> str:
        with suppress(InputError):
            if title := self.draft().typed("title"):
                return title
            return load_study(self.path / STUDY_FILE).title or self.name
        return self.name

    def draft(self) -> Draft:
        try:
            with _changing:
                return Draft.model_validate_json((self.path / DRAFT / _DRAFT_FILE).read_bytes())
        except FileNotFoundError:
            return Draft()
        except (OSError, ValidationError):
            raise InputError(f"{DRAFT}/{_DRAFT_FILE} of {quote(self.name)} is damaged. Remove that file.") from None

    @contextmanager
    def editing(self) -> Iterator[Draft]:
        with _changing:
            yield (draft := self.draft())
            write_file(self.path / DRAFT / _DRAFT_FILE, draft.model_dump_json(indent=1).encode(), lambda _: True)

    def upload(self, place: str) -> Path | None:
        with _changing:
            return min((self.path / DRAFT / place).glob("[!.]*"), default=None)

    def keep_upload(self, place: str, name: str, content: bytes) -> None:
        """In place of the last one."""
        with _changing:
            old, new = self.upload(place), self.path / DRAFT / place / safe_file_name(name)
            write_file(new, content, lambda _: True)
            if old and not old.samefile(new):
                old.unlink()

    def drop_upload(self, place: str) -> None:
        with _changing:
            shutil.rmtree(self.path / DRAFT / place, ignore_errors=True)

    def report(self, page: str) -> Path:
        """The report, or that of a group, to which it links."""
        if (
            not re.fullmatch(rf"(groups/[a-z0-9-]+/)?{re.escape(REPORT_FILE)}", page)
            or not (self.reports / page).is_file()
        ):
            raise NoSuchStudyError(f"This study has no report {quote(page)}.")
        return self.reports / page


@dataclass(frozen=True)
class Listing:
    """A study's line on the first page."""

    name: str
    title: str
    state: str
    summary: str
    changed: datetime


class Workspace:
    def __init__(self, root: Path) -> None:
        with reporting_errors(root):
            root.mkdir(parents=True, exist_ok=True)
        self.root = root.resolve()

    def new(self, title: str) -> StudyFolder:
        words = plain_name(title).strip("-") or "study"
        with _changing, reporting_errors(self.root):
            (path := unused_name(self.root / f"{date.today()}-{words}")).mkdir()
        return StudyFolder(path)

    def open(self, name: str) -> StudyFolder:
        """The name is looked for among the folders, and never made into a path."""
        for path in self._folders():
            if path.name == name:
                check_contained(path)
                return StudyFolder(path)
        raise NoSuchStudyError(f"There is no study {quote(name)} in {self.root}.")

    def listings(self) -> list[Listing]:
        """The latest first."""
        return sorted(map(_listing, self._folders()), key=lambda each: each.changed, reverse=True)

    def _folders(self) -> Iterator[Path]:
        marks = {STUDY_FILE, DRAFT, campaign_files.step_folder(Path(), 1).name}
        for path in self.root.iterdir():
            with suppress(OSError):
                is_plain = not path.name.startswith(".") and path.name.isprintable() and not is_link(path)
                if is_plain and marks & {each.name for each in path.iterdir()}:
                    yield path


def _listing(path: Path) -> Listing:
    study, dated = StudyFolder(path), [path / name for name in (DRAFT, CAMPAIGN, RESULT_FILE) if (path / name).exists()]
    changed = datetime.fromtimestamp(max(each.lstat().st_mtime for each in dated or [path]))
    try:
        check_contained(path)
        return Listing(study.name, study.title, *_state(study), changed)
    except InputError as error:
        return Listing(study.name, study.name, "can't be opened", str(error), changed)
    except (OSError, ValueError, KeyError, TypeError, IndexError):
        return Listing(study.name, study.name, "can't be opened", "Its files are damaged.", changed)


def _state(study: StudyFolder) -> tuple[str, str]:
    if study.campaign:
        decided = campaign_files.step_folders(study.campaign)[-1] / campaign_files.DECIDED
        if not decided.exists():
            return "campaign", "Its last round is still to be fitted."
        decision = json.loads((decided / campaign_files.DECISION_FILE).read_bytes())
        return plural(decision["round"], "round"), (decision["verdict"] or {}).get("sentence", "")
    if not study.is_fitted:
        return "draft", study.name
    content = json.loads((study.result / RESULT_FILE).read_bytes())
    if "groups" in content:
        return "fitted", f"{plural(len(content['groups']), 'group')}."
    return "fitted", (content["verdict"] or {}).get("sentence", "")
