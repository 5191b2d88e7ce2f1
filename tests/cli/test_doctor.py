"""`surefoot doctor` names the layer that broke."""

import json
import re

import pytest

from surefoot.testing import Call, HttpError, Reply
from tests.cli.support import closed_port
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
