"""An IC50 beyond the tested doses is a bound, and never a number."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from halfmax.analysis.finding import Finding
from halfmax.data.dataset import number_levels
from halfmax.data.trends import is_near_zero, trend
from halfmax.inference.estimates import Estimate
from halfmax.inference.fit import Fit
from halfmax.models.doses import DOSE_RESPONSE, dose_column
from halfmax.models.expressions import Name, evaluate
from halfmax.models.sharing import FOLD

_POTENCIES = ("ic50", "pic50", "ki")
_SHAPE = ("h", "h_fold", "ic50_fold", "ki_fold")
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
        if not ic50 or ic50.sd == 0:
            continue
        if flat and doses.min() > 0 and is_near_zero(data) and not column:
            # With no control, no response at any dose may as well be full inhibition at every one.
            parameters |= _unknown(fit, suffix)
        elif flat or ic50.median > doses.max():
            parameters |= _bounds(fit, suffix, float(doses.max()), is_sure=flat or ic50.lower > float(doses.max()))
        elif ic50.median < doses[doses > 0].min():
            ends: dict[str, Any] = {name + suffix: "lower" if name == "pic50" else "upper" for name in _POTENCIES}
            parameters |= {
                name: replace(each, bound=ends.get(name)) for name, each in _unknown(fit, suffix, far=False).items()
            }
        if (
            any(each.against == level for each in fit.model.derived if each.against)
            and not parameters["ic50" + suffix].determined
        ):
            parameters |= {name: replace(each, determined=False) for name, each in parameters.items() if FOLD in name}
    return replace(fit, parameters=parameters)


def _unknown(fit: Fit, suffix: str, *, far: bool = True) -> dict[str, Estimate]:
    """The potency and the steepness, and the `far` plateau, which is the one that the readings don't start from."""
    labels = [name + suffix for name in (*_POTENCIES, *_SHAPE)]
    if far:
        labels.append(("bottom" if "(top - bottom)" in fit.model.equation else "top") + suffix)
    own = {label: fit.parameters[label] for label in labels if label in fit.parameters}
    return {label: replace(each, determined=False, bound=None) for label, each in own.items() if each.sd > 0}


def _bounds(fit: Fit, suffix: str, highest: float, *, is_sure: bool) -> dict[str, Estimate]:
    """A compound that has begun to act may still have its IC50 within the doses, and then keeps its own bound."""
    formulas = {"ic50": Name("ic50"), **{each.name: each.formula for each in fit.model.derived}}
    found = {label.removesuffix(suffix): each for label, each in _unknown(fit, suffix).items()}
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
    ic50 = fit.parameters.get("ic50") if fit.model.law.startswith(DOSE_RESPONSE) else None
    if ic50 and not ic50.determined and ic50.bound is None and not trend(fit.data, dose_column(fit.model, fit.data)):
        message = (
            "The response is near zero at every dose: either inactive, or fully active. Add controls at zero dose."
        )
        yield Finding("inactive", message, fit.name)
    for label, estimate in fit.parameters.items():
        if label.startswith("ic50") and estimate.beyond_doses is not None:
            dose = f"{estimate.beyond_doses:.4g} {estimate.unit or ''}".strip()
            message = f"{label} is above the highest dose, {dose}: up to there the response changes little, if at all."
            if fit.data.numbers(dose_column(fit.model, fit.data)).min() > 0:
                message += " That takes the readings to be at the level without compound: add controls at zero dose."
            yield Finding("inactive", message, fit.name)
