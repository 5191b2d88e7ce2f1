"""A stretch of the evidence, and the indexes of its words, numbers and dates.

An answer may have thousands of details, so no lookup may take longer as the stretch grows.
"""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Collection, Iterable, Iterator
from datetime import date
from decimal import Decimal
from functools import reduce
from itertools import accumulate
from operator import and_
from typing import NamedTuple, TypeVar

from surefoot.common.caching import cached_property
from surefoot.common.computing import in_time, sorted_in_steps
from surefoot.quantities.moments import PartialDate
from surefoot.quantities.text import has_han
from surefoot.reliability.grounding import pieces
from surefoot.reliability.grounding.figures import (
    FLOAT_DIGITS,
    is_whole_token,
    number_tokens,
    read_token,
)
from surefoot.reliability.grounding.pieces import PlainMoment
from surefoot.reliability.grounding.words import HAN_PAIR, stem

T = TypeVar("T")
N = TypeVar("N", float, Decimal)

# An index costs about as much as this many searches of the whole text.
SEARCHES_BEFORE_INDEX = 40
OVERLAP_CHARS = 600

_SERIES = 5  # this many digits in a row are rare enough to show where a code is
_NOT_DIGITS = re.compile(r"[^0-9]+")
_RUN = re.compile(r"[a-z]+|[0-9]+")
_LAST_FOUR = re.compile(r"[0-9]+([0-9]{4})")


class Mention(NamedTuple):
    """A place in a text where a number is written."""

    text: str
    start: int
    end: int

    @property
    def is_part_of_word(self) -> bool:
        return "_" <= self.text[self.start - 1 : self.start] <= "z"


class Block:
    """Some of the evidence, with indexes that are each built on first use."""

    def __init__(self, *texts: str) -> None:
        self._pieces = list(pieces.split(texts))
        self._parts = [text for text, _ in self._each(pieces.forms_of)]
        self.text = "".join(self._parts)
        self._found: dict[re.Pattern[str], Collection[str]] = {}
        self._contained: dict[str, bool] = {}
        self._searches = 0

    def _each(self, read: Callable[[str], T]) -> Iterator[T]:
        return map(read, in_time(self._pieces))

    def _all(self, read: Callable[[str], Iterable[T]]) -> set[T]:
        return {item for items in self._each(read) for item in items}

    def find_all(self, wanted: re.Pattern[str]) -> Collection[str]:
        """Return the distinct matches in order. This and `contains` remember their answers."""
        if wanted not in self._found:
            matches = (match for part in in_time(self._parts) for match in wanted.findall(part))
            self._found[wanted] = dict.fromkeys(matches)
        return self._found[wanted]

    def contains(self, text: str) -> bool:
        if text not in self._contained:
            self._contained[text] = text in self.text
        return self._contained[text]

    def has_phrase(self, phrase: str) -> bool:
        return any(phrase in passage for passage in self.passages(phrase))

    def passages(self, phrase: str) -> Iterator[str]:
        """Yield the parts of the text in which these words and numbers may stand together."""
        if self._wants_index() and (keys := _keys(phrase)) and len(phrase) <= OVERLAP_CHARS:
            return self._passages_at(_with_all(keys, self._places_of_keys))
        return iter([self.text])

    def passages_with_digits(self, runs: list[str]) -> Iterator[str]:
        """Yield the parts that may have these runs of digits, even if divided in another way."""
        digits = "".join(runs)
        if not self._wants_index():
            return iter([self.text])
        if len(digits) >= _SERIES:
            return self._passages_at(_with_all(_series_in(digits), self._places_of_series))
        places = self._places_of_keys
        return self._passages_at(_with_all(runs, places) | _with_all([digits], places))

    def _wants_index(self) -> bool:
        self._searches += 1
        return self._searches > SEARCHES_BEFORE_INDEX

    def _passages_at(self, places: int) -> Iterator[str]:
        return map(self._passage, _numbers_of(places))

    def _passage(self, at: int) -> str:
        """Return a piece with the start of the next, so that no phrase is cut in two."""
        return self.text[self._starts[at] : self._starts[at + 1] + OVERLAP_CHARS]

    @cached_property
    def _starts(self) -> list[int]:
        return [0, *accumulate(map(len, self._parts))]

    @cached_property
    def _places_of_keys(self) -> dict[str, int]:
        passages = map(self._passage, in_time(range(len(self._parts))))
        return _places({*_keys(text), *_LAST_FOUR.findall(text)} for text in passages)

    @cached_property
    def _places_of_series(self) -> dict[str, int]:
        passages = map(self._passage, in_time(range(len(self._parts))))
        return _places(_series_in(_NOT_DIGITS.sub("", text)) for text in passages)

    @cached_property
    def words(self) -> set[str]:
        return self._all(pieces.words_in)

    @cached_property
    def stems(self) -> set[str]:
        return set(map(stem, self.words))

    @cached_property
    def moments(self) -> set[PlainMoment]:
        return self._all(lambda piece: pieces.dates_in(piece).moments)

    @cached_property
    def dates(self) -> set[date]:
        days = (PartialDate(*moment) for moment in in_time(self.moments) if len(moment) == 3)
        return {exact for day in days if (exact := day.as_date())}

    @cached_property
    def day_numbers(self) -> list[float]:
        return sorted(day.toordinal() for day in self.dates)

    @cached_property
    def years(self) -> set[int]:
        return {day.year for day in self.dates}

    @cached_property
    def days_of_week(self) -> set[int]:
        return {day.weekday() for day in self.dates}

    @cached_property
    def moment_forms(self) -> set[PlainMoment]:
        """Return each date and time, and each less exact way to state it, such as its month."""
        forms = set(self.moments)
        for moment in self.moments:
            if len(moment) == 2:
                forms.add((moment[0], None))
            else:
                year, month, day = moment
                forms.update([(0, month, day), (year, month, 0)])
                forms.update([(0, month, 0), (0, 0, day), (year, 0, 0)])
        return forms

    @cached_property
    def _undated(self) -> list[str]:
        return [dated.undated for dated in self._each(pieces.dates_in)]

    @cached_property
    def undated(self) -> str:
        """Return the text near digits, with dates and times blanked since they are no amounts."""
        return "".join(self._undated)

    @cached_property
    def tokens(self) -> list[str]:
        return [token for text in in_time(self._undated) for token in number_tokens(text)]

    @cached_property
    def long_numbers(self) -> list[Decimal]:
        """Return the numbers that have more digits than a float can hold, in order of size."""
        long = {token for token in self.tokens if len(token) > FLOAT_DIGITS}
        return sorted(value for token in in_time(long) for value in read_token(token))

    @cached_property
    def _spellings(self) -> list[dict[float, tuple[str, ...]]]:
        return list(self._each(pieces.numbers_in))

    @cached_property
    def _places_of_numbers(self) -> dict[float, int]:
        return _places(in_time(self._spellings))

    @cached_property
    def written_numbers(self) -> list[float]:
        return sorted_in_steps(self._places_of_numbers)

    @cached_property
    def _spelled_numbers(self) -> list[float]:
        return sorted(self._all(pieces.spelled_in))

    @cached_property
    def _large_spelled_numbers(self) -> list[float]:
        return sorted(self._all(pieces.large_spelled_in))

    @cached_property
    def _bare_text(self) -> str | None:
        """Return the text without commas and points, or `None` if it may have Chinese numerals."""
        if any(map(has_han, self._parts)):
            return None
        return self.text.replace(",", "").replace(".", "")

    def _may_have(self, low: float, high: float) -> bool:
        """Look for the range's leading digits, since without them the index need not be built."""
        if "written_numbers" in vars(self) or self._bare_text is None:
            return True
        return self._wants_index() or _leading_digits(low, high) in self._bare_text

    def has_number(self, low: float, high: float) -> bool:
        if self._may_have(low, high) and has_between(self.written_numbers, low, high):
            return True
        if high // 1 < max(low, 0):  # Only whole numbers are spelled out, and with no sign.
            return False
        spelled = self._large_spelled_numbers if low > 99 else self._spelled_numbers
        return has_between(spelled, low, high)

    def mentions(self, low: float, high: float) -> Iterator[Mention]:
        """Yield each place where a number in the range is written in digits."""
        if not self._may_have(low, high):
            return
        values = self.written_numbers
        for index in range(bisect_left(values, low), bisect_right(values, high)):
            for at in in_time(_numbers_of(self._places_of_numbers[values[index]])):
                for token in self._spellings[at][values[index]]:
                    yield from _mentions_of(token, self._undated[at])


