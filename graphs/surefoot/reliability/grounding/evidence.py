"""The evidence, read lazily: newest first, and only for what an answer makes us look up."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import islice, tee

from surefoot.quantities.moments import DateOrTime
from surefoot.quantities.text import has_han
from surefoot.reliability.grounding.blocks import Block
from surefoot.reliability.grounding.words import terms

MIN_BLOCK_CHARS = 8000
MAX_BLOCK_CHARS = 100_000
SAMPLE_CHARS = 500
NEWER_BLOCKS = 4
RECENT_TEXTS = 8
RECENT_CHARS = 20_000


class Evidence:
    """The question, and a thread's texts from the newest back. Iterating yields them in blocks."""

    def __init__(self, newest_first: Iterable[str], question: str) -> None:
        self.question = Block(question)
        self._unread, self._newest = tee(newest_first)
        self._blocks = [self.question]

    def __iter__(self) -> Iterator[Block]:
        index = 0
        while index < len(self._blocks) or self._read_more():
            yield self._blocks[index]
            index += 1

    def _read_more(self) -> bool:
        """Read another block.

        The newest text comes alone, since it often settles everything, and older texts follow in
        ever larger batches.
        """
        texts, size = [], 0
        wanted = (
            1 if len(self._blocks) == 1 else max(MIN_BLOCK_CHARS, 3 * len(self._blocks[-1].text))
        )
        for text in self._unread:
            texts.append(text)
            size += len(text) + 1
            if size >= min(wanted, MAX_BLOCK_CHARS):
                break
        if size:
            self._blocks.append(Block("\n".join(reversed(texts))))
        return size > 0

    @cached_property
    def recent(self) -> list[Block]:
        """Return the last few texts, newest first. An answer may count or calculate with these."""
        texts = islice(self._newest, RECENT_TEXTS)
        return [Block(text) for text in texts if len(text) <= RECENT_CHARS]

    @cached_property
    def recent_text(self) -> str:
        return "\n".join(block.text for block in (self.question, *self.recent))

    @cached_property
    def sample(self) -> set[str]:
        """Return some terms of the newest text, which show what language it is in."""
        return {term for block in self.recent[:1] for term in terms(block.text[:SAMPLE_CHARS])}

    @cached_property
    def numbers(self) -> list[float]:
        """Return the distinct numbers of the newer evidence, in order of size."""
        blocks = islice(self, NEWER_BLOCKS)
        return sorted({number for block in blocks for number in block.written_numbers})

    def has_number(self, low: float, high: float) -> bool:
        return any(block.has_number(low, high) for block in self)

    def has_moment(self, reading: DateOrTime) -> bool:
        return any(reading in block.moment_forms for block in self)

    def has_phrase(self, phrase: str) -> bool:
        return any(phrase in block.text for block in self)

    def has_term(self, term: str) -> bool:
        """Tell whether the evidence has this stem, or these Chinese characters."""
        if has_han(term):
            return self.has_phrase(term)
        return any(term in block.stems for block in self)

    def count_new_words(self, wanted: set[str], *, ignoring: int) -> float:
        """Count the terms that the evidence lacks, beyond the first few."""
        for block in self:
            if _in_words(wanted) <= ignoring:
                break
            wanted = {t for t in wanted if t not in (block.text if has_han(t) else block.stems)}
        return max(0, _in_words(wanted) - ignoring)


def _in_words(wanted: set[str]) -> float:
    """One new Chinese word makes three new pairs of characters."""
    return sum(1 / 3 if has_han(term) else 1 for term in wanted)
