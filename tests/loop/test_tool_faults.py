"""Tools that fail, hang, interrupt, end the run or return something awkward."""

import asyncio
import subprocess
import sys
import threading

import pytest
from langchain_core.messages import (
    AIMessage,
    ChatMessage,
    FunctionMessage,
    HumanMessage,
    ToolMessage,
)
from langchain_core.tools import StructuredTool, ToolException, tool
from langgraph.graph import END
from langgraph.prebuilt import ToolRuntime
from langgraph.types import Command, interrupt

from surefoot import ErrorHandlingConfig
from surefoot.testing import Call, Reply
from tests.support import agent, answer, exchange, last, results, returning, size_of, weather

pytestmark = pytest.mark.usefixtures("either_loop")

FETCH, OSLO = Call("fetch"), Call("weather", {"city": "Oslo"})
both_versions = pytest.mark.parametrize("version", ["v1", "v2"])


def playing(*outcomes, name="fetch", **metadata):
    """A tool that raises or returns each outcome in turn. `runs` in its metadata counts calls."""

    def run():
        made.metadata["runs"] += 1
        outcome = outcomes[made.metadata["runs"] - 1]
        if isinstance(outcome, BaseException):
            raise outcome
        return outcome() if callable(outcome) else outcome

    made = StructuredTool.from_function(
        run, name=name, description="A tool.", metadata={"runs": 0, **metadata}
    )
    return made


@pytest.fixture
def hang():
    released = threading.Event()
    yield released.wait
    released.set()


@pytest.mark.parametrize(
    "error", [KeyError("no such row"), ConnectionError("no such row"), SystemExit("no such row")]
)
def test_an_exception_becomes_a_result_and_is_not_retried(provider, open_thread, error):
    fetch = playing(error)
    provider.add(FETCH, "It failed.")

    state = open_thread(agent([fetch])).say("Fetch.")

    assert last(provider.requests[1])["content"].startswith("Error: fetch failed")
    assert "no such row" in results(state)[0].content
    assert [(e["source"], e["name"]) for e in state["errors"]] == [("tool", "fetch")]
    assert fetch.metadata["runs"] == 1


def test_without_error_handling_a_tool_s_exception_is_raised(provider, open_thread):
    provider.add(FETCH, "Hello.")
    thread = open_thread(agent([playing(KeyError("gone"))], error_handling=None))
    with pytest.raises(KeyError):
        thread.say("Fetch.")
    assert answer(thread.say("Hi")) == "Hello."


@both_versions
def test_only_the_idempotent_tool_is_repeated_not_its_sibling(provider, open_thread, version):
    fetch = playing(ConnectionError(), TimeoutError(), "fetched", idempotent=True)
    pay = playing("paid", name="pay")
    provider.add(Reply(calls=[FETCH, Call("pay")]), "Done.")
    thread = open_thread(agent([fetch, pay], version=version))

    state = thread.say("Go.")

    assert [result.content for result in results(state)] == ["fetched", "paid"]
    assert [error["category"] for error in state["errors"]] == ["transient", "timeout"]
    assert [event["name"] for event in thread.events_of("retry")] == ["fetch", "fetch"]
    assert pay.metadata["runs"] == 1


def test_a_permanent_failure_of_an_idempotent_tool_is_not_retried(provider, open_thread):
    fetch = playing(ValueError("bad id"), idempotent=True)
    provider.add(FETCH, "It failed.")
    open_thread(agent([fetch])).say("Fetch.")
    assert fetch.metadata["runs"] == 1


@pytest.mark.parametrize("own_deadline", [True, False])
def test_a_hang_becomes_a_result_with_an_unknown_outcome(provider, open_thread, hang, own_deadline):
    fetch = playing(hang, **({"timeout": 0.1} if own_deadline else {}))
    config = ErrorHandlingConfig(tool_timeout=3000 if own_deadline else 0.1)
    provider.add(FETCH, "It hung.")

    state = open_thread(agent([fetch], error_handling=config)).say("Fetch.")

    assert "outcome is unknown" in results(state)[0].content
    assert state["errors"][0]["category"] == "timeout"


@pytest.mark.own_loop
def test_an_async_tool_runs_times_out_and_interrupts_for_any_caller(provider, open_thread):
    @tool
    async def fetch(how: str) -> str:
        """Fetch."""
        await asyncio.sleep(3600 if how == "hang" else 0)
        return interrupt("Which row?") if how == "ask" else "row 1"

    fetch.metadata = {"timeout": 1}
    provider.add(*(Call("fetch", {"how": how}) for how in ("work", "hang", "ask")), "Done.")
    thread = open_thread(agent([fetch]))

    thread.say("Fetch.")
    worked, hung, asked = results(thread.send(Command(resume="row 2")))

    assert (worked.content, asked.content) == ("row 1", "row 2")
    assert "timed out" in hung.content


