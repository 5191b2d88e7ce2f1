"""Tools from real MCP servers, over loopback HTTP and stdio."""

import json
import os
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph_sdk import get_sync_client

from surefoot.react_reliable.graph import graph
from surefoot.supervisor.graph import graph as supervisor
from surefoot.testing import Call, DevServer, Reply
from surefoot.testing.dev_server import free_port
from surefoot.tools.registry import check_registry
from tests.deploy.support import eventually
from tests.supervisor.support import SUM, consult
from tests.support import answer, last, results, tool_names
from tests.tools import mcp_new

SCRIPT = str(Path(__file__).with_name("mcp_docs.py"))
STDIO = {"command": sys.executable, "args": [SCRIPT], "env": {"TEAM": "${TEAM:-blue}"}}
ODD = {"command": sys.executable, "args": [SCRIPT.replace("mcp_docs", "mcp_odd")]}
SEARCH = Call("docs__pages_search", {"query": "退款"})
FAST = {"initial_delay": 0.001}


class HttpDocs(ExitStack):
    def __init__(self, transport="streamable-http", script=SCRIPT):
        super().__init__()
        self.port = free_port()
        self.transport, self.script = transport, script
        path = "sse" if transport == "sse" else "mcp"
        self.entry = {"type": transport, "url": f"http://127.0.0.1:{self.port}/{path}"}

    def start(self):
        env = {**os.environ, "TRANSPORT": self.transport}
        process = self.enter_context(
            subprocess.Popen([sys.executable, self.script, str(self.port)], env=env)
        )
        self.callback(process.kill)
        while process.poll() is None:
            with suppress(OSError), socket.create_connection(("127.0.0.1", self.port)):
                return self
            time.sleep(0.05)
        raise RuntimeError("the MCP server did not start")


@pytest.fixture(scope="module")
def docs():
    with HttpDocs() as docs:
        yield docs.start()


@pytest.fixture
def run(open_thread):
    thread = open_thread(graph.copy({"checkpointer": InMemorySaver()}))
    return lambda *tools, **settings: thread.say(
        "Go.", context={"tools": list(tools), "error_handling": FAST, **settings}
    )


@pytest.mark.parametrize(
    ("chosen", "offered"),
    [
        ("docs", ["read", "put", "send", "pages_search", "whoami"]),
        ("docs__p*", ["put", "pages_search"]),
        ("docs__pages_search", ["pages_search"]),
    ],
)
def test_an_assistant_names_a_server_or_some_of_its_tools(
    provider, register, docs, run, chosen, offered
):
    register(docs=docs.entry)
    provider.add(SEARCH, "共 4217 页。")

    state = run(chosen)

    assert tool_names(provider.requests[0]) == [*(f"docs__{name}" for name in offered), "recall"]
    assert last(provider.requests[1])["content"] == "退款：共 4217 页"
    assert state["grounding_score"] == 1


def test_a_consulted_member_uses_them(provider, register, docs):
    register(docs=docs.entry)
    provider.add(consult("reader"), SEARCH, "4217 pages.", "There are 4217.")
    team = {"agents": [{"name": "reader", "description": "Reads.", "tools": ["docs"]}]}

    assert answer(supervisor.invoke({"messages": "Go."}, context=team)) == "There are 4217."
    assert "4217" in last(provider.requests[2])["content"]


def test_a_tool_s_own_error_is_not_retried(provider, register, docs, run):
    register(docs=docs.entry)
    provider.add(Call("docs__pages_search", {"query": ""}), "No query.")

    state = run("docs")

    assert "the query is empty" in results(state)[0].content
    assert [fault["category"] for fault in state["errors"]] == ["permanent"]


@pytest.mark.parametrize("setting", ["tools", "approve_tools"])
def test_a_typo_in_a_tool_s_name_is_an_error(provider, register, docs, setting):
    register(docs=docs.entry)
    with pytest.raises(ValueError, match="Did you mean 'send'"):
        graph.invoke({"messages": "Go."}, context={"tools": ["docs"], setting: ["docs__sned"]})


