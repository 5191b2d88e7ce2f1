"""What kind of failure an exception is, and the error that ends a run."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any, Literal, cast, get_args

from langchain_core.exceptions import ContextOverflowError, OutputParserException
from pydantic import ValidationError

from surefoot.common.text import shorten, storable
from surefoot.environment.redaction import redact
from surefoot.internals.clients import raised_while_reading

Category = Literal["transient", "rate_limit", "timeout", "permanent"]
AccountCause = Literal["key", "quota"]  # no other request would fare better
RequestCause = Literal["overflow", "moderation", "shape"]  # a changed request may be accepted
ReplyCause = Literal["unusable_reply", "cut_short", "aborted", "filtered"]
Cause = AccountCause | RequestCause | ReplyCause
Meaning = Category | Literal["key", "quota", "overflow", "moderation", "shape", "bad_call"]
"""What a provider's error code or message stands for."""

BAD_CALL = "The reply had a tool call that could not be read, so no tool ran."

_CODE_FIELDS = ("code", "Code", "type", "status", "reason", "error_code", "quotaId")
# For a model's error that no profile explains.
_WORDINGS: dict[str, Meaning] = {
    r"context[ _](length|window|size)|(prompt|input) is too long|too many (input )?tokens": (
        "overflow"
    ),
    r"content (management )?policy": "moderation",
    r"consecutive system": "shape",
    r"(invalid|incorrect|missing).{0,20}api.?key|api.?key.{0,20}(invalid|missing|expired)": "key",
    r"authentication.{0,20}(fail|method|credential)": "key",
    r"(your|account|daily|monthly|free).{0,20}quota|credit balance": "quota",
}
# Clients share no base class, but they agree on names.
_TIMEOUT_TYPES = re.compile(r"Timeout|DeadlineExceeded")
_CONNECTION_TYPES = re.compile(
    r"Connect(ion)?(Closed)?Error|(Transport|Payload|Protocol|ChunkedEncoding)Error|IncompleteRead|gaierror"
)
_STATUS_IN_TEXT = re.compile(r"\b(?:HTTP|status|error|code)[ :=]{1,3}([45]\d\d)\b", re.I)
# The last resort, for clients that raise a bare exception with the server's words.
_PHRASES: dict[Category, re.Pattern[str]] = {
    "rate_limit": re.compile(r"rate.limit(ed| exceeded| reached)|too many requests", re.I),
    "timeout": re.compile(r"timed out", re.I),
    "transient": re.compile(
        r"(service|temporarily) unavailable|bad gateway|connection (reset|refused)", re.I
    ),
}

_REMEDIES: dict[int | str | None, str] = {
    "overflow": "Set token_budget below the model's context window, or shorten the question.",
    "moderation": "The provider's content filter refused the question. Rephrase it.",
    "unusable_reply": "Ask again, or use another model.",
    "cut_short": "Ask again, or use another model.",
    "key": "Check the API key (DEEPSEEK_API_KEY for DeepSeek).",
    "quota": "Top up the account's balance with the provider, or raise its quota.",
    403: "Check that the API key may use this model.",
    404: "Check the model's name and the base URL.",
    "permanent": "Check the model's name and settings.",
    "rate_limit": "Try again later, send fewer requests, or set fallback_models.",
    "timeout": "Try again later, raise error_handling.model_timeout, or set fallback_models.",
    "transient": "Try again later, check the base URL, or set fallback_models.",
}

# By name, since a tool may use any of Python's own client, httpx, requests or aiohttp.
_HANG_UPS = {
    *("ConnectionResetError", "ConnectionAbortedError", "IncompleteRead", "ReadError"),
    *(
        "RemoteProtocolError",
        "ChunkedEncodingError",
        "ServerDisconnectedError",
        "ClientPayloadError",
    ),
}


@dataclass(frozen=True)
class Failure:
    category: Category
    message: str
    status: int | None = None
    retry_after: float | None = None
    cause: Cause | None = None
    final: bool = False
    """No retry of the same request will follow."""


