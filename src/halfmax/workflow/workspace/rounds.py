"""The wells that a study proposes, and their results as a table for the next round."""

import csv
import hashlib
import io
import json
import shutil
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from halfmax.data.cells import is_number, unguard_text
from halfmax.data.headers import column_name, response_of
from halfmax.workflow import campaign_files
from halfmax.workflow.aims import USUAL_WELLS, Aim, parse_aim
from halfmax.workflow.exporting.spreadsheets import Row, as_workbook
from halfmax.workflow.folders import RESULT_FILE
from halfmax.workflow.proposals import GAIN_FILE, NEXT_FILE, WELLS_FILE
from halfmax.workflow.rounds import aim_now, counted_rounds
from halfmax.workflow.study import READING_OPTIONS
from halfmax.workflow.workspace.drafts import Draft, FieldError
from halfmax.workflow.workspace.inputs import check_upload
from halfmax.workflow.workspace.painting import LAYOUT_FILE, layout_csv
from halfmax.workflow.workspace.studies import DATA, NEXT, ROUND, StudyFolder

_OF_A_ROUND = (*READING_OPTIONS, "extinction", "path_length", "where", "exclude")


@dataclass(frozen=True)
class NextWells:
    """The `decision` as `next --json` gives it, and the sheet to fill in, with its headers in the first row."""

    decision: dict[str, Any]
    sheet: Path
    rows: list[list[str]]

    @property
    def key(self) -> str:
        """Readings are typed under this, so that they are never laid beside other wells than their own."""
        return hashlib.sha256(json.dumps(self.rows).encode()).hexdigest()[:8]

    @property
    def to_type(self) -> list[list[str]]:
        """With the empty readings last, and no other empty column. Nothing, unless each well has one reading."""
        if len(self.rows) - 1 != len(self.decision["wells"]):
            return []
        columns = list(zip(*self.rows, strict=False))
        empty = {column_name(column[0]): column for column in columns if not any(column[1:])}
        readings = response_of(list(empty)) or (next(iter(empty)) if len(empty) == 1 else None)
        # A campaign numbers its rounds itself.
        filled = [column for column in columns if any(column[1:]) and column_name(column[0]) != "round"]
        return [list(row) for row in zip(*filled, empty[readings], strict=True)] if readings else []

    @property
    def gain_picture(self) -> Path | None:
        return path if (path := self.sheet.with_name(GAIN_FILE)).is_file() else None

    def header(self, name: str) -> str:
        return next((header for header in self.rows[0] if column_name(header) == name), name)

    def workbook(self) -> bytes:
        rows: list[Row] = [dict(zip(self.rows[0], map(_cell, row), strict=True)) for row in self.rows[1:]]
        return as_workbook({"next wells": rows}, "")


def _cell(text: str) -> float | str | None:
    return float(text) if is_number(text) and "," not in text else unguard_text(text) or None


def next_wells(study: StudyFolder) -> NextWells | None:
    """Those that were last asked for, or else the campaign's own."""
    places = [study.path / NEXT / NEXT_FILE]
    if study.campaign:
        decided = campaign_files.step_folders(study.campaign)[-1] / campaign_files.DECIDED
        if not decided.exists():
            return None
        # The command line may have added a round since wells were last asked for here.
        own = decided / campaign_files.DECISION_FILE
        places = [*places, own] if study.is_fitted else [own]
    for path in filter(Path.is_file, places):
        sheet = path.with_name(WELLS_FILE)
        text = sheet.read_text("utf-8-sig", errors="replace") if sheet.is_file() else ""
        return NextWells(json.loads(path.read_bytes()), sheet, list(csv.reader(io.StringIO(text))))
    return None


def sources_by_round(study: StudyFolder) -> dict[int, str]:
    counted = counted_rounds(campaign_files.read_steps(study.campaign)) if study.campaign else {}
    return {number: step.source for number, step in counted.items()}


def goals(study: StudyFolder) -> list[str]:
    """What wells can be chosen for: the mechanism if there are rivals, and the constants."""
    models = json.loads((study.result / RESULT_FILE).read_bytes()).get("models", ()) if study.is_fitted else ()
    constants = list(dict.fromkeys(name for each in models for name in each["constants"]))
    return ["mechanism", *constants] if len(models) > 1 else constants


def aim_options(study: StudyFolder) -> dict[str, Any]:
    """What is typed. A campaign keeps the rest from round to round."""
    return ({} if study.campaign else {"wells": USUAL_WELLS}) | study.draft().options(tuple(Aim.model_fields))


def aim_of(study: StudyFolder) -> Aim:
    """Where nothing is typed, a campaign's own. Its budget, typed or not, has paid for the rounds so far."""
    if not study.campaign:
        return parse_aim(aim_options(study))
    *earlier, last = campaign_files.read_steps(study.campaign)
    return aim_now([*earlier, replace(last, aim=last.aim.changed(aim_options(study)))])


def write_round(study: StudyFolder, folder: Path) -> tuple[Path, dict[str, Any], str]:
    """Gives the new table, the options for reading it, and the field that it came from."""
    draft = study.draft()
    shutil.rmtree(folder, ignore_errors=True)
    (folder / ROUND / DATA).mkdir(parents=True)
    reading, upload, pasted = draft.options(_OF_A_ROUND, "round_"), study.upload(ROUND), draft.typed("round_cells")
    typed = _typed_table(draft, next_wells(study))
    if sum(map(bool, (upload, pasted, typed))) != 1:
        remedy = "Keep only one of them." if upload or pasted else "Give one of them."
        raise FieldError(f"A round takes typed readings, pasted cells or a file. {remedy}", "round")
    if layout := layout_csv(draft.typed("round_layout"), "round_layout"):
        reading["layout"] = folder / ROUND / LAYOUT_FILE
        reading["layout"].write_bytes(layout)
    if upload:
        check_upload(upload.name, "round_file")
        return Path(shutil.copy(upload, folder / ROUND / DATA)), reading, "round_file"
    path = folder / ROUND / DATA / ("pasted readings.txt" if pasted else "typed readings.txt")
    path.write_bytes((draft.fields["round_cells"] if pasted else typed).encode())
    return path, reading, "round_cells" if pasted else "round"


def _typed_table(draft: Draft, wells: NextWells | None) -> str:
    if wells is None or not wells.to_type or not (readings := draft.family(f"reading_{wells.key}")):
        return ""
    headers, *blank = wells.to_type
    rows = [[*row[:-1], readings.get(str(index), "")] for index, row in enumerate(blank)]
    buffer = io.StringIO()
    # Tabs leave a decimal comma alone.
    csv.writer(buffer, delimiter="\t", lineterminator="\n").writerows([headers, *rows])
    return buffer.getvalue()


def forget_round(study: StudyFolder, draft: Draft) -> None:
    """Once it is a part of the campaign."""
    _forget_readings(draft)
    draft.forget("round_cells", "round_layout", "round_where", "round_exclude")
    study.drop_upload(ROUND)


def keep_typed_readings(study: StudyFolder) -> None:
    """Before their wells are replaced, they move with those to the box for pasted cells."""
    if typed := _typed_table(study.draft(), next_wells(study)):
        with study.editing() as draft:
            draft.fields["round_cells"] = "\n".join(filter(None, (draft.fields.get("round_cells"), typed)))
            _forget_readings(draft)


def _forget_readings(draft: Draft) -> None:
    draft.forget(*{name.partition(":")[0] for name in draft.fields if name.startswith("reading_")})
