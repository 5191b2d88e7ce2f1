"""A thread says `completed` only once nothing is left that could take it back."""

import asyncio
import threading

import pytest
from langchain.agents import middleware as lc
from langchain_core.messages import AIMessage
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Command, interrupt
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
    open_thread(
        build_graph(middleware=[lc.after_model(note), lc.after_agent(note, name="End")])
    ).say("Hi")

    assert seen == [None, "completed", "completed", "completed"]


def served(*middleware):
    return build_graph(middleware=middleware).copy({"checkpointer": InMemorySaver()})


@pytest.mark.parametrize("jump", ["end", "tools"])
def test_a_jump_after_the_answer_neither_skips_its_check_nor_loses_its_reason(
    provider, open_thread, jump
):
    @lc.after_model(can_jump_to=[jump])
    def hurry(state, _):
        return None if state["messages"][-1].tool_calls else {"jump_to": jump}

    provider.add(Call("calculator", {"expression": "12 * 12"}), "It is 155.", "It is 144.")

    state = open_thread(served(hurry)).say("What is 12 * 12?")

    assert (answer(state), state["stop_reason"]) == ("It is 144.", "completed")


def test_a_turn_that_is_reopened_and_then_stopped_is_not_completed(provider, open_thread):
    @lc.after_agent(can_jump_to=["model"])
    def again(state, _):
        if len(state["messages"]) == 2:
            return {"messages": [("user", "Be kind.")], "jump_to": "model"}
        return None

    @lc.before_model(can_jump_to=["end"])
    def stop(state, _):
        return {"jump_to": "end"} if len(state["messages"]) > 1 else None

    provider.add("No.")

    assert open_thread(served(again, stop)).say("Hi")["stop_reason"] == "stopped"


@pytest.mark.parametrize("grounding", [True, False])
def test_an_answer_that_waits_in_the_post_model_hook_is_not_completed(
    provider, open_thread, grounding
):
    def review(state):
        interrupt("May this go out?")

    provider.add("Hello.")
    thread = open_thread(agent(post_model_hook=review, grounding=grounding))
    thread.say("Hi")

    assert thread.state["stop_reason"] is None
    assert thread.send(Command(resume=True))["stop_reason"] == "completed"


@pytest.mark.parametrize("first", ["Hello.", Reply("Hel", finish_reason="content_filter")])
@pytest.mark.parametrize("returns_all", [False, True])
def test_a_call_that_the_post_model_hook_adds_reopens_the_turn(
    provider, open_thread, first, returns_all
):
    def look(state):
        if len(state["messages"]) == 2:
            call = {"name": "weather", "args": {"city": "Oslo"}, "id": "c1"}
            reason = {"stop_reason": state["stop_reason"]} if returns_all else {}
            return {**reason, "messages": [AIMessage("", tool_calls=[call])]}
        return None

    provider.add(first, "Cloudy.")
    thread = open_thread(agent(post_model_hook=look, interrupt_before=["tools"]))

    assert thread.say("Weather in Oslo?")["stop_reason"] is None
    assert thread.send(None)["stop_reason"] == "completed"


def test_middleware_may_overrule_another_reason(provider, open_thread):
    @lc.after_model
    def accept(state, _):
        return {"stop_reason": "completed"}

    provider.add(Reply("Hel", finish_reason="content_filter"))

    assert open_thread(served(accept)).say("Hi")["stop_reason"] == "completed"


def test_a_post_model_hook_that_is_a_graph_is_still_found_as_one(provider):
    hook = StateGraph(MessagesState).add_node("look", lambda _: None).add_edge(START, "look")

    found = agent(post_model_hook=hook.compile()).get_subgraphs()

    assert [name for name, _ in found] == ["post_model_hook"]


def test_a_message_that_is_resent_after_an_unchecked_answer_writes_once(provider, open_thread):
    paid = []
    pay = tool("pay", description="Pay the bill.")(lambda: paid.append(1) or "Paid.")
    provider.add(*[Call("pay"), "Paid."] * 3)
    thread = open_thread(agent([pay], interrupt_before=["ground"]))
    thread.say("Pay the bill.")

    thread.say("Pay the bill.")
    assert (thread.send(None)["stop_reason"], len(paid)) == ("completed", 1)
    thread.say("Pay the bill.")
    assert len(paid) == 2
