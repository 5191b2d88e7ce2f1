"""A write's arguments have a source, and what an answer reports matches the receipt."""

import pytest
from langchain.agents import create_agent
from langchain.agents.structured_output import ToolStrategy
from langchain_core.messages import AIMessage, HumanMessage, SystemMessage
from langchain_core.tools import tool
from pydantic import BaseModel

from surefoot import GroundingConfig, check_answer, load_chat_model
from surefoot.middleware import ReliabilityMiddleware
from surefoot.testing import Call
from surefoot.tools import calculator
from tests.support import agent, answer, exchange, last, results, text_of, weather

pytestmark = pytest.mark.usefixtures("either_loop")

ASKED = "Refund order A-3310 in full."
GUESS = Call("refund", {"order": "A-3310", "amount": 100})
RIGHT = Call("refund", {"order": "A-3310", "amount": 46.25})
LOOKUP = Call("find_order", {"order": "A-3310"})
REMIND = Call("send_reminder", {"to": "Ada"})
paid = []


@tool
def find_order(order: str) -> str:
    """Look an order up."""
    return f"Order {order}: one kettle, delivered, total $46.25."


@tool
def refund(order: str, amount: float) -> str:
    """Refund an order."""
    paid.append(amount)
    return "Refunded."


refund.metadata = {"effect": "write"}
SHOP = [find_order, refund]


@tool
def send_reminder(to: str) -> str:
    """Send someone a reminder."""
    raise ValueError("the mailbox is full")


@tool
def book_table(people: int) -> str:
    """Book a table."""
    return "Booked, with the number R-1208."


@pytest.fixture(autouse=True)
def nothing_paid():
    paid.clear()


def test_an_invented_amount_goes_back_before_the_tool_runs(provider, open_thread):
    provider.add(GUESS, LOOKUP, RIGHT, "I have refunded $46.25.")

    state = open_thread(agent(SHOP)).say(ASKED)

    assert (paid, state["stop_reason"]) == ([46.25], "completed")
    assert "amount=100" in last(provider.requests[1])["content"]
    assert "(find_order)" in last(provider.requests[1])["content"]
    marks = [(action["outcome"], action.get("unsourced")) for action in state["actions"]]
    assert marks == [("refused", {"amount": "100"}), ("done", None)]


def test_a_call_that_the_model_insists_on_runs_and_is_marked(provider, open_thread):
    other = Call("refund", {"order": "A-3310", "amount": 80})
    provider.add(GUESS, other, other, "I have refunded it.")

    state = open_thread(agent(SHOP)).say(ASKED)

    assert paid == [80]
    assert [action["outcome"] for action in state["actions"]] == ["refused", "refused", "done"]
    assert state["actions"][-1]["unsourced"] == {"amount": "80"}


def test_an_assistant_can_ask_for_approval_of_such_calls_alone(provider, open_thread):
    provider.add(GUESS, GUESS, LOOKUP, RIGHT, "I have refunded $46.25.")
    thread = open_thread(agent(SHOP, approve_unsourced=True))
    thread.say(ASKED)

    (request,) = thread.pauses[0].value["action_requests"]
    assert "Nothing in the conversation gives amount=100" in request["description"]
    state = thread.decide({"type": "reject"})
    assert (paid, state["stop_reason"]) == ([46.25], "completed")


def test_the_system_prompt_is_a_source(provider, open_thread):
    provider.add(GUESS, "I have refunded it.")

    open_thread(agent(SHOP, prompt="Every order costs $100.")).say(ASKED)

    assert paid == [100]


@pytest.mark.parametrize("prompt", [None, "Be kind."])
def test_an_amount_that_the_user_has_just_agreed_to_has_a_source(provider, open_thread, prompt):
    provider.add("Shall I refund $100?", GUESS, "I have refunded it.")
    thread = open_thread(agent(SHOP, prompt=prompt))
    thread.say(ASKED)

    thread.say("Yes.")

    assert paid == [100]


def test_a_value_does_not_gain_a_source_by_passing_through_a_tool(provider, open_thread):
    provider.add(Call("calculator", {"expression": "100"}), GUESS, "How much was it?")

    open_thread(agent([calculator, refund])).say(ASKED)

    assert paid == []


def test_nor_does_it_gain_one_if_the_result_came_after_another_reply(provider):
    provider.add(GUESS, "How much was it?")
    first, first_result = exchange("calculator", {"expression": "100"}, "100", call_id="first")
    second = exchange("calculator", {"expression": "1"}, "1", call_id="second")
    messages = [HumanMessage(ASKED), first, *second, first_result]

    agent([calculator, refund], checkpointer=None).invoke({"messages": messages})

    assert paid == []


