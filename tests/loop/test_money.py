"""What a turn costs, the limits in dollars, and the record that a turn leaves."""

import asyncio
import json
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from langchain_core.messages import AIMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.store.memory import InMemoryStore

from surefoot import Agent, ModelRequestError, load_chat_model
from surefoot.cli.stats.report import stats
from surefoot.common import records
from surefoot.providers import prepare_model
from surefoot.providers.prices import cost_of
from surefoot.supervisor.graph import graph as team
from surefoot.testing import Call, HttpError, Reply, Stall
from tests.supervisor.support import consult, transfer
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


def test_a_cancelled_call_is_charged_and_recorded(provider, served, dollar_a_token, monkeypatch):
    monkeypatch.setenv("SUREFOOT_DAILY_ALLOWANCE", "1e9")

    async def cancel():
        run = asyncio.create_task(served.ainvoke(HELLO, {"configurable": {"thread_id": "1"}}))
        provider.otherwise = lambda _: run.get_loop().call_soon_threadsafe(run.cancel) and Stall()
        await asyncio.wait([run])

    asyncio.run(cancel())

    (record,), (charge,) = stored(served), stored(served, "spending")
    assert record["stop_reason"] == "cancelled"
    assert record["cost"] == charge["cost"] == record["input_tokens"] > 0


def test_a_fallback_is_paid_at_its_own_price(provider, open_thread, monkeypatch):
    prices = {"*-flash": {"input": 1e6, "output": 1e6}, "*-pro": {"input": 2e6, "output": 3e6}}
    monkeypatch.setenv("SUREFOOT_PRICES", json.dumps(prices))
    provider.add(HttpError(402), Reply("Hello.", tokens=(100, 0, 10)))
    state = open_thread(agent(fallback_models=["deepseek:deepseek-v4-pro"])).say("Hi")
    assert state["usage"]["cost"] == 230


def test_writing_to_the_cache_has_its_own_price(provider, monkeypatch):
    price = {"input": 1e6, "cached": 0, "cache_write": 2e6, "output": 0}
    monkeypatch.setenv("SUREFOOT_PRICES", json.dumps({"*": price}))
    usage = {"input_tokens": 100, "output_tokens": 0, "total_tokens": 100}
    reply = AIMessage("", usage_metadata={**usage, "input_token_details": {"cache_creation": 30}})
    model = prepare_model(load_chat_model(), loop_retries=True)
    assert cost_of(model, {**usage, "cached_tokens": 50}, reply) == 20 + 2 * 30


def test_consultations_share_what_is_left_to_spend(provider, open_thread, served, dollar_a_token):
    def ten_dollars(request):
        calls = [Call("calculator", {"expression": f"{len(request['messages'])}+1"})]
        if "consult" in tool_names(request):
            calls = [Call("consult", {"agent": "math", "task": task}) for task in ("Add.", "Sum.")]
        return Reply("So far.", calls if tool_names(request) else [], tokens=(10, 0, 0))

    provider.otherwise = ten_dollars
    state = open_thread(served).say("Count.", context={"max_run_cost": 50})
    # One reply, then each member's share of 20 and its last answer, then the supervisor's.
    assert (state["stop_reason"], state["usage"]["cost"]) == ("cost_limit", 10 + 2 * 30 + 10)


def test_an_agents_limit_holds_after_a_handoff(provider):
    member = Agent("clerk", "Files.", load_chat_model())
    lead = Agent("lead", "Leads.", load_chat_model(), agents=[member], max_run_cost=1e-9)
    provider.add(transfer("clerk"), "So far.")
    assert lead.graph.invoke(HELLO, {"thread_id": "1"})["stop_reason"] == "cost_limit"


def test_expired_records_are_removed(provider, open_thread, served, monkeypatch):
    provider.otherwise = "Hello."
    monkeypatch.setattr(records, "_next_sweep", {})
    open_thread(served).say("Hi")
    monkeypatch.setattr(records, "time", lambda: time.time() + 31 * 86_400)
    later = open_thread(served)
    later.say("Hi")
    assert [r["thread"] for r in stored(served)] == [later.config["configurable"]["thread_id"]]


def test_a_record_that_cannot_be_written_leaves_the_turn_alone(provider, open_thread, caplog):
    class Down(InMemoryStore):
        def _apply_put_ops(self, ops):
            raise OSError("down")

    provider.add("Hello.")
    assert open_thread(agent().copy({"store": Down()})).say("Hi")["stop_reason"] == "completed"
    assert "TurnRecord failed" in caplog.text


def test_stats_groups_by_tool_and_by_model(provider, open_thread, capsys):
    provider.add(OSLO, Call("weather", {"city": "Rome"}), "Cloudy.", HttpError(402), "Hello.")
    graph = agent(fallback_models=["deepseek:deepseek-v4-pro"]).copy({"store": InMemoryStore()})
    for question in ("Weather in Oslo and Rome?", "Hi"):
        open_thread(graph).say(question)

    def grouped(by, field):
        stats(stored(graph), 0, by, as_json=True)
        return {g[by]: g[field] for g in json.loads(capsys.readouterr().out)["groups"]}

    assert grouped("tool", "calls") == {"weather": 2}
    assert grouped("model", "faults") == {"deepseek-flash": 0, "deepseek-v4-pro": 1}
