"""The requests that DeepSeek refuses with a 400."""

import json
import re
from collections.abc import Iterator
from typing import Any

from surefoot.testing.service import Request

_TOOL_NAME = re.compile(r"[a-zA-Z0-9_-]{1,128}")
_UNANSWERED = (
    "An assistant message with 'tool_calls' must be followed by tool messages responding to each "
    "'tool_call_id'."
)


def is_thinking(request: Request) -> bool:
    return bool((request.get("thinking") or {}).get("type") != "disabled")


def violations(request: Request) -> Iterator[str]:
    messages = request["messages"]
    names = [tool["function"]["name"] for tool in request.get("tools") or ()]
    text = json.dumps(messages, ensure_ascii=False)
    output_format = (request.get("response_format") or {}).get("type")
    if not messages:
        yield "Empty input messages"
    if re.search("[\ud800-\udfff]", text):
        yield "The request holds a lone surrogate"
    if not all(_TOOL_NAME.fullmatch(name) for name in names):
        yield "A tool's name does not match '^[a-zA-Z0-9_-]+$'"
    if len(set(names)) < len(names):
        yield "Tool names must be unique."
    if is_thinking(request) and names and request.get("tool_choice") not in (None, "auto", "none"):
        yield "Thinking mode does not support this tool_choice"
    if output_format == "json_schema":
        yield "This response_format type is unavailable"
    if output_format == "json_object" and "json" not in text.lower():
        yield "Prompt must contain the word 'json' to use 'response_format' of type 'json_object'."
    if request.get("stream_options") and not request.get("stream"):
        yield "stream_options should be set along with stream = true"
    yield from _history_violations(messages, thinking=is_thinking(request), has_tools=bool(names))


def _history_violations(
    messages: list[dict[str, Any]], *, thinking: bool, has_tools: bool
) -> Iterator[str]:
    waiting: list[str] = []
    asked = max((at for at, m in enumerate(messages) if m["role"] == "user"), default=-1)
    for at, message in enumerate(messages):
        role, calls = message["role"], message.get("tool_calls")
        if role not in ("system", "user", "assistant", "tool"):
            yield f"Unknown role {role!r}"
        if message.get("content") is None and not (role == "assistant" and calls):
            yield f"Invalid {role} message: content or tool_calls must be set"
        if role == "tool":
            if message["tool_call_id"] in waiting:
                waiting.remove(message["tool_call_id"])
            else:
                yield "Messages with role 'tool' must be a response to preceding 'tool_calls'"
            continue
        if waiting:
            yield _UNANSWERED
        if calls == []:
            yield "Invalid 'tool_calls': empty array"
        needs_reasoning = thinking and (has_tools or (calls and at > asked))
        if role == "assistant" and needs_reasoning and message.get("reasoning_content") is None:
            yield "In thinking mode, 'reasoning_content' must be passed back to the API."
        waiting = [call["id"] for call in calls or ()]
        if len(set(waiting)) < len(waiting):
            yield "Duplicate value for 'tool_call_id'"
        for call in calls or ():
            parts = (call["id"], call["function"]["name"], call["function"]["arguments"])
            if not all(isinstance(part, str) for part in parts):
                yield "A tool call's id, name and arguments must be strings"
    if waiting:
        yield _UNANSWERED
