"""What a served graph's code adds to a turn."""

import pytest
from langgraph.checkpoint.memory import InMemorySaver

from surefoot.policies.role import Role
from surefoot.serving.served import served_graph
from surefoot.serving.settings import AgentSettings
from surefoot.testing import Call, HttpError
from tests.support import answer, roles, text_of, weather

OSLO = Call("weather", {"city": "Oslo"})


@pytest.fixture
def thread(open_thread):
    numbers = iter([4471, 5582])

    async def briefing(runner, runtime):
        return f"The gate code is {next(numbers)}."

    def postscript(turn):
        return "Receipt 9090" if any(message.type == "tool" for message in turn) else ""

    graph = served_graph("test", AgentSettings, lambda _: Role([weather], briefing, postscript))
    return open_thread(graph.copy({"checkpointer": InMemorySaver()}))


def test_a_briefing_is_made_once_a_turn_precedes_the_question_and_is_evidence(provider, thread):
    provider.add(OSLO, "The gate code is 4471.", "Hello.")

    assert thread.say("Code?")["stop_reason"] == "completed"
    thread.say("Hi")

    assert ["4471" in r["messages"][0]["content"] for r in provider.requests] == [True, True, False]
    assert roles(provider.requests[2])[-3:] == ["assistant", "system", "user"]
    assert "5582" in text_of(provider.requests[2])


def test_a_postscript_is_streamed_and_stored_but_neither_scored_nor_sent(provider, thread):
    provider.add(OSLO, "Cloudy.", "Hello.")

    state = thread.say("Weather?")

    assert (answer(state), state["stop_reason"]) == ("Cloudy.\n\nReceipt 9090", "completed")
    assert thread.on_screen == (answer(state) if thread.streamed else "")
    assert answer(thread.say("Hi")) == "Hello."
    assert "Receipt" not in text_of(provider.requests[2])


def test_a_postscript_also_follows_a_plain_statement(provider, thread):
    provider.add(OSLO, HttpError(401))

    state = thread.say("Weather?", context={"max_steps": 2})

    assert answer(state).endswith("was reached.\n\nReceipt 9090")
    assert thread.on_screen == (answer(state) if thread.streamed else "")
