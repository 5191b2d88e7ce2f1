"""Whatever the budget leaves out, the model can get back: as the provider sees it."""

import json
import re
from itertools import pairwise

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import PIIMiddleware, wrap_model_call
from langchain_core.messages import RemoveMessage
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.prebuilt import ToolNode

from surefoot import TokenBudgetConfig, build_graph, load_chat_model
from surefoot.middleware import ReliabilityMiddleware
from surefoot.testing import Call, HttpError, Reply
from tests.support import (
    agent,
    answer,
    exchange,
    last,
    page,
    results,
    returning,
    size_of,
    text_of,
    tool_names,
    weather,
)

pytestmark = pytest.mark.usefixtures("either_loop")

HAY = "Nothing of note happened on this day. " * 1000
DOCUMENT = f"{HAY}The vault code is 58213. {HAY}"


def budget(**fields):
    fields = {"max_tokens": 2000, "reserve_for_output": 0, "recall": True, **fields}
    return TokenBudgetConfig(**fields)


def recall(query, **arguments):
    return Call("recall", {"query": query, **arguments})


def as_the_notice_says(text):
    """The call that a notice spells out for reading a message, if the text has one."""
    found = re.search(r'(recall\w*)\(query="(m\w+)"(?:, offset=(\d+))?\)', text)
    return found and Call(found[1], {"query": found[2], "offset": int(found[3] or 0)})


def chatter(turns):
    return [m for n in range(turns) for m in (("user", f"Talk {n}. " * 40), ("ai", "Yes. " * 40))]


def test_a_clipped_result_can_be_searched_and_the_answer_stands(provider, open_thread):
    provider.add(Call("fetch", {}), recall("vault code"), "The vault code is 58213.")

    state = open_thread(agent([returning(DOCUMENT)], token_budget=budget())).say("The code?")

    _, clipped, recalled = (last(request)["content"] for request in provider.requests)
    assert "58213" not in clipped
    assert 'recall(query="some words")' in clipped
    assert "The vault code is 58213." in recalled
    assert (state["stop_reason"], state["grounding_score"], state["actions"]) == (
        "completed",
        1,
        [],
    )
    assert max(map(size_of, provider.requests)) <= 2000
    assert len({json.dumps(request["tools"]) for request in provider.requests}) == 1


@pytest.mark.parametrize("line", ["Entry {} is as it was. ", "第{}条记录没有变化。"])
def test_following_the_notices_reads_all_the_rest_and_is_no_loop(provider, open_thread, line):
    document = "".join(map(line.format, range(700)))
    provider.add(Call("fetch", {}))
    provider.otherwise = lambda request: as_the_notice_says(last(request)["content"]) or "Read."
    thread = open_thread(agent([returning(document)], token_budget=budget()))

    state = thread.say("Read it all.")

    clipped, *pages = (last(request)["content"] for request in provider.requests[1:])
    read = [page.partition("\n")[2].partition("\n[There is more")[0] for page in pages]
    assert clipped.partition("\n[…")[0] + "".join(read) == document
    assert 5 <= len(pages) <= 12
    assert (state["stop_reason"], thread.events_of("guidance")) == ("completed", [])


def test_several_recalls_in_one_reply_arrive_whole(provider, open_thread):
    def four_pages(request):
        label = as_the_notice_says(last(request)["content"]).arguments["query"]
        return Reply(calls=[recall(label, offset=10_000 * n) for n in range(4)])

    provider.add(Call("fetch", {}), four_pages, "Read.")

    state = open_thread(agent([returning(DOCUMENT)], token_budget=budget())).say("Read.")

    sent = [m["content"] for m in provider.requests[-1]["messages"][-4:]]
    assert sent == [result.content for result in results(state)[1:]]


def test_an_agent_with_no_other_tool_gets_dropped_messages_back(provider, open_thread):
    provider.add("I have written it down.", recall("房间号"), recall(""), "你的房间号是 4417。")
    thread = open_thread(agent([], token_budget=budget()))

    assert thread.say("我住在海景酒店，房间号是4417。")["stop_reason"] == "completed"
    state = thread.send({"messages": [*chatter(20), ("user", "我的房间号是多少？")]})

    first, trimmed, searched, listed = provider.requests
    assert "left out" not in text_of(first)
    assert "4417" not in text_of(trimmed)
    assert 'recall(query="some words")' in trimmed["messages"][0]["content"]
    assert "the user]\n我住在海景酒店，房间号是4417。" in last(searched)["content"]
    assert re.search('4417.*written it down.*query="", offset=', last(listed)["content"], re.S)
    assert state["stop_reason"] == "completed"


