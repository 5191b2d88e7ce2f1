"""Intents that match by meaning, with OpenAI's embeddings client and a stand-in for its service."""

import json
import os
import re
import zlib
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import PIIMiddleware
from langchain_core.embeddings import Embeddings
from langchain_openai import OpenAIEmbeddings
from langgraph.checkpoint.memory import InMemorySaver
from langgraph_sdk import get_sync_client

from surefoot import OutsideAgent, build_graph, load_chat_model
from surefoot.supervisor import embedder
from surefoot.testing import DevServer, Disconnect, HttpError, RawBody, Stall
from surefoot.testing.service import ScriptedService
from surefoot.tools import calculator
from tests.supervisor.support import SUM, agent, member, play, transfer
from tests.support import answer

SYNONYMS = {"reimburse": "refund", "times": "hours", "钱": "款"}
UNNOTICED = {"don't", "why", "where", "is", "and", "off", "on", "the", "what", "are", "your", "不"}
AGENTS = [
    member("billing", intents=["refund my order", "turn on reminders", "我要退款"]),
    member("shop", intents=[{"phrases": ["opening hours"], "reply": "Nine to five."}]),
]


class EmbeddingsService(ScriptedService):
    """A bag of words. Like a real model it knows synonyms, and overlooks small words."""

    path, api_key = "/embeddings", "sk-embeddings"
    common = 0
    """What all its vectors share, which pushes every similarity towards 1."""
    alphabet = r"[a-z']+|[一-鿿]"

    @property
    def texts(self):
        return [text for request in self.requests for text in request["input"]]

    def _vector(self, text):
        words = [word for word in re.findall(self.alphabet, text.lower()) if word not in UNNOTICED]
        counts = Counter(zlib.crc32(SYNONYMS.get(word, word).encode()) % 997 for word in words)
        return [self.common, *(counts[at] for at in range(997))]

    def _refusal(self, request):
        is_text = all(isinstance(text, str) and text for text in request["input"])
        return None if is_text else HttpError(400, "input must be text")

    def _error_body(self, error):
        return {"error": {"message": error.message}}

    def _answer(self, connection, request, _):
        data = [{"embedding": self._vector(text)} for text in request["input"]]
        connection.begin(200)
        connection.end(json.dumps({"data": data}))


@pytest.fixture
def service(monkeypatch):
    monkeypatch.setattr(embedder, "DEADLINE", 60)
    with EmbeddingsService(otherwise=True) as service:
        monkeypatch.setenv("SUREFOOT_EMBEDDINGS_MODEL", "openai:small")
        monkeypatch.setenv("OPENAI_BASE_URL", service.url)
        monkeypatch.setenv("OPENAI_API_KEY", service.api_key)
        yield service


@pytest.fixture
def reaches(provider, team):
    """The agent that answers a message on a new thread."""
    provider.otherwise = "Here."

    def reaches(text, agents=AGENTS, **settings):
        state = team(agents=agents, **settings).say(text)
        assert (state["stop_reason"], state["errors"]) == ("completed", [])
        return state["messages"][-1].name

    return reaches


def test_a_paraphrase_reaches_the_member_in_one_model_call(provider, service, team):
    play(provider, billing=["Which order?", "Done."])
    thread = team(agents=AGENTS)

    state = thread.say("Please reimburse my order")

    assert (state["active_agent"], state["usage"]["model_calls"]) == ("billing", 1)
    assert [(e["source"], e["target"], e["via"]) for e in thread.events] == [
        ("supervisor", "billing", "intent")
    ]
    assert answer(thread.say("The red one")) == "Done."


def test_a_paraphrase_gets_the_fixed_reply(provider, service, team):
    state = team(agents=AGENTS).say("What are your opening times?")
    assert (answer(state), state["active_agent"]) == ("Nine to five.", "supervisor")
    assert provider.requests == []


