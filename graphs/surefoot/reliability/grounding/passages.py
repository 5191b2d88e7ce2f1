"""Choosing the parts of the evidence that a judge most needs to see."""

import re
from collections import Counter
from collections.abc import Iterator

from surefoot.reliability.grounding.text import normalize
from surefoot.reliability.grounding.words import terms

PASSAGE_CHARS = 600
GAP = "\n[…]\n"

_NUMBER = re.compile(r"[0-9]+")
_BREAKS = ("\n", "。", ". ", "}, ", ", ", " ")


def select_passages(evidence: list[str], claims: list[str], max_chars: int) -> str:
    """Return the evidence, or as much as fits.

    Each claim's best passage is chosen before any claim's second best.
    """
    texts = [text for text in map(normalize, dict.fromkeys(evidence)) if text.strip()]
    if sum(len(text) + 2 for text in texts) <= max_chars:
        return "\n\n".join(texts)
    size = max(1, min(PASSAGE_CHARS, max_chars // 2 - len(GAP)))
    passages = [passage for text in texts for passage in _split(text, size) if passage]
    chosen = []
    for index in _by_relevance(passages, claims):
        if (cost := len(passages[index]) + len(GAP)) <= max_chars:
            chosen.append(index)
            max_chars -= cost
    return GAP.join(passages[index] for index in sorted(chosen))


def _split(text: str, size: int) -> Iterator[str]:
    start = 0
    while len(text) - start > size:
        cuts = (text.rfind(mark, start + size // 2, start + size) + 1 for mark in _BREAKS)
        end = next(filter(None, cuts), start + size)
        yield text[start:end].strip()
        start = end
    yield text[start:].strip()


def _by_relevance(passages: list[str], claims: list[str]) -> list[int]:
    """Rank the passages. Rare terms count most, and the newer of two equal passages comes first."""
    wanted = [_keys(normalize(claim)) for claim in claims]
    any_wanted = set().union(*wanted)
    found = [_keys(passage) & any_wanted for passage in passages]
    frequency = Counter(key for keys in found for key in keys)
    best_rank = [len(passages)] * len(passages)
    for keys in wanted:
        scores = [
            (sum(1 / frequency[key] for key in shared), index)
            for index, present in enumerate(found)
            if (shared := keys & present)
        ]
        for rank, (_, index) in enumerate(sorted(scores, reverse=True)):
            best_rank[index] = min(best_rank[index], rank)
    return sorted(range(len(passages)), key=lambda index: (best_rank[index], -index))


def _keys(text: str) -> set[str]:
    return terms(text.lower()).union(_NUMBER.findall(text))
