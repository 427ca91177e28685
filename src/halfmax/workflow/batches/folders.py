"""The result folder of a batch."""

import json
from pathlib import Path
from typing import Any

from halfmax.analysis.result import FORMAT
from halfmax.reporting.batch_text import summary_headers, summary_rows
from halfmax.reporting.sketches import sketch
from halfmax.workflow import folders
from halfmax.workflow.batches.groups import Groups
from halfmax.workflow.batches.records import Records
from halfmax.workflow.batches.series import INPUTS, Batch, stored_inputs
from halfmax.workflow.exporting.spreadsheets import write_csv, write_workbook
from halfmax.workflow.opening import open_job
from halfmax.workflow.writing import plain_name

GROUPS, SUMMARY_CSV, SUMMARY_WORKBOOK = "groups", "summary.csv", "summary.xlsx"
FILES = (*folders.FILES, SUMMARY_CSV, SUMMARY_WORKBOOK)


def group_folder(index: int, name: str) -> str:
    return f"{GROUPS}/{index + 1}-{plain_name(name)}".strip("-")


def write_groups(groups: Groups, folder: Path) -> None:
    """All but the series' own folders. Each file is written a series at a time."""
    from halfmax.reporting.overview import overview_page

    jobs, records = groups.batch.jobs, groups.records
    for index, (file, job) in enumerate(jobs.items()):
        number = str(index + 1).zfill(len(str(len(jobs))))
        own = folder / INPUTS / f"{number}-{plain_name(file)}".strip("-")
        folders.write_input(job.study, job.table, own if file else folder)
    with (folder / folders.RESULT_FILE).open("w", encoding="utf-8", newline="\n") as out:
        out.write(f'{{"format": {FORMAT}, "groups": [')
        out.writelines(f"{',' if index else ''}\n{json.dumps(each)}" for index, each in enumerate(records))
        out.write("\n]}\n")
    headers = summary_headers(records)
    with (folder / SUMMARY_CSV).open("wb") as table:
        write_csv(table, headers, summary_rows(records))
    write_workbook(folder / SUMMARY_WORKBOOK, {"Summary": (headers, summary_rows(records))})
    with (folder / folders.REPORT_FILE).open("w", encoding="utf-8", errors="replace", newline="\n") as page:
        page.writelines(overview_page(groups.title, records, in_folder=True, has_inputs="" not in jobs))


def write_with_fits(groups: Groups, folder: Path) -> None:
    """With a folder for each series if they are few, or if they were loaded from such."""
    records = Records()
    for record in groups.records:
        name, place = record["group"], None
        if name in groups and (groups.is_small or record["folder"]):
            place = group_folder(len(records.places) - len(records.errors), name)
            folders.write_fits(groups[name], folder / place)
        records.add(record | {"folder": place})
    write_groups(Groups(groups.batch, records, {}), folder)


def read_groups(folder: Path, content: dict[str, Any]) -> Groups:
    studies = stored_inputs(folder) or {"": folder}
    groups = Groups(Batch({file: open_job(path, {}) for file, path in studies.items()}), Records(), {})
    for entry in content["groups"]:
        if entry["folder"] is not None:
            groups.kept[entry["group"]] = fits = folders.read_fits(folder / entry["folder"])
            entry["sketch"] = entry.get("sketch") or sketch(fits)
        groups.records.add({"labels": {}, "sketch": None} | entry)
    return groups
