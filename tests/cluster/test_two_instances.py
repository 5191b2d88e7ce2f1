"""Two instances share their work, and one finishes what the other was doing when it died."""

import threading
import time
from contextlib import contextmanager

import psycopg
import pytest

from surefoot.testing import Call, Disconnect
from tests.deploy.support import GRAPHS, Site, calling, eventually, reports, saying
from tests.support import last, text_of

SAVE = Call(
    "save_daily_report", {"vertical": "健康", "date": "today", "metrics": {"体重_kg": 71.8}}
)
# Notes each write to the store, and holds up those of documents while a test has lock 1.
WATCH_THE_STORE = """
CREATE TABLE writes (prefix text);
CREATE FUNCTION watch() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
    IF NEW.prefix LIKE '%.documents' THEN PERFORM pg_advisory_xact_lock_shared(1); END IF;
    INSERT INTO writes VALUES (NEW.prefix);
    RETURN NEW;
END $$;
CREATE TRIGGER watch BEFORE INSERT ON store FOR EACH ROW EXECUTE FUNCTION watch();
"""
HELD_UP = "FROM pg_locks WHERE locktype = 'advisory' AND objid = 1 AND NOT granted"


@pytest.fixture(scope="module")
def sql(cluster):
    with psycopg.connect(cluster.database_url, autocommit=True) as connection:
        connection.execute(WATCH_THE_STORE)
        yield lambda query, *values: [row[0] for row in connection.execute(query, values or None)]


@pytest.mark.parametrize("graph", GRAPHS)
def test_a_thread_continues_through_the_other_instance(cluster, model, graph):
    first, second = (Site(instance, model) for instance in cluster.instances)
    with first.client("carol") as here, second.client("carol") as there:
        thread = here.threads.create()["thread_id"]
        here.runs.wait(thread, graph, input=calling("get_current_time"))
        parts = there.runs.stream(thread, graph, input=saying("Hi"), stream_mode="messages-tuple")

        assert "".join(p.data[0]["content"] for p in parts if p.event == "messages") == "Hello."
        assert "get_current_time" in text_of(model.requests[-1])
        assert here.threads.get_state(thread)["values"]["stop_reason"] == "completed"


@contextmanager
def inside_the_save(model, sql):
    """The entry is in the store, but not its report, and the tool has not returned."""
    sql("SELECT pg_advisory_lock(1)")
    model.add(SAVE, "已记录。")
    yield lambda: sql(f"SELECT pid {HELD_UP}")
    # The database would otherwise finish the dead instance's statement.
    sql(f"SELECT pg_terminate_backend(pid, 60000) {HELD_UP}")
    sql("SELECT pg_advisory_unlock(1)")


@contextmanager
def awaiting_the_answer(model, sql):
    """The save is done, and the model has been asked for the last reply."""
    asked, killed = threading.Event(), threading.Event()

    def hang(_):
        asked.set()
        killed.wait(180)
        return Disconnect()

    model.add(SAVE, hang, "已记录。")
    yield asked.is_set
    killed.set()


@pytest.mark.parametrize(
    ("user", "moment"), [("alice", inside_the_save), ("bob", awaiting_the_answer)]
)
def test_a_killed_run_finishes_on_the_other_and_saves_once(cluster, model, sql, user, moment):
    entries = "SELECT prefix FROM writes WHERE prefix LIKE %s", f"users.{user}.reports.entries.%"
    with moment(model, sql) as reached, Site(cluster.instances[0], model).client(user) as client:
        thread = client.threads.create()["thread_id"]
        run = client.runs.create(thread, "report-keeper", input=saying("今天体重 71.8"))["run_id"]
        eventually(reached)
        assert len(sql(*entries)) == 1
        (worker,) = sql("SELECT claimed_by FROM runs WHERE run_id = %s", run)
        (victim,) = (each for each in cluster.instances if f"-{each.pid}-worker-" in worker)
        victim.kill()
        killed_at = time.monotonic()
    (survivor,) = (Site(each, model) for each in cluster.instances if each is not victim)

    with survivor.client(user) as client:
        eventually(lambda: client.runs.get(thread, run)["status"] not in ("pending", "running"))
        print(f"\n{moment.__name__}: finished {time.monotonic() - killed_at:.0f} s after the kill")
        victim.start()
        assert client.runs.get(thread, run)["status"] == "success"
        state = client.threads.get_state(thread)["values"]
        documents = client.store.search_items(["users", user, "reports", "documents"])["items"]

    model.verify()
    assert '"saved":true' in last(model.requests[-1])["content"]
    assert [message["type"] for message in state["messages"]] == ["human", "ai", "tool", "ai"]
    assert state["stop_reason"] == "completed"
    assert "| 体重_kg | 71.8 |" in state["messages"][-1]["content"]
    assert len(sql(*entries)) == 1
    (report,) = (item["value"]["text"] for item in documents if item["key"].endswith("日报.md"))
    assert "| 体重_kg | 71.8 |" in report
    assert reports("export", *survivor.options(user)).stdout.count(",健康,体重_kg,71.8\n") == 1
