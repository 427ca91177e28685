"""A batch as a table and in words, from each series' record: what `--json` prints for it, and its labels."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from halfmax.analysis.findings import OF_NO_CONCERN
from halfmax.errors import plural
from halfmax.inference.estimates import Estimate
from halfmax.reporting.phrases import estimate_row, pretty_unit, printable, rounded
from halfmax.reporting.terminal import table_text, wrapped

type Record = Mapping[str, Any]


def best_of(record: Record) -> Record | None:
    """The verdict's model, or else the first that passed its diagnostics."""
    best = record["verdict"] and record["verdict"]["best"]
    return min(
        record["models"], key=lambda each: (each["name"] != best, not each["diagnostics"]["passed"]), default=None
    )


def flags_of(record: Record, model: Record | None = None) -> list[Record]:
    """The findings that call for a look at a series: those on its data, on this model or the best, and any failure."""
    if (model := model or best_of(record)) is None:
        return [{"code": "not-fitted", "message": record["error"]}]
    return [
        each
        for each in record["findings"]
        if each["code"] not in OF_NO_CONCERN
        and (each["model"] in (None, model["name"]) or each["code"] == "failed-diagnostics")
    ]


def summary_rows(records: Iterable[Record]) -> Iterator[dict[str, Any]]:
    """A row for each series and model, or one with the reason why there is none."""
    for record in records:
        best = best_of(record)
        for model in record["models"] or [None]:
            row = _model_row(record, model, is_best=model is best) if model else {"error": record["error"]}
            yield {"group": record["group"], **{_own(key, row): each for key, each in record["labels"].items()}, **row}


def _own(label: str, row: Mapping[str, Any]) -> str:
    return f"{label} (label)" if label in ("group", "model", "best", "sampler", "error", *row) else label


def _model_row(record: Record, model: Record, *, is_best: bool) -> dict[str, Any]:
    checks = model["diagnostics"]
    constants: dict[str, Any] = {}
    for name in model["constants"]:
        own = model["parameters"][name]
        constants |= {
            name: own["median"],
            **{f"{name} {key}": own[key] for key in ("lower", "upper", "unit", "determined")},
        }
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
    """What is said of a whole batch. `ranked` is by model, constant and unit, and `flagged` by series."""

    count: int = 0
    best: Counter[str] = field(default_factory=Counter)
    samplers: Counter[str] = field(default_factory=Counter)
    codes: Counter[str] = field(default_factory=Counter)
    flagged: dict[str, int] = field(default_factory=dict)
    ranked: dict[tuple[str, str, str], Ranked] = field(default_factory=dict)

    @staticmethod
    def of(records: Iterable[Record]) -> "Overview":
        whole = Overview()
        for record in records:
            whole._add(record)
        return whole

    def _add(self, record: Record) -> None:
        self.count += 1
        self.codes.update(codes := {each["code"] for each in flags_of(record)})
        if codes:
            self.flagged[record["group"]] = 2 * ("not-fitted" in codes) + ("failed-diagnostics" in codes)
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

    @property
    def sentence(self) -> str:
        lost, failed = self.codes["not-fitted"], self.codes["failed-diagnostics"]
        parts = [f"{self.count - lost:,} of {self.count:,} series were fitted"]
        parts += [f"{failed:,} failed the diagnostics"] * bool(failed)
        parts += [
            f"{len(self.flagged):,} are flagged"
            if len(self.flagged) > 1
            else f"{len(self.flagged) or 'none'} is flagged"
        ]
        leads = ", and ".join(f"{name} in {count:,}" for name, count in self.best.most_common())
        return "; ".join(parts) + "." + f" The best model is {leads}." * (len({key[0] for key in self.ranked}) > 1)

    @property
    def samplers_sentence(self) -> str:
        names = {"importance": "importance sampling", "nuts": "NUTS"}
        return (
            ", and ".join(f"{plural(count, 'fit')} by {names[name]}" for name, count in self.samplers.most_common())
            + "."
        )


def constants_of(model: Record) -> list[Any]:
    return [estimate_row(name, Estimate.of(model["parameters"][name])) for name in model["constants"]]


def batch_text(title: str, records: Iterable[Record]) -> str:
    whole = Overview.of(records)
    rows: dict[str, list[list[str]]] = {}
    for (model, name, unit), ranked in whole.ranked.items():
        middles = np.quantile([each[0] for each in ranked.values], [0, 0.5, 1]).tolist()
        cells = [rounded(each, abs(each) / 10) for each in middles]
        rows.setdefault(model, []).append(
            [name, f"{len(ranked.names):,}", *cells, unit, ranked.names[ranked.order[0]][:20]]
        )
    lines = [printable(title), wrapped(f"{whole.sentence} {whole.samplers_sentence}")]
    for model, own in rows.items():
        headers = ["", "determined in", "lowest", "median", "highest", "unit", "highest in"]
        lines += ["", printable(model), table_text(headers, own)]
    if whole.codes:
        lines += [
            "",
            wrapped("Flags: " + ", ".join(f"{code} {count:,}" for code, count in whole.codes.most_common()) + "."),
        ]
    return "\n".join(lines)
