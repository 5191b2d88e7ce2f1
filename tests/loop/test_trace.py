"""The reasoning trace, and the usage of a turn."""

from datetime import datetime

import pytest

from surefoot.testing import Call, Reply
from tests.support import agent, page

pytestmark = pytest.mark.usefixtures("either_loop")


def test_the_trace_records_each_kind_of_step(provider, any_thread):
    provider.add(Reply(calls=[Call("page", {"number": 1})], reasoning="I need page one."), "Read.")

    steps = any_thread(agent([page])).say("Read.")["reasoning_steps"]

    assert [(step["type"], step["iteration"]) for step in steps] == [
        ("thinking", 1),
        ("action", 1),
        ("observation", 1),
        ("reflection", 1),
        ("thinking", 2),
        ("reflection", 2),
    ]
    thinking, action, observation = steps[:3]
    assert (thinking["content"], action["content"]) == ("I need page one.", 'page({"number": 1})')
    assert thinking["metadata"]["input_tokens"] > thinking["metadata"]["output_tokens"] > 0
    assert (len(observation["content"]), observation["metadata"]["clipped_from"]) == (500, 758)
    assert all("duration_ms" in step["metadata"] for step in steps if step["type"] != "action")
    assert all(datetime.fromisoformat(step["timestamp"]).tzinfo for step in steps)


def test_the_trace_accumulates_and_usage_does_not(provider, any_thread):
    provider.add("Hello.", "Hello again.")
    thread = any_thread(agent())
    thread.say("Hi")

    state = thread.say("Hi")

    reported = state["messages"][-1].usage_metadata
    assert len(state["reasoning_steps"]) == 2
    assert state["usage"] == {
        "model_calls": 1,
        "input_tokens": reported["input_tokens"],
        "cached_tokens": reported["input_token_details"]["cache_read"],
        "output_tokens": reported["output_tokens"],
        "cost": state["usage"]["cost"],
    }
    assert state["usage"]["cached_tokens"] > 0
