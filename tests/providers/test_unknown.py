"""What holds for a provider whose words we have never seen."""

import json
from functools import partial
from itertools import count

import pytest
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, AIMessageChunk
from langchain_core.outputs import ChatGeneration, ChatGenerationChunk, ChatResult
from langgraph.checkpoint.memory import InMemorySaver
from pydantic import BaseModel

from surefoot import ModelRequestError
from surefoot.testing import Call, Disconnect, HttpError, RawBody, Reply
from tests.providers.vendors import Compatible, Error, Refusal, Structured
from tests.support import (
    ALL_FEATURES,
    Thread,
    agent,
    answer,
    page,
    returning,
    size_of,
    weather,
    with_middleware,
)

OSLO = Call("weather", {"city": "Oslo"})
LONG = [("user", "word " * 200), ("assistant", "word " * 200)] * 10


class Forecast(BaseModel):
    """A forecast."""

    sky: str


class Homemade(BaseChatModel):
    """A client of no known class. Each reply is a text and a finish reason, which may be `None`."""

    replies: list
    requests: list

    @property
    def _llm_type(self):
        return "homemade"

    def _next(self, messages):
        self.requests.append(messages)
        text, reason = self.replies.pop(0) if len(self.replies) > 1 else self.replies[0]
        return {"content": text, "response_metadata": {"finishReason": reason} if reason else {}}

    def _generate(self, messages, stop=None, run_manager=None):
        return ChatResult(generations=[ChatGeneration(message=AIMessage(**self._next(messages)))])

    def _stream(self, messages, stop=None, run_manager=None):
        yield ChatGenerationChunk(message=AIMessageChunk(**self._next(messages)))


@pytest.fixture
def homemade(open_thread):
    def homemade(*replies, **options):
        model = Homemade(replies=list(replies), requests=[])
        return model, open_thread(agent([], model=model, **options))

    return homemade


@pytest.fixture(params=["loop", "middleware"])
def chat(request):
    """Opens a thread: a streamed one on our own loop, and one that is not on the middleware."""
    open_thread = partial(Thread, runner=None, streamed=request.param == "loop")

    def chat(server, tools=(weather,), **options):
        if request.param == "loop":
            return open_thread(agent(tools, model=server.client(), **options))
        options = {**ALL_FEATURES, "checkpointer": InMemorySaver(), **options}
        return open_thread(with_middleware(server.client(), tools, **options))

    return chat


@pytest.mark.parametrize(
    "reason", ["COMPLETE", "EndTurn", "FinishReason.STOP", "eot", "stopstop", None]
)
def test_the_common_words_for_success_and_no_word_at_all(homemade, reason):
    _, thread = homemade(("Hello.", reason))
    assert [thread.say("Hi")["stop_reason"] for _ in range(2)] == ["completed"] * 2


@pytest.mark.parametrize("reason", ["network_error", "incomplete", "pause_turn", "unstoppable"])
def test_an_unknown_finish_reason_is_never_completed(homemade, reason):
    _, thread = homemade(("Half of", reason))

    state = thread.say("Hi")

    assert (answer(state), state["stop_reason"]) == ("Half of", "truncated")
    assert reason in state["errors"][0]["message"]


def test_a_stream_without_a_reason_is_cut_if_the_model_has_given_reasons_before(homemade):
    _, thread = homemade(("Hello.", "stop"), ("Half of", None), ("Whole.", "stop"))
    thread.say("Hi")
    assert answer(thread.say("More")) == ("Whole." if thread.streamed else "Half of")


def test_a_client_without_tools_or_structured_output_still_gives_a_structure(homemade):
    replies = ["Grey.", '{"sky": 5}', '{"sky": "gr', 'Here: ```json\n{"sky": "grey"}\n```']
    model, thread = homemade(*((text, "stop") for text in replies), response_format=Forecast)

    assert thread.say("Sky?")["structured_response"] == Forecast(sky="grey")
    assert '"sky"' in model.requests[1][-1].text
    assert {message.type for request in model.requests for message in request} == {"human", "ai"}


@pytest.mark.parametrize(("vendor", "budget"), [("deepseek", None), ("compatible", 64_000)])
@pytest.mark.parametrize(
    "refusal",
    [
        HttpError(400, "Range of input length should be [1, 1500]"),
        HttpError(422, "Nein."),
        HttpError(500, "no user query found in messages"),
        Reply("It is", reasoning="", finish_reason="length"),
        Reply(""),
        HttpError(403, "The request is too large."),
        HttpError(429, "Request too large: limit 1500."),
        HttpError(502),
        Disconnect(),
    ],
    ids=["400", "422", "500", "length", "empty", "403", "429", "502", "dropped"],
)
def test_a_limit_that_is_stated_in_no_known_way_is_found_and_remembered(
    start, chat, vendor, budget, refusal
):
    server = start(vendor, otherwise="Hello.", rule=lambda r: r.tokens > 1500 and refusal)
    thread = chat(server, token_budget=budget)

    state = thread.send({"messages": [*LONG, ("user", "Hi")]})
    assert (answer(state), state["stop_reason"]) == ("Hello.", "completed")
    assert len(server.requests) <= 9

    assert [thread.say("word " * 200)["errors"] for _ in range(4)] == [[]] * 4
    assert server.requests[-1].tokens > 500


