"""1,000 runs from 50 clients through the dev server, while a fifth of provider calls fail."""

import asyncio
import random
import time
from collections import Counter
from pathlib import Path
from statistics import quantiles

from langgraph_sdk import get_client

from surefoot.testing import Call, DevServer, Disconnect, HttpError, Reply, ScriptedProvider

CLIENTS, RUNS_EACH, LATENCY, FAILURE_RATE, PATIENCE = 50, 20, 0.2, 0.2, 120
FAULTS = (HttpError(500), HttpError(503), HttpError(429, retry_after=1), Disconnect())
GRAPHS = {
    "react-reliable": "surefoot.react_reliable.graph:graph",
    "plain": f"{Path(__file__).with_name('load_graphs.py').resolve()}:plain",
}


def model(failure_rate):
    chance = random.Random(0)

    def step(request):
        time.sleep(LATENCY)
        if chance.random() < failure_rate:
            return chance.choice(FAULTS)
        last = request["messages"][-1]
        if last["role"] == "tool":
            return Reply(f"It is {last['content']}.")
        return Call("calculator", {"expression": last["content"]})

    return step


async def ask(client, graph, thread, number):
    """How one run went, and how long it took."""
    question = {"messages": [{"role": "user", "content": f"{number} * 7"}]}
    started = time.perf_counter()
    try:
        async with asyncio.timeout(PATIENCE):
            state = await client.runs.wait(
                thread, graph, input=question, context={"thinking": False}
            )
        outcome = (
            "answered" if state["messages"][-1]["content"] == f"It is {number * 7}." else "wrong"
        )
    except TimeoutError:
        outcome = "hung"
    except Exception:
        outcome = "failed"
    return outcome, time.perf_counter() - started


async def load(provider, url, graph):
    async with get_client(url=url, api_key=None) as client:
        threads = [(await client.threads.create())["thread_id"] for _ in range(CLIENTS)]

        async def converse(thread):
            return [await ask(client, graph, thread, number) for number in range(RUNS_EACH)]

        provider.otherwise = model(FAILURE_RATE)
        started = time.perf_counter()
        runs = [run for turns in await asyncio.gather(*map(converse, threads)) for run in turns]
        elapsed = time.perf_counter() - started

        provider.otherwise = model(failure_rate=0)
        afterwards = await asyncio.gather(*(ask(client, graph, thread, 99) for thread in threads))

    percentiles = quantiles((seconds for _, seconds in runs), n=100)
    print(
        f"{graph}: {dict(Counter(outcome for outcome, _ in runs))}, "
        f"{sum(outcome != 'answered' for outcome, _ in afterwards)} broken threads, "
        f"{len(runs) / elapsed:.1f} runs/s, "
        f"p50 {percentiles[49]:.1f} s, p99 {percentiles[98]:.1f} s"
    )


if __name__ == "__main__":
    for name in GRAPHS:
        with ScriptedProvider() as scripted, DevServer(scripted.env, graphs=GRAPHS) as server:
            asyncio.run(load(scripted, server.url, name))
