"""Run by an installed Surefoot: serves the config in its argument, and asks each graph."""

import json
import sys

import httpx
from langgraph_sdk import get_sync_client

import surefoot
from surefoot.testing import DevServer, ScriptedProvider

KEY = "the-key-of-the-one-user"

config = json.loads(sys.argv[1])
with (
    ScriptedProvider(otherwise="Hello.") as provider,
    DevServer({**provider.env, "SUREFOOT_API_KEYS": f"alice:{KEY}"}, config=config) as server,
    get_sync_client(url=server.url, api_key=KEY) as client,
):
    states = {g: client.runs.wait(None, g, input={"messages": "Hi"}) for g in config["graphs"]}
    seen = {
        "home": surefoot.__file__,
        "answers": {graph: state["messages"][-1]["content"] for graph, state in states.items()},
        "without_a_key": httpx.post(f"{server.url}/threads", json={}).status_code,
        "page": httpx.get(f"{server.url}/reports", headers={"X-Api-Key": KEY}).status_code,
    }
print(json.dumps(seen))
