"""Things that a user should know about a result, each with a code and a sentence to act on."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from halfmax.data.dataset import CONCENTRATIONS, Dataset, Status
from halfmax.data.units import unit_text
from halfmax.errors import listing, plural
from halfmax.inference.diagnostics import MIN_ESS
from halfmax.inference.fit import Fit
from halfmax.inference.sample import CHAINS
from halfmax.models.enzyme import MOST_ENZYME


@dataclass(frozen=True)
class Finding:
    """`code` is stable, for programs. `model` is None where the finding is about the data."""

    code: str
    message: str
    model: str | None = None


def findings_for(fits: Sequence[Fit]) -> list[Finding]:
    found = [
        finding for check in (_failed, _undetermined, _ignored_condition) for fit in fits for finding in check(fit)
    ]
    return [*found, *_independent_readings(fits[0]), *_enzyme_varies(fits), *_rows_left_out(fits[0].data)]


def _failed(fit: Fit) -> Iterator[Finding]:
    if fit.diagnostics.passed:
        return
    if CHAINS * fit.settings.draws < 5 * MIN_ESS:
        remedy = "Ask for more --draws; the default is 1,000."
    elif fit.diagnostics.modes > 1:
        remedy = "Separate sets of values fit the data alike. Give priors that tell them apart, or simplify the model."
    else:
        remedy = "The data may not fix every parameter. Fix or narrow one with --prior, or ask for more --draws."
    faults = "; ".join(fit.diagnostics.faults)
    yield Finding("failed-diagnostics", f"Don't use the numbers for {fit.name}: {faults}. {remedy}", fit.name)


def _undetermined(fit: Fit) -> Iterator[Finding]:
    if loose := [name for name, estimate in fit.parameters.items() if not estimate.determined]:
        ratios = [name for name, each in fit.parameters.items() if name.endswith("_over_km") and each.determined]
        instead = f" They do fix {listing(ratios)}." if ratios else ""
        message = (
            f"For {fit.name}, the data don't fix {listing(loose)}: wider priors move the interval more than "
            f"twofold.{instead} Measure over a wider range of conditions."
        )
        yield Finding("undetermined", message, fit.name)


def _ignored_condition(fit: Fit) -> Iterator[Finding]:
    for name in CONCENTRATIONS:
        if name in fit.data.columns and fit.data.varies(name) and name not in fit.columns:
            message = (
                f"The {name} column varies, but {fit.name} doesn't use it, so all its values are pooled. "
                f"Give a formula that uses {name}, or fit each value apart with --by {name}."
            )
            yield Finding("ignored-condition", message, fit.name)


def _independent_readings(fit: Fit) -> Iterator[Finding]:
    if fit.data.has_curves:
        yield Finding(
            "independent-readings",
            f"With {fit.model.errors.name} errors the readings of a well count as independent, as in least squares. "
            "Real wells drift and differ by pipetting, so expect these intervals to be too narrow.",
        )


def _enzyme_varies(fits: Sequence[Fit]) -> Iterator[Finding]:
    data = fits[0].data
    if any(MOST_ENZYME in fit.model.constants for fit in fits) and data.varies("enzyme"):
        most = f"{data.largest('enzyme'):g} {unit_text(data.unit('enzyme')) or ''}".strip()
        yield Finding("enzyme-varies", f"Rates are taken as proportional to the enzyme; vmax is for the most, {most}.")


def _rows_left_out(data: Dataset) -> Iterator[Finding]:
    reasons = {
        "exact-rows": (
            data.status == Status.EXACT,
            "left out of the likelihood as exact by construction, which says nothing of the noise",
        ),
        "missing-readings": (data.status == Status.MISSING, "left out for want of a reading"),
        "censored-readings": (np.isin(data.status, (Status.ABOVE, Status.BELOW)), "counted only as beyond a limit"),
    }
    for code, (rows, reason) in reasons.items():
        if count := int(rows.sum()):
            places = f"{data.row_word}{'s' if count > 1 else ''} {listing(data.lines[rows], 8)}"
            yield Finding(code, f"{plural(count, 'row')} ({places}) {'were' if count > 1 else 'was'} {reason}.")
