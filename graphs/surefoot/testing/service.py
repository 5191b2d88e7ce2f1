"""What the stand-ins share: a loopback HTTP server that plays a script, faults included."""

import json
import threading
import time
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import TracebackType
from typing import Any, ClassVar, Generic, Self, TypeVar

from surefoot.testing.script import Disconnect, Fault, HttpError, RawBody, Stall

Answer = TypeVar("Answer")
Request = dict[str, Any]


class Connection(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: "_Server"

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        with suppress(ConnectionError):  # the client gave up
            self.server.handle(self, body)

    def begin(self, status: int, *, stream: bool = False, retry_after: object = None) -> None:
        self.send_response(status)
        self.send_header("Content-Type", "text/event-stream" if stream else "application/json")
        self.send_header("Transfer-Encoding", "chunked")
        self.send_header("Connection", "close")
        if retry_after is not None:
            self.send_header("Retry-After", str(retry_after))
        self.end_headers()

    def write(self, text: str) -> None:
        if data := text.encode():
            self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))

    def end(self, text: str = "") -> None:
        self.write(text)
        self.wfile.write(b"0\r\n\r\n")

    def log_message(self, format: str, *args: Any) -> None:
        """Stay quiet."""


class _Server(ThreadingHTTPServer):
    request_queue_size = 256
    handle: Callable[[Connection, bytes], None]


class ScriptedService(ABC, Generic[Answer]):
    """Serves inside a `with` block, and on leaving it fails if the script was not followed.

    A step may be a function of the request. Once the steps are used up `otherwise` answers, and
    without it a further request is an error.
    """

    path: ClassVar[str]
    api_key: ClassVar[str]
    _other_paths: ClassVar[tuple[str, ...]] = ()

    def __init__(
        self,
        *steps: Answer | Fault | Callable[[Request], Answer | Fault],
        otherwise: Answer | Fault | Callable[[Request], Answer | Fault] | None = None,
    ) -> None:
        self.otherwise = otherwise
        self.requests: list[Request] = []
        """The body of every request, in order."""
        self.rejections: list[str] = []
        """The reason for each request that the real service would refuse. These use no step."""
        self._steps = deque(steps)
        self._problems: list[str] = []
        self._lock = threading.RLock()
        self._stopping = threading.Event()

    def add(self, *steps: Answer | Fault | Callable[[Request], Answer | Fault]) -> None:
        self._steps.extend(steps)

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self._server.server_port}"

    def verify(self) -> None:
        """Raise `AssertionError` for unexpected requests and unused steps, and forget both."""
        problems = [*self._problems, *(f"unused step: {step!r}" for step in self._steps)]
        self._problems.clear()
        self._steps.clear()
        if problems:
            rejections = [f"rejected request: {reason}" for reason in self.rejections]
            raise AssertionError(
                "\n".join(["The script was not followed.", *problems, *rejections])
            )

    def __enter__(self) -> Self:
        self._stopping.clear()
        self._server = _Server(("127.0.0.1", 0), Connection)
        self._server.handle = self._handle
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(
        self, kind: type | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        self._stopping.set()
        self._server.shutdown()
        self._server.server_close()
        if error is None:
            self.verify()

    @abstractmethod
    def _refusal(self, request: Request) -> HttpError | None:
        """Return the error with which the real service would refuse this request, if any."""

    @abstractmethod
    def _error_body(self, error: HttpError) -> dict[str, Any]: ...

    @abstractmethod
    def _answer(self, connection: Connection, request: Request, answer: Answer) -> None: ...

    def _handle(self, connection: Connection, body: bytes) -> None:
        request, step = self._take_step(connection, body)
        stream = bool(request.get("stream"))
        if isinstance(step, HttpError):
            connection.begin(step.status, retry_after=step.retry_after)
            connection.end(json.dumps(self._error_body(step)))
        elif isinstance(step, RawBody):
            connection.begin(200, stream=stream)
            connection.end(step.body)
        elif isinstance(step, Stall):
            self._stall(connection, step, stream)
        elif not isinstance(step, Disconnect):
            self._answer(connection, request, step)
        connection.close_connection = True

    def _take_step(self, connection: Connection, body: bytes) -> tuple[Request, Any]:
        request: Request = {}
        refusal: HttpError | None
        try:
            request = dict(json.loads(body))
            if not connection.path.endswith((self.path, *self._other_paths)):
                refusal = HttpError(404, f"No such path: {connection.path}")
            elif connection.headers.get("Authorization") != f"Bearer {self.api_key}":
                refusal = HttpError(401, "Authentication failed: the API key is invalid")
            else:
                refusal = self._refusal(request)
        except (ValueError, TypeError, LookupError, AttributeError) as malformed:
            refusal = HttpError(422, f"Invalid request body: {malformed!r}")
        with self._lock:
            self.requests.append(request)
            if refusal:
                self.rejections.append(refusal.message)
                return request, refusal
            step = self._steps.popleft() if self._steps else self.otherwise
        try:
            if step is None:
                raise LookupError("the script has no step left")
            return request, step(request) if callable(step) else step
        except Exception as error:
            self._problems.append(f"request {len(self.requests)}: {error!r}")
            return request, HttpError(400, self._problems[-1])

    def _stall(self, connection: Connection, stall: Stall, stream: bool) -> None:
        until = time.monotonic() + stall.seconds
        if stall.keep_alive:
            connection.begin(200, stream=stream)
        while time.monotonic() < until and not self._stopping.wait(0.05):
            if stall.keep_alive:
                connection.write(": keep-alive\n\n" if stream else "\n")
