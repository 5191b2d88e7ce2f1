"""A team as the loop's source of specs: the active agent decides which one is current."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any

from langchain_core.messages import BaseMessage
from langchain_core.runnables import RunnableConfig
from langchain_core.runnables.config import set_config_context
from langchain_core.tools import BaseTool
from langgraph.graph.state import CompiledStateGraph
from langgraph.runtime import Runtime
from langgraph.types import Overwrite

from surefoot.common.concurrency import Runner
from surefoot.common.schemas import read
from surefoot.loop.events import HandoffEvent
from surefoot.loop.spans import turn_span
from surefoot.loop.spec import FixedSpec, Spec, SpecSource
from surefoot.loop.state import FIXED_REPLY, TO_ROUTE, TURN
from surefoot.policies.approval_rules import tools_under
from surefoot.policies.approvals import Approvals
from surefoot.policies.limits import limits_of
from surefoot.policies.output import StructuredResponse
from surefoot.policies.role import Postscript, Role
from surefoot.serving.extension import NO_EXTENSION, Extension
from surefoot.serving.graph import full_loop
from surefoot.supervisor.consultation import (
    ConsultedSpec,
    Consulting,
    consult_tool,
    consulted_postscripts,
)
from surefoot.supervisor.default_tools import default_tools
from surefoot.supervisor.embedder import Embedder
from surefoot.supervisor.handoff import (
    ACTIVE,
    REQUEST_HELP,
    Handoffs,
    help_tool,
    refused,
    sibling_tools,
    transfer_tool,
)
from surefoot.supervisor.meaning import Meanings
from surefoot.supervisor.outside.member import OutsideMember
from surefoot.supervisor.outside.relay import Relay, was_left_waiting
from surefoot.supervisor.perspective import as_seen_by
from surefoot.supervisor.prompt import consulted_instructions, team_instructions
from surefoot.supervisor.roster import Member, Roster
from surefoot.supervisor.routing import Routing, route
from surefoot.tools.names import refers_to

DEFAULT_MAX_HANDOFFS = 8


class Team(SpecSource):
    def __init__(
        self,
        roster: Roster,
        *,
        max_handoffs: int,
        dev: bool,
        supervisor: str | None,
        postscripts: Sequence[Postscript] = (),
        inherits_structure: bool = False,
        extension: Extension = NO_EXTENSION,
        embedder: Embedder | None = None,
        intent_threshold: float | None = None,
    ) -> None:
        """`supervisor` is whom the root answers to: itself, an agent elsewhere, or nobody.

        `postscripts` follow the answer whoever gives it, since a member may act and hand over.
        With `inherits_structure`, a member with no `response_format` has that of its supervisor.
        """
        self._roster = roster
        self._supervisor = supervisor
        self._postscripts = postscripts
        self._extension = extension
        self._inherits_structure = inherits_structure
        by_meaning = embedder if roster.intents and intent_threshold != 1 else None
        self._meanings = by_meaning and Meanings(roster, by_meaning, intent_threshold)
        self._default_tools = partial(default_tools, dev=dev)
        self._specs = {m.name: FixedSpec(partial(self._active_spec, m)) for m in roster}
        self._consulted_graph: Callable[[str], CompiledStateGraph[Any, Any, Any, Any]] = cache(
            self._compile_consulted
        )
        self._handoffs = Handoffs(
            max_handoffs, lambda name: limits_of(self.spec(name)).max_steps, roster.root.name
        )

    def spec(self, name: str) -> Spec:
        return self._specs[name].get()

    def begin_turn(
        self, state: Any, runtime: Runtime[Any], config: RunnableConfig
    ) -> dict[str, Any]:
        question = _question(state)
        routing = route(question.text, self._roster) if question else None
        update = self._follow(routing, state, runtime, config)
        if not routing and question and self._meanings and self._meanings.may_match(question):
            update[TURN] = {TO_ROUTE.name: True}
        return {key: Overwrite(value) if key == TURN else value for key, value in update.items()}

    async def route_turn(
        self, runner: Runner, state: Any, runtime: Runtime[Any], config: RunnableConfig
    ) -> dict[str, Any]:
        routing = None
        if self._meanings and (question := _question(state)):
            routing = await self._meanings.route(runner, question)
        update = self._follow(routing, state, runtime, config)
        return {**update, TURN: {**read(state, TURN), **update.get(TURN, {}), TO_ROUTE.name: False}}

    def _follow(
        self, routing: Routing | None, state: Any, runtime: Runtime[Any], config: RunnableConfig
    ) -> dict[str, Any]:
        active = self._active(state)
        if was_left_waiting(read(state, "messages", []), active):
            active = self._roster.parents.get(active, self._roster.root).name
        if routing is None:
            return {ACTIVE: active}
        name = routing.member.name
        if routing.reply:
            reply = {"name": name, "content": routing.reply}
            return {ACTIVE: active, TURN: {FIXED_REPLY.name: reply}}
        if name != active:
            event = HandoffEvent(
                type="handoff", source=active, target=name, via=routing.via, note=""
            )
            with set_config_context(config) as context:  # which the writer needs, and an edge lacks
                context.run(runtime.stream_writer, event)
            if span := turn_span(config):
                span.event(event)
        return {ACTIVE: name}

    async def current(
        self, runner: Runner, state: Any, runtime: Runtime[Any], config: RunnableConfig
    ) -> Spec:
        return await self._specs[self._active(state)].current(runner, state, runtime, config)

    def _active(self, state: Any) -> str:
        """The thread's active agent, or the supervisor if the team has no such member now."""
        return (self._roster.find(read(state, ACTIVE)) or self._roster.root).name

    def _active_spec(self, member: Member) -> Spec:
        if isinstance(member, OutsideMember):
            return Relay(member, partial(self.spec, self._roster.parents[member.name].name)).spec()
        siblings = self._roster.siblings(member)
        spec = self._spec_with(member, siblings)
        # A transfer to a sibling replaces a request for help, and must not get round its approval.
        approvals = spec.policy(Approvals)
        if siblings and approvals and refers_to(tools_under(approvals.rules), REQUEST_HELP):
            return self._spec_with(member, [])
        return spec

    def _spec_with(self, member: Member, siblings: Sequence[Member]) -> Spec:
        parent = self._roster.parents.get(member.name)
        supervisor = parent.name if parent else self._supervisor
        hand_over = partial(self._handoffs.hand_over, member.name)
        tools: list[BaseTool] = [
            transfer_tool(m.name, m.description, partial(hand_over, m.name, "transfer"))
            for m in member.members
        ]
        tools += self._consulting(member)
        tools += sibling_tools(siblings, hand_over)
        if parent:
            tools.append(help_tool(partial(hand_over, parent.name, "help")))
        elif supervisor not in (None, member.name):
            tools.append(
                help_tool(lambda runtime, _: refused(runtime, f"{supervisor} is not here"))
            )
        introspection = self._roster.has_introspection_tools(member)
        tools += self._default_tools(member, supervisor=supervisor, introspection=introspection)
        instructions = team_instructions(member, parent, bool(siblings))
        spec = member.equip(Role(tools, postscript=self._postscript, instructions=instructions))
        if parent and not spec.policy(StructuredResponse) and self._inherits_structure:
            spec = _with_structure(spec, self.spec(parent.name).policy(StructuredResponse))
        return replace(spec, perspective=partial(as_seen_by, member.name), direct_only_alone=True)

    def _compile_consulted(self, name: str) -> CompiledStateGraph[Any, Any, Any, Any]:
        """A consulted member has no user to hand over, but may consult its own members."""
        member = self._roster.find(name)
        assert member
        tools, instructions = self._consulting(member), consulted_instructions(member)
        role = Role(tools, postscript=self._postscript, instructions=instructions)
        source = ConsultedSpec(lambda: _with_structure(member.equip(role), None))
        source.get()  # here, off the event loop
        return full_loop(source, extension=self._extension).compile(name=name)

    def _consulting(self, member: Member) -> list[BaseTool]:
        ours = Consulting(self._consulted_graph, lambda: limits_of(self.spec(member.name)))
        members = {
            m.name: m.consult if isinstance(m, OutsideMember) else partial(ours.consult, m.name)
            for m in member.members
        }
        return [consult_tool(members)] if members else []

    def _postscript(self, turn: Sequence[BaseMessage]) -> str:
        texts = [*(write(turn) for write in self._postscripts), *consulted_postscripts(turn)]
        return "\n\n".join(filter(None, texts))


def _question(state: Any) -> BaseMessage | None:
    messages = read(state, "messages", [])
    return messages[-1] if messages and messages[-1].type == "human" else None


def _with_structure(spec: Spec, structure: StructuredResponse | None) -> Spec:
    """Whoever answers the user gives the structured response. A consulted member gives none."""
    others = [policy for policy in spec.policies if not isinstance(policy, StructuredResponse)]
    return replace(spec, policies=[structure, *others] if structure else others)
