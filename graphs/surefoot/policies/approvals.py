"""Approvals: a person decides on a reply's guarded calls before any of its calls runs.

The pause has the payload of LangChain's human-in-the-loop middleware, which its chat UIs render.
Its types are not imported, since that would load all of `langchain.agents` with every graph.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any, Literal, NotRequired, Self

from langchain_core.messages import AIMessage, BaseMessage, ToolCall, ToolMessage
from langchain_core.tools import BaseTool
from langgraph.types import interrupt
from pydantic import AfterValidator, BaseModel, Discriminator, StringConstraints
from typing_extensions import TypedDict

from surefoot.common.text import json_text, storable
from surefoot.loop.policy import CallOutcome, RunCall
from surefoot.loop.state import HELD_CALLS, TurnValue
from surefoot.loop.step import Step
from surefoot.loop.tool_call import refuse
from surefoot.policies.option import Chosen, Option, OptionPolicy, read_list, setting
from surefoot.policies.trace import trace
from surefoot.reliability.arguments import parameters_of
from surefoot.reliability.errors import Failure
from surefoot.reliability.history import USER_WORDS, AnyCall, with_calls
from surefoot.reliability.results import add_notice, failure_text
from surefoot.tools.names import known_tool, refers_to
from surefoot.tools.registry import load_registry

# The ids of the calls that may run. Each has a notice for the model if the call was edited.
_APPROVED = TurnValue[Mapping[str, str]]("approved", {})


def _read(given: object) -> list[str]:
    names = read_list("tool names", given)
    if not all(isinstance(name, str) and name for name in names):
        raise ValueError("expected a list of tool names")
    return names


_GuardedTool = Annotated[
    str,
    StringConstraints(min_length=1, max_length=100),
    AfterValidator(lambda name: load_registry().guarded(name)),
]
APPROVE_TOOLS = Option(
    _read,
    Annotated[
        list[_GuardedTool],
        setting(
            [],
            "Pause before these tools, until a person approves, edits or rejects the call. "
            "In a name, * matches anything.",
            "approve",
            max_length=128,
        ),
    ],
)


def refuse_typos(patterns: Sequence[str], tools: Collection[str]) -> None:
    """A name that refers to none of the agent's tools would leave the intended one unguarded."""
    for name in patterns:
        if "*" not in name and not any(refers_to([name], tool) for tool in tools):
            try:
                known_tool(name, tools)
            except ValueError as unknown:
                raise ValueError(f"approve_tools: {unknown}") from None


class ApproveDecision(TypedDict):
    type: Literal["approve"]


class EditedCall(TypedDict):
    name: str
    args: dict[str, Any]


class EditDecision(TypedDict):
    type: Literal["edit"]
    edited_action: EditedCall


class RejectDecision(TypedDict):
    type: Literal["reject"]
    message: NotRequired[str | None]


Decision = ApproveDecision | EditDecision | RejectDecision


@dataclass(frozen=True)
class Approvals(OptionPolicy):
    patterns: Sequence[str]

    @classmethod
    def chosen(cls, options: Chosen) -> Self | None:
        return cls(options["approve_tools"]) if options["approve_tools"] else None

    async def after_model(self, step: Step, reply: AIMessage) -> AIMessage:
        for call in reply.tool_calls:
            tool = step.spec.tool_named(call["name"])
            if tool and self._guards(call, tool) and not parameters_of(tool).refusal(call["args"]):
                step[HELD_CALLS] = [*step[HELD_CALLS], call["id"] or ""]
        return reply

    async def before_tools(self, step: Step, held: list[ToolCall]) -> None:
        approved: dict[str, str] = {}
        edited: dict[str | None, dict[str, Any]] = {}
        written: list[BaseMessage] = []
        for call, decision in zip(held, _ask(held), strict=True):
            name, choice = call["name"], decision["type"]
            chose = f"The user chose to {choice} {name}."
            trace(step, "reflection", chose, tool=name, tool_call_id=call["id"], decision=choice)
            if decision["type"] == "reject":
                written.append(_rejection(call, decision.get("message")))
                continue
            approved[call["id"] or ""] = ""
            if decision["type"] == "edit":
                edited[call["id"]] = arguments = storable(decision["edited_action"]["args"])
                approved[call["id"] or ""] = (
                    f"[The user changed this call's arguments to {json_text(arguments)}, "
                    "on purpose.]"
                )
        if edited:
            reply = next(m for m in reversed(step.messages) if isinstance(m, AIMessage))
            written.insert(0, _with_edits(reply, edited))
        if written:
            step.update.setdefault("messages", []).extend(written)
        step[_APPROVED] = approved

    async def around_tool(
        self, step: Step, call: AnyCall, tool: BaseTool | None, run: RunCall
    ) -> CallOutcome:
        notice = step[_APPROVED].get(call["id"] or "")
        if notice is None and self._guards(call, tool):  # it did not come by way of `approve`
            refusal = Failure("permanent", "it needs approval, and was not run")
            return refuse(step, call, failure_text(call["name"] or "", refusal, 0))
        outcome = await run()
        if notice and not (tool and tool.return_direct):
            for result in outcome.results:
                add_notice(result, notice)
        return outcome

    def _guards(self, call: AnyCall, tool: BaseTool | None) -> bool:
        """A call that cannot run is not worth a person's time."""
        can_run = tool is not None and isinstance(call["args"], dict)
        return can_run and refers_to(self.patterns, call["name"] or "")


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
