"""The limit on an MCP server's processes, and sessions that a conversation keeps."""

import asyncio
import json
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import accumulate
from pathlib import Path

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.runtime import Runtime, ServerInfo
from langgraph_sdk import get_sync_client

from surefoot.react_reliable.graph import graph
from surefoot.supervisor.graph import graph as supervisor
from surefoot.testing import Call, DevServer, Reply
from surefoot.tools.mcp_pool import close_sessions
from surefoot.tools.registry import named_tools
from tests.deploy.support import eventually
from tests.supervisor.support import consult
from tests.support import Thread, last, results
from tests.tools import mcp_new
from tests.tools.test_mcp import HttpDocs

HERE = Path(__file__).parent
COUNTER = str(HERE / "mcp_counter.py")
SETTINGS = {"tools": ["db"], "grounding": False, "reflection": False}
KEPT = {"keep_session": True}
GONE = "All the state that it held is gone"


def is_running(pid):
    """An orphan that has ended stays listed as a zombie, where nothing collects those."""
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True).stdout
    return state.strip()[:1] not in (b"", b"Z")


class Light:
    def __init__(self, folder, register):
        self.folder, self._register = folder, register

    def register(self, **fields):
        args = ["-S", str(HERE / "mcp_light.py"), str(self.folder)]
        self._register(db={"command": sys.executable, "args": args, **fields})
        eventually(lambda: len(named_tools(["db"], "UTC")) > 1)

    @property
    def log(self):
        return [line.split() for line in (self.folder / "log").read_text().splitlines()]

    def pids(self, event="start"):
        return [int(pid) for name, pid in self.log if name == event]

    @property
    def running(self):
        return list(filter(is_running, self.pids()))

    @property
    def most_at_once(self):
        return max(accumulate({"start": 1, "end": -1}.get(name, 0) for name, _ in self.log))

    def release(self):
        (self.folder / "go").touch()


@pytest.fixture
def light(tmp_path, register):
    light = Light(tmp_path, register)
    yield light
    light.release()


@pytest.fixture(autouse=True)
def no_session_is_left():
    yield
    close_sessions()


@pytest.fixture(autouse=True)
def obedient(provider):
    """The model makes the calls that the user's message lists."""

    def reply(request):
        if last(request)["role"] == "tool":
            return "That is all."
        calls = json.loads(last(request)["content"])
        return Reply(calls=[Call(f"db__{name}", arguments) for name, arguments in calls])

    provider.otherwise = reply


def asking(*calls):
    return json.dumps([(call, {}) if isinstance(call, str) else call for call in calls])


def new_thread(saver=None):
    return Thread(graph.copy({"checkpointer": saver or InMemorySaver()}), None, False)


def do(thread, *calls, **settings):
    """The text of each call's result."""
    state = thread.say(asking(*calls), context={**SETTINGS, **settings})
    return [result.text for result in results(state)[-len(calls) :]]


def within(seconds):
    return {"error_handling": {"tool_timeout": seconds}}


@pytest.fixture
def thread(open_thread):
    return open_thread(graph.copy({"checkpointer": InMemorySaver()}))


@pytest.fixture(params=["stdio", "streamable-http", "sse"])
def counter(request, register):
    with HttpDocs(request.param, COUNTER) as served:
        entry = {"command": sys.executable, "args": [COUNTER]}
        register(db={**(entry if request.param == "stdio" else served.start().entry), **KEPT})
        eventually(lambda: len(named_tools(["db"], "UTC")) > 1)
        yield


@pytest.mark.parametrize(("fields", "limit"), [({}, 8), ({"max_processes": 3}, 3)])
def test_fifty_calls_from_many_threads_and_loops_stay_within_the_limit(light, fields, limit):
    light.register(**fields)
    given = {"messages": asking(*(("hold", {"n": n}) for n in range(5)))}

    def run(number):
        if number % 2:
            return graph.invoke(given, context=SETTINGS)
        return asyncio.run(graph.ainvoke(given, context=SETTINGS))

    with ThreadPoolExecutor(10) as threads:
        states = threads.map(run, range(10))
        eventually(lambda: len(light.pids("hold")) >= limit)
        light.release()
        texts = [[result.text for result in results(state)] for state in states]

    assert texts == [list("01234")] * 10
    assert (light.most_at_once, light.running) == (limit, [])


def test_a_call_that_gets_no_process_is_not_run(light, thread):
    light.register(max_processes=1)

    with ThreadPoolExecutor() as threads:
        holder = threads.submit(do, new_thread(), "hold")
        eventually(lambda: light.pids("hold"))
        (text,) = do(thread, "add", **within(0.5))
        light.release()

    assert "not run: db had no free session for 0.5 s, and its limit is 1" in text
    assert "unknown" not in text
    assert holder.result() == ["1"]
    assert len(light.pids()) == 2  # one listed the tools, and the call was not made later either


