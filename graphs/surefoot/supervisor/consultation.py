"""The `consult` tool: a member does one task in a clean context, and reports to its supervisor.

Each call is a graph task of its own. So several run at once, a failure or an interrupt in one
leaves the others' results, and resuming repeats none of them.
"""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import partial
from typing import Annotated, Any

from langchain_core.messages import BaseMessage, HumanMessage, ToolMessage
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import BaseTool, StructuredTool
from langgraph.errors import GraphBubbleUp, is_invalid_resume
from langgraph.graph.state import CompiledStateGraph
from langgraph.runtime import Runtime
from langgraph.types import Command, Overwrite

from surefoot.common.computing import Computation
from surefoot.common.concurrency import ASYNC, BLOCKING, DeadlineExceeded, Runner, run_blocking
from surefoot.loop.spec import FixedSpec
from surefoot.loop.state import CONSULTED, TURN, add_usage
from surefoot.loop.step import update_before
from surefoot.policies.evidence import CHECK_SECONDS
from surefoot.policies.limits import (
    TURN_MAX_COST,
    TURN_MAX_TOKENS,
    TURN_STEP_CAP,
    Limits,
    consulted_steps,
    limits_of,
    team_steps,
    tokens_in,
)
from surefoot.policies.once import current_scope
from surefoot.reliability.abilities import ability_of
from surefoot.reliability.actions import ACTIONS, MEMBER_CALLS, ON_BEHALF, calls_made
from surefoot.reliability.citations import CITATIONS
from surefoot.reliability.errors import diagnose
from surefoot.reliability.grounding import check_grounding, evidence_of
from surefoot.reliability.history import (
    EVIDENCE,
    current_turn,
    pending_calls,
    without_postscript,
    words_of,
)
from surefoot.supervisor.handoff import CallRuntime

CONSULT = "consult"
MAX_AT_ONCE = 16
_POSTSCRIPT = "consulted_postscript"
_TOKEN_SHARE = "token_share"
_COST_SHARE = "cost_share"
_LEAST_SHARE = 1e-12  # a share of 0 would mean no limit
_STEP_SHARE = "step_share"

Result = ToolMessage | Command[Any]
Consult = Callable[[Runner, CallRuntime, str], Awaitable[Result]]
"""Gives one member a task."""


class ConsultedSpec(FixedSpec):
    def begin_turn(
        self, state: Any, runtime: Runtime[Any], config: RunnableConfig
    ) -> dict[str, Any]:
        shares = state["messages"][-1].response_metadata
        limits: dict[str, Any] = {CONSULTED.name: True}
        if cost := shares.get(_COST_SHARE):
            limits[TURN_MAX_COST.name] = min(limits_of(self.get()).max_run_cost or cost, cost)
        if tokens := shares.get(_TOKEN_SHARE):
            own = limits_of(self.get()).max_run_tokens or tokens
            limits[TURN_MAX_TOKENS.name] = min(own, tokens)
        if steps := shares.get(_STEP_SHARE):
            limits[TURN_STEP_CAP.name] = steps
        return {TURN: Overwrite(limits)}


def consult_tool(members: Mapping[str, Consult]) -> BaseTool:
    names = ", ".join(members)

    async def checked(runner: Runner, runtime: CallRuntime, agent: str, task: str) -> Result:
        result = partial(ToolMessage, tool_call_id=runtime.tool_call_id, name=CONSULT)
        siblings = _consultations(runtime.state)
        name = next((n for n in members if n.casefold() == agent.lstrip("@").casefold()), None)
        if name is None or not task.strip():
            return result(f"Error: give a task, and one of: {names}.", status="error")
        if runtime.tool_call_id not in siblings[:MAX_AT_ONCE]:
            return result(
                f"Error: not run. One reply may consult {MAX_AT_ONCE} times.", status="error"
            )
        if siblings.count(runtime.tool_call_id) > 1:  # only a caller can store such a reply
            return result("Error: not run. Another call has the same id.", status="error")
        return await members[name](runner, runtime, task)

    def consult(
        runtime: CallRuntime,
        agent: Annotated[str, f"One of: {names}"],
        task: Annotated[str, "The whole task: the agent sees nothing else"],
    ) -> Any:
        return run_blocking(checked(BLOCKING, runtime, agent, task))

    async def aconsult(runtime: CallRuntime, agent: str, task: str) -> Any:
        return await checked(ASYNC, runtime, agent, task)

    return StructuredTool.from_function(
        consult,
        aconsult,
        description="Get an agent's answer to a task, to use. Several calls run at once.",
        # The member's own limits end it, and its own calls are recorded, so it can resume.
        metadata={"timeout": None, "idempotent": True, "max_retries": 0},
    )


def _consultations(state: dict[str, Any]) -> list[str | None]:
    return [call["id"] for call in pending_calls(state["messages"]) if call["name"] == CONSULT]


