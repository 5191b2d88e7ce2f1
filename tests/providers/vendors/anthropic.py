"""Anthropic's Messages API. The rules that also hold on Bedrock are in `claude.py`."""

import json
from typing import ClassVar

from tests.providers.vendors.claude import Conversation, unpaired
from tests.providers.vendors.steps import Error
from tests.providers.vendors.vendor import Token, Vendor, as_object, new_id, output_tokens, pieces

_ERROR_TYPES = {
    401: "authentication_error",
    402: "billing_error",
    403: "permission_error",
    404: "not_found_error",
    413: "request_too_large",
    429: "rate_limit_error",
    529: "overloaded_error",
}


class Anthropic(Vendor):
    provider = "anthropic"
    name = "claude-sonnet-5-5"
    path = "/v1/messages"
    unset = ("ANTHROPIC_API_URL",)
    caches_unasked = False
    finish_reasons: ClassVar = {
        "stop": "end_turn",
        "tool_calls": "tool_use",
        "length": "max_tokens",
        "content_filter": "refusal",
    }
    failures: ClassVar = {
        "overflow": Error(400, "prompt is too long: {tokens} tokens > {limit} maximum"),
        "bad_key": Error(401, "invalid x-api-key"),
        "quota": Error(
            429,
            "You have reached your API usage limits: your organization has crossed its monthly "
            "API usage threshold, set based on your organization's API tier.",
            code="enforced_spend_limit_reached",
        ),
        "rate_limit": Error(429, "This request would exceed the rate limit for your organization."),
        "overloaded": Error(529, "Overloaded"),
    }

    @property
    def env(self):
        return {"ANTHROPIC_API_KEY": self.api_key, "ANTHROPIC_BASE_URL": self.url}

    def _has_key(self, request):
        return super()._has_key(request) or request.headers.get("X-Api-Key") == self.api_key

    def _call_id(self):
        return new_id("toolu_")

    def _read(self, request):
        betas = request.headers.get("Anthropic-Beta", "")
        request.claude = Conversation(request["model"], request, betas)
        request.claude.read_into(request)
        request.wants_json = "format" in request.get("output_config", {})
        request.caching = '"cache_control":' in json.dumps(request)

    def _violations(self, request):
        for at, message in enumerate(request["messages"]):
            if not message["content"]:
                yield (
                    f"messages.{at}: all messages must have non-empty content except for the "
                    "optional final assistant message"
                )
        for at, unexpected, missing in unpaired(request["messages"]):
            if unexpected:
                yield (
                    f"messages.{at}.content.0: unexpected `tool_use_id` found in `tool_result` "
                    f"blocks: {unexpected[0]}. Each `tool_result` block must have a corresponding "
                    "`tool_use` block in the previous message."
                )
            yield (
                f"messages.{at - 1}: `tool_use` ids were found without `tool_result` blocks "
                f"immediately after: {', '.join(missing)}. Each `tool_use` block must have a "
                "corresponding `tool_result` block in the next message."
            )
        if "tool" in request.roles and not request.tools:
            yield "Requests which include `tool_use` or `tool_result` blocks must define tools."
        yield from request.claude.violations(request)

    def _error_body(self, error):
        default = "api_error" if error.status >= 500 else "invalid_request_error"
        body = {"type": _ERROR_TYPES.get(error.status, default), "message": error.message}
        if error.code:
            body["details"] = {"error_code": error.code}
        return {"type": "error", "error": body}

    def _response(self, request, reply):
        thinking = request.claude.thinking_block(reply.reasoning)
        content = [thinking] if thinking else []
        if reply.content:
            content.append({"type": "text", "text": reply.content})
        for call in reply.calls:
            arguments = as_object(call.arguments) or {}
            content.append(
                {"type": "tool_use", "id": call.id, "name": call.name, "input": arguments}
            )
        fresh = request.tokens - request.cached_tokens
        return {
            "id": new_id("msg_"),
            "type": "message",
            "role": "assistant",
            "model": request["model"],
            "content": content,
            "stop_reason": reply.finish_reason,
            "stop_sequence": None,
            "usage": {
                "input_tokens": 0 if request.caching else fresh,
                "cache_creation_input_tokens": fresh if request.caching else 0,
                "cache_read_input_tokens": request.cached_tokens,
                "output_tokens": output_tokens(reply),
            },
        }

    def _events(self, request, reply):
        message = self._response(request, reply)
        usage, arguments = message["usage"], (call.arguments for call in reply.calls)
        opening = {"content": [], "stop_reason": None, "usage": {**usage, "output_tokens": 1}}
        yield {"type": "message_start", "message": {**message, **opening}}
        for at, block in enumerate(message["content"]):
            yield from _block_events(at, block, arguments)
        ending = {"stop_reason": reply.finish_reason, "stop_sequence": None}
        yield {"type": "message_delta", "delta": ending, "usage": usage}
        yield {"type": "message_stop"}


def _block_events(at, block, arguments):
    def start(**empty):
        return {"type": "content_block_start", "index": at, "content_block": {**block, **empty}}

    def delta(kind, **fields):
        change = {"type": f"{kind}_delta", **fields}
        return {"type": "content_block_delta", "index": at, "delta": change}

    if block["type"] == "thinking":
        yield start(thinking="", signature="")
        yield from (delta("thinking", thinking=piece) for piece in pieces(block["thinking"]))
        yield delta("signature", signature=block["signature"])
    elif block["type"] == "text":
        yield start(text="")
        yield from (Token(delta("text", text=piece)) for piece in pieces(block["text"]))
    else:
        yield start(input={})
        yield from (Token(delta("input_json", partial_json=p)) for p in pieces(next(arguments)))
    yield {"type": "content_block_stop", "index": at}
