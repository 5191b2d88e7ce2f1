"""What a turn costs, the limits in dollars, and the record that a turn leaves."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.store.memory import InMemoryStore

from surefoot import ModelRequestError, load_chat_model
from surefoot.supervisor.graph import graph as team
from surefoot.testing import Call, HttpError
from tests.supervisor.support import consult
from tests.support import agent, answer, tool_names

OSLO = Call("weather", {"city": "Oslo"})
HELLO = {"messages": [("user", "Hello.")]}


@pytest.fixture
def dollar_a_token(monkeypatch):
    prices = {"deepseek:deepseek-*": {"input": 1e6, "cached": 0, "output": 1e6}}
    monkeypatch.setenv("SUREFOOT_PRICES", json.dumps(prices))


@pytest.fixture
def served():
    return team.copy({"checkpointer": InMemorySaver(), "store": InMemoryStore()})


def stored(graph, kind="turns"):
    return [item.value for item in graph.store.search(("surefoot", kind), limit=100)]


def paid_tokens(usage):
    return usage["input_tokens"] - usage["cached_tokens"] + usage["output_tokens"]


def test_a_turn_at_its_cost_limit_gives_a_last_answer(provider, open_thread, either_loop):
    provider.add(OSLO, "Cloudy.")
    state = open_thread(agent(max_run_cost=1e-9)).say("Weather?")
    assert (answer(state), state["stop_reason"]) == ("Cloudy.", "cost_limit")
    assert 0 < state["usage"]["cost"] < 0.01
    assert not tool_names(provider.requests[-1])


def test_a_model_with_no_price_has_no_cost_and_cannot_be_capped(provider, open_thread):
    provider.models = ["mine"]
    provider.add("Hello.")
    model = load_chat_model("deepseek:mine")
    assert "cost" not in open_thread(agent(model=model)).say("Hi")["usage"]
    for options in ({"model": model}, {"fallback_models": [model]}):
        with pytest.raises(ValueError, match=r"price of the model 'mine'.*SUREFOOT_PRICES"):
            open_thread(agent(max_run_cost=1, **options)).say("Hi")


def test_a_teams_turn_has_one_record_with_its_members_cost(
    provider, open_thread, served, dollar_a_token
):
    provider.add(consult("math"), "A secret.", "Done.")
    usage = open_thread(served).say("A secret.")["usage"]
    (record,) = stored(served)
    assert record["cost"] == usage["cost"] == paid_tokens(usage)
    assert (record["model_calls"], record["model"]) == (3, "deepseek-flash")
    assert "secret" not in str(record)


def test_a_turn_that_pauses_fails_and_is_retried_has_one_record(provider, open_thread):
    provider.add(OSLO, HttpError(401), "Cloudy.")
    thread = open_thread(agent(approve_tools=["weather"]).copy({"store": InMemoryStore()}))
    thread.say("Weather?")
    with pytest.raises(ModelRequestError):
        thread.decide({"type": "approve"})
    assert [record["stop_reason"] for record in stored(thread.graph)] == ["failed"]
    thread.send(None)
    (record,) = stored(thread.graph)
    assert (record["stop_reason"], record["actions"]) == ("completed", [["weather", "done", 1]])
    assert "Oslo" not in str(record)


def test_parallel_runs_lose_no_charge(provider, served, dollar_a_token, monkeypatch):
    monkeypatch.setenv("SUREFOOT_DAILY_ALLOWANCE", "1e9")
    provider.otherwise = "Hello."
    with ThreadPoolExecutor(6) as pool:
        configs = [{"configurable": {"thread_id": str(n)}} for n in range(6)]
        states = list(pool.map(lambda config: served.invoke(HELLO, config), configs))
    charged = sum(record["cost"] for record in stored(served, "spending"))
    assert charged == sum(state["usage"]["cost"] for state in states) > 0
