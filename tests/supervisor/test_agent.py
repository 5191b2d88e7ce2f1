"""The embeddable `Agent`."""

import asyncio
import re
from queue import Queue
from types import SimpleNamespace

import pytest
from langchain_core.language_models import GenericFakeChatModel
from langchain_core.tools import tool
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Command, interrupt

from surefoot import (
    ABIAgentState,
    Agent,
    AgentConfiguration,
    AgentInterrupted,
    AgentSharedState,
    ModelRequestError,
    create_react_agent,
    load_chat_model,
)
from surefoot.testing import Call, HttpError, Reply
from surefoot.tools import calculator
from tests.supervisor.support import SUM, ask_help, consult, play, transfer
from tests.support import text_of, tool_names, weather

NATIVE = {"type": "function", "function": {"name": "provider_search"}}


def make(name="boss", **options):
    return Agent(name, f"About {name}.", "deepseek:deepseek-flash", **options)


@pytest.fixture
def boss(provider):
    return make(agents=[make("math", tools=[calculator])])


@pytest.fixture(params=["sync", "async"])
def call(request):
    """Calls a method of an agent, or its async form, and gathers what a stream yields."""

    async def awaited(result):
        return [part async for part in result] if hasattr(result, "__aiter__") else await result

    with asyncio.Runner() as runner:

        def call(agent, method, prompt):
            if request.param == "async":
                return runner.run(awaited(getattr(agent, f"a{method}")(prompt)))
            result = getattr(agent, method)(prompt)
            return result if isinstance(result, str) else list(result)

        yield call


def test_invoke_returns_the_member_s_answer_and_the_state_follows_the_thread(provider, boss, call):
    play(provider, boss=[transfer("math"), "Mine."], math=[SUM, "It is 1234.", ask_help()])
    assert boss.state.current_active_agent is None

    assert call(boss, "invoke", "Add.") == "It is 1234."
    assert (boss.state.current_active_agent, boss.state.requesting_help) == ("math", False)

    assert call(boss, "invoke", "Sing.") == "Mine."
    assert (boss.state.current_active_agent, boss.state.requesting_help) == ("boss", True)


def test_setting_the_active_agent_routes_the_next_turn(provider, boss):
    play(provider, math=["One."], boss=["Two.", "Three."])
    boss.state.set_current_active_agent("math")
    assert boss.invoke("Hi") == "One."
    boss.state.current_active_agent = None
    assert [boss.invoke("Hi"), boss.invoke("@supervisor Hi")] == ["Two.", "Three."]


def test_stream_yields_each_node_s_update(provider, boss, call):
    play(provider, math=[SUM, "It is 1234."])
    assert [next(iter(u)) for u in call(boss, "stream", "@math Add.")] == [
        "agent",
        "tools",
        "reflect",
        "agent",
        "ground",
    ]


def test_stream_invoke_yields_events_and_no_rejected_draft(provider, boss, call):
    play(provider, boss=[transfer("math")], math=[SUM, "It is 9876.", "It is\n1234."])

    assert [(event["event"], event["data"]) for event in call(boss, "stream_invoke", "Add.")] == [
        ("tool_usage", "transfer_to_math"),
        ("tool_response", "Handed over to math (handoff 1)."),
        ("tool_usage", "calculator"),
        ("tool_response", "1234"),
        ("ai_message", "It is\n1234."),
        ("message", "It is\n1234."),
        ("done", "[DONE]"),
    ]


def test_a_failure_is_raised_or_is_an_error_event(provider, boss, call):
    provider.add(*[HttpError(402, "No balance")] * 2)
    with pytest.raises(ModelRequestError):
        call(boss, "invoke", "Hi")

    error, done = call(boss, "stream_invoke", "Hi")

    assert (error["event"], "No balance" in error["data"], done["event"]) == ("error", True, "done")


def test_callbacks_and_the_queue_get_each_event_once(provider, call):
    seen, members_own, queue = [], [], Queue()
    math = make(
        "math",
        tools=[calculator],
        configuration=AgentConfiguration(on_tool_response=members_own.append),
    )
    boss = make(tools=[math], event_queue=queue)
    boss.on_tool_usage(lambda message: seen.append(message.tool_calls[0]["name"]))
    boss.on_ai_message(lambda message, name: seen.append((name, message.content)))
    play(provider, boss=[transfer("math")], math=[SUM, "It is 1234."])

    call(boss, "invoke", "Add.")

    assert seen == ["transfer_to_math", "calculator", ("math", "It is 1234.")]
    assert [message.content for message in members_own] == ["1234"]
    assert math.configuration.on_ai_message is boss.configuration.on_ai_message
    kinds = [type(event).__name__ for event in queue.queue]
    assert kinds == [
        *["ToolUsageEvent", "ToolResponseEvent"] * 2,
        "AIMessageEvent",
        "FinalStateEvent",
    ]


