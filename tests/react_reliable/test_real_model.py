"""Opt-in: one turn through the dev server with a model that nobody scripted.

SUREFOOT_TEST_URL=http://127.0.0.1:8080/v1 make test ARGS="-rP -k real_model"
"""

import os

import pytest
from langgraph_sdk import get_sync_client

from surefoot.testing import DevServer

URL = os.environ.get("SUREFOOT_TEST_URL")


@pytest.mark.skipif(not URL, reason="set SUREFOOT_TEST_URL to an OpenAI-compatible base URL")
def test_a_real_model_answers_with_the_calculator():
    env = {
        "SUREFOOT_MODEL": f"openai:{os.environ.get('SUREFOOT_TEST_MODEL', 'default')}",
        "OPENAI_BASE_URL": URL,
        "OPENAI_API_KEY": os.environ.get("SUREFOOT_TEST_KEY", ""),
    }
    settings = {"system_prompt": "", "tools": ["calculator"], "token_budget": 3500, "max_steps": 6}
    question = {"messages": [{"role": "user", "content": "What is 1234 * 5678?"}]}
    with DevServer(env) as server, get_sync_client(url=server.url, api_key=None) as client:
        assistant = client.assistants.create("react-reliable", context=settings)
        modes = ["values", "messages-tuple"]
        parts = list(
            client.runs.stream(None, assistant["assistant_id"], input=question, stream_mode=modes)
        )

    assert [part.data for part in parts if part.event == "error"] == []
    state = [part.data for part in parts if part.event == "values"][-1]
    for step in state["reasoning_steps"]:
        print(step["type"], step["content"], step["metadata"])
    assert "7006652" in [m["content"] for m in state["messages"] if m["type"] == "tool"]
    assert "7006652" in state["messages"][-1]["content"].replace(",", "")
    assert any(
        part.event == "messages" and part.data[0]["type"] == "AIMessageChunk" for part in parts
    )
