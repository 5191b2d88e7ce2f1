"""Reading the dates that a question is about, such as "2026-03" or "last week"."""

import re
from datetime import date, timedelta
from typing import NamedTuple

from surefoot.quantities.dates import MONTH_NUMBERS, MONTH_WORDS, YEARS
from surefoot.quantities.text import any_of, normalized
from surefoot.report_keeper.records.limits import RecordError, quoted
from surefoot.report_keeper.tools.arguments import read_day
from surefoot.report_keeper.trends.reviews import Period, period_of

_PERIODS: dict[Period, str] = {"week": "week|周|星期", "month": "month|月", "year": "year|年"}
_THIS, _LAST = "this|current|[本这今]个?", "last|previous|[上去]个?"
_RECENT = re.compile(r"(?:last|past|最近|过去|近) ?([1-9]\d{0,3}) ?(days?|天|weeks?|周)")
_MONTH = re.compile(r"(?:(?P<year>\d{4})[-/年] ?)?(?P<month>0?[1-9]|1[0-2])(?(year)月?|月)份?")
_CHINESE_MONTHS = [*"一二三四五六七八九十", "十一", "十二"]
_CHINESE_MONTH = re.compile(f"({any_of(_CHINESE_MONTHS)})月")
_NAMED_MONTH = re.compile(rf"(?P<month>{any_of(MONTH_WORDS)}),? ?(?P<year>\d{{4}})?")
_ISO_WEEK = re.compile(r"(\d{4})-?w(0?[1-9]|[1-4]\d|5[0-3])")
_RANGE = re.compile(r" ?(?:\.\.+| to |[~至到–]| - |(?<=-\d\d)/(?=\d{4})) ?")


class Span(NamedTuple):
    """Both days are included."""

    first: date = date.min
    last: date = date.max


def asked_span(start: str, end: str, today: date) -> Span:
    """A day as `start` runs on to the latest record, and a period stands for itself."""
    first, last = read_span(start, today) if start else Span()
    if end or first == last:
        last = read_span(end, today).last if end else date.max
    if first > last:
        raise RecordError(f"start, {first}, is after end, {last}")
    return Span(first, last)


def read_span(text: str, today: date) -> Span:
    """Read a day, a period, or a range from one of those to another."""
    ends = [one.replace("_", " ") for one in _RANGE.split(normalized(text[:80]), maxsplit=1)]
    spans = [_period(one, today) or Span(*[read_day(one, today)] * 2) for one in ends]
    if spans[0].first > spans[-1].last:
        raise RecordError(f"{quoted(text)} ends before it starts")
    return Span(spans[0].first, spans[-1].last)


def counterpart(other: Span, today: date) -> Span:
    """Return the current period that is like `other`: for last week, this week."""
    for period in _PERIODS:
        if _around(other.first, period) == other:
            return _around(today, period)
    return Span(today - (other.last - other.first), today)


def preceding(span: Span, today: date) -> Span:
    """Return the period before `span`. Before part of a week or a month comes a whole one."""
    if span.first == date.min:
        raise RecordError("give a start, so that there is a period before it")
    eve = span.first - timedelta(1)
    for period in _PERIODS:
        whole = _around(span.first, period)
        is_so_far = span.first <= today <= min(span.last, whole.last)
        if whole.first == span.first and (whole.last == span.last or is_so_far):
            return _around(eve, period)
    return Span(eve - max(min(span.last, today) - span.first, timedelta()), eve)


def _around(on: date, period: Period) -> Span:
    return Span(*period_of(on, period)[1:])


def _period(text: str, today: date) -> Span | None:
    for period, names in _PERIODS.items():
        if match := re.fullmatch(rf"(?:({_LAST})|{_THIS}) ?(?:{names})", text):
            now = _around(today, period)
            return _around(now.first - timedelta(1), period) if match[1] else now
    if match := _RECENT.fullmatch(text):
        return Span(
            today - timedelta(int(match[1]) * (1 if match[2][0] in "d天" else 7) - 1), today
        )
    if (year := re.search(r"\d{4}", text)) and int(year[0]) not in YEARS:
        return None
    if re.fullmatch(r"\d{4}年?", text):
        return _around(date(int(text[:4]), 1, 1), "year")
    if match := _ISO_WEEK.fullmatch(text):
        return _around(date(int(match[1]), 1, 4) + timedelta(weeks=int(match[2]) - 1), "week")
    text = _CHINESE_MONTH.sub(lambda match: f"{_CHINESE_MONTHS.index(match[1]) + 1}月", text)
    if match := _MONTH.fullmatch(text) or _NAMED_MONTH.fullmatch(text):
        month = MONTH_NUMBERS.get(match["month"][:3]) or int(match["month"])
        latest = today.year - (month > today.month)
        return _around(date(int(match["year"] or latest), month, 1), "month")
    return None
