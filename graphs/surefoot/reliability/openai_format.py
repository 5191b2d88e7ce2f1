"""Reading a recorded message in OpenAI's chat format.

LangChain's own reader raises on malformed arguments, which real runs do have.
"""

import json
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, ToolMessage, convert_to_messages


def from_openai(given: Mapping[str, Any]) -> BaseMessage:
    role, content = given["role"], given.get("content") or ""
    if not isinstance(content, str) and not _is_blocks(content):
        content = json.dumps(content, ensure_ascii=False)
    if role == "assistant":
        calls = given.get("tool_calls") or []
        if older := given.get("function_call"):  # in the older format, the name serves as the id
            calls = [{"id": older["name"], "function": older}]
        read = list(map(_call, calls))
        return AIMessage(
            content=content,
            tool_calls=[call for call in read if isinstance(call["args"], dict)],
            invalid_tool_calls=[call for call in read if not isinstance(call["args"], dict)],
        )
    if role in ("tool", "function"):
        call_id = given["tool_call_id" if role == "tool" else "name"]
        status = "error" if given.get("status") == "error" else "success"
        extras = {
            key: given[key] for key in ("name", "artifact", "response_metadata") if given.get(key)
        }
        return ToolMessage(content, tool_call_id=call_id, status=status, **extras)
    return convert_to_messages([{"role": role, "content": content}])[0]


def _is_blocks(content: Any) -> bool:
    return isinstance(content, list) and all(isinstance(b, dict) and "type" in b for b in content)


def _call(call: Any) -> Any:
    """Its `args` stay text if they are malformed. A call in LangChain's format is read too."""
    function = call.get("function", call)
    given = arguments = function.get("arguments") or function.get("args") or {}
    if isinstance(given, str):
        with suppress(ValueError):
            arguments = json.loads(given)
    arguments = arguments if isinstance(arguments, dict) else str(given)
    return {"name": function["name"], "args": arguments, "id": call.get("id")}
