"""The names of a plate's wells."""

import re

from halfmax.data.dataset import Dataset

_WELL = re.compile(r"([A-Z]|A[A-F]) ?0?([1-9]|[1-3]\d|4[0-8])", re.IGNORECASE)


def well_name(text: object) -> str | None:
    """`A1` for `a01` and `A 1` too, on a plate of up to 1,536 wells."""
    found = _WELL.fullmatch(text) if isinstance(text, str) else None
    return found[1].upper() + found[2] if found else None


def row_letters(index: int) -> str:
    return "A" * (index // 26) + chr(ord("A") + index % 26)


def well_column(data: Dataset) -> str | None:
    """The column that names each row's well, if there is one."""
    names = [name for name in ("well", "curve") if name in data.columns]
    return next((name for name in names if all(map(well_name, set(data.labels(name))))), None)
