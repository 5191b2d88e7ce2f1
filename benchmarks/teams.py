"""Model calls for the same four turns in four libraries, and the time of three consultations.

Every library gets a lead and two members, and the same ideal model over HTTP: the lead delegates at
once and relays what comes back, and a member answers, or takes the shortest way to the other.
"""

import asyncio
import os
import time
import warnings
from statistics import median

from deepagents import create_deep_agent
from langchain.agents import create_agent
from langgraph.checkpoint.memory import InMemorySaver
from langgraph_supervisor import create_supervisor
from langgraph_swarm import create_handoff_tool, create_swarm

from surefoot import load_chat_model
from surefoot.supervisor.graph import graph
from surefoot.testing import Call, Reply, ScriptedProvider

LEAD, MEMBER, ANSWER = "You are the LEAD.", "You are the MEMBER", "Here is the answer."
MEMBERS = ("math", "news")
TURNS = {
    "delegated": "Two plus two?",
    "follow-up": "Sure?",
    "new topic": "Any news?",
    "mention": "@math Two plus two?",
}


def ideal_model(request):
    messages = request["messages"]
    asked = max(at for at, message in enumerate(messages) if message["content"] in TURNS.values())
    suited = "news" if messages[asked]["content"] == TURNS["new topic"] else "math"
    if prompt_of(suited) in str(messages[0]["content"]) or ANSWER in str(messages[asked:]):
        return ANSWER
    tools = {tool["function"]["name"] for tool in request["tools"]}
    if "task" in tools:
        return Call("task", {"description": messages[asked]["content"], "subagent_type": suited})
    if f"transfer_to_{suited}" in tools:
        return Call(f"transfer_to_{suited}")
    return Call("request_help", {"reason": "Not mine."})


def prompt_of(name):
    return f"{MEMBER} {name}."


def surefoot_team(names):
    agents = [
        {"name": name, "description": "Helps.", "system_prompt": prompt_of(name)} for name in names
    ]
    settings = {"system_prompt": LEAD, "agents": agents}
    return graph.copy({"checkpointer": InMemorySaver()}).with_config(configurable=settings)


def libraries():
    model = load_chat_model()

    def agent(name, prompt, hands_to=()):
        tools = [create_handoff_tool(agent_name=other) for other in hands_to if other != name]
        return create_agent(model, tools, system_prompt=prompt, name=name)

    workers = [agent(name, prompt_of(name)) for name in MEMBERS]
    swarm = [agent("lead", LEAD, MEMBERS), *(agent(n, prompt_of(n), MEMBERS) for n in MEMBERS)]
    subagents = [
        {"name": name, "description": "Helps.", "system_prompt": prompt_of(name), "tools": []}
        for name in MEMBERS
    ]
    return {
        "surefoot": surefoot_team(MEMBERS),
        "langgraph-supervisor": create_supervisor(workers, model=model, prompt=LEAD).compile(
            InMemorySaver()
        ),
        "deepagents": create_deep_agent(
            model, system_prompt=LEAD, subagents=subagents, checkpointer=InMemorySaver()
        ),
        "langgraph-swarm": create_swarm(swarm, default_active_agent="lead").compile(
            InMemorySaver()
        ),
    }


def count_calls(provider):
    print(f"{'model calls':<22}" + "".join(f"{name:>11}" for name in TURNS))
    provider.otherwise = ideal_model
    for library, team in libraries().items():
        counts = []
        for turn, text in TURNS.items():
            before = len(provider.requests)
            thread = {"configurable": {"thread_id": "new" if turn == "mention" else "same"}}
            state = team.invoke({"messages": [("user", text)]}, thread)
            assert state["messages"][-1].content == ANSWER
            counts.append(len(provider.requests) - before)
        print(f"{library:<22}" + "".join(f"{count:>11}" for count in counts))


async def time_consultations(provider, names):
    def model(request):
        if MEMBER in request["messages"][0]["content"]:
            return Reply(ANSWER, delay=1)
        calls = [Call("consult", {"agent": name, "task": "Add."}) for name in names]
        return ANSWER if request["messages"][-1]["role"] == "tool" else Reply(calls=calls)

    provider.otherwise = model
    team, seconds = surefoot_team(names), []
    for run in range(6):
        started = time.perf_counter()
        await team.ainvoke({"messages": "Ask them."}, {"configurable": {"thread_id": str(run)}})
        seconds.append(time.perf_counter() - started)
    return seconds[0], median(seconds[1:])


async def compare_consultations(provider):
    cold, three = await time_consultations(provider, ["a", "b", "c"])
    _, one = await time_consultations(provider, ["a"])
    print(f"\nA turn with three consultations of 1 s: {three:.2f} s, {three / one:.2f}x one's")
    print(f"The first such turn, which builds the team: {cold:.2f} s")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    with ScriptedProvider() as scripted:
        os.environ.update(scripted.env, SUREFOOT_TOKENIZER="estimate", LANGSMITH_TRACING="false")
        count_calls(scripted)
        asyncio.run(compare_consultations(scripted))
