"""The zeros with which a reader fills the rest of a run that was stopped."""

import numpy as np

from halfmax.arrays import Flags, Floats, Integers
from halfmax.data.dataset import Status
from halfmax.data.exports.values import EMPTY


def is_filler(wells: Integers, values: Floats, status: Integers) -> Flags:
    """The wells in use fall to exactly 0 at once, from well above it. Each well's cells are together, and in order."""
    is_zero, none = values == 0, np.zeros(len(wells), dtype=bool)
    if not is_zero.any():
        return none
    _, starts, counts = np.unique(wells, return_index=True, return_counts=True)
    read = np.arange(len(wells)) - np.repeat(starts, counts)
    is_live = ~is_zero & (status != EMPTY) & (status != Status.MISSING)
    lives = np.maximum.reduceat(np.where(is_live, read + 1, 0), starts)
    ends_in_zeros = np.maximum.reduceat(np.where(is_zero, read + 1, 0), starts) > lives
    # A run may stop in the middle of a read, so that some wells have one reading more.
    stop = lives.max()
    stopped = np.flatnonzero(ends_in_zeros & (lives >= max(stop - 1, 1)))
    runs = {well: np.abs(values[starts[well] : starts[well] + lives[well]]) for well in stopped}
    # Where other wells read on to the end, or there are no others, a well's own course is all the evidence.
    is_together = len(stopped) > 1 and bool(ends_in_zeros[lives == stop].any())
    fell = [well for well, sizes in runs.items() if (_is_well_above_zero if is_together else _is_far_from_zero)(sizes)]
    if not fell or 2 * len(fell) < len(stopped):
        return none
    if not is_together and len(fell) < min(2, int(np.count_nonzero(lives))) and not ends_in_zeros[lives == stop].any():
        return none
    ends = np.where(lives > 0, stop, lives[fell].min())
    ends[fell] = lives[fell]
    return np.asarray(read >= np.repeat(ends, counts))


def _is_well_above_zero(sizes: Floats) -> bool:
    """By the size of its readings, or else by their last digit, as when a falling signal has ended on a baseline."""
    if np.isnan(sizes[-1]):
        return True
    steps = np.abs(np.diff(sizes))
    return bool(sizes[-1] > min(0.2 * np.nanmedian(sizes), 5 * steps[steps > 0].min(initial=np.inf)))


def _is_far_from_zero(sizes: Floats) -> bool:
    """Neither its trend nor its noise could have taken it there in one read."""
    falls = -np.diff(sizes[-6:])
    return len(sizes) > 2 and _is_well_above_zero(sizes) and not sizes[-1] <= 3 * falls[falls > 0].max(initial=0)
