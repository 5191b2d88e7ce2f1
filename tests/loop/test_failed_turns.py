"""What a thread holds after a run that failed, and how the turn is tried again."""

import pytest
from langgraph.checkpoint.memory import InMemorySaver

from surefoot import ModelRequestError
from surefoot.supervisor.graph import graph
from surefoot.testing import Call, HttpError, Reply
from tests.support import agent, answer

BUSY = HttpError(503, "Busy")
BROKE = HttpError(402, "No balance")
FLASH, PRO = "deepseek-flash", "deepseek-v4-pro"


@pytest.mark.usefixtures("either_loop")
@pytest.mark.parametrize("durability", ["sync", "async", "exit"])
def test_a_failed_turn_keeps_its_errors_and_usage_and_can_go_on(provider, open_thread, durability):
    provider.add(Reply(""), BUSY, HttpError(402, "No balance"), HttpError(401, "No key"), "Hello.")
    thread = open_thread(agent(), durability=durability)

    with pytest.raises(ModelRequestError):
        thread.say("Hi")
    assert [error["status"] for error in thread.state["errors"]] == [None, 503, 402]
    assert thread.state["usage"]["model_calls"] == 1
    assert thread.graph.get_state(thread.config).next

    with pytest.raises(ModelRequestError):
        thread.send(None)
    assert [error["status"] for error in thread.state["errors"]] == [None, 503, 402, 401]
    state = thread.send(None)

    assert (answer(state), len(state["errors"]), state["usage"]["model_calls"]) == ("Hello.", 4, 2)


def test_the_turn_after_four_503s_starts_without_them(provider, open_thread):
    provider.add(*[BUSY] * 4, "Hello.")
    thread = open_thread(agent())

    with pytest.raises(ModelRequestError):
        thread.say("Hi")

    assert [error["status"] for error in thread.state["errors"]] == [503] * 4
    assert thread.say("Hi again")["errors"] == []


@pytest.fixture
def served(open_thread):
    return open_thread(graph.copy({"checkpointer": InMemorySaver()}))


def models(provider):
    return [request["model"] for request in provider.requests]


def test_a_retry_takes_another_model_and_keeps_the_turn_s_approvals(provider, served):
    provider.add(BROKE, BROKE, Call("get_time_date"), "Noon.")
    first = {"fallback_models": [FLASH], "approve_tools": ["get_time_date"]}
    with pytest.raises(ModelRequestError):
        served.say("Time?", context=first)

    served.send(None, context={"model": PRO, "fallback_models": [], "approve_tools": []})
    served.send(None, context={"approve_tools": []})
    assert served.pauses
    served.decide({"type": "approve"}, context={"model": FLASH})

    assert models(provider) == [FLASH, FLASH, PRO, PRO]


def test_a_retry_takes_a_member_s_other_model(provider, served):
    provider.add(BROKE, "Two.")
    math = {"name": "math", "description": "Sums.", "model": FLASH}
    with pytest.raises(ModelRequestError):
        served.say("@math Sum?", context={"agents": [math]})

    served.send(None, context={"agents": [{**math, "model": PRO}]})

    assert models(provider) == [FLASH, PRO]


def test_an_answer_is_regenerated_from_a_checkpoint_with_another_model(provider, served):
    provider.add("Hello.", "Good day.")
    served.say("Hi")
    before = next(s for s in served.graph.get_state_history(served.config) if s.next == ("agent",))

    state = served.send(None, configurable=before.config["configurable"], context={"model": PRO})

    assert ([m.content for m in state["messages"]], models(provider)) == (
        ["Hi", "Good day."],
        [FLASH, PRO],
    )


def test_a_turn_goes_on_from_a_breakpoint_with_its_own_model(provider, served):
    provider.add("Hello.")
    served.say("Hi", context={"model": PRO}, interrupt_before=["agent"])

    served.send(None, context={"model": FLASH})  # as a server sends the assistant's

    assert models(provider) == [PRO]
