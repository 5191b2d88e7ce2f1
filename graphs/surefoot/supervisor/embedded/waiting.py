"""Turns on one thread of conversation run one after another, in the order of their calls.

The callers may be on any thread or event loop. A stream moves only as it is read, so one that
its reader has left would hold the others up for ever. The next in line therefore has it run to
its end, and its reader, if it comes back, gets the rest from a buffer.
"""

import asyncio
import threading
import time
from collections import deque
from collections.abc import AsyncGenerator, Callable, Generator, Hashable, Iterator
from concurrent import futures
from contextlib import aclosing, closing, contextmanager
from typing import Any, TypeVar

from surefoot.common.concurrency import running_loop
from surefoot.common.workers import spawn

T = TypeVar("T")

PATIENCE = 1.0  # seconds for which a stream may go unread while another call waits

_END: Any = object()
_lines: dict[Hashable, list["_Place"]] = {}
_lock = threading.RLock()  # the garbage collector may close a stream while this is held


class _Place:
    """A call's place in the line for one conversation. `loop` is that of an async call."""

    def __init__(
        self, key: Hashable, loop: asyncio.AbstractEventLoop | None, finish: Callable[[], object]
    ) -> None:
        self.is_first = futures.Future[None]()
        self.is_first.set_running_or_notify_cancel()  # so that a waiter cannot cancel it
        self.is_dropped = False
        self._key, self._loop, self._finish = key, loop, finish
        self._unread_since: float | None = None

    @contextmanager
    def in_line(self) -> Iterator[None]:
        try:
            with _lock:
                _lines.setdefault(self._key, []).append(self)
                self._admit_first()
            yield
        finally:
            self._leave()

    @contextmanager
    def unread(self) -> Iterator[None]:
        self._unread_since = time.monotonic()
        yield
        self._unread_since = None

    def hurry_first(self) -> None:
        """Having waited, see to it that the call at the front of the line can end."""
        with _lock:
            first = _lines.get(self._key, [self])[0]
        since, loop = first._unread_since, first._loop
        is_left = since is not None and time.monotonic() - since >= PATIENCE
        we_block_it = loop is not None and self._loop is None and loop is running_loop()
        if we_block_it and since is None:
            raise RuntimeError(
                "This call would block the event loop on which an earlier turn of the same thread "
                "is running. Use the async method."
            )
        if loop and (not loop.is_running() or we_block_it):
            first.is_dropped = True  # nothing can move it
            first._leave()
        elif is_left:
            first._unread_since = None
            first._finish()

    def _leave(self) -> None:
        with _lock:
            if self in (line := _lines.get(self._key, [])):
                line.remove(self)
                self._admit_first()

    def _admit_first(self) -> None:
        if not (line := _lines.get(self._key)):
            _lines.pop(self._key, None)
        elif not line[0].is_first.done():
            line[0].is_first.set_result(None)


def in_turn(key: Hashable, stream: Generator[T, None, None]) -> Generator[T, None, None]:
    """`stream`, which starts once the earlier streams under the same key have ended."""

    def admitted() -> Generator[T, None, None]:
        with place.in_line(), closing(stream):
            while not futures.wait([place.is_first], PATIENCE).done:
                place.hurry_first()
            yield from stream

    def finish() -> None:
        with reading:
            try:
                buffer.extend(source)
            except Exception as error:
                buffer.append(error)

    place, source = _Place(key, None, lambda: spawn(finish)), admitted()
    buffer, reading = deque[T | Exception](), threading.Lock()
    try:
        while True:
            with reading:
                part = buffer.popleft() if buffer else next(source, _END)
            if part is _END:
                return
            if isinstance(part, Exception):
                raise part
            with place.unread():
                yield part
    finally:
        if reading.acquire(blocking=False):  # otherwise `finish` is taking it to its end
            source.close()
            reading.release()


async def ain_turn(key: Hashable, stream: AsyncGenerator[T, None]) -> AsyncGenerator[T, None]:
    async def admitted() -> AsyncGenerator[T, None]:
        with place.in_line():
            is_first = asyncio.wrap_future(place.is_first)
            while not (place.is_first.done() or place.is_dropped):
                if not (await asyncio.wait([is_first], timeout=PATIENCE))[0]:
                    place.hurry_first()
            async with aclosing(stream):
                while not place.is_dropped:
                    if (part := await anext(stream, _END)) is _END:
                        return
                    yield part
        raise RuntimeError("Another turn took over the thread while this event loop stood still.")

    async def finish() -> None:
        async with reading:
            try:
                async for part in source:
                    buffer.append(part)
            except Exception as error:
                buffer.append(error)

    loop, finishing = asyncio.get_running_loop(), list[futures.Future[None]]()
    place = _Place(
        key, loop, lambda: finishing.append(asyncio.run_coroutine_threadsafe(finish(), loop))
    )
    source, buffer, reading = admitted(), deque[T | Exception](), asyncio.Lock()
    try:
        while True:
            async with reading:
                part = buffer.popleft() if buffer else await anext(source, _END)
            if part is _END:
                return
            if isinstance(part, Exception):
                raise part
            with place.unread():
                yield part
    finally:
        for task in finishing:
            task.cancel()
        async with reading:
            await source.aclose()
