"""Each member of a team recalls the conversation as it sees it."""

import re

from surefoot import TokenBudgetConfig
from surefoot.supervisor.graph import graph
from surefoot.testing import Call
from tests.supervisor.support import agent, consult, member, play, transfer
from tests.support import last, page, text_of, tool_names


def test_a_member_reads_a_colleague_s_masked_result(provider):
    def follow_the_stub(request):
        stub = re.search(r'got: \[page ran.*?query="(\w+)"', text_of(request))
        return Call("recall", {"query": stub[1]})

    budget = TokenBudgetConfig(3000, 0, "mask", recall=True)
    lead = agent("lead", tools=[page], agents=[agent("clerk", token_budget=budget)])
    pages = [Call("page", {"number": n, "words": 500}) for n in range(6)]
    play(provider, lead=[*pages, transfer("clerk")], clerk=[follow_the_stub, "Read."])

    lead.invoke("Read.")

    assert "recall" not in tool_names(provider.requests[0])
    assert "page 0: word" in last(provider.requests[-1])["content"]


def test_a_consulted_member_recalls_only_its_task(provider):
    look = Call("recall", {"query": "password"})
    play(provider, supervisor=[consult("clerk"), look, "Done."], clerk=[look, "Nothing."])
    said = [("user", "My password is tulip."), ("ai", "Noted."), ("user", "Ask the clerk.")]

    graph.invoke({"messages": said}, context={"agents": [member("clerk", tools=["calculator"])]})

    assert last(provider.requests[2])["content"].startswith("No matches")
    assert "tulip" in last(provider.requests[4])["content"]
