"""Reading a conversation, and repairing one that a provider would refuse."""

import re
import uuid
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import takewhile
from operator import itemgetter
from typing import Any

from langchain_core.messages import (
    AIMessage,
    BaseMessage,
    ChatMessage,
    HumanMessage,
    InvalidToolCall,
    MessageLikeRepresentation,
    ToolCall,
    ToolMessage,
    convert_to_messages,
)

from surefoot.common.text import CALL_BLOCKS, TOOL_NAME, json_text, plain_text, with_name_characters

NO_RESULT = (
    "Error: this call has no result, because the run was interrupted. "
    "Whether it took effect is unknown."
)

# Keys of `response_metadata`.
HANDOFF = "handoff"
EVIDENCE = "evidence"
RELAY_CALL = "relay_"  # begins the id of a consultation that no model asked for
RELAYED = "relayed"  # the evidence is an outside member's answer, which went to the user as it was
USER_WORDS = "user_words"  # what the user typed in answer to a request for approval
FILTERED = "filtered"  # a content filter stopped this reply
POSTSCRIPT_AT = "postscript_at"  # where the model's own words end, and text from our code begins

OWN_ID = "surefoot-"
"""Opens the id of a message that no model has streamed."""

AnyCall = ToolCall | InvalidToolCall

_CALL_ID = re.compile(r"[\w.:|-]{1,128}", re.ASCII)
_RAW_CALLS = ("tool_calls", "function_call")
_OF_A_ROUND = {AIMessage, ToolMessage}
_essence = itemgetter("id", "name", "args")


def as_messages(messages: Iterable[MessageLikeRepresentation]) -> list[BaseMessage]:
    """`convert_to_messages`, which is slow even when there is nothing to convert."""
    listed: list[Any] = list(messages)
    converted = all(issubclass(kind, BaseMessage) for kind in set(map(type, listed)))
    return listed if converted else convert_to_messages(listed)


def question_index(messages: Sequence[BaseMessage], before: int | None = None) -> int:
    """Where the user last spoke (ahead of `before`, if given), or -1."""
    earlier = messages if before is None else messages[: max(0, before)]
    # Each step of a long turn asks, and a message's class is quicker to get than its fields.
    rounds = list(takewhile(_OF_A_ROUND.__contains__, map(type, reversed(earlier))))
    for at in range(len(earlier) - len(rounds) - 1, -1, -1):
        if messages[at].type == "human":
            return at
    return -1


def current_turn(messages: Sequence[BaseMessage]) -> Sequence[BaseMessage]:
    """The user's last message and all that followed it."""
    return messages[max(0, question_index(messages)) :]


def calls_of(message: BaseMessage) -> list[AnyCall]:
    """Every call in a message that needs a result, the malformed ones too."""
    if message.type in ("human", "tool") or not isinstance(message, AIMessage):  # the quicker first
        return []
    return [*message.tool_calls, *message.invalid_tool_calls]


def calls_in(messages: Iterable[BaseMessage]) -> list[AnyCall]:
    return [call for message in messages for call in calls_of(message)]


def words_of(message: BaseMessage) -> str:
    """What a message says. For a reply that is its text alone, whatever other blocks it has."""
    return str(message.text) if message.type == "ai" else plain_text(message.content)


def describe_call(call: AnyCall) -> str:
    arguments = call["args"]
    if isinstance(arguments, dict):
        arguments = json_text(arguments)
    return f"{call['name']}({arguments or ''})"


def pending_calls(messages: Sequence[BaseMessage]) -> list[AnyCall]:
    """The calls of the model's last reply that have no result yet."""
    answered = set()
    for message in reversed(messages):
        if isinstance(message, ToolMessage):
            answered.add(message.tool_call_id)
        elif isinstance(message, AIMessage):
            return [call for call in calls_of(message) if call["id"] not in answered]
    return []


def is_finding(message: BaseMessage) -> bool:
    """Whether it is a tool's result, other than a handoff's, which finds nothing out."""
    return message.type == "tool" and HANDOFF not in message.response_metadata


def has_findings(messages: Sequence[BaseMessage]) -> bool:
    """Figures are checked only in a turn that looked something up."""
    return any(map(is_finding, current_turn(messages)))


def evidence_in(message: BaseMessage) -> list[str]:
    """What a message vouches for: its text, unless that is a model's words, relayed or not."""
    if EVIDENCE in message.response_metadata:
        return list(message.response_metadata[EVIDENCE])
    told = message.type != "ai" and (message.type != "tool" or is_finding(message))
    return [plain_text(message.content)] if told else []


def own_message(message: AIMessage) -> AIMessage:
    """A copy under a new id, which says that no model has streamed it."""
    return message.model_copy(update={"id": f"{OWN_ID}{uuid.uuid4()}"})


def without_postscript(message: BaseMessage) -> BaseMessage:
    """The model's own words. If it saw a postscript among them, it would learn to type one."""
    at = message.response_metadata.get(POSTSCRIPT_AT)
    return message if at is None else message.model_copy(update={"content": message.text[:at]})


