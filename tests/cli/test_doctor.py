"""`surefoot doctor` names the layer that broke."""

import json
import re
from urllib.parse import urlsplit

import pytest

from surefoot.testing import Call, HttpError, Reply
from surefoot.testing.service import Connection
from tests.cli.support import closed_port
from tests.providers.vendors import VENDORS
from tests.support import last

MULTIPLY = Call("calculator", {"expression": "48271 * 7919"})
HEALTHY = ("ready", MULTIPLY, lambda request: f"It is {int(last(request)['content']):,}.")


def failures(result):
    found = re.findall(r"^failed +(.+?)  +(\w+):", result.stdout, re.M)
    assert result.returncode == bool(found)
    return found


def test_a_healthy_set_up_passes_and_nothing_is_written(surefoot, provider, tmp_path):
    (tmp_path / "own.py").write_text("def stock() -> str:\n    'In stock.'\n    return '3'\n")
    (tmp_path / ".env").write_text(
        "DATA_ROOT=reports\nAGENT_SQLITE_PATH=agent.sqlite\n"
        "SUREFOOT_TOOLS=./own.py:stock\nSUREFOOT_APPROVE_TOOLS=*\n",
        encoding="utf-16",
    )
    provider.add(*HEALTHY)

    result = surefoot.installed("doctor", env={"PYTHONDONTWRITEBYTECODE": "1"})

    assert failures(result) == []
    for shown in ("save it as UTF-8", "TAVILY_API_KEY is not set", "stock", "ok       tool loop"):
        assert shown in result.stdout
    assert sorted(path.name for path in tmp_path.iterdir()) == [".env", "own.py"]


def test_a_set_up_with_users_and_every_cap_passes(surefoot, provider):
    provider.add(*HEALTHY)
    env = {
        "SUREFOOT_API_KEYS": "owner:the-owner-has-this-key",
        "SUREFOOT_ADMINS": "owner",
        "SUREFOOT_ALLOWED_MODELS": "deepseek:deepseek-flash",
        "SUREFOOT_MAX_STEPS": "40",
        "SUREFOOT_MAX_RUN_TOKENS": "500000",
        "SUREFOOT_MAX_TOKEN_BUDGET": "16000",
        "SUREFOOT_MAX_RUN_COST": "0.50",
        "SUREFOOT_DAILY_ALLOWANCE": "1",
    }

    assert failures(surefoot("doctor", env=env)) == []


SCRIPTS = {
    # The words of an error never choose its code.
    "a refusal": (
        [HttpError(400, "recursion limit: tool not called")],
        "model",
        "model_api_failed",
    ),
    "a filter": ([Reply(finish_reason="content_filter")], "model", "model_api_failed"),
    "a late refusal": (["ready", MULTIPLY, HttpError(402)], "tool loop", "model_api_failed"),
    "mental arithmetic": (["ready", "382258049"], "tool loop", "tool_not_called"),
    "a bad call": (
        ["ready", Call("calculator", {"expression": "1 / 0"}), "The model request failed."],
        "tool loop",
        "tool_execution_failed",
    ),
    "no end": (
        ["ready", *(Call("calculator", {"expression": f"{n} + 1"}) for n in range(5)), "Enough."],
        "tool loop",
        "recursion_limit_exceeded",
    ),
    "an ignored result": (["ready", MULTIPLY, "It is 12."], "tool loop", "graph_failed"),
}


@pytest.mark.parametrize(("script", "check", "code"), SCRIPTS.values(), ids=SCRIPTS)
def test_what_the_model_does_wrong_has_its_code(surefoot, provider, script, check, code):
    provider.add(*script)

    assert failures(surefoot("doctor")) == [(check, code)]


@pytest.mark.parametrize(
    ("variable", "value", "code"),
    [
        ("DEEPSEEK_API_KEY", "", "model_api_failed"),
        ("DEEPSEEK_API_KEY", "my secret key", "graph_failed"),
        ("SUREFOOT_TOOLS", "missing:tool", "graph_failed"),
    ],
)
def test_a_bad_environment_calls_no_model(surefoot, provider, variable, value, code):
    result = surefoot("doctor", env={variable: value})

    assert failures(result) == [("environment", code)]
    assert variable in result.stdout
    assert "secret" not in result.stdout
    assert result.stdout.endswith("skipped  model\nskipped  tool loop\n")


def test_each_outside_member_is_checked(surefoot, provider):
    provider.add(*HEALTHY)
    agents = "good=surefoot.react_reliable.graph:graph,bad=missing:graph"

    result = surefoot("doctor", env={"SUREFOOT_AGENTS": agents})

    assert failures(result) == [("environment", "tool_execution_failed")]
    assert "agent good is ready" in result.stdout
    assert "cannot load bad" in result.stdout


