"""What keeps a turn cheap, counted in work and not in time, and that no result depends on it."""

import threading
from concurrent.futures import Future
from importlib import import_module
from pathlib import Path

import pytest
from langchain.tools import ToolRuntime
from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode

from surefoot import create_react_agent
from surefoot.common import workers
from surefoot.common.concurrency import BLOCKING, run_blocking
from surefoot.policies import budget, options
from surefoot.react_reliable.graph import graph as served
from surefoot.reliability import outcomes
from surefoot.reliability.actions import ToolFacts
from surefoot.reliability.grounding import echoes
from surefoot.reliability.grounding.blocks import Block
from surefoot.reliability.sources import amounts, unsourced
from surefoot.testing import Call
from tests.support import agent, answer, page, returning, size_of, weather

CONFIG = {"configurable": {"thread_id": "1"}}
OSLO = Call("weather", {"city": "Oslo"})


@pytest.fixture
def agents(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "benchmarks")
    return import_module("agents")


def test_the_benchmark_s_agent_has_every_policy_that_a_served_graph_has(
    agents, provider, monkeypatch
):
    specs, spec = [], options.Spec
    monkeypatch.setattr(options, "Spec", lambda **given: specs.append(spec(**given)) or specs[-1])
    provider.add("Hello.")

    served.invoke({"messages": "Hi"}, context={"system_prompt": "Unlike any other test's."})
    agents.surefoot(agents.InstantModel(), None)

    of_server, of_benchmark = ({type(policy).__name__ for policy in s.policies} for s in specs)
    assert of_server - of_benchmark == {"Role"}  # which only brings the graph's own tools


@pytest.mark.parametrize(("module", "name"), [(outcomes, "has_failed"), (budget, "message_tokens")])
def test_ten_times_the_rounds_are_ten_times_the_reading(agents, monkeypatch, module, name):
    calls, function = [], getattr(module, name)
    monkeypatch.setattr(module, name, lambda message: calls.append(1) or function(message))

    def reads(rounds):
        calls.clear()
        model = agents.InstantModel(rounds=rounds)
        graph = agent([agents.lookup], model=model, token_budget=100_000, max_steps=100)
        assert len(graph.invoke(agents.question(0), CONFIG)["messages"]) == 2 * rounds + 2
        return len(calls)

    assert 0 < reads(60) <= 12 * reads(6)


@pytest.mark.parametrize(("owner", "name"), [(echoes, "_findings"), (Block, "__init__")])
def test_ten_times_the_writes_are_ten_times_the_reading(agents, monkeypatch, owner, name):
    calls, function = [], getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *given: calls.append(1) or function(*given))

    def reads(rounds):
        calls.clear()
        model = agents.InstantModel(rounds=rounds)
        graph = agents.surefoot(model, None, agents.writing_lookup, max_steps=100)
        state = graph.invoke(agents.question_naming(rounds))
        assert [action["outcome"] for action in state["actions"]] == ["done"] * rounds
        return len(calls)

    assert 0 < reads(60) <= 12 * reads(6)


@pytest.mark.parametrize(("amount", "written"), [(1234.5, "$1,234.50"), (0.75, "$0.75")])
@pytest.mark.parametrize("later", [10, 200])  # the second is more than is ever read whole
def test_an_amount_is_found_without_reading_texts_that_lack_its_digits(
    monkeypatch, amount, written, later
):
    read, function = [], amounts._read
    monkeypatch.setattr(amounts, "_read", lambda text: read.append(text) or function(text))
    evidence = [f"The total is {written}. {'Thanks. ' * 200}", *["It is $99. " * 100] * later]

    assert unsourced({"amount": amount}, evidence, ToolFacts("pay", "", "write", {})) == {}
    assert len(read) == 1


def test_a_result_that_a_hook_has_changed_is_no_longer_a_source(provider):
    @tool
    def cancel(order: str) -> str:
        """Cancel an order."""
        return "Cancelled."

    def redact(state):
        if len(state["messages"]) == 7:
            state["messages"][2].content = "Redacted."
        return {"messages": []}

    cancel.metadata = {"effect": "write"}
    calls = (Call("cancel", {"order": order}) for order in ("A-1001", "A-1002", "A-1003"))
    provider.add(Call("orders", {}), *calls, "I could not cancel the last one.")
    tools = [returning("A-1001, A-1002 and A-1003 are open.", "orders"), cancel]

    state = agent(tools, pre_model_hook=redact).invoke({"messages": "Cancel all"}, CONFIG)

    assert [action["outcome"] for action in state["actions"]] == ["done", "done", "refused"]


