"""With no feature on, the same program gives the same results here and on the prebuilt agent."""

import asyncio
import inspect
import itertools
import operator
from dataclasses import dataclass
from functools import partial
from typing import Annotated

import pytest
from langchain_core.language_models import FakeMessagesListChatModel
from langchain_core.messages import AIMessage, BaseMessage, SystemMessage, ToolMessage
from langchain_core.prompts import ChatPromptTemplate
from langchain_core.runnables import RunnableLambda
from langchain_core.tools import tool
from langgraph import prebuilt
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import END, add_messages
from langgraph.managed import RemainingSteps
from langgraph.prebuilt import InjectedState, ToolNode, ToolRuntime
from langgraph.store.memory import InMemoryStore
from langgraph.types import Command, interrupt
from pydantic import BaseModel
from typing_extensions import TypedDict

from surefoot import create_react_agent, load_chat_model
from surefoot.testing import Call, HttpError, Reply, ScriptedProvider
from tests.support import agent, answer, results, returning, roles, weather

pytestmark = pytest.mark.filterwarnings(
    "ignore::langgraph.warnings.LangGraphDeprecatedSinceV10", "ignore:Pydantic serializer"
)

OSLO = Call("weather", {"city": "Oslo"}, id="c1")
ROME = Call("weather", {"city": "Rome"}, id="c2")
ROUND = [Reply(calls=[OSLO, ROME]), "Cloudy."]
QUESTION = {"messages": [("user", "Weather?")]}


class Forecast(BaseModel):
    """A forecast."""

    sky: str


FORECAST = Call("Forecast", {"sky": "cloudy"}, id="f1")


class DictState(TypedDict):
    messages: Annotated[list, add_messages]
    remaining_steps: RemainingSteps
    user: str
    visits: Annotated[list[str], operator.add]


class ModelState(BaseModel):
    messages: Annotated[list[BaseMessage], add_messages]
    remaining_steps: RemainingSteps = 25
    user: str = ""
    visits: Annotated[list[str], operator.add] = []


@dataclass
class Context:
    tier: str


@tool
def visit(user: Annotated[str, InjectedState("user")], runtime: ToolRuntime) -> Command:
    """Record a visit."""
    seen = f"{user} in a {'dict' if isinstance(runtime.state, dict) else 'model'}"
    return Command(
        update={
            "visits": [seen],
            "messages": [ToolMessage(seen, tool_call_id=runtime.tool_call_id)],
        }
    )


@tool
def recall(runtime: ToolRuntime) -> str:
    """Read the store."""
    return runtime.store.get(("facts",), "sky").value["is"]


@tool
def confirm() -> str:
    """Ask the user."""
    return interrupt("Sure?")


@tool
def explode() -> str:
    """Fail."""
    raise KeyError("gone")


@tool
def leave(runtime: ToolRuntime) -> Command:
    """End the run."""
    result = ToolMessage("bye", tool_call_id=runtime.tool_call_id)
    return Command(goto=END, update={"messages": [result]})


def stocked_store():
    store = InMemoryStore()
    store.put(("facts",), "sky", {"is": "grey"})
    return store


def with_context(state):
    messages = state["messages"] if isinstance(state, dict) else state.messages
    return {"llm_input_messages": [SystemMessage("From the hook."), *messages]}


def veto(state):
    calls = state["messages"][-1].tool_calls
    return {"messages": [ToolMessage("No.", tool_call_id=call["id"]) for call in calls]}


def by_tier(model):
    return lambda state, runtime: model.bind_tools([weather]).bind(user=runtime.context.tier)


def async_choice(model):
    async def choose(state, runtime):
        return model.bind_tools([weather])

    return choose


async def async_prompt(state):
    return [SystemMessage("Async."), *state["messages"]]


def case(
    script=ROUND, tools=(weather,), model=lambda m: m, inputs=(QUESTION,), run=None, **options
):
    return script, tools, model, inputs, run or {}, options


