"""A stand-in for DeepSeek's chat completions API."""

import json
import uuid
from collections.abc import Callable, Collection, Iterator
from typing import Any

from surefoot.testing.rules import is_thinking, violations
from surefoot.testing.script import Call, Fault, HttpError, Reply
from surefoot.testing.service import Connection, Request, ScriptedService

Answer = Reply | Call | str
ScriptStep = Answer | Fault | Callable[[Request], Answer | Fault]

_DELTA_CHARACTERS = 12
_MOST_DELTAS = 30


class ScriptedProvider(ScriptedService[Answer]):
    """Plays `steps` over HTTP, streamed or not, and refuses the requests that DeepSeek refuses.

    It counts a token for every four bytes, reports prefix-cache hits, refuses more than
    `context_limit` tokens, and treats each text in `banned` as DeepSeek's moderation would.
    """

    path = "/chat/completions"
    api_key = "sk-scripted-provider-key"

    def __init__(
        self,
        *steps: ScriptStep,
        otherwise: ScriptStep | None = None,
        context_limit: int = 1_048_576,
        banned: Collection[str] = (),
        models: Collection[str] = ("deepseek-flash", "deepseek-v4-pro"),
    ) -> None:
        super().__init__(*steps, otherwise=otherwise)
        self.context_limit = context_limit
        self.banned = banned
        self.models = models
        self._cached: list[str] = []

    @property
    def env(self) -> dict[str, str]:
        """The variables that point Surefoot at this provider."""
        return {"DEEPSEEK_API_KEY": self.api_key, "DEEPSEEK_API_BASE": self.url}

    def _refusal(self, request: Request) -> HttpError | None:
        if request["model"] not in self.models:
            return HttpError(400, f"The supported model names are {', '.join(self.models)}")
        if violation := next(violations(request), None):
            return HttpError(400, violation)
        parts = _prompt_parts(request)
        if (tokens := _tokens(*parts)) > self.context_limit:
            return HttpError(
                400,
                f"This model's maximum context length is {self.context_limit} tokens. "
                f"However, you requested {tokens} tokens.",
            )
        if any(text in part for text in self.banned for part in parts):
            return HttpError(400, "Content Exists Risk")
        return None

    def _error_body(self, error: HttpError) -> dict[str, Any]:
        kind = "invalid_request_error" if error.status < 500 else "server_error"
        return {"error": {"message": error.message, "type": kind, "param": None, "code": kind}}

    def _answer(self, connection: Connection, request: Request, answer: Answer) -> None:
        if not isinstance(answer, Reply):
            answer = Reply(answer) if isinstance(answer, str) else Reply(calls=[answer])
        self._stopping.wait(answer.delay)
        message: dict[str, Any] = {"role": "assistant", "content": answer.content}
        if is_thinking(request):
            message["reasoning_content"] = answer.reasoning
        if answer.calls:
            message["tool_calls"] = [_wire_call(call) for call in answer.calls]
        finish = answer.finish_reason or ("tool_calls" if answer.calls else "stop")
        usage = self._usage(request, message, answer.tokens)
        head = {"id": str(uuid.uuid4()), "created": 0, "model": request["model"]}

        body: str | list[str]
        if request.get("stream"):
            choices: list[dict[str, Any]] = [{"delta": delta} for delta in _deltas(message)]
            choices.append({"delta": {"content": ""}, "finish_reason": finish})
            head["object"] = "chat.completion.chunk"
            chunks = [
                {**head, "choices": [{"index": 0, "finish_reason": None, **choice}]}
                for choice in choices
            ]
            if (request.get("stream_options") or {}).get("include_usage"):
                chunks[-1]["usage"] = usage
            body = [*(f"data: {json.dumps(chunk)}\n\n" for chunk in chunks), "data: [DONE]\n\n"]
        else:
            choice = {"index": 0, "message": message, "finish_reason": finish}
            body = json.dumps(
                {**head, "object": "chat.completion", "choices": [choice], "usage": usage}
            )

        connection.begin(200, stream=bool(request.get("stream")))
        sent = body[: len(body) // 2] if answer.cut else body
        for piece in [sent] if isinstance(sent, str) else sent:
            connection.write(piece)
        if answer.cut != "reset":
            connection.end()

    def _usage(
        self, request: Request, message: dict[str, Any], given: tuple[int, int, int] | None
    ) -> dict[str, int]:
        parts = _prompt_parts(request)
        with self._lock:
            pairs = zip(parts, self._cached, strict=False)
            differs = (at for at, (part, cached) in enumerate(pairs) if part != cached)
            shared = next(differs, min(len(parts), len(self._cached)))
            self._cached = parts
        counted = _tokens(*parts), _tokens(*parts[:shared]), _tokens(_text(message))
        prompt, hit, output = given or counted
        return {
            "prompt_tokens": prompt,
            "completion_tokens": output,
            "total_tokens": prompt + output,
            "prompt_cache_hit_tokens": hit,
            "prompt_cache_miss_tokens": prompt - hit,
        }


def _prompt_parts(request: Request) -> list[str]:
    return [json.dumps(request.get("tools") or []), *map(_text, request["messages"])]


def _text(message: dict[str, Any]) -> str:
    calls = (
        call["function"]["name"] + call["function"]["arguments"]
        for call in message.get("tool_calls", ())
    )
    parts = (message["role"], message.get("reasoning_content"), message.get("content"), *calls)
    return " ".join(str(part) for part in parts if part)


def _tokens(*texts: str) -> int:
    return sum(len(text.encode("utf-8", "replace")) for text in texts) // 4


def _wire_call(call: Call) -> dict[str, Any]:
    arguments = call.arguments if isinstance(call.arguments, str) else json.dumps(call.arguments)
    call_id = f"call_{uuid.uuid4().hex[:24]}" if call.id == "auto" else call.id
    return {
        "id": call_id,
        "type": "function",
        "function": {"name": call.name, "arguments": arguments},
    }


def _deltas(message: dict[str, Any]) -> Iterator[dict[str, Any]]:
    yield {"role": "assistant", "content": ""}
    for field in ("reasoning_content", "content"):
        yield from ({field: piece} for piece in _pieces(message.get(field, "")))
    for index, call in enumerate(message.get("tool_calls", ())):
        opening = {**call, "index": index, "function": {**call["function"], "arguments": ""}}
        yield {"tool_calls": [opening]}
        for piece in _pieces(call["function"]["arguments"]):
            yield {"tool_calls": [{"index": index, "function": {"arguments": piece}}]}


def _pieces(text: str) -> Iterator[str]:
    size = max(_DELTA_CHARACTERS, len(text) // _MOST_DELTAS)
    return (text[at : at + size] for at in range(0, len(text), size))
