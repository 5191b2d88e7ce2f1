"""What long runs cost under a token budget, and what the model still sees when it needs it.

The file is `runs.jsonl.gz`. Each agent is the real one, but its model and its tools repeat the
recorded run, so all that differs is the requests. Run it with `.venv/bench/bin/python`.
"""

import argparse
import gzip
import json
import os
import re
import zlib
from collections import Counter, defaultdict, deque
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from deepagents import middleware as deep
from deepagents.backends import StateBackend
from genai_prices import Usage, calc_price
from langchain.agents import create_agent, middleware
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.tools import StructuredTool
from langgraph.checkpoint.memory import InMemorySaver

from surefoot import TokenBudgetConfig, count_tokens, create_react_agent
from surefoot.cli.audit.conversations import read_conversation
from surefoot.reliability.history import repair_history
from surefoot.reliability.summary import transcribe
from surefoot.reliability.tokens import schema_text

MODEL = "deepseek-flash"
SUMMARY_TOKENS = 300
# An id, a code, a date, an amount, an address or a path.
VALUE = re.compile(r"(?=[\w.@/:#-]*[\d_@/])\w[\w.@/:#-]{2,}\w", re.ASCII)


@dataclass
class Run:
    task: str
    prompt: str
    messages: list
    """Without the prompt. A reply follows each message of the user's, and each round's results."""

    @classmethod
    def read(cls, line):
        data = json.loads(line)
        recorded = repair_history(read_conversation("", data).messages)
        messages = []
        for message in (m for m in recorded if m.type != "system"):
            if messages and messages[-1].type == message.type == "ai":  # a loop would have ended
                text = f"{messages.pop().text}\n{message.text}"
                message = message.model_copy(update={"content": text})
            if messages or message.type == "human":
                messages.append(message)
        while messages and messages[-1].type != "ai":
            messages.pop()
        return cls(
            data["task"], "\n".join(m.text for m in recorded if m.type == "system"), messages
        )

    def outgrows(self, room):
        """A run is left out if one question fills the room, since Surefoot refuses to send that."""
        longest = max(count_tokens(m) for m in self.messages if m.type == "human")
        return count_tokens(self.messages[:-1]) > room and longest < 0.9 * room

    def replies(self):
        """Each with the values in its calls that it took from the user or from a result."""
        told = ""
        for message in self.messages:
            if message.type == "ai":
                values = set(VALUE.findall(leaves([call["args"] for call in message.tool_calls])))
                yield message, {v for v in values if v in told and v not in self.prompt}
            else:
                told += f"\n{message.text}"

    def tools(self):
        """Each gives the recorded results. Its schema is only its name."""
        by_id = {m.tool_call_id: m.text for m in self.messages if m.type == "tool"}
        results = defaultdict(deque)
        for call in (call for m in self.messages if m.type == "ai" for call in m.tool_calls):
            results[call["name"], str(call["args"])].append(by_id.get(call["id"], ""))

        def tool(name):
            return StructuredTool(
                name=name,
                description=name,
                args_schema={"type": "object", "additionalProperties": True},
                func=lambda **arguments: results[name, str(arguments)].popleft(),
                metadata={"effect": "read"},
            )

        return list(map(tool, dict.fromkeys(name for name, _ in results)))


def leaves(value):
    if isinstance(value, dict | list):
        return " ".join(map(leaves, value.values() if isinstance(value, dict) else value))
    return str(value)


class Finished(BaseException):
    """The recording has no more replies."""


class Provider:
    """Repeats a run's replies, and counts what DeepSeek would bill for them."""

    def __init__(self, run, limit):
        self.counts = Counter()
        self._replies, self._limit = deque(run.replies()), limit
        self._followers = defaultdict(set)  # for each prefix that was sent, what came after it

    def reply(self, messages, tools):
        if not self._replies:
            raise Finished
        reply, values = self._replies.popleft()
        request = "\n".join(map(transcribe, messages))
        is_over = count_tokens(messages, tools) > self._limit
        seen = sum(value in request for value in values)
        self.counts.update(requests=1, over=is_over, values=len(values), seen=seen)
        self.counts.update(seen_within=0 if is_over else seen)
        # Other runs have the same prompt and tools, so those are in the cache from the start.
        opening = messages[:1] if messages[0].type == "system" else []
        self.counts["hits"] += count_tokens(opening, tools)
        self._bill([schema_text(tools), *map(transcribe, opening)], messages[len(opening) :], reply)
        return AIMessage(reply.text, tool_calls=reply.tool_calls)

    def summary(self, messages):
        """No model writes it. It is a list of as many of the latest values as it has room for."""
        values = list(dict.fromkeys(reversed(VALUE.findall(" ".join(m.text for m in messages)))))
        values = values[:SUMMARY_TOKENS]
        while count_tokens(" ".join(values)) > SUMMARY_TOKENS:
            values.pop()
        self._bill([], messages, reply := AIMessage(" ".join(reversed(values)) or "Nothing yet."))
        return reply

    def _bill(self, prefix, messages, reply):
        """A token is a hit if any earlier request of the run was the same up to it."""
        key = hash(tuple(prefix))
        for message in messages:
            text, tokens = transcribe(message), count_tokens(message)
            earlier = self._followers[key]
            shared = (len(os.path.commonprefix([text, t])) for t in earlier)  # noqa: RUF071
            hits = tokens if text in earlier else tokens * max(shared, default=0) // len(text)
            self.counts.update(hits=hits, misses=tokens - hits)
            earlier.add(text)
            key = hash((key, text))
        self.counts["output"] += count_tokens(reply)


