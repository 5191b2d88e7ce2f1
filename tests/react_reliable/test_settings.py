"""Each setting of the served graph, in-process."""

import json

import pytest
from langgraph.checkpoint.memory import InMemorySaver

from surefoot import GroundingConfig, ModelRequestError, load_chat_model
from surefoot.react_reliable.graph import graph
from surefoot.react_reliable.settings import Settings
from surefoot.testing import Call, HttpError, Stall
from tests.support import answer, results, size_of, tool_names

SUM = Call("calculator", {"expression": "1200 + 34"})
FAST = {"initial_delay": 0.001}
LONG_HISTORY = [("user", "abc " * 5000), ("assistant", "abc " * 5000)] * 10


@pytest.fixture
def thread(open_thread):
    return open_thread(graph.copy({"checkpointer": InMemorySaver()}))


@pytest.fixture(params=["context", "configurable"])
def run(request, thread):
    """Runs a turn with settings, passed in each of the two ways."""
    return lambda before=(), **settings: thread.send(
        {"messages": [*before, ("user", "Go.")]}, **{request.param: settings}
    )


def test_with_no_settings_every_feature_is_on(provider):
    provider.add(SUM, "It is 9876.", "It is 1234.")

    state = graph.invoke({"messages": "Go."})

    assert (answer(state), state["progress"], state["grounding_retries"]) == (
        "It is 1234.",
        "completed",
        1,
    )
    assert state["reasoning_steps"]
    assert not [key for key in state if key.startswith("surefoot")]
    assert tool_names(provider.requests[0]) == [
        "get_current_time",
        "calculator",
        "web_search",
        "read_page",
        "recall",
    ]


def test_model_thinking_and_system_prompt(provider, run):
    provider.add("Hello.", "Hello.")
    run(model="deepseek:deepseek-v4-pro", thinking=False, system_prompt="Say {hello}.")
    run()

    changed, default = [
        (r["model"], r["thinking"]["type"], r["messages"][0]["content"]) for r in provider.requests
    ]
    assert changed == ("deepseek-v4-pro", "disabled", "Say {hello}.")
    assert default == ("deepseek-flash", "enabled", Settings().system_prompt)


def test_fallback_models(provider, run):
    provider.add(HttpError(402), "Hello.")
    run(fallback_models=["deepseek:deepseek-v4-pro"])
    assert provider.requests[1]["model"] == "deepseek-v4-pro"


def test_timezone(provider, run):
    provider.add(Call("get_current_time"), "Late.")
    assert json.loads(results(run(timezone="Asia/Shanghai"))[0].content)["time"].endswith("+08:00")


def test_tools(provider, run):
    provider.add(Call("web_search", {"query": "x"}), "Sorry.", "Hello.")

    state = run(tools=["calculator", "calculator"])
    run(tools=[])

    assert "not a valid tool" in results(state)[0].content
    assert list(map(tool_names, provider.requests[1:])) == [["calculator", "recall"], []]


@pytest.mark.parametrize(
    ("given", "least", "most"),
    [
        (True, 30_000, 63_000),
        (None, 30_000, 63_000),
        ({"strategy": "trim_middle"}, 30_000, 63_000),
        (20_000, 5000, 19_000),
        ({"max_tokens": 8000}, 1000, 7000),
        (False, 100_000, 101_000),
    ],
)
def test_token_budget(provider, run, given, least, most):
    provider.add("Hello.")
    run(LONG_HISTORY, token_budget=given)
    assert least < size_of(provider.requests[0]) <= most


@pytest.mark.parametrize(
    ("given", "calls"),
    [(True, 6), ({"on_stuck": "terminate"}, 4), (False, 8), ({"enabled": False}, 8)],
)
def test_reflection(provider, run, given, calls):
    provider.otherwise = lambda request: SUM if "tools" in request else "Stuck."
    assert run(reflection=given, max_steps=8)["usage"]["model_calls"] == calls


@pytest.mark.parametrize(
    ("given", "stop_reason"), [({"max_retries": 0}, "ungrounded"), (False, "completed")]
)
def test_grounding(provider, run, given, stop_reason):
    provider.add(SUM, "It is 9876.")
    assert run(grounding=given)["stop_reason"] == stop_reason


def test_reasoning_trace(provider, run):
    provider.add(SUM, "Done.")
    assert run(reasoning_trace=False)["reasoning_steps"] == []


@pytest.mark.parametrize(
    ("given", "attempts"), [(FAST, 4), ({**FAST, "max_retries": 1}, 2), (False, 1)]
)
def test_error_handling(provider, run, given, attempts):
    provider.add(*[HttpError(503)] * attempts)
    with pytest.raises(ModelRequestError):
        run(error_handling=given)


@pytest.mark.parametrize(
    ("settings", "stop_reason"),
    [({"max_steps": 2}, "step_limit"), ({"max_run_tokens": 10}, "token_limit")],
)
def test_limits(provider, run, settings, stop_reason):
    provider.add(SUM, "Done.")
    assert run(**settings)["stop_reason"] == stop_reason


