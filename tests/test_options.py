"""Every way to make an agent takes the same options, and they mean the same in each."""

import inspect
import warnings
from typing import Annotated, NotRequired

import pytest
from langchain.agents import create_agent
from langchain_core.messages import AIMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import MessagesState
from langgraph.types import Command

from surefoot import (
    Agent,
    AgentInterrupted,
    ErrorHandlingConfig,
    GroundingConfig,
    ReasoningStep,
    ReflectionConfig,
    TokenBudgetConfig,
    add_reasoning_steps,
    create_react_agent,
    load_chat_model,
)
from surefoot.middleware import ReliabilityMiddleware
from surefoot.policies.options import OPTIONS
from surefoot.react_reliable.settings import Settings
from surefoot.supervisor.settings import MemberSettings
from surefoot.testing import Call, Reply
from tests.support import agent, answer, last, results, weather, with_middleware
from tests.tools import shop

MODEL = "deepseek:deepseek-flash"
REFUND = Call("refund", {"order": 1, "amount": 500})
STOCK = Call("stock", {"item": "tea"})
ENTRY_POINTS = {
    "function": lambda **options: create_react_agent(MODEL, shop.TOOLS, **options),
    "class": lambda **options: Agent("shop", "Orders.", MODEL, shop.TOOLS, **options),
    "middleware": ReliabilityMiddleware,
}


@pytest.fixture(autouse=True)
def ran(provider):
    shop.ran.clear()
    return shop.ran


@pytest.fixture(params=[create_react_agent, with_middleware])
def guarded(request, open_thread):
    options = {"approve_tools": ["refund"], "checkpointer": InMemorySaver()}
    return open_thread(request.param(load_chat_model(), shop.TOOLS, **options))


def test_each_entry_point_has_every_option():
    callables = (create_react_agent, Agent, ReliabilityMiddleware)
    offered = [inspect.signature(entry).parameters for entry in callables]
    offered += [Settings.model_fields, MemberSettings.model_fields]
    assert "approve_tools" in OPTIONS
    assert [OPTIONS.keys() - names.keys() for names in offered] == [set()] * 5


@pytest.mark.parametrize("entry", ENTRY_POINTS)
@pytest.mark.parametrize(
    ("option", "error", "message"),
    [
        ({"max_step": 3}, TypeError, "max_step"),
        ({"max_run_tokens": 0}, ValueError, "max_run_tokens: expected a whole number"),
        ({"approve_tools": "refund"}, ValueError, "approve_tools: expected a list"),
        ({"approve_tools": [shop.refund]}, ValueError, "approve_tools: expected a list of tool n"),
    ],
)
def test_a_bad_option_is_named(entry, option, error, message):
    with pytest.raises(error, match=message):
        ENTRY_POINTS[entry](**option)


@pytest.mark.parametrize("entry", ["function", "class"])
def test_a_typo_among_the_tools_to_approve_is_an_error(entry):
    with pytest.raises(ValueError, match=r"approve_tools: .*Did you mean 'refund'"):
        ENTRY_POINTS[entry](approve_tools=["refnud"])


def test_nothing_runs_before_an_approval_and_the_model_is_not_asked_twice(provider, guarded, ran):
    provider.add(Reply(calls=[STOCK, REFUND, Call("stock", "{")]), "Done.")
    guarded.say("Go.")
    assert (ran, guarded.pauses[0].value["action_requests"][0]["name"]) == ([], "refund")

    state = guarded.decide({"type": "approve"})

    assert sorted(ran) == [("refund", 1, 500), ("stock", "tea")]
    assert (len(results(state)), answer(state), state["stop_reason"]) == (3, "Done.", "completed")


def test_an_edit_is_what_runs(provider, guarded, ran):
    provider.add(REFUND, "Done.")
    guarded.say("Go.")

    edited = {"name": "refund", "args": {"order": 1, "amount": 5}}
    guarded.decide({"type": "edit", "edited_action": edited})

    assert ran == [("refund", 1, 5)]
    assert "user changed this call's arguments" in last(provider.requests[1])["content"]


def test_a_rejected_call_is_not_run_and_the_next_one_waits_again(provider, guarded, ran):
    provider.add(REFUND, REFUND)
    guarded.say("Go.")

    guarded.decide({"type": "reject", "message": "Too much."})

    assert (ran, len(guarded.pauses)) == ([], 1)
    assert "Too much." in last(provider.requests[1])["content"]


def test_the_middleware_adds_a_node_only_for_approvals():
    def nodes(**options):
        graph = with_middleware(load_chat_model(), shop.TOOLS, checkpointer=None, **options)
        return set(graph.nodes)

    assert nodes(approve_tools=["refund"]) - nodes() == {"ReliabilityMiddleware.after_model"}


