"""The prebuilt function's arguments keep their meaning when features are on."""

import json
import operator
from typing import Annotated

import pytest
from langchain_core.language_models import GenericFakeChatModel
from langchain_core.messages import AIMessage, HumanMessage, SystemMessage, ToolMessage
from langchain_core.tools import tool
from langgraph.graph import START, MessagesState, StateGraph, add_messages
from langgraph.prebuilt import ToolNode, ToolRuntime
from langgraph.types import Command
from pydantic import BaseModel
from typing_extensions import TypedDict

from surefoot import ReflectionConfig, create_react_agent, load_chat_model
from surefoot.testing import Call, HttpError, Reply
from tests.support import agent, answer, last, page, results, returning, text_of, weather

OSLO = Call("weather", {"city": "Oslo"})
ALWAYS = {"actions", "citations", "messages", "stop_reason", "errors", "usage"}


class DictState(MessagesState):
    user: str


class ModelState(BaseModel):
    messages: Annotated[list, add_messages]
    user: str


class Forecast(BaseModel):
    """A forecast."""

    sky: str


@pytest.mark.parametrize(
    ("option", "nodes", "keys"),
    [
        ({"token_budget": 4000}, set(), set()),
        ({"error_handling": True}, set(), set()),
        ({"max_steps": 40}, set(), set()),
        ({"reasoning_trace": True}, set(), {"reasoning_steps"}),
        ({"reflection": True}, {"reflect"}, {"progress", "loop_detected", "guidance"}),
        (
            {"grounding": True},
            {"ground"},
            {"grounding_score", "ungrounded_claims", "grounding_retries"},
        ),
    ],
)
def test_a_feature_adds_only_its_own_nodes_and_keys(provider, option, nodes, keys):
    provider.add(OSLO, "Cloudy.")
    graph = create_react_agent("deepseek:deepseek-flash", [weather], **option)

    assert set(graph.invoke({"messages": "Weather?"})) == ALWAYS | keys
    assert set(graph.get_graph().nodes) == {"__start__", "agent", "tools", "__end__"} | nodes


def test_a_disabled_config_is_no_feature(provider):
    provider.add("Hi.")
    graph = create_react_agent(
        load_chat_model(), [weather], reflection=ReflectionConfig(enabled=False)
    )
    assert set(graph.invoke({"messages": "Hi"})) == {"messages"}


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ({"token_budget": "lots"}, "token_budget: expected false, true, a number"),
        ({"token_budget": -5}, "max_tokens"),
        ({"reflection": 3}, "reflection: expected"),
        ({"max_steps": 0}, "max_steps: expected a whole number"),
        ({"fallback_models": "deepseek:deepseek-v4-pro"}, "fallback_models: expected a list"),
    ],
)
def test_a_bad_argument_is_named(provider, option, message):
    with pytest.raises(ValueError, match=message):
        agent(**option)


@pytest.mark.parametrize("version", ["v1", "v2"])
@pytest.mark.parametrize("schema", [DictState, ModelState])
def test_a_custom_state_is_extended(provider, open_thread, schema, version):
    @tool
    def whoami(runtime: ToolRuntime) -> str:
        """The user."""
        return runtime.state["user"] if schema is DictState else runtime.state.user

    provider.add(Call("whoami"), "You are u1.")
    thread = open_thread(agent([whoami], state_schema=schema, version=version))

    state = thread.send({"messages": [HumanMessage("Who am I?")], "user": "u1"})

    assert results(state)[0].content == state["user"] == "u1"
    assert (state["stop_reason"], state["grounding_score"]) == ("completed", 1)
    assert state["reasoning_steps"]


def test_a_custom_state_may_declare_our_keys_but_not_repurpose_them(provider):
    class Declares(MessagesState):
        progress: str

    class Repurposes(MessagesState):
        errors: list[str]

    provider.add("Hi.")
    assert agent(state_schema=Declares, checkpointer=None).invoke({"messages": "Hi"})["progress"]
    with pytest.raises(ValueError, match=r"'errors'.*Rename yours"):
        agent(state_schema=Repurposes)


