"""What a served graph brings to the loop, beyond what its settings say."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Any

from langchain_core.messages import BaseMessage
from langchain_core.tools import BaseTool
from langgraph.runtime import Runtime

from surefoot.concurrency import Runner

Briefing = Callable[[Runner, Runtime[Any]], Awaitable[str]]
Postscript = Callable[[Sequence[BaseMessage]], str]


@dataclass(frozen=True)
class Role:
    tools: Sequence[BaseTool]
    briefing: Briefing | None = None
    """Facts that change, looked up once a turn. They go just before the question, so that the
    prefix ahead of them stays cached, and they count as evidence."""
    postscript: Postscript | None = None
    """Text that code adds to the answer, from the turn's messages. The model never sees it."""
