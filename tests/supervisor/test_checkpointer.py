"""Where an `Agent` keeps its threads."""

import asyncio
import os
import subprocess
import sys
import tempfile
import traceback
from pathlib import Path

import pytest
from langgraph.checkpoint.memory import InMemorySaver

from surefoot import Agent, AgentSharedState, close_shared_checkpointer, create_checkpointer
from surefoot.testing import Call
from tests.supervisor.postgres import BINARIES, PASSWORD, Postgres
from tests.supervisor.support import play, transfer
from tests.support import text_of

TEAM = """
from surefoot import Agent, AgentSharedState
math = Agent("math", "Sums.", "deepseek:deepseek-flash")
boss = Agent("boss", "Leads.", "deepseek:deepseek-flash", [math], state=AgentSharedState("kept"))
"""


@pytest.fixture(autouse=True)
def closed_afterwards():
    yield
    close_shared_checkpointer()


@pytest.fixture(scope="module")
def database():
    if BINARIES is None:
        assert not os.environ.get("CI"), "CI has to install PostgreSQL"
        pytest.skip("PostgreSQL is not installed, so the tests that need it are skipped")
    with tempfile.TemporaryDirectory() as folder:
        database = Postgres(Path(folder))
        database.control("start")
        yield database
        database.control("stop")


@pytest.fixture
def postgres(database, monkeypatch):
    monkeypatch.setenv("POSTGRES_URL", database.url)
    return database


PAYER = """
import os, signal
from surefoot import Agent, AgentSharedState
def pay(order: str) -> str:
    "Pay for an order."
    os.kill(os.getpid(), signal.SIGKILL) if __name__ == "__main__" else paid.append(order)
payer = Agent("payer", "Pays.", "deepseek:deepseek-flash", [pay], state=AgentSharedState("bill"))
config = {"configurable": {"thread_id": "bill"}}
"""


@pytest.mark.parametrize("kind", ["sqlite", "postgres"])
def test_a_process_that_is_killed_while_it_pays_does_not_pay_again(
    provider, request, monkeypatch, tmp_path, kind
):
    if kind == "postgres":
        request.getfixturevalue("postgres")
    else:
        monkeypatch.setenv("AGENT_SQLITE_PATH", str(tmp_path / "agent.sqlite"))
    provider.add(Call("pay", {"order": "A7"}), "I do not know whether it was paid.")
    start = "payer.graph.invoke({'messages': 'Pay A7.'}, config, durability='sync')"
    assert subprocess.run([sys.executable, "-c", PAYER + start]).returncode == -9

    exec(PAYER, names := {"paid": [], "__name__": "restarted"})
    state = names["payer"].graph.invoke(None, names["config"])

    assert (names["paid"], state["actions"][0]["outcome"]) == ([], "unknown")


def continue_after_a_restart(provider, restart):
    """One process hands over to a member. Another finds the thread, and that member active."""
    play(provider, boss=[transfer("math")], math=["Noted.", "Still me."])
    subprocess.run([sys.executable, "-c", f"{TEAM}boss.invoke('记住 4471')"], check=True)
    restart()
    exec(TEAM, names := {})
    assert names["boss"].state.current_active_agent == "math"
    assert asyncio.run(names["boss"].ainvoke("And?")) == "Still me."
    return text_of(provider.requests[-1])


def test_without_a_database_each_checkpointer_is_a_new_one_in_memory():
    assert isinstance(create_checkpointer(), InMemorySaver)
    assert create_checkpointer() is not create_checkpointer()


def test_a_thread_in_sqlite_outlives_its_process(provider, monkeypatch, tmp_path):
    monkeypatch.setenv("AGENT_SQLITE_PATH", str(tmp_path / "new folder" / "agent.sqlite"))
    assert "记住 4471" in continue_after_a_restart(provider, lambda: None)


def test_a_file_that_is_no_database_is_named_and_left_alone(monkeypatch, tmp_path):
    (notes := tmp_path / "notes.txt").write_text("Mine. " * 100)
    monkeypatch.setenv("AGENT_SQLITE_PATH", str(notes))
    with pytest.raises(RuntimeError, match=r"AGENT_SQLITE_PATH.*not a database"):
        create_checkpointer()
    assert notes.read_text() == "Mine. " * 100


def test_a_thread_in_postgres_outlives_its_process_and_a_restart(provider, postgres):
    assert "记住 4471" in continue_after_a_restart(provider, lambda: postgres.control("restart"))


async def test_a_busy_pool_recovers_from_a_restart(provider, postgres):
    provider.otherwise = "Hello."
    agent = Agent("boss", "Leads.", "deepseek:deepseek-flash")
    twins = [agent.duplicate(agent_shared_state=AgentSharedState(n)) for n in range(10)]
    await asyncio.gather(*(twin.ainvoke("First") for twin in twins))

    postgres.control("restart")
    await asyncio.gather(*(twin.ainvoke("Second") for twin in twins))

    assert all("First" in text_of(request) for request in provider.requests)


def test_postgres_is_shared_until_it_is_closed_and_wins_over_sqlite(
    postgres, monkeypatch, tmp_path
):
    monkeypatch.setenv("AGENT_SQLITE_PATH", str(tmp_path / "unused.sqlite"))
    first = create_checkpointer()
    assert create_checkpointer() is first
    close_shared_checkpointer()
    assert (first.conn.closed, create_checkpointer().conn.closed) == (True, False)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("postgresql://agent:{password}x@127.0.0.1:{port}/postgres", "authentication failed"),
        ("postgresql://agent:{password}@127.0.0.1:{port}/missing", "does not exist"),
        ("postgresql://agent:a@{password}@127.0.0.1:{port}/postgres", "percent-encoded"),
        ("postgresql://agent:{password}%zz@127.0.0.1:{port}/postgres", "percent-encoded"),
        ("postgresql://agent:{password}@127.0.0.1:{port}/postgres", "refused"),
    ],
)
def test_an_unusable_database_is_an_error_without_the_password(
    database, monkeypatch, request, url, cause
):
    if cause == "refused":
        database.control("stop")
        request.addfinalizer(lambda: database.control("start"))
    monkeypatch.setenv("POSTGRES_URL", url.format(password=PASSWORD, port=database.port))

    with pytest.raises(RuntimeError, match=f"POSTGRES_URL.*{cause}") as raised:
        create_checkpointer()

    assert PASSWORD not in "".join(traceback.format_exception(raised.value))
    assert raised.value.__context__ is None
