"""What the loop streams. On the `custom` stream, `type` tells the events apart."""

from collections.abc import Iterator, Mapping
from typing import Any, Literal, TypedDict

from surefoot.reliability.actions import Action
from surefoot.reliability.errors import Category
from surefoot.reliability.reflection import OnStuck, Progress


class RetryEvent(TypedDict):
    """A model or tool call failed, and is made again after `delay` seconds."""

    type: Literal["retry"]
    source: Literal["model", "tool"]
    name: str
    category: Category
    message: str
    attempt: int
    delay: float


class FallbackEvent(TypedDict):
    """The model `failed` is given up for this turn, in favour of `model`."""

    type: Literal["fallback"]
    failed: str
    model: str


class TrimEvent(TypedDict):
    """The request was cut or clipped to `tokens`. The thread still has every message."""

    type: Literal["trim"]
    strategy: str
    dropped: int
    clipped: bool
    tokens: int
    limit: int


class GuidanceEvent(TypedDict):
    """Reflection has something to say, and `action` is what it does about it."""

    type: Literal["guidance"]
    progress: Progress
    loop_detected: bool
    guidance: str
    action: OnStuck


class RetractEvent(TypedDict):
    """A message that may have been streamed is not part of the conversation: take it off screen."""

    type: Literal["retract"]
    message_id: str
    reason: Literal["ungrounded", "failed"]
    claims: list[str]


class HandoffEvent(TypedDict):
    """The active agent changed from `source` to `target`. `note` is the task, or the reason."""

    type: Literal["handoff"]
    source: str
    target: str
    via: Literal["transfer", "help", "mention", "intent", "return"]
    note: str


class ActionEvent(Action):
    """A write has ended. It is the line that `actions` gains."""

    type: Literal["action"]


Event = (
    ActionEvent
    | HandoffEvent
    | RetryEvent
    | FallbackEvent
    | TrimEvent
    | GuidanceEvent
    | RetractEvent
)


def messages_in(updates: Mapping[str, Any]) -> Iterator[Any]:
    """The new messages in an item of the `updates` stream, which replays some on resuming."""
    if updates.get("__metadata__", {}).get("cached"):
        return
    for node in ("agent", "tools"):
        writes = updates.get(node) or []
        for write in writes if isinstance(writes, list) else [writes]:
            yield from (write or {}).get("messages", ())
