"""The vendors' stand-ins, tried with the stock LangChain clients and none of Surefoot's code."""

import functools
import operator
import time
from contextlib import suppress

import httpx
import pytest
from langchain.chat_models import init_chat_model
from langchain_core.messages import AIMessage, HumanMessage, SystemMessage, ToolMessage
from pydantic import BaseModel

from surefoot.testing import Call, Disconnect, HttpError, Reply, Stall
from tests.providers.vendors import (
    VARIANTS,
    VENDORS,
    Anthropic,
    Failure,
    Ollama,
    OpenAIResponses,
    Refusal,
    Slow,
    StreamError,
    Structured,
)
from tests.support import exchange, page, weather

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "ignore::RuntimeWarning")

ALL = {**VENDORS, **VARIANTS}
ANSWER = "It is 18 degrees and cloudy in Ghent today."
CALL = Call("weather", {"city": "Ghent"})
PROMPT, ASK, NOTE = SystemMessage("Be brief."), HumanMessage("Weather?"), SystemMessage("A note.")
USE, RESULT = exchange("weather", {"city": "Ghent"}, "18 degrees", call_id="abcdef123")
IMAGE = {"type": "image", "base64": "aW1hZ2U=", "mime_type": "image/png"}
NO_THINKING = {"extra_body": {"thinking": {"type": "disabled"}}}
CLIENT_OPTIONS = {
    "deepseek": {**NO_THINKING, "stream_usage": True},  # The client sends no reasoning back.
    "openai": {"stream_usage": True},
    "google_genai": {"include_thoughts": True},
    "ollama": {"reasoning": True},
}


class Forecast(BaseModel):
    """The forecast."""

    degrees: int


def client(vendor, **options):
    return vendor.client(max_retries=0, **{**CLIENT_OPTIONS.get(vendor.provider, {}), **options})


def streamed(model, messages):
    return functools.reduce(operator.add, model.stream(messages))


def invoked(model, messages):
    return model.invoke(messages)


def result_of(message):
    return ToolMessage("18 degrees", tool_call_id=message.tool_calls[0]["id"])


def failure_of(ask, *arguments):
    with pytest.raises(Exception) as caught:  # noqa: PT011 (each SDK has its own types)
        ask(*arguments)
    return caught.value


def finish_reason(message):
    metadata = message.response_metadata
    return metadata.get("normalized_finish_reason") or metadata.get("done_reason")


@pytest.fixture(scope="module", params=VENDORS)
def served(request):
    """A stand-in with its client, which is slow to build and so is shared between tests."""
    with VENDORS[request.param]() as vendor:
        yield vendor, client(vendor)


@pytest.fixture
def vendor(served):
    yield served[0]
    served[0].verify()


@pytest.fixture
def model(served):
    return served[1]


@pytest.fixture(params=[invoked, streamed])
def ask(request):
    return request.param


def test_a_tool_round_makes_the_trip_and_keeps_its_prefix(vendor, model, ask):
    vendor.add(Reply("Let me look.", [CALL]), lambda request: f"Seen: {request.messages[-1].text}")
    model = model.bind_tools([weather])
    use = ask(model, [PROMPT, ASK])
    answer = ask(model, [PROMPT, ASK, use, result_of(use)])
    first, second = vendor.requests[-2:]
    assert [(call["name"], call["args"]) for call in use.tool_calls] == [
        (CALL.name, CALL.arguments)
    ]
    assert answer.text == "Seen: 18 degrees"
    assert answer.usage_metadata["input_tokens"] == second.tokens
    assert list(dict.fromkeys(second.roles)) == ["system", "user", "assistant", "tool"]
    assert second.tools_callable
    assert second.extends(first)
    assert not first.extends(second)


async def test_the_variables_alone_lead_an_async_client_there(vendor):
    vendor.add(ANSWER)
    assert (await init_chat_model(vendor.model).ainvoke("Weather?")).text == ANSWER


def test_finish_reasons_come_in_the_vendors_words(vendor, model, ask):
    vendor.add(Reply("It is", finish_reason="length"), Reply("It", finish_reason="odd"), Refusal())
    assert finish_reason(ask(model, [ASK])) == "length"
    assert "odd" in str(ask(model, [ASK]).response_metadata)
    refused = ask(model, [ASK])
    assert not refused.text
    assert (
        finish_reason(refused) in ("refusal", "content_filter")
        or refused.response_metadata.get("prompt_feedback")
        or vendor.provider == "ollama"
    )


def test_a_cut_stream_has_part_of_the_text_and_no_finish_reason(vendor, model):
    vendor.add(Reply(ANSWER, cut="close"))
    if vendor.provider == "bedrock_converse":
        assert "missing messageStop" in str(failure_of(streamed, model, [ASK]))
    else:
        half = streamed(model, [ASK])
        assert (half.text, finish_reason(half)) == (ANSWER[:24], None)


