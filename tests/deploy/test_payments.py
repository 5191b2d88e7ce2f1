"""A run is cancelled inside a payment on the dev server, and the thread goes on."""

import pytest
from langgraph_sdk.errors import PermissionDeniedError

from tests.deploy.support import KEYS, ROOT, calling, eventually, serving

RECORDS = ["users", "alice", "surefoot", "calls"]


@pytest.fixture(scope="module")
def site():
    with serving({**KEYS, "SUREFOOT_TOOLS": f"{ROOT}/tests/tools/bank.py:pay"}) as site:
        yield site


def cancelled_while_paying(client, thread, book, action, **options):
    run = client.runs.create(thread, "react-reliable", **options)["run_id"]
    eventually(book.exists)
    client.runs.cancel(thread, run, wait=True, action=action)


def test_going_on_after_a_cancellation_does_not_pay_again(alice, bob, tmp_path):
    book, thread = tmp_path / "payments", alice.threads.create()["thread_id"]
    options = {"input": calling("pay", book=str(book)), "context": {"tools": ["pay"]}}
    cancelled_while_paying(alice, thread, book, "interrupt", **options)

    state = alice.runs.wait(thread, "react-reliable")

    assert len(book.read_text().splitlines()) == 1
    assert [action["outcome"] for action in state["actions"]] == ["unknown"]
    # The model answers every result with "Done.", which this one does not bear out.
    assert state["grounding_retries"] == 1

    record = alice.store.search_items(RECORDS)["items"][0]
    with pytest.raises(PermissionDeniedError):
        bob.store.search_items(RECORDS)
    with pytest.raises(PermissionDeniedError):
        alice.store.delete_item(RECORDS, record["key"])


def test_a_rejection_after_a_rollback_does_not_pay_again(alice, tmp_path):
    book, thread = tmp_path / "payments", alice.threads.create()["thread_id"]
    settings = {"tools": ["pay"], "approve_tools": ["pay"], "grounding": False}
    alice.runs.wait(
        thread, "react-reliable", input=calling("pay", book=str(book)), context=settings
    )
    approve, reject = ({"resume": {"decisions": [{"type": t}]}} for t in ("approve", "reject"))
    cancelled_while_paying(alice, thread, book, "rollback", command=approve)

    state = alice.runs.wait(thread, "react-reliable", command=reject)

    assert len(book.read_text().splitlines()) == 1
    assert [action["outcome"] for action in state["actions"]] == ["unknown"]


@pytest.mark.parametrize("action", ["interrupt", "rollback"])
def test_sending_the_message_again_after_a_cancellation_does_not_pay_again(alice, tmp_path, action):
    book, thread = tmp_path / "payments", alice.threads.create()["thread_id"]
    options = {"input": calling("pay", book=str(book)), "context": {"tools": ["pay"]}}
    cancelled_while_paying(alice, thread, book, action, **options)

    state = alice.runs.wait(thread, "react-reliable", **options)

    assert len(book.read_text().splitlines()) == 1
    assert [action["outcome"] for action in state["actions"]] == ["unknown"]
