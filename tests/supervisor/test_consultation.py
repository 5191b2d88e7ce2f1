"""Giving tasks to several members at once."""

import threading
from datetime import UTC, datetime

import pytest

from surefoot.supervisor.graph import graph
from surefoot.testing import Call, HttpError, Reply
from tests.supervisor.support import SUM, consult, play, speaker
from tests.support import answer, results, text_of, tool_names


def test_members_work_at_once_in_clean_contexts_and_their_usage_counts(provider, team):
    together = threading.Barrier(3, timeout=30)

    def meet(request):
        together.wait()
        return f"From {speaker(request)}."

    names = ("math", "researcher", "reports")
    asks = Reply(calls=[consult(name, f"Task for {name}.") for name in names])
    play(provider, supervisor=[asks, "Combined."], **{name: [meet] for name in names})
    thread = team()

    state = thread.say("A private question.")

    assert [r.content for r in results(state)] == [
        f"{name} answered: From {name}." for name in names
    ]
    assert (answer(state), state["active_agent"], len(state["messages"])) == (
        "Combined.",
        "supervisor",
        6,
    )
    assert state["usage"]["model_calls"] == 5
    assert thread.on_screen == ("Combined." if thread.streamed else "")
    for request in provider.requests[1:4]:
        assert "private" not in text_of(request)
        assert "request_help" not in tool_names(request)


def test_one_failure_leaves_the_others_results_and_still_counts(provider, team):
    asks = Reply(calls=[consult("math"), consult("researcher"), consult("nobody")])
    play(
        provider,
        supervisor=[asks, "Partly."],
        math=[SUM, HttpError(402, "No balance")],
        researcher=["Found."],
    )

    state = team().say("Go.")

    failed, found, unknown = (result.content for result in results(state))
    assert ("No balance" in failed, "Found." in found, "researcher, math, reports" in unknown) == (
        True,
    ) * 3
    assert state["usage"]["model_calls"] == 4
    assert 402 in [error["status"] for error in state["errors"]]


def test_a_member_has_its_own_step_limit_and_no_tool_deadline(provider, team):
    agents = [
        {
            "name": "math",
            "description": "Sums.",
            "tools": ["calculator"],
            "max_steps": 2,
            "error_handling": True,
        }
    ]
    play(
        provider,
        supervisor=[consult("math"), "Done."],
        math=[Reply(calls=[SUM], delay=0.2), "It is 1234."],
    )

    state = team(agents=agents, max_steps=3, error_handling={"tool_timeout": 0.05}).say("Go.")

    assert (
        results(state)[0].content
        == "math answered, but had to stop early (step_limit): It is 1234."
    )
    assert state["stop_reason"] == "completed"


def test_a_report_that_a_consulted_keeper_saved_reaches_the_user_by_code(provider, team):
    today = datetime.now(UTC).date().isoformat()
    save = Call(
        "save_daily_report", {"vertical": "fitness", "date": today, "metrics": {"weight_kg": 71.8}}
    )
    play(
        provider,
        supervisor=[consult("reports", "Save weight 71.8 kg."), "Done."],
        reports=[save, "Saved."],
    )

    state = team().say("I weigh 71.8 kg.")

    assert results(state)[0].content == "reports answered: Saved."
    assert answer(state).startswith("Done.\n\n")
    assert "71.8" in answer(state)


@pytest.mark.parametrize(
    ("task", "member"),
    [("Add.", [SUM, *["It is 98765."] * 3]), ("Is it 98765?", ["It is 98765."])],
    ids=["invented by the member", "invented in the task"],
)
def test_a_consultation_does_not_turn_an_invented_figure_into_evidence(
    provider, team, task, member
):
    play(
        provider, supervisor=[consult("math", task), "It is 98765.", "I do not know."], math=member
    )
    assert team().say("Go.")["grounding_retries"] == 1


def test_consultations_share_what_is_left_of_the_turn_s_tokens(provider, team):
    def model(request):
        if "tools" not in request:
            return "Enough."
        if speaker(request) == "supervisor":
            return Reply(calls=[consult("math", f"Task {letter}") for letter in "abcd"])
        return Call("calculator", {"expression": str(len(request["messages"]))})

    provider.otherwise = model
    state = team(max_run_tokens=2000).say("Go.")

    assert state["stop_reason"] == "token_limit"
    assert state["usage"]["input_tokens"] + state["usage"]["output_tokens"] < 5000


def test_a_listing_beside_a_consultation_does_not_end_the_turn(provider, team):
    play(
        provider,
        supervisor=[Reply(calls=[Call("list_tools_available"), consult("math")]), "Both."],
        math=["Two."],
    )
    assert answer(team().say("Go.")) == "Both."


def test_a_figure_that_the_supervisor_garbles_is_not_saved(provider, team):
    today = datetime.now(UTC).date().isoformat()
    save = Call(
        "save_daily_report", {"vertical": "fitness", "date": today, "metrics": {"weight_kg": 78.1}}
    )
    play(
        provider,
        supervisor=[consult("reports", "Save weight 78.1 kg."), "Hm."],
        reports=[save, "Hm."],
    )
    agents = [
        {"name": "reports", "description": "Records.", "tools": ["reports"], "language": "en"}
    ]

    assert "Not saved" in answer(team(agents=agents).say("I weigh 71.8 kg."))


def test_a_member_s_reasoning_is_no_part_of_its_answer(provider):
    play(
        provider,
        supervisor=[consult("math"), "Done."],
        math=[Reply("It is four.", reasoning="Perhaps 4500.")],
    )

    graph.stream_events({"messages": "Sum?"}, version="v3").output  # noqa: B018

    assert provider.requests[-1]["messages"][-1]["content"] == "math answered: It is four."
