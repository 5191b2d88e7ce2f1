"""What a graph's own code brings to the loop: tools, a briefing and a postscript."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar

from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.tools import BaseTool
from langgraph.runtime import Runtime

from surefoot.common.concurrency import Runner
from surefoot.common.schemas import Key, Keys
from surefoot.common.text import storable
from surefoot.loop import display
from surefoot.loop.policy import CallOutcome, Policy, RunCall
from surefoot.loop.request import Request, as_note
from surefoot.loop.step import Step
from surefoot.reliability.history import OWN_ID, POSTSCRIPT_AT, AnyCall

Briefing = Callable[[Runner, Runtime[Any]], Awaitable[str]]
Postscript = Callable[[Sequence[BaseMessage]], str]

BRIEFINGS = "surefoot_briefing"


@dataclass(frozen=True)
class Role(Policy):
    tools: Sequence[BaseTool]
    briefing: Briefing | None = None
    """Facts that change, looked up once a turn. They go just before the question, so that the
    prefix ahead of them stays cached, and they count as evidence."""
    postscript: Postscript | None = None
    """Text that code adds to the answer, from the turn's messages. The model never sees it."""
    instructions: str = ""
    """Rules that come with the tools. They follow the system prompt, whatever that is set to."""

    # The turn's briefings by agent, kept so that an answer is checked against what the model saw.
    keys: ClassVar[Keys] = {BRIEFINGS: Key(dict[str, str], at_turn_start={}, private=True)}

    def prompt_after(self, system_prompt: str) -> str:
        return "\n\n".join(filter(None, [system_prompt, self.instructions]))

    def joined(self, other: "Role") -> "Role":
        """Both roles. This one's tools and briefing win, and the other's postscript does."""
        names = {tool.name for tool in self.tools}
        return Role(
            tools=[*self.tools, *(tool for tool in other.tools if tool.name not in names)],
            briefing=self.briefing or other.briefing,
            postscript=other.postscript or self.postscript,
            instructions=other.prompt_after(self.instructions),
        )

    async def shape(self, step: Step, request: Request) -> Request:
        if self.briefing is None:
            return request
        known, name = step.read(BRIEFINGS, {}), step.spec.name or ""
        if name not in known:
            text = storable(await self.briefing(step.runner, step.runtime))
            step.update[BRIEFINGS] = {**known, name: text}
        return replace(request, context=(*request.context, *briefing_of(step)))

    async def after_model(self, step: Step, reply: AIMessage) -> AIMessage:
        if not step.read("stop_reason") or not (text := self._postscript(step, reply)):
            return reply
        addition = f"\n\n{storable(text)}"
        # The stream gets a message of our own as a whole, when the node ends.
        if not (reply.id or "").startswith(OWN_ID):
            display.append(step, reply, addition)
        metadata = {**reply.response_metadata, POSTSCRIPT_AT: len(reply.text)}
        return reply.model_copy(
            update={"content": reply.text + addition, "response_metadata": metadata}
        )

    async def around_tool(
        self, step: Step, call: AnyCall, tool: BaseTool | None, run: RunCall
    ) -> CallOutcome:
        """Only the model's answer can carry a postscript, so a tool may not answer in its place."""
        outcome = await run()
        if outcome.is_answer and self._postscript(step):
            return replace(outcome, is_answer=False)
        return outcome

    def _postscript(self, step: Step, *answer: AIMessage) -> str:
        return self.postscript([*step.turn, *answer]) if self.postscript else ""


def briefing_of(step: Step) -> tuple[BaseMessage, ...]:
    return as_note(step.read(BRIEFINGS, {}).get(step.spec.name or "", ""))