def test_broken_connections_raise(vendor, model, ask):
    for step in (Reply(ANSWER, cut="reset"), Disconnect(), Stall(keep_alive=False, seconds=0.01)):
        vendor.add(step)
        failure_of(ask, model, [ASK])


def test_errors_come_in_the_vendors_words(vendor, model, ask):
    for kind, error in vendor.failures.items():
        vendor.add(Failure(kind))
        assert error.message[:12] in str(failure_of(ask, model, [ASK]))
    vendor.add(StreamError(error=HttpError(500, "It broke")))
    assert "It broke" in str(failure_of(ask, model, [ASK]))


def test_a_slow_stream_paces_its_pieces(vendor, model):
    vendor.add(Slow(ANSWER, every=0.02))
    start = time.monotonic()
    assert streamed(model, [ASK]).text == ANSWER
    assert time.monotonic() - start >= 4 * 0.02


@pytest.mark.parametrize("method", ["function_calling", "json_schema"])
def test_structured_output_comes_as_the_client_asks(vendor, model, method):
    vendor.add(Structured({"degrees": 18}))
    assert model.with_structured_output(Forecast, method=method).invoke([ASK]).degrees == 18


def test_images_are_counted(vendor, model):
    vendor.add(ANSWER)
    model.invoke([HumanMessage([{"type": "text", "text": "Look."}, IMAGE])])
    assert vendor.requests[-1].images == 1


def test_too_much_is_refused_or_dropped(vendor, model, monkeypatch):
    monkeypatch.setattr(vendor, "context_limit", 50)
    messages = [PROMPT, HumanMessage("word " * 100), AIMessage("Yes."), ASK]
    if isinstance(vendor, Ollama):
        vendor.add(ANSWER)
        model.invoke(messages)
        assert vendor.requests[-1].text == "Be brief.\nYes.\nWeather?"
    else:
        assert vendor.failures["overflow"].message[:12] in str(failure_of(invoked, model, messages))


def test_a_wrong_key_is_refused(vendor, model, monkeypatch):
    if not isinstance(vendor, Ollama):
        monkeypatch.setattr(vendor, "api_key", "another")
        failure_of(invoked, model, [ASK])
        assert vendor.rejections[-1] == vendor.failures["bad_key"].message


def test_a_rule_of_the_tests_own_uses_no_step():
    def rule(request):
        return request.tokens > 50 and HttpError(400, "Range of input length should be [1, 50]")

    with Ollama(ANSWER, rule=rule) as vendor:
        model = client(vendor)
        failure_of(invoked, model, "word " * 100)
        assert model.invoke([ASK]).text == ANSWER
    assert vendor.rejections == ["Range of input length should be [1, 50]"]


def test_a_delay_comes_in_a_header_or_for_gemini_in_the_body():
    with Anthropic(Failure("rate_limit", retry_after=7)) as vendor:
        assert failure_of(invoked, client(vendor), [ASK]).response.headers["retry-after"] == "7"
    with ALL["gemini"](Failure("rate_limit", retry_after=7)) as vendor:
        details = failure_of(invoked, client(vendor), [ASK]).__cause__.details
        assert details["error"]["details"][-1]["retryDelay"] == "7s"


@pytest.mark.parametrize(
    ("name", "roles"),
    [
        ("anthropic", "system user system"),
        ("gpt-oss", "system user"),
        ("hoisting", "system user"),
        ("ollama", "system user"),
    ],
)
def test_a_later_system_message_is_kept_dropped_or_hoisted(name, roles):
    with ALL[name](otherwise=ANSWER) as vendor:
        client(vendor).batch([[PROMPT, ASK], [PROMPT, ASK, NOTE]], {"max_concurrency": 1})
    plain, noted = vendor.requests
    assert noted.roles == roles.split()
    assert ("A note." in noted.text) == (name != "gpt-oss")
    assert noted.extends(plain) == (name in ("anthropic", "gpt-oss"))


@pytest.mark.parametrize("name", ["anthropic", "bedrock"])
def test_claude_caches_only_when_asked(name):
    with ALL[name](otherwise=ANSWER) as vendor:
        model = client(vendor)
        for options in 2 * [{}] + 2 * [{"cache_control": {"type": "ephemeral"}}]:
            answer = model.invoke([PROMPT, ASK], **options)
    assert [request.caching for request in vendor.requests] == [False, False, True, True]
    assert [bool(request.cached_tokens) for request in vendor.requests] == [0, 0, 0, 1]
    assert answer.usage_metadata["input_token_details"]["cache_read"]


def with_id(call_id):
    return [ASK, *exchange("weather", {}, "18 degrees", call_id=call_id)]


def answered(*content):
    return [ASK, AIMessage(list(content)), ASK]


