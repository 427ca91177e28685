"""A campaign's course and its next step, in words."""

from collections.abc import Mapping
from typing import Any

from halfmax.analysis.verdicts import probability_text
from halfmax.data.dataset import Dataset
from halfmax.designing.proposal import EDGE
from halfmax.reporting.batch_text import constants_of
from halfmax.reporting.phrases import shortened
from halfmax.reporting.plan_text import wells_table
from halfmax.reporting.terminal import table_text, wrapped

_ACTIONS = {"add-model": "added ", "drop": "dropped "}


def course_table(status: Mapping[str, Any]) -> tuple[list[str], list[list[str]]]:
    steps = status["steps"]
    names = list(dict.fromkeys(name for step in steps for name in step["probabilities"] or ()))
    rows = [
        [
            _ACTIONS.get(step["action"], "") + shortened(step["source"]),
            str(step["round"]),
            str(step["measured_wells"]),
            *(
                probability_text(step["probabilities"][name]) if name in (step["probabilities"] or ()) else ""
                for name in names
            ),
            "stop" if step["stop"] else "go on",
        ]
        for step in steps
    ]
    return ["step", "rounds", "wells so far", *map(shortened, names), "decision"], rows


def status_text(status: Mapping[str, Any], data: Dataset) -> str:
    lines = [table_text(*course_table(status)), ""]
    if status["verdict"]:
        lines.append(wrapped(status["verdict"]["sentence"]))
    best = status["verdict"]["best"] if status["verdict"] else None
    usable = [each for each in status["models"] if best in (None, each["name"]) and each["diagnostics"]["passed"]]
    for model in usable[:1]:
        rows = constants_of(model)
        constants = "; ".join(f"{row.name} {row.value} {row.unit}".rstrip() + f" ({row.interval})" for row in rows)
        lines.append(wrapped(f"By {model['name']}: {constants}."))
    lines += [
        wrapped(f"- {each['message']}")
        for each in status["findings"]
        if each["model"] in (None, best) or best is None or each["code"] == "failed-diagnostics"
    ]
    lines.append(
        wrapped(f"{'Stop' if status['stop'] else 'Go on' if status['wells'] else 'Stuck'}: {status['reason']}.")
    )
    if status["wells"] and not status["stop"]:
        lines += ["", table_text(*wells_table(status["wells"], data)), ""]
        lines.append(wrapped(f"Measure these, fill in {status['wells_file']} and add it."))
    lines += [wrapped(note) for note in status["notes"] if not status["stop"] or EDGE not in note]
    return "\n".join(lines)
