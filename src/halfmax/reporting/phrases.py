"""The numbers and sentences that the terminal and the HTML report share."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from halfmax.analysis.goodness import RSquared
from halfmax.analysis.result import Result
from halfmax.data.dataset import Dataset, Status
from halfmax.data.units import Unit, parse_unit, unit_text
from halfmax.errors import plural
from halfmax.inference.diagnostics import Diagnostics
from halfmax.inference.estimates import INTERVAL, Estimate, variables
from halfmax.inference.fit import Fit
from halfmax.models.laws import CATALOGUE
from halfmax.models.model import Parameter
from halfmax.models.noise import DESCRIPTIONS

# The units that papers give these in.
_CONVENTIONAL = {"kcat": Unit((("s", -1),)), "kcat_over_km": Unit((("M", -1), ("s", -1)))}


@dataclass(frozen=True)
class Row:
    name: str
    value: str
    interval: str
    mean_and_sd: str
    unit: str


def rounded(value: float, error: float) -> str:
    """The value to the second significant digit of its error, and to at least two digits of its own."""
    if value == 0 or not math.isfinite(value) or not 0 < error < math.inf:
        return f"{value:.6g}"
    size = math.floor(math.log10(abs(value)))
    last = min(math.floor(math.log10(error)) - 1, size - 1)
    if -5 < size < 6:
        return f"{round(value, -last):.{max(0, -last)}f}"
    return re.sub(r"e\+?(-?)0*", r"e\1", f"{value:.{size - last}e}")


def pretty_unit(unit: str | None) -> str:
    micro = re.sub(r"\bu(?=(M|mol|g|L)\b)", "µ", unit or "")
    return micro.replace("*", "·").replace("^2", "²") if "." not in micro else micro


def axis_label(data: Dataset, name: str) -> str:
    unit = pretty_unit(unit_text(data.unit(name)))
    return name.replace("_", " ") + (f" ({unit})" if unit else "")


def estimate_row(name: str, estimate: Estimate, factor: float = 1.0, unit: str | None = None) -> Row:
    shown_unit = pretty_unit(unit or estimate.unit)
    # Half the interval's shorter arm, since a long tail makes the sd say little of the other digits.
    error = min(estimate.median - estimate.lower, estimate.upper - estimate.median) / 2 * factor
    ends = (estimate.median * factor, estimate.lower * factor, estimate.upper * factor)
    # An end far from the median is known to no more digits than its distance from there.
    median, lower, upper = (rounded(value, max(error, abs(value - ends[0]) / 4)) for value in ends)
    mean = rounded(estimate.mean * factor, estimate.sd * factor)
    if estimate.sd == 0:
        return Row(name, median, "fixed", "", shown_unit)
    if not estimate.determined:
        ends = {"lower": ("> ", estimate.lower * factor), "upper": ("< ", estimate.upper * factor)}
        sign, end = ends.get(estimate.bound or "", ("", 0))
        return Row(name, sign + rounded(end, end) if sign else "?", "not determined", "", shown_unit)
    return Row(
        name,
        median,
        f"{lower} to {upper}",
        f"{mean} ± {rounded(estimate.sd * factor, estimate.sd * factor)}",
        shown_unit,
    )


def constant_rows(fit: Fit, *, noise: bool = True) -> list[Row]:
    rows, roles = [], ("constant", "noise") if noise else ("constant",)
    for label in (label for each in variables(fit.problem) if each.role in roles for label in each.labels):
        estimate = fit.parameters[label]
        rows.append(estimate_row(label, estimate))
        unit = parse_unit(estimate.unit or "")
        if label in _CONVENTIONAL and unit and (factor := unit.factor_to(_CONVENTIONAL[label])) not in (None, 1):
            rows.append(estimate_row(label, estimate, factor or 1, str(_CONVENTIONAL[label])))
    return rows


def curve_table(fit: Fit, r_squared: RSquared) -> tuple[list[str], list[list[str]]]:
    """Headers, and for each curve its own parameters and R²."""
    own = [each for each in variables(fit.problem) if each.per == "curve"]
    tracks = fit.problem.tracks
    conditions = {name: tracks.labels(name) for name in fit.columns if fit.data.has_curves and fit.data.varies(name)}
    headers = [
        "curve",
        *(axis_label(fit.data, name) for name in conditions),
        *(each.name + (f" ({pretty_unit(each.unit)})" if each.unit else "") for each in own),
        "R²",
    ]
    rows = []
    for index, (curve, share) in enumerate(r_squared.by_curve.items()):
        cells = [estimate_row("", fit.parameters[f"{each.name}[{curve}]"]) for each in own]
        rows.append(
            [
                curve,
                *(labels[index] for labels in conditions.values()),
                *(cell.mean_and_sd or cell.value for cell in cells),
                r_squared_text(share),
            ]
        )
    return headers, rows


def r_squared_text(share: float | None) -> str:
    if share is None:
        return "-"
    return f"{share:z.{int(np.clip(1 - math.floor(math.log10(max(1 - share, 1e-12))), 3, 8))}f}"


def subtitle(fit: Fit) -> str:
    """The equation, and for a user's own the names in it that were taken from the table and not fitted."""
    parts = [fit.model.equation] if fit.model.equation != fit.name else []
    if fit.columns and all(law.equation != fit.model.equation for law in CATALOGUE.values()):
        parts.append(f"from the table: {', '.join(fit.columns)}")
    return "; ".join(parts)


def data_sentence(result: Result) -> str:
    data, fit = result.data, next(iter(result.values()))
    count = int(data.fitted.sum())
    what = plural(count, "rate")
    if data.has_curves:
        curves = len(np.unique(fit.problem.tracks.well_of_row[data.fitted]))
        what = f"{plural(count, 'reading')} in {plural(curves, 'curve')}"
    ranges = []
    for name in (
        name for name in ("substrate", "time") if name in data.columns and (data.has_curves or name != "time")
    ):
        values = data.numbers(name)[data.fitted]
        span = f"{values.min():.4g}" + (f" to {values.max():.4g}" if np.ptp(values) else "")
        ranges.append(f", {name} {span} {pretty_unit(unit_text(data.unit(name)))}".rstrip())
    skipped = int(np.sum(data.status == Status.SKIPPED))
    outside = f"; {skipped:,} outside the time window left out" if skipped else ""
    return f"{what}{''.join(ranges)}{outside}. Errors: {DESCRIPTIONS[fit.model.errors.name]}."


def diagnostics_sentence(diagnostics: Diagnostics) -> str:
    sizes = f"ESS {diagnostics.ess_bulk:,.0f} (tail {diagnostics.ess_tail:,.0f})"
    if diagnostics.method == "nuts":
        return f"NUTS, R-hat {diagnostics.rhat:.3f}, {sizes}, {plural(diagnostics.divergences or 0, 'divergence')}"
    return f"importance sampling, {sizes}, Pareto k {math.floor(100 * (diagnostics.pareto_k or 0)) / 100:.2f}"


def prior_range(parameter: Parameter) -> str:
    if parameter.prior.columns:
        return "for each curve"
    low, high = parameter.prior.resolve().quantile(INTERVAL).tolist()
    return f"95% from {rounded(low, abs(low))} to {rounded(high, abs(high))} {pretty_unit(unit_text(parameter.unit))}"


def rows_by_model(groups: Mapping[str, Result]) -> dict[str, dict[str, list[Row]]]:
    """For each model, each group's constants."""
    table: dict[str, dict[str, list[Row]]] = {}
    for group, result in groups.items():
        for name, fit in result.items():
            table.setdefault(name, {})[group] = constant_rows(fit, noise=False)
    return table
