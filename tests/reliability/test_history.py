from langchain_core.messages import AIMessage, HumanMessage, ToolMessage

from surefoot import repair_history
from tests.support import exchange

QUESTION = HumanMessage("q")


def test_a_sound_history_keeps_its_very_messages():
    messages = [QUESTION, *exchange("f", {}, "r"), AIMessage("a")]
    assert list(map(id, repair_history(messages))) == list(map(id, messages))


def test_a_missing_result_says_that_the_outcome_is_unknown():
    call, _ = exchange("f", {}, "r")
    _, _, result, _ = repair_history([QUESTION, call, QUESTION])
    assert (result.tool_call_id, result.status) == (call.tool_calls[0]["id"], "error")
    assert "unknown" in result.content


def test_a_late_result_moves_up_and_an_orphan_is_left_out():
    call, result = exchange("f", {}, "r")
    orphan = ToolMessage("lost", tool_call_id="nobody")
    assert repair_history([orphan, call, QUESTION, result, result]) == [call, result, QUESTION]


def test_a_reused_id_keeps_each_result_with_its_own_call():
    unanswered, _ = exchange("f", {"n": 0}, "", call_id="same")
    messages = [unanswered, *exchange("f", {"n": 1}, "one", call_id="same")]

    repaired = repair_history(messages)

    assert repaired[3].content == "one"
    assert repaired[3].tool_call_id == repaired[2].tool_calls[0]["id"] != "same"
    assert repair_history(repaired) == repaired == repair_history(messages)
    assert messages[1].tool_calls[0]["id"] == "same"


def test_a_malformed_call_is_replayed_with_a_valid_name_and_arguments():
    bad = {"name": "my tool", "args": "{oops", "id": "1", "error": None}
    reply, _ = repair_history([AIMessage("", invalid_tool_calls=[bad])])
    assert (reply.tool_calls[0]["name"], reply.tool_calls[0]["args"]) == ("my_tool", {})
    assert reply.invalid_tool_calls == []


def test_messages_may_be_dicts_and_empty_replies_are_left_out():
    messages = [{"role": "user", "content": "q"}, {"role": "assistant", "content": " "}]
    assert repair_history(messages) == [QUESTION]
