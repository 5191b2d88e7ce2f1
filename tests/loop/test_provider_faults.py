"""A provider that fails: the run recovers, or names the cause, and the next turn works."""

import asyncio
import logging
import pickle
import traceback

import openai
import pytest
from langchain_deepseek import ChatDeepSeek

from surefoot import ErrorHandlingConfig, ModelRequestError, load_chat_model
from surefoot.testing import Call, Disconnect, HttpError, RawBody, Reply, ScriptedProvider, Stall
from tests.support import agent, answer, last, returning, roles, text_of, weather

pytestmark = pytest.mark.usefixtures("either_loop")

OSLO = Call("weather", {"city": "Oslo"})
HALF = "This answer is long enough for half of it to be streamed before the cut."


def handling(**fields):
    return ErrorHandlingConfig(**{"initial_delay": 0.001, **fields})


@pytest.mark.parametrize(
    ("fault", "category"),
    [
        *((HttpError(status), "transient") for status in (500, 502, 503, 504)),
        (HttpError(429), "rate_limit"),
        (HttpError(408), "timeout"),
        (Disconnect(), "transient"),
        (RawBody(""), "transient"),
        (RawBody("\n\n\n"), "transient"),
        (RawBody("<html>Bad gateway</html>"), "transient"),
        (RawBody("null"), "transient"),
        (RawBody('{"choices": []}'), "transient"),
        (RawBody('{"choices": null}'), "transient"),
        (RawBody('{"choices": [{"message": null}]}'), "transient"),
        (RawBody('{"error": {"message": "busy"}}'), "transient"),
        (RawBody('data: {"error": {"message": "busy"}}\n\n'), "transient"),
        (RawBody('data: {"choices": [{"del\n\n'), "transient"),
        (Reply(HALF, cut="close"), "transient"),
        (Reply(HALF, cut="reset"), "transient"),
        (Reply(HALF, finish_reason="insufficient_system_resource"), "transient"),
        (Reply(HALF, finish_reason="aborted"), "transient"),
    ],
    ids=repr,
)
def test_a_passing_fault_is_retried(provider, any_thread, fault, category):
    provider.add(fault, "Hello.")
    thread = any_thread(agent())

    state = thread.say("Hi")

    assert [message.content for message in state["messages"]] == ["Hi", "Hello."]
    assert [error["category"] for error in state["errors"]] == [category]
    assert [event["category"] for event in thread.events_of("retry")] == [category]
    assert thread.on_screen == ("Hello." if thread.streamed else "")


@pytest.mark.parametrize("keep_alive", [True, False])
def test_a_stall_ends_at_the_deadline_whatever_the_keep_alives(provider, any_thread, keep_alive):
    provider.add(Stall(keep_alive))
    provider.otherwise = "Hello."

    state = any_thread(agent(error_handling=handling(model_timeout=0.4))).say("Hi")

    assert answer(state) == "Hello."
    assert state["errors"][0]["category"] == "timeout"


def test_the_deadline_grows_with_each_timeout(provider, open_thread):
    provider.otherwise = Stall()
    thread = open_thread(agent(error_handling=handling(model_timeout=0.1, max_retries=2)))

    with pytest.raises(ModelRequestError, match=r"within 0\.225 s.*model_timeout") as raised:
        thread.say("Hi")

    assert (raised.value.category, raised.value.attempts) == ("timeout", 3)


def test_a_reply_that_missed_its_deadline_never_reaches_the_stream(provider, any_thread):
    provider.add(Reply("Too late.", delay=1.2), Reply("Hello.", delay=0.4))
    provider.otherwise = "Hello."
    thread = any_thread(agent(error_handling=handling(model_timeout=1)))

    assert answer(thread.say("Hi")) == "Hello."
    assert "Too late" not in thread.on_screen