def _mentions_of(token: str, text: str) -> Iterator[Mention]:
    start = text.find(token)
    while start >= 0:
        if is_whole_token(text, start, token):
            yield Mention(text, start, start + len(token))
        start = text.find(token, start + len(token))


def _keys(text: str) -> list[str]:
    return _RUN.findall(text) + (HAN_PAIR.findall(text) if has_han(text) else [])


def _series_in(digits: str) -> set[str]:
    return {digits[at : at + _SERIES] for at in range(len(digits) - _SERIES + 1)}


def _with_all(keys: Iterable[str], places: dict[str, int]) -> int:
    return reduce(and_, (places.get(key, 0) for key in keys))


def _places(contents: Iterable[Iterable[T]]) -> dict[T, int]:
    """Map each item to the pieces that have it, as the bits of one number."""
    places: dict[T, int] = {}
    for at, items in enumerate(contents):
        bit = 1 << at
        for item in items:
            places[item] = places[item] | bit if item in places else bit
    return places


def _numbers_of(places: int) -> Iterator[int]:
    while places:
        yield (at := places.bit_length() - 1)
        places ^= 1 << at


def _leading_digits(low: float, high: float) -> str:
    first, last = f"{low:.15e}", f"{high:.15e}"
    digits, _, exponent = first.partition("e")
    shared = next((at for at, digit in enumerate(digits) if digit != last[at]), len(digits))
    return digits[:shared].replace(".", "").strip("-0") if last.endswith(f"e{exponent}") else ""


def has_between(values: list[N], low: N, high: N) -> bool:
    index = bisect_left(values, low)
    return index < len(values) and values[index] <= high