def test_a_reducer_without_ids_still_loses_the_rejected_draft(provider, open_thread):
    class Appending(TypedDict):
        messages: Annotated[list, operator.add]

    provider.add(OSLO, "It is 31 degrees.", "It is 18 degrees.")
    state = open_thread(agent(state_schema=Appending)).send({"messages": [("user", "Weather?")]})

    assert [m.content for m in state["messages"][2:]] == [
        "Oslo: 18 degrees and cloudy",
        "It is 18 degrees.",
    ]


def test_the_budget_runs_before_the_pre_model_hook(provider, open_thread):
    seen = []

    def hook(state: MessagesState):
        seen.append(len(state["messages"]))
        return {"llm_input_messages": [SystemMessage("From the hook."), *state["messages"]]}

    history = [("user", "word " * 200), ("assistant", "word " * 200)] * 10
    provider.add("Hi.")
    thread = open_thread(agent(token_budget=3000, pre_model_hook=hook, prompt="Be brief."))

    state = thread.send({"messages": [*history, ("user", "Hi")]})

    sent = provider.requests[0]["messages"]
    assert seen == [len(sent) - 2]
    assert seen[0] < 10
    assert [message["content"] for message in sent[:2]] == ["Be brief.", "From the hook."]
    assert len(state["messages"]) == 22


def test_a_hook_that_writes_back_what_it_saw_does_not_clip_the_thread(provider, open_thread):
    provider.add(Call("page", {"number": 1, "words": 20_000}), "Long.")
    graph = agent([page], pre_model_hook=lambda state: {"messages": state["messages"]})

    state = open_thread(graph).say("Read it.")

    assert "clipped" in last(provider.requests[1])["content"]
    assert len(results(state)[0].content) > 100_000


def test_a_hook_s_messages_are_used_for_one_call_only(provider, open_thread):
    def once(state):
        return (
            {"llm_input_messages": [("user", "Rewritten")]} if len(state["messages"]) == 1 else {}
        )

    provider.add(OSLO, "Cloudy.")
    open_thread(agent(pre_model_hook=once)).say("Weather?")

    assert [r["messages"][0]["content"] for r in provider.requests] == ["Rewritten", "Weather?"]


def test_a_post_model_hook_can_answer_a_call_itself(provider, open_thread):
    def veto(state: MessagesState):
        calls = state["messages"][-1].tool_calls
        return {"messages": [ToolMessage("Not allowed.", tool_call_id=c["id"]) for c in calls]}

    provider.add(OSLO, "I may not.")
    state = open_thread(agent(post_model_hook=veto)).say("Weather?")

    assert [result.content for result in results(state)] == ["Not allowed."]
    assert state["stop_reason"] == "completed"


def test_a_callable_prompt_is_budgeted_and_counts_as_evidence(provider, open_thread):
    def prompt(state):
        return [SystemMessage("The gate code is 4471."), *state["messages"]]

    provider.add(Call("page", {"number": 1, "words": 9000}), "The gate code is 4471.")
    state = open_thread(agent([page], prompt=prompt)).say("Code?")

    assert state["stop_reason"] == "completed"
    assert text_of(provider.requests[1]).count("4471") == 1
    assert "clipped" in last(provider.requests[1])["content"]


def test_a_structured_response_survives_thinking_mode_and_faults(provider, any_thread):
    provider.add(OSLO, "Cloudy.", HttpError(503), "No call.", Call("Forecast", {"sky": 5}))
    provider.add(Call("Forecast", {"sky": "cloudy"}))

    state = any_thread(agent(response_format=("Sum up.", Forecast))).say("Weather?")

    assert state["structured_response"] == Forecast(sky="cloudy")
    assert provider.requests[-1]["messages"][0]["content"] == "Sum up."
    assert "sky" in last(provider.requests[-1])["content"]
    assert state["usage"]["model_calls"] == 5


