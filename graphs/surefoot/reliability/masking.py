"""Masking: a one-line stub in place of a tool result that the model has already read."""

import re
from collections.abc import Iterable

from langchain_core.messages import BaseMessage, ToolMessage

from surefoot.common.text import plain_text
from surefoot.reliability.actions import Ending, actions_in, ending_of, is_declined
from surefoot.reliability.history import USER_WORDS, is_finding
from surefoot.reliability.notices import RECALLED, how_to_read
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
# A whole string or number in JSON that has a digit or an @: an id, a code, a date or an amount.
_VALUE = re.compile(
    r"""["'](?:: ?)?(?=[\w#.@/-]{,60}[\d@])([\w#][\w#.@/-]{3,60})(?=["',}])""", re.A
)
# In any other text, a word of that kind, or a name with an underscore.
_WORD = re.compile(r"(?<![\w#.@/-])(?=[\w#.@/-]{,60}[\d@_])[\w#][\w#.@/-]{2,60}\w(?![\w@/-])", re.A)
_VALUES_CHARS = 500
_SCANNED_CHARS = 10_000

# Every request has the same stubs again. The key is a hash, as the results may be huge.
_written: dict[int, str] = {}
_MOST_WRITTEN = 20_000


def masked(messages: Iterable[BaseMessage], recall: str = "") -> list[BaseMessage]:
    """`recall` names the tool that can read a result again, if the model has it."""
    return [_masked(m, recall) if is_finding(m) and _is_worth_it(m) else m for m in messages]


def _is_worth_it(result: BaseMessage) -> bool:
    is_long = len(result.content) > _LONG_CHARS or message_tokens(result) > _SHORT_TOKENS
    return is_long and USER_WORDS not in result.response_metadata


def _masked(result: BaseMessage, recall: str) -> BaseMessage:
    assert isinstance(result, ToolMessage)
    text = plain_text(result.content)
    # Two threads may use the same ids, so the key has all that the stub is made from.
    receipt = tuple((a["tool"], a["outcome"], a["call_id"]) for a in actions_in([result]))
    facts = result.status, receipt, is_declined(result), RECALLED in result.response_metadata
    key = hash((result.id, result.tool_call_id, result.name, facts, text, recall))
    if (stub := _written.get(key)) is None:
        values = "" if RECALLED in result.response_metadata else _values_in(text)
        stub = f"[{_outcome(result)}. Result omitted{how_to_read(result, recall)}{values}]"
        if len(_written) > _MOST_WRITTEN:
            _written.clear()
        _written[key] = stub
    return result.model_copy(update={"content": stub})


def _outcome(result: ToolMessage) -> str:
    """How the call ended, so that the model neither repeats a write nor takes it for done."""
    receipt = actions_in([result])  # a consultation has the writes of the member
    endings = [(action["tool"], action["outcome"]) for action in receipt]
    if all(action["call_id"] != result.tool_call_id for action in receipt):
        endings.insert(0, (result.name or "The call", ending_of([result])))
    return ", ".join(f"{tool} {_ENDINGS[ending]}" for tool, ending in dict.fromkeys(endings))


def _values_in(text: str) -> str:
    """The first values of a result, since a later call is likelier to need those than its words."""
    found = _VALUE.findall(text, 0, _SCANNED_CHARS) or _WORD.findall(text, 0, _SCANNED_CHARS)
    values = " ".join(dict.fromkeys(found))
    values = f"{values} "[: min(_VALUES_CHARS, len(text) // 4)].rpartition(" ")[0]
    return values and f". Among its values: {values}"
