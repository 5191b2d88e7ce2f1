"""Crashes, full disks, races, and stores that page badly."""

import errno
import os
import random
import resource
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import date, timedelta
from decimal import Decimal

from langgraph.store.memory import InMemoryStore

from surefoot.report_keeper.records.days import Change
from surefoot.report_keeper.rendering.renderer import Renderer
from surefoot.report_keeper.storage.platform import PlatformStore
from tests.report_keeper.support import FITNESS, Keeper, race, start_writer

DAY = "2026-10-14"


def test_fifty_saves_from_two_processes_lose_no_metric(folder):
    saved = race(folder.root)

    assert folder.values() == {DAY: saved}


def test_tools_that_run_side_by_side_leave_every_metric_in_the_report_and_the_overview(keeper):
    names, interval = [f"m{n}" for n in range(12)], sys.getswitchinterval()

    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(len(names)) as pool:
            assert all(r["saved"] for r in pool.map(lambda n: keeper.save(DAY, {n: 7}), names))
    finally:
        sys.setswitchinterval(interval)

    assert all(f"| {name} | 7 |" in keeper.report(DAY) for name in names)
    assert all(f"| {name} | 7 ({DAY}) |" in keeper.documents()["整体情况.md"] for name in names)


def test_a_killed_writer_leaves_a_whole_file_with_every_acknowledged_save(folder):
    for prefix in "abcd":
        with start_writer(folder.root, prefix, 0) as writer:
            writer.stdin.close()
            lines = [writer.stdout.readline() for _ in range(6)]
            time.sleep(random.uniform(0, 0.05))
            writer.kill()
            acknowledged = int([*lines, *writer.stdout][-1])

        assert "unreadable" not in folder.read()
        assert folder.values()[DAY][f"{prefix}{acknowledged % 5}"] == acknowledged


def test_a_write_that_the_disk_cuts_short_leaves_the_old_file(folder):
    folder.save(DAY, {"体重_kg": 71.8})
    before, limits = folder.documents(), resource.getrlimit(resource.RLIMIT_FSIZE)

    resource.setrlimit(resource.RLIMIT_FSIZE, (200, limits[1]))
    try:
        result = folder.save(DAY, {"体重_kg": 72})
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)

    assert f"{FITNESS}/{DAY}-日报.md: {os.strerror(errno.EFBIG)}" in result
    assert folder.documents() == before
    assert not list(folder.root.rglob("*.tmp"))


def test_a_later_report_that_could_not_be_updated_is_named_and_mended_next_time(folder):
    folder.save(DAY, {"体重_kg": 71.8})
    later = folder.root / FITNESS / f"{DAY}-日报.md"
    later.chmod(0o400)

    assert "read-only" in folder.save("2026-10-13", {"体重_kg": 72.4})["warnings"][0]

    later.chmod(0o600)
    folder.save("2026-01-01", {"步数": 1})
    assert "−0.6" in later.read_text()
    assert later.stat().st_mode & 0o777 == 0o600


class NewestFirst(InMemoryStore):
    """Returns small pages, newest first, as some servers do."""

    def search(self, prefix, *, limit=10, offset=0):
        return super().search(prefix, limit=10**6)[::-1][offset : offset + min(limit, 7)]


def test_the_platforms_searches_are_paged_through():
    store, first = NewestFirst(), date(2025, 12, 1)
    days = [first + timedelta(n) for n in range(60)]
    changes = {on: Change(on, {"steps": Decimal(1)}) for on in days}
    PlatformStore(store).commit(FITNESS, changes, Renderer(first))

    assert Keeper(store=store).statistics("steps")["total"] == 60


def test_the_platforms_entries_are_only_ever_added_and_a_repeat_adds_none():
    keeper = Keeper(store=InMemoryStore())

    def entries():
        return keeper.store.search(("shared", "reports", "entries"))

    keeper.save(DAY, {"steps": 1})
    (first,) = entries()
    keeper.save(DAY, {"steps": 1})
    keeper.remove(DAY)
    keeper.remove(DAY)

    assert (len(entries()), entries()[0]) == (2, first)
    assert first.value == {
        "format": 1,
        "date": DAY,
        "turn": 1,
        "values": [["steps", "1"]],
        "assessment": "",
        "recommendations": "",
        "removes_day": False,
    }


def test_a_malformed_entry_is_named_and_blocks_nothing():
    keeper = Keeper(store=InMemoryStore())
    keeper.store.put(("shared", "reports", "entries", FITNESS, "2026"), "odd", {"format": 2})

    assert keeper.save(DAY, {"steps": 1})["saved"]
    assert keeper.read()["unreadable"][0].startswith(f"{FITNESS}/odd: format")
