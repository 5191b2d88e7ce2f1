"""One MCP server's tools, and when to ask it for them again."""

import logging
import threading
import time
from collections.abc import Awaitable, Callable
from concurrent import futures
from functools import partial
from typing import Any

from langchain_core.tools import BaseTool, StructuredTool, ToolException
from langchain_core.utils.function_calling import convert_to_openai_tool
from langchain_mcp_adapters.interceptors import MCPToolCallRequest
from langchain_mcp_adapters.tools import load_mcp_tools
from mcp.types import CallToolResult

from surefoot.common.concurrency import BLOCKING, Deadline, run_blocking, tool_deadline
from surefoot.common.text import did_you_mean
from surefoot.common.workers import spawn
from surefoot.environment.redaction import redact
from surefoot.tools.mcp_conversation import SESSION, Conversation
from surefoot.tools.mcp_file import ServerEntry
from surefoot.tools.mcp_pool import Pool, pool_of
from surefoot.tools.mcp_session import Client, NotSentError
from surefoot.tools.mcp_stateless import StatelessSession, UnknownRevisionError
from surefoot.tools.mcp_tool import ARGUMENTS_KEY, McpTool, readable, usable_name
from surefoot.tools.names import FRESH_UNTIL, SEPARATOR, refers_to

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
        self._wait_until = self._fresh_until = 0.0
        self._tools: list[BaseTool] | None = None
        self._schemas: dict[str, Any] = {}
        self._condition = "is down"

    @property
    def _pool(self) -> Pool:
        return pool_of(self.name, self._entry)

    def refresh(self) -> None:
        """Start to list the tools again, if the last list is old and a process is free for that."""
        with self._lock:
            now = time.monotonic()
            is_due = now >= self._fresh_until and not (self._tools and self._pool.is_full)
            if self._listing is None or (self._listing.done() and is_due):
                self._wait_until = now + (_LATER_WAIT if self._listing else _FIRST_WAIT)
                self._listing = spawn(self._list)

    def tools(self, pattern: str) -> list[BaseTool]:
        """Return the tools that match `pattern`, or a placeholder that explains why none does.

        While the server is down, its last list of tools is used.
        """
        self.refresh()
        assert self._listing
        futures.wait([self._listing], max(0, self._wait_until - time.monotonic()))
        tools = [tool for tool in self._tools or () if refers_to([pattern], tool.name)]
        if not tools:
            self.refuse_typo(pattern)
            tools = [self._placeholder(pattern)]
        until = max(self._fresh_until, time.monotonic() + _LATER_WAIT)
        return [
            tool.model_copy(update={"metadata": {**(tool.metadata or {}), FRESH_UNTIL: until}})
            for tool in tools
        ]

    def refuse_typo(self, name: str) -> None:
        """Refuse a name that looks like a misspelling of a listed tool.

        Any other unknown name passes, because the server may have removed that tool.
        """
        own = name.partition(SEPARATOR)[2]
        listed = [tool.name.partition(SEPARATOR)[2] for tool in self._tools or ()]
        as_long = [other for other in listed if abs(len(other) - len(own)) <= 1]
        if own not in listed and "*" not in own and (hint := did_you_mean(own, as_long, 0.75)):
            raise ValueError(f"{name}: the MCP server {self.name} has no tool {own!r}.{hint}")

    def _list(self) -> None:
        load: Any = partial(load_mcp_tools, tool_interceptors=[self._call])
        deadline = Deadline(_LISTING_DEADLINE)
        listed = BLOCKING.call(None, partial(self._pool.send, load, deadline), deadline=deadline)
        try:
            self._tools = self._wrap_tools(run_blocking(listed))
            self.problem = None
        except Exception as error:
            is_up = isinstance(error, UnknownRevisionError)
            self._condition = "is up, but cannot be used" if is_up else "is down"
            self.problem = redact(str(error) or type(error).__name__)
            logger.warning("The MCP server %s did not list its tools: %s", self.name, self.problem)
        self._fresh_until = time.monotonic() + (_DOWN_SECONDS if self.problem else _FRESH_SECONDS)

    async def _call(self, request: MCPToolCallRequest, handler: object) -> CallToolResult:
        name, arguments = request.name, request.args[ARGUMENTS_KEY]

        async def call(client: Client) -> CallToolResult:
            if isinstance(client, StatelessSession):
                return await client.call_tool(name, arguments, self._schemas[name])
            return await client.call_tool(name, arguments)

        conversation: Any = request.runtime
        try:
            return readable(await self._pool.send(call, tool_deadline.get(), conversation))
        except NotSentError as error:
            raise ConnectionError(f"not run: {error}") from None

    async def _in_kept_session(self, call: Callable[..., Awaitable[Any]], **given: Any) -> Any:
        """The adapter hands `runtime` on to `_call`."""
        conversation = Conversation.current(self.name, self._pool.end)
        content, artifact = await call(runtime=conversation, **given)
        return content, {**(artifact or {}), SESSION: {self.name: conversation.session}}

    def _wrap_tools(self, listed: list[BaseTool]) -> list[BaseTool]:
        names = [f"{self.name}{SEPARATOR}{tool.name}" for tool in listed]
        self._schemas |= {tool.name: tool.args_schema for tool in listed}
        wrapped: list[BaseTool] = []
        for name, tool in zip(names, listed, strict=True):
            try:
                convert_to_openai_tool(tool)
            except Exception as error:
                logger.warning("%s is left out, because of its schema: %s", name, error)
            else:
                ours = McpTool.wrap(tool, usable_name(name, names), self._entry.timeout)
                if self._entry.keep_session:
                    ours.call = partial(self._in_kept_session, ours.call)
                wrapped.append(ours)
        return wrapped

    def _placeholder(self, pattern: str) -> BaseTool:
        listed = self._tools is not None
        why = f"has no tool {pattern}" if listed else f"{self._condition} ({self.problem})"
        logger.warning("The MCP server %s %s.", self.name, why)

        def unavailable() -> str:
            raise ToolException(f"Error: the MCP server {self.name} {why}.")

        return StructuredTool.from_function(
            unavailable,
            name=self.name if "*" in pattern else usable_name(pattern),
            description="Out of order. If you need it, tell the user.",
            handle_tool_error=True,
        )
