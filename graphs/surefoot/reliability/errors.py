"""What kind of failure an exception is, and the error that ends a run."""

import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Literal

from langchain_core.exceptions import ContextOverflowError, OutputParserException
from pydantic import ValidationError

from surefoot.common.text import shorten, storable
from surefoot.environment.redaction import redact
from surefoot.internals.clients import raised_while_reading

Category = Literal["transient", "rate_limit", "timeout", "permanent"]
Cause = Literal["overflow", "moderation", "system_position", "unusable_reply", "aborted"]
"""Failures that a changed request can cure."""

_REFUSALS: dict[Cause, re.Pattern[str]] = {
    "overflow": re.compile(
        r"context[ _](length|window|size)|(prompt|input) is too long|too many (input )?tokens", re.I
    ),
    "moderation": re.compile(r"content exists risk|content (management )?policy", re.I),
    "system_position": re.compile(r"system messages? must|consecutive system|role 'system'", re.I),
}
# Clients share no base class, but they agree on names.
_TIMEOUT_TYPES = re.compile(r"Timeout|DeadlineExceeded")
_CONNECTION_TYPES = re.compile(
    r"Connect(ion)?Error|(Transport|Payload|Protocol|ChunkedEncoding)Error|IncompleteRead|gaierror"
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
    401: "Check the API key (DEEPSEEK_API_KEY for DeepSeek).",
    402: "Top up the account's balance with the provider.",
    403: "Check that the API key may use this model.",
    404: "Check the model's name and the base URL.",
    "permanent": "Check the model's name and settings.",
    "rate_limit": "Try again later, send fewer requests, or set fallback_models.",
    "timeout": "Try again later, raise error_handling.model_timeout, or set fallback_models.",
    "transient": "Try again later, check the base URL, or set fallback_models.",
}


@dataclass(frozen=True)
class Failure:
    category: Category
    message: str
    status: int | None = None
    retry_after: float | None = None
    cause: Cause | None = None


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

    def __init__(
        self, complaint: str, cause: Cause = "unusable_reply", *, final: bool = False
    ) -> None:
        super().__init__(complaint)
        self.failure = Failure("permanent" if final else "transient", complaint, cause=cause)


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


def classify_error(error: BaseException) -> Category:
    """The category of a model's or a tool's exception."""
    return diagnose(error).category


def diagnose(
    error: BaseException, *, from_model: bool = False, keys: Iterable[str] = ()
) -> Failure:
    """All that we can tell about an exception. The message holds none of `keys`, nor our own."""
    if isinstance(error, UnusableReply):
        return error.failure
    text = storable(redact(f"{type(error).__name__}: {str(error)[:5000]}".rstrip(": "), keys))
    status = _status(error)
    category = _category(error, status, text)
    cause: Cause | None = None
    if from_model and category != "rate_limit":
        if isinstance(error, ContextOverflowError) or status == 413:
            cause = "overflow"
        elif isinstance(error, OutputParserException | ValidationError):
            category, cause = "transient", "unusable_reply"
        else:
            cause = next((name for name, sign in _REFUSALS.items() if sign.search(text)), None)
        if cause is None and status is None and category == "permanent" and _unreadable(error):
            category, text = "transient", f"The provider's reply was empty or cut off ({text})"
    return Failure(category, shorten(text, 1000), status, _retry_after(error), cause)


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
    return classify_error(inner) if isinstance(inner, BaseException) else "permanent"


def _status_category(status: int, text: str) -> Category:
    if status == 429:
        return "permanent" if "insufficient_quota" in text else "rate_limit"
    if status == 408:
        return "timeout"
    return "transient" if status in (409, 425) or (status >= 500 and status != 501) else "permanent"


def _status(error: BaseException) -> int | None:
    for holder in (error, getattr(error, "response", None)):
        for name in ("status_code", "status", "code"):
            status = getattr(holder, name, None)
            if isinstance(status, int) and 400 <= status < 600:
                return status
    return None


def _unreadable(error: BaseException) -> bool:
    """An empty or cut 200 surfaces as whatever Python raises when the client tries to read it."""
    error_in_stream = type(error).__name__ == "APIError"
    return (
        error_in_stream
        or isinstance(error, IndexError | UnicodeDecodeError)
        or raised_while_reading(error)
    )


def _retry_after(error: BaseException) -> float | None:
    headers = getattr(getattr(error, "response", None), "headers", getattr(error, "headers", None))
    value = headers and (headers.get("retry-after") or headers.get("Retry-After"))
    if not value:
        return None
    try:
        return max(0.0, float(value))
    except ValueError:
        try:
            return max(0.0, (parsedate_to_datetime(value) - datetime.now(UTC)).total_seconds())
        except (TypeError, ValueError):
            return None
