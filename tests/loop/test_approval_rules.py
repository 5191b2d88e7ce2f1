"""Rules in `approve_tools`: which calls wait, and approvers other than the user."""

import json

import pytest
from fastapi import APIRouter, FastAPI
from fastapi.testclient import TestClient
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.store.memory import InMemoryStore
from pydantic import BaseModel

from surefoot import Agent, create_react_agent, decide_approval, load_chat_model, waiting_approvals
from surefoot.cli.settings.reader import Reader, compose
from surefoot.policies.approval_rules import ApprovalRule
from surefoot.react_reliable.settings import Settings
from surefoot.supervisor.graph import graph as supervisor
from surefoot.testing import Call, Reply
from tests.supervisor.support import consult, play
from tests.support import agent, results, with_middleware
from tests.tools import shop

APPROVE, REJECT = {"type": "approve"}, {"type": "reject"}
OVER_50 = {"tool": "refund", "when": {"amount": {"gt": 50}}}
SAM = {**OVER_50, "approvers": ["sam"], "description": "A large refund."}
MIA = {"tool": "refund", "when": {"amount": {"gt": 500}}, "approvers": ["mia"]}


def refund(amount):
    return Call("refund", {"order": 1, "amount": amount})


def edit(amount):
    return {
        "type": "edit",
        "edited_action": {"name": "refund", "args": {"order": 1, "amount": amount}},
    }


def decide(thread, approver, decision):
    (request,) = waiting_approvals(thread.graph.store, approver)
    decide_approval(thread.graph.store, approver, request["id"], decision)


@pytest.fixture(autouse=True)
def ran(provider, monkeypatch):
    monkeypatch.setenv("SUREFOOT_TOOLS", "tests.tools.shop:TOOLS")
    shop.ran.clear()
    return shop.ran


@pytest.fixture
def under(open_thread):
    def opened(*rules, make=create_react_agent, has_store=True, **options):
        options |= {"approve_tools": rules, "checkpointer": InMemorySaver()}
        graph = make(load_chat_model(), shop.TOOLS, **options)
        return open_thread(graph.copy({"store": InMemoryStore() if has_store else None}))

    return opened


@pytest.mark.parametrize(
    ("when", "passes", "waits"),
    [
        (
            {"a": {"gt": 50}},
            [50, 49.5, -1],
            [50.01, 10**400, "60", "6", None, True, [1], {}, float("nan"), float("-inf")],
        ),
        ({"a": {"gte": 5, "lt": 9}}, [4, 9], [5, 8.5]),
        ({"a.b": {"lte": 0}}, [{"b": 1}], [{"b": 0}, {"c": 1}, 1, [{"b": 1}]]),
        ({"a.*.b": {"gt": 5}}, [[{"b": 1}]], [[{"b": 1}, {"b": 6}], [{}], [], {"b": 1}]),
        ({"a": {"in": ["EUR", "GBP"]}}, ["USD"], ["EUR", " gbp", 1]),
        ({"a": {"not_in": ["USD"]}}, ["USD"], ["usd", "EUR", None]),
        ({"a": {"eq": True}}, [False], [True, 0, "false"]),
        ({"a": {"ne": 1}}, [1, 1.0], [2, True, "1"]),
    ],
)
def test_only_a_value_that_plainly_fails_the_condition_gets_past(when, passes, waits):
    rule = ApprovalRule(tool="t", when=when)

    assert [value for value in [*passes, *waits] if not rule.covers("t", {"a": value})] == passes
    assert rule.covers("t", {})


class Line(BaseModel):
    price: float


@tool
def order(lines: list[Line]) -> str:
    """Place an order."""
    return "Placed."


