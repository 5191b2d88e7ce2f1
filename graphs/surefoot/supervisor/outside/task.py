"""What an outside member is given, and what comes back."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from langchain_core.messages import BaseMessage, HumanMessage


@dataclass(frozen=True)
class Task:
    message: HumanMessage
    """Its id is unique to the consultation, and stays the same after a pause or a restart."""
    owner: str
    """A digest of the user, the thread and the member."""
    timeout: float
    earlier: Sequence[BaseMessage] = ()
    """After a handoff, what the user and this member have said to each other so far."""
    bookmark: Mapping[str, str] | None = None
    """Where that conversation stands on the other deployment."""


@dataclass(frozen=True)
class Outcome:
    values: Mapping[str, Any] = field(default_factory=dict)
    """The member's state, as far as it got."""
    failure: str | None = None
    started: bool = True
    """If not, it is certain that the member did nothing."""
    bookmark: Mapping[str, str] | None = None