WITH_USER = ({**QUESTION, "user": "u1"},)
VISIT = [Call("visit", id="v"), "Done."]
DIRECT = returning("straight", return_direct=True)
CASES = {
    "plain": case(name="helper"),
    "two turns": case([*ROUND, "Again."], inputs=(QUESTION, QUESTION)),
    "no tools": case(["Hi."], tools=[]),
    "function as tool": case(tools=[weather.func]),
    "provider's tool": case(tools=[weather, {"type": "function", "function": {"name": "own"}}]),
    "string prompt": case(prompt="Be brief."),
    "message prompt": case(prompt=SystemMessage("Be brief.")),
    "callable prompt": case(
        prompt=lambda s, config: [("system", config["configurable"]["thread_id"]), *s["messages"]]
    ),
    "async prompt": case(prompt=async_prompt),
    "template prompt": case(
        prompt=ChatPromptTemplate([("system", "T"), ("placeholder", "{messages}")])
    ),
    "bound model": case(model=lambda m: m.bind_tools([weather])),
    "model in a chain": case(model=lambda m: m.bind_tools([weather]) | RunnableLambda(lambda r: r)),
    "dynamic model": case(model=by_tier, context_schema=Context, run={"context": Context("gold")}),
    "async dynamic model": case(model=async_choice),
    "structured": case([*ROUND, FORECAST], response_format=Forecast),
    "structured with prompt": case([*ROUND, FORECAST], response_format=("Sum up.", Forecast)),
    "structured without tools": case(["Hi.", FORECAST], tools=[], response_format=Forecast),
    "pre hook": case(pre_model_hook=with_context),
    "pre hook, pydantic": case(pre_model_hook=with_context, state_schema=ModelState),
    "hooks without tools": case(
        ["Hi."], [], pre_model_hook=with_context, post_model_hook=lambda s: {}
    ),
    "post hook": case(post_model_hook=lambda state: {}),
    "post hook answers the calls": case(post_model_hook=veto),
    "post hook, structured": case(
        [*ROUND, FORECAST], post_model_hook=veto, response_format=Forecast
    ),
    "dict state": case(VISIT, [visit], inputs=WITH_USER, state_schema=DictState),
    "pydantic state": case(VISIT, [visit], inputs=WITH_USER, state_schema=ModelState),
    "store": case([Call("recall", id="r"), "Grey."], [recall], store=stocked_store()),
    "interrupt before": case(inputs=(QUESTION, None), interrupt_before=["tools"]),
    "interrupt after": case(inputs=(QUESTION, None, None), interrupt_after=["agent"]),
    "interrupt in a tool": case(
        [Call("confirm", id="k"), "Done."], [confirm], inputs=(QUESTION, Command(resume="yes"))
    ),
    "return_direct": case([Call("fetch", id="d")], [DIRECT, weather]),
    "return_direct beside another": case(
        [Reply(calls=[Call("fetch", id="d"), OSLO])], [DIRECT, weather]
    ),
    "return_direct not called": case(tools=[DIRECT, weather]),
    "goto END": case([Call("leave", id="l"), "Still here."], [leave]),
    "tool raises": case([Call("explode", id="x")], [explode]),
    "own tool node": case(
        [Call("explode", id="x"), "Oh."], ToolNode([explode], handle_tool_errors=True)
    ),
    "unknown tool": case([Call("nope", id="n"), "Oh."]),
    "malformed call": case([Call("weather", "{]", id="m")]),
    "provider fails": case([HttpError(503)]),
    "unanswered call": case(
        [],
        inputs=({"messages": [AIMessage("", tool_calls=[{"name": "a", "args": {}, "id": "1"}])]},),
    ),
    **{
        f"recursion limit {limit}": case([OSLO, ROME, "Done."], run={"recursion_limit": limit})
        for limit in range(1, 7)
    },
}


def plain(value):
    """What a caller can see of a value, less the ids that differ from run to run."""
    if isinstance(value, BaseMessage):
        return value.type, value.content, value.name, getattr(value, "tool_calls", None)
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return getattr(value, "value", value)


def observe(factory, name, version, use_async):
    script, tools, wrap, inputs, run, options = CASES[name]
    steps = iter(script)
    with ScriptedProvider(otherwise=lambda _: next(steps)) as provider:
        model = load_chat_model(base_url=provider.url, api_key=provider.api_key)
        graph = factory(
            wrap(model), tools, version=version, checkpointer=InMemorySaver(), **options
        )
        config = {"thread_id": "1", "max_concurrency": 1, **run}
        how = {"stream_mode": "updates", "context": config.pop("context", None)}
        seen = []

        async def play():
            for value in inputs:
                if use_async:
                    seen.extend([update async for update in graph.astream(value, config, **how)])
                else:
                    seen.extend(graph.stream(value, config, **how))
                seen.append(graph.get_state({"configurable": {"thread_id": "1"}}).next)

        try:
            asyncio.run(play())
        except Exception as error:
            seen = [type(error)]
    drawn = graph.get_graph()
    return {
        "updates": plain(seen),
        "state": plain(graph.get_state({"configurable": {"thread_id": "1"}}).values),
        "requests": provider.requests,
        "nodes": list(drawn.nodes),
        "edges": sorted((e.source, e.target, e.conditional) for e in drawn.edges),
        "keys": (graph.name, graph.input_channels, graph.output_channels, graph.stream_channels),
    }