@pytest.mark.parametrize("common", [0, 5], ids=["a wide scale", "a narrow scale"])
def test_only_what_is_beyond_doubt_matches_whatever_the_model_s_scale(service, reaches, common):
    service.common = common
    same = ["please refund my order", "Hi, I’d like you to reimburse my order.", "请帮我退钱"]
    doubtful = [
        "don't refund my order",
        "我不要退款",
        "turn off reminders",
        "where is my refund?",
        "why refund my order",
        "track my order",
        "refund my order 77",
        "refund my order and opening hours",
        "Refund my order. Refund my order.",
        "refund my order " * 20,
        "tell me a joke",
        "please",
        "？",
        [
            {"type": "text", "text": "please refund my order"},
            {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}},
        ],
    ]
    assert [text for text in same + doubtful if reaches(text) != "supervisor"] == same


def test_a_message_as_close_to_two_intents_goes_to_the_model(service, reaches):
    agents = [member("a", intents=["refund my order"]), member("b", intents=["my order refund"])]
    assert reaches("reimburse my order", agents) == "supervisor"
    assert reaches("reimburse my order", agents[:1]) == "a"


def test_a_model_that_cannot_read_a_script_matches_nothing_in_it(service, reaches):
    service.alphabet, service.common = "[a-z']+", 1
    agents = [*AGENTS, member("thai", intents=["ขอคืนเงิน"])]
    texts = ["我要付款", "ขอจ่ายเงิน", "reimburse my order"]
    assert [reaches(text, agents) for text in texts] == ["supervisor", "supervisor", "billing"]


class Keywords(Embeddings):
    """It knows a few words, so the built-in pairs are all the same to it."""

    def __init__(self, unknown):
        self.unknown = unknown

    def embed_query(self, text):
        known = [float(bool(re.search(word, text))) for word in ("refund|reimburse|退", "order")]
        return [*known, 0 if any(known) else self.unknown]

    def embed_documents(self, texts):
        return list(map(self.embed_query, texts))


@pytest.mark.parametrize("unknown", [0, 1], ids=["no vector", "one vector"])
def test_a_model_with_a_small_vocabulary_matches_only_the_words_that_it_knows(provider, unknown):
    provider.otherwise = "Here."
    billing = agent("billing", intents=["refund my order", "我要退款", "opening hours"])
    lead = agent("lead", agents=[billing], embeddings=Keywords(unknown))

    def matches(text):
        lead.reset()
        lead.invoke(text)
        return lead.state.current_active_agent == "billing"

    same = ["please refund my order", "reimburse this order", "退钱"]
    assert list(filter(matches, [*same, "track my order", "tell me a joke", "你是人吗"])) == same


def test_a_setting_overrides_the_threshold(service, reaches):
    assert reaches("please refund my order", intent_threshold=1) == "supervisor"
    assert service.requests == []
    assert reaches("refund this order") == "supervisor"
    assert reaches("refund this order", intent_threshold=0.6) == "billing"


def test_phrases_are_embedded_once_for_all_threads_and_assistants(service, reaches):
    assert {reaches("reimburse my order", max_steps=n) for n in (5, 6, 7)} == {"billing"}
    repeated = {text: n for text, n in Counter(service.texts).items() if n > 1}
    assert repeated == {"reimburse my order": 3}


def test_first_messages_that_come_at_once_share_one_request_for_the_phrases(provider, service):
    provider.otherwise = "Here."
    agents = [agent("a", intents=["refund my order"]) for _ in range(4)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda each: each.invoke("reimburse my order"), agents))
    assert service.texts.count("refund my order") == 1


def test_nothing_is_embedded_where_it_could_not_change_the_route(service, reaches):
    for text in ("@shop Hi", "Refund my order!", "don't refund my order", "word " * 100):
        reaches(text)
    reaches("Hi", [member("a")])
    assert service.requests == []


def test_a_turn_is_routed_once(provider, service, team):
    play(provider, billing=[transfer("shop")], shop=["Here."])
    assert team(agents=AGENTS).say("reimburse my order")["active_agent"] == "shop"
    assert service.texts.count("reimburse my order") == 1


