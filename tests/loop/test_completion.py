"""A thread says `completed` only once nothing is left that could take it back."""

import asyncio
import threading

import pytest
from langchain.agents import middleware as lc
from langgraph.checkpoint.memory import InMemorySaver
from pydantic import BaseModel

from surefoot import GroundingConfig, build_graph
from surefoot.cli.graphs import GRAPH_NAMES
from surefoot.testing import Call, HttpError, Reply
from tests.support import agent, answer

OSLO = Call("weather", {"city": "Oslo"})
CONFIG = {"configurable": {"thread_id": "1"}}


class Forecast(BaseModel):
    """A forecast."""

    sky: str


def completed_too_early(thread):
    history = thread.graph.get_state_history(thread.config)
    return [s.next for s in history if s.next and s.values.get("stop_reason") == "completed"]


@pytest.mark.parametrize("base", GRAPH_NAMES)
@pytest.mark.parametrize("middleware", [[], [lc.after_model(lambda *_: None, name="Looks")]])
def test_no_checkpoint_of_a_served_graph_is_completed_before_its_last(
    provider, open_thread, base, middleware
):
    provider.add(Call("missing"), "It is 31 degrees.", "I could not find out.")
    graph = build_graph(base, middleware=middleware).copy({"checkpointer": InMemorySaver()})
    thread = open_thread(graph)

    state = thread.say("How warm is Oslo?")

    assert (answer(state), state["stop_reason"]) == ("I could not find out.", "completed")
    assert completed_too_early(thread) == []


@pytest.mark.parametrize("hook", [None, lambda state: None])
@pytest.mark.parametrize(("draft", "final"), [("18", "completed"), ("31", "ungrounded")])
def test_a_turn_that_stops_before_its_check_has_no_reason_until_it_goes_on(
    provider, open_thread, hook, draft, final
):
    provider.add(OSLO, f"It is {draft} degrees.")
    options = {"grounding": GroundingConfig(max_retries=0), "post_model_hook": hook}
    thread = open_thread(agent(interrupt_before=["ground"], **options))

    assert thread.say("Weather?")["stop_reason"] is None
    assert thread.send(None)["stop_reason"] == final


async def test_a_run_that_is_cancelled_while_the_judge_thinks_is_not_completed(provider):
    asked = threading.Event()

    def judge(request):
        asked.set()
        return Reply("{}", delay=30)

    provider.add(OSLO, "It is 31 degrees.", judge)
    graph = agent(grounding=GroundingConfig(strategy="llm"))
    run = asyncio.create_task(graph.ainvoke({"messages": "Weather?"}, CONFIG))
    assert await asyncio.to_thread(asked.wait, 60)

    run.cancel()
    with pytest.raises(asyncio.CancelledError):
        await run

    state = await graph.aget_state(CONFIG)
    assert (state.next, state.values["stop_reason"]) == (("ground",), None)


@pytest.mark.parametrize("grounding", [True, False])
def test_a_turn_whose_structured_response_fails_is_not_completed(provider, open_thread, grounding):
    provider.add(OSLO, "Cloudy.", HttpError(401), Call("Forecast", {"sky": "cloudy"}))
    thread = open_thread(agent(response_format=Forecast, grounding=grounding))

    with pytest.raises(Exception, match="401"):
        thread.say("Weather?")

    assert thread.state["stop_reason"] is None
    assert thread.send(None)["stop_reason"] == "completed"


def test_hooks_still_learn_that_the_model_has_answered(provider, open_thread):
    seen = []

    def note(state, *_):
        seen.append(state["stop_reason"])

    provider.add(OSLO, "Cloudy.", "Hello.")
    open_thread(agent(post_model_hook=lambda state: note(state))).say("Weather?")
    open_thread(build_graph(middleware=[lc.after_agent(note)])).say("Hi")

    assert seen == [None, "completed", "completed"]
