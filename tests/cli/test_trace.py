"""`surefoot trace`, on threads that `surefoot chat` made."""

import re

from langgraph_sdk import get_sync_client

from surefoot.testing import Call, HttpError
from tests.cli.support import FAST, KEYS, MULTIPLY, sole_error


def turns_in(result):
    """Each turn's labels and texts."""
    assert result.returncode == 0, result.stderr
    turns = result.stdout.split("\nTurn ")[1:]
    return [[(line[11:20].strip(), line[20:]) for line in t.splitlines()[1:]] for t in turns]


def labels(turn):
    return " ".join(label for label, _ in turn if label != "thinking")


def test_each_turn_keeps_its_own_retries_guidance_tokens_and_stop(anywhere, thread):
    surefoot, provider = anywhere
    provider.add(HttpError(503), MULTIPLY, "It is 7,999,111.", "It is 7,006,652.")
    provider.add(HttpError(402, "Insufficient balance"))
    provider.add(*[MULTIPLY] * 5, "I give up. \x1b[2J")
    for question in ("What is 1234 * 5678?", "And now?", "Again"):
        surefoot("chat", question, "--thread", thread, *FAST)

    result = surefoot("trace", thread)
    first, failed, looped = turns_in(result)
    latest = surefoot("trace", thread, "--turns", "1")

    assert (
        labels(first) == "user retry model call result model check model check answer stopped usage"
    )
    assert ("check", "Unsupported: It is 7,999,111.") in first
    assert "HTTP 503" in dict(first)["retry"]
    assert re.fullmatch(r"3 model calls, [\d,]+ tokens in \([\d,]+ cached\), \d+ out", first[-1][1])
    assert re.search(r"\d\.\d s  result   calculator \(\d+\.\d s\): 7006652", result.stdout)
    assert labels(failed) == "user fault stopped usage"
    assert re.match("failed: ModelRequestError: The model.*HTTP 402", dict(failed)["stopped"])
    assert (dict(first)["stopped"], dict(looped)["stopped"]) == ("completed", "loop")
    assert "result guidance model" in labels(looped)
    assert "retry" not in labels(looped)
    assert "\x1b" not in result.stdout
    assert turns_in(latest) == [looped]
    assert "The latest 1 of 3 turns" in latest.stdout


def test_a_team_without_a_reasoning_trace_still_has_a_timeline(anywhere, thread):
    surefoot, provider = anywhere
    provider.add(Call("transfer_to_math"), MULTIPLY, "It is 7,999,111.", "It is 7006652.")
    team = ("--graph", "supervisor", "--set", "reasoning_trace=false")
    surefoot("chat", "What is 1234 * 5678?", "--thread", thread, *team)

    (turn,) = turns_in(surefoot("trace", thread))

    assert labels(turn) == (
        "user agent model call handoff model call result model answer check stopped usage"
    )
    assert {("handoff", "from supervisor to math"), ("check", "1 draft sent back")} < set(turn)
    assert "tokens in" in dict(turn)["model"]


def test_a_tool_s_retries_come_before_its_result(surefoot, provider, search):
    search.add(HttpError(503), [], HttpError(400))
    provider.add(*(Call("web_search", {"query": word}) for word in ("ships", "tides")), "Nothing.")
    surefoot("chat", "Search", "--thread", "t", "--set", "reflection=off", *FAST)

    (turn,) = turns_in(surefoot("trace", "t"))

    assert (
        labels(turn)
        == "user model call retry result model call failure model check answer stopped usage"
    )


def test_a_thread_that_was_forked_shows_its_current_branch(remote, url):
    surefoot, provider = remote
    provider.add(*["Yes."] * 6)
    with get_sync_client(url=url, api_key=KEYS["alice"]) as client:
        thread = client.threads.create()["thread_id"]

        def say(text, **options):
            client.runs.wait(thread, "report-keeper", input={"messages": text}, **options)

        for number in range(1, 4):
            say(f"question {number}")
        fork = client.threads.get_state(thread)["checkpoint"]
        say("abandoned")
        say("abandoned too")
        say("question 4", checkpoint=fork)

    turns = turns_in(surefoot("trace", thread, "--turns", "3"))

    assert [dict(turn)["user"] for turn in turns] == [f"question {n}" for n in (2, 3, 4)]
    assert {dict(turn)["stopped"] for turn in turns} == {"completed"}


def test_an_unknown_thread_is_one_line_and_makes_no_database(surefoot, provider, remote, tmp_path):
    assert "there is no database" in sole_error(surefoot("trace", "nothing"))
    assert list(tmp_path.iterdir()) == []
    assert "there is no thread nothing" in sole_error(remote[0]("trace", "nothing"))

    provider.add("Hello.")
    surefoot("chat", "Hi")
    assert "there is no thread nothing" in sole_error(surefoot("trace", "nothing"))


def test_chat_and_trace_show_the_receipt(anywhere, thread):
    surefoot, provider = anywhere
    provider.add(Call("save_overview", {"summary": "A quiet week."}), "Saved.")

    chat = surefoot("chat", "Sum up my week.", "--graph", "report-keeper", "--thread", thread)

    line = 'done: save_overview({"summary": "A quiet week."})'
    assert f"action: {line}" in chat.stderr
    assert ("action", line) in turns_in(surefoot("trace", thread))[0]
