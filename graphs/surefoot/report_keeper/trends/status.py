"""Where a metric stands over its whole history: extremes, streaks and its goal."""

import math
from dataclasses import dataclass
from datetime import date, timedelta
from decimal import ROUND_DOWN, Decimal
from functools import lru_cache

from surefoot.report_keeper.records.history import Series
from surefoot.report_keeper.trends.figures import Figures, Point, figures_at, point

_FEWEST_TO_PROJECT = 3
_FURTHEST_DAYS = 5 * 365


@dataclass(frozen=True)
class Goal:
    target: Decimal
    percent: Decimal
    projected: date | None = None


@dataclass(frozen=True)
class MetricStatus:
    figures: Figures
    minimum: Point
    maximum: Point
    streak: int
    longest_streak: int
    goal: Goal | None


@lru_cache(maxsize=256)
def metric_status(series: Series, today: date) -> MetricStatus | None:
    """Compute a metric's status from its records up to `today`, or `None` if it has none."""
    past = series.between(date.min, today)
    if not past.dates:
        return None
    figures = figures_at(past, -1)
    return MetricStatus(
        figures, *extremes(past), *_streaks(past, today), _goal(past, figures, today)
    )


def extremes(series: Series) -> tuple[Point, Point]:
    values = series.values
    return point(series, values.index(min(values))), point(series, values.index(max(values)))


def _streaks(series: Series, today: date) -> tuple[int, int]:
    """Return the current and the longest run of days with a value other than zero."""
    run = longest = last = 0
    for day, value in zip(map(date.toordinal, series.dates), series.values, strict=True):
        run = 0 if not value else run + 1 if day == last + 1 else 1
        longest, last = max(longest, run), day
    # Today is not over, so a run that reached yesterday is still alive.
    return (run if today.toordinal() - last <= 1 else 0), longest


def _goal(series: Series, figures: Figures, today: date) -> Goal | None:
    settings, latest = series.settings, figures.latest
    if settings.goal is None:
        return None
    target = Decimal(str(settings.goal))
    start = series.values[0] if series.aggregation == "level" else Decimal()
    if settings.start is not None:
        start = Decimal(str(settings.start))
    if target == start:
        return Goal(target, Decimal(100 if latest.value == target else 0))
    share = min(max((latest.value - start) / (target - start), Decimal()), Decimal(1))
    # Rounding down shows 100 only once the goal is reached.
    percent = (100 * share).quantize(Decimal("0.1"), ROUND_DOWN)
    if share == 1 or not figures.weekly_rate or len(series.dates) < _FEWEST_TO_PROJECT:
        return Goal(target, percent)
    days = math.ceil((target - latest.value) / figures.weekly_rate * 7)
    in_sight = max(1, (today - latest.date).days) <= days <= _FURTHEST_DAYS
    return Goal(target, percent, latest.date + timedelta(days) if in_sight else None)
