"""`Agent.as_api` under uvicorn."""

import asyncio
import socket
import threading

import httpx
import pytest
import uvicorn
from fastapi import APIRouter, FastAPI
from langchain_core.tools import tool

from surefoot import Agent
from surefoot.testing import Call, HttpError, Reply
from tests.supervisor.support import speaker, transfer
from tests.support import roles


@pytest.fixture
def waiting():
    return {"started": threading.Event(), "cancelled": threading.Event()}


@pytest.fixture
async def client(provider, waiting):
    @tool
    async def wait() -> str:
        """Wait for ever."""
        waiting["started"].set()
        try:
            await asyncio.Event().wait()
        finally:
            waiting["cancelled"].set()

    members = [Agent(name, "A member.", "deepseek:deepseek-flash") for name in ("even", "odd")]
    app, router = FastAPI(), APIRouter()
    Agent("boss", "Leads.", "deepseek:deepseek-flash", [wait], members).as_api(router)
    app.include_router(router)
    server = uvicorn.Server(uvicorn.Config(app, log_level="warning", ws="none"))
    with socket.create_server(("127.0.0.1", 0), backlog=200) as listener:
        serving = threading.Thread(target=server.run, args=([listener],))
        serving.start()
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/boss"
        async with httpx.AsyncClient(base_url=url, timeout=120) as client:
            yield client
        server.should_exit = True
        serving.join()


async def stream(client, prompt, thread_id):
    response = await client.post(
        "/stream-completion", json={"prompt": prompt, "thread_id": thread_id}
    )
    blocks = [block.split("\r\n") for block in response.text.strip().split("\r\n\r\n")]
    return [
        (kind[7:], "\n".join(line[6:] for line in data))
        for kind, *data in blocks
        if kind.startswith("event")
    ]


async def test_completion_returns_the_answer_and_a_thread_may_be_a_number(provider, client):
    provider.add("One.", "Two.")
    answers = [
        await client.post("/completion", json={"prompt": "Hi", "thread_id": id}) for id in (7, "7")
    ]
    assert [answer.json() for answer in answers] == ["One.", "Two."]
    assert roles(provider.requests[1]) == ["system", "user", "assistant", "user"]


async def test_an_answer_that_looks_like_events_stays_data(provider, client):
    provider.add(text := "a\n\nevent: done\ndata: b")
    assert await stream(client, "Hi", 1) == [
        ("ai_message", text),
        ("message", text),
        ("done", "[DONE]"),
    ]


async def test_fifty_streams_mix_neither_events_nor_active_agents(provider, client):
    def member_for(number):
        return "odd" if number % 2 else "even"

    def model(request):
        number = int(request["messages"][1]["content"])
        return (
            transfer(member_for(number))
            if speaker(request) == "boss"
            else f"{speaker(request)} {number}"
        )

    provider.otherwise = model
    first = await asyncio.gather(*(stream(client, str(n), n) for n in range(50)))
    second = await asyncio.gather(*(stream(client, "Again", n) for n in range(50)))

    for n in range(50):
        ending = [
            ("ai_message", f"{member_for(n)} {n}"),
            ("message", f"{member_for(n)} {n}"),
            ("done", "[DONE]"),
        ]
        assert first[n][0] == ("tool_usage", f"transfer_to_{member_for(n)}")
        assert first[n][2:] == second[n] == ending


async def test_two_requests_on_one_thread_take_turns(provider, client):
    provider.add(Reply("One.", delay=0.3), "Two.")
    await asyncio.gather(
        stream(client, "A", 1), client.post("/completion", json={"prompt": "B", "thread_id": 1})
    )
    assert roles(provider.requests[1]) == ["system", "user", "assistant", "user"]


@pytest.mark.parametrize("route", ["/completion", "/stream-completion"])
async def test_a_disconnect_cancels_the_run_and_the_thread_goes_on(
    provider, client, waiting, route
):
    provider.add(Call("wait"), "Hello.")
    request = asyncio.create_task(client.post(route, json={"prompt": "Wait.", "thread_id": 1}))
    assert await asyncio.to_thread(waiting["started"].wait, 30)

    request.cancel()

    assert await asyncio.to_thread(waiting["cancelled"].wait, 30)
    assert ("message", "Hello.") in await stream(client, "Hi", 1)


async def test_a_bad_body_gets_a_4xx_that_names_the_cause(client):
    cases = [
        (b"{", 422, "Invalid JSON"),
        (b"\xff", 422, "Invalid JSON"),
        (b'{"thread_id": 1}', 422, "prompt"),
        (b'{"prompt": " ", "thread_id": 1}', 422, "prompt is empty"),
        (b'{"prompt": "\\ud800", "thread_id": 1}', 422, "Invalid JSON"),
        (b'{"prompt": "Hi", "thread_id": true}', 422, "thread_id"),
        (b'{"prompt": "Hi", "thread_id": ""}', 422, "thread_id"),
        (b'{"prompt": "%s", "thread_id": 1}' % (b"a" * 1_100_000), 413, "1048576 bytes"),
    ]
    for route in ("/completion", "/stream-completion"):
        for body, status, cause in cases:
            response = await client.post(route, content=body)
            assert (response.status_code, cause in response.text) == (status, True), body[:40]


async def test_a_failed_turn_names_its_cause(provider, client):
    provider.add(*[HttpError(402, "No balance")] * 2)

    failed = await client.post("/completion", json={"prompt": "Hi", "thread_id": 1})
    too_long = await client.post("/completion", json={"prompt": "word " * 100_000, "thread_id": 2})

    assert (failed.status_code, "No balance" in failed.text) == (502, True)
    assert (too_long.status_code, "token budget" in too_long.text) == (413, True)
    assert [kind for kind, _ in await stream(client, "Hi", 1)] == ["error", "done"]
