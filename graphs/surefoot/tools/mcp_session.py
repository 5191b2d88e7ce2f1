"""One request to an MCP server, in a session of its own, so that a restart needs no recovery."""

from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

import anyio
import httpx
from langchain_mcp_adapters.sessions import create_session
from mcp import ClientSession, McpError

from surefoot.tools.mcp_stateless import StatelessSession, over_http, over_stdio

T = TypeVar("T")
Session = ClientSession | StatelessSession

_PING_SECONDS = 2
# The client's own errors are known by their text, because servers use the same codes.
_SESSION_GONE = ("Connection closed", "Session terminated")
_CONNECTION_ERRORS = (anyio.BrokenResourceError, anyio.ClosedResourceError, httpx.TransportError)


async def in_session(server: str, connection: Any, request: Callable[[Session], Awaitable[T]]) -> T:
    """Make the request. Its errors can be classified, and omit the URL, which may be secret."""
    sent, results = False, []

    async def send(session: Session) -> None:
        nonlocal sent
        sent = True
        results.append(await request(session))

    try:
        try:
            await _with_handshake(connection, send)
        except Exception as raised:
            if sent or connection["transport"] != "http" or not _is_refusal(_first(raised)):
                raise
            stateless = over_http(connection["url"], connection["headers"])
            if not await stateless.is_understood():
                raise
            await send(stateless)
        error: Exception = anyio.ClosedResourceError()
    except Exception as raised:
        error = _first(raised)
    if results:  # an error in closing the session does not undo the result
        return results[0]
    raise _clearer_error(error, server, sent)


async def _with_handshake(connection: Any, send: Callable[[Session], Awaitable[None]]) -> None:
    """Open as the revisions up to 2025 do. A server with only the newer one refuses that."""
    async with create_session(connection) as session, anyio.create_task_group() as watch:
        try:
            await session.initialize()
        except McpError as refused:
            # On stdio the process that refused is asked again, which saves starting another.
            alive = connection["transport"] == "stdio" and not _is_gone(refused)
            if not alive or not await (stateless := over_stdio(session)).is_understood():
                raise
            await send(stateless)
        else:
            watch.start_soon(_keep_pinging, session)
            await send(session)
            watch.cancel_scope.cancel()


async def _keep_pinging(session: ClientSession) -> None:
    """Over HTTP the client does not notice that a server has died, and would wait for ever."""
    while True:
        await anyio.sleep(_PING_SECONDS)
        try:
            await session.send_ping()
        except McpError as refused:
            if _is_gone(refused):
                raise


def _first(error: Exception) -> Exception:
    while isinstance(error, ExceptionGroup):
        error = error.exceptions[0]
    return error


def _is_refusal(error: Exception) -> bool:
    if isinstance(error, httpx.HTTPStatusError):
        return error.response.is_client_error
    return isinstance(error, McpError)


def _is_gone(error: Exception) -> bool:
    return isinstance(error, McpError) and error.error.message in _SESSION_GONE


def _clearer_error(error: Exception, server: str, sent: bool) -> Exception:
    if isinstance(error, httpx.HTTPStatusError):
        return RuntimeError(f"{server} answered with HTTP {error.response.status_code}")
    if not _is_gone(error) and not isinstance(error, _CONNECTION_ERRORS):
        return error
    if sent:
        return ConnectionError(f"{server} hung up, so the outcome is unknown")
    return ConnectionError(f"cannot connect to {server}")
