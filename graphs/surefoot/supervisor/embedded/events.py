"""What happens in an `Agent`'s turn, as its callbacks, its queue and its stream report it."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Event:
    payload: Any


class ToolUsageEvent(Event):
    """The payload is the `AIMessage` that calls tools."""


class ToolResponseEvent(Event):
    """The payload is one `ToolMessage`."""


@dataclass(frozen=True)
class AIMessageEvent(Event):
    """The payload is the answer. A draft that grounding sent back is never reported."""

    agent_name: str


class FinalStateEvent(Event):
    """The payload is the state that the turn ended in."""
