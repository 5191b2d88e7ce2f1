"""A member hands the user straight to another member of its supervisor."""

import pytest
from langchain_core.tools import tool

from surefoot.reliability.tokens import count_tokens
from surefoot.testing import Call
from tests.supervisor.support import agent, ask_help, member, play, speaker, transfer
from tests.support import answer, last, results, tool_names


def transfers(request):
    return [name for name in tool_names(request) if name.startswith("transfer_to_")]


def test_a_change_of_topic_takes_two_model_calls(provider, team):
    play(provider, math=["Four.", transfer("researcher", "Find news.")], researcher=["None."])
    thread = team()
    thread.say("@math Two plus two?")

    state = thread.say("Any news?")

    assert (answer(state), state["active_agent"]) == ("None.", "researcher")
    assert state["usage"]["model_calls"] == 2
    event = thread.events_of("handoff")[-1]
    assert (event["source"], event["target"], event["via"]) == ("math", "researcher", "transfer")
    assert last(provider.requests[-1])["content"].endswith("you (researcher). Task: Find news.")


def test_the_members_of_an_agent_do_the_same(provider):
    play(provider, a=[transfer("b")], b=["Here."])
    lead = agent("lead", agents=[agent("a"), agent("b")])
    assert (lead.invoke("@a Hi"), lead.state.current_active_agent) == ("Here.", "b")


def test_a_member_reaches_its_own_members_and_its_siblings_and_nobody_else(provider, team):
    provider.otherwise = "Hi."
    thread = team(agents=[member("a", member("a1"), member("a2")), member("b", member("b1"))])

    for name in ("a", "a1", "b1"):
        thread.say(f"@{name} Hi")

    assert [transfers(request) for request in provider.requests] == [
        ["transfer_to_a1", "transfer_to_a2", "transfer_to_b"],
        ["transfer_to_a2"],
        [],
    ]
    assert "transfer" not in provider.requests[2]["messages"][0]["content"]


def test_two_siblings_that_pass_the_user_back_and_forth_stop_at_the_limit(provider, team):
    def bounce(request):
        return transfer("b" if speaker(request) == "a" else "a") if "tools" in request else "Sorry."

    provider.otherwise = bounce
    thread = team(agents=[member("a"), member("b")], max_handoffs=3)

    state = thread.say("@a Go.")

    assert (answer(state), state["stop_reason"]) == ("Sorry.", "loop")
    assert [event["via"] for event in thread.events_of("handoff")].count("transfer") == 3


@pytest.mark.parametrize(("decision", "active"), [("approve", "b"), ("reject", "a")])
def test_a_guarded_transfer_waits_whoever_makes_it(provider, team, decision, active):
    provider.add(transfer("b"), "Done.")
    thread = team(agents=[member("a"), member("b")], approve_tools=["transfer_to_b"])

    assert results(thread.say("@a Go.")) == []

    assert thread.decide({"type": decision})["active_agent"] == active


def test_a_member_whose_requests_for_help_are_guarded_has_no_way_round(provider, team):
    play(provider, a=[transfer("b"), ask_help()])
    thread = team(agents=[member("a", approve_tools=["request_help"]), member("b")])

    state = thread.say("@a Go.")

    assert (state["active_agent"], transfers(provider.requests[0])) == ("a", [])
    assert [result.status for result in results(state)] == ["error"]


def test_long_descriptions_in_a_large_team_do_not_fill_a_member_s_requests(provider, team):
    provider.otherwise = "Hi."
    thread = team(agents=[member(f"m{n}", description="Does things. " * 75) for n in range(32)])

    thread.say("Hi")
    thread.say("@m0 Hi")

    of_supervisor, of_member = (count_tokens([], r["tools"]) for r in provider.requests)
    assert len(transfers(provider.requests[1])) == 31
    assert of_member < of_supervisor / 3


def test_an_agent_s_own_tool_wins_over_a_transfer_of_the_same_name(provider):
    @tool
    def transfer_to_human() -> str:
        """Open a ticket."""
        return "Ticket opened."

    play(provider, a=[Call("transfer_to_human"), "Someone will call."])
    lead = agent("lead", agents=[agent("a", tools=[transfer_to_human]), agent("human")])

    assert (lead.invoke("@a Help"), lead.state.current_active_agent) == ("Someone will call.", "a")
