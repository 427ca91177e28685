"""The numbers and sentences that the terminal and the HTML report share."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import astuple, dataclass

import numpy as np

from halfmax.analysis.budget import Budget
from halfmax.analysis.finding import Finding
from halfmax.analysis.goodness import RSquared
from halfmax.analysis.result import Result
from halfmax.analysis.verdicts import verdict_sentence
from halfmax.data.dataset import SIGNAL, Dataset, Status
from halfmax.data.units import Unit, parse_unit, unit_text
from halfmax.errors import listing, plural, printable
from halfmax.inference.diagnostics import Diagnostics
from halfmax.inference.estimates import INTERVAL, Estimate, variables
from halfmax.inference.fit import Fit
from halfmax.models.dilution import SPREAD as DILUTION
from halfmax.models.model import Model
from halfmax.models.noise import DESCRIPTIONS
from halfmax.models.priors import Prior
from halfmax.models.sharing import FOLD
from halfmax.reporting.digits import mean_and_sd, r_squared_text, rounded
from halfmax.reporting.potency_text import lacks_ic50
from halfmax.reporting.symbols import plain_symbol

_WELL_DRAWS = 400
_MINOR_EFFECTS = ("well_dead_time", "well_gain", "well_trend")
# The units that papers give these in.
_CONVENTIONAL = {
    "kcat": Unit((("s", -1),)),
    **dict.fromkeys(("kcat_over_km", "kinact_over_ki", "kon"), Unit((("M", -1), ("s", -1)))),
}


@dataclass(frozen=True)
class Row:
    name: str
    value: str
    interval: str
    mean_and_sd: str
    unit: str


def shortened(label: str, most: int = 26) -> str:
    return printable(label if len(label) <= most else label[: most - 1] + "…")


def pretty_unit(unit: str | None) -> str:
    micro = re.sub(r"\bu(?=(M|mol|g|L)\b)", "µ", unit or "")
    return micro.replace("*", "·").replace("^2", "²") if "." not in micro else micro


def unit_after(unit: Unit | None) -> str:
    """A unit as it follows a number, or nothing."""
    return f" {pretty_unit(unit_text(unit))}".rstrip()


def with_unit(label: str, unit: str | None) -> str:
    """As an axis or a header has it."""
    return f"{label} ({pretty_unit(unit.strip())})" if unit else label


def axis_label(data: Dataset, name: str) -> str:
    return with_unit(name.replace("_", " "), unit_text(data.signals[name] if name in data.signals else data.unit(name)))


def estimate_row(name: str, estimate: Estimate, factor: float = 1.0, unit: str | None = None) -> Row:
    shown_unit = pretty_unit(unit or estimate.unit)
    if estimate.beyond_doses is not None:
        side, where = ("> ", "above the highest dose") if estimate.bound == "lower" else ("< ", "beyond the doses")
        return Row(name, f"{side}{estimate.beyond_doses:.4g}", where, "", shown_unit)
    # Half the interval's shorter arm, since a long tail makes the sd say little of the other digits.
    error = min(estimate.median - estimate.lower, estimate.upper - estimate.median) / 2 * factor
    ends = (estimate.median * factor, estimate.lower * factor, estimate.upper * factor)
    # An end far from the median is known to no more digits than its distance from there.
    median, lower, upper = (rounded(value, max(error, abs(value - ends[0]) / 4)) for value in ends)
    if estimate.sd == 0:
        return Row(name, median, "fixed", "", shown_unit)
    if not estimate.determined:
        bounds = {"lower": ("> ", estimate.lower * factor), "upper": ("< ", estimate.upper * factor)}
        sign, end = bounds.get(estimate.bound or "", ("", 0))
        return Row(name, sign + rounded(end, end) if sign else "?", "not determined", "", shown_unit)
    return Row(
        name,
        median,
        f"{lower} to {upper}",
        # A few draws far out can leave a mean and an sd that say nothing.
        mean_and_sd(estimate.mean * factor, estimate.sd * factor)
        if estimate.sd < 3 * (estimate.upper - estimate.lower)
        else "",
        shown_unit,
    )


def estimate_rows(label: str, estimate: Estimate) -> list[Row]:
    """In the data's units, and again in the conventional one if that differs."""
    usual = _CONVENTIONAL.get(label.partition("[")[0])
    unit = parse_unit(estimate.unit or "") if usual else None
    factor = unit.factor_to(usual) if usual and unit else None
    conventional = [estimate_row(label, estimate, factor, str(usual))] if factor and factor != 1 else []
    return [estimate_row(label, estimate), *conventional]


