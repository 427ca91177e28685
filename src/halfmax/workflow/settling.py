"""A study of raw curves as one of product or of initial rates. That is what a result stores."""

import re
from collections.abc import Collection
from dataclasses import asdict, replace
from typing import Any

from halfmax.data.bench.cofactors import APPARENT_COFACTOR
from halfmax.data.bench.end_points import check_conversion
from halfmax.data.bench.following import as_fitted, starts_at_its_label
from halfmax.data.bench.layouts import check_concentrations_have_parts
from halfmax.data.bench.options import Bench, Calibration
from halfmax.data.dataset import RAW, SUBSTRATE_LEFT, Dataset
from halfmax.data.headers import find_column
from halfmax.data.selection import selected, within_times
from halfmax.data.units import unit_text
from halfmax.models.schemes.scheme import Scheme
from halfmax.workflow.study import Study

# The laws and artefacts under which a curve may end with substrate left.
_STOPS_EARLY = re.compile(r"inactivation|reversible|product-inhibition|photobleaching|inner-filter")


def is_raw(study: Study, table: Dataset, responses: Collection[str] = (RAW, SUBSTRATE_LEFT)) -> bool:
    """A scheme that observes the readings takes them as they are."""
    return table.response in responses and table.response not in study.roles.observed


def is_to_change(study: Study, table: Dataset) -> bool:
    """Whether the options, or a cofactor, leave other readings to fit than the table has."""
    return study.bench.changes_readings or APPARENT_COFACTOR in table.columns


def settled(study: Study, table: Dataset) -> tuple[Study, Dataset]:
    return settled_with_calibration(study, table)[:2]


def settled_with_calibration(study: Study, table: Dataset) -> tuple[Study, Dataset, Calibration]:
    if table.layout:
        _check_layout(study, table)
    if not is_raw(study, table) and not is_to_change(study, table):
        return study, table, study.calibration
    rows = selected(table.with_readings(), study.where, study.exclude)
    timely = within_times(rows, study.skip, study.until)
    data, calibration = as_fitted(timely, study.bench, may_stop_early=_may_stop_early(study))
    changes: dict[str, Any] = {**asdict(Bench(calibration_error=calibration.error or None)), "where": [], "exclude": []}
    changes["notes"] = list(dict.fromkeys([*study.notes, *data.notes]))
    if calibration.gain:
        changes["signal_gain"] = f"{calibration.gain!r} {unit_text(calibration.gain_unit) or ''}".strip()
    if not data.has_curves:
        changes |= dict.fromkeys(("skip", "until", "p0", "offset"))
        changes |= {"errors": None} if study.errors == "plate" else {}
    elif starts_at_its_label(rows) and study.skip is None:
        changes |= {"p0": study.p0 or "zero", "offset": study.offset or "none"}
    return study.model_copy(update=changes), replace(data, notes=(), layout=None), calibration


def _check_layout(study: Study, table: Dataset) -> None:
    """The user's own models may use any column, and may allow for conversion."""
    rows, laws = selected(table, study.where, study.exclude), [each.parsed for each in study.models]
    own = [line for law in laws if isinstance(law, Scheme) or not law.built_in for line in law.lines]
    groups = [find_column(word, table.names) or "" for word in study.by_words]
    used = {*re.findall(r"\w+", " ".join(own).lower()), *groups, APPARENT_COFACTOR}
    check_concentrations_have_parts(rows, used, needs_substrate=not own or is_raw(study, table))
    if not own:
        check_conversion(rows)


def _may_stop_early(study: Study) -> bool:
    """A scheme states its own chemistry, and so does a formula in the time or the product."""
    return any(
        isinstance(law, Scheme)
        or _STOPS_EARLY.search(law.name)
        or (not law.built_in and re.search(r"\b(time|product)\b", law.equation))
        for law in (each.parsed for each in study.models)
    )
