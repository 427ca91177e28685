"""A batch as a table and in words, from each series' record: what `--json` prints for it, and its labels."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, takewhile
from typing import Any

import numpy as np

from halfmax.analysis.findings import OF_NO_CONCERN
from halfmax.errors import plural, printable
from halfmax.inference.estimates import Estimate
from halfmax.reporting.digits import rounded
from halfmax.reporting.phrases import Row, estimate_rows, pretty_unit, shortened
from halfmax.reporting.terminal import table_text, wrapped

type Record = Mapping[str, Any]

NOT_FITTED, FAILED = "not-fitted", "failed-diagnostics"
_UNFITTED: dict[str, Any] = {
    "model": None,
    "best": False,
    **dict.fromkeys(("probability", "sampler", "ess")),
    "passed": False,
    "r squared": None,
    "findings": NOT_FITTED,
}


def best_of(record: Record) -> Record | None:
    """The verdict's model, or else the first that passed its diagnostics."""
    best = record["verdict"] and record["verdict"]["best"]
    return min(
        record["models"], key=lambda each: (each["name"] != best, not each["diagnostics"]["passed"]), default=None
    )


def flags_of(record: Record, model: Record | None = None) -> list[Record]:
    """The findings that call for a look at a series: those on its data, on this model or the best, and any failure."""
    if (model := model or best_of(record)) is None:
        return [{"code": NOT_FITTED, "message": record["error"]}]
    return [
        each
        for each in record["findings"]
        if each["code"] not in OF_NO_CONCERN and (each["model"] in (None, model["name"]) or each["code"] == FAILED)
    ]


def summary_rows(records: Iterable[Record]) -> Iterator[dict[str, Any]]:
    """A row for each series and model, or one with the reason why there is none."""
    for record in records:
        best = best_of(record)
        rows = [_model_row(record, model, is_best=model is best) for model in record["models"]]
        for row in rows or [_UNFITTED | {"error": record["error"]}]:
            labels = {
                f"{key} (label)" if key in (*row, "group") else key: each for key, each in record["labels"].items()
            }
            yield {"group": record["group"], **labels, **row}


def summary_headers(records: Iterable[Record]) -> list[str]:
    """The labels come first, and the findings last, whichever row has them first."""
    labels: dict[str, None] = {}
    every: dict[str, None] = {}
    for row in summary_rows(records):
        labels |= dict.fromkeys(takewhile(lambda key: key != "model", row))
        every |= dict.fromkeys(row)
    return sorted(every, key=lambda key: (key not in labels, key == "error", key == "findings"))


def _model_row(record: Record, model: Record, *, is_best: bool) -> dict[str, Any]:
    checks = model["diagnostics"]
    constants: dict[str, Any] = {}
    for name in model["constants"]:
        own = model["parameters"][name]
        header = f"{name} (constant)" if name in (*_UNFITTED, "group", "error") else name
        constants[header] = own["median"]
        constants |= {f"{header} {key}": own[key] for key in ("lower", "upper", "unit", "determined")}
    return {
        "model": model["name"],
        "best": is_best,
        "probability": model["probability"],
        "sampler": checks["method"],
        "ess": checks["ess_bulk"] and round(checks["ess_bulk"]),
        "passed": checks["passed"],
        "r squared": model["r_squared"]["overall"],
        **constants,
        "findings": " ".join(dict.fromkeys(each["code"] for each in flags_of(record, model))),
        "error": None,
    }


@dataclass
class Ranked:
    """One constant of one model in one unit: the median and the interval in each series that determines it."""

    names: list[str] = field(default_factory=list)
    values: list[tuple[float, float, float]] = field(default_factory=list)
    flagged: list[bool] = field(default_factory=list)

    @property
    def order(self) -> list[int]:
        return sorted(range(len(self.names)), key=lambda index: -self.values[index][0])


