import asyncio
import threading

import pytest
import tiktoken
from langchain_core.messages import AIMessage, HumanMessage

from surefoot import count_tokens
from surefoot.common.concurrency import ASYNC
from surefoot.reliability import tokens
from tests.support import weather

BYTES = tiktoken.Encoding(
    "bytes",
    pat_str=r"\s+(?!\S)|\s+|\S+",
    mergeable_ranks={bytes([n]): n for n in range(256)},
    special_tokens={"<|endoftext|>": 256},
)


@pytest.fixture
def loading(monkeypatch):
    """Makes the next count load its vocabulary with the given function."""

    def use(load):
        monkeypatch.setenv("SUREFOOT_TOKENIZER", "tiktoken")
        monkeypatch.setattr(tiktoken, "get_encoding", lambda name: load())
        monkeypatch.setattr(tokens, "tokenizer", tokens.Tokenizer())

    return use


def test_the_estimate_knows_the_script():
    assert count_tokens("word " * 80) == 100
    assert count_tokens("体重" * 200) == 280
    assert count_tokens("1234" * 100) == 240


def test_calls_reasoning_and_schemas_count():
    bare = count_tokens([AIMessage("")])
    call = {"name": "f", "args": {"text": "word " * 80}, "id": "1"}
    assert count_tokens([AIMessage("", tool_calls=[call])]) > bare + 100
    assert (
        count_tokens([AIMessage("", additional_kwargs={"reasoning_content": "word " * 80})])
        == bare + 100
    )
    assert count_tokens([AIMessage("")], tools=[weather]) > bare + 40


def test_an_image_does_not_count_as_its_base64():
    image = {"type": "image", "base64": "A" * 1_000_000, "mime_type": "image/png"}
    assert 1000 < count_tokens([HumanMessage([image])]) < 1100


@pytest.mark.parametrize(
    "text", ["plain", "<|endoftext|>", " " * 400_000], ids=["plain", "special", "spaces"]
)
def test_tiktoken_counts_whatever_the_text(loading, text):
    loading(lambda: BYTES)
    assert count_tokens(text) == len(text)


def test_a_failed_download_falls_back_and_says_so_once(loading, caplog):
    def offline():
        raise ConnectionError

    loading(offline)
    assert [count_tokens("word " * 80) for _ in range(2)] == [100, 100]
    assert caplog.text.count("SUREFOOT_TOKENIZER=estimate") == 1


def test_a_hung_download_is_not_waited_for_but_is_used_once_it_ends(loading, monkeypatch):
    released = threading.Event()
    monkeypatch.setattr(tokens, "LOAD_DEADLINE", 0.05)
    loading(lambda: released.wait() and BYTES)

    assert count_tokens("word " * 80) == 100
    released.set()
    tokens.tokenizer._settled.wait()
    assert count_tokens("word " * 80) == 400


async def test_the_event_loop_runs_while_the_vocabulary_loads(loading):
    released = threading.Event()
    loading(lambda: released.wait() and BYTES)
    asyncio.get_running_loop().call_soon(released.set)

    await tokens.tokenizer.prepare(ASYNC)

    assert count_tokens("word " * 80) == 400


def test_the_estimate_setting_never_loads(loading, monkeypatch):
    loading(lambda: BYTES)
    monkeypatch.setenv("SUREFOOT_TOKENIZER", "estimate")
    assert count_tokens("word " * 80) == 100
