"""`surefoot chat`, in-process and against the dev server."""

import re
import signal
import uuid
from http.server import HTTPServer
from subprocess import DEVNULL, PIPE
from threading import Thread

import pytest
from langgraph_sdk import get_sync_client

from surefoot.testing import Call, HttpError, Reply
from surefoot.testing.service import Connection
from tests.cli.support import (
    FAST,
    KEYS,
    MULTIPLY,
    PATIENCE,
    as_user,
    closed_port,
    sole_error,
    stalling,
)
from tests.support import last, text_of


def test_a_pipe_gets_only_the_final_answer_and_the_thread_outlives_the_command(anywhere):
    surefoot, provider = anywhere
    provider.add(
        HttpError(503),
        Reply("Let me see.", [MULTIPLY]),
        "It is 7,999,111.",
        "It is 7,006,652.",
        "You asked for a product.",
    )

    first = surefoot("chat", "What is 1234 * 5678?", *FAST)
    name = re.search(r"^thread: (\S+), 4 messages, in d", first.stderr, re.M)[1]
    second = surefoot.installed("chat", "--thread", name, input="What did I ask?\n我忘了\n")

    assert (first.returncode, first.stdout) == (0, "It is 7,006,652.\n")
    for shown in (
        "retry: in",
        'call: calculator({"expression": "1234 * 5678"})',
        "result: 7006652",
        "retract: unsupported: It is 7,999,111.",
        "usage: 3 model calls",
    ):
        assert shown in first.stderr
    assert (second.stdout, "6 messages" in second.stderr) == ("You asked for a product.\n", True)
    assert "What is 1234 * 5678?" in text_of(provider.requests[-1])
    assert last(provider.requests[-1])["content"] == "What did I ask?\n我忘了"


def test_a_terminal_streams_each_turn_once_and_obeys_nothing_in_it(anywhere):
    surefoot, provider = anywhere
    provider.add(
        Reply("This reply breaks off half way through it.", cut="reset", reasoning=""),
        "[red]Hello[/red] \x1b[2J:smile:",
        HttpError(402, "Insufficient balance"),
        "Goodbye.",
    )

    with surefoot.at_terminal("chat", *FAST) as terminal:
        terminal.reply("> ", "Hi")
        terminal.expect("This reply")
        terminal.expect("\nretract: a reply that could not be used")
        terminal.reply("\n> ", "And?")
        terminal.expect("Top up")
        terminal.reply("\n> ", "Bye")
        assert terminal.leave("\n> ") == 0

    assert terminal.screen.count("[red]Hello[/red] \\x1b[2J:smile:\n") == 1
    assert "Goodbye.\nthread: " in terminal.screen


