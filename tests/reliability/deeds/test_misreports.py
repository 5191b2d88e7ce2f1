from collections import UserList

import pytest
from langchain_core.messages import HumanMessage, SystemMessage

from surefoot.reliability.actions import ACTIONS, MEMBER_CALLS, facts_of
from surefoot.reliability.deeds import Misreport, misreports
from surefoot.reliability.history import EVIDENCE, HANDOFF
from tests.reliability.deeds.conversations import TOOLS, call, failed, talk

MARKED = TOOLS["marked"]


def with_receipt(messages, outcome, tool=None):
    """The last result gets a line of the receipt: its own, or that of a member's `tool`."""
    asked = messages[-2].tool_calls[0]
    line = {"tool": tool or asked["name"], "args": {}, "call_id": "m1" if tool else asked["id"]}
    messages[-1].response_metadata[MEMBER_CALLS if tool else ACTIONS] = [
        {**line, "outcome": outcome}
    ]
    return messages


def test_the_model_hears_which_call_failed_and_the_user_what_was_not_done():
    earlier = talk("Remind Ines.", failed("send_reminder", to="Ines"))
    assert misreports("Sure. The reminder was sent.", earlier, MARKED) == [
        Misreport(
            "not_done",
            "The reminder was sent.",
            "its call of send_reminder failed",
            'Correction: the step "send reminder (Ines)" failed, so that was not done.',
        )
    ]


def test_the_correction_is_in_the_language_of_the_answer():
    (found,) = misreports("已为您取消订单 K-118。", talk("取消K-118"), MARKED)
    assert found.correction == "更正：我说了“已为您取消订单 K-118”，但这项操作并未执行。"
    (found,) = misreports("I've sent the email to 王伟.", talk("Email 王伟."), MARKED)
    assert found.correction.startswith("Correction: I said")


@pytest.mark.parametrize(
    ("outcome", "reason"),
    [
        ("rejected", "was rejected"),
        ("refused", "was not run"),
        ("unknown", "has an unknown outcome"),
    ],
)
def test_the_receipt_decides_how_a_call_ended(outcome, reason):
    earlier = with_receipt(talk("Pay it.", call("pay_bill", "…")), outcome)
    (found,) = misreports("I've paid it.", earlier, MARKED)
    assert found.reason == f"its call of pay_bill {reason}"
    assert misreports("I can't confirm that it was paid.", earlier, MARKED) == []


def test_an_unknown_outcome_is_not_corrected_into_a_failure():
    earlier = talk("Pay it.", call("pay_bill"))[:-1]
    (found,) = misreports("Paid!", earlier, MARKED)
    assert "may not have been done" in found.correction


def test_a_refused_repeat_of_a_write_that_succeeded_takes_nothing_back():
    earlier = with_receipt(talk("Pay it.", call("pay_bill"), call("pay_bill")), "refused")
    assert misreports("I've paid it.", earlier, MARKED) == []


@pytest.mark.parametrize(("outcome", "count"), [("done", 0), ("failed", 1)])
def test_a_members_write_counts_and_its_word_does_not(outcome, count):
    earlier = talk("Refund me.", call("consult", "It has been refunded."))
    earlier[-1].response_metadata[EVIDENCE] = []
    answer, tools = "Your order has been refunded.", facts_of(["consult"])
    assert len(misreports(answer, earlier, tools)) == 1
    assert len(misreports(answer, with_receipt(earlier, outcome, "refund_order"), tools)) == count


def test_a_handoff_is_no_deed_but_may_be_reported():
    earlier = talk("Refund me, or transfer me.", call("transfer_to_billing"))
    earlier[-1].response_metadata[HANDOFF] = {"via": "transfer"}
    assert misreports("I've refunded you.", earlier, MARKED)
    assert misreports("I've transferred you to billing.", earlier, MARKED) == []


def test_a_mark_or_a_description_says_more_than_a_name():
    earlier, answer = talk("Warmer, please.", failed("thermostat")), "It will be cosy soon."
    marked = {"name": "thermostat", "metadata": {"effect": "write"}}
    described = {"name": "thermostat", "description": "Sets the temperature."}
    assert misreports(answer, earlier, facts_of(["thermostat"])) == []
    assert misreports(answer, earlier, facts_of([marked]))
    assert misreports(answer, earlier, facts_of([described]))


def test_a_system_message_may_give_a_number():
    earlier = [SystemMessage("The caller's booking is R-7745."), HumanMessage("My number?")]
    assert misreports("Your number is R-7745.", earlier, MARKED) == []


def test_talk_with_no_tools_and_no_calls_is_not_checked():
    answer = "I have booked it. Your number is R-7745."
    assert misreports(answer, [HumanMessage("Book it.")], {}) == []
    found = misreports(answer, [HumanMessage("Book it.")], MARKED)
    assert [misreport.kind for misreport in found] == ["not_done", "reference"]


def test_an_answer_with_no_claim_reads_no_earlier_turn():
    class Thread(UserList):
        def __getitem__(self, at):
            read = self.data[at]
            assert not any(m is self.data[0] for m in (read if isinstance(read, list) else [read]))
            return read

    earlier = Thread(talk(*["Hi.", "Hi."] * 20, "Hours?", call("web_search", "9:00")))
    assert misreports("The depot is located in Ghent, and opens at nine.", earlier, MARKED) == []


@pytest.mark.parametrize(
    "piece", ["", " ", "a", "I have ", "已为您", '"', "```", "[", "order #", "，"]
)
def test_a_long_and_senseless_answer_is_read_to_its_end(piece):
    earlier = talk(piece * 50_000 + " Book it.", call("search_rooms", piece * 50_000))
    found = misreports(piece * 50_000 + "\nI have booked your flight.", earlier, MARKED)
    assert [misreport.claim for misreport in found] == ["I have booked your flight."]


def test_a_booking_does_not_bear_out_a_message_to_someone_else():
    earlier = talk("Book the loft and email Bob.", call("book_room", "Booked"))
    assert misreports("Loft booked, and Bob has been notified by email.", earlier, MARKED)
    assert misreports("已订好房间，邮件也发给Bob了。", earlier, MARKED)
