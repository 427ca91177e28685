"""The predictive checks and the check of times, in words."""

from collections.abc import Mapping
from typing import Any

from halfmax.analysis.predictive import HeldOutCheck, PosteriorCheck, PriorCheck
from halfmax.data.dataset import Dataset
from halfmax.errors import listing, plural, printable
from halfmax.reporting.digits import r_squared_text, rounded
from halfmax.reporting.phrases import unit_after
from halfmax.reporting.terminal import table_text

_MOST_CURVES = 24


def prior_sentence(check: PriorCheck, unit: str) -> str:
    lower, upper = (rounded(end, abs(end)) for end in (check.lower, check.upper))
    covered = "" if check.covered is None else f" Their 95% bands cover {check.covered:.0%} of the real ones."
    return f"The priors expect readings from {lower} to {upper}{unit} (95%), {check.negative:.0%} below zero.{covered}"


def posterior_sentence(check: PosteriorCheck) -> str:
    scatter = "more than" if check.p_value < 0.01 else "less than" if check.p_value > 0.99 else "as"
    return (
        f"The fit's 95% bands cover {check.covered:.0%} of the readings, which scatter {scatter} it expects "
        f"(p = {check.p_value:.2f})."
    )


def checks_text(
    data: Dataset,
    priors: Mapping[str, PriorCheck],
    posteriors: Mapping[str, PosteriorCheck],
    held_out: Mapping[str, HeldOutCheck],
) -> str:
    lines, unit = [], unit_after(data.unit(data.response))
    for name, prior in priors.items():
        lines += [printable(name), f"  {prior_sentence(prior, unit)}"]
        if name in posteriors:
            lines.append(f"  {posterior_sentence(posteriors[name])}")
        elif prior.covered is not None:
            lines.append("  The fit FAILED its diagnostics, so it is not checked.")
        if name in held_out:
            lines += _held_out_lines(held_out[name], data, unit)
        lines.append("")
    return "\n".join(lines[:-1])


def _held_out_lines(check: HeldOutCheck, data: Dataset, unit: str) -> list[str]:
    kind = "curve" if data.has_curves else "rate"
    lines = [f"  With each {kind} predicted from the others, the 95% bands cover {check.covered:.0%} of the readings."]
    if data.has_curves and len(check.units) <= _MOST_CURVES:
        rows = [[each.name, f"{each.covered:.0%}", f"{each.error:.2g}{unit}"] for each in check.units]
        lines.append(table_text(["curve", "covered", "typical error"], rows))
    elif missed := [each.name for each in check.units if each.covered < 0.5]:
        lines.append(printable(f"  Outside them: {listing(missed)}."))
    if unsure := [each.name for each in check.units if not each.reliable]:
        lines.append(printable(f"  These weigh so much that the check flatters them: {listing(unsure)}."))
    return lines


def time_check_text(data: Dataset, content: Mapping[str, Any]) -> str:
    unit, clock = unit_after(data.unit(data.response)), unit_after(data.unit("time")) or " unit of time"
    lines = [
        f"Times predicted from the readings. Each curve is cut at the first of {plural(content['run'], 'reading')} "
        f"in a row\nwhose product changes by at most {100 * content['threshold']:.3g}% per{clock}."
    ]
    for model in content["models"]:
        lines += ["", printable(model["name"]) + ("" if model["passed"] else ": FAILED its diagnostics")]
        stages = [
            ("before the cut", model["r_squared"], model["finite"]),
            ("after it", model["r_squared_kept"], model["kept"]),
        ]
        if len(content["models"]) > 1:
            stages.append(("on those that all models keep", model["r_squared_matched"], content["matched"]))
        lines += [
            f"  R² {r_squared_text(share)} {stage} ({plural(count, 'reading')})" for stage, share, count in stages
        ]
        if lost := sum(each["readings"] for each in model["curves"]) - model["finite"]:
            lines.append(f"  No time can be told for {plural(lost, 'reading')} above the fitted plateau.")
        rows = [
            [
                each["curve"],
                f"{each['kept']} of {each['readings']}",
                *(f"{each[key]:.4g}{unit}" for key in ("final", "final_kept")),
                "-" if each["change"] is None else f"{each['change']:+.1%}",
            ]
            for each in model["curves"]
        ]
        if len(rows) <= _MOST_CURVES:
            lines.append(table_text(["curve", "kept", "last product", "last kept", "change"], rows))
    return "\n".join(lines)
