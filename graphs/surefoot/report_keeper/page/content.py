"""The records as the JSON that the page's script reads.

A day is a count of days since 1970. The figures of goals and streaks are computed here, by the
code that computes the overview's. The script only groups and averages the range that it draws.
"""

import json
import re
from datetime import date, datetime, timedelta
from decimal import Decimal
from typing import Any
from weakref import WeakKeyDictionary

from surefoot.report_keeper.journal import Journal
from surefoot.report_keeper.records.days import Day
from surefoot.report_keeper.records.history import History, Series
from surefoot.report_keeper.records.kinds import Pair, parts_of, shown
from surefoot.report_keeper.records.names import split_name
from surefoot.report_keeper.rendering.tables import number, signed
from surefoot.report_keeper.settings import DAY_STARTS_AT
from surefoot.report_keeper.trends.goals import Goal
from surefoot.report_keeper.trends.status import metric_status

Json = dict[str, Any]

_EPOCH = date(1970, 1, 1).toordinal()
_SYMBOLS = {"pct": "%", "mmhg": "mmHg", "kj": "kJ", "°c": "°C", "°f": "°F"}
# A store returns the same history until it changes, so a save costs the page one vertical.
_written: WeakKeyDictionary[History, tuple[date, str]] = WeakKeyDictionary()


def page_content(journal: Journal, now: datetime, user: str | None = None) -> str:
    """Write all of a journal's records, as they stand at the person's local time `now`."""
    histories = journal.histories()
    # The hour at which the day starts is an assistant's setting. A record shows that it has passed.
    has_begun = any(now.date() in history.days for history in histories)
    today = (now if has_begun else now - timedelta(hours=DAY_STARTS_AT)).date()
    verticals = ",".join(_vertical(history, today) for history in histories)
    return f'{{"today":{_day(today)},"user":{_as_json(user)},"verticals":[{verticals}]}}'


def _vertical(history: History, today: date) -> str:
    written = _written.get(history)
    if not written or written[0] != today:
        vertical = {
            "name": history.vertical,
            "metrics": [_metric(series, today) for series in history.series.values()],
            "reports": [_report(on, day) for on, day in history.days.items()],
            "problems": history.problems,
        }
        written = _written[history] = today, _as_json(vertical)
    return written[1]


def _metric(series: Series, today: date) -> Json:
    unit = series.unit if series.kind != "time_of_day" else None
    metric: Json = {
        "name": series.name,
        "label": _label(series.name),
        "unit": _SYMBOLS.get(unit.symbol, unit.symbol) if unit else series.settings.unit or "",
        "kind": series.kind,
        "days": list(map(_day, series.dates)),
        "values": list(map(float, series.values)),
    }
    if series.kind == "time_of_day":
        metric |= {"unit": "", "values": [round(value * 60) for value in series.values]}
    if series.kind == "pair":
        metric["seconds"] = [
            float(v.second) if isinstance(v, Pair) else None for v in series.values
        ]
    if status := metric_status(series, today):
        change = status.figures.change
        metric |= {
            "latest": _day(status.figures.latest.date),
            "change": signed(change) if change is not None and any(parts_of(change)) else None,
            "streak": status.streak,
            "longestStreak": status.longest_streak,
            "goal": status.goal and _goal(series, status.goal),
        }
    return metric


def _goal(series: Series, goal: Goal) -> Json:
    def numbers(value: Decimal) -> list[float]:
        if series.kind == "time_of_day":
            return [round(value * 60)]
        return list(map(float, parts_of(value)))

    return {
        "type": goal.type,
        "period": goal.period,
        "target": numbers(goal.target),
        "value": numbers(goal.value),
        "met": goal.met,
        "percent": None if goal.percent is None else float(goal.percent),
        "over": None if goal.over is None else number(goal.over),
        "projected": goal.projected and _day(goal.projected),
    }


def _report(on: date, day: Day) -> list[object]:
    """A report's values are in its metrics, so this has the rest. Most days need only the date."""
    if not (day.entries or day.text or day.assessment or day.recommendations or day.replaced):
        return [_day(on)]
    entries = [
        [entry.time, entry.note, [_value(*value) for value in entry.values.items()]]
        for entry in day.entries
    ]
    return [_day(on), entries, day.text, day.assessment, day.recommendations, day.replaced]


def _value(name: str, value: Decimal) -> str:
    unit = split_name(name).unit
    symbol = _SYMBOLS.get(unit.symbol, unit.symbol) if unit else ""
    return f"{_label(name)} {shown(value)} {symbol}".rstrip()


def _label(name: str) -> str:
    """`deep_work_h` is shown as "deep work", beside its unit."""
    stem = split_name(name).stem
    return stem.replace("_", " ") if re.fullmatch(r"[^\W_]+(_[^\W_]+)*", stem) else stem


def _day(on: date) -> int:
    return on.toordinal() - _EPOCH


def _as_json(content: object) -> str:
    text = json.dumps(content, ensure_ascii=False, separators=(",", ":"))
    # A file's name may hold half of a surrogate pair, which JSON can escape but UTF-8 cannot hold.
    return text.encode(errors="backslashreplace").decode()
