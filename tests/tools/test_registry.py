"""Python tools that a deployment registers through its environment."""

import re
import sys

import pytest
from langgraph.checkpoint.memory import InMemorySaver

from surefoot.react_reliable.graph import graph
from surefoot.react_reliable.settings import Settings
from surefoot.supervisor.graph import graph as supervisor
from surefoot.testing import Call
from surefoot.tools.names import KEEPER_TOOLS, TEAM_TOOLS
from surefoot.tools.registry import check_registry, load_registry
from tests.support import results, tool_names

SHOP = "tests.tools.shop"
SOURCE = '''
def {name}(city: str) -> str:
    """The weather."""
    return city + " is sunny"
'''


def test_an_assistant_gets_the_registered_tools_that_it_names(provider, monkeypatch):
    monkeypatch.setenv("SUREFOOT_TOOLS", f"{SHOP}:TOOLS, {SHOP}:refund,")
    provider.add(Call("stock", {"item": "tea"}), "There are 17.", "Hello.")

    state = graph.invoke({"messages": "Tea?"}, context={"tools": ["stock", "calculator"]})
    graph.invoke({"messages": "Hi."})

    assert results(state)[0].content == "17 of tea"
    assert tool_names(provider.requests[0]) == ["stock", "calculator", "recall"]
    assert "stock" not in tool_names(provider.requests[2])


def test_a_deployments_own_read_page_takes_the_place_of_ours(provider, monkeypatch, tmp_path):
    (tmp_path / "own.py").write_text(SOURCE.format(name="read_page"))
    monkeypatch.setenv("SUREFOOT_TOOLS", f"{tmp_path}/own.py:read_page")
    provider.add(Call("read_page", {"city": "Oslo"}), "Sunny.")

    assert results(graph.invoke({"messages": "Oslo?"}))[0].content == "Oslo is sunny"


async def test_a_member_gets_a_registered_function_and_no_reports(provider, monkeypatch):
    monkeypatch.setenv("SUREFOOT_TOOLS", f"{SHOP}:find_order")
    provider.add(Call("find_order", {"order": 7}), "It was paid.")
    team = {"agents": [{"name": "shop", "description": "Orders.", "tools": ["find_order"]}]}

    state = await supervisor.ainvoke({"messages": "@shop order 7?"}, context=team)

    assert results(state)[0].content == "Order 7 was paid."
    assert "save_daily_report" not in tool_names(provider.requests[0])


@pytest.mark.parametrize("path", ["my tools/own.py:forecast", "own_module:forecast"])
def test_a_file_or_a_module_in_the_working_folder_loads(
    provider, open_thread, monkeypatch, tmp_path, path
):
    (tmp_path / "my tools").mkdir()
    for file in ("my tools/own.py", "own_module.py"):
        (tmp_path / file).write_text(SOURCE.format(name="forecast"))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.path", [*sys.path])
    monkeypatch.setenv("SUREFOOT_TOOLS", path)
    provider.add(Call("forecast", {"city": "Oslo"}), "Sunny.")
    thread = open_thread(graph.copy({"checkpointer": InMemorySaver()}))

    state = thread.say("Oslo?", context={"tools": ["forecast"]})

    assert results(state)[0].content == "Oslo is sunny"


async def test_the_schema_and_the_check_list_them(monkeypatch):
    monkeypatch.setenv("SUREFOOT_TOOLS", f"{SHOP}:TOOLS")

    assert Settings.model_json_schema()["properties"]["tools"]["items"]["enum"][-2:] == [
        "refund",
        "stock",
    ]
    assert await check_registry() == [("Python tools: refund, stock", None)]


@pytest.mark.parametrize(
    ("name", "message"),
    [("refnd", "Did you mean 'refund'"), (f"{SHOP}:find_order", "unknown tool"), ("*", "unknown")],
)
def test_settings_can_name_only_what_is_registered(monkeypatch, name, message):
    monkeypatch.setenv("SUREFOOT_TOOLS", f"{SHOP}:TOOLS")
    with pytest.raises(ValueError, match=message):
        graph.invoke({"messages": "Hi."}, context={"tools": [name]})


@pytest.mark.parametrize(
    ("path", "cause"),
    [
        ("no_such_module:x", "No module named 'no_such_module'"),
        ("missing.py:x", "FileNotFoundError"),
        (f"{SHOP}:nothing", "no attribute 'nothing'"),
        (SHOP, "expected module:name"),
        (f"{SHOP}:__doc__", "not str"),
        ("surefoot.tools:calculator", "the name of 'calculator' .* is taken"),
    ],
)
def test_a_bad_path_is_named_with_its_cause(monkeypatch, path, cause):
    monkeypatch.setenv("SUREFOOT_TOOLS", path)
    with pytest.raises(ValueError, match=f"SUREFOOT_TOOLS: .*{cause}"):
        load_registry()


@pytest.mark.parametrize(
    ("name", "cause"),
    [("天气", "providers take"), ("consult", "is taken"), ("reports", "is taken")],
)
def test_a_name_that_cannot_work_is_refused(monkeypatch, tmp_path, name, cause):
    (tmp_path / "own.py").write_text(SOURCE.format(name=name), encoding="utf-8")
    monkeypatch.setenv("SUREFOOT_TOOLS", f"{tmp_path}/own.py:{name}")
    with pytest.raises(ValueError, match=cause):
        supervisor.invoke({"messages": "Hi."})


def test_the_reserved_names_are_those_of_the_graphs_own_tools(provider, monkeypatch, tmp_path):
    monkeypatch.setenv("ENV", "dev")
    monkeypatch.setenv("DATA_ROOT", str(tmp_path))
    provider.add(Call("transfer_to_reports"), "Hello.")

    supervisor.invoke({"messages": "Hi."})

    offered = {name for request in provider.requests for name in tool_names(request)}
    own = {re.sub("(?<=transfer_to_).*", "*", name) for name in offered}
    assert own - {"recall", *load_registry().names} == {*KEEPER_TOOLS, *TEAM_TOOLS}
