"""One request to an MCP server, in a session of its own, so that a restart needs no recovery."""

from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

import anyio
import httpx
from langchain_mcp_adapters.sessions import create_session
from mcp import ClientSession, McpError

T = TypeVar("T")

_PING_SECONDS = 2
# The client's own errors. Servers use the same codes for theirs.
_SESSION_GONE = ("Connection closed", "Session terminated")
_LOST = (anyio.BrokenResourceError, anyio.ClosedResourceError, httpx.TransportError)


async def in_session(
    server: str, connection: Any, request: Callable[[ClientSession], Awaitable[T]]
) -> T:
    """Its errors can be classified, and hold no URL, which may be a secret."""
    sent, results = False, []
    try:
        async with create_session(connection) as session, anyio.create_task_group() as watch:
            await session.initialize()
            sent = True
            watch.start_soon(_keep_pinging, session)
            results.append(await request(session))
            watch.cancel_scope.cancel()
        error: Exception = anyio.ClosedResourceError()
    except Exception as raised:
        error = raised
    if results:  # whatever went wrong in closing the session
        return results[0]
    raise _explained(error, server, sent)


async def _keep_pinging(session: ClientSession) -> None:
    """Over HTTP the client does not notice that a server has died, and would wait for ever."""
    while True:
        await anyio.sleep(_PING_SECONDS)
        try:
            await session.send_ping()
        except McpError as refused:
            if refused.error.message in _SESSION_GONE:
                raise


def _explained(error: Exception, server: str, sent: bool) -> Exception:
    while isinstance(error, ExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error, httpx.HTTPStatusError):
        return RuntimeError(f"{server} answered with HTTP {error.response.status_code}")
    gone = isinstance(error, McpError) and error.error.message in _SESSION_GONE
    if not gone and not isinstance(error, _LOST):
        return error
    if sent:
        return ConnectionError(f"{server} hung up, so the outcome is unknown")
    return ConnectionError(f"cannot connect to {server}")