@pytest.mark.parametrize(
    "fault",
    [HttpError(500), HttpError(401), Disconnect(), RawBody("<html>"), RawBody('{"data": []}')],
    ids=repr,
)
def test_a_failure_costs_only_that_turn_s_shortcut(service, reaches, caplog, fault):
    service.add(fault)
    assert [reaches("reimburse my order") for _ in range(2)] == ["supervisor", "billing"]
    assert "Intents were not matched by meaning" in caplog.text


def test_a_slow_model_is_not_waited_for_and_is_then_left_alone(service, reaches, monkeypatch):
    assert reaches("reimburse my order") == "billing"
    monkeypatch.setattr(embedder, "DEADLINE", 0.2)
    service.otherwise = Stall(60)

    assert {reaches("reimburse my order") for _ in range(7)} == {"supervisor"}

    assert service.texts.count("reimburse my order") < 8
    assert reaches("refund my order") == "billing"


def test_the_model_gets_a_message_as_middleware_has_left_it(provider, service, open_thread):
    provider.add("Here.")
    graph = build_graph("supervisor", middleware=[PIIMiddleware("url")])
    thread = open_thread(graph.copy({"checkpointer": InMemorySaver()}), context={"agents": AGENTS})

    thread.say("refund https://shop.example/ann")

    assert "refund [REDACTED_URL]" in service.texts
    assert "ann" not in " ".join(service.texts)


def test_a_real_server_matches_without_blocking_its_event_loop(provider, service):
    names = ("SUREFOOT_EMBEDDINGS_MODEL", "OPENAI_BASE_URL", "OPENAI_API_KEY")
    env = {**provider.env, **{name: os.environ[name] for name in names}}
    provider.otherwise = "Here."
    run = {"input": {"messages": "reimburse my order"}, "context": {"agents": AGENTS}}

    with DevServer(env) as server, get_sync_client(url=server.url) as client:
        # On a busy machine, the first turns may not wait for the client to be loaded.
        states = (client.runs.wait(None, "supervisor", **run) for _ in range(5))
        assert "billing" in (state["active_agent"] for state in states)


def test_an_outside_member_is_reached_by_meaning_and_by_a_sibling(provider, service):
    graph = create_agent(load_chat_model(), [], name="billing")
    billing = OutsideAgent(graph, "billing", "Refunds.", intents=["refund my order"])
    lead = agent("lead", agents=[billing, agent("shop")])
    provider.add("Refunded.", transfer("billing"), "Again.")

    assert [lead.invoke("reimburse my order"), lead.invoke("@shop Hi")] == ["Refunded.", "Again."]


@pytest.mark.parametrize("given", ["environment", "name", "object"])
def test_an_agent_takes_its_model_in_any_of_three_ways(provider, service, monkeypatch, given):
    model = {
        "environment": None,
        "name": "openai:small",
        "object": OpenAIEmbeddings(model="small", check_embedding_ctx_length=False),
    }[given]
    if model:
        monkeypatch.delenv("SUREFOOT_EMBEDDINGS_MODEL")
    play(provider, billing=[SUM, "It is 1234."])
    billing, heard = agent("billing", tools=[calculator], intents=["refund my order"]), []
    billing.on_tool_usage(heard.append)

    lead = agent("lead", agents=[billing], embeddings=model)

    assert (lead.invoke("reimburse my order"), len(heard)) == ("It is 1234.", 1)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"embeddings": 3}, "embeddings: expected an Embeddings"),
        ({"embeddings": "nobody:small"}, "'nobody' is not supported"),
        ({"embeddings": "openai:small"}, "OPENAI_API_KEY is not set"),
        ({"intent_threshold": 80}, "intent_threshold: expected"),
        ({"intent_threshold": "high"}, "intent_threshold: expected"),
    ],
)
def test_an_agent_names_a_bad_argument(provider, options, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        agent("a", **options)


@pytest.mark.parametrize(
    ("name", "cause"),
    [("small", "expected provider:model"), ("cohere:embed", "needs langchain-cohere")],
)
def test_a_bad_variable_stops_the_server_at_its_start(monkeypatch, name, cause):
    monkeypatch.setenv("SUREFOOT_EMBEDDINGS_MODEL", name)
    with pytest.raises(ValueError, match=cause):
        build_graph("supervisor")
