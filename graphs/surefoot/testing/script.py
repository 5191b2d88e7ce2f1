"""The steps of a script. Each is the answer to one request."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Literal


@dataclass(frozen=True)
class Call:
    """A tool call. Alone as a step, it is a reply that makes just this call."""

    name: str
    arguments: dict[str, Any] | str = field(default_factory=dict)
    """A string is sent as it is, so it may be malformed."""
    id: str | None = "auto"


@dataclass(frozen=True)
class Reply:
    """A model's reply. A plain string as a step is a reply with that content."""

    content: str = ""
    calls: Sequence[Call] = ()
    _: KW_ONLY
    reasoning: str = "Let me think."
    """The reasoning is sent only in thinking mode."""
    finish_reason: str | None = None
    delay: float = 0
    cut: Literal["close", "reset"] | None = None
    """Send half of the reply. Then "close" ends the body normally, and "reset" breaks it off."""
    tokens: tuple[int, int, int] | None = None
    """The input, cached and output tokens to report, in place of the provider's own count."""


@dataclass(frozen=True)
class HttpError:
    status: int
    message: str = "Scripted failure"
    _: KW_ONLY
    retry_after: float | str | None = None


@dataclass(frozen=True)
class Disconnect:
    """Close the connection without a response."""


@dataclass(frozen=True)
class Stall:
    """Never answer. With `keep_alive`, send the filler that DeepSeek sends under load."""

    keep_alive: bool = True
    seconds: float = 60


@dataclass(frozen=True)
class RawBody:
    """A 200 with this body, by default an empty one."""

    body: str = ""


Fault = HttpError | Disconnect | Stall | RawBody
