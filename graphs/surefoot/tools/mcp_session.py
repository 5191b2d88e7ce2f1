"""One request to an MCP server, in a session of its own, so that a restart needs no recovery."""

from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

import anyio
import httpx
from langchain_mcp_adapters.sessions import create_session
from mcp import ClientSession, McpError

T = TypeVar("T")

_PING_SECONDS = 2
# The client's own errors are known by their text, because servers use the same codes.
_SESSION_GONE = ("Connection closed", "Session terminated")
_CONNECTION_ERRORS = (anyio.BrokenResourceError, anyio.ClosedResourceError, httpx.TransportError)


async def in_session(
    server: str, connection: Any, request: Callable[[ClientSession], Awaitable[T]]
) -> T:
    """Make the request. Its errors can be classified, and omit the URL, which may be secret."""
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
    if results:  # an error in closing the session does not undo the result
        return results[0]
    raise _clearer_error(error, server, sent)


async def _keep_pinging(session: ClientSession) -> None:
    """Over HTTP the client does not notice that a server has died, and would wait for ever."""
    while True:
        await anyio.sleep(_PING_SECONDS)
        try:
            await session.send_ping()
        except McpError as refused:
            if refused.error.message in _SESSION_GONE:
                raise


def _clearer_error(error: Exception, server: str, sent: bool) -> Exception:
    while isinstance(error, ExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error, httpx.HTTPStatusError):
        return RuntimeError(f"{server} answered with HTTP {error.response.status_code}")
    gone = isinstance(error, McpError) and error.error.message in _SESSION_GONE
    if not gone and not isinstance(error, _CONNECTION_ERRORS):
        return error
    if sent:
        return ConnectionError(f"{server} hung up, so the outcome is unknown")
    return ConnectionError(f"cannot connect to {server}")