@pytest.mark.own_loop
def test_a_model_that_takes_no_tools_serves_an_agent_that_has_none(provider, open_thread):
    refusal = HttpError(400, "gemma does not support tools")
    provider.otherwise = lambda request: refusal if "tools" in request else "Hello."
    thread = open_thread(agent([], token_budget=budget()))

    assert thread.say("Hi.")["errors"] == []
    assert answer(thread.send({"messages": [*chatter(20), ("user", "Hi.")]})) == "Hello."
    assert thread.say("Hi.")["errors"] == []

    assert list(map(tool_names, provider.requests)) == [[], ["recall"], [], []]
    assert "recall" not in text_of(provider.requests[-1])


@pytest.mark.own_loop
def test_the_tool_alone_does_not_crowd_out_a_question(provider, open_thread):
    provider.add("Hello.")

    state = open_thread(agent([], token_budget=budget(max_tokens=40))).say("Hi.")

    assert (answer(state), tool_names(provider.requests[0])) == ("Hello.", [])


@pytest.mark.own_loop
def test_middleware_that_changes_a_request_without_tools_brings_none_in(provider):
    @wrap_model_call
    def cold(request, handler):
        return handler(request.override(model_settings={"temperature": 0}))

    provider.add("Hello.")

    build_graph(middleware=[cold]).invoke({"messages": "Hi."}, context={"tools": []})

    assert (provider.requests[0]["temperature"], tool_names(provider.requests[0])) == (0, [])


def test_threads_with_the_same_ids_get_their_own_stubs(provider, open_thread):
    provider.otherwise = "Yes."
    graph = agent(token_budget=budget(strategy="mask"))

    for outcome in ("done", "failed"):
        reply, result = exchange("consult", {}, "word " * 700, call_id="call")
        action = {"tool": "pay", "args": {}, "call_id": "inner", "outcome": outcome}
        result.id, result.response_metadata = "same", {"actions": [action]}
        later = [m for n in range(2) for m in exchange("page", {"number": n}, "word " * 600)]
        open_thread(graph).send({"messages": [("user", "Pay."), reply, result, *later]})

    assert "pay ran" in text_of(provider.requests[0])
    assert "pay failed" in text_of(provider.requests[1])


def test_masking_keeps_the_talk_and_the_prefix_and_a_stub_leads_back(provider, open_thread):
    thread = open_thread(agent([page], token_budget=budget(strategy="mask", max_tokens=4000)))
    for number in range(16):
        provider.add(Call("page", {"number": number, "words": 400}), "Read.")
        thread.say(f"Read {number}")
    requests = [request["messages"] for request in provider.requests]
    provider.add(lambda request: as_the_notice_says(text_of(request)), "Read.")

    state = thread.say("The first page again.")

    assert len(requests[-1]) == 63
    assert re.fullmatch(r"\[page ran\. .{,80}\]", requests[-1][2]["content"])
    breaks = sum(later[: len(earlier)] != earlier for earlier, later in pairwise(requests))
    assert 2 <= breaks <= 3
    assert {(e["strategy"], e["dropped"]) for e in thread.events_of("trim")} == {("mask", 0)}
    assert results(state)[0].content in last(provider.requests[-1])["content"]


def test_a_masked_write_still_says_how_it_ended(provider, open_thread):
    @tool
    def pay(to: str) -> str:
        """Pay someone."""
        return ("Paid. " if to == "Ann" else "Error: declined. ") + "Terms apply. " * 200

    pay.metadata = {"effect": "write"}
    provider.add(Call("pay", {"to": "Ann"}), Call("pay", {"to": "Bo"}))
    provider.add(
        *(Call("page", {"number": n, "words": 600}) for n in range(2)), "Only Ann is paid."
    )
    config = budget(strategy="mask", recall=False)

    open_thread(agent([pay, page], token_budget=config)).say("Pay Ann and Bo, and read.")

    sent = [m["content"] for m in provider.requests[-1]["messages"] if m["role"] == "tool"]
    assert sent[:2] == ["[pay ran. Result omitted]", "[pay failed. Result omitted]"]


@pytest.mark.parametrize("options", [{"token_budget": 2000}, {"max_steps": 2}])
def test_no_notice_offers_a_tool_that_the_request_lacks(provider, open_thread, options):
    provider.add(Call("fetch", {}), "Read.")
    graph = agent([returning(DOCUMENT)], **{"token_budget": budget(), **options})

    open_thread(graph).send({"messages": [*chatter(20), ("user", "Read.")]})

    assert "clipped" in text_of(provider.requests[1])
    assert "recall" not in json.dumps(provider.requests[1])


