"""What importing a sheet would change, worked out before anything is written."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import date
from decimal import Decimal
from functools import partial
from itertools import accumulate, pairwise

from surefoot.quantities import units
from surefoot.quantities.numbers import rounded_if_long
from surefoot.report_keeper.drafts import checked, checked_prose
from surefoot.report_keeper.journal import Journal
from surefoot.report_keeper.records.days import Change, Day, Entry, entries_of
from surefoot.report_keeper.records.history import History
from surefoot.report_keeper.records.kinds import Kind, Pair, TimeOfDay, combined, shown
from surefoot.report_keeper.records.limits import MAX_ENTRIES_A_DAY, RecordError, quoted
from surefoot.report_keeper.records.metrics import MetricSettings, suggested_kind
from surefoot.report_keeper.records.names import (
    checked_name,
    fold,
    guessed_unit,
    same_metric,
    split_name,
)
from surefoot.report_keeper.records.units import symbol_of
from surefoot.report_keeper.sheets.sheet import Item, Value

_DAYS_A_COMMIT = 200  # Other writers get their turn between commits.
_MOST_SAMPLES_A_DAY = 24  # More rows than this, with no text of their own, are not entries.
_STAY = "{} also has entries that are not in the file, which stay"

Definitions = dict[str, dict[str, MetricSettings]]


@dataclass
class Plan:
    changes: dict[str, dict[date, Change]] = field(default_factory=lambda: defaultdict(dict))
    found: Definitions = field(default_factory=lambda: defaultdict(dict))
    """These are the kinds and units that the file showed, by vertical."""
    chosen: Definitions = field(default_factory=lambda: defaultdict(dict))
    """These are the kinds that options gave, by vertical."""
    metrics: dict[str, dict[str, str]] = field(default_factory=lambda: defaultdict(dict))
    """Each column maps to the metrics that it became, and each of them to its kind and unit."""
    values: Counter[str] = field(default_factory=Counter)
    """This counts the values that are `new`, `replaced` and `unchanged`."""
    problems: list[str] = field(default_factory=list)
    notices: Counter[str] = field(default_factory=Counter)
    """This counts the days that each notice is about."""

    def commits(self) -> Iterator[tuple[str, list[Change]]]:
        """Yield the changes in batches, oldest first, so that no report is written twice."""
        for vertical, changes in self.changes.items():
            dates = sorted(changes)
            for at in range(0, len(dates), _DAYS_A_COMMIT):
                yield vertical, [changes[on] for on in dates[at : at + _DAYS_A_COMMIT]]


def plan_import(items: list[Item], journal: Journal) -> Plan:
    plan = Plan()
    verticals = defaultdict(list)
    for item in items:
        verticals[fold(item.vertical)].append(item)
    for own in verticals.values():
        try:
            _plan_vertical(plan, own, journal)
        except RecordError as error:
            plan.problems.append(f"line {own[0].line}: {error}")
    return plan


def _plan_vertical(plan: Plan, items: list[Item], journal: Journal) -> None:
    history, names = _define(plan, items, journal)
    days = defaultdict(list)
    for item in sorted(items, key=lambda item: item.time or 0):
        days[item.date].append(item)
    for on, own in days.items():
        try:
            if on in history.blocked:
                raise RecordError(history.blocked[on])
            if (on - journal.renderer.today).days > 1:  # It may be tomorrow where it was made.
                raise RecordError(f"{on} is in the future")
            whole, entries = _day(plan, own, history, names)
            change = checked(history, _merged(plan, history, on, whole, entries))
        except RecordError as error:
            plan.problems.append(f"line {own[0].line}: {error}")
            continue
        day = history.days.get(on, Day())
        after = day.after(change)
        for name in {*whole, *(name for entry in entries for name in entry.values)}:
            had = same_metric(name, [*day.values, *day.unclear])
            is_same = name not in after.values or day.holds(name, after.values[name])
            plan.values["unchanged" if is_same else "replaced" if had else "new"] += 1
        if after != day:
            plan.changes[history.vertical][on] = change


def _define(plan: Plan, items: list[Item], journal: Journal) -> tuple[History, dict[str, str]]:
    """Find each metric's own name, and return a history that knows its kind and unit."""
    history = journal.history(items[0].vertical)
    found, chosen = plan.found[history.vertical], plan.chosen[history.vertical]
    given: dict[tuple[str, str], list[Value]] = defaultdict(list)
    for value in (value for item in items for value in item.values):
        given[value.column, value.name].append(value)
    names, first_spellings = {}, dict[object, str]()
    for (_, name), values in given.items():
        first = first_spellings.setdefault(split_name(name).identity, name)
        own = names[name] = checked_name(history.own_name(first), "metric")
        metric, basis = history.metric(own), values[0].basis
        kinds = {value.kind for value in values} - {None}
        kind = kinds.pop() if len(kinds) == 1 else None
        if kind == "habit" and any(value.amount not in (0, 1) for value in values):
            kind = "total"
        unit = None if metric.dates or metric.settings.unit else symbol_of(values[0].unit)
        is_known = history.has_chosen_kind(own) or (metric.dates and basis == "cells")
        if basis == "option":
            chosen[own] = MetricSettings(kind=kind, unit=unit)
        elif unit or (kind and not is_known):
            found[own] = MetricSettings(kind=None if is_known else kind, unit=unit)
    history = journal.preview(history.vertical, found | chosen)
    for column, name in given:
        metric = history.metric(names[name])
        needs_unit = metric.kind in ("level", "total", "peak")
        unit = symbol_of(metric.unit) or ("no unit" if needs_unit else None)
        plan.metrics[column][metric.name] = ", ".join(filter(None, (metric.kind, unit)))
    return history, names


