"""What the keeper asks of a store. Every method blocks, so call it off the event loop."""

from collections.abc import Mapping
from datetime import date
from typing import Protocol

from surefoot.report_keeper.records.days import Change, Shelf
from surefoot.report_keeper.rendering.author import Author


class RecordStore(Protocol):
    def verticals(self) -> list[str]:
        """Their names, sorted."""

    def shelf(self, vertical: str) -> Shelf:
        """A vertical's records as they are now. One that does not exist is empty."""

    def blocked(self, vertical: str) -> dict[date, str]:
        """The days that cannot be changed without loss, and why."""

    def commit(self, vertical: str, changes: Mapping[date, Change], author: Author) -> list[str]:
        """Make the changes, and update each report whose figures they touch.

        Raises if a change could not be made. Returns a warning for each other report that could
        not be updated.
        """

    def publish(self, author: Author, summary: str = "") -> None:
        """Rebuild the overview and its charts. An empty `summary` keeps the last one."""
