"""Records in the platform's store, which has no locks and no compare-and-set.

The records are append-only entries, so concurrent writers cannot overwrite each other. The Markdown
documents beside them are rendered from the entries, and no record is read back from them.
"""

import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from datetime import date
from functools import lru_cache, partial
from hashlib import sha256
from typing import Any, Self, TypeVar

from langgraph.store.base import BaseStore, PutOp, SearchOp
from pydantic import ValidationError

from surefoot.common.users import user_namespace
from surefoot.report_keeper.records.days import Change, Day, StoredVertical, changed
from surefoot.report_keeper.records.limits import RecordError
from surefoot.report_keeper.records.metrics import Definitions, Layer, MetricSettings
from surefoot.report_keeper.rendering.renderer import Renderer, orphaned_charts
from surefoot.report_keeper.rendering.report import write_report
from surefoot.report_keeper.rendering.words import WORDS
from surefoot.report_keeper.storage.entries import Ledger, entry_for, replay_entries
from surefoot.report_keeper.storage.index import DEFINITIONS
from surefoot.report_keeper.storage.layout import is_ours
from surefoot.report_keeper.storage.store import Committed
from surefoot.report_keeper.trends.staleness import dependents, stamps

T = TypeVar("T")
Namespace = tuple[str, ...]

_PAGE = 1000
_READ_ATTEMPTS = 5


def records_namespace(user: str | None) -> Namespace:
    """Return the prefix of a user's records. Without authentication, all records share one."""
    return ("shared", "reports") if user is None else (*user_namespace(user), "reports")


@dataclass
class _Cache:
    """One vertical as it was last read: its ledgers, all their days, and its metrics' items."""

    read: tuple[dict[Namespace, Ledger], StoredVertical, dict[str, dict[str, Any]]] | None = None


@lru_cache(maxsize=256)
def _cache_of(store: BaseStore, namespace: Namespace) -> _Cache:
    return _Cache()


@lru_cache(maxsize=256)
def _publishing(namespace: Namespace) -> threading.Lock:
    """Return a lock that keeps this process's threads from each drawing the same charts.

    It only saves work. Correctness does not depend on it.
    """
    return threading.Lock()


