"""Rendering a store's documents for one day, language and set of metric settings."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date

from surefoot.report_keeper.records.days import StoredVertical
from surefoot.report_keeper.records.history import History, history_of
from surefoot.report_keeper.records.metrics import Preferences
from surefoot.report_keeper.rendering.charts import chart_path, redraw
from surefoot.report_keeper.rendering.overview import write_overview
from surefoot.report_keeper.rendering.words import WORDS, Language, Words


@dataclass(frozen=True)
class Renderer:
    today: date
    language: Language = "zh"
    preferences: Preferences = ()

    @property
    def words(self) -> Words:
        return WORDS[self.language]

    def history(self, stored: StoredVertical) -> History:
        return history_of(stored, self.preferences)

    def words_of(self, name: str) -> Words:
        """A report stays in the language that its file name is in."""
        return next((w for w in WORDS.values() if name.endswith(f"{w.report}.md")), self.words)

    def overviews(
        self, verticals: Sequence[StoredVertical], summary: str, read: Callable[[str], str]
    ) -> Iterator[tuple[str, str]]:
        """Yield the overview's path and text, also in the other language if that file exists."""
        histories = [self.history(stored) for stored in verticals]
        for words in WORDS.values():
            path = f"{words.overview}.md"
            if (text := read(path)) or words is self.words:
                yield path, write_overview(text, histories, summary, self.today, words)

    def charts(
        self, verticals: Sequence[StoredVertical], read: Callable[[str], str]
    ) -> Iterator[tuple[str, str]]:
        """Yield the path and text of each chart that is missing or out of date."""
        for stored in verticals:
            for name, series in self.history(stored).series.items():
                path = chart_path(stored.vertical, name)
                if svg := redraw(read(path), series, self.words):
                    yield path, svg


def orphaned_charts(before: History, after: History) -> list[str]:
    return [
        chart_path(before.vertical, name) for name in before.series.keys() - after.series.keys()
    ]
