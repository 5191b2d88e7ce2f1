"""The evidence for a write, which includes what the user has agreed to."""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any

from langchain_core.messages import BaseMessage

from surefoot.common.text import plain_text
from surefoot.quantities.text import normalized, pattern
from surefoot.reliability.grounding import evidence_of
from surefoot.reliability.history import question_index

_OPENING_CHARS = 120
_AGREES = pattern(
    r"""\b(?:yes|yeah|yep|ok|okay|sure|agreed?|confirm(?:ed)?|correct|proceed|approved?|perfect
      |go\ ahead|do\ (?:it|that|so)|please\ do|(?:sounds|looks)\ (?:good|right|fine|great)
      |that(?:\ works|(?:'s|’s|\ is)\ (?:right|fine)))\b
    | ^(?:好|行|对|嗯|是的) | 可以 | 确认 | 同意 | 没问题"""
)
_OBJECTS = pattern(
    r"""^(?:no|nope|wait|stop)\b | \b(?:wrong|incorrect|are\ you\ sure)\b
    | (?:\bnot|n['’]t)\ (?:\w+\ )?(?:ok|okay|sure|agree|confirm|correct|proceed|approve|go|do)\b
    | 不(?:好|行|对|是|要|可以|同意) | 错了 | 等等 | 吗"""
)


def evidence_for_write(messages: Sequence[BaseMessage], tools: Iterable[Any] = ()) -> list[str]:
    return [*agreed_answers(messages), *evidence_of(messages, tools)]


def agreed_answers(messages: Sequence[BaseMessage]) -> list[str]:
    """Return each answer of the model that the user said yes to.

    After "Shall I refund $41.30?" and "Yes", the amount is the user's, however it was worked out.
    """
    # A prompt or a briefing may stand between an answer and the reply to it.
    said = (m for m in messages[: question_index(messages) + 1] if m.type != "system")
    return [
        plain_text(answer.content)
        for answer, reply in pairwise(said)
        if (answer.type, reply.type) == ("ai", "human") and _agrees(plain_text(reply.content))
    ]


def _agrees(reply: str) -> bool:
    opening = normalized(reply[:_OPENING_CHARS])
    return bool(_AGREES.search(opening)) and not _OBJECTS.search(opening)