@pytest.mark.parametrize(
    ("status", "remedy"),
    [
        (400, "settings"),
        (401, "API key"),
        (402, "balance"),
        (403, "may use"),
        (404, "name"),
        (422, "settings"),
    ],
)
def test_a_permanent_fault_raises_at_once_and_the_next_turn_works(
    provider, open_thread, status, remedy
):
    provider.add(OSLO, HttpError(status, "The real cause"), "Hello.")
    thread = open_thread(agent())

    with pytest.raises(ModelRequestError, match=f"The real cause.*{remedy}") as raised:
        thread.say("Weather?")

    error = pickle.loads(pickle.dumps(raised.value))
    assert (error.category, error.status, error.attempts) == ("permanent", status, 1)
    assert thread.state["messages"][-1].type == "tool"
    assert thread.state["stop_reason"] is None
    assert answer(thread.say("Hi")) == "Hello."


@pytest.mark.parametrize("make", [load_chat_model, lambda: ChatDeepSeek(model="deepseek-flash")])
def test_only_the_loop_retries_even_if_the_client_would(provider, open_thread, make):
    provider.otherwise = HttpError(503)

    with pytest.raises(ModelRequestError) as raised:
        open_thread(agent(model=make())).say("Hi")

    assert len(provider.requests) == raised.value.attempts == 4
    assert (raised.value.category, raised.value.status) == ("transient", 503)


@pytest.mark.parametrize(
    ("fields", "fault"),
    [
        ({"retry_transient": False}, HttpError(503)),
        ({"max_retries": 0}, HttpError(429)),
        ({"retry_timeouts": False}, HttpError(408)),
    ],
)
def test_retries_can_be_turned_off(provider, open_thread, fields, fault):
    provider.add(fault)
    with pytest.raises(ModelRequestError, match="after 1 attempt "):
        open_thread(agent(error_handling=handling(**fields))).say("Hi")


def test_without_error_handling_the_provider_s_own_error_is_raised(provider, open_thread):
    provider.add(HttpError(503))
    with pytest.raises(openai.InternalServerError):
        open_thread(agent(error_handling=None)).say("Hi")


def test_retry_after_sets_the_delay(provider, open_thread):
    provider.add(HttpError(429, retry_after=0.2), "Hello.")
    thread = open_thread(agent())
    thread.say("Hi")
    assert 0.2 <= thread.events_of("retry")[0]["delay"] <= 0.25


def test_a_fallback_takes_over_for_the_rest_of_the_turn(provider, open_thread):
    provider.add(HttpError(503), HttpError(503), OSLO, "Cloudy.", "Hello.")
    graph = agent(
        error_handling=handling(max_retries=1), fallback_models=["deepseek:deepseek-v4-pro"]
    )
    thread = open_thread(graph)

    assert answer(thread.say("Weather?")) == "Cloudy."
    thread.say("Hi")

    assert [r["model"].split("-")[-1] for r in provider.requests] == [
        "flash",
        "flash",
        "pro",
        "pro",
        "flash",
    ]
    assert thread.events_of("fallback") == [
        {"type": "fallback", "failed": "deepseek-flash", "model": "deepseek-v4-pro"}
    ]


def test_when_every_model_fails_the_error_counts_all_attempts(provider, open_thread):
    provider.add(HttpError(402))
    with ScriptedProvider(HttpError(401)) as other:
        graph = agent(fallback_models=[load_chat_model(base_url=other.url)])
        with pytest.raises(ModelRequestError, match="after 2 attempts"):
            open_thread(graph).say("Hi")


@pytest.mark.parametrize("make", [load_chat_model, lambda: ChatDeepSeek(model="deepseek-flash")])
def test_reasoning_is_passed_back(provider, any_thread, make):
    provider.add(Reply(calls=[OSLO], reasoning="Look it up."), "Cloudy.")
    history = [("user", "Hi"), ("assistant", "Hello."), ("user", "Weather?")]

    any_thread(agent(model=make().bind_tools([weather]))).send({"messages": history})

    replies = [m for m in provider.requests[1]["messages"] if m["role"] == "assistant"]
    assert [reply["reasoning_content"] for reply in replies] == ["", "Look it up."]


