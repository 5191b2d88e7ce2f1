"""The served graphs on each provider, with the client loaded from the environment."""

from contextlib import ExitStack

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.store.memory import InMemoryStore
from langgraph_sdk import get_sync_client

from surefoot.report_keeper.graph import graph as keeper
from surefoot.supervisor.graph import graph as supervisor
from surefoot.testing import Call, DevServer
from tests.providers.vendors import VENDORS, Failure
from tests.report_keeper.support import days_ago

SUM = Call("calculator", {"expression": "1234 * 5678"})
FAST = {"error_handling": {"initial_delay": 0}}


def test_the_dev_server_runs_every_provider_and_one_thread_moves_between_them():
    names = ("anthropic", "gemini", "ollama", "bedrock", "compatible", "deepseek")
    with ExitStack() as stack:
        script = (Failure("overloaded"), SUM, "It is 7006652.")
        vendors = [stack.enter_context(VENDORS[name](*script)) for name in names]
        env = {name: value for vendor in vendors for name, value in vendor.env.items()}
        server = stack.enter_context(DevServer(env))
        client = stack.enter_context(get_sync_client(url=server.url, api_key=None))
        thread = client.threads.create()["thread_id"]

        for vendor in vendors:
            question, settings = {"messages": "1234 * 5678?"}, {"model": vendor.model, **FAST}
            state = client.runs.wait(thread, "react-reliable", input=question, context=settings)

            assert "It is 7006652." in str(state["messages"][-1]["content"]), vendor.model
            assert (state["stop_reason"], len(state["errors"])) == ("completed", 1), state["errors"]
            assert vendor.rejections == []


@pytest.mark.parametrize("name", ["anthropic", "bedrock", "gemini", "gemma-3", "qwen-3.5"])
def test_the_keeper_s_briefing_changes_at_every_turn(start, open_thread, name):
    def save(kg):
        entry = {"vertical": "body", "date": days_ago(0), "metrics": {"weight_kg": kg}}
        return Call("save_daily_report", entry)

    vendor = start(name, save(71.8), "Saved.", save(71.5), "Saved.")
    graph = keeper.copy({"checkpointer": InMemorySaver(), "store": InMemoryStore()})
    thread = open_thread(graph, context={"model": vendor.model, "language": "en"})

    states = [thread.say(f"I weigh {kg} kg today.") for kg in (71.8, 71.5)]

    assert [(state["stop_reason"], state["errors"]) for state in states] == [("completed", [])] * 2
    assert "weight_kg (level): 71.8" in vendor.requests[2].messages[-1].text


def test_a_handoff_moves_a_turn_to_another_provider(start, open_thread):
    lead = start("gemini", Call("transfer_to_math", {"task": "Multiply."}))
    member = start("anthropic", SUM, "It is 7006652.")
    math = {"name": "math", "description": "Sums.", "tools": ["calculator"], "model": member.model}

    state = open_thread(supervisor).say("Go.", context={"model": lead.model, "agents": [math]})

    assert (state["messages"][-1].text, state["errors"]) == ("It is 7006652.", [])