@pytest.mark.parametrize("fault", ["down", "no such command", "wrong path"])
def test_a_server_that_is_down_costs_only_its_own_tools(provider, register, docs, run, fault):
    broken = {
        "down": HttpDocs().entry,
        "no such command": {"command": "no-such-mcp-server"},
        "wrong path": {"url": docs.entry["url"] + "/secret-path"},
    }
    register(docs=docs.entry, crm=broken[fault])
    provider.add(Reply(calls=[SEARCH, SUM, Call("crm")]), "The CRM is down.")

    state = run("crm", "docs", "calculator")

    assert [result.status for result in results(state)] == ["success", "success", "error"]
    assert "the MCP server crm is down" in results(state)[2].content
    assert "secret-path" not in str(state)


def test_a_tool_that_its_server_no_longer_has_costs_only_itself(provider, register, docs, run):
    register(docs=docs.entry)
    provider.add(Reply(calls=[SEARCH, Call("docs__archive")]), "Partly.")

    state = run("docs__pages_search", "docs__archive", approve_tools=["docs__purge"])

    assert [result.status for result in results(state)] == ["success", "error"]
    assert "has no tool docs__archive" in results(state)[1].content


def test_a_server_s_odd_names_arguments_and_results_get_through(provider, register):
    register(odd=ODD)
    arguments = {"config": "a", "runtime": "b", "self": "c", "run_manager": "d"}
    names = ("files_read", "media", "refuse")
    provider.add(Reply(calls=[Call(f"odd__{name}", arguments) for name in names]), "Done.")

    state = graph.invoke({"messages": "Go."}, context={"tools": ["odd"]})

    echo, media, refusal = (message["content"] for message in provider.requests[1]["messages"][-3:])
    assert json.loads(echo) == {"tool": "files_read", **arguments}
    assert media == "report: file:///report.pdf\n[audio content omitted]"
    assert ("already paid" in refusal, len(state["errors"])) == (True, 1)
    assert len(set(tool_names(provider.requests[0])) - {"recall"}) == 5


def test_a_call_that_times_out_leaves_no_process(provider, register, tmp_path):
    register(odd={**ODD, "timeout": 8})
    provider.add(Call("odd__hang", {"config": str(tmp_path / "pid")}), "It hung.")
    settings = {"tools": ["odd"], "error_handling": {"max_retries": 0}}

    state = graph.invoke({"messages": "Go."}, context=settings)

    assert "timed out" in results(state)[0].content
    eventually(lambda: not is_running(int((tmp_path / "pid").read_text())))


def is_running(pid):
    with suppress(ProcessLookupError):
        os.kill(pid, 0)
        return True
    return False


def test_a_server_that_comes_up_later_is_used(provider, register):
    with HttpDocs() as late:
        register(docs=late.entry)
        provider.otherwise = "Hello."

        def offered():
            graph.invoke({"messages": "Hi."}, context={"tools": ["docs"]})
            return tool_names(provider.requests[-1])

        assert offered() == ["docs", "recall"]
        late.start()
        assert any("docs__send" in offered() or time.sleep(0.2) for _ in range(200))


@pytest.mark.parametrize("transport", ["streamable-http", "sse"])
def test_a_server_that_dies_mid_call_costs_only_that_call(
    provider, register, run, tmp_path, transport
):
    with HttpDocs(transport) as dying:
        register(docs=dying.start().entry)
        provider.add(Reply(calls=[Call("docs__send", {"mark": str(tmp_path / "m")}), SUM]), "Oh.")

        state = run("docs", "calculator", error_handling={**FAST, "tool_timeout": 20})

    assert "hung up, so the outcome is unknown" in results(state)[0].content
    assert (results(state)[1].content, state["stop_reason"]) == ("1234", "completed")


def test_hints_decide_what_is_retried(provider, register, tmp_path):
    register(docs=STDIO)
    names = ("read", "put", "send")
    calls = [Call(f"docs__{name}", {"mark": str(tmp_path / name)}) for name in names]
    provider.add(Reply(calls=calls), "Partly.")

    state = graph.invoke({"messages": "Go."}, context={"tools": ["docs"], "error_handling": FAST})

    assert [(tmp_path / name).read_text().count("ran") for name in names] == [2, 2, 1]
    assert [result.status for result in results(state)] == ["success", "success", "error"]


