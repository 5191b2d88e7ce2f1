"""Turning what someone gave into checked changes, under a vertical's own names and units."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from datetime import date
from decimal import Decimal
from hashlib import sha256
from typing import NamedTuple, get_args

from surefoot.quantities.text import normalized
from surefoot.quantities.units import UNITS
from surefoot.report_keeper.records.days import Change, Day, Entry, changed, entries_of
from surefoot.report_keeper.records.history import History, Series
from surefoot.report_keeper.records.kinds import Kind, Pair, TimeOfDay, parts_of, shown
from surefoot.report_keeper.records.limits import (
    MAX_ENTRIES_A_DAY,
    MAX_METRICS_A_DAY,
    MAX_PROSE_CHARS,
    RecordError,
    quoted,
)
from surefoot.report_keeper.records.metrics import GoalType, MetricSettings, suggested_kind
from surefoot.report_keeper.records.names import (
    checked_name,
    is_one_metric,
    same_metric,
    split_name,
)
from surefoot.report_keeper.records.units import any_unit, convert, symbol_of
from surefoot.report_keeper.records.values import Measurement, Reading, read_as

_UNSTORABLE = re.compile("[\x00-\x08\x0e-\x1f\x7f\ud800-\udfff]")
_GOAL_TYPES: dict[GoalType, str] = {
    "at_most": r"at.most|not? (?:more than|later than|over|above)|(?<!no )(?<!not )(?:less than"
    r"|fewer than|under|below)|up to|or less|before|\bby\b|\bmax(?:imum)?\b"
    r"|<=?|≤|不(?:超过|[高多晚]于)|(?<!不)[低少小]于|最多|至多|以内|以下|之?前",
    "at_least": r"at.least|not? (?:less than|fewer than|under|below)|more than|or more|over|above"
    r"|after|^min(?:imum)?\b|>=?|≥|至少|不[低少小]于|[高多大]于|超过|以上",
    "target": r"target|目标|=",
}
_WEEKLY = re.compile(r"(?:\b(?:a|per|each|every) |/ ?)week|weekly|每周|一周")
_DAILY = re.compile(r"(?:\b(?:a|per|each|every) |/ ?)(?:day|night)|daily|每[天日]|\bdays\b|天$")
_ROUND_THOUSANDS = re.compile(r"(?<=\d),(?=\d00(?!\d))")  # A goal of 8,000 is never 8.
_ANOTHER = re.compile(r"^(?:another|plus|再加?|又) ?(.+)|^(.+?) more( .+)?$", re.IGNORECASE)
_THOUSANDS = re.compile(r"(?<=[1-9]),(?=\d{3}(?!\d))|(?<=\d0),(?=\d{3}(?!\d))")
_STEPS = re.compile(r"steps|步数", re.IGNORECASE)
_HOTTEST_CELSIUS = 50


class Draft(NamedTuple):
    change: Change
    shown_by_values: dict[str, MetricSettings]
    """These are the kinds and units that the values showed, as "yes" shows a habit."""


def draft(
    history: History, on: date, metrics: Mapping[str, object], note: str = "", time: str = ""
) -> Draft:
    """Draft a save. A value replaces the day's, unless it starts with + or has a `time`."""
    _check_count(len(metrics))
    day, note = history.days.get(on, Day()), checked_prose(note)
    if time:
        at = read_as("time", time, kind="time_of_day")
        time = shown(at.value) if at else ""
    whole: dict[str, Decimal] = {}
    part: dict[str, Decimal] = {}
    learned, any_adds = {}, False
    for key, given in metrics.items():
        text = shown(given) if isinstance(given, Decimal) else "" if given is None else str(given)
        text = _ANOTHER.sub(r"+\1\2\3", text)
        if not (reading := _read(history, key, text)):
            continue
        name, value, _, unit = reading
        if duplicates := [other for other in (*whole, *part) if is_one_metric(name, other)]:
            raise RecordError(f"{duplicates[0]} is given twice; give it once, in any unit")
        adds = normalized(text).startswith("+")
        if (kind := _kind_shown(history, reading, adds=adds)) or unit:
            learned[name] = MetricSettings(kind=kind, unit=symbol_of(unit))
        if adds and not kind:
            _check_is_a_reading(history.metric(name), on, value)
        is_first_with_note = bool(note) and day.holds(name, None)
        (part if adds or time or is_first_with_note else whole)[name] = value
        any_adds |= adds

    entry = Entry(dict(sorted(part.items())), note, time)
    drops: tuple[Entry, ...] = ()
    if time and not any_adds:  # The same metrics at the same time are a correction.
        drops = tuple(e for e in day.entries if e.time == time and e.values.keys() & part.keys())
        for old in drops:
            entry = Entry({**old.values, **entry.values}, entry.note or old.note, time)
    is_repeat = not any_adds and (
        entry in day.entries or (not part and any(note == e.note for e in day.entries))
    )
    change = Change(on, whole)
    if (part or note) and not is_repeat:
        kinds = history.kinds_of(entry.values) | {n: s.kind for n, s in learned.items() if s.kind}
        change = replace(change, adds=(entry,), drops=drops, kinds=kinds)
    return Draft(checked(history, change), learned)


