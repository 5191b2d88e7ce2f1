"""The setting that removes the tools with which an agent describes itself."""

import json

import pytest

from surefoot import Agent
from surefoot.testing import Call
from tests.supervisor.support import agent, member
from tests.support import answer, results, tool_names

INTROSPECTION = {
    "list_tools_available",
    "list_subagents_available",
    "list_intents_available",
    "get_current_active_agent",
    "get_supervisor_agent",
}


def mentioned(request):
    return {name for name in INTROSPECTION if name in json.dumps(request)}


@pytest.mark.parametrize("served", [True, False])
def test_members_inherit_it_unless_they_have_their_own(provider, team, served):
    provider.otherwise = "Hi."
    if served:
        agents = [member("a", member("a1")), member("b", member("b1"), introspection_tools=True)]
        say = team(agents=agents, introspection_tools=False).say
    else:
        a = agent("a", agents=[agent("a1")])
        b = agent("b", agents=[agent("b1")], introspection_tools=True)
        say = agent("lead", agents=[a, b], introspection_tools=False).invoke

    for name in ("supervisor", "a", "a1", "b", "b1"):
        say(f"@{name} Hi")

    assert list(map(mentioned, provider.requests)) == [set()] * 3 + [INTROSPECTION] * 2
    assert all("get_time_date" in tool_names(request) for request in provider.requests)


def test_a_model_that_calls_a_removed_tool_shows_the_user_nothing(provider, team):
    provider.add(Call("list_tools_available"), "I can search and add.")

    state = team(introspection_tools=False).say("What tools do you have?")

    assert (answer(state), results(state)[0].status) == ("I can search and add.", "error")


def test_a_lone_agent_keeps_only_its_clock(provider):
    assert [tool.name for tool in agent("a", introspection_tools=False).tools] == ["get_time_date"]
    with pytest.raises(ValueError, match="introspection_tools: expected a bool, got 'no'"):
        Agent("a", "", "deepseek:deepseek-flash", introspection_tools="no")
