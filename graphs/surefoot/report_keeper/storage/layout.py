"""Which files of a records folder or an Obsidian vault are daily notes, and of which day."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date
from functools import lru_cache
from os import DirEntry
from pathlib import Path
from typing import NamedTuple

from surefoot.quantities.dates import (
    CHINESE_WEEKDAY,
    MONTH_NUMBERS,
    MONTH_WORDS,
    SHORT_WEEKDAYS,
    WEEKDAYS,
    DateOrder,
    date_readings,
)
from surefoot.quantities.text import any_of, normalized
from surefoot.report_keeper.records.limits import MAX_REPORT_BYTES, RecordError
from surefoot.report_keeper.records.values import read_date
from surefoot.report_keeper.rendering.words import WORDS
from surefoot.report_keeper.storage.files import entries_of, inside, read_file

ROOT_VERTICAL = "Notes"
"""This vertical holds the notes at the root, and those in the root's year folders."""
OVERVIEWS = tuple(f"{words.overview}.md" for words in WORDS.values())
SETTINGS_FILES = (
    ".obsidian/daily-notes.json",
    ".obsidian/templates.json",
    ".obsidian/plugins/templater-obsidian/data.json",
)

_DATE = r"\d{4}[-._年]?\d\d?[-._月]?\d\d?日?"
_OURS = re.compile(rf"({_DATE})[-_ ]*(?:日报|daily[-_ ]report|report)\.md", re.IGNORECASE)
# This matches the names that an editor, a sync service or a person gives to a copy.
_COPY = re.compile(
    rf"{_DATE}(?: \d\d?| ?\(\d+\)|.*(?:daily|copy|conflict|副本|冲突).*)\.md"
    rf"|(?=.*(?:日报|report)).*{_DATE}.*\.md",
    re.IGNORECASE,
)
_WEEKDAY = any_of((*WEEKDAYS, *SHORT_WEEKDAYS, "tues", "weds", "thur", "thurs"))
_BESIDE_THE_DATE = re.compile(
    rf"(?<![a-z])(?:{_WEEKDAY}|daily|notes?|journal|diary|log)(?![a-z])|{CHINESE_WEEKDAY}"
    r"|日[记志](?!\d)|[()\[\]【】]"
)
_MONTH, _DAY = any_of(MONTH_WORDS), r"\d\d?(?:st|nd|rd|th)?"
_WHOLE_DATE = re.compile(
    rf"{_DATE}|\d{{4}} \d\d \d\d|\d\d?[-._]\d\d?[-._]\d{{4}}"
    rf"|(?:{_DAY}\W*{_MONTH}|{_MONTH}\W*{_DAY})\W+\d{{4}}|\d{{4}}\W{_MONTH}\W{_DAY}"
)
_DAY_IN_FOLDERS = re.compile(
    r"(?:.*/)?(?P<year>\d{4})年?[-/](?:(?P=year)[-年])?"
    rf"(?:(?P<month>\d\d?)月?(?:[-. ]+{_MONTH})?|(?P<word>{_MONTH}))"
    r"(?:/|[-.]|(?<=月))(?P<day>\d\d?)日?"
)
_PERIOD = re.compile(rf"(?:\d{{1,4}}[年月]?|[qw]\d\d?|{_MONTH}|[-._ /])*", re.IGNORECASE)
_YEAR = re.compile(r"(?:19|2[01])\d\d(?:年|[-年]\d\d?月?)?")
_TEMPLATES = re.compile(r"(?:^|/)[\W\d_]*(?:templates?|templater|模板|模版)/", re.IGNORECASE)
_HIDDEN_OR_A_USERS = re.compile(r"\..*|@.*-[0-9a-f]{16}", re.DOTALL | re.IGNORECASE)
_DEEPEST = 12


class Vault(NamedTuple):
    """What Obsidian's own settings say."""

    date_order: DateOrder | None = None
    templates: tuple[str, ...] = ()


class NotADailyNote(Exception):
    """The text says what such files are instead."""


