"""A cache of what a vertical's folder holds. A listing checks the status of every file."""

import os
import re
import threading
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from datetime import date
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from pydantic import ValidationError

from surefoot.report_keeper.notes.reader import Note, read_note
from surefoot.report_keeper.records.days import Day, StoredVertical
from surefoot.report_keeper.records.kinds import Kind
from surefoot.report_keeper.records.limits import MAX_REPORT_BYTES, RecordError, quoted
from surefoot.report_keeper.records.metrics import Definitions, MetricSettings
from surefoot.report_keeper.records.names import same_metric, split_name
from surefoot.report_keeper.storage.files import cause_of, inside, read_file
from surefoot.report_keeper.storage.layout import NotADailyNote, Vault, date_of, is_ours, walk

DEFINITIONS = ".metrics.json"

# File times are coarse, so a file that was read this soon after a change may change again unseen.
_SETTLING_NS = 2_000_000_000
_NAMED = 5

_Status = tuple[int, ...] | None
"""It is `None` for a file that changed too recently to be trusted."""


class _File(NamedTuple):
    date: date | None
    content: Note | str
    """This is the note, or the reason that it cannot be read."""
    is_left_out: bool = False
    """A folder, or a file that is not a daily note, is no fault."""


@dataclass(frozen=True)
class Listing:
    stored: StoredVertical
    paths: dict[date, tuple[str, ...]] = field(default_factory=dict)
    """These are each day's notes, from the root. New values go to the first."""
    stamps: dict[date, str] = field(default_factory=dict)


class Index:
    def __init__(self, root: Path, vertical: str, vault: Vault) -> None:
        self._root, self._vertical, self._vault = root, vertical, vault
        self._lock = threading.Lock()
        self._files: dict[str, _File] = {}
        self._statuses: dict[str, _Status] = {}
        self._definitions: Definitions | str = Definitions()
        self._listing = Listing(StoredVertical(vertical))

    def listing(self, *, scan: bool = True) -> Listing:
        """Without `scan`, only the files that are not trusted yet are read again."""
        with self._lock:
            if scan:
                changed, gone = self._scan()
            else:
                changed, gone = {path: s for path, s in self._statuses.items() if not s}, set()
            definitions = read_definitions(self._root / self._vertical)
            read = {path: self._read(path) for path in changed}
            is_new = any(file != self._files.get(path) for path, file in read.items())
            if is_new or gone or definitions != self._definitions:
                files = self._files | read
                for path in gone:
                    files.pop(path, None)
                self._listing = _build_listing(self._vertical, files, definitions)
                self._files, self._definitions = files, definitions
            self._statuses |= changed
            for path in gone:
                del self._statuses[path]
            return self._listing

    def distrust(self, paths: Iterable[str]) -> None:
        """Have the next listing read these files, which were just written."""
        with self._lock:
            self._statuses |= dict.fromkeys(paths)

    def _scan(self) -> tuple[dict[str, _Status], set[str]]:
        """Return the status of each file that may have changed, and the files that are gone."""
        changed: dict[str, _Status] = {}
        unseen, now = self._statuses.copy(), time.time_ns()
        long_ago, far_ahead = now - _SETTLING_NS, now + _SETTLING_NS
        for path, entry in walk(self._root, self._vertical):
            try:
                s = entry.stat(follow_symlinks=False)
            except FileNotFoundError:
                continue
            status = s.st_mtime_ns, s.st_ctime_ns, s.st_size, s.st_ino
            is_recent = long_ago <= status[0] <= far_ahead
            if status != unseen.pop(path, None) or is_recent:
                changed[path] = None if is_recent else status
        return changed, set(unseen)

    def _read(self, path: str) -> _File:
        on = None
        try:
            if not path.lower().endswith(".md"):
                os.scandir(inside(self._root, path)).close()
                return _File(None, "", is_left_out=True)
            on = date_of(path, self._vault)
            text, _ = read_file(f"{self._root}{os.sep}{path}", MAX_REPORT_BYTES)
            return _File(on, read_note(text, on))
        except NotADailyNote as cause:
            return _File(None, str(cause), is_left_out=True)
        except (OSError, RecordError) as error:
            return _File(on, cause_of(error))


@lru_cache(maxsize=256)
def index_of(root: Path, vertical: str, vault: Vault) -> Index:
    return Index(root, vertical, vault)


def read_definitions(folder: Path) -> Definitions | str:
    """Read a vertical's kinds, units and goals, or return the reason that they cannot be read."""
    try:
        text, _ = read_file(folder / DEFINITIONS, MAX_REPORT_BYTES)
        return Definitions.model_validate_json(text or "{}")
    except ValidationError as invalid:
        first = invalid.errors()[0]
        return f"{'.'.join(map(str, first['loc']))} {first['msg']}".strip()
    except (OSError, RecordError) as error:
        return cause_of(error)