@pytest.mark.parametrize("use_async", [False, True], ids=["sync", "async"])
@pytest.mark.parametrize("version", ["v1", "v2"])
@pytest.mark.parametrize("name", CASES)
def test_behaves_as_the_prebuilt_agent(name, version, use_async):
    theirs = observe(prebuilt.create_react_agent, name, version, use_async)
    ours = observe(create_react_agent, name, version, use_async)
    if version == "v1" and name.startswith("post hook"):
        # The prebuilt agent has no edge for this and raises KeyError. Ours does what v2 does.
        assert theirs["updates"] == [KeyError]
        theirs = observe(prebuilt.create_react_agent, name, "v2", use_async)
    assert ours == theirs


class Repeating(FakeMessagesListChatModel):
    def bind_tools(self, tools, **options):
        return self

    def with_structured_output(self, schema, **options):
        return RunnableLambda(lambda _: schema(sky="cloudy"))


@pytest.mark.parametrize("version", ["v1", "v2"])
@pytest.mark.parametrize("structured", [None, Forecast])
@pytest.mark.parametrize("hook", [None, lambda state: {}], ids=["no hook", "hook"])
def test_repeated_ids_end_as_they_do_in_the_prebuilt_agent(version, structured, hook):
    def outcome(factory, version, message_ids, call_ids):
        calls = [[{"name": "weather", "args": {"city": "Oslo"}, "id": i}] for i in call_ids]
        replies = zip([*message_ids, "z"], [*calls, [], []], strict=True)
        model = Repeating(responses=[AIMessage("Hm.", id=i, tool_calls=c) for i, c in replies])
        options = {"version": version, "post_model_hook": hook, "response_format": structured}
        return plain(factory(model, [weather], **options).invoke(QUESTION, {"recursion_limit": 30}))

    for ids in itertools.product(["aaa", "aab", "aba", "abb", "abc"], ["xx", "xy"]):
        theirs = outcome(prebuilt.create_react_agent, "v2" if hook else version, *ids)
        assert outcome(create_react_agent, version, *ids) == theirs, ids

        # With a feature on, ids are made distinct, so nothing is overwritten or skipped.
        ours = outcome(partial(create_react_agent, max_steps=9), version, *ids)
        assert [message[0] for message in ours["messages"]] == ["human", *["ai", "tool"] * 2, "ai"]


def test_has_every_parameter_of_the_prebuilt_function():
    def shape(function):
        return [
            (p.name, p.kind, p.default) for p in inspect.signature(function).parameters.values()
        ]

    theirs = shape(prebuilt.create_react_agent)
    assert [parameter for parameter in shape(create_react_agent) if parameter in theirs] == theirs


@pytest.mark.parametrize(
    "options",
    [
        {"version": "v3"},
        {"surprise": 1},
        {"prompt": 5},
        {"state_schema": TypedDict("Bare", {"messages": list})},
        {"state_schema": DictState, "response_format": Forecast},
        {"tools": [weather, confirm]},
        {"tools": [confirm]},
    ],
)
def test_refuses_the_arguments_that_the_prebuilt_function_refuses(provider, options):
    options = {"model": load_chat_model().bind_tools([weather]), "tools": [weather], **options}
    with pytest.raises((TypeError, ValueError)) as theirs:
        prebuilt.create_react_agent(**options)
    with pytest.raises(theirs.type):
        create_react_agent(**options)


def test_config_schema_still_works_and_warns(provider):
    with pytest.warns(DeprecationWarning, match="context_schema"):
        graph = create_react_agent("deepseek:deepseek-flash", [], config_schema=Context)
    assert graph.context_schema is Context


@pytest.mark.parametrize("version", ["v1", "v2"])
@pytest.mark.parametrize("paused", [False, True], ids=["finished", "paused before its tools"])
def test_a_prebuilt_thread_continues_with_features_on(provider, open_thread, version, paused):
    saver = InMemorySaver()
    old = prebuilt.create_react_agent(
        load_chat_model(),
        [weather],
        checkpointer=saver,
        version=version,
        interrupt_before=["tools"] * paused,
    )
    provider.add(*ROUND, "Yes.")
    thread = open_thread(old)
    thread.say("Weather?")

    thread.graph = agent(checkpointer=saver, version=version)
    if paused:
        assert thread.send(None)["stop_reason"] == "completed"
    state = thread.say("Sure?")

    assert answer(state) == "Yes."
    assert len(results(state)) == 2
    assert roles(provider.requests[-1]) == [
        "user",
        "assistant",
        "tool",
        "tool",
        "assistant",
        "user",
    ]


def test_a_thread_stays_whole_when_the_features_are_turned_off_again(provider, open_thread):
    saver = InMemorySaver()
    provider.add(*ROUND, "Yes.")
    thread = open_thread(agent(checkpointer=saver))
    thread.say("Weather?")

    thread.graph = create_react_agent(load_chat_model(), [weather], checkpointer=saver)

    assert len(thread.say("Sure?")["messages"]) == 7
