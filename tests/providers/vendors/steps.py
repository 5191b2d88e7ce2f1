"""The steps that a vendor's script may hold, besides those of `surefoot.testing`."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal

from surefoot.testing import Call, HttpError, Reply


@dataclass(frozen=True)
class Error(HttpError):
    """An `HttpError` with the code that the vendor puts beside the message."""

    _: KW_ONLY
    code: str | None = None


@dataclass(frozen=True)
class Failure:
    """A common error, with the status, body and wording that this vendor gives it."""

    kind: Literal["overflow", "bad_key", "quota", "rate_limit", "overloaded"]
    retry_after: float | None = None
    """A delay in seconds, which the vendor states in its own way, if it has one."""


@dataclass(frozen=True)
class StreamError:
    """Half of a reply, then an error inside the stream. With no stream it is a plain error."""

    reply: Reply | Call | str = "The first half arrives, and the second does not."
    error: Failure | HttpError = Failure("overloaded")


@dataclass(frozen=True)
class Slow:
    """A reply that waits `every` seconds before each piece of its text."""

    reply: Reply | Call | str
    every: float


@dataclass(frozen=True)
class Refusal:
    """The model declines, in the vendor's way and with no answer. Gemini blocks the prompt."""


@dataclass(frozen=True)
class Structured:
    """`value` as structured output, in whichever way the request asks for it.

    It is JSON text if the request asks for JSON or offers no tool. Otherwise it is a call of the
    tool `name`, which by default is the forced tool or else the last one.
    """

    value: dict[str, Any]
    name: str | None = None
