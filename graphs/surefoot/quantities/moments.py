"""Finding the dates and times of day in running text."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import UTC, date, datetime
from functools import partial
from typing import NamedTuple

from surefoot.quantities.clock import CLOCK, MERIDIEM, read_clock
from surefoot.quantities.dates import MONTH_NUMBERS, MONTH_WORDS
from surefoot.quantities.text import blank, has_han, pattern


class PartialDate(NamedTuple):
    """A date, with 0 for each part that was left out."""

    year: int
    month: int
    day: int

    def as_date(self) -> date | None:
        """Return the date, or `None` if a part is missing or the calendar has no such day."""
        try:
            return date(*self)
        except ValueError:
            return None


class TimeOfDay(NamedTuple):
    """A time of day, in minutes since midnight."""

    minutes: int
    seconds: int | None = None


DateOrTime = PartialDate | TimeOfDay


@dataclass(frozen=True)
class Moment:
    """A date or time in an answer. "03/04/2026" and "3:30" each have two readings."""

    text: str
    start: int
    readings: tuple[DateOrTime, ...]

    @property
    def end(self) -> int:
        return self.start + len(self.text)


_MONTH = rf"(?:{'|'.join(MONTH_WORDS)})\b"
_DAY = r"(?:3[01]|[12]\d|0?[1-9])(?!\d)"
_TH = r"(?:st|nd|rd|th)"
_TO = r"(?:\ ?[-~到至]\ ?|\ (?:to|and|through|until)\ )"
_YEAR = r"[12]\d{3}(?!\d)"
# The digit comes before the look-behind so that `re` can skip ahead to it.
_FIRST_DIGIT = r"\d(?<![\d.]\d)"


def _days(match: re.Match[str]) -> Iterator[DateOrTime]:
    parts = match.groupdict("0")
    year, month = int(parts.get("year", 0)), parts["month"]
    number = MONTH_NUMBERS.get(month[:3]) or int(month)
    yield PartialDate(year, number, int(parts["day"]))
    if last := int(parts.get("last", 0)):
        yield PartialDate(year, number, last)


def _either_order(match: re.Match[str]) -> Iterator[DateOrTime]:
    first, second, year = int(match["first"]), int(match["second"]), int(match["year"])
    year += 2000 if year < 100 else 0
    yield from (PartialDate(year, first, second), PartialDate(year, second, first))


def _clocks(match: re.Match[str]) -> Iterator[DateOrTime]:
    time = read_clock(match)
    if time.hour <= 24 and time.minute < 60:
        for shift in (0, 12) if time.may_be_pm else (0,):
            yield TimeOfDay((time.hour + shift) % 24 * 60 + time.minute, time.second)


def _range_start(match: re.Match[str]) -> Iterator[DateOrTime]:
    hour = int(match[0]) % 12
    yield from (TimeOfDay(hour * 60), TimeOfDay((hour + 12) * 60))


_CHINESE_DATE = pattern(
    rf"""(?:(?P<year>{_YEAR})\ ?年\ ?)? (?<!\d)(?P<month>\d\d?)\ ?月
    (?:\ ?(?P<day>{_DAY})\ ?(?:[日号]|(?={_TO}))(?:{_TO}(?P<last>{_DAY})[日号])?)?"""
)
_YEAR_FIRST = pattern(
    rf"(?P<year>{_FIRST_DIGIT}\d{{3}})([-/.])(?P<month>1[0-2]|0?[1-9])\2(?P<day>{_DAY})(?:t(?=\d))?"
)
_YEAR_LAST = pattern(
    rf"(?P<first>{_FIRST_DIGIT}\d?)([-/.])(?P<second>{_DAY})\2(?P<year>{_YEAR}|(?<=/)\d\d\b)"
)
_FIRST_HOUR = pattern(rf"{_FIRST_DIGIT}(?<!:\d)\d?(?={_TO}\d\d?(?::\d\d)?\ ?{MERIDIEM})")
_DAY_FIRST = pattern(
    rf"""(?P<day>{_FIRST_DIGIT}(?<!:\d)\d?){_TH}? (?:{_TO}(?P<last>{_DAY}){_TH}?)? (?:\ of)?[-\ ]
    (?P<month>{_MONTH})(?!\ (?:be|not|have|also)\b|\ {_DAY}(?!:))
    (?:[.,]?[-\ ](?P<year>{_YEAR}))?"""
)
_MONTH_FIRST = pattern(
    rf"""\b(?P<month>{_MONTH})
    (?:\.?\ (?:the\ )?(?P<day>{_DAY}){_TH}?(?![.,:]\d\d?\b|%)
       (?:{_TO}(?P<last>{_DAY}){_TH}?(?!\ {_MONTH}|:\d|\ ?{MERIDIEM}))?)?
    (?(day)(?:,?\ (?={_YEAR}))?|,?\ (?={_YEAR})) (?P<year>{_YEAR})?"""
)
_DATE_SEPARATORS = pattern(r"([-/.])\d\d?\1\d")
_ENDS_IN_MERIDIEM = pattern(r"m\b(?:(?<=\d[ap]m)|(?<=\d\ [ap]m)|(?<=\d[ap]\.m)|(?<=\d\ [ap]\.m))")
_TIME_SEPARATOR = pattern(r":\d")

_CONSTRUCTOR = pattern(r"(?:date|time)\(((?:(?:[a-z]+=)?\d{1,6}(?:,\ ?|(?=\)))){2,7})")
_FIELDS = pattern(r"year\W{1,4}(\d{4})\W{1,4}month\W{1,4}(\d\d?)\W{1,4}day\W{1,4}(\d\d?)\b")
_UNIX_TIME = pattern(r"(1(?<![\w.]1)\d{9})(?:\d{3}|\.\d+)?\b")
_TIME_KEY = pattern(r"(?:time|stamp|date|created|updated|expires|_at|\bts|\bdt)\W{1,4}$")

_Reader = Callable[[re.Match[str]], Iterator[DateOrTime]]


def take_moments(text: str, words: set[str]) -> tuple[list[Moment], str]:
    """Find the dates and times in lower-case text, and return the text with them blanked out.

    `words` holds the text's Latin words, which show what formats are worth trying.
    """
    moments: list[Moment] = []

    def keep(match: re.Match[str], readings: tuple[DateOrTime, ...]) -> None:
        moments.append(Moment(match[0], match.start(), readings))

    return moments, blank_moments(text, words, keep)


def blank_moments(
    text: str, words: set[str], keep: Callable[[re.Match[str], tuple[DateOrTime, ...]], None]
) -> str:
    """Blank out the dates and times, and pass each one's match and readings to `keep`."""

    def take(read: _Reader, match: re.Match[str]) -> str:
        readings = tuple(filter(_is_possible, read(match)))
        # Both ends of "May 3-5" are claims, but the two readings of "03/05" are alternatives.
        groups = [(reading,) for reading in readings] if read is _days else [readings]
        for group in filter(None, groups):
            keep(match, group)
        return blank(match) if readings else match[0]

    for form, read in _formats(text, words):
        text = form.sub(partial(take, read), text)
    return text


