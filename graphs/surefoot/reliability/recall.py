"""What the recall tool answers: a page of one message, of a search, or of a list of messages."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

from langchain_core.messages import AIMessage, BaseMessage, ToolMessage

from surefoot.common.text import json_text, shorten
from surefoot.reliability.failures import found_nothing, has_failed
from surefoot.reliability.grounding import evidence_of
from surefoot.reliability.history import (
    EVIDENCE,
    AnyCall,
    calls_of,
    describe_call,
    is_finding,
    with_calls,
    words_of,
)
from surefoot.reliability.moderation import WITHHELD
from surefoot.reliability.notices import RECALLED, label_of
from surefoot.reliability.passages import best_passages, word_start
from surefoot.reliability.tokens import text_tokens

_LABEL = re.compile(r"\bm[0-9a-f]{7}\b")
_MOST_LIST_TOKENS = 2000  # for a page of matches or of messages
_LISTED_CHARS = 300
_SPEAKERS = {"human": "the user", "ai": "your own earlier words", "system": "the system"}

Perspective = Callable[[list[BaseMessage]], list[BaseMessage]]


@dataclass(frozen=True)
class Recalled:
    text: str
    evidence: Sequence[str] = ()
    """The parts of it that a tool or the user said, as opposed to a model."""


@dataclass(frozen=True)
class _Source:
    message: BaseMessage
    reply: BaseMessage | None = None
    call: AnyCall | None = None
    """For a result, the reply that asked for it, and the call."""

    @cached_property
    def text(self) -> str:
        calls = map(describe_call, calls_of(self.message))
        return "\n".join(filter(None, [words_of(self.message), *calls]))

    def quote(self, start: int, end: int) -> Recalled:
        message, part = self.message, self.text[start:end]
        origin = _SPEAKERS.get(message.type, "your team")
        if self.call:
            origin = f"result of {shorten(describe_call(self.call), 100)}"
        if len(part) < len(self.text):
            origin += f", characters {start} to {start + len(part)} of {len(self.text)}"
        quoted = [*filter(None, [self.reply]), message.model_copy(update={"content": part})]
        heading = f"[{label_of(message)}: {origin}]"
        return Recalled(f"{heading}\n{part}", evidence_of(quoted) if self._vouches else ())

    @cached_property
    def _vouches(self) -> bool:
        """The original is evidence in any case, but only recent evidence may be calculated with.

        A part of a failure, without its opening, could pass for a finding about the arguments.
        """
        message = self.message
        if isinstance(message, ToolMessage) and (has_failed(message) or found_nothing(self.text)):
            return False
        return message.type in ("human", "tool") and EVIDENCE not in message.response_metadata


@dataclass(frozen=True)
class Memory:
    """A conversation, as one agent may look things up in it."""

    history: Sequence[BaseMessage]
    """It is repaired, and without whatever must not be sent."""
    perspective: Perspective | None
    tool: str
    room: int
    """The most tokens that an answer may take."""

    def recall(self, query: str, offset: int) -> Recalled:
        """A query has words to search for, or a message's label, or both, or nothing.

        The id of a call does for the label of its result.
        """
        history = _without_recalls(self.history)
        sources = list(_sources(self.perspective(history) if self.perspective else history))
        if label := _LABEL.search(query):
            # A stub within a team's record has the label of the result, and not of the record.
            results = (source for source in _sources(history) if source.call)
            named = [s for s in (*sources, *results) if label_of(s.message) == label[0]][:1]
            words = query.replace(label[0], "")
        else:
            named, words = [s for s in sources if s.call and s.call["id"] == query][:1], ""
        if named and re.search(r"\w", words):
            return self._list(_matches(named, words), query, offset)
        if named:
            return self._page(named[0], offset)

        # The question is in the request, and is likely to have the very words of the query.
        asked = next((message for message in reversed(history) if message.type == "human"), None)
        sources = [source for source in sources if source.message is not asked]
        if query.strip() not in ("", "*"):
            return self._list(_matches(sources, query), query, offset)
        return self._list(((s, 0, word_start(s.text, _LISTED_CHARS)) for s in sources), "", offset)

    def _page(self, source: _Source, offset: int) -> Recalled:
        """`offset` counts characters."""
        label, length = label_of(source.message), len(source.text)
        if offset >= length:
            return Recalled(f"Nothing found at that offset: {label} has {length} characters.")
        size = 8 * self.room
        while True:
            end = max(offset + 1, word_start(source.text, offset + size))
            quote = source.quote(offset, end)
            text = quote.text + (self._more(label, end) if end < length else "")
            if (tokens := text_tokens(text)) <= self.room or size <= 100:
                return Recalled(text, quote.evidence)
            size = max(100, int((end - offset) * min(0.95, self.room / tokens)))

    def _list(self, parts: Iterable[tuple[_Source, int, int]], query: str, offset: int) -> Recalled:
        """`offset` counts the parts."""
        quotes: list[Recalled] = []
        more = ""
        room = min(self.room, _MOST_LIST_TOKENS) - text_tokens(self._more(query, offset + 100))
        for source, start, end in islice(parts, min(offset, 10**9), None):
            quote = source.quote(start, end)
            while not quotes and text_tokens(quote.text) > room and end - start > 100:
                start, end = start + (end - start) // 20, end - (end - start) // 8
                quote = source.quote(start, end)
            room -= text_tokens(quote.text) + 2
            if quotes and room < 0:
                more = self._more(query, offset + len(quotes))
                break
            quotes.append(quote)
        if not quotes:
            advice = "There are fewer than that offset." if offset else "Try other words."
            return Recalled(f"No matches found in the conversation. {advice}")
        text = "\n\n".join(quote.text for quote in quotes) + more
        return Recalled(text, [part for quote in quotes for part in quote.evidence])

    def _more(self, query: str, offset: int) -> str:
        return f"\n[There is more: {self.tool}(query={json_text(query)}, offset={offset})]"


def _matches(sources: Sequence[_Source], words: str) -> Iterator[tuple[_Source, int, int]]:
    """A text that the conversation has twice is searched once."""
    distinct = list({source.text: source for source in sources}.values())
    for number, start, end in best_passages([source.text for source in distinct], words):
        yield distinct[number], start, end


def _sources(history: Iterable[BaseMessage]) -> Iterator[_Source]:
    reply: BaseMessage | None = None
    calls: dict[str | None, AnyCall] = {}
    for message in history:
        source = _Source(message)
        if isinstance(message, ToolMessage):
            source = _Source(message, reply, calls.get(message.tool_call_id))
        elif message.type == "ai":
            reply, calls = message, {call["id"]: call for call in calls_of(message)}
        says_nothing = message.type == "tool" and not is_finding(message)
        if not says_nothing and message.content != WITHHELD and source.text:
            yield source


def _without_recalls(history: Sequence[BaseMessage]) -> list[BaseMessage]:
    """An earlier answer of the tool may quote a message that has since been removed or edited."""
    ids = {
        m.tool_call_id
        for m in history
        if isinstance(m, ToolMessage) and RECALLED in m.response_metadata
    }
    kept: list[BaseMessage] = []
    for message in history:
        if isinstance(message, AIMessage) and any(c["id"] in ids for c in message.tool_calls):
            kept.append(with_calls(message, [c for c in message.tool_calls if c["id"] not in ids]))
        elif getattr(message, "tool_call_id", None) not in ids:
            kept.append(message)
    return kept
