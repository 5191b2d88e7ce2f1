"""What importing a sheet would change, worked out before anything is written."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal
from functools import cache

from surefoot.quantities.numbers import plain
from surefoot.report_keeper.drafts import draft_change
from surefoot.report_keeper.journal import Journal
from surefoot.report_keeper.records.days import Change, Day
from surefoot.report_keeper.records.history import History
from surefoot.report_keeper.records.limits import RecordError
from surefoot.report_keeper.records.names import fold, same_metric, split_name
from surefoot.report_keeper.records.units import convert
from surefoot.report_keeper.sheets.reader import Reading

_DAYS_A_COMMIT = 200  # Other writers get their turn between commits.


@dataclass
class Plan:
    changes: dict[str, dict[date, Change]] = field(default_factory=lambda: defaultdict(dict))
    values: Counter[str] = field(default_factory=Counter)
    """This counts the values that are `new`, `replaced` and `unchanged`."""
    problems: list[str] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)

    def commits(self) -> Iterator[tuple[str, dict[date, Change]]]:
        """Yield the changes in batches, oldest first, so that no report is written twice."""
        for vertical, changes in self.changes.items():
            dates = sorted(changes)
            for at in range(0, len(dates), _DAYS_A_COMMIT):
                yield vertical, {on: changes[on] for on in dates[at : at + _DAYS_A_COMMIT]}


def plan_import(readings: list[Reading], journal: Journal) -> Plan:
    plan = Plan()
    verticals = defaultdict(list)
    for reading in readings:
        verticals[fold(reading.vertical)].append(reading)
    for own in verticals.values():
        try:
            _plan_vertical(plan, own, journal.history(own[0].vertical), journal.renderer.today)
        except RecordError as error:
            plan.problems.append(f"line {own[0].line}: {error}")
    return plan


def _plan_vertical(plan: Plan, readings: list[Reading], history: History, today: date) -> None:
    first_spellings: dict[object, str] = {}

    @cache
    def own_name(name: str) -> str:
        return history.own_name(first_spellings.setdefault(split_name(name).identity, name))

    days: dict[date, dict[str, list[Reading]]] = defaultdict(lambda: defaultdict(list))
    for reading in readings:
        days[reading.date][own_name(reading.measurement.name)].append(reading)
    for on, metrics in days.items():
        line = next(iter(metrics.values()))[0].line
        try:
            if on in history.blocked:
                raise RecordError(history.blocked[on])
            if (on - today).days > 1:  # It may be tomorrow already where the sheet was made.
                raise RecordError(f"{on} is in the future")
            values = {name: _day_value(name, own, history, plan) for name, own in metrics.items()}
            change = draft_change(history, on, values)
        except RecordError as error:
            plan.problems.append(f"line {line}: {error}")
            continue
        day = history.days.get(on, Day())
        for name, value in change.values.items():
            had = same_metric(name, [*day.values, *day.unclear])
            plan.values[
                "unchanged" if day.holds(name, value) else "replaced" if had else "new"
            ] += 1
        if day.after(change) != day:
            plan.changes[history.vertical][on] = change


def _day_value(name: str, readings: list[Reading], history: History, plan: Plan) -> Decimal | None:
    """Combine a day's timed readings. A level takes the last one, and a total takes their sum."""
    unit = split_name(name).unit
    distinct = {
        (r.time, convert(r.measurement.value, split_name(r.measurement.name).unit, unit))
        for r in readings
    }
    if len(distinct) == 1:
        return distinct.pop()[1]
    timed = {time: value for time, value in distinct if time is not None}
    where = f"lines {', '.join(str(reading.line) for reading in readings[:10])}"
    if len(timed) < len(distinct):
        values = " and ".join(sorted(plain(value) for _, value in distinct)[:10])
        plan.problems.append(f"{where}: {name} is given as {values} on {readings[0].date}")
        return None
    adds_up = history.is_total(name)
    plan.notices.append(f"{where}: {name} is the {'sum' if adds_up else 'latest'} of these")
    return sum(timed.values(), Decimal()) if adds_up else timed[max(timed)]
