"""Threads for work that may hang.

In a `ThreadPoolExecutor` such work would starve later calls and block the process's exit. These
threads are daemons, and there is always one more.
"""

import contextvars
import os
import threading
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from queue import Empty, SimpleQueue
from typing import Any, TypeVar, cast

T = TypeVar("T")

_IDLE_SECONDS = 30


class _Workers:
    def __init__(self) -> None:
        self.forget()

    def forget(self) -> None:
        self._jobs: SimpleQueue[Callable[[], None]] = SimpleQueue()
        self._idle: SimpleQueue[None] = SimpleQueue()  # one item a thread; a `Semaphore` is slower

    def start(self, job: Callable[[], None]) -> None:
        if not self._take_idle():
            threading.Thread(target=self._serve, name="surefoot-worker", daemon=True).start()
        self._jobs.put(job)

    def _take_idle(self) -> bool:
        try:
            self._idle.get_nowait()
        except Empty:
            return False
        return True

    def _serve(self) -> None:
        while True:
            try:
                self._jobs.get(timeout=_IDLE_SECONDS)()
            except Empty:
                if self._take_idle():  # otherwise a job is on its way
                    return
            else:
                self._idle.put(None)


_workers = _Workers()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_workers.forget)  # a child has none of the threads


def spawn(function: Callable[[], T]) -> Future[T]:
    """Start `function` at once, in a copy of the caller's context."""
    job, future = _job(partial(contextvars.copy_context().run, function))
    _workers.start(job)
    return future


def wait_for(function: Callable[[], T], waits: Iterable[float | None]) -> T:
    """Like `spawn(function).result()`, but cheaper. `waits` gives each timeout, and then raises."""
    outcomes: SimpleQueue[tuple[Any, BaseException | None]] = SimpleQueue()
    work = partial(contextvars.copy_context().run, function)
    _workers.start(lambda: outcomes.put(_outcome(work)))
    for seconds in waits:
        with suppress(Empty):
            result, error = outcomes.get(timeout=seconds)
            break
    if error is not None:
        raise error
    return cast(T, result)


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
        result, error = _outcome(function)
        if error is None:
            future.set_result(result)
        else:
            future.set_exception(error)

    return job, future


def _outcome(function: Callable[[], Any]) -> tuple[Any, BaseException | None]:
    try:
        return function(), None
    except StopIteration:  # asyncio cannot carry this one, and would wait for ever
        return None, RuntimeError("function raised StopIteration")
    except BaseException as error:
        return None, error
