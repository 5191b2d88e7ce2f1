"""Calls on one thread of an `Agent` take turns, and none can hold the others up for ever."""

import asyncio
import threading

import pytest
from langchain_core.tools import tool

from surefoot import Agent, AgentSharedState
from surefoot.supervisor.embedded import waiting
from surefoot.testing import Call, HttpError
from tests.support import last, weather

OSLO = Call("weather", {"city": "Oslo"})


@pytest.fixture
def agent(provider, monkeypatch):
    monkeypatch.setattr(waiting, "PATIENCE", 0.05)
    provider.otherwise = "Hello."
    return Agent("boss", "Leads.", "deepseek:deepseek-flash", [weather])


def stored(agent):
    config = {"configurable": {"thread_id": agent.state.thread_id}}
    return [m.content for m in agent.graph.get_state(config).values["messages"] if m.content]


async def read(stream):
    return [part async for part in stream]


async def test_ten_calls_at_once_store_ten_turns_in_order(agent):
    await asyncio.gather(*(agent.ainvoke(f"Hi {n}") for n in range(10)))

    assert stored(agent) == [text for n in range(10) for text in (f"Hi {n}", "Hello.")]


async def test_every_way_of_calling_takes_its_turn(agent):
    await asyncio.gather(
        agent.ainvoke("a"),
        agent.duplicate().ainvoke("b"),
        read(agent.astream("c")),
        read(agent.astream_invoke("d")),
        asyncio.to_thread(agent.invoke, "e"),
        asyncio.to_thread(list, agent.stream("f")),
        asyncio.to_thread(list, agent.stream_invoke("g")),
        asyncio.to_thread(asyncio.run, agent.ainvoke("h")),
    )

    assert (sorted(stored(agent)[::2]), stored(agent)[1::2]) == (list("abcdefgh"), ["Hello."] * 8)
    assert waiting._lines == {}


async def test_other_threads_of_conversation_do_not_wait(provider, agent):
    together = threading.Barrier(2, timeout=30)
    provider.otherwise = lambda request: f"Number {together.wait()}"
    other = agent.duplicate(agent_shared_state=AgentSharedState("other"))

    answers = await asyncio.gather(agent.ainvoke("Hi"), other.ainvoke("Hi"))

    assert sorted(answers) == ["Number 0", "Number 1"]


def test_a_stream_that_is_left_unread_is_finished_for_the_next_call(provider, agent):
    provider.add(OSLO, "Cloudy.")
    stream = agent.stream("Weather?")
    next(stream)

    assert agent.invoke("Hi") == "Hello."
    assert stored(agent)[-3:] == ["Cloudy.", "Hi", "Hello."]
    assert "Cloudy." in str(list(stream))


async def test_an_unread_async_stream_is_finished_too_and_keeps_its_error(provider, agent):
    provider.add(OSLO, HttpError(402, "No balance"))
    stream = agent.astream_invoke("Weather?")
    await anext(stream)

    assert await agent.ainvoke("Hi") == "Hello."
    assert [event["event"] for event in await read(stream)] == ["tool_response", "error", "done"]


def test_a_stream_that_is_closed_goes_no_further(provider, agent):
    provider.add(OSLO)
    next(agent.stream("Weather?"))

    agent.invoke("Hi")

    assert stored(agent) == ["Weather?", "Hi", "Hello."]


def test_a_stream_on_an_event_loop_that_has_stopped_loses_its_turn(provider, agent):
    provider.add(OSLO)

    async def begin():
        await anext(stream)

    with asyncio.Runner() as runner:
        stream = agent.astream("Weather?")
        runner.run(begin())

        assert agent.invoke("Hi") == "Hello."
        with pytest.raises(RuntimeError, match="took over"):
            runner.run(read(stream))
    assert stored(agent)[-2:] == ["Hi", "Hello."]


async def test_cancelled_calls_leave_the_line_and_a_blocking_one_is_refused(provider, agent):
    started = asyncio.Event()

    @tool
    async def wait() -> str:
        """Wait for ever."""
        started.set()
        await asyncio.Event().wait()

    provider.add(Call("wait"))
    agent = Agent("boss", "Leads.", "deepseek:deepseek-flash", [wait])
    running, queued, third = (asyncio.create_task(agent.ainvoke(text)) for text in "abc")
    await started.wait()
    with pytest.raises(RuntimeError, match="Use the async method"):
        agent.invoke("d")

    queued.cancel()
    running.cancel()

    assert (await third, stored(agent)) == ("Hello.", ["a", "c", "Hello."])


@pytest.mark.parametrize("is_async", [False, True])
def test_a_tool_may_call_its_own_agent(provider, is_async):
    @tool
    def ask() -> str:
        """Ask again."""
        return agent.invoke("Inner?")

    provider.add(Call("ask"), "Inner.", lambda request: f"It said: {last(request)['content']}")
    agent = Agent("boss", "Leads.", "deepseek:deepseek-flash", [ask])

    said = asyncio.run(agent.ainvoke("Outer?")) if is_async else agent.invoke("Outer?")

    assert said == "It said: Inner."
