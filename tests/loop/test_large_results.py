"""The limit on a result's size, and the deadline of the checks that read it."""

import pytest
from langchain_core.messages import ToolMessage
from langchain_core.tools import tool
from langgraph.prebuilt import ToolRuntime
from langgraph.types import Command

from surefoot.common import computing
from surefoot.policies import evidence
from surefoot.reliability import oversize
from surefoot.testing import Call
from tests.support import agent, answer, results, returning

pytestmark = pytest.mark.usefixtures("either_loop")

FETCH, OSLO = Call("fetch"), Call("weather", {"city": "Oslo"})
LIMIT = 2000
LONG = f"The start. {'word ' * LIMIT}The end."


@pytest.fixture
def stored(provider, open_thread, monkeypatch):
    monkeypatch.setattr(oversize, "MAX_RESULT_CHARS", LIMIT)
    monkeypatch.setattr(oversize, "MAX_ATTACHMENT_CHARS", 2 * LIMIT)

    def result_of(make=lambda result: result, **fields):
        @tool
        def fetch(runtime: ToolRuntime):
            """Fetch."""
            return make(ToolMessage(**fields, tool_call_id=runtime.tool_call_id))

        provider.add(FETCH, "I could not read it.")
        thread = open_thread(agent([fetch]))
        thread.say("Fetch it.")
        return results(thread.state)[0]

    return result_of


def test_three_megabytes_are_stored_whole_and_six_are_not(provider, open_thread):
    provider.add(FETCH, Call("more"), "Here it is.")
    thread = open_thread(agent([returning("word " * 640_000), returning("w" * 6_000_000, "more")]))

    thread.say("Fetch it.")

    assert [len(result.content) for result in results(thread.state)] == [3_200_000, 5_000_000]


@pytest.mark.parametrize(
    "shape",
    [
        {"content": LONG},
        {"content": LONG, "status": "error"},
        {"content": [{"type": "text", "text": part} for part in LONG.split(". ")]},
        {"content": LONG, "make": lambda result: Command(update={"messages": [result]})},
    ],
)
def test_a_result_over_the_limit_keeps_its_ends_and_says_what_is_lost(stored, shape):
    text = stored(**shape).text

    assert len(text) == LIMIT
    assert "The start" in text
    assert "at most 2,000 are stored" in text
    assert text.endswith("The end.")


def test_attachments_have_room_of_their_own_and_are_never_cut(stored):
    image = {"type": "image", "base64": "A" * 3000, "mime_type": "image/png"}

    kept, notice = stored(content=[image, image]).content

    assert kept == image
    assert "An attachment was left out" in notice["text"]


@pytest.mark.parametrize("artifact", [{"rows": [LONG]}, LONG.encode(), list(range(LIMIT))])
def test_an_artifact_over_the_limit_gives_way_to_a_notice(stored, artifact):
    result = stored(content="Got it.", artifact=artifact)

    assert result.content == "Got it."
    assert "The artifact was left out" in result.artifact


def test_clipping_leaves_no_part_of_a_key(stored, monkeypatch):
    monkeypatch.setenv("SOME_API_KEY", "zq" * 30)
    assert "zq" not in stored(content="zq" * 30 * LIMIT).content


def test_a_check_on_a_worker_gives_the_same_verdict(provider, open_thread, monkeypatch):
    monkeypatch.setattr(computing, "INLINE_SECONDS", -1)
    provider.add(OSLO, "It is 31 degrees in Oslo.", "It is 18 degrees in Oslo.")

    state = open_thread(agent()).say("Weather?")

    assert (state["stop_reason"], state["grounding_retries"]) == ("completed", 1)


def test_an_answer_whose_check_did_not_finish_is_not_completed(provider, open_thread, monkeypatch):
    provider.add(OSLO, "It is 18 degrees in Oslo.", "Hello.")
    thread = open_thread(agent())

    with monkeypatch.context() as patch:
        patch.setattr(evidence, "CHECK_SECONDS", -1)
        state = thread.say("Weather?")

    assert answer(state) == "It is 18 degrees in Oslo."
    assert (state["stop_reason"], state["grounding_score"]) == ("ungrounded", None)
    assert [(e["source"], e["category"]) for e in state["errors"]] == [("grounding", "timeout")]
    assert thread.say("Hi")["stop_reason"] == "completed"


def test_a_write_whose_check_did_not_finish_is_held_back(provider, open_thread, monkeypatch):
    @tool
    def refund(order_id: str) -> str:
        """Refund an order."""
        return "Refunded."

    refund.metadata = {"effect": "write"}
    monkeypatch.setattr(evidence, "CHECK_SECONDS", -1)
    provider.add(Call("refund", {"order_id": "W-2291"}), "I could not do it.")

    state = open_thread(agent([refund])).say("Refund W-2291.")

    assert [action["outcome"] for action in state["actions"]] == ["refused"]
    assert "a write's arguments did not finish" in state["errors"][0]["message"]
