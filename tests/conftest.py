"""Every test runs offline: pytest-socket allows loopback alone, and no real key is in reach."""

import asyncio
import gc
import os
import re
from pathlib import Path
from unittest.mock import patch

import pytest
from xdist.scheduler import LoadFileScheduling

from surefoot.environment import without_own_variables
from surefoot.providers.health import health_at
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
if not os.environ.get("SUREFOOT_TEST_PYTHONS"):  # the installation tests do need certificates
    # Each HTTP client would spend 30 ms on loading a bundle of certificates that loopback never
    # uses. A folder of certificates is searched only on demand, and this one holds none.
    os.environ.pop("SSL_CERT_FILE", None)
    os.environ["SSL_CERT_DIR"] = str(Path(__file__).parent)


def pytest_collection_finish():
    """Spare the garbage collector the imported modules, which it would otherwise keep scanning."""
    gc.freeze()
    gc.set_threshold(20_000)


def pytest_collection_modifyitems(items):
    """Tests that wait for other processes go first, so that the rest can fill the idle time."""
    waiting = re.compile(r"[^:]*(/cli/|/deploy/|mcp|serve|docs|checkpointer|outages)")
    items.sort(key=lambda item: not waiting.match(item.nodeid))


class Scheduling(LoadFileScheduling):
    """Each file goes to one worker, and so does all of `tests/cli`, whose files share servers."""

    def _split_scope(self, nodeid):
        return "tests/cli" if nodeid.startswith("tests/cli/") else super()._split_scope(nodeid)


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_make_scheduler(config, log):
    return Scheduling(config, log) if config.getvalue("dist") == "loadfile" else None


@pytest.fixture(autouse=True)
def own_environment():
    """Two patches of one variable may be undone in the wrong order, and leave a key behind."""
    with patch.dict(os.environ):
        yield


@pytest.fixture(autouse=True)
def unknown_endpoints():
    """A stand-in may get the port of an earlier one, and must not inherit its circuit breaker."""
    health_at.cache_clear()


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


class Runner(asyncio.Runner):
    def run(self, coroutine):
        """Skip the Ctrl-C handler, whose removal formats the whole result on Python 3.11."""
        return self.get_loop().run_until_complete(coroutine)


def threads(mode):
    with Runner() as runner:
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


@pytest.fixture(params=["sync-streamed", "async-streamed"])
def streamed_thread(request):
    yield from threads(request.param)


@pytest.fixture
def caller(request):
    """The same, in the one way that the test's parameters name."""
    yield from threads(request.param)
