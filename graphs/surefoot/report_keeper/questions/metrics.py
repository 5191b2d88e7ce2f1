"""Finding the metrics that a question names, in any vertical, and their single entries."""

import re
from collections.abc import Sequence
from datetime import date
from decimal import Decimal
from typing import NamedTuple

from surefoot.report_keeper.records.days import Entry, entries_of
from surefoot.report_keeper.records.history import History, Series
from surefoot.report_keeper.records.kinds import TimeOfDay
from surefoot.report_keeper.records.limits import RecordError, quoted
from surefoot.report_keeper.records.names import fold, split_name
from surefoot.report_keeper.records.units import convert

_NAMES_CHARACTERS = 600


class Metric(NamedTuple):
    history: History
    series: Series

    def __str__(self) -> str:
        return f"{self.history.vertical}/{self.series.name}"

    def entry_values(self, on: date, whole: Decimal) -> list[Decimal]:
        """Return the values of a day's entries. A value given for the whole day is one entry."""
        day, name = self.history.days[on], self.series.name
        if len(day.entries) < 2:
            return [whole]
        entries = day.itemized({name: self.series.kind}, [name]).entries
        return self.values_in(entries) or [whole]

    def values_in(self, entries: Sequence[Entry]) -> list[Decimal]:
        """Return this metric's values in the entries, in its own unit."""
        name = self.series.name
        values = [
            convert(value, split_name(spelling).unit, split_name(name).unit)
            for entry in entries_of(name, entries)
            for spelling, value in entry.values.items()
        ]
        if self.series.kind == "time_of_day":
            return [TimeOfDay.at(value * 60) for value in values]
        return values


def every_metric(histories: Sequence[History]) -> list[Metric]:
    return [Metric(history, one) for history in histories for one in history.series.values()]


def find_metrics(histories: Sequence[History], text: str) -> list[Metric]:
    """Find `steps`, `health/steps` or `steps, sleep`. If any name is unknown, return nothing."""
    if found := [Metric(history, one) for history in histories for one in history.named(text)]:
        return found
    if len(names := [name.strip() for name in re.split("[,，、]", text) if name.strip()]) > 1:
        each = [find_metrics(histories, name) for name in names]
        return list(dict.fromkeys(one for some in each for one in some)) if all(each) else []
    vertical, _, name = text.replace(".", "/", "/" not in text).partition("/")
    inside = [history for history in histories if fold(history.vertical) == fold(vertical)]
    return [Metric(history, one) for history in inside for one in history.named(name)]


def no_such_metric(histories: Sequence[History], text: str) -> RecordError:
    known = list(dict.fromkeys(name for history in histories for name in history.series))
    return RecordError(f"there is no metric {quoted(text)}; there are: {name_list(known)}")


def name_list(names: Sequence[str]) -> str:
    """List as many names as fit a short line, and count the rest."""
    room = _NAMES_CHARACTERS
    shown = [name for name in names if (room := room - len(name) - 2) >= 0]
    more = f" and {len(names) - len(shown)} more" if len(shown) < len(names) else ""
    return (", ".join(shown) or "none") + more
