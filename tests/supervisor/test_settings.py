"""Teams as settings, and the tools that a place in one brings."""

import pytest

from surefoot import count_tokens
from surefoot.supervisor.settings import Settings
from surefoot.testing import Call
from tests.supervisor.support import member, play
from tests.support import answer, results, tool_names

EVERYONE = {
    "recall",
    "get_time_date",
    "list_tools_available",
    "list_subagents_available",
    "list_intents_available",
    "get_current_active_agent",
    "get_supervisor_agent",
}


def test_the_default_team_and_its_tools(provider, team):
    play(provider, supervisor=["Hi."], researcher=["Hi."], math=["Hi."])
    thread = team()
    for text in ("Hi", "@researcher Hi", "@math Hi"):
        thread.say(text)

    assert [set(tool_names(request)) ^ EVERYONE for request in provider.requests] == [
        {"transfer_to_researcher", "transfer_to_math", "transfer_to_reports", "consult"},
        {"web_search", "read_page", "transfer_to_math", "transfer_to_reports", "request_help"},
        {"calculator", "transfer_to_researcher", "transfer_to_reports", "request_help"},
    ]
    assert count_tokens([], provider.requests[0]["tools"]) < 900


def test_members_have_their_own_settings_and_inherit_the_rest(provider, team):
    inner = member("b", thinking=True, tools=["read_reports"])
    agents = [member("a", inner, model="deepseek:deepseek-v4-pro", system_prompt="Be A.")]
    play(provider, supervisor=["Hi."], a=["Hi."], b=["Hi."])
    thread = team(agents=agents, thinking=False, system_prompt="Lead.")
    for text in ("Hi", "@a Hi", "@b Hi"):
        thread.say(text)

    assert [
        (r["model"][9:], r["thinking"]["type"], r["messages"][0]["content"][:5])
        for r in provider.requests
    ] == [
        ("flash", "disabled", "Lead."),
        ("v4-pro", "disabled", "Be A."),
        ("v4-pro", "enabled", "You k"),
    ]
    assert provider.requests[0]["tools"][0]["function"]["description"] == "About a."
    assert set(tool_names(provider.requests[2])) - EVERYONE == {"read_reports", "request_help"}


@pytest.mark.parametrize(
    ("agents", "message"),
    [
        ([member("a"), member("b", member("A"))], "'A' is used twice"),
        ([member("Supervisor")], "used twice"),
        ([member("two words")], "'two words' is not usable"),
        ([member("数学")], "not usable"),
        ([member("a" * 53)], "not usable"),
        (
            [member("a", tools=["shell"])],
            r"agents\.0\.tools\.0\s+.*allowed: get_current_time.*reports",
        ),
        ([member("a", promt="x")], "unknown field 'promt'"),
        ([{"name": "a"}], r"agents\.0\.description"),
        ([member("a", member("b", member("c", member("d"))))], "4 levels below.*limit is 3"),
        ([member(f"a{n}", member(f"b{n}")) for n in range(17)], "more than 32 members"),
        ([member("a", intents=["Hi!"]), member("b", intents=["hi"])], "both 'a' and 'b'"),
        ([member("a", intents=["?"])], "no words"),
    ],
)
def test_a_bad_team_is_refused_with_the_cause(agents, message):
    with pytest.raises(ValueError, match=message):
        Settings(agents=agents)


def test_a_team_at_the_limits_is_accepted():
    agents = [member("a", member("b", member("c"))), *(member(f"m{n}") for n in range(29))]
    assert len(Settings(agents=agents).agents) == 30


@pytest.mark.parametrize(
    ("tool", "shown"),
    [
        ("list_tools_available", "- transfer_to_a: About a."),
        ("list_subagents_available", "- @a: About a."),
        ("list_intents_available", "- good day (a)"),
    ],
)
def test_a_listing_goes_straight_to_the_user(provider, team, tool, shown):
    play(provider, supervisor=[Call(tool)])
    assert shown in answer(team(agents=[member("a", intents=["good day"])]).say("What is there?"))


def test_an_agent_knows_its_place_and_the_user_s_time(provider, team):
    play(
        provider,
        b=[
            Call("get_current_active_agent"),
            Call("get_supervisor_agent"),
            Call("get_time_date"),
            "Ok.",
        ],
    )

    state = team(agents=[member("a", member("b"))], timezone="Asia/Tokyo").say("@b Who?")

    active, supervisor, time = (result.content for result in results(state))
    assert (active, supervisor, "+09:00" in time) == ("b", "a", True)


def test_in_development_only_the_supervisor_reads_the_makefile(
    provider, team, monkeypatch, tmp_path
):
    monkeypatch.setenv("ENV", "dev")
    monkeypatch.chdir(tmp_path)
    (tmp_path / "Makefile").write_text("all:\n")
    play(provider, supervisor=[Call("read_makefile"), "Ok."], math=["Hi."])
    thread = team()

    assert results(thread.say("Targets?"))[0].content == "all:\n"
    thread.say("@math Hi")
    assert "read_makefile" not in tool_names(provider.requests[-1])


def test_a_member_s_clock_is_in_its_own_time_zone(provider, team):
    provider.add(Call("get_time_date"), "Late.")
    agents = [{**member("a"), "timezone": "Asia/Tokyo"}]

    state = team(agents=agents, timezone="Europe/Oslo").say("@a Time?")

    assert "Asia/Tokyo" in results(state)[0].content
