"""Every test runs offline: pytest-socket allows loopback alone, and no real key is in reach."""

import asyncio
import os

import pytest

from surefoot.environment import without_own_variables
from surefoot.testing import ScriptedProvider, ScriptedSearch
from tests.support import Thread

for name in os.environ.keys() - without_own_variables(os.environ).keys():
    del os.environ[name]
os.environ.update(
    SUREFOOT_TOKENIZER="estimate",
    LANGSMITH_TRACING="false",
    LANGCHAIN_TRACING_V2="false",
    LANGGRAPH_CLI_NO_ANALYTICS="1",
    LANGGRAPH_NO_VERSION_CHECK="true",
    NO_PROXY="127.0.0.1,localhost",
    no_proxy="127.0.0.1,localhost",
)


def serving(service, monkeypatch):
    with service:
        for name, value in service.env.items():
            monkeypatch.setenv(name, value)
        yield service


@pytest.fixture
def provider(monkeypatch):
    yield from serving(ScriptedProvider(), monkeypatch)


@pytest.fixture
def search(monkeypatch):
    yield from serving(ScriptedSearch(), monkeypatch)


def threads(mode):
    with asyncio.Runner() as runner:
        yield lambda graph, **options: Thread(
            graph, runner if "async" in mode else None, "streamed" in mode, **options
        )


@pytest.fixture(params=["sync", "sync-streamed", "async", "async-streamed"])
def any_thread(request):
    """Opens a thread on a graph, once for each way of calling it."""
    yield from threads(request.param)


@pytest.fixture(params=["sync", "async-streamed"])
def open_thread(request):
    """The same, for behaviour that does not depend on how replies arrive."""
    yield from threads(request.param)
