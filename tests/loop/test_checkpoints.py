"""Deleting old checkpoints loses no history, or else the next run fails and says so."""

import asyncio
import tempfile
from contextlib import closing
from datetime import date
from importlib import import_module
from pathlib import Path

import pytest
from langchain.agents import create_agent
from langchain.tools import ToolRuntime
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import END, MessagesState, StateGraph
from langgraph.types import Command, Overwrite, interrupt

from surefoot import Agent, AgentSharedState, close_shared_checkpointer, create_checkpointer
from surefoot.serving.savers import open_sqlite
from surefoot.supervisor.graph import graph as supervisor
from surefoot.testing import Call, HttpError
from tests.pruning import delete, ids, prune
from tests.released.record import seen
from tests.released.test_stored import ARCHIVES, expected, threads  # noqa: F401
from tests.supervisor.postgres import BINARIES, Postgres
from tests.supervisor.support import SUM, consult, play, transfer
from tests.support import Thread, agent, answer, returning, text_of, weather, with_middleware

BROKEN = "history is missing.*SUREFOOT_CHECKPOINTS"
WEATHER = Call("weather", {"city": "Oslo"})


class Instant(BaseChatModel):
    """Asks for the weather and then answers, with no HTTP, for the tests of many turns."""

    _llm_type = "instant"

    def bind_tools(self, tools, **_):
        return self

    def _generate(self, messages, *_, **__):
        call = {"name": "weather", "args": {"city": "Oslo"}, "id": f"call_{messages[-1].id}"}
        reply = AIMessage("Cloudy.", tool_calls=[] if messages[-1].type == "tool" else [call])
        return ChatResult(generations=[ChatGeneration(message=reply)])


@tool
def leave(runtime: ToolRuntime) -> Command:
    """End the run."""
    result = ToolMessage("Left.", tool_call_id=runtime.tool_call_id)
    return Command(update={"messages": [result]}, goto=END)


@tool
def confirm() -> str:
    """Ask the user."""
    return interrupt("Sure?")


@pytest.fixture(scope="module")
def database():
    if BINARIES is None:
        pytest.skip("PostgreSQL is not installed")
    with tempfile.TemporaryDirectory() as folder:
        database = Postgres(Path(folder))
        database.control("start")
        yield database
        database.control("stop")


@pytest.fixture(params=["memory", "sqlite", "postgres"])
def saver(request, monkeypatch, tmp_path):
    if request.param == "postgres":
        monkeypatch.setenv("POSTGRES_URL", request.getfixturevalue("database").url)
        yield create_checkpointer()
        close_shared_checkpointer()
    elif request.param == "sqlite":
        with open_sqlite(":memory:") as saver:
            yield saver
    else:
        yield InMemorySaver()


@pytest.fixture
def compact(monkeypatch):
    monkeypatch.setenv("SUREFOOT_CHECKPOINTS", "compact")


def talk(thread, turns, **options):
    """The checkpoints of each turn."""
    made = []
    for number in range(turns):
        before = ids(thread.graph.checkpointer, thread.config)
        thread.say(f"Question {number}", **options)
        made.append(ids(thread.graph.checkpointer, thread.config)[len(before) :])
    return made


def instant_thread(saver=None, **options):
    graph = agent(model=Instant(), checkpointer=saver or InMemorySaver(), **options)
    return Thread(graph, None, False)


def assert_survives_pruning(graph, config):
    before = graph.get_state(config)
    prune(graph.checkpointer, config)
    after = graph.get_state(config)
    assert before.values["messages"]
    assert before.values["reasoning_steps"]
    assert (after.values, after.next, after.interrupts) == (
        before.values,
        before.next,
        before.interrupts,
    )


@pytest.mark.parametrize("durability", ["async", "sync", "exit"])
def test_every_turn_stays_when_one_is_deleted_or_the_thread_is_pruned(saver, durability):
    thread = instant_thread(saver)
    turns = talk(thread, 4, durability=durability)
    whole = thread.state

    delete(saver, thread.config, turns[2])
    assert thread.state == whole
    assert_survives_pruning(thread.graph, thread.config)

    assert thread.say("More")["messages"][:-4] == whole["messages"]


