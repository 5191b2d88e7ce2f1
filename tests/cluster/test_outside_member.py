"""An assistant on Aegra as a member of a team."""

import pytest
from langgraph.pregel.remote import RemoteGraph
from langgraph.types import Command
from langgraph_sdk import get_sync_client

from surefoot import Agent, AgentInterrupted, OutsideAgent
from surefoot.testing import ScriptedProvider, Stall
from tests.cluster.cluster import running_cluster
from tests.deploy.support import eventually
from tests.supervisor.support import SUM

KEY = "key-of-the-other-deployment"


def test_it_pauses_keeps_its_conversation_and_is_cancelled_when_slow(provider, tmp_path):
    env = {"SUREFOOT_API_KEYS": f"team:{KEY}", "SUREFOOT_APPROVE_TOOLS": "calculator"}
    provider.add("It has not answered.")
    with (
        ScriptedProvider() as theirs,
        running_cluster(tmp_path, {**theirs.env, **env}, instances=1) as cluster,
        get_sync_client(url=cluster.instances[0].url, api_key=KEY) as api,
    ):
        theirs.add(SUM, "It is 1234.", Stall())
        math = OutsideAgent(RemoteGraph("react-reliable", sync_client=api), "math", timeout=15)
        lead = Agent("lead", "Leads.", "deepseek:deepseek-flash", agents=[math])

        with pytest.raises(AgentInterrupted, match="calculator"):
            lead.invoke("@math Add 1200 and 34.")
        assert lead.invoke(Command(resume={"decisions": [{"type": "approve"}]})) == "It is 1234."
        assert lead.invoke("@math And now?") == "It has not answered."

        (thread,) = api.threads.search()
        eventually(lambda: api.runs.list(thread["thread_id"])[0]["status"] == "interrupted")
        assert "tool" in [message["role"] for message in theirs.requests[-1]["messages"]]
