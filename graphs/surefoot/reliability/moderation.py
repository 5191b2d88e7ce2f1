"""What to hold back when a provider refuses a request for something in its history.

The refusal does not say which message caused it. A search result or a question that failed earlier
would otherwise be sent, and refused, at every later turn.
"""

from collections.abc import Iterable, Sequence

from langchain_core.messages import AIMessage, BaseMessage, ToolCall

from surefoot.common.text import attachments_in
from surefoot.reliability.history import FILTERED, current_turn, question_index, with_calls

WITHHELD = "[Withheld: the provider refused a request that included this.]"

# Stand in for message ids, for the parts of a request that are not in the thread.
NOTES = "<notes>"
SUMMARY = "<summary>"


def suspects(messages: Sequence[BaseMessage], ours: Sequence[str]) -> list[set[str]]:
    """After a content filter's refusal: sets of ids to try without, the likeliest first."""
    asked = question_index(messages)
    last_reply = max((at for at, m in enumerate(messages) if m.type == "ai"), default=0)
    unanswered = [m for m in messages[last_reply : max(0, asked)] if m.type == "human"]
    results = [message for message in messages if message.type == "tool"]
    everything = (m for at, m in enumerate(messages) if at != asked)
    guesses = [
        _ids(message for message in messages[last_reply:] if message.type == "tool"),
        _ids(unanswered),
        *({part} for part in ours),
        _ids([*unanswered, *results]),
        _ids(everything) | set(ours),
    ]
    return [guess for at, guess in enumerate(guesses) if guess and guess not in guesses[:at]]


def likely_suspects(messages: Sequence[BaseMessage], ours: Sequence[str]) -> list[set[str]]:
    """After a refusal for no known cause: an attachment, or what an earlier turn failed on.

    A result of this turn is not among them. The model has yet to read it, and without it the model
    may repeat a call that has had its effect.
    """
    earlier = messages[: max(0, question_index(messages))]
    last_reply = max((at for at, m in enumerate(earlier) if m.type == "ai"), default=0)
    unanswered = [m for m in earlier[last_reply:] if m.type in ("human", "tool")]
    return [_ids(m for m in earlier if attachments_in(m.content)), _ids(unanswered), set(ours)]


def earlier_turns(messages: Sequence[BaseMessage], *kinds: str) -> set[str]:
    return _ids(m for m in messages[: max(0, question_index(messages))] if m.type in kinds)


def filtered_turns(messages: Sequence[BaseMessage]) -> set[str]:
    """What the model was told in the turns that a content filter ended. It may end all others."""
    found: set[str] = set()
    for at, message in enumerate(messages):
        if FILTERED in message.response_metadata:
            found |= _ids(m for m in current_turn(messages[:at]) if m.type in ("human", "tool"))
    return found


def withhold(message: BaseMessage) -> BaseMessage:
    """The message's place in the conversation, without its words."""
    if isinstance(message, AIMessage):
        calls: list[ToolCall] = [{**call, "args": {}} for call in message.tool_calls]
        message = with_calls(message, calls)
    return message.model_copy(update={"content": WITHHELD, "additional_kwargs": {}})


def _ids(messages: Iterable[BaseMessage]) -> set[str]:
    return {message.id for message in messages if message.id}
