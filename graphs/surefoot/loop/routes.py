"""Where a turn goes after each node."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, Literal

from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.runnables import RunnableConfig
from langgraph.graph import END
from langgraph.types import Send

from surefoot.internals.graph import prebuilt_task, write_state
from surefoot.loop.limits import GraphSteps, steps_left
from surefoot.loop.state import TURN, read
from surefoot.reliability.history import AnyCall, pending_calls

STRUCTURED = "generate_structured_response"

Route = str | list[Send]


@dataclass(frozen=True)
class Routes:
    """The routes of a graph that has these `nodes`, with any reliability feature on."""

    nodes: Collection[str]
    version: Literal["v1", "v2"] = "v2"

    @property
    def to_model(self) -> str:
        return self._first("pre_model_hook", "agent")

    @property
    def to_reflection(self) -> str:
        return self._first("reflect", self.to_model)

    @property
    def to_grounding(self) -> str:
        return self._first("ground", self.to_end)

    @property
    def to_end(self) -> str:
        return self._first(STRUCTURED, END)

    @property
    def graph_steps(self) -> GraphSteps:
        def count(*names: str) -> int:
            return sum(name in self.nodes for name in names)

        return GraphSteps(
            asking=count("pre_model_hook", "agent", "post_model_hook"),
            tools=count("approve", "tools", "reflect"),
            ending=count("post_model_hook", "ground", STRUCTURED),
        )

    def after_agent(self, state: Any) -> Route:
        if _ended(state):
            return END
        if read(state, TURN, {}).get("to_approve"):
            return "approve"
        return "post_model_hook" if "post_model_hook" in self.nodes else self.after_reply(state)

    def after_reply(self, state: Any) -> Route:
        """From the model's reply, as the `post_model_hook` or its approver has left it."""
        messages = read(state, "messages")
        if "tools" in self.nodes and (calls := self._pending(messages)):
            in_one_task = self.version == "v1" and "post_model_hook" not in self.nodes
            return "tools" if in_one_task else [Send("tools", self._task(c, state)) for c in calls]
        if "tools" in self.nodes and isinstance(messages[-1], ToolMessage):
            return self.to_reflection  # the hook answered the calls, or all were rejected
        return self.to_grounding if steps_left(state) > (STRUCTURED in self.nodes) else self.to_end

    def after_hook(self, state: Any, config: RunnableConfig) -> Route:
        route = self.after_reply(state)
        if route in (self.to_grounding, self.to_end) and not read(state, "stop_reason"):
            write_state(config, {"stop_reason": "completed"})  # it answered in the model's place
        return route

    def after_tools(self, state: Any) -> Route:
        return END if _ended(state) else self.to_reflection

    def after_ground(self, state: Any) -> Route:
        return self.to_model if read(state, TURN, {}).get("note") else self.to_end

    def _pending(self, messages: list[Any]) -> list[AnyCall]:
        return pending_calls(messages)

    def _task(self, call: AnyCall, state: Any) -> Any:
        return [call]  # the task reads the state itself, so no checkpoint holds a copy

    def _first(self, node: str, otherwise: str) -> str:
        return node if node in self.nodes else otherwise


@dataclass(frozen=True)
class PlainRoutes(Routes):
    """With no feature on: malformed calls are ignored, and `return_direct` always ends the run."""

    direct_tools: Collection[str] = ()

    def after_tools(self, state: Any) -> Route:
        for message in reversed(read(state, "messages")):
            if not isinstance(message, ToolMessage):
                calls = message.tool_calls if isinstance(message, AIMessage) else []
                return END if any(c["name"] in self.direct_tools for c in calls) else self.to_model
            if message.name in self.direct_tools:
                return END
        return self.to_model

    def _pending(self, messages: list[Any]) -> list[AnyCall]:
        return [call for call in pending_calls(messages) if isinstance(call["args"], dict)]

    def _task(self, call: AnyCall, state: Any) -> Any:
        return prebuilt_task(call, state)


def _ended(state: Any) -> bool:
    return bool(read(state, TURN, {}).get("ended"))
