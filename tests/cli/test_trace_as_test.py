"""`surefoot trace --json`, and `--as-test`, whose files are tested by running them."""

import ast
import json
import re
import runpy
import sqlite3
import subprocess
import sys
from contextlib import closing
from functools import partial

import pytest
from hypothesis import given
from hypothesis import strategies as st
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.store.memory import InMemoryStore
from langgraph.types import Command
from langgraph_sdk import get_sync_client
from pydantic import BaseModel

from surefoot import build_graph
from surefoot.cli.threads.local import LocalThread
from surefoot.cli.trace.as_test.file import as_test
from surefoot.cli.trace.as_test.source import literal
from surefoot.cli.trace.turns import latest_turns
from surefoot.testing import Call, Disconnect, HttpError, RawBody, Reply
from tests.cli.support import FAST, KEYS, MULTIPLY, sole_error, stalling

LONG_DRAFT = " ".join(f"Step {word} was done with care." for word in "abcdefghijklmnopqrstuvwxyz")
LONG_DRAFT += " It is 7,999,111."
ODD_TEXT = "Quotes \"\"\" ''' \\ {braces}\n# and a line\u2028\u202e 你好\n)\nraise SystemExit"
AMOUNTS = [("amount", 5), ("sum", 80), ("amount", 80)]
SHOP = '''
from pathlib import Path
from langchain_core.tools import tool

@tool
def refund(order: str, amount: int) -> str:
    """Refund an order."""
    Path("refunded").touch()
    if order == "C3":
        raise KeyError(order)
    return f"Refunded {amount} for {order}."
'''


def replayed(surefoot, thread, *options):
    """Write the test, run it, and return its source."""
    file = surefoot.folder / "test_replay.py"
    result = surefoot("trace", thread, "--as-test", str(file), *options)
    assert result.returncode == 0, result.stderr
    source = file.read_text(encoding="utf-8")
    print(source)
    (test,) = [value for name, value in runpy.run_path(file).items() if name.startswith("test_")]
    test()
    return source


def texts_in(source):
    return [node.value for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Constant)]


def test_faults_whole_drafts_failed_turns_and_loops_replay(anywhere, thread):
    surefoot, provider = anywhere
    provider.add(HttpError(503), MULTIPLY, Disconnect(), LONG_DRAFT, Reply(), "It is 7,006,652.")
    provider.add(RawBody(), HttpError(402, "Insufficient balance"))
    provider.add(*[MULTIPLY] * 5, ODD_TEXT)
    for question in ("What is 1234 * 5678?", f"{ODD_TEXT} {provider.api_key}", "Again"):
        surefoot("chat", question, "--thread", thread, *FAST)

    source = replayed(surefoot, thread)
    first, failed, looped = json.loads(surefoot("trace", thread, "--json").stdout)["turns"]

    assert {LONG_DRAFT, ODD_TEXT, "loop", 503, 402} <= set(texts_in(source))
    assert "pytest.raises(ModelRequestError)" in source
    assert not any(key in source for key in (provider.api_key, *KEYS.values()))
    assert (first["stop_reason"], first["drafts"]) == ("completed", [LONG_DRAFT])
    assert (failed["errors"][-1]["status"], failed["ending"][:6]) == (402, "failed")
    assert looped["messages"][-1]["content"] == ODD_TEXT
    assert "# Turn 1" not in replayed(surefoot, thread, "--turns", "1")


def test_decisions_replay_and_a_turn_that_waits_still_waits(anywhere, thread):
    surefoot, provider = anywhere
    guarded = ("--thread", thread, "--set", 'approve_tools=["calculator"]')
    provider.add(MULTIPLY, "It is 7006652.", MULTIPLY, "I did not.", MULTIPLY)
    for decision in "ar":
        with surefoot.at_terminal("chat", "What is 1234 * 5678?", *guarded) as terminal:
            terminal.reply("[r]eject? ", decision)
            if decision == "r":
                terminal.reply("if any: ", "Not now")
            terminal.wait()
    surefoot("chat", "Once more", *guarded)

    source = replayed(surefoot, thread)

    assert {"approve", "reject"} <= set(texts_in(source))
    assert 'assert replay.waiting == ["calculator"]' in source


