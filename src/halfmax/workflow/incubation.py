"""Dose responses at several times of incubation, which no single IC50 describes."""

import re

from halfmax.data.dataset import Dataset, rows_by_label
from halfmax.data.selection import column_meant, selected
from halfmax.models.doses import DOSE_RESPONSE
from halfmax.models.suggesting import usual_models
from halfmax.workflow.study import Study

_INCUBATION = re.compile(r"pre_?inc|incubation(_time)?$|^(time|t_?pre)$")


def apart_by_incubation(study: Study, table: Dataset) -> Study:
    """An IC50 that moves with the time of incubation is fitted for each time, within any other groups."""
    if not table.fitted.any() or table.has_curves or not any(map(_INCUBATION.search, table.names)):
        return study
    rows = selected(table, study.where, study.exclude)
    groups = map(rows.take, rows_by_label(rows.labels(column_meant(rows, study.by))).values()) if study.by else [rows]
    pooled = dict.fromkeys(column for group in groups for column in pooled_incubations(study, group))
    if not pooled or (study.is_joint and study.by):
        return study
    return study.model_copy(update={"by": "+".join([*filter(None, [study.by]), *pooled])})


def pooled_incubations(study: Study, data: Dataset) -> list[str]:
    columns = [name for name in data.names if _INCUBATION.search(name) and name not in data.groups]
    # A time that is new in nearly every row is when the well was read.
    varying = [name for name in columns if 1 < data.count(name) <= data.fitted.sum() / 2]
    if data.has_curves or not varying:
        return []
    laws = [each.parsed.name for each in study.models] or usual_models(data)
    return varying if any(law.startswith(DOSE_RESPONSE) for law in laws) else []