@pytest.mark.parametrize("saver", ["postgres"], indirect=True)
def test_the_postgres_checkpointer_s_own_pruning_refuses_and_loses_nothing(saver):
    thread = instant_thread(saver)
    talk(thread, 2)

    with pytest.raises(NotImplementedError, match="DeltaChannel"):
        saver.prune([thread.config["configurable"]["thread_id"]])

    assert len(thread.state["messages"]) == 8


def test_deleting_the_latest_runs_goes_back_to_the_turn_before(saver):
    thread = instant_thread(saver)
    first = talk(thread, 2)[0]
    then = thread.state

    delete(saver, thread.config, [*first, *talk(thread, 1)[0]])

    assert thread.state == then


ENDINGS = {
    "an answer that is checked": ({}, [WEATHER, "18 degrees."]),
    "an answer that is not": ({"grounding": False}, [WEATHER, "18 degrees."]),
    "an answer that was sent back": ({}, [WEATHER, "It is 977 degrees.", "18 degrees."]),
    "return_direct": ({}, [Call("fetch")]),
    "goto END": ({}, [Call("leave")]),
    "a limit": ({"max_steps": 2}, [WEATHER, "18 degrees."]),
    "one task for all tools": ({"version": "v1"}, [Call("fetch")]),
    "a hook": ({"post_model_hook": lambda state: {}}, [WEATHER, "18 degrees."]),
    "a structured response": (
        {"response_format": {"title": "Sky", "type": "object", "properties": {}}},
        ["Cloudy.", Call("Sky")],
    ),
    "a pause for approval": ({"approve_tools": ["weather"]}, [WEATHER]),
    "a breakpoint before": ({"interrupt_before": ["tools"]}, [WEATHER]),
    "a breakpoint after": ({"interrupt_after": ["tools"]}, [WEATHER]),
    "a tool's own pause": ({}, [Call("confirm")]),
}


@pytest.mark.parametrize("ending", ENDINGS)
def test_the_last_checkpoint_stands_alone_however_a_turn_ends(provider, open_thread, ending):
    options, script = ENDINGS[ending]
    tools = [weather, leave, confirm, returning("Done.", return_direct=True)]
    thread = open_thread(agent(tools, **options))
    provider.add(*script)

    thread.say("Go")

    assert_survives_pruning(thread.graph, thread.config)


@pytest.mark.parametrize("durability", ["async", "exit"])
def test_a_paused_turn_resumes_after_pruning(provider, open_thread, saver, durability):
    thread = open_thread(agent([confirm], checkpointer=saver), durability=durability)
    provider.add("Hello.", Call("confirm"), "Done.")
    thread.say("Remember the heron")
    thread.say("Go")

    assert_survives_pruning(thread.graph, thread.config)

    assert answer(thread.send(Command(resume="Yes"))) == "Done."
    assert "heron" in text_of(provider.requests[-1])


@pytest.mark.parametrize("durability", ["async", "exit"])
def test_a_failed_turn_is_retried_after_pruning(provider, open_thread, saver, durability):
    thread = open_thread(agent(checkpointer=saver), durability=durability)
    provider.add("Hello.", WEATHER, HttpError(401), "18 degrees.")
    thread.say("Remember the heron")
    with pytest.raises(RuntimeError, match="401"):
        thread.say("Go")

    assert_survives_pruning(thread.graph, thread.config)

    assert [m.type for m in thread.send(None)["messages"]] == [
        *("human", "ai", "human", "ai", "tool", "ai")
    ]


def test_a_cancelled_turn_survives_pruning(provider, saver):
    started = asyncio.Event()

    @tool
    async def hang() -> str:
        """Never return."""
        started.set()
        await asyncio.Event().wait()

    async def cancel():
        run = asyncio.create_task(thread.graph.ainvoke({"messages": "Go"}, thread.config))
        await started.wait()
        run.cancel()
        await asyncio.wait([run])

    thread = Thread(agent([hang], checkpointer=saver), None, False)
    provider.add("Hello.", Call("hang"))
    thread.say("Hi")
    asyncio.run(cancel())

    assert_survives_pruning(thread.graph, thread.config)


@pytest.mark.parametrize("node", [None, "agent", "__start__"])
@pytest.mark.parametrize("update", [{"messages": [AIMessage("A note.")]}, {}])
def test_an_update_after_a_turn_stands_alone(saver, update, node):
    thread = instant_thread(saver)
    talk(thread, 1)

    thread.graph.update_state(thread.config, update, as_node=node)

    assert_survives_pruning(thread.graph, thread.config)


