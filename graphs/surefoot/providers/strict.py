"""Strict reading of tool calls, for every client that speaks OpenAI's protocol."""

import json
from functools import cache
from typing import Any

import openai
from langchain_core.outputs import ChatResult
from langchain_openai.chat_models.base import BaseChatOpenAI


class StrictCalls(BaseChatOpenAI):
    """LangChain fails on some arguments that are JSON but no object, and reads `[]` or `0` as `{}`.

    Made unparseable for a moment, they become invalid calls like any other.
    """

    def _create_chat_result(
        self,
        response: dict[str, Any] | openai.BaseModel,
        generation_info: dict[str, Any] | None = None,
    ) -> ChatResult:
        disguised = {}
        for choice in getattr(response, "choices", None) or ():
            for call in choice.message.tool_calls or ():
                if not isinstance(raw := call.function.arguments or "", str):
                    call.function.arguments = raw = json.dumps(raw)
                if raw.strip() and not raw.lstrip().startswith("{"):
                    call.function.arguments = f"!{raw}"
                    disguised[f"!{raw}"] = raw
        result = super()._create_chat_result(response, generation_info)
        for generation in result.generations:
            for call in getattr(generation.message, "invalid_tool_calls", ()):
                if call["args"] in disguised:
                    call.update(args=disguised[call["args"]], error="They are not a JSON object.")
        return result


@cache
def with_strict_calls(kind: type[BaseChatOpenAI]) -> type[BaseChatOpenAI]:
    if issubclass(kind, StrictCalls):
        return kind
    bases = (StrictCalls,) if kind is BaseChatOpenAI else (kind, StrictCalls)
    return type(kind.__name__, bases, {"__module__": kind.__module__})
