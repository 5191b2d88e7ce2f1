"""An outside member as the active agent, after a mention, an intent or a transfer.

With no model call, the user's message becomes a consultation and its result becomes the answer.
Such a member cannot ask for help, so it never keeps the user: its supervisor is active afterwards.
"""

import re
import uuid
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, get_args

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, ToolCall
from langgraph.prebuilt import ToolNode
from langgraph.types import Command

from surefoot.common.concurrency import Runner
from surefoot.loop.events import HandoffEvent
from surefoot.loop.spec import Spec
from surefoot.loop.state import OWN_STATEMENT, StopReason
from surefoot.loop.step import Step
from surefoot.policies.budget import TASK
from surefoot.reliability.history import (
    EVIDENCE,
    RELAY_CALL,
    RELAYED,
    calls_of,
    own_message,
    question_index,
)
from surefoot.supervisor.consultation import CONSULT, consult_tool
from surefoot.supervisor.handoff import ACTIVE, CallRuntime
from surefoot.supervisor.outside.member import OutsideMember, has_failed_call
from surefoot.supervisor.roster import handle

# In a result's artifact: one exchange between the user and the member.
_EXCHANGE = "surefoot_exchange"


@dataclass(frozen=True)
class Relay:
    member: OutsideMember
    supervisor: Callable[[], Spec]

    def spec(self) -> Spec:
        """It has its supervisor's policies, so approvals, limits and records apply as usual."""
        name = self.member.name
        tool = consult_tool({name: self._consult})
        return replace(self.supervisor(), name=name, tools=ToolNode([tool]), relay=self._reply)

    def _reply(self, step: Step) -> tuple[AIMessage, StopReason | None] | None:
        name, turn = self.member.name, step.turn
        replies = [message for message in turn if message.type == "ai"]
        if turn and turn[0].type == "human" and not (replies and replies[-1].name == name):
            task = "\n\n".join(filter(None, [step[TASK], _without_mention(turn[0].text, name)]))
            arguments = {"agent": name, "task": task}
            call = ToolCall(name=CONSULT, args=arguments, id=RELAY_CALL + uuid.uuid4().hex)
            return own_message(AIMessage("", tool_calls=[call])), None

        supervisor = self.supervisor()
        if ACTIVE in step.update:  # its answer has been sent back, within this same step
            step.spec = supervisor
            return None
        step.update[ACTIVE], step[TASK] = supervisor.name, ""
        target = supervisor.name or ""
        step.emit(HandoffEvent(type="handoff", source=name, target=target, via="return", note=""))
        if not (exchanges := _exchanges(turn[-1:], name)):
            step.spec = supervisor  # whose model tells the user, or finds another way
            return None
        # We lack its prompt and its tools, so its word stands unless one of its calls went wrong.
        step[OWN_STATEMENT] = not has_failed_call(turn[-1])
        answer, given = exchanges[0]["answer"], exchanges[0]["stop_reason"]
        reason: StopReason = given if given in get_args(StopReason) else "stopped"
        return own_message(AIMessage(answer)), reason

    async def _consult(self, runner: Runner, runtime: CallRuntime, task: str) -> Command[Any]:
        name, thread = self.member.name, runtime.state["messages"]
        asked, exchanges = thread[question_index(thread)], _exchanges(thread, name)
        attached = [b for b in asked.content if isinstance(b, dict) and b.get("type") != "text"]
        report = await self.member.work(
            runner,
            runtime,
            _without_mention(asked.text, name),
            HumanMessage([{"type": "text", "text": task}, *attached] if attached else task),
            [m for e in exchanges for m in (HumanMessage(e["task"]), AIMessage(e["answer"]))],
            exchanges[-1]["bookmark"] if exchanges else None,
        )
        if report.answer:
            if not has_failed_call(report.result):  # it follows as a message, and is read there
                report.result.content = f"{name} has answered."
            if EVIDENCE not in report.result.response_metadata:
                report.result.response_metadata |= {EVIDENCE: [report.answer], RELAYED: True}
            report.result.artifact[_EXCHANGE] = {
                "member": name,
                "task": task,
                "answer": report.answer,
                "stop_reason": report.stop_reason,
                "bookmark": report.bookmark,
            }
        return report.command


def was_left_waiting(messages: Sequence[BaseMessage], member: str) -> bool:
    """Whether the turn before was paused or cancelled while this member had the user's message."""
    last = next((message for message in reversed(messages) if message.type != "human"), None)
    calls = calls_of(last) if last and last.name == member else ()
    return any((call["id"] or "").startswith(RELAY_CALL) for call in calls)


def _exchanges(messages: Sequence[BaseMessage], member: str) -> list[dict[str, Any]]:
    artifacts = (getattr(message, "artifact", None) for message in messages)
    relayed = (a[_EXCHANGE] for a in artifacts if isinstance(a, dict) and _EXCHANGE in a)
    return [exchange for exchange in relayed if exchange["member"] == member]


def _without_mention(text: str, name: str) -> str:
    """The member may lead a team of its own, in which nobody has this name."""
    names = f"{re.escape(name)}|{re.escape(handle(name))}"
    mention = rf"^[\s\ufeff\u200b]*[@＠](?:{names})[\s,:，：]*"
    return re.sub(mention, "", text, flags=re.IGNORECASE).strip() or name
