"""One body of logic for sync and async callers.

Logic that waits is written once, as a coroutine that does all its waiting through a `Runner`.
`ASYNC` waits on the event loop. `BLOCKING` never suspends, so `run_blocking` can take the
coroutine to its end with no event loop at all.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable, Coroutine
from concurrent import futures
from typing import Any, Protocol, TypeVar

from surefoot.common.workers import spawn

T = TypeVar("T")


class DeadlineExceeded(TimeoutError):
    """Work outlasted its wall-clock deadline. If it runs on a thread, it may still be running."""

    def __init__(self, seconds: float) -> None:
        super().__init__(f"no result within {seconds:g} s")


class Runner(Protocol):
    async def call(
        self,
        blocking: Callable[[], T] | None,
        awaitable: Callable[[], Awaitable[T]] | None = None,
        *,
        deadline: float | None = None,
    ) -> T:
        """Do work given in its blocking form, its awaitable form or both, within `deadline` s."""

    async def sleep(self, seconds: float) -> None: ...


class _Blocking:
    async def call(
        self,
        blocking: Callable[[], T] | None,
        awaitable: Callable[[], Awaitable[T]] | None = None,
        *,
        deadline: float | None = None,
    ) -> T:
        if blocking is None:
            # On a thread, because the caller's may already have a running loop.
            work = spawn(lambda: asyncio.run(ASYNC.call(None, awaitable, deadline=deadline)))
        elif deadline is None:
            return blocking()
        else:
            work = spawn(blocking)
        if deadline is not None and not futures.wait([work], deadline).done:
            raise DeadlineExceeded(deadline)
        return work.result()

    async def sleep(self, seconds: float) -> None:
        time.sleep(seconds)  # noqa: ASYNC251


class _Async:
    async def call(
        self,
        blocking: Callable[[], T] | None,
        awaitable: Callable[[], Awaitable[T]] | None = None,
        *,
        deadline: float | None = None,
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
            done, _ = await asyncio.wait([work], timeout=deadline)
        except asyncio.CancelledError as cancelled:
            work.cancel(*cancelled.args)
            raise
        if not done:
            work.cancel()
            raise DeadlineExceeded(deadline)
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
