"""Reviews of ISO weeks, calendar months and years."""

from calendar import monthrange
from dataclasses import dataclass
from datetime import date, timedelta
from decimal import Decimal
from typing import Literal

from surefoot.report_keeper.records.history import Series
from surefoot.report_keeper.records.kinds import difference
from surefoot.report_keeper.trends.figures import Mean, mean

Period = Literal["week", "month", "year"]


@dataclass(frozen=True)
class Review:
    label: str
    mean: Mean
    total: Decimal | None
    """Only a metric that adds up has a total."""
    change: Decimal | None
    """This is the change in the mean since the period just before, if that has records."""
    first: date
    highest: Decimal | None
    """Only a peak has this."""

    @property
    def figure(self) -> Decimal:
        """Return what periods are ranked by: a sum, a peak's highest, or else the mean."""
        return next(v for v in (self.total, self.highest, self.mean.value) if v is not None)


def reviews(series: Series, period: Period, most: int) -> list[Review]:
    """Review the latest periods that have records, oldest first."""
    found: list[Review] = []
    end = len(series.dates)
    while end and len(found) < most:
        label, first, last = period_of(series.dates[end - 1], period)
        span = series.span(first, last)
        before = series.values[series.span(*period_of(first - timedelta(1), period)[1:])]
        average = mean(series.values[span])
        total = sum(series.values[span], Decimal()) if series.adds_up else None
        change = difference(average.value, mean(before).value) if before else None
        highest = max(series.values[span]) if series.kind == "peak" else None
        found.append(Review(label, average, total, change, first, highest))
        end = span.start
    return found[::-1]


def period_of(on: date, period: Period) -> tuple[str, date, date]:
    """Return the label, the first day and the last day of the period that a day is in."""
    if period == "year":
        return str(on.year), date(on.year, 1, 1), date(on.year, 12, 31)
    if period == "month":
        return f"{on:%Y-%m}", on.replace(day=1), on.replace(day=monthrange(on.year, on.month)[1])
    year, week, weekday = on.isocalendar()
    monday = on - timedelta(weekday - 1)
    return f"{year}-W{week:02}", monday, monday + timedelta(6)
