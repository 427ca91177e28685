"""Choosing wells jointly: one by one given the others, and then each again given all the rest."""

from typing import Protocol

import numpy as np

from halfmax.arrays import Floats

_PASSES = 2
# As a share of the gap between the best candidate and the worst.
_FOR_LESS_WORK = 0.06


class Experiments(Protocol):
    """Simulated experiments with a number of slots, each empty or holding wells at one candidate."""

    def fill(self, slot: int, candidate: int | None) -> None: ...

    def left_with(self, slot: int) -> Floats | None:
        """For each candidate, the expected entropy left if it filled this empty slot. None if that can't be told."""


def chosen(experiments: Experiments, slots: int) -> list[int] | None:
    """The candidate in each slot."""
    picks: list[int] = [-1] * slots
    unchanged = 0
    for turn in range(slots * (1 + _PASSES)):
        slot = turn % slots
        experiments.fill(slot, None)
        if (left := experiments.left_with(slot)) is None:
            return None
        # A concentration that is made up anyway is less work than a new one that is hardly better.
        taken = np.isin(np.arange(len(left)), np.delete(picks, slot))
        best = int(np.argmin(left - _FOR_LESS_WORK * np.ptp(left) * taken))
        unchanged, picks[slot] = unchanged + 1 if best == picks[slot] else 1, best
        experiments.fill(slot, best)
        if unchanged == slots:
            break
    return picks
