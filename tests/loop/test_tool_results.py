"""Every shape of result that `ToolNode` accepts, calls that set one key, and cancelled tasks."""

import asyncio
import operator
from dataclasses import dataclass
from typing import Annotated, Any

import pytest
from langchain_core.messages import HumanMessage, RemoveMessage, ToolMessage
from langchain_core.tools import tool
from langgraph.channels import EphemeralValue
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.graph.message import REMOVE_ALL_MESSAGES
from langgraph.prebuilt import ToolNode, ToolRuntime
from langgraph.types import Command, Overwrite, Send, interrupt
from pydantic import BaseModel

from surefoot.testing import Call, Reply
from tests.support import agent, answer, last, results, returning, text_of

FETCH = Call("fetch")
both_versions = pytest.mark.parametrize("version", ["v1", "v2"])


class State(MessagesState):
    city: str
    seen: Annotated[list, operator.add]
    passing: Annotated[str, EphemeralValue]
    log: Annotated[list, operator.add]


@dataclass
class AsDataclass:
    messages: Any
    city: str = "Oslo"


class AsModel(BaseModel):
    messages: Any = None
    city: str = "Oslo"


def shaped(make, text="Got it."):
    @tool
    def fetch(runtime: ToolRuntime):
        """Fetch."""
        return make(ToolMessage(text, tool_call_id=runtime.tool_call_id))

    return fetch


OSLO = {"city": "Oslo"}
SHAPES = {
    "dict": lambda m: Command(update={"messages": [m], **OSLO}),
    "message as a dict": lambda m: Command(update={"messages": [m.model_dump()], **OSLO}),
    "messages as a tuple": lambda m: Command(update={"messages": (m,), **OSLO}),
    "dataclass": lambda m: Command(update=AsDataclass([m])),
    "single message": lambda m: Command(update=AsDataclass(m)),
    "pydantic": lambda m: Command(update=AsModel(messages=[m])),
    "pairs": lambda m: Command(update=(("messages", [m]), ("city", "Rome"), ("city", "Oslo"))),
    "message and command": lambda m: [m, Command(update=OSLO)],
    "commands": lambda m: [Command(update=OSLO), Command(update={"messages": [m]}), Command()],
    "send": lambda m: Command(update={"messages": [m], **OSLO}, goto=[Send("agent", {})]),
    "goto": lambda m: Command(update={"messages": [m], **OSLO}, goto=("reflect", "agent")),
}


@both_versions
@pytest.mark.parametrize("shape", SHAPES)
def test_each_shape_updates_the_state_and_gives_one_checked_result(provider, shape, version):
    provider.add(FETCH, "Done.")
    fetch = shaped(SHAPES[shape], f"Got it with {provider.api_key}.")

    state = agent([fetch], state_schema=State, version=version, checkpointer=None).invoke(
        {"messages": "Fetch."}
    )

    assert [message.type for message in state["messages"]] == ["human", "ai", "tool", "ai"]
    assert (state["city"], state["stop_reason"]) == ("Oslo", "completed")
    assert last(provider.requests[1])["content"].startswith("Got it")
    assert provider.api_key not in repr(state)


@pytest.mark.parametrize(
    ("returned", "seen"),
    [
        (Command(), "gave no result"),
        (Command(goto="agent"), "gave no result"),
        (Command(update=AsModel()), "gave no result"),
        (ToolMessage("Got it.", tool_call_id="made-up"), "Got it."),
        (Command(update=[ToolMessage("Got it.", tool_call_id="x")]), "Error: fetch failed"),
    ],
)
def test_a_call_gets_a_result_even_if_the_tool_gives_none(provider, open_thread, returned, seen):
    provider.add(FETCH, "Done.")

    state = open_thread(agent([returning(returned)], state_schema=State)).say("Fetch.")

    assert seen in last(provider.requests[1])["content"]
    assert (len(state["messages"]), answer(state)) == (4, "Done.")


@pytest.mark.parametrize("schema", [None, State])
def test_a_tool_may_replace_the_whole_conversation(provider, open_thread, schema):
    fresh = [RemoveMessage(REMOVE_ALL_MESSAGES), HumanMessage("Start again.")]
    provider.add(FETCH, "Done.")

    state = open_thread(
        agent([returning(Command(update=AsDataclass(fresh)))], state_schema=schema)
    ).say("Fetch.")

    assert [message.content for message in state["messages"]] == ["Start again.", "Done."]


@both_versions
@pytest.mark.parametrize("make", [lambda m: m, lambda m: Command(update={"log": [m]})])
def test_a_tool_node_s_own_messages_key_gets_the_result_as_the_model_does(provider, make, version):
    provider.add(FETCH, "Done.")
    node = ToolNode([shaped(make)], messages_key="log")

    state = agent(node, state_schema=State, version=version, checkpointer=None).invoke(
        {"messages": "Fetch."}
    )

    assert [message.content for message in state["log"]] == ["Got it."]
    assert last(provider.requests[1])["content"] == "Got it."


