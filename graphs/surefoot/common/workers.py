"""Threads for work that may hang.

In a `ThreadPoolExecutor` such work would starve later calls and block the process's exit. These
threads are daemons, and there is always one more.
"""

import contextvars
import os
import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from queue import Empty, SimpleQueue
from typing import TypeVar

T = TypeVar("T")

_IDLE_SECONDS = 30


class _Workers:
    def __init__(self) -> None:
        self.forget()

    def forget(self) -> None:
        self._jobs: SimpleQueue[Callable[[], None]] = SimpleQueue()
        self._idle = threading.Semaphore(0)

    def start(self, job: Callable[[], None]) -> None:
        if not self._idle.acquire(blocking=False):
            threading.Thread(target=self._serve, name="surefoot-worker", daemon=True).start()
        self._jobs.put(job)

    def _serve(self) -> None:
        while True:
            try:
                self._jobs.get(timeout=_IDLE_SECONDS)()
            except Empty:
                if self._idle.acquire(blocking=False):  # otherwise a job is on its way
                    return
            else:
                self._idle.release()


_workers = _Workers()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_workers.forget)  # a child has none of the threads


def spawn(function: Callable[[], T]) -> Future[T]:
    """Start `function` at once, in a copy of the caller's context."""
    job, future = _job(partial(contextvars.copy_context().run, function))
    _workers.start(job)
    return future


class InOrder:
    """Runs functions one after another, and holds a worker only while there are any."""

    def __init__(self) -> None:
        self._jobs: deque[Callable[[], None]] = deque()
        self._lock = threading.Lock()

    def add(self, function: Callable[[], T]) -> Future[T]:
        job, future = _job(function)
        with self._lock:
            self._jobs.append(job)
            is_first = len(self._jobs) == 1
        if is_first:
            _workers.start(self._drain)
        return future

    def _drain(self) -> None:
        while True:
            self._jobs[0]()
            with self._lock:
                self._jobs.popleft()
                if not self._jobs:
                    return


def _job(function: Callable[[], T]) -> tuple[Callable[[], None], Future[T]]:
    future: Future[T] = Future()
    future.set_running_or_notify_cancel()

    def job() -> None:
        try:
            future.set_result(function())
        except StopIteration:  # asyncio cannot carry this one, and would wait for ever
            future.set_exception(RuntimeError("function raised StopIteration"))
        except BaseException as error:
            future.set_exception(error)

    return job, future
