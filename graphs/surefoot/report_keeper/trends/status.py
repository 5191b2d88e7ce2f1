"""Where a metric stands over its whole history: extremes, streaks and its goal."""

from dataclasses import dataclass
from datetime import date
from functools import lru_cache

from surefoot.report_keeper.records.history import Series
from surefoot.report_keeper.records.kinds import unwrapped
from surefoot.report_keeper.trends.figures import Figures, Point, figures_at, point
from surefoot.report_keeper.trends.goals import Goal, goal_status, streaks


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
        figures, *extremes(past), *streaks(past, today), goal_status(past, figures, today)
    )


def extremes(series: Series) -> tuple[Point, Point]:
    values = unwrapped(series.values)
    return point(series, values.index(min(values))), point(series, values.index(max(values)))
