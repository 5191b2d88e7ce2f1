"""Masking: a one-line stub in place of a tool result that the model has already read."""

from collections.abc import Iterable

from langchain_core.messages import BaseMessage, ToolMessage

from surefoot.reliability.actions import Ending, actions_in, ending_of
from surefoot.reliability.history import USER_WORDS, is_finding
from surefoot.reliability.notices import how_to_read
from surefoot.reliability.tokens import message_tokens

_SHORT_TOKENS = 60  # a stub would save little of such a result
_LONG_CHARS = 2000  # such a result is not worth counting
_ENDINGS: dict[Ending, str] = {
    "done": "ran",
    "failed": "failed",
    "unknown": "may or may not have taken effect",
    "rejected": "was rejected, and did not run",
    "refused": "was refused, and changed nothing",
}


def masked(messages: Iterable[BaseMessage], recall: str = "") -> list[BaseMessage]:
    """`recall` names the tool that can read a result again, if the model has it."""
    return [_stub(m, recall) if m.type == "tool" and _is_worth_it(m) else m for m in messages]


def _is_worth_it(result: BaseMessage) -> bool:
    if not is_finding(result) or USER_WORDS in result.response_metadata:
        return False
    return len(result.content) > _LONG_CHARS or message_tokens(result) > _SHORT_TOKENS


def _stub(result: BaseMessage, recall: str) -> BaseMessage:
    """It says how the call ended, so that the model neither repeats a write nor assumes it."""
    assert isinstance(result, ToolMessage)
    receipt = actions_in([result])  # a consultation has the writes of the member
    endings = [(action["tool"], action["outcome"]) for action in receipt]
    if all(action["call_id"] != result.tool_call_id for action in receipt):
        endings.insert(0, (result.name or "The call", ending_of([result])))
    told = ", ".join(f"{tool} {_ENDINGS[ending]}" for tool, ending in dict.fromkeys(endings))
    stub = f"[{told}. Result omitted{how_to_read(result, recall)}]"
    return result.model_copy(update={"content": stub})