def test_a_team_replays_with_no_trace_its_handoffs_and_consultations(anywhere, thread):
    surefoot, provider = anywhere
    provider.add(Call("consult", {"agent": "math", "task": "Multiply 1234 by 5678"}))
    provider.add(HttpError(503), MULTIPLY, "7006652", Call("transfer_to_math"))
    provider.add("It is 7,999,111.", "It is 7006652.", Call("list_tools_available"))
    team = ("--thread", thread, "--graph", "supervisor", "--set", "reasoning_trace=false", *FAST)
    for question in ("What is 1234 * 5678?", "Your tools?", "@nobody Hello"):
        surefoot("chat", question, *team)

    assert 'replay.drafts == ["It is 7,999,111."]' in replayed(surefoot, thread)
    assert 'active_agent="math"' in replayed(surefoot, thread, "--turns", "2")


def test_pytest_passes_the_file_with_no_key_and_no_real_tool(surefoot, provider, search, tmp_path):
    (tmp_path / "shop.py").write_text(SHOP)
    search.add(HttpError(503), [], HttpError(400))
    searches = [Call("web_search", {"query": word}) for word in ("ships", "tides")]
    refunds = [Call("refund", {"order": order, "amount": 5}) for order in ("A1", "C3")]
    provider.add(*searches, Reply(calls=[*refunds, Call("refund", "{"), Call("nothing")]), "Sorry.")
    settings = ("--set", 'tools=["refund","web_search"]', "--set", "reflection=off", *FAST)
    env = {"SUREFOOT_TOOLS": "shop.py:refund"}
    surefoot("chat", "Refund 5 for A1 and C3", "--thread", "t", *settings, env=env)
    (tmp_path / "refunded").unlink()

    source = surefoot("trace", "t", "--as-test").stdout
    (tmp_path / "test_t.py").write_text(source, encoding="utf-8")
    run = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "test_t.py"],
        capture_output=True,
        text=True,
        env={"PYTHONPATH": ":".join(sys.path), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", **env},
    )

    assert "1 passed" in run.stdout, source + run.stdout
    assert re.findall(r"Raises\(\s*.(\w+)", source) == ["transient", "permanent"]
    assert not (tmp_path / "refunded").exists()


def test_unusable_replies_fallbacks_judges_and_limits_replay(surefoot, provider):
    def turn(settings, *script):
        provider.add(*script)
        options = [part for setting in settings.split() for part in ("--set", setting)]
        surefoot("chat", "What is 1234 * 5678?", "--thread", "t", *FAST, *options)
        provider.verify()

    turn("error_handling.max_retries=1", *[Reply("It is about", finish_reason="length")] * 2)
    turn(
        'fallback_models=["deepseek:deepseek-v4-pro"]',
        HttpError(402),
        Reply("Hi.", cut="close"),
        "Hi.",
    )
    turn("max_steps=2", MULTIPLY, MULTIPLY, "It is 7006652.")
    turn("max_steps=3", MULTIPLY, MULTIPLY, HttpError(402))
    turn("grounding.strategy=llm", MULTIPLY, "It is 7006652.", "Not a verdict")
    turn("grounding.max_retries=0", MULTIPLY, "It is 7,999,111.")
    turn("max_run_tokens=50000", Reply(calls=[MULTIPLY], tokens=(50_000, 0, 9)), "It is 7006652.")
    turn('response_format={"type":"object","required":["n"]}', "Seven.", "{}", '{"n": 7}')

    stops = {"truncated", "step_limit", "ungrounded", "token_limit"}
    assert stops <= set(texts_in(replayed(surefoot, "t")))


