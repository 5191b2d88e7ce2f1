"""Scripting a team: each agent has its own steps, whichever order the requests come in."""

import re

from surefoot import Agent
from surefoot.testing import Call


def member(name, *members, **settings):
    return {"name": name, "description": f"About {name}.", "agents": list(members), **settings}


def agent(name, **options):
    return Agent(name, f"About {name}.", "deepseek:deepseek-flash", **options)


def speaker(request):
    return re.search(r"You are the agent (\w+)", request["messages"][0]["content"])[1]


def play(provider, **scripts):
    steps = {name: iter(script) for name, script in scripts.items()}

    def step(request):
        found = next(steps[speaker(request)])
        return found(request) if callable(found) else found

    provider.add(*[step] * sum(map(len, scripts.values())))


def transfer(name, task="Do it."):
    return Call(f"transfer_to_{name}", {"task": task})


def consult(name, task="Do it."):
    return Call("consult", {"agent": name, "task": task})


def ask_help(reason="Not mine."):
    return Call("request_help", {"reason": reason})


SUM = Call("calculator", {"expression": "1200 + 34"})
