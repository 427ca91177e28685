"""Who fits a batch: this process, others on this machine, or a Dask cluster. Outcomes come in the series' order."""

import multiprocessing
import shlex
import sys
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor, Future
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from importlib.metadata import version

from halfmax.engine.sweeps import cores
from halfmax.errors import InputError, quote
from halfmax.inference.sample import Progress
from halfmax.workflow.batches.fitting import Outcome, Wanted, fit_each, not_fitted, prepare_worker
from halfmax.workflow.batches.series import Series

MAX_WORKERS = 1024
# Seconds. Starting workers takes about one, and a chunk is what an interruption can lose of each worker's time.
_WORTH_WORKERS, _CHUNK = 2.5, 0.25
_LONGEST_CHUNK, _CHUNKS_AHEAD = 200, 4
_CRASHED = "The process that fitted it stopped, perhaps for want of memory. Try it alone, or with fewer draws."


@dataclass(frozen=True)
class Where:
    """The address of a Dask `scheduler`, or else how many `workers` to start here; by default one for each core."""

    workers: int | None = None
    scheduler: str | None = None

    def __post_init__(self) -> None:
        if self.workers is not None and not (isinstance(self.workers, int) and 0 < self.workers <= MAX_WORKERS):
            raise InputError(f"--workers is {quote(self.workers)}. Give a whole number from 1 to {MAX_WORKERS:,}.")
        if self.workers and self.scheduler:
            raise InputError("A cluster has its own workers. Give --workers or --scheduler, and not both.")


@dataclass(frozen=True)
class _Pool:
    """`executor` gives one that works, also after a `crash`."""

    executor: Callable[[], Executor]
    size: Callable[[], int]
    crash: type[Exception]


def outcomes(series: Sequence[Series], wanted: Wanted, where: Where, progress: Progress) -> Iterator[Outcome]:
    """Unless told where, it starts here, and calls in workers once the rest looks like taking long enough."""
    waiting = deque(series)
    times: list[float] = []
    # A daemon, as in a pool of the caller's own, may not have children.
    workers = 1 if multiprocessing.current_process().daemon else where.workers or cores()
    while waiting and not where.scheduler and (workers == 1 or not (where.workers or _is_long(times, len(waiting)))):
        [outcome] = fit_each([waiting.popleft()], wanted, progress)
        times = [*times[-4:], outcome.seconds] if outcome.seconds else times
        yield outcome
    if waiting:
        place: AbstractContextManager[_Pool]
        place = _cluster(where.scheduler) if where.scheduler else _processes(min(workers, len(waiting)))
        with place as pool:
            yield from _shared_out(pool, waiting, wanted, min(times, default=_CHUNK))


def _is_long(times: list[float], left: int) -> bool:
    """The first fit of a process also loads its kernels, so a quick one says little alone."""
    is_known = len(times) > 1 or sum(times) > _WORTH_WORKERS
    return left > 1 and is_known and min(times) * left > _WORTH_WORKERS


def _shared_out(pool: _Pool, waiting: deque[Series], wanted: Wanted, seconds: float) -> Iterator[Outcome]:
    """Few chunks are under way at once, so that memory doesn't grow with the batch."""
    running: deque[tuple[list[Series], Future[list[Outcome]]]] = deque()
    while waiting or running:
        size = pool.size()
        while waiting and len(running) < _CHUNKS_AHEAD * size:
            count = max(1, min(int(_CHUNK / seconds), _LONGEST_CHUNK, len(waiting) // (2 * size)))
            chunk = [waiting.popleft() for _ in range(count)]
            running.append((chunk, _submitted(pool, chunk, wanted)))
        try:
            found = running[0][1].result()
        except pool.crash:
            # With nothing else under way, a further crash can only be the fault of the series that is tried.
            for chunk, future in running:
                yield from future.result() if future.exception() is None else _one_by_one(pool, chunk, wanted)
            running.clear()
            continue
        running.popleft()
        seconds = max(sum(each.seconds for each in found) / len(found), _CHUNK / _LONGEST_CHUNK, seconds / 4)
        yield from found


def _submitted(pool: _Pool, chunk: list[Series], wanted: Wanted) -> Future[list[Outcome]]:
    try:
        return pool.executor().submit(fit_each, chunk, wanted)
    except pool.crash as error:
        (failed := Future[list[Outcome]]()).set_exception(error)
        return failed


def _one_by_one(pool: _Pool, chunk: list[Series], wanted: Wanted) -> Iterator[Outcome]:
    for series in chunk:
        try:
            yield from _submitted(pool, [series], wanted).result()
        except pool.crash:
            yield not_fitted(series.name, _CRASHED)


@contextmanager
def _processes(count: int) -> Iterator[_Pool]:
    """loky starts them alike on every system, and without running the caller's script again."""
    from loky import get_reusable_executor

    def executor() -> Executor:
        return get_reusable_executor(count, timeout=5, initializer=prepare_worker, env={"OPENBLAS_NUM_THREADS": "1"})

    try:
        yield _Pool(executor, lambda: count, BrokenExecutor)
    finally:
        executor().shutdown(kill_workers=True)  # type: ignore[call-arg]


@contextmanager
def _cluster(address: str) -> Iterator[_Pool]:
    """The scheduler gives the work of a worker that dies to another."""
    try:
        from distributed import Client, KilledWorker
    except ImportError:
        command = shlex.join([sys.executable, "-m", "pip", "install", "dask[distributed]"])
        raise InputError(f"--scheduler needs the extra halfmax[dask]. Install what it adds with: {command}") from None
    try:
        client = Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError):
        raise InputError(f"No Dask scheduler answers at {quote(address)}. Give the address that it printed.") from None
    with client, client.get_executor(pure=False) as executor:
        try:
            _check_version(executor)
            yield _Pool(lambda: executor, lambda: max(1, len(client.nthreads())), KilledWorker)
        finally:
            executor.shutdown(wait=False)


def _check_version(executor: Executor) -> None:
    """This waits for a first worker, as a cluster's queue may make it."""
    try:
        theirs = executor.submit(version, "halfmax").result()
    except ImportError:
        theirs = "none"
    if theirs != (ours := version("halfmax")):
        raise InputError(f"This is halfmax {ours}, and the cluster's workers have {theirs}. Install the same there.")
