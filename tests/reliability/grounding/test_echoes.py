"""What a conversation vouches for, once its tools have repeated the model's own arguments."""

import pytest
from langchain_core.messages import AIMessage, HumanMessage, SystemMessage, ToolMessage

from surefoot.reliability.grounding import check_grounding, evidence_of


def thread(tool, args, result, question="Go on."):
    call = AIMessage("I guess 4242.", tool_calls=[{"name": tool, "args": args, "id": "1"}])
    return [HumanMessage(question), call, ToolMessage(result, tool_call_id="1")]


def is_sent_back(answer, messages, tools=()):
    return check_grounding(answer, evidence_of(messages, tools)).should_retry


def test_evidence_is_what_the_model_was_told_oldest_first():
    messages = [SystemMessage("Be brief."), *thread("stock", {"depot": "ghent"}, "3812")]
    assert evidence_of(messages) == ["Be brief.", "Go on.", "3812"]


ECHOES = [
    ("calculator", {"expression": "7777"}, "7777"),
    ("calculator", {"expression": "7777"}, "The result of that is 7,777.00"),
    ("calculator", {"expression": "7777 * 1"}, "7777"),
    ("calculator", {"expression": "7777*1"}, "7777*1 = 7777"),
    ("python", {"code": "print(7777)"}, "7777\n"),
    ("search", {"query": "Acme 7777"}, "No results for 'Acme 7777'"),
    ("search", {"query": "Acme 7777"}, "No results for 'acme 7777'"),
    ("search", {"query": "Acme 7777"}, '{"query": "Acme 7777", "hits": ["Acme makes anvils"]}'),
    ("convert", {"amount": 7777.0}, "7777 dollars are worth a good deal in euros"),
    ("get_order", {"order_id": 7777}, "Error: there is no order 7777"),
    ("refund", {"amount": 7777}, "Error: 7777 is more than was paid"),
]


@pytest.mark.parametrize(("tool", "args", "result"), ECHOES)
def test_an_echo_vouches_only_for_what_someone_else_said(tool, args, result):
    assert is_sent_back("It is 7777.", thread(tool, args, result))
    assert not is_sent_back("It is 7777.", thread(tool, args, result, "Is it 7,777?"))


def test_a_calculation_vouches_for_its_result_and_not_for_its_operands():
    call = "calculator", {"expression": "(4170 + 385) * 12 / 365"}, "149.75"
    assert not is_sent_back("It is 149.75.", thread(*call, "Rent is 4,170 and power 385."))
    assert is_sent_back("The rent is 4,170.", thread(*call, "Rent is 3,900 and power 385."))


@pytest.mark.parametrize(
    ("tool", "args", "result"),
    [
        ("get_order", {"order_id": 7777}, '{"order_id": 7777, "status": "shipped"}'),
        ("search", {"query": "Acme 7777"}, "Hits for Acme 7777: the Acme 7777 is an anvil"),
        ("sql", {"query": "select * from t where n = 7777"}, "[(7777, 'anvil', 'in stock')]"),
    ],
)
def test_a_guess_that_a_tool_confirms_is_evidence(tool, args, result):
    assert not is_sent_back("It is 7777.", thread(tool, args, result))


def test_a_write_that_succeeded_vouches_for_its_arguments():
    answer, args = "I scheduled it for 15:00.", {"time": "15:00"}
    assert not is_sent_back(answer, thread("schedule_meeting", args, "ok"))
    assert is_sent_back(answer, thread("schedule_meeting", args, "Error: 15:00 is taken"))
    assert is_sent_back(answer, thread("diary", args, "ok"))
    marked = [{"name": "diary", "metadata": {"effect": "write"}}]
    assert not is_sent_back(answer, thread("diary", args, "ok"), marked)


def test_a_date_that_was_searched_for_is_evidence_if_something_was_found():
    answer, args = "There is a ferry on May 14.", {"day": "2026-05-14"}
    assert not is_sent_back(answer, thread("ferries", args, '[{"ship": "Heron", "free": true}]'))
    assert is_sent_back(answer, thread("ferries", args, "[]"))
