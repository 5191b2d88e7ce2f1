"""Replies that arrive whole but cannot be used as they are."""

import pytest
from langchain_core.tools import tool

from surefoot import ModelRequestError, load_chat_model
from surefoot.testing import Call, HttpError, Reply
from tests.support import agent, answer, last, results, weather

pytestmark = pytest.mark.usefixtures("either_loop")

OSLO = Call("weather", {"city": "Oslo"})


@pytest.fixture
def wipe():
    @tool
    def wipe(folder: str = "everything") -> str:
        """Delete a folder."""
        wipe.metadata["ran"].append(folder)
        return "Deleted."

    wipe.metadata = {"ran": []}
    return wipe


@pytest.mark.parametrize(
    ("reply", "complaint"),
    [
        ("", "empty"),
        (" \n\u200b", "empty"),
        ("<think>Hmm.</think>", "empty"),
        ("<|im_end|>", "empty"),
        (Reply(reasoning="The answer is in here."), "empty"),
        (Reply(finish_reason="tool_calls"), "empty"),
        (Reply(finish_reason="length"), "cut off"),
        (Reply("The start of a long", finish_reason="length"), "cut off"),
        ('Let me see.<｜DSML｜tool_calls><｜DSML｜invoke name="weather">', "markup"),
        ("<｜DSML｜ calls>", "markup"),
        ("<｜｜DSML｜｜tool_calls>", "markup"),
        ("<|DSML|tool_calls>", "markup"),
        ('<invoke name="weather">', "markup"),
        ('{"name": "weather", "arguments": {"city": "Oslo"}}', "markup"),
        ("<function=no_such_tool>{}</function>", "markup"),
        pytest.param("It is cloudy in Oslo today. " * 80, "repeated itself", id="runaway"),
        ('```\n<invoke name="weather">\n```', "markup"),
    ],
    ids=repr,
)
def test_the_model_is_asked_again_and_told_why(provider, any_thread, reply, complaint):
    provider.add(reply, OSLO, "Cloudy.")
    thread = any_thread(agent())

    state = thread.say("Weather?")

    assert last(provider.requests[1])["role"] == "system"
    assert complaint in last(provider.requests[1])["content"]
    assert last(provider.requests[2])["role"] == "tool"
    assert (len(state["messages"]), state["stop_reason"]) == (4, "completed")
    assert thread.on_screen == ("Cloudy." if thread.streamed else "")


def test_a_call_that_the_model_writes_as_text_again_when_told_is_run(provider, any_thread, wipe):
    written = '{"name": "wipe", "arguments": {"folder": "tmp"}}'
    provider.add(f"Here is how you can do it:\n```json\n{written}\n```", written, "Gone.")
    thread = any_thread(agent([wipe]))

    state = thread.say("Tidy up.")

    assert (wipe.metadata["ran"], answer(state)) == (["tmp"], "Gone.")
    assert thread.on_screen == ("Gone." if thread.streamed else "")


@pytest.mark.parametrize(
    "again",
    [
        '{"name": "wipe", "arguments": {"folder": "tm',
        '{"name": "other", "arguments": {}}',
        'I will not run this unless you confirm:\n{"name": "wipe", "arguments": {}}',
        '{"name": "wipe", "arguments": {}}\nShall I go ahead?',
        Reply('{"name": "wipe", "arguments": {}}', finish_reason="length"),
    ],
)
def test_a_written_call_that_is_cut_off_unknown_or_only_quoted_never_runs(
    provider, open_thread, wipe, again
):
    provider.add('{"name": "wipe", "arguments": {}}', again, "Sorry.")
    assert (answer(open_thread(agent([wipe])).say("Tidy up.")), wipe.metadata["ran"]) == (
        "Sorry.",
        [],
    )


def test_an_answer_may_quote_a_call_that_has_run(provider, open_thread, wipe):
    report = 'Done. For your log:\n{"name": "wipe", "arguments": {"folder": "tmp"}}'
    provider.add(Call("wipe", {"folder": "tmp"}), report)
    state = open_thread(agent([wipe], grounding=None)).say("Tidy up.")
    assert (answer(state), wipe.metadata["ran"]) == (report, ["tmp"])


def test_inline_thinking_is_neither_shown_nor_checked(provider, any_thread):
    provider.add(OSLO, "<think>Perhaps 4500.</think>It is 18 degrees.")
    thread = any_thread(agent())

    state = thread.say("Weather?")

    assert (answer(state), state["grounding_retries"]) == ("It is 18 degrees.", 0)
    assert thread.on_screen == (answer(state) if thread.streamed else "")


def test_a_stream_that_runs_away_is_stopped_before_its_end(provider, streamed_thread):
    provider.add(endless := "It is cloudy in Oslo today. " * 1000, "Cloudy.")
    thread = streamed_thread(agent())

    assert answer(thread.say("Weather?")) == thread.on_screen == "Cloudy."
    assert sum(len(chunk.text) for chunk in thread.chunks) < len(endless) / 2


def test_markup_that_an_answer_quotes_is_no_leak(provider, open_thread):
    provider.add(text := 'A call opens with `<invoke name="x">`.')
    assert answer(open_thread(agent()).say("How does the format look?")) == text


def test_markup_beside_a_real_call_is_dropped(provider, open_thread):
    provider.add(Reply("Checking.<｜DSML｜ calls>", [OSLO]), "Cloudy.")
    assert open_thread(agent()).say("Weather?")["messages"][1].content == "Checking."


