"""Where wells are drawn."""

from collections.abc import Iterable

from halfmax.data.wells import row_letters

_SIZES = ((8, 12), (16, 24), (32, 48))

PLACES = {f"{row_letters(row)}{column + 1}": (row, column) for row in range(32) for column in range(48)}
"""The row and the column of each well, from zero."""


def plate_size(wells: Iterable[str]) -> tuple[int, int]:
    """The rows and columns of the smallest plate that has them all."""
    places = [PLACES[well] for well in wells]
    return next(size for size in _SIZES if all(row < size[0] and column < size[1] for row, column in places))
