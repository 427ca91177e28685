"""A plate reader's export as a table of wells by time."""

from collections.abc import Sequence

from halfmax.data.dataset import Dataset
from halfmax.data.roles import Roles
from halfmax.data.sheets import Sheet


def read_export(sheets: Sequence[Sheet], roles: Roles) -> Dataset | None:
    """None if no sheet holds readings by well."""
    return None
