"""Sources reach the user's answer from whichever member found them."""

import pytest

from surefoot.testing import Call
from surefoot.tools.search import HOW_TO_CITE
from tests.supervisor.support import consult, play, transfer
from tests.support import text_of, tool_names

NEWS, PORT = "https://news.example.org/ferries", "https://port.example.net/report"
FOUND = [
    {"title": "Ferries", "url": NEWS, "content": "48,200 guests came."},
    {"title": "Port report", "url": PORT, "content": "31,700 trucks came."},
]
SEARCH = Call("web_search", {"query": "port"})
LINKED = f"48,200 guests came ([news]({NEWS})). 31,700 trucks came ([port]({PORT}))."


def test_the_researcher_reads_pages_and_cites_them(provider, search, team):
    search.add(FOUND)
    play(provider, supervisor=[transfer("researcher")], researcher=[SEARCH, LINKED])

    state = team().say("How busy is the port?")

    assert [citation["url"] for citation in state["citations"]] == [NEWS, PORT]
    assert "read_page" in tool_names(provider.requests[-1])
    assert HOW_TO_CITE in text_of(provider.requests[-1])


@pytest.mark.parametrize(
    "report",
    [
        LINKED,
        "48,200 guests came [1]. 31,700 trucks came [2].",
        f'{LINKED} It is said to be "the finest harbour of all northern lands".',
    ],
    ids=["links", "numbers", "with a doubtful claim"],
)
def test_a_consulted_members_sources_are_checked_and_listed(provider, search, team, report):
    search.add(FOUND)
    answers = [f"31,700 trucks came ({NEWS}).", "31,700 trucks came [2]."]
    play(provider, supervisor=[consult("researcher"), *answers], researcher=[SEARCH, report])

    state = team().say("How many trucks came?")

    assert (state["stop_reason"], state["grounding_retries"]) == ("completed", 1)
    assert state["citations"] == [{"url": PORT, "title": "Port report", "numbers": [2]}]
