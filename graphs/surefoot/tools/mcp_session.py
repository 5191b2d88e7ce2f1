"""One session with an MCP server, in whichever revision of the protocol it speaks.

The SDK's session has to be opened and closed by one task. So a task of its own holds it, and a
caller that is cancelled cannot take the session down with it.
"""

import asyncio
import math
import os
import time
import uuid
from collections.abc import Awaitable, Callable, Coroutine, Iterator
from contextlib import contextmanager
from contextvars import Context
from typing import Any, TypeVar, cast

import anyio
import httpx
from langchain_mcp_adapters.sessions import create_session
from mcp import ClientSession, McpError, types

from surefoot.internals.mcp import next_request_id
from surefoot.tools.mcp_file import ServerEntry
from surefoot.tools.mcp_process import process_session
from surefoot.tools.mcp_stateless import StatelessSession, over_http, over_stdio

T = TypeVar("T")
Client = ClientSession | StatelessSession
Request = Callable[[Client], Coroutine[Any, Any, T]]

_PING_SECONDS = 2
_CLOSING_SECONDS = 5
_HUNG_UP = "the server stopped or hung up"
# The client's own errors are known by their text, because servers use the same codes.
_SESSION_GONE = ("Connection closed", "Session terminated")
_CONNECTION_ERRORS = (anyio.BrokenResourceError, anyio.ClosedResourceError, httpx.TransportError)


class NotSentError(ConnectionError):
    """The request did not reach the server."""


