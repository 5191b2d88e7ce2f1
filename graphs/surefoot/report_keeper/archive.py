"""All of someone's documents, as a folder or a zip file that is laid out as a records folder."""

import zlib
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile, is_zipfile

from surefoot.report_keeper.drafts import checked, draft_entries
from surefoot.report_keeper.journal import Journal
from surefoot.report_keeper.notes.blocks import find_block, unescape
from surefoot.report_keeper.records.days import Change, Day, Entry, changed, entries_of
from surefoot.report_keeper.records.history import History
from surefoot.report_keeper.records.limits import MAX_OVERVIEW_BYTES, RecordError, quoted
from surefoot.report_keeper.records.metrics import Definitions, MetricSettings
from surefoot.report_keeper.records.names import as_vertical, is_one_metric
from surefoot.report_keeper.records.values import Measurement
from surefoot.report_keeper.storage.files import cause_of, inside
from surefoot.report_keeper.storage.folder import FolderStore
from surefoot.report_keeper.storage.index import DEFINITIONS
from surefoot.report_keeper.storage.layout import OVERVIEWS, ROOT_VERTICAL, day_of, read_vault
from surefoot.report_keeper.storage.store import RecordStore

_MOST_BYTES = 1024**3


def write_archive(journal: Journal, place: Path) -> tuple[int, list[str]]:
    """Write every document to a new folder or zip file. Return their count, and the warnings."""
    if place.exists() and (not place.is_dir() or any(place.iterdir())):
        raise RecordError(f"{place} exists already; name a new folder or zip file")
    documents = dict(journal.store.documents(journal.renderer))
    unsafe = [path for path in documents if not _is_safe(path)]
    for path in unsafe:
        del documents[path]
    if place.suffix.lower() == ".zip":
        place.parent.mkdir(parents=True, exist_ok=True)
        with ZipFile(place, "x", ZIP_DEFLATED) as archive:
            for path, data in documents.items():
                archive.writestr(path, data)
    else:
        _unpack(documents.items(), place)
    return len(documents), [
        f"{quoted(path)} is not a plain path, so is left out" for path in unsafe
    ]


def is_archive(place: Path) -> bool:
    """Tell our documents, or a vault, from the folder or zip file that another app exports."""
    if place.is_dir():
        names: Iterable[str] = (path.relative_to(place).as_posix() for path in place.rglob("*"))
    elif place.is_file() and is_zipfile(place):
        with _zip_errors(), ZipFile(place) as archive:
            names = archive.namelist()
    else:
        return False
    ours = (*OVERVIEWS, DEFINITIONS, ".obsidian/daily-notes.json")
    return any(name.endswith(ours) or (name.endswith(".md") and day_of(name)) for name in names)


@contextmanager
def unpacked(place: Path) -> Iterator[Path]:
    if place.is_dir():
        yield place
        return
    with TemporaryDirectory() as scratch:
        root = Path(scratch)
        with _zip_errors(), ZipFile(place) as archive:
            wanted = [m for m in archive.infolist() if m.filename.endswith((".md", ".json"))]
            members = {m.filename.replace("\\", "/"): m for m in wanted}
            members = {n: m for n, m in members.items() if not n.startswith("__MACOSX/")}
            for name, member in members.items():
                if not _is_safe(name):
                    raise RecordError(f"{quoted(name)} would lie outside the records folder")
                if member.file_size > MAX_OVERVIEW_BYTES and name.endswith(".md"):
                    raise RecordError(f"{quoted(name)} is too large for a document")
            if sum(member.file_size for member in members.values()) > _MOST_BYTES:
                raise RecordError("it unpacks to more than 1 GiB")
            _unpack(((name, archive.read(member)) for name, member in members.items()), root)
        # Zipping a folder by hand puts everything inside one more folder.
        top = list(root.iterdir())
        is_wrapped = len(top) == 1 and any((top[0] / n).exists() for n in (*OVERVIEWS, ".obsidian"))
        yield top[0] if is_wrapped else root


