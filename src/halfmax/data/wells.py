"""The names of a plate's wells."""

import re

_WELL = re.compile(r"([A-Z]|A[A-F]) ?0?([1-9]|[1-3]\d|4[0-8])", re.IGNORECASE)


def well_name(text: object) -> str | None:
    """`A1` for `a01` and `A 1` too, on a plate of up to 1,536 wells."""
    found = _WELL.fullmatch(text) if isinstance(text, str) else None
    return found[1].upper() + found[2] if found else None


def row_letters(index: int) -> str:
    return "A" * (index // 26) + chr(ord("A") + index % 26)
