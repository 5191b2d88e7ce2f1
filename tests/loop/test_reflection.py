"""Loops and runs of failures, from the first guidance to the end of the turn."""

from itertools import count, cycle

import pytest
from langchain_core.tools import tool

from surefoot import ReflectionConfig
from surefoot.testing import Call, HttpError, Reply
from tests.support import agent, answer, last, roles, text_of, weather

pytestmark = pytest.mark.usefixtures("either_loop")


def city(name):
    return Call("weather", {"city": str(name)})


@tool
def login(password: str) -> str:
    """Log in."""
    raise PermissionError(f"{password} is wrong")


@tool
def find(query: str) -> str:
    """Search."""
    return "No results. Try other words."


@tool
def search(query: str) -> str:
    """Search."""
    hits = ["A guide to old maps", "Maps of the coast", "How charts were printed"]
    return f"Results for {query}: {hits[:: 1 if len(query) % 2 else -1]}"


def job(results):
    poll = tool("job", description="Poll.")(lambda: next(results))
    poll.metadata = {"polls": True}
    return poll


def stubborn(steps):
    """A model that goes on calling for as long as it has tools."""
    return lambda request: next(steps) if "tools" in request else "I am stuck."


def is_review(request):
    return "You review the progress" in request["messages"][0]["content"]


def test_guidance_follows_all_results_and_is_neither_the_user_s_nor_stored(provider, open_thread):
    provider.add(*[Reply(calls=[city("Oslo"), city("Rome")])] * 3, city("Bern"), "Cloudy.")
    thread = open_thread(agent())

    state = thread.say("Weather?")

    assert roles(provider.requests[3])[-3:] == ["tool", "tool", "system"]
    assert last(provider.requests[3])["content"] == state["guidance"]
    assert state["guidance"] not in text_of(provider.requests[4])
    assert {message.type for message in state["messages"][1:]} == {"ai", "tool"}
    assert (state["progress"], state["loop_detected"], state["stop_reason"]) == (
        "completed",
        True,
        "completed",
    )
    assert [event["action"] for event in thread.events_of("guidance")] == ["guidance"]


@pytest.mark.parametrize(
    ("steps", "progress"),
    [
        *((lambda n=n: map(city, cycle(range(n))), "stuck") for n in range(1, 8)),
        (lambda: (city(n if n % 2 else "Oslo") for n in count()), "stuck"),
        (lambda: (Call("find", {"query": "rare" + " old" * n}) for n in count()), "stuck"),
        (lambda: (Call("search", {"query": "maps" + " rare" * n}) for n in count()), "stuck"),
        (lambda: cycle([Call("job")]), "stuck"),
        (lambda: (Call("login", {"password": str(n)}) for n in count()), "blocked"),
        (lambda: (Call("weather", "{" * n) for n in count(1)), "blocked"),
        (lambda: (Call(f"missing_{n}") for n in count()), "blocked"),
        (lambda: (Reply(calls=[Call(f"missing_{n}"), city("Oslo")]) for n in count()), "blocked"),
    ],
    ids=[
        *(f"cycle of {n}" for n in range(1, 8)),
        "others between",
        "reworded",
        "the same hits",
        "failing poll",
        "failing",
        "malformed",
        "unknown",
        "failing beside a repeat",
    ],
)
def test_an_endless_loop_ends_within_twelve_calls(provider, open_thread, steps, progress):
    provider.otherwise = stubborn(steps())
    thread = open_thread(agent([weather, login, find, search, job(cycle(["Error: no such job"]))]))

    state = thread.say("Go.")

    assert len(provider.requests) <= 12
    assert (answer(state), state["stop_reason"], state["progress"]) == (
        "I am stuck.",
        "loop",
        progress,
    )
    assert [e["action"] for e in thread.events_of("guidance")] == [
        "guidance",
        "guidance",
        "terminate",
    ]


def test_counters_start_anew_at_each_turn(provider, open_thread):
    provider.add(*[city("Oslo")] * 5, "Stuck.", city("Oslo"), city("Oslo"), "Cloudy.")
    thread = open_thread(agent())
    assert thread.say("Weather?")["stop_reason"] == "loop"

    state = thread.say("Weather?")

    assert (state["stop_reason"], state["loop_detected"], state["guidance"]) == (
        "completed",
        False,
        None,
    )


def test_guidance_that_is_followed_does_not_add_up(provider, open_thread):
    for stumble in "abc":
        provider.add(*[city(stumble)] * 3, *(city(f"{stumble}{n}") for n in range(3)))
    provider.add("Cloudy.")
    assert open_thread(agent()).say("Weather?")["stop_reason"] == "completed"


