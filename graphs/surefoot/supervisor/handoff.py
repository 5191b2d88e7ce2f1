"""The tools that change the active agent."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any, Literal

from langchain_core.messages import ToolMessage
from langchain_core.tools import BaseTool, StructuredTool
from langgraph.prebuilt import ToolRuntime
from langgraph.types import Command

from surefoot.common.schemas import Key, Keys, read
from surefoot.common.text import json_text, shorten
from surefoot.loop.events import HandoffEvent
from surefoot.loop.spans import turn_span
from surefoot.loop.state import MODEL, REPLIES, TURN, Latest, TurnValue
from surefoot.policies.budget import TASK
from surefoot.policies.limits import STUCK, TURN_MAX_STEPS
from surefoot.reliability.history import HANDOFF, pending_calls
from surefoot.supervisor.roster import Member, transfer_name

ACTIVE = "active_agent"
TEAM_KEYS: Keys = {ACTIVE: Key(Annotated[str | None, Latest])}
REQUEST_HELP = "request_help"
TO_SIBLING = "to_sibling"
"""This key of its metadata marks a transfer to another member of the same supervisor."""
_HANDOFFS = TurnValue("handoffs", 0)
_SIBLINGS_CHARACTERS = 2000  # for all their descriptions together

Via = Literal["transfer", "help"]
CallRuntime = ToolRuntime[Any, Any]
HandOver = Callable[[CallRuntime, str], ToolMessage | Command[Any]]


def transfer_tool(name: str, description: str, hand_over: HandOver) -> StructuredTool:
    def transfer(runtime: CallRuntime, task: Annotated[str, "What it is to do"] = "") -> Any:
        return hand_over(runtime, task)

    return StructuredTool.from_function(
        transfer,
        name=transfer_name(name),
        description=description or f"Hand the user over to {name}.",
        metadata={HANDOFF: name, "effect": "read"},
    )


def sibling_tools(
    siblings: Sequence[Member], hand_over: Callable[[str, Via, CallRuntime, str], Any]
) -> list[BaseTool]:
    """They are in each of a member's requests, so in a large team their descriptions are cut."""
    tools: list[BaseTool] = []
    for sibling in siblings:
        about = shorten(sibling.description, _SIBLINGS_CHARACTERS // len(siblings))
        tool = transfer_tool(sibling.name, about, partial(hand_over, sibling.name, "transfer"))
        tool.metadata = {**(tool.metadata or {}), TO_SIBLING: True}
        tools.append(tool)
    return tools


def help_tool(hand_over: HandOver) -> BaseTool:
    def request_help(runtime: CallRuntime, reason: str) -> Any:
        """Return the user to your supervisor, if the request is not yours or you cannot do it."""
        return hand_over(runtime, reason)

    return StructuredTool.from_function(request_help, metadata={HANDOFF: True, "effect": "read"})


def handed_over(runtime: CallRuntime, target: str, via: Via, text: str) -> ToolMessage:
    metadata = {HANDOFF: {"target": target, "via": via}}
    return ToolMessage(text, tool_call_id=runtime.tool_call_id, response_metadata=metadata)


def refused(runtime: CallRuntime, why: str) -> ToolMessage:
    return ToolMessage(
        f"Error: not handed over, because {why}.",
        tool_call_id=runtime.tool_call_id,
        name=next(c["name"] for c in _calls(runtime) if c["id"] == runtime.tool_call_id),
        status="error",
        response_metadata={HANDOFF: None},
    )


def refused_unless_first(runtime: CallRuntime) -> ToolMessage | None:
    names = {tool.name for tool in runtime.tools if HANDOFF in (tool.metadata or ())}
    first = next(call for call in _calls(runtime) if call["name"] in names)
    if first["id"] == runtime.tool_call_id:
        return None
    return refused(runtime, f"only a reply's first handoff counts, and that is {first['name']}")


@dataclass(frozen=True)
class Handoffs:
    """A team's rules: one handoff in a reply, and at most `limit` in a turn."""

    limit: int
    max_steps_of: Callable[[str], int]
    root: str

    def hand_over(
        self, source: str, target: str, via: Via, runtime: CallRuntime, note: str
    ) -> ToolMessage | Command[Any]:
        if refusal := refused_unless_first(runtime):
            return refusal

        count = _HANDOFFS.read(runtime.state) + 1
        if count > self.limit:
            cause = f"the limit of {self.limit} handoffs was reached"
            return Command(
                update={"messages": [refused(runtime, cause)], TURN: {STUCK.name: cause}}
            )

        # The new agent gets its own steps, but handoffs do not make a turn longer than any limit.
        own = self.max_steps_of(target)
        longest = max(own, self.max_steps_of(source), self.max_steps_of(self.root))
        max_steps = min(REPLIES.read(runtime.state) + own, longest)
        event = HandoffEvent(type="handoff", source=source, target=target, via=via, note=note)
        runtime.stream_writer(event)
        if span := turn_span(runtime.config):
            span.event(event)
        # Numbered, so that reflection leaves ping-pong to the limit above.
        result = handed_over(runtime, target, via, f"Handed over to {target} (handoff {count}).")
        quoted = json_text(shorten(note, 1000))
        task = f"{source} passed the next request to you, noting: {quoted}" if note else ""
        changes = {
            _HANDOFFS.name: count,
            TURN_MAX_STEPS.name: max_steps,
            MODEL.name: 0,
            TASK.name: task,
        }
        return Command(update={"messages": [result], ACTIVE: target, TURN: changes})


def _calls(runtime: CallRuntime) -> list[Any]:
    calls = pending_calls(read(runtime.state, "messages"))
    return [call for call in calls if isinstance(call["args"], dict)]
