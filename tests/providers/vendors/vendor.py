"""What the stand-ins share: the interface, and the playing of a script."""

import json
import os
import uuid
from abc import abstractmethod
from contextlib import suppress
from dataclasses import replace
from typing import ClassVar

import pytest
from langchain.chat_models import init_chat_model

from surefoot.testing import Call, Disconnect, HttpError, RawBody, Reply, Stall
from surefoot.testing.provider import _pieces as pieces
from surefoot.testing.service import ScriptedService
from tests.providers.vendors.request import Request, count
from tests.providers.vendors.steps import Error, Failure, Refusal, Slow, StreamError, Structured

__all__ = ["Token", "Vendor", "as_object", "new_id", "output_tokens", "pieces"]


class Token(dict):
    """A stream event that carries a piece of the answer. Streams are cut and slowed at these."""


class Vendor(ScriptedService):
    """Plays `steps` as `ScriptedProvider` does, in one vendor's wire format and under its rules.

    Inside the `with` block, `env` is set. `requests` holds a `Request` for each request, and a
    step that is a function receives the same. A refused request uses no step, and its error
    message goes to `rejections`.

    `name` picks another of the vendor's models. `rule` is one more rule: a function of the request
    that returns a false value, or else the step that answers in place of the script.
    """

    provider: ClassVar[str]
    name: str
    api_key = "sk-stand-in-key"
    caches_unasked = True
    refuses_overflow = True
    failures: ClassVar[dict[str, Error]]
    finish_reasons: ClassVar[dict[str, str]] = {}
    """The vendor's words for stop, tool_calls, length, content_filter and refusal."""
    stream_type = "text/event-stream"
    has_filler = True
    """Whether the client skips keep-alive comments. If it does not, a stalled stream is silent."""
    unset: ClassVar[tuple[str, ...]] = ()
    """Variables that would lead the client elsewhere."""

    def __init__(self, *steps, otherwise=None, context_limit=1_048_576, name=None, rule=None):
        super().__init__(*steps, otherwise=otherwise)
        self.context_limit = context_limit
        self.name = name or self.name
        self.rule = rule
        self._last_prompt = ""

    @property
    def model(self):
        return f"{self.provider}:{self.name}"

    @property
    @abstractmethod
    def env(self):
        """The variables that lead `init_chat_model(self.model)` to this stand-in."""

    @property
    def options(self):
        """The arguments that do the same, for two stand-ins that would share their variables."""
        return {"base_url": self.url, "api_key": self.api_key}

    def client(self, **options):
        """The stock LangChain client, with the SDK's default retries."""
        return init_chat_model(self.model, **{**self.options, **options})

    def __enter__(self):
        super().__enter__()
        self._patch = pytest.MonkeyPatch()
        for name in self.unset:
            self._patch.delenv(name, raising=False)
        for name, value in self.env.items():
            self._patch.setenv(name, value)
        return self

    def __exit__(self, *error):
        self._patch.undo()
        super().__exit__(*error)

    # What each vendor defines, with `_error_body`.

    @abstractmethod
    def _read(self, request):
        """Fill in the attributes of `request` from its body."""

    @abstractmethod
    def _violations(self, request):
        """Yield an error, or the message of a 400, for each rule that the request breaks."""

    @abstractmethod
    def _response(self, request, reply):
        """The whole body for a reply, whose ids, JSON arguments and finish reason are set."""

    @abstractmethod
    def _events(self, request, reply):
        """The same reply as the events of a stream."""

    def _has_key(self, request):
        return request.headers.get("Authorization") == f"Bearer {self.api_key}"

    def _call_id(self):
        return new_id("call_")

    def _frame(self, event):
        """The bytes of one event, by default a server-sent one."""
        if isinstance(event, str):
            return f"data: {event}\n\n".encode()
        name = f"event: {event['type']}\n" if "type" in event else ""
        return f"{name}data: {json.dumps(event)}\n\n".encode()

    def _error_frame(self, error):
        return self._frame(self._error_body(error))

    def _error_headers(self, error):
        return {} if error.retry_after is None else {"Retry-After": error.retry_after}

    # The path of a request.

    def _handle(self, connection, body):
        request, step = self._take_step(connection, body)
        if isinstance(step, StreamError) and not request.streamed:
            step = step.error
        if isinstance(step, HttpError | Failure):
            error = self._as_error(step, request)
            _begin(connection, error.status, "application/json", self._error_headers(error))
            connection.end(json.dumps(self._error_body(error)))
        elif isinstance(step, RawBody):
            self._begin_reply(connection, request)
            connection.end(step.body)
        elif isinstance(step, Stall):
            if request.streamed and not self.has_filler:
                step = replace(step, keep_alive=False)
            self._stall(connection, step, request.streamed)
        elif not isinstance(step, Disconnect):
            self._answer(connection, request, step)
        connection.close_connection = True

    def _take_step(self, connection, body):
        request = Request(connection.path, connection.headers)
        try:
            request.update(json.loads(body))
            request.streamed = bool(request.get("stream"))
            refusal = self._refusal(request)
        except (ValueError, TypeError, LookupError, AttributeError) as malformed:
            refusal = Error(400, f"Invalid request body: {malformed!r}")
        with self._lock:
            self.requests.append(request)
            step = refusal or (self.rule and self.rule(request))
            if isinstance(step, HttpError | Failure):
                request.rejection = self._as_error(step, request).message
                self.rejections.append(request.rejection)
            elif not step:
                step = self._steps.popleft() if self._steps else self.otherwise
        try:
            if step is None:
                raise LookupError("the script has no step left")
            return request, step(request) if callable(step) else step
        except Exception as error:
            self._problems.append(f"request {len(self.requests)}: {error!r}")
            return request, Error(400, self._problems[-1])

    def _refusal(self, request):
        if self.path not in request.path:
            return Error(404, f"No such path: {request.path}")
        self._read(request)
        if not self._has_key(request):
            return Failure("bad_key")
        if violation := next(self._violations(request), None):
            return Error(400, violation) if isinstance(violation, str) else violation
        if self.refuses_overflow and request.tokens > self.context_limit:
            return Failure("overflow")
        return None

    def _as_error(self, step, request):
        if isinstance(step, HttpError):
            return Error(**vars(step))
        error = self.failures[step.kind]
        limit = min(self.context_limit, request.tokens - 1)
        message = error.message.format(tokens=request.tokens, limit=limit)
        return replace(error, message=message, retry_after=step.retry_after)

    def _answer(self, connection, request, step):
        reply = self._as_reply(step, request)
        self._use_cache(request)
        self._stopping.wait(reply.delay)
        pause = step.every if isinstance(step, Slow) else 0
        if request.streamed:
            events = list(self._events(request, reply))
            self._begin_reply(connection, request)
            for event in _first_half(events) if reply.cut else events:
                if isinstance(event, Token):
                    self._stopping.wait(pause)
                _write(connection, self._frame(event))
            if isinstance(step, StreamError):
                _write(connection, self._error_frame(self._as_error(step.error, request)))
        else:
            self._stopping.wait(pause * len(list(pieces(_written(reply)))))
            body = json.dumps(self._response(request, reply))
            self._begin_reply(connection, request)
            connection.write(body[: len(body) // 2] if reply.cut else body)
        if reply.cut != "reset":
            connection.end()

    def _as_reply(self, step, request):
        match step:
            case str():
                reply = Reply(step)
            case Call():
                reply = Reply(calls=[step])
            case Refusal():
                reply = Reply(reasoning="", finish_reason="refusal")
            case Structured(value) if request.wants_json or not request.tools_callable:
                reply = Reply(json.dumps(value))
            case Structured(value, name):
                name = name or request.forced_tool or list(request.tools)[-1]
                reply = Reply(calls=[Call(name, value)])
            case Slow(inner):
                return self._as_reply(inner, request)
            case StreamError(inner):
                return replace(self._as_reply(inner, request), cut="close")
            case _:
                reply = step
        calls = [
            Call(
                call.name,
                call.arguments if isinstance(call.arguments, str) else json.dumps(call.arguments),
                self._call_id() if call.id == "auto" else call.id,
            )
            for call in reply.calls
        ]
        finish = reply.finish_reason or ("tool_calls" if calls else "stop")
        return replace(reply, calls=calls, finish_reason=self.finish_reasons.get(finish, finish))

    def _use_cache(self, request):
        """Count as cached what the prompt shares with the last one that was cached."""
        if request.caching or self.caches_unasked:
            with self._lock:
                shared = os.path.commonprefix([request.prompt, self._last_prompt])  # noqa: RUF071
                request.cached_tokens, self._last_prompt = count(shared), request.prompt

    def _begin_reply(self, connection, request):
        _begin(connection, 200, self.stream_type if request.streamed else "application/json", {})


def new_id(prefix="", length=24):
    return prefix + uuid.uuid4().hex[:length]


def as_object(arguments):
    """The arguments for an API that sends them as an object, or `None` if they are not one."""
    with suppress(ValueError):
        if isinstance(value := json.loads(arguments), dict):
            return value
    return None


def output_tokens(reply):
    return max(1, count(_written(reply)))


def _written(reply):
    return reply.content + "".join(call.arguments for call in reply.calls)


def _first_half(events):
    tokens = [at for at, event in enumerate(events) if isinstance(event, Token)]
    return events[: tokens[(len(tokens) - 1) // 2] + 1 if tokens else len(events) // 2]


def _begin(connection, status, content_type, headers):
    connection.send_response(status)
    framing = {"Content-Type": content_type, "Transfer-Encoding": "chunked", "Connection": "close"}
    for name, value in {**framing, **headers}.items():
        connection.send_header(name, str(value))
    connection.end_headers()


def _write(connection, data):
    connection.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))