@dataclass
class Merge:
    """What reading a folder of documents would change."""

    source: Path
    journal: Journal
    days: Counter[str] = field(default_factory=Counter)
    notices: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    _histories: dict[str, History] = field(default_factory=dict)

    def __post_init__(self) -> None:
        store = FolderStore(self.source)
        for name in store.verticals():
            theirs = self.journal.renderer.history(store.read_vertical(name))
            self.notices += theirs.problems
            if not theirs.days and theirs.definitions == Definitions():
                continue
            vertical = name if name in self.journal.store.verticals() else as_vertical(name)
            ours = self.journal.history(vertical)
            if ours.vertical != name:
                self.notices.append(f"{name} is imported as {ours.vertical}")
            self._histories[name] = theirs
            changes = self._changes(theirs, ours, self.problems)
            new = sum(change.date not in ours.days for change in changes)
            self.days.update(new=new, changed=len(changes) - new)
            self.days.update(unchanged=len(theirs.days) - len(changes))
            for change in changes:
                old = ours.days.get(change.date, Day())
                lines = replace(old, replaced=()).after(replace(change, listed=())).replaced
                self.notices += [f"{ours.vertical}/{change.date}: {line}" for line in lines]

    def write(self) -> list[str]:
        """Merge the documents into the records, and return the warnings."""
        journal, store, warnings = self.journal, self.journal.store, list[str]()
        if isinstance(store, FolderStore):
            store.adopt(list(self._new_files()))
        for name, theirs in self._histories.items():
            ours = journal.history(name if name in store.verticals() else as_vertical(name))
            found = {
                metric: settings.under(ours.definitions.found.get(metric, MetricSettings()))
                for metric, settings in theirs.definitions.found.items()
            }
            if found:
                store.define(ours.vertical, "found", found)
            if theirs.definitions.chosen:
                store.define(ours.vertical, "chosen", theirs.definitions.chosen)
            changes = self._changes(theirs, journal.history(ours.vertical), [])
            warnings += journal.commit(ours.vertical, changes).warnings
        summary = "" if _summary(store) else _summary(FolderStore(self.source))
        store.publish(journal.renderer, summary)
        return warnings

    def _new_files(self) -> Iterator[tuple[str, bytes]]:
        """Yield the notes that a folder can take byte for byte, because it lacks their day."""
        vault, source = read_vault(self.source), FolderStore(self.source)
        verticals, own = set(source.verticals()), self.journal.store.verticals()
        days = {}
        for name in verticals:
            ours = self.journal.history(name if name in own else as_vertical(name))
            if ours.vertical == name:
                days[name] = ours.days.keys() | ours.blocked.keys()
        for path, data in source.documents(self.journal.renderer):
            top, on = path.partition("/")[0], day_of(path, vault)
            taken = days.get(top if top in verticals else ROOT_VERTICAL)
            is_new = taken is not None and on not in taken and on == day_of(path)
            if path in OVERVIEWS or (is_new and path.lower().endswith(".md")):
                yield path, data

    @staticmethod
    def _changes(theirs: History, ours: History, problems: list[str]) -> list[Change]:
        changes = []
        for on in theirs.days:
            try:
                change, old = _difference(theirs, ours, on), ours.days.get(on)
                if changed(old, change) != old:
                    if on in ours.blocked:
                        raise RecordError(ours.blocked[on])
                    changes.append(change)
            except RecordError as error:
                problems.append(f"{theirs.vertical}/{on}: {error}")
        return changes


def _difference(theirs: History, ours: History, on: date) -> Change:
    """Draft the change that gives our day whatever theirs has and ours lacks."""
    day, old = theirs.days[on], ours.days.get(on, Day())
    whole, itemized, agreed = {}, [], []
    for series in theirs.series.values():
        if (index := series.index(on)) is not None:
            name, value = ours.in_own_unit(Measurement(series.name, series.values[index]))
            is_itemized = entries_of(series.name, day.entries) and not _conflicts(
                theirs, ours, on, series.name
            )
            if is_itemized:
                itemized.append(series.name)
            if old.holds(name, value):
                agreed.append(name)
            elif not is_itemized:
                whole[name] = value
    kinds = theirs.kinds_of(day.values)
    adds = []
    for entry in draft_entries(ours, on, day.itemized(kinds, itemized).entries).adds:
        # A total that we already have, as from a CSV export, must not get its parts on top.
        values = {
            name: value
            for name, value in entry.values.items()
            if not any(is_one_metric(name, other) for other in (*agreed, *whole))
        }
        if values or (entry.note and all(entry.note != known.note for known in old.entries)):
            adds.append(Entry(values, entry.note, entry.time))
    change = Change(
        on,
        whole,
        _lacking(day.assessment, old),
        _lacking(day.recommendations, old),
        adds=tuple(adds),
        listed=tuple(line for line in day.replaced if line not in old.replaced),
        kinds=kinds,
        text=_lacking(day.text, old),
    )
    return checked(ours, change)


def _conflicts(theirs: History, ours: History, on: date, metric: str) -> bool:
    """Tell whether our value is another version of theirs, so that their entries cannot join it.

    It is if it was given or corrected for the whole day, or if an entry at one time differs.
    """
    name, old = ours.own_name(metric), ours.days.get(on, Day())
    given = [
        (entry.time, ours.in_own_unit(Measurement(*next(iter(entry.values.items())))).value)
        for entry in entries_of(metric, theirs.entries(on))
    ]
    own = [(e.time, *e.values.values()) for e in entries_of(name, ours.entries(on))]
    if not (different := [time for time, value in own if (time, value) not in given]):
        return False
    since = (line for line in old.replaced if line not in theirs.days[on].replaced)
    return (
        not entries_of(name, old.entries)
        or any(line.startswith(f"{name}: ") for line in since)
        or any(time and time in dict(given) for time in different)
    )


def _lacking(text: str, day: Day) -> str:
    known = {" ".join(paragraph.split()) for paragraph in day.prose.split("\n\n")}
    lacking = (p for p in text.split("\n\n") if " ".join(p.split()) not in known)
    return "\n\n".join(lacking).replace("\0", "\ufffd").strip()


def _summary(store: RecordStore) -> str:
    blocks = (find_block(store.document(path), "summary") for path in OVERVIEWS)
    content = next((block["content"] for block in blocks if block), "")
    return unescape(content.strip().partition("\n")[2].strip())


def _is_safe(path: str) -> bool:
    parts = path.replace("\\", "/").split("/")
    return not ({"", ".", ".."} & set(parts) or "\0" in path or path[1:2] == ":")


def _unpack(documents: Iterable[tuple[str, bytes]], root: Path) -> None:
    root.mkdir(parents=True, exist_ok=True)
    for path, data in documents:
        try:
            file = inside(root, path)
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(data)
        except OSError as error:
            raise RecordError(f"{quoted(path)}: {cause_of(error)}") from None


@contextmanager
def _zip_errors() -> Iterator[None]:
    try:
        yield
    except (BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise RecordError(f"the zip file cannot be read: {error}") from None
