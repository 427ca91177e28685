"""A result as plain tables."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from halfmax.data.dataset import Status
from halfmax.reporting.batch_text import summary_rows
from halfmax.workflow.batches.groups import Groups
from halfmax.workflow.exporting.spreadsheets import Row
from halfmax.workflow.groups import entries_by_group
from halfmax.workflow.running import Fits

_ESTIMATE = ("median", "lower", "upper", "mean", "sd", "unit", "determined", "bound", "beyond_doses")
_STATUS = {
    Status.OBSERVED: "fitted",
    Status.ABOVE: "above this limit",
    Status.BELOW: "below this limit",
    Status.MISSING: "missing",
    Status.SKIPPED: "skipped",
    Status.EXACT: "exact",
    Status.SPIKE: "spike",
}


def by_group(result: Fits | Groups) -> dict[str | None, Fits]:
    return dict(result.items()) if isinstance(result, Groups) else {None: result}


def constants(result: Fits | Groups) -> list[Row]:
    """A group that could not be fitted has one row, with the reason."""
    contents = list(result.records) if isinstance(result, Groups) else entries_by_group(result)
    rows = [
        {
            "group": entry.get("group"),
            "model": model["name"],
            "parameter": name,
            **{key: estimate[key] for key in _ESTIMATE},
            "probability": model["probability"],
            "passed": model["diagnostics"]["passed"],
            "sampler": model["diagnostics"]["method"],
            "error": None,
        }
        for entry in contents
        for model in entry["models"]
        for name, estimate in model["parameters"].items()
    ]
    return rows + [{"group": entry["group"], "error": entry["error"]} for entry in contents if "error" in entry]


def sheets(result: Fits | Groups) -> dict[str, list[Row]]:
    """The fitted values are of the series whose draws were kept."""
    contents, kept = entries(result), result.kept.values() if isinstance(result, Groups) else [result]
    findings = [{"group": each.get("group"), **finding} for each in contents for finding in each["findings"]]
    found = {
        "Constants": constants(result),
        "Comparison": [{"group": each.get("group"), **row} for each in contents for row in _comparison(each)],
        "Data": [row for fits in kept for row in _data(fits)],
        "Findings": findings or [dict.fromkeys(("group", "code", "message", "model"))],
        "Summary": list(summary_rows(contents)) if isinstance(result, Groups) else [],
    }
    return {name: rows for name, rows in found.items() if rows}


def entries(result: Fits | Groups) -> list[dict[str, Any]]:
    return list(result.records) if isinstance(result, Groups) else [result.to_dict()]


def _comparison(content: dict[str, Any]) -> Iterator[Row]:
    for model in content["models"]:
        is_best = content["verdict"] and content["verdict"]["best"] == model["name"]
        yield {
            "model": model["name"],
            **{key: model[key] for key in ("probability", "log_evidence", "log_evidence_error", "elpd")},
            "r_squared": model["r_squared"]["overall"],
            "passed": model["diagnostics"]["passed"],
            "errors": model["errors"],
            "equation": model["equation"],
            "verdict": content["verdict"]["sentence"] if is_best else None,
        }


def _data(fits: Fits) -> Iterator[Row]:
    """The table's own headers are in lower case, so the capitals of the others keep them apart."""
    data, used = fits.data, {name for fit in fits.values() for name in fit.columns}
    columns = {
        data.header(name): (data.numbers(name) if name in used else data.columns[name].values).tolist()
        for name in data.names
    }
    columns["Status"] = [_STATUS[status] for status in data.status.tolist()]
    for name, expected in fits.expected.items():
        columns[f"Fitted: {name}"] = expected.tolist()
        columns[f"Residual: {name}"] = np.where(data.observed, data.readings - expected, np.nan).tolist()
    return (dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True))
