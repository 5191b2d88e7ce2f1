"""Reading an outside member's state, which may be that of any graph with `messages`."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import reduce
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage
from pydantic import TypeAdapter, ValidationError

from surefoot.common.messages import read_messages
from surefoot.loop.state import Fault, StopReason, Usage, add_usage
from surefoot.providers.prepared import Endpoint
from surefoot.providers.prices import cost_at
from surefoot.reliability.abilities import PAST, acts_in
from surefoot.reliability.actions import ACTIONS, Action
from surefoot.reliability.citations import CITATIONS, Citation
from surefoot.reliability.deeds.statements import read_reply
from surefoot.reliability.history import calls_of, current_turn, without_postscript, words_of
from surefoot.reliability.replies import finish_defect
from surefoot.supervisor.outside.task import Task

# Another graph may keep something else under one of these names. It is then passed over.
_SHAPES: dict[str, TypeAdapter[Any]] = {
    "stop_reason": TypeAdapter(str),
    "usage": TypeAdapter(Usage),
    "errors": TypeAdapter(list[Fault]),
    ACTIONS: TypeAdapter(list[Action]),
    CITATIONS: TypeAdapter(list[Citation]),
    "ungrounded_claims": TypeAdapter(list[str]),
}
# What LangGraph's prebuilt agent and LangChain's middleware say in place of an answer.
_NO_ANSWERS: dict[StopReason, str] = {
    "step_limit": r"Sorry, need more steps to process this request\.$"
    r"|Model call limits exceeded: |(Tool|'\S+' tool) call limit reached: ",
    "stopped": r"Model call failed after \d+ attempts? with ",
}
_STATEMENT_OF_THE_PAST = re.compile(rf"(?!.*[?？]).*?(?<!\bbe )\b{PAST}", re.IGNORECASE)
_ANY_ACT = "task"  # "Done!" may be said of anything, and a tool of this name may do anything


def reported(values: Mapping[str, Any], task: Task) -> dict[str, Any]:
    """The part of a state that we read, with only the messages that followed the task."""
    given = values.get("messages") or []
    messages = read_messages(given if isinstance(given, list) else [given])
    at = next((at for at, message in enumerate(messages) if message.id == task.message.id), None)
    new = current_turn(messages) if at is None else messages[at:]
    if at is None and new and [new[0].text, new[-1].text] == [m.text for m in task.earlier[-2:]]:
        new = []  # it has deleted the task, and this is the exchange before
    state: dict[str, Any] = {"messages": [m.model_dump() for m in new if m.type in ("ai", "tool")]}
    for key, shape in _SHAPES.items():
        with suppress(ValidationError):
            state[key] = shape.validate_python(values.get(key))
    return state


def filled_in(values: Mapping[str, Any]) -> dict[str, Any]:
    """What was `reported`, with the keys that a graph lacks worked out from its messages."""
    messages = read_messages(values.get("messages", ()))
    state = {**values, "messages": messages}
    if not state.get("usage", {}).get("model_calls"):
        state["usage"] = reduce(add_usage, _usages(messages), dict[str, Any]())
    if "stop_reason" not in state:
        state["stop_reason"] = _stop_reason(messages[-1]) if messages else None
    return state


def answer_in(state: Mapping[str, Any]) -> str:
    """It is empty if the member ended with a call, a tool's error or no words."""
    last = state["messages"][-1] if state["messages"] else None
    if last is None or calls_of(last) or getattr(last, "status", None) == "error":
        return ""
    text = words_of(without_postscript(last))
    return text if text.strip() else ""


def told_deeds(answer: str) -> list[dict[str, Any]]:
    """What an answer says was done, as calls by which the supervisor's answer can be judged."""
    reply = read_reply(answer)
    acts = {act for claim in reply.claims for act in claim.acts or [_ANY_ACT]}
    for sentence in reply.sentences:  # also a terse one, such as "Booking confirmed"
        if sentence not in reply.doubts and _STATEMENT_OF_THE_PAST.match(sentence):
            acts |= acts_in(sentence)
    return [{"tool": act, "args": {}, "call_id": "", "outcome": "done"} for act in sorted(acts)]


def _stop_reason(last: BaseMessage) -> StopReason:
    for reason, words in _NO_ANSWERS.items():
        if re.match(words, last.text):
            return reason
    defect = finish_defect(last, {}) if isinstance(last, AIMessage) else None
    return "completed" if defect is None else "filtered" if defect == "filtered" else "truncated"


def _usages(messages: Sequence[BaseMessage]) -> Iterator[Usage]:
    for reply in messages:
        if isinstance(reply, AIMessage) and (counts := reply.usage_metadata):
            usage = Usage(
                model_calls=1,
                input_tokens=counts["input_tokens"],
                cached_tokens=counts.get("input_token_details", {}).get("cache_read") or 0,
                output_tokens=counts["output_tokens"],
            )
            seller = str(reply.response_metadata.get("model_provider", "openai"))
            if (cost := cost_at([Endpoint(seller, "", "")], usage, reply)) is not None:
                usage["cost"] = cost
            yield usage
