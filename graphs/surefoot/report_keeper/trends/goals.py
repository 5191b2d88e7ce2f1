"""How a metric stands against its goal, and its streaks."""

import math
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, timedelta
from decimal import ROUND_DOWN, Decimal
from itertools import compress

from surefoot.report_keeper.records.history import Series
from surefoot.report_keeper.records.kinds import Pair, TimeOfDay, average, difference, parts_of
from surefoot.report_keeper.records.metrics import GoalPeriod, GoalType
from surefoot.report_keeper.trends.figures import Figures

_FEWEST_TO_PROJECT = 3
_FURTHEST_DAYS = 5 * 365
_NEAR_SHARE, _NEAR_MINUTES = Decimal("0.05"), 15


@dataclass(frozen=True)
class Goal:
    target: Decimal
    type: GoalType
    period: GoalPeriod
    value: Decimal
    """This is what was compared: the latest record, or the current week's figure."""
    met: bool
    percent: Decimal | None = None
    """A limit has no progress, and nor has a time of day or a pair."""
    over: Decimal | None = None
    """This is how far the value is beyond a limit or a target that it misses."""
    projected: date | None = None


def meets(series: Series, value: Decimal) -> bool:
    """Tell whether a day's or a week's value meets the goal. Without one, any but zero does."""
    return goal_test(series)(value)


def goal_test(series: Series) -> Callable[[Decimal], bool]:
    """Return `meets` for one metric, with all that does not depend on the value worked out."""
    if (target := series.goal) is None:
        return (lambda _: True) if series.kind == "time_of_day" else bool
    goal_type = series.goal_type
    if _is_approached(series):
        if not (toward := target - _start(series)):
            return target.__eq__
        goal_type = "at_least" if toward > 0 else "at_most"
    if goal_type != "target" and series.kind not in ("time_of_day", "pair"):
        return target.__le__ if goal_type == "at_least" else target.__ge__
    near = _NEAR_MINUTES if series.kind == "time_of_day" else abs(target) * _NEAR_SHARE

    def test(value: Decimal) -> bool:
        gaps = parts_of(difference(value, target))
        if goal_type == "target":
            return max(map(abs, gaps)) <= near
        return min(gaps) >= 0 if goal_type == "at_least" else max(gaps) <= 0

    return test


def by_week(series: Series) -> dict[date, Decimal]:
    """Return each week's figure by its Monday: a sum, a peak's highest, or else the mean."""
    weeks = defaultdict(list)
    for on, value in zip(series.dates, series.values, strict=True):
        weeks[_monday(on)].append(value)
    if series.adds_up:
        return {monday: sum(values, Decimal()) for monday, values in weeks.items()}
    figure = max if series.kind == "peak" else average
    return {monday: figure(values) for monday, values in weeks.items()}


def streaks(series: Series, today: date) -> tuple[int, int]:
    """Return the current and the longest run of days that met the goal, or of weeks."""
    step, now, dates, values = 1, today, series.dates, series.values
    if series.goal_period == "week":
        weeks = by_week(series)
        step, now, dates, values = 7, _monday(today), list(weeks), list(weeks.values())
    met = list(map(goal_test(series), values))
    # An amount that is still short may yet be made up, so it does not end the run.
    can_grow = series.adds_up and series.goal is not None and series.goal_type != "at_most"
    ends_unmet = bool(met) and not met[-1] and not (can_grow and dates[-1] == now)
    run = longest = last = 0
    for day in map(date.toordinal, compress(dates, met)):
        run, last = run + 1 if day == last + step else 1, day
        if run > longest:
            longest = run
    return (run if now.toordinal() - last <= step and not ends_unmet else 0), longest


def goal_status(series: Series, figures: Figures, today: date) -> Goal | None:
    if (target := series.goal) is None:
        return None
    value = figures.latest.value
    if series.goal_period == "week":
        this_week = by_week(series.between(_monday(today), today))
        value = this_week.get(_monday(today), Decimal() if series.adds_up else value)
    met, gap = meets(series, value), difference(value, target)
    stands = (target, series.goal_type, series.goal_period, value, met)
    is_over = not met and max(parts_of(gap)) > 0 and series.goal_type != "at_least"
    if _is_approached(series):
        start = _start(series)
    elif is_over or series.goal_type == "at_most" or isinstance(value, TimeOfDay | Pair):
        if isinstance(gap, Pair):  # A number that is within its limit is not over it.
            gap = Pair(*(max(part, Decimal()) for part in parts_of(gap)))
        return Goal(*stands, over=gap if is_over else None)
    else:
        start = Decimal(str(series.settings.start or 0))
    if met or target == start:
        return Goal(*stands, Decimal(100 * met))
    share = min(max((value - start) / (target - start), Decimal()), Decimal(1))
    # Rounding down shows 100 only once the goal is reached.
    percent = (100 * share).quantize(Decimal("0.1"), ROUND_DOWN)
    is_daily, rate = series.goal_period == "day", figures.weekly_rate
    if not is_daily or not rate or len(series.dates) < _FEWEST_TO_PROJECT:
        return Goal(*stands, percent)
    days, since = math.ceil((target - value) / rate * 7), figures.latest.date
    in_sight = max(1, (today - since).days) <= days <= _FURTHEST_DAYS
    return Goal(*stands, percent, projected=since + timedelta(days) if in_sight else None)


def _is_approached(series: Series) -> bool:
    """A level's target, such as a weight, is approached from a start and stays met once passed."""
    return series.goal_type == "target" and series.kind in ("level", "rating", "peak")


def _start(series: Series) -> Decimal:
    start = series.settings.start
    return series.values[0] if start is None else Decimal(str(start))


def _monday(on: date) -> date:
    return on - timedelta(on.weekday())
