"""The series of a batch: each group of a table, each of several files, or each group of each file."""

import hashlib
import json
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from importlib.metadata import version
from itertools import count
from os import PathLike
from pathlib import Path
from typing import Any

from halfmax.arrays import Integers
from halfmax.data.dataset import rows_by_label
from halfmax.data.reading import Source, to_csv
from halfmax.data.selection import column_meant, split_by
from halfmax.errors import InputError, plural, quote
from halfmax.reporting.contents import Origin
from halfmax.system import holds
from halfmax.workflow.folders import RESULT_FILE
from halfmax.workflow.opening import STUDY_FILE, Job, open_job
from halfmax.workflow.preparation import excluded_rows, selected_rows
from halfmax.workflow.settling import settled
from halfmax.workflow.study import load_study

MAX_SERIES = 200_000
# Where the result folder of several files keeps each one's table and study.
INPUTS = "inputs"


@dataclass(frozen=True, slots=True)
class Series:
    """`labels` say which file and which group it is.

    `job` gives the reason, if it can't even be tried. It is made only when needed, as thousands would fill the memory.
    """

    name: str
    labels: Mapping[str, str]
    job: Callable[[], Job | str]


@dataclass(frozen=True)
class Batch:
    """The `jobs` by the name of their file, or by no name if there is one. Series without data are `refused`."""

    jobs: Mapping[str, Job]
    refused: Sequence[Series] = ()

    @property
    def title(self) -> str:
        job = next(iter(self.jobs.values()))
        whole = job.study.title or job.table.source if "" in self.jobs else plural(len(self.jobs), "file")
        return whole + (f", by {job.study.by.replace('+', ' and ')}" if job.study.by else "")

    @property
    def inputs(self) -> list[Path]:
        return [path for job in self.jobs.values() for path in job.inputs]

    @cached_property
    def series(self) -> dict[str, Series]:
        found = {each.name: each for file, job in self.jobs.items() for each in _series_of(file, job)}
        if len(found) > MAX_SERIES:
            raise InputError(f"That is {len(found):,} series; a batch takes up to {MAX_SERIES:,}. Split it.")
        return found | {each.name: each for each in self.refused if each.name not in found}

    @cached_property
    def fingerprint(self) -> str:
        """Of all that decides the numbers, so that a run is taken up again only by the same run."""
        reasons = {each.name: each.job() for each in self.refused}
        digest = hashlib.sha256(ascii((version("halfmax"), self.title, reasons)).encode())
        for file, job in self.jobs.items():
            for text in (file, job.study.to_toml(), to_csv(job.table), repr(job.table.rejected)):
                digest.update(text.encode(errors="replace"))
        return digest.hexdigest()[:16]


def open_input(source: Source | Iterable[Source], options: Mapping[str, Any]) -> Job | Batch:
    """A batch if there are several files, or groups that are to be fitted apart."""
    sources = list(source) if isinstance(source, list | tuple | Iterator) else [source]
    if len(sources) != 1:
        return _of_files(_named(sources), options)
    if stored := stored_inputs(sources[0]):
        batch = _of_files(stored, options)
    elif (job := open_job(sources[0], options)).study.by is None or job.study.is_joint:
        return job
    else:
        batch = Batch({"": job})
    is_same_batch = not any(options.get(name) for name in ("by", "where", "exclude"))
    return replace(batch, refused=[*batch.refused, *_refused_before(sources[0])]) if is_same_batch else batch


def _refused_before(folder: object) -> list[Series]:
    """A result folder keeps no data of a series that couldn't be read, and fitting it again must not hide that."""
    if not isinstance(folder, str | PathLike) or not holds(Path(folder), RESULT_FILE):
        return []
    try:
        records = json.loads((Path(folder) / RESULT_FILE).read_bytes())["groups"]
        return [_refused(each["group"], each.get("labels", {}), each["error"]) for each in records if "error" in each]
    except (OSError, ValueError, KeyError, TypeError):
        # Fitting it again is the remedy for a damaged result.
        return []


