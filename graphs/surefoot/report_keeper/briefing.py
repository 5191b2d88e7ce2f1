"""What the model is told before each question, so that an ordinary entry needs no look-up."""

import logging
from collections.abc import Iterator
from datetime import date, timedelta
from typing import Any

from langgraph.runtime import Runtime

from surefoot.common.concurrency import Runner
from surefoot.reliability.clipping import clip_text
from surefoot.report_keeper.options import KeeperOptions
from surefoot.report_keeper.records.history import History, Series
from surefoot.report_keeper.records.kinds import shown
from surefoot.report_keeper.records.limits import RecordError
from surefoot.report_keeper.records.names import split_name
from surefoot.report_keeper.rendering.tables import goal_row
from surefoot.report_keeper.rendering.words import WORDS
from surefoot.report_keeper.trends.status import metric_status

logger = logging.getLogger(__name__)

_TOKENS = 1800
_DETAILED_METRICS = 16
_RECENT_VALUES = 2
_PROBLEMS = 3
_ENTRIES = 6
_SECONDS = 30
_LANGUAGES = {"zh": "Chinese", "en": "English"}


async def briefing(options: KeeperOptions, runner: Runner, runtime: Runtime[Any]) -> str:
    """Write the briefing.

    This never fails, because a turn can do without the records and the tools will say what is
    wrong.
    """
    today = options.today()
    try:
        records = await runner.call(
            lambda: "\n".join(_records(options.journal(runtime).histories(), today)),
            deadline=_SECONDS,
        )
    except RecordError as error:
        records = f"The records cannot be read: {error}."
    except Exception:
        logger.exception("Could not read the records for the briefing")
        records = "The records could not be read just now. Call list_verticals before saving."
    now = options.now()
    day = f"Today is {today:%A} {today} in {options.zone.key}"
    if now.date() != today:
        day = (
            f"The clock says {now:%H:%M} on {now.date()} in {options.zone.key}, but the person's "
            f"day has not ended: today is {today:%A} {today}"
        )
    heading = (
        f"Briefing. {day}; yesterday was {today - timedelta(1)}. Records are kept in "
        f"{_LANGUAGES[options.language]}."
    )
    return f"{heading}\n{clip_text(records, _TOKENS)}"


def _records(histories: list[History], today: date) -> Iterator[str]:
    """Yield lines that name every metric, with details of the most recently recorded ones."""
    if not histories:
        yield "There are no verticals yet."
        return
    problems = [problem for history in histories for problem in history.problems]
    # A vault has folders without daily notes, which are no place to save to.
    histories = [history for history in histories if history.days or history.blocked]
    yield f"Verticals: {', '.join(history.vertical for history in histories) or 'none yet'}"
    yield from (f"Cannot be read: {problem}" for problem in problems[-_PROBLEMS:])
    every = [series for history in histories for series in history.series.values()]
    recent = sorted(every, key=lambda series: series.dates[-1], reverse=True)[:_DETAILED_METRICS]
    for history in histories:
        yield f"## {history.vertical}"
        yield from (_metric(one, today) for one in history.series.values() if one in recent)
        if today in history.days and history.days[today].entries:
            entries = list(enumerate(history.entries(today), 1))[-_ENTRIES:]
            yield f"- today's entries: {'; '.join(f'{n}. {str(e)[:80]}' for n, e in entries)}"
        if others := [name for name, one in history.series.items() if one not in recent]:
            yield f"- also: {', '.join(others)}"


def _metric(series: Series, today: date) -> str:
    latest = zip(series.dates[-_RECENT_VALUES:], series.values[-_RECENT_VALUES:], strict=True)
    facts = [", ".join(f"{shown(value)} on {on}" for on, value in latest)]
    if now := metric_status(series, today):
        figures = now.figures
        facts.append(f"7-day mean {shown(figures.week.value)}")
        if figures.weekly_rate is not None:
            facts.append(f"{shown(figures.weekly_rate)} a week")
        if now.streak > 1:
            facts.append(f"streak {now.streak} {series.goal_period}s")
        if goal := now.goal:
            _, target, progress, _ = goal_row("", goal, WORDS["en"])
            reached = "" if goal.percent is None else " reached"
            facts.append(f"goal {target.removeprefix('≥ ')}, {progress}{reached}")
    unit = (
        f", {series.unit.symbol}"
        if series.unit and series.unit is not split_name(series.name).unit
        else ""
    )
    return f"- {series.name} ({series.kind}{unit}): {'; '.join(facts)}"
