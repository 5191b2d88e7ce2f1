"""A server does not start without a client that its environment needs."""

import re
import sys

import pytest
from langchain.chat_models.base import _BUILTIN_PROVIDERS

from surefoot.environment import read_environment
from surefoot.serving.packages import CLIENT_PACKAGES, EXTRAS, require_packages
from surefoot.testing import DevServer
from tests.deploy.support import ROOT


@pytest.fixture
def start_without_extras(monkeypatch):
    for package in EXTRAS:
        monkeypatch.setitem(sys.modules, package.replace("-", "_"), None)

    def start(**variables):
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
        require_packages(read_environment())

    return start


def test_every_provider_that_langchain_knows_has_its_package():
    modules = {name: entry[0].partition(".")[0] for name, entry in _BUILTIN_PROVIDERS.items()}

    assert {name: module.replace("_", "-") for name, module in modules.items()} == CLIENT_PACKAGES


def test_all_missing_packages_are_named_at_once(start_without_extras):
    with pytest.raises(ValueError, match="not installed") as raised:
        start_without_extras(
            SUREFOOT_MODEL="google_genai:gemini",
            SUREFOOT_ALLOWED_MODELS="openai:*,bedrock_converse:us.*:0,upstage:solar",
            SUREFOOT_MCP_CONFIG="mcp.json",
        )

    for said in (
        "google_genai:gemini in SUREFOOT_MODEL needs langchain-google-genai",
        "in SUREFOOT_ALLOWED_MODELS needs langchain-aws",
        "SUREFOOT_MCP_CONFIG needs langchain-mcp-adapters",
        "pip install -e '.[gemini,bedrock,mcp]' langchain-upstage",
    ):
        assert said in str(raised.value)


@pytest.mark.parametrize(
    "variables",
    [
        {},
        {"ANTHROPIC_API_KEY": "some-key", "OLLAMA_HOST": "127.0.0.1", "AWS_PROFILE": "work"},
        {"SUREFOOT_MODEL": "openai:qwen3:8b", "SUREFOOT_ALLOWED_MODELS": "*,*:small"},
        {"SUREFOOT_MODEL": "amazon.nova-pro-v1:0"},
    ],
)
def test_keys_and_names_without_a_provider_require_nothing(start_without_extras, variables):
    start_without_extras(**variables)


def test_the_check_imports_no_client(monkeypatch):
    monkeypatch.delitem(sys.modules, "langchain_ollama", raising=False)
    monkeypatch.setenv("SUREFOOT_MODEL", "ollama:qwen3")

    require_packages(read_environment())

    assert "langchain_ollama" not in sys.modules


def test_the_server_stops_at_its_start():
    server = DevServer({"SUREFOOT_MODEL": "upstage:solar"})

    with pytest.raises(RuntimeError, match="pip install langchain-upstage"), server:
        pass


def test_the_readme_s_start_on_ollama_fits_together():
    readme, modelfile, makefile = (
        (ROOT / name).read_text(encoding="utf-8")
        for name in ("README.md", "deploy/Modelfile", "Makefile")
    )
    pulled, created = re.search(r"ollama pull (\S+) && ollama create (\S+)", readme).groups()
    budget = re.search(r"SUREFOOT_MAX_TOKEN_BUDGET=(\d+)", readme)[1]
    installed = re.search(r"^\.venv/\.clients:.*\n.*\[(.*)\]", makefile, re.M)[1]

    assert f"FROM {pulled}\n" in modelfile
    assert f"SUREFOOT_MODEL=ollama:{created}" in readme
    assert int(budget) <= int(re.search(r"PARAMETER num_ctx (\d+)", modelfile)[1])
    assert set(EXTRAS.values()) <= set(installed.split(","))
