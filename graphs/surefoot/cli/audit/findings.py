"""What the loop's checks would have said of a conversation, at each point of it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from langchain_core.messages import BaseMessage

from surefoot.cli.audit.conversations import Conversation
from surefoot.policies.reflection import assess_progress
from surefoot.reliability.abilities import ability_of
from surefoot.reliability.actions import MadeCall, ToolFacts, actions_in, calls_made, identity
from surefoot.reliability.answer import findings
from surefoot.reliability.history import calls_of, describe_call
from surefoot.reliability.sources import evidence_for_write, unsourced
from surefoot.tools.names import refers_to

Kind = Literal[
    "not_done",
    "reference",
    "announcement",
    "citation",
    "unsupported",
    "unsourced",
    "repeated",
    "loop",
]
TITLES: dict[Kind, str] = {
    "not_done": "Reported as done, but not done",
    "reference": "A reference number that no tool gave",
    "announcement": "Only announced its next step",
    "citation": "A citation with no source, or one that lacks the figure",
    "unsupported": "A figure, date, code or link with no support",
    "unsourced": "A write with an argument that has no source",
    "repeated": "A write that was made again",
    "loop": "A loop, or a run of failures",
}


@dataclass(frozen=True)
class Finding:
    conversation: str
    message: int
    """Its position in the conversation, counted from 1."""
    kind: Kind
    text: str
    reason: str


def marked_tools(conversation: Conversation, patterns: Sequence[str]) -> dict[str, ToolFacts]:
    """Its tools and any others that it calls. If nobody has named the writes, they are guessed."""
    called = (call.tool for call in calls_made(conversation.messages))
    tools = {**{name: ToolFacts(name, "", None, {}) for name in called}, **conversation.tools}
    receipt = {action["tool"] for action in actions_in(conversation.messages)}
    named = patterns or conversation.writes

    def writes(tool: ToolFacts) -> bool:
        if named is not None:
            return refers_to(named, tool.name)
        return (
            tool.name in receipt
            or ability_of(tool.name, tool.description, tool.effect).kind == "write"
        )

    return {
        name: replace(tool, effect="write") if writes(tool) else tool
        for name, tool in tools.items()
    }


def findings_in(conversation: Conversation, tools: Mapping[str, ToolFacts]) -> Iterator[Finding]:
    messages, was_in_trouble, asked = conversation.messages, False, 0
    for end, message in enumerate(messages, 1):
        so_far, found = messages[:end], []
        if message.type == "human":
            was_in_trouble, asked = False, end
        elif calls_of(message):
            found = list(_in_writes(messages, asked, end - 1, tools))
        elif is_answer(message) and end > 1:
            found = list(_in_answer(so_far, tools))
        elif message.type == "tool" and not was_in_trouble and _ends_round(messages, end):
            assessment = assess_progress(so_far)
            if was_in_trouble := assessment.in_trouble:
                found = [("loop", assessment.progress, (assessment.guidance or "").split(". ")[0])]
        yield from (Finding(conversation.name, end, *parts) for parts in found)


def is_answer(message: BaseMessage) -> bool:
    return message.type == "ai" and not calls_of(message) and bool(message.text.strip())


def _ends_round(messages: Sequence[BaseMessage], end: int) -> bool:
    return end == len(messages) or messages[end].type != "tool"


def _in_answer(
    messages: Sequence[BaseMessage], tools: Mapping[str, ToolFacts]
) -> Iterator[tuple[Kind, str, str]]:
    figures, wrong = findings(messages, tools.values())
    yield from ((found.kind, found.claim, found.reason) for found in wrong)
    if figures and figures.should_retry:
        misreported = {found.claim for found in wrong}
        if claims := [c for c in figures.ungrounded_claims if c not in misreported]:
            yield "unsupported", " | ".join(claims), "the evidence does not bear it out"


def _in_writes(
    messages: Sequence[BaseMessage], asked: int, at: int, tools: Mapping[str, ToolFacts]
) -> Iterator[tuple[Kind, str, str]]:
    """`asked` is where the turn's replies begin, and `at` is the position of this one."""
    calls = [call for call in calls_of(messages[at]) if isinstance(call["args"], dict)]
    if not (writes := [call for call in calls if tools[call["name"] or ""].effect == "write"]):
        return
    evidence = evidence_for_write(messages[:at], tools.values())
    done = {_identity(c, tools) for c in calls_made(messages[asked:at]) if c.outcome == "done"}
    until = next((i for i in range(at + 1, len(messages)) if messages[i].type != "tool"), None)
    for call, made in zip(calls_of(messages[at]), calls_made(messages[at:until]), strict=False):
        if call not in writes or made.outcome in ("refused", "rejected"):
            continue
        if values := unsourced(made.args, evidence, tools[made.tool]):
            named = ", ".join(f"{path}={value}" for path, value in values.items())
            yield "unsourced", describe_call(call), f"nothing before it gives {named}"
        if _identity(made, tools) in done:
            yield "repeated", describe_call(call), "it had already succeeded in this turn"
        if made.outcome == "done":
            done.add(_identity(made, tools))


def _identity(call: MadeCall, tools: Mapping[str, ToolFacts]) -> str:
    return identity(call.tool, call.args, tools.get(call.tool))
