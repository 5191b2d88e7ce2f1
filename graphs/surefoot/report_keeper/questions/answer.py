"""The answer to a question, as JSON of a bounded size.

What was asked for is given room first, and `left_out` names whatever did not fit. Every count and
statistic covers all of the records, however few reports are shown.
"""

from collections.abc import Iterator
from dataclasses import replace
from datetime import date
from decimal import Decimal
from functools import partial

from surefoot.common.text import shorten
from surefoot.quantities.numbers import rounded
from surefoot.report_keeper.questions.metrics import Metric, every_metric, name_list
from surefoot.report_keeper.questions.periods import Span
from surefoot.report_keeper.questions.question import Question
from surefoot.report_keeper.questions.search import Search
from surefoot.report_keeper.records.history import History, Series
from surefoot.report_keeper.records.kinds import difference, shown
from surefoot.report_keeper.records.units import symbol_of
from surefoot.report_keeper.tools.results import (
    Json,
    as_json,
    figures_json,
    fitting_in,
    goal_json,
    non_empty,
    point_json,
)
from surefoot.report_keeper.trends.correlation import Correlation, relation
from surefoot.report_keeper.trends.figures import figures_at, mean, point
from surefoot.report_keeper.trends.reviews import Period, Review, reviews
from surefoot.report_keeper.trends.status import extremes, metric_status

# These limits are in characters of JSON. They leave room for the conversation in 8,000 tokens.
_ROOM, _FOR_STATISTICS, _FOR_OTHER_REPORTS, _FOR_VALUES = 6300, 4000, 2500, 1200
_FOR_ONE_REPORT, _FOR_CORRELATIONS, _FOR_THE_REST = 300, 2500, 900
_SHORT_PROSE, _LONG_PROSE, _FEWEST_REVIEWS, _REVIEW_SIZE = 200, 1200, 2, 75
_NO_CAUSE = "This shows only whether the two go together. It cannot show that one causes the other."


def answer(question: Question, review: Period | None, lag: int) -> Json:
    found = non_empty(dates=_dates(question.span), matches=_matches(question))
    metrics = [metric for metric in _subjects(question) if _has_records(question, metric)]
    left_out: list[str] = []
    if question.other_metrics:
        pairs = [(one, other) for one in question.metrics for other in question.other_metrics]
        related = fitting_in(
            _FOR_CORRELATIONS, (_correlation(question, *pair, lag) for pair in pairs)
        )
        found |= {"correlations": related, "caution": _NO_CAUSE}
        left_out = [f"{one} with {other}" for one, other in pairs[len(related) :]]

    room = _ROOM - len(as_json(found))
    is_about_figures = review or question.other_span
    for_statistics = room - _FOR_ONE_REPORT if is_about_figures else min(room, _FOR_STATISTICS)
    if question.other_span:
        found["versus_dates"] = _dates(question.other_span)
        forms = _comparisons(question, question.other_span)
    else:
        share = for_statistics // max(1, len(metrics)) - 1
        forms = [
            partial(_statistics, question, review, share, is_full) for is_full in (True, False)
        ]
    statistics, omitted = _in_the_fullest_form(forms, metrics, for_statistics)

    room -= len(as_json(statistics))
    days = _days(question)
    is_about_days = question.days is not None or len({on for on, _ in days}) == 1
    room = room if is_about_days else min(room, _FOR_OTHER_REPORTS)
    each = room // max(1, len(days))
    reports = fitting_in(room, (_report(question, history, on, each, room) for on, history in days))
    unshown = days[len(reports) :]
    cut = non_empty(
        metrics=len(omitted) or None,
        metric_names=omitted and name_list(list(map(str, omitted))),
        correlations=left_out and name_list(left_out),
        reports=len(unshown) or None,
        report_dates=unshown and _dates(Span(unshown[-1][0], unshown[0][0])),
    )
    return found | {"statistics": statistics, "reports": reports} | non_empty(left_out=cut)


def _subjects(question: Question) -> list[Metric]:
    """A search that names no metric is about those whose names have its words, as `Kestrel_h`."""
    if question.search and not question.names_metrics:
        return [one for one in question.metrics if question.search.mentions(one.series.name)]
    return question.metrics


def _has_records(question: Question, metric: Metric) -> bool:
    spans, series = filter(None, (question.span, question.other_span)), metric.series
    return any(series.dates[series.span(*span)] for span in spans)


def _in_the_fullest_form(
    forms: list[partial[Json]], metrics: list[Metric], room: int
) -> tuple[list[Json], list[Metric]]:
    """Say less of each metric before leaving any out, and then keep the most recently recorded."""
    for form in forms:
        if len(rows := fitting_in(room, map(form, metrics))) == len(metrics):
            return rows, []
    metrics = sorted(metrics, key=lambda metric: metric.series.dates[-1], reverse=True)
    rows = fitting_in(room, map(forms[-1], metrics))
    return rows, metrics[len(rows) :]


def _dates(span: Span) -> Json:
    return {end: on for end, on in span._asdict().items() if on not in Span()}


