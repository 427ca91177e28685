"""A study of raw curves as one of product or of initial rates. That is what a result stores."""

from dataclasses import asdict, replace
from typing import Any

from halfmax.data.bench.following import as_fitted, starts_at_its_label
from halfmax.data.bench.options import Bench
from halfmax.data.dataset import RAW, SUBSTRATE_LEFT, Dataset
from halfmax.data.selection import selected, within_times
from halfmax.data.units import unit_text
from halfmax.workflow.study import Study


def settled(study: Study, table: Dataset) -> tuple[Study, Dataset]:
    """A scheme that observes the readings takes them as they are."""
    is_raw = table.response in (RAW, SUBSTRATE_LEFT) and table.response not in study.roles.observed
    if not is_raw and study.bench == Bench(calibration_error=study.calibration_error):
        return study, table
    rows = selected(table.with_readings(), study.where, study.exclude)
    data, calibration = as_fitted(within_times(rows, study.skip, study.until), study.bench)
    changes: dict[str, Any] = {**asdict(Bench(calibration_error=calibration.error or None)), "where": [], "exclude": []}
    changes["notes"] = list(dict.fromkeys([*study.notes, *data.notes]))
    if calibration.gain:
        changes["signal_gain"] = f"{calibration.gain!r} {unit_text(calibration.gain_unit) or ''}".strip()
    if not data.has_curves:
        changes |= dict.fromkeys(("skip", "until", "p0", "offset"))
        changes |= {"errors": None} if study.errors == "plate" else {}
    elif starts_at_its_label(rows) and study.skip is None:
        changes |= {"p0": study.p0 or "zero", "offset": study.offset or "none"}
    return study.model_copy(update=changes), replace(data, notes=())
