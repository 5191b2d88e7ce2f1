"""Shortening messages to a number of tokens, with a notice where text is missing."""

from collections.abc import Sequence
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, ToolCall

from surefoot.common.text import plain_text
from surefoot.reliability.history import with_calls
from surefoot.reliability.notices import how_to_read, how_to_read_on, how_to_search
from surefoot.reliability.tokens import message_tokens, text_tokens, total_tokens

_NOTICE = "\n[… {omitted} of {total} characters clipped to fit the token budget{hint} …]\n"
_CALLS_NOTICE = (
    "[{omitted} more calls of this reply have run, and must not be repeated. "
    "Their results are left out to fit the token budget{hint}.]"
)


def clip_text(text: str, limit: int, hint: str = "") -> str:
    """Keep the start and the end, where conclusions and error messages tend to be.

    `hint` ends the notice. An `{offset}` in it stands for where the missing text begins.
    """
    clipped, kept = text, len(text)
    while kept and (tokens := text_tokens(clipped)) > limit:
        kept = int(kept * min(0.9, limit / tokens))
        tail = kept // 4
        ending = hint.format(offset=kept - tail)
        notice = _NOTICE.format(omitted=len(text) - kept, total=len(text), hint=ending)
        clipped = text[: kept - tail] + notice + text[len(text) - tail :]
    return min(text, clipped, key=len)


def clip_message(message: BaseMessage, limit: int, recall: str = "") -> BaseMessage:
    """A copy whose content, reasoning and call arguments take at most `limit` tokens each.

    `recall` names the tool that can read the rest, if the model has it.
    """
    if message_tokens(message) <= limit:
        return message
    text = plain_text(message.content)
    if isinstance(message, AIMessage):
        text, hint = message.text, how_to_read(message, recall)
        calls: list[ToolCall] = [
            {**call, "args": {k: _clip_value(v, limit, hint) for k, v in call["args"].items()}}
            for call in message.tool_calls
        ]
        message = with_calls(message, calls)
        if reasoning := message.additional_kwargs.get("reasoning_content"):
            message.additional_kwargs["reasoning_content"] = clip_text(reasoning, limit)
    content = clip_text(text, limit, how_to_read_on(message, recall))
    return message.model_copy(update={"content": content})


def clip_exchange(exchange: Sequence[BaseMessage], limit: int, recall: str) -> list[BaseMessage]:
    """Those of a reply's calls that fit with their results, and a notice of the rest."""
    reply, *results = exchange
    for kept in range(len(results) - 1, 0, -1):
        assert isinstance(reply, AIMessage)
        if total_tokens(results[:kept]) < limit:
            notice = _CALLS_NOTICE.format(omitted=len(results) - kept, hint=how_to_search(recall))
            fewer = with_calls(reply, reply.tool_calls[:kept]).model_copy(
                update={"content": notice}
            )
            if total_tokens(clipped := [fewer, *results[:kept]]) <= limit:
                return clipped
    return []


def _clip_value(value: Any, limit: int, hint: str) -> Any:
    text = str(value)
    return value if text_tokens(text) <= limit else clip_text(text, limit, hint)