def _matches(question: Question) -> Json | None:
    if (days := question.days) is None:
        return None
    found = non_empty(
        where=" and ".join(condition.wording for condition in question.conditions),
        days=len(days),
        first=min(days, default=None),
        last=max(days, default=None),
    )
    if search := question.search:
        found |= non_empty(
            text_matched=search.matched,
            days_with_each_word=search.days_by_word if len(search.days_by_word) > 1 else None,
            totals_of_matching_entries=_entry_totals(question, search),
        )
    if question.conditions:
        metric = question.conditions[0].metric
        found["of_days_recorded"] = len(metric.series.dates[metric.series.span(*question.span)])
        found |= non_empty(single_entries=_single_entries(question, metric))
    return found


def _single_entries(question: Question, metric: Metric) -> Json | None:
    """Test each entry too, because two runs of 5 km make a day of 10 km but not a run of it."""
    own = [one.holds for one in question.conditions if one.metric == metric]
    rest = replace(question, conditions=[c for c in question.conditions if c.metric != metric])
    entries = _entries(metric, rest.records(metric))
    if not entries:
        return None
    kept = [at for at, value in enumerate(entries.values) if all(holds(value) for holds in own)]
    first, last = (point_json(point(entries, kept[end])) if kept else None for end in (0, -1))
    return non_empty(count=len(kept), first=first, last=last)


def _entries(metric: Metric, part: Series) -> Series | None:
    """Return a record for each entry, or `None` if no day has more than one."""
    days = zip(part.dates, part.values, strict=True)
    entries = [(on, value) for on, whole in days for value in metric.entry_values(on, whole)]
    if len(entries) == len(part.dates):
        return None
    return replace(part, dates=[on for on, _ in entries], values=[value for _, value in entries])


def _entry_totals(question: Question, search: Search) -> Json:
    """Add up only the entries whose own notes match, such as the hours on one project."""
    entries = {
        history: [
            entry
            for on in filter(question.includes, days)
            for entry in history.days[on].entries
            if entry.values and search.mentions(entry.note)
        ]
        for history, days in search.days.items()
    }
    totals = (
        (str(metric), {"total": sum(values, Decimal()), "entries": len(values)})
        for metric in (question.metrics if question.names_metrics else every_metric([*entries]))
        if metric.series.adds_up and (values := metric.values_in(entries.get(metric.history, [])))
    )
    return _fitting_fields(list(totals))


def _fitting_fields(fields: list[tuple[str, object]], room: int = _FOR_VALUES) -> Json:
    return dict(kept := fitting_in(room, fields)) | non_empty(
        left_out=fields[len(kept) :] and name_list([name for name, _ in fields[len(kept) :]])
    )


def _heading(metric: Metric) -> Json:
    series = metric.series
    unit = None if series.kind == "time_of_day" else symbol_of(series.unit)
    return non_empty(
        vertical=metric.history.vertical, metric=series.name, kind=series.kind, unit=unit
    )


def _summary(part: Series) -> Json:
    """Give the figures that suit the kind. A habit's total is the days that it was kept."""
    if not part.dates:
        return {"records": 0}
    return non_empty(
        records=len(part.dates),
        mean=mean(part.values).value,
        total=sum(part.values, Decimal()) if part.adds_up else None,
        highest=max(part.values) if part.kind == "peak" else None,
    )


def _statistics(
    question: Question, review: Period | None, room: int, is_full: bool, metric: Metric
) -> Json:
    """Give the range's own figures, and those of its last record, which may use earlier records."""
    is_by_name = question.search and not question.names_metrics
    whole = metric.series
    part = whole.between(*question.span) if is_by_name else question.records(metric)
    found = _heading(metric) | _summary(part)
    if not part.dates:
        return found
    found["latest"] = point_json(point(part, -1))
    if is_full:
        lowest, highest = extremes(part)
        found |= {
            "first": point_json(point(part, 0)),
            "change_since_first": difference(part.values[-1], part.values[0]),
            "minimum": point_json(lowest),
            "maximum": point_json(highest),
        }
        if question.names_metrics and part.kind == "total" and (entries := _entries(metric, part)):
            found["largest_single_entry"] = point_json(extremes(entries)[1])
    now = metric_status(whole, min(question.span.last, question.today))
    if is_full and question.days is None:
        found |= figures_json(figures_at(whole, whole.span(*question.span).stop - 1))
        found |= non_empty(streak=now and now.streak, longest_streak=now and now.longest_streak)
    if now and now.goal and question.days is None:
        found["goal"] = goal_json(now.goal)
    if review:
        found |= _reviews(part, review, room - len(as_json(found)), ranked=question.names_metrics)
    return found