PICTURE = [ASK, USE, ToolMessage([IMAGE], tool_call_id=RESULT.tool_call_id)]
TWO_CALLS = AIMessage("", tool_calls=[*USE.tool_calls, {"name": "page", "args": {}, "id": "b"}])
THOUGHT = {"type": "thinking", "thinking": "Hm."}
FOREIGN_THOUGHT = {**THOUGHT, "signature": "Zm9yZWlnbg=="}
REASONING = {"type": "reasoning", "id": "rs_1", "summary": []}
FORCED = {"tool_choice": {"type": "any"}}
BUDGET = {"thinking": {"type": "enabled", "budget_tokens": 1024}}
DROP = {"type": "adaptive", "block_binding": {"prefix_mismatch_behavior": "drop_block"}}
BETA = ["thinking-binding-controls-2026-08-01"]
LOOSE = {"name": "loose", "strict": True, "schema": {"type": "object"}}

# The stand-in, the messages, the options of the call, and words from the refusal.
RULES = [
    ("deepseek", [ASK, USE, ASK], {}, "must be followed by tool messages"),
    ("openai-chat", [ASK, USE, ASK], {}, "did not have response messages"),
    ("openai-chat", [ASK, RESULT], {}, "must be a response to"),
    ("openai-chat", with_id("a" * 41), {}, "maximum length 40"),
    ("openai-chat", PICTURE, {}, "only allowed for messages with role 'user'"),
    ("openai-chat", answered({"type": "redacted_thinking"}), {}, "Invalid value: 'redacted"),
    ("openai-chat", [ASK], {"tools": [], "tool_choice": "none"}, "only allowed when 'tools'"),
    ("openai-chat", [ASK], {"extra_body": {"response_format": {"type": "json_object"}}}, "'json'"),
    (
        "openai-chat",
        [ASK],
        {"extra_body": {"response_format": {"type": "json_schema", "json_schema": LOOSE}}},
        "'additionalProperties' is required",
    ),
    ("openai-responses", [ASK, USE, ASK], {}, "No tool output found"),
    ("openai-responses", [ASK, RESULT], {}, "No tool call found"),
    ("openai-responses", with_id("a" * 65), {}, "maximum length 64"),
    ("openai-responses", answered(REASONING), {}, "'rs_1' not found"),
    ("openai-responses", answered({"type": "text", "text": "Hi", "id": "x"}), {}, "with 'msg'"),
    ("qwen-3.5", [ASK, NOTE], {}, "must be at the beginning"),
    ("gemma-3", [PROMPT, ASK, NOTE, AIMessage("Yes."), ASK], {}, "roles must alternate"),
    ("ministral-3", [ASK, NOTE], {}, "Only user, assistant and tool roles"),
    ("ministral-3", [ASK, USE, RESULT, ASK], {}, "roles must alternate"),
    ("mistral", with_id("call_1"), {}, "with a length of 9"),
    ("mistral", [ASK, USE, RESULT, ASK], {}, "'user' after role 'tool'"),
    ("kimi", [ASK, USE, RESULT], {}, "reasoning_content is missing"),
    ("anthropic", [ASK, USE, ASK], {}, "without `tool_result` blocks"),
    ("anthropic", [ASK, USE, ASK, RESULT], {}, "without `tool_result` blocks"),
    ("anthropic", [ASK, RESULT], {}, "unexpected `tool_use_id`"),
    ("anthropic", [ASK, USE, RESULT, USE, RESULT], {}, "ids must be unique"),
    ("anthropic", [ASK, USE, RESULT], {"tools": []}, "must define tools"),
    ("anthropic", [ASK, AIMessage("It is")], {}, "prefill"),
    ("anthropic", [HumanMessage("")], {}, "non-empty content"),
    ("anthropic", [HumanMessage(" ")], {}, "non-whitespace text"),
    ("anthropic", answered(THOUGHT), {}, "signature: Field required"),
    ("anthropic", answered(FOREIGN_THOUGHT), {}, "Invalid `signature`"),
    ("anthropic", answered({"type": "reasoning_content"}), {}, "Input tag 'reasoning_content'"),
    ("anthropic", [ASK], FORCED, "not supported for this model"),
    ("anthropic", [ASK], {"thinking": DROP}, "block_binding: Extra inputs"),
    ("claude-4.6", [ASK], {**FORCED, **BUDGET}, "Thinking may not be enabled"),
    ("claude-4.6", [ASK], {"tool_choice": {"type": "tool", "name": "none"}}, "'none' not found"),
    ("gemini", [ASK, TWO_CALLS, RESULT], {}, "number of function response parts"),
    ("gemini", [USE, RESULT], {}, "function call turn comes immediately after a user turn"),
    ("gemini", answered(FOREIGN_THOUGHT), {}, "Corrupted thought signature"),
    ("bedrock", [AIMessage("Hello."), ASK], {}, "must start with a user message"),
    ("bedrock", [ASK, USE, ASK], {}, "Expected toolResult blocks"),
    ("bedrock", [ASK, RESULT], {}, "exceeds the number of toolUse blocks"),
    ("bedrock", with_id("call|1"), {}, "toolUseId' failed to satisfy"),
    ("bedrock", with_id("functions.weather:0"), {}, "String should match pattern"),
    ("bedrock-llama", [ASK, USE, RESULT, ASK], {}, "cannot be provided in the same turn"),
]