def with_iso_dates(text: str) -> str:
    """Rewrite the dates that programs print, such as `datetime.date(2022, 3, 4)`, in ISO form."""
    if "date(" in text or "time(" in text:
        text = _CONSTRUCTOR.sub(_from_parts, text)
    if "month" in text:
        text = _FIELDS.sub(lambda match: f"{match[0]} {'-'.join(match.groups())} ", text)
    return _UNIX_TIME.sub(_from_unix_time, text)


def _from_parts(match: re.Match[str]) -> str:
    parts = [part.zfill(2) for part in re.findall(r"\d+", match[1])]
    day, time = (parts[:3], parts[3:6]) if len(parts[0]) == 4 else ([], parts[:3])
    return f" {'-'.join(day)} {':'.join(time)} ("


def _from_unix_time(match: re.Match[str]) -> str:
    if not _TIME_KEY.search(match.string, max(0, match.start() - 20), match.start()):
        return match[0]
    return f"{match[0]} {datetime.fromtimestamp(int(match[1]), UTC).isoformat().lower()}"


def without_full_dates(text: str) -> str:
    """Blank out the dates that cannot be anything else, such as "2026-10-14" and "10月14日"."""
    text = _CHINESE_DATE.sub(lambda date: blank(date) if date[0][-1] in "日号" else date[0], text)
    return _YEAR_FIRST.sub(blank, text)


def _formats(text: str, words: set[str]) -> Iterator[tuple[re.Pattern[str], _Reader]]:
    """Yield the formats in the order to try them, skipping those that a quick test rules out."""
    if is_chinese := has_han(text):
        yield _CHINESE_DATE, _days
    if _DATE_SEPARATORS.search(text):
        yield from ((_YEAR_FIRST, _days), (_YEAR_LAST, _either_order))
    if not words.isdisjoint(MONTH_WORDS):
        yield from ((_DAY_FIRST, _days), (_MONTH_FIRST, _days))
    if not words.isdisjoint(("am", "pm", "m")) and _ENDS_IN_MERIDIEM.search(text):
        yield from ((_FIRST_HOUR, _range_start), (CLOCK, _clocks))
    elif is_chinese or "clock" in words or _TIME_SEPARATOR.search(text):
        yield CLOCK, _clocks


def _is_possible(reading: DateOrTime) -> bool:
    return isinstance(reading, TimeOfDay) or (1 <= reading.month <= 12 and reading.day <= 31)
