"""What a report holds beside the fits."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from halfmax.analysis.reading_times import ReadingTimes
    from halfmax.analysis.result import Result
    from halfmax.designing.proposal import Plan


@dataclass(frozen=True)
class Origin:
    """The `command` that repeats a run, if one can, and the SHA-256 of each input file by name."""

    command: str | None = None
    files: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Contents:
    """`plan` holds the next wells, or the reason why there are none. `study` is the study file's text."""

    result: "Result"
    origin: Origin
    study: str
    table_digest: str
    about: Mapping[str, str]
    plan: "Plan | str"
    times: "ReadingTimes | None"
    campaign: Mapping[str, Any] | None = None
