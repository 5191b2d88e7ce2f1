"""A turn that reaches a limit still ends with an answer, and says which limit it was."""

from itertools import count

import pytest

from surefoot.testing import Call, HttpError, Reply
from tests.support import agent, answer, last

pytestmark = pytest.mark.usefixtures("either_loop")


def tireless(final="Best so far."):
    numbers = count()
    return lambda request: (
        Call("weather", {"city": str(next(numbers))}) if "tools" in request else final
    )


@pytest.mark.parametrize(
    ("options", "calls"), [({"max_steps": 1}, 1), ({"max_steps": 4}, 4), ({}, 40)]
)
def test_the_last_of_max_steps_has_no_tools(provider, open_thread, options, calls):
    provider.otherwise = tireless()

    state = open_thread(agent(**options)).say("Go.")

    assert (answer(state), state["stop_reason"]) == ("Best so far.", "step_limit")
    assert len(provider.requests) == state["usage"]["model_calls"] == calls
    assert "has to end now" in last(provider.requests[-1])["content"]


def test_max_run_tokens_ends_the_turn_and_starts_anew_with_the_next(provider, open_thread):
    provider.otherwise = tireless()
    thread = open_thread(agent(max_run_tokens=500))

    state = thread.say("Go.")

    assert (answer(state), state["stop_reason"]) == ("Best so far.", "token_limit")
    assert 2 < len(provider.requests) < 10
    provider.add("Hello.")
    assert thread.say("Hi")["stop_reason"] == "completed"


@pytest.mark.parametrize("limit", range(2, 12))
@pytest.mark.own_loop
def test_the_recursion_limit_is_never_raised(provider, open_thread, limit):
    provider.otherwise = tireless()

    state = open_thread(agent()).say("Go.", recursion_limit=limit)

    assert (answer(state), state["stop_reason"]) == ("Best so far.", "step_limit")
    assert len(provider.requests) == max(1, limit // 3)


@pytest.mark.parametrize("limit", range(4, 15))
@pytest.mark.own_loop
def test_hooks_and_grounding_retries_fit_the_recursion_limit(provider, limit):
    provider.add(*[Call("weather", {"city": "Oslo"})] * (limit >= 10))
    provider.otherwise = "It is 31 degrees."
    graph = agent(
        pre_model_hook=lambda state: {}, post_model_hook=lambda state: {}, checkpointer=None
    )

    state = graph.invoke({"messages": "Weather?"}, {"recursion_limit": limit})

    assert (answer(state), state["stop_reason"]) == ("It is 31 degrees.", "step_limit")


@pytest.mark.parametrize(
    "final",
    [HttpError(503), HttpError(401), "", "<｜DSML｜ calls>", Call("weather", {"city": "Oslo"})],
    ids=repr,
)
def test_if_the_last_call_fails_too_a_plain_statement_says_why(provider, open_thread, final):
    provider.otherwise = tireless(final)
    thread = open_thread(agent(max_steps=3))

    state = thread.say("Go.")

    assert (
        answer(state)
        == "I stopped before I had an answer, because the limit of 3 model calls was reached."
    )
    assert (state["stop_reason"], state["errors"][-1]["source"]) == ("step_limit", "model")
    provider.add("Hello.")
    assert answer(thread.say("Hi")) == "Hello."


@pytest.mark.parametrize("limit", [{"max_steps": 2}, {"max_run_tokens": 100}])
def test_asking_again_does_not_get_around_a_limit(provider, open_thread, limit):
    provider.add(Reply("word " * 200, finish_reason="length"), "Best so far.")

    state = open_thread(agent(**limit)).say("Go.")

    assert state["stop_reason"].endswith("_limit")
    assert "tools" not in provider.requests[1]
