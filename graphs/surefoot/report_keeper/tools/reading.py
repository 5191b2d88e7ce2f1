"""The tools that read records. Their results are bounded, however much is stored."""

from collections.abc import Iterable, Iterator
from datetime import date
from decimal import Decimal
from typing import Annotated, TypeVar

from langchain_core.tools import BaseTool

from surefoot.common.text import shorten
from surefoot.report_keeper.journal import Journal
from surefoot.report_keeper.options import KeeperOptions, ToolRun
from surefoot.report_keeper.records.history import History, Series
from surefoot.report_keeper.records.kinds import difference
from surefoot.report_keeper.records.limits import RecordError, quoted
from surefoot.report_keeper.records.values import read_date
from surefoot.report_keeper.tools.results import (
    Json,
    Result,
    as_json,
    figures_json,
    goal_json,
    keeper_tool,
    non_empty,
    point_json,
)
from surefoot.report_keeper.trends.figures import figures_at, mean
from surefoot.report_keeper.trends.reviews import Period, reviews
from surefoot.report_keeper.trends.status import extremes, metric_status

T = TypeVar("T")

# These limits are in characters of JSON. Together they leave room for the conversation in 8,000
# tokens.
_FOR_STATISTICS, _FOR_REPORTS, _FOR_PROBLEMS = 4000, 2500, 800
_PROSE, _REVIEWS, _NAMES = 200, 14, 40


def reading_tools(options: KeeperOptions) -> list[BaseTool]:
    def list_verticals(runtime: ToolRun) -> Result:
        """The verticals, with their metrics and the dates that they cover."""
        histories = options.journal(runtime).histories()
        verticals = _fitting_in(_FOR_STATISTICS, map(_outline, histories))
        left_out = len(histories) - len(verticals) or None
        return {
            "verticals": verticals,
            **non_empty(left_out=left_out),
            **_problems(histories),
        }, None

    def read_reports(
        runtime: ToolRun,
        vertical: Annotated[str | None, "Omit it for all."] = None,
        start: Annotated[str | None, "The first day, YYYY-MM-DD."] = None,
        end: Annotated[str | None, "The last day."] = None,
        metric: str | None = None,
        review: Annotated[Period | None, "Also give each week's or month's figures."] = None,
    ) -> Result:
        """Exact statistics for each metric over the dates, and the latest of those reports."""
        journal = options.journal(runtime)
        first, last = read_date(start) if start else date.min, read_date(end) if end else date.max
        if first > last:
            raise RecordError(f"start, {first}, is after end, {last}")
        histories = _chosen(journal, vertical)
        wanted = {history: _series(history, metric) for history in histories}
        if metric and not any(wanted.values()):
            known = list(dict.fromkeys(name for history in histories for name in history.series))
            raise RecordError(
                f"there is no metric {quoted(metric)}; there are: {_name_list(known)}"
            )

        today = min(last, journal.renderer.today)
        series = [
            (history.vertical, one)
            for history, each in wanted.items()
            for one in each
            if one.dates[one.span(first, last)]
        ]
        statistics = _fitting_in(
            _FOR_STATISTICS, (_statistics(*pair, first, last, today, review) for pair in series)
        )
        days = [
            (on, history)
            for history, each in wanted.items()
            for on in ({on for one in each for on in one.dates} if metric else history.days)
            if first <= on <= last
        ]
        days.sort(key=lambda day: day[0], reverse=True)
        reports = _fitting_in(
            _FOR_REPORTS, (_report(h, on, wanted[h], not metric) for on, h in days)
        )
        left_out = non_empty(
            metrics=len(series) - len(statistics) or None, reports=len(days) - len(reports) or None
        )
        found = {"statistics": statistics, "reports": reports}
        return found | non_empty(left_out=left_out) | _problems(histories), None

    return [keeper_tool(tool) for tool in (list_verticals, read_reports)]


def _chosen(journal: Journal, vertical: str | None) -> list[History]:
    if not vertical:
        return journal.histories()
    history = journal.history(vertical)
    if not history.days and not history.problems:
        known = [history.vertical for history in journal.histories()]
        raise RecordError(
            f"there are no records in {quoted(vertical)}; there are: {_name_list(known)}"
        )
    return [history]


def _series(history: History, metric: str | None) -> list[Series]:
    return history.named(metric) if metric else list(history.series.values())


def _outline(history: History) -> Json:
    return non_empty(
        name=history.vertical,
        reports=len(history.days),
        first=min(history.days, default=None),
        last=max(history.days, default=None),
        metrics=_name_list(list(history.series)),
    )


def _statistics(
    vertical: str, whole: Series, first: date, last: date, today: date, review: Period | None
) -> Json:
    """Give the range's own figures, and those of its last record, which may use earlier records."""
    part = whole.between(first, last)
    lowest, highest = extremes(part)
    now = metric_status(whole, today)
    periods = [
        non_empty(period=one.label, mean=one.mean._asdict(), total=one.total, change=one.change)
        for one in (reviews(part, review, _REVIEWS) if review else ())
    ]
    return non_empty(
        vertical=vertical,
        metric=whole.name,
        records=len(part.dates),
        first={"date": part.dates[0], "value": part.values[0]},
        change_since_first=difference(part.values[-1], part.values[0]),
        mean=mean(part.values).value,
        total=sum(part.values, Decimal()) if whole.adds_up else None,
        minimum=point_json(lowest),
        maximum=point_json(highest),
        **figures_json(figures_at(whole, whole.span(first, last).stop - 1)),
        streak=now and now.streak,
        longest_streak=now and now.longest_streak,
        goal=now and now.goal and goal_json(now.goal),
        reviews=periods,
    )


def _report(history: History, on: date, series: list[Series], with_prose: bool) -> Json:
    day = history.days[on]
    values = ((one.name, value) for one in series for value in one.values[one.span(on, on)])
    report = {"vertical": history.vertical, "date": on, "metrics": dict(_fitting_in(1200, values))}
    prose = non_empty(
        assessment=shorten(day.assessment, _PROSE),
        recommendations=shorten(day.recommendations, _PROSE),
        entries=[shorten(str(entry), _PROSE) for entry in history.entries(on)[:8] if day.entries],
        replaced=[shorten(line, 100) for line in day.replaced[-5:]],
    )
    return report | prose if with_prose else report


def _problems(histories: list[History]) -> Json:
    problems = [problem for history in histories for problem in history.problems]
    shown = _fitting_in(_FOR_PROBLEMS, reversed(problems))
    return non_empty(unreadable=shown, more_unreadable=len(problems) - len(shown) or None)


def _name_list(names: list[str]) -> str:
    more = f" and {len(names) - _NAMES} more" if len(names) > _NAMES else ""
    return (", ".join(names[:_NAMES]) or "none") + more


def _fitting_in(room: int, items: Iterable[T]) -> list[T]:
    def fitting(room: int) -> Iterator[T]:
        for item in items:
            if (room := room - len(as_json(item)) - 1) < 0:
                return
            yield item

    return list(fitting(room))
