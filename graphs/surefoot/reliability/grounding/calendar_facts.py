"""Facts that follow from a date or a time, such as week numbers, ages and other zones' times."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import date, datetime, timedelta, timezone
from itertools import combinations, islice

from surefoot.quantities.moments import DateOrTime, PartialDate, TimeOfDay
from surefoot.quantities.text import pattern
from surefoot.reliability.grounding.blocks import Block
from surefoot.reliability.grounding.figures import Figure

MAX_TIMESTAMPS = 12

ZONE = pattern(
    r"""(?:\b(?:utc|gmt)(?![a-z])|世界时|格林[尼威]治)
    (?:\ ?(?P<sign>[-+])(?P<hours>\d\d?)(?::?(?P<minutes>\d\d))?)?"""
)
_TIMESTAMP = pattern(r"\d{4}-\d\d-\d\d[t\ ]\d\d:\d\d(?::\d\d(?:\.\d{1,9})?)?(?:z|[-+]\d\d:?\d\d)")
_NAMED_DATES = [
    (pattern(r"\bnew\ year(?!'s\ eve)|\bnext\ year | 元旦 | 新年 | 明年"), 1, 1),
    (pattern(r"\b(?:the|this)\ year\b | \byear[-'s\ ]{1,3}e(?:nd|ve) | 年[底末] | 今年"), 12, 31),
    (
        pattern(r"\b(?:left|remain\w*)\ (?:in|of)\ \d{4}\b | \bend\ of\ \d{4}\b | 年还[剩有]"),
        12,
        31,
    ),
    (pattern(r"\bchristmas | 圣诞"), 12, 25),
]
_MONTH_END = pattern(r"\b(?:the|this)\ month\b | 月[底末] | [本这]个?月")
_MIDNIGHT = pattern(
    r"\bmidnight | \bend\ of\ the\ day | \bleft\ (?:today|in\ the\ day) | 午夜 | 今天还剩"
)
_NOON = pattern(r"\bnoon | [中正]午")
_POSITION = pattern(r"(?:\b(?P<before>day|week)\ (?:number\ |is\ |\#)?|第\ ?)\*{0,2}$")
_COUNTED_IN = pattern(r"(?:st|nd|rd|th)\*{0,2}\ (?:iso\ )?(day|week) | \*{0,2}\ ?([天周])")


def named_moments(wording: str, today: date) -> list[DateOrTime]:
    """Return the next occurrence of each named date or hour, such as "Christmas" or "noon"."""
    days = [
        PartialDate(today.year + ((month, day) < (today.month, today.day)), month, day)
        for words, month, day in _NAMED_DATES
        if words.search(wording)
    ]
    if _MONTH_END.search(wording):
        ends = (PartialDate(today.year, today.month, day) for day in (31, 30, 29, 28))
        days.append(next(day for day in ends if day.as_date()))
    hours = [
        TimeOfDay(h * 60) for words, h in ((_NOON, 12), (_MIDNIGHT, 24)) if words.search(wording)
    ]
    return [*days, *hours]


def is_position_in_year(figure: Figure, sentence: str, dates: Sequence[date]) -> bool:
    """Tell whether the figure is the day of the year, or the week number, of one of the dates."""
    before = _POSITION.search(sentence, max(0, figure.start - 16), figure.start)
    after = _COUNTED_IN.match(sentence, figure.start + len(figure.text))
    counted = (before and before["before"]) or (after and (after[1] or (before and after[2])))
    if counted in ("week", "周"):
        return any(figure.value == day.isocalendar().week for day in dates)
    return bool(counted) and any(figure.value == day.timetuple().tm_yday for day in dates)


def whole_periods(dates: Sequence[date], unit: str) -> set[int]:
    """Count the full years or months between any two dates, and the months beyond full years."""
    months = {
        12 * (last.year - first.year) + last.month - first.month - (last.day < first.day)
        for first, last in combinations(sorted(set(dates)), 2)
    }
    return {n // 12 for n in months} if unit == "year" else months | {n % 12 for n in months}


def in_named_zones(sentence: str, evidence: Block) -> Iterator[DateOrTime]:
    """Convert the evidence's timestamps to each zone that the sentence names, such as "UTC+8"."""
    for zone in ZONE.finditer(sentence):
        offset = timedelta(hours=int(zone["hours"] or 0), minutes=int(zone["minutes"] or 0))
        for timestamp in islice(evidence.find_all(_TIMESTAMP), MAX_TIMESTAMPS):
            with suppress(ValueError, OverflowError):
                target = timezone(-offset if zone["sign"] == "-" else offset)
                there = datetime.fromisoformat(timestamp.upper()).astimezone(target)
                minutes = 60 * there.hour + there.minute
                yield from (TimeOfDay(minutes), TimeOfDay(minutes, there.second))
                yield from (PartialDate(year, there.month, there.day) for year in (there.year, 0))
