"""What a long thread costs: CPU, checkpoint bytes, prefix-cache misses, and how they grow.

The targets for Surefoot are at most 0.9x the peer's CPU around turn 10, 0.8x a plain agent's CPU at
turn 200 and 0.3x its checkpoint bytes, and 12x for a turn of ten times as many tool rounds.

`--async` calls the agents as a server does. `--long` runs 2,000 turns with compact checkpoints.
"""

import asyncio
import gc
import os
import resource
import sys
import time
from functools import partial
from itertools import takewhile
from statistics import mean, median

import agents
from langgraph.checkpoint.memory import InMemorySaver

from surefoot import count_tokens

TURNS, LONG_TURNS, REPEATS = 200, 2000, 3
SHORT_TURNS, SHORT_REPEATS = 15, 40  # early turns are quick, and vary too much for three threads
ROUNDS, PAIRS = (30, 300), 7
LOOP = asyncio.Runner() if "--async" in sys.argv else None


def compact(model, checkpointer):
    """The same agent, but `Thread` takes its turns with `SUREFOOT_CHECKPOINTS=compact`."""
    return agents.surefoot(model, checkpointer)


BUILDERS = {
    "surefoot": agents.surefoot,
    "compact": compact,
    "peer": agents.peer,
    "plain": agents.plain,
}


class Thread:
    def __init__(self, build, requests=None, rounds=0):
        self.saver = InMemorySaver()
        self.graph = build(agents.InstantModel(requests=requests, rounds=rounds), self.saver)
        self.mode = "compact" if build is compact else "standalone"
        self.cpu = []
        self.message_bytes = 0

    def take_turn(self, question=None):
        os.environ["SUREFOOT_CHECKPOINTS"] = self.mode
        started = time.process_time()
        turn = question or agents.question(len(self.cpu)), {"configurable": {"thread_id": "1"}}
        state = LOOP.run(self.graph.ainvoke(*turn)) if LOOP else self.graph.invoke(*turn)
        self.cpu.append(time.process_time() - started)
        assert state.get("stop_reason", "completed") == "completed"
        assert state["messages"][-1].content.startswith("Shipment")
        self.message_bytes += sum(len(m.content.encode()) for m in state["messages"][-4:])

    @property
    def stored_bytes(self):
        return _bytes_in([self.saver.storage, self.saver.writes, self.saver.blobs])


def _bytes_in(value):
    if isinstance(value, bytes):
        return len(value)
    items = value.values() if isinstance(value, dict) else value
    return sum(map(_bytes_in, items)) if isinstance(value, dict | list | tuple) else 0


def compare():
    """The agents take their turns alternately, so that each meets the same machine."""
    cpu = {name: [] for name in BUILDERS}
    for turns in [SHORT_TURNS] * SHORT_REPEATS + [TURNS] * REPEATS:
        threads = {name: Thread(build) for name, build in BUILDERS.items()}
        for _ in range(turns):
            for thread in threads.values():
                thread.take_turn()
        for name, thread in threads.items():
            cpu[name].append(thread.cpu)

    def row(label, values):
        print(f"{label:36}" + "".join(f"{value:>20}" for value in values))

    row("", BUILDERS)
    for first, last, base in ((6, 15, "peer"), (191, 200, "plain"), (141, 200, "plain")):
        ms = {n: 1000 * median(t for run in cpu[n] for t in run[first - 1 : last]) for n in cpu}
        row(
            f"CPU a turn, turns {first}-{last}",
            (f"{t:.1f} ms, {t / ms[base]:.2f}x" for t in ms.values()),
        )
    row(
        "checkpoint bytes / message bytes",
        (f"{t.stored_bytes / t.message_bytes:.1f}x" for t in threads.values()),
    )
    row(
        "checkpoint bytes / plain's",
        (f"{t.stored_bytes / threads['plain'].stored_bytes:.3f}x" for t in threads.values()),
    )
    misses, in_use, calls = zip(*map(cache_misses, BUILDERS.values()), strict=True)
    row("cache misses / new tokens", (f"{value:.2f}x" for value in misses))
    row("mean request / budget", (f"{value:.0%}" for value in in_use))
    row("model calls", calls)


def long_turn(rounds, writes):
    """The CPU seconds of a thread's first turn, in which the model calls the tool so often."""
    tool = agents.writing_lookup if writes else agents.lookup
    thread = Thread(partial(agents.surefoot, tool=tool, max_steps=rounds + 2), rounds=rounds)
    thread.take_turn(agents.question_naming(rounds) if writes else None)
    return thread.cpu[0]


def compare_rounds(*, writes):
    """Ten short turns do the work of one long turn, and so meet as many garbage collections."""
    few, many = ROUNDS
    turn = partial(long_turn, writes=writes)
    pairs = [(mean(turn(few) for _ in range(many // few)), turn(many)) for _ in range(PAIRS)]
    short, long = map(median, zip(*pairs, strict=True))
    print(
        f"CPU of a turn of {many} {'writes' if writes else 'tool rounds'} / one of {few}: "
        f"{1000 * long:.0f} ms / {1000 * short:.0f} ms = {long / short:.1f}x"
    )


def cache_misses(build):
    """Prompt tokens beyond the prefix shared with the agent's last request, over new tokens."""
    thread = Thread(build, requests := [])
    for _ in range(TURNS):
        thread.take_turn()
    missed, previous, new, sizes = 0, [], {}, []
    for of_agent, messages in requests:
        if not of_agent:
            missed += count_tokens(messages)
            continue
        pairs = zip(messages, previous, strict=False)
        shared = len(list(takewhile(lambda pair: _same(*pair), pairs)))
        missed += count_tokens(messages[shared:])
        new.update({message.id: message for message in messages[-2:]})
        sizes.append(count_tokens(messages))
        previous = messages
    return missed / count_tokens(new.values()), mean(sizes) / agents.BUDGET, len(requests)


def _same(one, other):
    return (one.type, one.content, getattr(one, "tool_calls", ())) == (
        other.type,
        other.content,
        getattr(other, "tool_calls", ()),
    )


def grow():
    print(f"{'turns':>6}{'ms a turn':>11}{'MB stored':>11}{'stored':>9}{'MB of memory added':>20}")
    thread = Thread(compact)
    gc.collect()
    before = _peak_megabytes()
    for turn in range(1, LONG_TURNS + 1):
        thread.take_turn()
        if turn in (200, 500, 1000, LONG_TURNS):
            stored = thread.stored_bytes
            print(
                f"{turn:6}{median(thread.cpu[-100:]) * 1000:11.1f}{stored / 1e6:11.1f}"
                f"{stored / thread.message_bytes:8.1f}x{_peak_megabytes() - before:20.0f}"
            )


def _peak_megabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (
        1e6 if sys.platform == "darwin" else 1e3
    )


if __name__ == "__main__":
    os.environ.update(SUREFOOT_TOKENIZER="estimate", LANGSMITH_TRACING="false")
    if "--long" in sys.argv:
        grow()
    else:
        compare_rounds(writes=False)
        compare_rounds(writes=True)
        compare()