def draft_change(history: History, on: date, metrics: Mapping[str, object]) -> Change:
    return draft(history, on, metrics).change


def draft_entries(history: History, on: date, entries: Iterable[Entry]) -> Change:
    """Draft adding entries to a day, but for those that it has, so that an import can be repeated.

    Each value is in the unit that its name ends in. Equal entries count as often as they are given.
    """
    known, adds = history.entries(on), []
    for given in entries:
        values = (
            history.in_own_unit(Measurement(checked_name(name, "metric"), value))
            for name, value in given.values.items()
        )
        entry = Entry(dict(sorted(values)), checked_prose(given.note), given.time)
        if entry in known:
            known.remove(entry)
        else:
            adds.append(entry)
    kinds = history.kinds_of(name for entry in adds for name in entry.values)
    return checked(history, Change(on, adds=tuple(adds), kinds=kinds))


def removing(
    history: History, on: date, metric: str | None, number: int | None, to: date | None, key: str
) -> list[Change]:
    """Draft removing an entry, a metric or a day, or moving it `to` another day.

    The arrival comes first, so that a crash between the two writes loses nothing.
    """
    if not (day := history.days.get(on)):
        return []
    name = None if metric is None else history.own_name(metric)
    kinds, entries = history.kinds_of(day.values), history.entries(on)
    if number is not None:
        if number < 0 and name:
            entries = [entry for entry in entries if same_metric(name, entry.values)]
        if not 0 < abs(number) <= len(entries):
            return []
        taken: tuple[Entry, ...] = (entries[number - (number > 0)],)
        removal = Change(on, drops=taken, kinds=kinds, moved_to=to, key=key)
    elif name:
        if day.holds(name, None):
            return []
        taken = tuple(entries_of(name, entries))
        removal = Change(on, {name: None}, kinds=kinds, moved_to=to, key=key if to else "")
    else:
        removal = Change(on, removes_day=True)
        if not to:
            return [removal]
        listed = (*day.replaced, f"{_label(on, day)} → {to}")
        return [replace(_arrival(history, to, day), listed=listed, key=key), removal]
    if not to:
        return [removal]
    return [checked(history, Change(to, adds=taken, kinds=kinds, key=key)), removal]


def undoing(history: History, on: date, removed_day: Day | None, key: str) -> list[Change]:
    """Draft undoing the day's last removal of values, or else the removal of the day itself."""
    day = history.days.get(on, Day())
    if day.removed:
        kinds = history.kinds_of(name for entry in day.removed[-1] for name in entry.values)
        return [Change(on, restores=True, kinds=kinds, key=key)]
    if not removed_day:
        return []
    label = _label(on, removed_day)
    for other, there in history.days.items():
        if other != on and f"{label} → {other}" in there.replaced:
            raise RecordError(f"{on} was moved to {other}, not removed; move it back instead")
    change = _arrival(history, on, removed_day)
    # The key follows from what is brought back, so that it comes back only once.
    content = repr((list(map(str, change.adds)), removed_day.assessment, removed_day.keys))
    change = replace(change, restores_day=True, key=sha256(content.encode()).hexdigest()[:12])
    return [] if change.key in day.keys else [change]


def _label(on: date, day: Day) -> str:
    return f"{on} {Entry(day.values)}".strip()


def _arrival(history: History, on: date, day: Day) -> Change:
    kinds = history.kinds_of(day.values)
    prose, adds = (day.assessment, day.recommendations), day.itemized(kinds).entries
    change = Change(on, {}, *prose, adds=adds, kinds=kinds, listed=day.replaced, text=day.text)
    return checked(history, change)


def read_goal(history: History, key: str, text: str) -> tuple[str, MetricSettings]:
    """Read a goal such as "at most 2000 kcal" or "at least 3 a week". A blank clears it."""
    rest, weekly = _WEEKLY.subn(" ", _ROUND_THOUSANDS.sub("", normalized(text)))
    rest, goal_type = _DAILY.sub(" ", rest).strip(), None
    for candidate, words in _GOAL_TYPES.items():
        if not goal_type and re.search(words, rest):
            rest, goal_type = re.sub(words, " ", rest), candidate
    if not (reading := _read(history, key, rest.strip())):
        return history.own_name(checked_name(key, "metric")), MetricSettings(goal=None)
    unit = reading.unit or history.metric(reading.name).unit
    first, *second = map(float, parts_of(reading.value))
    return reading.name, MetricSettings(
        goal=first,
        second_goal=second[0] if second else None,
        goal_type=goal_type,
        goal_period="week" if weekly else "day",
        unit=symbol_of(unit),
        kind=reading.kind if isinstance(reading.value, TimeOfDay | Pair) else None,
    )