@pytest.mark.parametrize("in_place", [True, False])
def test_an_earlier_round_is_read_again_once_a_hook_has_changed_it(provider, in_place):
    def lengthen(state):
        if len(messages := state["messages"]) != 7:
            return {}
        result = messages[2] if in_place else messages[2].model_copy()
        result.content = "word " * 5000
        return {"messages": [result]}

    provider.add(*(Call("page", {"number": number}) for number in range(3)), "Done.")

    agent([page], token_budget=3000, pre_model_hook=lengthen).invoke({"messages": "Read"}, CONFIG)

    assert size_of(provider.requests[-1]) <= 2000


def test_changing_a_returned_trace_does_not_change_the_thread(provider):
    steps = [{"type": "action", "content": str(n), "metadata": {"n": n}} for n in range(500)]
    provider.add("Hello.")
    (graph := agent()).invoke({"messages": "Hi", "reasoning_steps": steps}, CONFIG)

    for entry in graph.get_state(CONFIG).values["reasoning_steps"]:
        entry["metadata"].clear()

    assert graph.get_state(CONFIG).values["reasoning_steps"][:500] == steps


class Watched(InMemorySaver):
    def __init__(self):
        super().__init__()
        self.threads, self.steps = set(), []

    def put(self, config, checkpoint, metadata, versions):
        self.threads.add(threading.current_thread().name)
        self.steps.append(metadata["step"])
        return super().put(config, checkpoint, metadata, versions)


def test_a_sync_run_saves_in_order_on_our_workers(provider):
    provider.add(OSLO, "Cloudy.")

    agent(checkpointer=(saver := Watched())).invoke({"messages": "Weather?"}, CONFIG)

    assert (saver.threads, saver.steps) == ({"surefoot-worker"}, [-1, 0, 1, 2, 3, 4, 5])


def test_another_graph_saves_as_langgraph_does(provider):
    agent()
    graph = StateGraph(MessagesState).add_node("idle", lambda _: None).add_edge(START, "idle")

    graph.compile(saver := Watched()).invoke({"messages": "Hi"}, CONFIG)

    assert {name.partition("-")[0] for name in saver.threads} == {"ThreadPoolExecutor"}


def test_a_save_that_fails_fails_the_run(provider, open_thread):
    class State(MessagesState):
        lock: object

    provider.add("Hello.")
    unstorable = {"lock": threading.Lock()}
    graph = agent(checkpointer=Watched(), state_schema=State, post_model_hook=lambda _: unstorable)

    with pytest.raises(TypeError, match="not msgpack serializable"):
        open_thread(graph).say("Hi")


def test_a_callback_still_hears_of_every_node(provider):
    names = []

    class Names(BaseCallbackHandler):
        def on_chain_start(self, *_, name, **__):
            names.append(name)

    provider.add(OSLO, "Cloudy.")

    agent().invoke({"messages": "Weather?"}, {**CONFIG, "callbacks": [Names()]})

    assert names[-5:] == ["agent", "tools", "reflect", "agent", "ground"]


def test_a_lone_call_gets_the_runtime_that_langgraph_s_tool_node_would_give(provider, open_thread):
    seen = []

    @tool
    def look(runtime: ToolRuntime) -> str:
        """Look around."""
        given = {name for name, value in vars(runtime).items() if value is not None}
        seen.append((given, set(runtime.state), set(runtime.config["metadata"])))
        return "Nothing."

    class Own(ToolNode):
        """A subclass always takes LangGraph's own path."""

    for kind in (ToolNode, Own):
        provider.add(Call("look", {}), "Done.")
        graph = create_react_agent("deepseek:deepseek-flash", kind([look, weather]), max_steps=5)
        assert answer(open_thread(graph).say("Look")) == "Done."

    assert seen[0] == seen[1]


def test_a_sync_caller_makes_no_future_to_keep_a_deadline(monkeypatch):
    made = []
    monkeypatch.setattr(workers, "Future", lambda: made.append(1) or Future())

    thread = run_blocking(BLOCKING.call(threading.current_thread, deadline=30))

    assert (thread.name, made) == ("surefoot-worker", [])
