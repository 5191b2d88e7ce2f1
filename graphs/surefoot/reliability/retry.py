"""Whether to try a failed call again, how long to wait, and with what deadline."""

import random
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, Self

from pydantic import Field

from surefoot.reliability.actions import is_safe
from surefoot.reliability.config import FeatureConfig
from surefoot.reliability.errors import Failure

_TIMEOUT_GROWTH = 1.5
_RATE_LIMIT_FACTOR = 3
_STRAY_FAULT_FACTOR = 0.25
_BAD_REPLIES = ("unusable_reply", "cut_short")
_JITTER = 0.25  # of a Retry-After, so that those who got the same one do not come back together


class ErrorHandlingConfig(FeatureConfig):
    """Deadlines and retries for model and tool calls."""

    enabled: bool = Field(default=True, description="Turn error handling on.")
    retry_transient: bool = Field(
        default=True,
        description="Retry failures that may pass: lost connections, 5xx, rate limits, timeouts.",
    )
    max_retries: int = Field(
        default=3, ge=0, le=20, description="Retries for one call, after its first attempt."
    )
    backoff: Literal["constant", "exponential"] = Field(
        default="exponential", description="Whether the delay doubles with each retry."
    )
    initial_delay: float = Field(
        default=1.0,
        ge=0,
        le=3600,
        description="The most seconds before the first retry. The wait is a random part of it.",
    )
    max_delay: float = Field(
        default=60.0,
        ge=0,
        le=3600,
        description="The longest delay in seconds, whatever Retry-After asks for.",
    )
    model_timeout: float = Field(
        default=120.0,
        gt=0,
        le=3600,
        description="Wall-clock seconds for one model call. Unless you set it, a stream may go on "
        "for as long as it brings tokens, and is cut after 60 s of silence (90 s at its start).",
    )
    tool_timeout: float = Field(
        default=60.0,
        gt=0,
        le=86_400,
        description="Wall-clock seconds for a tool that has no timeout of its own.",
    )
    retry_timeouts: bool = Field(
        default=True, description="Retry a call that timed out, with 1.5 times the deadline."
    )


_DEFAULTS = ErrorHandlingConfig()


@dataclass
class Retries:
    """The attempts at one call."""

    config: ErrorHandlingConfig
    allowed: int
    deadline: float | None
    used: int = 0

    @classmethod
    def for_model(cls, config: ErrorHandlingConfig | None) -> Self:
        if config is None:
            return cls(_DEFAULTS, allowed=0, deadline=None)
        return cls(config, config.max_retries, config.model_timeout)

    @classmethod
    def for_tool(cls, config: ErrorHandlingConfig | None, metadata: Mapping[str, Any]) -> Self:
        """Only a tool that says it is safe to repeat is ever retried."""
        if config is None:
            return cls(_DEFAULTS, allowed=0, deadline=None)
        allowed = min(config.max_retries, metadata.get("max_retries", config.max_retries))
        deadline = metadata.get("timeout", config.tool_timeout)
        return cls(config, allowed if is_safe(metadata) else 0, deadline)

    def delay_after(self, failure: Failure, others_were_answered: bool = False) -> float | None:
        """Spend a retry and return the seconds to wait before it, or `None` to give up."""
        if not self.allow(failure):
            return None
        self.used += 1
        if failure.cause in _BAD_REPLIES:
            return 0  # the provider is well, and the next request is a different one
        if failure.category == "timeout" and self.deadline is not None:
            self.deadline *= _TIMEOUT_GROWTH
        delay = self.config.initial_delay
        if self.config.backoff == "exponential":
            delay *= 2 ** (self.used - 1)
        if failure.category == "rate_limit" and failure.retry_after is None:
            delay *= _RATE_LIMIT_FACTOR
        if failure.category == "transient" and others_were_answered:
            delay *= _STRAY_FAULT_FACTOR  # there is no outage to wait out
        most = self.config.max_delay
        asked_for = (failure.retry_after or 0) * random.uniform(1, 1 + _JITTER)
        return min(max(random.uniform(0, min(delay, most)), asked_for), most)

    def allow(self, failure: Failure) -> bool:
        if self.used >= self.allowed or failure.category == "permanent":
            return False
        if failure.cause in _BAD_REPLIES:
            return True
        if failure.category == "timeout" and not self.config.retry_timeouts:
            return False
        return self.config.retry_transient
