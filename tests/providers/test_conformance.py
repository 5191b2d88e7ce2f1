"""One suite for every profile: the vendor's real client, against a stand-in with its rules."""

from itertools import pairwise, permutations, product

import pytest
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from pydantic import BaseModel

from surefoot import ErrorHandlingConfig, ModelRequestError, TokenBudgetConfig
from surefoot.testing import Call, Reply
from tests.providers.vendors import (
    VARIANTS,
    VENDORS,
    Failure,
    Refusal,
    StreamError,
    Structured,
)
from tests.support import ALL_FEATURES, agent, page, weather, with_middleware

OSLO, ROME = Call("weather", {"city": "Oslo"}), Call("weather", {"city": "Rome"})
HALF = "This answer is long enough for half of it to be streamed before the cut."
NO_RETRIES = ErrorHandlingConfig(max_retries=0)
PNG = (
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJg"
    "gg=="
)
CALLERS = ("sync", "async-streamed")
# These refuse something that nobody can know of in advance, once in a thread.
LEARNED = ("groq", "kimi", "mistral")


def on(names):
    return pytest.mark.parametrize(
        ("vendor", "caller"), list(product(names, CALLERS)), indirect=True
    )


every_vendor = on(VENDORS)
# A template's rules are the same whether or not the reply is streamed, so once is enough for them.
every_variant = pytest.mark.parametrize(
    ("vendor", "caller"),
    [
        *product(VENDORS, CALLERS),
        *((name, CALLERS[name == "no-finish-reason"]) for name in VARIANTS),
    ],
    indirect=True,
)


class Forecast(BaseModel):
    """A forecast."""

    sky: str


@pytest.fixture
def vendor(request, start):
    return start(request.param)


@pytest.fixture
def chat(vendor, caller):
    """Opens a thread on the stock client."""

    def chat(tools=(weather,), **options):
        return caller(agent(tools, model=vendor.client(), **{"prompt": "Be brief.", **options}))

    return chat


def accepted(vendor):
    assert len(vendor.rejections) <= (vendor.name in LEARNED), vendor.rejections
    return [request for request in vendor.requests if not request.rejection]


@every_variant
def test_an_answer_and_a_tool_round(vendor, chat):
    vendor.add("Hello.", Reply("Checking.", [OSLO, ROME]), "Cloudy.", "Yes.")
    thread = chat()

    states = [thread.say(text) for text in ("Hi", "Weather?", "Sure?")]

    assert [state["messages"][-1].text for state in states] == ["Hello.", "Cloudy.", "Yes."]
    assert {state["stop_reason"] for state in states} == {"completed"}
    assert states[1]["usage"]["model_calls"] == 2
    requests = accepted(vendor)
    assert "Rome: 18 degrees" in requests[-1].text
    assert all(later.extends(earlier) for earlier, later in pairwise(requests))
    reports_no_cache = vendor.name in ("qwen3", "groq") or "llama" in vendor.name
    assert states[2]["usage"]["cached_tokens"] > 0 or reports_no_cache


@every_variant
@pytest.mark.parametrize("prompt", ["Be brief.", None])
def test_a_note_reaches_the_model_and_keeps_the_prefix(vendor, chat, prompt):
    vendor.add("", OSLO, "It is 31 degrees.", "It is 18 degrees.", "Yes.")
    thread = chat(prompt=prompt)

    assert thread.say("Weather?")["stop_reason"] == "completed"
    assert thread.say("Sure?")["stop_reason"] == "completed"

    first, told_of_empty, drafted, told_of_draft, later = accepted(vendor)
    assert "was empty" in told_of_empty.messages[-1].text
    assert "31 degrees" in told_of_draft.messages[-1].text
    assert told_of_empty.extends(first)
    assert told_of_draft.extends(drafted)
    assert "31 degrees" not in later.text


