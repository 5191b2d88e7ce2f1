"""OpenAI's own two APIs, and what all the clients that speak its chat protocol share."""

import json
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatResult

from surefoot.internals.clients import ClientHooks
from surefoot.providers.profile import Profile, never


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


class CountsUsage(StrictCalls):
    def on_copy(self: Any) -> None:
        if self.stream_usage is None:  # the client asks for it by itself only at OpenAI's address
            vars(self)["stream_usage"] = True


def leave_retries_to_loop(client: Any) -> None:
    client.require_finish_signal = client.require_finish_signal is not False
    if "stream_chunk_timeout" not in client.model_fields_set:
        client.stream_chunk_timeout = None  # it would cut our longer deadlines short
    if client.root_client is not None and client.root_client.max_retries:
        client.root_client = client.root_client.with_options(max_retries=0)
        client.client = client.root_client.chat.completions
    if client.root_async_client is not None and client.root_async_client.max_retries:
        client.root_async_client = client.root_async_client.with_options(max_retries=0)
        client.async_client = client.root_async_client.chat.completions


def _has_all_its_items(reply: AIMessage) -> bool:
    """Responses takes a reasoning item only with the item that followed it, and the reverse."""
    blocks = [block for block in reply.content if isinstance(block, dict)]
    calls = [block for block in blocks if block.get("type") in ("function_call", "tool_call")]
    ends_in_reasoning = bool(blocks) and blocks[-1].get("type") == "reasoning"
    return len(calls) == len(reply.tool_calls) and not ends_in_reasoning


OPENAI = Profile(
    "OpenAI",
    origin="openai",
    notes="system",
    verbatim=never,
    result_images="moved",
    no_calls="none",
    streams_end_with="reason",
    errors={
        "insufficient_quota|billing_hard_limit": "quota",
        "invalid_api_key": "key",
        "context_length_exceeded": "overflow",
        "content_policy_violation|content_filter|invalid_prompt": "moderation",
        "item with id .* not found": "shape",
        "server_error|server_is_overloaded": "transient",
    },
    hooks=CountsUsage,
    leave_retries_to_loop=leave_retries_to_loop,
    url=lambda client: getattr(client.root_async_client, "base_url", client.openai_api_base),
)
RESPONSES = replace(
    OPENAI, name="OpenAI Responses", verbatim=_has_all_its_items, result_images="inline"
)