class PlatformStore:
    def __init__(self, store: BaseStore, user: str | None = None) -> None:
        self._store = store
        self._entries = (*records_namespace(user), "entries")
        self._documents = (*records_namespace(user), "documents")
        self._metrics = (*records_namespace(user), "metrics")
        self._notes = (*records_namespace(user), "notes")

    def verticals(self) -> list[str]:
        return sorted({namespace[-2] for namespace in self._years(self._entries)})

    def read_vertical(self, vertical: str) -> StoredVertical:
        return self._read(vertical)[1]

    def define(self, vertical: str, layer: Layer, metrics: Mapping[str, MetricSettings]) -> None:
        # Each metric and layer is an item of its own, so a save cannot overwrite a new goal.
        merged = getattr(self.read_vertical(vertical).definitions.with_layer(layer, metrics), layer)
        items = {name: merged[name].model_dump(exclude_unset=True) for name in metrics}
        place = (*self._metrics, vertical)
        self._store.batch(
            [
                PutOp(
                    place,
                    f"{layer}-{sha256(name.encode()).hexdigest()[:24]}",
                    {layer: {name: item}},
                    index=False,
                )
                for name, item in items.items()
            ]
        )

    def removed_day(self, vertical: str, on: date) -> Day | None:
        ledger = self._read(vertical)[0].get((*self._entries, vertical, str(on.year)))
        return ledger.removed.get(on) if ledger else None

    def held(self) -> AbstractContextManager[Self]:
        return nullcontext(self)

    def commit(
        self, vertical: str, changes: Mapping[date, Change], renderer: Renderer
    ) -> Committed:
        ledgers, before = self._read(vertical)
        turns = {on: turn for ledger in ledgers.values() for on, turn in ledger.turns.items()}
        entries = [
            PutOp(
                (*self._entries, vertical, str(on.year)),
                *entry_for(change, turns.get(on, 0) + 1),
                index=False,
            )
            for on, change in changes.items()
            if changed(before.days.get(on), change) != before.days.get(on)
        ]
        self._store.batch(entries)

        def render(stored: StoredVertical) -> None:
            history = renderer.history(stored)
            current = stamps(history)
            documents: dict[str, str | None] = {}
            for on in sorted(dependents(history, changes) | changes.keys()):
                documents |= {f"{vertical}/{w.report_name(on)}": None for w in WORDS.values()}
                if on in history.days:
                    text = write_report("", history, Change(on), renderer.words, current[on])
                    documents[f"{vertical}/{renderer.words.report_name(on)}"] = text
            self._write(
                documents | dict.fromkeys(orphaned_charts(renderer.history(before), history))
            )

        return Committed(
            renderer.history(_render_until_current(lambda: self.read_vertical(vertical), render)),
            [],
        )

    def publish(self, renderer: Renderer, summary: str = "") -> None:
        if summary:
            self._store.put(self._notes, "summary", {"text": summary}, index=False)

        def read(each: Callable[[str], StoredVertical]) -> tuple[list[StoredVertical], str]:
            note = self._store.get(self._notes, "summary")
            return list(map(each, self.verticals())), note.value["text"] if note else ""

        def as_last_read(vertical: str) -> StoredVertical:
            last = _cache_of(self._store, (*self._entries, vertical)).read
            return last[1] if last else self.read_vertical(vertical)

        def render(state: tuple[list[StoredVertical], str]) -> None:
            verticals, summary = state
            overviews = renderer.overviews(verticals, summary, self.document)
            self._write(dict((*overviews, *renderer.charts(verticals, self.document))))

        with _publishing(self._documents):
            # What was last read is nearly always current, and the read that follows checks it.
            render(expected := read(as_last_read))
            _render_until_current(partial(read, self.read_vertical), render, expected)

    def documents(self, renderer: Renderer) -> Iterator[tuple[str, bytes]]:
        # Reports are rendered afresh, because an interrupted save leaves the stored ones behind.
        stored = {path: str(v.get("text", "")) for path, v in self._items(self._documents).items()}
        yield from ((path, text.encode()) for path, text in stored.items() if not is_ours(path))
        listed = self._store.list_namespaces(prefix=self._metrics, limit=_PAGE)
        defined = (namespace for namespace in listed if namespace[:-1] == self._metrics)
        for vertical in sorted({*self.verticals(), *(namespace[-1] for namespace in defined)}):
            history = renderer.history(self.read_vertical(vertical))
            definitions = history.definitions.model_dump_json(indent=2, exclude_unset=True)
            yield f"{vertical}/{DEFINITIONS}", definitions.encode()
            for on, stamp in stamps(history).items():
                used = (w for w in WORDS.values() if f"{vertical}/{w.report_name(on)}" in stored)
                words = next(used, renderer.words)
                text = write_report("", history, Change(on), words, stamp)
                yield f"{vertical}/{words.report_name(on)}", text.encode()

    def document(self, path: str) -> str:
        item = self._store.get(self._documents, path)
        return str(item.value.get("text", "")) if item else ""

    def _write(self, documents: Mapping[str, str | None]) -> None:
        """Write the documents, and delete those whose text is `None`."""
        values = {path: text and {"text": text} for path, text in documents.items()}
        self._store.batch(
            [PutOp(self._documents, path, v or None, index=False) for path, v in values.items()]
        )

    def _read(self, vertical: str) -> tuple[dict[Namespace, Ledger], StoredVertical]:
        cache = _cache_of(self._store, (*self._entries, vertical))
        known, stored, was_defined = cache.read or ({}, StoredVertical(vertical), {})
        years = self._years((*self._entries, vertical))
        fresh = self._unchanged({year: known[year] for year in years if year in known})
        defined = self._items((*self._metrics, vertical))
        if fresh.keys() == known.keys() == set(years) and defined == was_defined:
            cache.read = known, stored, defined
            return known, stored
        ledgers = {
            year: fresh.get(year) or replay_entries(vertical, self._items(year)) for year in years
        }
        days = {on: day for ledger in ledgers.values() for on, day in ledger.days.items()}
        problems = tuple(problem for ledger in ledgers.values() for problem in ledger.problems)
        definitions, unreadable = _definitions(vertical, defined)
        stored = StoredVertical(vertical, days, problems + unreadable, definitions=definitions)
        cache.read = ledgers, stored, defined
        return ledgers, stored

    def _unchanged(self, ledgers: dict[Namespace, Ledger]) -> dict[Namespace, Ledger]:
        """Return the ledgers that are still current.

        Entries are only ever added, so a year with as many as before has the same ones.
        """
        probes = [
            SearchOp(year, limit=2, offset=max(0, len(ledger.keys) - 1))
            for year, ledger in ledgers.items()
        ]
        tails: Sequence[Any] = _scan(partial(self._store.batch, probes)) if probes else []
        return {
            year: ledger
            for (year, ledger), tail in zip(ledgers.items(), tails, strict=True)
            if len(tail) == min(1, len(ledger.keys)) and all(i.key in ledger.keys for i in tail)
        }

    def _years(self, prefix: Namespace) -> list[Namespace]:
        found: list[Namespace] = []
        listing = partial(self._store.list_namespaces, prefix=prefix, limit=_PAGE)
        while page := _scan(partial(listing, offset=len(found))):
            found += page
        depth = len(self._entries) + 2
        return sorted({n for n in found if len(n) == depth and n[: len(prefix)] == prefix})

    def _items(self, year: Namespace) -> dict[str, dict[str, Any]]:
        """Read every entry of a year.

        Pages shift as entries arrive, and a repeated entry shows that another was skipped, so we
        read again.
        """
        items: dict[tuple[Namespace, str], dict[str, Any]] = {}
        for _ in range(_READ_ATTEMPTS):
            seen = 0
            while page := _scan(partial(self._store.search, year, limit=_PAGE, offset=seen)):
                seen += len(page)
                items |= {(item.namespace, item.key): item.value for item in page}
            if len(items) >= seen:
                return {key: value for (where, key), value in items.items() if where == year}
        raise RecordError(f"the store's pages of {year[-2]}/{year[-1]} keep shifting; try again")


def _definitions(
    vertical: str, items: Mapping[str, Mapping[str, Any]]
) -> tuple[Definitions, tuple[str, ...]]:
    found: dict[str, MetricSettings] = {}
    chosen: dict[str, MetricSettings] = {}
    problems = []
    for key in sorted(items):
        try:
            one = Definitions.model_validate(items[key])
        except ValidationError as invalid:
            problems.append(f"{vertical}/{key}: {invalid.errors()[0]['msg']}")
        else:
            found |= one.found
            chosen |= one.chosen
    return Definitions(found=found, chosen=chosen), tuple(problems)


def _scan(read: Callable[[], T]) -> T:
    """Retry a read that another thread's write disturbed.

    LangGraph's in-memory store walks its dictionaries without a lock.
    """
    while True:
        try:
            return read()
        except RuntimeError as error:
            if "during iteration" not in str(error):
                raise


def _render_until_current(
    read: Callable[[], T], render: Callable[[T], None], rendered: T | None = None
) -> T:
    """Render again if entries arrived meanwhile, so that the last copy written has them all."""
    while (state := read()) != rendered:
        render(state)
        rendered = state
    return state