@pytest.fixture
def interruptible():
    """A shell's background job ignores SIGINT, and so would the commands that it starts."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


@pytest.mark.usefixtures("interruptible")
def test_ctrl_c_ends_the_command_at_once_and_leaves_the_thread_usable(anywhere, thread):
    surefoot, provider = anywhere
    stall, reached = stalling()
    provider.add(MULTIPLY, stall, "Here I am.")

    with surefoot.installed.started(
        "chat", "Go", "--thread", thread, stdin=DEVNULL, stdout=PIPE, stderr=PIPE
    ) as process:
        assert reached.wait(PATIENCE)
        process.send_signal(signal.SIGINT)
        out, err = process.communicate(timeout=PATIENCE)
    again = surefoot("chat", "Still there?", "--thread", thread)

    assert (process.returncode, out) == (130, ""), err
    assert "cancelled: " in err
    assert "Traceback" not in err
    assert (again.returncode, again.stdout) == (0, "Here I am.\n")
    assert "stopped  unfinished" in surefoot("trace", thread).stdout


@pytest.mark.usefixtures("interruptible")
def test_ctrl_c_during_a_tool_returns_to_the_prompt(surefoot, provider, search):
    stall, reached = stalling()
    search.add(stall)
    provider.add(Call("web_search", {"query": "ferries"}), "Never mind, then.")

    with surefoot.installed.at_terminal("chat") as terminal:
        terminal.reply("> ", "Search")
        assert reached.wait(PATIENCE)
        terminal.process.send_signal(signal.SIGINT)
        terminal.expect("cancelled: ")
        terminal.reply("\n> ", "Forget it")
        terminal.expect("Never mind, then.")
        assert terminal.leave("\n> ") == 0

    assert provider.rejections == []


def test_a_turn_that_stops_early_or_fails_says_so_in_its_status(anywhere, thread):
    surefoot, provider = anywhere
    provider.add(MULTIPLY, "That is as far as I got.", HttpError(401, "Bad key"))

    stopped = surefoot("chat", "Go", "--set", "max_steps=2")
    failed = surefoot("chat", "Go")

    assert (stopped.returncode, stopped.stdout) == (3, "That is as far as I got.\n")
    assert "stopped: step_limit\n" in stopped.stderr
    assert (failed.returncode, failed.stdout) == (1, "")
    assert re.search(r"^error: .*HTTP 401.*Check the API key", failed.stderr, re.M)


def test_a_team_s_thread_remembers_its_graph(anywhere, thread):
    surefoot, provider = anywhere
    provider.add(Call("transfer_to_math"), "Math here.", "Still math.")

    first = surefoot("chat", "Sums", "--graph", "supervisor", "--thread", thread)
    second = surefoot("chat", "More", "--thread", thread)
    other = surefoot("chat", "More", "--thread", thread, "--graph", "report-keeper")

    assert "handoff: from supervisor to math" in first.stderr
    assert second.stdout == "Still math.\n"
    assert "request_help" in str(provider.requests[-1]["tools"])
    assert "belongs to supervisor" in sole_error(other)


def test_the_keeper_s_records_outlive_the_command_with_no_set_up(surefoot, provider, tmp_path):
    report = {"vertical": "health", "date": "2024-05-06", "metrics": {"weight_kg": 71.8}}
    provider.add(Call("save_daily_report", report), "Saved.", "Hello.")
    keeper = ("--graph", "report-keeper", "--set", "language=en")

    saved = surefoot("chat", "On 2024-05-06 I weighed 71.8 kg.", *keeper)
    surefoot("chat", "Hello", *keeper)

    assert saved.stdout.startswith("Saved.")
    assert f"in database {tmp_path}/data/agent.sqlite" in saved.stderr
    assert "I weighed" not in text_of(provider.requests[-1])
    assert "71.8" in text_of(provider.requests[-1])


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_the_env_file_wins_over_the_shell_however_it_was_saved(
    surefoot, provider, tmp_path, encoding
):
    lines = "AGENT_THREAD_ID=日记\r\nAGENT_SQLITE_PATH=:memory:\r\n"
    (tmp_path / ".env").write_bytes(lines.encode(encoding))
    provider.add("Hello.")

    result = surefoot("chat", "Hi", env={"AGENT_THREAD_ID": "shell"})

    assert "thread: 日记, 2 messages, in database :memory:\n" in result.stderr
    assert [path.name for path in tmp_path.iterdir()] == [".env"]


def test_settings_are_read_as_their_schema_says(surefoot, provider):
    provider.add("Hello.")
    pairs = ["system_prompt=Rule: 7:30 # no", "thinking=no", "tools=[calculator]"]

    surefoot("chat", "Hi", *(f"--set={pair}" for pair in pairs))

    (request,) = provider.requests
    assert request["messages"][0]["content"] == "Rule: 7:30 # no"
    assert request["thinking"] == {"type": "disabled"}
    assert [tool["function"]["name"] for tool in request["tools"]] == ["calculator", "recall"]


@pytest.mark.parametrize(
    ("arguments", "env", "cause"),
    [
        (["Hi", "--set", "grounding.treshold=1"], {}, "grounding.treshold: unknown key. Did you"),
        ([], {}, "no message"),
        (["Hi"], {"AGENT_SQLITE_PATH": "notes.txt"}, "notes.txt: file is not a database"),
        (["Hi"], {"DEEPSEEK_TIMEOUT_MS": "soon"}, "DEEPSEEK_TIMEOUT_MS"),
        (["Hi", "--url", "localhost:2024"], {}, "http://"),
        (["Hi", "--url", ""], {}, "http://"),
        (["Hi", "-H", "A: b"], {}, "needs --url"),
    ],
)
def test_a_mistake_is_one_line(surefoot, tmp_path, arguments, env, cause):
    (tmp_path / "notes.txt").write_text("Not a database, but long enough to be taken for one." * 9)

    assert cause in sole_error(surefoot("chat", *arguments, env=env))


def test_a_deployment_that_is_down_or_refuses_is_one_line(surefoot, url):
    def chat(*options):
        return sole_error(surefoot("chat", "Hi", "--url", *options))

    with closed_port() as down:
        assert "cannot be reached" in chat(down)
    assert re.search("answered 401.*--header", chat(url))
    assert "secret" not in chat(url, "-H", "X-Api-Key: secret\nkey")
    unseen = chat(url, *as_user("bob"), "--thread", str(uuid.uuid4()))
    assert re.search("there is no thread.*or it is another user's", unseen)


@pytest.mark.parametrize("body", ["<html>Welcome</html>", '{"status": "ok"}'])
def test_some_other_service_at_the_url_is_one_line(surefoot, body):
    class Other(Connection):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            self.begin(200)
            self.end(body)

    with HTTPServer(("127.0.0.1", 0), Other) as server:
        Thread(target=server.handle_request, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        result = surefoot("chat", "Hi", "--thread", "diary", "--url", url)

    assert "does not answer as a LangGraph deployment" in sole_error(result)


def test_a_thread_that_another_run_is_using_is_left_to_it(remote, thread):
    surefoot, provider = remote
    stall, reached = stalling()
    provider.add(stall)

    with surefoot.installed.started("chat", "Go", "--thread", thread, stdin=DEVNULL):
        assert reached.wait(PATIENCE)
        second = surefoot("chat", "Me too", "--thread", thread)

    assert (second.returncode, "error: another run" in second.stderr) == (1, True)


def test_two_users_threads_of_one_name_are_their_own(surefoot, remote, url, thread):
    as_alice, provider = remote
    provider.add("Noted.", "Hello.")

    as_alice("chat", "My secret is 4711.", "--thread", thread)
    env = {"LANGGRAPH_API_KEY": KEYS["bob"], "AGENT_THREAD_ID": thread}
    bob = surefoot("chat", "Hi", "--url", url, env=env)

    assert f"thread: {thread}, 2 messages" in bob.stderr
    assert "4711" not in text_of(provider.requests[-1])


def test_an_assistant_is_found_by_name_and_stays_with_its_thread(remote, url, thread):
    surefoot, provider = remote
    provider.add("Arr.", "Arr again.")
    with get_sync_client(url=url, api_key=KEYS["alice"]) as client:
        client.assistants.create("supervisor", name="pirate", context={"system_prompt": "Say arr."})

    surefoot("chat", "Hi", "--assistant", "pirate", "--thread", thread)
    surefoot("chat", "Hi", "--thread", thread)

    assert ["Say arr." in text_of(request) for request in provider.requests] == [True, True]
    assert "Did you mean 'pirate'?" in sole_error(surefoot("chat", "Hi", "--assistant", "pirat"))


def test_a_setting_lasts_for_one_command(anywhere, thread):
    surefoot, provider = anywhere
    provider.add("Arr.", "Hello.")

    surefoot("chat", "Hi", "--thread", thread, "--set", "system_prompt=Say arr.")
    surefoot("chat", "Hi", "--thread", thread)

    assert ["Say arr." in text_of(request) for request in provider.requests] == [True, False]
