"""DeepSeek, and its client, which is corrected where the two disagree."""

import re
from dataclasses import replace
from typing import Any

from langchain_core.messages import BaseMessage
from langchain_deepseek import ChatDeepSeek

from surefoot.common.text import plain_text, reasoning_text
from surefoot.providers.openai import OPENAI, CountsUsage


def thinking_body(thinking: bool) -> dict[str, Any]:
    return {"thinking": {"type": "enabled" if thinking else "disabled"}}


class _Corrections(CountsUsage):
    def amend_payload(self, messages: list[BaseMessage], payload: dict[str, Any]) -> None:
        extra_body = payload.get("extra_body") or {}
        if payload.get("tool_choice") not in (None, "auto", "none"):
            # Thinking rejects a forced call, which is how structured output is asked for.
            payload["extra_body"] = extra_body = {**extra_body, **thinking_body(False)}
        thinking = extra_body.get("thinking", {}).get("type") != "disabled"

        for message, sent in zip(messages, payload["messages"], strict=True):
            if sent["role"] == "assistant" and thinking:
                sent["reasoning_content"] = reasoning_text(message)
            elif sent["role"] == "developer":
                sent["role"] = "system"
            elif sent["role"] == "tool":
                # The stock client sends a list ASCII-escaped: five times the tokens for Chinese.
                sent["content"] = plain_text(message.content)


class DeepSeek(_Corrections, ChatDeepSeek):
    pass


DEEPSEEK = replace(
    OPENAI,
    name="DeepSeek",
    origin="deepseek",
    reasoning="any",
    call_id=re.compile(".+"),
    result_images="text",
    no_calls=None,
    plainer=({"notes": "joined"},),
    finishes={"insufficient_system_resource": "aborted"},
    errors={"content exists risk": "moderation"},
    hooks=_Corrections,
)