def test_polling_and_many_inputs_are_left_alone(provider, open_thread):
    ticks = count()
    poll = tool("poll", description="Poll.")(lambda: f"{next(ticks)}% done")
    provider.add(*[Call("poll")] * 8, *map(city, range(8)), "Done.")
    thread = open_thread(agent([poll, weather]))

    assert thread.say("Go.")["loop_detected"] is False
    assert thread.events == []


@pytest.mark.parametrize("mode", ["heuristic", "llm"])
def test_a_tool_that_polls_may_give_the_same_result_until_it_is_ready(provider, open_thread, mode):
    provider.add(*[Call("job")] * 8, "It is ready.")
    poll = job(iter([*["running"] * 7, "ready"]))
    thread = open_thread(agent([poll], reflection=ReflectionConfig(mode=mode)))

    state = thread.say("Wait for the job.")

    assert (answer(state), state["stop_reason"]) == ("It is ready.", "completed")
    assert last(provider.requests[-1])["content"] == "ready"
    assert thread.events_of("guidance") == []


def test_the_step_limit_ends_polling_that_never_does(provider, open_thread):
    provider.otherwise = stubborn(cycle([Call("job")]))

    state = open_thread(agent([job(cycle(["running"]))], max_steps=8)).say("Wait for the job.")

    assert (state["stop_reason"], state["loop_detected"]) == ("step_limit", False)


def test_warn_reports_but_does_not_interfere(provider, open_thread, caplog):
    provider.add(*[city("Oslo")] * 7, "Cloudy.")

    state = open_thread(agent(reflection=ReflectionConfig(on_stuck="warn"))).say("Weather?")

    assert (state["loop_detected"], state["stop_reason"]) == (True, "completed")
    assert all("system" not in roles(request) for request in provider.requests)
    assert "The agent is stuck" in caplog.text


def test_terminate_goes_straight_to_the_last_call(provider, open_thread):
    provider.otherwise = stubborn(cycle([city("Oslo")]))
    config = ReflectionConfig(on_stuck="terminate", detect_loops_after=2)

    state = open_thread(agent(reflection=config)).say("Weather?")

    assert (len(provider.requests), state["stop_reason"]) == (3, "loop")


@pytest.mark.parametrize(("every", "guided"), [(1, 3), (2, 4), (5, 5)])
def test_failures_are_assessed_at_the_configured_interval(provider, open_thread, every, guided):
    provider.otherwise = stubborn(Call("login", {"password": str(n)}) for n in count())

    open_thread(agent([login], reflection=ReflectionConfig(assess_progress_every=every))).say("Go.")

    assert [last(request)["role"] for request in provider.requests].index("system") == guided


@pytest.mark.parametrize("progress", ["stuck", "blocked", "completed"])
def test_a_model_s_review_becomes_guidance(provider, open_thread, progress):
    review = f'Sure:\n```json\n{{"progress": "{progress}", "guidance": "Try Bern."}}\n```'
    provider.add(city("Oslo"), city("Rome"), review, "Cloudy.")
    thread = open_thread(
        agent(reflection=ReflectionConfig(mode="llm", model="deepseek:deepseek-v4-pro"))
    )

    state = thread.say("Weather?")

    assert is_review(provider.requests[2])
    assert provider.requests[2]["model"] == "deepseek-v4-pro"
    assert last(provider.requests[3]) == {"role": "system", "content": "Try Bern."}
    assert thread.events_of("guidance")[0]["progress"] == progress
    assert state["usage"]["model_calls"] == 4
    assert "Bern" not in thread.on_screen


@pytest.mark.parametrize("review", [HttpError(503), "No idea.", '{"progress": ["stuck"]}'])
def test_a_failed_review_does_not_fail_the_turn(provider, open_thread, review):
    provider.add(city("Oslo"), city("Rome"), review, "Cloudy.")

    state = open_thread(agent(reflection=ReflectionConfig(mode="llm"))).say("Weather?")

    assert (answer(state), state["errors"][0]["source"]) == ("Cloudy.", "reflection")


def test_a_lenient_reviewer_cannot_excuse_an_exact_loop(provider, open_thread):
    model = stubborn(cycle([city("Oslo")]))
    provider.otherwise = lambda r: '{"progress": "on_track"}' if is_review(r) else model(r)

    state = open_thread(agent(reflection=ReflectionConfig(mode="llm"))).say("Weather?")

    assert state["stop_reason"] == "loop"


def test_hybrid_asks_only_when_the_rules_are_in_doubt(provider, open_thread):
    provider.add(
        city("Oslo"),
        city("Rome"),
        city("Bern"),
        city("Oslo"),
        '{"progress": "on_track"}',
        "Cloudy.",
    )

    open_thread(agent(reflection=ReflectionConfig(mode="hybrid"))).say("Weather?")

    assert [is_review(request) for request in provider.requests] == [False] * 4 + [True, False]
