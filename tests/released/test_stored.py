"""What users stored with each release opens whole, and goes on working."""

import json
import sqlite3
import tarfile
from contextlib import closing
from pathlib import Path

import pytest
from langchain_core.messages import RemoveMessage
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.store.memory import InMemoryStore
from langgraph.types import Command

from tests.released.record import GRAPHS, seen
from tests.report_keeper.support import Keeper
from tests.support import answer, results

ARCHIVES = sorted(Path(__file__).parent.glob("*.tar.xz"))


@pytest.fixture(params=ARCHIVES, ids=lambda path: path.name)
def expected(request, tmp_path):
    with tarfile.open(request.param) as archive:
        archive.extractall(tmp_path, filter="data")
    return json.loads((tmp_path / "expected.json").read_text())


@pytest.fixture
def threads(expected, tmp_path):
    """Each stored thread's name, graph and record."""
    with closing(sqlite3.connect(tmp_path / "threads.sqlite", check_same_thread=False)) as database:
        parts = {"checkpointer": SqliteSaver(database), "store": InMemoryStore()}
        yield [(n, GRAPHS[r["graph"]].copy(parts), r) for n, r in expected["threads"].items()]


def holds(now, then):
    """Later releases may add keys, and change nothing."""
    if isinstance(then, dict):
        return isinstance(now, dict) and all(k in now and holds(now[k], then[k]) for k in then)
    if isinstance(then, list):
        return len(now) == len(then) and all(map(holds, now, then))
    return now == then


def test_the_first_release_is_there():
    assert "0.1.0.tar.xz" in [path.name for path in ARCHIVES]


def test_the_second_release_is_there():
    assert "0.2.0.tar.xz" in [path.name for path in ARCHIVES]


def test_threads_read_as_they_did(threads):
    for name, graph, then in threads:
        now = seen(graph, name)
        assert holds(now, {"values": then["values"], "pauses": then["pauses"]}), name


def test_threads_resume_and_continue_under_their_assistants_settings(provider, threads):
    provider.otherwise = "Done."
    for name, graph, then in threads:
        config = {"configurable": {"thread_id": name}}
        if then["pauses"]:
            state = graph.invoke(Command(resume={"decisions": [{"type": "approve"}]}), config)
            assert [result.status for result in results(state)] == ["success"], name

        state = graph.invoke({"messages": "And now?"}, config, context=then["settings"])

        before = [message["id"] for message in then["values"]["messages"]]
        assert [message.id for message in state["messages"][: len(before)]] == before, name
        assert answer(state) == "Done.", name
        assert state.get("active_agent") == then["values"].get("active_agent"), name


def test_a_stored_summary_does_not_outlive_a_removed_message(provider, threads):
    name, graph, then = next(thread for thread in threads if thread[0] == "long")
    (window,) = (
        graph.get_state({"configurable": {"thread_id": name}}).values["surefoot_window"].values()
    )
    provider.otherwise = "Written anew."
    messages = [RemoveMessage(then["values"]["messages"][0]["id"]), ("user", "And now?")]

    graph.invoke(
        {"messages": messages}, {"configurable": {"thread_id": name}}, context=then["settings"]
    )

    summaries = [m["content"] for m in provider.requests[-1]["messages"] if "Summary" in str(m)]
    assert window["summary"]
    assert [summary.splitlines()[-1] for summary in summaries] == ["Written anew."]
    assert "Question 0." not in str(provider.requests)


@pytest.mark.parametrize("place", ["folder", "platform"])
def test_reports_read_as_they_did_and_take_a_new_day(expected, tmp_path, monkeypatch, place):
    if place == "folder":
        monkeypatch.setenv("DATA_ROOT", str(tmp_path / "reports"))
        person = Keeper(root=tmp_path / "reports")
    else:
        person = Keeper(store=InMemoryStore())
        for namespace, key, value in json.loads((tmp_path / "store.json").read_text()):
            person.store.put(tuple(namespace), key, value)
    then = expected[place]

    assert holds(person.read()["reports"], then["reports"])
    person.save("2026-10-15", {"体重_kg": 71.5})

    assert "0.3" in person.report("2026-10-15")
    now = person.documents()
    assert all(now[name] == text for name, text in then["documents"].items() if "2026-" in name)