class Session:
    """It opens once `admit` has returned. Its errors omit the URL, which may be secret."""

    def __init__(
        self,
        server: str,
        entry: ServerEntry,
        admit: Callable[["Session"], Awaitable[None]],
        *,
        is_kept: bool,
    ) -> None:
        self.id = uuid.uuid4().hex
        self.is_kept = is_kept
        self.was_used = False
        self.idle_since: float | None = None
        self.closed_because: str | None = None
        self._server, self._entry = server, entry
        self._users = self._in_flight = 0
        self._may_be_stuck = False
        self._client: asyncio.Future[Client] = asyncio.Future()
        self._error: Exception = anyio.ClosedResourceError()
        self._closing, self._scope = asyncio.Event(), anyio.CancelScope()
        self._requests: set[asyncio.Task[Any]] = set()
        self._ping: asyncio.Task[None] | None = None
        self._expiry: asyncio.TimerHandle | None = None
        # The context is empty, or the session would hold on to the run that began it.
        self.task = asyncio.create_task(self._hold(admit), context=Context())

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """When its last user leaves, it closes, or if it is kept, begins to count as idle."""
        self._users, self.idle_since = self._users + 1, None
        if self._expiry:
            self._expiry.cancel()
        try:
            yield
        finally:
            self._users -= 1
            if not self._users and not (self.is_kept and self.was_used):
                self.close("it was not needed any more")
            elif not self._users and not self.closed_because:
                self.idle_since, seconds = time.monotonic(), self._entry.idle_timeout
                self._expiry = asyncio.get_running_loop().call_later(
                    seconds, self.close, f"it was not used for {seconds:g} s", context=Context()
                )

    def close(self, reason: str) -> None:
        if not self.closed_because:
            self.closed_because = reason
            self._closing.set()
            self._scope.deadline = anyio.current_time() + _CLOSING_SECONDS * self._client.done()

    async def opens_within(self, seconds: float) -> bool:
        if await self._wait(self._client, seconds) and not self._client.done():
            raise self._clearer(self._error, sent=False)
        return self._client.done()

    async def check(self, patience: float) -> None:
        """Close it if the server has gone, or is still stuck in a call that was given up."""
        ping = self._start_ping()
        await self._wait(ping, patience if self._may_be_stuck else min(patience, 1))
        if ping.done():
            self._may_be_stuck = False
        elif self._may_be_stuck and not self._in_flight:
            self.close("the server stopped answering in an earlier call")

    async def send(self, request: Request[T]) -> T:
        client, number = self._client.result(), None

        async def numbered() -> T:
            nonlocal number
            number = next_request_id(client)
            return await request(client)

        self.was_used, self._in_flight = True, self._in_flight + 1
        reply = self._start(numbered())
        try:
            # Over HTTP the client does not notice that a server has died, and would wait for ever.
            while not await self._wait(reply, _PING_SECONDS):
                self._start_ping()
        except asyncio.CancelledError:
            self._may_be_stuck = True
            if self.is_kept and isinstance(client, ClientSession):
                self._start(_cancel(client, number))
            raise
        finally:
            self._in_flight -= 1
        try:
            if reply.done() and not reply.cancelled():
                return reply.result()
            error = self._error
        except Exception as raised:
            error = raised
        if _is_gone(error):
            self.close(_HUNG_UP)
        raise self._clearer(error, sent=True)

    async def _hold(self, admit: Callable[["Session"], Awaitable[None]]) -> None:
        try:
            with self._scope:
                await admit(self)
                await self._open()
        except Exception as error:
            self._error = _first(error)
        finally:
            self.close(_HUNG_UP)
            for request in self._requests:
                request.cancel()

    async def _open(self) -> None:
        entry = self._entry
        try:
            await self._open_with_handshake()
        except Exception as raised:
            is_http = entry.connection()["transport"] == "http"
            if self._client.done() or not is_http or not _is_refusal(_first(raised)):
                raise
            if not await (stateless := over_http(entry.url or "", entry.headers)).is_understood():
                raise
            await self._serve(stateless)

    async def _open_with_handshake(self) -> None:
        """Open as the revisions up to 2025 do. A server with only the newer one refuses that."""
        entry, connection = self._entry, cast(Any, self._entry.connection())
        # On Windows the SDK puts the process in a job, which ends its children with it.
        has_group = entry.command and os.name == "posix"
        async with process_session(entry) if has_group else create_session(connection) as client:
            try:
                await client.initialize()
            except McpError as refused:
                # On stdio the process that refused is asked again, which saves starting another.
                alive = entry.command and not _is_gone(refused)
                if not alive or not await (stateless := over_stdio(client)).is_understood():
                    raise
                await self._serve(stateless)
            else:
                await self._serve(client)

    async def _serve(self, client: Client) -> None:
        self._client.set_result(client)
        try:
            await self._closing.wait()
        finally:
            self.close(_HUNG_UP)

    def _start(self, request: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        """It is not cancelled with its caller: a reply at that moment would break the client."""
        task = asyncio.create_task(request, context=Context())
        self._requests.add(task)
        task.add_done_callback(self._requests.discard)
        task.add_done_callback(lambda done: done.cancelled() or done.exception())
        return task

    def _start_ping(self) -> asyncio.Task[None]:
        async def ping() -> None:
            try:
                await self._client.result().send_ping()
            except Exception as error:  # to refuse a ping is also to answer it
                if _is_gone(error):
                    self.close(_HUNG_UP)

        if self._ping is None or self._ping.done():
            self._ping = self._start(ping())
        return self._ping

    async def _wait(self, work: asyncio.Future[Any], seconds: float) -> bool:
        """Return whether the work or the session ended in that time."""
        either, timeout = [work, self.task], seconds if seconds < math.inf else None
        done, _ = await asyncio.wait(either, timeout=timeout, return_when=asyncio.FIRST_COMPLETED)
        return bool(done)

    def _clearer(self, error: Exception, *, sent: bool) -> Exception:
        if isinstance(error, httpx.HTTPStatusError):
            return RuntimeError(f"{self._server} answered with HTTP {error.response.status_code}")
        if not _is_gone(error):
            return error
        if sent:
            return ConnectionError(f"{self._server} hung up, so the outcome is unknown")
        return NotSentError(f"cannot connect to {self._server}")


async def _cancel(client: ClientSession, number: int | None) -> None:
    params = types.CancelledNotificationParams(requestId=number)
    await client.send_notification(
        types.ClientNotification(types.CancelledNotification(params=params))
    )


def _first(error: Exception) -> Exception:
    while isinstance(error, ExceptionGroup):
        error = error.exceptions[0]
    return error


def _is_refusal(error: Exception) -> bool:
    if isinstance(error, httpx.HTTPStatusError):
        return error.response.is_client_error
    return isinstance(error, McpError)


def _is_gone(error: Exception) -> bool:
    if isinstance(error, McpError):
        return error.error.message in _SESSION_GONE
    return isinstance(error, _CONNECTION_ERRORS)
