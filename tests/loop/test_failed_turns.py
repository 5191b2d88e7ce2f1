"""What a thread holds after a run that failed, and how the turn is tried again."""

import pytest

from surefoot import ModelRequestError
from surefoot.testing import HttpError, Reply
from tests.support import agent, answer

BUSY = HttpError(503, "Busy")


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
