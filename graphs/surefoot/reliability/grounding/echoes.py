"""What a conversation vouches for. A model cannot make a value true by passing it to a tool."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any

from langchain_core.messages import BaseMessage, ToolMessage

from surefoot.common.computing import check_time, in_time
from surefoot.common.text import json_text
from surefoot.quantities.text import pattern
from surefoot.reliability.abilities import ability_of
from surefoot.reliability.actions import ToolFacts, actions_in, facts_of
from surefoot.reliability.failures import found_nothing, has_failed
from surefoot.reliability.history import EVIDENCE, AnyCall, calls_of, evidence_in, is_finding

# A result that adds fewer characters than this to an argument has found nothing out about it.
MIN_FINDING_CHARS = 16
MAX_ECHOED_NUMBERS = 8

_CHECKABLE = pattern(r"\d | @ | ://")
_NUMBER = pattern(r"-?\d+(?:\.\d+)?")
_NAMES_A_RECORD = pattern(r"(?:id|ID|Id|number|code|no|year)s?$")
_BEFORE_ECHO = pattern(r"(?<![\w.:/-])")
_AFTER_ECHO = pattern(r"(?:\.(\d++))?+(?![\w:/-]|[.,]\d)")
_DATE = pattern(r"\d{4}-\d\d-\d\d")


def evidence_of(messages: Sequence[BaseMessage], tools: Iterable[Any] = ()) -> list[str]:
    """Return all that the model was told, oldest first, and nothing that it only said itself."""
    return list(newest_evidence(messages, tools))[::-1]


def newest_evidence(messages: Sequence[BaseMessage], tools: Iterable[Any] = ()) -> Iterator[str]:
    """Yield the same texts newest first, and read no more of the thread than is asked for.

    A result loses its echo of the call's arguments, which costs nothing if an earlier text has
    the same value. The arguments of a write that succeeded are added, since they say what was
    done. A tool that `tools` does not mark is taken for a write by the receipt or by its name.
    """
    facts = facts_of(tools)
    seen: set[str] = set()
    for at in in_time(range(len(messages) - 1, -1, -1)):
        message = messages[at]
        if is_finding(message) and isinstance(message, ToolMessage):
            texts = _findings(message, _call_of(messages, at, message.tool_call_id), facts)
        else:
            texts = [] if message.type == "ai" else evidence_in(message)
        for text in reversed(texts):
            if text not in seen:
                seen.add(text)
                yield text


def _call_of(messages: Sequence[BaseMessage], before: int, call_id: str) -> AnyCall | None:
    for at in range(before - 1, -1, -1):
        for call in calls_of(messages[at]):
            if call["id"] == call_id:
                return call
    return None


def _findings(
    result: ToolMessage, call: AnyCall | None, facts: Mapping[str, ToolFacts]
) -> list[str]:
    texts, receipt = evidence_in(result), actions_in([result])
    done = [action["args"] for action in receipt if action["outcome"] == "done"]
    values = [(k, v) for k, v in _leaves(call["args"] if call else {}) if _CHECKABLE.search(v)]
    if not (call and values) or EVIDENCE in result.response_metadata:
        return [*map(json_text, done), *texts]
    name, text = call["name"] or "", "\n".join(texts)
    known = facts.get(name) or ToolFacts(name, "", None, {})
    tool = ability_of(name, known.description, known.effect or ("write" if done else None))
    is_fruitless = has_failed(result, tool) or found_nothing(text)
    writes = tool.kind == "write" or known.effect == "write"
    if writes and not is_fruitless and (done or not receipt):
        return [json_text(done or call["args"]), text]
    for key, value in values:
        if is_fruitless or len(_without(text[:200], value, times=1)) < MIN_FINDING_CHARS:
            for part in (value, *_NUMBER.findall(value)[:MAX_ECHOED_NUMBERS]):
                text = _without(text, part, times=-1)
        # Finding the order "A-17" shows that it exists. Repeating a query or an amount does not.
        elif " " in value or (_NUMBER.fullmatch(value) and not _NAMES_A_RECORD.search(key)):
            text = _without(text, value, times=1)
    # A search for 4 March that finds something is a finding about 4 March.
    return [text, *(value for _, value in values if not is_fruitless and _DATE.fullmatch(value))]


def _leaves(value: object, key: str = "") -> Iterator[tuple[str, str]]:
    if isinstance(value, dict):
        yield from (leaf for name, inner in value.items() for leaf in _leaves(inner, str(name)))
    elif isinstance(value, list):
        yield from (leaf for inner in value for leaf in _leaves(inner, key))
    else:
        yield key, str(value).strip()


def _without(text: str, value: str, *, times: int) -> str:
    """Take the value out of the text. The number 7777 may come back as "7,777.00"."""
    if not _NUMBER.fullmatch(value):
        quoted = json_text(value)[1:-1]
        return text.replace(value if value in text else quoted, "…", times)
    parts, kept_from = [], 0
    for start, end in islice(_echoes(text, value), times if times > 0 else None):
        parts.append(text[kept_from:start])
        kept_from = end
    return "…".join([*parts, text[kept_from:]])


def _echoes(text: str, number: str) -> Iterator[tuple[int, int]]:
    """Yield where the number stands by itself. A pattern for each would be slow to compile."""
    whole, _, fraction = number.lstrip("-").partition(".")
    last, at = whole[-3:], -1
    while (at := text.find(last, at + 1)) >= 0:
        check_time()
        end = at + len(last)
        after = _AFTER_ECHO.match(text, end)
        if not after or (after[1] or "").rstrip("0") != fraction.rstrip("0"):
            continue
        starts = range(end - len(whole), max(end - 2 * len(whole), -1), -1)
        start = next((s for s in starts if text[s:end].replace(",", "") == whole), None)
        if start is not None:
            start -= text.endswith("-", 0, start)
            if _BEFORE_ECHO.match(text, start):
                yield start, after.end()
