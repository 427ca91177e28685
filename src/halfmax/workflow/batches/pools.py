"""Who fits a batch: this process, others on this machine, or a Dask cluster. Outcomes come in the series' order."""

import gc
import logging
import multiprocessing
import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import BrokenExecutor, CancelledError, Executor, Future, wait
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from importlib.metadata import version
from importlib.util import find_spec
from multiprocessing.connection import Connection
from typing import Any

from halfmax.engine.sweeps import cores, keep_to_one_core
from halfmax.errors import InputError, quote
from halfmax.inference.sample import Progress
from halfmax.system import command_line
from halfmax.workflow.batches.fitting import Outcome, Wanted, fit_each, not_fitted
from halfmax.workflow.batches.series import Series
from halfmax.workflow.batches.where import Where
from halfmax.workflow.opening import Job

# Seconds. Starting workers takes about one, and a chunk is what an interruption can lose of each worker's time.
_WORTH_WORKERS, _CHUNK = 2.5, 0.25
_LONGEST_CHUNK, _CHUNKS_AHEAD = 200, 4
# Seconds for which a scheduler is waited for.
_PATIENCE = 10
_CRASHED = "The process that fitted it stopped, perhaps for want of memory. Try it alone, or with fewer draws."


@dataclass(frozen=True)
class _Pool:
    """After a `crash`, it takes work again once it is `mended`."""

    executor: Callable[[], Executor]
    mended: Callable[[], None]
    size: Callable[[], int]
    crash: type[Exception]


def outcomes(series: Sequence[Series], wanted: Wanted, where: Where, progress: Progress) -> Generator[Outcome]:
    """Unless told where, it starts here, and calls in workers once the rest looks like taking long enough."""
    waiting = deque(series)
    times: list[float] = []
    # A daemon, as in a pool of the caller's own, may not have children.
    workers = 1 if multiprocessing.current_process().daemon else where.workers or cores()
    while waiting and not where.scheduler and (workers == 1 or not (where.workers or _is_long(times, len(waiting)))):
        [outcome] = fit_each(_jobs([waiting.popleft()]), wanted, progress)
        times = [*times[-4:], outcome.seconds] if outcome.seconds else times
        yield outcome
    if waiting:
        place: AbstractContextManager[_Pool]
        place = _cluster(where.scheduler) if where.scheduler else _processes(min(workers, len(waiting)))
        with place as pool:
            yield from _shared_out(pool, waiting, wanted, min(times, default=_CHUNK))


def _jobs(chunk: list[Series]) -> dict[str, Job | str]:
    return {each.name: each.job() for each in chunk}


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
            wait([future for _, future in running])
            pool.mended()
            for chunk, future in running:
                yield from future.result() if future.exception() is None else _one_by_one(pool, chunk, wanted)
            running.clear()
            continue
        running.popleft()
        seconds = max(sum(each.seconds for each in found) / len(found), _CHUNK / _LONGEST_CHUNK, seconds / 4)
        yield from found


def _submitted(pool: _Pool, chunk: list[Series], wanted: Wanted) -> Future[list[Outcome]]:
    try:
        return pool.executor().submit(fit_each, _jobs(chunk), wanted)
    except pool.crash as error:
        (failed := Future[list[Outcome]]()).set_exception(error)
        return failed


def _one_by_one(pool: _Pool, chunk: list[Series], wanted: Wanted) -> Iterator[Outcome]:
    for series in chunk:
        try:
            yield from _submitted(pool, [series], wanted).result()
        except pool.crash:
            pool.mended()
            yield not_fitted(series.name, _CRASHED)


@contextmanager
def _processes(count: int) -> Iterator[_Pool]:
    """loky starts them alike on every system, and without running the caller's script again."""
    from loky import ProcessPoolExecutor

    executors: list[Any] = []
    theirs, ours = multiprocessing.Pipe(duplex=False)

    def start() -> None:
        if executors:
            executors.pop().shutdown(kill_workers=True)
        blas = {"OPENBLAS_NUM_THREADS": "1"}
        executors.append(ProcessPoolExecutor(count, initializer=_prepare_worker, initargs=(theirs,), env=blas))

    def mended() -> None:
        start()
        if executors[0].submit(int).exception():
            raise InputError("No worker process can start here, perhaps for want of memory. Try --workers 1.")

    with theirs, ours:
        start()
        try:
            yield _Pool(lambda: executors[0], mended, lambda: count, BrokenExecutor)
        finally:
            for executor in executors:
                executor.shutdown(kill_workers=True)


def _prepare_worker(parent: Connection) -> None:
    # Ctrl-C reaches every process of a terminal, and it is for the parent to answer.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with, args=(parent,), daemon=True).start()
    keep_to_one_core()
    # Imports make most of the objects, and they all stay.
    gc.freeze()
    gc.set_threshold(50_000)


def _end_with(parent: Connection) -> None:
    """The pipe closes even if the parent was killed, and could tell no one."""
    with suppress(EOFError, OSError):
        parent.recv()
    os._exit(1)


@contextmanager
def _cluster(address: str) -> Iterator[_Pool]:
    """The scheduler gives the work of a worker that dies to another."""
    try:
        from distributed import Client, KilledWorker
    except ImportError:
        command = _install_command("dask[distributed]")
        raise InputError(f"--scheduler needs the extra halfmax[dask]. Install what it adds with: {command}") from None
    try:
        client = Client(address, timeout=_PATIENCE, set_as_default=False)
    except (OSError, ValueError):
        raise InputError(f"No Dask scheduler answers at {quote(address)}. Give the address that it printed.") from None
    with _silenced("distributed.client"), client, client.get_executor(pure=False) as executor:
        try:
            _check_version(executor)
            yield _Pool(lambda: executor, lambda: None, lambda: max(1, len(client.nthreads())), KilledWorker)
        except (CancelledError, OSError, RuntimeError):
            raise InputError(f"The scheduler at {quote(address)} stopped answering.") from None
        finally:
            executor.shutdown(wait=False)


def _install_command(package: str) -> str:
    """An environment that uv made has no pip."""
    if find_spec("pip"):
        return command_line(sys.executable, "-m", "pip", "install", package)
    return command_line("uv", "pip", "install", "--python", sys.executable, package)


@contextmanager
def _silenced(name: str) -> Iterator[None]:
    """A client that has lost its scheduler logs tracebacks, where one sentence says it."""
    logger = logging.getLogger(name)
    before, logger.disabled = logger.disabled, True
    try:
        yield
    finally:
        logger.disabled = before


def _check_version(executor: Executor) -> None:
    """This waits for a first worker, as a cluster's queue may make it."""
    try:
        theirs = executor.submit(version, "halfmax").result()
    except ImportError:
        theirs = "none"
    if theirs != (ours := version("halfmax")):
        raise InputError(f"This is halfmax {ours}, and the cluster's workers have {theirs}. Install the same there.")