@pytest.mark.own_loop
def test_an_async_tool_that_blocks_times_out_for_a_sync_caller(provider, hang):
    @tool
    async def fetch() -> str:
        """Hang."""
        hang()

    fetch.metadata = {"timeout": 0.1}
    provider.add(FETCH, "It hung.")
    state = agent([fetch], checkpointer=None).invoke({"messages": "Fetch."})

    assert "timed out" in results(state)[0].content


async def test_an_async_tool_that_ignores_cancellation_still_times_out(provider):
    done = asyncio.Event()

    @tool
    async def fetch() -> str:
        """Hang."""
        try:
            await done.wait()
        except asyncio.CancelledError:
            await done.wait()

    fetch.metadata = {"timeout": 0.1}
    provider.add(FETCH, "It hung.")
    state = await agent([fetch], checkpointer=None).ainvoke({"messages": "Fetch."})
    done.set()

    assert "timed out" in results(state)[0].content


@pytest.mark.own_loop
def test_hung_tools_neither_starve_the_run_nor_keep_the_process_alive(provider):
    program = """
import asyncio, threading
from langchain_core.tools import tool
from surefoot import create_react_agent
fetch = tool("fetch", description="Hang.")(lambda: threading.Event().wait())
fetch.metadata = {"timeout": 0.1}
agent = create_react_agent("deepseek:deepseek-flash", [fetch], error_handling=True)
print(agent.invoke({"messages": "Go."})["messages"][-1].content)
print(asyncio.run(agent.ainvoke({"messages": "Go."}))["messages"][-1].content)
"""
    provider.add(FETCH, "One.", Reply(calls=[FETCH] * 40), "Two.")
    run = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, timeout=120
    )
    assert run.stdout.split() == ["One.", "Two."], run.stderr


def test_a_handled_tool_error_says_in_its_text_that_it_is_one(provider, open_thread):
    fetch = playing(ToolException("nothing there"))
    fetch.handle_tool_error = True
    provider.add(FETCH, "It failed.")
    open_thread(agent([fetch])).say("Fetch.")
    assert last(provider.requests[1])["content"] == "Error: nothing there"


def test_keys_stay_out_of_results_and_errors(provider, open_thread):
    leaks = playing(f"KEY={provider.api_key}", OSError("GET /v1?api_key=0123456789abcdef failed"))
    provider.add(FETCH, FETCH, "Done.")

    state = open_thread(agent([leaks])).say("Fetch.")

    assert provider.api_key not in repr(state)
    assert "0123456789abcdef" not in repr(state)


def test_an_interrupt_passes_through_and_resuming_repeats_no_sibling(provider, open_thread):
    confirm = tool("confirm", description="Ask.")(lambda: interrupt("Sure?"))
    confirm.metadata = {"idempotent": True}
    pay = playing("paid", name="pay")
    provider.add(Reply(calls=[Call("pay"), Call("confirm")]), "Done.")
    thread = open_thread(agent([pay, confirm]))

    thread.say("Go.")
    assert thread.graph.get_state(thread.config).interrupts[0].value == "Sure?"
    state = thread.send(Command(resume="yes"))

    assert [result.content for result in results(state)] == ["paid", "yes"]
    assert (state["errors"], state["usage"]["model_calls"]) == ([], 2)


@tool
def leave(runtime: ToolRuntime) -> Command:
    """End the run."""
    result = ToolMessage("Bye.", tool_call_id=runtime.tool_call_id)
    return Command(goto=END, update={"messages": [result]})


@both_versions
@pytest.mark.parametrize("siblings", [[], [OSLO]], ids=["alone", "beside another call"])
@pytest.mark.parametrize(
    "ender",
    [
        leave,
        returning(Command(goto=END), name="leave"),
        returning("Bye.", name="leave", return_direct=True),
    ],
    ids=["goto", "bare goto", "return_direct"],
)
@pytest.mark.own_loop
def test_a_tool_that_ends_the_run_gets_no_further_model_call(
    provider, open_thread, ender, siblings, version
):
    provider.add(Reply(calls=[Call("leave"), *siblings]))
    thread = open_thread(agent([ender, weather], version=version))

    state = thread.say("Bye")

    assert (len(provider.requests), state["stop_reason"]) == (1, "completed")
    assert len(results(state)) == 1 + len(siblings)
    provider.add("Hello.")
    assert answer(thread.say("Hi")) == "Hello."


@pytest.mark.own_loop
def test_a_failed_return_direct_tool_goes_back_to_the_model(provider, open_thread):
    fetch = playing(KeyError("gone"))
    fetch.return_direct = True
    provider.add(FETCH, "It failed.")
    assert answer(open_thread(agent([fetch])).say("Fetch.")) == "It failed."


