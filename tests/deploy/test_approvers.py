"""Alice is a customer, and Bob approves. `make test-cluster` runs these again on Aegra."""

import json
from contextlib import chdir

import pytest
from langgraph_sdk.errors import NotFoundError, PermissionDeniedError
from typer.testing import CliRunner

from surefoot.cli import app
from tests.deploy.support import KEYS, ROOT, calling, key_of, saying, serving

TOOLS = {"SUREFOOT_TOOLS": f"{ROOT}/tests/tools/refunds.py:pay_back"}
GRAPH = "react-reliable"
RULE = {
    "tool": "pay_back",
    "when": {"amount": {"gt": 50}},
    "description": "Over 50.",
    "approvers": ["bob", "carol"],
}
SETTINGS = {"tools": ["pay_back"], "approve_tools": [RULE], "grounding": False}
APPROVE = {"type": "approve"}


@pytest.fixture(scope="module")
def site():
    with serving({**KEYS, **TOOLS}) as site:
        yield site


class Case:
    """A thread of Alice's in which a payment of 80 waits."""

    def __init__(self, site, alice, folder):
        self.site, self.alice, self.book = site, alice, folder / "book"
        self.book.touch()
        self.thread = alice.threads.create()["thread_id"]
        self.run(input=calling("pay_back", book=str(self.book), amount=80), context=SETTINGS)

    def run(self, thread=None, **options):
        return self.alice.runs.wait(thread or self.thread, GRAPH, **options)

    def resume(self, *decisions, **options):
        return self.run(command={"resume": {"decisions": list(decisions)}}, **options)

    def command(self, user, *words):
        options = ["--url", self.site.url, "-H", f"X-Api-Key: {key_of(user)}"]
        with chdir(self.book.parent):  # away from a developer's .env
            return CliRunner().invoke(app, ["approvals", *words, *options], catch_exceptions=False)

    def waiting(self, user="bob"):
        listed = json.loads(self.command(user, "list", "--json").stdout)
        return [request for request in listed if request["thread"] == self.thread]

    def decide(self, word, *rest):
        result = self.command("bob", word, self.waiting()[0]["id"][:8], *rest)
        assert result.exit_code == 0, result.output

    @property
    def paid(self):
        return self.book.read_text(encoding="utf-8").splitlines()


@pytest.fixture
def case(site, alice, tmp_path):
    return Case(site, alice, tmp_path)


def test_an_approved_call_runs_once_and_as_the_customer(case, alice):
    paused = alice.threads.get_state(case.thread)["checkpoint"]
    listed = case.command("bob", "list").stdout
    assert all(part in listed for part in ('"amount": 80', "Over 50.", "user alice"))

    case.decide("approve")
    assert (case.waiting(), case.paid) == ([], [])
    state = case.resume()

    assert [action["outcome"] for action in state["actions"]] == ["done"]
    assert case.waiting("carol") == []
    case.run(checkpoint=paused)  # a fork from the pause
    assert case.paid == ["alice 80"]


def test_the_customer_cannot_approve(case, alice):
    (request,) = case.waiting()
    smaller = {"name": "pay_back", "args": {"book": str(case.book), "amount": 51}}

    assert case.command("alice", "approve", request["id"]).exit_code == 1
    assert case.command("alice", "approve", request["id"], "--user", "bob").exit_code == 1
    alice.store.put_item(["users", "alice", "decisions"], request["id"], APPROVE)
    verdict = {"decision": APPROVE, "by": ["bob"], "expires": 2**40}
    for namespace, value in (("bob/decisions", APPROVE), ("alice/surefoot/verdicts", verdict)):
        with pytest.raises(PermissionDeniedError):
            alice.store.put_item(["users", *namespace.split("/")], request["id"], value)
    case.resume(APPROVE)
    case.resume({"type": "edit", "edited_action": smaller})

    assert (case.waiting(), case.paid) == ([request], [])
    case.decide("approve")
    case.resume(APPROVE)
    assert case.paid == ["alice 80"]


def test_a_copy_of_the_thread_shares_the_one_approval(case, alice):
    try:
        copy = alice.threads.copy(case.thread)["thread_id"]
    except NotFoundError:
        pytest.skip("this server cannot copy a thread")
    case.resume(APPROVE, thread=copy)
    assert case.paid == []

    case.decide("approve")
    case.resume(thread=copy)
    case.resume()

    assert case.paid == ["alice 80"]


def test_an_approver_sees_the_request_and_no_more(case, bob):
    with pytest.raises(NotFoundError):
        bob.threads.get_state(case.thread)
    with pytest.raises(PermissionDeniedError):
        bob.store.search_items(["users", "alice"])
    assert case.waiting()
    assert case.waiting("ali") == []


def test_an_approver_edits_a_call(case):
    (request,) = case.waiting()
    for bad in ("60", '{"amont": 60}', '{"amount": NaN}'):
        assert case.command("bob", "edit", request["id"], bad).exit_code == 1

    case.decide("edit", '{"amount": 60}')
    case.resume()

    assert case.paid == ["alice 60"]


def test_an_approver_rejects_a_call_with_a_reason(case):
    case.decide("reject", "-m", "Past the deadline.")

    state = case.resume(APPROVE)

    assert case.paid == []
    assert "Past the deadline." in state["messages"][2]["content"]


def test_a_new_message_takes_the_request_back(case):
    case.run(input=saying("Never mind."), context=SETTINGS)

    assert (case.waiting(), case.paid) == ([], [])
