"""The private names of LangGraph and LangChain that we use. If one moves, a test here fails."""

import ast
import inspect
import re
import tomllib
from pathlib import Path

import pytest
from botocore.endpoint import Endpoint
from langchain.chat_models import init_chat_model
from langchain_anthropic import ChatAnthropic
from langchain_aws import ChatBedrockConverse
from langchain_core.language_models import BaseChatModel
from langchain_core.language_models.chat_models import generate_from_stream
from langchain_core.runnables import RunnableLambda
from langchain_core.tools import BaseTool
from langchain_ollama import ChatOllama
from langchain_openai import ChatOpenAI
from langgraph.prebuilt import ToolNode

import surefoot
from surefoot.internals.clients import (
    ClientHooks,
    ollama_url,
    raised_while_reading,
    uses_responses_api,
)
from surefoot.testing import RawBody
from tests.support import agent, answer

SOURCE = Path(surefoot.__file__).parent
TREES = {path: ast.parse(path.read_text(encoding="utf-8")) for path in SOURCE.rglob("*.py")}
INTERNALS = [path for path in TREES if path.parent.name == "internals"]


def is_private(name):
    return name.startswith("_") and not name.startswith("__")


def private_imports(path):
    for node in ast.walk(TREES[path]):
        if isinstance(node, ast.ImportFrom) and node.module.startswith("lang"):
            for parts in ([*node.module.split("."), alias.name] for alias in node.names):
                if any(map(is_private, parts)):
                    yield ".".join(parts)


def test_no_other_module_uses_a_private_name():
    theirs = {n for kind in (ToolNode, BaseTool, ChatOpenAI) for n in dir(kind) if is_private(n)}
    documented = {"_run", "_arun", "_stream"}  # LangChain tells subclasses to define these
    found = []
    for path in TREES.keys() - INTERNALS:
        found += [f"{path.name}: {name}" for name in private_imports(path)]
        for node in ast.walk(TREES[path]):
            name = node.name if isinstance(node, ast.FunctionDef) else getattr(node, "attr", "")
            if name in theirs - documented:
                found.append(f"{path.name}: {name}")
    assert found == []


def test_each_package_whose_private_names_we_use_moves_one_minor_version_at_a_time():
    project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text("utf-8"))
    bounds = dict(re.findall(r"([\w-]+)>=([\d.]+,<[\d.]+)", str(project["project"])))
    used = {name.split(".")[0].replace("_", "-") for p in INTERNALS for name in private_imports(p)}
    clients = ("core", "openai", "anthropic", "aws", "ollama")
    for package in {*used, "langgraph-prebuilt", *(f"langchain-{name}" for name in clients)}:
        lowest, too_high = (part.split(".") for part in bounds[package].split(",<"))
        assert too_high == [lowest[0], str(int(lowest[1]) + 1)], package


@pytest.mark.parametrize(
    ("owner", "method", "parameters"),
    [
        (ToolNode, "_run_one", "call input_type tool_runtime"),
        (ToolNode, "_arun_one", "call input_type tool_runtime"),
        (ToolNode, "_func", "input config runtime"),
        (ToolNode, "_afunc", "input config runtime"),
        (BaseTool, "_arun", "args kwargs"),
        (BaseChatModel, "_convert_input", "model_input"),
        (ChatOpenAI, "_get_request_payload", "input_ stop kwargs"),
        (ChatOpenAI, "_create_chat_result", "response generation_info"),
    ],
)
def test_a_private_method_is_as_we_call_it(owner, method, parameters):
    assert list(inspect.signature(getattr(owner, method)).parameters)[1:] == parameters.split()


def test_what_we_override_or_set_is_still_there():
    assert all(hasattr(ChatOpenAI, name) for name in vars(ClientHooks) if is_private(name))
    assert {"_handle_tool_errors", "_wrap_tool_call", "_awrap_tool_call"} <= set(vars(ToolNode([])))


def test_the_other_clients_private_parts_are_still_there():
    cache = inspect.signature(ChatBedrockConverse._apply_cache_points)
    assert list(cache.parameters)[:2] == ["self", "cache_control"]
    assert hasattr(Endpoint, "_needs_retry")
    assert {"_client", "_async_client", "_get_request_payload"} <= set(dir(ChatAnthropic))
    assert ollama_url(ChatOllama(model="m", base_url="http://127.0.0.1:1")) == "http://127.0.0.1:1"
    assert uses_responses_api(ChatOpenAI(api_key="k", model="gpt-6"), {"tools": [{"type": ""}]})


def test_an_empty_stream_is_known_by_its_error():
    with pytest.raises(ValueError, match="stream") as raised:
        generate_from_stream(iter([]))
    assert raised_while_reading(raised.value)


def test_a_configurable_model_s_client_gets_the_hooks(provider, open_thread):
    model = init_chat_model("deepseek:deepseek-flash", configurable_fields=["temperature"])
    provider.add(RawBody('{"choices": null}'), "Hello.")

    state = open_thread(agent(model=model)).say("Hi", configurable={"temperature": 0.5})

    assert (answer(state), state["errors"][0]["category"]) == ("Hello.", "transient")
    assert provider.requests[1]["temperature"] == 0.5


@pytest.mark.parametrize(
    "wrap", [lambda m: m.with_retry(stop_after_attempt=1), lambda m: RunnableLambda(m.invoke)]
)
@pytest.mark.parametrize("body", ["{}", "null", '{"choices": null}', '{"choices": [{}]}'])
def test_an_unreadable_reply_is_retried_however_the_client_is_wrapped(provider, wrap, body):
    provider.add(RawBody(body), "Hello.")
    model = wrap(
        ChatOpenAI(model="deepseek-flash", base_url=provider.url, api_key=provider.api_key)
    )
    assert answer(agent([], model=model, checkpointer=None).invoke({"messages": "Hi"})) == "Hello."
