"""What a well is for."""

import re

import numpy as np

from halfmax.arrays import Labels
from halfmax.data.dataset import CONCENTRATIONS, Dataset
from halfmax.data.headers import column_name
from halfmax.errors import InputError, listing, quote, suggestion

ROLE = "role"
SAMPLE, BLANK, STANDARD, HIGH, LOW, EXCLUDED = "sample", "blank", "standard", "high control", "low control", "excluded"
# What a layout gives as numbers.
AMOUNTS = (*CONCENTRATIONS, "dose", "ligand", STANDARD)
_WORDS = {
    SAMPLE: ("", "sample", "spl", "unknown", "test"),
    BLANK: ("blank", "blk", "no_enzyme", "buffer"),
    STANDARD: ("standard", "std"),
    HIGH: ("high_control", "high", "max", "uninhibited"),
    LOW: ("low_control", "low", "min", "inhibited"),
    EXCLUDED: ("excluded", "exclude", "empty", "unused", "x"),
}
_ROLE_OF = {word: role for role, words in _WORDS.items() for word in words}
# The rest, such as high or test, are as likely to be someone's own labels.
_PLAIN = ("blank", "blk", "standard", "std", "high_control", "low_control", "excluded")


def role_of(text: str) -> str | None:
    """Positive and negative controls have none, since labs use those words both ways."""
    return _ROLE_OF.get(column_name(text))


def plain_role(text: str) -> str | None:
    """The role of a word that can mean nothing else."""
    return role_of(text) if column_name(text) in _PLAIN else None


def is_signed_control(text: str) -> bool:
    return bool(re.fullmatch(r"(pos|neg|positive|negative)(_?(controls?|ctrl))?(_[pn]?\d*)?", column_name(text)))


def roles_by_row(table: Dataset) -> Labels:
    """A column of that name with no plain role in it is a label like any other."""
    labels = table.labels(ROLE) if ROLE in table.columns else np.full(len(table), "", dtype=object)
    meant = {label: role_of(label) for label in set(labels)}
    if not any(map(plain_role, meant)):
        return np.full(len(table), SAMPLE, dtype=object)
    for label in (label for label, role in meant.items() if role is None):
        raise InputError(f"{table.place(int(np.argmax(labels == label)))} has {unknown_role(label)}")
    return np.array([meant[label] for label in labels], dtype=object)


def unknown_role(label: str) -> str:
    if is_signed_control(label):
        return (
            f"the role {quote(label)}, which labs use both ways. Write 'high control' for full activity, with no "
            "inhibitor, and 'low control' for no activity."
        )
    return (
        f"the role {quote(label)}.{suggestion(label, _WORDS)} Choose from {listing(_WORDS)}. The high control has no "
        "inhibitor, and the low one no activity."
    )
