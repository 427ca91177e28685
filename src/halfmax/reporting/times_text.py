"""The time to a target, in words."""

from collections.abc import Mapping, Sequence

from halfmax.analysis.timing import Target, Time, product_and_time_units
from halfmax.errors import printable
from halfmax.inference.fit import Fit
from halfmax.reporting.digits import rounded
from halfmax.reporting.phrases import unit_after

_WINDOWS = {
    "stabilising": "it falls in the start that the fit left out, where the model may not hold.",
    "plateau": "the curve is too flat there for a reading to tell the time, or ends below the target.",
}


def well_asked(fit: Fit, target: Target, time: Time) -> str:
    if time.curve:
        return f"curve {time.curve}"
    amount = f", {time.substrate:g}{unit_after(fit.data.unit('substrate'))}" if time.substrate else ""
    return f"new {'well' if target.signal == 'product' else 'curve'}{amount}"


def times_text(
    fit: Fit, target: Target, times: Sequence[Time], recommended: float | None, others: Mapping[str, float]
) -> str:
    product, clock = (unit_after(unit) for unit in product_and_time_units(fit.data, target.signal))
    unit = unit_after(fit.data.unit("substrate")) if "substrate" in fit.columns else ""
    way = "fall to " if target.falling else ""
    goal = f"{way}{target.amount:g}{product} of {target.signal.replace('_', ' ')}"
    lines = [f"Time to {goal}, by {fit.name}: median and 95% interval"]
    new = "well" if target.signal == "product" else "curve"
    lines += [
        f"New {new}s have {name.replace('_', ' ')} {value:g}{unit_after(fit.data.unit(name))}."
        for name, value in others.items()
    ]
    if not fit.diagnostics.passed:
        lines.append("The fit FAILED its diagnostics: don't use these numbers.")
    wells = [well_asked(fit, target, each) for each in times]
    for well, each in zip(wells, times, strict=True):
        error = ((each.median or 0) - (each.lower or 0)) / 2
        median, lower, upper = (
            "never" if end is None else rounded(end, error) for end in (each.median, each.lower, each.upper)
        )
        answer = "never" if each.lower is None else f"{median}{clock if each.median else ''} ({lower} to {upper})"
        chance = f"; {each.never:.0%} chance of never" if 0.005 < each.never < 0.995 else ""
        # A window says whether an assay can be timed by its readings.
        notes = each.window + chance if target.signal == "product" else chance.removeprefix("; ")
        lines.append(f"  {well:<{max(map(len, wells))}}  {answer:<28}{notes}".rstrip())
    windows = {each.window for each in times if target.signal == "product"}
    lines += [f"{window}: {meaning}" for window, meaning in _WINDOWS.items() if window in windows]
    if fit.model.is_scheme and not target.falling and all(each.lower is None for each in times):
        lines.append("That is on the way up. For the way down, add --falling.")
    if recommended:
        lines.append(f"To time this target, start from {recommended:g}{unit} of substrate, the least that is usable.")
    return "\n".join(map(printable, lines))