@pytest.mark.parametrize(
    ("question", "scripts"),
    [
        ("Add.", {"supervisor": [transfer("math")], "math": [SUM, "1234."]}),
        ("Add.", {"supervisor": [consult("math"), "1234."], "math": [SUM, "1234."]}),
        ("@nobody Add.", {}),
    ],
    ids=["a handoff", "a consultation", "a fixed reply"],
)
def test_a_team_s_turn_stands_alone(provider, question, scripts):
    thread = Thread(supervisor.copy({"checkpointer": InMemorySaver()}), None, False)
    provider.add("Hello.")
    thread.say("Hi")
    play(provider, **scripts)

    assert thread.say(question)["stop_reason"] == "completed"

    assert_survives_pruning(thread.graph, thread.config)


def test_an_agent_remembers_after_pruning(provider, saver):
    provider.otherwise = "Hello."
    member = Agent(
        "a", "Chats.", "deepseek:deepseek-flash", state=AgentSharedState("kept"), memory=saver
    )
    member.invoke("Remember the heron")
    member.invoke("Hi")

    prune(saver, {"configurable": {"thread_id": "kept"}})
    member.invoke("And now?")

    assert "heron" in text_of(provider.requests[-1])


def test_the_middleware_s_trace_stands_alone():
    graph = with_middleware(
        Instant(), [weather], checkpointer=InMemorySaver(), reasoning_trace=True
    )
    thread = Thread(graph, None, False)
    talk(thread, 2)

    assert_survives_pruning(graph, thread.config)


def test_a_long_trace_is_read_back_as_it_was_written(saver):
    thread = instant_thread(saver)
    steps = [{"type": "action", "content": f"步 {n}", "metadata": {"n": n}} for n in range(950)]
    steps[400]["metadata"] = {"day": date(2026, 1, 2)}
    steps[700]["metadata"] = {1: "a key that JSON would change"}

    thread.send({"messages": "Hi", "reasoning_steps": steps})
    written = thread.say("More")["reasoning_steps"]
    prune(saver, thread.config)

    assert thread.state["reasoning_steps"] == written
    assert written[:950] == steps
    thread.send({"messages": "Again", "reasoning_steps": Overwrite(steps[1:])})
    assert thread.state["reasoning_steps"][:949] == steps[1:]


def copies_of_the_first_question(saver):
    return sum(
        b"Question 0" in data for key, (_, data) in saver.blobs.items() if key[2] == "messages"
    )


@pytest.mark.parametrize(("mode", "copies"), [("standalone", 5), ("compact", 1)])
def test_the_conversation_is_stored_once_a_turn_or_less(monkeypatch, mode, copies):
    monkeypatch.setenv("SUREFOOT_CHECKPOINTS", mode)
    thread = instant_thread()

    talk(thread, 5)

    assert copies_of_the_first_question(thread.graph.checkpointer) == copies


def test_200_turns_take_at_most_three_tenths_of_a_plain_agent_s_room(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "benchmarks")
    cost = import_module("cost")
    thread = cost.Thread(cost.BUILDERS["surefoot"])

    for _ in range(cost.TURNS):
        thread.take_turn()

    plain = 769 * thread.message_bytes  # as the benchmark measures it
    assert thread.stored_bytes <= 0.3 * plain


def test_a_compact_thread_takes_a_snapshot_of_both_lists_after_many_writes(compact, monkeypatch):
    monkeypatch.setattr("surefoot.loop.checkpoints._COMPACT_WRITES", 8)
    thread = instant_thread()

    talk(thread, 4)

    assert copies_of_the_first_question(thread.graph.checkpointer) == 2
    assert_survives_pruning(thread.graph, thread.config)


@pytest.mark.parametrize(
    "gone",
    [slice(14, 21), slice(17, 18), slice(0, 14), slice(0, -1)],
    ids=["a run", "one checkpoint", "the start", "all but the latest"],
)
def test_every_run_on_a_broken_chain_fails(compact, open_thread, saver, gone):
    thread = open_thread(agent(model=Instant(), checkpointer=saver))
    talk(thread, 4)
    delete(saver, thread.config, ids(saver, thread.config)[gone])

    for _ in range(2):
        with pytest.raises(RuntimeError, match=BROKEN):
            thread.say("More")


