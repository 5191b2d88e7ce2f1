"""The `Agent` class."""

import uuid
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from copy import copy
from dataclasses import replace
from functools import partial
from queue import Queue
from typing import TYPE_CHECKING, Any, Self, TypeAlias, Unpack

from langchain_core.embeddings import Embeddings
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AnyMessage, HumanMessage
from langchain_core.tools import BaseTool
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.graph.state import CompiledStateGraph
from langgraph.store.memory import InMemoryStore
from langgraph.types import Command

from surefoot.common.text import storable
from surefoot.environment import read_environment
from surefoot.policies.approval_rules import Entry, as_rules
from surefoot.policies.approvals import refuse_typos, refuse_unknown_arguments
from surefoot.policies.options import ALL_ON, Options, takes_options
from surefoot.providers import AnyRunnable
from surefoot.serving.graph import full_loop
from surefoot.supervisor.embedded.checkpointer import create_checkpointer, store_beside
from surefoot.supervisor.embedded.configuration import AgentConfiguration, notify_callbacks
from surefoot.supervisor.embedded.equipment import Equipment
from surefoot.supervisor.embedded.events import (
    Event,
)
from surefoot.supervisor.embedded.handoff_tool import TeamHandoff, make_handoff_tool
from surefoot.supervisor.embedded.outside_agent import OutsideAgent, refuse_unnamed, wrapped
from surefoot.supervisor.embedded.shared_state import AgentSharedState
from surefoot.supervisor.embedded.turn import DONE, TurnRun, as_sse, error_sse
from surefoot.supervisor.embedder import configured_embedder, given_embedder
from surefoot.supervisor.handoff import ACTIVE, TEAM_KEYS
from surefoot.supervisor.outside.registry import OutsideGraph
from surefoot.supervisor.roster import Intent, Member, Roster, handle, transfer_name
from surefoot.supervisor.team import DEFAULT_MAX_HANDOFFS, Team
from surefoot.tools.names import TEAM_TOOLS, TRANSFER

if TYPE_CHECKING:
    from fastapi import APIRouter

Prompt = str | Command[Any]
"""The user's words, or a `Command(resume=...)` for a turn that was interrupted."""
SubAgent: TypeAlias = "Agent | OutsideAgent | OutsideGraph"


