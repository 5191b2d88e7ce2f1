"""One person's records: what the tools and the commands can do with them."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Self

from surefoot.report_keeper.records.days import Change
from surefoot.report_keeper.records.history import History
from surefoot.report_keeper.records.limits import (
    RecordError,
)
from surefoot.report_keeper.records.metrics import MetricSettings
from surefoot.report_keeper.records.names import checked_vertical, fold
from surefoot.report_keeper.records.units import symbol_of
from surefoot.report_keeper.rendering.renderer import Renderer
from surefoot.report_keeper.storage.store import Committed, RecordStore


@dataclass(frozen=True)
class Journal:
    store: RecordStore
    renderer: Renderer

    @contextmanager
    def held(self) -> Iterator[Self]:
        """Return the journal for one save, from its first reading to its last write."""
        with self.store.held() as store:
            yield replace(self, store=store)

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

    def define(self, vertical: str, metrics: Mapping[str, MetricSettings]) -> History:
        """Store the kinds, units or goals that the person chose. `goal=None` clears a goal."""
        vertical = self.history(vertical).vertical
        self.store.define(vertical, "chosen", metrics)
        return self.history(vertical)

    def preview(self, vertical: str, metrics: Mapping[str, MetricSettings]) -> History:
        """Return the history as `define` would leave it, and store nothing."""
        history = self.history(vertical)
        if not metrics:
            return history
        stored = self.store.read_vertical(history.vertical)
        definitions = stored.definitions.with_layer("chosen", metrics)
        return self.renderer.history(replace(stored, definitions=definitions))

    def commit(
        self,
        vertical: str,
        changes: Iterable[Change],
        found: Mapping[str, MetricSettings] | None = None,
    ) -> Committed:
        """Make changes, at most one a day, and store each metric's kind, unit and goal.

        `found` has the kinds and units that the values or their source showed.
        """
        by_day = {change.date: change for change in changes}
        if found:
            self.store.define(vertical, "found", found)
        committed = self.store.commit(vertical, by_day, self.renderer)
        try:
            if unstored := _unstored(committed.history):
                self.store.define(vertical, "found", unstored)
        except RecordError as error:
            committed.warnings.append(f"{error}, so kinds and goals were not stored")
        return committed

    def save(
        self, vertical: str, *changes: Change, found: Mapping[str, MetricSettings] | None = None
    ) -> Committed:
        """Commit, and rebuild the overview. If only the rebuild fails, that is a warning."""
        committed = self.commit(vertical, changes, found)
        try:
            self.store.publish(self.renderer)
        except RecordError as error:
            committed.warnings.append(f"{error}, so the overview is out of date")
        return committed

    def refresh(self, summary: str) -> list[str]:
        """Update whatever hand edits left stale, and warn of each report that cannot be updated."""
        verticals = (history.vertical for history in self.histories() if history.days)
        commits = [self.commit(vertical, ()) for vertical in verticals]
        self.store.publish(self.renderer, summary)
        return [warning for committed in commits for warning in committed.warnings]


def _unstored(history: History) -> dict[str, MetricSettings]:
    """Return what is known of each metric from guesses and settings, where the store lacks it."""
    unstored = {}
    for name, series in history.series.items():
        known = history.settings_of(name, with_chosen=False)
        unit = None if series.kind == "time_of_day" else series.unit
        guesses = MetricSettings(kind=series.kind, unit=known.unit or symbol_of(unit))
        if (settings := guesses.under(known)) != history.definitions.found.get(name):
            unstored[name] = settings
    return unstored
