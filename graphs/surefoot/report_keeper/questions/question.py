"""A question, read from a tool's arguments: which metrics, on which days, against what."""

import re
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property

from surefoot.report_keeper.journal import Journal
from surefoot.report_keeper.questions.conditions import Condition, read_conditions
from surefoot.report_keeper.questions.metrics import (
    Metric,
    every_metric,
    find_metrics,
    name_list,
    no_such_metric,
)
from surefoot.report_keeper.questions.periods import (
    Span,
    asked_span,
    counterpart,
    preceding,
    read_span,
)
from surefoot.report_keeper.questions.search import Search, search
from surefoot.report_keeper.records.history import History, Series
from surefoot.report_keeper.records.limits import RecordError, quoted

_PREVIOUS = re.compile(r"(?:previous|prior|last)(?:[ _]period)?|上一?期", re.IGNORECASE)


@dataclass(frozen=True)
class Question:
    today: date
    histories: list[History]
    metrics: list[Metric]
    names_metrics: bool
    span: Span
    conditions: list[Condition]
    text: str
    other_span: Span | None
    other_metrics: list[Metric]

    @cached_property
    def search(self) -> Search | None:
        return search(self.text, self.histories, self.span) if self.text else None

    @cached_property
    def days(self) -> set[date] | None:
        """Return the days that pass every filter, or `None` if the question has no filter."""
        each = [condition.days(self.span) for condition in self.conditions]
        if self.search:
            each.append({on for days in self.search.days.values() for on in days})
        return set.intersection(*each) if each else None

    def includes(self, on: date) -> bool:
        return self.span.first <= on <= self.span.last and (self.days is None or on in self.days)

    def records(self, metric: Metric) -> Series:
        """Return a metric's records on the days that the question is about."""
        part = metric.series.between(*self.span)
        if self.days is None:
            return part
        kept = [at for at, on in enumerate(part.dates) if on in self.days]
        dates, values = [part.dates[at] for at in kept], [part.values[at] for at in kept]
        return replace(part, dates=dates, values=values)


def read_question(
    journal: Journal,
    *,
    vertical: str,
    start: str,
    end: str,
    metric: str,
    where: str,
    text: str,
    versus: str,
) -> Question:
    today = journal.renderer.today
    span = asked_span(start, end, today)
    try:
        histories = _chosen(journal, vertical)
    except RecordError:
        # A weak model gives the metric's name as the vertical.
        if not find_metrics(histories := journal.histories(), vertical):
            raise
        metric = metric or vertical
    # Only a filter or a comparison can reach outside the vertical, so only they read the others.
    everything = journal.histories() if vertical and (where or versus) else histories
    metrics = find_metrics(histories, metric) if metric else every_metric(histories)
    if metric and not metrics:
        raise no_such_metric(histories, metric)
    conditions = read_conditions(where, metrics, everything)
    tested = list(dict.fromkeys(condition.metric for condition in conditions))
    if tested and not metric:
        metrics = tested

    other_span, others = None, find_metrics(everything, versus) if versus else []
    if others and not (metric or tested):
        raise RecordError(f"give the metric to correlate with {quoted(versus)}")
    if versus and not others:
        try:
            is_previous = _PREVIOUS.fullmatch(versus)
            other_span = preceding(span, today) if is_previous else read_span(versus, today)
        except RecordError as error:
            raise RecordError(
                f"versus is a period or a metric: {error}, and {no_such_metric(everything, versus)}"
            ) from None
        span = counterpart(other_span, today) if span == Span() else span
    is_named = bool(metric or tested)
    return Question(today, histories, metrics, is_named, span, conditions, text, other_span, others)


def _chosen(journal: Journal, vertical: str) -> list[History]:
    if not vertical:
        return journal.histories()
    history = journal.history(vertical)
    if not history.days and not history.problems:
        known = [history.vertical for history in journal.histories()]
        raise RecordError(
            f"there are no records in {quoted(vertical)}; there are: {name_list(known)}"
        )
    return [history]