def test_a_dynamic_model_is_chosen_at_each_step_and_retried(provider, open_thread):
    def choose(state, runtime):
        name = "deepseek-flash" if len(state["messages"]) == 1 else "deepseek-v4-pro"
        return load_chat_model(name).bind_tools([weather])

    provider.add(OSLO, HttpError(503), "Cloudy.")
    open_thread(agent(model=choose)).say("Weather?")

    assert [r["model"] for r in provider.requests] == ["deepseek-flash", *["deepseek-v4-pro"] * 2]


def test_a_tool_node_keeps_its_own_wrapper(provider, open_thread):
    def shout(request, execute):
        result = execute(request)
        return result.model_copy(update={"content": result.content.upper()})

    provider.add(OSLO, "Cloudy.")
    state = open_thread(agent(ToolNode([weather], wrap_tool_call=shout))).say("Weather?")

    assert results(state)[0].content == "OSLO: 18 DEGREES AND CLOUDY"


def test_a_call_can_be_edited_while_the_run_is_paused(provider, open_thread):
    provider.add(OSLO, "Cloudy.")
    thread = open_thread(agent(interrupt_before=["tools"]))
    reply = thread.say("Weather?")["messages"][-1]
    edited = {**reply.tool_calls[0], "args": {"city": "Rome"}}
    thread.graph.update_state(
        thread.config, {"messages": [AIMessage("", id=reply.id, tool_calls=[edited])]}
    )

    state = thread.send(None)

    assert [result.content for result in results(state)] == ["Rome: 18 degrees and cloudy"]
    assert state["usage"]["model_calls"] == 2


def test_a_tool_can_hand_over_to_a_parent_graph(provider, open_thread):
    handoff = returning(Command(goto="other", graph=Command.PARENT), name="handoff")
    parent = StateGraph(MessagesState)
    parent.add_node("first", agent([handoff], checkpointer=None))
    parent.add_node("other", lambda state: {"messages": [AIMessage("Other here.")]})
    parent.add_edge(START, "first")
    provider.add(Call("handoff"))

    assert answer(open_thread(parent.compile()).say("Hi")) == "Other here."


def test_an_earlier_output_can_be_passed_back_as_input(provider):
    provider.add(OSLO, "Cloudy.", "Yes.")
    graph = agent(checkpointer=None)
    first = graph.invoke({"messages": "Weather?"})

    second = graph.invoke({**first, "messages": [*first["messages"], ("user", "Sure?")]})

    assert (len(second["messages"]), second["usage"]["model_calls"]) == (6, 1)


def test_the_state_is_plain_data_and_holds_no_system_prompt(provider, open_thread):
    provider.add(HttpError(503), Reply(calls=[OSLO, OSLO]), "It is 31 degrees.", "Cloudy.")
    thread = open_thread(agent(prompt="The secret prompt.", name="helper"))
    thread.say("Weather?")

    state = dict(thread.state)
    messages = state.pop("messages")
    assert json.loads(json.dumps(state)) == state
    assert "secret prompt" not in repr(thread.state)
    assert messages[-1].name == "helper"


def test_a_thread_can_be_seeded_with_update_state(provider, open_thread):
    provider.add("Hello.")
    thread = open_thread(agent())
    thread.graph.update_state(thread.config, {"messages": [("user", "Hi")]})
    assert answer(thread.send(None)) == "Hello."


def test_a_post_model_hook_that_answers_in_the_model_s_place_completes_the_turn(
    provider, open_thread
):
    def overrule(state):
        return {"messages": [AIMessage("No.", id=state["messages"][-1].id)]}

    provider.add(OSLO)
    assert (
        open_thread(agent(post_model_hook=overrule)).say("Weather?")["stop_reason"] == "completed"
    )


def test_a_model_that_repeats_its_message_id_overwrites_nothing():
    reply = AIMessage("Hello.", id="same")
    graph = agent([], model=GenericFakeChatModel(messages=iter([reply, reply])), checkpointer=None)
    first = graph.invoke({"messages": "Hi"})["messages"]
    assert len(graph.invoke({"messages": [*first, ("user", "Hi")]})["messages"]) == 4