@pytest.mark.parametrize(
    ("output", "seen"),
    [
        ("start " + "x" * 5_000_000 + " end", "characters clipped"),
        (" " * 1_000_000, "characters clipped"),
        (b"\xff\xfe\x00binary", "binary"),
        (None, "null"),
        ({"when": object(), "set": {1}}, "when"),
        ("half \ud83d pair \x00", "half \ufffd pair \ufffd"),
        ("<|endoftext|>", "<|endoftext|>"),
        ([{"type": "text", "value": "odd"}, {"type": "json", "json": object()}], "odd"),
        ([{"type": "text", "text": "体重七十公斤"}], "体重七十公斤"),
        (
            [{"type": "image", "base64": "A" * 500_000, "mime_type": "image/png"}],
            "[image content omitted]",
        ),
    ],
    ids=[
        "huge",
        "spaces",
        "bytes",
        "none",
        "objects",
        "surrogate",
        "special",
        "odd",
        "blocks",
        "image",
    ],
)
def test_awkward_output_reaches_the_model_as_bounded_text(provider, open_thread, output, seen):
    provider.add(FETCH, "Done.", "Hello.")
    thread = open_thread(agent([returning(output)]))

    thread.say("Fetch.")

    assert seen in last(provider.requests[1])["content"]
    assert size_of(provider.requests[1]) <= 7000
    assert answer(thread.say("Hi")) == "Hello."


def test_an_artifact_that_cannot_be_stored_does_not_break_the_thread(provider, open_thread):
    fetch = returning(("Fetched.", threading.Lock()), response_format="content_and_artifact")
    provider.add(FETCH, "Done.")
    assert "lock" in results(open_thread(agent([fetch])).say("Fetch."))[0].artifact


CALL, RESULT = exchange("weather", {"city": "Oslo"}, "cloudy", call_id="c1")


@pytest.mark.parametrize(
    "history",
    [
        [CALL],
        [RESULT],
        [RESULT, CALL],
        [CALL, HumanMessage("Hurry up."), RESULT],
        [CALL, RESULT, ToolMessage("again", tool_call_id="c1")],
        [AIMessage("", tool_calls=CALL.tool_calls * 2), RESULT],
        [
            AIMessage(
                "", invalid_tool_calls=[{"name": "weather", "args": "{", "id": None, "error": None}]
            )
        ],
        [AIMessage("", additional_kwargs={"tool_calls": []})],
        [FunctionMessage("x", name="f"), ChatMessage("x", role="critic"), ("developer", "x")],
    ],
    ids=[
        "unanswered",
        "orphan",
        "reversed",
        "interleaved",
        "twice",
        "same id",
        "invalid",
        "empty",
        "roles",
    ],
)
def test_a_broken_history_is_repaired_in_the_request_and_kept_in_the_thread(
    provider, open_thread, history
):
    provider.add("Hello.")
    messages = [("user", "Weather?"), *history, ("user", "Hi")]

    state = open_thread(agent()).send({"messages": messages})

    assert (answer(state), provider.rejections) == ("Hello.", [])
    assert len(state["messages"]) == len(messages) + 1


async def test_a_run_cancelled_inside_a_tool_leaves_a_usable_thread(provider):
    started, stopped = asyncio.Event(), asyncio.Event()

    @tool
    async def fetch() -> str:
        """Wait."""
        started.set()
        try:
            await asyncio.Event().wait()
        finally:
            stopped.set()

    provider.add(FETCH, "Hello.")
    graph, config = agent([fetch]), {"configurable": {"thread_id": "1"}}
    run = asyncio.create_task(graph.ainvoke({"messages": "Fetch."}, config))
    await started.wait()
    run.cancel()
    await stopped.wait()
    with pytest.raises(asyncio.CancelledError):
        await run

    state = await graph.ainvoke({"messages": "Hi"}, config)

    assert (answer(state), state["usage"]["model_calls"]) == ("Hello.", 1)
    assert "interrupted" in provider.requests[1]["messages"][2]["content"]


def test_a_tool_that_goes_to_the_agent_gets_one_answer(provider, open_thread):
    @tool
    def fetch(runtime: ToolRuntime) -> Command:
        """Fetch."""
        result = {"role": "tool", "content": "Got it.", "tool_call_id": runtime.tool_call_id}
        return Command(goto="agent", update={"messages": [result]})

    provider.add(FETCH, "Done.")
    assert len(open_thread(agent([fetch])).say("Fetch.")["messages"]) == 4


def test_a_retry_that_never_ran_does_not_hide_an_attempt_that_may_have(provider, open_thread):
    faults = TimeoutError(), ConnectionError("not run")
    fetch = playing(*faults, effect="write", idempotent=True, max_retries=1)
    provider.add(FETCH, "I cannot tell.")

    state = open_thread(agent([fetch])).say("Go.")

    assert [action["outcome"] for action in state["actions"]] == ["unknown"]