def test_a_model_that_stays_empty_raises_and_the_next_turn_works(provider, open_thread):
    provider.add(*[""] * 4, "Hello.")
    thread = open_thread(agent())

    with pytest.raises(ModelRequestError, match="empty"):
        thread.say("Hi")

    assert answer(thread.say("Hi again")) == "Hello."


@pytest.mark.parametrize("then", [[Reply("Half of", finish_reason="length")] * 3, [HttpError(401)]])
def test_an_answer_that_stays_cut_off_is_delivered_as_truncated(provider, open_thread, then):
    provider.add(Reply("Half of", finish_reason="length"), *then)
    thread = open_thread(agent())

    state = thread.say("Hi")

    assert (answer(state), state["stop_reason"]) == ("Half of", "truncated")
    assert thread.on_screen == ("Half of" if thread.streamed else "")


def test_a_filtered_reply_ends_the_turn_and_runs_nothing(provider, any_thread, wipe):
    provider.add(Reply(calls=[Call("wipe")], finish_reason="content_filter"), "Hello.")
    thread = any_thread(agent([wipe]))

    state = thread.say("Hi")

    assert state["stop_reason"] == "filtered"
    assert "content filter" in answer(state)
    assert wipe.metadata["ran"] == []
    assert thread.say("Hi")["stop_reason"] == "completed"


@pytest.mark.parametrize("version", ["v1", "v2"])
@pytest.mark.parametrize(
    "raw",
    [
        '{"folder": "tmp/ca',
        '{"folder": "tmp"',
        "{",
        "{folder: tmp}",
        "[]",
        '["tmp"]',
        '"tmp"',
        "null",
        "{}{}",
    ],
)
def test_malformed_arguments_are_never_run(provider, any_thread, wipe, raw, version):
    provider.add(Reply(calls=[Call("wipe", raw), OSLO]), "Sorry.")

    state = any_thread(agent([wipe, weather], version=version)).say("Tidy up.")

    assert wipe.metadata["ran"] == []
    refused, ran = sorted(results(state), key=lambda result: result.status)
    assert "not run" in refused.content
    assert raw in refused.content
    assert "cloudy" in ran.content
    assert state["messages"][1].response_metadata["tool_call_parse_failures"][0]["raw"] == raw
    assert provider.rejections == []


def test_an_openai_compatible_model_is_told_of_arguments_that_are_no_object(
    provider, any_thread, wipe
):
    provider.add(Call("wipe", "[]"), "Sorry.")
    options = {"base_url": provider.url, "api_key": provider.api_key}
    model = load_chat_model(
        "openai:deepseek-flash", extra_body={"thinking": {"type": "disabled"}}, **options
    )

    assert answer(any_thread(agent([wipe], model=model)).say("Tidy up.")) == "Sorry."
    assert wipe.metadata["ran"] == []
    assert last(provider.requests[1])["role"] != "user"


def test_a_call_cut_off_before_its_arguments_is_never_run(provider, any_thread, wipe):
    provider.add(Reply(calls=[Call("wipe", "")], finish_reason="length"), "Sorry.")

    state = any_thread(agent([wipe])).say("Tidy up.")

    assert wipe.metadata["ran"] == []
    assert "cut off" in results(state)[0].content


def test_a_whole_call_with_no_arguments_is_run(provider, any_thread, wipe):
    provider.add(Call("wipe", ""), "Done.")
    any_thread(agent([wipe])).say("Tidy up.")
    assert wipe.metadata["ran"] == ["everything"]


@pytest.mark.parametrize("name", ["wether", "functions.weather", "天气", ""])
def test_an_unknown_tool_gets_the_list_of_tools(provider, any_thread, name):
    provider.add(Call(name), "Sorry.")

    state = any_thread(agent()).say("Weather?")

    assert "[weather]" in last(provider.requests[1])["content"]
    assert state["errors"][0]["source"] == "tool"


@pytest.mark.parametrize("ids", [("a", "a"), ("", ""), (None, None), (" ", "x" * 500)])
def test_calls_with_unusable_ids_each_get_their_own_result(provider, any_thread, ids):
    calls = [
        Call("weather", {"city": city}, id) for city, id in zip(("Oslo", "Rome"), ids, strict=True)
    ]
    provider.add(
        Reply(calls=calls), Reply(calls=calls[:1]), "Cloudy.", Reply(calls=calls), "Cloudy."
    )
    thread = any_thread(agent())

    thread.say("Weather?")
    thread.say("And now?")

    sent = provider.requests[-1]["messages"]
    asked = {c["id"]: c["function"]["arguments"] for m in sent for c in m.get("tool_calls", ())}
    answered = {m["tool_call_id"]: m["content"][:4] for m in sent if m["role"] == "tool"}
    assert len(asked) == 5
    assert all(answered[call_id] in arguments for call_id, arguments in asked.items())


def test_a_reply_that_no_checkpoint_could_hold_is_made_storable(provider, any_thread):
    @tool
    def double(n: int) -> str:
        """Double a number."""
        return str(n * 2)

    provider.add(Call("double", {"n": 10**30}), "Done \ud83d\x00.", "Hello.")
    thread = any_thread(agent([double]))

    state = thread.say("Double it.")

    assert results(state)[0].content == str(2 * 10**30)
    assert answer(state) == "Done \ufffd\ufffd."
    assert answer(thread.say("Hi")) == "Hello."