@pytest.mark.parametrize(
    ("when", "message"),
    [
        ("total > 50", "not an expression"),
        ({"lines": {}}, "expected a comparison"),
        ({"lines": {"over": 5}}, "over"),
        ({"lines": {"gt": "5"}}, "valid"),
        ({"lines": {"gt": float("nan")}}, "finite"),
        ({"lines": {"gt": 50, "lt": 0}}, "write two rules"),
        ({"line": {"gt": 5}}, "no argument 'line'.*Did you mean 'lines'"),
        ({"lines.price": {"gt": 5}}, r"lines has: \*"),
        ({"lines.*.prize": {"gt": 5}}, "Did you mean 'price'"),
        ({"lines.*.price.cents": {"gt": 5}}, "no parts"),
    ],
)
def test_a_faulty_condition_is_an_error(when, message):
    agent([order], approve_tools=[{"tool": "order", "when": {"lines.*.price": {"gt": 5}}}])
    with pytest.raises(ValueError, match=message):
        agent([order], approve_tools=[{"tool": "order", "when": when}])


def test_an_unknown_argument_is_an_error_at_each_entry_point(under):
    rule = {"tool": "refund", "when": {"sum": {"gt": 5}}}
    for attempt in (
        lambda: Settings(approve_tools=[rule]),
        lambda: Agent("shop", "Orders.", load_chat_model(), shop.TOOLS, approve_tools=[rule]),
        lambda: under(rule, make=with_middleware).say("Go."),
    ):
        with pytest.raises(ValueError, match="refund has no argument 'sum'"):
            attempt()


def test_yaml_gives_a_rule_its_types():
    text = """approve_tools:
      - stock
      - {tool: refund, when: {amount: {gt: 50}, order: {in: [7, "007"]}}}"""
    reader = Reader()

    data = reader.read(compose(text), Settings)

    assert reader.problems == []
    assert data["approve_tools"][1]["when"] == {"amount": {"gt": 50}, "order": {"in": [7, "007"]}}
    assert Settings(**data).model_dump(mode="json", exclude_unset=True) == data


def test_a_call_under_the_limit_runs_as_a_write_and_needs_a_source(provider, under, ran):
    provider.add(refund(47), refund(32), "Done.")

    state = under(OVER_50, grounding=True).say("Refund 32 dollars of order 1.")

    assert ran == [("refund", 1, 32)]
    assert [action["outcome"] for action in state["actions"]] == ["refused", "done"]


@pytest.mark.parametrize("make", [create_react_agent, with_middleware])
def test_a_call_waits_for_its_approver_whatever_the_user_says(provider, under, ran, make):
    provider.add(refund("80"), "Done.")
    thread = under(SAM, make=make)
    thread.say("Go.")
    thread.decide(APPROVE)
    thread.decide(edit(60))
    (action,) = thread.pauses[0].value["action_requests"]
    assert (action["description"], action["approvers"], ran) == ("A large refund.", ["sam"], [])

    decide(thread, "sam", APPROVE)
    thread.decide()

    assert ran == [("refund", 1, 80)]
    assert thread.graph.store.search(("users", "sam")) == []


def test_an_edit_goes_to_whoever_has_to_approve_the_new_call(provider, under, ran):
    provider.add(refund(10), "Done.")
    thread = under("refund", SAM, MIA)
    thread.say("Go.")
    thread.decide(edit(80))
    decide(thread, "sam", edit(900))
    thread.decide()
    assert ran == []

    decide(thread, "mia", APPROVE)
    state = thread.decide()

    assert ran == [("refund", 1, 900)]
    assert "An approver changed" in results(state)[0].content


def test_the_user_may_withdraw_a_call_even_after_its_approval(provider, under, ran):
    provider.add(Reply(calls=[refund(80), refund(90)]), "Done.")
    thread = under(SAM)
    thread.say("Go.")
    thread.decide()
    for request in waiting_approvals(thread.graph.store, "sam"):
        decide_approval(thread.graph.store, "sam", request["id"], APPROVE)

    thread.decide(REJECT, APPROVE)

    assert ran == [("refund", 1, 90)]


def test_a_repeat_needs_an_approval_of_its_own(provider, under, ran):
    provider.add(refund(80), refund(80))
    thread = under(SAM)
    thread.say("Go.")
    decide(thread, "sam", edit(60))

    thread.decide()

    assert (ran, len(thread.pauses)) == ([("refund", 1, 60)], 1)


