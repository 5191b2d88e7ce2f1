"""The graph in `langgraph.json` on the real dev server, through the SDK."""

import asyncio
import json
import threading
from pathlib import Path

import pytest
from langgraph_sdk import get_client

from surefoot.testing import (
    Call,
    DevServer,
    HttpError,
    Reply,
    ScriptedProvider,
    ScriptedSearch,
    Stall,
)

ROOT = Path(__file__).parents[2]
GRAPH = "react-reliable"
SUM = Call("calculator", {"expression": "1234 * 5678"})
FAST = {"error_handling": {"initial_delay": 0.001}}


def project_graphs():
    graphs = json.loads((ROOT / "langgraph.json").read_text())["graphs"]
    return {name: {**entry, "path": str(ROOT / entry["path"])} for name, entry in graphs.items()}


@pytest.fixture(scope="module")
def services():
    with (
        ScriptedProvider() as provider,
        ScriptedSearch() as search,
        DevServer({**provider.env, **search.env}, graphs=project_graphs()) as server,
    ):
        yield provider, search, server
        assert "Blocking call" not in server.log


@pytest.fixture
def provider(services):
    provider = services[0]
    provider.requests.clear()
    yield provider
    provider.verify()


@pytest.fixture
def search(services):
    return services[1]


@pytest.fixture
async def client(services):
    async with get_client(url=services[2].url, api_key=None) as client:
        yield client


@pytest.fixture
async def thread(client):
    return (await client.threads.create())["thread_id"]


def user(text):
    return {"messages": [{"role": "user", "content": text}]}


def answer(state):
    return state["messages"][-1]["content"]


async def test_an_assistant_with_its_own_settings_streams_a_tool_using_answer(
    provider, search, client, thread
):
    search.add(
        [{"title": "Ferry", "url": "https://example.org/ferry", "content": "It holds 1234 cars."}]
    )
    final = "That is 7,006,652 cars, by https://example.org/ferry."
    provider.add(
        HttpError(503),
        Reply(calls=[Call("web_search", {"query": "ferry"}), Call("get_current_time"), SUM]),
        final,
    )
    settings = {
        **FAST,
        "system_prompt": "Count cars.",
        "timezone": "Asia/Tokyo",
        "token_budget": 9000,
    }
    assistant = await client.assistants.create(GRAPH, context=settings)

    stream = client.runs.stream(
        thread,
        assistant["assistant_id"],
        input=user("How many?"),
        stream_mode=["messages-tuple", "custom"],
    )
    parts = [part async for part in stream]

    chunks = [part.data[0] for part in parts if part.event == "messages"]
    tokens = [chunk["content"] for chunk in chunks if chunk["type"] == "AIMessageChunk"]
    assert "".join(tokens) == final not in tokens
    assert [part.data["type"] for part in parts if part.event == "custom"] == ["retry"]
    assert provider.requests[0]["messages"][0]["content"] == "Count cars."
    state = (await client.threads.get_state(thread))["values"]
    found, time, product = [m["content"] for m in state["messages"] if m["type"] == "tool"]
    assert ("1234 cars" in found, "+09:00" in time, product) == (True, True, "7006652")
    assert (state["stop_reason"], state["grounding_score"], state["usage"]["model_calls"]) == (
        "completed",
        1,
        2,
    )


async def test_a_run_s_settings_replace_the_assistant_s_key_by_key(provider, client):
    provider.add("Hello.")
    config = {
        "configurable": {"system_prompt": "Assistant's.", "model": "deepseek:deepseek-v4-pro"}
    }
    assistant = await client.assistants.create(GRAPH, config=config)

    await client.runs.wait(
        None, assistant["assistant_id"], input=user("Hi"), context={"system_prompt": "Run's."}
    )

    assert (provider.requests[0]["model"], provider.requests[0]["messages"][0]["content"]) == (
        "deepseek-v4-pro",
        "Run's.",
    )


async def test_a_bad_setting_reaches_the_client_by_name(client):
    assistant = await client.assistants.create(GRAPH, context={"reflection": {"mode": "magic"}})
    with pytest.raises(Exception, match=r"reflection\.mode\s+.*'heuristic', 'llm' or 'hybrid'"):
        await client.runs.wait(None, assistant["assistant_id"], input=user("Hi"))


async def test_a_failure_names_its_cause_hides_the_key_and_leaves_the_thread_usable(
    provider, services, client, thread
):
    provider.add(HttpError(401, f"{provider.api_key} was revoked"), "Hello.")

    with pytest.raises(Exception, match=r"ModelRequestError.*revoked.*API key") as raised:
        await client.runs.wait(thread, GRAPH, input=user("Hi"))

    assert answer(await client.runs.wait(thread, GRAPH, input=user("Hi again"))) == "Hello."
    seen = [raised.value, await client.threads.get_history(thread), services[2].log]
    assert provider.api_key not in str(seen)


