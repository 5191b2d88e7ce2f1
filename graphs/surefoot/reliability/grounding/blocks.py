"""A stretch of the evidence, and the indexes of its words, numbers and dates."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from datetime import date
from decimal import Decimal
from functools import cached_property
from typing import NamedTuple

from surefoot.quantities.moments import (
    DateOrTime,
    Moment,
    PartialDate,
    TimeOfDay,
    take_moments,
    with_iso_dates,
)
from surefoot.quantities.numerals import LARGE_WORDS, chinese_to_digits, spelled_numbers
from surefoot.quantities.text import has_han
from surefoot.reliability.grounding.figures import (
    FLOAT_DIGITS,
    is_whole_token,
    number_tokens,
    read_token,
    token_values,
)
from surefoot.reliability.grounding.text import normalize
from surefoot.reliability.grounding.words import latin_words, stem

# Only the start and the end of a longer text are parsed for numbers, which bounds the work.
MAX_NUMERIC_CHARS = 500_000
# If one digit alone makes up this share of a text, the text is nearly all numbers, and cutting out
# the prose between them would save no time.
DENSE_SHARE = 0.005

_WITHOUT_DIGITS = re.compile(r"[0-9][^0-9]{60,}")
_CAMEL_HUMP = re.compile(r"[A-Z](?<=[a-z]{2}[A-Z])")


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

    def __init__(self, text: str) -> None:
        self._original = normalize(text)
        self.text = self._original.lower()
        self._found: dict[re.Pattern[str], list[str]] = {}

    def find_all(self, wanted: re.Pattern[str]) -> list[str]:
        if wanted not in self._found:
            self._found[wanted] = wanted.findall(self.text)
        return self._found[wanted]

    @cached_property
    def _spaced(self) -> str:
        """Return the text with keys such as "windSpeed" and run-together cells taken apart."""
        spaced, humps = _CAMEL_HUMP.subn(r" \g<0>", self._original)
        return spaced.lower() if humps else self.text

    @cached_property
    def words(self) -> set[str]:
        return set().union(*map(latin_words, {self.text, self._spaced}))

    @cached_property
    def stems(self) -> set[str]:
        return set(map(stem, self.words))

    @cached_property
    def _parsed(self) -> tuple[list[Moment], str]:
        text = chinese_to_digits(with_iso_dates(self._spaced))
        if text.count("5") < DENSE_SHARE * len(text):
            text = _WITHOUT_DIGITS.sub(_shorten, text)
        text = _head_and_tail(text, MAX_NUMERIC_CHARS)
        return take_moments(text, self.words if text is self.text else latin_words(text))

    @cached_property
    def moments(self) -> set[DateOrTime]:
        return {reading for moment in self._parsed[0] for reading in moment.readings}

    @cached_property
    def dates(self) -> set[date]:
        return {
            exact
            for day in self.moments
            if isinstance(day, PartialDate) and (exact := day.as_date())
        }

    @cached_property
    def moment_forms(self) -> set[DateOrTime]:
        """Return each date and time, and each less exact way to state it, such as its month."""
        moment_forms = set(self.moments)
        for moment in self.moments:
            if isinstance(moment, TimeOfDay):
                moment_forms.add(TimeOfDay(moment.minutes))
            else:
                year, month, day = moment
                moment_forms |= {PartialDate(0, month, day), PartialDate(year, month, 0)}
                moment_forms |= {
                    PartialDate(0, month, 0),
                    PartialDate(0, 0, day),
                    PartialDate(year, 0, 0),
                }
        return moment_forms

    @property
    def undated(self) -> str:
        """Return the text near digits, with dates and times blanked since they are no amounts."""
        return self._parsed[1]

    @cached_property
    def tokens(self) -> list[str]:
        return number_tokens(self.undated)

    @cached_property
    def long_numbers(self) -> list[Decimal]:
        """Return the numbers that have more digits than a float can hold."""
        long = (token for token in set(self.tokens) if len(token) > FLOAT_DIGITS)
        return [value for token in long for value in read_token(token)]

    @cached_property
    def _spellings(self) -> dict[float, list[str]]:
        spellings: dict[float, list[str]] = {}
        for token in set(self.tokens):
            for value in token_values(token):
                spellings.setdefault(value, []).append(token)
        return spellings

    @cached_property
    def written_numbers(self) -> list[float]:
        return sorted(self._spellings)

    @cached_property
    def _spelled_numbers(self) -> list[float]:
        return sorted(map(float, spelled_numbers(self.text, self.words)))

    @cached_property
    def _large_spelled_numbers(self) -> list[float]:
        """Return the spelled numbers from 100 up.

        Few words spell these, so they are quick to find.
        """
        return sorted(map(float, spelled_numbers(self.text, LARGE_WORDS)))

    @cached_property
    def _bare_text(self) -> str | None:
        """Return the text without commas and points, or `None` if it may have Chinese numerals."""
        return None if has_han(self.text) else self.text.replace(",", "").replace(".", "")

    def _may_have(self, low: float, high: float) -> bool:
        """Look for the range's leading digits, since without them the index need not be built."""
        if "written_numbers" in vars(self) or self._bare_text is None:
            return True
        return _leading_digits(low, high) in self._bare_text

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
        values, text = self.written_numbers, self.undated
        for value in values[bisect_left(values, low) : bisect_right(values, high)]:
            for token in self._spellings[value]:
                start = text.find(token)
                while start >= 0:
                    if is_whole_token(text, start, token):
                        yield Mention(text, start, start + len(token))
                    start = text.find(token, start + len(token))


def _head_and_tail(text: str, limit: int) -> str:
    return text if len(text) <= limit else f"{text[: limit // 2]}\n{text[-limit // 2 :]}"


def _shorten(stretch: re.Match[str]) -> str:
    """Cut the middle out of a stretch without digits, so that later searches skip it."""
    return f"{stretch[0][:24]}\n{stretch[0][-24:]}"


def _leading_digits(low: float, high: float) -> str:
    first, last = f"{low:.15e}", f"{high:.15e}"
    digits, _, exponent = first.partition("e")
    shared = next((at for at, digit in enumerate(digits) if digit != last[at]), len(digits))
    return digits[:shared].replace(".", "").strip("-0") if last.endswith(f"e{exponent}") else ""


def has_between(values: list[float], low: float, high: float) -> bool:
    index = bisect_left(values, low)
    return index < len(values) and values[index] <= high
