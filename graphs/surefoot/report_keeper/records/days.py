"""One day of one vertical, and a change to it. Both stores merge by the rules here."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import date
from decimal import Decimal

from surefoot.quantities.numbers import plain
from surefoot.report_keeper.records.names import same_metric, split_name
from surefoot.report_keeper.records.units import convert


@dataclass(frozen=True)
class Change:
    date: date
    values: Mapping[str, Decimal | None] = field(default_factory=dict)
    """`None` removes a metric's value. Metrics that are not named stay."""
    assessment: str = ""
    recommendations: str = ""
    removes_day: bool = False


@dataclass(frozen=True, slots=True)
class Day:
    values: Mapping[str, Decimal] = field(default_factory=dict)
    assessment: str = ""
    recommendations: str = ""
    replaced: tuple[str, ...] = ()
    """This lists what corrections took away, oldest first, each as `name: old → new`."""
    unclear: Mapping[str, str] = field(default_factory=dict)
    """These values were typed by hand and cannot be read."""

    def holds(self, name: str, value: Decimal | None) -> bool:
        """Tell whether setting this metric to `value` would change nothing."""
        unit, spellings = split_name(name).unit, same_metric(name, self.values)
        if same_metric(name, self.unclear):
            return False
        if value is None or not spellings:
            return value is None and not spellings
        return all(self.values[s] == convert(value, unit, split_name(s).unit) for s in spellings)

    def after(self, change: Change) -> "Day":
        values, unclear, replaced = dict(self.values), dict(self.unclear), list(self.replaced)
        for name, value in change.values.items():
            if self.holds(name, value):
                continue
            old = [(other, plain(values[other])) for other in same_metric(name, values)]
            for other, _ in old:
                if other != name or value is None:
                    del values[other]
            old += [(other, unclear.pop(other)) for other in same_metric(name, unclear)]
            new = "∅" if value is None else plain(value)
            replaced += [f"{other}: {text} → {new}" for other, text in old]
            if value is not None:
                values[name] = value
        return Day(
            values,
            change.assessment or self.assessment,
            change.recommendations or self.recommendations,
            tuple(replaced),
            unclear,
        )


def changed(day: Day | None, change: Change) -> Day | None:
    """Apply a change to a day.

    `None` is a day without a report, and a removal creates no report.
    """
    if change.removes_day:
        return None
    after = (day or Day()).after(change)
    return None if day is None and after == Day() else after


@dataclass(frozen=True, eq=False)
class StoredVertical:
    """A vertical as a store read it. A store returns the same object while nothing has changed."""

    vertical: str
    days: Mapping[date, Day] = field(default_factory=dict)
    problems: tuple[str, ...] = ()
    """Each problem names something that could not be read, with its file and the cause."""
    blocked: Mapping[date, str] = field(default_factory=dict)
    """These days cannot be changed without losing something. Each maps to the reason."""

    def after(self, changes: Mapping[date, Change]) -> "StoredVertical":
        days: dict[date, Day | None] = dict(self.days)
        days |= {on: changed(self.days.get(on), change) for on, change in changes.items()}
        return replace(self, days={on: day for on, day in days.items() if day})