class ModelRequestError(RuntimeError):
    """No model could answer: the failure was permanent, or the retries are spent."""

    def __init__(
        self,
        message: str,
        category: Category = "permanent",
        status: int | None = None,
        attempts: int = 1,
    ) -> None:
        super().__init__(message)
        self.category = category
        self.status = status
        self.attempts = attempts


class UnusableReply(ValueError):
    """The provider answered, but not with something that can be used. The text is for the model."""

    def __init__(self, complaint: str, cause: Cause = "unusable_reply") -> None:
        super().__init__(complaint)
        lasting = cause in ("filtered", "overflow")
        self.failure = Failure("permanent" if lasting else "transient", complaint, cause=cause)


def final_error(
    error: Exception, failure: Failure, attempts: int, keys: Sequence[str], *, as_it_is: bool
) -> Exception:
    """What to raise once every model has failed, where `error` is the last failure."""
    named = _request_error(failure, attempts)
    # A server logs the whole chain of causes, and some providers quote the key that they refuse.
    if any(redact(str(cause), keys) != str(cause) for cause in _chain(error)):
        return named
    named.__cause__ = error
    return error if as_it_is and not isinstance(error, UnusableReply) else named


def may_have_arrived(error: BaseException) -> bool:
    """Whether the request had gone out when it failed, so that it may have taken effect."""
    failure = diagnose(error)
    hung_up = any(kind.__name__ in _HANG_UPS for e in _chain(error) for kind in type(e).__mro__)
    return hung_up or failure.category == "timeout" or failure.status == 504


def _chain(error: BaseException | None) -> list[BaseException]:
    chain: list[BaseException] = []
    while error is not None and error not in chain:
        chain.append(error)
        error = error.__cause__ or error.__context__
    return chain


def _request_error(failure: Failure, attempts: int) -> ModelRequestError:
    remedy = next(
        _REMEDIES[key]
        for key in (failure.cause, failure.status, failure.category)
        if key in _REMEDIES
    )
    status = f", HTTP {failure.status}" if failure.status else ""
    return ModelRequestError(
        f"The model request failed after {attempts} attempt{'s' * (attempts != 1)} "
        f"({failure.category}{status}): {failure.message.rstrip('.')}. {remedy}",
        failure.category,
        failure.status,
        attempts,
    )


def diagnose(
    error: BaseException,
    *,
    meanings: Mapping[str, Meaning] | None = None,
    keys: Iterable[str] = (),
    from_model: bool = False,
    had_reply: bool = False,
) -> Failure:
    """All that we can tell about an exception. The message holds none of `keys`, nor our own.

    `meanings` are patterns for providers' codes and messages. Codes count first, then the status,
    and the wording last. `had_reply` says that part of a reply had arrived.
    """
    if isinstance(error, UnusableReply):
        return error.failure
    text = storable(redact(f"{type(error).__name__}: {str(error)[:5000]}".rstrip(": "), keys))
    fields = list(_fields(_bodies(error)))
    codes = " ".join(str(value) for name, value in fields if name in _CODE_FIELDS)
    status = _status(error, fields)
    category = _category(error, status, f"{text} {codes}")

    # Any 5xx may have a general code such as `server_error`, which says less than its message.
    meaning = _meaning(codes, meanings or {})
    if meaning in (None, category):
        meaning = _meaning(text, meanings or {}) or meaning
    if from_model and category != "rate_limit" and meaning in (None, category):
        meaning = _meaning_for_any_model(error, status, category, text) or meaning

    cause: Any = None
    if meaning == "bad_call":
        category, cause, text = "transient", "unusable_reply", f"{BAD_CALL} ({text})"
    elif meaning in get_args(Category):
        category = category if status else cast(Category, meaning)
    elif meaning in get_args(AccountCause):
        category, cause = "permanent", meaning
    elif meaning and category != "rate_limit":
        cause = meaning
    elif from_model and isinstance(error, OutputParserException | ValidationError):
        category, cause = "transient", "unusable_reply"
    elif (
        from_model and not status and category == "permanent" and (had_reply or _unreadable(error))
    ):
        category, text = "transient", f"The provider's reply was empty or cut off ({text})"
    return Failure(category, shorten(text, 1000), status, _retry_after(error, fields), cause)


