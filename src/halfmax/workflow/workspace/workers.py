"""Processes that stand ready with the engine loaded, so that work starts at once, and stops when one is killed."""

import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from multiprocessing.connection import Connection
from typing import Any

from halfmax.errors import InputError
from halfmax.workflow.workspace.drafts import Fault, FieldError

READY_WORKERS, MOST_WORKERS = 2, 6
_LEAST_PAUSE = 0.05


def unexpected(error: BaseException) -> str:
    return f"halfmax ran into a fault of its own ({type(error).__name__}: {str(error)[:200]}). What you typed is kept."


class Teller:
    """How work in a worker says where it stands."""

    def __init__(self, connection: Connection) -> None:
        self._connection, self._stage, self._told, self._lock = connection, "", 0.0, threading.Lock()

    def progress(self, stage: str, share: float) -> None:
        if stage != self._stage or time.monotonic() - self._told > _LEAST_PAUSE:
            self._stage, self._told = stage, time.monotonic()
            self.send(stage=stage, share=float(share))

    def send(self, **changes: Any) -> None:
        """Each is an attribute of the `Task`."""
        with self._lock:
            self._connection.send(changes)


def _work(connection: Connection, warm_ups: Sequence[Callable[[], object]]) -> None:
    # Ctrl-C reaches every process of a terminal, and it is for the server to answer.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    teller, waiting = Teller(connection), list(warm_ups)
    with suppress(EOFError, OSError):
        while True:
            while waiting and not connection.poll():
                # Real work that fails in the same way will say so.
                with suppress(Exception):
                    waiting.pop(0)()
            function, arguments, cause = connection.recv()
            try:
                teller.send(value=function(teller, *arguments), ended=True)
            except InputError as error:
                teller.send(fault=Fault.of(error, cause), ended=True)
            except Exception as error:
                teller.send(fault=Fault(message=unexpected(error), field=""), ended=True)


def _end_with_parent() -> None:
    """Also if that was killed, and could tell no one."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


class _Worker:
    def __init__(self, warm_ups: Sequence[Callable[[], object]]) -> None:
        context = multiprocessing.get_context("spawn")
        self.connection, theirs = context.Pipe()
        self.process = context.Process(target=_work, args=(theirs, warm_ups), daemon=True)
        self.process.start()
        theirs.close()


@dataclass
class Task:
    """Work in a worker. `answer` may come before the end, and the end brings a `value` or a `fault`."""

    worker: _Worker
    stage: str = "starting"
    share: float = 0.0
    answer: str = ""
    value: Any = None
    fault: Fault | None = None
    ended: bool = False
    cancelled: bool = False
    done: threading.Event = field(default_factory=threading.Event)


class Workers:
    def __init__(self, warm_ups: Sequence[Callable[[], object]] = ()) -> None:
        self._warm_ups, self._lock, self._closed = warm_ups, threading.Lock(), False
        self._idle = [_Worker(warm_ups) for _ in range(READY_WORKERS)]
        self._busy: list[Task] = []

    def start(
        self, function: Callable[..., Any], *arguments: Any, cause: str = "", then: Callable[[Task], None] | None = None
    ) -> Task:
        """`function` gets a `Teller` first. Its errors are laid to the field `cause`, unless they know better."""
        with self._lock:
            if len(self._busy) >= MOST_WORKERS:
                raise InputError(f"{MOST_WORKERS} fits are running already. Wait for one, or cancel it.")
            self._idle = [each for each in self._idle if each.process.is_alive()]
            task = Task(self._idle.pop() if self._idle else _Worker(self._warm_ups))
            self._busy.append(task)
        threading.Thread(target=self._follow, args=(task, (function, arguments, cause), then), daemon=True).start()
        return task

    def call(self, function: Callable[..., Any], *arguments: Any, cause: str = "") -> Any:
        task = self.start(function, *arguments, cause=cause)
        task.done.wait()
        if task.fault:
            raise FieldError(task.fault.message, task.fault.field)
        return task.value

    def cancel(self, task: Task) -> None:
        with self._lock:
            if any(each is task for each in self._busy):
                task.cancelled = True
                task.worker.process.kill()
        task.done.wait()

    def close(self) -> None:
        with self._lock:
            self._closed, idle, busy = True, self._idle, list(self._busy)
            self._idle = []
        for task in busy:
            self.cancel(task)
        for worker in idle:
            worker.process.kill()
            worker.process.join()

    def _follow(self, task: Task, order: object, then: Callable[[Task], None] | None) -> None:
        with suppress(EOFError, OSError):
            task.worker.connection.send(order)
            while not task.ended:
                vars(task).update(task.worker.connection.recv())
        self._release(task)
        if not (task.ended or task.cancelled):
            message = "The calculation stopped unexpectedly, perhaps for want of memory. What you typed is kept."
            task.fault = Fault(message=f"{message} Try again, or with fewer draws.", field="")
        try:
            if then:
                then(task)
        finally:
            task.done.set()

    def _release(self, task: Task) -> None:
        with self._lock:
            self._busy = [each for each in self._busy if each is not task]
            if task.ended and not (task.cancelled or self._closed) and len(self._idle) < READY_WORKERS:
                self._idle.append(task.worker)
                return
            task.worker.process.kill()
            task.worker.process.join()
            if not self._closed and len(self._idle) < READY_WORKERS:
                # The warmest is taken first, from the end.
                self._idle.insert(0, _Worker(self._warm_ups))
