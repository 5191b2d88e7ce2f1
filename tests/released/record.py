"""Stores what a user of this version would have stored. Run it once, at a release."""

import json
import os
import sqlite3
import tarfile
import tempfile
from contextlib import closing
from importlib.metadata import version
from pathlib import Path

from langchain_core.load import dumpd
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.store.memory import InMemoryStore

from surefoot.react_reliable.graph import graph as react
from surefoot.report_keeper.graph import graph as keeper
from surefoot.supervisor.graph import graph as supervisor
from surefoot.testing import Call, HttpError, Reply, ScriptedProvider, ScriptedSearch
from tests.report_keeper.support import Keeper
from tests.supervisor.support import SUM, consult, transfer

GRAPHS = {graph.name: graph for graph in (react, keeper, supervisor)}
FAST = {"error_handling": {"initial_delay": 0}}
ENTRY = {"vertical": "运动健身", "date": "2026-10-14", "metrics": {"体重_kg": 71.8}}
GUARDED = {"approve_tools": ["calculator"]}
URL = "https://port.example.org/report"
PAGE = "The port handled 31,700 trucks. " + "Ships came and went. " * 250
READING = ("Read on.", [Call("read_page", {"url": URL}), f"31,700 trucks came ([Port]({URL}))."])

# For each thread: its graph, its settings, and for each turn the question and the model's script.
THREADS = {
    "faults": (
        react,
        {**FAST, "timezone": "Asia/Shanghai", "grounding": {"max_retries": 1}},
        [("Add.", [HttpError(503), Call("calculator", "{"), SUM, "It is 9876.", "It is 1234."])],
    ),
    "long": (
        react,
        {"token_budget": {"max_tokens": 3000, "strategy": "summarize"}, "reflection": False},
        [(f"Question {number}.", []) for number in range(65)],
    ),
    "paused": (react, GUARDED, [("Add.", [SUM])]),
    "records": (
        keeper,
        {"language": "zh", "metrics": {"体重": {"unit": "kg", "goal": 70}}},
        [("2026-10-14 体重 71.8", [Call("save_daily_report", ENTRY), "已记录。"])],
    ),
    "handed over": (supervisor, {"max_handoffs": 2}, [("Add.", [transfer("math"), SUM, "1234."])]),
    "paused in a consultation": (
        supervisor,
        {"agents": [{"name": "math", "description": "Sums.", "tools": ["calculator"], **GUARDED}]},
        [("Add.", [Reply(calls=[consult("math")]), SUM])],
    ),
    "masked and cited": (
        react,
        {"token_budget": {"max_tokens": 6000, "strategy": "mask"}, "temperature": 0.2},
        [READING] * 6,
    ),
    "between siblings": (
        supervisor,
        {"introspection_tools": False, "max_run_cost": 0.5},
        [("@math Add.", [SUM, "1234."]), ("Any news?", [transfer("researcher"), "None today."])],
    ),
    "paused by a rule": (
        react,
        {"approve_tools": [{"tool": "calculator", "when": {"expression": {"ne": "0"}}}]},
        [("Add.", [SUM])],
    ),
}


def seen(graph, thread):
    """What a caller reads from a thread, as JSON."""
    state = graph.get_state({"configurable": {"thread_id": thread}})
    values = {key: value for key, value in state.values.items() if not key.startswith("surefoot_")}
    values["messages"] = [dumpd(message)["kwargs"] for message in values["messages"]]
    return {"values": values, "pauses": [pause.value for pause in state.interrupts]}


def record_threads(folder, provider):
    provider.otherwise = lambda request: (
        SUM if "tools" in request and request["messages"][-1]["role"] == "user" else "It is 1234."
    )
    recorded = {}
    with closing(sqlite3.connect(folder / "threads.sqlite", check_same_thread=False)) as database:
        parts = {"checkpointer": SqliteSaver(database), "store": InMemoryStore()}
        for thread, (graph, settings, turns) in THREADS.items():
            graph = graph.copy(parts)
            for question, script in turns:
                provider.add(*script)
                config = {"configurable": {"thread_id": thread}}
                graph.invoke({"messages": question}, config, context=settings)
            recorded[thread] = {"graph": graph.name, "settings": settings, **seen(graph, thread)}
    return recorded


def record_reports(person):
    person.save("2026-10-12", {"体重_kg": 72.4, "跑步_km": 5}, assessment="状态不错")
    person.save("2026-10-13", {"体重_kg": 72.1})
    person.save("2026-10-14", {"体重_kg": 71.9, "跑步_km": 3})
    person.save("2026-10-14", {"体重_kg": 71.8})
    person.remove("2026-10-14", "跑步_km")
    person.remove("2026-10-13")
    person.save("2026-10-12", {"跑步_km": "+3", "bedtime": "23:40"}, time="18:00", note="轻松")
    person.save("2026-10-12", {"血压": "121/79"}, goals={"跑步_km": "at least 20 a week"})
    person.configure("en")
    person.save("2026-10-14", {"deep_work_h": 6, "prs": 3}, "work", recommendations="Rest.")
    return {"reports": person.read()["reports"], "documents": person.documents()}


def record(archive):
    with (
        tempfile.TemporaryDirectory() as scratch,
        ScriptedProvider() as provider,
        ScriptedSearch(otherwise=PAGE) as search,
    ):
        folder, store = Path(scratch), InMemoryStore()
        os.environ.update(provider.env | search.env, SUREFOOT_TOKENIZER="estimate", DATA_ROOT="")
        expected = {"threads": record_threads(folder, provider)}
        expected["platform"] = record_reports(Keeper(store=store))
        os.environ["DATA_ROOT"] = str(folder / "reports")
        expected["folder"] = record_reports(Keeper(root=folder / "reports"))
        items = [(item.namespace, item.key, item.value) for item in store.search((), limit=10_000)]
        (folder / "store.json").write_text(json.dumps(items))
        (folder / "expected.json").write_text(json.dumps(expected))
        with tarfile.open(archive, "x:xz") as packed:
            packed.add(folder, ".")


if __name__ == "__main__":
    record(Path(__file__).with_name(f"{version('surefoot')}.tar.xz"))