def read_vault(root: Path) -> Vault:
    if not (root / ".obsidian").is_dir():
        return Vault()
    settings: list[dict[str, object]] = [{} for _ in SETTINGS_FILES]
    for found, path in zip(settings, SETTINGS_FILES, strict=True):
        # These settings only help. Without them, an ambiguous name is reported.
        with suppress(OSError, ValueError, TypeError):
            found |= json.loads(read_file(inside(root, path), MAX_REPORT_BYTES)[0])
    daily, core, templater = settings
    name = str(daily.get("format", "")).rpartition("/")[2]
    order: DateOrder | None = None
    if match := re.search(r"(D\W+M+|M\W+D+)\W+Y", name):
        order = "dmy" if match[0].startswith("D") else "mdy"
    folders = (core.get("folder"), templater.get("templates_folder"))
    return Vault(order, tuple(f"{str(one).strip('/')}/" for one in folders if one))


def verticals_in(root: Path) -> list[str]:
    found = set()
    for entry in entries_of(root):
        if _is_of_the_root(root, entry):
            found.add(ROOT_VERTICAL)
        elif entry.is_dir() and not _HIDDEN_OR_A_USERS.fullmatch(entry.name):
            found.add(entry.name)
    return sorted(found)


def walk(root: Path, vertical: str) -> Iterator[tuple[str, DirEntry[str]]]:
    """Yield a vertical's Markdown files and folders, each with its path from the root."""
    yield from _below(root, vertical)
    if vertical == ROOT_VERTICAL:
        for entry in entries_of(root):
            if _is_of_the_root(root, entry):
                yield entry.name, entry
                if entry.is_dir(follow_symlinks=False):
                    yield from _below(root, entry.name)


def _below(root: Path, folder: str) -> Iterator[tuple[str, DirEntry[str]]]:
    for entry in entries_of(root / folder):
        name = entry.name
        path = f"{folder}/{name}"
        if name[0] == "." or name == "node_modules":
            continue
        if name.endswith((".md", ".MD", ".Md", ".mD")):
            yield path, entry
        elif entry.is_dir():
            yield path, entry
            if not entry.is_symlink() and path.count("/") < _DEEPEST:
                # A folder that cannot be listed is reported when its own path is read.
                with suppress(PermissionError):
                    yield from _below(root, path)


def _is_of_the_root(root: Path, entry: DirEntry[str]) -> bool:
    name = entry.name
    if name.lower().endswith(".md"):
        return not name.startswith(".") and name not in OVERVIEWS and name.lower() != "readme.md"
    if not (_YEAR.fullmatch(name) and entry.is_dir(follow_symlinks=False)):
        return False
    # A vertical may be named after a year.
    return not any(is_ours(inner.name) for inner in entries_of(root / name))


def is_ours(path: str) -> bool:
    """Tell whether a file is named as the keeper names its reports."""
    return bool(_OURS.fullmatch(path.rpartition("/")[2]))


@lru_cache(maxsize=16_384)
def date_of(path: str, vault: Vault = Vault()) -> date:  # noqa: B008
    """Return the day of a note. A name that may be a mistake raises a `RecordError`."""
    folder, _, name = path.rpartition("/")
    if ours := _OURS.fullmatch(name):
        if not _PERIOD.fullmatch(folder.partition("/")[2]):
            raise NotADailyNote("reports in a folder that is not a year or a month")
        with suppress(ValueError):
            return date.fromisoformat(ours[1])
        return read_date(ours[1])
    if path.startswith(vault.templates) or _TEMPLATES.search(path):
        raise NotADailyNote("templates")
    stem = _BESIDE_THE_DATE.sub("", normalized(name[:-3])).strip("-_,.、 ")
    if _WHOLE_DATE.fullmatch(stem):
        settled = date_readings(stem).get(vault.date_order) if vault.date_order else None
        return settled or read_date(stem)
    if parts := _DAY_IN_FOLDERS.fullmatch(f"{normalized(folder)}/{stem}"):
        month = parts["month"] or MONTH_NUMBERS[parts["word"][:3]]
        return read_date(f"{parts['year']}-{month}-{parts['day']}")
    if _COPY.fullmatch(name):
        raise RecordError(
            "it looks like a copy of a report, or one under another name; merge or rename it"
        )
    raise NotADailyNote("notes whose name is not one day")


def day_of(path: str, vault: Vault = Vault()) -> date | None:  # noqa: B008
    try:
        return date_of(path, vault)
    except (NotADailyNote, RecordError):
        return None
