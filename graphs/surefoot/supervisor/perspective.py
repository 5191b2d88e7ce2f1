"""The shared conversation as one member sees it.

Providers drop a message's name, and a model takes every assistant message for its own: it claims
the others' words and imitates their tool calls. So what others did is retold as labelled text.
"""

from langchain_core.messages import AIMessage, BaseMessage, ChatMessage, ToolMessage

from surefoot.common.text import plain_text
from surefoot.reliability.history import HANDOFF, describe_call

LABEL = "[Team record, not from the user]"


def as_seen_by(name: str, history: list[BaseMessage]) -> list[BaseMessage]:
    """`history` is repaired: a reply is followed by its results, in the order of its calls."""
    seen: list[BaseMessage] = []
    at = 0
    while at < len(history):
        message = history[at]
        end = at + 1 + (len(message.tool_calls) if isinstance(message, AIMessage) else 0)
        if isinstance(message, AIMessage) and message.name not in (None, name):
            lines = _retold(message, history[at + 1 : end], name)
            seen.append(ChatMessage(role="user", content="\n".join([LABEL, *lines]), id=message.id))
        else:
            seen += history[at:end]
        at = end
    return seen


def _retold(reply: AIMessage, results: list[BaseMessage], reader: str) -> list[str]:
    lines = [f"{reply.name} said: {reply.text}"] if reply.text.strip() else []
    handoffs = []
    for call, result in zip(reply.tool_calls, results, strict=True):
        assert isinstance(result, ToolMessage)
        if HANDOFF not in result.response_metadata:
            lines.append(
                f"{reply.name} used {describe_call(call)} and got: {plain_text(result.content)}"
            )
        elif handoff := result.response_metadata[HANDOFF]:
            target = f"you ({reader})" if handoff["target"] == reader else handoff["target"]
            what = "Reason" if handoff["via"] == "help" else "Task"
            verb = "asked for help from" if handoff["via"] == "help" else "handed the user over to"
            note = " ".join(str(value) for value in call["args"].values())
            detail = f" {what}: {note}" if note else ""
            handoffs.append(f"{reply.name} {verb} {target}.{detail}")
    # Indented, so that no text within an entry can pass for an entry.
    return ["\n    ".join(entry.splitlines()) for entry in (*lines, *handoffs)]
