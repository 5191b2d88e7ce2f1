"""Only the loop writes the loop's keys, since its limits and approvals are kept in them.

LangGraph lets a caller write any key, with a `Command` or with `update_state`. Here the loop's
keys are dropped from both. They are not refused, because Studio sends back whole states that it
has read. Plain input needs no guard: it cannot hold a private key, and the turn resets the others.
"""

from collections.abc import AsyncIterator, Collection, Sequence
from contextlib import aclosing
from dataclasses import replace
from functools import wraps
from typing import Any, NamedTuple, Protocol

from langchain_core.runnables import RunnableConfig
from langgraph.graph import StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.types import Command, Send, StateUpdate

from surefoot.internals.graph import writes_of
from surefoot.internals.nodes import lighten_nodes
from surefoot.internals.saves import take_over_saves

Compiled = CompiledStateGraph[Any, Any, Any, Any]
Supersteps = Sequence[Sequence[StateUpdate]]


class Start(NamedTuple):
    """What a run is started with."""

    input: Any
    config: RunnableConfig
    context: Any


class Gate(Protocol):
    """What a served graph asks before a server, which is always async, runs or updates it."""

    async def admit(self, start: Start, graph: Compiled) -> Start:
        """Return what to run with, or raise."""

    def check_update(self, config: RunnableConfig) -> None:
        """Raise if this caller may not update the state."""


class Graph(StateGraph[Any, Any, Any, Any]):
    """A `StateGraph` whose callers cannot write the `guarded` keys."""

    guarded: Collection[str] = ()
    gate: Gate | None = None

    def compile(self, *args: Any, **kwargs: Any) -> Compiled:
        compiled = super().compile(*args, **kwargs)
        compiled.__class__ = _Guarded  # a server's copies keep the class
        lighten_nodes(compiled)
        take_over_saves()
        return compiled


class _Guarded(CompiledStateGraph[Any, Any, Any, Any]):
    """Every other way to run a graph, or to update its state, calls one of these four methods."""

    builder: Graph

    @wraps(CompiledStateGraph.stream)
    def stream(self, input: Any, *args: Any, **kwargs: Any) -> Any:
        return super().stream(self._input(input), *args, **kwargs)

    @wraps(CompiledStateGraph.astream)
    async def astream(
        self, input: Any, config: RunnableConfig | None = None, **kwargs: Any
    ) -> AsyncIterator[Any]:
        if config and (gate := self.builder.gate):
            start = Start(input, config, kwargs.get("context"))
            input, config, kwargs["context"] = await gate.admit(start, self)
        chunks: Any = super().astream(self._input(input), config, **kwargs)
        async with aclosing(chunks):
            async for chunk in chunks:
                yield chunk

    def bulk_update_state(self, config: RunnableConfig, supersteps: Supersteps) -> RunnableConfig:
        return super().bulk_update_state(config, self._supersteps(supersteps))

    async def abulk_update_state(
        self, config: RunnableConfig, supersteps: Supersteps
    ) -> RunnableConfig:
        if self.builder.gate:
            self.builder.gate.check_update(config)
        return await super().abulk_update_state(config, self._supersteps(supersteps))

    def _input(self, given: Any) -> Any:
        if not isinstance(given, Command):
            return given
        command = self._command(given)
        is_empty = not (command.update or command.goto) and command.resume is None
        return None if is_empty and given.update else command  # which goes on, as it would have

    def _supersteps(self, supersteps: Supersteps) -> Supersteps:
        return [[StateUpdate(*self._update(*update)) for update in step] for step in supersteps]

    def _update(self, values: Any, as_node: str | None = None, *rest: Any) -> tuple[Any, ...]:
        if as_node == "__copy__" and isinstance(values, list):  # a fork, and updates to make in it
            return [self._update(*update) for update in values], as_node, *rest
        return self._values(values), as_node, *rest

    def _values(self, values: Any) -> Any:
        """Anything that a node may return, which is what `update_state` takes."""
        if isinstance(values, Command):
            return self._command(values)
        if isinstance(values, list | tuple):
            return list(map(self._values, values))
        if values is None or isinstance(values, str | int | float):
            return values  # LangGraph knows what to say about these
        return dict(self._command(Command(update=values)).update or ())

    def _command(self, command: Command[Any]) -> Command[Any]:
        # LangGraph's own channels are no keys of the state, and they can start any task.
        keys = self.builder.channels.keys() - self.builder.guarded
        update = [(key, value) for key, value in writes_of(command) if key in keys]
        # A `Send` could start a node many times at once, or on a state that the caller made up.
        goto = command.goto if isinstance(command.goto, list | tuple) else [command.goto]
        nodes = [to.node if isinstance(to, Send) else to for to in goto if to]
        return replace(command, update=update, goto=nodes)
