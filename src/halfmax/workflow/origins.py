"""Where a run came from: its input files, and the command that repeats it."""

from collections.abc import Iterator, Sequence
from itertools import chain, count
from pathlib import Path

from halfmax.reporting.contents import Origin
from halfmax.system import command_line
from halfmax.workflow.model_texts import model_file
from halfmax.workflow.study import Study
from halfmax.workflow.writing import file_digest

_FLAGS = {"models": "-m", "priors": "--prior", "columns": "--column"}
_WITHOUT_A_FLAG = {"data", "notes", "signal_gain", "unfitted_wells"}


def origin_of(source: Path | None, typed: Study, inputs: Sequence[Path]) -> Origin:
    """It has no command if the data came from no file, or an option has no flag."""
    files: dict[str, str] = {}
    for path in filter(Path.is_file, inputs):
        # Files in different folders may be shown by the same name.
        digest, names = file_digest(path), chain([_shown(path)], (f"{_shown(path)} ({each})" for each in count(2)))
        files[next(name for name in names if files.get(name, digest) == digest)] = digest
    has_flags = not typed.model_fields_set & _WITHOUT_A_FLAG and not any(
        each.name or each.priors or each.default_priors for each in typed.models
    )
    if source is None or not source.is_file() or not has_flags:
        return Origin(None, files)
    return Origin(command_line("halfmax", "fit", _shown(source), *_flags(typed)), files)


def _shown(path: Path) -> str:
    """A report is passed on, and the folders of its author's machine are nobody's business."""
    text = path.name if path.is_absolute() else path.as_posix()
    return f"./{text}" if text.startswith("-") else text


def _flags(typed: Study) -> Iterator[str]:
    for name in (name for name in Study.model_fields if name in typed.model_fields_set - {"format", "title"}):
        flag, value = _FLAGS.get(name, "--" + name.replace("_", "-")), getattr(typed, name)
        if name == "models":
            value = [_shown(path) if (path := model_file(each.law, Path())) else each.law for each in value]
        elif name == "layout":
            value = _shown(Path(value))
        elif isinstance(value, dict):
            value = [f"{key}={each}" for key, each in value.items()]
        if isinstance(value, bool):
            yield from [flag] if value else []
        else:
            yield from (part for each in (value if isinstance(value, list) else [value]) for part in (flag, str(each)))
