"""Approvals: a person decides on a reply's guarded calls before any of its calls runs.

The pause has the payload of LangChain's human-in-the-loop middleware, which its chat UIs render.
Its types are not imported, since that would load all of `langchain.agents` with every graph.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import Annotated, Any, Self

from langchain_core.messages import AIMessage, BaseMessage, ToolCall, ToolMessage
from langchain_core.tools import BaseTool
from langgraph.errors import GraphInterrupt
from langgraph.types import interrupt
from pydantic import AfterValidator, BaseModel, BeforeValidator, StringConstraints

from surefoot.common.text import json_text, plain_text, storable
from surefoot.loop.policy import CallOutcome, RunCall
from surefoot.loop.request import Request
from surefoot.loop.state import HELD_CALLS, REPLIES, TurnValue
from surefoot.loop.step import Step
from surefoot.loop.tool_call import refuse
from surefoot.policies.approval_rules import ApprovalRule, Entry, as_rules, tools_under
from surefoot.policies.once import APPROVED, digest, recorded
from surefoot.policies.option import Chosen, Option, OptionPolicy, read_list, setting
from surefoot.policies.receipt import UNSOURCED, add_action
from surefoot.policies.review import (
    approvers_of,
    covering,
    drop_stale_requests,
    fingerprint,
    question,
    review,
)
from surefoot.policies.sources import is_insisted_on, named
from surefoot.policies.trace import trace
from surefoot.reliability.actions import Ending, identity
from surefoot.reliability.arguments import parameters_of
from surefoot.reliability.decisions import Decision, fitting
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
# The fingerprints of the calls that approvers other than the user have let through.
_REVIEWED = TurnValue[Sequence[str]]("reviewed", [])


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
        refuse_unknown_arguments(self.rules, step.spec.tools_by_name.values())
        return request

    async def after_model(self, step: Step, reply: AIMessage) -> AIMessage:
        if step[REPLIES] == 1:
            await drop_stale_requests(step, self.rules)
        for call in reply.tool_calls:
            tool = step.spec.tool_named(call["name"])
            is_guarded = self._guards(step, call, tool)
            if tool and is_guarded and not parameters_of(tool).refusal(call["args"]):
                step[HELD_CALLS] = [*step[HELD_CALLS], call["id"] or ""]
        return reply

    async def before_tools(self, step: Step, held: list[ToolCall]) -> None:
        """The user decides first, so that approvers see each call as it would run."""
        approved: dict[str, str] = {}
        edited: dict[str | None, dict[str, Any]] = {}
        written: list[BaseMessage] = []
        calls = {call["id"] or "": call for call in held}  # those that are not rejected, as edited

        async def apply(call: ToolCall, decision: Decision, by: Sequence[str] | None) -> None:
            name, key, choice = call["name"], call["id"] or "", decision["type"]
            who = "the user" if by is None else "an approver"
            facts: dict[str, Any] = {"decision": choice, **({"by": list(by)} if by else {})}
            chose = f"{who.capitalize()} chose to {choice} {name}."
            trace(step, "reflection", chose, tool=name, tool_call_id=call["id"], **facts)
            approved.setdefault(key, "")
            if decision["type"] == "reject":
                written.extend(await _rejected(step, call, who, decision.get("message")))
                calls.pop(key, None)
                del approved[key]
            elif decision["type"] == "edit":
                edited[call["id"]] = arguments = storable(decision["edited_action"]["args"])
                calls[key] = {**call, "args": arguments}
                approved[key] = (
                    f"[{who.capitalize()} changed this call's arguments to {json_text(arguments)}, "
                    "on purpose.]"
                )

        own = [c for c in held if self._asks_user(step, c) or not covering(self.rules, c)]
        for call, decision in zip(own, _ask(step, self.rules, own), strict=True):
            await apply(call, decision, None)
        others = [call for call in calls.values() if covering(self.rules, call)]
        for call, decision, by in await _reviewed(step, self.rules, others):
            await apply(call, decision, by)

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
            key: digest(identity(call["name"], call["args"])) for key, call in calls.items()
        }
        step[_REVIEWED] = [fingerprint(step, c) for c in calls.values() if covering(self.rules, c)]

    async def around_tool(
        self, step: Step, call: AnyCall, tool: BaseTool | None, run: RunCall
    ) -> CallOutcome:
        notice = step[APPROVED].get(call["id"] or "") if _is_unchanged(step, call) else None
        if covering(self.rules, call) and fingerprint(step, call) not in step[_REVIEWED]:
            notice = None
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
        return can_run and (self._asks_user(step, call) or bool(covering(self.rules, call)))

    def _asks_user(self, step: Step, call: AnyCall) -> bool:
        is_doubtful = self.of_unsourced and is_insisted_on(step, call)
        return is_doubtful or bool(_for_user(self.rules, call))


def _for_user(rules: Sequence[ApprovalRule], call: AnyCall) -> list[ApprovalRule]:
    return [r for r in rules if not r.approvers and r.covers(call["name"], call["args"])]


def _is_unchanged(step: Step, call: AnyCall) -> bool:
    """Other middleware may add arguments on purpose, so the stored call is what counts."""
    if (approved_as := step[_APPROVED_AS].get(call["id"] or "")) is None:
        return True
    stored = next((c for c in pending_calls(step.messages) if c["id"] == call["id"]), call)
    return approved_as == digest(identity(call["name"], stored["args"]))


def _ask(step: Step, rules: Sequence[ApprovalRule], calls: list[ToolCall]) -> list[Decision]:
    """An answer that does not fit is refused and not stored, so it can be given again."""
    if not calls:
        return []
    actions = [_action(step, _for_user(rules, call), call) for call in calls]

    class Approval(BaseModel):
        decisions: Annotated[list[Decision], AfterValidator(partial(_fitting, calls))]

    request = _request(actions, ["approve", "edit", "reject"])
    return interrupt(request, response_schema=Approval).decisions


async def _reviewed(
    step: Step, rules: Sequence[ApprovalRule], calls: list[ToolCall]
) -> list[tuple[ToolCall, Decision, Sequence[str] | None]]:
    """Each call's decision, and who made it. The run pauses again until there is one for each.

    Whatever the user resumes with only makes it look again, except that they may withdraw a call.
    """
    if not calls:
        return []
    request = _request([_action(step, covering(rules, c), c) for c in calls], ["reject"])
    withdrawn: dict[int, Decision] = {}
    try:
        while True:  # `interrupt` returns each answer so far, and then raises
            answer = interrupt(request)
            with suppress(ValueError):
                decisions = _fitting(calls, _Answer.model_validate(answer).decisions)
                withdrawn |= {at: d for at, d in enumerate(decisions) if d["type"] == "reject"}
    except GraphInterrupt as raised:
        pause = raised
    decided: list[tuple[ToolCall, Decision, Sequence[str] | None]] = []
    for at, call in enumerate(calls):
        verdict = await review(step, rules, call, is_withdrawn=at in withdrawn)
        if at in withdrawn:
            decided.append((call, withdrawn[at], None))
        elif verdict:
            decided.append((call, verdict.decision, verdict.by))
    if len(decided) < len(calls):
        raise pause
    return decided


class _Answer(BaseModel):
    decisions: list[Decision]


def _request(actions: list[dict[str, Any]], allowed: list[str]) -> dict[str, Any]:
    configs = [{"action_name": action["name"], "allowed_decisions": allowed} for action in actions]
    return {"action_requests": actions, "review_configs": configs}


def _action(step: Step, rules: Sequence[ApprovalRule], call: ToolCall) -> dict[str, Any]:
    description = question(rules, call)
    if call["id"] in step[UNSOURCED]:
        description += f" Nothing in the conversation gives {named(step, call)}."
    action = {"name": call["name"], "args": call["args"], "description": description}
    extras = {"agent": step.spec.name, "approvers": approvers_of(step, rules)}
    return action | {name: value for name, value in extras.items() if value}


def _fitting(calls: list[ToolCall], decisions: list[Decision]) -> list[Decision]:
    if len(decisions) != len(calls):
        names = ", ".join(call["name"] for call in calls)
        raise ValueError(f"expected one decision for each of these calls, in order: {names}")
    return [fitting(call["name"], d) for call, d in zip(calls, decisions, strict=True)]


def _with_edits(reply: AIMessage, edited: dict[str | None, dict[str, Any]]) -> AIMessage:
    calls: list[ToolCall] = [
        {**c, "args": edited.get(c["id"], c["args"])} for c in reply.tool_calls
    ]
    metadata = {**reply.response_metadata, USER_WORDS: json_text(list(edited.values()))}
    reply = with_calls(reply, calls, reply.invalid_tool_calls)
    return reply.model_copy(update={"response_metadata": metadata})


async def _rejected(step: Step, call: ToolCall, who: str, reason: str | None) -> list[ToolMessage]:
    """A rejection comes too late for a call that ran in a run which was then rolled back."""
    why = f" They said: {storable(reason)}" if reason else ""
    text = f"Error: not run, because {who} rejected it. Do not repeat it unless asked to.{why}"
    ending: Ending = "rejected"
    if (earlier := await recorded(step, call)) and earlier.ending in ("done", "unknown"):
        text = " ".join(plain_text(result.content) for result in earlier.results)
        text += f"\n[{who.capitalize()} has now rejected this call, but it was started before that."
        text += f"{why}]"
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
