"""A kernel that takes a point most of the way up to its peak, by BFGS.

For a small problem each step of a climb in Python costs a hundred times what the density does.
"""

import math

from numba import int64

from halfmax.engine.density import POSTERIOR
from halfmax.engine.native import FLOATS, Pointer, Struct, after, allocate, call, inlined, kernel, release
from halfmax.engine.scoring import GRADIENT

_STEPS, _HALVINGS = 200, 30
# No coordinate moves further in one step, so that a climb stays on the hill that it started from.
_LONGEST_STEP = 1.0
_FIRST_WIDTH, _LEAST_GAIN = 0.1, 1e-8


@inlined
def _dot(one: Pointer, other: Pointer, size: int) -> float:
    total = 0.0
    for item in range(size):
        total += one[item] * other[item]
    return total


@kernel(POSTERIOR, int64, FLOATS, FLOATS)
def ascend(record: Struct, held: int, start: Pointer, point: Pointer) -> float:
    """Writes where it got to, and returns the log density there. The position `held`, if any, stays as it is."""
    size = record.size
    slope = allocate(size * (size + 5), 8)
    trial, change, move = after(slope, size), after(slope, 2 * size), after(slope, 3 * size)
    bent, inverse = after(slope, 4 * size), after(slope, 5 * size)
    for i in range(size):
        point[i], inverse[i * size + i] = start[i], 0.0 if i == held else _FIRST_WIDTH**2
    height = call(record.density, (record, GRADIENT, point, slope))
    for _ in range(_STEPS if height > -math.inf else 0):
        length = 1.0
        for i in range(size):
            move[i] = _dot(after(inverse, i * size), slope, size)
            length = _LONGEST_STEP / abs(move[i]) if length * abs(move[i]) > _LONGEST_STEP else length
        promised, reached = _dot(move, slope, size), -math.inf
        for _halving in range(_HALVINGS if promised > _LEAST_GAIN else 0):
            for i in range(size):
                trial[i] = point[i] + length * move[i]
            reached = call(record.density, (record, GRADIENT, trial, change))
            if reached > height + 1e-4 * length * promised:
                break
            length /= 2
        if not reached > height:
            break
        height = reached
        for i in range(size):
            point[i], move[i], slope[i], change[i] = trial[i], length * move[i], change[i], slope[i] - change[i]
        curving = _dot(move, change, size)
        for i in range(size):
            bent[i] = _dot(after(inverse, i * size), change, size)
        stretch = (1 + _dot(bent, change, size) / curving) / curving
        for i in range(size):
            for j in range(size):
                if curving > 0:
                    inverse[i * size + j] += (
                        stretch * move[i] * move[j] - (bent[i] * move[j] + move[i] * bent[j]) / curving
                    )
                elif length == 1:
                    # The slope grew steeper, so longer steps are safe.
                    inverse[i * size + j] *= 2
    release(slope)
    return height