@every_variant
def test_a_trimmed_and_summarized_thread(vendor, chat):
    def reader(request):
        if not request.tools:
            return "SUMMARY OF EARLIER PAGES"
        return "Read." if request.roles[-1] == "tool" else Call("page", {"number": 1})

    vendor.otherwise = reader
    thread = chat([page], token_budget=TokenBudgetConfig(1200, 0, "summarize"))

    assert {thread.say(f"Read {n}")["stop_reason"] for n in range(6)} == {"completed"}

    assert thread.events_of("trim")
    assert "SUMMARY OF" in accepted(vendor)[-1].text
    assert "Read 0" not in vendor.requests[-1].text


@every_variant
def test_the_last_call_cannot_call_a_tool(vendor, chat):
    vendor.otherwise = lambda request: OSLO if request.tools_callable else "Best so far."
    thread = chat(max_steps=2)

    states = [thread.say("Weather?"), thread.say("And now?")]

    assert {(s["messages"][-1].text, s["stop_reason"]) for s in states} == {
        ("Best so far.", "step_limit")
    }
    before, last = accepted(vendor)[:2]
    assert "has to end now" in last.messages[-1].text
    assert "18 degrees" in last.text
    assert last.extends(before) or not last.tools


@every_vendor
def test_the_middleware_makes_its_last_call_too(vendor, caller):
    vendor.otherwise = lambda request: OSLO if request.tools_callable else "Best so far."
    options = {**ALL_FEATURES, "max_steps": 2, "checkpointer": InMemorySaver()}

    state = caller(with_middleware(vendor.client(), [weather], **options)).say("Weather?")

    assert (state["messages"][-1].text, len(accepted(vendor))) == ("Best so far.", 2)


@every_variant
def test_structured_output(vendor, chat):
    vendor.add(OSLO, "Cloudy.", Structured({"sky": "grey"}), "Yes.", Structured({"sky": "blue"}))
    thread = chat(response_format=Forecast)

    responses = [thread.say(text)["structured_response"] for text in ("Weather?", "Sure?")]

    assert responses == [Forecast(sky="grey"), Forecast(sky="blue")]
    assert len(accepted(vendor)) == 5


@every_vendor
@pytest.mark.parametrize(
    "fault",
    [
        Reply(HALF, cut="close"),
        Reply(HALF, cut="reset"),
        Reply(HALF, finish_reason="network_error"),
        Reply(HALF, finish_reason="length"),
        StreamError(HALF),
        Failure("overloaded"),
        Failure("rate_limit"),
    ],
    ids=["ends", "reset", "unknown reason", "length", "error within", "overload", "rate limit"],
)
def test_half_an_answer_or_none_is_asked_again(vendor, chat, fault):
    vendor.add(fault, "Hello.")
    thread = chat()

    state = thread.say("Hi")

    assert [message.text for message in state["messages"]] == ["Hi", "Hello."]
    assert (state["stop_reason"], len(state["errors"])) == ("completed", 1)
    assert state["errors"][0]["category"] != "permanent"
    assert thread.on_screen == ("Hello." if thread.streamed else "")


@every_vendor
def test_arguments_that_were_cut_off_never_run(vendor, chat):
    ran = []
    pay = tool("pay", description="Pay.")(lambda account="main": ran.append(account))
    vendor.add(Reply(calls=[Call("pay", '{"account": "sav')], finish_reason="length"), "Sorry.")

    assert chat([pay]).say("Pay.")["messages"][-1].text == "Sorry."
    assert (ran, len(accepted(vendor))) == ([], 2)


@every_vendor
def test_an_overflow_shrinks_the_request_and_the_next_turn_fits_at_once(start, vendor, chat):
    vendor.otherwise = "Hello."
    vendor.rule = lambda request: request.tokens > 1500 and Failure("overflow")
    history = [("user", "word " * 200), ("assistant", "word " * 200)] * 10
    thread = chat(token_budget=None)

    assert thread.send({"messages": [*history, ("user", "Hi")]})["stop_reason"] == "completed"
    assert (thread.say("Hi")["errors"], len(vendor.rejections)) == ([], 1)


