"""One body of logic for sync and async callers.

Logic that waits is written once, as a coroutine that does all its waiting through a `Runner`.
`ASYNC` waits on the event loop. `BLOCKING` never suspends, so `run_blocking` can take the
coroutine to its end with no event loop at all.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable, Coroutine, Iterator
from contextvars import ContextVar
from typing import Any, Protocol, TypeVar

from surefoot.common.workers import spawn, wait_for

T = TypeVar("T")


class DeadlineExceeded(TimeoutError):
    """Work outlasted its wall-clock deadline. If it runs on a thread, it may still be running."""

    def __init__(self, seconds: float) -> None:
        super().__init__(f"no result within {seconds:g} s")


class Deadline:
    """A time limit that the work itself can push back, for as long as it makes progress."""

    def __init__(self, seconds: float) -> None:
        self.renew(seconds)

    def renew(self, seconds: float) -> None:
        self.seconds, self._at = seconds, time.monotonic() + seconds

    def waits(self) -> Iterator[float]:
        """How long to wait each time, and then an error once the time is up."""
        while (left := self._at - time.monotonic()) > 0:
            yield min(left, self.seconds / 4)  # a renewal may also bring the deadline closer
        raise DeadlineExceeded(self.seconds)


tool_deadline: ContextVar[Deadline | None] = ContextVar("surefoot_tool_deadline", default=None)
"""That of the running tool call, for a tool that has to wait for its turn before it can start."""


def _waits(deadline: float | Deadline) -> Iterator[float]:
    return (deadline if isinstance(deadline, Deadline) else Deadline(deadline)).waits()


class Runner(Protocol):
    async def call(
        self,
        blocking: Callable[[], T] | None,
        awaitable: Callable[[], Awaitable[T]] | None = None,
        *,
        deadline: float | Deadline | None = None,
    ) -> T:
        """Do work given in its blocking form, its awaitable form or both, within `deadline` s."""

    async def sleep(self, seconds: float) -> None: ...


class _Blocking:
    async def call(
        self,
        blocking: Callable[[], T] | None,
        awaitable: Callable[[], Awaitable[T]] | None = None,
        *,
        deadline: float | Deadline | None = None,
    ) -> T:
        if blocking is not None and deadline is None:
            return blocking()
        # An awaitable needs a thread too, because the caller's may already have a running loop.
        work = blocking or (lambda: asyncio.run(ASYNC.call(None, awaitable, deadline=deadline)))
        return wait_for(work, [None] if deadline is None else _waits(deadline))

    async def sleep(self, seconds: float) -> None:
        time.sleep(seconds)  # noqa: ASYNC251


class _Async:
    async def call(
        self,
        blocking: Callable[[], T] | None,
        awaitable: Callable[[], Awaitable[T]] | None = None,
        *,
        deadline: float | Deadline | None = None,
    ) -> T:
        if awaitable is not None:
            pending = awaitable()
        else:
            assert blocking is not None
            pending = asyncio.wrap_future(spawn(blocking))
        if deadline is None:
            return await pending
        # Not `asyncio.timeout`, which would wait for work that ignores its cancellation.
        work = asyncio.ensure_future(pending if awaitable is None else _without_exit(pending))
        try:
            for seconds in _waits(deadline):
                await asyncio.wait([work], timeout=seconds)
                if work.done():
                    break
        except asyncio.CancelledError as cancelled:
            work.cancel(*cancelled.args)
            raise
        except DeadlineExceeded:
            work.cancel()
            raise
        return work.result()

    async def sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds)


async def _without_exit(pending: Awaitable[T]) -> T:
    """Raised in a task, a `SystemExit` would stop the whole event loop."""
    try:
        return await pending
    except SystemExit as error:
        raise RuntimeError(f"SystemExit: {error}") from error


BLOCKING: Runner = _Blocking()
ASYNC: Runner = _Async()


def run_blocking(coroutine: Coroutine[Any, Any, T]) -> T:
    """Run a coroutine that waits only through `BLOCKING`."""
    try:
        coroutine.send(None)
    except StopIteration as finished:
        result: T = finished.value
        return result
    coroutine.close()
    raise RuntimeError("A coroutine that was run without an event loop tried to suspend.")


def running_loop() -> asyncio.AbstractEventLoop | None:
    try:
        return asyncio.get_running_loop()
    except RuntimeError:
        return None