def test_a_key_that_the_provider_quotes_is_not_shown(surefoot, provider):
    provider.add(HttpError(401, f"{provider.api_key} is revoked"))

    result = surefoot("doctor")

    assert "is revoked" in result.stdout
    assert provider.api_key not in result.stdout + result.stderr


def test_tools_that_cannot_work_fail_but_the_model_is_still_checked(surefoot, provider, tmp_path):
    provider.add(*HEALTHY)
    with closed_port() as down:
        (tmp_path / "mcp.json").write_text(json.dumps({"mcpServers": {"docs": {"url": down}}}))
        result = surefoot(
            "doctor", env={"SUREFOOT_MCP_CONFIG": "mcp.json", "DATA_ROOT": "mcp.json"}
        )

    assert failures(result) == [("environment", "tool_execution_failed")] * 2
    assert "MCP server docs" in result.stdout
    assert "ok       tool loop" in result.stdout


RIGHT = ("ready", MULTIPLY, "It is 382,258,049.")


@pytest.mark.parametrize("name", ["openai-chat", "anthropic", "gemini", "ollama", "bedrock"])
def test_any_provider_is_checked_with_no_word_of_another(surefoot, name):
    with VENDORS[name](*RIGHT) as vendor:
        result = surefoot("doctor", env={"SUREFOOT_MODEL": vendor.model})

    assert failures(result) == []
    assert vendor.model in result.stdout
    assert "deepseek" not in result.stdout.lower()


def test_a_key_without_a_choice_of_model_gets_a_hint(surefoot):
    result = surefoot("doctor", env={"ANTHROPIC_API_KEY": "some-key"})

    assert failures(result) == [("environment", "model_api_failed")]
    assert "set SUREFOOT_MODEL to anthropic:MODEL" in result.stdout


def test_a_missing_client_is_named(surefoot):
    result = surefoot("doctor", env={"SUREFOOT_ALLOWED_MODELS": "upstage:*"})

    assert failures(result) == [("environment", "graph_failed")]
    assert "pip install langchain-upstage" in result.stdout


LOADED = [
    {"name": "other:latest", "context_length": 131_072},
    {"name": "local:latest", "context_length": 4096},
]
OLLAMA = {"/api/ps": {"models": LOADED}, "/v1/models": {"data": [{"id": "local:latest"}]}}
VLLM = {"/v1/models": {"data": [{"id": "local", "max_model_len": 4096}]}}
LLAMA_CPP = {
    "/v1/models": {"data": [{"id": "local", "meta": {"n_ctx_train": 131_072}}]},
    "/props": {"default_generation_settings": {"n_ctx": 4096}},
}


@pytest.fixture
def examine_local(surefoot, monkeypatch):
    """Runs `doctor` on a stand-in that also serves `pages`, and returns the line on its context."""

    def examine(name, pages, **env):
        def get(connection):
            page = pages.get(urlsplit(connection.path).path)
            connection.begin(404 if page is None else 200)
            connection.end(json.dumps(page))

        monkeypatch.setattr(Connection, "do_GET", get, raising=False)
        with VENDORS[name](*RIGHT, name="local") as vendor:
            result = surefoot("doctor", env={"SUREFOOT_MODEL": vendor.model, **env})
        assert failures(result) == []
        (line,) = (line for line in result.stdout.splitlines() if "its context" in line)
        return line

    return examine


@pytest.mark.parametrize(
    ("name", "pages", "remedy"),
    [
        ("ollama", OLLAMA, "OLLAMA_CONTEXT_LENGTH=64000"),
        ("compatible", OLLAMA, "OLLAMA_CONTEXT_LENGTH=64000"),
        ("compatible", VLLM, "--max-model-len 64000"),
        ("compatible", LLAMA_CPP, "--ctx-size"),
    ],
)
def test_a_context_below_the_budget_is_a_warning_with_remedies(examine_local, name, pages, remedy):
    line = examine_local(name, pages)

    assert line.startswith("warning")
    assert "SUREFOOT_MAX_TOKEN_BUDGET=4096" in line
    assert remedy in line


def test_a_budget_within_the_context_is_no_warning(examine_local):
    assert examine_local("ollama", OLLAMA, SUREFOOT_MAX_TOKEN_BUDGET="4096").startswith("ok")


def test_a_server_that_does_not_tell_its_context_is_no_warning(examine_local):
    pages = {"/api/ps": ["odd"], "/props": {"default_generation_settings": {"n_ctx": 0}}}

    assert re.match("ok .* does not say", examine_local("compatible", pages))
