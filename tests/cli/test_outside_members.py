"""The commands, on a team that has outside members."""

import json

import pytest

from tests.cli.test_trace_as_test import replayed
from tests.supervisor import outside_graphs as graphs
from tests.supervisor.support import consult

NAMES = ("echo", "broken", "asks")
AGENTS = [{"name": name, "description": "Helps.", "graph": name} for name in NAMES]
TEAM = ("--thread", "team", "--graph", "supervisor", "--set", f"agents={json.dumps(AGENTS)}")


@pytest.fixture(autouse=True)
def registered(monkeypatch):
    monkeypatch.setenv("SUREFOOT_AGENTS", ",".join(f"{n}={graphs.__file__}:{n}" for n in NAMES))


def test_a_thread_replays_without_its_members(surefoot, provider, monkeypatch):
    provider.add(consult("echo"), "It answered.", "That did not work.")
    for message in ("Ask echo.", "@echo one", "@broken two", "@echo three"):
        assert surefoot("chat", message, *TEAM).returncode == 0
    monkeypatch.delenv("SUREFOOT_AGENTS")

    assert "Turn 1: one / three" in replayed(surefoot, "team")


def test_a_later_chat_answers_a_member_s_questions_and_that_replays(surefoot, provider, tmp_path):
    guarded = (*TEAM, "--set", "approve_tools=[consult]")
    assert surefoot("chat", f"@asks Book. {tmp_path / 'log'}", *guarded).returncode == 4

    with surefoot.at_terminal("chat", "--thread", "team") as terminal:
        terminal.reply("[a]pprove", "a")
        terminal.reply("Answer: ", "Friday")
        terminal.reply("Answer: ", "Rome")
        terminal.expect("I have booked Rome for Friday.")
        assert terminal.leave("> ") == 0

    assert "replay.decide" in replayed(surefoot, "team")
