"""Strict reading of tool calls, for every client that speaks OpenAI's protocol."""

import json
from collections.abc import Callable
from typing import Any

from langchain_core.outputs import ChatResult

from surefoot.internals.clients import ClientHooks


class StrictCalls(ClientHooks):
    """LangChain fails on some arguments that are JSON but no object, and reads `[]` or `0` as `{}`.

    Made unparseable for a moment, they become invalid calls like any other.
    """

    def read_response(self, response: Any, read: Callable[[], ChatResult]) -> ChatResult:
        disguised = {}
        for choice in getattr(response, "choices", None) or ():
            for call in choice.message.tool_calls or ():
                if not isinstance(raw := call.function.arguments or "", str):
                    call.function.arguments = raw = json.dumps(raw)
                if raw.strip() and not raw.lstrip().startswith("{"):
                    call.function.arguments = f"!{raw}"
                    disguised[f"!{raw}"] = raw
        result = read()
        for generation in result.generations:
            for call in getattr(generation.message, "invalid_tool_calls", ()):
                if call["args"] in disguised:
                    call.update(args=disguised[call["args"]], error="They are not a JSON object.")
        return result
