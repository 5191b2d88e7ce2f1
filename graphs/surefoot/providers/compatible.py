"""Servers that speak OpenAI's protocols: vLLM, llama.cpp, Groq, Mistral, Moonshot and the rest.

The model's chat template decides what becomes of a request, and we cannot see it. Many templates
drop or refuse a later system message, and some refuse a user's message after a tool's result.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from langchain_core.messages import BaseMessage
from langchain_core.outputs import ChatGenerationChunk, ChatResult

from surefoot.providers import openai
from surefoot.providers.profile import PLAIN, TRANSCRIPT

_REASONING = "reasoning_content"


class _ReasoningEcho(openai.StrictCalls):
    """`ChatOpenAI` neither reads nor sends `reasoning_content`, which some servers want back."""

    def amend_payload(self, messages: list[BaseMessage], payload: dict[str, Any]) -> None:
        for message, sent in zip(messages, payload.get("messages", ()), strict=False):
            if sent.get("role") == "assistant" and _REASONING in message.additional_kwargs:
                sent[_REASONING] = message.additional_kwargs[_REASONING]

    def read_response(self, response: Any, read: Callable[[], ChatResult]) -> ChatResult:
        result = super().read_response(response, read)
        for choice, generation in zip(
            getattr(response, "choices", ()), result.generations, strict=False
        ):
            _keep(getattr(choice.message, _REASONING, None), generation.message)
        return result

    def read_chunk(self, chunk: dict[str, Any], generation: ChatGenerationChunk) -> None:
        for choice in (chunk.get("choices") or ())[:1]:
            _keep((choice.get("delta") or {}).get(_REASONING), generation.message)


class _Native(_ReasoningEcho, openai.CountsUsage):
    pass


def _keep(reasoning: object, message: BaseMessage) -> None:
    if isinstance(reasoning, str) and reasoning:
        message.additional_kwargs[_REASONING] = reasoning


def _leave_retries_to_loop(client: Any) -> None:
    openai.leave_retries_to_loop(client)
    client.require_finish_signal = False  # it would fail a server that never gives a reason


COMPATIBLE = replace(
    openai.OPENAI,
    name="OpenAI-compatible",
    origin=None,  # a reply from "openai" may be from any of them
    notes="joined",
    reasoning="own",
    no_calls=None,
    output_limit_in_body=True,
    plainer=(
        {**PLAIN, "structured": "function_calling", "hooks": _ReasoningEcho},
        {"reasoning": "always"},
        TRANSCRIPT,
    ),
    streams_end_with="reason or usage",
    errors={
        "insufficient (balance|credit|funds)|exceeded_current_quota|arrearage": "quota",
        "tool_use_failed|failed to parse tool call": "bad_call",
        "exceed_context_size_error|maximum model length": "overflow",
        "roles must alternate|roles are supported|system messages? must|role 'system'": "shape",
    },
    hooks=_Native,
    leave_retries_to_loop=_leave_retries_to_loop,
)
COMPATIBLE_RESPONSES = replace(openai.RESPONSES, notes="joined")
