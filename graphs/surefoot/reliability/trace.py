"""The reasoning trace: a short record of each thing that the agent did."""

from datetime import UTC, datetime
from typing import Any, Literal

from typing_extensions import TypedDict

from surefoot.common.text import json_text, shorten, storable
from surefoot.reliability.history import AnyCall

StepType = Literal["thinking", "action", "observation", "reflection"]

CONTENT_LIMIT = 500


class ReasoningStep(TypedDict):
    """One entry of `reasoning_steps`. `iteration` counts the model's replies in the turn."""

    type: StepType
    content: str
    timestamp: str
    iteration: int
    metadata: dict[str, Any]


def reasoning_step(kind: StepType, content: str, iteration: int, **metadata: Any) -> ReasoningStep:
    if len(content) > CONTENT_LIMIT:
        metadata["clipped_from"] = len(content)
    return ReasoningStep(
        type=kind,
        content=storable(shorten(content, CONTENT_LIMIT)),
        timestamp=datetime.now(UTC).isoformat(timespec="milliseconds"),
        iteration=iteration,
        metadata=metadata,
    )


def describe_call(call: AnyCall) -> str:
    arguments = call["args"]
    if isinstance(arguments, dict):
        arguments = json_text(arguments)
    return f"{call['name']}({arguments or ''})"
