"""A deployment's own middleware, settings, tools and values, on the served graphs."""

from typing import Any

import pytest
from langchain.agents import middleware as lc
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.prebuilt import ToolRuntime
from langgraph.store.memory import InMemoryStore
from pydantic import BaseModel

from surefoot import build_graph, load_chat_model
from surefoot.cli.graphs import GRAPH_NAMES
from surefoot.middleware import ReliabilityMiddleware
from surefoot.testing import Call, HttpError, Reply
from tests.support import answer, results, returning, text_of, tool_names

EMAIL = "ann@example.com"
LOOKUP = returning(f"Her address is {EMAIL}.", "lookup")
APPROVE = {"type": "approve"}


def built(*base, **options):
    parts = {"checkpointer": InMemorySaver(), "store": InMemoryStore()}
    return build_graph(*base, **options).copy(parts)


@tool
def whose(runtime: ToolRuntime[Any, Any], config: RunnableConfig) -> str:
    """Whose data this is."""
    return (
        f"{runtime.context.tenant} {runtime.context['tenant']} {config['configurable']['tenant']}"
    )


class Sharing(lc.AgentMiddleware):
    tools = (whose,)


@pytest.mark.parametrize("base", GRAPH_NAMES)
def test_what_pii_middleware_redacts_is_in_no_request_state_or_stream(provider, open_thread, base):
    pii = lc.PIIMiddleware("email", apply_to_output=True, apply_to_tool_results=True)
    provider.add(Call("lookup"), Reply(f"Write to {EMAIL}.", reasoning=f"It is {EMAIL}."))
    thread = open_thread(built(base, tools=[LOOKUP], middleware=[pii]))

    state = thread.say(f"Is it {EMAIL}?")

    assert (answer(state), state["stop_reason"]) == ("Write to [REDACTED_EMAIL].", "completed")
    assert "[REDACTED_EMAIL]" in str(state["reasoning_steps"])
    assert EMAIL not in f"{thread.state} {provider.requests} {thread.on_screen} {thread.events}"


def test_the_trace_and_the_errors_follow_a_hook_that_rewrites_messages(provider, open_thread):
    def hide(state, runtime):
        message = state["messages"][-1]
        return {
            "messages": [message.model_copy(update={"content": message.text.replace(EMAIL, "x")})]
        }

    @tool
    def broken() -> str:
        """Fails."""
        raise ValueError(f"no mailbox {EMAIL}")

    provider.add(Call("lookup"), Call("broken"), Reply(f"It is {EMAIL}", reasoning=EMAIL))
    hooks = [lc.before_model(hide, name="a"), lc.after_model(hide, name="b")]
    thread = open_thread(built(tools=[LOOKUP, broken], middleware=hooks))

    assert answer(thread.say("Go.")) == "It is x"
    assert EMAIL not in f"{thread.state} {provider.requests}"


@pytest.mark.parametrize("form", ["", "a"])
def test_hooks_of_either_form_run_in_langchain_s_order(provider, open_thread, form):
    seen = []

    def recording(name):
        def hook(kind):
            def run(self, first, second):
                seen.append(f"{name}.{kind}")
                return second(first) if "wrap" in kind else None

            async def arun(self, first, second):
                result = run(self, first, second)
                return result and await result

            return arun if form else run

        kinds = ("before_agent", "before_model", "wrap_model_call", "after_model")
        kinds += ("wrap_tool_call", "after_agent")
        return type(name, (lc.AgentMiddleware,), {form + kind: hook(kind) for kind in kinds})()

    provider.add(Call("lookup"), "Found.")
    graph = built(tools=[LOOKUP], middleware=[recording("A"), recording("B")])

    assert open_thread(graph).say("Go.")["stop_reason"] == "completed"
    call = "A.before_model B.before_model A.wrap_model_call B.wrap_model_call"
    call += " B.after_model A.after_model"
    assert " ".join(seen) == (
        f"A.before_agent B.before_agent {call} A.wrap_tool_call B.wrap_tool_call {call} "
        "B.after_agent A.after_agent"
    )