def constant_rows(fit: Fit, *roles: str) -> list[Row]:
    """The rows for these roles; by default the constants, with the noise where that has few terms."""
    rows, roles = [], roles or (("constant",) if fit.model.effects else ("constant", "noise"))
    for label in (label for each in variables(fit.problem) if each.role in roles for label in each.labels):
        estimate = fit.parameters[label]
        if FOLD in label and estimate.sd == 0:
            continue
        rows += estimate_rows(label, estimate)
    return rows


def headline_rows(fit: Fit) -> list[Row]:
    """The constants, with kcat only in the units that papers use."""
    return list({row.name: row for row in constant_rows(fit, "constant")}.values())


def lead_sentence(result: Result) -> str:
    """The verdict, or for a single model whether it can be trusted."""
    if len(result) > 1:
        return verdict_sentence(result.ranking)
    fit = result.best
    if not fit.diagnostics.passed:
        return f"The fit of {fit.name} FAILED its diagnostics: don't use these numbers."
    share = result.r_squared[fit.name].overall
    closeness = "" if share is None else f" (R² {r_squared_text(share)})"
    if fit.name in result.ranking.misfitting:
        return (
            f"The fit of {fit.name} leaves a pattern unexplained{closeness}, so read the findings before the constants."
        )
    if lacks_ic50(fit):
        return "These doses give no IC50: the response changes little, if at all."
    loose = [plain_symbol(row.name) for row in headline_rows(fit) if not fit.parameters[row.name].determined]
    return f"The data agree with {fit.name}{closeness}" + (f", but don't fix {listing(loose, 4)}." if loose else ".")


def main_findings(result: Result) -> list[Finding]:
    """Those about the data, the verdict and the best model, and every failure."""
    return [
        each for each in result.findings if each.model in (None, result.best.name) or each.code == "failed-diagnostics"
    ]


def curve_table(fit: Fit, r_squared: RSquared) -> tuple[list[str], list[list[str]]]:
    """Headers, and for each curve its own parameters and R²."""
    tracks, units = fit.problem.tracks, {each.name: each.unit for each in variables(fit.problem.explicit)}
    columns: dict[str, Sequence[str]] = {"curve": list(r_squared.by_curve)}
    for name in fit.columns if fit.data.has_curves else ():
        if fit.data.varies(name):
            columns[axis_label(fit.data, name)] = [
                f"{value:.4g}" for value in tracks.numbers(name)[tracks.first_tracks]
            ]
    for name, draws in fit.wells(draws=_WELL_DRAWS if fit.model.effects else None).items():
        if name not in _MINOR_EFFECTS:
            if name.startswith("well_"):
                header = f"{name.removeprefix('well_')} ×"
            else:
                header = with_unit(name.removeprefix("curve_"), units[name])
            spreads = zip(draws.mean(axis=0), draws.std(axis=0), strict=True)
            columns[header] = [mean_and_sd(mean, sd) for mean, sd in spreads]
    columns["R²"] = [r_squared_text(share) for share in r_squared.by_curve.values()]
    rows = [list(row) for row in zip(*columns.values(), strict=True)]
    return list(columns), [] if len(rows) == 1 and len(columns) == 2 else rows


def plate_sentence(fit: Fit) -> str:
    """The sizes of a plate's errors, which are too many for the table of constants."""
    unit = unit_after(fit.data.unit(fit.data.response))

    def size(constant: str, share: str) -> str:
        return f"{fit.parameters[constant].median:.2g}{unit} + {100 * fit.parameters[share].median:.2g}%"

    factors = [effect.spread for effect in fit.model.effects if effect.is_factor]
    wells = ", ".join(f"{name.removesuffix('_spread')} {100 * fit.parameters[name].median:.2g}%" for name in factors)
    return f"Noise {size('sigma', 'cv')}; drift over the run {size('drift', 'drift_cv')}. Wells differ in {wells}."


def budget_sentence(budget: Mapping[str, Budget] | None) -> str:
    if not budget:
        return ""
    shares = np.array([astuple(each) for each in budget.values()])
    noise, drift, wells, repeats = shares.mean(axis=0)
    count, sources = (4, "drift, wells and repeats") if repeats else (3, "drift and wells")
    parts = "; ".join(
        f"{name} {', '.join(f'{share:.0%}' for share in row[:count])}" for name, row in zip(budget, shares, strict=True)
    )
    advice = "More wells would help more than more readings."
    if repeats > drift + wells:
        advice = "More independent repeats would help more than more wells."
    if noise > 0.5:
        advice = "More frequent readings would help."
    return f"Uncertainty from reading noise, {sources}: {parts}. {advice}"


