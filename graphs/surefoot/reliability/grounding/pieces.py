"""Parsing the evidence in small pieces, which are remembered from one answer to the next."""

import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple
from zlib import crc32

from surefoot.common.caching import remembered
from surefoot.common.computing import pieces
from surefoot.quantities.moments import blank_moments, with_iso_dates
from surefoot.quantities.numerals import LARGE_WORDS, chinese_to_digits, spelled_numbers
from surefoot.reliability.grounding.figures import number_tokens, token_values
from surefoot.reliability.grounding.text import normalize
from surefoot.reliability.grounding.words import latin_words

PIECE_CHARS = 8000
# If one digit alone makes up this share of a text, the text is nearly all numbers, and cutting out
# the prose between them would save no time.
DENSE_SHARE = 0.005

_WITHOUT_DIGITS = re.compile(r"[0-9][^0-9]{60,}")
_CAMEL_HUMP = re.compile(r"[A-Z](?<=[a-z]{2}[A-Z])")


# A `DateOrTime` as a plain tuple, which equals it. The garbage collector ignores those, whereas
# many thousands of named ones set off a full collection, which stops every thread.
PlainMoment = tuple[Any, ...]


class Dated(NamedTuple):
    moments: set[PlainMoment]
    undated: str
    """This is the text near digits, with dates and times blanked since they are no amounts."""


def split(texts: Iterable[str]) -> Iterator[str]:
    """Yield pieces that add up to the texts, with a line break between any two.

    Short texts share a piece. A text's own content decides whether a piece ends with it, so the
    pieces of a thread stay the same as it grows.
    """
    group: list[str] = []
    for text in texts:
        if group and _ends_piece(group[-1]):
            yield from pieces("\n".join([*group, ""]), PIECE_CHARS)
            group = []
        group.append(text)
    yield from pieces("\n".join(group), PIECE_CHARS)


def _ends_piece(text: str) -> bool:
    return crc32(text[:PIECE_CHARS].encode(errors="replace")) % PIECE_CHARS < 2 * len(text)


@remembered
def forms_of(piece: str) -> tuple[str, str]:
    """Return it in lower case, and again with keys such as "windSpeed" taken apart."""
    original = normalize(piece)
    text = original.lower()
    spaced, humps = _CAMEL_HUMP.subn(r" \g<0>", original)
    return text, spaced.lower() if humps else text


@remembered
def words_in(piece: str) -> set[str]:
    return set().union(*map(latin_words, set(forms_of(piece))))


@remembered
def dates_in(piece: str) -> Dated:
    text = chinese_to_digits(with_iso_dates(forms_of(piece)[1]))
    if text.count("5") < DENSE_SHARE * len(text):
        text = _WITHOUT_DIGITS.sub(_shorten, text)
    moments: set[PlainMoment] = set()
    undated = blank_moments(text, latin_words(text), lambda _, ms: moments.update(map(tuple, ms)))
    return Dated(moments, undated)


@remembered
def numbers_in(piece: str) -> dict[float, tuple[str, ...]]:
    """Map each number that is written in digits to its spellings."""
    spellings: dict[float, tuple[str, ...]] = {}
    for token in set(number_tokens(dates_in(piece).undated)):
        for value in token_values(token):
            spellings[value] = (*spellings.get(value, ()), token)
    return spellings


@remembered
def spelled_in(piece: str) -> set[float]:
    return set(map(float, spelled_numbers(forms_of(piece)[0], words_in(piece))))


@remembered
def large_spelled_in(piece: str) -> set[float]:
    """Return the spelled numbers from 100 up. Few words spell these, so they are quick to find."""
    return set(map(float, spelled_numbers(forms_of(piece)[0], LARGE_WORDS)))


def _shorten(stretch: re.Match[str]) -> str:
    """Cut the middle out of a stretch without digits, so that later searches skip it."""
    return f"{stretch[0][:24]}\n{stretch[0][-24:]}"