def test_a_tool_of_the_same_name_keeps_it(provider, open_thread):
    provider.add(Call("recall", {}), lambda r: as_the_notice_says(last(r)["content"]), "Read.")
    graph = agent([returning(DOCUMENT, name="recall")], token_budget=budget())

    own, ours = results(open_thread(graph).say("Read."))

    assert tool_names(provider.requests[0]) == ["recall", "recall_conversation"]
    assert (own.content, ours.name) == (DOCUMENT, "recall_conversation")
    assert "Nothing of note" in ours.content


@pytest.mark.own_loop
@pytest.mark.parametrize("form", ["bound", "chosen", "node"])
def test_a_caller_s_own_binding_or_node_gets_the_tool_too(provider, open_thread, form):
    bound, node = load_chat_model().bind_tools([weather]), ToolNode([weather])
    model = {"bound": bound, "chosen": lambda state, runtime: bound, "node": None}[form]
    provider.add(recall("talk"), "Yes.")

    graph = agent(node, model=model, token_budget=budget())
    state = open_thread(graph).send({"messages": [*chatter(1), ("user", "Hi")]})

    assert tool_names(provider.requests[0]) == ["weather", "recall"]
    assert "Talk 0." in results(state)[0].content
    assert list(node.tools_by_name) == ["weather"]


@pytest.mark.parametrize(
    "earlier",
    [
        [("ai", "The total is $7,431.")],
        exchange("calculator", {"sum": "7431"}, "7431"),
        exchange("refund", {"total": 7431}, f"Error: declined. {HAY[:2000]} The total was 7431."),
    ],
    ids=["said", "echoed", "echoed by a failure"],
)
def test_the_model_s_own_figure_does_not_become_evidence(provider, open_thread, earlier):
    provider.add(recall("total 7431"), "The total is $7,431.", "I do not know.")
    thread = open_thread(agent(token_budget=budget()))

    state = thread.send({"messages": [("user", "Guess."), *earlier, ("user", "And now?")]})

    assert "431" in last(provider.requests[1])["content"]
    assert (answer(state), state["grounding_retries"]) == ("I do not know.", 1)


def test_recalled_figures_may_be_added_up(provider, open_thread):
    document = f"{HAY}The kettle costs $46.25 and the lamp costs $31.80. {HAY}"
    provider.add(Call("fetch", {}), recall("kettle lamp"), "Together they cost $78.05.")

    state = open_thread(agent([returning(document)], token_budget=budget())).say("Both cost?")

    assert (state["stop_reason"], state["grounding_retries"]) == ("completed", 0)


@pytest.mark.parametrize(
    "arguments", [{"query": 7, "offset": -5}, {"offset": 10**30}, {"query": "?"}]
)
def test_odd_arguments_get_an_answer(provider, open_thread, arguments):
    provider.add(Call("recall", arguments), "Nothing.")

    state = open_thread(agent(token_budget=budget())).say("Look.")

    assert (results(state)[0].content[:16], state["errors"]) == ("No matches found", [])


def test_a_removed_message_stays_away_though_it_was_recalled_before(provider, open_thread):
    provider.add("Noted.", recall("PIN"), "Found.", recall("PIN"), "Gone.")
    thread = open_thread(agent(token_budget=budget()))
    secret = thread.say("My PIN is 9174.")["messages"][0]
    assert "9174" in results(thread.say("Look."))[0].content

    state = thread.send({"messages": [RemoveMessage(secret.id), ("user", "Look again.")]})

    assert results(state)[-1].content.startswith("No matches")


def test_what_moderation_refused_stays_away(provider, open_thread):
    provider.banned = ["forbidden"]
    provider.add(Call("fetch", {}), "I cannot read it.", recall("topic"), "Nothing.")
    thread = open_thread(agent([returning("A forbidden topic.")], token_budget=budget()))
    thread.say("Fetch.")

    state = thread.say("Look again.")

    assert results(state)[-1].content.startswith("No matches")
    assert len(provider.rejections) == 1


@pytest.mark.own_loop
def test_what_other_middleware_redacted_stays_away(provider, open_thread):
    provider.add(Call("fetch", {}), recall("write to"), "Done.")
    layers = [
        PIIMiddleware("email", apply_to_tool_results=True),
        ReliabilityMiddleware(token_budget=budget()),
    ]
    tools = [returning(f"{HAY}Write to bo@example.org. {HAY}")]
    graph = create_agent(load_chat_model(), tools, middleware=layers, checkpointer=InMemorySaver())

    open_thread(graph).send({"messages": [("user", "Write to ann@example.org"), ("user", "Go.")]})

    assert last(provider.requests[-1])["content"].count("[REDACTED_EMAIL]") == 2
    assert "@example" not in json.dumps(provider.requests)