def subtitle(fit: Fit) -> str:
    """The equation, and for a user's own the names in it that were taken from the table and not fitted."""
    parts = [fit.model.equation] if fit.model.equation != fit.name and not fit.model.is_scheme else []
    if fit.columns and not fit.model.law:
        parts.append(f"from the table: {', '.join(fit.columns)}")
    return "; ".join(parts)


def scheme_lines(fit: Fit) -> list[str]:
    return fit.model.equation.split("; ") if fit.model.is_scheme else []


def extent_sentence(result: Result) -> str:
    """How many readings there are, over what conditions, and what was left out."""
    data, fit = result.data, next(iter(result.values()))
    count = int(data.fitted.sum())
    what = plural(count, data.response if data.response in ("rate", "response") else "reading")
    if data.has_curves:
        curves = len(np.unique(fit.problem.tracks.well_of_row[data.fitted]))
        what = f"{plural(count, 'reading')} in {plural(curves, 'curve')}"
    ranges = []
    for name in ("substrate", "substrate_b", "inhibitor", "dose", "ligand", "time"):
        matters = data.has_curves if name == "time" else name in (*fit.columns, "substrate", "inhibitor")
        if not matters or name not in data.columns:
            continue
        values = data.numbers(name)[data.fitted]
        span = f"{values.min():.4g}" + (f" to {values.max():.4g}" if np.ptp(values) else "")
        ranges.append(f", {name.replace('_', ' ')} {span}{unit_after(data.unit(name))}")
    skipped = int(np.sum(data.status == Status.SKIPPED))
    outside = f"; {skipped:,} outside the time window left out" if skipped else ""
    outside += f"; {plural(data.unselected, 'row')} left out by choice" if data.unselected else ""
    return f"{what}{''.join(ranges)}{outside}"


def errors_phrase(fit: Fit) -> str:
    has_dilution = DILUTION in fit.parameters and bool(fit.parameters[DILUTION].median)
    return DESCRIPTIONS[fit.model.errors.name] + (", and dilution errors" if has_dilution else "")


def data_sentence(result: Result) -> str:
    fit = next(iter(result.values()))
    return f"{extent_sentence(result)}. Errors: {errors_phrase(fit)}. {repeats_sentence(fit)}".strip()


def repeats_sentence(fit: Fit) -> str:
    if not fit.model.repeats:
        is_assay = fit.data.response in ("rate", "response", "product") or bool(fit.model.effects)
        return "One independent repeat, so the intervals leave out how days differ." if is_assay else ""
    unit = fit.model.repeats[0]
    return f"{plural(fit.repeats, 'independent repeat')}: the constants are those of a typical {unit}."


def diagnostics_sentence(diagnostics: Diagnostics) -> str:
    sizes = f"ESS {diagnostics.ess_bulk:,.0f} (tail {diagnostics.ess_tail:,.0f})"
    if diagnostics.method == "nuts":
        text = f"NUTS, R-hat {diagnostics.rhat:.3f}, {sizes}, {plural(diagnostics.divergences or 0, 'divergence')}"
    else:
        text = f"importance sampling, {sizes}, Pareto k {math.floor(100 * (diagnostics.pareto_k or 0)) / 100:.2f}"
    if diagnostics.solver_failures:
        text += f"; the solver rejected {plural(diagnostics.solver_failures, 'point')}"
    return text


def prior_rows(model: Model) -> list[tuple[str, str, str]]:
    """Each prior's name, its distribution and its range."""
    rows = []
    for each in model.parameters:
        own = {f"{each.name}[{level}]": prior for level, prior in each.level_priors.items()}
        for label, prior in (own if own and each.per == SIGNAL else {each.name: each.prior, **own}).items():
            rows.append((label, prior.text(3), _prior_range(prior, each.unit)))
    return rows


def _prior_range(prior: Prior, unit: Unit | None) -> str:
    if prior.columns:
        return "for each curve"
    low, high = prior.resolve().quantile(INTERVAL).tolist()
    return f"95% from {rounded(low, abs(low))} to {rounded(high, abs(high))} {pretty_unit(unit_text(unit))}"
