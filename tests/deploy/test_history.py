"""Deleting a run on the real dev server, which deletes its checkpoints too."""

import threading

import pytest

from surefoot.testing import Call, Disconnect, HttpError, Reply
from tests.deploy.support import GRAPHS, KEYS, calling, saying, serving
from tests.support import text_of


def turns(client, graph, count, **options):
    """A new thread, and the run of each of its turns."""
    thread, runs = client.threads.create(**options)["thread_id"], []
    for number in range(count):
        question = calling("get_current_time") if number % 2 else saying(f"Question {number}")
        client.runs.wait(
            thread, graph, input=question, on_run_created=lambda run: runs.append(run["run_id"])
        )
    return thread, runs


def values(client, thread):
    return client.threads.get_state(thread)["values"]


def pause(client, model, thread, graph):
    context = {"approve_tools": ["get_current_time"]}
    client.runs.wait(thread, graph, input=calling("get_current_time"), context=context)
    assert client.threads.get_state(thread)["interrupts"]


def fail(client, model, thread, graph):
    model.add(HttpError(401))
    run = client.runs.create(thread, graph, input=saying("Fail"))["run_id"]
    client.runs.join(thread, run)
    assert client.runs.get(thread, run)["status"] == "error"


def cancel(client, model, thread, graph):
    asked, cancelled = threading.Event(), threading.Event()
    model.add(lambda _: asked.set() or (cancelled.wait(180) and Disconnect()))
    run = client.runs.create(thread, graph, input=saying("Hang"))["run_id"]
    assert asked.wait(180)
    client.runs.cancel(thread, run, wait=True)
    cancelled.set()


def assert_goes_on_whole(site, client, thread, graph, whole):
    assert values(client, thread) == whole
    state = client.runs.wait(thread, graph, input=saying("More"))

    assert [m["id"] for m in state["messages"][: len(whole["messages"])]] == [
        m["id"] for m in whole["messages"]
    ]
    assert state["reasoning_steps"][: len(whole["reasoning_steps"])] == whole["reasoning_steps"]
    assert "Question 0" in text_of(site.provider.requests[-1])


@pytest.mark.parametrize("graph", GRAPHS)
def test_every_turn_stays_when_the_third_run_of_four_is_deleted(site, alice, graph):
    thread, runs = turns(alice, graph, 4)
    whole = values(alice, thread)

    alice.runs.delete(thread, runs[2])

    assert len(whole["messages"]) == 12
    assert_goes_on_whole(site, alice, thread, graph, whole)


@pytest.mark.parametrize("stop", [pause, fail, cancel])
def test_an_unfinished_turn_needs_no_earlier_run(site, alice, stop):
    thread, runs = turns(alice, GRAPHS[0], 1)
    stop(alice, site.provider, thread, GRAPHS[0])
    whole = values(alice, thread)

    alice.runs.delete(thread, runs[0])

    assert_goes_on_whole(site, alice, thread, GRAPHS[0], whole)


def test_a_failed_run_that_is_deleted_leaves_nothing_behind(site, alice):
    thread, _ = turns(alice, GRAPHS[0], 1)
    whole = values(alice, thread)
    fail(alice, site.provider, thread, GRAPHS[0])

    alice.runs.delete(thread, alice.runs.list(thread, status="error")[0]["run_id"])

    assert_goes_on_whole(site, alice, thread, GRAPHS[0], whole)


def test_a_long_trace_reaches_clients_as_records(site, alice):
    thread, _ = turns(alice, GRAPHS[0], 1)
    sums = [Call("calculator", {"expression": f"{number} + 1"}) for number in range(51)]
    site.provider.add(*(Reply(calls=sums[start::3]) for start in range(3)))
    steps = alice.runs.wait(thread, GRAPHS[0], input=saying("Add"))["reasoning_steps"]

    whole = values(alice, thread)

    assert len(steps) > 100
    assert whole["reasoning_steps"] == steps
    assert_goes_on_whole(site, alice, thread, GRAPHS[0], whole)
    assert alice.threads.get(thread)["values"] == values(alice, thread)


def test_a_compact_thread_with_a_gap_fails_until_its_owner_accepts_the_loss():
    with serving({**KEYS, "SUREFOOT_CHECKPOINTS": "compact"}) as site, site.client("bob") as bob:
        graph = GRAPHS[-1]
        thread, runs = turns(bob, graph, 3)
        bob.runs.delete(thread, runs[1])
        with pytest.raises(Exception, match=r"history is missing.*start a new thread"):
            bob.runs.wait(thread, graph, input=saying("More"))

        left = values(bob, thread)["messages"]
        bob.threads.update_state(thread, {"messages": {"__overwrite__": left}})

        assert bob.runs.wait(thread, graph, input=saying("More"))["stop_reason"] == "completed"
