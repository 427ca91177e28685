"""An IC50 beyond the tested doses is a bound, and never a number."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from halfmax.analysis.finding import Finding
from halfmax.data.dataset import number_levels
from halfmax.inference.estimates import Estimate
from halfmax.inference.fit import Fit
from halfmax.models.doses import DOSE_RESPONSE, dose_column
from halfmax.models.expressions import Name, evaluate

_POTENCIES = ("ic50", "pic50", "ki")
_SHAPE = ("top", "bottom", "h", "h_fold", "ic50_fold", "ki_fold")
# A change over the doses counts from this many of its sds.
_CLEAR = 3


def with_bounded_potency(fit: Fit) -> Fit:
    """Also where the response doesn't change at all, which any IC50 would fit."""
    if not fit.model.law.startswith(DOSE_RESPONSE) or ("ic50" not in fit.parameters and not fit.model.group):
        return fit
    data, dose, column = fit.data, dose_column(fit.model, fit.data), fit.model.group
    parameters = dict(fit.parameters)
    for level in number_levels(data.labels(column))[0] if column else [None]:
        group, suffix = ({column: level}, f"[{level}]") if column else ({}, "")
        doses = data.numbers(dose)[data.fitted & (data.labels(column) == level if column else True)]
        change = np.diff(fit.predict({dose: [doses.min(), doses.max()], **group}, draws=1000))  # type: ignore[dict-item]
        flat, ic50 = bool(abs(np.median(change)) < _CLEAR * change.std()), parameters.get("ic50" + suffix)
        if ic50 and ic50.sd > 0 and (flat or ic50.median > doses.max()):
            parameters |= _bounds(fit, suffix, float(doses.max()), is_sure=flat or ic50.lower > float(doses.max()))
    return replace(fit, parameters=parameters)


def _bounds(fit: Fit, suffix: str, highest: float, *, is_sure: bool) -> dict[str, Estimate]:
    """A compound that has begun to act may still have its IC50 within the doses, and then keeps its own bound."""
    own = {name: fit.parameters[name + suffix] for name in (*_POTENCIES, *_SHAPE) if name + suffix in fit.parameters}
    formulas = {"ic50": Name("ic50"), **{each.name: each.formula for each in fit.model.derived}}
    # Of the plateaus, the one that the readings start from is known.
    own.pop(min((name for name in own if name in ("top", "bottom")), key=lambda name: own[name].sd, default=""), None)
    found = {name: replace(each, determined=False, bound=None) for name, each in own.items() if each.sd > 0}
    for name in set(_POTENCIES) & set(found):
        limit, end = (
            float(evaluate(formulas[name], {"ic50": highest}.__getitem__)),
            "upper" if name == "pic50" else "lower",
        )
        found[name] = replace(found[name], bound=end)  # type: ignore[arg-type]
        if is_sure:
            ends = {"lower": np.nan, "upper": np.nan, end: limit}
            found[name] = replace(found[name], mean=np.nan, sd=np.nan, median=np.nan, beyond_doses=limit, **ends)  # type: ignore[arg-type]
    return {name + suffix: each for name, each in found.items()}


def inactive(fit: Fit) -> Iterator[Finding]:
    for label, estimate in fit.parameters.items():
        if label.startswith("ic50") and estimate.beyond_doses is not None:
            dose = f"{estimate.beyond_doses:.4g} {estimate.unit or ''}".strip()
            message = f"{label} is above the highest dose, {dose}: up to there the response changes little, if at all."
            yield Finding("inactive", message, fit.name)
