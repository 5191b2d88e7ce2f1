"""`citations`, and answers that are sent back for what they cite."""

from typing import NotRequired

import pytest
from langchain.agents.middleware import AgentState

from surefoot.testing import Call
from surefoot.tools import read_page, web_search
from tests.support import agent, answer, text_of

pytestmark = pytest.mark.usefixtures("either_loop")

NEWS, PORT = "https://news.example.org/ferries", "https://port.example.net/report"
FOUND = [
    {"title": "Ferries", "url": NEWS, "content": "48,200 came.", "published_date": "2026-03-03"},
    {"title": "Port report", "url": PORT, "content": "The port's year in figures."},
]
SEARCH, READ = Call("web_search", {"query": "port"}), Call("read_page", {"url": PORT})
TOOLS = [web_search, read_page]


@pytest.mark.parametrize("options", [{}, {"grounding": False}, {"stream_drafts": False}], ids=str)
def test_the_sources_of_each_turns_answer_are_listed(provider, search, open_thread, options):
    search.add(FOUND, "It handled 31,700 trucks.")
    provider.add(SEARCH, READ, f"It had 31,700 trucks ([report]({PORT})) and 48,200 guests [1].")
    provider.add(f"It had 31,700 ({PORT}).", "You are welcome.")
    thread = open_thread(agent(TOOLS, **options))

    states = [thread.say(text) for text in ("How busy is it?", "How many trucks?", "Thanks.")]

    report = {"url": PORT, "title": "Port report"}
    news = {"url": NEWS, "title": "Ferries", "published_date": "2026-03-03", "numbers": [1]}
    assert [state["citations"] for state in states] == [[report, news], [report], []]
    assert {state["stop_reason"] for state in states} == {"completed"}


@pytest.mark.parametrize(
    ("draft", "reason"),
    [
        (f"48,200 came ({PORT}).", f"48,200 is not in the cited source ({PORT})"),
        (f"48,200 came [7]. See also {PORT}.", "[7] stands for no source"),
    ],
)
def test_a_wrong_citation_is_sent_back(provider, search, open_thread, draft, reason):
    search.add(FOUND)
    provider.add(SEARCH, draft, f"48,200 came ({NEWS}).")

    state = open_thread(agent(TOOLS)).say("How busy is it?")

    assert reason in text_of(provider.requests[-1])
    assert (state["stop_reason"], state["grounding_retries"]) == ("completed", 1)
    assert [citation["url"] for citation in state["citations"]] == [NEWS]


def test_a_turn_that_keeps_a_wrong_citation_is_not_completed(provider, search, open_thread):
    search.add(FOUND)
    provider.add(SEARCH, *["48,200 came [7]."] * 3)

    state = open_thread(agent(TOOLS)).say("How busy is it?")

    assert (state["stop_reason"], state["citations"]) == ("ungrounded", [])
    assert state["ungrounded_claims"] == [answer(state)] == ["48,200 came [7]."]


def test_a_callers_own_key_of_that_name_is_left_alone(provider, search, open_thread):
    class State(AgentState):
        citations: NotRequired[str]

    search.add(FOUND)
    provider.add(SEARCH, f"48,200 came ({NEWS}).")
    thread = open_thread(agent(TOOLS, state_schema=State))

    assert thread.send({"messages": "How busy is it?", "citations": "APA"})["citations"] == "APA"