async def test_the_check_says_which_servers_answer(register, docs):
    register(docs=docs.entry, crm=HttpDocs().entry)

    (listed, no_problem), down = await check_registry()

    assert ("docs__send" in listed, no_problem) == (True, None)
    assert down == ("MCP server crm", "cannot connect to crm")


@pytest.mark.parametrize("transport", ["stdio", "http"])
def test_a_server_with_only_the_2026_revision_works(provider, register, run, transport):
    words = "退款\u2028 "
    others = [Call(f"new__{name}") for name in ("numbers", "later", "ask", "die")]
    provider.add(Reply(calls=[Call("new__echo", {"text": words}), *others]), "Partly.")

    with mcp_new.serving(transport) as entry:
        register(new=entry)
        echo, numbers, later, ask, die = (result.text for result in results(run("new")))

    assert (echo, json.loads(numbers), later) == (words, {"result": [1, 2]}, "finished")
    assert "asks for further input" in ask
    assert "hung up, so the outcome is unknown" in die


@pytest.mark.parametrize("transport", ["stdio", "http"])
async def test_a_server_with_only_a_later_revision_is_not_called_down(
    provider, register, caplog, transport
):
    provider.add(Call("new"), "It cannot be used.")

    with mcp_new.serving(transport, "2031-01-01") as entry:
        register(new=entry)
        state = await graph.ainvoke({"messages": "Go."}, context={"tools": ["new"]})
        ((_, problem),) = await check_registry()

    for said in (results(state)[0].content, caplog.text, problem):
        assert "speaks only MCP 2031-01-01" in said
        assert "is down" not in said


async def test_a_refused_key_is_not_taken_for_another_revision(register):
    with mcp_new.serving("http") as entry:
        register(new={**entry, "headers": {}})
        assert await check_registry() == [("MCP server new", "new answered with HTTP 401")]


def test_the_dev_server_runs_own_and_mcp_tools_after_approval(provider, register, docs, tmp_path):
    register(docs={**docs.entry, "headers": {"X-Team": "${TEAM}"}}, local=STDIO)
    env = {
        "SUREFOOT_MCP_CONFIG": os.environ["SUREFOOT_MCP_CONFIG"],
        "SUREFOOT_TOOLS": f"{Path(__file__).with_name('shop.py')}:TOOLS",
        "SUREFOOT_APPROVE_TOOLS": "docs",
        "TEAM": "green",
    }
    calls = [Call("docs__whoami"), Call("local__whoami"), Call("stock", {"item": "tea"})]
    provider.add(Reply(calls=calls), "Done.")

    with DevServer({**provider.env, **env}) as server, get_sync_client(url=server.url) as client:
        settings = {"tools": ["docs", "local", "stock"]}
        assistant = client.assistants.create("react-reliable", context=settings)["assistant_id"]
        thread = client.threads.create()["thread_id"]
        paused = client.runs.wait(thread, assistant, input={"messages": "Go."})
        with pytest.raises(Exception, match="one decision for each"):
            client.runs.wait(thread, assistant, command={"resume": {"decisions": []}})
        resume = {"resume": {"decisions": [{"type": "approve"}]}}
        state = client.runs.wait(thread, "react-reliable", command=resume, context={"tools": []})
        schema = client.assistants.get_schemas(assistant)["context_schema"]
        assert "Blocking call" not in server.log

    assert [a["name"] for a in paused["__interrupt__"][0]["value"]["action_requests"]] == [
        "docs__whoami"
    ]
    assert [m["content"] for m in provider.requests[1]["messages"][-3:]] == [
        "green",
        "green",
        "17 of tea",
    ]
    assert state["stop_reason"] == "completed"
    assert {"stock", "docs"} < set(schema["properties"]["tools"]["items"]["examples"])