@dataclass
class Overview:
    """What is said of a whole batch.

    `ranked` is by model, constant and unit. By a flag's code, `flags` has the series and `examples` the first message.
    """

    names: list[str] = field(default_factory=list)
    best: Counter[str] = field(default_factory=Counter)
    samplers: Counter[str] = field(default_factory=Counter)
    flags: dict[str, list[str]] = field(default_factory=dict)
    examples: dict[str, str] = field(default_factory=dict)
    ranked: dict[tuple[str, str, str], Ranked] = field(default_factory=dict)

    @staticmethod
    def of(records: Iterable[Record]) -> "Overview":
        whole = Overview()
        for record in records:
            whole._add(record)
        order = sorted(whole.flags, key=lambda code: (code != NOT_FITTED, code != FAILED, -len(whole.flags[code])))
        whole.flags = {code: whole.flags[code] for code in order}
        return whole

    def _add(self, record: Record) -> None:
        self.names.append(record["group"])
        for code, message in {each["code"]: each["message"] for each in flags_of(record)}.items():
            self.flags.setdefault(code, []).append(record["group"])
            self.examples.setdefault(code, message)
        if best := best_of(record):
            self.best[best["name"]] += 1
        for model in record["models"]:
            self.samplers[model["diagnostics"]["method"]] += 1
            is_flagged = bool(flags_of(record, model))
            for name in model["constants"] if model["diagnostics"]["passed"] else ():
                if (own := model["parameters"][name])["determined"] and own["sd"]:
                    ranked = self.ranked.setdefault((model["name"], name, pretty_unit(own["unit"])), Ranked())
                    ranked.names.append(record["group"])
                    ranked.values.append((own["median"], own["lower"], own["upper"]))
                    ranked.flagged.append(is_flagged)

    @cached_property
    def flagged(self) -> dict[str, int]:
        """Each with its place. Failures come first."""
        return {name: place for place, name in enumerate(dict.fromkeys(chain(*self.flags.values())))}

    @property
    def sentence(self) -> str:
        lost, failed = (len(self.flags.get(code, ())) for code in (NOT_FITTED, FAILED))
        fitted, doubtful = len(self.names) - lost, len(self.flagged) - lost
        parts = [f"{fitted:,} of {len(self.names):,} series {'was' if fitted == 1 else 'were'} fitted"]
        parts += [f"{doubtful:,} of those are flagged" if doubtful > 1 else f"{doubtful or 'none'} of those is flagged"]
        if failed:
            parts.append(f"{failed:,} failed the diagnostics")
        leads = ", and ".join(f"{name} in {count:,}" for name, count in self.best.most_common())
        has_rivals = len({model for model, _, _ in self.ranked}) > 1
        return "; ".join(parts) + (f". The best model is {leads}." if has_rivals else ".")

    @property
    def samplers_sentence(self) -> str:
        names = {"importance": "importance sampling", "nuts": "NUTS"}
        return (
            ", and ".join(f"{plural(count, 'fit')} by {names[name]}" for name, count in self.samplers.most_common())
            + "."
        )


def constants_of(model: Record) -> list[Row]:
    return [row for name in model["constants"] for row in estimate_rows(name, Estimate.of(model["parameters"][name]))]


def batch_text(title: str, records: Iterable[Record]) -> str:
    whole = Overview.of(records)
    rows: dict[str, list[list[str]]] = {}
    for (model, name, unit), ranked in whole.ranked.items():
        middles = np.quantile([each[0] for each in ranked.values], [0, 0.5, 1]).tolist()
        cells = [rounded(each, abs(each) / 10) for each in middles]
        rows.setdefault(model, []).append(
            [name, f"{len(ranked.names):,}", *cells, unit, shortened(ranked.names[ranked.order[0]], 20)]
        )
    lines = [printable(title), wrapped(f"{whole.sentence} {whole.samplers_sentence}")]
    for model, own in rows.items():
        headers = ["", "determined in", "lowest", "median", "highest", "unit", "highest in"]
        lines += ["", printable(model), table_text(headers, own)]
    if whole.flags:
        counts = ", ".join(f"{code} {len(names):,}" for code, names in whole.flags.items())
        lines += ["", wrapped(f"Flags: {counts}.")]
    return "\n".join(lines)
