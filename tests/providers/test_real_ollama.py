"""Opt-in: the conformance suite, as far as it applies to a real server and an unscripted model.

SUREFOOT_TEST_OLLAMA=http://127.0.0.1:11434 SUREFOOT_TEST_MODEL=qwen3 make test ARGS="-k ollama"
"""

import os
import socket
import threading
from contextlib import suppress
from urllib.parse import urlsplit

import pytest
from langchain_core.tools import tool
from pydantic import BaseModel

from surefoot import (
    ErrorHandlingConfig,
    GroundingConfig,
    GroundingResult,
    ModelRequestError,
    load_chat_model,
)
from tests.support import agent, exchange, results

URL = os.environ.get("SUREFOOT_TEST_OLLAMA")
MODEL = os.environ.get("SUREFOOT_TEST_MODEL")
QUESTION = "How many crates are in the Ghent depot?"

pytestmark = pytest.mark.skipif(not URL, reason="set SUREFOOT_TEST_OLLAMA to an Ollama's URL")


@tool
def stock(depot: str) -> str:
    """The number of crates in a depot."""
    return f"The {depot} depot has 3812 crates."


stock.metadata = {"idempotent": True}


class Stock(BaseModel):
    """The crates in a depot."""

    crates: int


class RejectsOnce:
    def __init__(self):
        self.drafts = []

    async def validate(self, response, tool_outputs):
        self.drafts.append(response)
        if len(self.drafts) > 1:
            return GroundingResult(1, [], [], should_retry=False)
        return GroundingResult(0, [], ["It does not say that the count is in lot 9417."], True)


def load(protocol, url=URL, name=MODEL):
    url = url if protocol == "ollama" else f"{url}/v1"
    return load_chat_model(f"{protocol}:{name}", base_url=url, temperature=0)


@pytest.fixture(params=["ollama", "openai"])
def protocol(request):
    return request.param


@pytest.fixture
def chat(protocol, open_thread):
    return lambda tools=(stock,), **options: open_thread(
        agent(tools, **{"model": load(protocol), "max_steps": 5, **options})
    )


def said(state):
    return state["messages"][-1].text.replace(",", "")


@pytest.fixture
def cutting_proxy():
    """The URL of a relay to the real server, which drops its first connection in mid-reply."""
    target = urlsplit(URL)

    def relay(source, sink, budget):
        with suppress(OSError):
            while budget > 0 and (data := source.recv(4096)):
                sink.sendall(data[:budget])
                budget -= len(data)
            sink.shutdown(socket.SHUT_RDWR)

    def serve(listener):
        budget = 330
        with suppress(OSError):
            while True:
                client, server = listener.accept()[0], socket.socket()
                server.connect((target.hostname, target.port))
                for job in ((client, server, 10**9), (server, client, budget)):
                    threading.Thread(target=relay, args=job, daemon=True).start()
                budget = 10**9

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=serve, args=[listener], daemon=True).start()
        yield f"http://127.0.0.1:{listener.getsockname()[1]}"


def test_an_answer(chat):
    state = chat([]).say("What is the capital of France? Answer in one word.")
    assert ("Paris" in said(state), state["stop_reason"]) == (True, "completed")


def test_a_tool_round_and_structured_output(chat):
    state = chat(response_format=Stock).say(QUESTION)
    assert "3812" in results(state)[0].text
    assert ("3812" in said(state), state["structured_response"]) == (True, Stock(crates=3812))


def test_a_note_reaches_the_model(chat):
    judge = RejectsOnce()

    state = chat(grounding=GroundingConfig(strategy=judge)).say(QUESTION)

    # At temperature 0 the same request would get the same answer.
    assert judge.drafts[0] != judge.drafts[-1]
    assert (state["grounding_retries"], state["stop_reason"]) == (1, "completed")


def test_the_last_call(chat):
    so_far = [("user", QUESTION), *exchange("stock", {"depot": "Ghent"}, stock.func("Ghent"))]
    state = chat(max_steps=1).send({"messages": so_far})
    assert ("3812" in said(state), state["stop_reason"]) == (True, "step_limit")


def test_a_thread_far_longer_than_the_server_s_context_is_trimmed(chat):
    history = [("user", f"Note {n}: " + "all is calm " * 20) for n in range(400)]
    thread = chat([], token_budget=500)

    state = thread.send({"messages": [*history, ("assistant", "Noted."), ("user", "Say: Paris")]})

    assert ("Paris" in said(state), state["usage"]["input_tokens"] < 500) == (True, True)


def test_a_cut_reply_is_asked_again(chat, protocol, cutting_proxy):
    thread = chat([], model=load(protocol, cutting_proxy))

    state = thread.say("Name the capital of France in one sentence.")

    assert [error["category"] for error in state["errors"]] == ["transient"]
    assert ("Paris" in said(state), state["stop_reason"]) == (True, "completed")


def test_a_failed_turn_then_the_next_on_the_other_protocol(chat, protocol):
    thread = chat(model=load(protocol, name="no-such-model"), error_handling=ErrorHandlingConfig())
    with pytest.raises(ModelRequestError, match=r"after 1 attempt .*404"):
        thread.say("Hello.")

    other = load("openai" if protocol == "ollama" else "ollama")
    thread.graph = agent([stock], model=other, checkpointer=thread.graph.checkpointer, max_steps=5)

    assert "3812" in said(thread.say(QUESTION))