@pytest.mark.parametrize("how", ["cancel", "interrupt", "rollback"])
async def test_a_run_stopped_inside_a_tool_leaves_the_thread_usable(
    provider, search, client, thread, how
):
    searching = threading.Event()
    search.add(lambda _: searching.set() or Stall())
    provider.add(Call("web_search", {"query": "slow"}), "Hello.")
    first = await client.runs.create(thread, GRAPH, input=user("Search."))
    assert await asyncio.to_thread(searching.wait, 60)

    if how == "cancel":
        await client.runs.cancel(thread, first["run_id"], wait=True)
    strategy = "enqueue" if how == "cancel" else how
    state = await client.runs.wait(
        thread, GRAPH, input=user("Never mind."), multitask_strategy=strategy
    )

    assert (answer(state), state["usage"]["model_calls"]) == ("Hello.", 1)
    assert ("run was interrupted" in str(provider.requests[1])) == (how != "rollback")


async def test_a_rejected_draft_is_in_neither_the_thread_nor_the_next_request(
    provider, client, thread
):
    provider.add(SUM, "It is 7,116,652.", "It is 7,006,652.", "Hello.")

    await client.runs.wait(thread, GRAPH, input=user("Multiply."))
    await client.runs.wait(thread, GRAPH, input=user("Hi"))

    messages = (await client.threads.get(thread))["values"]["messages"]
    assert [message["type"] for message in messages] == ["human", "ai", "tool", "ai", "human", "ai"]
    assert "7,116,652" not in str([messages, provider.requests[-1]])


async def test_a_paused_turn_resumes_under_its_first_settings(provider, client, thread):
    provider.add(SUM, "Done.")
    await client.runs.wait(
        thread,
        GRAPH,
        input=user("Go."),
        context={"system_prompt": "First."},
        interrupt_before=["tools"],
    )

    assert answer(await client.runs.wait(thread, GRAPH)) == "Done."
    assert provider.requests[1]["messages"][0]["content"] == "First."


async def test_a_failed_turn_shows_its_errors_and_is_retried_on_another_model(
    provider, client, thread
):
    provider.add(*[HttpError(503)] * 4, "Hello.", "Good day.")
    await client.runs.wait(thread, GRAPH, input=user("Hi"), context=FAST, raise_error=False)
    failed = await client.threads.get_state(thread)
    assert [error["status"] for error in failed["values"]["errors"]] == [503] * 4
    assert failed["next"] == ["agent"]

    other = {"model": "deepseek-v4-pro"}
    state = await client.runs.wait(thread, GRAPH, context=other)
    assert (state["messages"][-1]["content"], len(state["errors"])) == ("Hello.", 4)

    await client.runs.wait(thread, GRAPH, checkpoint_id=failed["checkpoint_id"], context=other)
    assert [request["model"] for request in provider.requests[4:]] == ["deepseek-v4-pro"] * 2


async def test_runs_at_the_same_time_keep_their_own_settings(provider, client):
    together = threading.Barrier(4, timeout=60)

    def echo(request):
        together.wait()
        return request["messages"][0]["content"]

    provider.add(*[echo] * 4)
    runs = [
        client.runs.wait(None, GRAPH, input=user("Hi"), context={"system_prompt": p})
        for p in "abcd"
    ]

    assert [answer(state) for state in await asyncio.gather(*runs)] == list("abcd")


async def test_with_no_key_it_serves_schemas_and_a_run_names_the_variable():
    with DevServer(graphs=project_graphs()) as server:
        async with get_client(url=server.url, api_key=None) as client:
            (assistant,) = await client.assistants.search(graph_id=GRAPH)
            schemas = await client.assistants.get_schemas(assistant["assistant_id"])
            drawn = await client.assistants.get_graph(assistant["assistant_id"])
            with pytest.raises(Exception, match="DEEPSEEK_API_KEY is not set"):
                await client.runs.wait(None, GRAPH, input=user("Hi"))

    assert "token budget" in assistant["description"]
    assert list(schemas["input_schema"]["properties"]) == ["messages"]
    assert {"messages", "stop_reason", "usage"} <= set(schemas["output_schema"]["properties"])
    assert {"model", "tools", "token_budget"} <= set(schemas["context_schema"]["properties"])
    assert {"agent", "tools", "reflect", "ground"} <= {node["id"] for node in drawn["nodes"]}
