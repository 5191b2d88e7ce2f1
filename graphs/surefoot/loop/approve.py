"""The `approve` node: a person decides on a reply's guarded calls before any of its calls runs.

The pause has the payload of LangChain's human-in-the-loop middleware, which its chat UIs render.
Its types are not imported, since that would load all of `langchain.agents` with every graph.
"""

from functools import partial
from typing import Annotated, Any, Literal, NotRequired

from langchain_core.messages import AIMessage, BaseMessage, ToolCall, ToolMessage
from langgraph.types import interrupt
from pydantic import AfterValidator, BaseModel, Discriminator
from typing_extensions import TypedDict

from surefoot.common.text import json_text, storable
from surefoot.loop.step import Step
from surefoot.reliability.history import USER_WORDS, AnyCall, with_calls
from surefoot.tools.names import refers_to


class ApproveDecision(TypedDict):
    type: Literal["approve"]


class Action(TypedDict):
    name: str
    args: dict[str, Any]


class EditDecision(TypedDict):
    type: Literal["edit"]
    edited_action: Action


class RejectDecision(TypedDict):
    type: Literal["reject"]
    message: NotRequired[str | None]


Decision = ApproveDecision | EditDecision | RejectDecision


def needs_approval(step: Step, call: AnyCall) -> bool:
    """A call that cannot run is not worth a person's time."""
    name = call["name"] or ""
    can_run = isinstance(call["args"], dict) and name in step.spec.tools.tools_by_name
    return can_run and refers_to(step.policies.approve_tools, name)


async def approve(step: Step) -> None:
    reply = next(m for m in reversed(step.messages) if isinstance(m, AIMessage))
    calls = [call for call in reply.tool_calls if call["id"] in step.turn["to_approve"]]
    approved: dict[str, str] = {}
    edited: dict[str | None, dict[str, Any]] = {}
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
            edited[call["id"]] = arguments = storable(decision["edited_action"]["args"])
            approved[call["id"] or ""] = (
                f"[The user changed this call's arguments to {json_text(arguments)}, on purpose.]"
            )
    if edited:
        written.insert(0, _with_edits(reply, edited))
    if written:
        step.update["messages"] = written
    step.remember(to_approve=[], approved=approved)


def _ask(calls: list[ToolCall]) -> list[Decision]:
    """An answer that does not fit is refused and not stored, so it can be given again."""
    if not calls:
        return []
    request = {
        "action_requests": [
            {"name": c["name"], "args": c["args"], "description": f"Run {c['name']}?"}
            for c in calls
        ],
        "review_configs": [
            {"action_name": c["name"], "allowed_decisions": ["approve", "edit", "reject"]}
            for c in calls
        ],
    }

    class Approval(BaseModel):
        decisions: Annotated[
            list[Annotated[Decision, Discriminator("type")]],
            AfterValidator(partial(_fitting, calls)),
        ]

    return interrupt(request, response_schema=Approval).decisions


def _fitting(calls: list[ToolCall], decisions: list[Decision]) -> list[Decision]:
    if len(decisions) != len(calls):
        names = ", ".join(call["name"] for call in calls)
        raise ValueError(f"expected one decision for each of these calls, in order: {names}")
    for call, decision in zip(calls, decisions, strict=True):
        if decision["type"] == "edit" and decision["edited_action"]["name"] != call["name"]:
            raise ValueError(f"an edit may change the arguments of {call['name']}, not the tool")
    return decisions


def _with_edits(reply: AIMessage, edited: dict[str | None, dict[str, Any]]) -> AIMessage:
    calls: list[ToolCall] = [
        {**c, "args": edited.get(c["id"], c["args"])} for c in reply.tool_calls
    ]
    metadata = {**reply.response_metadata, USER_WORDS: json_text(list(edited.values()))}
    reply = with_calls(reply, calls, reply.invalid_tool_calls)
    return reply.model_copy(update={"response_metadata": metadata})


def _rejection(call: ToolCall, reason: str | None) -> ToolMessage:
    why = f" They said: {storable(reason)}" if reason else ""
    return ToolMessage(
        f"Error: not run, because the user rejected it. Do not repeat it unless asked to.{why}",
        tool_call_id=call["id"],
        name=call["name"],
        status="error",
        response_metadata={USER_WORDS: storable(reason or "")},
    )
