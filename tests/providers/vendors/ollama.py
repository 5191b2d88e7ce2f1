"""Ollama's own chat API. It refuses almost nothing, and drops old messages that do not fit."""

import json
from typing import ClassVar

from tests.providers.vendors.request import Message, as_json, hoisted
from tests.providers.vendors.steps import Error
from tests.providers.vendors.vendor import Token, Vendor, as_object, output_tokens, pieces


class Ollama(Vendor):
    """A request's `num_ctx` takes the place of `context_limit`.

    The template shows system messages only at the start. The key, quota and rate errors are those
    of Ollama's cloud, and an overflow is an error only when a script asks for one.
    """

    provider = "ollama"
    name = "qwen3"
    path = "/api/chat"
    refuses_overflow = False
    has_filler = False
    stream_type = "application/x-ndjson"
    finish_reasons: ClassVar = {"tool_calls": "stop", "refusal": "stop"}
    failures: ClassVar = {
        "overflow": Error(400, "the input length exceeds the context length"),
        "bad_key": Error(401, "unauthorized"),
        "quota": Error(429, "you have reached your weekly usage limit"),
        "rate_limit": Error(429, "too many concurrent requests"),
        "overloaded": Error(
            503, "server busy, please try again.  maximum pending requests exceeded"
        ),
    }

    @property
    def env(self):
        return {"OLLAMA_HOST": self.url}

    @property
    def options(self):
        return {"base_url": self.url}

    def _has_key(self, request):
        return True

    def _read(self, request):
        request.streamed = request.get("stream", True)
        request.wants_json = bool(request.get("format"))
        request.tools = {tool["function"]["name"]: tool for tool in request.get("tools") or ()}
        limit = (request.get("options") or {}).get("num_ctx") or self.context_limit
        messages = [_seen(message) for message in request["messages"]]
        for first in range(len(messages)):
            system = [message for message in messages[:first] if message.role == "system"]
            request.messages = hoisted([*system, *messages[first:]])
            if request.tokens <= limit:
                break

    def _violations(self, request):
        if request["model"] != self.name:
            yield Error(404, f"model '{request['model']}' not found")

    def _error_body(self, error):
        return {"error": error.message}

    def _frame(self, event):
        return f"{json.dumps(event)}\n".encode()

    def _response(self, request, reply):
        """A call that the server cannot parse stays in the text."""
        message = {"role": "assistant", "content": reply.content, "tool_calls": []}
        if reply.reasoning and request.get("think") is not False:
            message["thinking"] = reply.reasoning
        for call in reply.calls:
            if (arguments := as_object(call.arguments)) is None:
                message["content"] += f'{{"name": "{call.name}", "arguments": {call.arguments}'
            else:
                function = {"name": call.name, "arguments": arguments}
                message["tool_calls"].append({"function": function})
        return {
            "model": request["model"],
            "message": message,
            "done": True,
            "done_reason": reply.finish_reason,
            "prompt_eval_count": request.tokens,
            "eval_count": output_tokens(reply),
        }

    def _events(self, request, reply):
        response = self._response(request, reply)
        message, empty = response["message"], {"role": "assistant", "content": ""}

        def chunk(**fields):
            return {"model": request["model"], "message": {**empty, **fields}, "done": False}

        yield from (chunk(thinking=piece) for piece in pieces(message.get("thinking", "")))
        yield from (Token(chunk(content=piece)) for piece in pieces(message["content"]))
        yield from (Token(chunk(tool_calls=[call])) for call in message["tool_calls"])
        yield {**response, "message": empty}


def _seen(message):
    functions = [call["function"] for call in message.get("tool_calls") or ()]
    return Message(
        message["role"],
        message.get("content", ""),
        calls=tuple((function["name"], as_json(function["arguments"])) for function in functions),
        images=len(message.get("images") or ()),
        reasoning=message.get("thinking") or "",
    )