def _day(
    plan: Plan, items: list[Item], history: History, names: dict[str, str]
) -> tuple[dict[str, Decimal], list[Entry]]:
    """Turn a day's rows into values for the whole day, and entries."""
    distinct = list({i._replace(line=i.line * (i.time is None)): i for i in items}.values())
    if len(distinct) < len(items):
        plan.notices["a row that repeats another, with the same time, counts once"] += 1
    by_metric: dict[str, list[tuple[Item, Value]]] = defaultdict(list)
    for item in distinct:
        for value in item.values:
            by_metric[names[value.name]].append((item, value))
    notes = list(dict.fromkeys(item.note for item in items if item.note))
    are_samples = len(distinct) > (MAX_ENTRIES_A_DAY if len(notes) > 1 else _MOST_SAMPLES_A_DAY)
    whole: dict[str, Decimal] = {}
    parts: dict[Item, dict[str, Decimal]] = {item: {} for item in distinct}
    for name, given in by_metric.items():
        kind = history.metric(name).kind
        amounts = _amounts(history, name, [value for _, value in given])
        rows = _counted(plan, name, kind, given, amounts)
        is_plain = len(rows) == 1 and not any(item.is_event or item.note for item in rows)
        if is_plain or are_samples:
            whole[name] = combined(kind, list(rows.values()))
        else:
            for item, amount in rows.items():
                parts[item][name] = amount
    if are_samples:
        plan.notices["a day with very many rows keeps its values and notes, not each row"] += 1
        if len(notes) > MAX_ENTRIES_A_DAY:
            raise RecordError(f"a day holds at most {MAX_ENTRIES_A_DAY} notes; --skip their column")
        return whole, [Entry(note=checked_prose(note)) for note in notes]
    entries = [
        Entry(dict(sorted(values.items())), checked_prose(item.note), _clock(item.time))
        for item, values in parts.items()
        if values or item.note
    ]
    return whole, entries


