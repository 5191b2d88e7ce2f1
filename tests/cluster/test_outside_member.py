"""An assistant on Aegra as a member of a team, and a team on Aegra with a member elsewhere."""

from functools import partial

import pytest
from langgraph.pregel.remote import RemoteGraph
from langgraph.types import Command
from langgraph_sdk import get_sync_client

from surefoot import Agent, AgentInterrupted, OutsideAgent
from surefoot.testing import DevServer, ScriptedProvider, Stall
from tests.cli.support import Surefoot
from tests.cluster.cluster import running_cluster
from tests.deploy.support import KEYS, Site, eventually, key_of, saying
from tests.supervisor import outside_graphs as graphs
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


TEAM = """
assistants:
  - name: desk
    graph: supervisor
    published: true
    settings:
      agents: [{name: asks, description: Books., graph: asks}]
"""


def test_users_of_a_published_team_keep_their_own_pauses_through_a_kill(provider, tmp_path):
    (file := tmp_path / "team.yaml").write_text(TEAM)
    with DevServer(graphs={"asks": f"{graphs.__file__}:asks"}) as theirs:
        agents = {"SUREFOOT_AGENTS": f"asks={theirs.url}/assistants/asks"}
        env = {**provider.env, **KEYS, **agents, "SUREFOOT_ADMINS": "alice"}
        with running_cluster(tmp_path, env, instances=1) as cluster:
            site = Site(ours := cluster.instances[0], provider)
            command = Surefoot(tmp_path, ("--url", site.url, "-H", f"X-Api-Key: {key_of('alice')}"))
            assert command.installed("assistants", "apply", str(file), env=agents).returncode == 0
            with site.client("bob") as bob, site.client("carol") as carol:
                (desk,) = (a["assistant_id"] for a in bob.assistants.search(name="desk"))
                runs = [
                    partial(user.runs.wait, user.threads.create()["thread_id"], desk)
                    for user in (bob, carol)
                ]
                for run in runs:
                    run(input=saying(f"@asks Book. {tmp_path / 'log'}"))
                for answers in (("Friday", "Monday"), ("Rome", "Oslo")):
                    ours.kill()
                    ours.start()
                    states = [
                        run(command={"resume": answer})
                        for run, answer in zip(runs, answers, strict=True)
                    ]

    assert [state["messages"][-1]["content"] for state in states] == [
        "I have booked Rome for Friday.",
        "I have booked Oslo for Monday.",
    ]
    assert (tmp_path / "log").read_text() == "prepared\n" * 2
