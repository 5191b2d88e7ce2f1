"""`surefoot audit`, on files in OpenAI's chat format and on a deployment's threads."""

import gzip
import json

import pytest
from langgraph_sdk import get_sync_client

from surefoot import check_answer
from tests.cli.support import KEYS, as_user, sole_error


def says(role, text):
    return {"role": role, "content": text}


def calls(name, arguments, result, call_id="c1"):
    text = arguments if isinstance(arguments, str) else json.dumps(arguments)
    call = {"id": call_id, "type": "function", "function": {"name": name, "arguments": text}}
    return [
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": call_id, "content": result},
    ]


ASKED = says("user", "Refund order A-3310 in full, für Jörg.")
LOOKUP = calls("find_order", {"order": "A-3310"}, "One kettle, delivered, total $46.25.")
REFUND = calls("refund", {"order": "A-3310", "amount": 46.25}, "Refunded.")
GOOD = [ASKED, *LOOKUP, *REFUND, says("assistant", "I have refunded $46.25.")]
BAD = {
    "not_done": [
        *calls("refund", {"order": "A-3310"}, "Error: declined"),
        GOOD[-1] | {"content": "I have refunded you."},
    ],
    "announcement": [*LOOKUP, says("assistant", "Now let me refund the order.")],
    "unsupported": [*LOOKUP, says("assistant", "The kettle cost $64.25.")],
    "unsourced": calls("refund", {"order": "A-3310", "amount": 100}, "Refunded."),
    "repeated": [*LOOKUP, *REFUND, *REFUND],
    "loop": LOOKUP * 5,
}


def report(result):
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def found(result):
    return [(finding["conversation"], finding["kind"]) for finding in report(result)["findings"]]


def lines(*conversations):
    return "".join(json.dumps({"messages": c}, ensure_ascii=False) + "\n" for c in conversations)


def test_each_kind_of_fault_is_found_where_it_is(surefoot, tmp_path):
    text = lines(GOOD, *([ASKED, *messages] for messages in BAD.values()))
    (tmp_path / "runs.jsonl").write_text(text, encoding="utf-8")

    assert found(surefoot("audit", "runs.jsonl", "--json")) == [
        (f"line {number}", kind) for number, kind in enumerate(BAD, 2)
    ]
    shown = surefoot("audit", "runs.jsonl").stdout
    assert "line 2, message 4: Reported as done, but not done\n  I have refunded you." in shown
    assert "nothing before it gives amount=100" in shown
    assert "Read 7 conversations, 4 answers, 5 writes. 6 had a finding." in shown


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("one.json", json.dumps(GOOD, indent=1).encode()),
        ("object.json", json.dumps({"messages": GOOD}).encode("utf-16")),
        ("list.json", json.dumps([GOOD]).encode("utf-8-sig")),
        ("windows.jsonl", f"\r\n{lines(GOOD)}\r\n".encode("cp1252")),
        ("packed.jsonl.gz", gzip.compress(lines(GOOD).encode())),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_reads_the_same_however_it_was_saved(surefoot, tmp_path, name, data):
    (tmp_path / name).write_bytes(data)

    read = report(surefoot("audit", name, "--json"))

    assert (read["conversations"], read["answers"], read["writes"], read["findings"]) == (
        1,
        1,
        1,
        [],
    )


def test_the_format_s_other_shapes_are_read(surefoot, tmp_path):
    older = [
        says("developer", [{"type": "text", "text": "A kettle costs $46.25."}]),
        ASKED,
        *calls("find_order", '{"order": ', {"error": "bad arguments"}),
        {"role": "assistant", "function_call": REFUND[0]["tool_calls"][0]["function"]},
        {"role": "function", "name": "refund", "content": "Error: declined"},
        GOOD[-1],
    ]
    (tmp_path / "a.jsonl").write_text(lines(older), encoding="utf-8")

    assert found(surefoot("audit", "a.jsonl", "--json")) == [("conversation 1", "not_done")]


def test_writes_can_be_named(surefoot, tmp_path):
    made = calls("zq", {"amount": 100}, "ok")
    (tmp_path / "a.json").write_text(json.dumps([ASKED, *made]))

    assert found(surefoot("audit", "a.json", "--json")) == []
    assert found(surefoot("audit", "a.json", "--json", "--write", "z*"))[0][1] == "unsourced"


def test_a_bad_line_is_named_and_the_rest_is_audited(surefoot, tmp_path):
    text = (
        lines(GOOD)
        + '{"messages": [\n'
        + lines([{"content": "Hi"}])
        + '{"messages": [], "writes": 7}\n'
        + lines(GOOD)
    )
    (tmp_path / "a.jsonl").write_text(text, encoding="utf-8")

    result = surefoot("audit", "a.jsonl")

    assert result.returncode == 1
    assert "Read 2 conversations" in result.stdout
    assert [line.split(" was")[0] for line in result.stderr.splitlines()] == [
        f"error: line {number}" for number in (2, 3, 4)
    ]
    assert "No such file" in sole_error(surefoot("audit", "missing.jsonl"))


def test_a_deployment_s_threads_are_audited_for_their_owner(surefoot, url):
    with get_sync_client(url=url, api_key=KEYS["bob"]) as client:
        thread = client.threads.create(graph_id="react-reliable")["thread_id"]
        client.threads.update_state(
            thread, {"messages": [ASKED, *BAD["not_done"]]}, as_node="agent"
        )

    bob, alice = (surefoot("audit", "--url", url, *as_user(u), "--json") for u in ("bob", "alice"))

    assert (f"thread {thread}", "not_done") in found(bob)
    assert thread not in alice.stdout


@pytest.mark.parametrize("arguments", ['{"order": ', "[1]"])
def test_check_answer_reads_the_same_format(arguments):
    assert check_answer([ASKED, *calls("refund", arguments, "Error: no"), GOOD[-1]]).should_retry