def test_a_write_to_a_server_that_never_gets_ready_is_not_of_unknown_outcome(light, thread):
    light.register()
    (light.folder / "mute").touch()
    thread.say(asking("add"), context={**SETTINGS, **within(1), "approve_tools": ["db"]})

    state = thread.decide({"type": "approve"})

    assert "not run: db was not ready within 1 s" in results(state)[0].text
    assert [action["outcome"] for action in state["actions"]] == ["failed"]
    eventually(lambda: not light.running)


async def test_a_cancelled_call_gives_up_its_process_or_its_place_in_line(light):
    light.register(max_processes=1)

    def start(name):
        return asyncio.ensure_future(graph.ainvoke({"messages": asking(name)}, context=SETTINGS))

    running = start("hold")
    await asyncio.to_thread(eventually, lambda: light.pids("hold"))
    waiting, other = start("hold"), start("add")
    await asyncio.sleep(0.5)
    waiting.cancel()
    running.cancel()

    assert results(await other)[0].text == "1"
    assert (len(light.pids("hold")), light.running) == (1, [])


@pytest.mark.parametrize("calls", [["launch"], ["launch", "crash"]])
def test_a_server_s_children_end_with_it(light, calls):
    light.register(keep_session=len(calls) > 1)
    thread = new_thread()

    for call in calls:
        do(thread, call)

    assert len(light.pids()) == 3
    eventually(lambda: not light.running)


def test_each_thread_keeps_its_own_session_across_turns_and_a_pause(counter, thread):
    other = new_thread(thread.graph.checkpointer)

    assert "3" in do(thread, ("add", {"n": 1}), ("add", {"n": 2}))
    assert do(other, "add") == ["1"]
    thread.say(asking("add"), context={**SETTINGS, "approve_tools": ["db"]})
    assert results(thread.decide({"type": "approve"}))[-1].text == "4"
    assert do(other, "add") == ["2"]


def test_the_same_thread_id_is_not_enough_to_share_a_session(light):
    light.register(**KEPT)
    first, elsewhere = new_thread(), new_thread()
    elsewhere.config = first.config

    def as_user(name):
        user = type("User", (), {"identity": name})
        runtime = Runtime(server_info=ServerInfo("assistant", "graph", user))
        config = {"configurable": {"thread_id": "1", "__pregel_runtime": runtime}}
        served = new_thread().graph
        return results(served.invoke({"messages": asking("add")}, config, context=SETTINGS))[0].text

    assert [do(thread, "add") for thread in (first, elsewhere, first)] == [["1"], ["1"], ["2"]]
    assert [as_user(name) for name in ("alice", "bob", "alice")] == ["1", "1", "2"]


def test_without_a_thread_the_session_lasts_for_the_run(provider, light, open_thread):
    light.register(**KEPT)
    run = open_thread(graph)
    run.config = {"configurable": {}}

    for _ in range(2):
        provider.add(Call("db__add"), Call("db__add"), "Two.")
        assert [r.text for r in results(run.say("Go.", context=SETTINGS))] == ["1", "2"]

    eventually(lambda: not light.running)


def test_consulted_members_use_the_conversation_s_session_and_hear_of_its_loss(provider, light):
    light.register(**KEPT)
    thread = Thread(supervisor.copy({"checkpointer": InMemorySaver()}), None, False)
    team = {"agents": [{"name": "clerk", "description": "Counts.", "tools": ["db"]}]}

    def consulted():
        provider.add(consult("clerk"), Call("db__add"), "Over.", "Over.")
        thread.say("Go.", context=team)
        return last(provider.requests[-2])["content"]

    assert [consulted(), consulted()] == ["1", "2"]
    os.kill(light.pids()[-1], signal.SIGKILL)
    assert GONE in consulted()
    assert consulted() == "1"


def test_after_an_idle_session_has_ended_the_whole_next_reply_is_refused(light, thread):
    light.register(**KEPT, idle_timeout=0.2)
    do(thread, "launch")
    eventually(lambda: not light.running)

    for text in do(thread, ("add", {"n": 1}), ("add", {"n": 2})):
        assert "Not run" in text
        assert f"it was not used for 0.2 s. {GONE}" in text
    assert do(thread, "add") == ["1"]


def test_a_crash_is_told_and_not_retried_in_a_new_session(counter, thread):
    do(thread, "add")

    (text,) = do(thread, "crash")

    assert ("outcome is unknown" in text, GONE in text, "attempts" in text) == (True, True, False)


def test_an_http_server_that_restarted_has_lost_the_session(register, thread):
    with HttpDocs(script=COUNTER) as served:
        register(db={**served.start().entry, **KEPT})
        do(thread, "add")
        served.close()
        served.start()

        (text,) = do(thread, "add")

        assert ("Not run" in text, GONE in text) == (True, True)
        assert do(thread, "add") == ["1"]


