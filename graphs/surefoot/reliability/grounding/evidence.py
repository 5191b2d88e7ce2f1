"""The evidence, read lazily: newest first, and only for what an answer makes us look up."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from decimal import Decimal
from functools import cached_property

from surefoot.reliability.grounding.figures import FLOAT_DIGITS, number_tokens, read_token
from surefoot.reliability.grounding.moments import Clock, Day, Moment, Reading, take_moments
from surefoot.reliability.grounding.numerals import chinese_to_digits, spelled_numbers
from surefoot.reliability.grounding.text import has_han, normalize
from surefoot.reliability.grounding.words import latin_words, stem, terms

MIN_BLOCK_CHARS = 8000
MAX_BLOCK_CHARS = 100_000
# Only the two ends of a text with more numbers than this are parsed, which bounds the work.
MAX_NUMERIC_CHARS = 500_000
SAMPLE_CHARS = 500
RECENT_TEXTS = 8
RECENT_CHARS = 20_000

_WITHOUT_DIGITS = re.compile(r"[0-9][^0-9]{60,}")
_CAMEL_HUMP = re.compile(r"[A-Z](?<=[a-z][A-Z])[a-z]+")


class Block:
    """Some of the evidence, with indexes that are each built on first use."""

    def __init__(self, text: str) -> None:
        self._original = normalize(text)
        self.text = self._original.lower()

    @cached_property
    def words(self) -> set[str]:
        """With those that keys like "windSpeed" are made of."""
        return latin_words(self.text).union(map(str.lower, _CAMEL_HUMP.findall(self._original)))

    @cached_property
    def stems(self) -> set[str]:
        return set(map(stem, self.words))

    @cached_property
    def _parsed(self) -> tuple[list[Moment], str]:
        text = _WITHOUT_DIGITS.sub(_shorten, chinese_to_digits(self.text))
        return take_moments(_ends(text, MAX_NUMERIC_CHARS), self.words)

    @cached_property
    def moments(self) -> set[Reading]:
        return {reading for moment in self._parsed[0] for reading in moment.readings}

    @cached_property
    def outlines(self) -> set[Reading]:
        """Its dates and times, and each less exact way to state one of them."""
        outlines = set(self.moments)
        for moment in self.moments:
            if isinstance(moment, Clock):
                outlines.add(Clock(moment.minutes))
            else:
                year, month, day = moment
                outlines |= {Day(0, month, day), Day(year, month, 0)}
                outlines |= {Day(0, month, 0), Day(0, 0, day), Day(year, 0, 0)}
        return outlines

    @property
    def undated(self) -> str:
        """The text around its digits, without dates and times: their parts are not quantities."""
        return self._parsed[1]

    @cached_property
    def tokens(self) -> list[str]:
        return number_tokens(self.undated)

    @cached_property
    def long_numbers(self) -> list[Decimal]:
        """Those that a float cannot tell from their neighbours."""
        long = (token for token in set(self.tokens) if len(token) > FLOAT_DIGITS)
        return [value for token in long for value in read_token(token)]

    @cached_property
    def _written_numbers(self) -> list[float]:
        return _sorted_values(set(self.tokens))

    @cached_property
    def _spelled_numbers(self) -> list[float]:
        return sorted(map(float, spelled_numbers(self.text, self.words)))

    def has_number(self, low: float, high: float) -> bool:
        if _has_between(self._written_numbers, low, high):
            return True
        may_be_whole = high // 1 >= low
        return may_be_whole and _has_between(self._spelled_numbers, low, high)


class Evidence:
    """The question and a thread's texts, given oldest first. Iterating yields the newest first."""

    def __init__(self, texts: Sequence[str], question: str) -> None:
        self.question = Block(question)
        self._texts = texts
        self._unread = len(texts)
        self._blocks = [self.question]

    def __iter__(self) -> Iterator[Block]:
        index = 0
        while index < len(self._blocks) or self._read_more():
            yield self._blocks[index]
            index += 1

    def _read_more(self) -> bool:
        """Take the newest text alone, as it often settles everything, then ever larger batches."""
        end = self._unread
        size = 0
        wanted = (
            1 if len(self._blocks) == 1 else max(MIN_BLOCK_CHARS, 3 * len(self._blocks[-1].text))
        )
        while self._unread and size < min(wanted, MAX_BLOCK_CHARS):
            self._unread -= 1
            size += len(self._texts[self._unread]) + 1
        if size:
            self._blocks.append(Block("\n".join(self._texts[self._unread : end])))
        return size > 0

    @cached_property
    def recent(self) -> list[Block]:
        """The last few texts, newest first: what an answer may have counted or calculated with."""
        texts = reversed(self._texts[-RECENT_TEXTS:])
        return [Block(text) for text in texts if len(text) <= RECENT_CHARS]

    @cached_property
    def sample(self) -> set[str]:
        """Some terms of the newest text, to tell its language by."""
        return {term for block in self.recent[:1] for term in terms(block.text[:SAMPLE_CHARS])}

    def has_number(self, low: float, high: float) -> bool:
        return any(block.has_number(low, high) for block in self)

    def has_moment(self, reading: Reading) -> bool:
        return any(reading in block.outlines for block in self)

    def has_phrase(self, phrase: str) -> bool:
        return any(phrase in block.text for block in self)

    def has_term(self, term: str) -> bool:
        """Whether it has this stem, or these Chinese characters."""
        if has_han(term):
            return self.has_phrase(term)
        return any(term in block.stems for block in self)


def _ends(text: str, limit: int) -> str:
    return text if len(text) <= limit else f"{text[: limit // 2]}\n{text[-limit // 2 :]}"


def _shorten(stretch: re.Match[str]) -> str:
    """Most of prose is far from any digit, and need not be searched for numbers."""
    return f"{stretch[0][:24]}\n{stretch[0][-24:]}"


def _sorted_values(tokens: set[str]) -> list[float]:
    values = []
    for token in tokens:
        try:
            values.append(float(token))
        except ValueError:
            values += map(float, read_token(token))
    return sorted(values)


def _has_between(values: list[float], low: float, high: float) -> bool:
    index = bisect_left(values, low)
    return index < len(values) and values[index] <= high
