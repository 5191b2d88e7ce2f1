import json
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from langchain_core.messages import (
    AIMessage,
    HumanMessage,
    SystemMessage,
    ToolMessage,
    convert_to_openai_messages,
)

from surefoot import TokenBudgetConfig, count_tokens, fit_to_budget
from surefoot.testing.rules import violations
from tests.support import exchange, weather


def chat(turns, words=100):
    return [
        message
        for n in range(turns)
        for message in (
            HumanMessage(f"q{n}"),
            *exchange("f", {"n": n}, "abc " * words),
            AIMessage(f"a{n}"),
        )
    ]


def config(max_tokens, **fields):
    return TokenBudgetConfig(max_tokens=max_tokens, reserve_for_output=0, **fields)


def test_what_fits_is_returned_as_it_is():
    messages = [SystemMessage("Hi"), *chat(1, words=800)]
    assert fit_to_budget(messages, config(1000)) == messages


def test_a_cut_opens_on_a_question_and_leaves_room_to_grow():
    messages = [*chat(8), HumanMessage("now")]

    fitted = fit_to_budget(messages, config(1000))

    assert fitted == messages[-len(fitted) :]
    assert fitted[0].type == "human"
    assert 300 < count_tokens(fitted) < 700


def test_the_cut_stays_put_while_the_conversation_grows():
    messages = chat(40)
    openings = [fit_to_budget(messages[:end], config(2000))[0].content for end in range(1, 160, 4)]
    assert 3 <= len(set(openings)) <= 6


def test_masking_drops_nothing_until_every_old_result_is_a_stub():
    messages, budget = chat(60, words=300), config(2000, strategy="mask")
    requests = [fit_to_budget(messages[:end], budget) for end in range(3, 240, 4)]

    first_cut = next(at for at, request in enumerate(requests) if request[0].content != "q0")
    *stubs, latest = (m.content for m in requests[first_cut] if m.type == "tool")
    assert first_cut > 15
    assert (set(stubs), latest) == ({"[f ran. Result omitted]"}, "abc " * 300)
    assert sum(later[: len(earlier)] != earlier for earlier, later in pairwise(requests)) < 25


def test_a_stub_keeps_the_ids_of_a_record():
    record = {"id": "W9810810", "note": "abc " * 500, "total": 135.24, "mail": "bo@example.org"}
    messages = [HumanMessage("q"), *exchange("f", {}, json.dumps(record)), *chat(2, words=300)]

    stub = fit_to_budget(messages, config(1100, strategy="mask"))[2].content

    assert stub == "[f ran. Result omitted. Among its values: W9810810 135.24 bo@example.org]"


def test_a_stub_keeps_the_ids_of_plain_text():
    text = "Booked as R-7745 for 135.24 by book_seat. 订单A3310已确认。" + "abc " * 500
    messages = [HumanMessage("q"), *exchange("f", {}, text), *chat(2, words=300)]

    stub = fit_to_budget(messages, config(1100, strategy="mask"))[2].content

    assert stub == "[f ran. Result omitted. Among its values: R-7745 135.24 book_seat A3310]"


def test_trim_middle_keeps_the_opening_exchange():
    fitted = fit_to_budget(chat(20), config(1000, strategy="trim_middle"))
    assert [message.content for message in (*fitted[:2], fitted[-1])] == ["q0", "a0", "a19"]
    assert len(fitted) < 30


@pytest.mark.parametrize("preserve", [True, False])
def test_system_messages_anywhere_are_kept_on_request(preserve):
    messages = [SystemMessage("one"), *chat(2), SystemMessage("two"), *chat(20)]
    fitted = fit_to_budget(messages, config(1000, preserve_system=preserve))
    assert [m.content for m in fitted if m.type == "system"] == ["one", "two"] * preserve


def test_recent_messages_are_clipped_rather_than_dropped():
    fitted = fit_to_budget(chat(10, words=400), config(1000, preserve_recent=16))
    assert len(fitted) == 16
    assert "clipped" in fitted[-2].content


def test_a_clipped_result_keeps_both_ends():
    messages = [HumanMessage("q"), *exchange("f", {}, f"START {'x' * 90_000} END")]
    clipped = fit_to_budget(messages, config(1000))[-1].content
    assert (clipped[:5], clipped[-3:]) == ("START", "END")
    assert "of 90010 characters clipped" in clipped


def test_tool_schemas_and_the_reserve_take_their_share():
    question = [HumanMessage("abc " * 480)]
    assert fit_to_budget(question, config(500)) == question
    with pytest.raises(ValueError, match="allows 500"):
        fit_to_budget(question, config(500), tools=[weather])
    with pytest.raises(ValueError, match="allows 400"):
        fit_to_budget(question, TokenBudgetConfig(max_tokens=500, reserve_for_output=100))


def test_a_reserve_that_leaves_no_room_is_refused_unless_it_is_the_default():
    assert TokenBudgetConfig(max_tokens=600).input_limit == 300
    with pytest.raises(ValueError, match="must be less than"):
        TokenBudgetConfig(max_tokens=600, reserve_for_output=600)


texts = st.builds(str.__mul__, st.sampled_from(["word ", "体重", "7", " "]), st.integers(0, 1500))
ids = st.sampled_from(["a", "b", "c", ""])
calls = st.lists(
    st.builds(lambda id, text: {"name": "f", "args": {"x": text}, "id": id}, ids, texts), max_size=3
)
any_message = st.one_of(
    st.builds(HumanMessage, texts),
    st.builds(SystemMessage, texts),
    st.builds(ToolMessage, texts, tool_call_id=ids),
    st.builds(
        AIMessage,
        texts,
        tool_calls=calls,
        additional_kwargs=st.fixed_dictionaries({"reasoning_content": texts}),
    ),
)


@settings(derandomize=True, deadline=None, max_examples=150, database=None)
@given(
    st.lists(any_message, max_size=12),
    st.lists(any_message.filter(lambda message: message.type != "human"), max_size=12),
    st.builds(
        config,
        st.integers(30, 4000),
        strategy=st.sampled_from(["trim_oldest", "trim_middle", "mask"]),
        preserve_system=st.booleans(),
        preserve_recent=st.integers(0, 8),
    ),
)
def test_any_history_fits_is_valid_and_keeps_the_question(before, after, budget):
    question = HumanMessage("The question?")

    fitted = fit_to_budget([HumanMessage("Hi"), *before, question, *after], budget)

    assert count_tokens(fitted) <= budget.max_tokens
    assert question in fitted
    request = {"messages": convert_to_openai_messages(fitted), "thinking": {"type": "disabled"}}
    assert list(violations(request)) == []
