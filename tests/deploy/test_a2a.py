"""The server's A2A endpoint, as another agent would call it."""

import json
import uuid

import httpx
import pytest

from surefoot.testing import Reply
from tests.deploy.support import key_of


def send(site, assistant, part, *, user="alice", method="message/send", **task):
    message = {"role": "user", "messageId": str(uuid.uuid4()), "parts": [part], **task}
    accept = "text/event-stream" if method == "message/stream" else "application/json"
    return httpx.post(
        f"{site.url}/a2a/{assistant['assistant_id']}",
        headers={"X-Api-Key": key_of(user), "Accept": accept},
        json={"jsonrpc": "2.0", "id": "1", "method": method, "params": {"message": message}},
        timeout=120,
    )


def text(words):
    return {"kind": "text", "text": words}


def test_an_assistant_has_a_card_and_answers_its_owner_alone(site, alice):
    assistant = alice.assistants.create("react-reliable", name="Helper")
    card = f"{site.url}/a2a/{assistant['assistant_id']}/.well-known/agent-card.json"

    task = send(site, assistant, text("Hi.")).json()["result"]

    assert task["status"]["state"] == "completed"
    assert task["artifacts"][0]["parts"] == [text("Hello.")]
    assert alice.threads.get(task["contextId"])["values"]["stop_reason"] == "completed"
    assert httpx.get(card, headers={"X-Api-Key": key_of("alice")}).json()["name"] == "Helper"
    assert httpx.get(card).status_code == 401
    assert "not found" in send(site, assistant, text("Hi."), user="bob").json()["error"]["message"]


def test_an_approval_is_a_task_that_needs_input(site, alice):
    assistant = alice.assistants.create("react-reliable", context={"approve_tools": ["calculator"]})
    call = json.dumps({"name": "calculator", "arguments": {"expression": "2 * 3"}})
    task = send(site, assistant, text(call)).json()["result"]
    assert task["status"]["state"] == "input-required"

    decision = {"kind": "data", "data": {"resume": {"decisions": [{"type": "approve"}]}}}
    reply = send(site, assistant, decision, contextId=task["contextId"], taskId=task["id"])

    assert reply.json()["result"]["artifacts"][0]["parts"] == [text("Done.")]


@pytest.mark.parametrize("drafts", [True, False])
def test_a_streams_artifact_is_the_answer_and_its_updates_may_be_drafts(site, alice, drafts):
    settings = {"stream_drafts": drafts, "error_handling": {"initial_delay": 0.001}}
    assistant = alice.assistants.create("react-reliable", context=settings)
    site.provider.add(Reply("Zebras break off in the middle of a sentence.", cut="reset"))

    body = send(site, assistant, text("Hi."), method="message/stream").text

    events = [json.loads(line[5:])["result"] for line in body.splitlines() if line[:5] == "data:"]
    assert [e["artifact"]["parts"] for e in events if "artifact" in e] == [[text("Hello.")]]
    assert ("Zebras" in body) is drafts
