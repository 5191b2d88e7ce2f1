"""The documents of a store: what they are called, and what they say."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date

from surefoot.report_keeper.records.days import Shelf
from surefoot.report_keeper.records.history import History, history_of
from surefoot.report_keeper.records.metrics import Preferences
from surefoot.report_keeper.rendering.charts import chart_path, redraw
from surefoot.report_keeper.rendering.overview import write_overview
from surefoot.report_keeper.rendering.words import WORDS, Language, Words


@dataclass(frozen=True)
class Author:
    today: date
    language: Language = "zh"
    preferences: Preferences = ()

    @property
    def words(self) -> Words:
        return WORDS[self.language]

    def history(self, shelf: Shelf) -> History:
        return history_of(shelf, self.preferences)

    def words_of(self, name: str) -> Words:
        """A report stays in the language that its file name is in."""
        return next((w for w in WORDS.values() if name.endswith(f"{w.report}.md")), self.words)

    def overviews(
        self, shelves: Sequence[Shelf], summary: str, read: Callable[[str], str]
    ) -> Iterator[tuple[str, str]]:
        """The overview's path and text. One in the other language is kept up too, if it exists."""
        histories = [self.history(shelf) for shelf in shelves]
        for words in WORDS.values():
            path = f"{words.overview}.md"
            if (text := read(path)) or words is self.words:
                yield path, write_overview(text, histories, summary, self.today, words)

    def charts(
        self, shelves: Sequence[Shelf], read: Callable[[str], str]
    ) -> Iterator[tuple[str, str]]:
        """The path and text of each chart that is missing or out of date."""
        for shelf in shelves:
            for name, series in self.history(shelf).series.items():
                path = chart_path(shelf.vertical, name)
                if svg := redraw(read(path), series, self.words):
                    yield path, svg


def orphaned_charts(before: History, after: History) -> list[str]:
    return [
        chart_path(before.vertical, name) for name in before.series.keys() - after.series.keys()
    ]
