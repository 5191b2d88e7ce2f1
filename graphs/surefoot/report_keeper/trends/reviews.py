"""Reviews of ISO weeks and calendar months."""

from calendar import monthrange
from dataclasses import dataclass
from datetime import date, timedelta
from decimal import Decimal
from typing import Literal

from surefoot.report_keeper.records.history import Series
from surefoot.report_keeper.records.kinds import difference
from surefoot.report_keeper.trends.figures import Mean, mean

Period = Literal["week", "month"]


@dataclass(frozen=True)
class Review:
    label: str
    mean: Mean
    total: Decimal | None
    """Only a metric that adds up has a total."""
    change: Decimal | None
    """This is the change in the mean since the period just before, if that has records."""


def reviews(series: Series, period: Period, most: int) -> list[Review]:
    """Review the latest periods that have records, oldest first."""
    found: list[Review] = []
    end = len(series.dates)
    while end and len(found) < most:
        label, first, last = _period(series.dates[end - 1], period)
        span = series.span(first, last)
        before = series.values[series.span(*_period(first - timedelta(1), period)[1:])]
        average = mean(series.values[span])
        total = sum(series.values[span], Decimal()) if series.adds_up else None
        change = difference(average.value, mean(before).value) if before else None
        found.append(Review(label, average, total, change))
        end = span.start
    return found[::-1]


def _period(on: date, period: Period) -> tuple[str, date, date]:
    if period == "month":
        return f"{on:%Y-%m}", on.replace(day=1), on.replace(day=monthrange(on.year, on.month)[1])
    year, week, weekday = on.isocalendar()
    monday = on - timedelta(weekday - 1)
    return f"{year}-W{week:02}", monday, monday + timedelta(6)