def with_correction(answer: BaseMessage, correction: str) -> BaseMessage:
    """It goes ahead of any postscript, since later turns must not see the answer without it."""
    addition, metadata = f"\n\n{correction}", dict(answer.response_metadata)
    if not isinstance(answer.content, str):
        content: Any = [*answer.content, {"type": "text", "text": addition}]
    else:
        at = metadata.get(POSTSCRIPT_AT, len(answer.content))
        content = answer.content[:at] + addition + answer.content[at:]
        metadata |= {POSTSCRIPT_AT: at + len(addition)} if POSTSCRIPT_AT in metadata else {}
    return answer.model_copy(update={"content": content, "response_metadata": metadata})


def usable_id(call_id: object, taken: set[str]) -> bool:
    return isinstance(call_id, str) and call_id not in taken and bool(_CALL_ID.fullmatch(call_id))


def with_calls(
    message: AIMessage, calls: Sequence[ToolCall], invalid: Sequence[InvalidToolCall] = ()
) -> AIMessage:
    """A copy with other calls, and without the raw forms in which providers repeat the old ones."""
    content = message.content
    if isinstance(content, list):
        content = [b for b in content if isinstance(b, str) or b.get("type") not in CALL_BLOCKS]
    extras = {k: v for k, v in message.additional_kwargs.items() if k not in _RAW_CALLS}
    update: dict[str, Any] = {"tool_calls": list(calls), "invalid_tool_calls": list(invalid)}
    return message.model_copy(update={**update, "content": content, "additional_kwargs": extras})


def repair_history(messages: Iterable[MessageLikeRepresentation]) -> list[BaseMessage]:
    """A copy of the conversation that any provider accepts. Sound messages are kept as they are.

    Each call is followed directly by exactly one result: a late result moves up, a missing one is
    replaced by a notice, and one that answers nothing is left out, as are empty replies. Repeated
    or unusable call ids and tool names are rewritten, and malformed arguments become `{}`.
    """
    listed = as_messages(messages)
    if _is_sound(listed):
        return listed
    entries: list[BaseMessage | _Exchange] = []
    unanswered: dict[str, list[tuple[_Exchange, int]]] = {}
    for message in listed:
        if isinstance(message, ToolMessage):
            if waiting := unanswered.get(message.tool_call_id):
                exchange, position = waiting.pop()
                exchange.results[position] = message
        elif isinstance(message, AIMessage) and (calls := calls_of(message)):
            entries.append(exchange := _Exchange(message))
            # Stacked so that a result goes to the latest reply, and there to the first call.
            for position in reversed(range(len(calls))):
                unanswered.setdefault(calls[position]["id"] or "", []).append((exchange, position))
        elif isinstance(message, ChatMessage) and message.role not in (
            "user",
            "assistant",
            "system",
        ):
            entries.append(HumanMessage(f"{message.role}: {message.text}", id=message.id))
        elif not isinstance(message, AIMessage):
            entries += [] if message.type in ("function", "remove") else [message]
        elif plain_text(message.content).strip():
            stale = "tool_calls" in message.additional_kwargs
            entries.append(with_calls(message, []) if stale else message)

    repaired: list[BaseMessage] = []
    taken: set[str] = set()
    for entry in entries:
        repaired.extend(entry.repaired(taken) if isinstance(entry, _Exchange) else [entry])
    return repaired


def _is_sound(messages: Sequence[Any]) -> bool:
    """A quick pass for the usual history, which needs no repair. In doubt it says no."""
    calls: list[ToolCall] = []
    answered: list[str] = []
    for fields in map(vars, messages):  # a pydantic model is slow to give its attributes
        if (kind := fields["type"]) == "tool":
            answered.append(fields["tool_call_id"])
            if len(answered) > len(calls):
                return False
        elif len(answered) < len(calls) or kind not in ("human", "ai", "system"):
            return False
        elif kind == "ai":
            made, content = fields["tool_calls"], fields["content"]
            odd = fields["invalid_tool_calls"] or "tool_calls" in fields["additional_kwargs"]
            if odd or not (made or (isinstance(content, str) and content.strip())):
                return False
            calls += made
    return (
        [call["id"] for call in calls] == answered
        and len(set(answered)) == len(answered)
        and all(map(_CALL_ID.fullmatch, answered))
        and all(map(TOOL_NAME.fullmatch, {call["name"] for call in calls}))
    )


@dataclass
class _Exchange:
    """A reply that calls tools, and the results found for it by the position of their call."""

    reply: AIMessage
    results: dict[int, ToolMessage] = field(default_factory=dict)

    def repaired(self, taken: set[str]) -> list[BaseMessage]:
        calls: list[ToolCall] = []
        results: list[BaseMessage] = []
        for position, call in enumerate(calls_of(self.reply)):
            call_id, number = call["id"] or "", len(taken)
            while not usable_id(call_id, taken):
                # Not random: a repair that differed between requests would miss the prefix cache.
                call_id, number = f"call_repaired_{number}", number + 1
            taken.add(call_id)
            name = with_name_characters(call["name"] or "unnamed")[:64]
            arguments = call["args"] if isinstance(call["args"], dict) else {}
            calls.append(ToolCall(name=name, args=arguments, id=call_id, type="tool_call"))
            result = self.results.get(position)
            if result is None:
                result = ToolMessage(NO_RESULT, tool_call_id=call_id, name=name, status="error")
            elif result.tool_call_id != call_id:
                result = result.model_copy(update={"tool_call_id": call_id})
            results.append(result)
        sound = list(map(_essence, calls)) == list(map(_essence, calls_of(self.reply)))
        return [self.reply if sound else with_calls(self.reply, calls), *results]