def read_kind(history: History, key: str, text: str) -> tuple[str, MetricSettings]:
    """Read a kind, a unit or both, such as "level bpm"."""
    words = normalized(text).replace("time of day", "time_of_day").replace(",", " ")
    first, _, rest = words.partition(" ")
    kinds: dict[str, Kind] = {kind: kind for kind in get_args(Kind)} | {"time": "time_of_day"}
    spelling = (rest if first in kinds else words).strip()
    if not words or (spelling and not any_unit(spelling)):
        known = ", ".join(get_args(Kind))
        raise RecordError(f"{quoted(text)} is not a kind ({known}) or a known unit")
    name = history.own_name(checked_name(key, "metric"))
    return name, MetricSettings(kind=kinds.get(first), unit=spelling or None)


def checked(history: History, change: Change) -> Change:
    if day := changed(history.days.get(change.date), change):
        _check_count(len(day.values))
        if change.adds and len(day.entries) > MAX_ENTRIES_A_DAY:
            raise RecordError(f"a day holds at most {MAX_ENTRIES_A_DAY} entries")
    return change


def checked_prose(text: str) -> str:
    if len(text) > MAX_PROSE_CHARS:
        raise RecordError(
            f"a text of {len(text):,} characters is over the limit of {MAX_PROSE_CHARS:,}"
        )
    lines = _UNSTORABLE.sub("\ufffd", text).strip().splitlines()
    return re.sub(r"\n{3,}", "\n\n", "\n".join(lines))


def _read(history: History, key: str, text: str) -> Reading | None:
    """Read a value into its metric's own name and unit. `unit` is set if the value settled it."""
    key = checked_name(key.rstrip(": "), "metric")
    known = history.named(key)
    metric = known[0] if len(known) == 1 else history.metric(key)
    # A name's ending says what unit a bare number is in, unless the metric overrules that ending.
    ending, unit = split_name(key).unit, metric.unit
    if not unit or (ending and ending.dimension == unit.dimension):
        unit = None
    try:
        kind = metric.kind if metric.dates or metric.settings.kind else None
        may_overrule = not history.has_chosen_unit(key)
        if _is_in_thousands(metric):
            text = _THOUSANDS.sub("", text)
        reading = read_as(key, text, kind=kind, unit=unit, may_overrule=may_overrule)
        if reading and metric.dates and metric.kind != "pair" and isinstance(reading.value, Pair):
            raise RecordError(f"{quoted(text)} is a pair, but this metric holds single numbers")
    except RecordError as error:
        raise RecordError(f"{quoted(key)}: {error}") from None
    if not reading:
        return None
    if unit:
        return reading._replace(name=metric.name)
    name, value = history.in_own_unit(Measurement(reading.name, reading.value))
    settled = reading.unit
    if settled and settled.dimension == "temperature" and not ending:
        is_hot = metric.values and metric.values[-1] > _HOTTEST_CELSIUS
        settled = UNITS["fahrenheit" if is_hot else "celsius"]
        value = convert(value, reading.unit, settled)
    return Reading(checked_name(name, "metric"), value, reading.kind, settled)


def _is_in_thousands(metric: Series) -> bool:
    """Tell whether "3,200" can only be thousands: nobody eats 3.200 kcal or walks 8.500 steps."""
    unit = metric.unit
    return unit.symbol in ("kcal", "kj", "ml") if unit else bool(_STEPS.search(metric.name))


def _kind_shown(history: History, reading: Reading, *, adds: bool) -> Kind | None:
    """Return the kind that a value shows its metric to have, if that improves on the guess."""
    name, metric = reading.name, history.metric(reading.name)
    if history.has_chosen_kind(name):
        return None
    if reading.unit:
        return suggested_kind(name, reading.unit)
    if metric.kind == "habit" and reading.value not in (0, 1):
        return "total"
    if metric.dates and metric.kind != "level":
        return None
    may_add_up = suggested_kind(name, metric.unit) in (None, "total")
    is_a_sum = adds and metric.kind == "level" and may_add_up
    return reading.kind or ("total" if is_a_sum else None)


def _check_is_a_reading(metric: Series, on: date, value: Decimal) -> None:
    """Refuse "+0.5" for a weight of 72, which is a change and not one more reading."""
    known = metric.values[metric.span(date.min, on)]
    if metric.kind in ("level", "rating") and known and 2 * value <= known[-1]:
        raise RecordError(
            f"{metric.name} is a {metric.kind}, last {shown(known[-1])}, so + does not add to it: "
            "give the new reading itself, or set its kind to total"
        )


def _check_count(count: int) -> None:
    if count > MAX_METRICS_A_DAY:
        raise RecordError(f"{count} metrics is over the limit of {MAX_METRICS_A_DAY} a day")
