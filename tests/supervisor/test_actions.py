"""The writes of a consulted member are the turn's own."""

import pytest

from surefoot import ModelRequestError
from surefoot.testing import Call, HttpError, Reply
from tests.supervisor.support import consult, play
from tests.support import answer
from tests.tools import shop

REFUND = Call("refund", {"order": 1, "amount": 500})
AGENTS = [{"name": name, "description": "Orders.", "tools": ["refund"]} for name in "ab"]
ASKED = "Refund $500 of order 1."


@pytest.fixture(autouse=True)
def ran(monkeypatch):
    monkeypatch.setenv("SUREFOOT_TOOLS", "tests.tools.shop:TOOLS")
    monkeypatch.setattr(shop.refund, "metadata", {"effect": "write"})
    shop.ran.clear()
    return shop.ran


def test_a_member_s_write_is_on_the_receipt_and_no_other_member_repeats_it(provider, team, ran):
    play(
        provider,
        supervisor=[consult("a", ASKED), consult("b", ASKED), "I have refunded it."],
        a=[REFUND, "Refunded."],
        b=[REFUND, "It had been refunded."],
    )
    thread = team(agents=AGENTS)

    state = thread.say(ASKED)

    assert (len(ran), state["stop_reason"]) == (1, "completed")
    assert [action["outcome"] for action in state["actions"]] == ["done", "refused"]
    assert len(thread.events_of("action")) == 2


def test_a_message_that_is_resent_after_a_failed_run_pays_once_through_a_member(
    provider, team, ran
):
    again = [consult("b", "Order 1 needs a refund of $500."), "I have refunded it."]
    refunds = [REFUND, "Refunded."]
    play(
        provider,
        supervisor=[consult("a", ASKED), HttpError(402), *again * 2],
        a=refunds,
        b=refunds * 2,
    )
    thread = team(agents=AGENTS)
    with pytest.raises(ModelRequestError):
        thread.say(ASKED)

    assert (thread.say(ASKED)["stop_reason"], len(ran)) == ("completed", 1)
    thread.say(ASKED)  # the user has had an answer, and wants another
    assert len(ran) == 2


def test_members_that_work_at_once_pay_once(provider, team, ran):
    unsure = "I cannot tell you more."
    asks = Reply(calls=[consult("a", ASKED), consult("b", ASKED)])
    play(provider, supervisor=[asks, unsure], a=[REFUND, unsure], b=[REFUND, unsure])

    team(agents=AGENTS).say(ASKED)

    assert len(ran) == 1


def test_an_amount_that_the_supervisor_made_up_is_no_source(provider, team, ran):
    play(provider, supervisor=[consult("a", ASKED), "How much?"], a=[REFUND, "How much?"])

    state = team(agents=AGENTS).say("Refund order 1.")

    assert (ran, state["actions"][0]["unsourced"]) == ([], {"amount": "500"})


def test_a_member_s_unmarked_call_bears_out_the_supervisor_s_report(provider, team, monkeypatch):
    monkeypatch.setattr(shop.refund, "metadata", None)
    play(provider, supervisor=[consult("a", ASKED), "I have refunded it."], a=[REFUND, "Sure."])

    assert answer(team(agents=AGENTS).say(ASKED)) == "I have refunded it."
