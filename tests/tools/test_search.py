import json

import pytest

from surefoot import count_tokens
from surefoot.testing import Call, Disconnect, HttpError, RawBody, Stall
from surefoot.tools import search as search_module
from surefoot.tools import web_search
from tests.support import agent, results

FOUND = [{"title": "渡轮", "url": "https://example.org/ferry", "content": "It leaves at noon."}]


@pytest.fixture
def ask(provider, open_thread):
    def ask(query="ferry"):
        provider.add(Call("web_search", {"query": query}), "Done.")
        return results(open_thread(agent([web_search])).say("Search."))[0]

    return ask


def test_results_are_titles_snippets_and_urls(search, ask):
    search.add(FOUND)

    content = ask().content

    assert json.loads(content) == [
        {"title": "渡轮", "snippet": "It leaves at noon.", "url": "https://example.org/ferry"}
    ]
    assert "渡轮" in content
    assert search.requests == [{"query": "ferry", "max_results": 5}]


def test_finding_nothing_is_no_failure(search, ask):
    search.add([])
    result = ask()
    assert (result.status, result.content[:10]) == ("success", "No results")


@pytest.mark.parametrize(
    "fault", [HttpError(429), HttpError(502), Disconnect(), RawBody("<html>")], ids=repr
)
def test_a_passing_fault_is_retried_twice(search, ask, fault):
    search.add(fault, fault, FOUND, fault, fault, fault)
    assert [ask().status, ask().status] == ["success", "error"]


def test_a_stall_ends_at_the_deadline(search, ask, monkeypatch):
    monkeypatch.setattr(search_module, "DEADLINE", 0.1)
    search.otherwise = Stall()
    assert "timed out after 3 attempts" in ask().content


@pytest.mark.parametrize(
    ("status", "cause"), [(401, "TAVILY_API_KEY"), (432, "quota"), (433, "quota"), (400, "refused")]
)
def test_a_permanent_fault_is_named_and_not_retried(search, ask, status, cause):
    search.add(HttpError(status))
    result = ask()
    assert result.status == "error"
    assert cause in result.content


@pytest.mark.parametrize("query", [" ", "x" * 401], ids=["blank", "long"])
def test_a_query_that_tavily_would_refuse_is_not_sent(search, ask, query):
    assert "1 to 400 characters" in ask(query).content
    assert search.requests == []


def test_a_missing_key_is_an_error_at_call_time(ask):
    assert "TAVILY_API_KEY is not set" in ask().content


def test_the_schema_is_small():
    assert count_tokens([], tools=[web_search]) < 120
