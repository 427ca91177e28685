"""The one error that users are meant to see, and the phrases its messages share."""

import re
from collections.abc import Iterable
from difflib import get_close_matches

# Exit statuses.
FAILED_DIAGNOSTICS, BAD_INPUT = 1, 2

_LONGEST_QUOTE = 60
_LONGEST_LIST = 12


class InputError(ValueError):
    """Input that halfmax can't use. The message gives the place, the value and the remedy."""


class FailedFitError(InputError):
    """Fits that failed their diagnostics leave nothing to answer with."""


def quote(text: object) -> str:
    """A user's text for a message: quoted, short and free of control characters."""
    shown = str(text)
    return repr(shown if len(shown) <= _LONGEST_QUOTE else shown[:_LONGEST_QUOTE] + "...")


def printable(text: str) -> str:
    """Without control characters, which could otherwise command a terminal."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text)


def listing(items: Iterable[object], most: int = _LONGEST_LIST) -> str:
    shown = [str(item) for item in items]
    rest = f" and {len(shown) - most} more" if len(shown) > most else ""
    return ", ".join(shown[:most]) + rest


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def suggestion(name: str, choices: Iterable[str], closeness: float = 0.6) -> str:
    """The closest of `choices` as a question to append to a message, or nothing."""
    by_lower_case = {choice.lower(): choice for choice in choices}
    close = get_close_matches(name.lower()[:_LONGEST_QUOTE], by_lower_case, n=1, cutoff=closeness)
    return f" Did you mean {quote(by_lower_case[close[0]])}?" if close else ""
