"""Something that a user should know about a result, as a code and a sentence to act on."""

from dataclasses import dataclass

# Each test speaks up on about this share of clean data sets.
FALSE_ALARMS = 0.002


@dataclass(frozen=True)
class Finding:
    """`code` is stable, for programs. `model` is None where the finding is about the data."""

    code: str
    message: str
    model: str | None = None
