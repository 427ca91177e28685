"""A campaign's tables as they are fitted. Each is settled alone, so that no later one changes its units."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from halfmax.data.bench.following import in_signal_units
from halfmax.data.bench.options import Bench, Calibration
from halfmax.data.dataset import RAW, SUBSTRATE_LEFT, Dataset
from halfmax.data.reading import Source, read_as
from halfmax.data.selection import lasting_tests, selected, within_times
from halfmax.errors import InputError, plural
from halfmax.workflow.campaign_files import Start, Step
from halfmax.workflow.opening import Job, input_path, open_job
from halfmax.workflow.planning import is_planned
from halfmax.workflow.settling import is_raw, settled_with_calibration
from halfmax.workflow.study import READING_OPTIONS, Study, load_study, parse_study
from halfmax.workflow.validation import given_in

_ABSORBANCE = ("extinction", "path_length")
_OF_CURVES = {"cofactor": None, "max_conversion": None, "initial_rates": False, "dead_time": None}
_CALIBRATE = "Give standards in its layout, or --extinction and --path-length."


def first_round(data: Source, options: Mapping[str, Any]) -> tuple[Job, Start]:
    job = open_job(data, options)
    study, table, calibration = job.study, job.table, job.study.calibration
    if study.by:
        raise InputError("A campaign follows one enzyme. Choose its rows with --where in place of --by.")
    if not is_planned(table):
        study, table, calibration = _settled(study, table)
    elif is_raw(study, table) or (table.has_curves and (study.initial_rates or study.cofactor)):
        raise InputError(
            f"{table.source} has no readings to turn into what is fitted. Plan with a product or rate column, or start "
            "from the first measured plate."
        )
    else:
        study = study.model_copy(update=_OF_CURVES)
    if study.signal_gain:
        raise InputError(
            f"Only the plateaus of {table.source} calibrate it, and a campaign needs one scale for all rounds. "
            + _CALIBRATE
        )
    typed, is_signal = _typed(data, options), _is_signal(job) and calibration.origin is None
    start = Start(typed.bench, typed.where, typed.skip, typed.until, in_signal_units=is_signal)
    return replace(job, study=study, table=table), start


def later_round(data: Source, options: Mapping[str, Any], first: Step) -> tuple[Study, Dataset]:
    """In the form of the first round. Rows that have that form already stay as they are."""
    assert first.table is not None
    start = first.start or Start(where=first.study.where)
    job = _opened(data, {**options, "skip": start.skip, "until": start.until}, start.bench, first.table)
    table = job.table.with_readings()
    changes = {"where": job.study.where or lasting_tests(table, start.where)}
    study = job.study.model_copy(update=changes | ({} if table.has_curves else _OF_CURVES))
    if start.in_signal_units and table.has_curves and not _is_signal(job):
        raise InputError(
            f"{table.source} is calibrated, but this campaign's rates are in the signal's own units. Add the signal "
            "without standards or --extinction, or start a new campaign."
        )
    if not _is_signal(job):
        # Campaigns that were stored with readings of the substrate settle them once they are joined.
        is_left = first.table.response == table.response == SUBSTRATE_LEFT
        return (study, table) if is_left else _settled(study, table)[:2]
    if start.in_signal_units:
        rows = within_times(selected(table, study.where, study.exclude), study.skip, study.until)
        rates = in_signal_units(rows, study.bench)
        return _stored(study.model_copy(update={"notes": [*study.notes, *rates.notes]}), rates)
    if first.table.response == RAW:
        raise InputError("This campaign holds a raw signal, whose units a further round could change. Start a new one.")
    if study.cofactor is not None:
        after, rates, calibration = _settled(study, table)
        if calibration.origin == "cofactor":
            return after, rates
    raise InputError(
        f"{table.source} holds a signal that nothing calibrates, but the campaign fits "
        f"{first.table.header(first.table.response)}. "
        + (_CALIBRATE if first.table.response in ("product", "rate") else "Give its controls in a layout.")
    )


def carried(steps: Sequence[Step], added: Study) -> dict[str, Any]:
    """What a round changes in the study. All rounds share one calibration factor, so it has the largest error."""
    last, number = steps[-1].study, 1 + sum(each.is_round for each in steps)
    return {
        "where": added.where,
        "exclude": added.exclude,
        "calibration_error": max(last, added, key=lambda each: each.calibration.error).calibration_error,
        "notes": [*last.notes, *(f"Round {number}: {note}" for note in added.notes)],
    }


def notes_without(study: Study, number: int) -> list[str]:
    return [note for note in study.notes if not note.startswith(f"Round {number}: ")]


def _is_signal(job: Job) -> bool:
    return is_raw(job.study, job.table, [RAW])


def _typed(data: Source, options: Mapping[str, Any]) -> Study:
    """Opening a job uses some options up."""
    given, path = parse_study(options), _study_file(data)
    return load_study(path).overridden_by(given) if path else given


def _study_file(data: Source) -> Path | None:
    path = input_path(data)
    return path if path and path.suffix.lower() == ".toml" else None


def _opened(data: Source, options: Mapping[str, Any], bench: Bench, first: Dataset) -> Job:
    """The start's extinction serves a table that has neither standards nor concentrations."""
    typed = {name: value for name, value in asdict(bench).items() if value not in (None, False)}
    absorbance = {name: typed.pop(name) for name in _ABSORBANCE if name in typed}
    given = typed | given_in(options)
    if not absorbance or given.keys() & _ABSORBANCE:
        return open_job(data, absorbance | given)
    if _study_file(data) is None:
        # It may be opened twice, and stdin can be read only once.
        data = read_as(data, parse_study(given).roles)
        given = {name: value for name, value in given.items() if name not in READING_OPTIONS}
    job = open_job(data, given)
    return open_job(data, absorbance | given) if _is_signal(job) or _is_raw_rate(job.table, first) else job


def _is_raw_rate(table: Dataset, first: Dataset) -> bool:
    if not table.response == first.response == "rate":
        return False
    unit, wanted = table.unit("rate"), first.unit("rate")
    if unit is None or wanted is None:
        raise InputError(
            f"The rates of {table.source} could be absorbance or product. Give --extinction again if they are "
            "absorbance. Otherwise every round needs its unit, as in 'rate (uM/s)'."
        )
    return unit.factor_to(wanted) is None


def _settled(study: Study, table: Dataset) -> tuple[Study, Dataset, Calibration]:
    after, data, calibration = settled_with_calibration(study, table)
    return *((after, data) if data is table else _stored(after, data)), calibration


def _stored(study: Study, table: Dataset) -> tuple[Study, Dataset]:
    """A file doesn't keep the count of rows left out, and new wells have no sd to fill in."""
    left_out = [f"Left out by choice: {plural(table.unselected, 'row')}."] if table.unselected else []
    study = study.model_copy(update={"where": [], "exclude": [], "notes": [*study.notes, *left_out]})
    return study, replace(table.without("rate_sd"), unselected=0, notes=())
