"""A model that is down, slow or silent."""

import asyncio
import random
from types import SimpleNamespace

import pytest

from surefoot import ErrorHandlingConfig, ModelRequestError, ReflectionConfig
from surefoot.providers import health
from surefoot.testing import Call, Disconnect, HttpError, Reply, Stall
from tests.providers.vendors import Slow
from tests.support import agent, answer

HI = {"messages": "Hi"}
STORY = " ".join(f"Sentence {word} goes on." for word in ("one", "two", "three", "four") * 3)


@pytest.fixture
def clock(monkeypatch):
    """The breaker's time, which moves only when a test moves it."""
    clock = SimpleNamespace(now=1000.0)
    monkeypatch.setattr(health, "time", SimpleNamespace(monotonic=lambda: clock.now))
    return clock


@pytest.fixture
def pair(start, clock):
    first, second = start("compatible"), start("deepseek", otherwise="From the fallback.")
    graph = agent(model=first.client(), fallback_models=[second.client()], checkpointer=None)
    return first, second, graph


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(ErrorHandlingConfig.model_fields["model_timeout"], "default", 1.0)
    ErrorHandlingConfig.model_rebuild(force=True)
    yield
    monkeypatch.undo()
    ErrorHandlingConfig.model_rebuild(force=True)


@pytest.mark.parametrize(
    "fault",
    [*map(HttpError, (503, 500, 429)), Disconnect(), Reply("Half", finish_reason="error")],
    ids=repr,
)
def test_runs_go_straight_to_the_fallback_once_a_model_is_down(pair, fault):
    first, _, graph = pair
    first.otherwise = fault

    assert {answer(graph.invoke(HI)) for _ in range(20)} == {"From the fallback."}
    assert 5 <= len(first.requests) <= 6


async def test_one_probe_at_a_time_looks_for_recovery(pair, clock):
    first, _, graph = pair
    first.otherwise = HttpError(503)
    for _ in range(2):
        await graph.ainvoke(HI)
    first.requests.clear()

    clock.now += 6
    await asyncio.gather(*(graph.ainvoke(HI) for _ in range(5)))
    assert len(first.requests) == 1

    first.otherwise = "Back."
    assert answer(await graph.ainvoke(HI)) == "From the fallback."
    clock.now += 7
    assert [answer(await graph.ainvoke(HI)) for _ in range(2)] == ["Back.", "Back."]


def test_the_breaker_is_shared_but_a_run_without_a_fallback_makes_its_own_attempts(pair):
    first, second, graph = pair
    first.otherwise = HttpError(503)
    alone = agent(model=first.client(), checkpointer=None)
    for _ in range(3):
        with pytest.raises(ModelRequestError, match="after 4 attempts"):
            alone.invoke(HI)

    assert (answer(graph.invoke(HI)), len(first.requests)) == ("From the fallback.", 12)

    first.otherwise, second.otherwise = "Back.", HttpError(401)
    assert answer(graph.invoke(HI)) == "Back."  # a model that is down is still the last resort


def test_a_stray_fault_is_retried_sooner_if_other_runs_are_being_answered(start, monkeypatch):
    monkeypatch.setattr(random, "uniform", lambda least, most: most)
    server = start("deepseek")
    handling = ErrorHandlingConfig(initial_delay=0.04, backoff="constant")
    graph = agent(model=server.client(), error_handling=handling, checkpointer=None)
    server.add(HttpError(503), lambda _: graph.invoke(HI) and HttpError(503), "Hello.", "Hello.")

    assert [event["delay"] for event in graph.stream(HI, stream_mode="custom")] == [0.04, 0.01]


def test_side_calls_open_the_breaker_and_heed_it(start, clock):
    reviewer = start("compatible", otherwise=HttpError(503))
    calls = [Call("weather", {"city": str(number)}) for number in range(8)]
    reflection = ReflectionConfig(mode="llm", assess_progress_every=1, model=reviewer.client())
    model = start("deepseek", *calls, "Done.").client()

    state = agent(model=model, reflection=reflection, checkpointer=None).invoke(HI)

    assert (answer(state), len(reviewer.requests), len(state["errors"])) == ("Done.", 5, 8)


@pytest.mark.parametrize("status", [400, 500, 429])
def test_one_user_s_bad_request_opens_nothing(pair, status):
    first, _, graph = pair
    first.otherwise = lambda request: HttpError(status) if "poison" in request.text else "Hello."
    for _ in range(6):
        graph.invoke({"messages": "poison"}, {"configurable": {"thread_id": "theirs"}})

    assert answer(graph.invoke(HI)) == "Hello."


@pytest.mark.parametrize("vendor", ["deepseek", "anthropic"])
@pytest.mark.usefixtures("impatient")
def test_a_default_deadline_does_not_cut_a_stream_that_brings_tokens(
    start, streamed_thread, vendor
):
    server = start(vendor, Slow(STORY, every=0.06))

    state = streamed_thread(agent(model=server.client(), error_handling=True)).say("Hi")

    assert (state["messages"][-1].text, state["errors"]) == (STORY, [])


@pytest.mark.parametrize(
    ("silence", "seconds"), [(Stall(), "0.75"), (Slow(Reply(STORY), every=5), "0.5")], ids=repr
)
@pytest.mark.usefixtures("impatient")
def test_a_silent_stream_is_cut_before_the_deadline(start, streamed_thread, silence, seconds):
    server = start("deepseek", silence, "Hello.")
    graph = agent(model=server.client(), error_handling=ErrorHandlingConfig(initial_delay=0))
    assert f"within {seconds} s" in streamed_thread(graph).say("Hi")["errors"][0]["message"]


def test_a_deadline_that_the_user_set_is_by_the_clock_and_its_tokens_count(start, streamed_thread):
    server = start("deepseek", Slow(STORY * 3, every=0.05), "Hello.")
    handling = ErrorHandlingConfig(initial_delay=0, model_timeout=1)

    state = streamed_thread(agent(model=server.client(), error_handling=handling)).say("Hi")

    answered, usage = state["messages"][-1].usage_metadata, state["usage"]
    assert (answer(state), state["errors"][0]["category"]) == ("Hello.", "timeout")
    assert usage["input_tokens"] > answered["input_tokens"]
    assert usage["output_tokens"] > answered["output_tokens"]
