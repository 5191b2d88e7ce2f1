"""Keeping what a client displays equal to what the thread holds.

Clients of the `messages` stream get a `retract` event, or one more chunk. `useStream` reads
LangGraph's v3 protocol, and knows neither. It keeps a message as it was streamed until it has seen
the id in one `values` event and missed it in the next, so we send it such events.
"""

from collections.abc import Sequence
from typing import Literal

from langchain_core.messages import AIMessage, AIMessageChunk, BaseMessage
from langgraph.graph.message import push_message
from langgraph.types import Overwrite

from surefoot.common.schemas import read
from surefoot.internals.streams import send_message, send_values
from surefoot.loop.events import RetractEvent
from surefoot.loop.step import Step
from surefoot.reliability.history import calls_of


def retract(
    step: Step, message_id: str, reason: Literal["ungrounded", "failed"], claims: Sequence[str] = ()
) -> None:
    """Tell every kind of client that a message which it may have shown is not kept."""
    event = RetractEvent(type="retract", message_id=message_id, reason=reason, claims=list(claims))
    if _may_be_shown(step, message_id):
        step.emit(event)
        _withdraw(step, message_id)
    elif step.span:
        step.span.event(event)  # the operator still learns that a draft went back


def _withdraw(step: Step, message_id: str) -> None:
    """Make `useStream` drop a message."""
    step.streamed.pop(message_id, None)
    send_values(step.config, message_id, AIMessage("", id=message_id))
    send_values(step.config, message_id, None)


def append(step: Step, shown: BaseMessage, addition: str) -> None:
    """Stream text that our code adds to a message which the model has streamed."""
    if shown.id and _may_be_shown(step, shown.id):
        step.streamed.setdefault(shown.id, shown)
        push_message(AIMessageChunk(content=addition, id=shown.id, name=shown.name), state_key=None)


def show_as_stored(step: Step, stored: object) -> None:
    """Call it with the messages that a node is about to store, which are now final."""
    messages = stored if isinstance(stored, list) else []
    replies = [message for message in messages if isinstance(message, AIMessage)]
    if not isinstance(stored, Overwrite):
        for message_id in step.streamed.keys() - {reply.id for reply in replies}:
            _withdraw(step, message_id)  # a structured response, or a reply that was swapped
    for message in replies:
        if not message.id:
            continue
        shown = step.streamed.get(message.id)
        if not _may_be_shown(step, message.id):
            send_message(step.config, shown := message)
        elif not shown and (last := step.messages[-1:]) and last[0].id == message.id:
            shown = last[0]  # a later node has changed the reply, as redaction does
        # The protocol has no field for a name, so a member's message is never complete in it.
        if shown and (message.name or _visible(shown) != _visible(message)):
            # A copy holds its place, so that the text stays on screen until the real state comes.
            copy = message.model_copy(update={"id": f"{message.id}-copy"})
            send_values(step.config, message.id, message)
            send_values(step.config, message.id, copy)


def _may_be_shown(step: Step, message_id: str) -> bool:
    """Even if drafts are hidden, clients have had all that the thread holds."""
    return step.spec.stream_drafts or any(
        getattr(message, "id", None) == message_id for message in read(step.state, "messages", ())
    )


def _visible(message: BaseMessage) -> object:
    return message.text, calls_of(message)
