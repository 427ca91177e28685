"""From what the user gave to a study and its table, with its layout, blanks and standards put to use."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from os import PathLike
from pathlib import Path
from typing import Any

from halfmax.data.bench.correcting import corrected
from halfmax.data.bench.layouts import read_layout, with_layout
from halfmax.data.bench.well_roles import EXCLUDED, HIGH, LOW, ROLE, SAMPLE, roles_by_row
from halfmax.data.dataset import REPEATS, Dataset
from halfmax.data.reading import Source, read_as
from halfmax.data.rejecting import among_chosen
from halfmax.data.selection import column_meant, columns_tested, selected, within_times
from halfmax.data.wells import well_column, well_name
from halfmax.errors import InputError, listing, plural
from halfmax.reporting.contents import Origin
from halfmax.system import holds, is_folder
from halfmax.workflow.data_files import read_files
from halfmax.workflow.incubation import apart_by_incubation
from halfmax.workflow.origins import origin_of
from halfmax.workflow.settling import is_to_change, settled
from halfmax.workflow.study import DataFile, ModelChoice, Study, load_study, parse_study

STUDY_FILE = "study.toml"


@dataclass(frozen=True)
class Job:
    """A study with its table as read. `inputs` are the files that it came from, which are never written."""

    study: Study
    table: Dataset
    inputs: tuple[Path, ...] = ()
    optional_priors: frozenset[str] = frozenset()
    origin: Origin = field(default_factory=Origin)
    # For one group of a table: its rows that the user left out.
    excluded: Dataset | None = None


def open_job(source: Source, options: Mapping[str, Any]) -> Job:
    """`source` is data, a study file or a result folder. `options` override what a study says."""
    typed, path = parse_study(options), input_path(source)
    job = _opened(source if path is None else path, typed)
    return replace(job, origin=origin_of(path, typed, job.inputs))


def input_path(source: Source) -> Path | None:
    """The file that is meant, which for a folder is its study."""
    if not isinstance(source, str | PathLike):
        return None
    if not is_folder(path := Path(source)):
        return path
    if not holds(path, STUDY_FILE):
        raise InputError(f"The folder {path} holds no {STUDY_FILE}. Give a data file, a study or a result folder.")
    return path / STUDY_FILE


def _opened(source: Source, typed: Study) -> Job:
    given, inputs = typed.with_model_files(Path())
    if not isinstance(path := source, Path):
        return _job(given, _laid_out(source, given), inputs)
    if path.suffix.lower() != ".toml":
        return _job(given, _laid_out(path, given), [path, *inputs])
    study, model_files = load_study(path).with_model_files(path.parent)
    study = study.model_copy(update={"layout": study.layout and str(path.parent / study.layout)})
    if study.data is None:
        raise InputError(f'{path.name} names no data. Add a line like data = "rates.csv" at its top.')
    # With other models, some of the study's priors may have nothing left to apply to.
    reshaped = given.model_fields_set & {"models", "errors", "p0", "offset"}
    optional = frozenset(set(study.priors) - set(given.priors) if reshaped else ())
    files = [DataFile(file=study.data)] if isinstance(study.data, str) else study.data
    if given.models:
        study = study.model_copy(update={"odds": _odds_on(given.models, study.odds)})
    study, inputs = study.overridden_by(given), [path, *(path.parent / each.file for each in files), *inputs]
    table = read_files(files, path.parent, study.roles, read_layout(Path(study.layout)) if study.layout else None)
    return _job(study, table, [*inputs, *model_files], optional)


def _odds_on(models: list[ModelChoice], odds: Mapping[str, float]) -> dict[str, float]:
    """Those on these models, or on their ways of sharing. The others go with the models that were replaced."""
    names = {each.shown for each in models}
    return {name: each for name, each in odds.items() if names & {name, name.rpartition(" sharing ")[0]}}


def _laid_out(source: Source, study: Study) -> Dataset:
    table = read_as(source, study.roles)
    return with_layout(table, read_layout(Path(study.layout))) if study.layout else table


def _job(study: Study, table: Dataset, inputs: list[Path], optional_priors: frozenset[str] = frozenset()) -> Job:
    if table.rejected:
        table, exclude = among_chosen(table, study.exclude, keep=False)
        table, where = among_chosen(table, study.where, keep=True)
        study = study.model_copy(update={"where": where, "exclude": exclude})
    inputs, rejected = [*inputs, Path(study.layout)] if study.layout else inputs, table.rejected
    study, table = _before_corrections(_with_unfitted_wells(study, table), table)
    chosen = [name for test in (*study.where, *study.exclude) for name in columns_tested(table, test) if name]
    table, bench = corrected(table, study.bench, [*study.by_words, *chosen])
    notes = list(dict.fromkeys([*study.notes, *table.notes]))
    study = study.as_read.model_copy(update={**asdict(bench), "notes": notes})
    return Job(
        apart_by_incubation(_apart_by_series(study, table), table),
        replace(table, notes=(), rejected=rejected),
        tuple(inputs),
        optional_priors,
    )


def _apart_by_series(study: Study, table: Dataset) -> Study:
    """Series are separate experiments, and are fitted apart unless a formula tells them apart."""
    if study.is_joint or "series" not in table.columns or any("series" in each.law for each in study.models):
        return study
    rows = selected(table, study.where, study.exclude)
    by = "+".join(filter(None, (study.by, "series")))
    is_several = rows.count(column_meant(rows, by)) > (rows.count(column_meant(rows, study.by)) if study.by else 1)
    return study.model_copy(update={"by": by}) if is_several else study


def _with_unfitted_wells(study: Study, table: Dataset) -> Study:
    """For the map of one plate: the wells that will be used up, or left out, before the fit sees the table."""
    if (column := well_column(table)) is None or any(name in table.columns and table.varies(name) for name in REPEATS):
        return study
    wells, roles = table.labels(column), roles_by_row(table)
    found = dict(zip(wells[roles != SAMPLE], roles[roles != SAMPLE], strict=True))
    if tests := [test for test in study.exclude if all(columns_tested(table, test))]:
        with suppress(InputError):
            found |= dict.fromkeys(sorted(set(wells) - set(selected(table, [], tests).labels(column))), EXCLUDED)
    named = {str(well_name(well)): role for well, role in found.items()}
    return study.model_copy(update={"unfitted_wells": study.unfitted_wells | named})


def _before_corrections(study: Study, table: Dataset) -> tuple[Study, Dataset]:
    """A well or a time that is left out must not count as a blank, standard or control either."""
    roles = set(roles_by_row(table))
    if roles == {SAMPLE}:
        return study, table
    of_wells = {"curve", "well", "time", "day", "plate", ROLE}
    early = [test for test in study.exclude if set(columns_tested(table, test)) <= of_wells]
    table = selected(table, [], early)
    changes: dict[str, Any] = {}
    if early:
        table = table.noted(f"Left out by choice: {listing(early)}.")
        changes["exclude"] = [test for test in study.exclude if test not in early]
    if roles & {HIGH, LOW} and table.has_curves:
        table, changes = within_times(table, study.skip, study.until), changes | {"skip": None, "until": None}
    return study.model_copy(update=changes), table


def converted(source: Source, options: Mapping[str, Any]) -> Dataset:
    """A signal that nothing calibrates stays as it was read, since its gain is a part of the fit."""
    job = open_job(source, options)
    if job.table.rejected:
        raise InputError(job.table.rejected[0].reason)
    is_asked = is_to_change(job.study, job.table)
    study, table = settled(job.study, job.table) if is_asked else (job.study, job.table)
    return selected(table, study.where, study.exclude).noted(*study.notes)


def understood(table: Dataset) -> list[str]:
    """The columns with their units, the rows, and how the file was taken."""
    curves = f" in {plural(table.count('curve'), 'curve')}" if table.has_curves and "curve" in table.columns else ""
    others = {"without a reading": int((~table.fitted).sum()), "left out by choice": table.unselected}
    rest = "".join(f"; {plural(count, 'row')} {why}" for why, count in others.items() if count)
    read = plural(int(table.fitted.sum()), "reading")
    return [f"{table.source}: {read}{curves}{rest}. Columns: {listing(map(table.header, table.names))}.", *table.notes]
