"""A change as the platform's store keeps it: an entry that is written once and never altered."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from hashlib import sha256
from typing import Any, Literal

from pydantic import BaseModel, Field, ValidationError

from surefoot.quantities.numbers import plain
from surefoot.report_keeper.records.days import Change, Day, changed


class _Entry(BaseModel):
    format: Literal[1]
    date: date
    turn: int = Field(ge=1)
    """A writer adds one to the highest turn that it saw for the day, so no clock is needed."""
    values: list[tuple[str, Decimal | None]]
    """The values are pairs, because PostgreSQL reorders an object's keys."""
    assessment: str = ""
    recommendations: str = ""
    removes_day: bool = False


@dataclass(frozen=True)
class Ledger:
    """The days that result from replaying some entries in order."""

    keys: frozenset[str]
    days: dict[date, Day]
    turns: dict[date, int]
    problems: tuple[str, ...]


def entry_for(change: Change, turn: int) -> tuple[str, dict[str, Any]]:
    """Return an entry's key and value.

    The key follows from the value, so writing the entry twice changes nothing.
    """
    value = {
        "format": 1,
        "date": change.date.isoformat(),
        "turn": turn,
        "values": [[name, None if v is None else plain(v)] for name, v in change.values.items()],
        "assessment": change.assessment,
        "recommendations": change.recommendations,
        "removes_day": change.removes_day,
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
    turns = {}
    for _, entry in sorted(entries, key=lambda pair: (pair[1].turn, pair[0])):
        on, prose = entry.date, (entry.assessment, entry.recommendations)
        change = Change(on, dict(entry.values), *prose, removes_day=entry.removes_day)
        turns[on] = entry.turn
        if day := changed(days.pop(on, None), change):
            days[on] = day
    return Ledger(frozenset(items), days, turns, tuple(sorted(problems)))
