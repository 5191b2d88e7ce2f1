"""A cache of what a vertical's folder holds. Each listing checks the status of every file."""

import os
import re
import threading
import time
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from pydantic import ValidationError

from surefoot.report_keeper.notes.reader import Note, read_note
from surefoot.report_keeper.records.days import Day, StoredVertical
from surefoot.report_keeper.records.limits import MAX_REPORT_BYTES, RecordError, quoted
from surefoot.report_keeper.records.metrics import Definitions
from surefoot.report_keeper.records.names import split_name
from surefoot.report_keeper.records.values import read_date
from surefoot.report_keeper.storage.files import cause_of, entries_of, read_file

DEFINITIONS = ".metrics.json"

_DATE = r"\d{4}[-._年]?\d\d?[-._月]?\d\d?日?"
_REPORT = re.compile(rf"({_DATE})(?:[-_ ]*(?:日报|daily[-_ ]report|report|daily))?\.md", re.I)
# This also matches the names that an editor, a sync service or a person gives to a copy.
_LIKE_A_REPORT = re.compile(
    rf"{_DATE}(?: \d\d?| ?\(\d+\)|.*(?:daily|copy|conflict|副本|冲突).*)?\.md"
    rf"|(?!\.)(?=.*(?:日报|report)).*{_DATE}.*\.md",
    re.IGNORECASE,
)
# File times are coarse, so a file that was read this soon after a change may change again unseen.
_SETTLING_NS = 2_000_000_000


class _File(NamedTuple):
    date: date | None
    content: Note | str
    """This is the note, or the reason that it cannot be read."""


@dataclass(frozen=True)
class Listing:
    stored: StoredVertical
    names: dict[date, str] = field(default_factory=dict)
    stamps: dict[date, str] = field(default_factory=dict)


class Index:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._lock = threading.Lock()
        self._files: dict[str, _File] = {}
        self._statuses: dict[str, tuple[int, ...] | None] = {}
        self._definitions: Definitions | str = Definitions()
        self._listing = Listing(StoredVertical(folder.name))

    def listing(self) -> Listing:
        with self._lock:
            statuses, files = self._scan(), self._files
            definitions = read_definitions(self._folder)
            if statuses != self._statuses or None in statuses.values():
                known = self._statuses.get
                changed = [n for n, status in statuses.items() if not status or status != known(n)]
                files = self._files | {name: self._read(name) for name in changed}
                for name in files.keys() - statuses.keys():
                    del files[name]
            if definitions != self._definitions or (
                files is not self._files and files != self._files
            ):
                self._listing = _build_listing(self._folder.name, files, definitions)
            self._files, self._statuses, self._definitions = files, statuses, definitions
            return self._listing

    def _scan(self) -> dict[str, tuple[int, ...] | None]:
        """Return each report's file status, or `None` if it changed too recently to be trusted."""
        statuses: dict[str, tuple[int, ...] | None] = {}
        now = time.time_ns()
        for entry in entries_of(self._folder):
            if entry.name in self._statuses or _LIKE_A_REPORT.fullmatch(entry.name):
                try:
                    s = entry.stat(follow_symlinks=False)
                except FileNotFoundError:
                    continue
                settled = abs(now - s.st_mtime_ns) > _SETTLING_NS
                status = (s.st_mtime_ns, s.st_ctime_ns, s.st_size, s.st_ino)
                statuses[entry.name] = status if settled else None
        return statuses

    def _read(self, name: str) -> _File:
        on = None
        try:
            on = _date_of(name)
            text, _ = read_file(f"{self._folder}{os.sep}{name}", MAX_REPORT_BYTES)
            return _File(on, read_note(text, on))
        except (OSError, RecordError) as error:
            return _File(on, cause_of(error))


@lru_cache(maxsize=256)
def index_of(folder: Path) -> Index:
    return Index(folder)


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


def is_report_of(on: date, name: str) -> bool:
    try:
        return _date_of(name) == on
    except RecordError:
        return False


def _date_of(name: str) -> date:
    if not (match := _REPORT.fullmatch(name)):
        raise RecordError(
            "it looks like a copy of a report, or one under another name; merge or rename it"
        )
    try:
        return date.fromisoformat(match[1])
    except ValueError:
        return read_date(match[1])


def _build_listing(
    vertical: str, files: dict[str, _File], definitions: Definitions | str
) -> Listing:
    problems: list[str] = []
    if isinstance(definitions, str):
        problems, definitions = [f"{vertical}/{DEFINITIONS}: {definitions}"], Definitions()
    notes: dict[date, dict[str, Note]] = defaultdict(dict)
    days, names, stamps, blocked = {}, {}, {}, {}
    for name in sorted(files):
        on, content = files[name]
        if isinstance(content, str):
            problems.append(f"{vertical}/{name}: {content}")
            if on:
                blocked[on] = problems[-1]
        elif on:
            notes[on][name] = content
            for problem in content.problems:
                problems.append(f"{vertical}/{name}: {problem}")
    for on, found in notes.items():
        if len(found) > 1:
            problems.append(f"{vertical}/{' and '.join(found)}: two reports of one day; merge them")
            blocked[on], days[on] = (
                problems[-1],
                _uncontested([note.day for note in found.values()]),
            )
            continue
        ((names[on], note),) = found.items()
        days[on] = note.day
        if note.stamp:
            stamps[on] = note.stamp
    problems += (f"{vertical}/{problem}" for problem in _non_numeric_metrics(files, days))
    return Listing(
        StoredVertical(vertical, days, tuple(problems), blocked, definitions), names, stamps
    )


def _non_numeric_metrics(files: dict[str, _File], days: dict[date, Day]) -> Iterator[str]:
    """Report `体重: 71.8左右` as a lost value, if other days show 体重 to be a metric."""
    notes = {
        n: note for n, (_, note) in files.items() if isinstance(note, Note) and note.non_numeric
    }
    if not notes:
        return
    metrics = {split_name(name).folded for day in days.values() for name in day.values}
    for name, note in sorted(notes.items()):
        for key in note.non_numeric:
            if split_name(key).folded in metrics:
                yield f"{name}: {quoted(key)}: {quoted(note.day.unclear[key])} is not a number"


def _uncontested(days: list[Day]) -> Day:
    """Keep the values that no other report of the same day contradicts."""
    values = {name: value for day in days for name, value in day.values.items()}
    return Day({n: v for n, v in values.items() if all(d.values.get(n, v) == v for d in days)})
