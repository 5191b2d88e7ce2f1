"""What a served graph brings to the loop, beyond what its settings say."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Any

from langchain_core.messages import BaseMessage
from langchain_core.tools import BaseTool
from langgraph.runtime import Runtime

from surefoot.common.concurrency import Runner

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
    instructions: str = ""
    """Rules that come with the tools. They follow the system prompt, whatever that is set to."""

    def prompt_after(self, system_prompt: str) -> str:
        return "\n\n".join(filter(None, [system_prompt, self.instructions]))

    def joined(self, other: "Role") -> "Role":
        """Both roles. Where they have the same thing, this one's stays."""
        names = {tool.name for tool in self.tools}
        return Role(
            tools=[*self.tools, *(tool for tool in other.tools if tool.name not in names)],
            briefing=self.briefing or other.briefing,
            postscript=self.postscript or other.postscript,
            instructions=other.prompt_after(self.instructions),
        )
