"""Records as Markdown files. The files are the records: there is no other copy."""

import re
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from datetime import date
from functools import partial
from hashlib import sha256
from pathlib import Path

from filelock import FileLock, Timeout

from surefoot.report_keeper.records.days import Change, Shelf
from surefoot.report_keeper.records.limits import MAX_OVERVIEW_BYTES, MAX_REPORT_BYTES, RecordError
from surefoot.report_keeper.rendering.author import Author, orphaned_charts
from surefoot.report_keeper.rendering.report import write_report
from surefoot.report_keeper.storage.files import cause_of, inside, read_file, set_aside, write_file
from surefoot.report_keeper.storage.index import Listing, index_of
from surefoot.report_keeper.storage.store import Committed
from surefoot.report_keeper.trends.dependence import stamps

_LOCK_SECONDS = 45


class FolderStore:
    def __init__(self, root: Path, user: str | None = None) -> None:
        if not "日报".encode(sys.getfilesystemencoding(), "ignore"):
            raise RecordError("this locale cannot spell the records' file names; set PYTHONUTF8=1")
        self._root = root.absolute() if user is None else inside(root.absolute(), _home(user))

    def verticals(self) -> list[str]:
        with _naming("the records folder"), suppress(FileNotFoundError):
            names = (path.name for path in self._root.iterdir() if path.is_dir())
            return sorted(name for name in names if not name.startswith((".", "@")))
        return []

    def shelf(self, vertical: str) -> Shelf:
        try:
            return self._look(vertical).shelf
        except RecordError as error:
            return Shelf(vertical, problems=(str(error),))

    def commit(self, vertical: str, changes: Mapping[date, Change], author: Author) -> Committed:
        with self._locked():
            listing = self._look(vertical)
            if blocked := listing.shelf.blocked.keys() & changes.keys():
                raise RecordError(listing.shelf.blocked[min(blocked)])
            history = author.history(listing.shelf.after(changes))
            current = stamps(history)

            def write(change: Change) -> None:
                name = listing.names.get(change.date) or author.words.report_name(change.date)
                words, stamp = author.words_of(name), current[change.date]
                edit = partial(
                    write_report, history=history, change=change, words=words, stamp=stamp
                )
                self._edit(f"{vertical}/{name}", edit, MAX_REPORT_BYTES)

            for on, change in changes.items():
                if on in history.days:
                    write(change)
                elif on in listing.names:
                    with _naming(path := f"{vertical}/{listing.names[on]}"):
                        set_aside(inside(self._root, path))

            warnings = []
            for on, stamp in listing.stamps.items():
                if stamp != current.get(on) and on not in changes:
                    try:
                        write(Change(on))
                    except RecordError as error:
                        warnings.append(f"{error}, so its figures are out of date")
            for path in orphaned_charts(author.history(listing.shelf), history):
                with suppress(OSError, RecordError):
                    inside(self._root, path).unlink()
            return Committed(history, warnings)

    def publish(self, author: Author, summary: str = "") -> None:
        with self._locked():
            shelves = [self.shelf(vertical) for vertical in self.verticals()]
            for path, text in author.overviews(shelves, summary, self._read):
                self._replace(path, text)
            for path, text in author.charts(shelves, self._read):
                self._replace(path, text)

    def _look(self, vertical: str) -> Listing:
        with _naming(vertical):
            return index_of(inside(self._root, vertical)).look()

    def _read(self, path: str) -> str:
        with _naming(path):
            return read_file(inside(self._root, path), MAX_OVERVIEW_BYTES)[0]

    def _replace(self, path: str, text: str) -> None:
        self._edit(path, lambda _: text, MAX_OVERVIEW_BYTES)

    def _edit(self, path: str, edit: Callable[[str], str], limit: int) -> None:
        with _naming(path):
            file = inside(self._root, path)
            text, encoding = read_file(file, limit)
            if (edited := edit(text)) != text:
                write_file(file, encoding.encode(edited), limit)

    @contextmanager
    def _locked(self) -> Iterator[None]:
        """One writer at a time, across threads and processes. A killed one leaves no lock."""
        with ExitStack() as stack:
            with _naming("the records folder"):
                self._root.mkdir(parents=True, exist_ok=True)
                lock = FileLock(inside(self._root, ".surefoot.lock"))
                try:
                    stack.enter_context(lock.acquire(_LOCK_SECONDS, poll_interval=0.02))
                except Timeout:
                    raise RecordError(f"another save has held it for {_LOCK_SECONDS} s") from None
            yield


def _home(user: str) -> str:
    """A user's own folder. No vertical starts with @, and the hash survives a loss of case."""
    legible = re.sub(r"[^a-z0-9]+", "-", user.lower())[:32]
    return f"@{legible}-{sha256(user.encode()).hexdigest()[:16]}"


@contextmanager
def _naming(path: str) -> Iterator[None]:
    try:
        yield
    except (OSError, RecordError) as error:
        raise RecordError(f"{path}: {cause_of(error)}") from error
