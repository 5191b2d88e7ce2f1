"""`approve_tools`, and the tools that a deployment always guards."""

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware
from langchain_core.messages import AIMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.store.memory import InMemoryStore
from langgraph.types import Command

from surefoot import load_chat_model
from surefoot.react_reliable.graph import graph
from surefoot.report_keeper.graph import graph as keeper
from surefoot.supervisor.graph import graph as supervisor
from surefoot.testing import Call, Reply
from tests.supervisor.support import consult, play
from tests.support import answer, last, results
from tests.tools import shop

REFUND = Call("refund", {"order": 1, "amount": 500})
STOCK = Call("stock", {"item": "tea"})
APPROVE = {"type": "approve"}
UNGUARDED = {"tools": ["refund", "stock"]}
GUARDED = {**UNGUARDED, "approve_tools": ["refund"]}


def edit(name="refund", **arguments):
    return {"type": "edit", "edited_action": {"name": name, "args": arguments}}


@pytest.fixture(autouse=True)
def ran(monkeypatch):
    monkeypatch.setenv("SUREFOOT_TOOLS", "tests.tools.shop:TOOLS")
    shop.ran.clear()
    return shop.ran


@pytest.fixture
def on(open_thread):
    return lambda graph: open_thread(
        graph.copy({"checkpointer": InMemorySaver(), "store": InMemoryStore()})
    )


@pytest.fixture
def thread(on):
    return on(graph)


def test_the_pause_has_the_payload_of_langchain_s_middleware(provider, thread, open_thread):
    config = {"allowed_decisions": ["approve", "edit", "reject"], "description": "Run refund?"}
    theirs = open_thread(
        create_agent(
            load_chat_model(),
            shop.TOOLS,
            middleware=[HumanInTheLoopMiddleware({"refund": config})],
            checkpointer=InMemorySaver(),
        )
    )
    provider.add(*[Reply(calls=[REFUND, STOCK, REFUND])] * 2)

    thread.say("Go.", context=GUARDED)
    theirs.say("Go.")

    assert len(thread.pauses) == 1
    assert thread.pauses[0].value == theirs.pauses[0].value


def test_nothing_runs_before_the_decision_and_each_call_once_after_it(provider, thread, ran):
    provider.add(Reply(calls=[STOCK, REFUND]), "Done.")
    thread.say("Go.", context=GUARDED)
    assert ran == []

    state = thread.decide(APPROVE)

    assert sorted(ran) == [("refund", 1, 500), ("stock", "tea")]
    assert (answer(state), state["stop_reason"], state["errors"]) == ("Done.", "completed", [])


def test_an_edit_is_what_runs_and_what_the_thread_and_the_model_see(provider, thread, ran):
    provider.add(REFUND, "I refunded 125 euros.")
    thread.say("Go.", context=GUARDED)

    state = thread.decide(edit(order=1, amount=125))

    assert ran == [("refund", 1, 125)]
    assert [m.type for m in state["messages"]] == ["human", "ai", "tool", "ai"]
    assert state["messages"][1].tool_calls[0]["args"]["amount"] == 125
    assert "user changed this call's arguments" in last(provider.requests[1])["content"]
    assert state["ungrounded_claims"] == []


@pytest.mark.parametrize("siblings", [[], [STOCK]])
def test_a_rejection_reaches_the_model_with_its_reason(provider, thread, ran, siblings):
    provider.add(Reply(calls=[*siblings, REFUND]), "I did not refund it.")
    thread.say("Go.", context=GUARDED)

    state = thread.decide({"type": "reject", "message": "Too much."})

    assert ran == [("stock", "tea")] * len(siblings)
    assert (
        "rejected it. Do not repeat it unless asked to. They said: Too much."
        in (last(provider.requests[1])["content"])
    )
    assert state["stop_reason"] == "completed"


@pytest.mark.parametrize(
    ("wrong", "cause"),
    [
        (True, "valid dictionary"),
        ({"decisions": []}, "one decision for each of these calls, in order: refund"),
        ({"decisions": [{"type": "yes"}]}, "'approve', 'edit', 'reject'"),
        ({"decisions": [edit("stock", item="tea")]}, "not the tool"),
    ],
)
def test_an_answer_that_does_not_fit_runs_nothing_and_can_be_given_again(
    provider, thread, ran, wrong, cause
):
    provider.add(REFUND, "Done.")
    thread.say("Go.", context=GUARDED)

    with pytest.raises(ValueError, match=cause):
        thread.send(Command(resume=wrong))
    assert ran == []

    assert answer(thread.decide(APPROVE)) == "Done."
    assert ran == [("refund", 1, 500)]


def test_other_settings_on_the_resuming_run_lift_no_approval(provider, thread, ran):
    provider.add(
        Call("refund", REFUND.arguments, id="same"),
        Call("refund", {"order": 2, "amount": 9}, id="same"),
    )
    thread.say("Go.", context=GUARDED)

    thread.send(None, context=UNGUARDED)
    assert ran == []
    thread.decide(APPROVE, context=UNGUARDED)

    assert ran == [("refund", 1, 500)]
    assert thread.pauses[0].value["action_requests"][0]["args"]["order"] == 2


