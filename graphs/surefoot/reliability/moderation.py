"""What to hold back when a provider refuses a request for something in its history.

The refusal does not say which message caused it. A search result or a question that failed earlier
would otherwise be sent, and refused, at every later turn.
"""

from collections.abc import Iterable, Sequence

from langchain_core.messages import AIMessage, BaseMessage, ToolCall

from surefoot.common.text import attachments_in
from surefoot.reliability.history import question_index, with_calls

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


def attachment_suspects(messages: Sequence[BaseMessage]) -> list[set[str]]:
    """After any other refusal: an earlier image or file may be one that this model cannot take."""
    asked = question_index(messages)
    ids = _ids(m for at, m in enumerate(messages) if at != asked and attachments_in(m.content))
    return [ids] if ids else []


def withhold(message: BaseMessage) -> BaseMessage:
    """The message's place in the conversation, without its words."""
    if isinstance(message, AIMessage):
        calls: list[ToolCall] = [{**call, "args": {}} for call in message.tool_calls]
        message = with_calls(message, calls)
    return message.model_copy(update={"content": WITHHELD, "additional_kwargs": {}})


def _ids(messages: Iterable[BaseMessage]) -> set[str]:
    return {message.id for message in messages if message.id}