@pytest.mark.parametrize("how", ["transfer", "consult"])
def test_an_interrupt_inside_a_member_resumes_there(provider, call, how):
    confirm = tool("confirm", description="Ask.")(lambda: interrupt("Sure?"))
    boss = make(agents=[make("clerk", tools=[confirm]), make("other")])
    clerk = [Call("confirm"), lambda request: f"You said {request['messages'][-1]['content']}."]
    if how == "transfer":
        play(provider, boss=[transfer("clerk")], clerk=clerk)
    else:
        asks = Reply(calls=[consult("clerk"), consult("other")])
        play(
            provider,
            boss=[asks, lambda request: request["messages"][-2]["content"]],
            clerk=clerk,
            other=["Once."],
        )

    with pytest.raises(AgentInterrupted) as paused:
        call(boss, "invoke", "Go.")

    assert [waiting.value for waiting in paused.value.interrupts] == ["Sure?"]
    assert call(boss, "invoke", Command(resume="yes")).endswith("You said yes.")


def test_a_callable_prompt_sees_the_messages_and_is_not_stored(provider):
    agent = make(
        configuration=AgentConfiguration(system_prompt=lambda messages: f"Seen {len(messages)}.")
    )
    provider.add("One.", "Two.")
    agent.invoke("Hi"), agent.invoke("Hi")

    assert [request["messages"][0]["content"] for request in provider.requests] == [
        "Seen 1.",
        "Seen 3.",
    ]
    assert "Seen" not in str(
        agent.graph.get_state({"configurable": {"thread_id": agent.state.thread_id}})
    )


def test_reset_moves_to_a_new_thread(provider):
    numbered, named = make(state=AgentSharedState("41")), make(state=AgentSharedState("first"))
    provider.add("One.", "Two.")
    numbered.invoke("A secret.")

    numbered.reset(), named.reset()
    numbered.invoke("Hi")

    assert (numbered.state.thread_id, len(named.state.thread_id)) == ("42", 36)
    assert "secret" not in text_of(provider.requests[1])


def test_the_thread_comes_from_the_environment_but_is_new_in_development(provider, monkeypatch):
    monkeypatch.setenv("AGENT_THREAD_ID", "mine")
    assert make().state.thread_id == "mine"
    monkeypatch.setenv("ENV", "dev")
    agent = make(state=AgentSharedState("mine"))
    assert agent.state.thread_id != "mine"
    assert agent.duplicate(agent_shared_state=AgentSharedState("7")).state.thread_id == "7"


def test_a_duplicate_keeps_everything_and_shares_the_memory(provider):
    original = make(
        agents=[make("math")],
        tools=[weather],
        native_tools=[NATIVE],
        state=AgentSharedState("1"),
        max_steps=7,
    )
    provider.add("One.", "Two.", "Three.")
    original.invoke("A secret.")

    twin = original.duplicate(Queue(), AgentSharedState("2"))
    twin.invoke("Hi")
    original.duplicate().invoke("Hi")

    assert twin.agents[0] is not original.agents[0]
    assert provider.requests[1]["tools"] == provider.requests[0]["tools"]
    assert NATIVE in provider.requests[1]["tools"]
    assert ["secret" in text_of(request) for request in provider.requests] == [True, False, True]


@pytest.mark.parametrize(
    ("supervisor", "env", "further"),
    [
        (None, "dev", set()),
        ("other", "dev", {"request_help", "get_current_active_agent", "get_supervisor_agent"}),
        ("boss", "", {"get_current_active_agent", "get_supervisor_agent"}),
        ("boss", "dev", {"get_current_active_agent", "get_supervisor_agent", "read_makefile"}),
    ],
)
def test_default_tools_depend_on_the_supervisor(provider, monkeypatch, supervisor, env, further):
    monkeypatch.setenv("ENV", env)
    agent = make(state=AgentSharedState(supervisor_agent=supervisor))
    always = {
        "get_time_date",
        "list_tools_available",
        "list_subagents_available",
        "list_intents_available",
    }
    assert {tool.name for tool in agent.structured_tools} == always | further


def test_properties_and_a_wrapped_model(provider):
    model = load_chat_model()
    agent = Agent("boss", "Leads.", SimpleNamespace(model=model))
    assert (agent.name, agent.description, agent.chat_model, agent.hello()) == (
        "boss",
        "Leads.",
        model,
        "Hello",
    )


