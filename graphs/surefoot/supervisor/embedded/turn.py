"""Following one turn of an `Agent`'s graph, for sync and async callers alike."""

from collections.abc import AsyncGenerator, AsyncIterator, Callable, Generator, Iterator, Sequence
from contextlib import aclosing, closing
from typing import Any

from langchain_core.messages import BaseMessage
from langchain_core.runnables import RunnableConfig, ensure_config
from langgraph.graph.state import CompiledStateGraph
from langgraph.types import Command, Interrupt, StateSnapshot
from pydantic_core import to_jsonable_python

from surefoot.common.text import json_text
from surefoot.loop.events import messages_in
from surefoot.reliability.errors import diagnose
from surefoot.reliability.history import calls_of, words_of
from surefoot.supervisor.embedded.events import (
    AIMessageEvent,
    Event,
    FinalStateEvent,
    ToolResponseEvent,
    ToolUsageEvent,
)
from surefoot.supervisor.embedded.waiting import ain_turn, in_turn

Part = dict[str, Any] | Event
"""A node's update as LangGraph streams it, or an event."""

DONE = {"event": "done", "data": "[DONE]"}
_WITHIN = "__surefoot_turns"  # a key of the config: the conversations whose turns led to this run


class AgentInterrupted(RuntimeError):
    """A tool called `interrupt`. To go on, pass `Command(resume=...)` in place of a prompt."""

    def __init__(self, interrupts: Sequence[Interrupt]) -> None:
        super().__init__(f"The turn is waiting for input: {[i.value for i in interrupts]}")
        self.interrupts = interrupts

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.interrupts,)


class NothingToResume(ValueError):
    """The thread is not waiting for an answer."""


class TurnRun:
    def __init__(
        self,
        graph: CompiledStateGraph[Any, Any, Any, Any],
        start: Any,
        thread_id: str,
        notify: Callable[[Event, str], None],
    ) -> None:
        """`notify` gets each event, and the name of the agent that caused it."""
        self._graph = graph
        self._start = start
        self._line = f"{id(graph.checkpointer)}:{thread_id}"
        within = ensure_config().get("configurable", {}).get(_WITHIN, ())
        self._config: RunnableConfig = {
            "configurable": {"thread_id": thread_id, _WITHIN: (*within, self._line)}
        }
        if self._line in within:  # a tool calls its own agent, and cannot wait for its own turn
            self._line += f":{len(within)}"
        self._notify = notify
        self._state: dict[str, Any] = {}
        self._interrupts: list[Interrupt] = []

    def parts(self) -> Iterator[Part]:
        with closing(in_turn(self._line, self._run())) as stream:
            for mode, data in stream:
                yield from self._read(mode, data)
        yield from self._finish()

    async def aparts(self) -> AsyncIterator[Part]:
        async with aclosing(ain_turn(self._line, self._arun())) as stream:
            async for mode, data in stream:
                for part in self._read(mode, data):
                    yield part
        for part in self._finish():
            yield part

    def _run(self) -> Generator[Any, None, None]:
        if isinstance(self._start, Command):
            _require_interrupt(self._graph.get_state(self._config))
        yield from self._graph.stream(self._start, self._config, stream_mode=["updates", "values"])

    async def _arun(self) -> AsyncGenerator[Any, None]:
        if isinstance(self._start, Command):
            _require_interrupt(await self._graph.aget_state(self._config))
        stream: Any = self._graph.astream(
            self._start, self._config, stream_mode=["updates", "values"]
        )
        async with aclosing(stream):
            async for item in stream:
                yield item

    def answer(self) -> str:
        if self._interrupts:
            raise AgentInterrupted(self._interrupts)
        return words_of(self._state["messages"][-1])

    def _read(self, mode: str, data: dict[str, Any]) -> Iterator[Part]:
        if mode == "values":
            self._state = data
            return
        self._interrupts += data.get("__interrupt__", ())
        for message in (m for m in messages_in(data) if isinstance(m, BaseMessage)):
            if calls_of(message):
                yield self._report(ToolUsageEvent(message), message.name)
            elif message.type == "tool":
                yield self._report(ToolResponseEvent(message))
        yield data

    def _finish(self) -> Iterator[Part]:
        if self._interrupts:
            return
        last = self._state["messages"][-1]
        if last.type == "ai":
            yield self._report(AIMessageEvent(last, last.name), last.name)
        yield self._report(FinalStateEvent(self._state))

    def _report(self, event: Event, agent_name: str | None = None) -> Event:
        self._notify(event, agent_name or self._state["active_agent"])
        return event


def as_sse(part: Part) -> list[dict[str, str]]:
    """A part of a turn as server-sent events."""
    if isinstance(part, ToolUsageEvent):
        return [{"event": "tool_usage", "data": c["name"] or ""} for c in calls_of(part.payload)]
    if isinstance(part, ToolResponseEvent):
        return [{"event": "tool_response", "data": words_of(part.payload)}]
    if isinstance(part, AIMessageEvent):
        return [{"event": "ai_message", "data": words_of(part.payload)}]
    return []


def error_sse(error: Exception) -> list[dict[str, str]]:
    events = [{"event": "error", "data": diagnose(error).message}]
    if isinstance(error, AgentInterrupted):
        events.insert(0, {"event": "interrupt", "data": json_text(questions_of(error))})
    return events


def questions_of(paused: AgentInterrupted) -> Any:
    """What the turn waits for, as JSON."""
    questions = [{"id": each.id, "value": each.value} for each in paused.interrupts]
    return to_jsonable_python(questions, fallback=str, inf_nan_mode="strings")


def _require_interrupt(thread: StateSnapshot) -> None:
    if not thread.interrupts:
        raise NothingToResume("There is nothing to resume: no turn on this thread is interrupted.")