def test_a_guess_that_worked_by_chance_does_not_limit_the_thread_for_good(start, open_thread):
    server = start("deepseek", HttpError(400, "Nein."), otherwise="Hello.")
    thread = open_thread(agent(model=server.client(), token_budget=None))
    thread.send({"messages": [*LONG, ("user", "Hi")]})
    assert server.requests[-1].tokens < server.requests[0].tokens / 2 + 100

    thread.send({"messages": [*[("user", "Hi"), ("assistant", "Hello.")] * 40, ("user", "Hi")]})

    assert server.requests[-1].tokens > server.requests[0].tokens


@pytest.mark.parametrize("history", [[], LONG], ids=["short", "long"])
def test_an_outage_that_ends_during_the_guesses_teaches_nothing(start, chat, history):
    server = start("compatible", OSLO, *[HttpError(500)] * 6, otherwise="Cloudy.")
    thread = chat(server, prompt="Be brief.", token_budget=64_000)
    thread.send({"messages": [*history, ("user", "Weather?")]})

    thread.say("Sure?")

    assert server.requests[-1].extends(server.requests[1])


def test_a_guessed_size_clips_this_turn_s_results_and_keeps_its_calls(start, chat):
    pages = [Call("page", {"number": number, "words": 700}) for number in range(3)]
    server = start("deepseek", OSLO, *pages, "Read.")
    server.rule = lambda request: request.tokens > 2200 and HttpError(400, "Nein.")

    assert answer(chat(server, [weather, page], token_budget=64_000).say("Go.")) == "Read."
    assert "Oslo: 18 degrees" in server.requests[-1].text


def test_a_model_that_sees_no_images_gets_a_placeholder(start, chat):
    image = {"type": "image", "base64": "AAAA", "mime_type": "image/png"}
    server = start("compatible", Call("fetch"), "I cannot see it.")
    server.rule = lambda request: request.images and HttpError(404, "No endpoint takes images.")

    assert chat(server, [returning([image])]).say("Look.")["stop_reason"] == "completed"


def test_usage_in_every_chunk_is_no_sign_that_a_stream_has_ended(start, streamed_thread):
    usage = {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2}
    chunk = {"choices": [{"index": 0, "delta": {"content": "It has about"}}], "usage": usage}
    server = start("compatible", RawBody(f"data: {json.dumps(chunk)}\n\n"), "It has 3812.")
    assert answer(streamed_thread(agent(model=server.client())).say("Hi")) == "It has 3812."


def test_max_retries_in_a_caller_s_own_class_is_left_alone():
    class Counting(Homemade):
        max_retries: int = 3

        def _next(self, messages):
            return {"content": f"{self.max_retries} attempts."}

    graph = agent([], model=Counting(replies=[], requests=[]), checkpointer=None)
    assert answer(graph.invoke({"messages": "Hi"})) == "3 attempts."


def test_a_refusal_that_nothing_cures_takes_few_requests_and_teaches_nothing(start, chat):
    server = start("compatible", OSLO, "Cloudy.", otherwise=HttpError(400, "Nein."))
    thread = chat(server, prompt="Be brief.", token_budget=64_000)
    thread.send({"messages": [*LONG, ("user", "Weather?")]})
    accepted = server.requests[-1]

    with pytest.raises(ModelRequestError, match="Nein") as raised:
        thread.say("Hi")
    assert 3 < raised.value.attempts <= 12

    server.otherwise = "Hello."
    thread.say("Hi")
    assert server.requests[-1].extends(accepted)


def test_one_model_s_limit_is_not_put_on_its_fallback(start, open_thread):
    small = start("deepseek", otherwise=HttpError(400, "Nein."))
    large = start("compatible", "Hello.")
    graph = agent(model=small.client(), fallback_models=[large.client()], token_budget=64_000)

    open_thread(graph).send({"messages": [*LONG, ("user", "Hi")]})

    assert len(large.requests[0].messages) == len(LONG) + 1


