"""Deciding on guarded calls in `surefoot chat`."""

from surefoot.testing import Call, Reply
from tests.cli.support import MULTIPLY
from tests.support import last, text_of

GUARDED = ("--set", "approve_tools=[calculator]")
CHOICE = "[r]eject? "


def calculate(expression):
    return Call("calculator", {"expression": expression})


def test_each_call_is_approved_edited_or_rejected(anywhere, thread):
    surefoot, provider = anywhere
    provider.add(Reply(calls=[calculate(f"{n} * 111") for n in (2, 3, 4)]), "Done.")

    with surefoot.at_terminal("chat", "Go", "--thread", thread, *GUARDED) as terminal:
        terminal.expect('needs approval: calculator({"expression": "2 * 111"})')
        terminal.reply(CHOICE, "")  # no default
        terminal.reply(CHOICE, "a")
        terminal.reply(CHOICE, "e")
        terminal.reply("JSON object: ", "5 * 111")
        terminal.expect("not JSON")
        terminal.reply(CHOICE, "edit")
        terminal.reply("JSON object: ", '{"expression": "5 * 111"}')
        terminal.reply(CHOICE, "r")
        terminal.reply("if any: ", "Too dear")
        assert terminal.wait() == 0

    told = [m["content"] for m in provider.requests[-1]["messages"] if m["role"] == "tool"]
    assert len(told) == 3
    assert all(any(text in result for result in told) for text in ("222", "555", "Too dear"))
    assert "decision The user chose to reject calculator." in surefoot("trace", thread).stdout


def test_without_a_terminal_the_thread_waits_for_a_later_chat(anywhere, thread):
    surefoot, provider = anywhere
    provider.add(MULTIPLY, "It is 7006652.")

    paused = surefoot("chat", "Go", "--thread", thread, *GUARDED, input="approve\n")
    still = surefoot("chat", "approve", "--thread", thread)
    with surefoot.at_terminal("chat", "--thread", thread) as terminal:
        assert terminal.leave(CHOICE) == 4
    assert "waiting for a decision" in surefoot("trace", thread).stdout
    assert len(provider.requests) == 1
    with surefoot.at_terminal("chat", "--thread", thread) as terminal:
        terminal.reply(CHOICE, "approve")
        terminal.expect("It is 7006652.")
        assert terminal.leave("\n> ") == 0

    assert (paused.returncode, paused.stdout, still.returncode) == (4, "", 4)
    assert "needs approval: calculator" in paused.stderr
    assert f"`surefoot chat --thread {thread}`" in paused.stderr
    assert "not sent" in still.stderr


def test_parallel_consultations_each_get_their_own_decision(anywhere):
    surefoot, provider = anywhere

    def member(request):
        message = last(request)
        return calculate(message["content"]) if message["role"] == "user" else message["content"]

    tasks = [Call("consult", {"agent": "math", "task": task}) for task in ("2 * 111", "3 * 111")]
    provider.add(Reply(calls=tasks), *[member] * 4, "Done.")

    with surefoot.at_terminal(
        "chat", "2 * 111, 3 * 111", "--graph", "supervisor", *GUARDED
    ) as terminal:
        for _ in tasks:
            terminal.expect("needs approval")
            terminal.expect(CHOICE)
            wanted = "2 * 111" in terminal.screen.rpartition("needs approval")[2]
            terminal.reply("", "a" if wanted else "r")
            if not wanted:
                terminal.reply("if any: ", "")
        assert terminal.wait() == 0

    told = text_of(provider.requests[-1])
    assert ("222" in told, "333" in told, "rejected" in told) == (True, False, True)


def test_a_tool_s_own_question_takes_a_line_of_text(surefoot, provider, tmp_path, monkeypatch):
    (tmp_path / "own.py").write_text(
        "from langgraph.types import interrupt\n"
        "def ask() -> str:\n"
        "    'Ask the user.'\n"
        "    return interrupt('Which colour?')\n"
    )
    monkeypatch.setenv("SUREFOOT_TOOLS", "./own.py:ask")
    provider.add(Call("ask"), "Done.")

    with surefoot.at_terminal("chat", "Go", "--set", "tools=[ask]") as terminal:
        terminal.reply("question: Which colour?\nAnswer: ", "teal")
        assert terminal.wait() == 0

    assert last(provider.requests[-1])["content"] == "teal"
