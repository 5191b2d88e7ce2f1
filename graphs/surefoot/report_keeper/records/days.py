"""One day of one vertical, and a change to it. Both stores merge by the rules here."""

import datetime
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from datetime import date
from decimal import Decimal

from surefoot.report_keeper.records.kinds import Kind, combined, shown
from surefoot.report_keeper.records.metrics import Definitions, usual_kind
from surefoot.report_keeper.records.names import same_metric, split_name
from surefoot.report_keeper.records.units import convert


@dataclass(frozen=True, slots=True)
class Entry:
    """One thing that happened, such as a workout, a meal or a remark."""

    values: Mapping[str, Decimal] = field(default_factory=dict)
    note: str = ""
    time: str = ""
    """This is `HH:MM`, or empty."""

    def __str__(self) -> str:
        values = ", ".join(f"{name} {shown(value)}" for name, value in self.values.items())
        return " · ".join(filter(None, (self.time, values, self.note)))


@dataclass(frozen=True)
class Change:
    date: datetime.date
    values: Mapping[str, Decimal | None] = field(default_factory=dict)
    """Each replaces a metric's value for the whole day, and `None` removes it."""
    assessment: str = ""
    recommendations: str = ""
    """Prose is added after what the day already has."""
    removes_day: bool = False
    adds: tuple[Entry, ...] = ()
    drops: tuple[Entry, ...] = ()
    moved_to: datetime.date | None = None
    """What this change removes has gone to that day, so it is not kept for an undo."""
    restores: bool = False
    """This undoes the day's last removal of values or entries."""
    restores_day: bool = False
    """This change brings back a removed report, so a folder starts from that file's text."""
    listed: tuple[str, ...] = ()
    """These lines join the day's list of replaced values."""
    kinds: Mapping[str, Kind] = field(default_factory=dict)
    """These say how entries combine. A metric that is not here has its usual kind."""
    key: str = ""
    """A day takes a change with this key only once."""
    text: str = ""
    """This is added to the person's own text."""


@dataclass(frozen=True, slots=True)
class Day:
    values: Mapping[str, Decimal] = field(default_factory=dict)
    """Each metric's value for the whole day. It counts, even if a hand edit left entries behind."""
    assessment: str = ""
    recommendations: str = ""
    replaced: tuple[str, ...] = ()
    """This lists what corrections took away, oldest first, each as `name: old → new`."""
    unclear: Mapping[str, str] = field(default_factory=dict)
    """These values were typed by hand and cannot be read."""
    entries: tuple[Entry, ...] = ()
    """A value that was given for the whole day has no entry here. See `History.entries`."""
    removed: tuple[tuple[Entry, ...], ...] = ()
    """This holds what each removal took, oldest first."""
    keys: tuple[str, ...] = ()
    text: str = ""
    """This is what the person wrote in the report, outside its assessment and recommendations."""

    @property
    def prose(self) -> str:
        """Return all of the day's words, the person's own first."""
        notes = (entry.note for entry in self.entries)
        return "\n\n".join(filter(None, (self.text, *notes, self.assessment, self.recommendations)))

    def holds(self, name: str, value: Decimal | None) -> bool:
        """Tell whether setting this metric to `value` would change nothing."""
        unit, spellings = split_name(name).unit, same_metric(name, self.values)
        if same_metric(name, self.unclear):
            return False
        if value is None or not spellings:
            return value is None and not spellings
        return all(self.values[s] == convert(value, unit, split_name(s).unit) for s in spellings)

    def itemized(self, kinds: Mapping[str, Kind], names: Iterable[str] | None = None) -> "Day":
        """Give each of the named values, or all of them, entries that combine to exactly it."""
        day = self
        every = [*self.values, *(name for entry in self.entries for name in entry.values)]
        for name in dict.fromkeys(every if names is None else names):
            own = next(iter(same_metric(name, day.values)), name)
            value, parts = day.values.get(own), _from_entries(own, day.entries, kinds)
            if value != parts:
                whole = () if value is None else (Entry({own: value}),)
                lines = () if parts is None else (_line(own, shown(parts), value),)
                entries = (*whole, *_without(own, day.entries))
                day = replace(day, entries=entries, replaced=day.replaced + lines)
        return day

    def after(self, change: Change) -> "Day":
        if change.key in self.keys:
            return self
        day, taken = replace(self, replaced=self.replaced + change.listed), list[Entry]()
        for name, value in change.values.items():
            if day.holds(name, value):
                continue
            if value is None:
                taken += entries_of(name, day.itemized(change.kinds, [name]).entries)
            day = replace(day._with_value(name, value), entries=_without(name, day.entries))
        for entry in change.drops:
            day = day.itemized(change.kinds, entry.values)
            if entry in day.entries:
                at, line = day.entries.index(entry), f"{entry} → {change.moved_to or '∅'}"
                day = replace(day, replaced=(*day.replaced, " ".join(line.split())))
                day = day._with_entries(day.entries[:at] + day.entries[at + 1 :], entry, change)
                taken.append(entry)
        adds = change.adds
        if change.restores and day.removed:
            day, adds = replace(day, removed=day.removed[:-1]), day.removed[-1] + adds
        for entry in adds:
            day = day.itemized(change.kinds, entry.values)
            day = day._with_entries((*day.entries, entry), entry, change)
        is_undoable = taken and not change.moved_to
        return replace(
            day,
            assessment=_followed_by(day.assessment, change.assessment),
            recommendations=_followed_by(day.recommendations, change.recommendations),
            text=_followed_by(day.text, change.text),
            removed=(*day.removed, tuple(taken)) if is_undoable else day.removed,
            keys=(*day.keys, change.key) if change.key else day.keys,
        )

    def _with_value(self, name: str, value: Decimal | None, *, is_listed: bool = True) -> "Day":
        values, unclear = dict(self.values), dict(self.unclear)
        old = [(other, shown(values[other])) for other in same_metric(name, values)]
        for other, _ in old:
            if other != name or value is None:
                del values[other]
        old = old if is_listed else []
        old += [(other, unclear.pop(other)) for other in same_metric(name, unclear)]
        if value is not None:
            values[name] = value
        lines = tuple(_line(other, text, value) for other, text in old)
        return replace(self, values=values, unclear=unclear, replaced=self.replaced + lines)

    def _with_entries(self, entries: tuple[Entry, ...], touched: Entry, change: Change) -> "Day":
        day = replace(self, entries=entries)
        for name in touched.values:
            day = day._with_value(name, _from_entries(name, entries, change.kinds), is_listed=False)
        return day