def test_a_result_that_moderation_refuses_is_withheld_from_then_on(provider, open_thread):
    provider.banned = ["forbidden"]
    provider.add(OSLO, Call("fetch"), "I could not read the page.", "Hello.")
    thread = open_thread(agent([weather, returning("a forbidden page")]))

    thread.say("Look.")
    state = thread.say("Hi")

    assert provider.rejections == ["Content Exists Risk"]
    assert "Withheld" in text_of(provider.requests[-1])
    assert "18 degrees" in text_of(provider.requests[-1])
    assert "a forbidden page" in [message.content for message in state["messages"]]


def test_a_question_that_moderation_refuses_does_not_break_the_thread(provider, open_thread):
    provider.banned = ["forbidden"]
    provider.add(OSLO, "Cloudy.", "Hello.")
    thread = open_thread(agent())
    thread.say("Weather?")

    with pytest.raises(ModelRequestError, match="content filter"):
        thread.say("Something forbidden")

    assert answer(thread.say("Hi")) == "Hello."
    assert "18 degrees" in text_of(provider.requests[-1])


def test_a_provider_that_wants_one_system_message_gets_the_note_in_the_last_message(
    provider, open_thread
):
    provider.add("", HttpError(400, "System message must be at the beginning."), "Hello.")

    open_thread(agent(prompt="Be brief.")).say("Hi")

    assert "empty" in last(provider.requests[1])["content"]
    assert roles(provider.requests[2]) == ["system", "user"]
    assert "empty" in last(provider.requests[2])["content"]


def test_a_key_that_the_provider_echoes_goes_nowhere(provider, open_thread, caplog):
    provider.api_key = key = "an0ther-shape-of-key"
    provider.add(HttpError(503, f"busy for {key}"), "Hello.", HttpError(401, f"bad key {key}"))
    thread = open_thread(agent(model=load_chat_model(api_key=key)))

    with caplog.at_level(logging.INFO):
        state = thread.say("Hi")
        with pytest.raises(ModelRequestError) as raised:
            thread.say("Hi")

    printed = "".join(traceback.format_exception(raised.value))
    assert "bad key [redacted]" in printed
    assert key not in f"{state} {thread.events} {caplog.text} {printed}"


@pytest.mark.parametrize(
    "fault", [Stall(), HttpError(503, retry_after=50)], ids=["call", "backoff"]
)
async def test_cancellation_passes_through(provider, fault):
    arrived, loop = asyncio.Event(), asyncio.get_running_loop()
    provider.add(lambda _: loop.call_soon_threadsafe(arrived.set) and fault)
    run = asyncio.create_task(agent(checkpointer=None).ainvoke({"messages": "Hi"}))
    await arrived.wait()
    await asyncio.sleep(0.1)

    run.cancel()

    with pytest.raises(asyncio.CancelledError):
        await run
    assert len(provider.requests) == 1


def test_guidance_that_moderation_refuses_is_left_out(provider, open_thread):
    provider.banned = ["forbidden"]
    provider.add(OSLO, "A forbidden 31 degrees.", "Cloudy.")
    assert answer(open_thread(agent()).say("Weather?")) == "Cloudy."


def test_an_attachment_that_the_model_refuses_does_not_break_the_thread(provider, open_thread):
    provider.otherwise = lambda r: (
        HttpError(400, "No images") if "image_url" in text_of(r) else "Hello."
    )
    thread = open_thread(agent())

    with pytest.raises(ModelRequestError, match="No images"):
        thread.say([{"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}])

    assert answer(thread.say("Hi")) == "Hello."


def test_a_client_inside_with_fallbacks_is_corrected_too(provider, open_thread):
    model = ChatDeepSeek(model="deepseek-flash").bind_tools([weather])
    provider.add(OSLO, HttpError(503), HttpError(503), "Cloudy.")

    state = open_thread(agent(model=model.with_fallbacks([model]), max_steps=2)).say("Weather?")

    assert (answer(state), len(state["errors"])) == ("Cloudy.", 1)
    assert "tools" not in provider.requests[-1]
