"""For any history and any faults: requests are valid and in budget, and the thread goes on."""

import asyncio
from collections import deque
from contextlib import suppress
from dataclasses import dataclass
from itertools import cycle, islice

import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from langchain_core.messages import AIMessage, ChatMessage, HumanMessage, SystemMessage, ToolMessage
from langchain_core.tools import ToolException, tool
from langgraph.graph import END
from langgraph.types import Command

from surefoot import ErrorHandlingConfig, ModelRequestError, TokenBudgetConfig, load_chat_model
from surefoot.testing import Call, Disconnect, HttpError, RawBody, Reply, ScriptedProvider
from tests.support import Thread, agent, answer, size_of

MAX_STEPS = 5
RETRIES = 2
ENDLESS = 100  # requests in one turn: far more than its steps, retries and summaries add up to
BANNED = "forbidden"
OVERFLOW = "This model's maximum context length is 100 tokens."


def any_of(*values):
    return st.sampled_from(values)


# Few ids, so that calls and results often match, collide and cross.
ids = any_of("a", "b", "c", "", "not an id")
names = any_of("fetch", "fetch", "fetch", "unknown", "天气", "")
arguments = any_of({}, {"query": "Oslo"}, {"query": 7}, {"query": "long " * 500})
long_texts = st.builds(str.__mul__, any_of("word ", "体重七十。", "1234 "), any_of(40, 150, 600))
odd_texts = any_of("", " \n", "It is 31 degrees.", "half \ud83d\x00", "<|endoftext|>", BANNED)
texts = long_texts | odd_texts | st.text(max_size=20)
contents = texts | texts.map(lambda text: [{"type": "text", "text": text}])

calls = st.fixed_dictionaries({"name": names, "args": arguments, "id": ids | st.none()})
invalid_calls = st.fixed_dictionaries(
    {"name": names | st.none(), "args": any_of("{", None), "id": ids, "error": st.none()}
)
histories = st.lists(
    st.one_of(
        st.builds(HumanMessage, contents),
        st.builds(AIMessage, contents),
        st.builds(
            AIMessage,
            contents,
            tool_calls=st.lists(calls, max_size=3),
            invalid_tool_calls=st.lists(invalid_calls, max_size=1),
            additional_kwargs=st.fixed_dictionaries({"reasoning_content": texts}),
        ),
        st.builds(ToolMessage, contents, tool_call_id=ids),
        st.builds(SystemMessage, st.just("Be kind.")),
        st.builds(ChatMessage, texts, role=any_of("user", "assistant", "critic")),
    ),
    max_size=12,
)

raw_arguments = arguments | any_of("", '{"query": "Os', "[]", "null")
wire_calls = st.builds(Call, names, raw_arguments, ids | any_of("auto", None))
provider_steps = st.one_of(
    st.just(Call("fetch")),
    st.builds(Reply, texts, st.lists(wire_calls, min_size=1, max_size=3), reasoning=texts),
    st.builds(Reply, texts | st.just("<｜DSML｜tool_calls>")),
    st.builds(
        Reply,
        texts,
        st.lists(wire_calls, max_size=2),
        finish_reason=any_of(None, "length", "content_filter", "aborted"),
        cut=any_of(None, None, "close", "reset"),
    ),
    any_of(*map(HttpError, (503, 429, 408, 400, 402)), HttpError(400, OVERFLOW)),
    any_of(Disconnect(), RawBody(""), RawBody("<html>"), RawBody('{"choices": []}')),
)
tool_outcomes = st.one_of(
    contents,
    any_of("word " * 20_000, None, b"\xff\x00", {"set": {1}}, Command(goto=END)),
    st.builds(lambda kind, text: kind(text), any_of(KeyError, TimeoutError, ToolException), texts),
)


@dataclass
class Turn:
    """What the client sends ahead of its question, and what the provider and the tool then do."""

    history: list
    steps: list
    outcomes: list
    relentless: bool
    """Whether the provider repeats its steps for as long as it is asked."""

    @property
    def script(self):
        return islice(cycle(self.steps), ENDLESS) if self.relentless else self.steps


turns = st.builds(
    Turn,
    histories,
    st.lists(provider_steps, min_size=1, max_size=8),
    st.lists(tool_outcomes, max_size=4),
    st.booleans(),
)


def playing(outcomes):
    @tool
    def fetch(query: str = ""):
        """Fetch something."""
        with suppress(IndexError):
            outcome = outcomes.popleft()
            if isinstance(outcome, Exception):
                raise outcome
            return outcome
        return "Fetched."

    fetch.metadata = {"idempotent": True}
    return fetch


@pytest.fixture(scope="module")
def served():
    """One provider and one client for all examples, because a client is slow to build."""
    with ScriptedProvider(banned=[BANNED]) as provider:
        yield provider, load_chat_model(base_url=provider.url, api_key=provider.api_key)


@pytest.fixture(scope="module")
def runner():
    with asyncio.Runner() as runner:
        yield runner


@pytest.mark.parametrize("mode", ["sync", "async"])
@pytest.mark.parametrize("strategy", ["trim_oldest", "trim_middle", "summarize"])
@settings(
    max_examples=12,
    derandomize=True,
    database=None,
    deadline=None,
    phases=[Phase.generate],  # shrinking takes minutes: add it to study a failure
    suppress_health_check=[HealthCheck.too_slow],
)
@given(
    turns=st.lists(turns, min_size=1, max_size=3),
    limit=st.integers(300, 1500),
    streamed=st.booleans(),
)
def test_no_history_and_no_faults_break_a_thread(
    served, runner, strategy, mode, turns, limit, streamed
):
    provider, model = served
    steps, outcomes = deque(), deque()
    provider.otherwise = lambda request: steps.popleft() if steps else "Hello."
    provider.requests.clear()
    provider.rejections.clear()
    graph = agent(
        [playing(outcomes)],
        model=model,
        prompt="Be brief.",
        token_budget=TokenBudgetConfig(max_tokens=limit, reserve_for_output=0, strategy=strategy),
        error_handling=ErrorHandlingConfig(initial_delay=0, max_retries=RETRIES),
        max_steps=MAX_STEPS,
    )
    thread = Thread(graph, runner if mode == "async" else None, streamed)

    for turn in turns:
        steps.extend(turn.script)
        outcomes.extend(turn.outcomes)
        with suppress(ModelRequestError):
            state = thread.send({"messages": [*turn.history, HumanMessage("Go.")]})
            assert state["stop_reason"] is not None
        assert steps or not turn.relentless, "The run did not end by itself."
        steps.clear()
        outcomes.clear()
    state = thread.say("Hi")

    assert set(provider.rejections) <= {"Content Exists Risk"}
    assert max(map(size_of, provider.requests)) <= limit
    assert (answer(state), state["stop_reason"]) == ("Hello.", "completed")