def stored_inputs(folder: object) -> dict[str, Path]:
    """The studies in the result folder of several files, by their titles, which are those files' names."""
    if not isinstance(folder, str | PathLike) or holds(Path(folder), STUDY_FILE):
        return {}
    return {load_study(path).title or "": path for path in sorted(Path(folder).glob(f"{INPUTS}/*/{STUDY_FILE}"))}


def _named(sources: Sequence[Any]) -> dict[str, Path]:
    """Each file by as little of its path as tells it from the others."""
    if not sources or not all(isinstance(each, str | PathLike) for each in sources):
        raise InputError("Several inputs must be one or more paths. Join DataFrames into one, and fit that with by.")
    paths = [Path(each).resolve() for each in sources]
    for path, times in Counter(paths).items():
        if times > 1:
            raise InputError(f"{quote(path.name)} is given twice. Give each file once.")
    names = [path.name for path in paths]
    if len(set(names)) < len(names):
        shared = next(index for index in count() if len({path.parts[: index + 1] for path in paths}) > 1)
        names = [Path(*path.parts[shared:]).as_posix() for path in paths]
    return dict(zip(names, map(Path, sources), strict=True))


def _of_files(paths: Mapping[str, Path], options: Mapping[str, Any]) -> Batch:
    jobs, refused = {}, []
    for name, path in paths.items():
        try:
            job = open_job(path, options)
            if job.study.is_joint:
                raise InputError("Groups are fitted together within one study. List the files under its data.")
            # A fault in a file's groups is that file's alone.
            next(_series_of(name, job))
            jobs[name] = replace(job, study=job.study.model_copy(update={"title": name}))
        except InputError as error:
            refused.append(_refused(name, {"file": name}, str(error)))
    if not jobs:
        raise InputError(str(refused[0].job()))
    return Batch(jobs, refused)


def _series_of(file: str, job: Job) -> Iterator[Series]:
    of_file, by = {"file": file} if file else {}, job.study.by
    if by is None:
        yield Series(file, of_file, lambda: job)
        return
    # All groups get one direction, gain and unit.
    whole, table = settled(job.study, job.table)
    rows, title = replace(selected_rows(whole, table), rejected=()), job.study.title or job.table.source
    joined = column_meant(rows, by)
    columns = {column: rows.labels(column) for column in joined.split("+")}
    # The command for all groups would not repeat one, and its own study file does.
    origin = Origin(None, job.origin.files)
    left_out = excluded_rows(whole, table)
    excluded = rows_by_label(left_out.labels(joined)) if left_out else {}

    def part(level: str, own: Integers) -> Job | str:
        hollow = left_out.take(excluded[level]) if left_out and level in excluded else None
        study = whole.model_copy(update={"by": None, "where": [], "exclude": [], "title": f"{title}, {by} {level}"})
        data = replace(rows.take(own), unselected=len(hollow or ()), source=f"{rows.source} ({joined} {quote(level)})")
        return Job(study, data, (), job.optional_priors, origin, hollow)

    def name_of(level: str) -> str:
        return ", ".join(filter(None, (file, level or f"(no {joined})")))

    levels = rows_by_label(rows.labels(joined))
    if len(columns) > 1 and len(set(zip(*columns.values(), strict=True))) > len(levels):
        raise InputError(f"Joined by commas, the {joined} of two groups in {rows.source} read alike. Rename one.")
    if "" in levels:
        try:
            split_by(rows.take(levels.pop("")), by)
        except InputError as error:
            yield _refused(name_of(""), of_file, str(error))
    for level, own in levels.items():
        labels = {column: str(values[own[0]]) for column, values in columns.items()}
        yield Series(name_of(level), of_file | labels, partial(part, level, own))
    for group in job.table.rejected:
        yield _refused(name_of(", ".join(group.labels.values())), of_file | group.labels, group.reason)


def _refused(name: str, labels: Mapping[str, str], reason: str) -> Series:
    return Series(name, labels, lambda: reason)