@pytest.mark.parametrize(
    "make",
    [
        lambda m: Command(graph=Command.PARENT, goto="next", update=OSLO),
        lambda m: Command(graph=Command.PARENT, goto="next", update=AsModel()),
        lambda m: Command(graph=Command.PARENT, goto=[Send("next", OSLO)]),
        lambda m: [m, Command(graph=Command.PARENT, goto="next", update=OSLO)],
    ],
)
def test_a_command_for_the_parent_graph_reaches_it(provider, open_thread, make):
    provider.add(FETCH)
    parent = StateGraph(State).add_node("inner", agent([shaped(make)], checkpointer=None))
    parent.add_node("next", lambda state: {"seen": [state["city"]]}).add_edge(START, "inner")

    assert open_thread(parent.compile()).say("Fetch.")["seen"] == ["Oslo"]


@both_versions
def test_of_two_calls_that_set_one_key_the_later_wins(provider, open_thread, version):
    @tool
    def visit(city: str, runtime: ToolRuntime) -> Command:
        """Go to a city."""
        result = ToolMessage(f"In {city}.", tool_call_id=runtime.tool_call_id)
        update = {"city": city, "passing": city, "seen": Overwrite([city]), "log": [city]}
        return Command(update={"messages": [result], **update})

    provider.add(Reply(calls=[Call("visit", {"city": c}) for c in ("Oslo", "Rome")]), "Done.")

    state = open_thread(agent([visit], state_schema=State, version=version)).say("Oslo, Rome.")

    assert (state["city"], state["seen"], state["log"]) == ("Rome", ["Rome"], ["Oslo", "Rome"])
    assert [result.content for result in results(state)] == ["In Oslo.", "In Rome."]


async def cancelled_child():
    child = asyncio.create_task(asyncio.sleep(60))
    child.cancel()
    await child


async def cancels_itself():
    asyncio.current_task().cancel()
    await asyncio.sleep(60)


def cancelled_on_a_thread():
    asyncio.run(cancelled_child())


async def cancelled_in_a_group():
    raise BaseExceptionGroup("several", [asyncio.CancelledError(), KeyError("no such row")])


@pytest.mark.usefixtures("either_loop")
@pytest.mark.parametrize("seconds", [None, 60])
@pytest.mark.parametrize(
    "work", [cancelled_child, cancels_itself, cancelled_on_a_thread, cancelled_in_a_group]
)
async def test_a_task_that_is_cancelled_inside_a_tool_becomes_a_result(provider, work, seconds):
    fetch = tool("fetch", description="Fetch.")(work)
    fetch.metadata = {"timeout": seconds}
    provider.add(Reply(calls=[FETCH, Call("other")]), "It failed.")
    graph = agent([fetch, returning("Fine.", name="other")], checkpointer=None)

    cancelled, other = results(await graph.ainvoke({"messages": "Fetch."}))

    assert ("was cancelled" in cancelled.content, other.content) == (True, "Fine.")


@pytest.mark.parametrize("work", [cancelled_child, cancelled_on_a_thread])
def test_a_sync_caller_gets_that_result_too(provider, work):
    provider.add(FETCH, "It failed.")
    fetch = tool("fetch", description="Fetch.")(work)

    agent([fetch], checkpointer=None).invoke({"messages": "Fetch."})

    assert "was cancelled" in text_of(provider.requests[1])


def test_a_task_group_s_failure_is_named_and_its_interrupt_pauses(provider, open_thread):
    async def part():
        raise KeyError(interrupt("Which row?"))

    @tool
    async def fetch() -> str:
        """Fetch."""
        async with asyncio.TaskGroup() as group:
            group.create_task(part())

    provider.add(FETCH, "It failed.")
    thread = open_thread(agent([fetch]))

    thread.say("Fetch.")

    assert "KeyError: 'row 2'" in results(thread.send(Command(resume="row 2")))[0].content


@pytest.mark.parametrize("seconds", [None, 60])
async def test_cancelling_the_run_is_not_taken_for_a_tool_s_failure(provider, seconds):
    started = asyncio.Event()

    @tool
    async def fetch() -> str:
        """Wait."""
        started.set()
        try:
            await asyncio.Event().wait()
        except asyncio.CancelledError as cancelled:
            raise BaseExceptionGroup("stopped", [cancelled]) from None

    fetch.metadata = {"timeout": seconds}
    provider.add(FETCH)
    graph, config = agent([fetch]), {"configurable": {"thread_id": "1"}}
    run = asyncio.create_task(graph.ainvoke({"messages": "Fetch."}, config))
    await started.wait()
    run.cancel()

    with pytest.raises(asyncio.CancelledError):
        await run
    assert results(graph.get_state(config).values) == []


class Total(BaseModel):
    amount: int


def test_a_turn_that_makes_no_structured_response_does_not_return_the_last_one(
    provider, open_thread
):
    provider.add("It is 5.", Call("Total", {"amount": 5}), FETCH)
    thread = open_thread(agent([returning("Bye.", return_direct=True)], response_format=Total))

    assert thread.say("Is it 5?")["structured_response"] == Total(amount=5)
    assert thread.say("Fetch.")["structured_response"] is None
