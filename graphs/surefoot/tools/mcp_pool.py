"""The sessions of one MCP server: how many may be open, and which conversation keeps which.

Callers come from many threads and event loops, and a kept session outlives them. So all sessions
live on one event loop of their own, where the code below needs no locks.
"""

import asyncio
import atexit
import math
import os
import threading
import time
from collections.abc import Callable, Hashable
from concurrent import futures
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

from surefoot.common.concurrency import Deadline
from surefoot.tools.mcp_conversation import Conversation, SessionLostError
from surefoot.tools.mcp_file import ServerEntry
from surefoot.tools.mcp_session import NotSentError, Request, Session

T = TypeVar("T")

# The model needs time between two calls, so a session is not taken away as soon as it is idle.
_EVICTED_AFTER = 30
_STUCK_AFTER = 10
_EXIT_SECONDS = 10
_MOST_REMEMBERED = 2000
_ELSEWHERE = "the deployment restarted, or the conversation was moved or copied"


@dataclass
class _Kept:
    session: Session
    told_in: str | None = None
    """The round in which the model was told that the session is lost."""


class Pool:
    def __init__(self, server: str, entry: ServerEntry, loop: asyncio.AbstractEventLoop) -> None:
        self._server, self._entry, self._loop = server, entry, loop
        self._open: set[Session] = set()  # each stays here until its process has ended
        self._kept: dict[Hashable, _Kept] = {}  # the lost ones too, until the model has heard
        self._queue = asyncio.Lock()

    @property
    def is_full(self) -> bool:
        return len(self._open) >= self._entry.session_limit

    async def send(
        self,
        request: Request[T],
        deadline: Deadline | None,
        conversation: Conversation | None = None,
    ) -> T:
        """Make the request, from any event loop, in the conversation's session or in a new one.

        The deadline's seconds are allowed once for getting a session, and again for the request.
        """
        work = self._send(request, deadline, conversation)
        return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(work, self._loop))

    def end(self, conversation: Hashable) -> None:
        def close() -> None:
            if kept := self._kept.pop(conversation, None):
                kept.session.close("its run ended")

        self._loop.call_soon_threadsafe(close)

    async def close(self) -> None:
        for session in {*self._open, *(kept.session for kept in self._kept.values())}:
            session.close("the program ended")
        await asyncio.gather(*(session.task for session in self._open))

    async def _send(
        self, request: Request[T], deadline: Deadline | None, conversation: Conversation | None
    ) -> T:
        seconds = deadline.seconds if deadline else math.inf
        renew = deadline.renew if deadline else lambda _: None
        renew(2 * seconds)  # we give up before the caller does, since we know that nothing was sent
        if conversation:
            return await self._send_in_kept(request, conversation, seconds, renew)
        session = self._new_session(seconds, is_kept=False)
        with session.in_use():
            await self._wait_until_open(session, seconds)
            renew(seconds)
            result = await session.send(request)
        renew(seconds)
        await asyncio.wait([session.task], timeout=min(seconds / 2, _EXIT_SECONDS))
        return result

    async def _send_in_kept(
        self,
        request: Request[T],
        conversation: Conversation,
        seconds: float,
        renew: Callable[[float], None],
    ) -> T:
        kept = self._kept_for(conversation, seconds)
        session, outcome = kept.session, "Not run"
        with session.in_use():
            if not session.was_used:
                await self._wait_until_open(session, seconds)
            elif not session.closed_because:
                await session.check(min(seconds, _STUCK_AFTER))
            if not session.closed_because:
                renew(seconds)
                conversation.session = session.id
                try:
                    return await session.send(request)
                except Exception:
                    if not session.closed_because:
                        raise
                    outcome = "The call was cut short, so the outcome is unknown"
        kept.told_in = conversation.round
        raise SessionLostError(outcome, self._server, session.closed_because)

    def _kept_for(self, conversation: Conversation, seconds: float) -> _Kept:
        """A lost session is returned until the model has heard, so a whole reply is refused."""
        key, known = conversation.key, conversation.session
        kept = self._kept.get(key)
        if kept and kept.session.closed_because:
            if kept.session.was_used and kept.told_in in (None, conversation.round):
                return kept
            del self._kept[key]
            kept = None
        if known and not (kept and kept.session.id == known):
            if kept:
                kept.session.close(_ELSEWHERE)
                kept.told_in = conversation.round
            raise SessionLostError("Not run", self._server, _ELSEWHERE)
        if not kept:
            if len(self._kept) >= _MOST_REMEMBERED:
                lost = [key for key, other in self._kept.items() if other.session.closed_because]
                for old in lost[: len(lost) // 2]:
                    del self._kept[old]
            kept = self._kept[key] = _Kept(self._new_session(seconds, is_kept=True))
        return kept

    def _new_session(self, seconds: float, *, is_kept: bool) -> Session:
        admit = partial(self._admit, min(_EVICTED_AFTER, seconds / 2))
        return Session(self._server, self._entry, admit, is_kept=is_kept)

    async def _admit(self, evicted_after: float, session: Session) -> None:
        """Wait in line for a place. The first in line may take that of the longest idle session."""
        async with self._queue:
            while self.is_full:
                if all(other.is_kept and not other.closed_because for other in self._open):
                    oldest = min(self._open, key=lambda other: other.idle_since or math.inf)
                    if time.monotonic() - (oldest.idle_since or math.inf) >= evicted_after:
                        oldest.close("it was idle, and another conversation needed its place")
                endings = [other.task for other in self._open]
                await asyncio.wait(endings, timeout=0.2, return_when=asyncio.FIRST_COMPLETED)
            self._open.add(session)
            session.task.add_done_callback(lambda _: self._open.discard(session))

    async def _wait_until_open(self, session: Session, seconds: float) -> None:
        if await session.opens_within(seconds):
            return
        if session in self._open:
            raise NotSentError(f"{self._server} was not ready within {seconds:g} s")
        limit = self._entry.session_limit
        raise NotSentError(
            f"{self._server} had no free session for {seconds:g} s, and its limit is {limit:g}"
        )


class _Pools:
    def __init__(self) -> None:
        self.forget()

    def forget(self) -> None:
        self._lock = threading.Lock()
        self._loop: asyncio.AbstractEventLoop | None = None
        self._pools: dict[tuple[str, str], Pool] = {}

    def get(self, server: str, entry: ServerEntry) -> Pool:
        """One pool for each entry, however often its file is read."""
        key = server, entry.model_dump_json()
        if key not in self._pools:
            with self._lock:
                if self._loop is None:
                    self._loop = asyncio.new_event_loop()
                    threading.Thread(
                        target=self._loop.run_forever, name="surefoot-mcp", daemon=True
                    ).start()
                self._pools.setdefault(key, Pool(server, entry, self._loop))
        return self._pools[key]

    def close(self) -> None:
        if self._loop:
            pools = list(self._pools.values())
            closing = [asyncio.run_coroutine_threadsafe(p.close(), self._loop) for p in pools]
            futures.wait(closing, _EXIT_SECONDS)


_pools = _Pools()
pool_of, close_sessions = _pools.get, _pools.close
atexit.register(close_sessions)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pools.forget)  # a child does not have the loop's thread
