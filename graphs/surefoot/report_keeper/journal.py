"""One person's records: what the tools and the commands can do with them."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from decimal import Decimal

from surefoot.report_keeper.records.days import Change, changed
from surefoot.report_keeper.records.history import History
from surefoot.report_keeper.records.limits import (
    MAX_METRICS_A_DAY,
    MAX_PROSE_CHARS,
    RecordError,
    quoted,
)
from surefoot.report_keeper.records.names import checked_name, checked_vertical, fold, is_one_metric
from surefoot.report_keeper.records.values import read_value
from surefoot.report_keeper.rendering.renderer import Renderer
from surefoot.report_keeper.storage.store import Committed, RecordStore

_UNSTORABLE = re.compile("[\x00-\x08\x0e-\x1f\x7f\ud800-\udfff]")


@dataclass(frozen=True)
class Journal:
    store: RecordStore
    renderer: Renderer

    def history(self, vertical: str) -> History:
        """Return a vertical's history, whatever case or spacing its name is given in."""
        names = self.store.verticals()
        if vertical not in names:
            vertical = checked_vertical(vertical)
            vertical = next((name for name in names if fold(name) == fold(vertical)), vertical)
        return self.renderer.history(self.store.read_vertical(vertical))

    def histories(self) -> list[History]:
        found = (
            self.renderer.history(self.store.read_vertical(name)) for name in self.store.verticals()
        )
        return [history for history in found if history.days or history.problems]

    def save(self, vertical: str, change: Change) -> Committed:
        """Make a change and rebuild the overview. If only the rebuild fails, that is a warning."""
        committed = self.store.commit(vertical, {change.date: change}, self.renderer)
        try:
            self.store.publish(self.renderer)
        except RecordError as error:
            committed.warnings.append(f"{error}, so the overview is out of date")
        return committed

    def refresh(self, summary: str) -> list[str]:
        """Update whatever hand edits left stale, and warn of each report that cannot be updated."""
        verticals = (history.vertical for history in self.histories() if history.days)
        commits = [self.store.commit(vertical, {}, self.renderer) for vertical in verticals]
        self.store.publish(self.renderer, summary)
        return [warning for committed in commits for warning in committed.warnings]


def draft_change(
    history: History,
    on: date,
    metrics: Mapping[str, object],
    assessment: str = "",
    recommendations: str = "",
) -> Change:
    """Validate a change, and put each value under the vertical's own name and unit for it."""
    _check_count(len(metrics))
    values: dict[str, Decimal] = {}
    for key, given in metrics.items():
        key = checked_name(key.rstrip(": "), "metric")
        try:
            measurement = read_value(key, "" if given is None else str(given))
        except RecordError as error:
            raise RecordError(f"{quoted(key)}: {error}") from None
        if measurement:
            name, value = history.in_own_unit(measurement)
            if duplicates := [other for other in values if is_one_metric(name, other)]:
                raise RecordError(f"{duplicates[0]} is given twice; give it once, in any unit")
            values[checked_name(name, "metric")] = value
    change = Change(on, values, checked_prose(assessment), checked_prose(recommendations))
    if day := changed(history.days.get(on), change):
        _check_count(len(day.values))
    return change


def checked_prose(text: str) -> str:
    if len(text) > MAX_PROSE_CHARS:
        raise RecordError(
            f"a text of {len(text):,} characters is over the limit of {MAX_PROSE_CHARS:,}"
        )
    lines = _UNSTORABLE.sub("\ufffd", text).strip().splitlines()
    return re.sub(r"\n{3,}", "\n\n", "\n".join(lines))


def _check_count(count: int) -> None:
    if count > MAX_METRICS_A_DAY:
        raise RecordError(f"{count} metrics is over the limit of {MAX_METRICS_A_DAY} a day")
