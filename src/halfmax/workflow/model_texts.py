"""What a user may give for a model: a law's name, a formula, a scheme's text, or a file that holds one of those."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from halfmax.data.roles import Roles
from halfmax.data.tables import read_text
from halfmax.errors import InputError, listing
from halfmax.models.catalogue import find_law
from halfmax.models.laws import Law
from halfmax.models.schemes.scheme import USUAL_SPECIES, Scheme
from halfmax.models.schemes.syntax import MAX_TEXT, is_scheme, parse_scheme


def parse_model(text: str, name: str | None = None) -> Law | Scheme:
    return parse_scheme(text, name) if is_scheme(text) else find_law(text)


def model_file(text: str, folder: Path) -> Path | None:
    """No law has a dot or a slash in its name. A formula may."""
    is_path = not is_scheme(text) and not set(text) & set("=*^") and any(mark in text for mark in "./\\")
    return folder / text.strip() if is_path else None


def text_of(path: Path) -> str:
    return read_text(path, 20 * MAX_TEXT).replace("\r\n", "\n")


def roles_for(models: Sequence[Law | Scheme]) -> Roles:
    """How to read the table that all these are fitted to."""
    if not (own := [each.roles for each in models if isinstance(each, Scheme)]):
        return Roles()
    for other in own:
        if set(other.observed) != set(own[0].observed):
            raise InputError(
                f"One model observes {listing(own[0].observed)} and another {listing(other.observed)}. Models that are "
                "compared must observe the same columns."
            )
    names = frozenset().union(*(each.names for each in own), USUAL_SPECIES.values() if len(own) < len(models) else ())
    kept = frozenset().union(*(each.kept for each in own))
    return replace(own[0], names=names, kept=kept, is_clock=all(each.is_clock for each in own))
