"""One MCP server's tools, and when to ask it for them again."""

import asyncio
import logging
import re
import threading
import time
import zlib
from concurrent import futures
from functools import partial
from typing import Any

from langchain_core.tools import BaseTool, StructuredTool, ToolException
from langchain_mcp_adapters.interceptors import MCPToolCallRequest
from langchain_mcp_adapters.tools import load_mcp_tools
from mcp.types import CallToolResult

from surefoot.concurrency import BLOCKING, run_blocking
from surefoot.text import redact
from surefoot.tools.mcp_file import ServerEntry
from surefoot.tools.mcp_session import in_session
from surefoot.tools.names import SEPARATOR, known_tool, refers_to
from surefoot.tools.registry import FRESH_UNTIL
from surefoot.workers import spawn

logger = logging.getLogger(__name__)

_LISTING_DEADLINE = 30
_FIRST_WAIT, _LATER_WAIT = 10, 1
_FRESH_SECONDS, _DOWN_SECONDS = 60, 2


class McpServer:
    def __init__(self, name: str, entry: ServerEntry) -> None:
        self.name = name
        self.problem: str | None = "it has not answered yet"
        self._entry = entry
        self._lock = threading.Lock()
        self._listing: futures.Future[None] | None = None
        self._patient_until = self._fresh_until = 0.0
        self._tools: list[BaseTool] | None = None

    def refresh(self) -> None:
        """Start to list the tools again, if the last list is old."""
        with self._lock:
            now = time.monotonic()
            if self._listing is None or (self._listing.done() and now >= self._fresh_until):
                self._patient_until = now + (_LATER_WAIT if self._listing else _FIRST_WAIT)
                self._listing = spawn(self._list)

    def tools(self, pattern: str) -> list[BaseTool]:
        """A server that goes down keeps its last list. One that never had any gets a stand-in."""
        self.refresh()
        assert self._listing
        futures.wait([self._listing], max(0, self._patient_until - time.monotonic()))
        if self._tools is None:
            tools = [self._stand_in(self.name if "*" in pattern else pattern)]
        else:
            tools = [tool for tool in self._tools if refers_to([pattern], tool.name)]
            if not tools and pattern != self.name:
                known_tool(pattern, [tool.name for tool in self._tools])
        until = max(self._fresh_until, time.monotonic() + _LATER_WAIT)
        return [
            tool.model_copy(update={"metadata": {**(tool.metadata or {}), FRESH_UNTIL: until}})
            for tool in tools
        ]

    def _list(self) -> None:
        load = partial(load_mcp_tools, tool_interceptors=[self._call])
        listed = asyncio.wait_for(
            in_session(self.name, self._entry.connection(), load), _LISTING_DEADLINE
        )
        try:
            self._tools = [self._adopt(tool) for tool in asyncio.run(listed)]
            self.problem = None
        except Exception as error:
            self.problem = redact(str(error) or type(error).__name__)
            logger.warning("The MCP server %s did not list its tools: %s", self.name, self.problem)
        self._fresh_until = time.monotonic() + (_DOWN_SECONDS if self.problem else _FRESH_SECONDS)

    async def _call(self, request: MCPToolCallRequest, handler: object) -> CallToolResult:
        return await in_session(
            self.name,
            self._entry.connection(),
            lambda session: session.call_tool(request.name, request.args),
        )

    def _adopt(self, tool: BaseTool) -> BaseTool:
        assert isinstance(tool, StructuredTool)
        call, hints = tool.coroutine, tool.metadata or {}
        assert call

        def blocking(**arguments: Any) -> Any:
            return run_blocking(BLOCKING.call(None, partial(call, **arguments)))

        metadata: dict[str, Any] = {
            "idempotent": bool(hints.get("readOnlyHint") or hints.get("idempotentHint"))
        }
        if self._entry.timeout:
            metadata["timeout"] = self._entry.timeout
        return tool.model_copy(
            update={
                "name": _usable(f"{self.name}{SEPARATOR}{tool.name}"),
                "func": blocking,
                "metadata": metadata,
            }
        )

    def _stand_in(self, name: str) -> BaseTool:
        def unavailable() -> str:
            raise ToolException(f"Error: the MCP server {self.name} is down ({self.problem}).")

        return StructuredTool.from_function(
            unavailable,
            name=name,
            description="Out of order, because its server is down. If you need it, tell the user.",
            handle_tool_error=True,
        )


def _usable(name: str) -> str:
    """MCP allows names that providers refuse."""
    plain = re.sub(r"[^A-Za-z0-9_-]", "_", name)
    if len(plain) <= 64 and name.isascii():
        return plain
    return f"{plain[:55]}_{zlib.crc32(name.encode()):08x}"