@dataclass(frozen=True)
class Consulting:
    """What one agent needs to consult those of its members that run on our loop."""

    graph_of: Callable[[str], CompiledStateGraph[Any, Any, Any, Any]]
    limits: Callable[[], Limits]

    async def consult(self, name: str, runner: Runner, runtime: CallRuntime, task: str) -> Result:
        result = partial(ToolMessage, tool_call_id=runtime.tool_call_id, name=CONSULT)
        limits = await runner.call(self.limits)
        siblings = _consultations(runtime.state)[:MAX_AT_ONCE]
        shares = _shares(limits, runtime.state, siblings, runtime.tool_call_id)
        if shares.get(_STEP_SHARE) == 0:
            return result("Error: not run. This turn has no model calls to spare.", status="error")

        # Streamed rather than invoked, so that the usage of a member that fails is known too.
        state: dict[str, Any] = {}

        def follow() -> None:
            for values in graph.stream(start, runtime.config, stream_mode="values"):
                state.update(values)

        async def afollow() -> None:
            async for values in graph.astream(start, runtime.config, stream_mode="values"):
                state.update(values)

        try:
            graph = await runner.call(partial(self.graph_of, name))
            given = await runner.call(partial(task_message, task, runtime.state, shares))
            start = {"messages": [given]}
            await runner.call(follow, afollow)
        except Exception as error:
            if isinstance(error, GraphBubbleUp) or is_invalid_resume(error):
                raise
            _add_costs(state, update_before(error))
            message = result(
                f"Error: {name} gave no answer ({diagnose(error).message})", status="error"
            )
        else:
            message = result(**_report(name, state))
        update = with_work_of(state, message)
        if _STEP_SHARE in shares:
            update |= consulted_steps(runtime.state, runtime.tool_call_id, team_steps(state))
        return Command(update=update)


def with_work_of(state: dict[str, Any], result: ToolMessage) -> dict[str, Any]:
    """The update that stores a result, and adds what the member did and spent to the turn."""
    if actions := state.get(ACTIONS):
        result.response_metadata[ACTIONS] = actions
    if cited := state.get(CITATIONS):
        result.response_metadata[CITATIONS] = cited
    if calls := _possible_writes(state):
        result.response_metadata[MEMBER_CALLS] = calls
    spent = {key: state[key] for key in ("usage", "errors") if state.get(key)}
    return {"messages": [result], **spent}


def _shares(
    limits: Limits, state: dict[str, Any], calls: list[str | None], call_id: str | None
) -> dict[str, float]:
    """This call's part of what the turn has left. The calls run at once, so it is fixed."""
    shares: dict[str, float] = {}
    if cost := TURN_MAX_COST.read(state) or limits.max_run_cost:
        shares[_COST_SHARE] = max(_LEAST_SHARE, (cost - state["usage"].get("cost", 0)) / len(calls))
    if tokens := TURN_MAX_TOKENS.read(state) or limits.max_run_tokens:
        shares[_TOKEN_SHARE] = max(1, (tokens - tokens_in(state["usage"])) // len(calls))
    if (steps := limits.steps_under_cap(state)) is not None:
        each, odd = divmod(max(0, steps - 1), len(calls))  # one is for the answer that uses them
        shares[_STEP_SHARE] = each + (calls.index(call_id) < odd)
    return shares


def task_message(text: str, state: dict[str, Any], shares: dict[str, float]) -> HumanMessage:
    """A model wrote the task. It counts as the user's word only if the thread bears it out."""
    thread = state["messages"]
    metadata: dict[str, Any] = {**shares}
    if scope := current_scope.get():
        metadata[ON_BEHALF] = asdict(scope)
    if not _is_borne_out(text, thread):
        metadata[EVIDENCE] = evidence_of(current_turn(thread))
    return HumanMessage(text, response_metadata=metadata)


def _is_borne_out(task: str, thread: Sequence[BaseMessage]) -> bool:
    stated = task.replace("?", ".").replace("？", "。")  # grounding lets questions pass
    check = Computation(BLOCKING, CHECK_SECONDS)  # our callers are off the event loop already
    try:
        result = run_blocking(check.run(lambda: check_grounding(stated, evidence_of(thread))))
    except DeadlineExceeded:
        return False
    return not result.ungrounded_claims


def _possible_writes(state: dict[str, Any]) -> list[dict[str, Any]]:
    """The member's calls, but for plain lookups, by which the supervisor's answer is judged."""
    # A lookup that a person rejected is on the receipt too.
    written = {a["call_id"] for a in state.get(ACTIONS, ()) if a["outcome"] != "rejected"}
    return [
        {"tool": c.tool, "args": c.args, "call_id": c.call_id, "outcome": c.outcome}
        for c in calls_made(state.get("messages", []))
        if c.result and (c.call_id in written or ability_of(c.tool, "", None).kind != "read")
    ]


def _add_costs(state: dict[str, Any], failed_step: dict[str, Any]) -> None:
    state["usage"] = add_usage(state.get("usage", {}), failed_step.get("usage", {}))
    state["errors"] = [*state.get("errors", []), *failed_step.get("errors", [])]
    state[TURN] = {**state.get(TURN, {}), **failed_step.get(TURN, {})}


def consulted_postscripts(turn: Sequence[BaseMessage]) -> list[str]:
    """What code added to the answers of consulted members, for the user rather than the model."""
    artifacts = (getattr(message, "artifact", None) for message in turn)
    return [a[_POSTSCRIPT] for a in artifacts if isinstance(a, dict) and a.get(_POSTSCRIPT)]


def _report(name: str, state: dict[str, Any]) -> dict[str, Any]:
    """The fields of the result. An answer that is itself in doubt is no evidence."""
    task, *_, whole = messages = state["messages"]
    answer = words_of(without_postscript(whole))
    metadata = {}
    if state["ungrounded_claims"] or (
        EVIDENCE in task.response_metadata and state["grounding_score"] is None
    ):
        metadata[EVIDENCE] = evidence_of(messages[1:])
    return {
        "content": f"{name} answered{caveat(state)}: {answer}",
        "artifact": postscript_of(whole),
        "response_metadata": metadata,
    }


def postscript_of(answer: BaseMessage) -> dict[str, Any]:
    """The artifact from which `consulted_postscripts` reads it."""
    return {_POSTSCRIPT: words_of(answer)[len(words_of(without_postscript(answer))) :].strip()}


def caveat(state: dict[str, Any]) -> str:
    reason = state["stop_reason"]
    if reason == "ungrounded":
        return ", with claims that its own evidence does not support"
    return "" if reason == "completed" else f", but had to stop early ({reason})"
