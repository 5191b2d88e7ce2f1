"""The `approve` node: a person decides on a reply's guarded calls before any of its calls runs.

The pause has the payload of LangChain's human-in-the-loop middleware, which its chat UIs render.
"""

import json
from functools import partial
from typing import Annotated, Any

from langchain.agents.middleware.human_in_the_loop import (
    ActionRequest,
    ApproveDecision,
    EditDecision,
    HITLRequest,
    RejectDecision,
    ReviewConfig,
)
from langchain_core.messages import AIMessage, BaseMessage, ToolCall, ToolMessage
from langgraph.types import interrupt
from pydantic import AfterValidator, Discriminator
from typing_extensions import TypedDict

from surefoot.loop.step import Step
from surefoot.reliability.history import AnyCall, with_calls
from surefoot.text import storable
from surefoot.tools.names import refers_to

Decision = ApproveDecision | EditDecision | RejectDecision


class Decisions(TypedDict):
    decisions: list[Annotated[Decision, Discriminator("type")]]


def needs_approval(step: Step, call: AnyCall) -> bool:
    """A call that cannot run is not worth a person's time."""
    name = call["name"] or ""
    can_run = isinstance(call["args"], dict) and name in step.spec.tools.tools_by_name
    return can_run and refers_to(step.policies.approve_tools, name)


async def approve(step: Step) -> None:
    reply = next(m for m in reversed(step.messages) if isinstance(m, AIMessage))
    calls = [call for call in reply.tool_calls if call["id"] in step.turn["to_approve"]]
    approved: dict[str, str] = {}
    edited: dict[str | None, ToolCall] = {}
    written: list[BaseMessage] = []
    for call, decision in zip(calls, _ask(calls), strict=True):
        step.trace(
            "reflection",
            f"The user chose to {decision['type']} {call['name']}.",
            tool=call["name"],
            tool_call_id=call["id"],
            decision=decision["type"],
        )
        if decision["type"] == "reject":
            written.append(_rejection(call, decision.get("message")))
            continue
        approved[call["id"] or ""] = ""
        if decision["type"] == "edit":
            arguments = storable(decision["edited_action"]["args"])
            edited[call["id"]] = {**call, "args": arguments}
            approved[call["id"] or ""] = (
                f"[The user changed this call's arguments to "
                f"{json.dumps(arguments, ensure_ascii=False)}, on purpose.]"
            )
    if edited:
        run = [edited.get(call["id"], call) for call in reply.tool_calls]
        written.insert(0, with_calls(reply, run, reply.invalid_tool_calls))
    if written:
        step.update["messages"] = written
    step.remember(to_approve=[], approved=approved)


def _ask(calls: list[ToolCall]) -> list[Decision]:
    """An answer that does not fit is refused and not stored, so it can be given again."""
    if not calls:
        return []
    request = HITLRequest(
        action_requests=[
            ActionRequest(name=c["name"], args=c["args"], description=f"Run {c['name']}?")
            for c in calls
        ],
        review_configs=[
            ReviewConfig(action_name=c["name"], allowed_decisions=["approve", "edit", "reject"])
            for c in calls
        ],
    )
    schema: Any = Annotated[Decisions, AfterValidator(partial(_fitting, calls))]
    answer: Decisions = interrupt(request, response_schema=schema)
    return answer["decisions"]


def _fitting(calls: list[ToolCall], answer: Decisions) -> Decisions:
    if len(answer["decisions"]) != len(calls):
        names = ", ".join(call["name"] for call in calls)
        raise ValueError(f"expected one decision for each of these calls, in order: {names}")
    for call, decision in zip(calls, answer["decisions"], strict=True):
        if decision["type"] == "edit" and decision["edited_action"]["name"] != call["name"]:
            raise ValueError(f"an edit may change the arguments of {call['name']}, not the tool")
    return answer


def _rejection(call: ToolCall, reason: str | None) -> ToolMessage:
    why = f" They said: {storable(reason)}" if reason else ""
    return ToolMessage(
        f"Error: not run, because the user rejected it. Do not repeat it unless asked to.{why}",
        tool_call_id=call["id"],
        name=call["name"],
        status="error",
    )
