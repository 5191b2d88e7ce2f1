"""Finding the passages of some texts that best match a query.

It needs no index, and no lines, sentences or spaces: a text is looked at in stretches of a fixed
length. A stretch scores for each term of the query in it, and a rare term counts for more.
"""

import json
import math
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from surefoot.common.computing import PIECE_CHARS, pieces

_STRETCH = 150  # characters; a passage has its matches in two stretches that follow each other
_BEFORE, _AFTER = 150, 350  # characters that are shown around the matches
_LONGEST_MATCH = 2000
_MOST_WORDS = 24
_WEAKEST = 0.3  # of the best score

# Thai, Japanese, Chinese and Korean, in which each character is taken for a word.
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_WORD = re.compile(rf"[{_UNSPACED}]|[^\W_{_UNSPACED}]+")
_CHARACTER = re.compile(f"[{_UNSPACED}]")
_FULL_WIDTH = re.compile("[\uff10-\uff19\uff21-\uff3a\uff41-\uff5a]+")
_ENDING = re.compile(r"(?<=[a-z]{4})(?:ing|ed|ies|es|[esy])$")
_FILLER = re.compile(
    "an?|and|are|at|by|did|do|does|for|how|i|in|is|it|my|of|on|or|the|to|was|what|when|which|who"
)


class Passage(NamedTuple):
    text: int
    """Which of the texts it is in."""
    start: int
    end: int


def best_passages(texts: Sequence[str], query: str) -> Iterator[Passage]:
    """The best comes first, and of two that are as good, the one in the later text."""
    lowered = list(map(_folded, texts))
    stretches = sum(len(text) // _STRETCH + 1 for text in texts)
    scores: dict[tuple[int, int], float] = defaultdict(float)
    matches: dict[tuple[int, int], list[int]] = defaultdict(list)
    for term in _terms(query):
        found = [(n, at) for n, text in enumerate(lowered) for at in _places(term, text)]
        weight = math.log(1 + stretches / (len(found) or 1))
        for pair, at in {(n, at // _STRETCH - k): at for n, at in found for k in (0, 1)}.items():
            scores[pair] += weight
            matches[pair].append(at)

    least = _WEAKEST * max(scores.values(), default=0)
    shown: dict[int, list[range]] = defaultdict(list)
    for n, stretch in sorted(scores, key=lambda pair: (-scores[pair], -pair[0], pair[1])):
        places = matches[n, stretch]
        if scores[n, stretch] < least:
            return
        if not all(any(at in span for span in shown[n]) for at in places):
            start = word_start(texts[n], min(places) - _BEFORE)
            end = word_start(texts[n], max(places) + _AFTER)
            shown[n].append(range(start, end if end == len(texts[n]) else end - _BEFORE))
            yield Passage(n, start, end)


def word_start(text: str, at: int) -> int:
    """That place, or one just before it at which a cut splits no word or number."""
    if not 0 < at < len(text):
        return max(0, min(at, len(text)))
    partial = re.search(r"[A-Za-z0-9_.,:/@-]*\Z", text[max(0, at - 40) : at])
    return at - len(partial[0]) if partial and len(partial[0]) < min(40, at) else at


def _folded(text: str) -> str:
    """In lower case, and with letters and digits of the usual width. Every offset is kept."""
    if not text.isascii():
        text = "".join(_FULL_WIDTH.sub(_narrowed, piece) for piece in pieces(text))
    return text.replace("İ", "i").lower()


def _narrowed(wide: re.Match[str]) -> str:
    return unicodedata.normalize("NFKC", wide[0])


def _places(term: re.Pattern[str], text: str) -> Iterator[int]:
    """Its first match in each stretch. No search is long, as it keeps other threads waiting."""
    start = 0
    while start < len(text):
        end = start + PIECE_CHARS
        match = term.search(text, start, end + _LONGEST_MATCH)
        if match and match.start() < end:
            yield match.start()
            end = (match.start() // _STRETCH + 1) * _STRETCH
        start = end


def _terms(query: str) -> list[re.Pattern[str]]:
    """Each word, and each two words in a row. A character of a longer run counts only in a pair."""
    query = _folded(query).strip()
    usual = unicodedata.normalize("NFKC", query)
    found = list(_WORD.finditer(usual))[:_MOST_WORDS]
    pairs = list(pairwise(found))
    in_a_run = {
        word
        for one, other in pairs
        if one.end() == other.start() and _CHARACTER.match(one[0]) and _CHARACTER.match(other[0])
        for word in (one, other)
    }
    phrases: list[tuple[str, ...]] = [(word[0],) for word in found if word not in in_a_run]
    phrases = [
        *(phrase for phrase in phrases if not _FILLER.fullmatch(phrase[0])),
        *((a[0], b[0]) for a, b in pairs if not all(_FILLER.fullmatch(w[0]) for w in (a, b))),
    ]
    patterns = list(map(_pattern, phrases))
    # The whole query as it was typed, which may be nothing but signs.
    if len(found) > 2 or not phrases or usual != query:
        patterns.append(re.escape(query))
    # JSON often has other scripts in the form \u4f53.
    patterns += (_pattern([json.dumps(word)[1:-1] for word in phrase]) for phrase in phrases)
    return list(map(re.compile, dict.fromkeys(patterns)))


def _pattern(words: Sequence[str]) -> str:
    """A long word may be part of a longer one, as in "refunds". A short one or a number may not."""
    parts = []
    for number, word in enumerate(words):
        is_first, is_last = number == 0, number == len(words) - 1
        if word.isascii() and word.isalpha() and len(word) > 3:
            parts.append(_ENDING.sub("", word) + ("" if is_last else "[a-z]{0,4}"))
            continue
        first, rest = re.escape(word[0]), re.escape(word[1:])
        if word.isdigit():
            rest = "".join(f",?{digit}" for digit in word[1:])
        # A pattern that opens with a literal is found far faster, so the look behind follows it.
        before, after = _kind(word[0]), "" if "\\" in word else _kind(word[-1])
        opening = f"(?<!(?<!\\\\){before}.)" if before and is_first else ""
        closing = f"{'s?' * (after == '[a-z]')}(?!{after})" if after and is_last else ""
        parts.append(f"{first}{opening}{rest}{closing}")
    return r"[\W_]{0,4}".join(parts)


def _kind(character: str) -> str:
    return "[0-9]" if character.isdigit() else "[a-z]" if "a" <= character <= "z" else ""
