"""The evidence, read lazily: newest first, and only for what an answer makes us look up."""

from collections.abc import Iterable, Iterator
from itertools import groupby, islice, tee

from surefoot.common.caching import cached_property
from surefoot.common.computing import in_time
from surefoot.quantities.moments import DateOrTime
from surefoot.quantities.text import has_han
from surefoot.reliability.grounding.blocks import Block
from surefoot.reliability.grounding.words import terms

MIN_BLOCK_CHARS = 8000
WORDING_CHARS = 2000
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
            if size >= wanted:
                break
        if size:
            self._blocks.append(Block(*reversed(texts)))
        return size > 0

    @cached_property
    def recent(self) -> list[Block]:
        """Return the last few texts, newest first. An answer may count or calculate with these."""
        texts = islice(self._newest, RECENT_TEXTS)
        return [Block(text) for text in texts if len(text) <= RECENT_CHARS]

    @cached_property
    def wording(self) -> str:
        """Return the question, or the ends of a long one, whose middle is pasted material."""
        text, half = self.question.text, WORDING_CHARS // 2
        return text if len(text) <= WORDING_CHARS else f"{text[:half]}\n{text[-half:]}"

    @cached_property
    def at_hand(self) -> Block:
        """Return the question and the recent texts as one."""
        return Block(*(block.text for block in (self.question, *self.recent)))

    @cached_property
    def sample(self) -> set[str]:
        """Return some terms of the newest text, which show what language it is in."""
        return {term for block in self.recent[:1] for term in terms(block.text[:SAMPLE_CHARS])}

    @cached_property
    def numbers(self) -> list[float]:
        """Return the distinct numbers of the newer evidence, in order of size."""
        blocks = islice(self, NEWER_BLOCKS)
        in_order = sorted(number for block in blocks for number in block.written_numbers)
        return [number for number, _ in groupby(in_order)]

    def has_number(self, low: float, high: float) -> bool:
        return any(block.has_number(low, high) for block in self)

    def has_moment(self, reading: DateOrTime) -> bool:
        return any(reading in block.moment_forms for block in self)

    def has_phrase(self, phrase: str) -> bool:
        return any(block.has_phrase(phrase) for block in self)

    def contains(self, text: str) -> bool:
        return any(block.contains(text) for block in self)

    def has_term(self, term: str) -> bool:
        """Tell whether the evidence has this stem, or these Chinese characters."""
        return any(_has_term(block, term) for block in self)

    def count_new_words(self, wanted: set[str], *, ignoring: int) -> float:
        """Count the terms that the evidence lacks, beyond the first few."""
        for block in self:
            if _in_words(wanted) <= ignoring:
                break
            wanted = {t for t in in_time(wanted) if not _has_term(block, t)}
        return max(0, _in_words(wanted) - ignoring)


def _has_term(block: Block, term: str) -> bool:
    return block.has_phrase(term) if has_han(term) else term in block.stems


def _in_words(wanted: set[str]) -> float:
    """One new Chinese word makes three new pairs of characters."""
    return sum(1 / 3 if has_han(term) else 1 for term in wanted)
