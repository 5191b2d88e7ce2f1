"""Speed and memory of report-keeper on five verticals, over ten years and over one.

    python benchmarks/reports.py [--only folder|platform]

Each case runs in a process of its own, so that its cold start and its memory are real. The two
sizes take turns, call by call, because a machine's speed changes from minute to minute. The times
are those of the tools, called as the loop calls them: on a thread, beside a running event loop.
They are CPU times, which other work on the machine hardly changes; only the pause is by the clock.
Warm times are means, because a full garbage collection falls on every few calls, and a median would
hold all of it or none. The exit status is 1 if a figure is over its limit.
"""

import asyncio
import gc
import json
import os
import random
import resource
import statistics
import subprocess
import sys
import tempfile
import time
import timeit
from collections.abc import Awaitable, Callable, Iterable
from contextlib import ExitStack
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from functools import partial
from pathlib import Path
from subprocess import PIPE
from typing import Any

from langgraph.prebuilt import ToolRuntime
from langgraph.store.memory import InMemoryStore

from surefoot.common.concurrency import ASYNC
from surefoot.report_keeper.journal import Journal
from surefoot.report_keeper.options import record_store
from surefoot.report_keeper.page.content import page_content
from surefoot.report_keeper.page.document import page_document
from surefoot.report_keeper.records.days import Change
from surefoot.report_keeper.rendering.renderer import Renderer
from surefoot.report_keeper.role import keeper_role
from surefoot.report_keeper.storage.folder import FolderStore
from surefoot.report_keeper.storage.platform import PlatformStore, records_namespace
from surefoot.report_keeper.storage.store import RecordStore

TODAY = datetime.now(UTC).date()
REPEATS = 15
STORES = {"folder": "folder", "platform": "in-memory platform store"}
SAVE = "warm save with overview (s)"
MOST_GROWTH, MOST_SAVES = 2.5, 3
"""At ten years, a save may take this many of one year's, and a reading this many saves."""
# Each question covers all of the records. Beside it is a key that its answer must have.
QUESTIONS: dict[str, tuple[str, dict[str, Any]]] = {
    "a year's trend": (
        "weekly_rate",
        {"vertical": "运动健身", "start": str(TODAY - timedelta(364)), "review": "month"},
    ),
    "last run over 5 km": ('"last"', {"where": "跑步 > 5 km"}),
    "words in the prose": ("passages", {"text": "节奏 恢复"}),
    "sleep and next day's weight": ('"r"', {"metric": "睡眠", "versus": "体重", "lag_days": 1}),
    "this week against last": ('"versus"', {"versus": "last week"}),
    "the best week of all": ("highest_week", {"metric": "跑步", "review": "week"}),
    "overview in chat": ("overview", {"overview": True}),
}
VERTICALS = {
    "运动健身": {"体重_kg": 72, "体脂率_pct": 21, "跑步_km": 5},
    "工作": {"深度工作_h": 5, "会议_min": 60, "评审数": 4},
    "睡眠": {"睡眠_h": 7, "心率_bpm": 58, "评分": 80},
    "饮食": {"热量_kcal": 2100, "饮水_l": 2, "蛋白质_g": 90},
    "学习": {"阅读_min": 40, "页数": 25, "单词数": 30},
}


def fill(store: RecordStore, days: int) -> None:
    chance = random.Random(0)

    def change(on: date, metrics: dict[str, int]) -> Change:
        values = {n: Decimal(f"{v * chance.uniform(0.96, 1.04):.1f}") for n, v in metrics.items()}
        return Change(on, values, "状态稳定，节奏良好。", "保持作息，注意恢复。")

    dates = [TODAY - timedelta(age) for age in range(days, 0, -1)]
    for vertical, metrics in VERTICALS.items():
        store.commit(vertical, {on: change(on, metrics) for on in dates}, Renderer(TODAY))


def megabytes() -> float:
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak / (1e6 if sys.platform == "darwin" else 1e6 / 1024)


async def wait_for_turn() -> None:
    print(flush=True)
    await ASYNC.call(sys.stdin.readline)