def _line(name: str, old: str, new: Decimal | None) -> str:
    return f"{name}: {old} → {'∅' if new is None else shown(new)}"


def _followed_by(old: str, new: str) -> str:
    return old if not new or f"\n\n{new}\n\n" in f"\n\n{old}\n\n" else f"{old}\n\n{new}".lstrip()


def entries_of(name: str, entries: Iterable[Entry]) -> list[Entry]:
    """Return one metric's part of each entry that has it."""
    found = ((entry, other) for entry in entries for other in same_metric(name, entry.values))
    return [Entry({other: entry.values[other]}, time=entry.time) for entry, other in found]


def _without(name: str, entries: Iterable[Entry]) -> tuple[Entry, ...]:
    rest = (
        replace(entry, values={n: v for n, v in entry.values.items() if not same_metric(name, [n])})
        for entry in entries
    )
    return tuple(entry for entry in rest if entry.values or entry.note)


def _from_entries(name: str, entries: Iterable[Entry], kinds: Mapping[str, Kind]) -> Decimal | None:
    own, unit = entries_of(name, entries), split_name(name).unit
    if all(entry.time for entry in own):
        own = _in_order_of_time(own)
    values = [convert(v, split_name(n).unit, unit) for e in own for n, v in e.values.items()]
    stem = split_name(name).folded
    same_stem = (kind for other, kind in kinds.items() if split_name(other).folded == stem)
    kind = kinds.get(name) or next(same_stem, None) or usual_kind(name)
    return combined(kind, values) if values else None


def _in_order_of_time(entries: list[Entry]) -> list[Entry]:
    """Sort by time. One in the small hours comes last if it was added after an evening's."""
    evening = next((at for at, e in enumerate(entries) if e.time >= "18:00"), len(entries))
    late = [entry for entry in entries[evening:] if entry.time < "04:00"]
    return sorted(entries, key=lambda entry: (entry in late, entry.time))


def changed(day: Day | None, change: Change) -> Day | None:
    """Apply a change to a day.

    `None` is a day without a report, and a removal creates no report.
    """
    if change.removes_day:
        return None
    after = (day or Day()).after(change)
    return None if day is None and replace(after, keys=()) == Day() else after


@dataclass(frozen=True, eq=False)
class StoredVertical:
    """A vertical as a store read it. A store returns the same object while nothing has changed."""

    vertical: str
    days: Mapping[date, Day] = field(default_factory=dict)
    problems: tuple[str, ...] = ()
    """Each problem names something that could not be read, with its file and the cause."""
    blocked: Mapping[date, str] = field(default_factory=dict)
    """These days cannot be changed without losing something. Each maps to the reason."""
    definitions: Definitions = field(default_factory=Definitions)

    def after(self, changes: Mapping[date, Change]) -> "StoredVertical":
        days: dict[date, Day | None] = dict(self.days)
        days |= {on: changed(self.days.get(on), change) for on, change in changes.items()}
        return replace(self, days={on: day for on, day in days.items() if day})
