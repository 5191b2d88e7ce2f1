"""Evidence that is parsed in pieces and searched through an index gives the same verdicts."""

import json

import pytest
from langchain_core.messages import AIMessage, HumanMessage

from surefoot import check_answer, check_grounding
from surefoot.reliability.grounding import echoes
from tests.support import exchange

ROWS = range(1000, 1400)


def name(row):
    return f"王{chr(0x6000 + row)}{chr(0x7000 + row)}"


@pytest.mark.parametrize(
    ("stated", "claimed"),
    [
        ("order ORD-77{0} shipped", "Order ORD-77{0} has shipped."),
        ("order 77{0} shipped", "Order ORD-77{0} has shipped."),
        ("phone 415555{0}", "Call 415-555-{0}."),
        ("card 400012345678{0}", "It went to the card ending in {0}."),
        ("see https://example.com/a%20b/{0}", "It is at example.com/a%20b/{0} now."),
        ("price: {0}.25 EUR", "It costs €{0}.25."),
        ("负责人{1}已签字", "{1}先生已签字。"),
        ("serial=98765432109876543{0}", "It counted 98765432109876543{0} in the end."),
    ],
)
def test_each_of_many_details_is_found_in_a_long_result_unless_it_is_missing(stated, claimed):
    missing = ROWS[-7]
    lines = (stated.format(row, name(row)) + " filler" * 12 for row in ROWS if row != missing)
    answer = "\n".join(claimed.format(row, name(row)) for row in ROWS)

    result = check_grounding(answer, ["\n".join(lines)])

    assert result.ungrounded_claims == [claimed.format(missing, name(missing))]


def test_a_figure_in_the_middle_of_a_huge_result_is_found():
    filler = "sensor 5 read 15.5\n" * 20_000
    evidence = [f"{filler}refund: $4,821.37 on 2026-03-04\n{filler}"]

    assert not check_grounding("The refund was $4,821.37 on March 4.", evidence).ungrounded_claims
    assert check_grounding("The refund was €4,821.37 on March 4.", evidence).ungrounded_claims


def test_older_turns_are_read_only_if_the_answer_needs_them(monkeypatch):
    read, findings = [], echoes._findings
    monkeypatch.setattr(echoes, "_findings", lambda *given: read.append(1) or findings(*given))
    thread = []
    for row in ROWS:
        thread += [HumanMessage("And the next?"), *exchange("weigh", {}, f"It weighs {row} kg.")]

    assert not check_answer([*thread, AIMessage(f"It weighs {ROWS[-1]} kg.")]).should_retry
    assert len(read) == 1
    assert not check_answer([*thread, AIMessage(f"The first weighs {ROWS[0]} kg.")]).should_retry


def test_a_late_one_of_thousands_of_sources_can_be_cited_and_is_checked():
    hits = [{"url": f"https://example.com/{n}", "content": f"{n}.25 kg"} for n in range(3000)]
    thread = [HumanMessage("How heavy?"), *exchange("search", {}, json.dumps(hits))]

    def is_sent_back(weight):
        answer = AIMessage(f"It weighs {weight} kg ([source](https://example.com/2900)).")
        return check_answer([*thread, answer], ["search"]).should_retry

    assert (is_sent_back(2900.25), is_sent_back(17.25)) == (False, True)
