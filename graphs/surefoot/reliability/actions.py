"""What a tool may do, and what the calls of a conversation came to."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NotRequired

from langchain_core.messages import BaseMessage, ToolMessage
from langchain_core.tools import BaseTool
from typing_extensions import TypedDict

from surefoot.reliability.failures import has_failed
from surefoot.reliability.history import calls_of

Effect = Literal["read", "write"]
Ending = Literal["done", "failed", "unknown", "rejected", "refused"]

ACTIONS = "actions"
"""This key of a result's `response_metadata` has its part of the receipt: the call itself if it
was a write, or the writes of a member that it consulted."""


class Action(TypedDict):
    """One line of a turn's receipt. A person `rejected` a call, and the loop `refused` one."""

    tool: str
    args: dict[str, Any]
    call_id: str
    outcome: Ending
    unsourced: NotRequired[list[str]]
    """The values in `args` that no evidence holds."""


@dataclass(frozen=True)
class ToolFacts:
    """What is known of a tool. Its `effect` is `None` unless someone has marked it."""

    name: str
    description: str
    effect: Effect | None
    parameters: Mapping[str, Any]
    """The JSON schema of its arguments, which may be empty."""


def effect_of(metadata: Mapping[str, Any] | None) -> Effect | None:
    effect: Effect | None = (metadata or {}).get("effect")
    if effect not in (None, "read", "write"):
        raise ValueError(f'A tool\'s metadata["effect"] must be "read" or "write", not {effect!r}.')
    return effect


def facts_of(tools: Iterable[Any]) -> dict[str, ToolFacts]:
    """Read LangChain tools, functions, schemas in OpenAI's or Anthropic's format, or bare names."""
    return {facts.name: facts for facts in map(_facts, tools)}


def _facts(tool: Any) -> ToolFacts:
    if isinstance(tool, ToolFacts):
        return tool
    if isinstance(tool, str):
        return ToolFacts(tool, "", None, {})
    if isinstance(tool, BaseTool):
        schema = {"properties": tool.args}
        return ToolFacts(tool.name, tool.description, effect_of(tool.metadata), schema)
    if not isinstance(tool, Mapping):
        return ToolFacts(tool.__name__, tool.__doc__ or "", None, {})
    inner = {**tool, **tool.get("function", {})}
    return ToolFacts(
        inner.get("name") or inner.get("type", ""),
        inner.get("description") or "",
        effect_of(inner.get("metadata")),
        inner.get("parameters") or inner.get("input_schema") or {},
    )


@dataclass(frozen=True)
class MadeCall:
    """A call of any tool, and how it ended. One with no `result` has an unknown outcome."""

    tool: str
    args: dict[str, Any]
    call_id: str
    outcome: Ending
    result: ToolMessage | None


def calls_made(messages: Sequence[BaseMessage]) -> list[MadeCall]:
    """Every call in order, with the writes of consulted members after their consultation."""
    made: list[MadeCall] = []
    waiting: dict[str, int] = {}
    for message in messages:
        for call in calls_of(message):
            arguments = call["args"] if isinstance(call["args"], dict) else {}
            waiting[call["id"] or ""] = len(made)
            made.append(MadeCall(call["name"] or "", arguments, call["id"] or "", "unknown", None))
        if not isinstance(message, ToolMessage) or message.tool_call_id not in waiting:
            continue
        at = waiting.pop(message.tool_call_id)
        asked = made[at]
        outcome: Ending = "failed" if has_failed(message) else "done"
        for action in actions_in([message]):
            if (action["call_id"], action["tool"]) == (asked.call_id, asked.tool):
                outcome = action["outcome"]
            else:
                fields = action["tool"], action["args"], action["call_id"], action["outcome"]
                made.append(MadeCall(*fields, message))
        made[at] = MadeCall(asked.tool, asked.args, asked.call_id, outcome, message)
    return made


def actions_in(messages: Iterable[BaseMessage]) -> list[Action]:
    return [action for m in messages for action in m.response_metadata.get(ACTIONS, ())]


def identity(tool: str, arguments: Mapping[str, Any]) -> str:
    """Equal for two calls that ask for the same thing, whatever the order of their keys."""
    whole_numbers = json.loads(json.dumps(arguments, default=str), parse_float=_number)
    return json.dumps([tool, whole_numbers], sort_keys=True)


def _number(text: str) -> float:
    number = float(text)
    return int(number) if number.is_integer() else number
