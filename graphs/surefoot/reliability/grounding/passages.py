"""Choosing the parts of the evidence that a judge most needs to see."""

import re
from collections import Counter

from surefoot.common.computing import in_time, pieces
from surefoot.reliability.grounding.text import normalize
from surefoot.reliability.grounding.words import terms

PASSAGE_CHARS = 600
GAP = "\n[…]\n"

_NUMBER = re.compile(r"[0-9]+")


def select_passages(evidence: list[str], claims: list[str], max_chars: int) -> str:
    """Return the evidence, or as much as fits.

    Each claim's best passage is chosen before any claim's second best.
    """
    plain = ("".join(map(normalize, pieces(text))) for text in dict.fromkeys(evidence))
    texts = [text for text in plain if text.strip()]
    if sum(len(text) + 2 for text in texts) <= max_chars:
        return "\n\n".join(texts)
    size = max(1, min(PASSAGE_CHARS, max_chars // 2 - len(GAP)))
    passages = [passage for text in texts for p in pieces(text, size) if (passage := p.strip())]
    chosen = []
    for index in _by_relevance(passages, claims):
        if (cost := len(passages[index]) + len(GAP)) <= max_chars:
            chosen.append(index)
            max_chars -= cost
    return GAP.join(passages[index] for index in sorted(chosen))


def _by_relevance(passages: list[str], claims: list[str]) -> list[int]:
    """Rank the passages. Rare terms count most, and the newer of two equal passages comes first."""
    wanted = [_keys(normalize(claim)) for claim in claims]
    any_wanted = set().union(*wanted)
    found = [_keys(passage) & any_wanted for passage in in_time(passages)]
    frequency = Counter(key for keys in found for key in keys)
    best_rank = [len(passages)] * len(passages)
    for keys in in_time(wanted):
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
