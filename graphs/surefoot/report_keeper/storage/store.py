"""What the keeper asks of a store. Every method blocks, so call it off the event loop."""

from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager
from datetime import date
from typing import NamedTuple, Protocol

from surefoot.report_keeper.records.days import Change, Day, StoredVertical
from surefoot.report_keeper.records.history import History
from surefoot.report_keeper.records.metrics import Layer, MetricSettings
from surefoot.report_keeper.rendering.renderer import Renderer


class Committed(NamedTuple):
    history: History
    warnings: list[str]
    """There is a warning for each other document that could not be brought up to date."""


class RecordStore(Protocol):
    def verticals(self) -> list[str]:
        """Return the names of the verticals, sorted."""

    def read_vertical(self, vertical: str) -> StoredVertical:
        """Read a vertical's records as they are now. One that does not exist is empty."""

    def held(self) -> AbstractContextManager["RecordStore"]:
        """Return the store for one short piece of work that reads and then writes."""

    def commit(
        self, vertical: str, changes: Mapping[date, Change], renderer: Renderer
    ) -> Committed:
        """Make the changes or raise, then update each report whose figures they touch."""

    def define(self, vertical: str, layer: Layer, metrics: Mapping[str, MetricSettings]) -> None:
        """Store kinds, units and goals, over those that the layer has for the same metrics."""

    def removed_day(self, vertical: str, on: date) -> Day | None:
        """Return a day as it was when it was last removed."""

    def document(self, path: str) -> str:
        """Read one document, such as the overview. One that does not exist is empty."""

    def documents(self, renderer: Renderer) -> Iterator[tuple[str, bytes]]:
        """Yield the path and content of each file that a folder with these records would hold."""

    def publish(self, renderer: Renderer, summary: str = "") -> None:
        """Rebuild the overview and its charts. An empty `summary` keeps the last one."""
