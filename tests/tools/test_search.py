import json

import pytest

from surefoot import count_tokens
from surefoot.testing import Call, Disconnect, HttpError, RawBody, Stall
from surefoot.tools import read_page, web_search
from surefoot.tools import search as search_module
from tests.support import agent, results

FOUND = [{"title": "渡轮", "url": "https://example.org/ferry", "content": "It leaves at noon."}]


@pytest.fixture
def ask(provider, open_thread):
    def ask(query="ferry", **filters):
        provider.add(Call("web_search", {"query": query, **filters}), "Done.")
        return results(open_thread(agent([web_search])).say("Search."))[0]

    return ask


@pytest.fixture
def read(provider, open_thread):
    def read(url="https://example.org/ferry"):
        provider.add(Call("read_page", {"url": url}), "Done.")
        return results(open_thread(agent([read_page])).say("Read."))[0]

    return read


def test_results_are_titles_snippets_and_urls(search, ask):
    search.add(FOUND)

    content = ask().content

    assert json.loads(content) == [
        {"title": "渡轮", "snippet": "It leaves at noon.", "url": "https://example.org/ferry"}
    ]
    assert "渡轮" in content
    assert search.requests == [{"query": "ferry", "max_results": 5, "include_published_date": True}]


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


def test_the_schemas_are_small():
    assert count_tokens([], tools=[web_search]) < 150
    assert count_tokens([], tools=[read_page]) < 80


def test_a_result_keeps_its_date(search, ask):
    search.add([{**FOUND[0], "published_date": "Tue, 03 Mar 2026 17:00:00 GMT"}])
    assert json.loads(ask().content)[0]["published_date"] == "Tue, 03 Mar 2026 17:00:00 GMT"


@pytest.mark.parametrize("domains", [["https://a.org/", "site:b.org"], "a.org, b.org"])
def test_a_search_can_be_narrowed(search, ask, domains):
    search.add([])
    assert "fewer filters" in ask(time_range="week", domains=domains).content
    (request,) = search.requests
    assert (request["time_range"], request["include_domains"]) == ("week", ["a.org", "b.org"])


@pytest.mark.parametrize("time_range", ["w", "Week"])
def test_tavily_s_own_spellings_of_the_filters_work_too(search, ask, time_range):
    search.add(FOUND)
    ask(time_range=time_range, include_domains=["a.org"])
    (request,) = search.requests
    assert (request["time_range"], request["include_domains"]) == ("week", ["a.org"])


def test_blank_filters_are_left_out(search, ask):
    search.add(FOUND)
    assert ask(time_range="", domains=[]).status == "success"
    assert not {"time_range", "include_domains"} & search.requests[0].keys()


def test_an_unknown_time_range_is_not_sent(search, ask):
    assert "'month'" in ask(time_range="decade").content
    assert search.requests == []


def test_a_page_comes_whole_with_its_title(search, read):
    text = "It leaves at noon.\n" * 5000
    search.add([{"title": "渡轮", "content": text}])

    content = read("example.org/ferry").content

    assert content == f"Title: 渡轮\nURL: https://example.org/ferry\n\n{text.strip()}"
    assert search.requests == [{"urls": ["https://example.org/ferry"]}]


@pytest.mark.parametrize(
    ("step", "cause"),
    [
        ([{"error": "Failed to fetch url"}], "Failed to fetch url"),
        (" ", "no text"),
        (HttpError(432), "quota"),
    ],
)
def test_a_page_that_cannot_be_read_is_an_error_and_not_retried(search, read, step, cause):
    search.add(step)
    result = read()
    assert (result.status, cause in result.content) == ("error", True)


def test_a_page_is_asked_for_again_after_a_stall_or_a_rate_limit(search, read, monkeypatch):
    monkeypatch.setattr(search_module, "DEADLINE", 1)
    search.add(Stall(), HttpError(429), "It leaves at noon.")
    assert read().content.endswith("It leaves at noon.")


@pytest.mark.parametrize(
    "url",
    [
        *("", "the ferry page", "file:///notes.txt", "ftp://example.org/a", "mailto:a@example.org"),
        *("https://", "http://[", "https://me:secret@example.org/", "http://wiki.internal/a"),
    ],
)
def test_only_a_public_web_address_goes_to_tavily(search, read, url):
    assert "http or https address of a public page" in read(url).content
    assert search.requests == []


def test_an_address_on_this_machine_is_not_fetched(search, read):
    assert read(f"{search.url}/extract").status == "error"
    assert search.requests == []