class Agent:
    """An agent, or the head of a team of them, with all five reliability features on."""

    @takes_options({**ALL_ON, "fallback_models": ()})
    def __init__(
        self,
        name: str,
        description: str,
        chat_model: BaseChatModel | str | Any,
        tools: Sequence["BaseTool | Callable[..., Any] | SubAgent"] = (),
        agents: Sequence["SubAgent"] = (),
        memory: BaseCheckpointSaver[Any] | None = None,
        state: AgentSharedState | None = None,
        configuration: AgentConfiguration | None = None,
        event_queue: Queue[Event] | None = None,
        native_tools: Sequence[dict[str, Any]] = (),
        *,
        intents: Sequence[str | dict[str, Any]] = (),
        max_handoffs: int = DEFAULT_MAX_HANDOFFS,
        introspection_tools: bool | None = None,
        embeddings: Embeddings | str | None = None,
        intent_threshold: float | None = None,
        **options: Unpack[Options],
    ) -> None:
        """`chat_model` is a chat model, a `provider:model` name, or an object with one as `.model`.

        Sub-agents, compiled graphs and `RemoteGraph`s may be in `tools` or in `agents`.
        `native_tools` are the provider's own, and are bound as they are. `event_queue` gets every
        `Event` of every turn.
        """
        if isinstance(intents, str):
            raise ValueError("intents: expected a list")
        if type(max_handoffs) is not int or max_handoffs < 0:
            raise ValueError(f"max_handoffs: expected a whole number, got {max_handoffs!r}")
        if not isinstance(introspection_tools, bool | None):
            raise ValueError(f"introspection_tools: expected a bool, got {introspection_tools!r}")
        if intent_threshold is not None and not (
            type(intent_threshold) is not bool
            and isinstance(intent_threshold, int | float)
            and 0 < intent_threshold <= 1
        ):
            raise ValueError(
                f"intent_threshold: expected over 0, up to 1, got {intent_threshold!r}"
            )
        environment = read_environment()
        if options.get("max_steps") is None:
            options["max_steps"] = environment.agent_recursion_limit
        self._name, self._description = name, description
        given = [
            item.agent if isinstance(item, TeamHandoff) else wrapped(item)
            for item in (*tools, *agents)
        ]
        self._agents = list(dict.fromkeys(a for a in given if isinstance(a, Agent | OutsideAgent)))
        refuse_unnamed([agent.name for agent in self._agents])
        self._intents = [Intent.model_validate(intent) for intent in intents]
        self._max_handoffs = max_handoffs
        self._introspection_tools = introspection_tools
        self._embedder = None if embeddings is None else given_embedder(embeddings)
        self._intent_threshold = intent_threshold
        self._equipment = Equipment.check(
            name,
            chat_model,
            [item for item in given if not isinstance(item, Agent | OutsideAgent)],
            native_tools,
            configuration or AgentConfiguration(),
            {**ALL_ON, **options},
        )
        self._roster = Roster(self._as_member())
        if guarded := self._equipment.options["approve_tools"]:
            refuse_typos(guarded, self._tool_names())
            for agent in self._everyone():
                refuse_unknown_arguments(guarded, agent._equipment.tools)
        self._memory = create_checkpointer() if memory is None else memory
        self._store = store_beside(self._memory)
        entries = (e for a in self._everyone() for e in a._equipment.options["approve_tools"])
        if self._store is None and any(rule.approvers for rule in as_rules(entries)):
            self._store = InMemoryStore()  # for their decisions
        self._queue = event_queue
        self._built: tuple[str | None, Team, CompiledStateGraph[Any, Any, Any, Any]] | None = None
        self._state = state or AgentSharedState()
        if environment.env == "dev":
            self._state._thread_id = str(uuid.uuid4())
        self._state._view(self._read_thread)

    @property
    def name(self) -> str:
        return self._name

    @property
    def description(self) -> str:
        return self._description

    @property
    def state(self) -> AgentSharedState:
        return self._state

    @property
    def chat_model(self) -> AnyRunnable:
        return self._equipment.model

    @property
    def configuration(self) -> AgentConfiguration:
        return self._equipment.configuration

    @property
    def agents(self) -> list["Agent | OutsideAgent"]:
        return list(self._agents)

    @property
    def tools(self) -> list[BaseTool]:
        """Its own tools, its handoff tools and the default ones."""
        return list(self._build()[0].spec(self.name).tools.tools_by_name.values())

    @property
    def structured_tools(self) -> list[BaseTool]:
        return self.tools

    @property
    def graph(self) -> CompiledStateGraph[Any, Any, Any, Any]:
        """The compiled graph, to stream tokens from or to use as a node of your own graph."""
        return self._build()[1]

    @property
    def structured_response(self) -> dict[str, Any] | None:
        """That of the current thread's last turn, if there is a `response_format`."""
        return self._read_thread(self._state.thread_id).get("structured_response")

    def default_tools(self) -> list[BaseTool]:
        """The tools that it has without being given them, its handoff tools aside."""
        own = {tool.name for tool in self._equipment.tools}
        return [t for t in self.tools if t.name not in own and not t.name.startswith(TRANSFER)]

    def hello(self) -> str:
        return "Hello"

    def invoke(self, prompt: Prompt) -> str:
        """Run a turn on the current thread, and return the answer."""
        turn = self._turn(prompt)
        for _ in turn.parts():
            pass
        return turn.answer()

    async def ainvoke(self, prompt: Prompt) -> str:
        turn = self._turn(prompt)
        async for _ in turn.aparts():
            pass
        return turn.answer()

    def stream(self, prompt: Prompt) -> Iterator[dict[str, Any]]:
        """Run a turn, and yield each node's update."""
        return (part for part in self._turn(prompt).parts() if isinstance(part, dict))

    def astream(self, prompt: Prompt) -> AsyncIterator[dict[str, Any]]:
        return (part async for part in self._turn(prompt).aparts() if isinstance(part, dict))

    def stream_invoke(self, prompt: Prompt) -> Iterator[dict[str, str]]:
        """Run a turn as server-sent events, which end in `message` or `error`, then `done`."""
        try:
            turn = self._turn(prompt)
            for part in turn.parts():
                yield from as_sse(part)
            yield {"event": "message", "data": turn.answer()}
        except Exception as error:
            yield from error_sse(error)
        yield dict(DONE)

    async def astream_invoke(self, prompt: Prompt) -> AsyncIterator[dict[str, str]]:
        try:
            turn = self._turn(prompt)
            async for part in turn.aparts():
                for event in as_sse(part):
                    yield event
            yield {"event": "message", "data": turn.answer()}
        except Exception as error:
            for event in error_sse(error):
                yield event
        yield dict(DONE)

    def reset(self) -> None:
        """Move to a new thread: the next number, or a random id."""
        thread_id = self._state.thread_id
        self._state.set_thread_id(
            int(thread_id) + 1 if thread_id.isdecimal() else str(uuid.uuid4())
        )

    def duplicate(
        self, queue: Queue[Event] | None = None, agent_shared_state: AgentSharedState | None = None
    ) -> Self:
        """A copy with its sub-agents, on the same memory, and with this queue and state."""
        twin = copy(self)
        twin._queue = self._queue if queue is None else queue
        twin._state = agent_shared_state or self._state
        twin._agents = [
            a.duplicate(queue, agent_shared_state) if isinstance(a, Agent) else a
            for a in self._agents
        ]
        twin._equipment = replace(self._equipment, configuration=copy(self.configuration))
        twin._roster, twin._built = Roster(twin._as_member()), None
        if agent_shared_state is not None:
            agent_shared_state._view(twin._read_thread)
        return twin

    def _on_thread(self, thread_id: str | int) -> Self:
        """This very agent, compiled graph included, on another thread."""
        twin = copy(self)
        twin._state = AgentSharedState(thread_id, supervisor_agent=self._state.supervisor_agent)
        return twin

    def on_tool_usage(self, callback: Callable[[AnyMessage], object]) -> None:
        self.configuration.on_tool_usage = callback

    def on_tool_response(self, callback: Callable[[AnyMessage], object]) -> None:
        self.configuration.on_tool_response = callback

    def on_ai_message(self, callback: Callable[[AnyMessage, str], object]) -> None:
        for agent in self._everyone():
            agent.configuration.on_ai_message = callback

    def as_tools(self, parent_graph: bool = False) -> list[BaseTool]:
        return [make_handoff_tool(self, parent_graph)]

    def as_api(
        self,
        router: "APIRouter",
        route_name: str = "",
        name: str = "",
        description: str = "",
        description_stream: str = "",
        tags: Sequence[str] = (),
    ) -> None:
        """Add `POST /{route_name}/completion` and `/stream-completion`. Needs the `api` extra."""
        from surefoot.supervisor.embedded.api import add_routes

        self._build()  # the requests share the graph
        about = description or self.description
        add_routes(
            self._on_thread,
            router,
            route_name or handle(self.name),
            name or self.name,
            about,
            description_stream or about,
            tags,
        )

    def _as_member(self, guarded: Sequence[Entry] = (), cost: float | None = None) -> Member:
        """A member keeps its supervisor's approvals, and its limit on cost unless it has one."""
        guarded = [*guarded, *self._equipment.options["approve_tools"]]
        cost = self._equipment.options["max_run_cost"] or cost
        handling = self._equipment.options["error_handling"]
        members = [
            a._as_member(guarded, cost) if isinstance(a, Agent) else a._member.under(handling)
            for a in self._agents
        ]
        equip = partial(self._equipment.spec, {"approve_tools": guarded, "max_run_cost": cost})
        return Member(
            self.name,
            self.description,
            equip,
            members,
            self._intents,
            "Europe/Paris",
            self._introspection_tools,
        )

    def _tool_names(self) -> list[str]:
        """The tools that it or any of its members may have."""
        own = (tool.name for agent in self._everyone() for tool in agent._equipment.tools)
        handoffs = map(transfer_name, self._roster.parents)
        return [*own, *handoffs, *(name for name in TEAM_TOOLS if "*" not in name)]

    def _everyone(self) -> list["Agent"]:
        ours = (agent for agent in self._agents if isinstance(agent, Agent))
        return [self, *(other for agent in ours for other in agent._everyone())]

    def _build(self) -> tuple[Team, CompiledStateGraph[Any, Any, Any, Any]]:
        """Built at first use, and again if the state names another supervisor."""
        supervisor = self._state.supervisor_agent
        if self._built is None or self._built[0] != supervisor:
            environment, everyone = read_environment(), self._everyone()
            embedders = (agent._embedder for agent in everyone)
            thresholds = (agent._intent_threshold for agent in everyone)
            team = Team(
                self._roster,
                max_handoffs=self._max_handoffs,
                dev=environment.env == "dev",
                supervisor=supervisor,
                inherits_structure=True,
                embedder=next(filter(None, embedders), None) or configured_embedder(environment),
                intent_threshold=next(filter(None, thresholds), None),
            )
            graph = full_loop(team, own_keys=TEAM_KEYS).compile(
                self._memory, store=self._store, name=self.name
            )
            self._built = supervisor, team, graph
        return self._built[1:]

    def _read_thread(self, thread_id: str) -> dict[str, Any]:
        return self.graph.get_state({"configurable": {"thread_id": thread_id}}).values

    def _turn(self, prompt: Prompt) -> TurnRun:
        start: Any = prompt
        if not isinstance(prompt, Command):
            start = {"messages": [HumanMessage(storable(prompt))], **self._state._take_changes()}
            if (
                start.get(ACTIVE)
                and not self._roster.find(start[ACTIVE])
                and start[ACTIVE] != self._state.supervisor_agent
            ):
                names = ", ".join(member.name for member in self._roster)
                raise ValueError(f"There is no agent called {start[ACTIVE]!r}. The team: {names}")
        self._state._view(self._read_thread)
        return TurnRun(self.graph, start, self._state.thread_id, self._notify)

    def _notify(self, event: Event, agent_name: str) -> None:
        """An event goes to this agent's callbacks, and to those of the member that caused it."""
        if self._queue is not None:
            self._queue.put(event)
        concerned = [a.configuration for a in self._everyone() if a is self or a.name == agent_name]
        notify_callbacks(concerned, event)
