"""Answers that the evidence does not support."""

import asyncio

import pytest

from surefoot import GroundingConfig, GroundingResult
from surefoot.testing import Call, HttpError
from tests.support import agent, answer, last, roles

pytestmark = pytest.mark.usefixtures("either_loop")

OSLO = Call("weather", {"city": "Oslo"})
WRONG, RIGHT = "It is 31 degrees in Oslo.", "It is 18 degrees in Oslo."


def test_an_invented_figure_is_sent_back_retracted_and_not_kept(provider, open_thread):
    provider.add(OSLO, WRONG, RIGHT)
    thread = open_thread(agent())

    state = thread.say("Weather?")

    assert roles(provider.requests[2]) == ["user", "assistant", "tool", "system"]
    assert WRONG in last(provider.requests[2])["content"]
    assert [message.content for message in thread.state["messages"][3:]] == [RIGHT]
    assert (state["grounding_score"], state["grounding_retries"], state["ungrounded_claims"]) == (
        1,
        1,
        [],
    )
    assert [(e["reason"], e["claims"]) for e in thread.events_of("retract")] == [
        ("ungrounded", [WRONG])
    ]
    assert thread.on_screen == (RIGHT if thread.streamed else "")


@pytest.mark.parametrize("retries", [0, 2])
def test_when_retries_run_out_the_answer_comes_with_its_claims(provider, open_thread, retries):
    provider.add(OSLO, *[WRONG] * (retries + 1), "Hello.")
    thread = open_thread(agent(grounding=GroundingConfig(max_retries=retries)))

    state = thread.say("Weather?")
    assert (answer(state), state["stop_reason"], state["ungrounded_claims"]) == (
        WRONG,
        "ungrounded",
        [WRONG],
    )

    state = thread.say("Hi")
    assert (state["grounding_score"], state["grounding_retries"], state["ungrounded_claims"]) == (
        None,
        0,
        [],
    )


def test_a_turn_without_tools_is_not_scored(provider, open_thread):
    provider.add("The tower is 330 metres tall.")
    state = open_thread(agent()).say("How tall?")
    assert (state["grounding_score"], state["stop_reason"]) == (None, "completed")


def test_evidence_is_earlier_results_the_user_and_the_prompt_but_not_the_model(
    provider, open_thread
):
    supported = "It was 18 degrees, you are in room 5212, and the desk is on 7733."
    provider.add(
        OSLO, "Cloudy.", "The code is 9046.", Call("weather", {}), "The code is 9046.", supported
    )
    thread = open_thread(agent(prompt="The desk is on 7733."))
    thread.say("I am in room 5212. Weather?")
    thread.say("Code?")

    state = thread.say("Sum up.")

    assert (answer(state), state["grounding_retries"], state["stop_reason"]) == (
        supported,
        1,
        "completed",
    )


def test_no_retry_goes_past_the_step_limit(provider, open_thread):
    provider.add(OSLO, WRONG)
    state = open_thread(agent(max_steps=2)).say("Weather?")
    assert (state["stop_reason"], state["ungrounded_claims"]) == ("step_limit", [WRONG])


def verdicts(verdict):
    return f'{{"verdicts": [{{"id": 1, "verdict": "{verdict}"}}]}}'


def test_a_model_judges_the_claims(provider, open_thread):
    provider.add(
        OSLO, "It is sunny.", verdicts("unsupported"), "It is cloudy.", verdicts("supported")
    )
    thread = open_thread(
        agent(grounding=GroundingConfig(strategy="llm", model="deepseek:deepseek-v4-pro"))
    )

    state = thread.say("Weather?")

    assert (answer(state), state["errors"], state["usage"]["model_calls"]) == (
        "It is cloudy.",
        [],
        5,
    )
    assert [r["model"] == "deepseek-v4-pro" for r in provider.requests] == [
        False,
        False,
        True,
        False,
        True,
    ]
    assert "verdict" not in thread.on_screen


def test_hybrid_makes_no_call_for_what_rules_settle(provider, open_thread):
    provider.add(OSLO, WRONG, RIGHT)
    state = open_thread(agent(grounding=GroundingConfig(strategy="hybrid"))).say("Weather?")
    assert (answer(state), state["errors"]) == (RIGHT, [])


@pytest.mark.parametrize("judgement", [HttpError(503), "Looks fine to me."])
def test_rules_stand_in_for_a_judge_that_fails(provider, open_thread, judgement):
    provider.add(OSLO, WRONG, judgement)

    state = open_thread(agent(grounding=GroundingConfig(strategy="llm", max_retries=0))).say(
        "Weather?"
    )

    assert (state["stop_reason"], state["errors"][0]["source"]) == ("ungrounded", "grounding")


@pytest.mark.parametrize(("threshold", "stop_reason"), [(0.4, "completed"), (0.6, "ungrounded")])
def test_a_custom_strategy_is_held_to_the_threshold(provider, open_thread, threshold, stop_reason):
    seen = []

    class Half:
        async def validate(self, response, tool_outputs):
            await asyncio.sleep(0)
            seen.append((response, tool_outputs[0]["args"], tool_outputs[0]["content"]))
            return GroundingResult(0.5, [], [], should_retry=False)

    provider.add(OSLO, WRONG)
    config = GroundingConfig(strategy=Half(), threshold=threshold, max_retries=0)

    state = open_thread(agent(grounding=config)).say("Weather?")

    assert (state["grounding_score"], state["stop_reason"]) == (0.5, stop_reason)
    assert seen == [(WRONG, {"city": "Oslo"}, "Oslo: 18 degrees and cloudy")]
