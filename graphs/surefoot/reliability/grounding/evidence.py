"""The evidence, read lazily: newest first, and only for what an answer makes us look up."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from contextlib import suppress
from decimal import Decimal
from functools import cached_property

from surefoot.reliability.grounding.figures import FLOAT_DIGITS, number_tokens, read_token
from surefoot.reliability.grounding.moments import Clock, Day, Moment, Reading, take_moments
from surefoot.reliability.grounding.numerals import (
    NUMBER_WORDS,
    chinese_to_digits,
    english_to_digits,
)
from surefoot.reliability.grounding.text import has_han, normalize
from surefoot.reliability.grounding.words import latin_words, stem

BLOCK_CHARS = 8000
RECENT_TEXTS = 4
RECENT_CHARS = 20_000

_CAMEL_HUMP = re.compile(r"[A-Z](?<=[a-z][A-Z])")


class Block:
    """Some of the evidence, with indexes that are each built on first use."""

    def __init__(self, text: str) -> None:
        self._original = normalize(text)
        self.text = self._original.lower()

    @cached_property
    def words(self) -> set[str]:
        return latin_words(self.text)

    @cached_property
    def stems(self) -> set[str]:
        """Of its words, and of the words that keys like "windSpeed" are made of."""
        return set(map(stem, latin_words(_CAMEL_HUMP.sub(r" \g<0>", self._original).lower())))

    @cached_property
    def _parsed(self) -> tuple[list[Moment], str]:
        text = chinese_to_digits(self.text, eager=False)
        return take_moments(text)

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
        """The text without dates and times, whose parts are not quantities."""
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
        text = chinese_to_digits(self.undated, eager=True)
        if not self.words.isdisjoint(NUMBER_WORDS):
            text = english_to_digits(text, eager=True)
        if text == self.undated:
            return []
        return _sorted_values(set(number_tokens(text)).difference(self.tokens))

    def has_number(self, low: float, high: float) -> bool:
        return _has_between(self._written_numbers, low, high) or _has_between(
            self._spelled_numbers, low, high
        )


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
        """Take the newest text alone, as it usually settles everything, and the rest in batches."""
        end = self._unread
        size = 0
        while self._unread and size < (BLOCK_CHARS if len(self._blocks) > 1 else 1):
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


def _sorted_values(tokens: set[str]) -> list[float]:
    values = []
    for token in tokens:
        with suppress(ValueError):
            values.append(float(token))
            continue
        values += map(float, read_token(token))
    return sorted(values)


def _has_between(values: list[float], low: float, high: float) -> bool:
    index = bisect_left(values, low)
    return index < len(values) and values[index] <= high
