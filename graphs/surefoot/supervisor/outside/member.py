"""Consulting an outside member, and telling the team what came of it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

from langchain_core.messages import BaseMessage, HumanMessage, ToolMessage
from langgraph.pregel.remote import RemoteGraph
from langgraph.types import Command

from surefoot.common.concurrency import Runner
from surefoot.common.text import storable
from surefoot.common.users import user_of
from surefoot.internals.tasks import task_namespace
from surefoot.loop.spec import Spec
from surefoot.policies.once import digest
from surefoot.policies.role import Role
from surefoot.reliability.actions import ACTIONS, DECLINED, MEMBER_CALLS, OUTCOME_UNKNOWN, Action
from surefoot.reliability.errors import diagnose
from surefoot.reliability.grounding import evidence_of
from surefoot.reliability.history import EVIDENCE, RELAY_CALL
from surefoot.reliability.retry import ErrorHandlingConfig
from surefoot.supervisor.consultation import (
    CONSULT,
    caveat,
    postscript_of,
    task_message,
    with_work_of,
)
from surefoot.supervisor.handoff import CallRuntime
from surefoot.supervisor.outside.local import run_graph
from surefoot.supervisor.outside.registry import OutsideGraph
from surefoot.supervisor.outside.remote import run_remote
from surefoot.supervisor.outside.report import answer_in, filled_in, told_deeds
from surefoot.supervisor.outside.task import Outcome, Task
from surefoot.supervisor.roster import Member

DEFAULT_TIMEOUT = 300
MAX_TIMEOUT = 86_400

_UNKNOWN = (
    f"The {OUTCOME_UNKNOWN}: it may have done some or all of the task. Do not give it the task "
    "again. Ask it what was done, or tell the user."
)


def _no_spec(_: Role) -> Spec:
    raise AssertionError("an outside member has no model of ours")


@dataclass(frozen=True)
class Report:
    command: Command[Any]
    result: ToolMessage
    answer: str = ""
    stop_reason: str | None = None
    bookmark: Mapping[str, str] | None = None


@dataclass(frozen=True, eq=False, kw_only=True)
class OutsideMember(Member):
    load: Callable[[], OutsideGraph]
    timeout: float | None
    equip: Callable[[Role], Spec] = _no_spec
    members: Sequence[Member] = ()
    timezone: str = "UTC"

    def under(self, handling: object) -> Self:
        """With no timeout of its own, it has the one that its supervisor has set for tools."""
        if (
            isinstance(handling, ErrorHandlingConfig)
            and "tool_timeout" in handling.model_fields_set
        ):
            return replace(self, timeout=self.timeout or handling.tool_timeout)
        return self

    async def consult(self, runner: Runner, runtime: CallRuntime, task: str) -> Command[Any]:
        message = await runner.call(partial(task_message, task, runtime.state, {}))
        return (await self.work(runner, runtime, task, message)).command

    async def work(
        self,
        runner: Runner,
        runtime: CallRuntime,
        request: str,
        message: HumanMessage,
        earlier: Sequence[BaseMessage] = (),
        bookmark: Mapping[str, str] | None = None,
    ) -> Report:
        """`request` is what the receipt shows, if it turns out that the outcome is unknown."""
        unknown = Action(
            tool=CONSULT,
            args={"agent": self.name, "task": request},
            call_id=runtime.tool_call_id or "",
            outcome="unknown",
        )
        if _may_be_done(unknown, runtime.state.get(ACTIONS, ())):
            text = f"Error: not run, because {self.name} has had this task already. {_UNKNOWN}"
            refusal = _failed(runtime, text, {})
            refusal.result.artifact = {DECLINED: True}
            return refusal

        thread = runtime.config["configurable"].get("thread_id")
        owner = digest(user_of(runtime), thread, self.name)
        message.id = digest(owner, task_namespace(runtime.config), runtime.tool_call_id)
        task = Task(message, owner, self.timeout or DEFAULT_TIMEOUT, earlier, bookmark)
        outcome = await self._run(task, runner, runtime)
        state = await runner.call(partial(filled_in, outcome.values))  # prices take time to load
        if not outcome.failure and (answer := storable(answer_in(state))):
            return replace(self._answered(runtime, answer, state), bookmark=outcome.bookmark)
        why = outcome.failure or "it ended without one"
        if not outcome.started:
            return _failed(runtime, f"Error: {self.name} did not get the task ({why}).", state)
        state[ACTIONS] = [*state.get(ACTIONS, ()), unknown]
        return _failed(runtime, f"Error: {self.name} gave no answer ({why}). {_UNKNOWN}", state)

    async def _run(self, task: Task, runner: Runner, runtime: CallRuntime) -> Outcome:
        try:
            graph = await runner.call(self.load)
        except ValueError as error:
            return Outcome(failure=diagnose(error).message, started=False)
        if isinstance(graph, RemoteGraph):
            return await run_remote(graph, task, runner, runtime.config)
        return await run_graph(graph, task, runner, runtime.config)

    def _answered(self, runtime: CallRuntime, answer: str, state: dict[str, Any]) -> Report:
        """Its word is taken, as a tool's is, unless its own state speaks against it."""
        result = ToolMessage(
            f"{self.name} answered{caveat(state)}: {answer}",
            tool_call_id=runtime.tool_call_id,
            name=CONSULT,
            artifact=postscript_of(state["messages"][-1]),
        )
        update, metadata = with_work_of(state, result), result.response_metadata
        if state.get("ungrounded_claims"):
            metadata[EVIDENCE] = evidence_of(state["messages"])
        elif not has_failed_call(result) and (told := told_deeds(answer)):
            metadata[MEMBER_CALLS] = [*metadata.get(MEMBER_CALLS, ()), *told]
        return Report(Command(update=update), result, answer, state["stop_reason"])


def _may_be_done(wanted: Action, receipt: Sequence[Action]) -> bool:
    """The user's whole request, which a transfer brings, includes any task that was part of it."""
    keys = ["agent"] if wanted["call_id"].startswith(RELAY_CALL) else ["agent", "task"]
    doubtful = (a["args"] for a in receipt if (a["tool"], a["outcome"]) == (CONSULT, "unknown"))
    return any(all(args.get(key) == wanted["args"][key] for key in keys) for args in doubtful)


def has_failed_call(result: BaseMessage) -> bool:
    """Whether the member made a call that may write, and that is not known to have succeeded."""
    return any(call["outcome"] != "done" for call in result.response_metadata.get(MEMBER_CALLS, ()))


def _failed(runtime: CallRuntime, text: str, state: dict[str, Any]) -> Report:
    result = ToolMessage(text, tool_call_id=runtime.tool_call_id, name=CONSULT, status="error")
    return Report(Command(update=with_work_of(state, result)), result)
