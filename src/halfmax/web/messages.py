"""Errors, which were written for the command line, in the app's words and beside the field that they concern."""

import re

from halfmax.web.fields import LABELS
from halfmax.workflow.workspace.drafts import Draft, Fault

_FLAG = re.compile(r"(?<![\w'\"-])--([a-z][a-z0-9-]*)")
_FIELDS = {"column": "columns", "prior": "priors", "model": "models"}
_LABELS = {**LABELS, "columns": "Columns and units", "priors": "Priors", "layout": "Plate layout", "models": "Models"}
# These say where an error arose. The option that its message names is nearer to the cause.
_BROAD = ("", "file", "layout", "models", "goal", "round", "round_file", "round_cells")
_REWORDINGS = (
    (r"Rates need headers like .*", "Rates need a substrate and a rate; curves need a time and a product or signal."),
    (r"Say which, as in --column 'substrate \(uM\)=1'.*?'time \(min\)=1'\.", "Say which below."),
    (
        r"Give --layout FILE; .* writes one to fill in\.",
        "For a plate, paint its layout. Otherwise say under “Columns and units” what the readings are.",
    ),
    (r"'halfmax models' lists them all\. ", ""),
    (r"'halfmax convert EXPORT --template' writes one\.", ""),
    (r"Choose another folder with --out\.", "Move that file elsewhere, and try again."),
    (r"Fit it again with: halfmax fit .*", "Fit it again."),
    (r"drop it, with 'drop --round \d+'", "drop it below"),
    (
        r"Say --values replicates to pool them or --values series to keep them apart",
        "Say here whether they are replicates or separate series",
    ),
    (r"as in --column ([\w ]+)=headers", r"under “Columns and units”, where the headers can give the \1"),
    (r"as in --column (\w+)=('[^']*'|\w+)", r"for instance by taking \2 as the \1 under “Columns and units”"),
    (r"as in --[a-z-]+ (?=\S)", "as in "),
    (r", or in Python give that group's own fits", ""),
    (r"(?<= )-m (?=[a-z])", ""),
)


def reworded(message: str) -> str:
    for pattern, words in _REWORDINGS:
        message = re.sub(pattern, words, message)
    return _FLAG.sub(
        lambda flag: f"“{_LABELS[name]}”" if (name := _field(flag)) in _LABELS else flag[0], message
    ).strip()


def _field(flag: re.Match[str]) -> str:
    return _FIELDS.get(flag[1], flag[1].replace("-", "_"))


def located(fault: Fault, draft: Draft) -> Fault:
    return Fault(message=reworded(fault.message), field=_cause(fault, draft) if fault.field in _BROAD else fault.field)


def _cause(fault: Fault, draft: Draft) -> str:
    named = [name for flag in _FLAG.finditer(fault.message) if (name := _field(flag)) in _LABELS]
    if fault.field.startswith("round"):
        named = [f"round_{name}" for name in named if f"round_{name}" in LABELS or name == "layout"]
        if "its layout" in fault.message:
            named = ["round_layout", *named]
    elif "odds on" in fault.message:
        named = ["odds", *named]
    elif re.search(r"\bpriors?\b", fault.message):
        words = re.findall(r"\w+(?:\[.+?\])?", fault.message)
        named = [f"prior:{word}" for word in words if draft.typed(f"prior:{word}")] + named
    if not named:
        # A column that is lacking is quoted, without the option that asked for it.
        prefix = "round_" if fault.field.startswith("round") else ""
        quoted = re.findall(r"has no column '(.+?)'", fault.message)
        asking = (prefix + name for name in ("by", "exclude", "where"))
        named = [name for name in asking if any(column in draft.typed(name) for column in quoted)]
    if fault.field == "models" and not named:
        # A message quotes at most the start of a formula.
        named = [
            f"formula:{key}"
            for key, text in draft.family("formula").items()
            if (draft.typed(f"formula_name:{key}") or " ".join(text.split())[:40]) in fault.message
        ]
    # What was typed is a likelier cause than what the message offers as a remedy.
    return next((name for name in named if draft.typed(name)), named[0] if named else fault.field)
