"""What to hold back when a provider's filter refuses a request for something in its history.

The refusal does not say which message caused it. A search result or a question that failed earlier
would otherwise be sent, and refused, at every later turn.
"""

from collections.abc import Sequence

from langchain_core.messages import AIMessage, BaseMessage, ToolCall

from surefoot.reliability.history import question_index, with_calls

WITHHELD = "[Withheld: the provider's content filter refused a request that included this.]"


def suspects(messages: Sequence[BaseMessage]) -> list[set[str]]:
    """Sets of message ids to try the request without, the likeliest and smallest first."""
    asked = question_index(messages)
    last_reply = max((at for at, m in enumerate(messages) if m.type == "ai"), default=0)
    unanswered = [at for at in range(last_reply, asked) if messages[at].type == "human"]
    results = [at for at, message in enumerate(messages) if message.type == "tool"]
    guesses = [
        [at for at in results if at > last_reply],
        unanswered,
        unanswered + results,
        [at for at, message in enumerate(messages) if at != asked and message.type != "system"],
    ]
    distinct: list[set[str]] = []
    for guess in guesses:
        ids = {message_id for at in guess if (message_id := messages[at].id)}
        if ids and ids not in distinct:
            distinct.append(ids)
    return distinct


def withhold(message: BaseMessage) -> BaseMessage:
    """The message's place in the conversation, without its words."""
    if isinstance(message, AIMessage):
        calls: list[ToolCall] = [{**call, "args": {}} for call in message.tool_calls]
        message = with_calls(message, calls)
    return message.model_copy(update={"content": WITHHELD, "additional_kwargs": {}})
