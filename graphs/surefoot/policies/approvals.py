"""Approvals: a person decides on a reply's guarded calls before any of its calls runs.

The pause has the payload of LangChain's human-in-the-loop middleware, which its chat UIs render.
Its types are not imported, since that would load all of `langchain.agents` with every graph.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import Annotated, Any, Literal, NotRequired, Self

from langchain_core.messages import AIMessage, BaseMessage, ToolCall, ToolMessage
from langchain_core.tools import BaseTool
from langgraph.types import interrupt
from pydantic import AfterValidator, BaseModel, BeforeValidator, Discriminator, StringConstraints
from typing_extensions import TypedDict

from surefoot.common.text import json_text, plain_text, storable
from surefoot.loop.policy import CallOutcome, RunCall
from surefoot.loop.request import Request
from surefoot.loop.state import HELD_CALLS, TurnValue
from surefoot.loop.step import Step
from surefoot.loop.tool_call import refuse
from surefoot.policies.once import APPROVED, digest, recorded
from surefoot.policies.option import Chosen, Option, OptionPolicy, read_list, setting
from surefoot.policies.receipt import UNSOURCED, add_action
from surefoot.policies.sources import is_insisted_on, named
from surefoot.policies.trace import trace
from surefoot.reliability.actions import Ending, identity
from surefoot.reliability.approval_rules import ApprovalRule, Entry, as_rules, tools_under
from surefoot.reliability.arguments import parameters_of
from surefoot.reliability.errors import Failure
from surefoot.reliability.history import (
    USER_WORDS,
    AnyCall,
    pending_calls,
    with_calls,
)
from surefoot.reliability.results import add_notice, failure_text
from surefoot.tools.names import known_tool, refers_to
from surefoot.tools.registry import load_registry

# What each approved call asked for, so that the approval cannot pass to other arguments.
_APPROVED_AS = TurnValue[Mapping[str, str]]("approved_as", {})


def _read(given: object) -> list[Entry]:
    if isinstance(given, Mapping | ApprovalRule):
        raise ValueError("expected a list of tool names and rules")
    return list(map(_entry, read_list("tool names and rules", given)))


def _entry(given: object) -> Entry:
    if isinstance(given, dict | ApprovalRule):
        return ApprovalRule.model_validate(given)
    if not (isinstance(given, str) and given):
        raise ValueError("expected a list of tool names and rules")
    return given


def _of_this_deployment(entry: Entry) -> Entry:
    registry = load_registry()
    registry.guarded(*tools_under([entry]))
    refuse_unknown_arguments([entry], registry.imported.values())
    return entry


_ToolName = Annotated[str, StringConstraints(min_length=1, max_length=100)]
# `_entry` makes a faulty rule fail once, where the union would fail for each of its members.
_Entry = Annotated[
    _ToolName | ApprovalRule, BeforeValidator(_entry), AfterValidator(_of_this_deployment)
]
APPROVE_TOOLS = Option(
    _read,
    Annotated[
        list[_Entry],
        setting(
            [],
            "Pause before these tools, until a person approves, edits or rejects the call. "
            "In a name, * matches anything. A rule can add a condition and other approvers.",
            "approve",
            max_length=128,
        ),
    ],
)
APPROVE_UNSOURCED = Option(
    bool,
    Annotated[
        bool,
        setting(
            False,
            "Pause before a write if the model insists on an identifier, address or amount that "
            "nothing in the conversation gives.",
            "approve",
        ),
    ],
    on=False,
    off=False,
)


def refuse_typos(entries: Sequence[Entry], tools: Collection[str]) -> None:
    """A name that refers to none of the agent's tools would leave the intended one unguarded."""
    for name in tools_under(entries):
        if "*" not in name and not any(refers_to([name], tool) for tool in tools):
            try:
                known_tool(name, tools)
            except ValueError as unknown:
                raise ValueError(f"approve_tools: {unknown}") from None