def test_the_environment_gives_defaults(provider, run, monkeypatch):
    monkeypatch.setenv("DEEPSEEK_MAX_RETRIES", "1")
    monkeypatch.setenv("DEEPSEEK_TIMEOUT_MS", "100")
    provider.otherwise = Stall()
    with pytest.raises(ModelRequestError, match=r"after 2 attempts.*0\.15 s"):
        run(error_handling=FAST)

    monkeypatch.delenv("DEEPSEEK_TIMEOUT_MS")
    monkeypatch.setenv("AGENT_RECURSION_LIMIT", "1")
    provider.otherwise = "Hello."
    assert run()["stop_reason"] == "step_limit"


def test_a_setting_wins_over_the_environment_even_if_it_equals_the_built_in_default(
    provider, run, monkeypatch
):
    monkeypatch.setenv("DEEPSEEK_MAX_RETRIES", "0")
    monkeypatch.setenv("AGENT_RECURSION_LIMIT", "1")
    monkeypatch.setenv("DEEPSEEK_MODEL", "deepseek-v4-pro")
    provider.add(HttpError(503), "Hello.")

    state = run(
        model="deepseek:deepseek-flash", max_steps=40, error_handling={**FAST, "max_retries": 3}
    )

    assert (state["stop_reason"], provider.requests[0]["model"]) == ("completed", "deepseek-flash")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (
            {"token_budget": {"strategy": "newest"}},
            r"token_budget\.strategy\s+.*'trim_oldest', 'trim_middle' or 'summarize'",
        ),
        ({"token_budget": "big"}, r"token_budget\s+.*false, true, a number"),
        ({"token_budget": 0}, r"token_budget\.max_tokens\s+.*equal to 1"),
        ({"reflection": {"moed": "llm"}}, r"reflection\s+.*'moed'; allowed: enabled, mode"),
        ({"grounding": {"strategy": "vibes"}}, r"grounding\.strategy\s+.*rules.*llm.*hybrid"),
        (
            {"grounding": {"model": "openai:gpt"}},
            r"grounding\.model: .*Allowed providers: deepseek",
        ),
        (
            {"error_handling": {"backoff": "linear"}},
            r"error_handling\.backoff\s+.*'constant' or 'exponential'",
        ),
        ({"tools": ["shell"]}, r"tools\.0\s+.*get_current_time, calculator, web_search"),
        ({"timezone": "Beijing"}, r"timezone\s+.*Asia/Shanghai"),
        ({"max_steps": 0}, r"max_steps\s+.*equal to 1"),
        ({"model": "openai:gpt"}, r"model: .*Allowed providers: deepseek.*OPENAI_API_KEY"),
        ({"model": "gpt-5"}, r"model: .*provider:model"),
        ({"fallback_models": ["huggingface:big"]}, r"fallback_models: .*Allowed providers"),
    ],
)
def test_a_bad_setting_names_the_field_and_what_is_allowed(provider, run, settings, message):
    with pytest.raises(ValueError, match=message):
        run(**settings)
    provider.add("Hello.")
    assert answer(run()) == "Hello."


def test_settings_hold_names_not_objects(provider):
    with pytest.raises(ValueError, match="model must be a name"):
        Settings(grounding=GroundingConfig(model=load_chat_model()))


def test_a_configured_provider_can_be_named(provider, run, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", provider.url)
    monkeypatch.setenv("OPENAI_API_KEY", provider.api_key)
    provider.add("Hello.")
    assert answer(run(model="openai:deepseek-flash")) == "Hello."


def test_context_wins_over_configurable_key_by_key(provider, thread):
    provider.add("Hello.")
    thread.say(
        "Hi", context=Settings(system_prompt="A"), configurable={"system_prompt": "B", "tools": []}
    )
    assert (provider.requests[0]["messages"][0]["content"], tool_names(provider.requests[0])) == (
        "A",
        [],
    )


@pytest.mark.parametrize("node", ["agent", "tools"])
def test_a_turn_resumes_under_the_settings_it_started_with(provider, thread, node):
    provider.add(SUM, "Done.")
    thread.say("Go.", context={"system_prompt": "First."}, interrupt_before=[node])

    thread.send(None, context={"system_prompt": "Second.", "tools": []})

    assert [request["messages"][0]["content"] for request in provider.requests] == ["First."] * 2


def test_every_setting_is_described_bounded_and_hinted():
    schema = graph.get_context_jsonschema()
    nested = [
        field for config in schema["$defs"].values() for field in config["properties"].values()
    ]
    for field in [*schema["properties"].values(), *nested]:
        assert field["description"]
        numbers = [
            form
            for form in field.get("anyOf", [field])
            if form.get("type") in ("integer", "number")
        ]
        assert all("maximum" in form for form in numbers)
    assert all(set(f["langgraph_nodes"]) <= set(graph.nodes) for f in schema["properties"].values())
    assert schema["properties"]["system_prompt"]["langgraph_type"] == "prompt"
