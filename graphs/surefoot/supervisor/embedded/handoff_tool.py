"""A handoff tool on its own, for another `Agent`'s tools or for a graph of the user's."""

from typing import Any, Protocol

from langchain_core.messages import ToolMessage
from langchain_core.tools import BaseTool, StructuredTool
from langgraph.types import Command
from pydantic import Field

from surefoot.common.schemas import read
from surefoot.supervisor.handoff import (
    ACTIVE,
    CallRuntime,
    handed_over,
    refused_unless_first,
    transfer_tool,
)


class Named(Protocol):
    """What a handoff needs to know of an `Agent`."""

    @property
    def name(self) -> str: ...

    @property
    def description(self) -> str: ...


class TeamHandoff(StructuredTool):
    """Given to an `Agent`, it makes `agent` a member of that agent's team."""

    agent: Any = Field(exclude=True, repr=False)


def make_handoff_tool(agent: Named, parent_graph: bool = False) -> BaseTool:
    """`transfer_to_<name>`, which sets `active_agent` in the state.

    With `parent_graph` it leaves the current graph for the node of that name in the graph around
    it, and takes the conversation along.
    """

    def hand_over(runtime: CallRuntime, task: str) -> ToolMessage | Command[Any]:
        if refusal := refused_unless_first(runtime):
            return refusal
        result = handed_over(runtime, agent.name, "transfer", f"Handed over to {agent.name}.")
        result.name = tool.name
        if not parent_graph:
            return Command(update={"messages": [result], ACTIVE: agent.name})
        update = {"messages": [*read(runtime.state, "messages"), result], ACTIVE: agent.name}
        return Command(graph=Command.PARENT, goto=agent.name, update=update)

    tool = transfer_tool(agent.name, agent.description, hand_over)
    return tool if parent_graph else TeamHandoff(**dict(tool), agent=agent)