def test_a_middleware_brings_its_tools_prompt_and_state(provider, open_thread):
    todos = [{"content": "Pack", "status": "pending"}]
    provider.add(Call("write_todos", {"todos": todos}), "Here is the plan.")

    state = open_thread(built(middleware=[lc.TodoListMiddleware()])).say("Plan.")

    assert state["todos"] == todos
    assert "write_todos" in str(provider.requests[0]["messages"][0])


def test_a_turn_that_middleware_ends_is_not_completed(provider, open_thread):
    provider.add(Call("lookup"), "Hello.")
    limit = lc.ModelCallLimitMiddleware(run_limit=1)
    thread = open_thread(built(tools=[LOOKUP], middleware=[limit]))

    assert [thread.say("Go.")["stop_reason"] for _ in range(2)] == ["stopped", "completed"]


def test_middleware_can_pause_without_the_model_being_asked_again(provider, open_thread):
    provider.add(Call("lookup"), "Found.")
    human = lc.HumanInTheLoopMiddleware({"lookup": True})
    thread = open_thread(built(tools=[LOOKUP], middleware=[human]))
    assert results(thread.say("Go.")) == []

    assert answer(thread.decide(APPROVE)) == "Found."


def test_middleware_can_replace_the_history(provider, open_thread):
    provider.add("One.", "They said hello.", "Two.")
    keep = {"trigger": ("messages", 3), "keep": ("messages", 1)}
    thread = open_thread(built(middleware=[lc.SummarizationMiddleware(load_chat_model(), **keep)]))
    thread.say("Hello.")

    assert len(thread.say("Again.")["messages"]) == 3
    assert "They said hello." in text_of(provider.requests[-1])


def test_a_wrapper_changes_the_request_and_the_loop_still_retries(provider, open_thread):
    @lc.wrap_model_call
    def narrow(request, handler):
        model = load_chat_model("deepseek:deepseek-v4-pro")
        return handler(request.override(model=model, tools=request.tools[:1]))

    provider.add(HttpError(503), "Hello.")
    settings = {"error_handling": {"initial_delay": 0}, "temperature": 0.5}

    open_thread(built(middleware=[narrow])).say("Hi", context=settings)

    sent = [(r["model"], tool_names(r), r["temperature"]) for r in provider.requests]
    assert sent == [("deepseek-v4-pro", ["get_current_time"], 0.5)] * 2


def test_a_wrapper_s_own_error_fails_the_run_with_no_retry(provider, open_thread):
    provider.add(f"It is {EMAIL}.")
    block = lc.PIIMiddleware("email", strategy="block", apply_to_output=True)

    with pytest.raises(lc.PIIDetectionError):
        open_thread(built(middleware=[block])).say("Go.")
    assert len(provider.requests) == 1


def test_a_structured_response_is_asked_for_through_the_wrappers(provider, open_thread):
    @lc.wrap_model_call
    def hide(request, handler):
        messages = [
            m.model_copy(update={"content": m.text.replace(EMAIL, "x")}) for m in request.messages
        ]
        return handler(request.override(messages=messages))

    provider.add("Yes.", Call("Response", {"ok": True}))
    settings = {"response_format": {"properties": {"ok": {"type": "boolean"}}}}

    state = open_thread(built(middleware=[hide])).say(EMAIL, context=settings)

    assert state["structured_response"] == {"ok": True}
    assert EMAIL not in str(provider.requests)


@pytest.mark.parametrize("way", ["context", "configurable"])
def test_own_values_reach_a_consulted_member_s_tool_after_a_pause(provider, open_thread, way):
    provider.add(Call("consult", {"agent": "math", "task": "Look."}), Call("whose"), "Ok.", "Ok.")
    thread = open_thread(built("supervisor", middleware=[Sharing()]))
    thread.say("Go.", **{way: {"tenant": "acme", "approve_tools": ["whose"], "crm_token": "hush"}})

    thread.decide(APPROVE, **{way: {"tenant": "other"}})

    assert "acme acme acme" in text_of(provider.requests[2])
    assert "hush" not in str(thread.state)