def refuse_unknown_arguments(entries: Sequence[Entry], tools: Iterable[BaseTool]) -> None:
    for tool, rule in product(tools, as_rules(entries)):
        for path in rule.when if refers_to([rule.tool], tool.name) else ():
            if problem := parameters_of(tool).lacks(path.split(".")):
                raise ValueError(f"approve_tools: {tool.name} has no argument {path!r}. {problem}")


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
    rules: Sequence[ApprovalRule]
    of_unsourced: bool

    @classmethod
    def chosen(cls, options: Chosen) -> Self | None:
        rules, of_unsourced = as_rules(options["approve_tools"]), options["approve_unsourced"]
        return cls(rules, of_unsourced) if rules or of_unsourced else None

    async def shape(self, step: Step, request: Request) -> Request:
        """The middleware's tools, and those of an MCP server, are not known any earlier."""
        tools = map(step.spec.tool_named, step.spec.tools_by_name)
        refuse_unknown_arguments(self.rules, filter(None, tools))
        return request

    async def after_model(self, step: Step, reply: AIMessage) -> AIMessage:
        for call in reply.tool_calls:
            tool = step.spec.tool_named(call["name"])
            is_guarded = self._guards(step, call, tool)
            if tool and is_guarded and not parameters_of(tool).refusal(call["args"]):
                step[HELD_CALLS] = [*step[HELD_CALLS], call["id"] or ""]
        return reply

    async def before_tools(self, step: Step, held: list[ToolCall]) -> None:
        approved: dict[str, str] = {}
        edited: dict[str | None, dict[str, Any]] = {}
        written: list[BaseMessage] = []
        for call, decision in zip(held, _ask(step, held), strict=True):
            name, choice = call["name"], decision["type"]
            chose = f"The user chose to {choice} {name}."
            trace(step, "reflection", chose, tool=name, tool_call_id=call["id"], decision=choice)
            if decision["type"] == "reject":
                written += await _rejected(step, call, decision.get("message"))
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
        step[UNSOURCED] = {
            key: found for key, found in step[UNSOURCED].items() if key not in edited
        }
        step[APPROVED] = approved
        step[_APPROVED_AS] = {
            call["id"] or "": digest(identity(call["name"], edited.get(call["id"], call["args"])))
            for call in held
            if call["id"] in approved
        }

    async def around_tool(
        self, step: Step, call: AnyCall, tool: BaseTool | None, run: RunCall
    ) -> CallOutcome:
        notice = step[APPROVED].get(call["id"] or "") if _is_unchanged(step, call) else None
        if notice is None and self._guards(step, call, tool):  # it has not been to `approve`
            refusal = Failure("permanent", "it needs approval, and was not run")
            return refuse(step, call, failure_text(call["name"] or "", refusal, 0))
        outcome = await run()
        if notice and not (tool and tool.return_direct):
            for result in outcome.results:
                add_notice(result, notice)
        return outcome

    def _guards(self, step: Step, call: AnyCall, tool: BaseTool | None) -> bool:
        """A call that cannot run is not worth a person's time."""
        can_run = tool is not None and isinstance(call["args"], dict)
        is_doubtful = self.of_unsourced and is_insisted_on(step, call)
        return can_run and (
            is_doubtful or any(r.covers(call["name"], call["args"]) for r in self.rules)
        )


def _is_unchanged(step: Step, call: AnyCall) -> bool:
    """Other middleware may add arguments on purpose, so the stored call is what counts."""
    if (approved_as := step[_APPROVED_AS].get(call["id"] or "")) is None:
        return True
    stored = next((c for c in pending_calls(step.messages) if c["id"] == call["id"]), call)
    return approved_as == digest(identity(call["name"], stored["args"]))


def _ask(step: Step, calls: list[ToolCall]) -> list[Decision]:
    """An answer that does not fit is refused and not stored, so it can be given again."""
    if not calls:
        return []
    request = {
        "action_requests": [
            {"name": c["name"], "args": c["args"], "description": _question(step, c)} for c in calls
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


def _question(step: Step, call: ToolCall) -> str:
    if call["id"] not in step[UNSOURCED]:
        return f"Run {call['name']}?"
    return f"Run {call['name']}? Nothing in the conversation gives {named(step, call)}."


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


async def _rejected(step: Step, call: ToolCall, reason: str | None) -> list[ToolMessage]:
    """A rejection comes too late for a call that ran in a run which was then rolled back."""
    why = f" They said: {storable(reason)}" if reason else ""
    text = f"Error: not run, because the user rejected it. Do not repeat it unless asked to.{why}"
    ending: Ending = "rejected"
    if (earlier := await recorded(step, call)) and earlier.ending in ("done", "unknown"):
        text = " ".join(plain_text(result.content) for result in earlier.results)
        text += f"\n[The user has now rejected this call, but it was started before that.{why}]"
        ending = earlier.ending
    result = ToolMessage(
        text,
        tool_call_id=call["id"],
        name=call["name"],
        status="success" if ending == "done" else "error",
        response_metadata={USER_WORDS: storable(reason or "")},
    )
    add_action(step, call, ending, [result])
    return [result]
