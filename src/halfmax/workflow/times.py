"""Time to a target, from what the user typed."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from halfmax.analysis import timing
from halfmax.analysis.result import FORMAT, Result
from halfmax.data.dataset import CONCENTRATIONS
from halfmax.data.headers import find_column
from halfmax.data.joining import ABSENT_IS_ZERO
from halfmax.data.units import Quantity
from halfmax.errors import InputError, listing, quote
from halfmax.inference.fit import Fit
from halfmax.reporting.times_text import times_text
from halfmax.workflow.validation import by_name, name_and_value
from halfmax.workflow.writing import write_figure

_MOST_WELLS = 100


@dataclass(frozen=True, repr=False)
class Times:
    """When the product reaches `target`, in each well asked about. Print it for a table, or use `to_dict()`."""

    fit: Fit
    target: timing.Target
    times: list[timing.Time]
    recommended_substrate: float | None
    conditions: dict[str, float]

    def __repr__(self) -> str:
        return times_text(self.fit, self.target, self.times, self.recommended_substrate, self.conditions)

    def plot(self, path: str | PathLike[str]) -> Path:
        """Write the figure as SVG, PNG or PDF, by the path's ending."""
        from halfmax.reporting.figures.times import target_figure

        return write_figure(Path(path), target_figure(self.fit, self.target, self.times))

    def to_dict(self) -> dict[str, Any]:
        return {
            "format": FORMAT,
            "model": self.fit.name,
            "passed": self.fit.diagnostics.passed,
            "target": self.target.amount,
            "observed": self.target.signal,
            "falling": self.target.falling,
            "conditions": self.conditions,
            "times": [asdict(time) for time in self.times],
            "recommended_substrate": self.recommended_substrate,
        }


def time_to(
    fit: Fit | Result,
    target: str | float,
    *,
    substrate: str | float | Sequence[str | float] | None = None,
    curve: str | Sequence[str] | None = None,
    at: Mapping[str, str | float] | Sequence[str] | None = None,
    observed: str | None = None,
    falling: bool = False,
) -> Times:
    """When the product reaches `target`: in new wells at each `substrate`, or in each measured `curve`.

    With neither, it is for new wells at the measured concentrations. `at` gives their other conditions, as in
    `{"inhibitor": "10nM"}`. Of several fits, the best is used. For a scheme it is the time at which its signal, or the
    one that is `observed` among several, first passes the target: on the way up, unless `falling`.
    """
    if not isinstance(fit, Fit | Result):
        raise InputError("time_to takes the fit of one table or one group. Choose a group, or use where and not by.")
    fit = fit if isinstance(fit, Fit) else fit.best
    data, curves = fit.data, _listed(curve)
    amount = _target(fit, target, observed, falling)
    levels: list[float | None] = []
    if "substrate" in fit.columns and "top" not in fit.model.settable:
        levels += [_amount(text, "--substrate", data.unit("substrate"), "the substrate") for text in _listed(substrate)]
        if not levels and not curves:
            levels += [level for level in np.unique(data.numbers("substrate")[data.fitted]).tolist() if level > 0]
    elif _listed(substrate) or not data.has_curves:
        raise InputError(f"{fit.name} doesn't use the substrate, so it can't follow a well with a given amount.")
    elif not curves:
        levels.append(None)
    if len(levels) > _MOST_WELLS:
        raise InputError(
            f"That is {len(levels)} concentrations; the limit is {_MOST_WELLS}. Choose some with --substrate."
        )
    if at and not levels:
        raise InputError("--at describes a new well, and a measured curve has its own conditions. Add --substrate.")
    others = _other_conditions(fit, at) if levels else {}
    times = [timing.time_in_new_well(fit, amount, level, others) for level in levels]
    times += [timing.time_in_curve(fit, amount, str(name)) for name in curves]
    return Times(fit, amount, times, timing.least_usable_substrate(fit, amount, others) if levels else None, others)


def _target(fit: Fit, text: str | float, observed: str | None, falling: bool) -> timing.Target:
    data, signals = fit.data, list(fit.data.signals) if fit.data.has_curves else ["product"]
    if fit.model.is_scheme and not data.has_curves:
        raise InputError(f"{fit.name} was fitted to end points, so it has no clock to tell the time by. Fit curves.")
    if falling and not fit.model.is_scheme:
        raise InputError(f"--falling is for schemes, and the product of {fit.name} only rises. Leave it out.")
    if (signal := find_column(observed, signals) if observed else signals[0] if len(signals) == 1 else None) is None:
        raise InputError(f"Say which signal is to reach the target, with --observed and one of {listing(signals)}.")
    unit = timing.product_and_time_units(data, signal)[0]
    return timing.Target(_amount(text, "The target", unit, f"the {signal}"), signal, falling)


def _other_conditions(fit: Fit, at: Mapping[str, str | float] | Sequence[str] | None) -> dict[str, float]:
    """A new well has no inhibitor and no added product, unless it is given some."""
    data, columns = fit.data, [name for name in fit.columns if name != "substrate"]
    if fit.model.group:
        raise InputError(f"Times are for one {fit.model.group}. Choose it with --where, without --share.")
    given = at if isinstance(at, Mapping) else by_name(map(name_and_value, _listed(at)), "values for --at")
    found = {name: 0.0 for name in columns if name in ABSENT_IS_ZERO and data.varies(name)}
    for word, text in given.items():
        if (name := find_column(word, columns)) is None:
            raise InputError(
                f"--at names {quote(word)}. Beside --substrate, {fit.name} takes {listing(columns) or 'nothing'}."
            )
        found[name] = Quantity.parse(text, f"--at {word}", "10nM", concentration=True).in_unit(data.unit(name), name)
        if found[name] < 0 and name in CONCENTRATIONS:
            raise InputError(f"--at {word} is {quote(text)}. Give an amount from zero up.")
    for name in columns:
        if name not in found and data.varies(name):
            raise InputError(
                f"The time depends on {name}, which varies in {data.source}. Give it, as in --at {name}=1."
            )
    return found


def _listed(given: Any) -> list[Any]:
    return [] if given is None else [given] if np.isscalar(given) else list(given)


def _amount(text: str | float, option: str, unit: Any, of: str) -> float:
    amount = Quantity.parse(text, option, "10uM", concentration=True).in_unit(unit, of)
    if amount <= 0:
        raise InputError(f"{option} {quote(text)} must be above zero. Write it like 10uM.")
    return amount