def test_kept_sessions_count_toward_the_limit_and_the_longest_idle_gives_way(light):
    light.register(**KEPT, max_processes=2)
    first, second, third = new_thread(), new_thread(), new_thread()

    assert [do(t, "add", **within(4)) for t in (first, second, third)] == [["1"]] * 3

    assert do(second, "add") == ["2"]
    assert "another conversation needed its place" in do(first, "add")[0]
    assert light.most_at_once == 2


def test_a_session_that_is_in_a_call_is_not_taken_away(light):
    light.register(**KEPT, max_processes=1)
    late = new_thread()

    with ThreadPoolExecutor() as threads:
        holder = threads.submit(do, new_thread(), "hold")
        eventually(lambda: light.pids("hold"))
        assert "not run" in do(late, "add", **within(1))[0]
        light.release()

    assert holder.result() == ["1"]
    assert do(late, "add", **within(4)) == ["1"]  # it had no session, so it has lost none


def test_a_call_that_times_out_is_cancelled_and_leaves_the_session(counter, thread, tmp_path):
    do(thread, "add")
    mark = tmp_path / "mark"

    waited, added = do(thread, ("wait", {"mark": str(mark)}), "add", **within(2))

    assert ("timed out" in waited, added) == (True, "2")
    eventually(lambda: mark.read_text() == "cancelled")
    assert do(thread, "add") == ["3"]


def test_a_server_that_stays_stuck_is_replaced_once_the_model_has_heard(light, thread):
    light.register(**KEPT)
    do(thread, "add")

    assert "outcome is unknown" in do(thread, "hold", **within(1))[0]
    (text,) = do(thread, "add", **within(1))

    assert ("Not run" in text, "stopped answering" in text) == (True, True)
    assert do(thread, "add") == ["1"]
    eventually(lambda: not is_running(light.pids("hold")[0]))


def test_a_copy_of_a_thread_does_not_get_its_session(light, thread):
    light.register(**KEPT)
    do(thread, "add")
    copy = new_thread()
    given = [*thread.state["messages"], {"role": "user", "content": asking("add")}]

    assert GONE in results(copy.send({"messages": given}, context=SETTINGS))[-1].text
    assert (do(copy, "add"), do(thread, "add")) == (["1"], ["2"])


def test_a_server_with_only_the_2026_revision_keeps_its_process(register, thread):
    with mcp_new.serving("stdio") as entry:
        register(db={**entry, **KEPT})

        assert [do(thread, ("echo", {"text": text})) for text in "ab"] == [["a"], ["b"]]
        assert GONE in do(thread, "die")[0]


PROGRAM = """
import json, sys
from langgraph.checkpoint.sqlite import SqliteSaver
from surefoot.react_reliable.graph import graph

with SqliteSaver.from_conn_string("threads.db") as saver:
    graph, thread = graph.copy({"checkpointer": saver}), {"configurable": {"thread_id": "1"}}
    for message in sys.argv[2:]:
        state = graph.invoke({"messages": message}, thread, context=json.loads(sys.argv[1]))
        print(state["messages"][-2].text)
"""


def program(light, *calls):
    command = [sys.executable, "-c", PROGRAM, json.dumps(SETTINGS), *map(asking, calls)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen(command, cwd=light.folder, text=True, **pipes)


def test_sessions_end_with_the_program_and_the_next_one_says_so(light):
    light.register(**KEPT)

    printed, errors = program(light, "launch", "add").communicate()

    assert (printed, "Traceback" in errors, light.running) == ("1\n2\n", False, [])
    told, fresh = program(light, "add", "add").communicate()[0].splitlines()
    assert ("the deployment restarted" in told, fresh) == (True, "1")


def test_a_program_that_is_killed_leaves_no_busy_server_behind(light):
    light.register(**KEPT)

    with program(light, "launch", "hold") as killed:
        eventually(lambda: light.pids("hold"))
        killed.kill()
        eventually(lambda: not light.running)


def test_the_dev_server_keeps_a_session_for_each_thread(provider, light):
    light.register(**KEPT, max_processes=3)
    env = {**provider.env, "SUREFOOT_MCP_CONFIG": os.environ["SUREFOOT_MCP_CONFIG"]}

    with DevServer(env) as server, get_sync_client(url=server.url) as client:

        def run(thread, **given):
            return client.runs.wait(thread, "react-reliable", **given)["messages"][-2]

        def count(thread, **settings):
            said = run(thread, input={"messages": asking("launch")}, context=SETTINGS | settings)
            return said["content"]

        first, second = (client.threads.create()["thread_id"] for _ in range(2))
        counts = [count(thread)[0]["text"] for thread in (first, second, first)]
        count(first, approve_tools=["db"])
        approved = run(first, command={"resume": {"decisions": [{"type": "approve"}]}})
        assert count(None)[0]["text"] == "1"
        eventually(lambda: len(light.running) == 6)  # the run with no thread has left none
        assert "Blocking call" not in server.log

    assert (counts, approved["content"][0]["text"]) == (["1", "1", "2"], "3")
    eventually(lambda: not light.running)
