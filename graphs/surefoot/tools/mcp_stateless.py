"""A client for the tools of MCP's 2026-07-28 revision, which the adapter's SDK does not speak.

That revision has no `initialize` handshake. Instead, each request names the revision itself.
"""

import json
from base64 import b64encode
from collections.abc import Awaitable, Callable, Iterator
from typing import Any

import anyio
import httpx
from mcp import ClientSession, McpError, types

REVISION = "2026-07-28"

_META = {
    "io.modelcontextprotocol/protocolVersion": REVISION,
    "io.modelcontextprotocol/clientCapabilities": {},
}
_UNSUPPORTED_REVISION = -32022
_MAX_ROUNDS, _ROUND_PAUSE = 10, 0.1
_MAX_REDIRECTS = 5
_TIMEOUT = httpx.Timeout(30, read=None)  # the caller has a deadline for the whole call

Json = dict[str, Any]
Send = Callable[[str, Json, dict[str, str]], Awaitable[Json]]
"""Takes a method, its parameters and further HTTP headers, and returns the result."""


class UnknownRevisionError(RuntimeError):
    """The server is up, but shares no revision of the protocol with us."""


class StatelessSession:
    """Has the methods of `ClientSession` that are needed to list and call tools."""

    def __init__(self, send: Send) -> None:
        self._send = send

    async def is_understood(self) -> bool:
        """Ask whether the server speaks this revision. Raise if it names only other ones."""
        try:
            revisions = (await self._request("server/discover", {})).get("supportedVersions")
        except McpError as refused:
            code, data = refused.error.code, refused.error.data
            names_them = code == _UNSUPPORTED_REVISION and isinstance(data, dict)
            revisions = data.get("supported") if names_them and data else None
        except httpx.HTTPStatusError:
            return False
        if not revisions or not isinstance(revisions, list):
            return False
        if REVISION in revisions:
            return True
        if min(map(str, revisions)) < REVISION:
            return False  # it has the handshake, so it refused that for some other reason
        raise UnknownRevisionError(
            f"it speaks only MCP {', '.join(map(str, revisions))}, and the newest revision that "
            f"Surefoot speaks is {REVISION}"
        )

    async def send_ping(self) -> None:
        """The revision has no ping, so this asks what every server can answer."""
        await self._request("server/discover", {})

    async def list_tools(self, cursor: str | None = None) -> types.ListToolsResult:
        page = await self._request("tools/list", {"cursor": cursor} if cursor else {})
        return types.ListToolsResult.model_validate(page)

    async def call_tool(self, name: str, arguments: Json, schema: Json) -> types.CallToolResult:
        headers = {"Mcp-Name": name, **dict(_argument_headers(schema, arguments))}
        result = await self._request("tools/call", {"name": name, "arguments": arguments}, headers)
        if not isinstance(result.get("structuredContent"), dict | None):
            # The older revisions, whose types we use, allow only an object here.
            result["structuredContent"] = {"result": result["structuredContent"]}
        return types.CallToolResult.model_validate(result)

    async def _request(
        self, method: str, params: Json, headers: dict[str, str] | None = None
    ) -> Json:
        """A server that has not finished returns a state, and wants the request again with it."""
        state: Json = {}
        for _ in range(_MAX_ROUNDS):
            result = await self._send(method, {**params, **state, "_meta": _META}, headers or {})
            if result.get("resultType") != "input_required":
                return result
            if result.get("inputRequests"):
                raise RuntimeError("the server asks for further input, which Surefoot cannot give")
            state = {"requestState": result.get("requestState")}
            await anyio.sleep(_ROUND_PAUSE)
        raise RuntimeError(f"the server had not finished after {_MAX_ROUNDS} requests")


def over_stdio(session: ClientSession) -> StatelessSession:
    async def send(method: str, params: Json, _: dict[str, str]) -> Json:
        request: Any = types.Request[Json, str](method=method, params=params)
        return (await session.send_request(request, types.Result)).model_dump()

    return StatelessSession(send)


def over_http(url: str, own_headers: dict[str, str]) -> StatelessSession:
    """The SDK's transport is not used, because it drops the errors that come with a 4xx status."""

    async def send(method: str, params: Json, more: dict[str, str]) -> Json:
        body = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        headers = {
            "Accept": "application/json, text/event-stream",
            "MCP-Protocol-Version": REVISION,
            "Mcp-Method": method,
            **{name: _header_value(value) for name, value in more.items()},
        }
        async with httpx.AsyncClient(headers=own_headers, timeout=_TIMEOUT) as client:
            request = client.build_request("POST", url, json=body, headers=headers)
            response = await client.send(request, stream=True)
            for _ in range(_MAX_REDIRECTS):
                # The headers may hold a key, so they must not go to another server.
                if not (moved := response.next_request) or _origin(moved) != _origin(request):
                    break
                response = await client.send(moved, stream=True)
            return await _result_in(response)

    return StatelessSession(send)


async def _result_in(response: httpx.Response) -> Json:
    if response.headers.get("Content-Type", "").startswith("text/event-stream"):
        unfinished = b""
        async for chunk in response.aiter_bytes():
            # Text methods would also split at characters that JSON allows inside a string.
            *events, unfinished = (unfinished + chunk).replace(b"\r\n", b"\n").split(b"\n\n")
            for event in events:
                data = (line[5:] for line in event.split(b"\n") if line.startswith(b"data:"))
                if (result := _result_of(b"\n".join(data))) is not None:
                    return result
    elif (result := _result_of(await response.aread())) is not None:
        return result
    response.raise_for_status()
    raise httpx.RemoteProtocolError("the response ended without a result")


def _result_of(data: bytes) -> Json | None:
    """Return a reply's result or raise its error. Anything else, such as progress, gives `None`."""
    try:
        message = types.JSONRPCMessage.model_validate_json(data).root
    except ValueError:
        return None
    if isinstance(message, types.JSONRPCError):
        raise McpError(message.error)
    return message.result if isinstance(message, types.JSONRPCResponse) else None


def _origin(request: httpx.Request) -> tuple[str, bytes]:
    return request.url.scheme, request.url.netloc


def _argument_headers(schema: Any, value: Any) -> Iterator[tuple[str, str]]:
    """A schema may ask for an argument to be repeated in a header, for a gateway to route by."""
    if not isinstance(schema, dict) or value is None:
        return
    if isinstance(value, dict):
        for name, inner in schema.get("properties", {}).items():
            yield from _argument_headers(inner, value.get(name))
    elif header := schema.get("x-mcp-header"):
        yield f"Mcp-Param-{header}", value if isinstance(value, str) else json.dumps(value)


def _header_value(text: str) -> str:
    if text.isascii() and text.isprintable() and text == text.strip() and text[:2] != "=?":
        return text
    return f"=?base64?{b64encode(text.encode()).decode()}?="