def _reviews(part: Series, period: Period, room: int, *, ranked: bool) -> Json:
    """Give the latest periods that fit. If `ranked`, add the highest and lowest of them all."""

    def row(one: Review) -> Json:
        return non_empty(
            period=one.label,
            mean=one.mean._asdict(),
            total=one.total,
            highest=one.highest,
            change=one.change,
        )

    most = len(part.dates) if ranked else max(_FEWEST_REVIEWS, room // _REVIEW_SIZE)
    every, found = reviews(part, period, most), Json()
    if ranked and len(every) > _FEWEST_REVIEWS:
        figures = replace(part, dates=[r.first for r in every], values=[r.figure for r in every])
        for name, extreme in zip(("lowest", "highest"), extremes(figures), strict=True):
            found[f"{name}_{period}"] = row(every[figures.dates.index(extreme.date)])
    room -= len(as_json(found)) + 2 * _REVIEW_SIZE
    shown = every[-max(_FEWEST_REVIEWS, len(fitting_in(room, map(row, reversed(every))))) :]
    if earlier := part.span(shown[0].first, date.max).start:
        found["reviews_left_out"] = _dates(Span(part.dates[0], part.dates[earlier - 1]))
    return {"reviews": list(map(row, shown))} | found


def _comparisons(question: Question, other_span: Span) -> list[partial[Json]]:
    other, so_far = replace(question, span=other_span), None
    elapsed = question.today - question.span.first
    is_unfinished = question.span.first <= question.today <= question.span.last
    if is_unfinished and elapsed < other_span.last - other_span.first:
        so_far = replace(question, span=Span(other_span.first, other_span.first + elapsed))

    def compared(is_full: bool, metric: Metric) -> Json:
        now, then = _summary(question.records(metric)), _summary(other.records(metric))
        found = _heading(metric) | now | non_empty(versus=then, change=_changes(now, then))
        if is_full and so_far and metric.series.adds_up:
            part = _summary(so_far.records(metric))
            found["versus_at_the_same_point"] = non_empty(
                until=so_far.span.last, **part, change=_changes(now, part).get("total")
            )
        return found

    return [partial(compared, is_full) for is_full in (True, False)]


def _changes(now: Json, then: Json) -> Json:
    names = [name for name in ("mean", "total", "highest") if name in now and name in then]
    changes: Json = {name: difference(now[name], then[name]) for name in names}
    if "total" in changes and then["total"] > 0:
        changes["total_percent"] = rounded(100 * changes["total"] / then["total"])
    return changes


def _correlation(question: Question, one: Metric, other: Metric, lag: int) -> Json:
    def figures(correlation: Correlation | None) -> Json:
        if not correlation:
            return {}
        return non_empty(pairs=correlation.pairs, r=correlation.r, reading=correlation.reading)

    found, means = relation(question.records(one), other.series, lag), {}
    if found.halves:
        cut, low, high = found.halves
        means = {
            f"{one.series.name} {sign} {shown(cut)}": half._asdict()
            for sign, half in (("<=", low), (">", high))
        }
    return non_empty(
        metric=str(one),
        versus=str(other),
        lag_days=lag,
        **figures(found.of_values),
        with_second_number=figures(found.of_seconds),
        with_daily_change_of_versus=figures(found.with_change),
        mean_of_versus_when=means,
    )


def _days(question: Question) -> list[tuple[date, History]]:
    """List the reports that the question is about, the latest first."""
    if question.search:
        days = [(on, history) for history, some in question.search.days.items() for on in some]
    elif question.names_metrics:
        days = list(
            dict.fromkeys((on, m.history) for m in question.metrics for on in m.series.dates)
        )
    else:
        days = [(on, history) for history in question.histories for on in history.days]
    return sorted((d for d in days if question.includes(d[0])), key=lambda d: d[0], reverse=True)


def _report(question: Question, history: History, on: date, share: int, room: int) -> Json:
    """Show a day. Its prose is longer if there are few days, and never crowds out the day."""
    day, limit = history.days[on], min(max(share // 4, _SHORT_PROSE), _LONG_PROSE)
    found: Json = {"vertical": history.vertical, "date": on}
    values: list[tuple[str, object]] = [
        (one.name, value)
        for where, one in question.metrics
        if where is history
        for value in one.values[one.span(on, on)]
    ]

    def add(name: str, items: Iterator[str]) -> None:
        every = list(items)
        left = min(room - _FOR_THE_REST, max(share, _FOR_VALUES)) - len(as_json(found))
        kept = fitting_in(left, every)
        found.update(non_empty(**{name: kept, f"{name}_left_out": len(every) - len(kept) or None}))

    if question.search:
        add("passages", question.search.passages(day, max(limit, 2 * _SHORT_PROSE)))
        return found | non_empty(metrics=_fitting_fields(values, _SHORT_PROSE))
    found["metrics"] = _fitting_fields(values)
    if not question.names_metrics:
        found |= non_empty(
            text=shorten(day.text, limit),
            assessment=shorten(day.assessment, limit),
            recommendations=shorten(day.recommendations, limit),
            replaced=[shorten(line, 100) for line in day.replaced[-5:]],
            replaced_left_out=len(day.replaced[:-5]) or None,
        )
    if day.entries and (question.conditions or not question.names_metrics):
        entries = history.entries(on)
        if question.names_metrics:
            own = [metric for metric in question.metrics if metric.history is history]
            entries = [e for e in entries if not e.values or any(m.values_in([e]) for m in own)]
        add("entries", (shorten(str(entry), limit) for entry in entries))
    return found
