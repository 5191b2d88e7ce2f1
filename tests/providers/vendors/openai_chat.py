"""OpenAI's chat completions API."""

from surefoot.testing.provider import _deltas, _wire_call
from tests.providers.vendors.openai import REFUSAL, OpenAI, too_long
from tests.providers.vendors.request import Message, blocks, joined
from tests.providers.vendors.vendor import Token, new_id, output_tokens

_PARTS = ("text", "image_url", "input_audio", "refusal", "audio", "file")


class OpenAIChat(OpenAI):
    name = "gpt-5.5"
    path = "/chat/completions"

    def _read(self, request):
        self._read_options(request, request.get("response_format") or {})
        request.messages = [_seen(message) for message in request["messages"]]

    def _violations(self, request):
        yield from self._option_violations(request, request.get("response_format") or {})
        waiting = []
        for at, message in enumerate(request["messages"]):
            yield from _content_violations(at, message)
            if message["role"] != "tool":
                yield from _unanswered(waiting)
                waiting = [call["id"] for call in message.get("tool_calls") or ()]
                for number, call_id in enumerate(waiting):
                    yield from too_long(f"messages[{at}].tool_calls[{number}].id", call_id, 40)
            elif message["tool_call_id"] in waiting:
                waiting.remove(message["tool_call_id"])
            else:
                yield (
                    "Invalid parameter: messages with role 'tool' must be a response to a "
                    "preceeding message with 'tool_calls'."
                )
        yield from _unanswered(waiting)

    def _sends_reasoning(self, request):
        return False

    def _choice(self, request, reply):
        message = {"role": "assistant", "content": reply.content}
        if self._sends_reasoning(request):
            message["reasoning_content"] = reply.reasoning
        if reply.calls:
            message["tool_calls"] = [_wire_call(call) for call in reply.calls]
        if reply.finish_reason == "refusal":
            return {"message": {**message, "refusal": REFUSAL}, "finish_reason": "stop"}
        return {"message": message, "finish_reason": reply.finish_reason}

    def _token_usage(self, request, reply):
        return {
            "prompt_tokens": request.tokens,
            "completion_tokens": output_tokens(reply),
            "total_tokens": request.tokens + output_tokens(reply),
            "prompt_tokens_details": {"cached_tokens": request.cached_tokens},
        }

    def _response(self, request, reply):
        choice = {"index": 0, **self._choice(request, reply)}
        choice["message"]["content"] = reply.content or None
        usage = self._token_usage(request, reply)
        return {**_head(request, "chat.completion"), "choices": [choice], "usage": usage}

    def _events(self, request, reply):
        head, choice = _head(request, "chat.completion.chunk"), self._choice(request, reply)

        def chunk(delta, finish=None):
            return {**head, "choices": [{"index": 0, "delta": delta, "finish_reason": finish}]}

        for delta in _deltas(choice["message"]):
            is_answer = delta.get("content") or delta.get("tool_calls")
            yield Token(chunk(delta)) if is_answer else chunk(delta)
        if "refusal" in choice["message"]:
            yield chunk({"refusal": REFUSAL})
        yield chunk({}, choice["finish_reason"])
        if (request.get("stream_options") or {}).get("include_usage"):
            yield {**head, "choices": [], "usage": self._token_usage(request, reply)}
        yield "[DONE]"


def _head(request, kind):
    return {"id": new_id("chatcmpl-"), "object": kind, "created": 0, "model": request["model"]}


def _seen(message):
    parts = blocks(message.get("content"))
    functions = [call["function"] for call in message.get("tool_calls") or ()]
    return Message(
        "system" if message["role"] == "developer" else message["role"],
        joined(parts),
        calls=tuple((function["name"], function["arguments"]) for function in functions),
        images=sum(part["type"] == "image_url" for part in parts),
        reasoning=message.get("reasoning_content") or "",
    )


def _content_violations(at, message):
    if message.get("content") is None and not message.get("tool_calls"):
        yield "Invalid value for 'content': expected a string, got null."
    for part in blocks(message.get("content")):
        if part["type"] not in _PARTS:
            yield (
                f"Invalid value: '{part['type']}'. Supported values are: 'text', 'image_url', "
                "'input_audio', 'refusal', 'audio', and 'file'."
            )
        if part["type"] == "image_url" and message["role"] != "user":
            yield (
                f"Invalid 'messages[{at}]'. Image URLs are only allowed for messages with role "
                f"'user', but this message with role '{message['role']}' contains an image URL."
            )


def _unanswered(waiting):
    if waiting:
        yield (
            "An assistant message with 'tool_calls' must be followed by tool messages responding "
            "to each 'tool_call_id'. The following tool_call_ids did not have response messages: "
            + ", ".join(waiting)
        )