@pytest.mark.parametrize("vendor", ["deepseek", "compatible", "anthropic"])
@pytest.mark.parametrize("status", [400, 403, 502])
def test_a_result_that_is_refused_costs_one_turn_at_most(start, chat, vendor, status):
    script = [OSLO, "Cloudy.", Call("fetch"), "Hello.", "Hello again."]
    server = start(
        vendor, *script, rule=lambda r: "poison" in r.text and HttpError(status, "Nein.")
    )
    thread = chat(server, [weather, returning("a poison page")])
    thread.say("Weather?")
    with pytest.raises(ModelRequestError, match="Nein"):
        thread.say("Fetch it.")

    assert thread.say("Hi")["stop_reason"] == "completed"
    assert thread.say("Hi")["errors"] == []
    assert "18 degrees" in server.requests[-1].text


def test_a_question_that_the_model_declines_does_not_end_every_later_turn(start, chat):
    server = start("gemini", otherwise=lambda r: Refusal() if "poison" in r.text else "Hello.")
    thread = chat(server)

    reasons = [thread.say(text)["stop_reason"] for text in ("Hi", "poison", "Hi", "Hi")]

    assert reasons == ["completed", "filtered", "completed", "completed"]
    assert len(server.requests) == 5


@pytest.mark.parametrize(
    "refuses",
    [
        lambda r: "system" in r.roles,
        lambda r: "tool" in r.roles,
        lambda r: any(len(m.get("tool_call_id", "123456789")) != 9 for m in r["messages"]),
        lambda r: any(m["role"] == "assistant" and "reasoning_content" in m for m in r["messages"]),
        lambda r: any(
            m["role"] == "assistant" and "reasoning_content" not in m for m in r["messages"]
        ),
        lambda r: "stream_options" in r,
    ],
    ids=["any system", "any result", "long ids", "reasoning", "no reasoning", "usage"],
)
def test_a_server_with_rules_of_its_own_is_answered_and_remembered(start, chat, refuses):
    def model(request):
        return "Cloudy." if "18 degrees" in request.messages[-1].text else OSLO

    server = start(Compatible, otherwise=model, rule=lambda r: refuses(r) and Error(400, "Nein."))
    thread = chat(server, prompt="Be brief.")

    first = thread.send({"messages": [("user", "Hi"), ("assistant", "Hello."), ("user", "Oslo?")]})
    second = thread.say("And now?")

    assert (answer(first), answer(second), second["errors"]) == ("Cloudy.", "Cloudy.", [])
    assert all(text in server.requests[-1].text for text in ("Be brief.", "Hello.", "Oslo?"))


def test_a_server_without_json_schemas_still_gives_a_structure(start, open_thread):
    server = start("compatible", "Grey.", Structured({"sky": "grey"}))
    server.rule = lambda r: (r.wants_json or r.forced_tool) and HttpError(400, "Nein.")
    graph = agent(model=server.client(), response_format=Forecast)
    thread = open_thread(graph)
    assert thread.say("Sky?")["structured_response"] == Forecast(sky="grey")

    server.add(OSLO, "Blue.", Structured({"sky": "blue"}))
    assert (thread.say("Now?")["errors"], "tool" in server.requests[-2].roles) == ([], True)


def test_a_structure_that_was_cut_off_is_asked_again(start, open_thread):
    cut = Reply('{"sky": "gr', finish_reason="length")
    server = start("gemini", "Grey.", cut, Structured({"sky": "grey"}))
    graph = agent(model=server.client(), response_format=Forecast.model_json_schema())
    assert open_thread(graph).say("Sky?")["structured_response"] == {"sky": "grey"}


def test_a_botched_call_that_the_server_reports_is_asked_again(start, chat):
    botched = Error(400, "Failed to call a function.", code="tool_use_failed")
    server = start("compatible", botched, OSLO, "Cloudy.")

    assert answer(chat(server).say("Weather?")) == "Cloudy."
    assert "could not be read" in server.requests[1].messages[-1].text


@pytest.mark.parametrize(
    "error",
    [
        Error(400, "The API key is invalid."),
        Error(400, "Access denied.", code="Arrearage"),
        Error(429, "Your account is suspended for insufficient balance."),
        HttpError(404, "No such model."),
    ],
    ids=repr,
)
def test_nothing_is_guessed_for_an_error_about_the_account(start, chat, error):
    with pytest.raises(ModelRequestError, match="after 1 attempt "):
        chat(start("compatible", error)).send({"messages": [*LONG, ("user", "Hi")]})


def test_labels_and_fillers_count_toward_the_budget(start, open_thread):
    numbers = count()
    server = start("compatible", otherwise=lambda r: "" if next(numbers) < 3 else "Hello.")
    history = [("assistant", "Hm."), ("assistant", "Hm."), ("system", "Be kind.")] * 60
    thread = open_thread(agent([page], model=server.client(), token_budget=2000))

    thread.send({"messages": [*history, ("user", "Hi")]})

    assert max(map(size_of, server.requests)) <= 1000