@pytest.mark.parametrize("name", dict.fromkeys(rule[0] for rule in RULES))
def test_each_rule_refuses(name):
    with ALL[name]() as vendor:
        model = client(vendor).bind_tools([weather])
        for _, messages, options, words in (rule for rule in RULES if rule[0] == name):
            assert words in str(failure_of(invoked, model.bind(**options), messages))
            assert vendor.requests[-1].rejection == vendor.rejections[-1]


def turn(role, *parts, key="content"):
    return {"role": role, key: list(parts)}


HI = {"text": "Hi"}
GEMINI_CALL = turn("model", {"functionCall": {"name": "weather"}}, key="parts")
GEMINI_RESULT = turn("user", {"functionResponse": {"response": {}}}, key="parts")
BEDROCK_RESULT = turn("user", {"toolResult": {"toolUseId": "a", "content": [HI]}})
USER, SYSTEM = {"role": "user", "content": "Hi"}, {"role": "system", "content": "Hi"}


@pytest.mark.parametrize(
    ("name", "history", "words"),
    [
        ("groq", [{**USER, "reasoning_content": "Hm."}], "'reasoning_content' is unsupported"),
        ("anthropic", [USER, SYSTEM, USER], "must precede an 'assistant' message"),
        ("claude-4.6", [USER, SYSTEM], 'Unexpected role "system"'),
        ("gemini", [turn("user", HI, key="parts"), GEMINI_CALL, GEMINI_RESULT], "is missing a"),
        ("gemini", [GEMINI_RESULT], "response turn comes immediately after"),
        ("gemini", [GEMINI_CALL], "ending with a model turn"),
        ("bedrock", [turn("user", HI), turn("user", HI)], "must alternate"),
        ("bedrock", [turn("user", {"text": " "})], "is blank"),
        ("bedrock", [BEDROCK_RESULT], "toolConfig field must be defined"),
    ],
)
def test_rules_that_the_stock_client_never_breaks_refuse_too(name, history, words):
    with ALL[name]() as vendor:
        key = vendor.api_key
        authorization = f"Credential={key}/" if name == "bedrock" else f"Bearer {key}"
        headers = {"Authorization": authorization, "X-Goog-Api-Key": key}
        body = {"model": vendor.name, "contents" if name == "gemini" else "messages": history}
        httpx.post(f"{vendor.url}/{vendor.path}", json=body, headers=headers)
    assert words in vendor.rejections[0]


@pytest.mark.parametrize("name", ["anthropic", "bedrock"])
def test_claudes_thinking_is_bound_to_what_came_before_it(name, ask):
    with ALL[name](otherwise=ANSWER) as vendor:
        model = client(vendor).bind_tools([weather])
        history = [PROMPT, ASK]
        for _ in range(3):
            history += [ask(model, history), ASK]

        vendor.requests.clear()

        def accepts(messages, model=model):
            with suppress(Exception):
                ask(model, messages)
            rejection = vendor.requests.pop().rejection
            assert not rejection or "bound to a different conversation" in rejection
            return not rejection

        def without_thinking(*places):
            return [AIMessage(ANSWER) if at in places else m for at, m in enumerate(history)]

        assert accepts(history, model.bind(cache_control={"type": "ephemeral"}))
        assert all(accepts(without_thinking(*places)) for places in [(2,), (6,), (2, 4, 6)])
        assert not accepts(without_thinking(4))
        assert not accepts([NOTE, *history[1:]])
        assert not accepts([PROMPT, *history[3:]])
        assert not accepts(history, model.bound.bind_tools([weather, page]))

        dropping = {"thinking": DROP, "betas": BETA}
        if name == "bedrock":
            fields = {"thinking": DROP, "anthropic_beta": BETA}
            dropping = {"additional_model_request_fields": fields}
        ask(model.bind(**dropping), [NOTE, *history[1:]])
        assert not any(message.reasoning for message in vendor.requests[-1].messages)


def test_a_reasoning_item_and_the_item_after_it_go_back_together(ask):
    with OpenAIResponses(ANSWER) as vendor:
        model = client(vendor)
        reasoning, text = ask(model, [ASK]).content
        assert "required following item" in str(failure_of(ask, model, answered(reasoning)))
        assert "required 'reasoning' item" in str(failure_of(ask, model, answered(text)))