def test_an_edit_and_a_retried_turn_replay(remote, url):
    surefoot, provider = remote
    client = get_sync_client(url=url, api_key=KEYS["alice"])
    made = client.threads.create()["thread_id"]
    run = partial(client.runs.wait, made, "react-reliable", raise_error=False)
    edited = {"name": "calculator", "args": {"expression": "2 * 3"}}
    provider.add(MULTIPLY, HttpError(402), "It is 6.")
    rule = {"tool": "calculator", "description": "Multiply?"}
    run(input={"messages": ["What is 1234 * 5678?"]}, context={"approve_tools": [rule]})
    run(command={"resume": {"decisions": [{"type": "edit", "edited_action": edited}]}})
    run(input=None)

    source = replayed(surefoot, made)

    assert {"edit", "1234 * 5678", "2 * 3", "It is 6."} <= set(texts_in(source))
    assert "replay.retry()" in source


def test_a_built_graph_replays_with_its_tools_and_conditional_approval(provider):
    shop = {}
    exec(SHOP, shop)

    class Defaults(BaseModel):
        approve_tools: list = [{"tool": "refund", "when": {"amount": {"gt": 50}}}]

    graph = build_graph(settings=Defaults, tools=[shop["refund"]])
    thread = LocalThread("t", "react-reliable", "", InMemorySaver(), InMemoryStore(), None)
    graph, thread.graph = graph.copy({"checkpointer": thread._compiled.checkpointer}), "support"
    config = {"configurable": {"thread_id": "t"}}
    provider.add(*(Call("refund", {"order": "A1", name: n}) for name, n in AMOUNTS), "Refunded.")
    graph.invoke({"messages": ["Refund 5 and 80 for A1"]}, config)
    graph.invoke(Command(resume={"decisions": [{"type": "approve"}]}), config)

    source = as_test(thread, list(latest_turns(thread, 1)), [])
    exec(source, test := {})
    test["test_thread_t"]()

    assert '"effect": "write"' in source
    assert source.count("replay.decide(") == 1


def test_the_report_keeper_replays_with_its_briefing_and_receipt(surefoot, provider):
    report = {"vertical": "fitness", "date": "2024-05-06", "metrics": {"weight_kg": 71.8}}
    provider.add(Call("save_daily_report", report), "Saved.")
    surefoot("chat", "71.8 kg on 2024-05-06", "--thread", "t", "--graph", "report-keeper")

    assert '[("save_daily_report", "done")]' in replayed(surefoot, "t")


def test_a_cancelled_turn_stops_at_the_same_place(surefoot, provider):
    stall, reached = stalling()
    provider.add(MULTIPLY, stall, "Hello.")
    with surefoot.at_terminal("chat", "What is 1234 * 5678?", "--thread", "t"):
        assert reached.wait(180)
    surefoot("chat", "Hello", "--thread", "t")

    # The process was killed, perhaps before it had saved its latest step.
    assert "cancel_after=" in replayed(surefoot, "t")


def test_a_draft_whose_checkpoint_is_gone_is_said_to_be_partial(surefoot, provider, tmp_path):
    provider.add(HttpError(503), MULTIPLY, LONG_DRAFT, "It is 7,006,652.")
    surefoot("chat", "What is 1234 * 5678?", "--thread", "t", *FAST)
    (database,) = (path for path in tmp_path.rglob("*") if path.suffix in (".db", ".sqlite"))
    with closing(sqlite3.connect(database)) as connection, connection:
        latest = "SELECT max(checkpoint_id) FROM checkpoints"
        connection.execute(f"DELETE FROM checkpoints WHERE checkpoint_id < ({latest})")

    source = replayed(surefoot, "t")

    assert "rejected drafts are gone" in source
    assert "It is 7,999,111." in texts_in(source)
    assert "Is a directory" in sole_error(surefoot("trace", "t", "--as-test", str(tmp_path)))


SCALARS = st.none() | st.integers() | st.floats(allow_nan=False) | st.text(max_size=300)


@given(st.recursive(SCALARS, lambda v: st.lists(v) | st.dictionaries(st.text(), v), max_leaves=5))
def test_any_data_is_written_as_itself(value):
    assert eval(literal([value, ODD_TEXT * 9], 8), {}) == [value, ODD_TEXT * 9]


@pytest.mark.parametrize("options", [("--json", "--as-test"), ("file.py",)])
def test_options_that_do_not_go_together_are_refused(surefoot, options):
    assert surefoot("trace", "t", *options).returncode == 2
