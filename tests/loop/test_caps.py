"""The deployment's limits on what settings may ask for."""

from itertools import count

import pytest

from surefoot.react_reliable.graph import graph
from surefoot.report_keeper.graph import graph as keeper
from surefoot.supervisor.graph import graph as supervisor
from surefoot.testing import Call, Reply
from tests.supervisor.support import consult, speaker
from tests.support import size_of

HISTORY = [("user", "abc " * 500), ("assistant", "abc " * 500)] * 20 + [("user", "Go.")]


@pytest.fixture
def endless(provider):
    numbers = count()
    provider.otherwise = lambda request: (
        Call("calculator", {"expression": f"{next(numbers)} + 1"}) if "tools" in request else "Oh."
    )


@pytest.mark.parametrize(
    "settings",
    [
        {"model": "deepseek:deepseek-v4-pro"},
        {"model": "deepseek-v4-pro"},
        {"fallback_models": ["deepseek:deepseek-v4-pro"]},
        {"grounding": {"model": "deepseek:deepseek-v4-pro"}},
        {"agents": [{"name": "math", "description": "Sums.", "model": "deepseek-v4-pro"}]},
    ],
)
def test_a_model_that_is_not_offered_is_refused_wherever_it_is_named(
    provider, monkeypatch, settings
):
    monkeypatch.setenv("SUREFOOT_ALLOWED_MODELS", "openai:qwen*")
    with pytest.raises(ValueError, match=r"does not offer .*deepseek-flash, openai:qwen\*"):
        supervisor.invoke({"messages": "@math Go."}, context=settings)


@pytest.mark.parametrize("model", [None, "deepseek-flash", "deepseek:deepseek-v4-pro"])
def test_the_default_and_the_listed_models_are_offered(provider, monkeypatch, model):
    monkeypatch.setenv("SUREFOOT_ALLOWED_MODELS", "deepseek-v4-*")
    provider.add("Hello.")

    graph.invoke({"messages": "Hi."}, context={"model": model})

    assert provider.requests[0]["model"] == (model or "deepseek-flash").removeprefix("deepseek:")


@pytest.mark.parametrize(("asked", "calls"), [(1000, 4), (None, 4), (2, 2)])
def test_steps_are_capped(provider, endless, monkeypatch, asked, calls):
    monkeypatch.setenv("SUREFOOT_MAX_STEPS", "4")

    state = graph.invoke({"messages": "Go."}, context={"max_steps": asked})

    assert (len(provider.requests), state["stop_reason"]) == (calls, "step_limit")


def test_a_member_s_own_steps_are_capped_too(provider, endless, monkeypatch):
    monkeypatch.setenv("SUREFOOT_MAX_STEPS", "4")
    member = {"name": "math", "description": "Sums.", "tools": ["calculator"], "max_steps": 50}
    provider.add(Call("transfer_to_math"))

    supervisor.invoke({"messages": "Go."}, context={"agents": [member]})

    assert len(provider.requests) == 4


@pytest.mark.parametrize("last_word", ["Oh.", ""], ids=["answers", "never answers"])
@pytest.mark.parametrize("cap", [2, 4, 9, 20])
def test_the_cap_on_steps_bounds_a_team_s_whole_turn(provider, monkeypatch, cap, last_word):
    monkeypatch.setenv("SUREFOOT_MAX_STEPS", str(cap))
    math = {"name": "math", "description": "Sums.", "tools": ["calculator"]}
    lead = {"name": "lead", "description": "Leads.", "agents": [math]}
    numbers = count()

    def model(request):
        if "tools" not in request:
            return Reply(last_word)
        if speaker(request) == "math":
            return Call("calculator", {"expression": f"{next(numbers)} + 1"})
        member = "lead" if speaker(request) == "supervisor" else "math"
        return Reply(calls=[consult(member, f"Task {letter}.") for letter in "abc"])

    provider.otherwise = model
    state = supervisor.invoke({"messages": "Go."}, context={"agents": [lead]})

    assert (len(provider.requests), state["stop_reason"]) == (cap, "step_limit")


@pytest.mark.parametrize("asked", [None, 10**9])
def test_a_turn_s_tokens_are_capped(provider, endless, monkeypatch, asked):
    monkeypatch.setenv("SUREFOOT_MAX_RUN_TOKENS", "1")

    state = graph.invoke({"messages": "Go."}, context={"max_run_tokens": asked})

    assert (len(provider.requests), state["stop_reason"]) == (2, "token_limit")


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"token_budget": False},
        {"token_budget": {"max_tokens": 900_000, "reserve_for_output": 50_000}},
        {"token_budget": {"max_tokens": 4000, "count_system": False}, "system_prompt": "a " * 2500},
    ],
)
def test_requests_stay_within_the_capped_budget(provider, monkeypatch, settings):
    monkeypatch.setenv("SUREFOOT_MAX_TOKEN_BUDGET", "4000")
    provider.add("Hello.")

    graph.invoke({"messages": HISTORY}, context=settings)

    assert size_of(provider.requests[0]) <= 4000


def test_a_cap_does_not_raise_a_smaller_budget(provider, monkeypatch, tmp_path):
    monkeypatch.setenv("SUREFOOT_MAX_TOKEN_BUDGET", "64000")
    monkeypatch.setenv("DATA_ROOT", str(tmp_path))
    provider.add("Hello.")

    keeper.invoke({"messages": HISTORY})

    assert len(provider.requests[0]["messages"]) < len(HISTORY) / 2
