"""A team on the real dev server."""

from langgraph_sdk import get_sync_client

from surefoot.testing import DevServer, Reply
from tests.supervisor.support import SUM, consult, play, transfer


def test_a_team_defined_in_an_assistant_consults_hands_over_and_resumes(provider):
    agents = [
        {"name": name, "description": "Sums.", "tools": ["calculator"]} for name in ("one", "two")
    ]
    play(
        provider,
        supervisor=[Reply(calls=[consult("one"), consult("two")]), transfer("two")],
        one=[SUM, "It is 1234."],
        two=["No idea.", "They say 1234.", SUM, "Still 1234."],
    )
    with DevServer(provider.env) as server, get_sync_client(url=server.url, api_key=None) as client:
        assistant = client.assistants.create("supervisor", context={"agents": agents})[
            "assistant_id"
        ]
        thread = client.threads.create()["thread_id"]
        question = {"messages": [{"role": "user", "content": "Add."}]}

        parts = list(
            client.runs.stream(
                thread, assistant, input=question, stream_mode=["messages-tuple", "custom"]
            )
        )
        client.runs.wait(thread, assistant, input=question, interrupt_before=["tools"])
        state = client.runs.wait(thread, "supervisor")
        schemas = client.assistants.get_schemas(assistant)
        assert "Blocking call" not in server.log

    chunks = [
        p.data[0] for p in parts if p.event == "messages" and p.data[0]["type"] == "AIMessageChunk"
    ]
    assert "".join(chunk["content"] for chunk in chunks) == "They say 1234."
    assert {chunk["name"] for chunk in chunks if chunk["content"]} == {"two"}
    assert [part.data["target"] for part in parts if part.event == "custom"] == ["two"]
    assert (state["messages"][-1]["content"], state["active_agent"]) == ("Still 1234.", "two")
    assert {"agents", "max_handoffs"} <= set(schemas["context_schema"]["properties"])
    assert schemas["input_schema"]["required"] == ["messages"]
