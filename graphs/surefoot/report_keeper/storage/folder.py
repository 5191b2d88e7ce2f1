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

from surefoot.report_keeper.notes.reader import read_note
from surefoot.report_keeper.records.days import Change, Day, StoredVertical
from surefoot.report_keeper.records.limits import MAX_OVERVIEW_BYTES, MAX_REPORT_BYTES, RecordError
from surefoot.report_keeper.records.metrics import Layer, MetricSettings
from surefoot.report_keeper.rendering.renderer import Renderer, orphaned_charts
from surefoot.report_keeper.rendering.report import write_report
from surefoot.report_keeper.storage.files import (
    cause_of,
    inside,
    last_removed,
    move_to_removed,
    read_file,
    write_file,
)
from surefoot.report_keeper.storage.index import (
    DEFINITIONS,
    Listing,
    index_of,
    is_report_of,
    read_definitions,
)
from surefoot.report_keeper.storage.store import Committed
from surefoot.report_keeper.trends.staleness import stamps

_LOCK_SECONDS = 45


class FolderStore:
    def __init__(self, root: Path, user: str | None = None) -> None:
        if not "日报".encode(sys.getfilesystemencoding(), "ignore"):
            raise RecordError("this locale cannot spell the records' file names; set PYTHONUTF8=1")
        self._root = (
            root.absolute() if user is None else inside(root.absolute(), _user_folder(user))
        )

    def verticals(self) -> list[str]:
        with _errors_about("the records folder"), suppress(FileNotFoundError):
            names = (path.name for path in self._root.iterdir() if path.is_dir())
            return sorted(name for name in names if not name.startswith((".", "@")))
        return []

    def read_vertical(self, vertical: str) -> StoredVertical:
        try:
            return self._listing(vertical).stored
        except RecordError as error:
            return StoredVertical(vertical, problems=(str(error),))

    def define(self, vertical: str, layer: Layer, metrics: Mapping[str, MetricSettings]) -> None:
        path = f"{vertical}/{DEFINITIONS}"
        with self._locked():
            with _errors_about(path):
                if isinstance(known := read_definitions(inside(self._root, vertical)), str):
                    raise RecordError(known)
            merged = known.with_layer(layer, metrics)
            self._replace(path, merged.model_dump_json(indent=2, exclude_unset=True) + "\n")

    def removed_day(self, vertical: str, on: date) -> Day | None:
        with _errors_about(f"{vertical}/{on}"):
            text = self._removed_text(vertical, on)
            return read_note(text, on).day if text else None

    def commit(
        self, vertical: str, changes: Mapping[date, Change], renderer: Renderer
    ) -> Committed:
        with self._locked():
            listing = self._listing(vertical)
            if blocked := listing.stored.blocked.keys() & changes.keys():
                raise RecordError(listing.stored.blocked[min(blocked)])
            history = renderer.history(listing.stored.after(changes))
            current = stamps(history)

            def write(change: Change) -> None:
                name = listing.names.get(change.date) or renderer.words.report_name(change.date)
                words, stamp = renderer.words_of(name), current[change.date]

                def edit(text: str) -> str:
                    if change.restores_day and not text:
                        text = self._removed_text(vertical, change.date)
                    return write_report(text, history, change, words, stamp)

                self._edit(f"{vertical}/{name}", edit, MAX_REPORT_BYTES)

            for on, change in changes.items():
                if on in history.days:
                    write(change)
                elif on in listing.names:
                    with _errors_about(path := f"{vertical}/{listing.names[on]}"):
                        move_to_removed(inside(self._root, path))

            warnings = []
            for on, stamp in listing.stamps.items():
                if stamp != current.get(on) and on not in changes:
                    try:
                        write(Change(on))
                    except RecordError as error:
                        warnings.append(f"{error}, so its figures are out of date")
            for path in orphaned_charts(renderer.history(listing.stored), history):
                with suppress(OSError, RecordError):
                    inside(self._root, path).unlink()
            return Committed(history, warnings)

    def publish(self, renderer: Renderer, summary: str = "") -> None:
        with self._locked():
            verticals = [self.read_vertical(name) for name in self.verticals()]
            for path, text in renderer.overviews(verticals, summary, self._read):
                self._replace(path, text)
            for path, text in renderer.charts(verticals, self._read):
                self._replace(path, text)

    def _listing(self, vertical: str) -> Listing:
        with _errors_about(vertical):
            return index_of(inside(self._root, vertical)).listing()

    def _removed_text(self, vertical: str, on: date) -> str:
        path = last_removed(inside(self._root, vertical), partial(is_report_of, on))
        return read_file(path, MAX_REPORT_BYTES)[0] if path else ""

    def _read(self, path: str) -> str:
        with _errors_about(path):
            return read_file(inside(self._root, path), MAX_OVERVIEW_BYTES)[0]

    def _replace(self, path: str, text: str) -> None:
        self._edit(path, lambda _: text, MAX_OVERVIEW_BYTES)

    def _edit(self, path: str, edit: Callable[[str], str], limit: int) -> None:
        with _errors_about(path):
            file = inside(self._root, path)
            text, encoding = read_file(file, limit)
            if (edited := edit(text)) != text:
                write_file(file, encoding.encode(edited), limit)

    @contextmanager
    def _locked(self) -> Iterator[None]:
        """Admit one writer at a time, across threads and processes. A killed one leaves no lock."""
        with ExitStack() as stack:
            with _errors_about("the records folder"):
                self._root.mkdir(parents=True, exist_ok=True)
                lock = FileLock(inside(self._root, ".surefoot.lock"))
                try:
                    stack.enter_context(lock.acquire(_LOCK_SECONDS, poll_interval=0.02))
                except Timeout:
                    raise RecordError(f"another save has held it for {_LOCK_SECONDS} s") from None
            yield


def _user_folder(user: str) -> str:
    """Name a user's own folder.

    No vertical starts with @, and the hash tells users apart on a file system that ignores case.
    """
    legible = re.sub(r"[^a-z0-9]+", "-", user.lower())[:32]
    return f"@{legible}-{sha256(user.encode()).hexdigest()[:16]}"


@contextmanager
def _errors_about(path: str) -> Iterator[None]:
    try:
        yield
    except (OSError, RecordError) as error:
        raise RecordError(f"{path}: {cause_of(error)}") from error
