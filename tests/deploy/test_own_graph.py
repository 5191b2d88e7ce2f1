"""The manual's own graph on the real server, which drops the names that a schema lacks."""

import re
from pathlib import Path

from langgraph_sdk import get_sync_client

from surefoot.testing import Call, DevServer

MANUAL = Path(__file__).parents[2] / "docs" / "deployment.md"


def test_own_values_middleware_and_a_response_work_across_an_approval(provider, tmp_path):
    blocks = re.findall("```python\n(.*?)```", MANUAL.read_text(encoding="utf-8"), re.S)
    code = next(block for block in blocks if "build_graph" in block)
    file = tmp_path / "support.py"
    file.write_text(
        code.replace("has no", "{runtime.context.region} {runtime.context.desk} has no")
    )
    provider.add(Call("open_orders"), "None are open.", Call("Response", {"any": False}))
    settings = {
        "tenant_id": "acme",
        "region": "north",
        "approve_tools": ["open_orders"],
        "response_format": {"properties": {"any": {"type": "boolean"}}},
    }

    with (
        DevServer(provider.env, graphs={"support": f"{file}:graph"}) as server,
        get_sync_client(url=server.url, api_key=None) as client,
    ):
        assistant = client.assistants.create("support", context=settings)["assistant_id"]
        thread = client.threads.create()["thread_id"]
        question = {"messages": "I am ann@example.com."}
        client.runs.wait(thread, assistant, input=question, context={"desk": "web"})
        approval = {"resume": {"decisions": [{"type": "approve"}]}}
        state = client.runs.wait(thread, assistant, command=approval)
        stored = client.threads.get_state(thread)["values"]
        schema = client.assistants.get_schemas(assistant)["context_schema"]

    assert state["messages"][2]["content"] == "acme north web has no open orders."
    assert (state["structured_response"], state["stop_reason"]) == ({"any": False}, "completed")
    assert stored["surefoot_values"].keys() - {"user_id"} == {"region", "desk"}
    assert "ann@example.com" not in f"{stored} {provider.requests}"
    assert schema["$defs"]["TokenBudgetConfig"]["properties"]["max_tokens"]["default"] == 64_000
