"""Wraps a tool of the MCP adapter, so that any server's names, arguments and results work."""

import zlib
from collections.abc import Awaitable, Callable, Container
from functools import partial
from typing import Any, ClassVar

from langchain_core.tools import BaseTool, StructuredTool
from mcp.types import AudioContent, CallToolResult, ContentBlock, ResourceLink, TextContent

from surefoot.common.concurrency import BLOCKING, run_blocking
from surefoot.common.text import json_text, with_name_characters

ARGUMENTS_KEY = "arguments"
"""All arguments are nested under this key, because the adapter takes `config` and `runtime`."""


class McpTool(BaseTool):
    call: Callable[..., Awaitable[Any]]
    # This marks the tool as async only, like a `StructuredTool`, so that a sync run can cancel it.
    func: ClassVar[None] = None

    @classmethod
    def wrap(cls, tool: BaseTool, name: str, timeout: float | None) -> "McpTool":
        assert isinstance(tool, StructuredTool)
        assert tool.coroutine
        hints = tool.metadata or {}
        idempotent = bool(hints.get("readOnlyHint") or hints.get("idempotentHint"))
        metadata = {"idempotent": idempotent, "effect": _effect(hints), "timeout": timeout or None}
        return cls(
            name=name,
            description=tool.description,
            args_schema=tool.args_schema,
            response_format=tool.response_format,
            handle_tool_error=tool.handle_tool_error,
            metadata={key: value for key, value in metadata.items() if value is not None},
            call=tool.coroutine,
        )

    def _run(self, /, **arguments: Any) -> Any:
        return run_blocking(BLOCKING.call(None, partial(self._arun, **arguments)))

    async def _arun(self, /, **arguments: Any) -> Any:
        return await self.call(**{ARGUMENTS_KEY: arguments})


def usable_name(name: str, taken: Container[str] = ()) -> str:
    """Return a name that providers accept. MCP allows longer names, and more characters."""
    plain = with_name_characters(name)
    if len(plain) <= 64 and name.isascii() and (plain == name or plain not in taken):
        return plain
    return f"{plain[:55]}_{zlib.crc32(name.encode()):08x}"


def readable(result: CallToolResult) -> CallToolResult:
    """Replace with text any content that would not reach the model, or would break the adapter."""
    content = list(map(_readable_block, result.content))
    if not content and result.structuredContent is not None:
        content = [_text(json_text(result.structuredContent))]
    return result.model_copy(update={"content": content})


def _readable_block(block: ContentBlock) -> ContentBlock:
    if isinstance(block, ResourceLink):
        return _text(f"{block.name}: {block.uri}")
    return _text("[audio content omitted]") if isinstance(block, AudioContent) else block


def _text(text: str) -> TextContent:
    return TextContent(type="text", text=text)


def _effect(hints: dict[str, Any]) -> str | None:
    """The other two hints are for tools that change something. Many servers give none at all."""
    if hints.get("readOnlyHint"):
        return "read"
    given = (hints.get(name) for name in ("readOnlyHint", "destructiveHint", "idempotentHint"))
    return "write" if any(hint is not None for hint in given) else None