def test_a_new_message_drops_the_call_that_was_waiting(provider, thread, ran):
    provider.add(REFUND, "All right.")
    thread.say("Go.", context=GUARDED)

    assert answer(thread.say("Never mind.", context=GUARDED)) == "All right."
    assert (ran, thread.pauses) == ([], ())


def test_a_call_that_is_written_into_the_thread_is_not_run(provider, thread, ran):
    provider.add("Hello.", "It needs approval.")
    thread.say("Hi.", context=GUARDED)
    call = {"name": "refund", "args": REFUND.arguments, "id": "by-hand"}
    thread.graph.update_state(
        thread.config, {"messages": [AIMessage("", tool_calls=[call])]}, as_node="agent"
    )

    assert "needs approval" in results(thread.send(None))[0].content
    assert ran == []


def test_a_malformed_call_asks_nobody(provider, thread):
    provider.add(Call("refund", '{"order": '), "Sorry.")
    assert answer(thread.say("Go.", context=GUARDED)) == "Sorry."


@pytest.mark.parametrize("served", [graph, keeper, supervisor])
def test_a_typo_in_the_setting_is_an_error(on, served):
    with pytest.raises(ValueError, match=r"(?s)approve_tools.*Did you mean 'calculator'"):
        on(served).say("Go.", context={"approve_tools": ["calculater"]})


def test_the_deployment_s_list_holds_whatever_the_settings_say(provider, thread, ran, monkeypatch):
    monkeypatch.setenv("SUREFOOT_APPROVE_TOOLS", "remove_record, ref*")
    provider.add(STOCK, REFUND)

    thread.say("Go.", context={**UNGUARDED, "approve_tools": [], "error_handling": False})

    assert ran == [("stock", "tea")]
    assert thread.pauses[0].value["action_requests"][0]["name"] == "refund"


def test_a_typo_in_the_deployment_s_list_or_in_a_handoff_is_an_error(on, provider, monkeypatch):
    with pytest.raises(ValueError, match="Did you mean 'transfer_to_math'"):
        on(supervisor).say("Go.", context={"approve_tools": ["transfer_to_mth"]})
    monkeypatch.setenv("SUREFOOT_APPROVE_TOOLS", "refnud")
    with pytest.raises(ValueError, match=r"SUREFOOT_APPROVE_TOOLS: .*Did you mean 'refund'"):
        on(graph).say("Go.")


def weighing(kg):
    return {"vertical": "body", "date": "2026-10-14", "metrics": {"weight_kg": kg}}


@pytest.mark.parametrize("way", ["edit", "reject"])
def test_the_keeper_takes_a_figure_in_a_decision_for_the_user_s_own(provider, on, way):
    again = [Call("save_daily_report", weighing(71.5))] if way == "reject" else []
    provider.add(Call("save_daily_report", weighing(70)), *again, "Saved.")
    thread = on(keeper)
    thread.say("70 kg on 2026-10-14", context={"approve_tools": ["reports"], "language": "en"})

    if way == "reject":
        thread.decide({"type": "reject", "message": "It was 71.5 kg."})
    state = thread.decide(APPROVE if again else edit("save_daily_report", **weighing(71.5)))

    assert "71.5" in answer(state)
    assert "⚠" not in answer(state)


def test_a_member_cannot_drop_what_its_supervisor_guards(provider, on):
    member = {"name": "shop", "description": "Orders.", **UNGUARDED, "approve_tools": ["stock"]}
    provider.add(Reply(calls=[REFUND, STOCK]))
    thread = on(supervisor)

    thread.say("@shop go", context={"agents": [member], "approve_tools": ["refund"]})

    assert [a["name"] for a in thread.pauses[0].value["action_requests"]] == ["refund", "stock"]


def test_consulted_members_pause_too_and_are_answered_one_by_one(provider, on, ran):
    members = [{"name": name, "description": "Orders.", **UNGUARDED} for name in "abc"]
    play(
        provider,
        supervisor=[Reply(calls=[consult(name) for name in "abc"]), "One refund was rejected."],
        a=[REFUND, "Refunded."],
        b=[Call("refund", {"order": 2, "amount": 9}), "Not refunded."],
        c=[STOCK, "In stock."],
    )
    thread = on(supervisor)
    thread.say("Go.", context={"agents": members, "approve_tools": ["refund"]})
    ids = {p.value["action_requests"][0]["args"]["order"]: p.id for p in thread.pauses}

    thread.send(Command(resume={ids[1]: {"decisions": [APPROVE]}}))
    state = thread.send(
        Command(resume={ids[2]: {"decisions": [{"type": "reject", "message": None}]}})
    )

    assert ran == [("stock", "tea"), ("refund", 1, 500)]
    assert answer(state) == "One refund was rejected."
    assert sorted(action["outcome"] for action in state["actions"]) == ["done", "rejected"]
