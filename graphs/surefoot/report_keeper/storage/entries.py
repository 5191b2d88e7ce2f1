"""A change as the platform's store keeps it: an entry that is written once and never altered."""

import datetime
import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import date
from hashlib import sha256
from typing import Any, Literal

from pydantic import BaseModel, Field, ValidationError

from surefoot.report_keeper.records.days import Change, Day, changed
from surefoot.report_keeper.records.kinds import Kind, Pair, TimeOfDay, shown
from surefoot.report_keeper.records.stored_forms import StoredEntry, StoredValue, entry_data


class _Entry(BaseModel):
    format: Literal[1, "1.1"]
    """In format 1, prose replaces the day's. Format 1.1 adds to it, and has more fields."""
    date: datetime.date
    turn: int = Field(ge=1)
    """A writer adds one to the highest turn that it saw for the day, so no clock is needed."""
    values: list[tuple[str, StoredValue | None]]
    """The values are pairs, because PostgreSQL reorders an object's keys."""
    assessment: str = ""
    recommendations: str = ""
    removes_day: bool = False
    adds: list[StoredEntry] = []
    drops: list[StoredEntry] = []
    moved_to: datetime.date | None = None
    restores: bool = False
    listed: list[str] = []
    kinds: dict[str, Kind] = {}
    key: str = ""
    text: str = ""

    def change(self) -> Change:
        return Change(
            self.date,
            dict(self.values),
            self.assessment,
            self.recommendations,
            self.removes_day,
            adds=tuple(one.entry() for one in self.adds),
            drops=tuple(one.entry() for one in self.drops),
            moved_to=self.moved_to,
            restores=self.restores,
            listed=tuple(self.listed),
            kinds=self.kinds,
            key=self.key,
            text=self.text,
        )


@dataclass(frozen=True)
class Ledger:
    """The days that result from replaying some entries in order."""

    keys: frozenset[str]
    days: dict[date, Day]
    turns: dict[date, int]
    problems: tuple[str, ...]
    removed: dict[date, Day]
    """This is each removed day as it last was."""


def entry_for(change: Change, turn: int) -> tuple[str, dict[str, Any]]:
    """Return an entry's key and value.

    The key follows from the value, so writing the entry twice changes nothing.
    """
    later = {
        "adds": list(map(entry_data, change.adds)),
        "drops": list(map(entry_data, change.drops)),
        "moved_to": change.moved_to and change.moved_to.isoformat(),
        "restores": change.restores,
        "listed": list(change.listed),
        "kinds": dict(change.kinds),
        "key": change.key,
        "text": change.text,
    }
    later = {name: given for name, given in later.items() if given}
    is_plain = not any(isinstance(v, TimeOfDay | Pair) for v in change.values.values())
    is_first_format = is_plain and not (later or change.assessment or change.recommendations)
    value = {
        "format": 1 if is_first_format else "1.1",
        "date": change.date.isoformat(),
        "turn": turn,
        "values": [[name, None if v is None else shown(v)] for name, v in change.values.items()],
        "assessment": change.assessment,
        "recommendations": change.recommendations,
        "removes_day": change.removes_day,
        **later,
    }
    return f"{change.date}-{turn:06}-{sha256(json.dumps(value).encode()).hexdigest()[:24]}", value


def replay_entries(vertical: str, items: Mapping[str, Mapping[str, Any]]) -> Ledger:
    entries, problems = [], []
    for key, value in items.items():
        try:
            entries.append((key, _Entry.model_validate(value)))
        except ValidationError as invalid:
            error = invalid.errors()[0]
            problems.append(f"{vertical}/{key}: {'.'.join(map(str, error['loc']))}: {error['msg']}")

    days: dict[date, Day] = {}
    turns, removed = {}, {}
    for _, entry in sorted(entries, key=lambda pair: (pair[1].turn, pair[0])):
        on, before = entry.date, days.pop(entry.date, None)
        turns[on] = entry.turn
        if before and entry.removes_day:
            removed[on] = before
        if before and entry.format == 1 and (entry.assessment or entry.recommendations):
            before = replace(
                before,
                assessment=entry.assessment or before.assessment,
                recommendations=entry.recommendations or before.recommendations,
            )
        if day := changed(before, entry.change()):
            days[on] = day
    return Ledger(frozenset(items), days, turns, tuple(sorted(problems)), removed)
