"""A policy hears of each run's start and end exactly once, however the run ends."""

import asyncio

import pytest
from langchain_core.tools import tool

from surefoot import ModelRequestError
from surefoot.policies import options
from surefoot.policies.option import OptionPolicy
from surefoot.testing import Call, HttpError
from tests.support import agent, returning

pytestmark = pytest.mark.usefixtures("either_loop")

OSLO = Call("weather", {"city": "Oslo"})


@pytest.fixture
def heard(monkeypatch):
    heard = []

    class Listener(OptionPolicy):
        async def on_start(self, step):
            heard.append("start")

        async def on_end(self, step, end):
            calls = step.usage["model_calls"]
            heard.append((end.outcome, step.read("stop_reason"), calls, len(step.errors)))
            raise RuntimeError("this does not reach the caller")

    monkeypatch.setattr(options, "POLICIES", [Listener, *options.POLICIES])
    return heard


def test_an_answer_ends_the_run(provider, heard, open_thread):
    provider.add(OSLO, "Cloudy.")
    open_thread(agent()).say("Weather?")
    assert heard == ["start", ("finished", "completed", 2, 0)]


def test_a_tool_that_answers_ends_the_run(provider, heard, open_thread):
    provider.add(Call("fetch", {}))
    open_thread(agent([returning("Here.", return_direct=True)])).say("Fetch.")
    assert heard == ["start", ("finished", "completed", 1, 0)]


def test_a_failure_ends_the_run_with_the_failed_steps_faults(provider, heard, open_thread):
    provider.add(OSLO, HttpError(401))
    with pytest.raises(ModelRequestError):
        open_thread(agent()).say("Weather?")
    assert heard == ["start", ("failed", None, 1, 1)]


def test_a_pause_ends_one_run_and_resuming_starts_another(provider, heard, open_thread):
    provider.add(OSLO, "Cloudy.")
    thread = open_thread(agent(approve_tools=["weather"]))
    thread.say("Weather?")
    thread.decide({"type": "approve"})
    assert heard == ["start", ("paused", None, 1, 0), "start", ("finished", "completed", 2, 0)]


def test_a_cancellation_ends_the_run(provider, heard):
    started = asyncio.Event()

    @tool
    async def wait() -> str:
        """Wait."""
        started.set()
        return await asyncio.Future()

    provider.add(Call("wait", {}))
    graph = agent([wait], checkpointer=None)

    async def cancel():
        run = asyncio.create_task(graph.ainvoke({"messages": [("user", "Wait.")]}))
        await started.wait()
        run.cancel()
        await asyncio.wait([run])

    asyncio.run(cancel())
    assert heard == ["start", ("cancelled", None, 1, 0)]