class Model(BaseChatModel):
    provider: object

    @property
    def _llm_type(self):
        return "recorded"

    def bind_tools(self, tools, **options):
        return self.bind(schemas=list(tools))

    def _generate(self, messages, stop=None, run_manager=None, schemas=None):
        provider = self.provider
        reply = provider.summary(messages) if schemas is None else provider.reply(messages, schemas)
        return ChatResult(generations=[ChatGeneration(message=reply)])


def surefoot(model, tools, prompt, limit, room, *, strategy):
    budget = TokenBudgetConfig(limit, 0, strategy, recall=True)
    options = {"token_budget": budget, "max_steps": 1000, "checkpointer": InMemorySaver()}
    return create_react_agent(model, tools, prompt=prompt, **options)


def langchain(model, tools, prompt, *layers):
    return create_agent(
        model, tools, system_prompt=prompt, middleware=layers, checkpointer=InMemorySaver()
    )


def summarization(model, tools, prompt, limit, room, *, keep):
    layer = middleware.SummarizationMiddleware(
        model,
        trigger=("tokens", room),
        keep=("tokens", int(room * keep)),
        token_counter=count_tokens,
    )
    return langchain(model, tools, prompt, layer)


def context_editing(model, tools, prompt, limit, room, *, keep):
    edit = middleware.ClearToolUsesEdit(trigger=room, keep=keep)
    layer = middleware.ContextEditingMiddleware(edits=[edit], token_counter=count_tokens)
    return langchain(model, tools, prompt, layer)


def deepagents(model, tools, prompt, limit, room):
    """Its two layers for long work, with none of its other tools or prompts.

    Like Surefoot, it moves a result out of the request if that takes half the room, and has one
    tool to read it again. It keeps its usual 10%, but waits until the request is full.
    """
    backend = StateBackend()
    files = deep.FilesystemMiddleware(
        backend=backend, tools=["read_file"], tool_token_limit_before_evict=room // 2
    )
    sizes = {"trigger": ("tokens", limit), "keep": ("tokens", limit // 10)}
    summaries = deep.SummarizationMiddleware(
        model,
        backend=backend,
        token_counter=lambda messages, tools=None: count_tokens(messages, tools or ()),
        trim_tokens_to_summarize=None,
        truncate_args_settings=sizes,
        **sizes,
    )
    return langchain(model, tools, prompt, files, summaries)


def unlimited(model, tools, prompt, limit, room):
    return langchain(model, tools, prompt)


AGENTS = {
    "Surefoot, `mask`": partial(surefoot, strategy="mask"),
    "Surefoot, `trim_oldest`": partial(surefoot, strategy="trim_oldest"),
    "LangChain summarization, keeping 50%": partial(summarization, keep=0.5),
    "LangChain summarization, keeping 25%": partial(summarization, keep=0.25),
    "LangChain context editing, keeping 3 results": partial(context_editing, keep=3),
    "LangChain context editing, keeping 1 result": partial(context_editing, keep=1),
    "deepagents": deepagents,
    "No budget": unlimited,
}


def replay(build, run, room):
    """`room` is what the budget leaves beside the run's own prompt and tools."""
    tools = run.tools()
    limit = room + count_tokens([("system", run.prompt)] if run.prompt else [], tools)
    provider = Provider(run, limit)
    graph = build(Model(provider=provider), tools, run.prompt or None, limit, room)
    config = {"configurable": {"thread_id": "1"}, "recursion_limit": 10_000}
    said = []
    with suppress(Finished):
        for message in run.messages:
            if message.type == "human":
                said.append(("user", message.text))
            elif said:
                graph.invoke({"messages": said}, config, durability="exit")
                said = []
    assert provider.counts["requests"] == sum(m.type == "ai" for m in run.messages), run.task
    return provider.counts


def dollars(counts):
    usage = Usage(
        input_tokens=counts["hits"] + counts["misses"],
        cache_read_tokens=counts["hits"],
        output_tokens=counts["output"],
    )
    off_peak = datetime(2026, 12, 1, 12, tzinfo=UTC)
    return float(calc_price(usage, MODEL, genai_request_timestamp=off_peak).total_price)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path", type=Path)
    parser.add_argument("--room", type=int, nargs="+", default=[4000, 8000], help="in tokens")
    parser.add_argument("--half", type=int, choices=[0, 1], help="by task; tune on 0 alone")
    parser.add_argument("--only", default="", help="the agents with this in their name")
    options = parser.parse_args()
    with gzip.open(options.path, "rt", encoding="utf-8") as file:
        runs = [run for run in map(Run.read, file) if run.tools()]
    runs = [run for run in runs if options.half in (None, zlib.crc32(run.task.encode()) % 2)]
    for room in options.room:
        long = [run for run in runs if run.outgrows(room)]
        print(
            f"\n| {len(long)} runs that outgrow {room:,} tokens | Cost | Values in the request "
            "| The same, within the budget | Requests over the budget |\n|---|---|---|---|---|"
        )
        for name in (name for name in AGENTS if options.only in name):
            total = sum((replay(AGENTS[name], run, room) for run in long), Counter())
            print(
                f"| {name} | ${dollars(total):.3f} | {total['seen'] / total['values']:.1%} "
                f"| {total['seen_within'] / total['values']:.1%} "
                f"| {total['over'] / total['requests']:.1%} |",
                flush=True,
            )


if __name__ == "__main__":
    os.environ.update(SUREFOOT_TOKENIZER="estimate", LANGSMITH_TRACING="false")
    main()