@pytest.mark.parametrize("claim", ["The reminder was sent.", "提醒已经发送给 Ada 了。"])
@pytest.mark.parametrize("guarded", [[], ["send_reminder"]])
def test_a_deed_whose_call_failed_or_was_rejected_goes_back(provider, open_thread, claim, guarded):
    provider.add(REMIND, claim, "I could not send the reminder.")
    thread = open_thread(agent([send_reminder], approve_tools=guarded))

    state = thread.say("Remind Ada.")
    state = thread.decide({"type": "reject"}) if guarded else state

    assert (answer(state), state["stop_reason"]) == ("I could not send the reminder.", "completed")
    assert "its call of send_reminder" in text_of(provider.requests[2])
    assert thread.events_of("retract")[0]["claims"] == [claim]


def test_a_deed_with_no_call_goes_back(provider, open_thread):
    provider.add("I have booked it. Your number is R-7745.", "For how many people?")

    state = open_thread(agent([book_table])).say("Book a table for tonight.")

    assert (answer(state), state["stop_reason"]) == ("For how many people?", "completed")
    assert (state["ungrounded_claims"], state["grounding_retries"]) == ([], 1)


def test_a_reply_that_only_announces_a_step_is_told_to_go_on(provider, open_thread):
    provider.add("Now let me look up the order.", LOOKUP, "It cost $46.25.")

    state = open_thread(agent(SHOP)).say("What did order A-3310 cost?")

    assert answer(state) == "It cost $46.25."
    assert "Make the call now" in text_of(provider.requests[1])


@pytest.mark.parametrize("tools", [[], SHOP])
def test_ordinary_talk_is_not_checked(provider, open_thread, tools):
    provider.add("The tower is 330 metres tall, and was opened in 1889.")

    state = open_thread(agent(tools)).say("Tell me of the Eiffel Tower.")

    assert (state["stop_reason"], state.get("grounding_score")) == ("completed", None)


def test_once_retries_are_spent_the_reply_says_what_was_not_done(provider, streamed_thread):
    provider.add(REMIND, *["The reminder was sent."] * 3, "You are welcome.")
    thread = streamed_thread(agent([send_reminder]))

    state = thread.say("Remind Ada.")

    assert state["stop_reason"] == "ungrounded"
    assert answer(state).startswith("The reminder was sent.\n\nCorrection: ")
    assert "send reminder" in answer(state)
    assert thread.on_screen == answer(state)
    thread.say("Thanks.")
    assert "Correction: " in text_of(provider.requests[-1])


def test_the_last_answer_under_a_limit_is_corrected_too(provider, open_thread):
    provider.add(REMIND, "The reminder was sent.")

    state = open_thread(agent([send_reminder], max_steps=2)).say("Remind Ada.")

    assert state["stop_reason"] == "step_limit"
    assert "Correction: " in answer(state)
    assert len(results(state)) == 1


class Total(BaseModel):
    amount: float


@pytest.mark.own_loop
@pytest.mark.parametrize(
    ("retries", "amount", "reason"), [(2, 46.25, "completed"), (0, 7777, "ungrounded")]
)
def test_a_structured_response_is_grounded(provider, open_thread, retries, amount, reason):
    provider.add(LOOKUP, "Here it is.", Call("Total", {"amount": 7777}))
    provider.add(*[Call("Total", {"amount": 46.25})] * bool(retries))
    graph = agent(SHOP, response_format=Total, grounding=GroundingConfig(max_retries=retries))

    state = open_thread(graph).say("What did order A-3310 cost?")

    assert (state["structured_response"].amount, state["stop_reason"]) == (amount, reason)
    assert bool(state["ungrounded_claims"]) == (reason == "ungrounded")


@pytest.mark.own_loop
def test_the_middleware_grounds_a_response_that_comes_as_a_call(provider):
    provider.add(LOOKUP, Call("Total", {"amount": 7777}), Call("Total", {"amount": 46.25}))
    graph = create_agent(
        load_chat_model(thinking=False),
        SHOP,
        response_format=ToolStrategy(Total),
        middleware=[ReliabilityMiddleware()],
    )

    state = graph.invoke({"messages": "What did order A-3310 cost?"})

    assert (state["structured_response"].amount, state["stop_reason"]) == (46.25, "completed")
    assert "7777" not in str(state["messages"])


@pytest.mark.own_loop
@pytest.mark.parametrize(
    ("reply", "goes_back"),
    [
        ("I have refunded $46.25.", True),
        ("The refund failed. Call us on 555-0142.", False),
        ("The refund failed. Call us on 555-0199.", True),
    ],
)
def test_check_answer_judges_the_last_message(reply, goes_back):
    messages = [
        SystemMessage("Our phone number is 555-0142."),
        HumanMessage("Refund $46.25 of order A-3310."),
        *exchange("refund", RIGHT.arguments, "Error: the card has expired."),
        AIMessage(reply),
    ]

    for tools in ((), SHOP, ["refund"], [weather, {"type": "function", "function": {"name": "x"}}]):
        assert check_answer(messages, tools).should_retry is goes_back