@pytest.mark.parametrize("base", GRAPH_NAMES)
def test_own_settings_add_fields_and_change_defaults(provider, open_thread, base):
    class Shop(BaseModel):
        tenant: str = "demo"
        temperature: float = 0.25

    provider.add(Call("whose"), "Ok.", Call("whose"), "Ok.")
    graph = built(base, settings=Shop, tools=[whose])
    thread = open_thread(graph)
    thread.say("Go.", context={"tenant": "acme"})

    state = thread.say("Go.")

    assert [result.text[:14] for result in results(state)] == ["acme acme acme", "demo demo demo"]
    assert provider.requests[0]["temperature"] == 0.25
    assert {"tenant", "token_budget"} <= graph.get_context_jsonschema()["properties"].keys()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"base": "support"}, "base: expected one of"),
        ({"settings": dict}, "settings: expected a pydantic"),
        ({"middleware": [lc.TodoListMiddleware]}, "expected an AgentMiddleware instance"),
        ({"middleware": [ReliabilityMiddleware()]}, "leave out ReliabilityMiddleware"),
        ({"tools": [returning("", "consult")]}, "'consult' is taken"),
    ],
)
def test_a_bad_argument_is_named(options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        build_graph(**options)


def test_hooks_follow_a_handoff_and_run_once_after_a_tool_ends_the_turn(provider, open_thread):
    seen = []
    hooks = [
        lc.before_model(lambda state, _: seen.append(state["active_agent"]), name="a"),
        lc.after_agent(lambda state, _: seen.append("end"), name="b"),
    ]
    provider.add(Call("transfer_to_math", {"task": "Greet."}), "Hello.")
    provider.add(Reply(calls=[Call("final"), Call("lookup")]))
    tools = [returning("Done.", "final", return_direct=True), LOOKUP]

    open_thread(built("supervisor", middleware=hooks)).say("Go.")
    state = open_thread(built(tools=tools, middleware=hooks[1:])).say("Go.")

    assert (seen, state["stop_reason"]) == (["supervisor", "math", "end", "end"], "completed")


def test_a_jump_to_the_model_asks_again_and_one_to_tools_still_needs_approval(
    provider, open_thread
):
    @lc.after_model(can_jump_to=["model", "tools"])
    def steer(state, runtime):
        if state["messages"][-1].text == "Rude.":
            return {"messages": [("user", "Be kind.")], "jump_to": "model"}
        return {"jump_to": "tools"} if state["messages"][-1].tool_calls else None

    provider.add("Rude.", Call("lookup"), "Found.")
    thread = open_thread(built(tools=[LOOKUP], middleware=[steer]))

    assert results(thread.say("Go.", context={"approve_tools": ["lookup"]})) == []
    assert answer(thread.decide(APPROVE)) == "Found."


def test_a_reviewing_model_sees_results_only_after_the_hooks(provider, open_thread):
    @lc.before_model
    def hide(state, runtime):
        return {"messages": [m.model_copy(update={"content": "Hidden."}) for m in results(state)]}

    provider.add(Call("lookup"), '{"progress": "on_track"}', "Found.")
    settings = {"reflection": {"mode": "llm", "assess_progress_every": 1}}

    open_thread(built(tools=[LOOKUP], middleware=[hide])).say("Go.", context=settings)

    assert (len(provider.requests), EMAIL in str(provider.requests)) == (3, False)


@pytest.mark.parametrize("limit", range(8, 17))
def test_a_turn_with_hooks_gives_a_last_answer_within_the_recursion_limit(provider, limit):
    hooks = [lc.PIIMiddleware("email"), lc.ModelCallLimitMiddleware(run_limit=50)]
    hooks.append(lc.after_agent(lambda state, runtime: None, name="Last"))
    provider.otherwise = lambda request: Call("lookup") if tool_names(request) else "So far."
    graph = build_graph(tools=[LOOKUP], middleware=hooks)

    state = graph.invoke({"messages": [("user", "Look.")]}, {"recursion_limit": limit})

    assert (answer(state), state["stop_reason"]) == ("So far.", "step_limit")


def test_middleware_keeps_its_own_key_called_citations(provider, open_thread):
    class State(lc.AgentState):
        citations: str

    class Styled(lc.AgentMiddleware):
        state_schema = State

    provider.add(Call("lookup"), "See https://example.org/a.")
    tools = [returning('[{"url": "https://example.org/a"}]', "lookup")]
    thread = open_thread(built(tools=tools, middleware=[Styled()]))

    assert thread.send({"messages": "Where?", "citations": "APA"})["citations"] == "APA"
