"""Handing the user from one agent to another."""

from datetime import UTC, datetime

import pytest

from surefoot.testing import Call, HttpError, Reply
from tests.supervisor.support import SUM, ask_help, play, speaker, transfer
from tests.support import answer, last, results, text_of, tool_names

NESTED = [
    {
        "name": "science",
        "description": "Science.",
        "agents": [{"name": "physics", "description": "Physics."}],
    }
]


def test_a_member_answers_directly_and_stays_active(provider, team):
    play(provider, supervisor=[transfer("math", "Add them.")], math=["It is 1234.", "Yes."])
    thread = team()

    state = thread.say("What is 1200 plus 34?")

    assert (answer(state), state["messages"][-1].name, state["active_agent"]) == (
        "It is 1234.",
        "math",
        "math",
    )
    assert (state["usage"]["model_calls"], state["grounding_score"]) == (2, None)
    assert thread.on_screen == ("It is 1234." if thread.streamed else "")
    assert {
        chunk.name for chunk in thread.chunks if chunk.type == "AIMessageChunk" and chunk.text
    } <= {"math"}
    assert thread.events == [
        {
            "type": "handoff",
            "source": "supervisor",
            "target": "math",
            "via": "transfer",
            "note": "Add them.",
        }
    ]
    assert last(provider.requests[1])["content"].endswith("to you (math). Task: Add them.")
    assert thread.say("Sure?")["usage"]["model_calls"] == 1


def test_the_active_agent_belongs_to_its_thread(provider, team):
    play(provider, math=["Here."], supervisor=["Hello."])
    team().say("@math Hi")
    assert team().say("Hi")["active_agent"] == "supervisor"


def test_the_supervisor_takes_over_from_a_member_that_settings_drop(provider, team):
    play(provider, math=[SUM, "It is 1234."], supervisor=["Hello."])
    thread = team()
    thread.say("@math Add.")

    state = thread.say("Hi", context={"agents": NESTED})

    assert state["active_agent"] == "supervisor"
    assert "math said: It is 1234." in text_of(provider.requests[-1])


def test_a_member_can_tell_who_said_what_and_sees_no_call_of_another_s(provider, team):
    play(provider, math=[SUM, "It is 1234.", "Again."], researcher=["Noted."])
    thread = team()

    for text in ("@math Add.", "@researcher Hi", "@math Hi"):
        thread.say(text)

    researcher, math = provider.requests[2:]
    assert {message["role"] for message in researcher["messages"]} == {"system", "user"}
    assert 'math used calculator({"expression": "1200 + 34"}) and got: 1234' in text_of(researcher)
    assert [m["content"] for m in math["messages"] if m["role"] == "assistant"] == [
        None,
        "It is 1234.",
    ]
    assert "researcher said: Noted." in text_of(math)


def test_a_member_that_imitates_another_s_tool_is_corrected(provider, team):
    play(provider, researcher=[SUM, "Sorry."])
    assert "not a valid tool" in results(team().say("@researcher Add."))[0].content


def test_help_returns_to_the_member_s_own_supervisor_with_the_reason(provider, team):
    play(provider, physics=[ask_help("It is chemistry.")], science=["I will take it."])

    state = team(agents=NESTED).say("@physics What is a mole?")

    assert state["active_agent"] == "science"
    assert (
        "physics asked for help from you (science). Reason: It is chemistry."
        in last(provider.requests[1])["content"]
    )


@pytest.mark.parametrize("other", ["get_time_date", "list_tools_available"])
def test_a_handoff_beside_another_call_keeps_every_result(provider, team, other):
    play(provider, supervisor=[Reply(calls=[transfer("math"), Call(other)])], math=["Done."])

    state = team().say("Go.")

    assert (answer(state), len(results(state))) == ("Done.", 2)
    assert results(state)[1].content.splitlines()[-1] in text_of(provider.requests[1])


def test_of_two_handoffs_the_first_is_taken_and_both_are_answered(provider, team):
    play(
        provider,
        supervisor=[Reply(calls=[transfer("math"), transfer("researcher")]), "Hello."],
        math=["Done."],
    )
    thread = team()

    state = thread.say("Go.")

    assert (state["active_agent"], [r.status for r in results(state)]) == (
        "math",
        ["success", "error"],
    )
    assert answer(thread.say("@supervisor Hi")) == "Hello."


@pytest.mark.parametrize(
    ("settings", "limit"), [({}, 8), ({"max_handoffs": 3}, 3), ({"max_handoffs": 0}, 0)]
)
def test_ping_pong_stops_at_the_limit_with_an_answer(provider, team, settings, limit):
    def bounce(request):
        if "tools" not in request:
            return "Neither of us can."
        return transfer("math") if speaker(request) == "supervisor" else ask_help()

    provider.otherwise = bounce
    thread = team(**settings)

    for turn in (1, 2):
        state = thread.say("Go.")
        assert (answer(state), state["stop_reason"]) == ("Neither of us can.", "loop")
        assert len(thread.events_of("handoff")) == limit * turn


def test_a_member_has_the_reliability_features(provider, team):
    play(
        provider,
        supervisor=[transfer("math", "It should be 9876.")],
        math=[HttpError(503), SUM, "It is 9876.", "It is 1234."],
    )

    state = team().say("Add.")

    assert (answer(state), state["grounding_retries"], len(state["errors"])) == (
        "It is 1234.",
        1,
        1,
    )


def test_a_member_s_steps_count_from_the_handoff(provider, team):
    agents = [{"name": "math", "description": "Sums.", "tools": ["calculator"], "max_steps": 2}]
    play(provider, supervisor=[transfer("math")], math=[SUM, "It is 1234."])

    assert team(agents=agents).say("Add.")["stop_reason"] == "step_limit"
    assert [bool(tool_names(request)) for request in provider.requests] == [True, True, False]


def test_a_fallback_of_one_agent_is_not_the_next_one_s(provider, team):
    agents = [{"name": "math", "description": "Sums.", "fallback_models": []}]
    play(provider, supervisor=[HttpError(402), transfer("math")], math=["Done."])

    team(agents=agents, fallback_models=["deepseek:deepseek-v4-pro"]).say("Add.")

    assert provider.requests[-1]["model"] == "deepseek-flash"


def test_the_reports_member_is_the_keeper(provider, team):
    today = datetime.now(UTC).date().isoformat()
    save = Call(
        "save_daily_report", {"vertical": "fitness", "date": today, "metrics": {"weight_kg": 71.8}}
    )
    play(provider, supervisor=[transfer("reports")], reports=[save, "Saved."])

    state = team(language="en").say("I weigh 71.8 kg today.")

    assert answer(state).startswith("Saved.\n\n")
    assert "71.8" in answer(state)
    assert "Give no diagnosis" in provider.requests[1]["messages"][0]["content"]


def test_a_member_keeps_its_task_through_cuts_that_leave_the_supervisor_s_view_alone(
    provider, team
):
    agents = [
        {"name": "math", "description": "Sums.", "tools": ["calculator"], "token_budget": 3000}
    ]
    sums = [
        Reply(calls=[Call("calculator", {"expression": str(n)})], reasoning="hmm " * 400)
        for n in range(6)
    ]
    play(
        provider,
        supervisor=["Hello.", transfer("math", "Mind the carry."), "Back."],
        math=[*sums, "Done."],
    )
    thread = team(agents=agents)

    for text in ("An early remark.", "Add.", "@supervisor Hi"):
        thread.say(text)

    assert "Mind the carry." in text_of(provider.requests[-2])
    assert ["early remark" in text_of(request) for request in provider.requests[-2:]] == [
        False,
        True,
    ]