def test_a_broken_chain_is_not_hidden_by_the_default_mode_or_an_update(compact, monkeypatch):
    thread = instant_thread()
    delete(thread.graph.checkpointer, thread.config, talk(thread, 3)[1])
    monkeypatch.delenv("SUREFOOT_CHECKPOINTS")

    thread.graph.update_state(thread.config, {"messages": [HumanMessage("A note.")]})

    with pytest.raises(RuntimeError, match=BROKEN):
        thread.say("More")


def test_a_broken_thread_runs_from_a_checkpoint_before_the_gap(compact):
    thread = instant_thread()
    turns = talk(thread, 4)
    delete(thread.graph.checkpointer, thread.config, turns[2])

    state = thread.say("More", configurable={"checkpoint_id": turns[1][-1]})

    assert len(state["messages"]) == 12


def test_a_broken_chain_fails_a_subgraph_too(compact):
    parent = StateGraph(MessagesState).add_node("inner", agent(model=Instant(), checkpointer=True))
    saver = InMemorySaver()
    thread = Thread(parent.set_entry_point("inner").compile(saver), None, False)
    talk(thread, 3)
    inner = saver.storage[thread.config["configurable"]["thread_id"]]["inner"]
    del inner[sorted(inner)[-4]]

    with pytest.raises(RuntimeError, match=BROKEN):
        thread.say("More")


def test_a_first_turn_that_was_left_between_steps_is_not_taken_for_broken(open_thread, saver):
    thread = open_thread(agent(model=Instant(), checkpointer=saver))
    with closing(thread.graph.stream({"messages": "Go"}, thread.config)) as steps:
        next(steps)

    assert answer(thread.send(None)) == "Cloudy."


def test_a_thread_moves_between_the_modes_and_to_a_plain_agent(saver, monkeypatch):
    thread = instant_thread(saver)
    for mode in ("compact", "standalone", "compact", "standalone"):
        monkeypatch.setenv("SUREFOOT_CHECKPOINTS", mode)
        talk(thread, 2)
    assert_survives_pruning(thread.graph, thread.config)

    thread.graph = create_agent(Instant(), [weather], checkpointer=saver)

    assert len(thread.say("More")["messages"]) == 9 * 4


def test_an_unknown_mode_fails_before_the_model_is_asked(provider, monkeypatch):
    monkeypatch.setenv("SUREFOOT_CHECKPOINTS", "small")

    with pytest.raises(ValueError, match=r"SUREFOOT_CHECKPOINTS: .*'standalone' or 'compact'"):
        Thread(agent(), None, False).say("Hi")

    assert provider.requests == []


@pytest.mark.parametrize("mode", ["standalone", "compact"])
def test_a_released_thread_continues_whole_in_each_mode(provider, threads, monkeypatch, mode):  # noqa: F811
    monkeypatch.setenv("SUREFOOT_CHECKPOINTS", mode)
    provider.otherwise = "Done."
    for name, graph, then in threads:
        config = {"configurable": {"thread_id": name}}
        if then["pauses"]:
            graph.invoke(Command(resume={"decisions": [{"type": "approve"}]}), config)
        graph.invoke({"messages": "And now?"}, config, context=then["settings"])
        if mode == "standalone":
            prune(graph.checkpointer, config)

        before, now = then["values"], seen(graph, name)["values"]
        for key in ("messages", "reasoning_steps"):
            assert now[key][: len(before[key])] == before[key], name


@pytest.mark.parametrize("expected", ARCHIVES[1:], indirect=True, ids=lambda path: path.name)
def test_a_thread_of_a_later_release_can_be_pruned_as_it_is(threads):  # noqa: F811
    for name, graph, then in threads:
        prune(graph.checkpointer, {"configurable": {"thread_id": name}})

        assert seen(graph, name)["values"]["messages"] == then["values"]["messages"], name


@pytest.mark.parametrize("expected", ARCHIVES[:1], indirect=True, ids=lambda path: path.name)
@pytest.mark.parametrize("gone", [slice(4, 5), slice(0, 1), slice(0, -1)])
def test_a_released_thread_that_has_lost_checkpoints_fails(provider, threads, gone):  # noqa: F811
    graph = next(graph for name, graph, _ in threads if name == "handed over")
    config = {"configurable": {"thread_id": "handed over"}}
    delete(graph.checkpointer, config, ids(graph.checkpointer, config)[gone])

    with pytest.raises(RuntimeError, match=BROKEN):
        graph.invoke({"messages": "And now?"}, config)
