"""The verdict on an answer, and the protocol for strategies that give one."""

from dataclasses import dataclass
from typing import Any, Protocol, runtime_checkable

DEFAULT_THRESHOLD = 0.7


@dataclass
class GroundingResult:
    """How well the evidence supports an answer, from 0 to 1, and which claims it does not."""

    score: float
    grounded_claims: list[str]
    ungrounded_claims: list[str]
    should_retry: bool


@runtime_checkable
class GroundingStrategy(Protocol):
    """A check of your own, in place of the built-in ones."""

    async def validate(self, response: str, tool_outputs: list[dict[str, Any]]) -> GroundingResult:
        """Judge the model's response against what the tools returned."""
        ...