async def measure(store: InMemoryStore | None) -> dict[str, float]:
    tools: dict[str, Any] = {tool.name: tool for tool in keeper_role(timezone="UTC").tools}
    pauses = [0.0]

    async def watch() -> None:
        while True:
            started = time.perf_counter()
            await asyncio.sleep(0.005)
            pauses.append(time.perf_counter() - started - 0.005)

    async def call(tool: str, words: str, expected: str, **arguments: Any) -> float:
        state = {"messages": [("user", words)]}
        runtime: Any = ToolRuntime(state, None, {}, print, "call", store)
        await wait_for_turn()
        started = time.process_time()
        text, _ = await ASYNC.call(lambda: tools[tool].func(runtime=runtime, **arguments))
        assert expected in text, text
        return time.process_time() - started

    async def save(turn: int, age: int = 0) -> float:
        metrics = {name: value + turn / 10 for name, value in VERTICALS["运动健身"].items()}
        where = {"vertical": "运动健身", "date": str(TODAY - timedelta(age))}
        words = " ; ".join(map(str, metrics.values()))
        return await call("save_daily_report", words, '"saved":true', metrics=metrics, **where)

    def write_page() -> None:
        journal = Journal(record_store(None, store), Renderer(TODAY))
        assert "体重".encode() in page_document(page_content(journal, datetime.now(UTC)), None)

    async def page() -> float:
        await wait_for_turn()
        started = time.process_time()
        await ASYNC.call(write_page)
        return time.process_time() - started

    # Whatever reads the records is listed here, and is held to `MOST_SAVES`.
    readings: dict[str, Callable[[], Awaitable[float]]] = {
        name: partial(call, "read_reports", "", expected, **arguments)
        for name, (expected, arguments) in QUESTIONS.items()
    }
    readings = {"the page": page, **readings}

    # The collector holds the GIL, so it is the floor for a pause in any Python server.
    collection = timeit.timeit(gc.collect, timer=time.process_time, number=1)
    before, watcher = megabytes(), asyncio.create_task(watch())
    figures = {"cold start, to the first save (s)": await save(0)}
    turns = range(1, REPEATS + 1)
    figures[SAVE] = statistics.mean([await save(n) for n in turns])
    figures["backfill 200 days ago (s)"] = statistics.mean([await save(n, 200) for n in turns])
    times: dict[str, list[float]] = {name: [] for name in readings}
    for turn in turns:
        await save(turn)  # A reading usually follows a save, which outdates what was cached.
        for name, read in readings.items():
            times[name].append(await read())
    figures |= {f"read: {name} (s)": statistics.mean(each) for name, each in times.items()}
    figures["memory added (MB)"] = megabytes() - before
    figures["longest event-loop pause (s)"] = max(pauses)
    figures["one garbage collection, before (s)"] = collection
    watcher.cancel()
    return figures


def prepare(kind: str, days: int, folder: Path) -> None:
    if kind == "folder":
        fill(FolderStore(folder), days)
        return
    store = InMemoryStore()
    fill(PlatformStore(store), days)
    items = store.search((*records_namespace(None), "entries"), limit=10**6)
    with (folder / "entries").open("w") as file:
        file.writelines(json.dumps([i.namespace, i.key, i.value]) + "\n" for i in items)


def run(kind: str, folder: Path) -> None:
    store = None
    if kind == "folder":
        os.environ["DATA_ROOT"] = str(folder)
    else:
        os.environ.pop("DATA_ROOT", None)
        store = InMemoryStore()
        with (folder / "entries").open() as file:
            for namespace, key, value in map(json.loads, file):
                store.put(tuple(namespace), key, value)
    print(json.dumps(asyncio.run(measure(store))))


def cases(kind: str, *sizes: int) -> list[dict[str, float]]:
    """Each process prints an empty line when it waits for its turn, and its figures at the end."""
    with ExitStack() as stack:
        folders = [stack.enter_context(tempfile.TemporaryDirectory()) for _ in sizes]
        commands = [[sys.executable, __file__, kind, folder] for folder in folders]
        for command, days in zip(commands, sizes, strict=True):
            subprocess.run([*command, str(days)], check=True)
        processes: list[Any] = [
            stack.enter_context(subprocess.Popen(command, bufsize=0, stdin=PIPE, stdout=PIPE))
            for command in commands
        ]
        lines = [process.stdout.readline() for process in processes]
        while set(lines) == {os.linesep.encode()}:
            for at, process in enumerate(processes):
                process.stdin.write(b"\n")
                lines[at] = process.stdout.readline()
        return list(map(json.loads, lines))


def main(kinds: Iterable[str]) -> int:
    over = []
    for kind in kinds:
        small, large = cases(kind, 365, 3650)
        heads = f"{'1,825 reports':>15}{'18,250 reports':>16}{'ratio':>8}{'saves':>8}"
        print(f"\n{STORES[kind]:<40}{heads}")
        for name in small:
            ratio, saves = large[name] / small[name], large[name] / large[SAVE]
            is_reading = name.startswith("read: ")
            row = f"{name:<40}{small[name]:>15.3f}{large[name]:>16.3f}{ratio:>8.1f}"
            print(row + f"{saves:>8.1f}" * is_reading, flush=True)
            if (name == SAVE and ratio > MOST_GROWTH) or (is_reading and saves > MOST_SAVES):
                over.append(f"{kind}: {name}")
    print(f"\nOver its limit: {', '.join(over) or 'nothing'}")
    return bool(over)


if __name__ == "__main__":
    match sys.argv[1:]:
        case []:
            sys.exit(main(STORES))
        case ["--only", kind] if kind in STORES:
            sys.exit(main([kind]))
        case [kind, folder, days] if kind in STORES:
            prepare(kind, int(days), Path(folder))
        case [kind, folder] if kind in STORES:
            run(kind, Path(folder))
        case _:
            sys.exit(__doc__)
