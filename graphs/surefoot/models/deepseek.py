"""`ChatDeepSeek`, corrected where it and the DeepSeek API disagree."""

import json
from typing import Any

import openai
from langchain_core.language_models import LanguageModelInput
from langchain_core.outputs import ChatResult
from langchain_deepseek import ChatDeepSeek

from surefoot.text import plain_text, reasoning_text


def thinking_body(thinking: bool) -> dict[str, Any]:
    return {"thinking": {"type": "enabled" if thinking else "disabled"}}


class DeepSeek(ChatDeepSeek):
    def _get_request_payload(
        self, input_: LanguageModelInput, *, stop: list[str] | None = None, **kwargs: Any
    ) -> dict[str, Any]:
        messages = self._convert_input(input_).to_messages()
        payload = super()._get_request_payload(messages, stop=stop, **kwargs)
        extra_body = payload.get("extra_body") or {}
        if payload.get("tool_choice") not in (None, "auto", "none"):
            # Thinking rejects a forced call, which is how structured output is asked for.
            payload["extra_body"] = extra_body = {**extra_body, **thinking_body(False)}
        thinking = extra_body.get("thinking", {}).get("type") != "disabled"

        for message, sent in zip(messages, payload["messages"], strict=True):
            if sent["role"] == "assistant" and thinking:
                sent["reasoning_content"] = reasoning_text(message)
            elif sent["role"] == "tool":
                # The stock client sends a list ASCII-escaped: five times the tokens for Chinese.
                sent["content"] = plain_text(message.content)
        return payload

    def _create_chat_result(
        self,
        response: dict[str, Any] | openai.BaseModel,
        generation_info: dict[str, Any] | None = None,
    ) -> ChatResult:
        # LangChain fails on some arguments that are JSON but no object, and turns others (`[]`,
        # `0`) into `{}`. Made unparseable for a moment, they become invalid calls like any other.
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
