"""Running a kernel over many draws, on every core when there is enough to do."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import pairwise

import numpy as np
from numba import int64
from numpy.typing import ArrayLike

from halfmax.arrays import Floats
from halfmax.engine.native import (
    FLOATS,
    Kernel,
    Pointer,
    Record,
    address_of,
    after,
    as_python_function,
    call,
    kernel,
    raise_deferred,
)

# About a millisecond of work: below it, starting threads costs more than it saves.
_READINGS_PER_THREAD = 100_000


_is_one_of_many = False


def keep_to_one_core() -> None:
    """For a process that works beside one on every other core."""
    global _is_one_of_many
    _is_one_of_many = True


def cores() -> int:
    return 1 if _is_one_of_many else getattr(os, "process_cpu_count", os.cpu_count)() or 1


@kernel(int64, int64, int64, int64, FLOATS, int64, FLOATS, FLOATS, int64)
def _each_row(
    function: int,
    record: int,
    task: int,
    count: int,
    rows: Pointer,
    row_width: int,
    results: Pointer,
    details: Pointer,
    detail_width: int,
) -> float:
    for row in range(count):
        results[row] = call(function, (record, task, after(rows, row * row_width), after(details, row * detail_width)))
    return 0.0


@cache
def _runner() -> Callable[..., float]:
    return as_python_function(_each_row, 9)


def sweep(
    function: Kernel, record: Record, task: int, draws: ArrayLike, *, width: int, detail_width: int, readings: int
) -> tuple[Floats, Floats]:
    """Call `function(record, task, draw, details)` for each draw of `width` numbers, along the last axis.

    Gives what each call returned and what it wrote to `details`. `readings` measures the work of one call.
    """
    draws = np.asarray(draws, dtype=float)
    if draws.shape[-1:] != (width,):
        raise ValueError(f"Each draw must hold {width} numbers, along the last axis; the shape is {draws.shape}.")
    rows = np.ascontiguousarray(draws).reshape(-1, width)
    results, details = np.empty(len(rows)), np.empty((len(rows), detail_width))
    run, address = _runner(), function.address

    def fill(span: tuple[int, int]) -> None:
        first, last = span
        arrays = rows[first:].ctypes.data, width, address_of(results[first:]), address_of(details[first:])
        run(address, record.address, task, last - first, *arrays, detail_width)

    threads = min(len(rows), len(rows) * readings // _READINGS_PER_THREAD)
    if threads > 1 and (threads := min(threads, cores())) > 1:
        with ThreadPoolExecutor(threads) as pool:
            list(pool.map(fill, pairwise(np.linspace(0, len(rows), threads + 1).astype(int).tolist())))
    else:
        fill((0, len(rows)))
    raise_deferred()
    return results.reshape(draws.shape[:-1]), details.reshape(*draws.shape[:-1], detail_width)