def _clock(seconds: int | None) -> str:
    return "" if seconds is None else shown(TimeOfDay.at(seconds // 60))


def _amounts(history: History, name: str, values: list[Value]) -> list[Decimal]:
    """Convert values to the metric's unit, without rounding."""
    metric, amounts = history.metric(name), []
    for value in values:
        if metric.dates and metric.kind != "pair" and isinstance(value.amount, Pair):
            raise RecordError(f"{name} holds single numbers, not pairs; pass --rename")
        source, target = value.unit or split_name(value.name).unit, metric.unit
        if source and target and source.dimension == target.dimension:
            amounts.append(units.convert(value.amount, source, target))
        else:
            amounts.append(value.amount)
    return amounts


def _counted(
    plan: Plan, name: str, kind: Kind, given: list[tuple[Item, Value]], amounts: list[Decimal]
) -> dict[Item, Decimal]:
    """Choose the rows that count towards a metric's day, and round what each gives."""
    items, (first, value) = [item for item, _ in given], given[0]
    is_exact = all(
        v.is_as_written and x is v.amount for (_, v), x in zip(given, amounts, strict=True)
    )
    stored = partial(_stored, is_exact=is_exact)
    times = {item.time for item in items}
    is_ordered = None not in times and len(times) == len(items)
    is_settled = value.basis == "option" or (first.is_event and kind in ("total", "peak", "habit"))
    if len(items) > 1 and not is_ordered and not is_settled:
        column = quoted(value.column)
        if len(different := {shown(stored(amount)) for amount in amounts}) > 1:
            lines = ", ".join(str(item.line) for item in items[:10])
            plan.problems.append(
                f"lines {lines}: {name} is given as {' and '.join(sorted(different)[:10])} on "
                f"{first.date}; pass --sum {column} to add them, --kind "
                f"{quoted(value.column + '=level')} to take the last, or --split COLUMN"
            )
            return {}
        if kind == "total" or (kind == "level" and not suggested_kind(name, guessed_unit(name))):
            plan.notices[f"equal rows of {name} count once; --sum {column} adds them"] += 1
        items, amounts = items[:1], amounts[:1]
    if len(items) > 1:
        how = {"total": "sum", "peak": "highest", "habit": "highest"}.get(kind, "latest")
        advice = f"; --sum {quoted(value.column)} adds them" * (kind == "level" and not value.kind)
        plan.notices[f"{name} is the {how} of several rows{advice}"] += 1
    if kind != "total" or len(items) == 1:
        return dict(zip(items, map(stored, amounts), strict=True))
    # Rounding the running sum keeps the day's total exact.
    sums = pairwise(map(stored, accumulate(amounts, initial=Decimal())))
    return {item: b - a for item, (a, b) in zip(items, sums, strict=True)}


def _stored(amount: Decimal, *, is_exact: bool) -> Decimal:
    return amount if is_exact or type(amount) is not Decimal else rounded_if_long(amount)


def _merged(
    plan: Plan, history: History, on: date, whole: dict[str, Decimal], entries: list[Entry]
) -> Change:
    """Merge a file's day into the stored one, as a save does.

    The file replaces what the day has of its metrics, except for entries at other times.
    A metric of which the day has all that the file gives stays as it is, with any later additions.
    """
    stored = history.days.get(on, Day()).entries
    added_to = {
        name
        for name, value in whole.items()
        if len(own := entries_of(name, stored)) > 1 and own[0] == Entry({name: value})
    }
    plan.notices.update(_STAY.format(name) for name in added_to)
    whole = {name: value for name, value in whole.items() if name not in added_to}
    if not entries:
        return Change(on, whole)
    day = history.days.get(on, Day()).after(Change(on, whole))
    others, adds = list(day.itemized(history.kinds_of(day.values)).entries), []
    for entry in entries:
        if entry in others:
            others.remove(entry)
        else:
            adds.append(entry)
    times: dict[str, set[str]] = defaultdict(set)
    for entry in entries:
        for name in entry.values:
            times[name].add(entry.time)
    for name in times.keys() - {name for entry in adds for name in entry.values}:
        if entries_of(name, others):
            plan.notices[_STAY.format(name)] += 1
        del times[name]
    drops, notes = [], {entry.note for entry in entries}
    for old in others:
        covered = (name for name, own in times.items() if not old.time or own & {"", old.time})
        stale = {other for name in covered for other in same_metric(name, old.values)}
        if stale:
            drops.append(old)
            stale |= _renamed(old, entries)
            kept = {n: v for n, v in old.values.items() if n not in stale}
            rest = replace(old, values=kept, note="" if old.note in notes else old.note)
            adds += [rest] if rest.values or rest.note else []
    kinds = history.kinds_of(name for entry in (*adds, *drops) for name in entry.values)
    return Change(on, whole, adds=tuple(adds), drops=tuple(drops), kinds=kinds)


def _renamed(old: Entry, entries: list[Entry]) -> set[str]:
    """Find the values that a row now gives under another name, as when its project changed."""
    rows = [entry.values for entry in entries if old.time and entry.time == old.time]
    amounts = [value for row in rows for name, value in row.items() if name not in old.values]
    return {name for name, value in old.values.items() if value in amounts}
