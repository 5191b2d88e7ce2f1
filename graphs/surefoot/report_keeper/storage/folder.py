"""Records as Markdown files. The files are the records: there is no other copy."""

import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from copy import copy
from datetime import date
from hashlib import sha256
from pathlib import Path
from typing import Self

from filelock import FileLock, Timeout

from surefoot.report_keeper.notes.reader import read_note
from surefoot.report_keeper.notes.writer import set_values
from surefoot.report_keeper.records.days import Change, Day, StoredVertical
from surefoot.report_keeper.records.limits import MAX_OVERVIEW_BYTES, MAX_REPORT_BYTES, RecordError
from surefoot.report_keeper.records.metrics import Layer, MetricSettings
from surefoot.report_keeper.records.names import is_one_metric, same_metric
from surefoot.report_keeper.rendering.renderer import Renderer, orphaned_charts
from surefoot.report_keeper.rendering.report import write_report
from surefoot.report_keeper.storage.files import (
    cause_of,
    entries_of,
    inside,
    last_removed,
    move_to_removed,
    read_file,
    write_file,
)
from surefoot.report_keeper.storage.index import (
    DEFINITIONS,
    Index,
    Listing,
    index_of,
    read_definitions,
)
from surefoot.report_keeper.storage.layout import (
    OVERVIEWS,
    ROOT_VERTICAL,
    SETTINGS_FILES,
    day_of,
    read_vault,
    verticals_in,
    walk,
)
from surefoot.report_keeper.storage.store import Committed
from surefoot.report_keeper.trends.staleness import stamps

_LOCK_SECONDS = 45