@pytest.mark.parametrize("when", ["waiting", "approved"])
@pytest.mark.parametrize("what", ["call", "question"])
def test_an_approval_does_not_pass_to_a_changed_thread(provider, under, ran, when, what):
    provider.add(refund(80))
    provider.otherwise = lambda _: "Not done."
    thread = under(SAM, interrupt_after=["approve"])
    thread.say("Go.")
    decide(thread, "sam", APPROVE)
    if when == "approved":
        thread.decide()
    question, reply = thread.state["messages"]
    if what == "call":
        reply.tool_calls[0]["args"]["amount"] = 8000
    else:
        question.content = "Go again."

    node = "agent" if when == "waiting" else "approve"
    thread.graph.update_state(thread.config, {"messages": [question, reply]}, as_node=node)
    thread.send(None)

    assert ran == []
    assert thread.pauses if when == "waiting" else "needs approval" in results(thread.state)[0].text


def test_approvers_need_a_store(provider, under):
    provider.add(refund(80))
    with pytest.raises(ValueError, match="needs a store"):
        under(SAM, has_store=False).say("Go.")


def test_a_new_message_takes_back_a_consulted_member_s_request(provider, open_thread):
    play(provider, supervisor=[consult("billing"), "Fine."], billing=[refund(80)])
    member = {"name": "billing", "description": "Pays.", "tools": ["refund"]}
    team = supervisor.copy({"checkpointer": InMemorySaver(), "store": InMemoryStore()})
    thread = open_thread(team, context={"agents": [member], "approve_tools": [SAM]})
    thread.say("Refund 80 on order 1.")
    assert waiting_approvals(team.store, "sam")

    thread.say("Never mind.")

    assert waiting_approvals(team.store, "sam") == []


def test_a_member_is_named_and_cannot_replace_its_supervisor_s_rule(provider, open_thread, ran):
    play(provider, supervisor=[consult("billing"), "Done."], billing=[refund(80), "Done."])
    own = {**OVER_50, "approvers": ["bea"]}
    member = {
        "name": "billing",
        "description": "Bills.",
        "tools": ["refund"],
        "approve_tools": [own],
    }
    thread = open_thread(
        supervisor.copy({"checkpointer": InMemorySaver(), "store": InMemoryStore()})
    )
    thread.say("Go.", context={"agents": [member], "approve_tools": [SAM]})
    decide(thread, "bea", APPROVE)
    thread.decide()
    assert ran == []
    assert thread.pauses[0].value["action_requests"][0]["agent"] == "billing"
    assert waiting_approvals(thread.graph.store, "sam")[0]["agent"] == "billing"

    decide(thread, "sam", APPROVE)
    thread.decide()

    assert ran == [("refund", 1, 80)]


@pytest.mark.parametrize("route", ["completion", "stream-completion"])
def test_an_agent_s_routes_resume_a_turn(provider, ran, route):
    provider.add(refund(80), "Done.")
    options = {"approve_tools": ["refund", SAM], "memory": InMemorySaver()}
    clerk, router, app = (
        Agent("shop", "Orders.", load_chat_model(), shop.TOOLS, **options),
        APIRouter(),
        FastAPI(),
    )
    clerk.as_api(router)
    app.include_router(router)

    with TestClient(app) as client:

        def post(route, **body):
            return client.post(f"/shop/{route}", json={"thread_id": 1, **body})

        assert post("completion", resume="yes").status_code == 409
        paused = post(route, prompt="Go.")
        if route == "completion":
            (question,) = paused.json()["interrupts"]
        else:
            (question,) = json.loads(paused.text.split("interrupt\r\ndata: ")[1].splitlines()[0])
        assert post("completion", resume="yes").status_code == 422
        assert post("completion", resume={"decisions": [APPROVE]}, prompt="Hi").status_code == 422
        assert (
            post("completion", resume={question["id"]: {"decisions": [APPROVE]}}).status_code == 409
        )
        (request,) = waiting_approvals(clerk.graph.store, "sam")
        decide_approval(clerk.graph.store, "sam", request["id"], APPROVE)

        assert "Done." in post(route, resume={"decisions": []}).text
    assert ran == [("refund", 1, 80)]