def _build_listing(
    vertical: str, files: dict[str, _File], definitions: Definitions | str
) -> Listing:
    problems = list(_left_out(files))
    if isinstance(definitions, str):
        problems.append(f"{vertical}/{DEFINITIONS}: {definitions}")
        definitions = Definitions()
    # A list or a dict for each of thousands of days would set off full garbage collections.
    paths: dict[date, tuple[str, ...]] = {}
    notes: dict[str, Note] = {}
    days, stamps, blocked = {}, {}, {}
    kinds: dict[str, Kind] = {}
    for path in sorted(files):
        on, content, is_left_out = files[path]
        if isinstance(content, Note) and on:
            notes[path], paths[on] = content, (*paths.get(on, ()), path)
            if content.problems:
                problems += [f"{path}: {problem}" for problem in content.problems]
            kinds.update(content.kinds)
        elif not is_left_out:
            problems.append(f"{path}: {content}")
            if on:
                blocked[on] = problems[-1]
    for on, found in dict(paths).items():
        if len(found) == 1:
            note = notes[found[0]]
            days[on] = note.day
        else:
            order = sorted(found, key=lambda p: (not _is_kept(p, notes[p]), len(p)))
            note = notes[order[0]]
            days[on], contested = _merged([notes[path].day for path in order])
            if contested or _is_kept(order[1], notes[order[1]]):
                differ = f", which differ on {', '.join(contested)}" if contested else ""
                problems.append(
                    f"{' and '.join(found)}: two reports of one day{differ}; merge them"
                )
                blocked[on] = problems[-1]
                del paths[on]
                continue
            paths[on] = tuple(order)
        if note.stamp:
            stamps[on] = note.stamp
    problems += _non_numeric_metrics(files, days)
    definitions = _with_shown_kinds(definitions, kinds, days)
    stored = StoredVertical(vertical, days, tuple(problems), blocked, definitions)
    return Listing(stored, paths, stamps)


def _is_kept(path: str, note: Note) -> bool:
    """Tell whether saves have gone to this note."""
    return bool(note.stamp or note.day.entries) or is_ours(path)


def _left_out(files: dict[str, _File]) -> Iterator[str]:
    """Name the files that are not daily notes, in one line for each cause."""
    causes = defaultdict(list)
    for path, file in files.items():
        if file.is_left_out and file.content:
            causes[file.content].append(path)
    dated = (is_ours(path) or not file.date for path, file in files.items() if not file.is_left_out)
    # In a folder of the keeper's own, nobody expects other files to be records.
    if causes and set(dated) != {True}:
        for cause, paths in sorted(causes.items(), key=str):
            paths.sort(key=lambda path: (not re.search(r"\d{4}", path), path))
            more = f" and {len(paths) - _NAMED} more" * (len(paths) > _NAMED)
            yield f"{', '.join(paths[:_NAMED])}{more}: left out, as {cause}"


def _with_shown_kinds(
    definitions: Definitions, kinds: dict[str, Kind], days: dict[date, Day]
) -> Definitions:
    """Take `true` or a ticked box to show a habit, and `4/5` a rating, unless a kind is stored."""
    found = {
        name: MetricSettings(kind=kind)
        for name, kind in kinds.items()
        if not same_metric(name, definitions.found)
        and (kind != "habit" or all(day.values.get(name, 0) in (0, 1) for day in days.values()))
    }
    return definitions.model_copy(update={"found": {**found, **definitions.found}})


def _non_numeric_metrics(files: dict[str, _File], days: dict[date, Day]) -> Iterator[str]:
    """Report `体重: 71.8左右` as a lost value, if other days show 体重 to be a metric."""
    notes = {
        n: note for n, (_, note, _) in files.items() if isinstance(note, Note) and note.non_numeric
    }
    if not notes:
        return
    metrics = {split_name(name).folded for day in days.values() for name in day.values}
    for name, note in sorted(notes.items()):
        for key in note.non_numeric:
            if split_name(key).folded in metrics:
                yield f"{name}: {quoted(key)}: {quoted(note.day.unclear[key])} is not a number"


def _merged(days: list[Day]) -> tuple[Day, list[str]]:
    """Join the notes of one day, without the values on which they differ, which are returned."""
    values = {name: value for day in reversed(days) for name, value in day.values.items()}
    contested = [
        name
        for name, value in values.items()
        if any(same_metric(name, day.values) and not day.holds(name, value) for day in days)
    ]
    texts = (days[0].text, *(day.prose for day in days[1:]))
    merged = replace(
        days[0],
        values={name: value for name, value in values.items() if name not in contested},
        unclear={name: text for day in days for name, text in day.unclear.items()},
        text="\n\n".join(filter(None, texts)),
    )
    return merged, contested
