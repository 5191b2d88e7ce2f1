"""The figures of one record.

They look back over 30 days and to the previous record, and no further. That bounds how many
reports a correction can touch.
"""

from dataclasses import dataclass
from datetime import date, timedelta
from decimal import Decimal
from typing import NamedTuple

from surefoot.quantities.numbers import rounded
from surefoot.report_keeper.records.history import Series
from surefoot.report_keeper.records.kinds import Minutes, average, difference, unwrapped

WINDOW_DAYS = 30

_HALF_LIFE_DAYS = 7
_WEIGHTS = [Decimal("0.5") ** (Decimal(age) / _HALF_LIFE_DAYS) for age in range(WINDOW_DAYS)]


class Point(NamedTuple):
    date: date
    value: Decimal


class Mean(NamedTuple):
    value: Decimal
    records: int


@dataclass(frozen=True)
class Figures:
    latest: Point
    previous: Point | None
    week: Mean
    month: Mean
    trend: Decimal
    weekly_rate: Decimal | None

    @property
    def change(self) -> Decimal | None:
        return difference(self.latest.value, self.previous.value) if self.previous else None


def figures_at(series: Series, index: int) -> Figures:
    index %= len(series.dates)
    on = series.dates[index]
    return Figures(
        latest=point(series, index),
        previous=point(series, index - 1) if index else None,
        week=mean(series.values[window(series, on, 7)]),
        month=mean(series.values[window(series, on)]),
        trend=smoothed(series, index),
        weekly_rate=_weekly_rate(series, index),
    )


def point(series: Series, index: int) -> Point:
    return Point(series.dates[index], series.values[index])


def window(series: Series, last: date, days: int = WINDOW_DAYS) -> slice:
    return series.span(last - timedelta(days - 1), last)


def mean(values: list[Decimal]) -> Mean:
    return Mean(average(values), len(values))


def smoothed(series: Series, index: int) -> Decimal:
    """Compute a mean in which a record's weight halves with each week of its age."""
    on = series.dates[index]
    span = window(series, on)
    weights = [_WEIGHTS[(on - earlier).days] for earlier in series.dates[span]]
    return average(series.values[span], weights)


def _weekly_rate(series: Series, index: int) -> Decimal | None:
    """Compute the least-squares slope against the calendar, so that gaps count for their length."""
    if index == 0:
        return None
    on = series.dates[index]
    span = slice(min(window(series, on).start, index - 1), index + 1)
    days = [(earlier - on).days for earlier in series.dates[span]]
    values = unwrapped(series.values[span])
    count, total = len(days), sum(days)
    rise = sum(
        (value * (count * day - total) for day, value in zip(days, values, strict=True)), Decimal()
    )
    rate = rounded(7 * rise / (count * sum(day * day for day in days) - total * total))
    return Minutes(rate) if series.kind == "time_of_day" else rate
