"""The stock `useStream` hook against the dev server. `make test-frontend` runs these."""

import json
import os
import subprocess
from datetime import UTC, datetime
from pathlib import Path

import pytest
from langchain_core.messages import convert_to_messages
from langgraph_sdk import get_sync_client

from surefoot.testing import Call, DevServer, Reply, ScriptedProvider
from tests.deploy.support import KEYS, config_in, eventually, key_of

NODE = os.environ.get("SUREFOOT_TEST_NODE")
pytestmark = pytest.mark.skipif(not NODE, reason="needs Node: run `make test-frontend`")

MULTIPLY = Call("calculator", {"expression": "1234 * 5678"})
RIGHT, WRONG = "It is 7,006,652.", "Draft: it is 7,999,111."
CUT = Reply("Draft that breaks off in the middle of a sentence.", cut="reset")
TODAY = datetime.now(UTC).date().isoformat()
RECORD = Call(
    "save_daily_report", {"vertical": "fitness", "date": TODAY, "metrics": {"weight_kg": 70}}
)
FAST = {"initial_delay": 0.001, "max_retries": 1}
QUESTION = "What is 1234 * 5678? I weigh 70 kg."

# The graph, its settings, the model's replies, and the start of the answer.
TURNS = {
    "a cut stream": ("react-reliable", {}, [CUT, "Hello."], "Hello."),
    "a fallback": (
        "react-reliable",
        {"fallback_models": ["deepseek:deepseek-v4-pro"]},
        [CUT, CUT, "Hello."],
        "Hello.",
    ),
    "a draft sent back": ("react-reliable", {}, [MULTIPLY, WRONG, RIGHT], RIGHT),
    "inline thinking": ("react-reliable", {}, ["<think>Draft a greeting.</think>Hello."], "Hello."),
    "a correction": (
        "report-keeper",
        {"grounding": {"max_retries": 0}},
        ["I have saved your weight."],
        "I have saved your weight.\n\n",
    ),
    "a postscript": ("report-keeper", {}, [RECORD, "Noted."], "Noted.\n\n"),
    "a handoff": ("supervisor", {}, [Call("transfer_to_math"), MULTIPLY, CUT, WRONG, RIGHT], RIGHT),
    "a consultation": (
        "supervisor",
        {},
        [Call("consult", {"agent": "math", "task": "1234 * 5678"}), MULTIPLY, WRONG, RIGHT, RIGHT],
        RIGHT,
    ),
}


@pytest.fixture(scope="module")
def site():
    config = config_in("deploy/langgraph.json")
    with ScriptedProvider() as provider:
        env = {**provider.env, **KEYS}
        with (
            DevServer(env, graphs=config["graphs"], config={"auth": config["auth"]}) as server,
            get_sync_client(url=server.url, api_key=key_of("alice")) as client,
            subprocess.Popen(
                [NODE, Path(__file__).with_name("chat.mjs")],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                text=True,
            ) as node,
        ):
            yield Page(node, server.url, client, provider)


class Page:
    def __init__(self, node, url, client, provider):
        self.node, self.url, self.client, self.provider = node, url, client, provider

    def open(self, graph, **settings):
        assistant = self.client.assistants.create(graph, context=settings)
        self.options = {
            "apiUrl": self.url,
            "assistantId": assistant["assistant_id"],
            "defaultHeaders": {"X-Api-Key": key_of("alice")},
        }
        self.renders = []
        self.do("open", self.options)

    def reload(self):
        self.do("open", {**self.options, "threadId": self.state["threadId"]})

    def do(self, command, argument=None, replies=()):
        self.provider.add(*replies)
        print(json.dumps([command, argument]), file=self.node.stdin, flush=True)
        self.state = json.loads(self.node.stdout.readline())
        self.renders += self.state["renders"]

    def settled(self):
        """The messages on the page, which must become those of the thread."""
        self.do("look")
        thread = self.state["threadId"]
        eventually(
            lambda: {"pending", "running"}.isdisjoint(
                run["status"] for run in self.client.runs.list(thread)
            )
        )
        stored = self.client.threads.get_state(thread)["values"]["messages"]
        expected = [
            {
                "id": m.id,
                "type": m.type,
                "name": m.name,
                "text": m.text,
                "calls": [
                    {key: call[key] for key in ("id", "name", "args")}
                    for call in getattr(m, "tool_calls", ())
                ],
            }
            for m in convert_to_messages(stored)
        ]
        for _ in range(100):  # the last render may follow the end of the run
            self.do("look")
            if self.state["messages"] == expected and not self.state["isLoading"]:
                break
        assert self.state["messages"] == expected
        return expected

    @property
    def has_shown_a_draft(self):
        return any("Draft" in m["text"] for messages in self.renders for m in messages)


@pytest.fixture(params=[True, False], ids=["drafts", "no drafts"])
def drafts(request):
    return request.param


@pytest.mark.parametrize("turn", TURNS)
def test_the_page_ends_with_the_threads_messages(site, turn, drafts):
    graph, settings, replies, answer = TURNS[turn]
    site.open(graph, error_handling=FAST, stream_drafts=drafts, **settings)
    site.do("say", QUESTION, replies)
    assert site.settled()[-1]["text"].startswith(answer)
    assert drafts or not site.has_shown_a_draft


def test_a_turn_that_fails_leaves_no_fragment_and_the_next_one_works(site, drafts):
    site.open("react-reliable", error_handling=FAST, stream_drafts=drafts)
    site.do("say", "Hi.", [CUT, CUT])
    assert [m["text"] for m in site.settled()] == ["Hi."]
    assert site.state["error"]
    site.do("say", "Hi again.", [CUT, "Hello."])
    assert [m["text"] for m in site.settled()] == ["Hi.", "Hi again.", "Hello."]
    assert drafts or not site.has_shown_a_draft


def test_an_approval_is_asked_for_and_answered_through_the_hook(site, drafts):
    site.open(
        "react-reliable", error_handling=FAST, stream_drafts=drafts, approve_tools=["calculator"]
    )
    site.do("say", QUESTION, [CUT, MULTIPLY])
    assert site.settled()[-1]["calls"][0]["name"] == "calculator"
    assert "1234 * 5678" in json.dumps(site.state["interrupt"])
    site.do("respond", {"decisions": [{"type": "approve"}]}, [WRONG, RIGHT])
    assert site.settled()[-1]["text"] == RIGHT


def test_a_reloaded_page_does_not_bring_back_an_earlier_turns_drafts(site):
    site.open("supervisor", error_handling=FAST)
    site.do("say", QUESTION, TURNS["a handoff"][2])
    site.settled()
    assert site.has_shown_a_draft
    site.reload()
    site.do("say", "Thanks.", [CUT, "You are welcome."])
    assert site.settled()[-1]["text"] == "You are welcome."