def _meaning(text: str, meanings: Mapping[str, Meaning]) -> Meaning | None:
    return next((m for pattern, m in meanings.items() if re.search(pattern, text, re.I)), None)


def _meaning_for_any_model(
    error: BaseException, status: int | None, category: Category, text: str
) -> Meaning | None:
    if isinstance(error, ContextOverflowError) or status == 413:
        return "overflow"
    if status in (401, 402):
        return "key" if status == 401 else "quota"
    if isinstance(error, OutputParserException | ValidationError):
        return None  # its text quotes the model's reply, which may hold any words
    meaning = _meaning(text, _WORDINGS)
    return None if meaning in get_args(AccountCause) and category != "permanent" else meaning


def _bodies(error: BaseException) -> list[Any]:
    """The provider's own account of the error, wherever the client keeps it."""
    errors = [e for e in (error, error.__cause__) if e is not None]
    kept = (getattr(e, name, None) for e in errors for name in ("body", "details", "response"))
    return [body for body in (*kept, *error.args[:1]) if isinstance(body, dict)]


def _fields(value: Any, depth: int = 8) -> Iterator[tuple[str, Any]]:
    items = value.items() if isinstance(value, dict) else (("", item) for item in value[:20])
    for name, item in items:
        if not isinstance(item, dict | list):
            yield name, item
        elif depth:
            yield from _fields(item, depth - 1)


def _category(error: BaseException, status: int | None, text: str) -> Category:
    if isinstance(error, ModelRequestError):
        return error.category
    if status is not None:
        return _status_category(status, text)
    types = " ".join(kind.__name__ for kind in type(error).__mro__)
    if _TIMEOUT_TYPES.search(types):
        return "timeout"
    if "RateLimit" in types:
        return "rate_limit"
    if _CONNECTION_TYPES.search(types) or getattr(error, "is_retryable", False):
        return "transient"
    if isinstance(error, json.JSONDecodeError):
        return "transient"
    if quoted := _STATUS_IN_TEXT.search(text):
        return _status_category(int(quoted[1]), text)
    for category, phrases in _PHRASES.items():
        if phrases.search(text):
            return category
    inner = error.__cause__ or getattr(error, "reason", None)
    return diagnose(inner).category if isinstance(inner, BaseException) else "permanent"


def _status_category(status: int, text: str) -> Category:
    if status == 429:
        return "permanent" if "insufficient_quota" in text else "rate_limit"
    if status == 408:
        return "timeout"
    return "transient" if status in (409, 425) or (status >= 500 and status != 501) else "permanent"


def _status(error: BaseException, fields: list[tuple[str, Any]]) -> int | None:
    holders = [error, getattr(error, "response", None)]
    found = [getattr(h, name, None) for h in holders for name in ("status_code", "status", "code")]
    found += [value for name, value in fields if name in ("HTTPStatusCode", "code")]
    return next((code for code in found if isinstance(code, int) and 400 <= code < 600), None)


def _unreadable(error: BaseException) -> bool:
    """An empty or cut 200 surfaces as whatever Python raises when the client tries to read it."""
    # A stream begins with a 200, so an error within it has no status of its own.
    error_in_stream = type(error).__name__ in ("APIError", "EventStreamError") or isinstance(
        getattr(error, "status_code", None), int
    )
    return (
        error_in_stream
        or isinstance(error, IndexError | UnicodeDecodeError)
        or raised_while_reading(error)
    )


def _retry_after(error: BaseException, fields: list[tuple[str, Any]]) -> float | None:
    headers = getattr(getattr(error, "response", None), "headers", getattr(error, "headers", None))
    value = headers and (headers.get("retry-after") or headers.get("Retry-After"))
    value = value or str(dict(fields).get("retryDelay", "")).removesuffix("s")
    if not value:
        return None
    try:
        return max(0.0, float(value))
    except ValueError:
        try:
            return max(0.0, (parsedate_to_datetime(value) - datetime.now(UTC)).total_seconds())
        except (TypeError, ValueError):
            return None
