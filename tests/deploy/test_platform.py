"""What LangGraph's own server has beyond Aegra, and servers that nobody may enter."""

from contextlib import asynccontextmanager

import httpx
import pytest
from langgraph_sdk import Auth
from langgraph_sdk.errors import ConflictError, NotFoundError
from mcp import ClientSession, McpError
from mcp.client.streamable_http import streamable_http_client

from surefoot.auth import authenticate
from tests.deploy.support import GRAPHS, calling, config_in, key_of, saying, serving


@asynccontextmanager
async def mcp_session(site, user):
    async with (
        httpx.AsyncClient(headers={"Authorization": f"Bearer {key_of(user)}"}, timeout=60) as http,
        streamable_http_client(f"{site.url}/mcp", http_client=http) as (read, write, _),
        ClientSession(read, write) as session,
    ):
        await session.initialize()
        yield session


async def ask(session, graph, question):
    result = await session.call_tool(graph, question)
    assert not result.isError, result
    return result.content[0].text


@pytest.mark.parametrize("graph", GRAPHS)
async def test_a_graph_answers_through_mcp(site, graph):
    async with mcp_session(site, "bob") as session:
        (tool,) = (tool for tool in (await session.list_tools()).tools if tool.name == graph)
        state = await ask(session, graph, saying("Hi"))

    assert tool.description == config_in("langgraph.json")["graphs"][graph]["description"]
    assert tool.inputSchema["required"] == ["messages"]
    assert "'content': 'Hello.'" in state


async def test_mcp_shows_each_user_their_own_assistants_and_records(site, alice):
    alice.assistants.create("report-keeper", name="diary", metadata={"created_by": "system"})
    entry = calling("save_daily_report", vertical="work", date="today", metrics={"PRs": 4403})

    async with mcp_session(site, "alice") as hers, mcp_session(site, "bob") as his:
        await ask(hers, "diary", entry)

        assert "4403" in await ask(hers, "report-keeper", calling("read_reports"))
        assert "4403" not in await ask(his, "report-keeper", calling("read_reports"))
        assert {tool.name for tool in (await his.list_tools()).tools} == set(GRAPHS)
        with pytest.raises(McpError, match="Unknown tool"):
            await his.call_tool("diary", saying("Hi"))


def test_mcp_needs_a_key(site):
    listing = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}

    assert httpx.post(f"{site.url}/mcp", json=listing).status_code == 401


def test_only_its_owner_copies_counts_prunes_or_follows_a_thread(alice, bob):
    thread = alice.threads.create(metadata={"topic": "safe"})["thread_id"]

    with pytest.raises(ConflictError):
        bob.threads.copy(thread)
    (refusal,) = bob.threads.join_stream(thread)
    assert "not found" in str(refusal.data)
    with pytest.raises(NotFoundError):
        bob.threads.prune([thread])
    alice.threads.copy(thread)

    assert [c.threads.count(metadata={"topic": "safe"}) for c in (alice, bob)] == [2, 0]


def test_event_streaming_keeps_to_the_same_rules(site, alice):
    thread = alice.threads.create()["thread_id"]
    start = {"assistant_id": "react-reliable", "input": saying("The safe opens with 4471")}
    command, events = {"id": 1, "method": "run.start", "params": start}, {"channels": ["values"]}

    with httpx.Client(base_url=f"{site.url}/threads/{thread}", timeout=60) as http:
        hers, his = ({"X-Api-Key": key_of(user)} for user in ("alice", "bob"))
        assert http.post("/commands", json=command, headers=hers).json()["type"] == "success"
        with http.stream("POST", "/stream/events", json=events, headers=hers) as stream:
            assert any("4471" in line for line in stream.iter_lines())

        assert "4471" not in http.post("/stream/events", json=events, headers=his).text
        assert "not found" in http.post("/commands", json=command, headers=his).json()["message"]


@pytest.mark.parametrize("header", ["X-Api-Key", "Authorization"])
def test_a_key_is_neither_stored_nor_logged(site, alice, header):
    key, thread = key_of("alice"), alice.threads.create()["thread_id"]
    httpx.post(
        f"{site.url}/threads/{thread}/runs/wait",
        json={"assistant_id": "react-reliable", "input": saying("Hi")},
        headers={header: key if header == "X-Api-Key" else f"Bearer {key}"},
        timeout=60,
    )

    kept = alice.threads.get(thread), alice.runs.list(thread), alice.threads.get_history(thread)
    assert "Hello." in str(kept)
    assert key not in str(kept) + site.server.log


def test_nobody_gets_in_when_no_key_is_set():
    with serving({}) as site:
        for headers in ({}, {"X-Api-Key": ""}, {"X-Auth-Scheme": "langsmith"}):
            response = httpx.post(f"{site.url}/threads", json={}, headers=headers)
            assert (response.status_code, "SUREFOOT_API_KEYS" in response.text) == (401, True)


async def test_nobody_gets_in_when_the_list_of_keys_is_invalid(monkeypatch, caplog):
    monkeypatch.setenv("SUREFOOT_API_KEYS", f"alice:{key_of('alice')},bob:2short")

    with pytest.raises(Auth.exceptions.HTTPException, match="401"):
        await authenticate({"x-api-key": key_of("alice")})

    assert "SUREFOOT_API_KEYS" in caplog.text
    assert "2short" not in caplog.text