def test_a_model_that_cannot_bind_tools_warns_and_still_answers(caplog):
    with pytest.warns(UserWarning, match="cannot bind tools"):
        agent = Agent(
            "boss", "Leads.", GenericFakeChatModel(messages=iter(["Hello."])), tools=[weather]
        )
    assert agent.invoke("Hi") == "Hello."
    assert "cannot bind tools" in caplog.text


def test_a_bad_team_is_refused_at_construction(provider):
    with pytest.raises(ValueError, match="used twice"):
        make(agents=[make("math"), make("Math")])


@pytest.mark.parametrize(
    ("name", "tool_name"),
    [("Math Agent", "Math_Agent"), ("Dr. Sum (v2)", "Dr_Sum_v2"), ("数学", "agent_[0-9a-f]{8}")],
)
def test_a_name_may_be_any_line_of_text(provider, name, tool_name):
    heard, boss = [], make("The Boss", agents=[make(name), make("Math"), make("语文")])
    boss.on_ai_message(lambda message, speaker: heard.append(speaker))
    provider.add(lambda request: Call(tool_names(request)[0], {"task": "Add."}), "Here.", "Again.")

    assert [boss.invoke("Hi"), boss.invoke("And?")] == ["Here.", "Again."]

    assert re.fullmatch(f"transfer_to_{tool_name}", tool_names(provider.requests[0])[0])
    assert heard == [name, name] == [boss.state.current_active_agent, boss.agents[0].name]
    assert provider.requests[2]["messages"][-2]["role"] == "assistant"  # it knows its own words
    assert not any(" " in message.get("name", "") for message in provider.requests[2]["messages"])


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("@Math Agent what is 2 + 2?", "Math Agent"),
        ("@math_agent, hi", "Math Agent"),
        ("@Math agents are nice", "Math"),
        ("@数学算一下", "数学"),
    ],
)
def test_a_name_of_several_words_can_be_mentioned(provider, text, name):
    boss = make(agents=[make("Math"), make("Math Agent"), make("数学")])
    provider.add("Here.")
    assert (boss.invoke(text), boss.state.current_active_agent) == ("Here.", name)


def test_an_agent_is_a_node_of_a_graph_whose_state_has_a_prompt(provider):
    parent = StateGraph(ABIAgentState).add_node("boss", make().graph).add_edge(START, "boss")
    provider.add("Hello.")

    state = parent.compile().invoke({"messages": "Hi", "system_prompt": "Mine."})

    assert (state["messages"][-1].content, state["system_prompt"]) == ("Hello.", "Mine.")


def test_a_handoff_tool_makes_its_agent_a_member(provider):
    math = make("math")
    boss = make(tools=[*math.as_tools(), math])
    play(provider, boss=[transfer("math")], math=["Here."])

    assert (boss.invoke("Hi"), boss.agents) == ("Here.", [math])
    assert tool_names(provider.requests[0]).count("transfer_to_math") == 1


class Routed(MessagesState):
    active_agent: str


def test_a_handoff_tool_sets_the_active_agent_in_any_graph(provider):
    provider.add(transfer("math"), "Ok.")
    graph = create_react_agent(
        load_chat_model(), make("math").as_tools(), state_schema=Routed, max_steps=5
    )
    assert graph.invoke({"messages": "Hi"})["active_agent"] == "math"


def test_with_parent_graph_a_handoff_goes_to_the_user_s_own_node(provider):
    math = make("math")
    parent = StateGraph(MessagesState)
    parent.add_node("boss", make(tools=math.as_tools(parent_graph=True)).graph)
    parent.add_node("math", math.graph)
    parent.add_edge(START, "boss")
    provider.add(transfer("math", "Add."), "Here.")

    messages = parent.compile().invoke({"messages": "Hi"})["messages"]

    assert [message.name for message in messages] == [None, "boss", "transfer_to_math", "math"]
    assert "Task: Add." in text_of(provider.requests[1])


def test_duplicates_have_callbacks_of_their_own(provider, boss):
    heard, one, other = [], boss.duplicate(), boss.duplicate()
    one.on_ai_message(lambda *_: heard.append("one"))
    other.on_ai_message(lambda *_: heard.append("other"))
    provider.add("Hello.")
    one.invoke("Hi")
    assert heard == ["one"]


def test_resuming_with_nothing_interrupted_is_an_error(provider, boss, call):
    with pytest.raises(ValueError, match="nothing to resume"):
        call(boss, "invoke", Command(resume="yes"))


def test_an_unknown_active_agent_is_an_error(provider, boss):
    boss.state.set_current_active_agent("mth")
    with pytest.raises(ValueError, match=r"'mth'\. The team: boss, math"):
        boss.invoke("Hi")