@every_variant
@pytest.mark.parametrize("before", [[], [OSLO]], ids=["at once", "after a tool"])
def test_a_failed_turn_and_then_the_next(vendor, chat, before):
    vendor.add(*before, Failure("overloaded"), OSLO, "Cloudy.")
    thread = chat(error_handling=NO_RETRIES)
    with pytest.raises(ModelRequestError):
        thread.say("Weather?")

    assert thread.say("Try again.")["messages"][-1].text == "Cloudy."
    assert "Weather?" in vendor.requests[-1].text
    assert not vendor.rejections or vendor.name in LEARNED


@every_vendor
@pytest.mark.parametrize(("fault", "remedy"), [("bad_key", "API key"), ("quota", "balance")])
def test_a_bad_key_or_a_spent_quota_fails_at_once(vendor, chat, fault, remedy):
    vendor.add(OSLO, Failure(fault))
    with pytest.raises(ModelRequestError, match=f"(?s)after 1 attempt .*permanent.*{remedy}"):
        chat().say("Weather?")


@on(sorted(VENDORS.keys() - {"ollama"}))
def test_a_refusal_is_named_and_not_asked_again(vendor, chat):
    vendor.add(Refusal(), "Hello.")
    thread = chat()

    state = thread.say("Hi")

    assert (state["stop_reason"], len(vendor.requests)) == ("filtered", 1)
    assert "empty" not in state["errors"][0]["message"]
    assert thread.say("Hi again")["stop_reason"] == "completed"


@on(["anthropic", "gemini", "openai-chat"])
def test_the_delay_that_a_rate_limit_asks_for_is_kept(vendor, chat):
    vendor.add(Failure("rate_limit", retry_after=0.05), "Hello.")
    thread = chat()
    thread.say("Hi")
    assert 0.05 <= thread.events_of("retry")[0]["delay"] <= 0.07


@on(sorted(VENDORS.keys() - {"deepseek"}))
def test_the_model_sees_the_image_that_a_tool_returns(vendor, chat):
    image = {"type": "image", "base64": PNG, "mime_type": "image/png"}
    camera = tool("camera", description="Look.")(lambda: [{"type": "text", "text": "Now:"}, image])
    vendor.add(Reply(calls=[Call("camera"), OSLO]), "A dot.", "Yes.")
    thread = chat([camera, weather])

    thread.say("Look.")
    thread.say("Sure?")

    assert [request.images for request in accepted(vendor)] == [0, 1, 1]


@pytest.mark.parametrize(
    ("first", "second", "caller"),
    # The thread goes there and back, so each direction is tried both streamed and not.
    [(one, other, CALLERS[one < other]) for one, other in permutations(VENDORS, 2)],
    indirect=["caller"],
)
def test_a_thread_moves_to_a_fallback_in_mid_turn_and_back(start, caller, first, second):
    one = start(first, Reply("Checking.", [OSLO, ROME]), Failure("overloaded"), OSLO, "Yes.")
    model = one.client()
    other = start(second, ROME, "Cloudy.")
    options = {"fallback_models": [other.client()], "error_handling": NO_RETRIES}
    thread = caller(agent(model=model, prompt="Be brief.", **options))

    states = [thread.say("Weather?"), thread.say("Sure?")]

    assert [state["messages"][-1].text for state in states] == ["Cloudy.", "Yes."]
    assert "Oslo: 18 degrees" in accepted(other)[0].text
    assert "Cloudy." in accepted(one)[-1].text


@pytest.mark.parametrize("vendor", VENDORS, indirect=True)
def test_the_newest_streaming_protocol(vendor):
    cut_call = Reply(calls=[Call("weather", '{"city": "Os')], finish_reason="length")
    vendor.add(Reply(HALF, cut="close"), cut_call, OSLO, "It is 31 degrees.", "Cloudy.", "Yes.")
    graph, config = agent(model=vendor.client()), {"configurable": {"thread_id": "1"}}

    for question in ("Weather?", "Sure?"):
        state = graph.stream_events({"messages": question}, config, version="v3").output

    found = [m.text for m in state["messages"] if m.type == "tool" and m.status == "success"]
    assert found == ["Oslo: 18 degrees and cloudy"]
    assert (state["messages"][-1].text, len(accepted(vendor))) == ("Yes.", 6)