class FolderStore:
    _checked: dict[str, Index] | None = None
    """While the store is `held`, these are the verticals whose files it has checked."""

    def __init__(self, root: Path, user: str | None = None) -> None:
        if not "日报".encode(sys.getfilesystemencoding(), "ignore"):
            raise RecordError("this locale cannot spell the records' file names; set PYTHONUTF8=1")
        self._root = (
            root.absolute() if user is None else inside(root.absolute(), _user_folder(user))
        )

    def verticals(self) -> list[str]:
        with _errors_about("the records folder"):
            return verticals_in(self._root)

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
            _, text = self._removed(vertical, on)
            return read_note(text, on).day if text else None

    @contextmanager
    def held(self) -> Iterator[Self]:
        """No other writer can come between, so each file's status is checked only once."""
        if not os.path.isdir(self._root):  # noqa: PTH112
            yield self  # A save that is refused creates nothing.
            return
        with self._locked():
            held = copy(self)
            held._checked = {}
            yield held

    def commit(
        self, vertical: str, changes: Mapping[date, Change], renderer: Renderer
    ) -> Committed:
        with self._locked():
            listing = self._listing(vertical)
            if blocked := listing.stored.blocked.keys() & changes.keys():
                raise RecordError(listing.stored.blocked[min(blocked)])
            for on, change in changes.items():
                if change.removes_day and len(both := listing.paths.get(on, ())) > 1:
                    raise RecordError(f"{' and '.join(both)} are both of that day; merge them")
            history = renderer.history(listing.stored.after(changes))
            current = stamps(history)
            # The index is told of each write. After a removal or a failure, it has to scan again.
            checked = {} if self._checked is None else self._checked
            index = checked.pop(vertical, None)

            def write(change: Change) -> None:
                on, paths = change.date, listing.paths.get(change.date, ())
                was, old = self._removed(vertical, on) if change.restores_day else ("", "")
                new = was or f"{vertical}/{renderer.words.report_name(on)}"
                path, *others = paths or [new]
                words, elsewhere = renderer.words_of(path), list[str]()

                def edit_other(text: str) -> str:
                    """A value that a second note of the day holds is changed there."""
                    before, day = read_note(text, on).day, history.days[on]
                    held = {n: day.values.get(n) for n in before.values}
                    held |= {n: v for n, v in day.values.items() if same_metric(n, before.unclear)}
                    for name in [name for name, value in held.items() if value is None]:
                        if now := [n for n in day.values if is_one_metric(n, name)]:
                            del held[name]
                            held[now[0]] = day.values[now[0]]
                    elsewhere.extend(held)
                    is_same = all(before.holds(*pair) for pair in held.items())
                    return text if is_same else set_values(text, vertical, on, held)

                def edit(text: str) -> str:
                    return write_report(text or old, history, change, words, current[on], elsewhere)

                for other in others:
                    self._edit(other, edit_other, MAX_REPORT_BYTES)
                self._edit(path, edit, MAX_REPORT_BYTES)
                if index:
                    index.distrust([path, *others])

            for on, change in changes.items():
                if on in history.days:
                    write(change)
                elif paths := listing.paths.get(on):
                    with _errors_about(paths[0]):
                        move_to_removed(inside(self._root, paths[0]))
                    index = None

            warnings = []
            for on, stamp in listing.stamps.items():
                if stamp != current.get(on) and on not in changes:
                    try:
                        write(Change(on))
                    except RecordError as error:
                        warnings.append(f"{error}, so its figures are out of date")
                        index = None
            if index:
                checked[vertical] = index
            for path in orphaned_charts(renderer.history(listing.stored), history):
                with suppress(OSError, RecordError):
                    inside(self._root, path).unlink()
            return Committed(history, warnings)

    def publish(self, renderer: Renderer, summary: str = "") -> None:
        with self._locked():
            verticals = [self.read_vertical(name) for name in self.verticals()]
            for path, text in renderer.overviews(verticals, summary, self.document):
                self._replace(path, text)
            for path, text in renderer.charts(verticals, self.document):
                self._replace(path, text)

    def documents(self, renderer: Renderer) -> Iterator[tuple[str, bytes]]:
        paths = [*OVERVIEWS, *SETTINGS_FILES]
        for vertical in self.verticals():
            if (self._root / vertical).is_symlink():
                continue
            with _errors_about(vertical):
                found = walk(self._root, vertical)
                paths += [path for path, entry in found if entry.is_file(follow_symlinks=False)]
                paths.append(f"{vertical}/{DEFINITIONS}")
                charts = entries_of(inside(self._root, f"{vertical}/charts"))
                paths += [f"{vertical}/charts/{c.name}" for c in charts if c.name.endswith(".svg")]
        for path in paths:
            if (file := self._root / path).is_file() and not file.is_symlink():
                with _errors_about(path):
                    data = inside(self._root, path).read_bytes()
                yield path, data

    def adopt(self, documents: Iterable[tuple[str, bytes]]) -> None:
        """Take files from another folder as they are, unless a file has that path already."""
        with self._locked():
            for path, data in documents:
                with _errors_about(path):
                    if not (file := inside(self._root, path)).exists():
                        write_file(file, data, len(data))

    def _listing(self, vertical: str) -> Listing:
        with _errors_about(vertical):
            inside(self._root, vertical)
            if self._checked and vertical in self._checked:
                return self._checked[vertical].listing(scan=False)
            index = index_of(self._root, vertical, read_vault(self._root))
            listing = index.listing()
            if self._checked is not None:
                self._checked[vertical] = index
            return listing

    def _removed(self, vertical: str, on: date) -> tuple[str, str]:
        """Return the path and the text that a day's note had when it was last removed."""
        vault, found = read_vault(self._root), walk(self._root, vertical)
        folders = [f"{path}/" for path, entry in found if entry.is_dir(follow_symlinks=False)]
        folders += [f"{vertical}/", *[""] * (vertical == ROOT_VERTICAL)]
        last = last_removed(self._root, folders, lambda path: day_of(path, vault) == on)
        return (last[0], read_file(last[1], MAX_REPORT_BYTES)[0]) if last else ("", "")

    def document(self, path: str) -> str:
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
        if self._checked is not None:
            yield
            return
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