def test_the_approver_sees_a_call_as_the_post_model_hook_left_it(provider, open_thread, ran):
    def halve(state):
        reply = state["messages"][-1]
        calls = [{**c, "args": {"order": 1, "amount": 250}} for c in reply.tool_calls]
        return {"messages": [reply.model_copy(update={"tool_calls": calls})]}

    provider.add(REFUND, "Done.")
    thread = open_thread(agent(shop.TOOLS, approve_tools=["ref*"], post_model_hook=halve))
    thread.say("Go.")
    assert thread.pauses[0].value["action_requests"][0]["args"]["amount"] == 250

    thread.decide({"type": "approve"})

    assert ran == [("refund", 1, 250)]


def test_a_hook_that_drops_a_guarded_call_ends_the_turn_with_no_pause(provider, open_thread):
    def block(state):
        return {"messages": [AIMessage("Blocked.", id=state["messages"][-1].id)]}

    provider.add(REFUND)
    thread = open_thread(agent(shop.TOOLS, approve_tools=["refund"], post_model_hook=block))

    assert (thread.say("Go.")["stop_reason"], thread.pauses) == ("completed", ())


def test_in_version_1_a_rejected_call_has_one_result(provider, open_thread):
    provider.add(Reply(calls=[REFUND, STOCK]), "I did not refund it.")
    thread = open_thread(agent(shop.TOOLS, approve_tools=["refund"], version="v1"))
    thread.say("Go.")

    state = thread.decide({"type": "reject"})

    assert ([result.name for result in results(state)], state["errors"]) == (
        ["refund", "stock"],
        [],
    )


def test_approvals_leave_a_subclass_of_the_middleware_its_own_hook(provider, open_thread):
    seen = []

    class Watching(ReliabilityMiddleware):
        def after_model(self, state, runtime):
            seen.append(state["messages"][-1].text)

    provider.add("Hello.")
    open_thread(create_agent(MODEL, middleware=[Watching(approve_tools=["refund"])])).say("Hi")
    assert seen == ["Hello."]


def test_an_agent_s_approvals_cover_its_members(provider, ran):
    member = Agent("shop", "Orders.", MODEL, shop.TOOLS)
    lead = Agent("lead", "Leads.", MODEL, agents=[member], approve_tools=["refund"])
    provider.add(REFUND, "Done.")

    with pytest.raises(AgentInterrupted):
        lead.invoke("@shop go")
    assert ran == []

    assert lead.invoke(Command(resume={"decisions": [{"type": "approve"}]})) == "Done."
    assert ran == [("refund", 1, 500)]


@pytest.mark.parametrize(
    ("kind", "fields"),
    [
        (
            TokenBudgetConfig,
            {
                "max_tokens": 4000,
                "reserve_for_output": 500,
                "strategy": "trim_middle",
                "preserve_system": False,
                "preserve_recent": 4,
            },
        ),
        (
            ReflectionConfig,
            {
                "enabled": False,
                "mode": "llm",
                "detect_loops_after": 5,
                "assess_progress_every": 4,
                "on_stuck": "warn",
            },
        ),
        (GroundingConfig, {"enabled": False, "threshold": 0.5, "max_retries": 1, "strategy": None}),
        (
            ErrorHandlingConfig,
            {
                "enabled": True,
                "retry_transient": False,
                "max_retries": 5,
                "backoff": "constant",
                "initial_delay": 2.0,
                "max_delay": 9.0,
            },
        ),
    ],
)
def test_a_config_takes_its_fields_by_position(kind, fields):
    assert kind(*fields.values()) == kind(**fields) != kind()


def test_fields_by_position_are_checked_like_any_others():
    with pytest.raises(ValueError, match="must be less than"):
        TokenBudgetConfig(100, 500)
    with pytest.raises(TypeError, match="multiple values for 'max_tokens'"):
        TokenBudgetConfig(100, max_tokens=200)
    with pytest.raises(TypeError, match="at most 5 values: enabled, threshold"):
        GroundingConfig(*range(6))


def test_a_state_may_declare_the_trace_with_its_reducer(provider, open_thread):
    class Traced(MessagesState):
        reasoning_steps: NotRequired[Annotated[list[ReasoningStep], add_reasoning_steps]]

    provider.add("Hello.", "Hello again.")
    thread = open_thread(agent(state_schema=Traced))
    thread.say("Hi")

    steps = thread.say("Hi")["reasoning_steps"]

    assert [step["type"] for step in steps] == ["thinking", "thinking"]
    assert add_reasoning_steps(None, steps) == add_reasoning_steps(steps, None) == steps
    assert add_reasoning_steps(steps[:1], steps[1:]) == steps


def test_with_no_option_there_is_no_warning_that_langgraph_s_function_is_deprecated():
    with warnings.catch_warnings(action="error"):
        assert "tools" in create_react_agent(load_chat_model(), [weather]).nodes
