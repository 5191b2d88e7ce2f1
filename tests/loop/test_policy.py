"""A policy that the loop has never heard of takes part in a turn through its hooks alone."""

import operator
from dataclasses import replace
from typing import Annotated, ClassVar

import pytest

from surefoot.common.schemas import Key
from surefoot.loop.policy import Objection, Stop
from surefoot.loop.state import ThreadValue, TurnValue
from surefoot.loop.tool_call import refuse
from surefoot.policies import options
from surefoot.policies.option import OptionPolicy
from surefoot.testing import Call, HttpError
from tests.support import agent, answer, last, results, text_of

pytestmark = pytest.mark.usefixtures("either_loop")

REFUSALS = TurnValue("toy_refusals", 0)
POLITE = ThreadValue("toy_polite", False)
OSLO, MORDOR = Call("weather", {"city": "Oslo"}), Call("weather", {"city": "Mordor"})
NOTHING_ELSE = dict.fromkeys(["token_budget", "reflection", "grounding", "error_handling"])


class Manners(OptionPolicy):
    keys: ClassVar = {"endings": Key(Annotated[list[str], operator.add])}

    def limit(self, step):
        return Stop("loop", "Mordor came up twice") if step[REFUSALS] == 2 else None

    async def shape(self, step, request):
        return replace(request, notes=(*request.notes, "Please.")) if step[POLITE] else request

    async def cure(self, step, request, shaped, failure):
        if failure.status == 418 and not step[POLITE]:
            step[POLITE] = True
            return request
        return None

    async def around_tool(self, step, call, tool, run):
        if call["args"] != MORDOR.arguments:
            return await run()
        step[REFUSALS] += 1
        return refuse(step, call, "Error: we do not speak of it.")

    async def after_tools(self, step):
        return "Ask about another city." if step.messages[-1].status == "error" else None

    async def check_answer(self, step, answer):
        objection = Objection("ungrounded", [answer.text], "Do not shout.")
        return objection if answer.text.isupper() else None

    def on_stop(self, step, reason):
        step.update["endings"] = [reason]


@pytest.fixture
def thread(provider, open_thread, either_loop, monkeypatch):
    monkeypatch.setattr(options, "POLICIES", [Manners, *options.POLICIES])
    return open_thread(agent(**NOTHING_ELSE, max_steps=4))


def test_it_answers_a_call_guides_the_model_and_ends_the_turn(provider, thread):
    provider.add(MORDOR, MORDOR, "I cannot say.", OSLO, "Cloudy.")

    state = thread.say("Weather?")

    assert [result.content for result in results(state)] == ["Error: we do not speak of it."] * 2
    assert last(provider.requests[1])["content"] == "Ask about another city."
    assert "because Mordor came up twice" in last(provider.requests[2])["content"]
    assert "tools" not in provider.requests[2]
    assert thread.say("And in Oslo?")["endings"] == ["loop", "completed"]


def test_it_sends_an_answer_back(provider, thread):
    provider.add("HELLO!", "Hello.")

    state = thread.say("Hi")

    assert [message.content for message in state["messages"]] == ["Hi", "Hello."]
    assert last(provider.requests[1])["content"] == "Do not shout."
    assert thread.events_of("retract")[0]["claims"] == ["HELLO!"]


def test_the_other_policies_limits_hold_for_it(provider, thread):
    provider.otherwise = "HELLO!"
    assert (thread.say("Hi")["stop_reason"], len(provider.requests)) == ("step_limit", 4)


def test_it_cures_a_refusal_and_remembers_that_for_the_thread(provider, thread):
    provider.otherwise = lambda r: "Tea." if "Please." in text_of(r) else HttpError(418)

    assert [answer(thread.say("Tea?")) for _ in range(2)] == ["Tea.", "Tea."]
    assert len(provider.requests) == 3
