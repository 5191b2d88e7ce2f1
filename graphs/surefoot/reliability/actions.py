"""What a tool may do, and what the calls of a conversation came to."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NotRequired

from langchain_core.messages import BaseMessage, ToolMessage
from langchain_core.tools import BaseTool
from typing_extensions import TypedDict

from surefoot.reliability.abilities import Ability
from surefoot.reliability.arguments import parameters_of
from surefoot.reliability.failures import has_failed
from surefoot.reliability.history import AnyCall, calls_of

Effect = Literal["read", "write"]
Ending = Literal["done", "failed", "unknown", "rejected", "refused"]

ACTIONS = "actions"
"""This key of a result's `response_metadata` has its part of the receipt: the call itself if it
was a write, or the writes of a member that it consulted."""
MEMBER_CALLS = "member_calls"
"""This one has all the calls of a consulted member, since a tool with no mark may write too."""
ON_BEHALF = "on_behalf"
"""This key of a consulted member's task tells of the turn that the consultation is part of."""
OUTCOME_UNKNOWN = "outcome is unknown"
"""A failure's text has these words if the call may have taken effect all the same."""
DECLINED = "surefoot_declined"
"""This key of a result's artifact says that the tool chose to change nothing."""


class Action(TypedDict):
    """One line of a turn's receipt. A person `rejected` a call, and the loop `refused` one."""

    tool: str
    args: dict[str, Any]
    call_id: str
    outcome: Ending
    unsourced: NotRequired[dict[str, str]]
    """The arguments that no evidence holds, such as `{"amount": "100"}`."""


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


def is_safe(metadata: Mapping[str, Any] | None) -> bool:
    """Whether running a call of this tool a second time does no harm."""
    return effect_of(metadata) == "read" or (metadata or {}).get("idempotent") is True


def facts_of(tools: Iterable[Any]) -> dict[str, ToolFacts]:
    """Read LangChain tools, functions, schemas in OpenAI's or Anthropic's format, or bare names."""
    return {facts.name: facts for facts in map(facts_about, tools)}


def facts_about(tool: Any) -> ToolFacts:
    if isinstance(tool, ToolFacts):
        return tool
    if isinstance(tool, str):
        return ToolFacts(tool, "", None, {})
    if isinstance(tool, BaseTool):
        schema = parameters_of(tool).schema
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
    """A call of any tool, and how it ended."""

    tool: str
    args: dict[str, Any]
    call_id: str
    outcome: Ending
    result: ToolMessage | None


def calls_made(messages: Sequence[BaseMessage]) -> list[MadeCall]:
    """Every call in order, with those of consulted members after their consultation."""
    made: list[MadeCall] = []
    waiting: dict[str, int] = {}
    for message in messages:
        if message.type == "human":
            for action in writes_before(message):
                fields = action["tool"], action["args"], action["call_id"]
                made += [MadeCall(*fields, "done", None)] * (action["outcome"] == "done")
        for call in calls_of(message):
            arguments = call["args"] if isinstance(call["args"], dict) else {}
            waiting[call["id"] or ""] = len(made)
            made.append(MadeCall(call["name"] or "", arguments, call["id"] or "", "unknown", None))
        if not isinstance(message, ToolMessage) or message.tool_call_id not in waiting:
            continue
        at = waiting.pop(message.tool_call_id)
        asked = made[at]
        outcome = ending_of([message])
        members = message.response_metadata.get(MEMBER_CALLS, ())
        made += [MadeCall(**call, result=message) for call in members]
        for action in actions_in([message]):
            if (action["call_id"], action["tool"]) == (asked.call_id, asked.tool):
                outcome = action["outcome"]
        made[at] = MadeCall(asked.tool, asked.args, asked.call_id, outcome, message)
    return made


def is_declined(result: ToolMessage) -> bool:
    return isinstance(result.artifact, dict) and bool(result.artifact.get(DECLINED))


def ending_of(results: Sequence[ToolMessage], tool: Ability | None = None) -> Ending:
    """How a call that ran has ended."""
    if any(map(is_declined, results)):
        return "refused"
    failures = [result.text[:2000] for result in results if has_failed(result, tool)]
    if any(OUTCOME_UNKNOWN in text for text in failures):
        return "unknown"
    return "failed" if failures else "done"


def last_success(turn: Sequence[BaseMessage], call: AnyCall) -> str | None:
    """The id of the latest call that asked for the same, and got a result that is no error."""
    succeeded = set()
    for message in reversed(turn):
        if isinstance(message, ToolMessage) and message.status != "error":
            succeeded.add(message.tool_call_id)
        for other in calls_of(message):
            is_same = other["name"] == call["name"] and other["args"] == call["args"]
            if is_same and other["id"] in succeeded:
                return other["id"]
    return None


def writes_before(task: BaseMessage) -> list[Action]:
    """The writes that a supervisor's turn had made when it gave a member this task."""
    writes: list[Action] = task.response_metadata.get(ON_BEHALF, {}).get("writes", [])
    return writes


def actions_in(messages: Iterable[BaseMessage]) -> list[Action]:
    return [action for m in messages for action in m.response_metadata.get(ACTIONS, ())]


def identity(name: str | None, arguments: object, tool: ToolFacts | None = None) -> str:
    """Equal for two calls that ask for the same thing.

    The order of keys, 5 against 5.0, and whether a default is spelt out make no difference.
    """
    if tool and isinstance(arguments, dict):
        fields = (tool.parameters.get("properties") or {}).items()
        defaults = {k: f["default"] for k, f in fields if isinstance(f, dict) and "default" in f}
        arguments = {k: v for k, v in arguments.items() if k not in defaults or v != defaults[k]}
    return _sorted([name, _with_whole_numbers(_written(arguments))])


def differ(one: Mapping[str, Any], other: object) -> bool:
    """Whether two calls' arguments plainly differ, which is far quicker to tell than `identity`."""
    for key, value in other.items() if isinstance(other, dict) else ():
        if type(value) in (str, int) and type(one.get(key)) is type(value) and one[key] != value:
            return True
    return False


def _number(text: str) -> float:
    number = float(text)
    return int(number) if number.is_integer() else number


_written = json.JSONEncoder(default=str).encode
_with_whole_numbers = json.JSONDecoder(parse_float=_number).decode
_sorted = json.JSONEncoder(sort_keys=True).encode
